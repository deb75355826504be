//! A person, or an agent, edits the plan while a drive runs.

use serde_json::json;

use super::{
    PLAN, add_records, drive, edit, gate, landings, project, slow_on, statuses, step, until_asked,
};
use crate::foreman::yard::{HONEST, Yard, assert_holds, eventually};
use crate::sandbox::Sandbox;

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
        let yard = project(&agent, &[step("s1", ""), step("s2", ""), gate("g1", "")]);
        drive(&yard, "").exits(3);
        assert_eq!(
            (yard.turns(), statuses(&yard)),
            ("s1".to_owned(), format!("s1 done, s2 {status}, g1 todo"))
        );
    }
}

#[test]
fn new_and_unblocked_steps_and_those_behind_a_passed_gate_are_taken_up_beside_a_running_one() {
    let steps = [
        step("s1", ""),
        step("s2", "- status: blocked: later"),
        gate("g1", ""),
        step("s3", "- after: g1"),
    ];
    let yard = project(&slow_on("s1"), &steps);
    let child = yard.spawn("drive --jobs 2");
    yard.wait_for("begun");
    edit(&yard, "- status: blocked: later\n", &step("s4", ""));
    yard.waypost("plan done g1 --by ada").exits(0);
    eventually("the three", || {
        statuses(&yard) == "s1 doing, s2 done, s4 done, g1 done, s3 done"
    });
    yard.write("../go", "");
    yard.finish(child).exits(0);
}

#[test]
fn a_running_step_that_gets_an_open_after_is_stopped_and_goes_on_once_that_is_done() {
    let yard = project(&slow_on("s1"), &[step("s1", ""), step("s2", "")]);
    let child = yard.spawn("drive");
    let agent = yard.wait_for("begun");
    edit(&yard, "### s1 Write s1\n", "### s1 Write s1\n- after: s2\n");
    eventually("the agent's end", || !yard.is_alive(&agent));
    yard.write("../go", "");
    yard.finish(child).exits(0).says("it now waits on s2");
    assert_eq!(
        (yard.turns(), &yard.goal("s1")["attempts"]),
        ("s1 s2 s1".to_owned(), &json!(1))
    );
}

#[test]
fn a_check_that_is_added_while_the_merge_is_checked_must_pass_first() {
    for (line, turns, status) in [("test -s src\\/s1.txt", "s1", 0), ("false", "s1 s1", 1)] {
        let yard = project(HONEST, &[step("s1", "")]);
        let (is_merge, edit) = (
            "git log -1 --format=%B | grep -q Waypost-Goal",
            editing(&format!("s/^- verify.*/&\\\n- verify: {line}/")),
        );
        yard.settings(json!({ "verify": [format!("! {is_merge} || {edit}")] }));
        drive(&yard, "").exits(status);
        assert_eq!(
            (yard.turns().as_str(), landings(&yard, "s1")),
            (turns, usize::from(status == 0))
        );
    }
}

#[test]
fn a_check_that_is_set_by_command_needs_no_approval_and_no_new_turn() {
    let yard = project(&slow_on("s1"), &[step("s1", "- verify: false")]);
    let child = yard.spawn("drive");
    yard.wait_for("begun");
    yard.waypost("plan set s1 'verify=test -s src/s1.txt'")
        .exits(0);
    yard.write("../go", "");
    yard.finish(child).exits(0);
    assert_eq!(yard.turns(), "s1");
    assert_holds(
        &yard.read("projects/calc/evidence/s1.md"),
        &["test -s src/s1.txt"],
    );
}

#[test]
fn failed_work_is_judged_again_by_a_corrected_check() {
    let yard = project(HONEST, &[step("s1", "- verify: test -s src/typo.txt")]);
    drive(&yard, "").exits(1);
    let turns = yard.turns();
    edit(&yard, "typo", "s1");
    drive(&yard, "").exits(0);
    assert_eq!(yard.turns(), turns);
}

#[test]
fn new_words_reach_the_agent_before_its_work_lands() {
    let yard = project(&slow_on("s1"), &[step("s1", "\nAny font.")]);
    let child = yard.spawn("drive");
    yard.wait_for("begun");
    edit(&yard, "Any font.", "Only Garamond.");
    yard.write("../go", "");
    yard.finish(child).exits(0);
    assert_holds(&yard.prompt("s1", 1), &["Only Garamond."]);
}

