//! Goals and runs, for people and as JSON.

use serde_json::json;
use waypost_core::text::one_line;
use waypost_foreman::{
    Foreman, GoalStatus, GoalStep, Grade, RunEnding, RunOptions, RunSummary, Standing,
};
use waypost_verify::finding::some;

use super::failure;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::{BAD, BOLD, GOOD, WARN};

pub(in crate::commands) fn status_of(ending: RunEnding) -> Status {
    match ending {
        RunEnding::Complete => Status::Success,
        RunEnding::Waiting => Status::Waiting,
        RunEnding::Interrupted => Status::Interrupted,
        _ => Status::Findings,
    }
}

/// The first of a run's closing lines.
pub(in crate::commands) fn closing(
    context: &Context,
    ending: RunEnding,
    sentence: &str,
    cost_usd: Option<f64>,
    goals: &[Standing],
) -> Result<(), Failure> {
    let style = match ending {
        RunEnding::Complete => GOOD,
        RunEnding::Failed => BAD,
        _ => WARN,
    };
    let cost = cost_usd.map_or(String::new(), |cost| format!(" Agents cost ${cost:.2}."));
    context.out.note("");
    context
        .out
        .styled(style.bold(), format_args!("{sentence}{cost}"))?;
    grades(context, goals)
}

/// "Proof: 2 proven; 1 unchecked (s03).", then each doubt.
fn grades(context: &Context, goals: &[Standing]) -> Result<(), Failure> {
    let passed = || {
        goals
            .iter()
            .filter(|goal| goal.status == GoalStatus::Passed)
    };
    let counts = [Grade::Proven, Grade::SelfTested, Grade::Unchecked]
        .into_iter()
        .filter_map(|grade| {
            let ids: Vec<_> = passed()
                .filter(|goal| goal.grade == Some(grade))
                .map(|goal| goal.id.to_string())
                .collect();
            let which = if grade == Grade::Proven {
                String::new()
            } else {
                format!(" ({})", some(&ids))
            };
            (!ids.is_empty()).then(|| format!("{} {grade}{which}", ids.len()))
        });
    if let Some(counts) = counts.reduce(|all, more| all + "; " + &more) {
        context.out.line(format_args!("Proof: {counts}."))?;
    }
    let mut doubts = goals
        .iter()
        .flat_map(|goal| goal.doubts.iter().map(move |doubt| (goal, doubt)));
    doubts.try_for_each(|(goal, doubt)| {
        context
            .out
            .styled(WARN, format_args!("Doubt: {}: {doubt}", goal.id))
    })
}

pub(in crate::commands) fn order(context: &Context, goals: &[Standing]) -> Result<(), Failure> {
    context.out.line(if goals.is_empty() {
        "Nothing would be run."
    } else {
        "Would run, in this order:"
    })?;
    goals.iter().try_for_each(|goal| {
        context
            .out
            .line(format_args!("  {} {}", goal.id, one_line(&goal.title, 100)))
    })
}

pub(super) fn summary(context: &Context, summary: &RunSummary) -> Outcome {
    if context.out.wants_json() {
        context.out.json(summary)?;
    } else {
        closing(
            context,
            summary.ending,
            &summary.sentence(),
            summary.cost_usd,
            &summary.goals,
        )?;
        stuck(context, &summary.goals)?;
        context
            .out
            .line(format_args!("Report: {}", summary.report))?;
    }
    Ok(status_of(summary.ending))
}

