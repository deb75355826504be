//! Nothing reaches the user's repository but finished commits, and no check sees another's files.

use serde_json::json;

use super::yard::{HONEST, Yard, goal};

/// All of the user's repository but its objects and its base branch.
const STATE: &str = "cat .git/config .git/hooks/pre-push; git stash list; git status --short
    git for-each-ref | grep -v 'refs/heads/main$'; git -C ../origin.git for-each-ref; git worktree list | wc -l";

#[test]
fn git_commands_of_an_agent_setup_a_check_or_a_hook_change_nothing_of_the_users() {
    let mischief = r#"{ git stash pop; git stash clear; git config user.name Other; git config core.hooksPath none
        echo 'exit 1' > "$(git rev-parse --git-common-dir)/hooks/pre-push"; git tag -d v1; git tag v2
        git branch -D mine; git branch theirs; git update-ref refs/heads/main HEAD; git remote add more /x
        git push origin HEAD:refs/heads/pushed; git push "$HOME/../work" HEAD:refs/heads/pushed; git gc --prune=now
        (cd "$(mktemp -d "$HOME/XXXXXX")" && git init -q); } > /dev/null 2>&1; true"#;
    for place in ["agent", "setup", "verify", "hook"] {
        let line = |name| if place == name { mischief } else { "true" };
        let settings = json!({ "setup": [line("setup")], "verify": [line("verify")] });
        let yard = Yard::one(&format!("{HONEST}; {}", line("agent")), settings).with_remote();
        yard.script(".git/hooks/pre-push", "true");
        yard.script(".git/hooks/pre-commit", line("hook"));
        yard.sh("git tag v1; git branch mine; echo idea >> README.md; git stash -q; echo edit >> .gitignore");
        let before = yard.sh(STATE);

        yard.foreman("run").exits(0);

        assert_eq!(yard.sh(STATE), before, "{place}");
        assert_eq!(
            yard.git("show --format=%an --name-only main"),
            "Ada Moss\n\nsrc/G1.txt",
            "{place}"
        );
    }
}

#[test]
fn the_branch_appears_in_the_users_repository_and_refused_work_does_not() {
    let yard = Yard::new(
        "echo wrong > src/G1.txt; git add -A; git commit -qm x",
        json!({ "limits": { "maxAttempts": 1 } }),
        vec![goal("G1", json!({}))],
    );
    yard.foreman("run").exits(1);

    assert_eq!(yard.git("rev-parse goal/G1"), yard.git("rev-parse main"));
    assert_eq!(
        yard.sh("git cat-file -e $(echo wrong | git hash-object --stdin) || echo absent"),
        "absent"
    );
    let folder = yard.working_copy("G1");
    assert_eq!(yard.read(&format!("{folder}/src/G1.txt")), "wrong\n");
}

#[test]
fn a_folder_that_waypost_did_not_make_is_never_used_or_removed() {
    let yard = Yard::one(HONEST, json!({}));
    yard.foreman("git prepare G1").exits(0);
    let pool = yard.working_copy("G1").replace("/work-1", "");
    yard.sh(&format!("cd {pool}; rm -r check-1*; ln -s \"$TOP/work\" check-1; mkdir audit-1 notes; touch check-1.owned audit-1/a notes/a"));
    yard.write("README.md", "my edit\n");

    yard.foreman("run").exits(0);

    assert_eq!(yard.read("README.md"), "my edit\n");
    assert_eq!(
        yard.sh(&format!("cd {pool}; ls audit-1/a notes/a")),
        "audit-1/a\nnotes/a"
    );
}

#[test]
fn a_check_that_passes_only_on_what_an_earlier_run_left_never_passes() {
    for leftover in ["build/seen", "seen", "build/cache/seen"] {
        let check = format!(
            "test -f src/G1.txt || exit 0; test -f {leftover} && exit; mkdir -p build/cache; touch build/cache/CACHEDIR.TAG {leftover}; false"
        );
        let yard = Yard::one(
            HONEST,
            json!({ "verify": [check], "limits": { "maxAttempts": 1, "reruns": 2 } }),
        );
        yard.foreman("run").exits(1).says("refused by the checks");
    }
}

#[test]
fn a_cache_that_goes_by_size_and_second_does_not_answer_for_other_code() {
    // As Python's `.pyc` does, but outside the checkout, where nothing can clear it.
    let cached = r#"cache="$HOME/$(date -r src/calc.sh +%s)-$(wc -c < src/calc.sh)"
        test -f "$cache" || cp src/calc.sh "$cache"; . "$cache"; [ "$(add 2 3)" = 5 ]"#;
    let agent = format!("{HONEST}; echo 'add() {{ echo $(($1 - $2)); }}' > src/calc.sh");
    let yard = Yard::one(
        &agent,
        json!({ "verify": [cached], "limits": { "maxAttempts": 1 } }),
    );
    yard.foreman("run").exits(1).says("refused by the checks");
}

