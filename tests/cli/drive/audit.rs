//! Done steps must go on holding.

use super::{PLAN, drive, landings, project, statuses, step};
use crate::foreman::yard::HONEST;

#[test]
fn a_step_may_retire_an_earlier_one() {
    let agent = format!("rm -f src/s1.txt; {HONEST}");
    let yard = project(&agent, &[step("s1", ""), step("s2", "- after: s1\n")]);
    drive(&yard, "")
        .exits(1)
        .says("it breaks s1")
        .says("`replaces: s1`");

    yard.waypost("plan set s2 replaces=s1 status=todo").exits(0);
    drive(&yard, "").exits(0);
    assert_eq!(statuses(&yard), "s1 done, s2 done");
    drive(&yard, "").exits(0);
    assert!(yard.git("log -1").ends_with("Waypost-Replaces: calc/s1"));

    // The plan has the last word, and not that line.
    yard.waypost("plan set s2 replaces=").exits(0);
    drive(&yard, "").says("s1 reopened");
}

#[test]
fn a_step_that_a_person_undid_is_repaired_even_after_another_has_failed() {
    let agent = format!("[ $WAYPOST_GOAL = s2 ] || {HONEST}");
    let yard = project(&agent, &[step("s1", ""), step("s2", "")]);
    drive(&yard, "").exits(1);
    yard.git("rm --quiet src/s1.txt");
    yard.commit("Tidy up");

    drive(&yard, "")
        .exits(1)
        .says("reopened by the final audit");
    assert_eq!(landings(&yard, "s1"), 2);
}

#[test]
fn a_step_that_was_done_elsewhere_is_reported_and_not_reopened() {
    let yard = project(
        HONEST,
        &[step("s1", "- status: done 2027-03-01\n"), step("s2", "")],
    );
    for _ in 0..2 {
        drive(&yard, "")
            .exits(1)
            .says("`grep -q s1 src/s1.txt` failed");
    }
    assert_eq!(
        (yard.turns().as_str(), statuses(&yard).as_str()),
        ("s2", "s1 done, s2 done")
    );

    yard.write("src/s1.txt", "s1\n");
    yard.commit("Do it by hand");
    drive(&yard, "").exits(0);
}

#[test]
fn the_audit_runs_again_when_a_line_changes() {
    let yard = project(HONEST, &[step("s1", "")]);
    drive(&yard, "").exits(0);
    yard.write(PLAN, yard.read(PLAN).replace("grep -q s1", "grep -q more"));

    drive(&yard, "")
        .exits(1)
        .says("s1 is done, but on the base");
    assert_eq!(statuses(&yard), "s1 done");
}

#[test]
fn a_repair_that_would_undo_another_step_does_not_merge() {
    let agent = format!("{HONEST}; [ $WAYPOST_GOAL = s2 ] || rm -f src/s2.txt");
    let yard = project(
        &agent,
        &[
            step("s1", "- verify: sh rule.sh\n"),
            step("s2", "- after: s1\n"),
        ],
    );
    yard.write("rule.sh", "true\n");
    yard.commit("Add a rule");
    drive(&yard, "").exits(0);
    yard.write("rule.sh", "test ! -e src/s2.txt\n");
    yard.commit("Contradict s2");

    drive(&yard, "")
        .exits(1)
        .says("`sh rule.sh` failed")
        .says("it breaks s2, which is done: `grep -q s2 src/s2.txt`");
    assert_eq!([landings(&yard, "s1"), landings(&yard, "s2")], [1, 1]);
    assert!(
        yard.read("projects/calc/evidence/s1.md")
            .contains("Grade: none")
    );
}

#[test]
fn old_work_does_not_retire_a_step_that_was_done_again_after_it() {
    let agent = format!("[ $WAYPOST_GOAL = s1 ] || rm -f src/s1.txt; {HONEST}");
    let steps = [step("s1", ""), step("s2", "- after: s1\n- replaces: s1\n")];
    let yard = project(&agent, &steps);
    drive(&yard, "").exits(0);
    yard.waypost("plan set s1 status=todo").exits(0);
    yard.waypost("plan set s2 'status=blocked: not now'")
        .exits(0);
    drive(&yard, "").exits(3);

    yard.sh("echo broken > src/s1.txt; git commit -qm Break src");
    drive(&yard, "").exits(3).says("s1 reopened");
    assert_eq!(yard.git("show main:src/s1.txt"), "s1");
}
