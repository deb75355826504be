//! From an empty folder to the hand-off, and picking a run up again.

use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{Project, ROADMAP, ROOT};
use crate::sandbox::Sandbox;

#[test]
fn claim_prints_only_a_new_folders_path() {
    let sandbox = Sandbox::new();
    let path = sandbox
        .waypost("run claim 'Add CSV export!'")
        .exits(0)
        .stdout;
    assert_eq!(
        path.strip_prefix(".supergoal/add-csv-export-")
            .unwrap()
            .len(),
        7
    );
    assert!(sandbox.path(path.trim()).is_dir());
    let mut command = sandbox.waypost_command("run claim");
    let ran = sandbox.run(command.env("SUPERGOAL_BASE", sandbox.path("runs")));
    ran.exits(0).says("[TOP]/work/runs/run-");
}

#[test]
fn init_run_keeps_a_manifest_unless_forced() {
    let project = Project::planned();
    let ran = project
        .kernel("init-run ROOT --id one --baseline HEAD")
        .exits(0);
    assert_eq!(
        ran.stdout,
        format!("SUPERGOAL_RUN_KERNEL_READY [TOP]/work/{ROOT}/run.json\n")
    );
    project
        .kernel("init-run ROOT --id two")
        .exits(0)
        .says("READY run.json already exists: ");
    let invalid = project
        .kernel("validate-run ROOT")
        .exits(1)
        .says("PLAN_LINT_RED\n- no phases");
    invalid.says("- expected artifact missing: STATE.md\n");

    project.kernel("compile ROOT").exits(0);
    let run = &project.manifest()["run"];
    assert_eq!(
        (&run["id"], &run["baseline_ref"]),
        (&json!("one"), &json!(project.git("rev-parse HEAD")))
    );
    project.kernel("init-run ROOT --force").exits(0);
    assert_eq!(project.statuses(), "PLANNING");
}

#[test]
fn compile_writes_the_manifest_and_its_mirrors() {
    let project = Project::planned();
    project
        .kernel("compile ROOT --host any")
        .exits(0)
        .says("RUN_COMPILED 2 phase(s), 2 command(s) -> [TOP]/");
    let ready = project.kernel("validate-run ROOT").exits(0);
    ready.says("READY\nRun: greet\nPhases: 2\nTRUST_DEBT run: 1/5 trust-prior (20%)\n");
    let files = ["run.json", "STATE.md", "phases/phase-2.md"].map(|name| project.get(name));
    insta::with_settings!({filters => vec![(r"\d{4}-\d\d-\d\dT[\d:]{8}\+00:00", "[TIME]")]}, {
        insta::assert_snapshot!(files.join("\n"));
    });
}

#[test]
fn a_bad_plan_is_refused_with_its_line_and_nothing_is_written() {
    let project = Project::planned();
    project.put(
        "ROADMAP.md",
        ROADMAP.replace("**Dependencies:** 1", "**Dependencies:** 7"),
    );
    let ran = project.kernel("compile ROOT").exits(1);
    let expected = format!(
        "COMPILE_ERROR [TOP]/work/{ROOT}/ROADMAP.md:13: phase 2 depends on missing phase 7\n"
    );
    assert_eq!((ran.stdout, ran.stderr), (String::new(), expected));
    assert_eq!(project.path(ROOT).read_dir().unwrap().count(), 1);
}

#[test]
fn compiling_again_needs_force_in_flight_and_keeps_what_was_edited() {
    let project = Project::at_first_check();
    project.kernel("gate-phase ROOT 1").exits(0);
    project.put("phases/phase-1.md", "My own words");
    project.put(
        "ROADMAP.md",
        ROADMAP.replace("**Allowed paths:**", "**Notes:**"),
    );
    project
        .kernel("compile ROOT")
        .exits(1)
        .says("COMPILE_ERROR this run is in progress")
        .says("in-flight run");

    let ran = project.kernel("compile ROOT --force").exits(0);
    ran.says("COMPILE_WARN phase 2: no allowed paths")
        .says("phase-1.md was edited and is kept");
    assert_eq!(project.get("phases/phase-1.md"), "My own words");
    assert!(
        project
            .get("phases/phase-2.md")
            .contains("Allowed paths: *\n")
    );
    assert_eq!(project.statuses(), "READY_TO_DISPATCH pending pending");
    assert!(
        !project
            .kernel("gate-phase ROOT 1")
            .stdout
            .contains("CONTRACT_CHANGED")
    );
}