pub(super) fn all(context: &Context, goals: &[Standing]) -> Outcome {
    if context.out.wants_json() {
        context.out.json(&json!({ "goals": goals }))?;
        return Ok(Status::Success);
    }
    let rows = goals.iter().map(|goal| {
        let merged = goal
            .merge_commit
            .as_ref()
            .map_or("", |commit| commit.short());
        let pr = goal.pr.map_or(String::new(), |number| format!("#{number}"));
        [
            goal.id.to_string(),
            goal.status.to_string(),
            goal.grade.map(|it| it.to_string()).unwrap_or_default(),
            goal.attempts.to_string(),
            pr,
            merged.to_owned(),
            goal.title.clone(),
        ]
    });
    context.out.table(
        &[
            "Goal",
            "Status",
            "Grade",
            "Attempts",
            "PR",
            "Merged as",
            "Title",
        ],
        rows,
    )?;
    grades(context, goals)?;
    stuck(context, goals)?;
    Ok(Status::Success)
}

/// What shows why a goal failed. It takes the id and the options that its retry takes.
fn logs_command(goal: &Standing) -> Option<String> {
    let (program, arguments) = goal
        .next
        .as_ref()
        .filter(|_| goal.status == GoalStatus::Failed)?
        .split_once(" retry ")?;
    Some(format!("{program} logs {arguments}"))
}

fn stuck(context: &Context, goals: &[Standing]) -> Result<(), Failure> {
    for goal in goals {
        if let (Some(detail), Some(next)) = (&goal.detail, &goal.next) {
            context
                .out
                .line(format_args!("{} is {}: {detail}", goal.id, goal.status))?;
            goal.advice
                .iter()
                .try_for_each(|advice| context.out.line(advice))?;
            for command in logs_command(goal).iter().chain([next]) {
                context.out.styled(BOLD, format_args!("      {command}"))?;
            }
        }
    }
    Ok(())
}

pub(super) fn one(context: &Context, goal: &Standing) -> Outcome {
    let out = context.out;
    if out.wants_json() {
        out.json(goal)?;
        return Ok(Status::Success);
    }
    out.styled(
        BOLD,
        format_args!(
            "{} is {}: {}",
            goal.id,
            goal.status,
            one_line(&goal.title, 100)
        ),
    )?;
    let facts = [
        ("Why", goal.detail.clone()),
        ("Advice", goal.advice.clone()),
        (
            "Grade",
            goal.grade.map(|it| format!("{it}: {}", it.meaning())),
        ),
        ("Branch", goal.branch.clone()),
        (
            "Working copy",
            goal.worktree.as_ref().map(ToString::to_string),
        ),
        ("Pull request", goal.pr_url.clone()),
        (
            "Merged as",
            goal.merge_commit.as_ref().map(ToString::to_string),
        ),
    ];
    let faults = goal
        .faults
        .iter()
        .map(|fault| ("To fix", Some(fault.clone())));
    for (label, value) in facts
        .into_iter()
        .chain(
            goal.doubts
                .iter()
                .map(|doubt| ("Doubt", Some(doubt.to_string()))),
        )
        .chain(faults)
        .chain([("Next", goal.next.clone())])
    {
        value
            .into_iter()
            .try_for_each(|value| out.line(format_args!("{label}: {value}")))?;
    }
    Ok(Status::Success)
}

pub(super) fn after_step(context: &Context, goal: &Standing, step: GoalStep) -> Outcome {
    one(context, goal)?;
    let was_sent_back = step >= GoalStep::Verify && !goal.faults.is_empty();
    Ok(if goal.waiting {
        Status::Waiting
    } else {
        Status::findings_if(was_sent_back)
    })
}

pub(super) fn next(context: &Context, foreman: &Foreman) -> Outcome {
    let order = foreman.order(&RunOptions::default()).map_err(failure)?;
    let summary = foreman.summary().map_err(failure)?;
    let goal = order
        .first()
        .or(summary.goals.iter().find(|goal| goal.detail.is_some()));
    match goal {
        _ if context.out.wants_json() => context.out.json(&json!({ "goal": goal }))?,
        Some(goal) => drop(one(context, goal)?),
        None => context.out.line(format_args!(
            "{} Nothing is left to do.",
            summary.sentence()
        ))?,
    }
    Ok(if order.is_empty() {
        status_of(summary.ending)
    } else {
        Status::Success
    })
}
