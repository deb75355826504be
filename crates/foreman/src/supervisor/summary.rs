use camino::Utf8PathBuf;
use serde::Serialize;

use super::Queue;
use crate::store::State;
use crate::{Foreman, Standing, report};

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
    /// A goal failed.
    Failed,
    /// What is left waits on a person, or on the next run after a cap.
    Waiting,
    /// It was asked to stop.
    Interrupted,
}

impl RunSummary {
    pub(crate) fn of(
        foreman: &Foreman,
        state: &State,
        queue: &Queue<'_>,
        stopped: Option<String>,
    ) -> Self {
        let concerned = queue.wanted.iter().copied().chain(queue.mending(state));
        let concerned: Vec<_> = concerned
            .map(|goal| &state.record(&goal.id).progress)
            .collect();
        let ending = if foreman.launcher.cancel().is_requested() {
            RunEnding::Interrupted
        } else if concerned.iter().all(|progress| progress.is_passed()) {
            RunEnding::Complete
        } else if concerned.iter().any(|progress| progress.is_failed()) {
            RunEnding::Failed
        } else {
            RunEnding::Waiting
        };
        let goals = foreman.standings(state);
        Self {
            ending,
            stopped: stopped.filter(|_| ending != RunEnding::Complete),
            cost_usd: goals
                .iter()
                .filter_map(|goal| goal.cost_usd)
                .reduce(|sum, cost| sum + cost),
            goals,
            report: foreman.assignment.report_path(),
        }
    }

    /// "2 of 3 goals passed; 1 failed.", and why it stopped.
    pub fn sentence(&self) -> String {
        let tally = report::tally(&self.goals);
        match &self.stopped {
            _ if self.ending == RunEnding::Interrupted => format!("Interrupted: {tally}."),
            Some(why) => format!("{tally}. Stopped: {why}."),
            None => format!("{tally}."),
        }
    }
}
