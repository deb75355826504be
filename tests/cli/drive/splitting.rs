//! Steps that are too big, and steps whose parts do their work.

use serde_json::json;

use super::tests_first::{evidence, script, tested};
use super::{PLAN, drive, edit, landings, project, statuses, step};
use crate::foreman::yard::{HONEST, Yard, assert_holds};

const BIG: &str = "### s1 Write both\n- actor: agent\n- verify: grep -q s1a src/s1a.txt && grep -q s1b src/s1b.txt\n- paths: src/\n\n";
const PARTS: &str = "### s1a First\n- verify: grep -q s1a src/s1a.txt\n\nOne.\n\n### s1b Second\n- after: s1a\n- verify: grep -q s1b src/s1b.txt\n\nTwo.";

/// An agent that does `work` and, as a drafter, proposes `parts`.
fn drafting(parts: &str, work: &str) -> String {
    format!(
        "if [ \"$WAYPOST_ROLE\" = drafter ]; then cp \"$PROMPT\" \"$TOP/brief.md\"; cat <<END\n<plan>\n## Steps\n\n{parts}\n</plan>\nEND\nexit; fi\n{work}"
    )
}

#[test]
fn a_step_that_has_spent_its_attempts_is_split_and_then_passes_on_its_own_checks() {
    let yard = project(
        &drafting(PARTS, HONEST),
        &[BIG.to_owned(), step("s2", "- after: s1\n")],
    );
    drive(&yard, "").exits(1);

    drive(&yard, "--replan").exits(0).says("4 proven");

    assert_eq!(statuses(&yard), "s1a done, s1b done, s1 done, s2 done");
    assert_holds(
        &yard.read("../brief.md"),
        &["Write both", "What was tried", "grep -q s1a"],
    );
    assert_holds(
        &yard.read(PLAN),
        &["2027-03-02", "s1 split into s1a, s1b", "- parts: s1a, s1b"],
    );
    assert!(yard.turns().ends_with("s1a s1b s2"), "{}", yard.turns());
    assert_eq!(landings(&yard, "s1"), 0);
}

#[test]
fn partial_work_is_split_at_once() {
    let work = format!(
        r#"{HONEST}; [ $WAYPOST_GOAL != s1 ] || echo '{{"partial": "the second half"}}' > "$WAYPOST_RESULT_FILE""#
    );
    let yard = project(&drafting(PARTS, &work), &[BIG.to_owned()]);
    drive(&yard, "--replan").exits(0);
    assert_eq!(yard.turns(), "s1 s1 s1a s1b");
    assert_holds(&yard.read("../brief.md"), &["the second half"]);
}

#[test]
fn a_persons_answer_reaches_the_drafter_and_the_parts() {
    let asks = r#"[ -e "$TOP/asked" ] || { touch "$TOP/asked"; echo '{"escalate": {"reason": "ambiguity", "detail": "Which?"}}' > "$WAYPOST_RESULT_FILE"; }"#;
    let yard = project(
        &drafting(PARTS, &format!("{HONEST}; {asks}")),
        &[BIG.to_owned()],
    );
    drive(&yard, "--replan").exits(3);
    yard.waypost("answer s1 --text 'The short one'").exits(0);
    drive(&yard, "--replan").exits(0);
    for prompt in [yard.read("../brief.md"), yard.prompt("s1b", 1)] {
        assert_holds(&prompt, &["The short one"]);
    }
}

#[test]
fn a_split_cannot_lower_the_bar() {
    let too_little = PARTS.replace("s1b", "s1c");
    let yard = project(&drafting(&too_little, HONEST), &[BIG.to_owned()]);
    drive(&yard, "--replan").exits(1);
    assert_eq!(statuses(&yard), "s1a done, s1c done, s1 blocked");
}

#[test]
fn parts_that_overstep_are_refused_and_the_plan_stays_as_it_was() {
    for (more, why) in [
        ("- paths: tests/", "the path `tests/`"),
        ("- kind: gate\n- actor: ada", "no gate"),
        ("- after: s9", "s9"),
        ("- verify: echo 'open", "no shell line"),
    ] {
        let parts = PARTS.replace("### s1a First", &format!("### s1a First\n{more}"));
        let yard = project(&drafting(&parts, HONEST), &[BIG.to_owned()]);
        drive(&yard, "--replan").exits(1).says("s1 was not split");
        let brief = yard.read("../brief.md");
        assert_holds(
            brief
                .split_once("needs repair")
                .unwrap()
                .1
                .split_once("Mend that")
                .unwrap()
                .0,
            &[why],
        );
        assert_eq!(statuses(&yard), "s1 blocked");
    }
}

#[test]
fn a_part_is_split_only_once_more() {
    let parts = "### ${WAYPOST_GOAL}a First\n- verify: false\n\nOne.\n\n### ${WAYPOST_GOAL}b Second\n- after: ${WAYPOST_GOAL}a\n- verify: false\n\nTwo.";
    let yard = project(&drafting(parts, HONEST), &[BIG.to_owned()]);
    drive(&yard, "--replan").exits(1);
    assert_eq!(
        statuses(&yard),
        "s1aa blocked, s1ab todo, s1a todo, s1b todo, s1 todo"
    );
}

