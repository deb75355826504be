//! `waypost status`.

use waypost_core::text::{counted, one_line};
use waypost_drive::steering::{Overview, StepView};

use crate::commands::drive::actions;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::{BOLD, DIM, Output, WARN};

/// How many steps a part lists. Those with doubts are listed all the same.
const LISTED: usize = 20;

/// `unreached` is why the remote could not be asked.
pub(super) fn show(
    context: &Context,
    overview: &Overview,
    unreached: Option<waypost_foreman::Error>,
) -> Outcome {
    let (out, steps) = (context.out, &overview.steps);
    if let Some(why) = unreached {
        let why = one_line(&why.to_string(), 300);
        out.note(format_args!(
            "The claims are those that this clone saw last: {why}"
        ));
    }
    if out.wants_json() {
        out.json(overview)?;
        return Ok(Status::Success);
    }
    let closed = steps
        .iter()
        .filter(|it| matches!(it.status, "done" | "skipped"))
        .count();
    let branch = overview
        .branch
        .as_ref()
        .map_or(String::new(), |name| format!(", on the branch {name}"));
    let drive = if overview.driving {
        "A drive is running"
    } else {
        "No drive is running"
    };
    out.styled(
        BOLD,
        format_args!(
            "{}: {closed} of {} done{branch}. {drive}.",
            one_line(&overview.project, 100),
            counted(steps.len(), "step")
        ),
    )?;
    if !overview.next.is_empty() {
        out.line("")?;
    }
    actions(context, "Next", &overview.next)?;

    let is_due = |step: &StepView| {
        overview
            .next
            .iter()
            .any(|it| it.actor != "agent" && it.step.as_ref() == Some(&step.id))
    };
    part(
        out,
        "Running",
        steps.iter().filter(|it| it.running),
        |step| {
            format!(
                "{}, attempt {}",
                step.stage.map(|it| it.to_string()).unwrap_or_default(),
                (step.attempts
                    + u32::from(step.stage == Some(waypost_foreman::GoalStatus::Implementing)))
                .max(1)
            )
        },
    )?;
    let claimed = steps.iter().filter(|it| it.claim.is_some());
    part(out, "Claimed", claimed, |step| {
        String::from_iter(step.claim.iter().map(|claim| match claim.here {
            true => format!("this clone has it, until {}", claim.expires_at),
            false => format!("{}, until {}", claim.sentence(), claim.expires_at),
        }))
    })?;
    let kept = steps
        .iter()
        .filter(|it| it.folder.is_some() && !it.running && it.status != "done");
    part(out, "Unfinished work", kept, |step| {
        let why = step
            .detail
            .as_ref()
            .filter(|_| !is_due(step))
            .map_or(String::new(), |why| format!("{}; ", one_line(why, 200)));
        format!(
            "{why}in {}",
            step.folder.as_ref().map_or("", |it| it.as_str())
        )
    })?;
    part(
        out,
        "Landed",
        steps.iter().filter(|it| it.agent && it.status == "done"),
        |step| {
            let facts = [
                Some(
                    step.grade
                        .map_or("not graded here".to_owned(), |it| it.to_string()),
                ),
                step.merge_commit.as_ref().map(|it| it.short().to_owned()),
                step.worked_seconds.map(lasting),
            ];
            Vec::from_iter(facts.into_iter().flatten()).join(", ")
        },
    )?;

    out.line("")?;
    let cost = |cost: Option<f64>| cost.map_or(String::new(), |cost| format!(" and ${cost:.2}"));
    let left = steps
        .iter()
        .filter(|it| it.agent && !matches!(it.status, "done" | "skipped"))
        .count();
    out.line(format_args!(
        "So far: {}{}.",
        lasting(overview.worked_seconds),
        cost(overview.cost_usd)
    ))?;
    if left > 0 {
        let estimate =
            overview
                .minutes_left
                .map_or("; none is measured yet".to_owned(), |minutes| {
                    format!(
                        ", about {minutes} min{} at the mean so far",
                        cost(overview.cost_left_usd)
                    )
                });
        out.line(format_args!(
            "Left for the agent: {}{estimate}.",
            counted(left, "step")
        ))?;
    }
    overview
        .report
        .iter()
        .try_for_each(|report| out.line(format_args!("Report: {report}")))?;
    Ok(Status::Success)
}

fn part<'s>(
    out: Output,
    heading: &str,
    steps: impl Iterator<Item = &'s StepView>,
    about: impl Fn(&StepView) -> String,
) -> Result<(), Failure> {
    let steps: Vec<_> = steps.collect();
    if steps.is_empty() {
        return Ok(());
    }
    out.styled(BOLD, format_args!("\n{heading}:"))?;
    let (earlier, latest) = steps.split_at(steps.len().saturating_sub(LISTED));
    let (doubted, unlisted): (Vec<&StepView>, Vec<_>) =
        earlier.iter().partition(|step| !step.doubts.is_empty());
    if !unlisted.is_empty() {
        out.styled(
            DIM,
            format_args!("  {} more; --json gives them all", unlisted.len()),
        )?;
    }
    for step in doubted.iter().chain(latest) {
        out.line(format_args!(
            "  {} {} ({})",
            step.id,
            one_line(&step.title, 80),
            about(step)
        ))?;
        step.doubts
            .iter()
            .try_for_each(|doubt| out.styled(WARN, format_args!("      doubt: {doubt}")))?;
    }
    Ok(())
}

fn lasting(seconds: u64) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        _ => format!("{} min", (seconds + 30) / 60),
    }
}
