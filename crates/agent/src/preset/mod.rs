//! The coding agents whose flags and output are known.
//!
//! Each has a [`Dialect`]: how to call it, and what a line of its output means. What follows from
//! all the lines of a turn is the same for every agent, and is decided here.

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
use waypost_core::Timestamp;
use waypost_core::text::one_line;
use waypost_process::{Ending, Stream};

use super::answer::{Answer, dollars};
use super::output::{Lines, Tail};
use super::turn::{Call, Ran, TRY_LATER, Then, cannot_start};
use super::{AgentRole, Reply, Session, Setback, Tokens, Turn};
use crate::{AgentSettings, Preset};

/// Strict, as Codex demands: every key is required and no other is allowed.
const VERDICT_SCHEMA: &str = r#"{"type":"object","properties":{"verdict":{"type":"string","enum":["approve","changes_requested"]},"body":{"type":"string"}},"required":["verdict","body"],"additionalProperties":false}"#;

pub(super) struct Dialect {
    /// The command that installs it.
    pub(super) install: &'static str,
    /// What to do about a missing login.
    pub(super) log_in: &'static str,
    /// Adds its arguments, the user's among them.
    call: fn(&Ask<'_>, &mut Call) -> io::Result<()>,
    speech: Speech,
    /// Draws what conclusions it can from how the process ended.
    conclude: fn(&Ask<'_>, &Ran, &mut Heard),
    /// Whether the cost and tokens of a resumed conversation include its earlier turns.
    running_totals: bool,
}

enum Speech {
    /// One JSON object a line. Other lines are skipped.
    Events(fn(&Value, &mut Heard)),
    Prose(fn(&str, &mut Heard)),
}

pub(super) fn dialect(preset: Preset) -> &'static Dialect {
    match preset {
        Preset::Claude => &claude::DIALECT,
        Preset::Codex => &codex::DIALECT,
        Preset::Gemini => &gemini::DIALECT,
        Preset::Opencode => &opencode::DIALECT,
        Preset::Aider => &aider::DIALECT,
    }
}

/// A turn, as a preset is asked to take it.
#[derive(Clone, Copy)]
struct Ask<'a> {
    preset: Preset,
    turn: &'a Turn<'a>,
    resumed: Option<&'a Session>,
    model: Option<&'a str>,
    args: &'a [String],
}

impl Ask<'_> {
    fn edits(&self) -> bool {
        self.turn.role == AgentRole::Implementer
    }

    fn add_users_arguments(&self, call: &mut Call) {
        if let Some(model) = self.model {
            call.option("--model", model);
        }
        call.argv.extend_from_slice(self.args);
    }

    /// The prompt names files beside itself, such as a long diff, outside the agent's folder.
    fn allow_prompt_folder(&self, option: &'static str, call: &mut Call) {
        if let Some(folder) = self.turn.prompt_file.parent() {
            call.option(option, folder);
        }
    }

    /// A file of this turn's own, outside the folder that the agent works in.
    fn side_file(&self, extension: &str) -> Utf8PathBuf {
        self.turn.prompt_file.with_extension(extension)
    }

    fn write_side_file(&self, extension: &str, text: &str) -> io::Result<Utf8PathBuf> {
        let path = self.side_file(extension);
        fs_err::write(&path, text)?;
        Ok(path)
    }
}

/// What the output has told so far.
#[derive(Default)]
struct Heard {
    /// Whether the program got as far as speaking its dialect.
    started: bool,
    /// Whether the model said or did anything.
    worked: bool,
    /// Whether the turn came to its proper end.
    finished: bool,
    /// The model's final text.
    said: Tail,
    /// A verdict that the program checked against the schema.
    structured: Option<Answer>,
    /// What the program, never the model, said went wrong.
    error: String,
    obstacle: Option<Obstacle>,
    /// Whether it has settled down to wait out a limit, which is the foreman's job.
    waiting: bool,
    session: Option<String>,
    cost_usd: Option<f64>,
    tokens: Option<Tokens>,
    activity: Option<String>,
}

/// What stood in a turn's way. It counts only if the turn did not finish after all.
#[derive(Clone, Copy)]
enum Obstacle {
    Limit(Option<Timestamp>),
    NoLogin,
    CannotStart,
}

impl Heard {
    fn doing(&mut self, what: impl Into<String>) {
        self.worked = true;
        self.activity = Some(what.into());
    }

    /// A tool's name, with the most telling of its arguments.
    fn using(&mut self, tool: &Value, input: &Value) {
        let keys = ["command", "file_path", "filePath", "path", "pattern"];
        let object = keys.iter().find_map(|&key| input[key].as_str());
        self.doing(format!("{} {}", text(tool), object.unwrap_or_default()));
    }

    fn failed(&mut self, error: &str) {
        self.finished = false;
        self.error = error.to_owned();
    }

    /// A limit was reached. A reset time that was stated earlier still holds.
    fn limited(&mut self, reset_unix_seconds: Option<i64>) {
        let stated =
            reset_unix_seconds.map(|at| Timestamp::from_unix_millis(at.saturating_mul(1000)));
        if stated.is_some() || !matches!(self.obstacle, Some(Obstacle::Limit(_))) {
            self.obstacle = Some(Obstacle::Limit(stated));
        }
    }

    /// The id goes back into argv, so it must not be able to pass for an option.
    fn in_session(&mut self, id: &Value) {
        let is_plain = |id: &&str| {
            id.len() <= 200
                && id.starts_with(|c: char| c.is_ascii_alphanumeric())
                && id.chars().all(|c| c.is_ascii_graphic())
        };
        if let Some(id) = id.as_str().filter(is_plain) {
            self.session = Some(id.to_owned());
        }
    }

