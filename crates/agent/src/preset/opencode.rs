//! OpenCode.

use std::io;

use serde_json::{Value, json};
use waypost_process::Ending;

use super::{Dialect, Speech};
use crate::answer::dollars;
use crate::ask::Ask;
use crate::call::{Call, Ran};
use crate::heard::{Heard, text};
use crate::obstacle::Obstacle;

pub(super) const DIALECT: Dialect = Dialect {
    install: "npm install -g opencode-ai",
    log_in: "run `opencode auth login`",
    state: &[
        "${XDG_DATA_HOME:-~/.local/share}/opencode/",
        "${XDG_STATE_HOME:-~/.local/state}/opencode/",
        "${XDG_CONFIG_HOME:-~/.config}/opencode/",
    ],
    prepare,
    call,
    speech: Speech::Events(hear),
    overhear,
    conclude,
    running_totals: false,
};

fn prepare(ask: &Ask<'_>, call: &mut Call) -> io::Result<()> {
    // Nothing else tells of a retry.
    call.flags("--print-logs --log-level ERROR");
    if !ask.edits() {
        // It asks for no permission by itself, and `--agent plan` would leave it the shell.
        let readable = Value::from_iter(
            ask.other_folders()
                .iter()
                .map(|folder| (format!("{folder}/*"), "allow")),
        );
        call.variable(
            "OPENCODE_PERMISSION",
            json!({"edit": "deny", "bash": "deny", "external_directory": readable}),
        );
        // It also looks in the folders above its own.
        call.variable("OPENCODE_DISABLE_PROJECT_CONFIG", 1);
    }
    Ok(())
}

fn call(ask: &Ask<'_>, call: &mut Call) -> io::Result<()> {
    call.flags("run --format json")
        .option("--dir", ask.start_folder());
    if ask.edits() {
        call.flags("--auto");
    }
    if let Some(session) = ask.resumed {
        call.option("--session", &session.id);
    }
    ask.add_users_arguments(call);
    Ok(())
}

fn hear(event: &Value, heard: &mut Heard) {
    heard.in_session(&event["sessionID"]);
    let part = &event["part"];
    match text(&event["type"]) {
        "step_start" => {
            heard.answered();
            heard.finished = false;
        }
        "text" if part["synthetic"] == true => heard.finished = false,
        "text" => {
            heard.said = text(&part["text"]).into();
            heard.doing(text(&part["text"]));
        }
        "tool_use" => heard.using(&part["tool"], &part["state"]["input"]),
        "step_finish" => {
            heard.finished = part["reason"] == "stop";
            if let Some(cost) = dollars(part["cost"].as_f64()) {
                *heard.cost_usd.get_or_insert_default() += cost;
            }
            let (tokens, cache) = (&part["tokens"], &part["tokens"]["cache"]);
            heard.used(
                &[&tokens["input"], &cache["read"], &cache["write"]],
                &[&tokens["output"], &tokens["reasoning"]],
            );
        }
        "error" => {
            let (name, data) = (text(&event["error"]["name"]), &event["error"]["data"]);
            heard.failed(
                data["statusCode"].as_u64(),
                &format!("{name}: {}", text(&data["message"])),
            );
            if heard.obstacle == Some(Obstacle::Overflow) {
                heard.compacting();
            } else if data["isRetryable"] == true {
                heard.obstacle.get_or_insert(Obstacle::Outage);
            } else if data["isRetryable"] == false {
                heard.obstacle.take_if(|it| *it == Obstacle::Outage);
            }
        }
        _ => {}
    }
}

/// Its log has a line for each failed request, but says neither whether nor when it will ask again.
fn overhear(line: &str, heard: &mut Heard) {
    if line.contains(r#"message="stream error""#)
        && line.contains("small=false")
        && let Some((_, error)) = line.split_once("error.error=")
        && let Some(Obstacle::Limit(_) | Obstacle::Outage | Obstacle::NoCredit) =
            Obstacle::of(None, error)
    {
        heard.retrying(
            None,
            error
                .trim_matches('"')
                .trim_start_matches("AI_APICallError: "),
            None,
        );
    }
}

/// No event closes a turn. It exits with 1 even after an error that it got over.
fn conclude(_: &Ask<'_>, ran: &Ran, heard: &mut Heard) {
    heard.finished = heard.error.is_empty()
        && match ran.ending {
            Ending::Exited(0) => true,
            Ending::Exited(1) => heard.finished,
            _ => false,
        };
}
