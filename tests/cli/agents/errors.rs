//! What a provider's errors cost.

use serde_json::json;

use super::hello;
use super::model::Failure::{Limit, NoCredit, Outage, Overflow};
use super::model::Step::{Fail, Read, Verdict, Write};
use super::trial::{Agent, Trial};

const BY_HAND: [&str; 3] = ["sh", "-c", "echo hello > hello.txt"];

fn first_turn(trial: &Trial) {
    trial.turn([Write("first.txt".into(), "of-the-first-turn\n".into())]);
}

pub(super) fn an_outage_costs_no_attempt_and_keeps_the_conversation(mut trial: Trial) {
    trial.set(&[("CLAUDE_CODE_MAX_RETRIES", "1")]);
    trial.project(json!({}));
    first_turn(&trial);
    // Enough to make it give up, where that does not take minutes.
    let times = match trial.agent.program() {
        "gemini" => 1,
        "codex" => 31,
        _ => 7,
    };
    trial.model.will([Fail(Outage, times)]);
    trial.turn([hello()]);
    let ran = trial.waypost("foreman run").exits(0);

    // Over the protocol, Gemini CLI tells nobody of its own retries.
    assert!(
        ran.stderr.contains("tries again") || trial.agent == Agent::Acp("gemini", "--acp"),
        "{ran}"
    );
    assert_eq!(trial.attempts(), 2);
    assert!(trial.model.last_request().contains("of-the-first-turn"));
}

pub(super) fn an_empty_account_blocks(trial: Trial) {
    trial.project(json!({}));
    trial.model.will([Fail(NoCredit, u32::MAX)]);
    trial
        .waypost("foreman run")
        .exits(3)
        .says("has no credit left");
    assert_eq!(trial.attempts(), 0);
}

pub(super) fn a_long_wait_goes_to_the_fallback(trial: Trial) {
    // Codex and OpenCode wait without saying for how long.
    let mut implementer = trial.agent.settings();
    implementer["idleSeconds"] = 30.into();
    trial.project(json!({"implementer": implementer, "fallback": [{"command": BY_HAND}]}));
    trial.model.will([Fail(Limit(600), u32::MAX)]);
    trial
        .waypost("foreman run")
        .exits(0)
        .says("is rate-limited; fallback 1 (sh) takes over");
    assert_eq!(trial.attempts(), 1);
}

pub(super) fn stops_at_the_cost_cap(trial: Trial) {
    trial.project(json!({"limits": {"maxCostUsd": 0.02}}));
    trial.turn(std::iter::repeat_n(Read("README.md".into()), 50));
    trial.waypost("foreman run").exits(3).says("cost cap");
    assert_eq!(trial.attempts(), 0);
    assert!(trial.model.requests().len() < 25);
}

pub(super) fn a_conversation_that_overflows_starts_anew(trial: Trial) {
    trial.project(json!({}));
    first_turn(&trial);
    trial.model.will([Fail(Overflow, 1)]);
    trial.turn([hello()]);
    trial.turn([hello()]);
    trial.waypost("foreman run").exits(0);
    assert_eq!(trial.attempts(), 2);
}

pub(super) fn a_verdict_after_an_overflow_counts(trial: Trial) {
    trial.project(json!({"implementer": {"command": BY_HAND}, "reviewer": trial.agent.settings()}));
    let approval = Verdict(json!({"verdict": "approve", "body": "Sound."}));
    trial
        .model
        .will([Read("README.md".into()), Fail(Overflow, 1), approval]);
    trial.waypost("foreman run").exits(0);
}

pub(super) fn an_overflow_is_no_finished_turn(trial: Trial) {
    trial.project(json!({}));
    trial.model.will([Fail(Overflow, u32::MAX)]);
    trial.waypost("foreman run").exits(3).says("token limit");
    assert_eq!(trial.attempts(), 0);
}
