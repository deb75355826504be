//! The work that is done, and whose checks must go on passing.

use waypost_verify::earlier::{EarlierLine, EarlierLines};

use super::survey::Survey;
use crate::assignment::Assignment;
use crate::config::Goal;
use crate::model::Stage;
use crate::revision::Revision;
use crate::stages::OtherGoals;
use crate::store::State;
use crate::view::neighbours::Neighbours;

pub(super) struct DoneGoals<'a> {
    state: &'a State,
    all: Vec<&'a Goal>,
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
                .chain(&assignment.done_elsewhere)
                .collect(),
        }
    }

    /// Those that no other has replaced.
    pub(super) fn in_force(&self) -> Vec<&'a Goal> {
        let replacing: Vec<_> = self
            .all
            .iter()
            .filter(|goal| !goal.replaces.is_empty())
            .collect();
        self.all
            .iter()
            .copied()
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
        ..OtherGoals::default()
    };
    match state.record(&goal.id).progress.stage {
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
