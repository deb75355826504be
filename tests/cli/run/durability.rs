//! Parallel writers, kills and full disks.

use std::process::Stdio;

use serde_json::{Value, json};

use super::{Project, ROOT};

#[test]
fn parallel_phase_checks_and_event_writers_lose_nothing() {
    let project = Project::handed_off();
    let phase = |id| json!({"id": id, "name": "Part", "criteria": ["It holds"], "final": true});
    project.edit(|it| it["phases"] = (1..=6).map(phase).collect());
    let lines = (1..=6).flat_map(|n| {
        [
            format!("run gate-phase {ROOT} {n}"),
            format!("run record-event {ROOT} --type note --phase {n}"),
        ]
    });
    let start = |line: String| {
        project
            .waypost_command(&line)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for child in Vec::from_iter(lines.map(start)) {
        project.finished(child.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(
        project.statuses(),
        format!("AUDIT_PENDING{}", " complete".repeat(6))
    );
    let log = project.get("events.jsonl");
    let events: Vec<Value> = log
        .lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect();
    for kind in ["note", "phase.gate.pass"] {
        assert_eq!(events.iter().filter(|it| it["type"] == kind).count(), 6);
    }
    let audit = project.kernel("audit ROOT").exits(0);
    audit.says("AUDIT_COMPLETE\nAudit coverage warning: 6/6");
}

/// A limit on file size stops a write partway: by SIGXFSZ, like a kill, or with that ignored by
/// an error, like a full disk. Raising the limit moves the stop through every file that is written.
#[test]
fn a_kill_or_a_full_disk_at_any_write_leaves_a_run_that_opens() {
    for on_the_limit in ["", "trap '' XFSZ;"] {
        let project = Project::at_first_check();
        project.edit(|it| it["padding"] = json!("x".repeat(2000)));
        let mut stops = 0;
        for (blocks, command) in (0..9).flat_map(|n| [(n, "exec"), (n, "gate-phase")]) {
            let line = format!(
                "{on_the_limit} ulimit -c 0; ulimit -f {blocks}; exec \"$0\" run {command} {ROOT} 1"
            );
            let mut limited = project.command("sh");
            let ran = project.run(limited.args(["-c", &line, env!("CARGO_BIN_EXE_waypost")]));
            stops += usize::from(ran.status != Some(0));
            project.kernel("validate-run ROOT").exits(0);
            let passed = project.get("events.jsonl").contains("phase.gate.pass");
            assert!(passed || !project.statuses().contains("complete"));
        }
        assert!(stops > 5, "only {stops} commands were stopped");
        project.kernel("resume ROOT").exits(0);
        project.kernel("exec ROOT 1").exits(0);
        project.kernel("gate-phase ROOT 1 --strict").exits(0);
        assert_eq!(project.statuses(), "IN_PROGRESS complete pending");
    }
}

#[test]
fn a_torn_last_event_hides_no_other() {
    let project = Project::handed_off();
    project.put(
        "events.jsonl",
        project.get("events.jsonl") + r#"{"ts": "2027-01-0"#,
    );
    let line = r#"record-event ROOT --type x.fail --phase 1 --data-json '{"b": 1, "a": [2, 3]}'"#;
    let echoed = project
        .kernel(line)
        .exits(0)
        .says(r#"{"data": {"a": [2, 3], "b": 1}, "phase": 1, "ts": ""#);
    assert!(
        project
            .get("events.jsonl")
            .ends_with(&format!("\n{}", echoed.stdout))
    );
    project
        .kernel("resume ROOT")
        .says(r#" x.fail: {"a": [2, 3], "b": 1}"#);
    assert!(project.report().contains("MALFORMED_EVENT"));
}

#[test]
fn an_interrupted_command_ends_the_rest_and_leaves_no_pass() {
    let project = Project::handed_off();
    project
        .edit(|it| it["commands"][0]["command"] = json!("echo exit 0; kill -INT $PPID; sleep 30"));
    let ran = project.kernel("exec ROOT 1 c1 c2").exits(130);
    assert_eq!(ran.stdout, "EXEC c1: exit 130\n");
    project
        .kernel("gate-phase ROOT 1")
        .exits(1)
        .says(" - interrupted\n");
}
