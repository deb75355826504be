//! The loop's side of the merge queue: how wide it is, and who must leave it.

use std::collections::{HashMap, HashSet};

use waypost_core::Cancel;

use super::queue::Queue;
use super::recorder::StateRecorder;
use crate::config::GoalId;
use crate::error::Result;
use crate::model::Stage;
use crate::revision::Revision;
use crate::stages::{MergeLine, Services};
use crate::store::Inbox;

/// The merge queue of one run.
pub(super) fn line(services: &Services, recorder: &mut StateRecorder<'_>) -> Result<MergeLine> {
    let limits = &services.settings().limits;
    // Only the local forge can move the base past several pull requests, and a `postMerge` line that
    // fails must know whose fault that is.
    let has_hidden_tests = services
        .git
        .as_ref()
        .is_some_and(|it| it.workspace.hidden.is_some());
    let is_single = recorder.inputs.forge.is_some()
        || !services.settings().post_merge.is_empty()
        || has_hidden_tests;
    if is_single && limits.merge_batch.get() > 1 {
        recorder.notice("`mergeBatch` is not used: with `postMerge` lines, a tester, held-out tests or another forge, goals land one by one.".to_owned())?;
    }
    let batch = if is_single {
        1
    } else {
        limits.merge_batch.get()
    };
    Ok(MergeLine::new(services.settings().checks_at_once(), batch))
}

/// Takes out of the merge queue the goals that may not land as they are: a person has spoken, or
/// another goal must merge first. Only for those in `unseen` can the plan have changed since the last call.
pub(super) fn recall(
    services: &Services,
    recorder: &StateRecorder<'_>,
    queue: &Queue,
    running: &HashMap<GoalId, Cancel>,
    unseen: &HashSet<GoalId>,
) -> Result<()> {
    let (assignment, state) = (&recorder.inputs.assignment, recorder.state());
    let mut merging = running
        .iter()
        .filter(|(id, _)| matches!(state.record(id).progress.stage, Stage::Merging { .. }))
        .peekable();
    if merging.peek().is_none() {
        return Ok(());
    }
    let (commands, holders) = (
        Inbox::of(services.layout()).read()?,
        queue.merge_holders(state),
    );
    for (id, stop) in merging {
        let is_spoken_to = commands
            .iter()
            .any(|(_, it)| it.as_ref().is_some_and(|it| it.goal == *id));
        let record = state.record(id);
        let is_edited = |goal| {
            assignment.bar_to_landing(id).is_some()
                || Revision::of(goal, record, assignment).is_some()
        };
        if is_spoken_to
            || holders.before(&record.progress).is_some()
            || unseen.contains(id) && assignment.goals.get(id.as_str()).is_ok_and(is_edited)
        {
            stop.request();
        }
    }
    Ok(())
}
