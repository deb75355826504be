//! The agent that `draft` and `plan split` ask, in the user's checkout.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use indicatif::{ProgressBar, ProgressStyle};
use waypost_core::Problem;
use waypost_foreman::agent::{Activity, Agent, Reply, Turn, installed_presets};
use waypost_foreman::config::{AgentSettings, Settings};
use waypost_foreman::launcher_for_drafter;
use waypost_git::Repo;
use waypost_ops::Drafter;
use waypost_process::Launcher;

use crate::context::Context;
use crate::failure::{Failure, Status};
use crate::output::Output;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub(super) struct Args {
    /// claude, codex, gemini, opencode, aider, a command line, or acp:COMMAND [default: the implementer in
    /// .supervisor/project.json, else the one agent that is installed]
    #[arg(long, value_name = "AGENT")]
    agent: Option<AgentSettings>,
    /// Confine the agent, as "sandbox": true does
    #[arg(long)]
    sandbox: bool,
    /// Leave the checks to a tester, for `drive --tests-first`
    #[arg(long)]
    pub(super) tests_first: bool,
}

pub(super) struct Drafting {
    pub(super) agent: AgentSettings,
    pub(super) launcher: Launcher,
    /// There are settings.
    pub(super) is_configured: bool,
    /// The checks are left to a tester that those do not name.
    pub(super) needs_tests_first: bool,
    has_tester: bool,
    confined: Option<Launcher>,
    top: Utf8PathBuf,
}

impl Drafting {
    /// For the repository that holds `folder`.
    pub(super) fn new(context: &Context, folder: &Utf8Path, args: Args) -> Result<Self, Failure> {
        let launcher = waypost_git::without_repository_vars(context.launcher()?);
        let repo = Repo::discover(folder, &launcher)?;
        let top = repo.as_ref().map_or(folder, Repo::top);
        let settings = Settings::read(top).map_err(Failure::usage)?;
        let forge = settings.as_ref().map(|it| &it.version_control.forge);
        let launcher = launcher.without_vars(forge.iter().flat_map(|it| it.token_variables()));
        let sandbox = settings
            .as_ref()
            .and_then(|it| it.sandbox.clone())
            .or(args.sandbox.then(Default::default));
        let confined = sandbox
            .map(|it| launcher_for_drafter(&it, top, &launcher))
            .transpose()
            .map_err(Failure::usage)?;
        let (is_configured, names_tester) = (
            settings.is_some(),
            settings.as_ref().is_some_and(|it| it.tester.is_some()),
        );
        let typed = args.agent.map(|agent| agent.found_from(&context.cwd));
        let agent = typed.or(settings.map(|it| it.implementer));
        let agent = agent
            .map_or_else(|| only_agent(&launcher), Ok)
            .map_err(Failure::usage)?;
        agent.check(top, &launcher).map_err(Failure::usage)?;
        Ok(Self {
            agent,
            launcher,
            is_configured,
            needs_tests_first: args.tests_first && !names_tester,
            has_tester: args.tests_first || names_tester,
            confined,
            top: top.to_owned(),
        })
    }

    /// Hands `work` the drafter, and what shows its activity. After a failure its log is kept.
    pub(super) fn run<T>(
        &self,
        context: &Context,
        work: impl FnOnce(&Drafter<'_>, &mut dyn FnMut(&str)) -> Result<T, Vec<Problem>>,
    ) -> Result<T, Failure> {
        let scratch = camino_tempfile::Builder::new()
            .prefix("waypost-draft-")
            .tempdir();
        let (scratch, spinner) = (scratch.map_err(Problem::new)?, spinner());
        let agent = Watched {
            agent: &self.agent,
            launcher: self.confined.as_ref().unwrap_or(&self.launcher),
            spinner: &spinner,
            out: context.out,
        };
        let drafter = Drafter::new(&agent, &self.top, scratch.path(), &self.launcher)
            .with_tester(self.has_tester);
        let done = work(&drafter, &mut |doing| spinner.set_message(doing.to_owned()));
        spinner.finish_and_clear();
        done.map_err(|mut problems| {
            if self.launcher.cancel().is_requested() {
                return Failure::all(Status::Interrupted, Vec::<Problem>::new());
            }
            let help = format!("the agent's log, and any draft, are in {}", scratch.keep());
            let last = problems.pop().map(|last| last.with_advice(help));
            Failure::all(Status::Findings, problems.into_iter().chain(last))
        })
    }
}

/// An agent that is started by a launcher of its own, and whose retries are shown as they happen.
struct Watched<'a> {
    agent: &'a AgentSettings,
    launcher: &'a Launcher,
    spinner: &'a ProgressBar,
    out: Output,
}

impl Agent for Watched<'_> {
    fn check(&self, root: &Utf8Path, launcher: &Launcher) -> Result<(), Problem> {
        self.agent.check(root, launcher)
    }

    fn take_turn(&self, turn: &Turn<'_>, doing: &mut dyn FnMut(&str)) -> std::io::Result<Reply> {
        let mut turn = *turn;
        turn.launcher = self.launcher;
        self.agent
            .take_turn_telling(&turn, &mut |activity| match activity {
                Activity::Doing(line) => doing(line),
                Activity::Retrying(line) => self
                    .spinner
                    .suspend(|| self.out.note(format_args!("The agent {line}"))),
                _ => {}
            })
    }
}

fn only_agent(launcher: &Launcher) -> Result<AgentSettings, Problem> {
    let installed = installed_presets(launcher);
    let options: Vec<_> = installed
        .iter()
        .map(|it| format!("`--agent {it}`"))
        .collect();
    match installed[..] {
        [only] => Ok(only.into()),
        [] => Err(Problem::new("no coding agent is installed").with_advice(
            "install claude, codex, gemini, opencode or aider, or give a command with --agent",
        )),
        _ => Err(Problem::new("several coding agents are installed")
            .with_advice(format!("choose one: {}", options.join(" or ")))),
    }
}

/// Draws only on a terminal.
fn spinner() -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} drafting {elapsed} {wide_msg:.dim}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner().with_style(style);
    spinner.enable_steady_tick(Duration::from_millis(120));
    spinner
}
