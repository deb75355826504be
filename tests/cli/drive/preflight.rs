//! What is refused or warned of before any agent is paid.

use serde_json::json;

use super::{drive, project, step};
use crate::foreman::yard::HONEST;

#[test]
fn a_drive_and_its_dry_run_refuse_the_same_mistakes() {
    for (more, said) in [
        ("- verify: test -f f (should pass)\n", "is no shell line"),
        (
            "- verify: echo 'open\n- verify: echo closed'\n",
            "is no shell line",
        ),
        ("- verify: grep -q “a b” f\n", "typographic quote “"),
        ("- paths: src/ tests/\n", "`src/, tests/`"),
        ("- produces: a.txt b.txt\n", "`a.txt, b.txt`"),
        ("- after: s1 and s3\n", "put commas between ids"),
    ] {
        let yard = project(HONEST, &[step("s1", ""), step("s2", more), step("s3", "")]);
        for flags in ["--dry-run", ""] {
            drive(&yard, flags).exits(2).says(said).says("PLAN.md:");
        }
        assert_eq!(yard.turns(), "");
    }
}

#[test]
fn what_only_looks_like_a_mistake_is_run() {
    let more = "- verify: ! grep -q '“it’s”' README.md # it's fine\n- paths: src/, My Docs/, docs/read me.md\n\n**Note** this.\n";
    let ran = drive(&project(HONEST, &[step("s1", more)]), "").exits(0);
    assert!(!ran.stderr.contains("PLAN.md"), "{ran}");
}

#[test]
fn likely_slips_are_named() {
    let steps = [
        step("s1", "\n**s2 Export**\nMore work.\n"),
        "### s3 Ask\n- actor: claude\n".to_owned(),
    ];
    let yard = project(HONEST, &steps);
    for (flags, status) in [("--dry-run", 0), ("", 3)] {
        drive(&yard, flags)
            .exits(status)
            .says("`**s2 Export**` is part of the text of s1")
            .says("write `actor: agent`");
    }
}

#[test]
fn a_missing_base_branch_is_refused_by_a_dry_run_too() {
    let yard = project(HONEST, &[step("s1", "")]);
    yard.settings(json!({ "versionControl": { "baseBranch": "trunk" } }));
    drive(&yard, "--dry-run").exits(2).says("trunk");
}

#[test]
fn the_settings_need_no_implementer_and_an_empty_list_of_goals_hides_no_plan() {
    let yard = project(HONEST, &[step("s1", "")]);
    yard.write(
        ".supervisor/project.json",
        r#"{"verify": ["sh runner.sh"]}"#,
    );
    drive(&yard, "").exits(2).says("no coding agent is set");
    drive(&yard, "--agent agent").exits(0);
    assert_eq!(yard.foreman("status --json").json()["goals"][0]["id"], "s1");
    yard.foreman("doctor").says("no coding agent is set");
}

#[test]
fn the_doctor_finds_the_only_plan_before_its_first_drive() {
    let yard = project("", &[step("s1", "")]);
    yard.git("rm --quiet .supervisor/goals.json");
    yard.commit("Keep only the plan");
    yard.foreman("doctor").exits(0).says("sandbox");
}
