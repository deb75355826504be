//! Whole runs: order, repair, limits and the final audit.

use serde_json::json;

use super::yard::{HONEST, Yard, assert_holds, goal, goals, until_file};

#[test]
fn goals_land_in_order_and_leave_nothing_behind() {
    let yard = Yard::new(
        HONEST,
        json!({}),
        vec![
            goal("G2", json!({ "dependsOn": ["g1"] })),
            goal("G1", json!({})),
        ],
    );
    yard.write("README.md", "An edit of the user's\n");

    yard.foreman("run").exits(0).says("2 of 2 goals passed.");

    assert_eq!(yard.landed(), "G1 G2");
    assert_eq!(yard.git("status --porcelain"), " M README.md");
    assert_eq!(yard.git("branch --format=%(refname:short)"), "main");
    assert_eq!(yard.git("worktree list").lines().count(), 1);
    let second = yard.goal("G2");
    assert_eq!(
        (&second["status"], &second["attempts"], &second["pr"]),
        (&json!("passed"), &json!(1), &json!(2))
    );
    assert_eq!(second["mergeCommit"], yard.git("rev-parse main"));
    assert_holds(
        &yard.read(".supervisor/reports/completion.md"),
        &["G2 Write G2: passed", "`sh runner.sh` passed"],
    );
    assert_holds(&yard.read(".supervisor/run/report.html"), &["Write G2"]);

    yard.foreman("run").exits(0);
    assert_eq!(yard.turns(), "G1 G2");
}

#[test]
fn a_repair_gets_the_evidence_on_the_same_branch() {
    let agent = format!(
        r#"[ "$WAYPOST_ATTEMPT" = 1 ] && echo 'add() {{ echo 1; }}' > src/calc.sh || git checkout -q HEAD -- src/calc.sh; {HONEST}"#
    );
    let yard = Yard::one(
        &agent,
        json!({ "frozenDecisions": ["No new dependency."], "sources": ["README.md"] }),
    );
    yard.write("README.md", "Not committed yet\n");

    yard.foreman("run").exits(0);

    assert_holds(
        &yard.prompt("G1", 2),
        &[
            "`sh runner.sh` failed with exit 1",
            "FAIL tests/test_add.sh",
            "No new dependency.",
            "`README.md` has uncommitted changes",
        ],
    );
    assert_eq!(
        yard.read(".supervisor/prompts/G1/sources/README.md"),
        "Not committed yet\n"
    );
    assert_eq!(yard.goal("G1")["attempts"], 2);
}

#[test]
fn urgent_goals_and_long_chains_start_first() {
    let listed = vec![
        goal("loose", json!({})),
        goal("chain1", json!({})),
        goal("chain2", json!({ "dependsOn": ["chain1"] })),
        goal("needed", json!({ "priority": "P5" })),
        goal(
            "urgent",
            json!({ "priority": "P0", "dependsOn": ["needed"] }),
        ),
        goal("later", json!({ "priority": "P2" })),
    ];
    let yard = Yard::new(HONEST, json!({ "stopPriority": "P1" }), listed);

    let order = yard.foreman("run --dry-run --json").exits(0).json();
    let order: Vec<_> = order["goals"]
        .as_array()
        .unwrap()
        .iter()
        .map(|goal| goal["id"].as_str().unwrap())
        .collect();
    assert_eq!(order.join(" "), "needed urgent chain1 loose chain2");
    assert!(!yard.path(".supervisor/state.json").exists());

    yard.foreman("run").exits(0);
    assert_eq!(yard.turns(), order.join(" "));
    yard.foreman("run --goal later").exits(0);
    assert_eq!(yard.goal("later")["status"], "passed");
}

