//! Starts a coding agent for one [`Turn`] and reads its [`Reply`]. [`Agent`] is the contract;
//! [`AgentSettings`] meets it for any command line, for the agents that have a [`Preset`], and for
//! those that speak the Agent Client Protocol.
//!
//! Invariant: this crate judges no work, and knows nothing of git or goals.
//!
//! ```
//! use waypost_agent::{Agent, AgentRole, AgentSettings, Turn, TurnFiles};
//! use waypost_process::Launcher;
//!
//! let folder = camino_tempfile::tempdir()?;
//! let path = std::env::vars_os().filter(|(name, _)| name == "PATH");
//! let launcher = Launcher::new(path, Default::default());
//! let agent: AgentSettings = "echo Hello".parse()?;
//!
//! let files = TurnFiles::create(folder.path(), "Say hello")?;
//! let turn = Turn::new(AgentRole::Drafter, folder.path(), "Say hello", &files, &launcher);
//! assert_eq!(agent.take_turn(&turn, &mut |_line| {})?.said.trim(), "Hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod acp;
mod answer;
mod ask;
mod call;
mod command;
mod heard;
mod installed;
mod obstacle;
mod output;
mod preset;
mod retell;
#[doc(hidden)]
pub mod sent;
mod settings;
#[cfg(test)]
mod tests;
mod turn;

use std::io;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use waypost_core::{Problem, Timestamp};
use waypost_process::{Ending, Launcher};

#[cfg(fuzzing)]
pub use acp::fuzzing::read_dialogue;
pub use installed::installed_presets;
#[cfg(fuzzing)]
pub use preset::fuzzing::read_output;
#[doc(hidden)]
pub use preset::state_of_all_presets;
#[doc(hidden)]
pub use retell::retell;
pub use settings::{AgentSettings, Preset, Program};

/// Something that takes a prompt and works in a folder. What it claims decides nothing.
pub trait Agent: Send + Sync {
    /// Whether it can be started from `root`, without paying for a turn.
    fn check(&self, root: &Utf8Path, launcher: &Launcher) -> Result<(), Problem>;

    /// Takes one turn, telling `activity` in a line what it is doing. An error means that its
    /// log could not be written; an agent that cannot start replies [`Setback::Unavailable`].
    fn take_turn(&self, turn: &Turn<'_>, activity: &mut dyn FnMut(&str)) -> io::Result<Reply>;

    /// [`Self::take_turn`], for a listener that tells waits from other activity.
    fn take_turn_telling(
        &self,
        turn: &Turn<'_>,
        listener: &mut dyn FnMut(Activity<'_>),
    ) -> io::Result<Reply> {
        self.take_turn(turn, &mut |line| listener(Activity::Doing(line)))
    }
}

/// What an agent is about, in one printable line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity<'a> {
    /// Its work. Only the latest line is of interest.
    Doing(&'a str),
    /// Why it will ask its model again. Each such line should be shown.
    Retrying(&'a str),
}

/// What an agent is started for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AgentRole {
    /// To change the files.
    Implementer,
    /// To read and judge.
    Reviewer,
    /// To read, and to write a text that comes back whole in [`Reply::said`].
    Drafter,
    /// To add the tests that another agent's work must pass.
    Tester,
}

impl AgentRole {
    /// Its name, as `WAYPOST_ROLE` has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Implementer => "implementer",
            Self::Reviewer => "reviewer",
            Self::Drafter => "drafter",
            Self::Tester => "tester",
        }
    }

    /// Whether it may change files.
    pub fn edits(self) -> bool {
        matches!(self, Self::Implementer | Self::Tester)
    }
}

/// One call of an agent.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Turn<'a> {
    /// What it is started for.
    pub role: AgentRole,
    /// The goal's id.
    pub goal: &'a str,
    /// The attempt, from 1.
    pub attempt: u32,
    /// Where it works.
    pub folder: &'a Utf8Path,
    /// What it is asked.
    pub prompt: &'a str,
    /// A file that already holds the prompt.
    pub prompt_file: &'a Utf8Path,
    /// Where it may write its result. The folder exists; the file does not. A preset or an ACP agent
    /// that only reads is started in that folder, so it should be empty and outside of `folder`.
    pub result_file: &'a Utf8Path,
    /// Where its output is appended. The folder exists.
    pub log_file: &'a Utf8Path,
    /// The conversation to go on with, on a repair.
    pub session: Option<&'a Session>,
    /// Starts it. The forge's tokens are already out of this environment.
    pub launcher: &'a Launcher,
    /// What it may spend, for an agent that can be told.
    pub max_cost_usd: Option<f64>,
    /// What else an implementer must be able to write, such as a virtualenv.
    pub writable: &'a [Utf8PathBuf],
    /// The files that matter most, for an agent that cannot open any by itself.
    pub to_read: &'a [Utf8PathBuf],
}

