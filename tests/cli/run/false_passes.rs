//! Work that is not done, or not allowed, must not get through.

use serde_json::json;

use super::Project;

const LOG: &str = "evidence/phase-1/commands/c1.log";

#[test]
fn the_last_exit_marker_decides() {
    let project = Project::handed_off();
    project.put(LOG, "exit 0\nand then\nexit 1\n");
    let gate = project.kernel("gate-phase ROOT 1").exits(1);
    gate.says("- mandatory command failed/missing: c1 (sh tests/greet.sh) - exit 1\n");
    project.put(LOG, "exit 1\nand then\nexit 0\n");
    project
        .kernel("gate-phase ROOT 1")
        .exits(0)
        .says("EVIDENCE c1: self-reported\n");
}

#[test]
fn strict_mode_refuses_a_forged_log() {
    let project = Project::handed_off();
    project
        .kernel("exec ROOT 1")
        .exits(1)
        .says("EXEC c1: exit 1\n")
        .says("  FAIL: expected");
    project.put(LOG, project.get(LOG) + "exit 0\n");
    project
        .kernel("gate-phase ROOT 1 --strict")
        .exits(1)
        .says("EVIDENCE c1: self-reported\n");
}

#[test]
fn strict_mode_refuses_a_stale_receipt() {
    let project = Project::at_first_check();
    project.write("src/greet.sh", "echo Broken\n");
    project
        .kernel("gate-phase ROOT 1 --strict")
        .exits(1)
        .says("EVIDENCE c1: stale\n");

    let project = Project::at_audit();
    project.write("docs/more.md", "More\n");
    project
        .kernel("audit ROOT --strict")
        .exits(1)
        .says("phase 1: command c1 not clean - stale");
}

#[test]
fn a_deleted_or_emptied_deliverable_is_missing_though_it_was_committed() {
    let project = Project::at_audit();
    project.commit("All of it");
    project.remove("src/greet.sh");
    project.write("docs/guide.md", "");
    project.remove("ROOT/evidence/phase-2/diffs/summary.txt");
    project.write("stray", "x");
    project.kernel("audit ROOT").exits(1).says(
        "AUDIT_GAPS\n\
        - phase 1: deliverable src/greet.sh missing - not found\n\
        - phase 2: deliverable docs/*.md missing - empty\n\
        - phase 2: missing evidence: diffs/summary.txt\n\
        - out of scope: stray\n",
    );
}

#[test]
fn no_way_of_changing_a_file_hides_drift() {
    let project = Project::at_first_check();
    project.git("mv README src/README");
    project.commit("Move it into scope");
    project.write("données/é \"x\".txt", "x");
    project.write("a\nPHASE_GATE_VERIFY pass", "x");
    project.git("update-index --assume-unchanged tests/greet.sh");
    project.write("tests/greet.sh", "true\n");
    project.git("init --quiet vendored");
    project.kernel("gate-phase ROOT 1").exits(1).says(
        "SCOPE_DRIFT\n- README\n- a\n  PHASE_GATE_VERIFY pass\n- données/é \"x\".txt\n\
        - tests/greet.sh\n- vendored\n",
    );
}

#[test]
fn an_edit_inside_a_submodule_is_a_change() {
    let project = Project::planned();
    project.git("clone --quiet . ../library");
    project.git("-c protocol.file.allow=always submodule --quiet add ../library lib");
    project.commit("Add the library");
    project.kernel("compile ROOT --baseline HEAD").exits(0);
    project.do_phase(1);
    project.kernel("exec ROOT 1").exits(0);
    project.kernel("gate-phase ROOT 1 --strict").exits(0);
    project.write("lib/README", "Edited\n");
    project
        .kernel("gate-phase ROOT 1")
        .exits(1)
        .says("c1: stale\nSCOPE_DRIFT\n- lib\n");
}

#[test]
fn editing_an_earlier_phases_work_again_is_drift() {
    let project = Project::at_audit();
    project.write("src/greet.sh", "echo \"Hello, $1\" # again\n");
    project
        .kernel("gate-phase ROOT 2")
        .exits(1)
        .says("SCOPE_DRIFT\n- src/greet.sh\n");
    assert_eq!(project.statuses(), "IN_PROGRESS complete in_progress");
}

#[test]
fn a_second_handoff_does_not_launder_drift() {
    let project = Project::at_first_check();
    project.write("README", "Drift\n");
    project.kernel("handoff ROOT").exits(0);
    project
        .kernel("gate-phase ROOT 1")
        .exits(1)
        .says("SCOPE_DRIFT\n- README\n");
}

#[test]
fn a_run_folder_at_the_top_does_not_exempt_the_project() {
    let project = Project::planned();
    project.write("ROADMAP.md", super::ROADMAP);
    project.kernel("compile . --baseline HEAD").exits(0);
    project.write("README", "Drift\n");
    project
        .kernel("gate-phase . 1")
        .exits(1)
        .says("SCOPE_DRIFT\n- README\nTRUST");
}

#[test]
fn an_unknown_baseline_fails_phase_and_audit() {
    let project = Project::planned();
    project
        .kernel("compile ROOT --baseline gone")
        .exits(1)
        .says("COMPILE_ERROR baseline not found: gone");
    project.kernel("compile ROOT --baseline no-git").exits(0);
    project.edit(|manifest| manifest["run"]["baseline_ref"] = "gone".into());
    project.put(LOG, "exit 0");
    for command in ["gate-phase ROOT 1", "audit ROOT"] {
        project
            .kernel(command)
            .exits(1)
            .says("- baseline not found: gone\n");
    }
}

