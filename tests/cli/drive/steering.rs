//! `status`, `diff`, `logs`, `approve`, `reject`, `retry` and `stop`.

use serde_json::json;

use super::{STATE, drive, gate, landings, project, slow_on, statuses, step};
use crate::foreman::yard::{HONEST, assert_holds};

/// Makes `add` subtract, and bends the tests to that.
const BENDS_TESTS: &str = r#"echo 'add() { echo $(($1 - $2)); }' > src/calc.sh; sed -i 's/= 5/= -1/' tests/test_add.sh; sed -i 's/= 1/= -1/' tests/test_zero.sh"#;

#[test]
fn stop_ends_one_agent_at_no_cost_and_retry_lands_what_a_person_finished() {
    let agent = slow_on("s1").replace(
        HONEST,
        &format!(r#"{HONEST}; [ "$WAYPOST_GOAL" != s1 ] || echo half > src/s1.txt"#),
    );
    let yard = project(&agent, &[step("s1", ""), step("s2", "")]);
    let child = yard.spawn("drive");
    let agent = yard.wait_for("begun");
    yard.waypost("status")
        .exits(0)
        .says("s1 Write s1 (implementing, attempt 1)");
    yard.waypost("diff s1").exits(0).says("+half");
    yard.waypost("stop S1").exits(0).says("Folder: ");
    assert!(!yard.is_alive(&agent));
    yard.finish(child).exits(3).says("waypost retry s1");
    assert_eq!(
        (statuses(&yard).as_str(), &yard.goal("s1")["attempts"]),
        ("s1 blocked, s2 done", &json!(0))
    );
    yard.waypost("logs s1").exits(0).says("stopped by a person");

    std::fs::write(yard.working_copy("s1") + "/src/s1.txt", "s1, by hand\n").unwrap();
    yard.waypost("retry s1").exits(0);
    drive(&yard, "").exits(0);
    assert_eq!(
        (yard.turns().as_str(), yard.read("src/s1.txt").as_str()),
        ("s1 s2", "s1, by hand\n")
    );
}

#[test]
fn a_stopped_turn_that_nobody_touched_is_finished_by_the_agent() {
    let yard = project(&slow_on("s1"), &[step("s1", "")]);
    let child = yard.spawn("drive --wait");
    yard.wait_for("begun");
    yard.waypost("stop s1").exits(0);
    yard.write("../go", "");
    yard.waypost("retry s1").exits(0);
    yard.finish(child).exits(0);
    assert_eq!(yard.turns(), "s1 s1");
}

#[test]
fn a_no_at_a_gate_becomes_a_step_and_the_gate_shows_all_since_the_one_before() {
    let steps = [
        step("s0", ""),
        gate("g0", "s0"),
        step("s1", "- after: g0\n- paths: src/"),
        gate("g1", "s1"),
    ];
    let yard = project(HONEST, &steps);
    drive(&yard, "").exits(3).says("waypost diff g0");
    yard.waypost("approve g0")
        .exits(1)
        .says("only ada can pass");
    yard.waypost("approve g0 --by Ada")
        .exits(0)
        .says("waypost drive calc");
    drive(&yard, "").exits(3);
    let rejected = yard
        .waypost("reject g1 --by ada --text '- shorter, please' --json")
        .exits(0)
        .json();
    assert_eq!(rejected["followUp"], "g1f1");
    yard.waypost("approve g1 --by ada")
        .exits(1)
        .says("still waits on g1f1");
    assert_holds(&yard.read(STATE), &["agent: do g1f1"]);

    drive(&yard, "").exits(3);
    assert_holds(
        &yard.prompt("g1f1", 1),
        &[
            "> - shorter, please",
            "- `src/`",
            "s1 Write s1, which changed",
        ],
    );
    let files = yard.waypost("diff g1 --stat --json").exits(0).json()["files"].take();
    assert_eq!(
        files,
        json!([{"path": "src/s1.txt", "added": 1, "removed": 0}, {"path": "src/g1f1.txt", "added": 1, "removed": 0}])
    );

    yard.agent("agent", "echo again >> src/g1f1.txt");
    yard.waypost("plan set g1f1 status=todo").exits(0);
    drive(&yard, "").exits(3);
    yard.waypost("approve g1 --by ada")
        .exits(1)
        .says("has changed since it was shown");
}

#[test]
fn an_approval_is_of_the_work_that_was_shown() {
    let yard = project(
        &format!(r#"{HONEST}; echo "$WAYPOST_ATTEMPT" > src/turn.txt"#),
        &[step("s1", "")],
    );
    yard.settings(json!({ "permissions": "ask" }));
    drive(&yard, "").exits(3).says("waypost approve s1");
    yard.waypost("brief")
        .exits(0)
        .says("blocked: your review is needed");
    yard.waypost("diff s1").exits(0).says("+1");
    yard.foreman("pr review s1 changes_requested --text again")
        .exits(0);
    drive(&yard, "").exits(3);
    yard.waypost("approve s1")
        .exits(1)
        .says("has changed since it was shown");
    yard.waypost("reject s1 --text 'once more'").exits(0);
    drive(&yard, "").exits(3);
    yard.waypost("diff s1").exits(0).says("+3");
    yard.waypost("approve s1").exits(0);
    drive(&yard, "").exits(0);
    assert_eq!(yard.read("src/turn.txt"), "3\n");
}

#[test]
fn approve_accepts_the_refused_changes_to_tests_with_no_new_turn() {
    let yard = project(&format!("{HONEST}; {BENDS_TESTS}"), &[step("s1", "")]);
    drive(&yard, "").exits(1).says("waypost approve s1");
    let turns = yard.turns();
    assert!(
        yard.waypost("logs s1")
            .exits(0)
            .stdout
            .starts_with("s1 is failed")
    );
    yard.waypost("diff s1").exits(0).says("tests/test_add.sh");
    yard.waypost("approve s1").exits(0);
    drive(&yard, "").exits(0);
    assert_eq!(yard.turns(), turns);
    assert_holds(
        &yard.read("projects/calc/evidence/s1.md"),
        &["Approved by a person"],
    );
}

#[test]
fn tests_that_were_changed_further_after_the_approval_go_to_the_person_again() {
    let yard = project(&format!("{HONEST}; {BENDS_TESTS}"), &[step("s1", "")]);
    drive(&yard, "").exits(1);
    yard.waypost("approve s1").exits(0);
    std::fs::remove_file(yard.working_copy("s1") + "/tests/test_zero.sh").unwrap();
    drive(&yard, "").exits(3).says("your review is needed");
    assert_eq!(landings(&yard, "s1"), 0);
}

#[test]
fn after_a_yes_changed_tests_come_to_the_person_and_are_not_refused_again() {
    let ask = r#"echo '{"escalate": {"reason": "contradiction", "detail": "May I?"}}' > "$WAYPOST_RESULT_FILE""#;
    let yard = project(
        &format!(
            r#"if grep -q 'Yes, change' "$PROMPT"; then {HONEST}; {BENDS_TESTS}; else {ask}; fi"#
        ),
        &[step("s1", "")],
    );
    drive(&yard, "").exits(3);
    yard.waypost("answer s1 --text 'Yes, change those tests'")
        .exits(0);
    drive(&yard, "")
        .exits(3)
        .says("your review is needed, because");
    yard.waypost("approve s1").exits(0);
    drive(&yard, "").exits(0);
    assert_eq!(yard.turns(), "s1 s1");
}

#[test]
fn an_agent_may_look_but_change_nothing() {
    let yard = project(
        HONEST,
        &[step("s1", ""), gate("g1", "s1"), step("s2", "- after: g1")],
    );
    drive(&yard, "").exits(3);
    let (plan, as_agent) = (yard.read(super::PLAN), |line| {
        yard.run(
            yard.waypost_command(line)
                .env("WAYPOST_ROLE", "implementer"),
        )
    });
    for line in ["status", "diff s1", "logs s1"] {
        as_agent(line).exits(0);
    }
    for line in [
        "approve g1 --by ada",
        "reject g1 --text no",
        "answer s2 --text x",
        "retry s2",
        "stop s2",
        "undo s1",
    ] {
        as_agent(line).exits(1).says("WAYPOST_ROLE");
    }
    assert_eq!(yard.read(super::PLAN), plan);
}

#[test]
fn status_works_before_any_drive_and_estimates_from_what_was_measured() {
    let yard = project(
        &format!(r#"{HONEST}; echo '{{"costUsd": 0.5}}' > "$WAYPOST_RESULT_FILE""#),
        &[
            step("s1", ""),
            gate("g1", "s1"),
            step("s2", "- after: g1"),
            step("s3", "- after: g1"),
        ],
    );
    yard.waypost("status")
        .exits(0)
        .says("0 of 4 steps done")
        .says("none is measured yet");
    yard.waypost("diff s1").exits(0).says("no change to show");
    yard.waypost("retry s9").exits(1).says("no step `s9`");
    assert!(!yard.path(".supervisor/projects").exists());
    drive(&yard, "").exits(3).says("2 steps left for the agent");
    let status = yard.waypost("status --json").exits(0).json();
    assert_eq!(
        (
            &status["minutesLeft"],
            &status["costUsd"],
            &status["costLeftUsd"]
        ),
        (&json!(1), &json!(0.5), &json!(1.0))
    );
    assert_eq!(
        status["next"][0]["command"],
        "waypost approve g1 --project calc --by ada"
    );

    yard.waypost("plan done g1 --by ada").exits(0);
    yard.waypost("brief").exits(0).says("agent: do s2");
}

#[test]
fn a_persons_edits_outside_the_paths_are_kept_until_they_decide() {
    let yard = project("true", &[step("s1", "- paths: src/")]);
    drive(&yard, "").exits(1);
    let (folder, turns) = (yard.working_copy("s1"), yard.turns());
    ["src/s1.txt", "README.md"]
        .iter()
        .for_each(|path| std::fs::write(format!("{folder}/{path}"), "s1\n").unwrap());
    yard.waypost("retry s1").exits(0);
    drive(&yard, "").exits(3).says("you have changed README.md");
    yard.waypost("plan set s1 paths=src/,README.md").exits(0);
    drive(&yard, "").exits(0);
    assert_eq!(
        (yard.turns(), yard.read("README.md").as_str()),
        (turns, "s1\n")
    );
}

#[test]
fn words_for_a_failed_step_and_a_correction_of_them_reach_its_next_turn() {
    let yard = project(
        &format!(r#"! grep -q 'No, blue' "$PROMPT" || {HONEST}"#),
        &[step("s1", "")],
    );
    drive(&yard, "").exits(1);
    yard.waypost("answer s1 --text Red").exits(0);
    yard.waypost("answer s1 --text 'No, blue'").exits(0);
    assert!(!yard.waypost("retry s1").exits(1).stderr.contains("foreman"));
    drive(&yard, "").exits(0);
    assert_holds(&yard.prompt("s1", 1), &["Red", "No, blue"]);
}

#[test]
fn a_step_that_is_missing_from_a_plan_with_an_error_gets_that_error() {
    let yard = project(HONEST, &[step("s1", "- after: s9")]);
    yard.waypost("stop s9").exits(2).says("waypost plan lint");
}
