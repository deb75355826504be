//! `drive --branch` and `--pr`.

use serde_json::json;

use super::{PLAN, drive, gate, project, slow_on, statuses, step};
use crate::foreman::yard::{HONEST, assert_holds};

#[test]
fn steps_land_on_the_branch_while_the_user_works_on_others_and_later_commands_follow_it() {
    let yard = project(
        &slow_on("s1"),
        &[step("s1", ""), gate("g1", "s1"), step("s2", "- after: g1")],
    );
    let main = yard.git("rev-parse main");
    drive(&yard, "--branch calc --dry-run")
        .exits(0)
        .says("land on the branch `calc`");
    assert_eq!(yard.git("branch --list calc"), "");
    let child = yard.spawn("drive --branch calc");
    yard.wait_for("begun");
    yard.sh("git switch -qc mine; echo mine > README.md");
    yard.write("../go", "");
    yard.finish(child).exits(3);
    yard.waypost("diff g1").exits(0).says("+s1");
    yard.waypost("approve g1 --by ada")
        .exits(0)
        .says("--branch calc");

    drive(&yard, "--commit-records").exits(0);
    assert_eq!(statuses(&yard), "s1 done, g1 done, s2 done");
    assert_holds(
        &yard.git("ls-tree -r --name-only calc"),
        &["src/s2.txt", "evidence/s2.md"],
    );
    yard.waypost("undo s2").exits(0);
    assert_holds(&yard.git("log -1 calc"), &["This reverts commit"]);
    assert_eq!(
        [yard.git("rev-parse main"), yard.git("rev-parse mine")],
        [main.clone(), main]
    );
    assert_eq!(
        (
            yard.read("README.md").as_str(),
            yard.path("src/s1.txt").exists()
        ),
        ("mine\n", false)
    );
}

#[test]
fn no_pull_request_is_made_while_an_edit_waits_for_approval() {
    let close = format!(r#"sed -i 's/^- kind: gate/&\n- status: done/' "$ROOT/{PLAN}""#);
    let yard = project(
        &format!("{HONEST}; {close}"),
        &[step("s1", ""), gate("g1", "s1")],
    )
    .with_remote();
    yard.settings(json!({ "versionControl": { "remote": "origin" } }));
    drive(&yard, "--branch calc --pr")
        .exits(3)
        .says("the plan's branch is not pushed while the edit to g1 waits for approval");
    assert_eq!(yard.git("ls-remote origin calc"), "");

    yard.waypost("approve g1 --by ada").exits(0);
    drive(&yard, "--branch calc --pr").exits(0);
    assert_holds(&yard.git("ls-remote origin calc"), &["refs/heads/calc"]);
}

#[test]
fn one_pull_request_holds_each_steps_proof_and_only_its_branch_is_pushed() {
    let yard = project(
        HONEST,
        &[step("s1", ""), gate("g1", "s1"), step("s2", "- after: g1")],
    )
    .with_remote();
    yard.settings(json!({ "versionControl": { "remote": "origin" } }));
    drive(&yard, "--pr").exits(2).says("--branch NAME");
    let first = drive(&yard, "--branch calc --pr --json").exits(3).json()["pullRequest"].take();
    yard.waypost("approve g1 --by ada").exits(0);
    assert_eq!(
        drive(&yard, "--branch calc --pr --json").exits(0).json()["pullRequest"],
        first
    );
    let written =
        std::fs::read_to_string(first.as_str().unwrap().replace("[TOP]", yard.top.as_str()))
            .unwrap();
    assert_holds(
        &written,
        &[
            "s1 Write s1",
            "s2 Write s2",
            "grep -q s2 src/s2.txt",
            r#""base": "main""#,
        ],
    );
    assert_eq!(
        yard.git("-C ../origin.git for-each-ref --format=%(refname:short)"),
        "calc\nmain"
    );
    assert_eq!(
        yard.git("rev-parse origin/calc"),
        yard.git("rev-parse calc")
    );
}

#[test]
fn a_merged_branch_is_left_behind() {
    let yard = project(
        HONEST,
        &[step("s1", ""), gate("g1", "s1"), step("s2", "- after: g1")],
    );
    drive(&yard, "--branch calc").exits(3);
    yard.git("merge -q calc");
    drive(&yard, "--branch goal").exits(2);
    yard.waypost("undo s1").exits(0);
    yard.waypost("retry s1")
        .exits(0)
        .says("waypost drive calc\n");
    drive(&yard, "").exits(3);
    yard.waypost("approve g1 --by ada").exits(0);
    drive(&yard, "").exits(0);
    assert_eq!(yard.read("src/s2.txt"), "s2\n");
}
