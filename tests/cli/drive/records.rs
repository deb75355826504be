//! What is written back, and what is left as it was.

use serde_json::json;
use waypost_core::text::sha256;

use super::{PLAN, STATE, drive, landings, project, statuses, step};
use crate::foreman::yard::{HONEST, assert_holds};

#[test]
fn results_are_spliced_in_and_every_other_byte_stays() {
    let yard = project(
        HONEST,
        &[step(
            "s01",
            "- Effort: 30 min (estimate, Ada)\n\nProse  stays.\t\n",
        )],
    );
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let before = [PLAN, STATE].map(|path| yard.read(path));
    yard.write(PLAN, windows(&before[0]));
    yard.write(STATE, windows(&before[1]));

    drive(&yard, "").exits(0);

    let fields = "1m (measured, drive 2027-03-02)\n- status: done 2027-03-02\n- estimated: 30 min (estimate, Ada)";
    let plan = before[0].replace("30 min (estimate, Ada)", fields)
        + "## Revisions\n- 2027-03-02 drive: s01 done\n";
    assert_eq!(yard.read(PLAN), windows(&plan));
    let (evidence, commit) = (
        yard.read("projects/calc/evidence/s01.md"),
        yard.git("rev-parse main"),
    );
    let item = json!([{
        "type": "claim", "date": "2027-03-02", "by": "waypost", "source": "evidence/s01.md", "origin": "agent",
        "snapshot": format!("sha256:{}", sha256(&evidence)), "commit": commit,
    }]);
    let state = before[1]
        .replace(
            "audience: Ada\n",
            &format!(
                "audience: Ada\nlast_worked: 2027-03-02\nevidence: {}\n",
                json!(item.to_string())
            ),
        )
        .replace(
            "\nDrive\n",
            "\nada: review what was delivered, then close the project (`waypost close calc`)\n",
        );
    assert_eq!(yard.read(STATE), windows(&state));
    assert_holds(
        &evidence,
        &[
            "keep: home",
            &commit,
            &yard.git("rev-parse main^{tree}"),
            "`sh runner.sh` passed",
            "Approved mechanically",
        ],
    );
    assert!(!evidence.contains(yard.top.as_str()));

    drive(&yard, "").exits(0);
    assert_eq!(
        (yard.read(PLAN), yard.read(STATE)),
        (windows(&plan), windows(&state))
    );
}

