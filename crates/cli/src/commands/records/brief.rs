//! `waypost brief`.

use std::collections::HashMap;

use waypost_core::text::{counted, one_line};
use waypost_drive::steering::Overview;
use waypost_ops::{Brief, Decision, ReadyStep, choose_project};

use super::Root;
use crate::commands::steer;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::{BOLD, DIM, Output};

/// A brief fits one screen, so each of its parts has at most this many lines, of this length.
const LINES: usize = 6;
const LINE_CHARS: usize = 300;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The project's folder or slug [default: the one you are in, or the only open one]
    project: Option<String>,
    #[command(flatten)]
    root: Root,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let workspace = self.root.quiet_workspace(context);
        let folder = choose_project(&workspace, &context.cwd, self.project.as_deref())
            .map_err(Failure::usage)?;
        let mut brief = Brief::of(&workspace, &folder)?;
        if let Some(overview) = steer::if_driven(context, &folder).and_then(|it| it.overview().ok())
        {
            agree_with(&mut brief, &overview);
        }
        match context.out.wants_json() {
            true => context.out.json(&brief)?,
            false => show(context, &brief)?,
        }
        Ok(Status::findings_if(!brief.problems.is_empty()))
    }
}

/// The records do not say that a step waits for a review, was just reverted, or has an edit to approve.
fn agree_with(brief: &mut Brief, overview: &Overview) {
    if brief
        .project
        .next_action
        .as_ref()
        .is_some_and(|it| it.contains(" (`waypost "))
        && let Some(first) = overview.next.first()
    {
        let lines: Vec<_> = overview.next.iter().map(ToString::to_string).collect();
        (brief.project.next_action, brief.next_actor) =
            (Some(lines.join("\n")), Some(first.actor.clone()));
    }
    let Some(plan) = &mut brief.plan else { return };
    let steps: HashMap<_, _> = overview.steps.iter().map(|step| (&step.id, step)).collect();
    plan.finished = overview
        .steps
        .iter()
        .filter(|it| matches!(it.status, "done" | "skipped"))
        .count();
    plan.ready
        .retain(|ready| steps.get(&ready.id).is_some_and(|step| step.ready));
    for ready in &mut plan.ready {
        ready.blocked = steps.get(&ready.id).and_then(|step| step.detail.clone());
    }
}

fn show(context: &Context, brief: &Brief) -> Result<(), Failure> {
    let (out, project) = (context.out, &brief.project);
    let standing = [
        Some(project.status.clone()),
        project.status_note.clone(),
        project.phase.clone(),
        project.worked().map(|when| format!("last worked {when}")),
        project.deadline.as_ref().map(|day| format!("due {day}")),
        project
            .snoozed_until
            .flatten()
            .map(|day| format!("snoozed until {day}")),
    ];
    out.styled(BOLD, one_line(&project.name, LINE_CHARS))?;
    out.styled(DIM, context.shown(&project.dir))?;
    out.line("")?;
    part(out, "Goal", &project.goal)?;
    part(out, "Owner", &project.owner)?;
    part(
        out,
        "Status",
        [standing
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(", ")],
    )?;
    part(
        out,
        "Next",
        project.next_action.iter().flat_map(|text| text.lines()),
    )?;
    part(out, "By", &brief.next_actor)?;
    part(out, "Waits for", &brief.dependency)?;
    if let Some(plan) = &brief.plan {
        part(
            out,
            "Plan",
            [
                &plan.line,
                &format!(
                    "{} of {} finished",
                    plan.finished,
                    counted(plan.steps, "step")
                ),
            ],
        )?;
        part(out, "Ready", plan.ready.iter().map(ready_line))?;
    }
    part(
        out,
        "Threads",
        project.open_threads.iter().flat_map(|text| text.lines()),
    )?;
    part(out, "Decided", brief.decisions.iter().map(decision_line))?;
    let drifted = brief.drifted.iter().map(|drift| {
        let source = drift
            .source
            .strip_prefix(&format!("{}/", project.dir))
            .unwrap_or(&drift.source);
        format!(
            "{source} {}",
            if drift.missing {
                "is gone"
            } else {
                "has changed since it was cited"
            }
        )
    });
    part(out, "Recheck", drifted)?;
    part(out, "Broken", &brief.problems)
}

/// Lines under one label. With none, the label is left out too.
fn part(
    out: Output,
    label: &str,
    lines: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<(), Failure> {
    let mut lines = lines
        .into_iter()
        .filter(|line| !line.as_ref().trim().is_empty());
    for (number, line) in lines.by_ref().take(LINES).enumerate() {
        let label = if number == 0 { label } else { "" };
        out.line(format!(
            "{label:<11}{}",
            one_line(line.as_ref(), LINE_CHARS)
        ))?;
    }
    match lines.count() {
        0 => Ok(()),
        more => out.styled(
            DIM,
            format!("{:<11}and {more} more; --json gives them all", ""),
        ),
    }
}

fn ready_line(step: &ReadyStep) -> String {
    let blocked = step.blocked.as_ref().map(|why| format!("; blocked: {why}"));
    format!(
        "{} {} ({}{})",
        step.id,
        step.title,
        step.actor,
        blocked.unwrap_or_default()
    )
}

fn decision_line(decision: &Decision) -> String {
    let words = [
        decision.date.map(String::from),
        Some(decision.r#type.clone()),
        decision.by.as_ref().map(|by| format!("by {by}:")),
        decision.summary.clone(),
        decision.source.as_ref().map(|source| format!("({source})")),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
