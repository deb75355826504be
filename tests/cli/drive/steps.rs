//! Which steps are run, and which are never taken for done.

use super::{PLAN, drive, landings, project, statuses, step};
use crate::foreman::yard::{HONEST, assert_holds};

#[test]
fn only_the_agents_free_steps_are_run() {
    let other = |id: &str, fields: &str| format!("### {id} Other\n{fields}\n\n");
    let yard = project(
        HONEST,
        &[
            other("person", "- actor: ada"),
            other("pair", "- actor: agent, ada"),
            other("wait", "- actor: outside: Bank\n- kind: wait"),
            other("skipped", "- actor: ada\n- status: skipped"),
            step("held", "- after: person"),
            step("early", "- window: 2027-04-01..2027-04-02"),
            step("stuck", "- status: blocked: ask Bo"),
            step("free", "- after: skipped\n- target: 2027-09-01"),
            other("m1", "- kind: milestone\n- after: free"),
            step("last", "- after: m1"),
            other("m2", "- kind: milestone\n- after: held, last"),
        ],
    );

    drive(&yard, "")
        .exits(3)
        .says("wait until 2027-04-01")
        .says("unblock stuck")
        .says("waypost plan done person --project calc --by ada");

    assert_eq!(yard.turns(), "free last");
    assert_holds(
        &statuses(&yard),
        &[
            "held todo",
            "stuck blocked",
            "m1 done",
            "last done",
            "m2 todo",
        ],
    );
}

#[test]
fn the_critical_path_starts_first() {
    let wait =
        "### w1 Delivery\n- actor: outside: Post\n- kind: wait\n- lead: 5d\n- after: urgent\n\n"
            .to_owned();
    let end = "### m1 End\n- kind: milestone\n- after: w1, short, long2\n".to_owned();
    let steps = [
        step("short", "- effort: 1h"),
        step("long1", "- effort: 50m"),
        step("long2", "- effort: 50m\n- after: long1"),
        step("urgent", "- effort: 5m"),
        wait,
        end,
    ];
    let yard = project(HONEST, &steps);
    drive(&yard, "--dry-run")
        .exits(0)
        .says("  urgent Write urgent\n  long1 Write long1\n  short Write short\n  long2");
}

#[test]
fn a_steps_fields_and_text_reach_the_prompt() {
    let more = "- done-when: it says s01\n- skill: typing\n- paths: src/\n- produces: src/s01.txt\n- verify: `test -d src`\n\nMind the *gap*.\n";
    let yard = project(HONEST, &[step("s01", more)]);
    drive(&yard, "").exits(0);
    assert_holds(
        &yard.prompt("s01", 1),
        &[
            "it says s01",
            "typing",
            "- `src/`",
            "- `test -d src`",
            "Mind the *gap*.",
            "projects/calc/PROJECT.md",
        ],
    );
}

#[test]
fn every_projects_records_are_protected_whether_or_not_they_exist() {
    let forge = "mkdir -p projects/new projects/calc/evidence; echo x | tee projects/new/PLAN.md projects/calc/evidence/s02.md projects/calc/SUPERPROJECT.md >> projects/calc/PLAN.md";
    let yard = project(
        &format!("{HONEST}; [ $WAYPOST_ATTEMPT = 2 ] || {{ {forge}; }}"),
        &[step("s01", "")],
    );
    drive(&yard, "").exits(0).says("projects/calc/PLAN.md, projects/calc/SUPERPROJECT.md, projects/calc/evidence/s02.md, projects/new/PLAN.md");
    assert_eq!(yard.git("diff --name-only main~ main"), "src/s01.txt");
}

