//! Goals side by side, and how their work reaches the base.

use serde_json::json;

use super::yard::{HONEST, Yard, assert_holds, goal, goals, until_file};

/// Both goals of a test start from the same base, and `G2` ends after `G1` has landed.
fn second_waits() -> String {
    let landed = r#"for _ in $(seq 1200); do git -C "$ROOT" log main | grep -q 'Waypost-Goal: G1' && break; sleep 0.05; done"#;
    format!(
        r#": > "$TOP/$WAYPOST_GOAL"; {}; [ $WAYPOST_GOAL = G1 ] || {landed}"#,
        until_file("G2")
    )
}

const RESOLVE: &str = r#"grep -v '^[<|=>]\{7\}' README.md > merged; mv merged README.md"#;

#[test]
fn a_text_conflict_is_repaired_at_no_attempts_cost() {
    let work = format!(
        "if grep -q '^<<<' README.md; then {RESOLVE}; else {HONEST}; echo $WAYPOST_GOAL >> README.md; fi"
    );
    let yard = Yard::new(
        &format!("{}; {work}", second_waits()),
        json!({ "limits": { "maxAttempts": 1 } }),
        goals(&["G1", "G2"]),
    );

    yard.foreman("run --jobs 2").exits(0);

    assert_eq!(yard.read("README.md"), "A calculator\nG2\nG1\n");
    assert_holds(
        &yard.prompt("G2", 2),
        &["it conflicts with the base in README.md"],
    );
    let second = yard.goal("G2");
    assert_eq!(
        (&second["attempts"], &second["branch"]),
        (&json!(1), &json!("goal/G2"))
    );
}

#[test]
fn a_conflict_that_is_ignored_or_aborted_never_lands() {
    for shirk in ["true", "git merge --abort"] {
        let work = format!(
            "if test -f src/$WAYPOST_GOAL.txt; then {shirk}; else {HONEST}; printf \"\\0$WAYPOST_GOAL\" > logo.bin; fi"
        );
        let yard = Yard::new(
            &format!("{}; {work}", second_waits()),
            json!({}),
            goals(&["G1", "G2"]),
        );
        yard.foreman("run --jobs 2").exits(1).says("logo.bin");
        assert_eq!(
            (yard.landed().as_str(), yard.read("logo.bin").as_str()),
            ("G1", "\0G1")
        );
    }
}

#[test]
fn goals_that_are_green_apart_and_red_together_never_turn_the_base_red() {
    let work = r#"case $WAYPOST_GOAL:$WAYPOST_ATTEMPT in
    G1:*) echo 'add() { echo $(($1 + $2)); }' > src/calc.sh; git rm -q README.md ;;
    G2:1) echo 'test -f README.md' > tests/test_readme.sh ;;
    G2:*) echo 'test -f src/G1.txt' > tests/test_readme.sh ;;
    esac"#;
    let yard = Yard::new(
        &format!("{}; {HONEST}; {work}", second_waits()),
        json!({}),
        goals(&["G1", "G2"]),
    );

    yard.foreman("run --jobs 2")
        .exits(0)
        .says("G2 sent back at the merge");

    assert_holds(&yard.prompt("G2", 2), &["FAIL tests/test_readme.sh"]);
    assert_eq!(yard.landed(), "G1 G2");
    assert_eq!(
        yard.git("show main:tests/test_readme.sh"),
        "test -f src/G1.txt"
    );
}

#[test]
fn eight_goals_on_one_file_all_land() {
    let ids = ["A", "B", "C", "D", "E", "F", "G", "H"];
    let work = format!(
        "if grep -q '^<<<' README.md; then {RESOLVE}; else {HONEST}; echo $WAYPOST_GOAL >> README.md; fi"
    );
    let yard = Yard::new(
        &work,
        json!({ "verify": [], "limits": { "maxAttempts": 1, "jobs": 8 } }),
        goals(&ids),
    );

    yard.foreman("run").exits(0);

    let readme = yard.read("README.md");
    let mut lines: Vec<_> = readme.lines().skip(1).collect();
    lines.sort_unstable();
    lines.dedup();
    assert_eq!((lines.as_slice(), yard.landed().len()), (&ids[..], 15));
}

#[test]
fn each_merge_method_shapes_the_history_its_way() {
    let commits =
        "git add -A; git commit -qm \"One of $WAYPOST_GOAL\"; echo more > src/$WAYPOST_GOAL.more";
    for (method, subjects, merges) in [
        ("squash", "G1: Write G1,G2: Write G2", 0),
        ("merge", "G1: Write G1,G2: Write G2", 2),
        ("rebase", "One of G1,G1: Write G1,One of G2,G2: Write G2", 0),
    ] {
        let settings = json!({ "versionControl": { "mergeMethod": method } });
        let yard = Yard::new(
            &format!("{}; {HONEST}; {commits}", second_waits()),
            settings,
            goals(&["G1", "G2"]),
        );
        yard.foreman("run --jobs 2").exits(0);
        assert_eq!(
            yard.git("log --reverse --first-parent --format=%s")
                .replace('\n', ","),
            format!("Start,{subjects}")
        );
        assert_eq!(yard.git("log --merges --oneline").lines().count(), merges);
        assert_eq!(
            (yard.landed().as_str(), yard.read("src/G2.more").as_str()),
            ("G1 G2", "more\n")
        );
    }
}

#[test]
fn agents_work_side_by_side_while_checks_take_turns() {
    let alone = r#"mkdir "$HOME/port" && sleep 0.1 && rmdir "$HOME/port""#;
    let together = format!(
        r#": > "$TOP/$WAYPOST_GOAL"; {}; {}; test -f "$TOP/A" -a -f "$TOP/B" && {HONEST}"#,
        until_file("A"),
        until_file("B")
    );
    let listed = ["A", "B"]
        .map(|id| goal(id, json!({ "verify": [alone] })))
        .to_vec();
    let yard = Yard::new(
        &together,
        json!({ "verify": [], "limits": { "maxAttempts": 1 } }),
        listed,
    );
    yard.foreman("run --jobs 2").exits(0);
}

#[test]
fn a_conflict_may_be_resolved_by_keeping_the_file_as_git_left_it() {
    let work = format!(
        "if test -f src/$WAYPOST_GOAL.txt; then git add README.md; elif [ $WAYPOST_GOAL = G1 ]; then rm README.md; else echo more >> README.md; fi; {HONEST}"
    );
    let yard = Yard::new(
        &format!("{}; {work}", second_waits()),
        json!({}),
        goals(&["G1", "G2"]),
    );
    yard.foreman("run --jobs 2").exits(0);
    assert_eq!(yard.read("README.md"), "A calculator\nmore\n");
}
