//! Other agents that take over: a fallback while one cannot work, and a stronger one after failures.

use serde_json::{Value, json};

use super::yard::{HONEST, Yard, assert_holds, goals};

fn command(name: &str) -> Value {
    json!({"command": [name]})
}

fn costing(usd: &str) -> String {
    format!(r#"echo '{{"costUsd": {usd}}}' > "$WAYPOST_RESULT_FILE""#)
}

fn evidence(yard: &Yard) -> String {
    yard.read(".supervisor/reports/completion.md")
        .replace('\\', "")
}

#[test]
fn the_first_fallback_that_can_goes_on_from_the_work_so_far() {
    let limited = format!("echo half > src/half.txt; {}; exit 75", costing("0.25"));
    let yard = Yard::one(
        &limited,
        json!({"fallback": [command("missing"), command("spare")]}),
    );
    yard.agent(
        "spare",
        &format!("test -f src/half.txt && {HONEST}; {}", costing("0.5")),
    );
    yard.foreman("run")
        .exits(0)
        .says("is rate-limited; fallback 1 (missing) takes over");

    assert_eq!(yard.goal("G1")["attempts"], 1);
    assert_eq!(
        yard.git("diff --name-only main~ main"),
        "src/G1.txt\nsrc/half.txt"
    );
    assert_holds(
        &yard.read("../spare-G1-1.md"),
        &["Another agent has worked"],
    );
    let credits = "By fallback 2 (spare) for $0.50, in place of the implementer (agent) for $0.25";
    assert_holds(&evidence(&yard), &[credits]);
    assert_holds(&yard.read(".supervisor/run/report.html"), &[credits]);
}

#[test]
fn the_implementer_is_asked_again_once_its_limit_has_passed() {
    let once = format!(r#"mkdir "$TOP/limited" && exit 75; {HONEST}"#);
    let yard = Yard::new(
        &once,
        json!({"fallback": [command("spare")]}),
        goals(&["G1", "G2"]),
    );
    yard.agent("spare", &format!("sleep 1.1; {HONEST}"));
    yard.foreman("run").exits(0);
    assert_eq!(
        (yard.turns(), yard.read("../spare-turns")),
        ("G1 G2".into(), "G1\n".into())
    );
}

#[test]
fn work_that_fails_is_no_reason_for_a_fallback() {
    let yard = Yard::one("exit 1", json!({"fallback": [command("spare")]}));
    yard.agent("spare", HONEST);
    yard.foreman("run").exits(1);
    assert!(!yard.path("../spare-turns").exists());
}

#[test]
fn with_nobody_available_the_goal_is_blocked_with_every_reason() {
    let yard = Yard::one("", json!({"fallback": [command("missing")]}));
    yard.write("../bin/agent", "#!/no/such/shell\n");
    yard.foreman("run")
        .exits(3)
        .says("`agent`")
        .says("`missing`");
    assert_eq!(yard.goal("G1")["attempts"], 0);
}

#[test]
fn the_stronger_agent_has_the_attempts_after_two_failures_and_only_of_that_goal() {
    let cheap = format!("[ $WAYPOST_GOAL = G1 ] || {HONEST}; {}", costing("0.01"));
    let yard = Yard::new(
        &cheap,
        json!({"stronger": command("strong")}),
        goals(&["G1", "G2"]),
    );
    yard.agent(
        "strong",
        &format!(
            "echo x > src/try.txt; [ $WAYPOST_ATTEMPT = 3 ] || {HONEST}; {}",
            costing("2")
        ),
    );
    yard.foreman("run").exits(0);

    assert_eq!(
        (yard.turns(), yard.read("../strong-turns")),
        ("G1 G1 G2".into(), "G1\nG1\n".into())
    );
    assert_holds(
        &yard.read("../strong-G1-3.md"),
        &["What to repair", "Another agent has worked"],
    );
    assert_holds(
        &evidence(&yard),
        &[
            "By the implementer (agent) for $0.01",
            "By the stronger agent (strong) for $2.00",
        ],
    );
}

#[test]
fn an_agent_is_told_what_is_left_of_the_cost_cap() {
    let agent = format!(
        r#"echo $WAYPOST_MAX_COST_USD >> "$TOP/caps"; {HONEST}; {}"#,
        costing("1.5")
    );
    let yard = Yard::new(
        &agent,
        json!({"limits": {"maxCostUsd": 5}}),
        goals(&["G1", "G2"]),
    );
    yard.foreman("run").exits(0);
    assert_eq!(yard.read("../caps"), "5\n3.5\n");
}

#[test]
fn what_an_agent_says_before_its_limit_still_reaches_a_person() {
    for (result, heard) in [
        (r#"{"partial": "No negatives"}"#, "No negatives"),
        (r#"{"escalate": "Drop the table?"}"#, "Drop the table?"),
    ] {
        let agent = format!(r#"{HONEST}; echo '{result}' > "$WAYPOST_RESULT_FILE"; exit 75"#);
        Yard::one(&agent, json!({"fallback": [command("true")]}))
            .foreman("run")
            .exits(3)
            .says(heard);
    }
}