#[test]
fn an_edit_that_the_user_saves_meanwhile_stays() {
    let edit = format!(r#"printf '\n### s02 Mine\n- actor: ada\n' >> "$ROOT/{PLAN}""#);
    let yard = project(&format!("{HONEST}; {edit}"), &[step("s01", "")]);
    drive(&yard, "").exits(3);
    assert_eq!(statuses(&yard), "s01 done, s02 todo");
}

#[test]
fn a_step_that_is_rewritten_while_it_runs_must_meet_its_new_check() {
    let edit = format!(
        r#"mkdir "$TOP/once" && echo '- verify: test -f src/more' >> "$ROOT/{PLAN}" || echo x > src/more"#
    );
    let yard = project(&format!("{HONEST}; {edit}"), &[step("s01", "")]);
    drive(&yard, "").exits(0);
    assert_eq!(yard.read("src/more"), "x\n");
}

#[test]
fn on_another_branch_nothing_is_written_until_the_base_is_back() {
    let yard = project(
        &format!(r#"{HONEST}; git -C "$ROOT" switch -qc side"#),
        &[step("s01", "")],
    );
    for _ in 0..2 {
        drive(&yard, "").exits(3).says("git switch main");
        assert_eq!(
            (
                statuses(&yard).as_str(),
                yard.path("projects/calc/evidence").exists()
            ),
            ("s01 doing", false)
        );
    }
    yard.git("switch --quiet main");
    drive(&yard, "").exits(0);
    assert_eq!(
        (statuses(&yard).as_str(), yard.turns().as_str()),
        ("s01 done", "s01")
    );
}

#[test]
fn a_file_of_the_users_under_evidence_is_not_overwritten() {
    let yard = project(HONEST, &[step("s01", "")]);
    yard.write("projects/calc/evidence/s01.md", "Mine\n");
    drive(&yard, "").exits(0);
    assert_eq!(yard.read("projects/calc/evidence/s01.md"), "Mine\n");
    assert_holds(&yard.read(STATE), &["evidence/s01-drive.md"]);
}

#[test]
fn only_the_records_are_committed_and_never_ignored_ones() {
    let yard = project(HONEST, &[step("s01", "")]);
    yard.write("README.md", "Staged\n");
    yard.git("add README.md");
    yard.write(".git/info/exclude", "evidence/\n");

    drive(&yard, "--commit-records")
        .exits(0)
        .says("Records: committed as");

    assert_eq!(
        yard.git("diff --name-only main~ main"),
        format!("{PLAN}\n{STATE}")
    );
    assert_eq!(yard.git("status --porcelain"), "M  README.md");
}

#[test]
fn with_a_remote_the_records_land_through_a_pull_request() {
    let yard = project(HONEST, &[step("s01", "")]);
    yard.settings(json!({ "versionControl": { "remote": "origin" } }));
    yard.commit("Use the remote");
    let yard = yard.with_remote();

    drive(&yard, "--commit-records").exits(0);

    assert_eq!(
        yard.git("ls-remote --heads origin"),
        format!("{}\trefs/heads/main", yard.git("rev-parse main"))
    );
    assert_eq!(
        (
            yard.git("status --porcelain").as_str(),
            landings(&yard, "s01")
        ),
        ("", 1)
    );
    assert_holds(
        &yard.read(".supervisor/projects/calc/pull-requests/2.json"),
        &["Record the drive of calc"],
    );
}

#[test]
fn nothing_is_committed_of_a_project_whose_plan_git_ignores() {
    let yard = crate::foreman::yard::Yard::new(HONEST, json!({}), Vec::new());
    yard.write(".git/info/exclude", "PLAN.md\n");
    super::add_records(&yard, &[step("s01", "")]);
    drive(&yard, "--commit-records")
        .exits(2)
        .says("treats its records as private");
}

#[test]
fn notes_in_an_evidence_file_outlive_a_second_round() {
    let yard = project(&format!("{HONEST}; echo $$ > src/pid"), &[step("s01", "")]);
    let folder = yard.path("projects/calc/evidence");
    for (note, files) in [("", 1), ("Seen by Ada.\n", 1), ("", 2)] {
        drive(&yard, "").exits(0);
        assert_eq!(folder.read_dir().unwrap().count(), files);
        let path = folder.join("s01.md");
        yard.write(path.as_str(), yard.read(path.as_str()) + note);
        yard.waypost("plan set s01 status=todo").exits(0);
    }
    yard.run(
        yard.command("grep")
            .args(["-r", "Seen by Ada", folder.as_str()]),
    )
    .exits(0);
}

#[test]
fn a_long_plan_gets_its_results_in_batches_and_none_waits_for_the_end() {
    let mut steps = Vec::from_iter((1..=9).map(|number| step(&format!("s{number}"), "")));
    steps.extend(
        (0..400).map(|number| format!("### old{number} Old\n- actor: ada\n- status: skipped\n\n")),
    );
    let agent = format!(
        r#"[ $WAYPOST_GOAL != s9 ] || {{ {}; }}; {HONEST}"#,
        super::until_file("go")
    );
    let yard = project(&agent, &steps);
    let drive = yard.spawn("drive --jobs 9");
    let count = |file, words| yard.read(file).matches(words).count();
    super::eventually("the results so far", || {
        (
            count(PLAN, "- status: done"),
            count(PLAN, "- status: doing"),
        ) == (8, 1)
    });
    yard.write("../go", "");
    yard.finish(drive).exits(0);
    assert_eq!(
        (count(PLAN, "(measured, "), count(STATE, "evidence/s")),
        (9, 9)
    );
}

#[test]
fn a_pass_that_a_kill_has_kept_out_of_the_records_can_be_rejected_and_undone() {
    for (command, wanted) in [
        ("reject s1 --text Shorter", "s1 done, s1f1 todo"),
        ("undo s1", "s1 blocked"),
    ] {
        let yard = project(HONEST, &[step("s1", "")]);
        drive(&yard, "").exits(0);
        yard.sh(&format!(
            "git checkout -q projects; git clean -qfd projects; echo '- status: doing' >> {PLAN}"
        ));
        yard.waypost(command).exits(0);
        assert_eq!(statuses(&yard), wanted);
    }
}
