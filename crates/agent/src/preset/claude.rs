//! Claude Code.

use std::io;
use std::time::Duration;

use serde_json::Value;

use super::{Dialect, Speech, VERDICT_SCHEMA};
use crate::AgentRole;
use crate::answer::Answer;
use crate::ask::Ask;
use crate::call::{Call, Ran, cost_cap};
use crate::heard::{Heard, text};
use crate::obstacle::Obstacle;

const BUDGET: &str = "--max-budget-usd";

pub(super) const DIALECT: Dialect = Dialect {
    install: "npm install -g @anthropic-ai/claude-code",
    log_in: "run `claude auth login`",
    state: &["${CLAUDE_CONFIG_DIR:-~/.claude}/", "~/.claude.json"],
    prepare: |_, _| Ok(()),
    call,
    speech: Speech::Events(hear),
    overhear: |_, _| {},
    conclude,
    running_totals: true,
};

fn call(ask: &Ask<'_>, call: &mut Call) -> io::Result<()> {
    call.flags("-p --output-format stream-json --verbose");
    for folder in ask.other_folders() {
        call.option("--add-dir", folder);
    }
    if ask.edits() {
        // `--dangerously-skip-permissions` is refused as root.
        call.flags("--permission-mode acceptEdits --allowedTools Bash");
    } else {
        call.flags("--permission-mode dontAsk --tools Read,Grep,Glob");
        call.flags("--strict-mcp-config --setting-sources user");
    }
    if ask.turn.role == AgentRole::Reviewer {
        call.option("--json-schema", VERDICT_SCHEMA);
    }
    if ask.turn.role == AgentRole::Tester {
        // The implementer could read held-out tests in the stored conversation.
        call.flags("--no-session-persistence");
    }
    if let Some(session) = ask.resumed {
        call.option("--resume", &session.id);
    }
    if let Some(cap) = cap(ask) {
        call.option(BUDGET, cost_cap(cap));
    }
    ask.add_users_arguments(call);
    Ok(())
}

/// What is left of the run's cap, unless the user has set one for each turn.
fn cap(ask: &Ask<'_>) -> Option<f64> {
    let has_own = ask
        .users_arguments()
        .iter()
        .any(|it| it.starts_with(BUDGET));
    ask.turn.max_cost_usd.filter(|_| !has_own)
}

fn conclude(ask: &Ask<'_>, _: &Ran, heard: &mut Heard) {
    heard
        .obstacle
        .take_if(|it| *it == Obstacle::CostCap && cap(ask).is_none());
}

fn hear(event: &Value, heard: &mut Heard) {
    heard.in_session(&event["session_id"]);
    match text(&event["type"]) {
        "assistant" => hear_assistant(event, heard),
        "result" => hear_result(event, heard),
        "rate_limit_event" if event["rate_limit_info"]["status"] == "rejected" => {
            heard.limited(event["rate_limit_info"]["resetsAt"].as_i64());
        }
        "system" if event["subtype"] == "api_retry" => {
            if let Some(reset) = event["usage_limit"]["resets_at"].as_i64() {
                heard.limited(Some(reset));
            }
            let wait = Duration::try_from_secs_f64(
                event["retry_delay_ms"].as_f64().unwrap_or_default() / 1000.0,
            );
            heard.retrying(
                event["error_status"].as_u64(),
                text(&event["error"]),
                wait.ok(),
            );
        }
        _ => {}
    }
}

fn hear_assistant(event: &Value, heard: &mut Heard) {
    if let Some(kind) = event["error"].as_str() {
        return heard.failed(event["api_error_status"].as_u64(), kind);
    }
    heard.answered();
    for block in event["message"]["content"].as_array().into_iter().flatten() {
        match text(&block["type"]) {
            "text" => heard.doing(text(&block["text"])),
            "tool_use" => heard.using(&block["name"], &block["input"]),
            _ => {}
        }
    }
}

fn hear_result(event: &Value, heard: &mut Heard) {
    heard.cost_usd = event["total_cost_usd"].as_f64();
    // `usage` leaves out what subagents used.
    heard.tokens = None;
    for (_, used) in event["modelUsage"].as_object().into_iter().flatten() {
        let input = [
            "inputTokens",
            "cacheReadInputTokens",
            "cacheCreationInputTokens",
        ];
        heard.used(&input.map(|key| &used[key]), &[&used["outputTokens"]]);
    }
    let said = text(&event["result"]);
    let subtype = event["subtype"].as_str().unwrap_or("success");
    if event["is_error"] != true && subtype == "success" {
        heard.finished = true;
        heard.said = said.into();
        heard.structured = Answer::parse(&event["structured_output"].to_string());
        if let Some(answer) = &mut heard.structured {
            answer.explain_with(said);
        }
        return;
    }
    let errors = [said, text(&event["errors"][0]), subtype];
    let error = errors.iter().find(|it| !it.is_empty()).unwrap_or(&"");
    heard.failed(event["api_error_status"].as_u64(), error);
    // Running out of turns or budget means that it worked.
    if subtype.starts_with("error_max") {
        heard.worked = true;
        heard.obstacle = (subtype == "error_max_budget_usd").then_some(Obstacle::CostCap);
    }
}
