//! `waypost drive`: the main job.

use std::num::NonZeroUsize;

use waypost_drive::{Drive, DriveOptions, NextAction};

use waypost_foreman::config::AgentSettings;

use super::foreman::{failure, jobs, open_drive, show};
use super::watch::Listen;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::BOLD;
use crate::progress::Progress;

#[derive(Debug, clap::Args)]
#[command(
    mut_group("Listen", |group| group.requires("watch")),
    after_help = "Exit status: 0 every step is done or skipped, 1 a step failed, 2 bad input, \
    3 what is left waits on a person or a date, 130 interrupted. The same command resumes."
)]
pub(crate) struct Args {
    /// The project's folder or slug [default: the one you are in, or the only open one]
    project: Option<String>,
    /// The same, as `plan` and `foreman` take it
    #[arg(
        long = "project",
        value_name = "PROJECT",
        hide = true,
        conflicts_with = "project"
    )]
    project_option: Option<String>,
    /// claude, codex, gemini, opencode, aider, a command line, or acp:COMMAND [default: the implementer in
    /// .supervisor/project.json]
    #[arg(long, value_name = "AGENT")]
    agent: Option<AgentSettings>,
    /// How many steps are worked on side by side [default: limits.jobs, or 1]
    #[arg(long, value_name = "N", value_parser = jobs)]
    jobs: Option<NonZeroUsize>,
    /// Confine agents, setup, checks and hooks, as "sandbox": true does
    #[arg(long)]
    sandbox: bool,
    /// Have an agent write the checks of each step that has none, as a `tester` does
    #[arg(long)]
    tests_first: bool,
    /// Have a drafter split each step that fails or is only partly done
    #[arg(long)]
    replan: bool,
    /// Say what would be run, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Commit the plan, the state and the evidence when the drive stops
    #[arg(long)]
    commit_records: bool,
    /// When only people, dates or failures are left, wait for them and go on
    #[arg(long)]
    wait: bool,
    /// Serve a live page beside the drive, as `waypost watch` does. Implies --wait
    #[arg(long, conflicts_with = "dry_run")]
    watch: bool,
    #[command(flatten)]
    listen: Listen,
    /// Land the steps on this branch, made from the current one if it is new
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Open or update one pull request for that branch
    #[arg(long)]
    pr: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let drive = open_drive(
            context,
            &context.cwd,
            self.project.or(self.project_option).as_deref(),
            self.agent,
            // A dry run has nothing to clear up, so a signal ends it at once.
            if self.dry_run {
                context.launcher_until(Default::default())
            } else {
                context.launcher()?
            },
        )?;
        let drive = if self.sandbox {
            drive.in_sandbox()
        } else {
            drive
        };
        let drive = if self.tests_first {
            drive.tests_first()
        } else {
            drive
        };
        let drive = if self.replan {
            drive.replanning().map_err(failure)?
        } else {
            drive
        };
        let drive = match &self.branch {
            Some(branch) => drive.on_branch(branch).map_err(failure)?,
            None => drive,
        };
        if self.dry_run {
            return preview(context, &drive);
        }
        let mut options = DriveOptions::default();
        (options.jobs, options.commit_records) = (self.jobs, self.commit_records);
        (options.wait, options.pull_request) = (self.wait || self.watch, self.pr);
        let work = || run(context, &drive, &options);
        match self.watch {
            true => self
                .listen
                .beside(context, &context.cwd, &drive, None, work),
            false => work(),
        }
    }
}

pub(super) fn run(context: &Context, drive: &Drive, options: &DriveOptions) -> Outcome {
    let mut progress = Progress::new();
    let driven = drive.run(options, &mut |news| progress.hear(news));
    drop(progress);
    let (driven, out) = (driven.map_err(failure)?, context.out);
    if out.wants_json() {
        out.json(&driven)?;
        return Ok(show::status_of(driven.ending));
    }
    show::closing(
        context,
        driven.ending,
        &driven.sentence(),
        driven.cost_usd,
        &driven.goals,
    )?;
    if let Some(commit) = &driven.records_commit {
        out.line(format_args!("Records: committed as {}", commit.short()))?;
    }
    if let Some(url) = &driven.pull_request {
        out.line(format_args!("Pull request: {url}"))?;
    }
    if let Some(status) = &driven.plan {
        out.line(format_args!("Plan: {}", status.line))?;
    }
    actions(context, "Next", &driven.next)?;
    out.line(format_args!("Report: {}", driven.report))?;
    Ok(show::status_of(driven.ending))
}

fn preview(context: &Context, drive: &Drive) -> Outcome {
    let (preview, out) = (drive.preview().map_err(failure)?, context.out);
    if out.wants_json() {
        out.json(&preview)?;
        return Ok(Status::Success);
    }
    preview.notices.iter().for_each(|notice| out.note(notice));
    show::order(context, &preview.steps)?;
    actions(context, "Then", &preview.next)?;
    Ok(Status::Success)
}

pub(super) fn actions(
    context: &Context,
    label: &str,
    actions: &[NextAction],
) -> Result<(), Failure> {
    for action in actions {
        context
            .out
            .line(format_args!("{label}: {}: {}", action.actor, action.what))?;
        action
            .show_command
            .iter()
            .chain(&action.command)
            .try_for_each(|command| context.out.styled(BOLD, format_args!("      {command}")))?;
    }
    Ok(())
}
