//! Gemini CLI.

use std::io;

use serde_json::Value;
use waypost_process::Ending;

use super::{Ask, Call, Dialect, Heard, Obstacle, Ran, Speech, text};

pub(super) const DIALECT: Dialect = Dialect {
    install: "npm install -g @google/gemini-cli",
    log_in: "run `gemini` once to sign in, or set GEMINI_API_KEY",
    call,
    speech: Speech::Events(hear),
    conclude,
    running_totals: false,
};

/// Plan mode would not do: with nobody to ask, the model can leave it and lands in yolo.
const READ_ONLY_POLICY: &str = r#"[[rule]]
toolName = ["write_file", "replace", "run_shell_command", "enter_plan_mode", "exit_plan_mode"]
decision = "deny"
priority = 999
"#;

fn call(ask: &Ask<'_>, call: &mut Call) -> io::Result<()> {
    call.flags("-o stream-json --skip-trust");
    ask.allow_prompt_folder("--include-directories", call);
    if ask.edits() {
        call.flags("--approval-mode yolo");
    } else {
        let policy = ask.write_side_file("policy.toml", READ_ONLY_POLICY)?;
        call.flags("--approval-mode default")
            .option("--policy", policy);
    }
    if let Some(session) = ask.resumed {
        call.option("--resume", &session.id);
    }
    ask.add_users_arguments(call);
    Ok(())
}

fn hear(event: &Value, heard: &mut Heard) {
    match text(&event["type"]) {
        "init" => heard.in_session(&event["session_id"]),
        "message" if event["role"] == "assistant" => {
            heard.said.push(text(&event["content"]));
            heard.doing(heard.said.last_line().into_owned());
        }
        "tool_use" => {
            heard.said.push("\n");
            heard.using(&event["tool_name"], &event["parameters"]);
        }
        "result" => {
            let (stats, error) = (&event["stats"], &event["error"]);
            if stats.is_object() {
                heard.used(&[&stats["input_tokens"]], &[&stats["output_tokens"]]);
            }
            heard.finished = event["status"] == "success";
            heard.error = text(&error["message"]).to_owned();
            if text(&error["type"]).ends_with("QuotaError") {
                heard.limited(None);
            }
        }
        _ => {}
    }
}

/// An HTTP status can become the exit status, less 256: 401 gives 145, and 429 gives 173.
fn conclude(_: &Ask<'_>, ran: &Ran, heard: &mut Heard) {
    match ran.ending {
        Ending::Exited(41 | 145) => heard.obstacle = Some(Obstacle::NoLogin),
        Ending::Exited(42 | 44 | 52 | 55) => heard.obstacle = Some(Obstacle::CannotStart),
        Ending::Exited(173) => heard.limited(None),
        _ => {}
    }
}