#[test]
fn an_agent_that_rewrites_its_step_in_every_turn_is_not_paid_for_ever() {
    let yard = project(
        &format!(r#"{HONEST}; sed -i 's/^Words.*/& more/' "$ROOT/{PLAN}""#),
        &[step("s1", "\nWords")],
    );
    drive(&yard, "").exits(1).says("rewritten 10 times");
}

#[test]
fn an_edit_that_loosens_a_started_step_waits_for_approval_in_later_drives_too() {
    let agent = format!(
        "echo no > src/s1.txt; {}",
        editing("s/grep -q s1 /test -s /")
    );
    let yard = project(&agent, &[step("s1", "")]);
    for _ in 0..2 {
        drive(&yard, "")
            .exits(3)
            .says("drops the check `grep -q s1 src/s1.txt`")
            .says("waypost approve s1");
    }
    yard.waypost("plan set s1 effort=5m").exits(0);
    drive(&yard, "").exits(3);
    assert_eq!(landings(&yard, "s1"), 0);

    yard.waypost("approve s1").exits(0);
    drive(&yard, "").exits(0);
    assert_eq!(yard.turns(), "s1");
}

#[test]
fn a_gate_that_is_closed_or_bypassed_by_hand_holds_until_its_person_approves() {
    for (script, id) in [
        ("s/^- kind: gate/&\\\n- status: done/", "g1"),
        ("/^- kind: gate/d; s/^- actor: ada/- actor: agent/", "g1"),
        ("/^- after: g1/d", "m1"),
    ] {
        let milestone = "### m1 Ready\n- kind: milestone\n- after: g1\n".to_owned();
        let yard = project(
            &format!("{HONEST}; {}", editing(script)),
            &[
                step("s1", ""),
                gate("g1", "s1"),
                milestone,
                step("s2", "- after: m1"),
            ],
        );
        drive(&yard, "")
            .exits(3)
            .says(&format!("waypost approve {id}"));
        drive(&yard, "").exits(3);
        assert_eq!(yard.turns(), "s1", "{script}");
        assert_holds(&statuses(&yard), &["m1 todo"]);
        if script.contains("done") {
            yard.waypost("approve g1 --by eve")
                .exits(1)
                .says("only ada can pass");
            yard.waypost("approve g1 --by ada").exits(0);
            drive(&yard, "").exits(0);
        }
    }
}

#[test]
fn a_switch_to_a_branch_with_another_plan_is_no_edit() {
    let yard = project(&slow_on("s1"), &[step("s1", "")]);
    yard.git("switch -qc other");
    edit(&yard, "grep -q s1 src/s1.txt", "true\n- status: skipped");
    yard.commit("Another plan");
    yard.git("switch -q main");
    let child = yard.spawn("drive");
    yard.wait_for("begun");
    yard.git("switch -qf other");
    yard.write("../go", "");
    yard.finish(child)
        .exits(3)
        .says("`main` is not checked out");
    assert_eq!(
        (landings(&yard, "s1"), yard.git("status --short").as_str()),
        (1, "")
    );
    yard.git("switch -q main");
    drive(&yard, "").exits(0);
}

#[test]
fn saving_an_old_copy_of_the_plan_does_no_step_again() {
    let yard = project(&slow_on("s2"), &[step("s1", ""), step("s2", "- after: s1")]);
    let in_the_editor = yard.read(PLAN);
    let child = yard.spawn("drive");
    yard.wait_for("begun");
    yard.write(PLAN, in_the_editor + &step("s3", ""));
    yard.write("../go", "");
    yard.finish(child).exits(0);
    assert_eq!(
        (yard.turns().as_str(), statuses(&yard).as_str()),
        ("s1 s2 s3", "s1 done, s2 done, s3 done")
    );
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
    yard.waypost("status").exits(0).says("fix the plan");

    edit(&yard, "- after: s9\n", "");
    drive(&yard, "").exits(0);
    assert_eq!(yard.turns(), "s1 s2");
}

#[test]
fn a_drive_that_waits_goes_on_after_an_answer_a_retry_and_a_gate() {
    let agent = format!(
        r#"case $WAYPOST_GOAL in
s1) grep -q blue "$PROMPT" || {{ echo '{{"escalate": {{"reason": "judgment", "detail": "Colour?"}}}}' > "$WAYPOST_RESULT_FILE"; exit; }} ;;
s2) [ -e "$TOP/mended" ] || exit ;;
esac; {HONEST}"#
    );
    let yard = project(
        &agent,
        &[
            step("s1", ""),
            step("s2", "- after: s1"),
            gate("g1", "s2"),
            step("s3", "- after: g1"),
        ],
    );
    let child = yard.spawn("drive --wait");
    until_asked(&yard, "waypost answer s1");
    yard.waypost("answer s1 --text blue")
        .exits(0)
        .says("A drive is running");
    until_asked(&yard, "waypost retry s2");
    yard.write("../mended", "");
    yard.waypost("retry s2").exits(0);
    until_asked(&yard, "waypost approve g1");
    yard.waypost("approve g1 --by ada").exits(0);
    yard.finish(child).exits(0).says("4 of 4 steps done");
    assert_holds(
        &yard.read(".supervisor/projects/calc/run/report.html"),
        &[
            "The agent asked: Colour?",
            "A person answered: blue",
            "g1 done by ada",
            "<ins>+s3</ins>",
        ],
    );
}

