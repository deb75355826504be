//! Taking in what people have done: their commands, and their edits to the goals.

use waypost_core::file;
use waypost_core::text::one_line;

use super::events::GoalEvent;
use super::recorder::{StateRecorder, definition};
use crate::config::Goal;
use crate::error::{Halt, Result};
use crate::model::{Definition, Details, Outcome, Record, Stage};
use crate::stages::{Services, record_review};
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
            carry_out(services, recorder, goal, &command)?;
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
            recorder.store.save(id, Record { progress, details })?;
            return recorder.notice(format!(
                "{id} is no longer waiting for an answer. Yours is kept for its next turn, if it \
                 has one."
            ));
        }
        Command::Answer(text) => ("answer", text.as_str()),
        Command::Review(review) => ("review", review.body.as_str()),
        Command::Retry => ("retry", ""),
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

/// Notices the goals that were edited since the last shift, or are to be done anew.
pub(super) fn reconcile_goals(recorder: &mut StateRecorder<'_>) -> Result<()> {
    let assignment = &recorder.inputs.assignment;
    for goal in assignment.goals.iter() {
        let Record { progress, details } = recorder.record(goal);
        let (old, stage, is_held) = (
            details.definition.clone(),
            progress.stage.clone(),
            progress.hold.is_some(),
        );
        if old.goal_hash.is_empty() {
            continue;
        }
        let new = definition(goal, &assignment.settings);
        let is_edited = old.goal_hash != new.goal_hash;
        let has_new_settings =
            !old.settings_hash.is_empty() && old.settings_hash != new.settings_hash;
        let outcome = if old.is_renewed_by(goal.mark()) {
            Some(Outcome::Renewed)
        } else if is_edited || has_new_settings {
            // What was verified by the old text or settings must meet the new ones.
            (stage.has_open_work() && !matches!(stage, Stage::Landing { .. }))
                .then_some(Outcome::Changed)
        } else {
            continue;
        };
        let definition = Definition {
            mark: old.mark,
            edited: old.edited || is_edited,
            ..new
        };
        let details = Details {
            definition,
            ..details.clone()
        };
        if is_edited {
            recorder.emit_for(goal, GoalEvent::Edited)?;
        }
        if is_held && outcome == Some(Outcome::Changed) {
            recorder.apply(goal, Outcome::Resumed)?;
        }
        recorder.enter(goal, details, outcome)?;
    }
    Ok(())
}
