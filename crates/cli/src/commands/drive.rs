//! `waypost drive`: the main job.

use std::num::NonZeroUsize;

use waypost_drive::{Drive, DriveOptions, NextAction};
use waypost_foreman::Standing;
use waypost_foreman::config::AgentSettings;

use super::foreman::{failure, jobs, open_drive, show};
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::BOLD;
use crate::progress::Progress;

#[derive(Debug, clap::Args)]
#[command(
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
    /// claude, codex, gemini, opencode, aider, or a command line [default: the implementer in
    /// .supervisor/project.json]
    #[arg(long, value_name = "AGENT")]
    agent: Option<AgentSettings>,
    /// How many steps are worked on side by side [default: limits.jobs, or 1]
    #[arg(long, value_name = "N", value_parser = jobs)]
    jobs: Option<NonZeroUsize>,
    /// Say what would be run, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Commit the plan, the state and the evidence when the drive stops
    #[arg(long)]
    commit_records: bool,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let drive = open_drive(
            context,
            &context.cwd,
            self.project.or(self.project_option).as_deref(),
            self.agent,
            context.launcher()?,
        )?;
        if self.dry_run {
            return preview(context, &drive);
        }
        let mut options = DriveOptions::default();
        (options.jobs, options.commit_records) = (self.jobs, self.commit_records);
        run(context, &drive, &options)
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
    if let Some(status) = &driven.plan {
        out.line(format_args!("Plan: {}", status.line))?;
    }
    actions(context, "Next", &driven.next, &driven.goals)?;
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
    actions(context, "Then", &preview.next, &[])?;
    Ok(Status::Success)
}

fn actions(
    context: &Context,
    label: &str,
    actions: &[NextAction],
    goals: &[Standing],
) -> Result<(), Failure> {
    for NextAction {
        step,
        actor,
        what,
        command,
        ..
    } in actions
    {
        context.out.line(format_args!("{label}: {actor}: {what}"))?;
        let goal = goals
            .iter()
            .find(|goal| Some(goal.id.as_str()) == step.as_deref());
        goal.and_then(show::logs_command)
            .iter()
            .chain(command)
            .try_for_each(|command| context.out.styled(BOLD, format_args!("      {command}")))?;
    }
    Ok(())
}
