//! Tests that the implementer does not see.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::drive;
use super::tests_first::{ALWAYS_FOUR, DOUBLE, SECRET, STEP, TESTER, evidence, prompt, tested};
use crate::foreman::workers::{hosts, hosts_hold, on_hosts};
use crate::foreman::yard::{Yard, assert_holds};
use crate::sandbox::installed;

/// Notes all that an implementer is given: its files, its repository's objects, its environment, and waypost's logs.
const LOOKS: &str = r#"{ git cat-file --batch-all-objects --batch; git -C "$ROOT" cat-file --batch-all-objects --batch; env
find . "$ROOT/.supervisor" -name held-out -prune -o -type f -exec cat {} +; cat "$PROMPT"; } 2> /dev/null | tr -cd '[:print:]\n' >> "$TOP/seen""#;

const PERSONS: &str = ". src/double.sh\necho 'wanted 86420'; [ \"$(double 43210)\" = 86420 ]\n";

fn has_seen(yard: &Yard) -> bool {
    let seen = yard.read("../seen");
    assert_holds(&seen, &["double 2"]);
    seen.contains(&format!("wanted {SECRET}"))
}

/// A step with a person's line and test, and their held-out test at `path`.
fn with_persons(agent: &str, path: &str) -> Yard {
    let step = STEP.replace("- done-when", "- verify: sh runner.sh double\n- done-when");
    let yard = tested("", agent, &step, json!({ "heldOut": "../mine" }));
    yard.write(
        "tests/test_double.sh",
        ". src/double.sh\n[ \"$(double 2)\" = 4 ]\n",
    );
    yard.write(&format!("../mine/{path}"), PERSONS);
    yard.commit("Add a test");
    yard
}

#[test]
fn code_that_answers_only_the_visible_test_is_told_no_more_than_a_name() {
    let agent = format!("{LOOKS}; if [ $turn = 1 ]; then {ALWAYS_FOUR}; else {DOUBLE}; fi");
    let yard = tested(TESTER, &agent, STEP, json!({}));
    drive(&yard, "").exits(0).says("1 proven");
    assert_holds(
        &prompt(&yard, "agent", "s1", 2),
        &["1 held-out test failed: test_double_more"],
    );
    assert!(!has_seen(&yard));
    assert_holds(&evidence(&yard, "s1"), &["told only their names"]);
    assert_holds(&yard.read("tests/test_double_more.sh"), &[SECRET]);
}