#[test]
fn a_failed_goal_holds_back_only_its_dependents_until_it_is_retried() {
    let listed = vec![
        goal("bad", json!({})),
        goal("after", json!({ "dependsOn": ["bad"] })),
        goal("other", json!({})),
    ];
    let agent = format!(r#"[ $WAYPOST_GOAL = bad ] && echo $$ > src/bad.txt || {HONEST}"#);
    let yard = Yard::new(&agent, json!({ "limits": { "maxAttempts": 2 } }), listed);

    yard.foreman("run")
        .exits(1)
        .says("2 attempts spent")
        .says("waypost foreman retry bad");
    yard.foreman("run").exits(1);
    assert_eq!(yard.turns(), "bad bad other");
    yard.foreman("run --goal after")
        .exits(1)
        .says("after depends on bad");

    yard.agent("agent", HONEST);
    yard.foreman("retry bad").exits(0);
    yard.foreman("run").exits(0);
    assert_eq!(yard.landed(), "other bad after");
}

#[test]
fn three_failures_in_a_row_stop_the_run() {
    let yard = Yard::new(
        "true",
        json!({ "limits": { "maxAttempts": 1 } }),
        goals(&["A", "B", "C", "D"]),
    );
    yard.foreman("run")
        .exits(1)
        .says("three goals failed in a row");
    assert_eq!(yard.turns(), "A B C");
}

#[test]
fn at_the_cost_cap_nothing_new_starts_and_the_next_run_counts_afresh() {
    let agent = format!(r#"{HONEST}; echo '{{"costUsd": 0.6}}' > "$WAYPOST_RESULT_FILE""#);
    let yard = Yard::new(
        &agent,
        json!({ "limits": { "maxCostUsd": 1 } }),
        goals(&["A", "B", "C"]),
    );
    yard.foreman("run").exits(3).says("the cost cap of $1.00");
    assert_eq!(yard.landed(), "A B");
    yard.foreman("run").exits(0).says("Agents cost $1.80");
}

#[test]
fn a_run_that_was_killed_keeps_its_cost() {
    let agent = format!(
        r#"[ $WAYPOST_GOAL = B ] && mkdir "$TOP/once" && kill -9 $PPID && exit; {HONEST}; echo '{{"costUsd": 0.6}}' > "$WAYPOST_RESULT_FILE""#
    );
    let yard = Yard::new(
        &agent,
        json!({ "limits": { "maxCostUsd": 1 } }),
        goals(&["A", "B", "C"]),
    );
    assert_eq!(yard.foreman("run").status, None);
    yard.foreman("run").exits(3);
    assert_eq!(yard.landed(), "A B");
}

#[test]
fn at_the_time_cap_nothing_starts() {
    let yard = Yard::one(HONEST, json!({ "limits": { "maxMinutes": 0 } }));
    yard.foreman("run").exits(3).says("the time cap");
    assert_eq!(yard.turns(), "");
}

#[test]
fn a_rate_limit_costs_no_attempt() {
    let yard = Yard::one(
        &format!(r#"mkdir "$TOP/once" && exit 75; {HONEST}"#),
        json!({ "limits": { "maxAttempts": 1 } }),
    );
    yard.foreman("run").exits(0);
    assert_eq!(
        (yard.turns().as_str(), &yard.goal("G1")["attempts"]),
        ("G1 G1", &json!(1))
    );
}

#[test]
fn a_goal_passes_only_after_its_post_merge_check() {
    let agent = format!(r#"{HONEST}; [ $WAYPOST_ATTEMPT = 1 ] || echo ready > src/release.txt"#);
    let yard = Yard::new(
        &agent,
        json!({ "postMerge": ["test -f src/release.txt"] }),
        goals(&["G1"]),
    );

    yard.foreman("run").exits(0).says("failed after the merge");

    let passed = yard.goal("G1");
    assert_eq!(
        (&passed["branch"], &passed["pr"]),
        (&json!("goal/G1-fix1"), &json!(2))
    );
    assert_eq!(yard.git("branch --format=%(refname:short)"), "main");
}

#[test]
fn nothing_else_merges_while_the_base_fails_its_post_merge_check() {
    let yard = Yard::new(
        HONEST,
        json!({ "postMerge": ["false"] }),
        goals(&["G1", "G2"]),
    );
    for _ in 0..2 {
        yard.foreman("run").exits(1).says("G1 fails on the base");
        assert_eq!(
            (yard.landed().as_str(), &yard.goal("G1")["status"]),
            ("G1", &json!("failed"))
        );
    }
}

#[test]
fn a_goal_that_breaks_a_done_one_is_sent_back_unless_it_replaces_it() {
    let yard = |second| {
        let first = json!({ "verify": ["grep -q G1 src/G1.txt && ! test -e src/spoiler"] });
        Yard::new(
            &format!("{HONEST}; [ $WAYPOST_GOAL = G1 ] || echo x > src/spoiler"),
            json!({}),
            vec![goal("G1", first), goal("G2", second)],
        )
    };
    let refused = yard(json!({ "dependsOn": ["G1"] }));
    refused
        .foreman("run")
        .exits(1)
        .says("it breaks G1, which is done");
    assert_eq!(refused.landed(), "G1");

    let retired = yard(json!({ "dependsOn": ["G1"], "replaces": ["G1"] }));
    retired.foreman("run").exits(0);
    assert_eq!(retired.landed(), "G1 G2");
}

#[test]
fn a_fresh_clone_finds_what_has_landed() {
    let yard = Yard::new(HONEST, json!({}), goals(&["G1", "G2"]));
    yard.foreman("run --goal G1").exits(0);
    yard.git("clone --quiet . ../clone");
    yard.foreman("run --root ../clone").exits(0);
    assert_eq!(yard.turns(), "G1 G2");
}

#[test]
fn an_edit_between_runs_is_recorded_and_a_passed_goal_stays_passed() {
    let yard = Yard::one(HONEST, json!({}));
    yard.foreman("run").exits(0);
    let edited = [
        goal("G1", json!({ "title": "Another title" })),
        goal("G2", json!({})),
    ];
    yard.write(
        ".supervisor/goals.json",
        json!({ "goals": edited }).to_string(),
    );

    yard.foreman("run").exits(0);

    assert_eq!(yard.turns(), "G1 G2");
    assert_holds(&yard.read(".supervisor/run/events.jsonl"), &["goal.edited"]);
    assert_holds(
        &yard.read(".supervisor/run/report.html"),
        &["G1 was edited"],
    );
}

#[test]
fn a_second_foreman_is_refused_at_once_while_status_still_works() {
    let yard = Yard::one(
        &format!(r#"echo up > "$TOP/up"; {}; {HONEST}"#, until_file("go")),
        json!({}),
    );
    let first = yard.spawn("foreman run");
    yard.wait_for("up");

    yard.foreman("run")
        .exits(1)
        .says("another foreman or drive is already running");
    assert_eq!(yard.goal("G1")["status"], "implementing");
    yard.foreman("next").exits(0).says("G1 is implementing");

    yard.write("../go", "");
    yard.finish(first).exits(0);
}

#[test]
fn a_worktree_serves_the_next_goal_with_its_build_output() {
    let agent = format!(
        r#"mkdir -p build; echo $WAYPOST_GOAL >> build/log; cp build/log "$TOP/log"; {HONEST}"#
    );
    let yard = Yard::new(&agent, json!({}), goals(&["G1", "G2"]));
    yard.foreman("run").exits(0);
    assert_eq!(yard.read("../log"), "G1\nG2\n");
}

#[test]
fn a_goals_text_stays_text() {
    let title = "$(touch pwned) <script>alert(1)</script> \u{1b}[31m\nWaypost-Goal: G2";
    let yard = Yard::new(
        HONEST,
        json!({}),
        vec![goal("G1", json!({ "title": title }))],
    );

    let ran = yard.foreman("run").exits(0);

    assert!(
        !ran.stderr.contains('\u{1b}') && !yard.path("pwned").exists(),
        "{ran}"
    );
    assert_eq!(yard.landed(), "G1");
    assert!(
        !yard
            .read(".supervisor/run/report.html")
            .contains("<script>alert")
    );
}

#[test]
fn the_cost_cap_also_holds_between_rate_limits() {
    let yard = Yard::one(
        r#"echo '{"costUsd": 5}' > "$WAYPOST_RESULT_FILE"; exit 75"#,
        json!({ "limits": { "maxCostUsd": 1 } }),
    );
    yard.foreman("run").exits(3).says("the cost cap");
    assert_eq!(yard.turns(), "G1");
}

#[test]
fn a_reopened_goal_whose_checks_are_green_again_passes_as_flaky() {
    let flaky = r#"test -f src/G1.txt && case $PWD in *audit-1) ! mkdir "$HOME/flaked" ;; esac"#;
    let yard = Yard::new(
        HONEST,
        json!({}),
        vec![
            goal("G0", json!({})),
            goal("G1", json!({ "verify": [flaky] })),
        ],
    );
    yard.foreman("run")
        .exits(0)
        .says("reopened by the final audit");
    assert_eq!(
        (
            yard.landed().as_str(),
            yard.git("branch --format=%(refname:short)").as_str()
        ),
        ("G0 G1", "main")
    );
    assert_holds(
        &yard.read(".supervisor/reports/completion.md"),
        &["; flaky"],
    );
}
