//! The work that is done, and whose checks must go on passing.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use waypost_git::CommitId;
use waypost_verify::earlier::{EarlierLine, EarlierLines};

use super::survey::Survey;
use crate::assignment::Assignment;
use crate::config::{Goal, GoalId};
use crate::model::{Evidence, Record, Stage};
use crate::revision::Revision;
use crate::stages::OtherGoals;
use crate::store::State;
use crate::view::neighbours::Neighbours;

pub(super) struct DoneGoals<'a> {
    all: Vec<(Cow<'a, Goal>, &'a Evidence)>,
}

impl<'a> DoneGoals<'a> {
    pub(super) fn of(assignment: &'a Assignment, state: &'a State) -> Self {
        let with_record = |goal: &'a Goal| (goal, state.record(&goal.id));
        let here = (assignment.goals.iter().map(with_record))
            .filter(|(_, it)| it.progress.is_passed() || it.progress.stage.merge_commit().is_some())
            .map(|(goal, it)| (it.checked(goal), &it.details.evidence));
        let elsewhere = (assignment.done_elsewhere.iter().map(with_record))
            .map(|(goal, it)| (Cow::Borrowed(goal), &it.details.evidence));
        Self {
            all: here.chain(elsewhere).collect(),
        }
    }

    fn goals(&self) -> impl Iterator<Item = &Goal> {
        self.all.iter().map(|(goal, _)| &**goal)
    }

    fn is_in_force(&self) -> impl Fn(&Goal) -> bool {
        let replacing = Vec::from_iter(self.goals().filter(|goal| !goal.replaces.is_empty()));
        move |goal| !replacing.iter().any(|it| it.retires(goal))
    }

    /// Those that no other has replaced.
    pub(super) fn in_force(&self) -> Vec<&Goal> {
        let is_in_force = self.is_in_force();
        self.goals().filter(|goal| is_in_force(goal)).collect()
    }

    pub(super) fn retire(&self, goal: &Goal) -> bool {
        self.goals().any(|it| it.retires(goal))
    }

    fn lines_binding(
        &self,
        goal: &Goal,
        known: &mut HashMap<GoalId, EarlierLines>,
    ) -> EarlierLines {
        let (mut all, is_in_force) = (EarlierLines::default(), self.is_in_force());
        for (other, evidence) in &self.all {
            let own = match known.get(&other.id) {
                Some(own) if are_lines_of(own, other, evidence) => own,
                _ => known
                    .entry(other.id.clone())
                    .insert_entry(lines_of(other, evidence))
                    .into_mut(),
            };
            all.added_tests.extend_from_slice(&own.added_tests);
            if is_in_force(other) && other.id != goal.id && !goal.retires(other) {
                all.lines.extend_from_slice(&own.lines);
            }
        }
        all
    }
}

fn lines_of(goal: &Goal, evidence: &Evidence) -> EarlierLines {
    let line = |text: &String| {
        EarlierLine::new(
            goal.id.as_str(),
            text,
            evidence.lines_in_suite.contains(text),
        )
    };
    EarlierLines {
        lines: goal.verify.iter().map(line).collect(),
        added_tests: Vec::from_iter(evidence.added_tests.iter().map(|it| it.as_str().into())),
    }
}

/// Whether [`lines_of`] would give `known`.
fn are_lines_of(known: &EarlierLines, goal: &Goal, evidence: &Evidence) -> bool {
    let lines = goal
        .verify
        .iter()
        .map(|text| (text, evidence.lines_in_suite.contains(text)));
    lines.eq(known.lines.iter().map(|it| (&it.text, it.is_in_suite)))
        && evidence
            .added_tests
            .iter()
            .eq(known.added_tests.iter().map(|it| &**it))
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
            others.earlier = DoneGoals::of(assignment, state)
                .lines_binding(goal, &mut survey.done_lines.borrow_mut())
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
            others.is_retired = assignment
                .goals
                .iter()
                .chain(&assignment.done_elsewhere)
                .any(|it| it.retires(goal))
                && (landed.any(|it| it.retires(goal))
                    || DoneGoals::of(assignment, state).retire(goal));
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
