//! How often the project's suite and its `setup` run.

use serde_json::{Value, json};

use super::yard::{HONEST, Yard, assert_holds, goal, goals, until_file};

/// The calculator's suite, which notes each of its runs.
pub(super) const SUITE: &str = r#"echo run >> "$HOME/suite"; sh runner.sh"#;

pub(super) fn lines(yard: &Yard, file: &str) -> usize {
    std::fs::read_to_string(yard.path(&format!("../home/{file}")))
        .unwrap_or_default()
        .lines()
        .count()
}

/// With a source file, so that the isolation of the suite is probed too.
pub(super) fn yard(agent: &str, settings: Value, ids: &[&str]) -> Yard {
    let yard = Yard::new(agent, settings, goals(ids));
    yard.write("src/calc.py", "x = 1\n");
    yard.write("tests/test_source.sh", "grep -q 'x = ' src/calc.py\n");
    yard.commit("Add a source");
    yard
}

#[test]
fn the_suite_runs_once_for_each_goal_and_three_times_for_a_single_one() {
    for (ids, jobs, runs) in [
        (&["G1"][..], 1, 3),
        (&["G1", "G2", "G3"], 1, 6),
        (&["G1", "G2", "G3"], 3, 6),
    ] {
        let yard = yard(HONEST, json!({ "verify": [SUITE] }), ids);
        yard.foreman(&format!("run --jobs {jobs}")).exits(0);
        assert_eq!(lines(&yard, "suite"), runs, "{ids:?} with {jobs}");
        assert_holds(
            &yard.read(".supervisor/run/report.html"),
            &["waypost and git"],
        );
    }
}

#[test]
fn work_that_was_judged_with_the_suite_is_not_checked_again_on_an_unmoved_base() {
    let yard = yard(
        HONEST,
        json!({ "verify": [SUITE], "reviewer": { "command": ["reviewer"] } }),
        &["G1", "G2"],
    );
    yard.agent(
        "reviewer",
        r#"echo '{"verdict": "approve", "body": "Fine"}' > "$WAYPOST_RESULT_FILE""#,
    );
    yard.foreman("run").exits(0);
    assert_eq!(lines(&yard, "suite"), 5);
    assert_holds(&yard.read("../reviewer-G1-1.md"), &["sh runner.sh"]);
}

#[test]
fn a_run_that_resumes_checks_the_base_again_only_in_other_surroundings() {
    let ask = r#"echo '{"escalate": {"reason": "ambiguity"}}' > "$WAYPOST_RESULT_FILE""#;
    let yard = yard(ask, json!({ "verify": [SUITE], "copy": [".env"] }), &["G1"]);
    for (change, runs) in [("true", 2), ("true", 2), ("echo KEY=1 > .env", 4)] {
        yard.sh(change);
        yard.foreman("run").exits(3);
        assert_eq!(lines(&yard, "suite"), runs, "{change}");
        yard.foreman("answer G1 --text Again").exits(0);
    }
}

#[test]
fn tests_that_the_code_alone_makes_vanish_are_missed_at_the_merge() {
    let yard = Yard::one(
        &format!("{HONEST}; echo 'exit 77' > src/calc.sh"),
        json!({}),
    );
    yard.foreman("run").exits(1).says("fewer");
    assert_eq!(yard.landed(), "");
}

#[test]
fn work_that_needs_its_working_copy_fails_the_audit_even_as_the_only_goal() {
    let yard = Yard::one(
        r#"mkdir -p build; cp -n src/calc.sh build/; echo ". $PWD/build/calc.sh" > src/calc.sh; echo G1 > src/G1.txt"#,
        json!({}),
    );
    yard.foreman("run").says("reopened by the final audit");
}

#[test]
fn setup_runs_once_in_each_folder_and_again_when_an_input_or_its_output_has_changed() {
    let setup =
        r#"basename "$PWD" >> "$HOME/setups"; mkdir -p build; cp README.md build/installed"#;
    let settings = json!({ "setup": [setup], "setupInputs": ["README.md", "src/calc.py"], "verify": ["cmp README.md build/installed", "sh runner.sh"] });
    let yard = yard(HONEST, settings.clone(), &["G1", "G2", "G3"]);
    yard.foreman("run").exits(0);
    assert_eq!(yard.read("../home/setups"), "check-1\nwork-1\naudit-1\n");

    let spoils = goal(
        "G2",
        json!({ "verify": ["test -s src/G2.txt", "rm build/installed; cp runner.sh build/installed; cp README.md build/installed"] }),
    );
    let yard = Yard::new(
        &format!(r#"{HONEST}; [ $WAYPOST_GOAL != G1 ] || echo more >> README.md"#),
        settings,
        vec![goal("G1", json!({})), spoils, goal("G3", json!({}))],
    );
    yard.foreman("run").exits(0);
    assert_eq!(yard.turns(), "G1 G2 G3");
}

#[test]
fn a_slow_suite_runs_on_the_base_while_the_first_agent_works() {
    for setup in [json!([]), json!(["true"])] {
        let suite = format!(
            r#"TOP="$HOME/.."; {}; test -e "$TOP/agent-turns""#,
            until_file("agent-turns")
        );
        let yard = Yard::one(HONEST, json!({ "setup": setup, "verify": [suite] }));
        assert!(!yard.foreman("run").exits(0).stderr.contains("already red"));
    }
}

#[test]
fn with_one_check_job_nothing_runs_between_a_setup_and_its_last_line() {
    let note = |what: &str| format!(r#"echo "{what} $PWD" >> "$HOME/order""#);
    let yard = yard(
        HONEST,
        json!({ "setup": [note("setup")], "verify": [note("check")] }),
        &["G1", "G2", "G3", "G4"],
    );
    yard.foreman("run --jobs 4").exits(0);
    let order = yard.read("../home/order");
    let order: Vec<_> = order.lines().collect();
    assert!(
        order.windows(2).all(|pair| !pair[1].starts_with("check")
            || pair[0] == pair[1].replacen("check", "setup", 1)),
        "{order:#?}"
    );
}
