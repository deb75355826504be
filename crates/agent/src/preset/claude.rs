//! Claude Code.

use std::io;

use serde_json::Value;

use super::{AgentRole, Answer, Ask, Call, Dialect, Heard, Obstacle, Speech, VERDICT_SCHEMA, text};

pub(super) const DIALECT: Dialect = Dialect {
    install: "npm install -g @anthropic-ai/claude-code",
    log_in: "run `claude auth login`",
    call,
    speech: Speech::Events(hear),
    conclude: |_, _, _| {},
    running_totals: true,
};

fn call(ask: &Ask<'_>, call: &mut Call) -> io::Result<()> {
    call.flags("-p --output-format stream-json --verbose");
    ask.allow_prompt_folder("--add-dir", call);
    if ask.edits() {
        // `--dangerously-skip-permissions` is refused as root.
        call.flags("--permission-mode acceptEdits --allowedTools Bash");
    } else {
        // Without the last two, hooks and servers that an implementer wrote into the tree load.
        call.flags("--permission-mode dontAsk --tools Read,Grep,Glob");
        call.flags("--strict-mcp-config --setting-sources user");
    }
    if ask.turn.role == AgentRole::Reviewer {
        call.option("--json-schema", VERDICT_SCHEMA);
    }
    if let Some(session) = ask.resumed {
        call.option("--resume", &session.id);
    }
    ask.add_users_arguments(call);
    Ok(())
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
                heard.waiting = true;
            }
        }
        _ => {}
    }
}

fn hear_assistant(event: &Value, heard: &mut Heard) {
    match event["error"].as_str() {
        Some("rate_limit" | "billing_error") => heard.limited(None),
        Some("authentication_failed") => heard.obstacle = Some(Obstacle::NoLogin),
        Some(_) => {}
        None => {
            // The model answers, so whatever stood in its way has gone.
            heard.obstacle = None;
            for block in event["message"]["content"].as_array().into_iter().flatten() {
                match text(&block["type"]) {
                    "text" => heard.doing(text(&block["text"])),
                    "tool_use" => heard.using(&block["name"], &block["input"]),
                    _ => {}
                }
            }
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
    heard.failed(errors.iter().find(|it| !it.is_empty()).unwrap_or(&""));
    // Running out of turns or budget means that it worked.
    heard.worked |= subtype.starts_with("error_max");
    let said = said.replace('’', "'");
    let status = event["api_error_status"].as_u64();
    if matches!(status, Some(429 | 529))
        || said.starts_with("You've hit your")
        || said.starts_with("You've reached your")
    {
        heard.limited(None);
    } else if status == Some(401) || said.starts_with("Not logged in") {
        heard.obstacle = Some(Obstacle::NoLogin);
    }
}
