//! Codex.

use std::io;

use serde_json::Value;

use super::{AgentRole, Ask, Call, Dialect, Heard, Obstacle, Speech, VERDICT_SCHEMA, text};

pub(super) const DIALECT: Dialect = Dialect {
    install: "npm install -g @openai/codex",
    log_in: "run `codex login`",
    call,
    speech: Speech::Events(hear),
    conclude: |_, _, _| {},
    running_totals: true,
};

const LIMITS: [&str; 3] = [
    "hit your usage limit",
    "Quota exceeded",
    "exceeded retry limit",
];

fn call(ask: &Ask<'_>, call: &mut Call) -> io::Result<()> {
    call.flags("exec --json --skip-git-repo-check");
    call.option("-C", ask.turn.folder);
    call.flags(if ask.edits() {
        "--sandbox workspace-write"
    } else {
        "--sandbox read-only --ephemeral"
    });
    if ask.turn.role == AgentRole::Reviewer {
        let schema = ask.write_side_file("schema.json", VERDICT_SCHEMA)?;
        call.option("--output-schema", schema);
    }
    // Options such as `--sandbox` are rejected after `resume`.
    ask.add_users_arguments(call);
    if let Some(session) = ask.resumed {
        call.option("resume", &session.id);
    }
    call.flags("-");
    Ok(())
}

/// `error` events and items are left alone: they can be mere retries and warnings.
fn hear(event: &Value, heard: &mut Heard) {
    let item = &event["item"];
    match (text(&event["type"]), text(&item["type"])) {
        ("thread.started", _) => heard.in_session(&event["thread_id"]),
        ("item.completed", "agent_message") => {
            heard.said = text(&item["text"]).into();
            heard.doing(text(&item["text"]));
        }
        (_, "reasoning") => heard.doing(text(&item["text"])),
        (_, "command_execution") => heard.doing(text(&item["command"])),
        (_, "file_change") => heard.using(&"edit".into(), &item["changes"][0]),
        ("turn.completed", _) => {
            heard.finished = true;
            heard.tokens = None;
            let usage = &event["usage"];
            heard.used(&[&usage["input_tokens"]], &[&usage["output_tokens"]]);
        }
        ("turn.failed", _) => {
            let message = text(&event["error"]["message"]);
            heard.failed(message);
            let mut words = message.split(|c: char| !c.is_alphanumeric());
            // First, since "exceeded retry limit, last status: 401" is about the login.
            if words.any(|word| word == "401") {
                heard.obstacle = Some(Obstacle::NoLogin);
            } else if LIMITS.iter().any(|limit| message.contains(limit)) {
                heard.limited(None);
            }
        }
        _ => {}
    }
}
