//! Honest work must get through, however the user has set things up.

use serde_json::json;

use super::{Project, ROADMAP, ROOT};

#[test]
fn neither_the_users_edits_nor_an_earlier_phases_work_is_drift() {
    let project = Project::planned();
    project.write("README", "The user was in the middle of this\n");
    project.kernel("compile ROOT").exits(0);
    project.kernel("handoff ROOT").exits(0);
    for phase in [1, 2] {
        project.do_phase(phase);
        project.kernel(&format!("exec ROOT {phase}")).exits(0);
        let gate = project.kernel(&format!("gate-phase ROOT {phase}")).exits(0);
        gate.says("SCOPE_CHECK pass (1 changed file(s) in scope)\n");
    }
}

#[test]
fn a_snapshot_that_git_has_pruned_exempts_the_paths_of_complete_phases() {
    let project = Project::at_audit();
    project.git("prune --expire=now");
    project.write("docs/guide.md", "Reworded\n");
    project
        .kernel("gate-phase ROOT 2")
        .exits(0)
        .says("(2 changed file(s) in scope)");
}

#[test]
fn a_run_folder_never_counts_and_committing_keeps_a_receipt_verified() {
    let project = Project::planned();
    project.write("plans/mine/ROADMAP.md", ROADMAP);
    project.commit("Track the plans");
    project
        .kernel("compile plans/mine --baseline HEAD")
        .exits(0);
    project.do_phase(1);
    project.kernel("exec plans/mine 1").exits(0);
    project.commit("The work and the run");
    project.put("ROADMAP.md", "Another run");
    let gate = project.kernel("gate-phase plans/mine 1 --strict").exits(0);
    gate.says("(1 changed file(s) in scope)");
}

#[test]
fn the_index_and_the_refs_are_left_alone() {
    let project = Project::handed_off();
    project.do_phase(1);
    project.write("src/new.sh", "true\n");
    let git = || {
        (
            fs_err::read(project.path(".git/index")).unwrap(),
            project.git("show-ref --head"),
        )
    };
    let before = git();
    for command in [
        "recon ROOT",
        "exec ROOT 1",
        "gate-phase ROOT 1",
        "report ROOT",
    ] {
        project.kernel(command).exits(0);
    }
    assert!(git() == before);
}

#[test]
fn commands_work_from_a_subfolder() {
    let project = Project::handed_off();
    project.do_phase(1);
    for line in ["exec ../ROOT 1", "gate-phase ../ROOT 1 --strict"] {
        let mut command = project.waypost_command(&format!("run {}", line.replace("ROOT", ROOT)));
        project
            .run(command.current_dir(project.path("tests")))
            .exits(0);
    }
}

#[test]
fn crlf_and_a_byte_order_mark_change_nothing() {
    let project = Project::planned();
    let as_on_windows =
        |name, text: &str| project.put(name, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    project.kernel("compile ROOT").exits(0);
    let clean = project.manifest();
    as_on_windows("ROADMAP.md", ROADMAP);
    project.kernel("compile ROOT").exits(0);
    assert_eq!(project.manifest()["phases"], clean["phases"]);
    assert_eq!(project.manifest()["run"]["title"], "A friendly greeter");

    project.edit(|it| it["run"]["baseline_ref"] = json!(null));
    let head = project.git("rev-parse HEAD");
    let state = |status| format!("Status: {status}\nMy own note\n- **Baseline ref**: {head}\n");
    as_on_windows("STATE.md", &state("READY_TO_DISPATCH"));
    as_on_windows("run.json", &format!("{:#}", project.manifest()));
    as_on_windows("events.jsonl", &project.get("events.jsonl"));
    as_on_windows("evidence/phase-1/commands/c1.log", "fine\nexit 0\n");
    project
        .kernel("gate-phase ROOT 1")
        .exits(0)
        .says("SCOPE_CHECK pass");
    let expected = format!("\u{feff}{}", state("IN_PROGRESS").replace('\n', "\r\n"));
    assert_eq!(project.get("STATE.md"), expected);
    assert!(!project.report().contains("MALFORMED_EVENT"));
}

#[test]
fn outside_git_scope_is_skipped_and_receipts_still_follow_the_files() {
    let project = Project::planned();
    fs_err::remove_dir_all(project.path(".git")).unwrap();
    project.kernel("compile ROOT").exits(0);
    project.kernel("handoff ROOT").exits(0);
    project.do_phase(1);
    project.kernel("exec ROOT 1").exits(0);
    project.do_phase(1);
    let gate = project.kernel("gate-phase ROOT 1 --strict").exits(0);
    gate.says("SCOPE_CHECK skipped (no git baseline)\n");
    assert!(project.get("events.jsonl").contains("phase.scope.skipped"));
    assert!(project.report().contains("Scope checks were skipped"));

    project
        .run(project.command("chmod").args(["+x", "src/greet.sh"]))
        .exits(0);
    project
        .kernel("gate-phase ROOT 1 --strict")
        .exits(1)
        .says("EVIDENCE c1: stale");
}
