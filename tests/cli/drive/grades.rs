//! What a drive says was shown, and what it does about that.

use serde_json::json;

use super::{drive, project, statuses, step};
use crate::foreman::yard::{HONEST, assert_holds};

#[test]
fn each_step_is_graded_by_who_wrote_the_check_that_turned_green() {
    let agent = format!(
        "{HONEST}; [ $WAYPOST_GOAL != s2 ] || echo 'grep -q s2 src/s2.txt' > tests/test_s2.sh"
    );
    let steps = [
        step("s1", ""),
        "### s2 Its own test\n- actor: agent\n- verify: sh runner.sh s2\n\n".to_owned(),
        "### s3 No check\n- actor: agent\n\n".to_owned(),
    ];
    let yard = project(&agent, &steps);
    drive(&yard, "--dry-run")
        .exits(0)
        .says("no check of their own, so their work will be unchecked: s3");

    drive(&yard, "")
        .exits(0)
        .says("1 proven; 1 self-tested (s2); 1 unchecked (s3)");

    let status = yard.foreman("status --project calc --json").json();
    for (at, grade) in ["proven", "self-tested", "unchecked"]
        .into_iter()
        .enumerate()
    {
        assert_eq!(
            (
                &status["goals"][at]["grade"],
                &status["goals"][at]["doubts"]
            ),
            (&json!(grade), &json!([]))
        );
        assert_holds(
            &yard.read(&format!("projects/calc/evidence/s{}.md", at + 1)),
            &[grade],
        );
    }
    assert_holds(
        &yard.read(".supervisor/projects/calc/run/report.html"),
        &["1 of 3", "1 step self-tested", "1 step unchecked"],
    );
}

#[test]
fn a_lesser_grade_or_a_doubt_waits_for_a_person_if_the_settings_say_so() {
    let with_a_workflow =
        format!("{HONEST}; mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml");
    for (agent, step, proof, why) in [
        (
            HONEST,
            "### s1 No check\n- actor: agent\n".to_owned(),
            json!({ "require": "proven" }),
            "unchecked",
        ),
        (
            &with_a_workflow,
            step("s1", ""),
            json!({ "onDoubt": "ask" }),
            "doubt",
        ),
    ] {
        let yard = project(agent, &[step]);
        yard.settings(json!({ "proof": proof }));
        drive(&yard, "")
            .exits(3)
            .says("your review is needed, because")
            .says(why);
        assert_eq!(yard.landed(), "");
        yard.foreman("pr review s1 approve --project calc").exits(0);
        drive(&yard, "").exits(0);
        assert_eq!(statuses(&yard), "s1 done");
    }
}

#[test]
fn when_only_changed_tests_stand_in_the_way_the_closing_lines_name_the_way_out() {
    let yard = project(
        &format!("{HONEST}; rm -f tests/test_zero.sh"),
        &[step("s1", "")],
    );
    drive(&yard, "")
        .exits(1)
        .says("give it `tests: may change`");
}

#[test]
fn a_test_that_came_with_an_earlier_step_is_the_agents_own() {
    let agent = format!("{HONEST}; echo 'grep -q s2 src/s2.txt' > tests/later.sh");
    let second = "### s2 Later\n- actor: agent\n- after: s1\n- verify: sh tests/later.sh\n";
    let yard = project(&agent, &[step("s1", ""), second.to_owned()]);
    drive(&yard, "")
        .exits(0)
        .says("1 proven; 1 self-tested (s2)");
}
