//! The coding agents whose flags and output are known. Each has a [`Dialect`]: how to call it, and
//! what a line of its output adds to what was [`Heard`].

mod aider;
mod claude;
mod codex;
#[cfg(fuzzing)]
pub(super) mod fuzzing;
mod gemini;
mod opencode;

use std::io;

use camino::Utf8PathBuf;
use serde_json::Value;
use waypost_process::{Launcher, Stream};

use crate::ask::{Ask, Listened};
use crate::call::{Call, Ran};
use crate::heard::Heard;
use crate::output::{Lines, Tail};
use crate::{Activity, Preset, Program};
pub(crate) use codex::uses_openai;

/// Strict, as Codex demands: every key is required and no other is allowed.
const VERDICT_SCHEMA: &str = r#"{"type":"object","properties":{"verdict":{"type":"string","enum":["approve","changes_requested"]},"body":{"type":"string"}},"required":["verdict","body"],"additionalProperties":false}"#;

pub(crate) struct Dialect {
    /// The command that installs it.
    pub(crate) install: &'static str,
    /// What to do about a missing login.
    pub(crate) log_in: &'static str,
    /// Where it keeps its login, settings and conversations. A folder ends in `/`.
    state: &'static [&'static str],
    /// Adds what the program needs whichever way it is spoken to, the protocol included.
    pub(crate) prepare: fn(&Ask<'_>, &mut Call) -> io::Result<()>,
    /// Adds the preset's arguments, the user's among them.
    call: fn(&Ask<'_>, &mut Call) -> io::Result<()>,
    speech: Speech,
    /// Reads a line of standard error.
    pub(crate) overhear: fn(&str, &mut Heard),
    /// Draws what conclusions it can from how the process ended.
    conclude: fn(&Ask<'_>, &Ran, &mut Heard),
    /// Whether the cost and tokens of a resumed conversation include its earlier turns.
    pub(crate) running_totals: bool,
}

enum Speech {
    /// One JSON object a line. Other lines are skipped.
    Events(fn(&Value, &mut Heard)),
    Prose(fn(&str, &mut Heard)),
}

pub(crate) fn dialect(preset: Preset) -> &'static Dialect {
    match preset {
        Preset::Claude => &claude::DIALECT,
        Preset::Codex => &codex::DIALECT,
        Preset::Gemini => &gemini::DIALECT,
        Preset::Opencode => &opencode::DIALECT,
        Preset::Aider => &aider::DIALECT,
    }
}

/// Where the presets' programs keep their logins, settings and conversations.
pub fn state_of_all_presets(launcher: &Launcher) -> Vec<Utf8PathBuf> {
    let paths = Preset::ALL.iter().flat_map(|&preset| dialect(preset).state);
    paths.filter_map(|path| launcher.expand(path)).collect()
}

/// What `program` keeps for itself, with its folders made, since it could not make them in a
/// sandbox. An unknown one may be a script that starts any of the presets' programs.
pub(crate) fn make_state(program: &Program, launcher: &Launcher) -> Vec<Utf8PathBuf> {
    let Some(preset) = program.maker() else {
        return state_of_all_presets(launcher);
    };
    let paths = Vec::from_iter(
        dialect(preset)
            .state
            .iter()
            .filter_map(|path| launcher.expand(path)),
    );
    for folder in paths.iter().filter(|path| path.as_str().ends_with('/')) {
        // If it is needed, the program will say so.
        let _ = fs_err::create_dir_all(folder);
    }
    paths
}

pub(crate) fn listen(
    preset: Preset,
    ask: &Ask<'_>,
    tell: &mut dyn FnMut(Activity<'_>),
) -> Listened {
    let (dialect, mut call) = (dialect(preset), ask.call(&[preset.name().to_owned()]));
    (dialect.call)(ask, &mut call)?;
    (dialect.prepare)(ask, &mut call)?;
    let (mut lines, mut complaints, mut heard) =
        (Lines::default(), Lines::default(), Heard::default());
    let ran = call.run(ask.settings, ask.turn, |stream, bytes, _, control| {
        match stream {
            Stream::Out => lines.push(bytes, |line| {
                dialect.hear(line, &mut heard);
                heard.pass_on(tell);
            }),
            Stream::Err => complaints.push(bytes, |line| {
                (dialect.overhear)(line.unwrap_or_default(), &mut heard);
                heard.pass_on(tell);
            }),
        }
        heard.steer(control)
    })?;
    lines.end_line(|line| dialect.hear(line, &mut heard));
    Ok(ran.map(|ran| {
        (dialect.conclude)(ask, &ran, &mut heard);
        (ran, heard)
    }))
}

/// What `event` says that an agent did, or what went wrong, in whichever dialect it says anything.
pub(crate) fn doing_in(event: &Value) -> Option<String> {
    Preset::ALL.iter().find_map(|&preset| {
        let (Speech::Events(hear), mut heard) = (&dialect(preset).speech, Heard::default()) else {
            return None;
        };
        hear(event, &mut heard);
        let words = heard.activity.unwrap_or(heard.error);
        // Another dialect's event of the same type leaves only punctuation.
        words.contains(char::is_alphanumeric).then_some(words)
    })
}

impl Dialect {
    fn hear(&self, line: Option<&str>, heard: &mut Heard) {
        match (line, &self.speech) {
            // The line that was too long may have been the last word, so no earlier one is.
            (None, _) => heard.said = Tail::default(),
            (Some(line), Speech::Prose(hear)) => hear(line, heard),
            (Some(line), Speech::Events(hear)) if line.starts_with('{') => {
                if let Ok(event) = serde_json::from_str::<Value>(line) {
                    heard.started |= event["type"].is_string();
                    hear(&event, heard);
                }
            }
            (Some(_), Speech::Events(_)) => {}
        }
    }
}
