//! Work that passes only because its test was changed. The rules are tested in the kernel.

use serde_json::{Value, json};

use super::{Project, ROADMAP, ROOT};

const WEAKENED: &str = "`sh tests/greet.sh` passes only because tests were changed: tests/greet.sh";

/// The greeting is still wrong, and the test no longer looks at it. Phase 1 has the line `more`.
fn with_emptied_test(more: &str) -> Project {
    let project = Project::planned();
    let paths = format!("**Allowed paths:** `src/`, `tests/`\n{more}");
    let roadmap = ROADMAP.replace("**Allowed paths:** `src/`", &paths);
    project.put("ROADMAP.md", roadmap.replace('\n', "\r\n"));
    project.kernel("compile ROOT").exits(0);
    project.kernel("handoff ROOT").exits(0);
    project.write("tests/greet.sh", "echo '1 passed'\n");
    project.kernel("exec ROOT 1").exits(0);
    project
}

#[test]
fn a_weakened_test_fails_a_strict_check() {
    let project = with_emptied_test("");
    project
        .kernel("gate-phase ROOT 1 --strict")
        .exits(1)
        .says(&format!("PHASE_GATE_VERIFY fail\n- {WEAKENED}"));
    let log = project.get("evidence/old-tests/phase-1/with-base-tests/check-1.log");
    assert!(log.contains("FAIL: expected 'Hello, Ada'"), "{log}");
}

#[test]
fn an_ordinary_check_warns_and_so_do_the_audit_and_the_report() {
    let project = with_emptied_test("");
    let checked = project.kernel("gate-phase ROOT 1 --json").exits(0);
    let verdict: Value = serde_json::from_str(&checked.stdout).unwrap();
    assert_eq!(verdict["tests"]["changed"], json!(["tests/greet.sh"]));
    assert_eq!(verdict["tests"]["weakened"], verdict["warnings"]);
    assert!(project.get("events.jsonl").contains(WEAKENED));

    project.do_phase(2);
    project.kernel("exec ROOT 2").exits(0);
    project.kernel("gate-phase ROOT 2").exits(0);
    project
        .kernel("audit ROOT")
        .exits(0)
        .says(&format!("TEST_WARNING\n- phase 1: {WEAKENED}"));
    let report = project.report();
    assert!(report.contains("but with a warning about changed tests"));
    assert!(report.contains("passes only because tests were changed"));
    assert!(!report.contains("found no gap"));
}

#[test]
fn a_phase_that_may_change_tests_passes_and_the_report_lists_them() {
    let project = with_emptied_test("**tests:** May Change");
    assert_eq!(project.manifest()["phases"][0]["tests_may_change"], true);
    assert!(
        project
            .get("phases/phase-1.md")
            .contains("Tests: may change")
    );
    project
        .kernel("gate-phase ROOT 1 --strict")
        .exits(0)
        .says("TESTS_CHANGED\n- tests/greet.sh\nTRUST_DEBT");
    assert!(project.report().contains("Existing tests that it changed"));
}

#[test]
fn ctrl_c_ends_the_old_tests_and_gives_no_verdict() {
    let project = Project::planned();
    project.write("tests/greet.sh", "kill -INT $(cat $HOME/pid); sleep 60\n");
    project.git("commit -qam Slow");
    project.put("ROADMAP.md", ROADMAP.replace("`src/`", "`tests/`"));
    project.kernel("compile ROOT --baseline HEAD").exits(0);
    project.write("tests/greet.sh", "true\n");
    project.kernel("exec ROOT 1").exits(0);
    let script = format!("echo $$ > $HOME/pid; exec \"$0\" run gate-phase {ROOT} 1");
    let words = ["-c", &script, env!("CARGO_BIN_EXE_waypost")];
    project.run(project.command("sh").args(words)).exits(130);
    assert_eq!(project.statuses(), "READY_TO_DISPATCH pending pending");
    let mut left = project.top.read_dir_utf8().unwrap().flatten();
    assert!(!left.any(|it| it.file_name().starts_with("waypost-")));
}
