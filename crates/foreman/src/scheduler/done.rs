//! The work that is done, and whose checks must go on passing.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use waypost_git::CommitId;

use super::survey::Survey;
use crate::assignment::Assignment;
use crate::config::Goal;
use crate::model::{Record, Stage};
use crate::revision::Revision;
use crate::stages::{OtherGoals, Successors};
use crate::store::State;
use crate::view::neighbours::Neighbours;

/// The done goals that no other has replaced, each with the lines that it was checked by.
pub(super) fn in_force<'a>(assignment: &'a Assignment, state: &State) -> Vec<Cow<'a, Goal>> {
    let here = assignment.goals.iter().filter_map(|goal| {
        let record = state.record(&goal.id);
        record.progress.is_done().then(|| record.checked(goal))
    });
    let elsewhere = assignment.done_elsewhere.iter().map(Cow::Borrowed);
    Goal::in_force(here.chain(elsewhere).collect())
}

/// What the next stage of `goal` needs of them.
pub(super) fn others_for(
    goal: &Goal,
    assignment: &Arc<Assignment>,
    state: &State,
    survey: &Survey,
) -> OtherGoals {
    let mut others = OtherGoals {
        landed: survey.landed.get(goal.mark()).cloned(),
        failed_landings: state.record(&goal.id).failed_landings(),
        ..OtherGoals::default()
    };
    if goal.is_parent() {
        others.before_parts = before_parts(goal, assignment, state);
    }
    let progress = &state.record(&goal.id).progress;
    match progress.stage {
        Stage::Testing => {
            let tests = state
                .records()
                .filter(|(id, _)| **id != goal.id)
                .filter_map(|(_, it)| it.open_tests());
            others.reserved = tests
                .flat_map(|it| it.added.iter().chain(&it.held_out))
                .cloned()
                .collect();
            others.neighbours = Neighbours::of(goal, assignment, state);
        }
        Stage::Implementing => others.neighbours = Neighbours::of(goal, assignment, state),
        Stage::Verifying | Stage::Merging { .. } => {
            others.earlier = survey
                .done_lines
                .borrow_mut()
                .binding(goal, assignment, state)
        }
        Stage::Landing { .. } => {
            others.must_not_land = assignment.bar_to_landing(&goal.id).is_some()
                || Revision::of(goal, state.record(&goal.id), assignment).is_some();
        }
        _ => {}
    }
    // Work that has never landed must pass its checks, whatever replaces it.
    if progress.mending.is_some() || matches!(progress.stage, Stage::PostMerge { .. }) {
        others.successors = Some(Successors::of(goal, assignment, state));
    }
    others
}

/// The base on which the first of the parts of `goal`, or of their parts, landed here.
fn before_parts(goal: &Goal, assignment: &Assignment, state: &State) -> Option<CommitId> {
    let (mut open, mut seen, mut landings) = (vec![goal], HashSet::new(), Vec::new());
    while let Some(parent) = open.pop() {
        for part in parent.parts.iter().filter(|it| seen.insert(*it)) {
            let Record { progress, details } = state.record(part);
            let onto = progress
                .stage
                .merge_commit()
                .and_then(|it| details.landed_onto.get(it));
            landings.extend(details.timing.spans.last().map(|span| span.2).zip(onto));
            open.extend(assignment.goals.get(part.as_str()).ok());
        }
    }
    landings.into_iter().min().map(|(_, onto)| onto.clone())
}