#[test]
fn plan_split_shows_first_and_then_puts_in_what_it_showed() {
    let yard = project(&drafting(PARTS, HONEST), &[BIG.to_owned()]);
    let before = yard.read(PLAN);
    yard.waypost("plan split s1")
        .exits(0)
        .says("s1b Second")
        .says("plan split s1 --yes");
    assert_eq!(yard.read(PLAN), before);

    yard.agent("agent", &drafting("nothing", HONEST));
    let kept = ".supervisor/projects/calc/splits/s1.md";
    yard.write(kept, yard.read(kept).replace("Second", "Mine"));
    yard.waypost("plan split s1").exits(0).says("s1b Mine");
    edit(&yard, "Write both", "Write two");
    yard.waypost("plan split s1 --yes")
        .exits(1)
        .says("before s1 was last changed");
    yard.write(kept, yard.read(kept).split_once('\n').unwrap().1);
    let split = yard.waypost("plan split s1 --yes --json").exits(0).json();
    assert_eq!(
        (&split["applied"], &split["parts"][1]["paths"]),
        (&json!(true), &json!(["src/"]))
    );
    yard.waypost("plan split s9").exits(1);
    drive(&yard, "").exits(0).says("3 proven");
}

#[test]
fn only_a_parent_passes_without_a_turn() {
    let parent =
        |id: &str, more: &str| format!("### {id} All\n- actor: agent\n- after: s1\n{more}\n");
    let steps = [
        step("s1", ""),
        parent("p1", "- parts: s1\n"),
        parent("p2", "- parts: s1\n- verify: grep -q p2 src/p2.txt\n"),
        parent("s2", "- verify: grep -q s1 src/s1.txt\n"),
    ];
    let yard = project(&format!("[ $WAYPOST_GOAL = s2 ] || {HONEST}"), &steps);
    drive(&yard, "").exits(1).says("no change was made");
    assert_eq!(statuses(&yard), "s1 done, p1 done, p2 done, s2 blocked");
    assert!(!yard.turns().contains("p1"));
    assert_holds(&yard.prompt("p2", 1), &["src/p2.txt: No such file"]);
    assert_holds(&evidence(&yard, "p1"), &["unchecked"]);

    edit(&yard, "### s2 All", "### s2 All of it");
    drive(&yard, "");
    assert_eq!(yard.turns().matches("p2").count(), 1);
}

/// One program in all three roles. It answers only the visible test at first, and cannot do two functions at once.
const WHOLE_TEAM: &str = r#"task=$(head -n 1 "$PROMPT")
case "$WAYPOST_ROLE:$task" in
drafter:*) printf '<plan>\n## Steps\n\n### %sa Write triple\n\nThrice.\n\n### %sb Write negate\n\nMinus.\n</plan>\n' $WAYPOST_GOAL $WAYPOST_GOAL ;;
tester:*'triple and negate') expect both 'negate $(triple 2)' -6; result '{"verify": ["sh runner.sh both"]}' ;;
tester:*)
    name=${task##* }
    case $name in double) by=2 ;; triple) by=3 ;; negate) by=-1 ;; esac
    expect $name "$name 2" $((2 * by)); expect ${name}_more "$name 7" $((7 * by))
    result "{\"verify\": [\"sh runner.sh $name\"], \"heldOut\": [\"tests/test_${name}_more.sh\"]}" ;;
*'triple and negate') echo ": $turn" > src/both.sh ;;
*double) [ $WAYPOST_ATTEMPT = 1 ] && body='echo 4' || body='echo $(($1 * 2))'; echo "double() { $body; }" > src/double.sh ;;
*triple) echo 'triple() { echo $(($1 * 3)); }' > src/triple.sh ;;
*negate) echo 'negate() { echo $((0 - $1)); }' > src/negate.sh ;;
esac"#;

#[test]
fn a_plain_checklist_ends_as_merged_and_proven_steps() {
    let yard: Yard = tested("", "", "", json!({}));
    script(&yard, "agent", WHOLE_TEAM);
    yard.settings(json!({}));
    yard.git("rm -rq projects");
    yard.write(
        "TODO.md",
        "# Calculator\n\n- [x] Write add\n- [ ] Write double\n- [ ] Write triple and negate\n",
    );
    yard.commit("A list");

    yard.waypost("import TODO.md").exits(0);
    yard.waypost("drive --tests-first --replan --commit-records")
        .exits(0)
        .says("1 held-out test failed: test_double_more")
        .says(" split into ")
        .says("4 proven");

    assert_holds(&yard.sh("sh runner.sh"), &["# pass 9", "# fail 0"]);
    assert_eq!(yard.git("status --porcelain"), "");
}
