//! Codex.

use std::io;
use std::time::Duration;

use serde_json::Value;
use waypost_core::file;
use waypost_process::{Job, Launcher};

use super::{Dialect, Speech, VERDICT_SCHEMA};
use crate::AgentRole;
use crate::ask::Ask;
use crate::call::Call;
use crate::heard::{Heard, text};

const HOME: &str = "${CODEX_HOME:-~/.codex}/";

pub(super) const DIALECT: Dialect = Dialect {
    install: "npm install -g @openai/codex",
    log_in: "run `codex login`",
    state: &[HOME],
    prepare: |_, _| Ok(()),
    call,
    speech: Speech::Events(hear),
    overhear: |_, _| {},
    conclude: |_, _, _| {},
    running_totals: true,
};

fn call(ask: &Ask<'_>, call: &mut Call) -> io::Result<()> {
    call.flags("exec --json --skip-git-repo-check");
    call.option("-C", ask.start_folder());
    // A login shell sets PATH anew, and so loses the working copy's virtualenv.
    call.flags("-c allow_login_shell=false");
    if let Some(servers) = role_for_servers(ask, call) {
        call.option("-c", servers);
    }
    for folder in ask.folders_to_write() {
        call.option("--add-dir", folder);
    }
    call.flags(match ask.turn.launcher.confinement() {
        // Its own sandbox cannot start inside another, and would fail every command.
        Some(_) => "--sandbox danger-full-access",
        _ if ask.edits() => "--sandbox workspace-write",
        _ => "--sandbox read-only",
    });
    if ask.turn.role != AgentRole::Implementer {
        call.flags("--ephemeral");
    }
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

/// Codex gives an MCP server only the variables that its settings name, and waypost's own server
/// must know that an agent is calling.
fn role_for_servers(ask: &Ask<'_>, call: &Call) -> Option<String> {
    let wrapper = ask.settings.wrapper.iter().map(String::as_str);
    let job = Job::new(
        wrapper.chain(["codex", "mcp", "list", "--json"]),
        &call.folder,
    );
    let listed = call
        .launcher(ask.settings, ask.turn)
        .capture(&job.timeout(Duration::from_secs(20)))
        .ok()?;
    let servers: Vec<Value> = serde_json::from_slice(&listed.stdout).ok()?;
    let started = servers
        .iter()
        .filter(|it| it["transport"]["type"] == "stdio" && it["enabled"] != false);
    let role = ask.turn.role.name();
    // A JSON string is a TOML one too.
    let entries = Vec::from_iter(
        started.map(|it| format!(r#"{}={{env={{WAYPOST_ROLE="{role}"}}}}"#, it["name"])),
    );
    (!entries.is_empty()).then(|| format!("mcp_servers={{{}}}", entries.join(",")))
}

/// Whether it would need OpenAI's login with these arguments. Another provider has a key of its own.
pub(crate) fn uses_openai(arguments: &[String], launcher: &Launcher) -> bool {
    let may_choose = |word: &String| {
        word == "-p"
            || ["--oss", "profile", "provider"]
                .iter()
                .any(|it| word.contains(it))
    };
    let written = launcher
        .expand(HOME)
        .and_then(|home| file::read_decoded(&home.join("config.toml")).ok());
    let settings: Value = toml::from_str(&written.unwrap_or_default()).unwrap_or_default();
    launcher.var("CODEX_API_KEY").is_none()
        && !arguments.iter().any(may_choose)
        && settings["profile"].is_null()
        && settings["model_provider"]
            .as_str()
            .is_none_or(|it| it == "openai")
}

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
        ("turn.failed", _) => heard.failed(None, text(&event["error"]["message"])),
        // Any other is a warning, or comes again as the turn's failure.
        ("error", _) if let Some(retry) = text(&event["message"]).strip_prefix("Reconnecting") => {
            let why = retry
                .split_once('(')
                .map_or(retry, |(_, why)| why.strip_suffix(')').unwrap_or(why));
            heard.retrying(None, why, None);
        }
        _ => {}
    }
}
