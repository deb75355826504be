//! Run folders from earlier versions and from Supergoal open and go on; newer ones are refused.

use serde_json::json;

use super::{Project, ROOT};

#[test]
fn the_sample_run_folder_opens_whole() {
    let project = Project::planned();
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/run-1.0/.");
    project
        .run(project.command("cp").args(["-R", sample, ROOT]))
        .exits(0);
    // The sample was taken after phase 1, and its baseline is this tag.
    project.git("tag start");
    project.do_phase(1);
    project.kernel("validate-run ROOT").exits(0);
    project
        .kernel("resume ROOT")
        .says("resume phase 2")
        .says("failure.probe: The name is ignored");
    let report = project.report();
    assert!(!report.contains("MALFORMED_EVENT") && !report.contains("differs from the one"));
    project
        .kernel("gate-phase ROOT 1 --strict")
        .exits(0)
        .says("(0 changed file(s) in scope)");

    project.edit(|it| it["phases"][1]["deliverables"] = json!([]));
    project
        .kernel("audit ROOT")
        .says("CONTRACT_CHANGED\n- phases.2.deliverables\nEVIDENCE c1: verified");
}

#[test]
fn a_run_in_supergoals_format_goes_on() {
    let project = Project::planned();
    let criteria = json!([{"id": "a", "text": "It works", "verification": "mechanical"}]);
    let manifest = json!({
        "schema_version": "1.0",
        "baseline_ref": project.git("rev-parse HEAD"),
        "run": {"id": "old", "status": "IN_PROGRESS", "current_phase": 2},
        "commands": {"unit tests": "sh tests/greet.sh"},
        "phases": [
            {"id": "1", "name": "Greet", "status": "complete", "criteria": criteria, "allowed_paths": ["src"]},
            {"id": 2, "name": "Polish & Harden", "criteria": criteria, "depends_on": ["1"],
             "allowed_paths": ["docs"], "commands": ["unit tests"], "required_evidence": ["commands/"]},
        ],
    });
    project.put("run.json", manifest.to_string());
    project.put("STATE.md", "Status: IN_PROGRESS\n");
    project.put("phases/phase-2.md", "SUPERGOAL_PHASE_START\n");
    project.put("events.jsonl", r#"{"phase": 1, "status": "pass", "ts": "2026-06-07T00:00:00+00:00", "type": "phase.gate.pass"}"#);
    project.put(
        "evidence/phase-2/commands/unit_tests.log",
        "1 passed\nExit code: 0\n",
    );
    project.do_phase(1);
    project.do_phase(2);
    project.kernel("gate-phase ROOT 2").exits(0);
    project
        .kernel("audit ROOT")
        .exits(0)
        .says("EVIDENCE unit tests: self-reported\nAUDIT_COMPLETE\n");
}

#[test]
fn a_markdown_only_run_is_shown_but_passes_nothing() {
    let project = Project::planned();
    project.put(
        "STATE.md",
        "# <State>\n**Status:** IN_PROGRESS\nCurrent phase: 3\n",
    );
    assert_eq!(
        project.kernel("validate-run ROOT").exits(0).stdout,
        "LEGACY_RUN_FALLBACK\n"
    );
    let resumed = project.kernel("resume ROOT").exits(0);
    resumed.says("LEGACY_RUN_FALLBACK\nStatus: IN_PROGRESS\nNext action: resume markdown-only run at phase 3\n");
    let report = project.report();
    assert!(report.contains("LEGACY_RUN_FALLBACK") && report.contains("# &#60;State&#62;"));
    project.kernel("gate-phase ROOT 1").exits(1);
    project.kernel("audit ROOT").exits(1);
}

#[test]
fn a_markdown_only_run_goes_on_from_where_it_was() {
    let project = Project::planned();
    let baseline = project.git("rev-parse HEAD");
    let rows = "| 1 | Greet | completed | — |\n| 2 | Polish | in progress | — |\n";
    let state =
        format!("**Status:** IN_PROGRESS\n**Baseline ref:** {baseline} <!-- HEAD -->\n{rows}");
    project.put("STATE.md", &state);
    project.do_phase(1);
    project.git("commit -qam Greet");
    project.kernel("init-run ROOT").exits(1).says("in progress");
    assert_eq!(project.get("STATE.md"), state);

    project
        .kernel("compile ROOT")
        .exits(0)
        .says("COMPILE_WARN phase 1");
    project.kernel("handoff ROOT").exits(0);
    assert_eq!(project.manifest()["run"]["baseline_ref"], baseline);
    project.kernel("resume ROOT").says("resume phase 2");
    project.do_phase(2);
    project.kernel("exec ROOT 2").exits(0);
    project.kernel("gate-phase ROOT 2").exits(0);
    assert!(project.get("STATE.md").contains("| Polish | complete |"));
    project
        .kernel("audit ROOT")
        .exits(1)
        .says("phase 1: never passed");
    project.kernel("exec ROOT 1").exits(0);
    project.kernel("gate-phase ROOT 1").exits(0);
    project.kernel("audit ROOT").exits(0);
}

#[test]
fn a_newer_version_is_refused_and_left_as_it_is() {
    let project = Project::at_first_check();
    for name in [".kernel/seal.json", ".kernel/snapshot.json"] {
        let present = project.get(name);
        project.put(name, r#"{"version": 2}"#);
        project
            .kernel("gate-phase ROOT 1")
            .exits(1)
            .says("written by a newer waypost");
        project.put(name, present);
    }
    project.edit(|it| it["schema_version"] = json!("1.1"));
    let before = project.get("run.json");
    for line in [
        "validate-run ROOT",
        "resume ROOT",
        "exec ROOT 1",
        "gate-phase ROOT 1",
        "audit ROOT",
        "report ROOT",
        "handoff ROOT",
        "compile ROOT",
    ] {
        project
            .kernel(line)
            .exits(1)
            .says("schema_version 1.1 is newer than this waypost reads");
    }
    assert_eq!(project.get("run.json"), before);
}
