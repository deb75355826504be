//! `waypost draft`: from an idea to a plan.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use waypost_core::Problem;
use waypost_core::text::{counted, one_line};
use waypost_foreman::agent::{Activity, Agent, Reply, Turn, installed_presets};
use waypost_foreman::config::{AgentSettings, Program, Settings};
use waypost_foreman::launcher_for_drafter;
use waypost_git::Repo;
use waypost_ops::{Drafted, Drafter, GitHost};
use waypost_process::Launcher;

use super::new_project;
use super::records::slug;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::{BOLD, Output, WARN};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// What you want, in your own words
    #[arg(value_parser = idea)]
    idea: String,
    /// claude, codex, gemini, opencode, aider, a command line, or acp:COMMAND [default: the implementer in
    /// .supervisor/project.json, else the one agent that is installed]
    #[arg(long, value_name = "AGENT")]
    agent: Option<AgentSettings>,
    /// Confine the agent, as "sandbox": true does
    #[arg(long)]
    sandbox: bool,
    /// The owner's slug [default: from git's user.name]
    #[arg(long, value_name = "SLUG", value_parser = slug)]
    owner: Option<String>,
    /// The folder of projects [default: the nearest projects/ here or above, else a new one]
    #[arg(long, value_name = "DIR")]
    root: Option<Utf8PathBuf>,
}

fn idea(text: &str) -> Result<String, &'static str> {
    let has_words = !one_line(text, 2).is_empty();
    has_words
        .then(|| text.to_owned())
        .ok_or("say what you want")
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let launcher = context.launcher()?;
        let launcher = waypost_git::without_repository_vars(launcher);
        let repo = Repo::discover(&context.cwd, &launcher)?;
        let top = repo.as_ref().map_or(context.cwd.as_path(), Repo::top);
        let settings = Settings::read(top).map_err(Failure::usage)?;
        let forge = settings.as_ref().map(|it| &it.version_control.forge);
        let launcher = launcher.without_vars(forge.iter().flat_map(|it| it.token_variables()));
        // With settings, a drive needs no `--agent`, which would replace them.
        let is_configured = settings.is_some();
        let sandbox = settings
            .as_ref()
            .and_then(|it| it.sandbox.clone())
            .or(self.sandbox.then(Default::default));
        let for_agent = sandbox
            .map(|it| launcher_for_drafter(&it, top, &launcher))
            .transpose()
            .map_err(Failure::usage)?;
        let typed = self.agent.map(|agent| agent.found_from(&context.cwd));
        let agent = typed.or(settings.map(|it| it.implementer));
        let agent = agent
            .map_or_else(|| only_agent(&launcher), Ok)
            .map_err(Failure::usage)?;
        agent.check(top, &launcher).map_err(Failure::usage)?;

        let owner = new_project::owner(context, self.owner);
        let workspace = new_project::workspace(context, self.root.as_deref())
            .with_host(GitHost::new(launcher.clone()));
        let scratch = camino_tempfile::Builder::new()
            .prefix("waypost-draft-")
            .tempdir();
        let scratch = scratch.map_err(Problem::new)?;
        let spinner = spinner();
        let drafter = Watched {
            agent: &agent,
            launcher: for_agent.as_ref().unwrap_or(&launcher),
            spinner: &spinner,
            out: context.out,
        };
        let drafted = Drafter::new(&drafter, top, scratch.path(), &launcher).draft(
            &workspace,
            &self.idea,
            &owner,
            &mut |doing| spinner.set_message(doing.to_owned()),
        );
        spinner.finish_and_clear();
        match drafted {
            Ok(drafted) => show(context, &drafted, (!is_configured).then_some(&agent))
                .map(|()| Status::Success),
            Err(_) if launcher.cancel().is_requested() => Ok(Status::Interrupted),
            Err(mut problems) => {
                let help = format!("the agent's log, and any draft, are in {}", scratch.keep());
                let last = problems.pop().map(|last| last.with_advice(help));
                Err(Failure::all(
                    Status::Findings,
                    problems.into_iter().chain(last),
                ))
            }
        }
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

fn show(
    context: &Context,
    drafted: &Drafted,
    agent: Option<&AgentSettings>,
) -> Result<(), Failure> {
    let (out, steps, dir) = (context.out, drafted.plan.steps(), &drafted.project.dir);
    for warning in &drafted.warnings {
        out.note(format!("warning: {warning}"));
    }
    if out.wants_json() {
        let steps = steps.iter().map(|step| {
            json!({
                "id": step.id, "title": step.title, "verify": step.verify,
                "mayChangeTests": step.tests_may_change,
            })
        });
        return out.json(&json!({
            "dir": dir, "folder": drafted.project.folder, "steps": steps.collect::<Vec<_>>(),
            "warnings": drafted.warnings, "turns": drafted.turns, "costUsd": drafted.cost_usd,
        }));
    }
    let dir = context.shown(dir);
    let cost = drafted.cost_usd.map(|cost| format!(", ${cost:.2}"));
    let size = counted(steps.len(), "step");
    out.line(format!(
        "Drafted {dir}/PLAN.md ({size}{}).\n",
        cost.unwrap_or_default()
    ))?;
    for step in steps {
        out.styled(BOLD, format!("{} {}", step.id, step.title))?;
        for line in &step.verify {
            out.line(format!("    verify: {line}"))?;
        }
        if step.tests_may_change {
            out.styled(WARN, "    may change existing tests")?;
        }
    }
    let agent = match agent.map(|agent| &agent.program) {
        Some(Program::Preset { preset, .. }) => format!(" --agent {preset}"),
        Some(_) => " --agent AGENT".to_owned(),
        None => String::new(),
    };
    let dir = shlex::try_quote(dir.as_str()).unwrap_or_default();
    out.line(format!(
        "\nNothing has been run. An agent wrote those `verify:` lines, and a drive runs them with \
         your rights.\nRead them, then: waypost drive {dir}{agent}"
    ))
}
