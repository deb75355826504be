//! `undo`, and a person's own `git revert`.

use serde_json::json;

use super::{PLAN, drive, landings, project, slow_on, statuses, step};
use crate::foreman::yard::{HONEST, assert_holds, eventually};

#[test]
fn undo_lands_a_revert_under_every_merge_method_and_only_a_retry_brings_the_step_back() {
    for method in ["squash", "merge", "rebase"] {
        let agent = format!(
            r#"echo a > "src/$WAYPOST_GOAL.a"; git add src; git commit -qm first; {HONEST}"#
        );
        let yard = project(&agent, &[step("s1", ""), step("s2", "")]);
        yard.settings(json!({ "versionControl": { "mergeMethod": method } }));
        drive(&yard, "").exits(0);
        yard.waypost("undo s1").exits(0);
        assert_eq!(
            yard.git("ls-files src").replace('\n', " "),
            "src/calc.sh src/s2.a src/s2.txt",
            "{method}"
        );
        assert_holds(&yard.read("projects/calc/evidence/s1.md"), &["Grade: none"]);
        drive(&yard, "").exits(3).says("waypost retry s1");
        assert_eq!(
            (yard.turns().as_str(), statuses(&yard).as_str()),
            ("s1 s2", "s1 blocked, s2 done")
        );

        yard.waypost("retry s1").exits(0);
        drive(&yard, "").exits(0);
        assert_eq!(yard.read("src/s1.txt"), "s1\n");
        drive(&yard, "").exits(0);
    }
}

#[test]
fn undo_is_refused_while_done_steps_depend_on_it_by_the_plan_or_by_their_checks() {
    let yard = project(
        HONEST,
        &[
            step("s1", ""),
            step("s2", "- after: s1"),
            step("s3", "- verify: test -s src/s2.txt"),
        ],
    );
    drive(&yard, "").exits(0);
    let tip = yard.git("rev-parse main");
    yard.waypost("undo s1")
        .exits(1)
        .says("done steps depend on it: s2");
    yard.waypost("undo s2")
        .exits(1)
        .says("without it `test -s src/s2.txt`");
    assert_eq!(
        (yard.git("rev-parse main"), statuses(&yard).as_str()),
        (tip, "s1 done, s2 done, s3 done")
    );
}

#[test]
fn a_retired_check_does_not_stand_in_the_way_of_an_undo() {
    let steps = [
        step("s1", ""),
        step("s2", "- verify: test -s src/s1.txt"),
        step("s3", "- after: s2\n- replaces: s2"),
    ];
    let yard = project(HONEST, &steps);
    drive(&yard, "").exits(0);
    yard.waypost("undo s1").exits(0);
    assert_eq!(statuses(&yard), "s1 blocked, s2 done, s3 done");
}

#[test]
fn an_agents_commit_message_undoes_and_replaces_nothing() {
    let claims =
        r#"-m "This reverts commit $(git rev-parse HEAD)." -m 'Waypost-Replaces: calc/s1'"#;
    let agent = format!("{HONEST}; git add src; git commit -q -m Work {claims}");
    for method in ["squash", "merge", "rebase"] {
        let yard = project(&agent, &[step("s1", ""), step("s2", "- after: s1")]);
        yard.settings(json!({ "versionControl": { "mergeMethod": method } }));
        for _ in 0..2 {
            drive(&yard, "").exits(0);
        }
        let log = yard.git("log main");
        assert!(
            !log.contains("reverts") && !log.contains("Replaces"),
            "{log}"
        );
    }
}

#[test]
fn evidence_that_has_lost_its_item_is_kept_when_the_undo_is_found_again() {
    let yard = project(HONEST, &[step("s1", "")]);
    drive(&yard, "").exits(0);
    yard.waypost("undo s1").exits(0);
    let path = "projects/calc/evidence/s1.md";
    yard.sh(&format!(
        "echo 'My note' >> {path}; git stash -q; rm -r .supervisor/projects"
    ));
    drive(&yard, "").exits(3).says("undone");
    assert_holds(&yard.read(path), &["Grade: none", "My note"]);
}

#[test]
fn undo_beside_a_drive_stops_what_was_building_on_the_step() {
    let yard = project(&slow_on("s2"), &[step("s1", ""), step("s2", "- after: s1")]).with_remote();
    yard.settings(json!({ "versionControl": { "remote": "origin" } }));
    let child = yard.spawn("drive");
    yard.wait_for("begun");
    yard.waypost("undo s1").exits(0);
    yard.finish(child).exits(3).says("it now waits on s1");
    assert_eq!(
        (
            yard.git("ls-files src").as_str(),
            yard.git("rev-parse origin/main")
        ),
        ("src/calc.sh", yard.git("rev-parse main"))
    );
}

