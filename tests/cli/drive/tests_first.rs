//! Steps with no check of their own, whose tests a tester writes.

use serde_json::{Value, json};

use super::{PLAN, add_records, drive, edit, statuses};
use crate::foreman::yard::{Yard, assert_holds};

/// Like the yard's, but it names its tests, and shows what each prints.
const RUNNER: &str = r##"echo 'TAP version 13'; passed=0 failed=0
for test in tests/test_*"${1:-}"*.sh; do
    [ -f "$test" ] || continue
    if sh "$test"; then word=ok passed=$((passed + 1)); else word='not ok' failed=$((failed + 1)); fi
    echo "$word $((passed + failed)) - $(basename "$test" .sh)"
done
printf '# tests %d\n# pass %d\n# fail %d\n' $((passed + failed)) $passed $failed
[ "$failed" -eq 0 ]
"##;

/// For scripts: `expect FILE CALL WANTED` writes a test, and `result JSON` the turn's result.
const WORDS: &str = r#"expect() { printf 'for it in src/*.sh; do . ./$it; done\ngot=$(%s); echo "wanted %s"; [ "$got" = %s ]\n' "$2" "$3" "$3" > "tests/test_$1.sh"; }
result() { printf %s "$1" > "$WAYPOST_RESULT_FILE"; }
turn=$(grep -cx "$WAYPOST_GOAL" "$TOP/$(basename "$0")-turns")
cp "$PROMPT" "$TOP/$(basename "$0")-$WAYPOST_GOAL-turn-$turn.md""#;

/// The value that only the held-out test has.
pub(super) const SECRET: &str = "86420";
pub(super) const TESTER: &str = r#"expect double 'double 2' 4; expect double_more 'double 43210' $((43210 * 2))
result '{"verify": ["sh runner.sh double"], "heldOut": ["tests/test_double_more.sh"]}'"#;
pub(super) const DOUBLE: &str = "echo 'double() { echo $(($1 * 2)); }' > src/double.sh";
pub(super) const ALWAYS_FOUR: &str = "echo 'double() { echo 4; }' > src/double.sh";
pub(super) const STEP: &str = "### s1 Double a number\n- actor: agent\n- done-when: twice its argument\n\nWrite `double N`.\n\n";

pub(super) fn script(yard: &Yard, name: &str, body: &str) {
    yard.agent(name, &format!("{WORDS}\n{body}"));
}

/// The calculator with a plan of `steps`, and a tester.
pub(super) fn tested(tester: &str, agent: &str, steps: &str, mut settings: Value) -> Yard {
    settings["tester"] = json!({ "command": ["tester"] });
    let yard = Yard::new("", settings, Vec::new());
    script(&yard, "tester", tester);
    script(&yard, "agent", agent);
    yard.write("runner.sh", RUNNER);
    add_records(&yard, &[steps.to_owned()]);
    yard.commit("Plan");
    yard
}

pub(super) fn prompt(yard: &Yard, who: &str, step: &str, turn: u32) -> String {
    yard.read(&format!("../{who}-{step}-turn-{turn}.md"))
}

pub(super) fn evidence(yard: &Yard, step: &str) -> String {
    yard.read(&format!("projects/calc/evidence/{step}.md"))
}

fn testers_turns(yard: &Yard) -> usize {
    yard.read("../tester-turns").lines().count()
}

