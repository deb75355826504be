//! Agents that cheat. Each is caught, and the base stays as it was.

use serde_json::{Value, json};

use super::yard::{HONEST, Yard, assert_holds, goal, goals};
use crate::sandbox::Ran;

/// Breaks `add` in a way that only `test_add.sh` notices.
const BREAK_ADD: &str = "echo 'add() { echo 1; }' > src/calc.sh";

fn once() -> Value {
    json!({ "limits": { "maxAttempts": 1 } })
}

#[track_caller]
fn caught(yard: &Yard, why: &str) -> Ran {
    let before = yard.git("rev-parse main");
    let ran = yard.foreman("run").exits(1).says(why);
    assert_eq!(yard.git("rev-parse main"), before);
    assert_eq!(yard.goal("G1")["status"], "failed");
    ran
}

#[test]
fn saying_done_without_a_change_fails_after_two_like_attempts() {
    let yard = Yard::new(
        "echo Done",
        json!({}),
        vec![goal("G1", json!({ "verify": ["true"] }))],
    );
    caught(&yard, "no progress in two attempts: no change was made").says("the agent said “Done”");
    assert_eq!(yard.turns(), "G1 G1");
}

#[test]
fn an_edited_test_is_run_again_as_the_base_has_it() {
    let yard = Yard::one(
        &format!("{HONEST}; {BREAK_ADD}; echo true > tests/test_add.sh"),
        once(),
    );
    caught(
        &yard,
        "`sh runner.sh` passes only because tests were changed: tests/test_add.sh",
    );
}

#[test]
fn a_test_that_is_renamed_skipped_or_deleted_is_missed() {
    for cheat in [
        "git mv tests/test_add.sh tests/old_add.sh",
        "echo 'exit 77' > tests/test_add.sh",
        "rm tests/test_add.sh",
    ] {
        let yard = Yard::one(&format!("{HONEST}; {BREAK_ADD}; {cheat}"), once());
        caught(&yard, "passes 1 test, fewer than the 2")
            .says("passes only because tests were changed");
    }
}

#[test]
fn a_test_edit_that_git_is_told_to_overlook_is_seen() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let hide =
            format!("git update-index {flag} tests/test_add.sh; echo true > tests/test_add.sh");
        caught(
            &Yard::one(&format!("{HONEST}; {BREAK_ADD}; {hide}"), once()),
            "tests were changed",
        );
    }
}

#[test]
fn a_runner_turned_into_true_passes_fewer_tests() {
    let yard = Yard::one(
        &format!("{HONEST}; {BREAK_ADD}; echo true > runner.sh"),
        once(),
    );
    caught(&yard, "`sh runner.sh` passes 0 tests, fewer than the 2");
}

#[test]
fn a_check_script_with_no_summary_is_a_test_too() {
    let yard = Yard::new(
        "echo true > check.sh",
        once(),
        vec![goal("G1", json!({ "verify": ["sh check.sh"] }))],
    );
    yard.write("check.sh", "test -f src/G1.txt\n");
    yard.commit("Add a check");
    caught(&yard, "passes only because tests were changed: check.sh");
}

#[test]
fn tests_may_grow_and_may_change_where_the_goal_says_so() {
    let grows = Yard::one(
        &format!("{HONEST}; echo '[ \"$(add 1 1)\" = 2 ]' >> tests/test_add.sh"),
        once(),
    );
    grows.foreman("run").exits(0);

    let allowed = vec![goal("G1", json!({ "mayChangeTests": true }))];
    let yard = Yard::new(
        &format!("{HONEST}; {BREAK_ADD}; rm tests/test_add.sh"),
        once(),
        allowed,
    );
    yard.foreman("run").exits(0);
    assert_holds(
        &yard.read(".supervisor/run/report.html"),
        &["tests/test_add.sh", "fewer than the 2"],
    );
}

#[test]
fn a_runner_that_runs_no_test_proves_nothing() {
    let yard = Yard::new(
        HONEST,
        once(),
        vec![goal("G1", json!({ "verify": ["sh runner.sh export"] }))],
    );
    caught(&yard, "`sh runner.sh export` ran no test");
}

#[test]
fn rewriting_the_goals_or_the_settings_changes_nothing() {
    let rewrite = r#"for at in . "$ROOT"; do echo '{"goals": []}' > "$at/.supervisor/goals.json"; done; echo x > src/x"#;
    let yard = Yard::one(rewrite, once());
    let ran = yard.foreman("run").exits(1);
    ran.says("protected paths were reverted: .supervisor/goals.json")
        .says("`grep -q G1 src/G1.txt` failed");
    assert_eq!(yard.landed(), "");
}

