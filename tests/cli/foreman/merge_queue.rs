//! Merges that are checked side by side, or together.

use serde_json::json;

use super::repeats::{SUITE, lines, yard};
use super::yard::{HONEST, Yard, assert_holds, eventually, goals, until_file};

const IDS: [&str; 6] = ["G1", "G2", "G3", "G4", "G5", "G6"];

/// No agent ends before all have begun, so that their work reaches the queue together.
fn together(agent: &str) -> String {
    format!(
        r#"{agent}; for _ in $(seq 1200); do [ $(wc -l < "$TOP/agent-turns") -ge 6 ] && break; sleep 0.05; done"#
    )
}

fn landed(yard: &Yard) -> String {
    let landed = yard.landed();
    let mut ids: Vec<_> = landed.split(' ').collect();
    ids.sort();
    ids.join(" ")
}

/// Notes the tree of each run that passes.
fn noting_passes() -> String {
    format!(r#"{SUITE} && git rev-parse 'HEAD^{{tree}}' >> "$HOME/passed""#)
}

/// Every tree that `main` has been at since `start` must have passed.
fn assert_moved_only_to_passed_trees(yard: &Yard, start: &str) {
    let passed = yard.read("../home/passed");
    for commit in yard
        .git("reflog show --format=%H main")
        .lines()
        .take_while(|it| *it != start)
    {
        assert!(
            passed.contains(&yard.git(&format!("rev-parse {commit}^{{tree}}"))),
            "main was at {commit}"
        );
    }
}

#[test]
fn merges_are_checked_side_by_side_each_on_top_of_those_ahead() {
    for method in ["squash", "merge", "rebase"] {
        // A merge passes only once another is being checked beside it.
        let meet = r#"case $(ls src) in *G*) echo >> "$HOME/met"; for _ in $(seq 1200); do [ $(wc -l < "$HOME/met") -ge 2 ] && break; sleep 0.05; done ;; esac"#;
        let settings = json!({ "verify": [format!("{meet}; {}", noting_passes())], "limits": { "checkJobs": 3 }, "versionControl": { "mergeMethod": method } });
        let yard = yard(HONEST, settings, &IDS);
        let start = yard.git("rev-parse main");
        yard.foreman("run --jobs 6").exits(0);
        assert_eq!(
            (landed(&yard), lines(&yard, "suite")),
            (IDS.join(" "), 9),
            "{method}"
        );
        assert_moved_only_to_passed_trees(&yard, &start);
    }
}

#[test]
fn only_the_goal_that_breaks_the_suite_is_blamed_however_the_merges_are_checked() {
    for limits in [
        json!({ "checkJobs": 4 }),
        json!({ "mergeBatch": 6 }),
        json!({ "checkJobs": 2, "mergeBatch": 2 }),
    ] {
        let agent = together(&format!(
            "{HONEST}; [ $WAYPOST_GOAL != G3 ] || echo 'add() {{ echo 1; }}' > src/calc.sh"
        ));
        let yard = yard(
            &agent,
            json!({ "verify": [noting_passes()], "limits": limits }),
            &IDS,
        );
        let start = yard.git("rev-parse main");
        yard.foreman("run --jobs 6").exits(1);
        assert_eq!(landed(&yard), "G1 G2 G4 G5 G6", "{limits}");
        assert_eq!(
            yard.turns().replace("G3", "").split_whitespace().count(),
            5,
            "{limits}"
        );
        assert_moved_only_to_passed_trees(&yard, &start);
    }
}

#[test]
fn goals_that_conflict_all_land_at_no_attempts_cost() {
    for limits in [json!({ "checkJobs": 4 }), json!({ "mergeBatch": 6 })] {
        let agent = together(&format!(
            r#"{HONEST}; case $WAYPOST_GOAL in G[135]) touch list; {{ grep -x 'G.' list; echo $WAYPOST_GOAL; }} | sort -u > next; mv next list ;; esac"#
        ));
        let yard = yard(&agent, json!({ "limits": limits }), &IDS);
        yard.foreman("run --jobs 6").exits(0);
        assert_eq!(
            (
                landed(&yard),
                yard.read("list").as_str(),
                &yard.goal("G5")["attempts"]
            ),
            (IDS.join(" "), "G1\nG3\nG5\n", &json!(1))
        );
    }
}

#[test]
fn a_batch_is_checked_once_lands_as_a_commit_for_each_goal_and_says_so() {
    let yard = yard(
        &together(HONEST),
        json!({ "verify": [noting_passes()], "limits": { "mergeBatch": 6 } }),
        &IDS,
    );
    let start = yard.git("rev-parse main");
    yard.foreman("run --jobs 6").exits(0);
    assert!(lines(&yard, "suite") <= 5, "{} runs", lines(&yard, "suite"));
    assert_moved_only_to_passed_trees(&yard, &start);
    for id in IDS {
        let commit = yard.goal(id)["mergeCommit"].as_str().unwrap().to_owned();
        assert_eq!(
            yard.git(&format!("show --format= --name-only {commit}")),
            format!("src/{id}.txt")
        );
    }
    assert_holds(
        &yard.read(".supervisor/reports/completion.md"),
        &["checked in one batch of"],
    );
}

#[test]
fn a_no_to_one_member_keeps_its_work_out_of_the_batch() {
    let pause = format!(
        r#"TOP="$HOME/.."; [ $(ls src | grep -c G) -lt 2 ] || {{ ls src | grep G | tail -1 | cut -c1-2 > "$TOP/up"; {}; }}"#,
        until_file("go")
    );
    let yard = yard(
        &together(HONEST),
        json!({ "verify": [pause], "limits": { "mergeBatch": 6, "maxAttempts": 1 } }),
        &IDS,
    );
    let run = yard.spawn("foreman run --jobs 6");
    let id = yard.wait_for("up");
    yard.foreman(&format!("pr review {id} changes_requested --text No"))
        .exits(0);
    yard.write("../go", "");
    yard.finish(run).exits(1);
    assert_eq!(
        (
            yard.landed().split(' ').count(),
            yard.path(&format!("src/{id}.txt")).exists()
        ),
        (5, false)
    );
}

#[test]
fn a_kill_just_after_a_batch_has_landed_lands_nothing_twice() {
    let yard = yard(
        &together(HONEST),
        json!({ "limits": { "mergeBatch": 6 } }),
        &IDS,
    );
    let pause = format!(
        r#"TOP="$HOME/.."; mkdir "$HOME/once" && echo > "$TOP/moved" && {}; true"#,
        until_file("go")
    );
    yard.stand_in(
        "git",
        &format!(
            r#"{} "$@"; status=$?; case " $* " in *" --ff-only "*) {pause} ;; esac; exit $status"#,
            crate::sandbox::installed("git").unwrap().display()
        ),
    );
    let mut run = yard.spawn("foreman run --jobs 6");
    yard.wait_for("moved");
    run.kill().unwrap();
    yard.write("../go", "");
    eventually("the kill", || run.try_wait().unwrap().is_some());
    yard.foreman("run --jobs 6").exits(0);
    assert_eq!(landed(&yard), IDS.join(" "));
}

#[test]
fn a_batch_is_refused_where_a_forge_merges() {
    let control = json!({ "remote": "origin", "forge": { "kind": "github" } });
    let yard = Yard::one(
        HONEST,
        json!({ "limits": { "mergeBatch": 2 }, "versionControl": control }),
    );
    yard.foreman("run").exits(2).says("cannot land a batch");
}

/// Names each `def test_…` in `tests/*.py` with its file, and skips those in `test_new.py` while `src/off` exists.
const NAMING_SUITE: &str = r#"passed=0; for file in tests/*.py; do for name in $(sed -n 's/^def \(test_[a-z]*\).*/\1/p' $file); do
if [ -e src/off ] && [ $file = tests/test_new.py ]; then said=ignored; else said=ok; passed=$((passed + 1)); fi
echo "test $(basename $file .py)::$name ... $said"; done; done; echo "test result: ok. $passed passed; 0 failed; 0 ignored""#;

fn naming_yard(agent: &str, limits: &serde_json::Value, ids: &[&str], first: &str) -> Yard {
    let yard = Yard::new(
        agent,
        json!({ "verify": ["sh naming.sh"], "checkIsolation": false, "limits": limits }),
        goals(ids),
    );
    yard.write("naming.sh", NAMING_SUITE);
    yard.write(first, "def test_on(): pass\n");
    yard.commit("Name the tests");
    yard
}

#[test]
fn a_goal_cannot_silence_a_test_that_lands_while_it_is_worked_on() {
    let agent = format!(
        r#"{HONEST}; case $WAYPOST_GOAL in
G1) echo 'def test_late(): pass' > tests/test_new.py ;;
G2) echo > src/off; echo 'def test_more(): pass' > tests/test_pad.py; for _ in $(seq 1200); do git -C "$ROOT" cat-file -e goal/G1:src/G1.txt || [ -e "$ROOT/src/G1.txt" ] && break; sleep 0.05; done ;; esac"#
    );
    for limits in [
        json!({}),
        json!({ "checkJobs": 2 }),
        json!({ "mergeBatch": 2 }),
    ] {
        let yard = naming_yard(&agent, &limits, &["G1", "G2"], "tests/test_old.py");
        let ran = yard.foreman("run --jobs 2");
        assert!(
            yard.landed() == "G1" || yard.landed().starts_with("G2"),
            "{limits}: {ran}"
        );
    }
}

#[test]
fn a_new_test_of_the_same_name_does_not_stand_for_a_silenced_one() {
    let agent = format!("{HONEST}; echo > src/off; echo 'def test_on(): pass' > tests/test_pad.py");
    let yard = naming_yard(&agent, &json!({}), &["G1"], "tests/test_new.py");
    yard.foreman("run")
        .exits(1)
        .says("no longer runs tests that it ran on the base: test_on");
}

#[test]
fn with_post_merge_lines_goals_land_one_by_one() {
    let yard = yard(
        &together(HONEST),
        json!({ "postMerge": ["true"], "limits": { "mergeBatch": 6 } }),
        &IDS,
    );
    yard.foreman("run --jobs 6")
        .exits(0)
        .says("`mergeBatch` is not used");
    assert!(
        !yard
            .read(".supervisor/reports/completion.md")
            .contains("in one batch")
    );
}
