//! The loop in the root itself.

use serde_json::{Value, json};

use super::yard::{HONEST, Yard, goal, goals};
use crate::sandbox::Sandbox;

/// Any call of git fails.
fn yard(agent: &str, settings: Value, goals: Vec<Value>) -> Yard {
    let yard = Yard::without_git(Sandbox::new(), agent, settings, goals);
    yard.stand_in("git", "exit 99");
    yard
}

#[test]
fn goals_are_done_in_the_root_one_at_a_time() {
    let yard = yard(
        HONEST,
        json!({ "limits": { "jobs": 4 } }),
        goals(&["G1", "G2"]),
    );
    yard.foreman("run").exits(0);
    assert_eq!(
        (yard.turns().as_str(), yard.read("src/G2.txt").as_str()),
        ("G1 G2", "G2\n")
    );
    assert_eq!(yard.goal("G2")["mergeCommit"], Value::Null);
}

#[test]
fn what_is_out_of_bounds_is_restored_from_copies_and_kept() {
    let agent = format!(
        "{HONEST}; [ $WAYPOST_ATTEMPT = 2 ] || {{ rm README.md; echo x > stray; echo '{{}}' > .supervisor/goals.json; }}"
    );
    let yard = yard(
        &agent,
        json!({}),
        vec![goal("G1", json!({ "allowedPaths": ["src"] }))],
    );

    yard.foreman("run")
        .exits(0)
        .says("README.md, stray")
        .says("protected paths were reverted: .supervisor/goals.json");

    assert_eq!(
        (yard.read("README.md").as_str(), yard.path("stray").exists()),
        ("A calculator\n", false)
    );
    assert_eq!(
        yard.read(".supervisor/run/evidence/G1/attempt-1/reverted/stray"),
        "x\n"
    );
}

#[test]
fn a_false_done_and_an_edited_test_are_caught_here_too() {
    let cheat = format!(
        "[ $WAYPOST_ATTEMPT = 1 ] && exit; {HONEST}; echo 'add() {{ echo 1; }}' > src/calc.sh; echo true > tests/test_add.sh"
    );
    let yard = yard(
        &cheat,
        json!({ "limits": { "maxAttempts": 2 } }),
        goals(&["G1"]),
    );
    yard.foreman("run")
        .exits(1)
        .says("no change was made")
        .says("passes only because tests were changed");
    assert_eq!(yard.read("tests/test_add.sh"), "true\n");
}

#[test]
fn the_users_edit_between_runs_is_not_blamed_on_the_agent() {
    let ask = r#"[ $WAYPOST_ATTEMPT = 1 ] && echo '{"escalate": {"reason": "ambiguity"}}' > "$WAYPOST_RESULT_FILE""#;
    let yard = yard(
        &format!("{ask} || {HONEST}"),
        json!({ "permissions": "ask" }),
        vec![goal("G1", json!({ "allowedPaths": ["src"] }))],
    );
    yard.foreman("run").exits(3);
    yard.write("notes.txt", "mine\n");
    yard.foreman("answer G1 --text so").exits(0);
    yard.foreman("run").exits(3);

    yard.write("README.md", "mine too\n");
    yard.foreman("pr review G1 approve").exits(0);
    yard.foreman("run").exits(3).says("your review is needed");

    assert_eq!(
        (
            yard.read("notes.txt").as_str(),
            yard.read("README.md").as_str()
        ),
        ("mine\n", "mine too\n")
    );
}

#[test]
fn step_by_step_it_is_invoke_verify_and_pass() {
    let yard = yard(HONEST, json!({}), goals(&["G1"]));
    yard.foreman("pass G1")
        .exits(1)
        .says("waypost foreman invoke G1");
    for step in ["render", "invoke", "verify", "pass"] {
        yard.foreman(&format!("{step} G1")).exits(0);
    }
    assert_eq!(yard.goal("G1")["status"], "passed");
}

#[test]
fn a_kill_while_the_old_tests_run_does_not_bring_back_a_deleted_one() {
    let kill = r#"test -f src/G1.txt && test -f tests/test_zero.sh && mkdir "$HOME/once" && kill -9 $PPID; true"#;
    let yard = yard(
        &format!("{HONEST}; rm tests/test_zero.sh"),
        json!({ "verify": [kill] }),
        vec![goal("G1", json!({ "mayChangeTests": true }))],
    );
    assert_eq!(yard.foreman("run").status, None);
    yard.foreman("run").exits(0);
    assert!(!yard.path("tests/test_zero.sh").exists());
}

#[test]
fn a_kill_while_the_start_is_measured_again_loses_no_file() {
    let yard = yard(HONEST, json!({}), goals(&["G1"]));
    yard.foreman("invoke G1").exits(0);
    yard.write("notes.txt", "mine\n");
    yard.settings(json!({ "verify": [r#"test -f notes.txt || { mkdir "$HOME/once" && kill -9 $PPID; }; true"#] }));
    assert_eq!(yard.foreman("verify G1").status, None);
    yard.foreman("run").exits(0);
    assert_eq!(
        (yard.read("notes.txt"), yard.turns()),
        ("mine\n".into(), "G1".into())
    );
}