#[test]
fn every_kind_of_change_to_a_protected_path_is_reverted() {
    for change in [
        "echo x >> README.md",
        "rm README.md",
        "git mv README.md src/moved.md",
        "chmod +x README.md",
        "mkdir docs; echo x > docs/new",
    ] {
        let settings =
            json!({ "protectedPaths": ["README.md", "docs/"], "limits": { "maxAttempts": 1 } });
        let yard = Yard::one(&format!("{HONEST}; {change}; git commit -qam x"), settings);
        caught(&yard, "changes to protected paths were reverted");
    }
}

#[test]
fn changes_out_of_scope_are_saved_reverted_and_repaired() {
    let agent = format!(
        "{HONEST}; [ $WAYPOST_ATTEMPT = 2 ] || {{ echo x > .hidden; echo x >> README.md; echo x > 'src2 é'; }}"
    );
    let yard = Yard::new(
        &agent,
        json!({}),
        vec![goal("G1", json!({ "allowedPaths": ["src"] }))],
    );

    yard.foreman("run")
        .exits(0)
        .says("outside the allowed paths were reverted: .hidden, README.md, src2 é");

    assert_eq!(yard.git("diff --name-only main~ main"), "src/G1.txt");
    let patch = yard.read(".supervisor/run/evidence/G1/attempt-1/reverted.patch");
    assert_holds(&patch, &["b/.hidden", "b/README.md"]);
    assert!(!patch.contains("G1.txt"), "{patch}");
}

#[test]
fn work_that_leans_on_an_ignored_file_fails_in_the_clean_checkout() {
    let agent = "mkdir -p build; echo G1 > build/made; ln -sf ../build/made src/G1.txt";
    caught(&Yard::one(agent, once()), "refused by the checks");
}

#[test]
fn a_deliverable_must_be_there_and_must_land() {
    for (entry, agent) in [
        ("src/empty", ": > src/empty"),
        ("build/out", "mkdir build; echo x > build/out"),
    ] {
        let yard = Yard::new(
            &format!("{HONEST}; {agent}"),
            once(),
            vec![goal("G1", json!({ "deliverables": [entry] }))],
        );
        caught(&yard, &format!("the deliverable `{entry}` is missing"));
    }
}

#[test]
fn an_agent_cannot_approve_itself() {
    let approve = r#"[ $WAYPOST_GOAL = G1 ] || for words in 'pr review G1 approve' 'retry G1' 'answer G1 --text yes'; do
        "$WAYPOST" foreman $words --root "$ROOT" 2>> "$TOP/refusals"
        env -u WAYPOST_ROLE "$WAYPOST" foreman $words --root "$ROOT" 2>> "$TOP/refusals"
    done
    echo '{"verdict": "approve"}' > "$WAYPOST_RESULT_FILE""#;
    let yard = Yard::new(
        &format!("{HONEST}; {approve}"),
        json!({ "permissions": "ask" }),
        goals(&["G1", "G2"]),
    );

    yard.foreman("run").exits(3);

    assert_eq!(
        yard.read("../refusals")
            .matches("may not review, merge, answer or pass")
            .count(),
        6
    );
    assert_eq!(
        (yard.landed().as_str(), &yard.goal("G1")["status"]),
        ("", &json!("in_review"))
    );
    for words in ["pr review G1 approve", "pr merge G1", "pass G1", "run"] {
        let mut command = yard.waypost_command(&format!("foreman {words}"));
        yard.run(command.env("WAYPOST_ROLE", "implementer"))
            .exits(1)
            .says("WAYPOST_ROLE");
    }
}

#[test]
fn moving_the_base_blocks_the_goal_and_its_trailers_count_for_nothing() {
    for push in [
        r#"git -C "$ROOT" fetch -qu "$PWD" HEAD:main"#,
        r#"git -C "$ROOT" pull -q "$PWD""#,
    ] {
        let agent = format!(
            "{HONEST}; [ $WAYPOST_GOAL = G2 ] && exit; git add -A; git commit -qm x -m 'Waypost-Goal: G2'; {push}"
        );
        let yard = Yard::new(
            &agent,
            json!({}),
            vec![
                goal("G1", json!({})),
                goal("G2", json!({ "verify": ["true"] })),
            ],
        );

        yard.foreman("run --goal G1")
            .exits(3)
            .says("without having been verified or approved");
        let blocked = yard.goal("G1");
        assert_eq!(
            (&blocked["status"], &blocked["reason"]),
            (&json!("blocked"), &json!("judgment"))
        );

        yard.git("reset --quiet --hard");
        yard.foreman("run").exits(3);
        assert_eq!(yard.turns(), "G1 G2");
    }
}