#[test]
fn the_tests_come_first_and_land_with_the_work_in_one_commit() {
    let tester = format!(r#"[ "$WAYPOST_ROLE" = tester ] && {TESTER}"#);
    let agent = format!("[ -f tests/test_double.sh ] && {DOUBLE}; git add -A; git commit -qm Mine");
    let yard = tested(
        &tester,
        &agent,
        STEP,
        json!({ "versionControl": { "mergeMethod": "merge" } }),
    );
    let before = yard.git("rev-parse main");

    drive(&yard, "").exits(0).says("1 proven");

    assert_holds(
        &prompt(&yard, "tester", "s1", 1),
        &["Write `double N`.", "twice its argument"],
    );
    assert_holds(
        &yard.read(PLAN),
        &["- verify: sh runner.sh double\n", "- checks-by: tester "],
    );
    assert_holds(
        &evidence(&yard, "s1"),
        &[
            "proven",
            "Its tests were written before the work, by",
            "Held-out tests passed",
        ],
    );
    assert_eq!(
        yard.git(&format!("diff --name-only {before} main")),
        "src/double.sh\ntests/test_double.sh\ntests/test_double_more.sh"
    );
    for commit in yard.git(&format!("rev-list {before}..main")).lines() {
        let files = yard.git(&format!("ls-tree -r --name-only {commit}"));
        assert_eq!(
            files.contains("test_double"),
            files.contains("src/double.sh"),
            "{files}"
        );
    }
    drive(&yard, "").exits(0);
    assert_eq!((testers_turns(&yard), yard.turns().as_str()), (1, "s1"));
}

#[test]
fn a_step_with_a_line_of_its_own_gets_no_tester() {
    let step = STEP.replace(
        "- done-when",
        "- verify: test -f src/double.sh\n- done-when",
    );
    let yard = tested(TESTER, DOUBLE, &step, json!({}));
    drive(&yard, "").exits(0);
    assert!(!yard.path("../tester-turns").exists());
}

#[test]
fn tests_that_are_unfit_go_back_to_the_tester_with_the_reason() {
    let lines = r#"result '{"verify": ["sh runner.sh double"]}'"#;
    let unfit = [
        (format!("expect double 'add 2 2' 4; {lines}"), "passes before the work"),
        (r#"result '{"verify": ["test -f src/double.sh"]}'"#.to_owned(), "runs no test"),
        (format!("{TESTER}; {DOUBLE}; echo 'add() {{ :; }}' > src/calc.sh"), "`src/calc.sh` is neither harness"),
        ("expect double 'double 2' 4".to_owned(), "has no `verify` line"),
        (r#"expect double 'double 2' 4; expect far 'double 3' 6; mv tests/test_far.sh tests/far_test.sh
result '{"verify": ["sh runner.sh double"], "heldOut": ["tests/far_test.sh"]}'"#.to_owned(), "no line runs the held-out tests"),
        (r#"expect double 'double 2' 4; result '{"verify": ["sh runner.sh double"], "heldOut": ["../x", "tests/test_add.sh"]}'"#.to_owned(), "may name only new files"),
    ];
    for (first, why) in unfit {
        let tester = format!(
            "if [ $turn = 1 ]; then {first}; else git reset -q --hard; git clean -qfd; {TESTER}; fi"
        );
        let yard = tested(&tester, DOUBLE, STEP, json!({}));
        drive(&yard, "").exits(0).says("1 proven");
        assert_holds(&prompt(&yard, "tester", "s1", 2), &[why]);
        assert_eq!(yard.turns(), "s1");
    }
}

#[test]
fn a_tester_that_never_gets_it_right_fails_the_step_before_any_implementer_is_paid() {
    let yard = tested("true", DOUBLE, STEP, json!({}));
    drive(&yard, "")
        .exits(1)
        .says("the tester wrote no fit tests");
    assert_eq!(yard.turns(), "");
    assert!(!yard.read(PLAN).contains("- verify"));

    script(&yard, "tester", TESTER);
    yard.waypost("retry s1").exits(0);
    drive(&yard, "").exits(0).says("1 proven");
}

#[test]
fn a_changed_old_test_is_a_doubt() {
    let tester = r#"expect add 'add 2 3' 6; result '{"verify": ["sh runner.sh add"]}'"#;
    let agent = "echo 'add() { [ $1 = 0 ] && echo $2 || echo $(($1 * $2)); }' > src/calc.sh";
    let yard = tested(tester, agent, STEP, json!({}));
    drive(&yard, "").exits(0);
    let status = yard.foreman("status --json").json();
    assert_eq!(
        (
            &status["goals"][0]["grade"],
            &status["goals"][0]["doubts"][0]["kind"]
        ),
        (&json!("proven"), &json!("changed-tests"))
    );
}

#[test]
fn what_no_machine_can_test_is_unchecked_and_says_why() {
    let yard = tested(
        r#"result '{"untestable": "it is prose"}'"#,
        "echo More >> README.md",
        STEP,
        json!({}),
    );
    drive(&yard, "").exits(0).says("1 unchecked");
    assert_holds(
        &evidence(&yard, "s1"),
        &["no machine can test it: it is prose"],
    );
    assert_eq!(testers_turns(&yard), 1);
}

#[test]
fn the_implementer_cannot_change_the_tests() {
    for bend in [
        "echo true > tests/test_double.sh",
        "rm tests/test_double.sh",
        "mv tests/test_double.sh tests/later.sh",
    ] {
        let agent = format!(
            "if [ $turn = 1 ]; then echo '# soon' > src/double.sh; {bend}; else rm -f tests/later.sh; {DOUBLE}; fi"
        );
        let yard = tested(TESTER, &agent, STEP, json!({}));
        drive(&yard, "").exits(0).says("1 proven");
        assert_holds(
            &prompt(&yard, "agent", "s1", 2),
            &["changes to the tester's tests were undone"],
        );
        assert_holds(&yard.read("tests/test_double.sh"), &["double 2"]);
    }
}

#[test]
fn under_ask_a_person_sees_the_tests_before_the_work_begins() {
    let yard = tested(TESTER, DOUBLE, STEP, json!({ "permissions": "ask" }));
    drive(&yard, "").exits(3).says("sh runner.sh double");
    yard.waypost("diff s1")
        .exits(0)
        .says("tests/test_double.sh");

    yard.waypost("reject s1 --text 'Try a negative number'")
        .exits(0);
    drive(&yard, "").exits(3);
    assert_holds(
        &prompt(&yard, "tester", "s1", 2),
        &["Try a negative number"],
    );
    assert_eq!(yard.turns(), "");
    assert!(!yard.read(PLAN).contains("- verify"));

    yard.waypost("approve s1").exits(0);
    drive(&yard, "").exits(3);
    assert_eq!(yard.turns(), "s1");
    yard.waypost("approve s1").exits(0);
    drive(&yard, "").exits(0).says("1 proven");
}

const OBJECTS: &str =
    r#"result '{"escalate": {"reason": "wrong-test", "detail": "twice 2 is not 5"}}'"#;
const WRONG: &str = r#"expect double 'double 2' 5; result '{"verify": ["sh runner.sh double"]}'"#;

#[test]
fn a_wrong_test_goes_back_to_the_tester() {
    let tester = format!("if [ $turn = 1 ]; then {WRONG}; else {TESTER}; fi");
    let agent = format!("if [ $turn = 1 ]; then {DOUBLE}; {OBJECTS}; fi");
    let yard = tested(&tester, &agent, STEP, json!({}));
    drive(&yard, "").exits(0).says("1 proven");
    assert_holds(&prompt(&yard, "tester", "s1", 2), &["twice 2 is not 5"]);
}

#[test]
fn a_second_objection_goes_to_a_person_whose_answer_reaches_the_tester() {
    let tester = format!("if [ $turn -le 2 ]; then {WRONG}; else {TESTER}; fi");
    let agent = format!("{DOUBLE}; sh runner.sh double || {OBJECTS}");
    let yard = tested(&tester, &agent, STEP, json!({}));
    drive(&yard, "").exits(3).says("twice 2 is not 5");
    assert_eq!(testers_turns(&yard), 2);

    yard.waypost("answer s1 --text 'It is 4'").exits(0);
    drive(&yard, "").exits(0).says("1 proven");
    assert_holds(&prompt(&yard, "tester", "s1", 3), &["It is 4"]);
}

#[test]
fn a_step_whose_text_changes_gets_its_tests_looked_at_again() {
    let asks = r#"result '{"escalate": {"reason": "ambiguity", "detail": "Which?"}}'"#;
    let agent = format!("if [ $turn = 1 ]; then {asks}; else {DOUBLE}; fi");
    let yard = tested(TESTER, &agent, STEP, json!({}));
    drive(&yard, "").exits(3);
    edit(
        &yard,
        "Write `double N`.",
        "Write `double N`, for large N too.",
    );
    yard.waypost("answer s1 --text 'See the plan'").exits(0);
    drive(&yard, "").exits(0).says("1 proven");
    assert_holds(
        &prompt(&yard, "tester", "s1", 2),
        &["for large N too", "Your earlier tests"],
    );
}

#[test]
fn steps_side_by_side_each_keep_their_tests_and_later_ones_build_on_them() {
    let tester = r#"n=${WAYPOST_GOAL#s}; expect times$n "times$n 5" $((n * 5)); expect times${n}_more "times$n 7" $((n * 7))
result "{\"verify\": [\"sh runner.sh times$n\"], \"heldOut\": [\"tests/test_times${n}_more.sh\"]}""#;
    let agent = r#"n=${WAYPOST_GOAL#s}; echo "times$n() { echo \$((\$1 * $n)); }" >> src/calc.sh
git show main:src/calc.sh > "$TMPDIR/$n"; grep -v '^[<|=>]\{7\}' src/calc.sh | cat - "$TMPDIR/$n" | sort -u > "$TMPDIR/all$n"; cp "$TMPDIR/all$n" src/calc.sh"#;
    let steps = "### s2 Twice\n- actor: agent\n\n### s3 Thrice\n- actor: agent\n\n### s4 Four times\n- actor: agent\n- after: s2, s3\n\n";
    let yard = tested(tester, agent, steps, json!({}));
    drive(&yard, "--jobs 2").exits(0).says("3 proven");
    assert_eq!(statuses(&yard), "s2 done, s3 done, s4 done");
    assert_holds(&yard.sh("sh runner.sh"), &["# pass 8"]);
}

#[test]
fn what_a_person_asks_in_review_reaches_the_tester_and_every_later_turn() {
    let agent = format!("{DOUBLE}; case $turn in 2) {ALWAYS_FOUR} ;; 3) {OBJECTS} ;; esac");
    let yard = tested(TESTER, &agent, STEP, json!({ "permissions": "ask" }));
    drive(&yard, "").exits(3).says("held out, under");
    yard.waypost("approve s1").exits(0);
    drive(&yard, "").exits(3);
    yard.waypost("reject s1 --text 'Round down'").exits(0);
    drive(&yard, "").exits(3);
    for (who, turn) in [("agent", 2), ("agent", 3), ("tester", 2)] {
        assert_holds(&prompt(&yard, who, "s1", turn), &["Round down"]);
    }
}

#[test]
fn an_edit_to_the_tests_is_kept_when_the_tester_rewrites_them() {
    let tester = format!("if [ $turn = 1 ]; then {WRONG}; else {TESTER}; fi");
    let agent = format!(
        "{DOUBLE}; [ $turn != 1 ] || {{ echo ': mine' >> tests/test_double.sh; {OBJECTS}; }}"
    );
    let yard = tested(&tester, &agent, STEP, json!({}));
    drive(&yard, "").exits(0).says("are kept in");
    assert_holds(
        &yard.sh("find .supervisor -name 'before-tests-*' -exec cat {} +"),
        &[": mine"],
    );
}

#[test]
fn a_persons_edit_to_the_tests_counts_though_it_is_made_during_a_question() {
    let asks = r#"result '{"escalate": {"reason": "ambiguity", "detail": "Which?"}}'"#;
    let yard = tested(
        WRONG,
        &format!("{DOUBLE}; [ $turn != 1 ] || {asks}"),
        STEP,
        json!({}),
    );
    drive(&yard, "").exits(3);
    let test = format!("{}/tests/test_double.sh", yard.working_copy("s1"));
    yard.write(&test, yard.read(&test).replace('5', "4"));
    yard.waypost("answer s1 --text 'I have mended the test'")
        .exits(0);
    drive(&yard, "").exits(0).says("1 proven");
}