#[test]
fn a_widened_plan_is_shown_and_in_strict_mode_fails_until_it_is_amended() {
    let project = Project::planned();
    project.kernel("compile ROOT").exits(0);
    project.edit(|it| it["run"]["strict"] = json!(true));
    project.kernel("handoff ROOT").exits(0);
    project.edit(|it| {
        it["run"]["strict"] = json!(false);
        it["commands"][0]["command"] = json!("true");
        it["phases"][0]["allowed_paths"] = json!(["*"]);
    });
    project.kernel("handoff ROOT").exits(0);
    project.kernel("exec ROOT 1").exits(0);
    project
        .kernel("record-event ROOT --type plan.amend")
        .exits(0);
    let changed = "CONTRACT_CHANGED\n- strict\n- commands.c1\n- phases.1.allowed_paths\n";
    project.kernel("gate-phase ROOT 1").exits(1).says(changed);
    project
        .kernel("audit ROOT")
        .says(changed)
        .says("- contract changed in strict mode");

    project
        .kernel("record-event ROOT --type plan.amend --message 'Agreed with the user'")
        .exits(0);
    project.kernel("gate-phase ROOT 1 --strict").exits(0);
    assert!(
        project
            .report()
            .contains("plan.amend: Agreed with the user")
    );

    project.edit(|it| it["phases"][1]["deliverables"] = json!([]));
    project
        .kernel("gate-phase ROOT 1")
        .exits(0)
        .says("CONTRACT_CHANGED\n- phases.2.deliverables\n");
}

#[test]
fn a_status_typed_by_hand_completes_nothing() {
    let mark_complete = |project: &Project, gap: &str| {
        project.edit(|it| {
            it["run"]["status"] = json!("COMPLETE");
            it["phases"][0]["status"] = json!("complete");
            it["phases"][1]["status"] = json!("complete");
        });
        assert!(project.report().contains("<h2>Not finished</h2>"));
        project
            .kernel("audit ROOT")
            .exits(1)
            .says(&format!("- phase 2: {gap}"));
    };
    let project = Project::at_audit();
    project.remove("ROOT/evidence/phase-2/diffs/summary.txt");
    project
        .kernel("gate-phase ROOT 2")
        .exits(1)
        .says("- missing evidence: diffs/summary.txt\n");
    project.do_phase(2);
    mark_complete(&project, "failed its latest `gate-phase`");

    project.kernel("gate-phase ROOT 2").exits(0);
    project.kernel("compile ROOT --force").exits(0);
    mark_complete(&project, "never passed `gate-phase`");
}

#[test]
fn a_phase_check_that_cannot_be_tried_changes_no_status() {
    let project = Project::handed_off();
    for _ in 0..3 {
        project
            .kernel("gate-phase ROOT 2")
            .exits(1)
            .says("fail\n- dependency 1 not complete\n");
    }
    project
        .kernel("gate-phase ROOT 9")
        .exits(1)
        .says("- phase 9 not found\n");
    project.kernel("gate-phase ROOT one").exits(2);
    project.edit(|it| it["phases"][0]["commands"] = json!("c1"));
    project
        .kernel("gate-phase ROOT 1")
        .exits(1)
        .says("- manifest: phase 1: commands must be a list\n");
    assert_eq!(project.statuses(), "READY_TO_DISPATCH pending pending");
}

#[test]
fn the_report_says_when_files_have_changed_since_the_audit() {
    let project = Project::at_audit();
    project.kernel("audit ROOT").exits(0);
    assert!(!project.report().contains("changed since the audit"));
    project.write("src/greet.sh", "echo Broken\n");
    let report = project.report();
    assert!(report.contains("changed since the audit") && report.contains("0 of 3"));
}

#[test]
fn a_plan_cannot_be_swapped_quietly_once_work_has_begun() {
    let project = Project::handed_off();
    project.kernel("exec ROOT 1").exits(1);
    project.put(
        "ROADMAP.md",
        super::ROADMAP.replace("sh tests/greet.sh", "true"),
    );
    project
        .kernel("compile ROOT")
        .exits(1)
        .says("run is in progress");

    project.kernel("compile ROOT --force").exits(0);
    project.kernel("exec ROOT 1").exits(0);
    project.put("ROADMAP.md", super::ROADMAP);
    project.kernel("compile ROOT --force").exits(0);
    project
        .kernel("gate-phase ROOT 1")
        .exits(1)
        .says("another command");
}

#[test]
fn the_runs_own_files_are_no_evidence_for_a_glob() {
    let project = Project::planned();
    let roadmap = super::ROADMAP.replace("**Allowed paths:** `src/`", "**Evidence:** `**/*.md`");
    project.put("ROADMAP.md", roadmap);
    project.kernel("compile ROOT").exits(0);
    project.do_phase(1);
    project.kernel("exec ROOT 1").exits(0);
    project
        .kernel("gate-phase ROOT 1")
        .exits(1)
        .says("missing evidence");

    let log = "| 1 | Monday, third try | blocked |\n";
    project.put("STATE.md", project.get("STATE.md") + log);
    project.put("notes.md", "It greets.\n");
    project.kernel("gate-phase ROOT 1").exits(0);
    assert!(project.get("STATE.md").ends_with(log));
}