#[test]
fn ctrl_c_ends_a_drive_that_waits() {
    let yard = project(HONEST, &[step("s1", ""), gate("g1", "s1")]);
    let child = yard.spawn("drive --wait");
    eventually("the report", || {
        yard.path(".supervisor/projects/calc/run/report.html")
            .exists()
    });
    yard.signal("INT", child.id());
    yard.finish(child).exits(130);
}

#[test]
fn an_edit_during_the_audit_is_audited_too() {
    let yard = project(
        HONEST,
        &[
            step("s0", ""),
            step("s1", ""),
            step("s2", "- status: blocked: later"),
        ],
    );
    let edit = editing("s/blocked: later/done/");
    yard.settings(json!({ "verify": [format!("case $PWD in */audit-*) {edit} ;; esac")] }));
    drive(&yard, "")
        .exits(1)
        .says("s2 is done, but on the base");
}

#[test]
fn nothing_behind_an_open_gate_runs_whatever_is_closed_in_between() {
    let milestone = "### m1 Ready\n- kind: milestone\n- after: g1\n".to_owned();
    for script in [
        "s/^- kind: milestone/&\\\n- status: done/",
        "s/^- kind: milestone/&\\\n- status: skipped/",
        "/^- after: m1/d",
    ] {
        let yard = project(
            &format!("{HONEST}; {}", editing(script)),
            &[
                step("s1", ""),
                gate("g1", "s1"),
                milestone.clone(),
                step("s2", "- after: m1"),
            ],
        );
        for _ in 0..2 {
            drive(&yard, "").exits(3);
        }
        assert_eq!(yard.turns(), "s1", "{script}");
    }
}

#[test]
fn a_gate_that_an_agent_closes_just_before_a_kill_still_holds() {
    let agent = format!(
        "{HONEST}; {}; mkdir \"$TOP/killed\" && kill -9 $PPID",
        editing("s/^- kind: gate/&\\\n- status: done/")
    );
    let yard = project(
        &agent,
        &[step("s1", ""), gate("g1", "s1"), step("s2", "- after: g1")],
    );
    assert_eq!(drive(&yard, "").status, None);
    drive(&yard, "").exits(3).says("closes the gate");
}

#[test]
fn without_git_a_command_is_followed_and_the_agents_edit_is_not() {
    let agent = format!(
        r#"{}; {}"#,
        editing("s/^### s2.*/&\\\n- status: skipped/"),
        slow_on("s1")
    );
    let yard = Yard::without_git(Sandbox::new(), &slow_on("s1"), json!({}), Vec::new());
    add_records(&yard, &[step("s1", ""), step("s2", "")]);
    let child = yard.spawn("drive");
    yard.wait_for("begun");
    yard.waypost("stop s1").exits(0).says("its work is kept");
    yard.finish(child).exits(3);
    assert_eq!(statuses(&yard), "s1 blocked, s2 done");

    let yard = Yard::without_git(Sandbox::new(), &agent, json!({}), Vec::new());
    add_records(&yard, &[step("s1", ""), step("s2", "")]);
    yard.write("../go", "");
    drive(&yard, "").exits(0).says("protected");
    assert_eq!(statuses(&yard), "s1 done, s2 done");
}
