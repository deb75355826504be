//! Repositories as people really keep them, and users who go on working.

use serde_json::json;

use super::yard::{HONEST, Yard, assert_holds, goal, goals};
use crate::sandbox::Sandbox;

#[test]
fn a_base_named_master_under_a_path_with_spaces_and_accents_works_from_a_subfolder() {
    let yard = Yard::without_git(
        Sandbox::named("mon dépôt 仕事"),
        &format!("{HONEST}; echo x > 'src/naïve \"file\".txt'"),
        json!({}),
        goals(&["G1"]),
    );
    yard.git("init --quiet --initial-branch master");
    yard.commit("Start");
    let mut run = yard.waypost_command("foreman run");
    // As inside a hook of another repository.
    yard.run(
        run.current_dir(yard.path("src"))
            .env("GIT_DIR", "/nowhere")
            .env("GIT_INDEX_FILE", "/nowhere/index"),
    )
    .exits(0);
    assert_eq!(
        (
            yard.landed_on("master").as_str(),
            yard.read("src/naïve \"file\".txt").as_str()
        ),
        ("G1", "x\n")
    );
}

#[test]
fn a_hook_that_refuses_is_a_failing_check_even_if_the_agent_skips_it() {
    let agent = format!(
        "{HONEST}; [ $WAYPOST_ATTEMPT = 1 ] && echo x > src/banned || rm src/banned; git add -A; git commit -qm x --no-verify"
    );
    let yard = Yard::one(&agent, json!({}));
    yard.script(
        ".git/hooks/pre-commit",
        "! git diff --cached --name-only | grep -q banned || { echo 'banned file'; exit 1; }",
    );
    yard.foreman("run").exits(0);
    assert_holds(
        &yard.prompt("G1", 2),
        &["a git hook refused the commit", "banned file"],
    );
}