#[test]
fn a_red_preflight_shows_why_and_still_allows_the_handoff() {
    let project = Project::planned();
    project.kernel("compile ROOT").exits(0);
    let red = "PREFLIGHT_RED\n- c1 (sh tests/greet.sh): exit 1\n  FAIL: expected 'Hello, Ada', got 'Hi'\n";
    assert_eq!(project.kernel("preflight ROOT").exits(1).stdout, red);
    assert!(
        project
            .get("evidence/preflight/c2.log")
            .ends_with("exit 0\n")
    );

    let root = format!("[TOP]/work/{ROOT}");
    let goal = format!(
        "/goal \"Execute {root} following {root}/PROTOCOL.md until AUDIT_COMPLETE, RUN_REPORT_WRITTEN \
        and SUPERGOAL_RUN_COMPLETE appear, with no FAILURE_HANDOFF or AUDIT_HANDOFF.\"\n"
    );
    assert_eq!(project.kernel("handoff ROOT").exits(0).stdout, goal);
    assert_eq!(
        project.manifest()["run"]["baseline_ref"],
        project.git("rev-parse HEAD")
    );
    project.do_phase(1);
    assert_eq!(
        project.kernel("preflight ROOT").exits(0).stdout,
        "PREFLIGHT_GREEN\n"
    );
}

#[test]
fn recon_describes_the_project() {
    let project = Project::handed_off();
    project.write("Makefile", "test:\n\tsh tests/greet.sh\n");
    project.write("AGENTS.md", "Private instructions");
    project.write(".github/workflows/ci.yml", "on: push");
    project
        .kernel("recon .supergoal/next")
        .exits(1)
        .says("no such run folder");
    fs_err::create_dir(project.path(".supergoal/next")).unwrap();
    project.kernel("recon .supergoal/next").exits(0);
    let files =
        ["context.md", "repo-map.md"].map(|name| project.read(&format!(".supergoal/next/{name}")));
    insta::with_settings!({filters => vec![(r"\b[0-9a-f]{7,}( \d{4}-\d\d-\d\d)?", "[COMMIT]")]}, {
        insta::assert_snapshot!(files.join("\n").replace(project.top.as_str(), "[TOP]"));
    });
}

#[test]
fn bad_arguments_run_and_record_nothing() {
    let project = Project::handed_off();
    let before = project.get("events.jsonl");
    project
        .kernel("exec ROOT 1 c1 nope")
        .exits(1)
        .says("unknown command id nope");
    project
        .kernel("exec ROOT 9")
        .exits(1)
        .says("phase 9 not found");
    project
        .kernel("record-event ROOT --type x --data-json [1]")
        .exits(1)
        .says("must be a JSON object");
    project
        .kernel("record-event nowhere --type x")
        .exits(1)
        .says("no such run folder");
    project
        .kernel("resume src")
        .exits(1)
        .says("no run was found");
    assert_eq!(project.get("events.jsonl"), before);
    assert!(!project.path("nowhere").exists());
}

#[test]
fn a_folder_of_runs_lists_the_five_newest_and_a_corrupt_one_hides_none() {
    let project = Project::handed_off();
    for (age, name) in (1..).zip(["b", "c", "d", "e", "f"]) {
        let path = format!(".supergoal/{name}/run.json");
        project.write(
            &path,
            if name == "b" {
                "{"
            } else {
                r#"{"run": {"status": "COMPLETE"}}"#
            },
        );
        let file = std::fs::File::open(project.path(&path)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(age * 3600))
            .unwrap();
    }
    let listed = project.kernel("resume .supergoal").exits(0).stdout;
    assert_eq!(
        listed.replace("[TOP]/work/.supergoal/", ""),
        "SUPERGOAL_RESUME_DOCTOR\ngreet: READY_TO_DISPATCH; next phase 1 - Greet by name\nb: unreadable\n\
        c: COMPLETE; no pending phase\nd: COMPLETE; no pending phase\ne: COMPLETE; no pending phase\n"
    );
}

#[test]
fn a_command_out_of_order_says_what_comes_first() {
    let project = Project::planned();
    for line in ["handoff ROOT", "resume ROOT", "exec ROOT 1"] {
        project.kernel(line).exits(1).says("waypost run compile ");
    }
    project.kernel("compile ROOT").exits(0);
    project.kernel("validate ROOT").exits(0);
    project
        .kernel("exec ROOT 9")
        .exits(1)
        .says("the phases are 1, 2");
    project.kernel("init bare").exits(0);
    project
        .kernel("compile bare")
        .exits(1)
        .says("- write it, with a `## Phase 1");
}

#[test]
fn an_event_for_a_phase_that_does_not_exist_draws_a_note() {
    let project = Project::planned();
    project.kernel("compile ROOT").exits(0);
    project
        .kernel("record-event ROOT --type phase.start --phase 7")
        .exits(0)
        .says("has no phase 7");
}
