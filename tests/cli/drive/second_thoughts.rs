//! A person edits the plan while a drive runs.

use serde_json::json;

use super::{PLAN, drive, landings, project, statuses, step};
use crate::foreman::yard::HONEST;

/// A shell line that applies the `sed` script `edit` to the user's plan, once.
fn editing(edit: &str) -> String {
    let plan = format!("$HOME/../work/{PLAN}");
    format!(
        r#"! mkdir "$HOME/edited" || {{ sed '{edit}' "{plan}" > "$HOME/plan"; cp "$HOME/plan" "{plan}"; }}"#
    )
}

#[test]
fn a_step_that_is_blocked_or_given_a_wait_meanwhile_is_not_started() {
    for (field, status) in [
        ("status: blocked: not yet", "blocked"),
        ("status: skipped", "skipped"),
        ("after: g1", "todo"),
    ] {
        let agent = format!(
            "{HONEST}; {}",
            editing(&format!("s/^### s2.*/&\\\n- {field}/"))
        );
        let gate = "### g1 Decide\n- kind: gate\n- actor: ada\n".to_owned();
        let yard = project(&agent, &[step("s1", ""), step("s2", ""), gate]);
        drive(&yard, "").exits(3);
        assert_eq!(
            (yard.turns(), statuses(&yard)),
            ("s1".to_owned(), format!("s1 done, s2 {status}, g1 todo"))
        );
    }
}

#[test]
fn nothing_lands_on_a_check_that_changed_even_while_its_merge_was_checked() {
    let yard = project(HONEST, &[step("s1", "")]);
    let is_merge = "git log -1 --format=%B | grep -q Waypost-Goal";
    let edit = editing("s/grep -q s1/grep -qx s1/");
    yard.settings(json!({ "verify": [format!("! {is_merge} || {edit}")] }));

    drive(&yard, "")
        .exits(3)
        .says("changed in the plan during this drive");
    assert_eq!(landings(&yard, "s1"), 0);

    drive(&yard, "").exits(0);
    assert_eq!(landings(&yard, "s1"), 1);
}

#[test]
fn while_the_plan_has_an_error_work_goes_on_and_nothing_lands() {
    let agent = format!("{HONEST}; {}", editing("s/^### s2.*/&\\\n- after: s9/"));
    let yard = project(&agent, &[step("s1", ""), step("s2", "")]);
    drive(&yard, "")
        .exits(3)
        .says("nothing lands while the plan has an error");
    assert_eq!(
        (yard.turns().as_str(), yard.landed().as_str()),
        ("s1 s2", "")
    );

    yard.write(PLAN, yard.read(PLAN).replace("- after: s9\n", ""));
    drive(&yard, "").exits(0);
    assert_eq!(yard.turns(), "s1 s2");
}
