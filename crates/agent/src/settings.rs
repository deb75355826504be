use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;
use std::time::Duration;

use camino::Utf8Path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How to start an implementer or a reviewer.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(with = "Written")]
#[non_exhaustive]
pub struct AgentSettings {
    /// What to run.
    pub program: Program,
    /// A command put in front, such as a container.
    pub wrapper: Vec<String>,
    /// How long one turn may take.
    pub timeout: Duration,
    /// How long it may print nothing.
    pub idle: Option<Duration>,
}

/// An agent's program.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Program {
    /// Any program and its arguments.
    Command(Vec<String>),
    /// A coding agent whose flags and output are known.
    #[non_exhaustive]
    Preset {
        /// Which one.
        preset: Preset,
        /// The model to ask it for.
        model: Option<String>,
        /// Further arguments.
        args: Vec<String>,
    },
}

/// A coding agent whose flags and output are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
    /// Gemini CLI.
    Gemini,
    /// OpenCode.
    Opencode,
    /// Aider.
    Aider,
}

impl Preset {
    /// Every preset.
    pub const ALL: &[Self] = &[
        Self::Claude,
        Self::Codex,
        Self::Gemini,
        Self::Opencode,
        Self::Aider,
    ];

    /// Its name, which is also its program's.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
            Self::Aider => "aider",
        }
    }
}

impl fmt::Display for Preset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl From<Program> for AgentSettings {
    fn from(program: Program) -> Self {
        // A preset reports as it goes; any other command may rightly print only at its end.
        let reports = matches!(program, Program::Preset { preset, .. } if preset != Preset::Aider);
        Self {
            program,
            wrapper: Vec::new(),
            timeout: Duration::from_secs(3600),
            idle: reports.then_some(Duration::from_secs(1800)),
        }
    }
}

impl AgentSettings {
    /// The same, with a program or script that is named by a relative path taken from `folder`.
    /// It will start elsewhere.
    #[must_use]
    pub fn found_from(mut self, folder: &Utf8Path) -> Self {
        const INTERPRETERS: [&str; 6] = ["sh", "bash", "python", "python3", "node", "ruby"];
        let argv = match &mut self.program {
            Program::Command(argv) if self.wrapper.is_empty() => argv,
            _ => &mut self.wrapper,
        };
        let path = match argv.as_mut_slice() {
            [program, ..] if program.contains('/') => program,
            [program, script, ..]
                if INTERPRETERS.contains(&program.as_str()) && folder.join(&*script).is_file() =>
            {
                script
            }
            _ => return self,
        };
        *path = waypost_core::file::absolute(folder, &*path).into_string();
        self
    }

    /// Runs `other`'s program instead, unless that is the same preset. The wrapper stays: it may
    /// be the user's sandbox.
    pub fn replace_program(&mut self, other: Self) {
        if self.program.name() != other.program.name() {
            (self.program, self.idle) = (other.program, other.idle);
        }
    }
}

impl Program {
    /// The preset's name or the command line, as `--agent` takes it.
    pub fn name(&self) -> String {
        match self {
            Self::Preset { preset, .. } => preset.to_string(),
            Self::Command(argv) => {
                shlex::try_join(argv.iter().map(String::as_str)).unwrap_or_default()
            }
        }
    }
}

impl From<Preset> for AgentSettings {
    fn from(preset: Preset) -> Self {
        Program::Preset {
            preset,
            model: None,
            args: Vec::new(),
        }
        .into()
    }
}

/// A preset's name, or else a command line, split into words as a shell would.
impl FromStr for AgentSettings {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match Preset::ALL
            .iter()
            .find(|preset| preset.name().eq_ignore_ascii_case(text))
        {
            Some(&preset) => Ok(preset.into()),
            None => shlex::split(text)
                .filter(|argv| !argv.is_empty())
                .map(|argv| Program::Command(argv).into())
                .ok_or_else(|| "this is neither a preset nor a whole command line".to_owned()),
        }
    }
}

/// An agent: either `command` or `preset`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[serde(expecting = r#"an object such as {"preset": "claude"} or {"command": ["my-agent"]}"#)]
#[schemars(inline)]
struct Written {
    /// A program and its arguments, run with no shell.
    command: Option<Vec<String>>,
    /// A coding agent whose flags and output are known.
    preset: Option<Preset>,
    /// The model that the preset is asked for.
    model: Option<String>,
    /// Further arguments.
    #[serde(default)]
    args: Vec<String>,
    /// A command put in front, such as a container or bubblewrap.
    #[serde(default)]
    wrapper: Vec<String>,
    /// How long one turn may take. Default: 3600.
    timeout_seconds: Option<NonZeroU64>,
    /// How long it may print nothing. Default: 1800 for a preset that streams, else no limit.
    idle_seconds: Option<NonZeroU64>,
}

impl TryFrom<Written> for AgentSettings {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, &'static str> {
        let Written { model, args, .. } = written;
        let program = match (written.command, written.preset) {
            (None, Some(preset)) => Program::Preset {
                preset,
                model,
                args,
            },
            (Some(argv), None) if argv.is_empty() => return Err("`command` names no program"),
            (Some(_), None) if model.is_some() => return Err("`model` needs a `preset`"),
            (Some(argv), None) => Program::Command([argv, args].concat()),
            _ => return Err("an agent needs either `command` or `preset`, and not both"),
        };
        let seconds =
            |limit: Option<NonZeroU64>| limit.map(|limit| Duration::from_secs(limit.get()));
        let defaults = Self::from(program);
        Ok(Self {
            wrapper: written.wrapper,
            timeout: seconds(written.timeout_seconds).unwrap_or(defaults.timeout),
            idle: seconds(written.idle_seconds).or(defaults.idle),
            ..defaults
        })
    }
}
