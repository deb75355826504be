//! Gemini CLI.

use std::io;
use std::time::Duration;

use serde_json::Value;
use waypost_process::Ending;

use super::{Dialect, Speech};
use crate::ask::Ask;
use crate::call::{Call, Ran};
use crate::heard::{Heard, text};
use crate::obstacle::Obstacle;

pub(super) const DIALECT: Dialect = Dialect {
    install: "npm install -g @google/gemini-cli",
    log_in: "run `gemini` once to sign in, or set GEMINI_API_KEY",
    state: &["${GEMINI_CLI_HOME:-~}/.gemini/"],
    prepare,
    call,
    speech: Speech::Events(hear),
    overhear,
    conclude,
    running_totals: false,
};

/// Plan mode would not do: with nobody to ask, the model can leave it and lands in yolo.
const READ_ONLY_POLICY: &str = r#"[[rule]]
toolName = ["write_file", "replace", "run_shell_command", "enter_plan_mode", "exit_plan_mode"]
decision = "deny"
priority = 999
"#;

fn prepare(ask: &Ask<'_>, call: &mut Call) -> io::Result<()> {
    call.flags("--skip-trust");
    for folder in ask.other_folders() {
        call.option("--include-directories", folder);
    }
    if !ask.edits() {
        call.option(
            "--policy",
            ask.write_side_file("policy.toml", READ_ONLY_POLICY)?,
        );
    }
    Ok(())
}

fn call(ask: &Ask<'_>, call: &mut Call) -> io::Result<()> {
    call.flags("-o stream-json");
    call.option(
        "--approval-mode",
        if ask.edits() { "yolo" } else { "default" },
    );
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
            if !heard.finished {
                heard.failed(
                    None,
                    &format!("{}: {}", text(&error["type"]), text(&error["message"])),
                );
            }
        }
        _ => {}
    }
}

/// "Attempt 1 failed: Slow down. Retrying after 5083ms...", or "... Retrying with backoff... {error}".
fn overhear(line: &str, heard: &mut Heard) {
    let Some((why, rest)) = line
        .strip_prefix("Attempt ")
        .and_then(|it| it.split_once(" failed")?.1.split_once(" Retrying "))
    else {
        return;
    };
    let millis = rest
        .strip_prefix("after ")
        .and_then(|it| it.split_once("ms")?.0.parse::<f64>().ok());
    let wait = millis.and_then(|it| Duration::try_from_secs_f64(it / 1000.0).ok());
    heard.retrying(
        None,
        why.trim_start_matches([':', ' '])
            .trim_start_matches("with "),
        wait,
    );
}

/// An HTTP status can become the exit status, less 256: 401 gives 145, 429 gives 173, and 500
/// gives 244.
fn conclude(_: &Ask<'_>, ran: &Ran, heard: &mut Heard) {
    match ran.ending {
        Ending::Exited(41 | 145) => heard.obstacle = Some(Obstacle::NoLogin),
        Ending::Exited(42 | 44 | 52 | 55) => heard.obstacle = Some(Obstacle::CannotStart),
        Ending::Exited(173) if heard.obstacle.is_none() => heard.limited(None),
        Ending::Exited(244..) if heard.obstacle.is_none() => {
            heard.obstacle = Some(Obstacle::Outage)
        }
        _ => {}
    }
}
