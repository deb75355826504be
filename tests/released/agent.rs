//! `waypost-agent` as released.

use std::fmt::{Debug, Display};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;
use waypost_agent::{
    Activity, Agent, AgentRole, AgentSettings, Preset, Program, Reply, ReviewVerdict, Session,
    Setback, Tokens, Turn, TurnFiles, installed_presets,
};

implements! {
    AgentSettings: Agent, Clone, Debug, DeserializeOwned, Eq, From<Program>, From<Preset>,
        std::str::FromStr, schemars::JsonSchema, PartialEq, Send, Sync;
    Preset: Clone, Copy, Debug, DeserializeOwned, Display, Eq, schemars::JsonSchema,
        PartialEq, Send, Serialize, Sync;
    Program: Clone, Debug, Eq, PartialEq, Send, Sync;
    dyn Agent: Agent;
    Activity<'static>: Clone, Copy, Debug, Eq, PartialEq, Send, Sync;
    AgentRole: Clone, Copy, Debug, Eq, PartialEq, Send, Sync;
    Turn<'static>: Clone, Copy, Debug, Send, Sync;
    TurnFiles: Clone, Debug, Send, Sync;
    Reply: Clone, Debug, Default, PartialEq, Send, Sync;
    Setback: Clone, Debug, Eq, PartialEq, Send, Sync;
    ReviewVerdict: Clone, Copy, Debug, DeserializeOwned, Eq, PartialEq, Send, Serialize, Sync;
    Tokens: std::ops::AddAssign, Clone, Copy, Debug, Default, DeserializeOwned, Eq, PartialEq,
        Send, Serialize, Sync;
    Session: Clone, Debug, Default, DeserializeOwned, PartialEq, Send, Serialize, Sync;
}

fields! {
    AgentSettings { program: Program, wrapper: Vec<String>, timeout: std::time::Duration,
        idle: Option<std::time::Duration> };
    Turn<'static> { role: AgentRole, goal: &'static str, attempt: u32,
        folder: &'static Utf8Path, prompt: &'static str, prompt_file: &'static Utf8Path,
        result_file: &'static Utf8Path, log_file: &'static Utf8Path,
        session: Option<&'static Session>, launcher: &'static waypost_process::Launcher,
        max_cost_usd: Option<f64>, writable: &'static [Utf8PathBuf],
        to_read: &'static [Utf8PathBuf] };
    Reply { ending: Option<waypost_process::Ending>, setback: Option<Setback>,
        retry_after: Option<std::time::Duration>, verdict: Option<(ReviewVerdict, String)>,
        said: String, notes: Option<String>, partial: Option<String>, verify: Vec<String>,
        held_out: Vec<String>, untestable: Option<String>, cost_usd: Option<f64>,
        tokens: Option<Tokens>, session: Option<Session> };
    Tokens { input: u64, output: u64 };
    Session { agent: String, id: String, cost_usd: f64, tokens: Tokens };
}

variants! {
    Preset { Claude, Codex, Gemini, Opencode, Aider };
    Program { Command(Vec<String>), Acp(Vec<String>) };
    Activity<'static> { Doing(&'static str), Retrying(&'static str) };
    AgentRole { Implementer, Reviewer, Drafter, Tester };
    Setback { TryLater(Option<waypost_core::Timestamp>), Outage(String), CostCap,
        Unavailable(String), Escalation { reason: String, detail: String } };
    ReviewVerdict { Approve, ChangesRequested };
}

open_variants! {
    Program => Program::Preset { preset: Preset, model: Option<String>, args: Vec<String> };
}

typed! {
    installed_presets: fn(&waypost_process::Launcher) -> Vec<Preset>;
    AgentSettings::found_from: fn(AgentSettings, &Utf8Path) -> AgentSettings;
    AgentSettings::replace_program: fn(&mut AgentSettings, AgentSettings);
    Preset::ALL: &'static [Preset];
    Preset::name: fn(Preset) -> &'static str;
    Program::name: fn(&Program) -> String;
    AgentRole::name: fn(AgentRole) -> &'static str;
    AgentRole::edits: fn(AgentRole) -> bool;
    Turn::new: fn(AgentRole, &'static Utf8Path, &'static str, &'static TurnFiles,
        &'static waypost_process::Launcher) -> Turn<'static>;
    TurnFiles::create: fn(&Utf8Path, &str) -> std::io::Result<TurnFiles>;
}

fn _agent_take_turn_telling(
    a: &dyn Agent,
    b: &Turn<'_>,
    c: &mut dyn FnMut(Activity<'_>),
) -> std::io::Result<Reply> {
    Agent::take_turn_telling(a, b, c)
}