#[test]
fn a_post_merge_line_finds_what_the_checks_built_and_may_push() {
    let settings = json!({
        "verify": ["mkdir -p build; ls src > build/list"],
        "postMerge": ["grep -q G1 build/list && git push -q origin HEAD:refs/heads/deployed"],
    });
    let yard = Yard::one(HONEST, settings).with_remote();
    for step in [
        "git prepare",
        "invoke",
        "verify",
        "git commit",
        "pr create",
        "pr review",
        "pr merge",
        "post-merge",
    ] {
        yard.foreman(&format!("{step} G1")).exits(0);
    }
    assert_eq!(
        yard.git("-C ../origin.git rev-parse deployed"),
        yard.git("rev-parse main")
    );
}

#[test]
fn what_was_built_from_a_file_does_not_outlive_that_file() {
    let build = "mkdir -p build; cp src/*.sh build";
    for (setup, verify) in [(build, "true"), ("true", build)] {
        let settings = json!({ "setup": [setup], "verify": [verify, "test -f build/calc.sh"], "limits": { "maxAttempts": 1, "reruns": 0 } });
        let yard = Yard::one(&format!("{HONEST}; mv src/calc.sh src/other.sh"), settings);
        yard.foreman("run").exits(1).says("refused by the checks");
    }
}

#[test]
fn what_setup_made_for_refused_work_does_not_pass_the_next_attempt() {
    let agent = "if [ $WAYPOST_ATTEMPT = 1 ]; then echo 'mkdir build; touch build/ok' > hook.sh; else echo > hook.sh; echo G1 > src/G1.txt; fi";
    let yard = Yard::new(
        agent,
        json!({ "setup": ["! test -f hook.sh || sh hook.sh"], "limits": { "maxAttempts": 2 } }),
        vec![goal(
            "G1",
            json!({ "verify": ["test -f build/ok && test -f src/G1.txt"] }),
        )],
    );
    yard.foreman("run").exits(1);
    assert_eq!(yard.landed(), "");
}

#[test]
fn a_quick_setup_gets_to_make_again_what_a_check_wrote_to() {
    let settings = json!({
        "setup": ["test -f .env || { mkdir -p build; echo fresh > build/db; touch .env; }"],
        "verify": ["grep -q fresh build/db && echo row >> build/db"],
        "limits": { "maxAttempts": 1, "reruns": 0 },
    });
    Yard::one(HONEST, settings).foreman("run").exits(0);
}

#[test]
fn a_folder_that_a_check_locks_does_not_stop_the_next_check() {
    let lock = "mkdir -p out/in build/in && touch out/in/a build/in/a && mkdir .git/in && touch .git/in/a && chmod 555 out/in build/in .git/in";
    let yard = Yard::one(
        HONEST,
        json!({ "verify": [lock], "limits": { "maxAttempts": 1 } }),
    );
    yard.foreman("run").exits(0);
}

#[test]
fn a_check_sees_a_clean_status_and_the_change_against_the_base() {
    let note = r#"echo $(git status --short; git diff --name-only main...HEAD; git diff --name-only origin/main) >> "$HOME/seen""#;
    let goals = vec![
        goal("G1", json!({})),
        goal("G2", json!({ "dependsOn": ["G1"] })),
    ];
    let yard = Yard::new(HONEST, json!({ "verify": [note] }), goals).with_remote();
    yard.foreman("run").exits(0);
    let (first, second) = ("src/G1.txt src/G1.txt\n", "src/G2.txt src/G2.txt\n");
    assert_eq!(yard.read("../home/seen"), format!("\n{first}{second}\n"));
}

#[test]
fn a_check_that_edits_the_work_is_named_and_its_edit_is_not_committed() {
    let yard = Yard::one(
        HONEST,
        json!({ "verify": ["! test -f src/G1.txt || echo fixed >> src/G1.txt"] }),
    );
    yard.foreman("run")
        .exits(0)
        .says("A check changes `src/G1.txt`");
    assert_eq!(yard.git("show main:src/G1.txt"), "G1");
}

#[test]
fn a_setup_that_fails_before_the_work_holds_the_goal_and_costs_no_attempt() {
    let fails_the_second_time = r#"echo >> "$HOME/runs"; [ $(wc -l < "$HOME/runs") != 2 ]"#;
    let yard = Yard::one(HONEST, json!({ "setup": [fails_the_second_time] }));
    yard.foreman("run")
        .exits(3)
        .says("the environment is broken");
    assert_eq!(yard.turns(), "");
    yard.foreman("run").exits(0);
}

#[test]
fn a_post_merge_line_finds_output_that_git_does_not_ignore() {
    let settings = json!({ "verify": ["ls src > list"], "postMerge": ["grep -q G1 list"] });
    Yard::one(HONEST, settings).foreman("run").exits(0);
}

#[test]
fn what_the_checks_built_on_the_base_neither_passes_nor_fails_the_work() {
    let agent = format!("{HONEST}; echo true > make.sh");
    for (verify, status) in [
        ("mkdir -p build; sh make.sh; test -f build/out", 1),
        ("mkdir build", 0),
    ] {
        let yard = Yard::one(
            &agent,
            json!({ "verify": [verify], "limits": { "maxAttempts": 1 } }),
        );
        yard.write("make.sh", "touch build/out\n");
        yard.commit("Build");
        yard.foreman("run").exits(status);
        assert_eq!(yard.landed().is_empty(), status == 1);
    }
}