#[test]
fn a_tree_that_a_hook_rewrote_is_verified_before_it_lands() {
    let yard = Yard::one(HONEST, json!({ "limits": { "maxAttempts": 1 } }));
    yard.script(
        ".git/hooks/pre-commit",
        "echo $$ >> src/G1.txt; git add src; echo x > hook.log",
    );
    yard.script(".git/hooks/commit-msg", r#"echo 'Change-Id: I1' >> "$1""#);
    yard.foreman("run").exits(0);
    assert_eq!(
        (
            yard.read("src/G1.txt").lines().count(),
            yard.landed().as_str()
        ),
        (2, "G1")
    );
    assert!(
        yard.git("log -1 --format=%B").contains("Change-Id") && !yard.path("hook.log").exists()
    );

    let yard = Yard::one(HONEST, json!({ "limits": { "maxAttempts": 1 } }));
    yard.script(
        ".git/hooks/pre-commit",
        "echo spoilt > src/G1.txt; git add src",
    );
    yard.foreman("run")
        .exits(1)
        .says("`grep -q G1 src/G1.txt` failed");
}

#[test]
fn on_a_red_base_one_goal_runs_at_a_time_and_the_first_failure_stops_the_run() {
    let mend = r#"[ -f "$TOP/can" ] && echo 'add() { echo $(($1 + $2)); }' > src/calc.sh"#;
    let yard = Yard::new(
        &format!("{HONEST}; {mend}"),
        json!({ "limits": { "maxAttempts": 1, "jobs": 2 } }),
        goals(&["G1", "G2"]),
    );
    yard.write("src/calc.sh", "add() { echo 1; }\n");
    yard.commit("Break");

    yard.foreman("run").exits(1).says("The base is already red");
    assert_eq!(yard.turns(), "G1");
    assert_holds(&yard.prompt("G1", 1), &["The base is already red"]);

    yard.write("../can", "");
    yard.foreman("retry G1").exits(0);
    yard.foreman("run").exits(0);
}

#[test]
fn a_broken_environment_stops_the_run_before_any_agent_is_paid() {
    for settings in [
        json!({ "setup": ["exit 1"] }),
        json!({ "verify": ["no-such-runner"] }),
    ] {
        let yard = Yard::one(HONEST, settings);
        yard.foreman("run")
            .exits(2)
            .says("the environment is broken")
            .says("belongs to the goal that makes it");
        assert_eq!(yard.turns(), "");
    }
}

#[test]
fn what_checks_leave_is_neither_counted_nor_committed() {
    let messy = "echo $$ > coverage.out; echo $$ >> README.md; mkdir -p src/__pycache__; echo x > src/__pycache__/a.pyc";
    let listed = vec![
        goal("G1", json!({ "allowedPaths": ["src/"] })),
        goal("G2", json!({ "verify": ["true"] })),
    ];
    let agent = format!("{messy}; [ $WAYPOST_GOAL = G1 ] && {HONEST} || git checkout -q README.md");
    let yard = Yard::new(
        &agent,
        json!({ "verify": [messy], "limits": { "maxAttempts": 1 } }),
        listed,
    );

    yard.foreman("run").exits(1).says("no change was made");

    assert_eq!(
        (
            yard.landed().as_str(),
            yard.git("diff --name-only main~ main").as_str()
        ),
        ("G1", "src/G1.txt")
    );
    assert_holds(&yard.prompt("G1", 1), &["`coverage.out`"]);
    assert_holds(
        &yard.read(".supervisor/run/report.html"),
        &["coverage.out", "src/__pycache__"],
    );
}

#[test]
fn an_ignored_deliverable_that_checks_make_must_be_there_but_is_not_committed() {
    for (line, status) in [
        ("mkdir -p build; cp src/G1.txt build/out", 0),
        ("test -f src/G1.txt", 1),
    ] {
        let made = goal(
            "G1",
            json!({ "verify": [line], "deliverables": ["build/out"] }),
        );
        let yard = Yard::new(
            HONEST,
            json!({ "limits": { "maxAttempts": 1 } }),
            vec![made],
        );
        yard.foreman("run").exits(status);
        assert_eq!(yard.git("ls-files build"), "");
    }
}

#[test]
fn a_deliverable_that_checks_made_is_kept_but_not_a_lockfile_that_setup_made() {
    let settings = json!({ "setup": ["ls src > Cargo.lock"], "limits": { "maxAttempts": 1 } });
    let made = goal(
        "G1",
        json!({ "verify": ["cp src/G1.txt out.txt"], "deliverables": ["out.txt"] }),
    );
    let yard = Yard::new(
        &format!("[ $WAYPOST_GOAL = G2 ] || {HONEST}"),
        settings.clone(),
        vec![made],
    );
    yard.foreman("run")
        .exits(0)
        .says("`Cargo.lock` is left out");
    assert_eq!(
        yard.git("diff --name-only main~ main"),
        "out.txt\nsrc/G1.txt"
    );

    let idle = Yard::new(
        "true",
        settings,
        vec![goal("G1", json!({ "verify": ["true"] }))],
    );
    idle.foreman("run").exits(1).says("no change was made");
}

#[test]
fn a_commit_that_the_user_makes_meanwhile_is_merged_with() {
    let yard = Yard::one(
        &format!(
            r#"cd "$ROOT"; echo x > mine; git add mine; git commit -qm Mine; cd - ; git merge -q main; {HONEST}"#
        ),
        json!({}),
    );
    yard.foreman("run").exits(0);
    assert_eq!(yard.git("log --format=%s"), "G1: Write G1\nMine\nStart");
}

#[test]
fn an_edit_in_the_way_makes_the_goal_wait_and_is_never_touched() {
    let yard = Yard::one(&format!("{HONEST}; echo more >> README.md"), json!({}));
    yard.git("config merge.autoStash true");
    yard.write("README.md", "Mine\n");

    yard.foreman("run")
        .exits(3)
        .says("uncommitted changes are in the way: README.md");
    assert_eq!(
        (
            yard.read("README.md").as_str(),
            yard.landed().as_str(),
            yard.git("stash list").as_str()
        ),
        ("Mine\n", "", "")
    );

    yard.git("checkout README.md");
    yard.foreman("run").exits(0);
    assert_eq!(yard.turns(), "G1");
}

#[test]
fn an_ignored_file_of_the_users_is_not_overwritten() {
    let yard = Yard::new(
        &format!("{HONEST}; echo theirs > .env; git add -f .env"),
        json!({}),
        vec![goal("G1", json!({ "deliverables": [".env"] }))],
    );
    yard.write(".env", "mine\n");
    yard.foreman("run").exits(3).says(".env");
    assert_eq!(yard.read(".env"), "mine\n");
}

#[test]
fn anothers_lock_or_an_unfinished_merge_makes_the_goal_wait() {
    let yard = Yard::one(HONEST, json!({}));
    for (sign, cause) in [
        (".git/index.lock", "another git holds"),
        (".git/MERGE_HEAD", "is unfinished"),
    ] {
        yard.write(sign, "");
        yard.foreman("run").exits(3).says(cause);
        std::fs::remove_file(yard.path(sign)).unwrap();
    }
    yard.foreman("run").exits(0);
}

#[test]
fn where_the_user_switches_branch_only_the_bases_ref_moves() {
    let yard = Yard::new(
        &format!(r#"git -C "$ROOT" switch -qc side; {HONEST}"#),
        json!({}),
        goals(&["G1", "G2"]),
    );
    yard.foreman("run --goal G1").exits(0);
    yard.foreman("run").exits(0);
    assert_eq!(
        (yard.landed().as_str(), yard.landed_on("side").as_str()),
        ("G1 G2", "")
    );
    assert_eq!(
        (
            yard.git("status --porcelain").as_str(),
            yard.path("src/G1.txt").exists()
        ),
        ("", false)
    );
}

#[test]
fn what_the_user_takes_out_of_the_base_meanwhile_does_not_come_back() {
    let amend = r#"git -C "$ROOT" rm -q secret.txt; git -C "$ROOT" commit -q --amend --allow-empty -m Amended"#;
    let in_agent = Yard::one(&format!("{HONEST}; {amend}"), json!({}));
    let in_review = Yard::one(HONEST, json!({ "reviewer": { "command": ["reviewer"] } }));
    in_review.agent(
        "reviewer",
        &format!(r#"{amend}; echo '{{"verdict": "approve"}}' > "$WAYPOST_RESULT_FILE""#)
            .replace("txt;", "txt &&"),
    );
    for yard in [in_agent, in_review] {
        yard.write("secret.txt", "x\n");
        yard.commit("Oops");
        yard.foreman("run").exits(0);
        assert_eq!(
            (
                yard.git("diff --name-only main~ main").as_str(),
                yard.turns().as_str()
            ),
            ("src/G1.txt", "G1")
        );
    }
}

#[test]
fn a_goal_in_flight_goes_on_after_the_repository_has_moved() {
    let yard = Yard::one(HONEST, json!({ "permissions": "ask" }));
    yard.foreman("run").exits(3);
    yard.run(yard.command("cp").args(["-R", ".", "../moved"]))
        .exits(0);
    yard.foreman("pr review G1 approve --root ../moved")
        .exits(0);
    yard.foreman("run --root ../moved").exits(0);
}
