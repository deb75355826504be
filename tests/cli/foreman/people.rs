//! Reviewers, and what only a person can settle.

use serde_json::{Value, json};

use super::yard::{HONEST, Yard, assert_holds, goal, goals, until_file};

fn reviewed() -> Value {
    json!({ "reviewer": { "command": ["reviewer"] } })
}

fn verdict(word: &str, body: &str) -> String {
    format!(r#"echo '{{"verdict": "{word}", "body": "{body}"}}' > "$WAYPOST_RESULT_FILE""#)
}

const ASK: &str = r#"echo '{"escalate": {"reason": "credentials", "detail": "Which key?"}}' > "$WAYPOST_RESULT_FILE""#;

#[test]
fn a_reviewer_sends_work_back_and_its_own_edits_are_discarded() {
    let yard = Yard::one(
        &format!("{HONEST}; echo $WAYPOST_ATTEMPT > src/round"),
        reviewed(),
    );
    let meddle = "echo x > meddled; echo x >> README.md; git commit -qam Meddle";
    let (no, yes) = (
        verdict("changes_requested", "Name it better"),
        verdict("approve", "Fine"),
    );
    yard.agent(
        "reviewer",
        &format!("{meddle}; [ $WAYPOST_ROLE = reviewer ] && grep -q 2 src/round && {yes} || {no}"),
    );

    yard.foreman("run").exits(0);

    assert_holds(
        &yard.read("../reviewer-G1-1.md"),
        &["+G1", "`sh runner.sh`"],
    );
    assert_holds(&yard.prompt("G1", 2), &["Name it better"]);
    assert_eq!(
        yard.git("diff --name-only main~ main"),
        "src/G1.txt\nsrc/round"
    );
    assert_eq!(yard.goal("G1")["pr"], 1);
}

#[test]
fn weakened_tests_are_the_first_thing_that_a_reviewer_judges() {
    let yard = Yard::one(&format!("{HONEST}; rm tests/test_add.sh"), reviewed());
    yard.agent("reviewer", &verdict("approve", "The goal calls for it"));
    yard.foreman("run").exits(0);
    assert_holds(
        &yard.read("../reviewer-G1-1.md"),
        &["Judge this first", "fewer than the 2"],
    );
}

#[test]
fn a_missing_verdict_is_never_an_approval() {
    let yard = Yard::one(HONEST, reviewed());
    yard.agent(
        "reviewer",
        r#"echo approve; echo 'LGTM' > "$WAYPOST_RESULT_FILE""#,
    );
    yard.foreman("run")
        .exits(3)
        .says("no readable verdict 3 times");
    assert_eq!(
        (
            yard.landed().as_str(),
            yard.read("../reviewer-turns").lines().count()
        ),
        ("", 3)
    );
}

#[test]
fn under_ask_each_merge_waits_for_a_person() {
    let yard = Yard::one(
        &format!("{HONEST}; echo $WAYPOST_ATTEMPT > src/round"),
        json!({ "permissions": "ask" }),
    );
    yard.foreman("run")
        .exits(3)
        .says("waypost foreman pr review G1 approve");

    yard.write("../review.txt", "\u{feff}Once more\r\n");
    yard.foreman("pr review G1 changes_requested --file ../review.txt")
        .exits(0);
    yard.foreman("run").exits(3);
    assert_holds(&yard.prompt("G1", 2), &["Once more"]);
    assert_eq!(yard.landed(), "");

    yard.foreman("pr review G1 approve").exits(0);
    yard.foreman("run").exits(0);
    assert_eq!(yard.read("src/round"), "2\n");
}

#[test]
fn a_goal_that_nothing_checks_waits_for_a_review() {
    let yard = Yard::new(
        HONEST,
        json!({ "verify": [] }),
        vec![goal("G1", json!({ "verify": [] }))],
    );
    yard.foreman("run").exits(3).says("it has no check");
    assert_eq!(yard.landed(), "");
}

#[test]
fn a_question_blocks_one_goal_until_it_is_answered() {
    let agent = format!(
        r#"[ $WAYPOST_GOAL = G2 ] || grep -q 'the test key' "$PROMPT" || {{ {ASK}; exit; }}; {HONEST}"#
    );
    let yard = Yard::new(&agent, json!({}), goals(&["G1", "G2"]));

    yard.foreman("run")
        .exits(3)
        .says("credentials: Which key?")
        .says("waypost foreman answer G1 --text");
    yard.foreman("run").exits(3);
    assert_eq!(yard.turns(), "G1 G2");
    yard.foreman("answer G2 --text no")
        .exits(1)
        .says("G2 is passed");

    yard.foreman("answer G1 --text 'Use the test key'").exits(0);
    yard.foreman("run").exits(0);
    assert_eq!(yard.landed(), "G2 G1");
}

#[test]
fn a_running_foreman_picks_an_answer_up() {
    let slow = format!(r#"echo up > "$TOP/up"; {}"#, until_file("go"));
    let agent = format!(
        r#"if [ $WAYPOST_GOAL = G2 ]; then {slow}; elif [ $WAYPOST_ATTEMPT = 1 ]; then {ASK}; fi; {HONEST}"#
    );
    let yard = Yard::new(&agent, json!({}), goals(&["G1", "G2"]));
    let run = yard.spawn("foreman run");
    yard.wait_for("up");

    yard.foreman("answer G1 --text yes").exits(0);
    yard.write("../go", "");

    yard.finish(run).exits(0);
}

#[test]
fn a_persons_goal_passes_on_their_word_once_its_checks_do() {
    let listed = vec![
        goal("sign", json!({ "humanOnly": true })),
        goal("G2", json!({ "dependsOn": ["sign"] })),
    ];
    let yard = Yard::new(HONEST, json!({}), listed);
    yard.foreman("run")
        .exits(3)
        .says("waypost foreman pass sign");
    yard.foreman("pass sign")
        .exits(1)
        .says("sign does not pass on the base");

    yard.write("src/sign.txt", "sign\n");
    yard.commit("Sign");
    yard.foreman("pass sign").exits(0);
    yard.foreman("run").exits(0);
    assert_eq!(yard.turns(), "G2");
}

#[test]
fn a_failure_outranks_a_wait_in_the_exit_status() {
    let listed = vec![
        goal("sign", json!({ "humanOnly": true })),
        goal("G2", json!({})),
    ];
    Yard::new("true", json!({}), listed).foreman("run").exits(1);
}

#[test]
fn a_no_that_comes_while_the_merge_is_verified_stops_it() {
    let pause = format!(
        r#"TOP="$HOME/.."; if git log -1 | grep -q Waypost-Goal; then test -f src/G1.txt && echo up > "$TOP/up" && {}; fi; true"#,
        until_file("go")
    );
    let yard = Yard::one(
        HONEST,
        json!({ "verify": [pause], "limits": { "maxAttempts": 1 } }),
    );
    let run = yard.spawn("foreman run");
    yard.wait_for("up");

    yard.foreman("pr review G1 changes_requested --text 'Not yet'")
        .exits(0);
    yard.write("../go", "");

    yard.finish(run).exits(1).says("Not yet");
    assert_eq!(yard.landed(), "");
}

#[test]
fn doubts_that_were_left_to_a_reviewer_fail_the_gate_once_it_is_gone() {
    let yard = Yard::one(&format!("{HONEST}; rm tests/test_add.sh"), reviewed());
    yard.agent("reviewer", "true");
    yard.foreman("run").exits(3);
    yard.settings(json!({}));
    yard.foreman("run").exits(1).says("fewer than the 2");
}

#[test]
fn an_answer_may_be_in_a_copied_file() {
    let yard = Yard::one(
        &format!("grep -q KEY .env && {HONEST} || {ASK}"),
        json!({ "copy": [".env"] }),
    );
    yard.write(".env", "\n");
    yard.foreman("run").exits(3);
    yard.write(".env", "KEY=1\n");
    yard.foreman("answer G1 --text 'It is in .env'").exits(0);
    yard.foreman("run").exits(0);
}