impl<'a> Turn<'a> {
    /// The first attempt of a new conversation, for no goal. Set those fields to change that.
    pub fn new(
        role: AgentRole,
        folder: &'a Utf8Path,
        prompt: &'a str,
        files: &'a TurnFiles,
        launcher: &'a Launcher,
    ) -> Self {
        Self {
            role,
            goal: "",
            attempt: 1,
            folder,
            prompt,
            prompt_file: &files.prompt,
            result_file: &files.result,
            log_file: &files.log,
            session: None,
            launcher,
            max_cost_usd: None,
            writable: &[],
            to_read: &[],
        }
    }

    /// The folder that is this turn's alone.
    fn own_folder(&self) -> &'a Utf8Path {
        self.result_file.parent().unwrap_or(self.folder)
    }
}

/// The files of one turn, side by side in a folder.
#[derive(Clone, Debug)]
pub struct TurnFiles {
    prompt: Utf8PathBuf,
    result: Utf8PathBuf,
    log: Utf8PathBuf,
}

impl TurnFiles {
    /// Files that the caller has named and made ready, as [`Turn`] describes them.
    #[doc(hidden)]
    pub fn at(prompt: &Utf8Path, result: &Utf8Path, log: &Utf8Path) -> Self {
        Self {
            prompt: prompt.to_owned(),
            result: result.to_owned(),
            log: log.to_owned(),
        }
    }

    /// Writes `prompt` into `folder`, and removes the result of an earlier turn there.
    pub fn create(folder: &Utf8Path, prompt: &str) -> io::Result<Self> {
        let files = Self {
            prompt: folder.join("prompt.md"),
            result: folder.join("result.json"),
            log: folder.join("agent.log"),
        };
        fs_err::create_dir_all(folder)?;
        fs_err::write(&files.prompt, prompt)?;
        waypost_core::file::remove(&files.result)?;
        Ok(files)
    }
}

/// What is known after a turn.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// How the process ended, if it started.
    pub ending: Option<Ending>,
    /// Why this turn was not an ordinary one.
    pub setback: Option<Setback>,
    /// How long its provider asked it to wait, where that was said as a span.
    pub retry_after: Option<Duration>,
    /// A reviewer's verdict and its reasons.
    pub verdict: Option<(ReviewVerdict, String)>,
    /// Its last words, bounded.
    pub said: String,
    /// What it wants people and later agents to know.
    pub notes: Option<String>,
    /// What it says is missing from its work.
    pub partial: Option<String>,
    /// A tester's shell lines, which run its tests.
    pub verify: Vec<String>,
    /// The files of a tester's that the implementer is not to see.
    pub held_out: Vec<String>,
    /// Why a tester finds that no machine can test the goal.
    pub untestable: Option<String>,
    /// What this turn alone cost.
    pub cost_usd: Option<f64>,
    /// What this turn alone used.
    pub tokens: Option<Tokens>,
    /// How to go on with this conversation.
    pub session: Option<Session>,
}

impl Reply {
    /// Counts what an `earlier` try at the same turn has cost.
    #[doc(hidden)]
    pub fn add_cost_of(&mut self, earlier: &Self) {
        if let Some(cost) = earlier.cost_usd {
            *self.cost_usd.get_or_insert_default() += cost;
        }
        if let Some(tokens) = earlier.tokens {
            *self.tokens.get_or_insert_default() += tokens;
        }
    }
}

/// Why a turn was not an ordinary one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setback {
    /// A rate limit: try again later, at this time if one was stated.
    TryLater(Option<Timestamp>),
    /// Its provider failed or could not be reached, in these words. That may pass.
    Outage(String),
    /// It has spent [`Turn::max_cost_usd`].
    CostCap,
    /// It cannot start, is not logged in or has an empty account, as this sentence says.
    Unavailable(String),
    /// It asks for a person.
    Escalation {
        /// The kind of question, in its own word.
        reason: String,
        /// The question.
        detail: String,
    },
}

/// What a reviewer decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReviewVerdict {
    /// The work may be merged.
    Approve,
    /// It goes back to the implementer.
    ChangesRequested,
}

/// Tokens that a model read and wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tokens {
    /// Read, from a cache or not.
    pub input: u64,
    /// Written.
    pub output: u64,
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
    }
}

/// A conversation that an agent can take up again. The foreman only stores it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Session {
    /// Whose conversation it is; another agent starts afresh.
    pub agent: String,
    /// The agent's name for it.
    pub id: String,
    /// Its cost so far, for agents that report running totals.
    pub cost_usd: f64,
    /// Its tokens so far, likewise.
    pub tokens: Tokens,
}