    fn used(&mut self, input: &[&Value], output: &[&Value]) {
        let sum = |counts: &[&Value]| {
            let counts = counts.iter().filter_map(|count| count.as_u64());
            counts.fold(0, u64::saturating_add)
        };
        *self.tokens.get_or_insert_default() += Tokens {
            input: sum(input),
            output: sum(output),
        };
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn take_turn(
    settings: &AgentSettings,
    preset: Preset,
    model: Option<&str>,
    args: &[String],
    turn: &Turn<'_>,
    report: &mut dyn FnMut(&str),
) -> io::Result<Reply> {
    // Only an implementer remembers: a reviewer is always a fresh one.
    let is_ours = |it: &&Session| it.agent == preset.name() && turn.role == AgentRole::Implementer;
    let mut ask = Ask {
        preset,
        turn,
        resumed: turn.session.filter(is_ours),
        model,
        args,
    };
    loop {
        let (ran, heard) = match listen(settings, &ask, report)? {
            Ok(both) => both,
            Err(unstarted) => return Ok(unstarted),
        };
        // Each agent words a lost conversation differently, but all give up before any work.
        let gave_up_at_once = matches!(ran.ending, Ending::Exited(1..128))
            && ran.ending != Ending::Exited(TRY_LATER)
            && !heard.worked
            && matches!(heard.obstacle, None | Some(Obstacle::CannotStart));
        if !(gave_up_at_once && ask.resumed.take().is_some()) {
            return Ok(reply(&ask, &ran, heard));
        }
    }
}

fn listen(
    settings: &AgentSettings,
    ask: &Ask<'_>,
    report: &mut dyn FnMut(&str),
) -> io::Result<Result<(Ran, Heard), Reply>> {
    let dialect = dialect(ask.preset);
    let mut call = Call::default();
    call.flags(ask.preset.name());
    (dialect.call)(ask, &mut call)?;
    let (mut lines, mut heard) = (Lines::default(), Heard::default());
    let ran = settings.run(&call, ask.turn, |stream, bytes, _| {
        if stream == Stream::Out {
            lines.push(bytes, |line| dialect.hear(line, &mut heard, report));
        }
        if heard.waiting {
            Then::Stop
        } else {
            Then::GoOn
        }
    })?;
    lines.end_line(|line| dialect.hear(line, &mut heard, report));
    Ok(ran.map(|ran| {
        (dialect.conclude)(ask, &ran, &mut heard);
        (ran, heard)
    }))
}

impl Dialect {
    fn hear(&self, line: Option<&str>, heard: &mut Heard, report: &mut dyn FnMut(&str)) {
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
        if let Some(doing) = heard.activity.take() {
            report(&doing);
        }
    }
}

fn reply(ask: &Ask<'_>, ran: &Ran, mut heard: Heard) -> Reply {
    let mut reply = Reply {
        ending: Some(ran.ending),
        said: heard.said.text().into_owned(),
        ..Reply::default()
    };
    if heard.finished {
        let answer = heard.structured.take();
        let answer = answer.or_else(|| Answer::ending(&reply.said, ask.turn.prompt));
        let answer = answer.unwrap_or_default();
        (reply.verdict, reply.setback) = (answer.verdict(), answer.escalation());
        answer.add_words_to(&mut reply);
    } else {
        reply.setback = setback(ask.preset, ran, &heard);
        if !heard.error.is_empty() {
            reply.said = heard.error.clone();
        }
    }
    account(ask, heard, &mut reply);
    reply
}

fn setback(preset: Preset, ran: &Ran, heard: &Heard) -> Option<Setback> {
    let is_stillborn = !heard.started && matches!(ran.ending, Ending::Exited(1..128));
    match heard.obstacle {
        Some(Obstacle::Limit(reset)) => Some(Setback::TryLater(reset)),
        Some(Obstacle::NoLogin) => Some(Setback::Unavailable(format!(
            "`{preset}` is not logged in; {}",
            dialect(preset).log_in
        ))),
        Some(Obstacle::CannotStart) => Some(cannot_start(preset.name(), ran)),
        None if is_stillborn => Some(cannot_start(preset.name(), ran)),
        // An unknown model, say: another attempt would only fail in the same way.
        None if !heard.worked && !heard.error.is_empty() => Some(Setback::Unavailable(format!(
            "`{preset}` failed before it did any work: {}",
            one_line(&heard.error, 300)
        ))),
        None => None,
    }
}

/// Fills in what this turn alone cost, and the session that a repair goes on with.
fn account(ask: &Ask<'_>, heard: Heard, reply: &mut Reply) {
    let earlier = ask.resumed.cloned().unwrap_or_default();
    let cost_usd = dollars(heard.cost_usd);
    (reply.cost_usd, reply.tokens) = (cost_usd, heard.tokens);
    if dialect(ask.preset).running_totals {
        // A total that fell has started over.
        let since = |total: u64, before| total.checked_sub(before).unwrap_or(total);
        reply.cost_usd =
            cost_usd.and_then(|total| dollars(Some(total - earlier.cost_usd)).or(cost_usd));
        reply.tokens = heard.tokens.map(|total| Tokens {
            input: since(total.input, earlier.tokens.input),
            output: since(total.output, earlier.tokens.output),
        });
    }
    let id = heard.session.or(ask.resumed.map(|it| it.id.clone()));
    reply.session = id.filter(|_| ask.edits()).map(|id| Session {
        agent: ask.preset.name().to_owned(),
        id,
        // A turn that was refused reports zero, which must not make us forget the total.
        cost_usd: cost_usd.filter(|&it| it > 0.0).unwrap_or(earlier.cost_usd),
        tokens: heard
            .tokens
            .filter(|it| it.input > 0)
            .unwrap_or(earlier.tokens),
    });
}
