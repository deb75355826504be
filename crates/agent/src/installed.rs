//! Whether an agent is there and logged in, found out without paying for a turn.

use std::time::Duration;

use camino::Utf8Path;
use serde_json::Value;
use waypost_core::{Problem, text};
use waypost_process::{Ending, Job, Launcher};

use super::preset;
use crate::{AgentSettings, Preset, Program};

const PROBE_TIMEOUT: Duration = Duration::from_secs(20);
const INTERPRETERS: &[&str] = &["sh", "bash", "zsh", "python", "python3", "node", "ruby"];

/// The presets whose program is on the launcher's `PATH`. None of them is started.
pub fn installed_presets(launcher: &Launcher) -> Vec<Preset> {
    let is_installed = |preset: &Preset| launcher.find(preset.name(), "/".into()).is_some();
    Preset::ALL.iter().copied().filter(is_installed).collect()
}

impl AgentSettings {
    /// Asks a preset's program whether it is logged in, which can take seconds. Only a definite
    /// no is a problem: most agents have no way to say.
    #[doc(hidden)]
    pub fn check_login(&self, root: &Utf8Path, launcher: &Launcher) -> Result<(), Problem> {
        let Program::Preset {
            preset, ref args, ..
        } = self.program
        else {
            return Ok(());
        };
        let ask = |words: [&str; 2]| {
            let wrapper = self.wrapper.iter().map(String::as_str);
            let job = Job::new(wrapper.chain([preset.name()]).chain(words), root);
            launcher.capture(&job.timeout(PROBE_TIMEOUT)).ok()
        };
        let is_logged_out = match preset {
            Preset::Claude => ask(["auth", "status"])
                .and_then(|ran| serde_json::from_slice::<Value>(&ran.stdout).ok())
                .is_some_and(|status| status["loggedIn"] == false),
            Preset::Codex if preset::uses_openai(args, launcher) => {
                ask(["login", "status"]).is_some_and(|ran| ran.ending == Ending::Exited(1))
            }
            _ => false,
        };
        if is_logged_out {
            let problem = Problem::new(format!("`{preset}` is not logged in"));
            return Err(problem.with_advice(preset::dialect(preset).log_in));
        }
        Ok(())
    }

    pub(super) fn check_installed(
        &self,
        root: &Utf8Path,
        launcher: &Launcher,
    ) -> Result<(), Problem> {
        let is_there = |program: &str| launcher.find(program, root).is_some();
        match (self.wrapper.first(), &self.program) {
            // What a wrapper starts may exist only inside it.
            (Some(wrapper), _) if is_there(wrapper) => Ok(()),
            (Some(wrapper), _) => Err(missing("wrapper", wrapper, root)),
            (None, Program::Preset { preset, .. }) if is_there(preset.name()) => Ok(()),
            (None, Program::Preset { preset, .. }) => Err(missing_preset(*preset, launcher)),
            (None, Program::Command(argv) | Program::Acp(argv)) => match argv.as_slice() {
                [] => Err(Problem::new("the agent's command names no program")),
                [program, ..] if !is_there(program) => Err(missing("agent", program, root)),
                [program, script, ..] if is_lost_script(program, script) => {
                    Err(missing("agent's script", script, root))
                }
                _ => Ok(()),
            },
        }
    }
}

/// A relative script is looked for in each working copy, where `setup` may yet make it.
fn is_lost_script(program: &str, script: &str) -> bool {
    let script = Utf8Path::new(script);
    let name = Utf8Path::new(program).file_name().unwrap_or_default();
    INTERPRETERS.contains(&name) && script.is_absolute() && !script.exists()
}

fn missing_preset(preset: Preset, launcher: &Launcher) -> Problem {
    let install = format!("install it with `{}`", preset::dialect(preset).install);
    let others = installed_presets(launcher);
    let others: Vec<_> = others.iter().map(|other| other.name()).collect();
    Problem::new(format!("the agent `{preset}` is not installed")).with_advice(match &others[..] {
        [] => install,
        others => format!("{install}, or use one that is: {}", others.join(", ")),
    })
}

fn missing(what: &str, program: &str, root: &Utf8Path) -> Problem {
    let names = || Preset::ALL.iter().map(|preset| preset.name());
    let is_path = program.contains('/');
    let (state, help) = if is_path && root.join(program).is_file() {
        let path = shlex::try_quote(program).unwrap_or(program.into());
        ("is not executable", format!("run `chmod +x {path}`"))
    } else if program.contains(' ') {
        let help = "give the program and each of its arguments as a word of its own";
        ("was not found", help.to_owned())
    } else if is_path {
        ("was not found", "correct its path".to_owned())
    } else if let Some(meant) = text::nearest(program, names()).filter(|&it| it != program) {
        let help = format!("did you mean the preset `{meant}`?");
        ("is not installed", help)
    } else {
        let help = "install it, put its folder on PATH, or give its whole path";
        ("is not installed", help.to_owned())
    };
    Problem::new(format!("the {what} `{program}` {state}")).with_advice(help)
}