#[test]
fn a_worker_gets_them_only_with_a_check_and_keeps_nothing_of_them() {
    let yard = with_persons(
        &format!("{LOOKS}; {DOUBLE}"),
        "s1/tests/test_double_mine.sh",
    );
    yard.settings(json!({ "heldOut": "../mine", "workers": on_hosts(&["a"]) }));
    yard.commit("Use workers");
    hosts(&yard, "");
    drive(&yard, "").exits(0);
    let receipts = yard.sh("find .supervisor/held-out -name '*.receipt.json' -exec cat {} +");
    assert_holds(&receipts, &[r#""machine": "a""#]);
    assert!(!hosts_hold(&yard, "86420") && !yard.read("../seen").contains("86420"));
}

#[test]
fn after_two_failures_they_are_shown_and_the_evidence_says_so() {
    let agent = format!(
        "if [ $turn -le 2 ]; then {ALWAYS_FOUR}; echo \"# $turn\" >> src/double.sh; else {DOUBLE}; fi"
    );
    let yard = tested(TESTER, &agent, STEP, json!({}));
    drive(&yard, "").exits(0);
    assert!(!prompt(&yard, "agent", "s1", 2).contains(SECRET));
    assert_holds(&prompt(&yard, "agent", "s1", 3), &[SECRET]);
    assert_holds(
        &evidence(&yard, "s1"),
        &["They were shown to the implementer"],
    );
}

#[test]
fn work_that_keeps_them_from_running_does_not_pass() {
    let hides = r#"echo 'double() { echo 4; }; rm -f tests/test_double_more.sh' > src/double.sh"#;
    let yard = tested(TESTER, hides, STEP, json!({}));
    drive(&yard, "").exits(1);
    assert_eq!(yard.landed(), "");
}

#[test]
fn a_persons_judge_the_work_and_stay_where_they_are() {
    let agent = format!("{LOOKS}; if [ $turn = 1 ]; then {ALWAYS_FOUR}; else {DOUBLE}; fi");
    let yard = with_persons(&agent, "S1/tests/test_mine.sh");
    yard.write("../mine/s9/tests/test_lost.sh", "");
    drive(&yard, "")
        .exits(0)
        .says("1 proven")
        .says("not run: s9");
    assert_holds(&prompt(&yard, "agent", "s1", 2), &["test_mine"]);
    assert_holds(&evidence(&yard, "s1"), &["1 file of a person's"]);
    assert!(!has_seen(&yard));
    assert!(
        !yard
            .sh("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'")
            .contains("wanted 86420")
    );
    assert_eq!(yard.read("../mine/S1/tests/test_mine.sh"), PERSONS);
}

#[test]
fn a_persons_that_no_line_runs_hold_the_step_and_cost_no_turn() {
    let yard = with_persons(DOUBLE, "s1/elsewhere/test_mine.sh");
    drive(&yard, "").exits(3).says("elsewhere/test_mine.sh");
    yard.sh("mv ../mine/s1/elsewhere ../mine/s1/tests");
    drive(&yard, "").exits(0).says("1 proven");
    assert_eq!(yard.turns(), "s1");
}

#[test]
fn their_folder_must_be_outside_the_repository() {
    for (folder, why) in [
        ("tests", "overlaps the repository"),
        ("..", "overlaps the repository"),
        ("../none", "is no folder"),
    ] {
        let yard = tested("", "", STEP, json!({ "heldOut": folder }));
        drive(&yard, "").exits(2).says(why);
    }
}

#[test]
fn the_sandbox_hides_them() {
    let searches =
        format!(r#"grep -rls 'wanted {SECRET}' "$TOP" | grep -v /bin/ >> found.txt; {DOUBLE}"#);
    // A worker may see the files of the drive's machine.
    let beside =
        json!({ "engine": "command", "command": [env!("CARGO_BIN_EXE_waypost"), "worker"] });
    for (means, bwrap, workers) in [
        ("bubblewrap", installed("bwrap"), None),
        ("Landlock", None, None),
        ("Landlock", None, Some(beside)),
    ] {
        let yard = tested(
            "",
            "",
            STEP,
            json!({ "heldOut": "../mine", "workers": workers }),
        );
        yard.write("../mine/s1/tests/test_mine.sh", PERSONS);
        let tester = r#"printf '. src/double.sh; [ $(double 2) = 4 ]' > tests/test_double.sh
printf '. src/double.sh; echo "wanted %s"; [ $(double 3) = 6 ]' 86420 > tests/test_double_more.sh
echo '{"verify": ["sh runner.sh double"], "heldOut": ["tests/test_double_more.sh"]}' > "$WAYPOST_RESULT_FILE""#;
        yard.stand_in("tester", tester);
        yard.stand_in("agent", &format!("TOP='{}'\n{searches}", yard.top));
        if let Some(bwrap) = bwrap {
            symlink(bwrap, yard.path("../bin/bwrap")).unwrap();
        }
        if yard
            .foreman("doctor --json")
            .stdout
            .contains(&format!("{means} works here"))
        {
            drive(&yard, "--sandbox").exits(0).says("1 proven");
            assert_eq!(yard.read("found.txt"), "", "{means}");
        }
    }
}

#[test]
fn a_linter_that_minds_a_persons_file_is_not_the_implementers_fault() {
    let yard = with_persons(DOUBLE, "s1/tests/test_double_mine.sh");
    yard.settings(json!({ "heldOut": "../mine", "verify": ["! grep -rq wanted tests"] }));
    yard.commit("Add a linter");
    drive(&yard, "")
        .exits(3)
        .says("your held-out tests pass, but");
    assert_eq!(yard.turns(), "s1");
}

#[test]
fn a_repair_that_forgets_to_name_them_does_not_show_them() {
    let tester =
        format!(r#"{TESTER}; [ $turn = 1 ] || result '{{"verify": ["sh runner.sh double"]}}'"#);
    let objects = r#"result '{"escalate": {"reason": "wrong-test", "detail": "No."}}'"#;
    let yard = tested(
        &tester,
        &format!("{LOOKS}; {DOUBLE}; [ $turn != 1 ] || {objects}"),
        STEP,
        json!({}),
    );
    drive(&yard, "").exits(0);
    assert!(!has_seen(&yard));
}
