//! What agents are told and what they say, and what the `notify` command hears.

use serde_json::{Value, json};

use super::{drive, project, statuses, step};
use crate::foreman::yard::{HONEST, assert_holds};

#[test]
fn a_prompt_knows_the_steps_around_it_and_what_their_agents_noted() {
    let agent = format!(
        r#"{HONEST}; echo "{{\"notes\": \"See $PWD/src, <b>$WAYPOST_GOAL\"}}" > "$WAYPOST_RESULT_FILE""#
    );
    let yard = project(
        &agent,
        &[
            step("s1", ""),
            step("s2", "- after: s1\n"),
            step("s3", "- after: s2\n"),
        ],
    );
    yard.write("AGENTS.md", "Be brief.\n");
    let record = "projects/calc/PROJECT.md";
    yard.write(
        record,
        yard.read(record)
            .replace("owner: ada", "owner: ada\ngoal: Sums that are right"),
    );
    yard.commit("Guide agents");

    drive(&yard, "").exits(0);

    let prompt = yard.prompt("s2", 1);
    assert_holds(
        &prompt,
        &[
            "Sums that are right",
            "s1 Write s1, which changed src/s1.txt. Its agent noted: See src, <b>s1",
            "s3 Write s3",
            "`AGENTS.md`",
        ],
    );
    assert!(
        !prompt.contains("STATE.md`: ")
            && !prompt
                .split("## Checks")
                .next()
                .unwrap()
                .contains("STATE.md")
    );
    assert_holds(&yard.read("projects/calc/evidence/s1.md"), &["See src,"]);
    assert!(
        !yard
            .read(".supervisor/projects/calc/run/report.html")
            .contains("<b>s1")
    );
}

#[test]
fn a_prompt_has_the_question_with_its_answer() {
    let ask = r#"echo '{"escalate": {"reason": "ambiguity", "detail": "Which unit?"}}' > "$WAYPOST_RESULT_FILE""#;
    let yard = project(
        &format!("[ $WAYPOST_ATTEMPT != 1 ] || {ask}; {HONEST}"),
        &[step("s1", "")],
    );
    drive(&yard, "").exits(3);
    yard.foreman("answer s1 --text Metres").exits(0);
    drive(&yard, "").exits(0);
    assert_holds(&yard.prompt("s1", 2), &["Which unit?", "Metres"]);
}

#[test]
fn partial_work_waits_for_a_person_even_if_a_later_turn_says_nothing() {
    let admit = r#"echo '{"partial": "no negative numbers"}' > "$WAYPOST_RESULT_FILE""#;
    let yard = project(
        &format!("if [ $WAYPOST_ATTEMPT = 1 ]; then {admit}; else {HONEST}; fi"),
        &[step("s1", "")],
    );
    drive(&yard, "")
        .exits(3)
        .says("this is missing: no negative numbers");
    assert_eq!(yard.landed(), "");
    yard.foreman("pr review s1 approve").exits(0);
    drive(&yard, "").exits(0);
}

#[test]
fn the_notify_command_hears_of_failures_of_people_and_of_the_end() {
    let gate = "### g1 Decide\n- kind: gate\n- actor: ada\n".to_owned();
    let yard = project("true", &[step("s1", ""), gate]);
    yard.settings(json!({ "notify": ["sh", "-c", "cat >> \"$HOME/heard\""] }));

    drive(&yard, "").exits(1);

    let heard = yard.read("../home/heard");
    let mut heard: Vec<Value> = heard.lines().map(|it| it.parse().unwrap()).collect();
    heard.sort_by_key(|it| it["event"].to_string());
    let each = Vec::from_iter(heard.iter().map(|it| {
        json!([
            it["event"],
            it["project"],
            it["step"],
            it["next"].is_string()
        ])
    }));
    assert_eq!(
        json!(each),
        json!([
            ["drive-ended", "calc", null, true],
            ["needs-person", "calc", "g1", true],
            ["step-failed", "calc", "s1", true]
        ])
    );
}

#[test]
fn a_notify_command_that_fails_or_hangs_holds_nothing_up() {
    for (notify, has_failed) in [
        (json!(["no-such-program"]), true),
        (json!(["sleep", "8"]), false),
    ] {
        let yard = project(HONEST, &[step("s1", "")]);
        yard.settings(json!({ "notify": notify }));
        let ran = drive(&yard, "").exits(0);
        assert_eq!(
            (
                statuses(&yard).as_str(),
                ran.stderr.contains("`notify` command failed")
            ),
            ("s1 done", has_failed)
        );
    }
}