#[test]
fn a_persons_revert_is_an_undo_even_if_its_message_names_no_commit() {
    for revert in [
        "git revert --no-edit HEAD~",
        "git revert --reference --no-edit HEAD~",
        "git revert -n HEAD~; git commit -qm 'Undo that'",
    ] {
        let yard = project(HONEST, &[step("s1", ""), step("s2", "")]);
        drive(&yard, "").exits(0);
        yard.sh(revert);
        for _ in 0..2 {
            drive(&yard, "").exits(3).says("undone");
        }
        assert_eq!(
            (landings(&yard, "s1"), statuses(&yard).as_str()),
            (1, "s1 blocked, s2 done"),
            "{revert}"
        );
        yard.waypost("retry s1").exits(0);
        drive(&yard, "").exits(0);
        assert_eq!(landings(&yard, "s1"), 2);
    }
}

#[test]
fn a_revert_counts_in_a_fresh_clone_with_or_without_the_records_unless_it_was_reverted_too() {
    for (has_records, reverts, status) in [(true, 1, 3), (false, 1, 3), (true, 2, 0)] {
        let yard = project(HONEST, &[step("s1", "")]);
        drive(&yard, "").exits(0);
        (0..reverts).for_each(|_| drop(yard.git("revert --no-edit HEAD")));
        assert_eq!(
            yard.waypost("status --json").json()["steps"][0]["status"] == "blocked",
            reverts == 1
        );
        yard.sh("rm -r .supervisor/projects");
        if !has_records {
            yard.sh("git checkout -q projects; rm -r projects/calc/evidence");
        }
        drive(&yard, "").exits(status);
        assert_eq!(
            (
                yard.turns().as_str(),
                yard.read(PLAN).contains("blocked: undone")
            ),
            ("s1", reverts == 1)
        );
    }
}

#[test]
fn the_audit_does_not_have_a_later_step_bring_back_what_was_reverted() {
    let yard = project(
        HONEST,
        &[
            step("s1", ""),
            step("s2", "- after: s1\n- verify: test -s src/s1.txt"),
        ],
    );
    drive(&yard, "").exits(0);
    yard.git("revert --no-edit HEAD~");
    drive(&yard, "")
        .exits(1)
        .says("s2 is done, but on the base");
    assert_eq!(yard.turns(), "s1 s2");
}

#[test]
fn a_revert_during_a_drive_keeps_the_next_step_from_landing_on_it() {
    let yard = project(&slow_on("s2"), &[step("s1", ""), step("s2", "- after: s1")]);
    let child = yard.spawn("drive");
    yard.wait_for("begun");
    eventually("s1", || statuses(&yard).starts_with("s1 done"));
    yard.git("revert --no-edit HEAD");
    yard.write("../go", "");
    yard.finish(child).exits(3);
    assert_eq!((landings(&yard, "s1"), landings(&yard, "s2")), (1, 0));
}

#[test]
fn losing_the_uncommitted_records_does_not_bring_an_undone_step_back() {
    for lose in ["git stash -u", "git checkout -- projects/calc/PLAN.md"] {
        let yard = project(HONEST, &[step("s1", "")]);
        drive(&yard, "").exits(0);
        yard.waypost("undo s1").exits(0);
        yard.sh(lose);
        drive(&yard, "").exits(3);
        yard.waypost("retry s1").exits(0);
        assert_eq!(yard.turns(), "s1", "{lose}");
        drive(&yard, "").exits(0);
    }
}

#[test]
fn a_gate_is_not_passed_on_a_reverted_step_and_one_that_was_lets_nothing_through() {
    for is_passed in [false, true] {
        let yard = project(
            HONEST,
            &[
                step("s1", ""),
                super::gate("g1", "s1"),
                step("s2", "- after: g1"),
            ],
        );
        drive(&yard, "").exits(3);
        if is_passed {
            yard.waypost("approve g1 --by ada").exits(0);
        }
        yard.git("revert --no-edit HEAD");
        yard.waypost("brief").exits(0).says("retry s1");
        yard.waypost("approve g1 --by ada").exits(1);
        drive(&yard, "").exits(3);
        assert_eq!(yard.turns(), "s1");
    }
}
