//! The lines of the done goals, kept up to date as goals pass, so that a stage of a long plan
//! does not look up the record of each.

use std::collections::HashMap;
use std::sync::Arc;

use waypost_verify::earlier::{EarlierLine, EarlierLines};

use crate::assignment::Assignment;
use crate::config::{Goal, GoalId};
use crate::model::Record;
use crate::store::State;

#[derive(Debug, Default)]
pub(super) struct DoneLines {
    /// The one that the rest is of.
    assignment: Option<Arc<Assignment>>,
    /// The place of each goal, among the assigned ones and then those that are done elsewhere.
    places: HashMap<GoalId, Vec<usize>>,
    /// For each place, unless its goal is not done.
    lines: Vec<Option<EarlierLines>>,
    /// The places of the goals that replace others.
    replacing: Vec<usize>,
    /// How many of the state's [changes](State::changed) are in here.
    seen: usize,
}

impl DoneLines {
    /// What the work on `goal` may not break.
    pub(super) fn binding(
        &mut self,
        goal: &Goal,
        assignment: &Arc<Assignment>,
        state: &State,
    ) -> EarlierLines {
        self.catch_up(assignment, state);
        let done = self
            .replacing
            .iter()
            .filter(|&&at| self.lines[at].is_some());
        let mut replacing = Vec::from_iter(done.map(|&at| goal_at(assignment, at)));
        replacing.extend((!goal.replaces.is_empty()).then_some(goal));
        let own_places = self.places.get(&goal.id).map_or(&[][..], |it| it);

        let mut all = EarlierLines::default();
        for (at, own) in self.lines.iter().enumerate() {
            let Some(own) = own else { continue };
            all.added_tests.extend_from_slice(&own.added_tests);
            let id = goal_at(assignment, at).id.as_str();
            let is_retired = replacing.iter().any(|it| it.retires(id));
            if !is_retired && !own_places.contains(&at) {
                all.lines.extend_from_slice(&own.lines);
            }
        }
        all
    }

    fn catch_up(&mut self, assignment: &Arc<Assignment>, state: &State) {
        let is_known = (self.assignment.as_ref()).is_some_and(|it| Arc::ptr_eq(it, assignment));
        if is_known {
            let changed = state.changed()[self.seen..].iter();
            for &at in changed.filter_map(|id| self.places.get(id)).flatten() {
                self.lines[at] = lines_at(assignment, state, at);
            }
        } else {
            *self = Self::default();
            let goals = assignment.goals.iter().chain(&assignment.done_elsewhere);
            for (at, goal) in goals.enumerate() {
                self.places.entry(goal.id.clone()).or_default().push(at);
                self.lines.push(lines_at(assignment, state, at));
                self.replacing
                    .extend((!goal.replaces.is_empty()).then_some(at));
            }
            self.assignment = Some(Arc::clone(assignment));
        }
        self.seen = state.changed().len();
    }
}

fn goal_at(assignment: &Assignment, at: usize) -> &Goal {
    match at.checked_sub(assignment.goals.count()) {
        Some(at) => &assignment.done_elsewhere[at],
        None => assignment.goals.at(at),
    }
}

fn lines_at(assignment: &Assignment, state: &State, at: usize) -> Option<EarlierLines> {
    let goal = goal_at(assignment, at);
    let record = state.record(&goal.id);
    match at < assignment.goals.count() {
        true => (record.progress.is_done()).then(|| lines_of(&record.checked(goal), record)),
        false => Some(lines_of(goal, record)),
    }
}

fn lines_of(goal: &Goal, record: &Record) -> EarlierLines {
    let (id, evidence) = (goal.id.as_str(), &record.details.evidence);
    let line = |text: &String| EarlierLine::new(id, text, evidence.lines_in_suite.contains(text));
    EarlierLines {
        lines: goal.verify.iter().map(line).collect(),
        added_tests: Vec::from_iter(evidence.added_tests.iter().map(|it| it.as_str().into())),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::{Goals, Settings};
    use crate::model::Stage;

    fn goal(id: &str, replaces: &[&str]) -> Goal {
        let verify = [format!("check {id}")];
        let written = json!({"id": id, "title": id, "verify": verify, "replaces": replaces});
        serde_json::from_value(written).unwrap()
    }

    fn assignment(goals: &[Goal], done_elsewhere: &[Goal]) -> Arc<Assignment> {
        let (settings, goals) = (
            Settings::new(Settings::no_agent()),
            Goals::new(goals.into()),
        );
        let mut assignment = Assignment::new("/none".into(), settings, goals.unwrap());
        assignment.done_elsewhere = done_elsewhere.into();
        Arc::new(assignment)
    }

    #[test]
    fn it_follows_passes_reopenings_replacements_and_a_new_assignment() {
        let [a, b, c, d] = [
            goal("a", &[]),
            goal("b", &[]),
            goal("c", &["A"]),
            goal("d", &[]),
        ];
        let first = assignment(&[a.clone(), b.clone(), c.clone()], &[]);
        let (mut done, mut state) = (DoneLines::default(), State::default());
        let mut steps = |goal, assignment, state: &State| {
            let lines = done.binding(goal, assignment, state).lines;
            String::from_iter(lines.iter().map(|it| it.step.as_str()))
        };
        let mut passed = Record::default();
        passed.progress.stage = Stage::Passed { commit: None };
        assert_eq!(steps(&b, &first, &state), "");

        state.set(&b.id, passed.clone());
        state.set(&a.id, passed.clone());
        assert_eq!(steps(&d, &first, &state), "ab");
        assert_eq!(steps(&b, &first, &state), "a");
        assert_eq!(steps(&c, &first, &state), "b");

        state.set(&c.id, passed);
        assert_eq!(steps(&d, &first, &state), "bc");
        state.set(&c.id, Record::default());
        assert_eq!(steps(&d, &first, &state), "ab");

        let second = assignment(std::slice::from_ref(&b), std::slice::from_ref(&d));
        assert_eq!(steps(&a, &second, &state), "bd");
    }
}
