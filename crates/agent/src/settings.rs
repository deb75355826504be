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
    /// A program, with its arguments, that speaks the Agent Client Protocol.
    Acp(Vec<String>),
}

/// Before a command line, as `--agent` takes it, this says that it speaks the protocol.
const ACP_PREFIX: &str = "acp:";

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
        // These may rightly print only at their end.
        let reports = !matches!(
            program,
            Program::Command(_)
                | Program::Preset {
                    preset: Preset::Aider,
                    ..
                }
        );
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
            Program::Command(argv) | Program::Acp(argv) if self.wrapper.is_empty() => argv,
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

    /// The program that is started, which may be its wrapper.
    #[doc(hidden)]
    pub fn first_word(&self) -> Option<&str> {
        let own = match &self.program {
            Program::Preset { preset, .. } => Some(preset.name()),
            Program::Command(argv) | Program::Acp(argv) => argv.first().map(String::as_str),
        };
        self.wrapper.first().map(String::as_str).or(own)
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
        let line =
            |argv: &[String]| shlex::try_join(argv.iter().map(String::as_str)).unwrap_or_default();
        match self {
            Self::Preset { preset, .. } => preset.to_string(),
            Self::Command(argv) => line(argv),
            Self::Acp(argv) => format!("{ACP_PREFIX}{}", line(argv)),
        }
    }

    /// A name for records that may be shared: it holds no folder and no argument, but a preset's model.
    #[doc(hidden)]
    pub fn short_name(&self) -> String {
        match self {
            Self::Preset {
                preset,
                model: Some(model),
                ..
            } => format!("{preset}, {model}"),
            Self::Preset { preset, .. } => preset.to_string(),
            Self::Command(argv) | Self::Acp(argv) => {
                let program = argv.first().map(Utf8Path::new);
                program
                    .and_then(Utf8Path::file_name)
                    .unwrap_or_default()
                    .to_owned()
            }
        }
    }

    /// The preset that it is, or whose program it starts for the protocol.
    pub(crate) fn maker(&self) -> Option<Preset> {
        match self {
            Self::Preset { preset, .. } => Some(*preset),
            Self::Acp(_) => Preset::ALL
                .iter()
                .copied()
                .find(|it| it.name() == self.short_name()),
            Self::Command(_) => None,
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

/// A preset's name, or else a command line, split into words as a shell would. `acp:` before the
/// line makes it a [`Program::Acp`].
impl FromStr for AgentSettings {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut presets = Preset::ALL.iter();
        if let Some(&preset) = presets.find(|it| it.name().eq_ignore_ascii_case(text)) {
            return Ok(preset.into());
        }
        let words = |line| shlex::split(line).filter(|argv| !argv.is_empty());
        let program = match text.strip_prefix(ACP_PREFIX) {
            Some(line) => words(line).map(Program::Acp),
            None => words(text).map(Program::Command),
        };
        program
            .map(Self::from)
            .ok_or_else(|| "this is neither a preset nor a whole command line".to_owned())
    }
}

/// An agent: one of `command`, `preset` and `acp`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[serde(expecting = r#"an object such as {"preset": "claude"} or {"command": ["my-agent"]}"#)]
#[schemars(inline)]
struct Written {
    /// A program and its arguments, run with no shell.
    command: Option<Vec<String>>,
    /// A coding agent whose flags and output are known.
    preset: Option<Preset>,
    /// A program and its arguments that speak the Agent Client Protocol, such as `["gemini", "--acp"]`.
    acp: Option<Vec<String>>,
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
    /// How long it may print nothing. Default: 1800 for an agent that streams, else no limit.
    idle_seconds: Option<NonZeroU64>,
}

impl TryFrom<Written> for AgentSettings {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, &'static str> {
        let Written { model, args, .. } = written;
        let program = match (written.command, written.preset, written.acp) {
            (None, Some(preset), None) => Program::Preset {
                preset,
                model,
                args,
            },
            (Some(argv), None, None) if argv.is_empty() => {
                return Err("`command` names no program");
            }
            (None, None, Some(argv)) if argv.is_empty() => return Err("`acp` names no program"),
            (_, None, _) if model.is_some() => return Err("`model` needs a `preset`"),
            (Some(argv), None, None) => Program::Command([argv, args].concat()),
            (None, None, Some(argv)) => Program::Acp([argv, args].concat()),
            _ => return Err("an agent needs just one of `command`, `preset` and `acp`"),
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