#[test]
fn an_agent_cannot_pass_a_gate() {
    let gate = "### g1 Approve\n- kind: gate\n- actor: ada\n".to_owned();
    let yard = project(
        &format!(r#"{HONEST}; cd "$ROOT"; "$WAYPOST" plan done g1 --by ada"#),
        &[step("s01", ""), gate],
    );
    drive(&yard, "").exits(3);
    assert_eq!(statuses(&yard), "s01 done, g1 todo");
}

#[test]
fn a_failed_step_is_marked_and_runs_again_once_it_is_retried_or_reset() {
    let yard = project("true", &[step("s01", ""), step("s02", "")]);
    drive(&yard, "")
        .exits(1)
        .says("ada: fix or retry s01")
        .says("waypost retry s01 --project calc");
    assert_holds(
        &yard.read(PLAN),
        &["- status: blocked: no progress in two attempts"],
    );
    let plan = yard.read(PLAN);
    drive(&yard, "").exits(1);
    assert_eq!(
        (yard.read(PLAN), yard.turns().as_str()),
        (plan, "s01 s01 s02 s02")
    );

    yard.agent("agent", HONEST);
    yard.waypost("foreman retry s01 --project projects/calc")
        .exits(0);
    yard.waypost("plan set s02 status=todo").exits(0);
    drive(&yard, "").exits(0);
}

#[test]
fn a_step_that_is_set_back_runs_anew_here_and_in_a_clone() {
    let yard = project(&format!("{HONEST}; echo $$ > src/pid"), &[step("s01", "")]);
    drive(&yard, "").exits(0);
    yard.waypost("plan set s01 status=todo").exits(0);
    yard.commit("Once more");
    yard.git("clone --quiet . ../clone");

    drive(&yard, "").exits(0);
    drive(&yard, "../clone/projects/calc").exits(0);

    assert_eq!(
        (yard.turns().as_str(), landings(&yard, "s01")),
        ("s01 s01 s01", 2)
    );
    assert_eq!(
        yard.read(super::STATE).matches("evidence/s01.md").count(),
        1
    );
}

#[test]
fn a_clone_without_the_records_finds_the_work_unless_the_step_was_rewritten() {
    let yard = project(
        &format!("{HONEST}; echo $$ > src/pid"),
        &[step("s01", ""), step("s02", "")],
    );
    drive(&yard, "").exits(0);
    yard.git("clone --quiet . ../clone");
    let path = format!("../clone/{PLAN}");
    yard.write(
        &path,
        yard.read(&path).replace("Write s02", "Write s02 better"),
    );

    drive(&yard, "../clone/projects/calc").exits(0);

    assert_eq!(yard.turns(), "s01 s02 s02");
}

#[test]
fn another_projects_step_of_the_same_name_is_other_work() {
    let yard = project(&format!("{HONEST}; echo $$ > src/pid"), &[step("s01", "")]);
    yard.run(
        yard.command("cp")
            .args(["-R", "projects/calc", "projects/twin"]),
    )
    .exits(0);
    drive(&yard, "").exits(2).says("2 projects are open");
    drive(&yard, "calc").exits(0);
    drive(&yard, "projects/twin").exits(0);
    assert_eq!(yard.turns(), "s01 s01");
}

#[test]
fn the_audit_reopens_a_done_step_and_its_milestone() {
    let end = "### m1 End\n- kind: milestone\n- after: s01\n".to_owned();
    let yard = project(HONEST, &[step("s01", ""), end]);
    drive(&yard, "--commit-records").exits(0);
    yard.git("rm --quiet src/s01.txt");
    yard.commit("Lose it");
    yard.agent("agent", "true");

    drive(&yard, "")
        .exits(1)
        .says("reopened by the final audit");
    assert_eq!(statuses(&yard), "s01 blocked, m1 todo");

    yard.agent("agent", HONEST);
    yard.waypost("foreman retry s01 --project calc").exits(0);
    drive(&yard, "").exits(0);
    assert_eq!(statuses(&yard), "s01 done, m1 done");
}

#[test]
fn a_step_that_is_set_back_runs_anew_even_after_its_commit_was_amended() {
    let yard = project(&format!("{HONEST}; echo $$ > src/pid"), &[step("s01", "")]);
    drive(&yard, "").exits(0);
    yard.git("add --all");
    yard.git("commit --quiet --amend --no-edit");
    for turns in ["s01 s01", "s01 s01 s01"] {
        yard.waypost("plan set s01 status=todo").exits(0);
        drive(&yard, "").exits(0);
        assert_eq!(yard.turns(), turns);
    }
}

#[test]
fn a_plan_whose_check_or_order_is_not_read_is_refused() {
    for (steps, why) in [
        (
            step("s01", "").replace("- verify", "- verfy"),
            "write `verify`",
        ),
        (
            step("s01", "") + &step("s02", "- depends-on: s01"),
            "write `after`",
        ),
        (
            format!("## Tasks\n{}", step("s01", "")),
            "`s01` is not read",
        ),
    ] {
        let yard = project(HONEST, &[steps]);
        drive(&yard, "").exits(2).says(why);
        assert_eq!(yard.turns(), "");
    }
}

#[test]
fn a_milestone_is_only_as_done_as_what_it_stands_for() {
    let milestone = |id: &str, more: &str| format!("### {id} Ready\n- kind: milestone\n{more}\n");
    let steps = [
        step("s01", "- verify: false"),
        milestone("m1", "- after: s01\n- status: done"),
        step("s02", "- after: m1"),
        step("s03", ""),
        milestone("m2", "- after: s03\n- verify: false"),
    ];
    let yard = project(HONEST, &steps);
    drive(&yard, "").exits(1);
    assert_eq!(
        statuses(&yard),
        "s01 blocked, m1 todo, s02 todo, s03 done, m2 todo"
    );
}
