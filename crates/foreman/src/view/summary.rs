use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_core::text::counted;

use super::standing::{GoalStatus, Standing};
use crate::assignment::Assignment;
use crate::config::Goal;
use crate::model::FailingWork;
use crate::store::State;

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunSummary {
    /// In a word.
    pub ending: RunEnding,
    /// Why it stopped with work left that it could have started.
    pub stopped: Option<String>,
    /// Every goal, in the order listed.
    pub goals: Vec<Standing>,
    /// The done work whose checks fail on the base, and that is for a person to mend.
    pub failing: Vec<FailingWork>,
    /// What agents have cost for these goals, in all runs.
    pub cost_usd: Option<f64>,
    /// Where `report.html` is.
    pub report: Utf8PathBuf,
}

/// How a run ended, in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunEnding {
    /// Every goal that it was about has passed.
    Complete,
    /// A goal failed, or the check of a done one fails on the base.
    Failed,
    /// What is left waits on a person, or on the next run after a cap.
    Waiting,
    /// It was asked to stop.
    Interrupted,
}

impl RunSummary {
    /// `concerned` are the goals that the run was about.
    pub(crate) fn of<'a>(
        assignment: &Assignment,
        state: &State,
        concerned: impl Iterator<Item = &'a Goal>,
        is_interrupted: bool,
        stopped: Option<String>,
    ) -> Self {
        let concerned: Vec<_> = concerned
            .map(|goal| &state.record(&goal.id).progress)
            .collect();
        let ending = if is_interrupted {
            RunEnding::Interrupted
        } else if !state.run.failing.is_empty() {
            RunEnding::Failed
        } else if concerned.iter().all(|progress| progress.is_passed()) {
            RunEnding::Complete
        } else if concerned.iter().any(|progress| progress.is_failed()) {
            RunEnding::Failed
        } else {
            RunEnding::Waiting
        };
        let goals = Standing::all(assignment, state);
        Self {
            ending,
            stopped: stopped.filter(|_| ending != RunEnding::Complete).or(state
                .run
                .failing
                .first()
                .map(|it| format!("{} is done, but on the base {}", it.id, it.detail))),
            failing: state.run.failing.clone(),
            cost_usd: goals
                .iter()
                .filter_map(|goal| goal.cost_usd)
                .reduce(|sum, cost| sum + cost),
            goals,
            report: assignment.report_path(),
        }
    }

    /// "2 of 3 goals passed; 1 failed.", and why it stopped.
    pub fn sentence(&self) -> String {
        let counts = counts(&self.goals);
        match &self.stopped {
            _ if self.ending == RunEnding::Interrupted => format!("Interrupted: {counts}."),
            Some(why) => format!("{counts}. Stopped: {why}."),
            None => format!("{counts}."),
        }
    }
}

/// "2 of 3 goals passed; 1 failed."
fn counts(goals: &[Standing]) -> String {
    let count = |is_so: fn(&Standing) -> bool| goals.iter().filter(|goal| is_so(goal)).count();
    let passed = format!(
        "{} of {} passed",
        count(|goal| goal.status == GoalStatus::Passed),
        counted(goals.len(), "goal")
    );
    let others = [
        (count(|goal| goal.status == GoalStatus::Failed), "failed"),
        (count(|goal| goal.waiting), "waiting on a person"),
    ];
    let others = others.into_iter().filter(|(count, _)| *count > 0);
    others.fold(passed, |all, (count, what)| {
        format!("{all}; {count} {what}")
    })
}
