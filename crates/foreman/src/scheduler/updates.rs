//! Taking in what people have done: their commands, and their edits to the goals.

use waypost_core::file;
use waypost_core::text::one_line;

use super::events::GoalEvent;
use super::recorder::StateRecorder;
use crate::config::Goal;
use crate::error::{Halt, Result};
use crate::model::{BeforeTurn, Details, Outcome, Reason, Record, Stage};
use crate::revision::Revision;
use crate::stages::{Services, Successors, record_review};
use crate::store::{Command, Inbox, UserCommand};

/// Carries out people's commands. Those for a goal that `is_busy`, or that is not among this
/// shift's goals, wait for later.
pub(super) fn read_inbox(
    services: &Services,
    recorder: &mut StateRecorder<'_>,
    is_busy: impl Fn(&Goal) -> bool,
) -> Result<()> {
    for (path, posted) in Inbox::of(services.layout()).read()? {
        let Some(UserCommand { goal, command, .. }) = posted else {
            let aside = path.with_extension("cut-off");
            fs_err::rename(&path, &aside)?;
            recorder.notice(format!(
                "A command of yours was not saved whole, so give it again. What there is of it is \
                 in {aside}."
            ))?;
            continue;
        };
        if let Some(goal) = recorder
            .inputs
            .goal(goal.as_str())
            .ok()
            .filter(|goal| !is_busy(goal))
        {
            carry_out(services, recorder, &goal, &command)?;
            file::remove(&path)?;
        }
    }
    Ok(())
}

fn carry_out(
    services: &Services,
    recorder: &mut StateRecorder<'_>,
    goal: &Goal,
    command: &Command,
) -> Result<()> {
    let (
        Record {
            mut progress,
            mut details,
        },
        id,
    ) = (recorder.record(goal).clone(), &goal.id);
    if progress
        .after(command.outcome(), recorder.inputs.policy())
        .is_some()
    {
        if let Command::Review(review) = command
            && progress.stage.head().is_some()
            && let Err(Halt::Hold(hold)) = record_review(
                services,
                id,
                review,
                details.branch.as_ref(),
                &mut details.reviews,
            )
        {
            recorder.notice(format!(
                "The review of {id} counts, but is not on its pull request: {}",
                hold.detail
            ))?;
        }
        return recorder
            .enter(goal, details, Some(command.outcome()))
            .map(drop);
    }
    let status = recorder.standing(goal).status;
    let (what, text) = match command {
        Command::Answer(text) if !progress.is_passed() => {
            progress.answers.push(text.clone());
            progress.before_turn = BeforeTurn::Nothing;
            recorder.store.save(id, Record { progress, details })?;
            return recorder.notice(format!(
                "{id} is no longer waiting for an answer. Yours is kept for its next turn, if it \
                 has one."
            ));
        }
        Command::Answer(text) => ("answer", text.as_str()),
        Command::Review(review) => ("review", review.body.as_str()),
        // A command and its edit to the plan may both ask for it.
        Command::Retry if progress.can_move() => return Ok(()),
        Command::Retry => ("retry", ""),
        Command::AcceptTests(_) => ("approval", ""),
    };
    let why = if progress.is_passed() {
        "has already passed".to_owned()
    } else {
        format!("has moved on (it is {status})")
    };
    let quote = if text.is_empty() {
        String::new()
    } else {
        format!(" It said: {}", one_line(text, 2000))
    };
    recorder.notice(format!(
        "Your {what} was not used, because {id} {why}.{quote}"
    ))
}

/// Brings each goal's record in line with what the goal is now, unless it `is_busy`.
pub(super) fn reconcile_goals(
    recorder: &mut StateRecorder<'_>,
    is_busy: impl Fn(&Goal) -> bool,
) -> Result<()> {
    let assignment = recorder.assignment();
    let mut idle = assignment.goals.iter().filter(|goal| !is_busy(goal));
    idle.try_for_each(|goal| reconcile(recorder, goal))
}

pub(super) fn reconcile(recorder: &mut StateRecorder<'_>, goal: &Goal) -> Result<()> {
    let (assignment, record) = (recorder.assignment(), recorder.record(goal));
    let revision = Revision::of(goal, record, &assignment)
        .filter(|_| !matches!(record.progress.stage, Stage::Landing { .. }));
    if let Some(Revision {
        definition,
        is_edit,
        outcome,
    }) = revision
    {
        let is_held = record.progress.hold.is_some();
        let details = Details {
            definition,
            ..record.details.clone()
        };
        if is_edit {
            recorder.emit_for(goal, GoalEvent::Edited)?;
        }
        if is_held && outcome == Some(Outcome::Changed) {
            recorder.apply(goal, Outcome::Resumed)?;
        }
        recorder.enter(goal, details, outcome)?;
    }
    let progress = &recorder.record(goal).progress;
    let outcome = match assignment.pause_of(&goal.id, progress) {
        Some(pause) if pause.is_stop => Outcome::Stopped,
        None if progress.mending.is_some()
            && Successors::of(goal, &assignment, recorder.state()).is_one_done() =>
        {
            Outcome::Retired
        }
        _ => return Ok(()),
    };
    if progress
        .after(outcome.clone(), recorder.inputs.policy())
        .is_some()
    {
        recorder.apply(goal, outcome)?;
    }
    Ok(())
}

/// Lifts a hold whose cause may have passed.
pub(super) fn try_again(recorder: &mut StateRecorder<'_>, goal: &Goal) -> Result<()> {
    let reason = recorder
        .record(goal)
        .progress
        .hold
        .as_ref()
        .map(|hold| hold.reason);
    if reason
        .is_some_and(|reason| reason.may_pass() || reason == Reason::HumanOnly && !goal.human_only)
    {
        recorder.apply(goal, Outcome::Resumed)?;
    }
    Ok(())
}