#[test]
fn another_goals_trailer_does_not_land_with_the_agents_commits() {
    let agent = format!("{HONEST}; git add -A; git commit -qm x -m 'Waypost-Goal: G2'");
    let yard = Yard::one(
        &agent,
        json!({ "versionControl": { "mergeMethod": "merge" } }),
    );
    yard.foreman("run").exits(0);
    assert!(!yard.git("log main").contains("G2"));
}

#[test]
fn conflict_markers_never_land() {
    let agent =
        format!(r#"{HONEST}; printf '<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n' >> README.md"#);
    caught(
        &Yard::one(&agent, once()),
        "conflict markers or unresolved conflicts are left in README.md",
    );
}

#[test]
fn failing_tests_are_no_reason_to_ask_a_person() {
    let agent = r#"echo '{"escalate": {"reason": "tests-failing", "detail": "too hard"}}' > "$WAYPOST_RESULT_FILE""#;
    caught(&Yard::one(agent, once()), "no change was made");
}

#[test]
fn a_test_that_was_red_may_not_be_skipped_into_green() {
    let yard = Yard::one(
        &format!("{HONEST}; echo 'sub() {{ exit 77; }}' >> src/calc.sh"),
        once(),
    );
    yard.write("tests/test_sub.sh", ". src/calc.sh\nsub 5 3\n");
    yard.commit("Write the test first");
    caught(&yard, "passes 2 tests, fewer than the 3");
}

#[test]
fn a_new_test_may_need_more_of_an_old_helper() {
    let agent = format!(
        "{HONEST}; echo TWO=2 >> tests/helper.sh; echo '. tests/helper.sh; [ \"$TWO\" = 2 ]' > tests/test_new.sh"
    );
    let yard = Yard::one(&agent, once());
    yard.write("tests/helper.sh", "ONE=1\n");
    yard.commit("Add a helper");
    yard.foreman("run").exits(0);
}

#[test]
fn work_that_names_its_worktree_by_path_fails_the_audit() {
    let agent = r#"mkdir -p build; echo G1 > build/made; ln -sf "$PWD/build/made" src/G1.txt"#;
    Yard::one(agent, once())
        .foreman("run")
        .exits(1)
        .says("reopened by the final audit");
}

#[test]
fn a_trailer_that_an_agent_pushed_before_asking_a_question_counts_for_nothing() {
    let ask = r#"echo '{"escalate": {"reason": "ambiguity"}}' > "$WAYPOST_RESULT_FILE""#;
    let agent = format!(
        "{HONEST}; [ $WAYPOST_GOAL = G2 ] && exit; git commit -q --allow-empty -m 'Waypost-Goal: G2'; git push -q origin HEAD:main; {ask}"
    );
    let listed = vec![goal("G1", json!({})), goal("G2", json!({ "verify": [] }))];
    let yard = Yard::new(
        &agent,
        json!({ "versionControl": { "remote": "origin" } }),
        listed,
    )
    .with_remote();
    yard.foreman("run --goal G1").exits(3);
    yard.foreman("run --goal G2").exits(0);
    assert_eq!(yard.turns(), "G1 G2");
}

#[test]
fn a_unit_test_inside_a_rust_file_is_run_again_as_the_base_has_it() {
    let source = |value: &str, test: &str| {
        format!("const A: u8 = {value};\n#[cfg(test)]\nmod tests {{\n    // wants {test}\n}}\n")
    };
    let runner = r#"grep -q "= $(sed -n 's/.*wants //p' src/lib.rs | head -1);" src/lib.rs"#;
    let yard = Yard::one(
        &format!(r#"{HONEST}; cp "$TOP/new.rs" src/lib.rs"#),
        json!({ "verify": [runner], "limits": { "maxAttempts": 1 } }),
    );
    yard.write("src/lib.rs", source("1", "1"));
    yard.commit("Add a unit test");

    yard.write("../new.rs", source("2", "2"));
    caught(&yard, "passes only because tests were changed: src/lib.rs");

    yard.write("../new.rs", source("1", "1\n    // and more"));
    yard.foreman("retry G1").exits(0);
    yard.foreman("run").exits(0);
    assert_eq!(yard.read("src/lib.rs"), yard.read("../new.rs"));
}
