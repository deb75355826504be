//! OpenCode.

use std::io;

use serde_json::Value;

use super::{Ask, Call, Dialect, Heard, Obstacle, Ran, Speech, dollars, text};

pub(super) const DIALECT: Dialect = Dialect {
    install: "npm install -g opencode-ai",
    log_in: "run `opencode auth login`",
    call,
    speech: Speech::Events(hear),
    conclude,
    running_totals: false,
};

fn call(ask: &Ask<'_>, call: &mut Call) -> io::Result<()> {
    call.flags("run --format json")
        .option("--dir", ask.turn.folder);
    if ask.edits() {
        call.flags("--auto");
    } else {
        // `--agent plan` would leave it the shell.
        call.variable = Some(("OPENCODE_PERMISSION", r#"{"edit":"deny","bash":"deny"}"#));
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
        "text" => {
            heard.said = text(&part["text"]).into();
            heard.doing(text(&part["text"]));
        }
        "tool_use" => heard.using(&part["tool"], &part["state"]["input"]),
        "step_finish" => {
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
            heard.failed(&format!("{name}: {}", text(&data["message"])));
            if name == "ProviderAuthError" || data["statusCode"] == 401 {
                heard.obstacle = Some(Obstacle::NoLogin);
            } else if data["statusCode"] == 429 || data["isRetryable"] == true {
                heard.limited(None);
            }
        }
        _ => {}
    }
}

/// No event closes a turn.
fn conclude(_: &Ask<'_>, ran: &Ran, heard: &mut Heard) {
    heard.finished = ran.ending.is_success() && heard.error.is_empty();
}
