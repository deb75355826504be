//! The work that is done, and whose checks must go on passing.

use std::borrow::Cow;
use std::collections::HashSet;

use waypost_git::CommitId;
use waypost_verify::earlier::{EarlierLine, EarlierLines};

use super::survey::Survey;
use crate::assignment::Assignment;
use crate::config::Goal;
use crate::model::{Record, Stage};
use crate::revision::Revision;
use crate::stages::OtherGoals;
use crate::store::State;
use crate::view::neighbours::Neighbours;

pub(super) struct DoneGoals<'a> {
    state: &'a State,
    all: Vec<Cow<'a, Goal>>,
}

impl<'a> DoneGoals<'a> {
    pub(super) fn of(assignment: &'a Assignment, state: &'a State) -> Self {
        let is_done = |goal: &&Goal| {
            let progress = &state.record(&goal.id).progress;
            progress.is_passed() || progress.stage.merge_commit().is_some()
        };
        Self {
            state,
            all: assignment
                .goals
                .iter()
                .filter(is_done)
                .map(|goal| state.record(&goal.id).checked(goal))
                .chain(assignment.done_elsewhere.iter().map(Cow::Borrowed))
                .collect(),
        }
    }

    /// Those that no other has replaced.
    pub(super) fn in_force(&self) -> Vec<&Goal> {
        let replacing: Vec<_> = self
            .all
            .iter()
            .filter(|goal| !goal.replaces.is_empty())
            .collect();
        self.all
            .iter()
            .map(|goal| &**goal)
            .filter(|goal| !replacing.iter().any(|it| it.retires(goal)))
            .collect()
    }

    pub(super) fn retire(&self, goal: &Goal) -> bool {
        self.all.iter().any(|it| it.retires(goal))
    }

    fn lines_binding(&self, goal: &Goal) -> EarlierLines {
        let others = self
            .in_force()
            .into_iter()
            .filter(|other| other.id != goal.id && !goal.retires(other));
        let lines = others.flat_map(|other| {
            let in_suite = &self.state.record(&other.id).details.evidence.lines_in_suite;
            other.verify.iter().map(|text| EarlierLine {
                step: other.id.to_string(),
                text: text.clone(),
                is_in_suite: in_suite.contains(text),
            })
        });
        let evidence = self
            .all
            .iter()
            .map(|it| &self.state.record(&it.id).details.evidence);
        EarlierLines {
            lines: lines.collect(),
            added_tests: evidence.flat_map(|it| it.added_tests.clone()).collect(),
        }
    }
}

/// What the next stage of `goal` needs of them.
pub(super) fn others_for(
    goal: &Goal,
    assignment: &Assignment,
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
    match state.record(&goal.id).progress.stage {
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
            others.earlier = DoneGoals::of(assignment, state).lines_binding(goal)
        }
        Stage::Landing { .. } => {
            others.must_not_land = assignment.bar_to_landing(&goal.id).is_some()
                || Revision::of(goal, state.record(&goal.id), assignment).is_some();
        }
        // In a fresh clone, the goal that replaces it is on the base before it has passed here.
        Stage::PostMerge { .. } => {
            let mut landed = assignment
                .goals
                .iter()
                .filter(|it| survey.landed.contains_key(it.mark()));
            others.is_retired =
                landed.any(|it| it.retires(goal)) || DoneGoals::of(assignment, state).retire(goal);
        }
        _ => {}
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
