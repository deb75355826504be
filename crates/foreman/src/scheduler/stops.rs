//! When a run starts no more agents, because what went wrong with one goal would meet the next too.

use crate::config::GoalId;
use crate::model::{BeforeTurn, Outcome, Progress, Reason, Stage};

const FAILURES_IN_A_ROW: u32 = 3;

/// Why `outcome` stops the run, if it does. `before` is how its goal stood.
pub(super) fn for_outcome(before: &Progress, outcome: &Outcome, is_capped: bool) -> Option<String> {
    let Outcome::Held(hold) = outcome else {
        return None;
    };
    match (&before.stage, hold.reason) {
        (Stage::Testing, Reason::Unavailable) => Some("the tester is unavailable".to_owned()),
        (Stage::Implementing, Reason::Unavailable) => {
            Some("the implementer is unavailable".to_owned())
        }
        // Otherwise, what it waits for concerns this goal alone.
        (Stage::Implementing, _) if before.before_turn == BeforeTurn::Nothing || is_capped => {
            Some(hold.detail.clone())
        }
        _ => None,
    }
}

/// The goals that have failed since one passed.
#[derive(Debug, Default)]
pub(super) struct Failures(u32);

impl Failures {
    /// Counts a goal that has come to stand at `progress`, and says why that stops the run, if it does.
    pub(super) fn count(
        &mut self,
        id: &GoalId,
        progress: &Progress,
        is_base_red: bool,
    ) -> Option<String> {
        if progress.is_passed() {
            self.0 = 0;
        }
        if !progress.is_failed() {
            return None;
        }
        self.0 += 1;
        if progress.mending.is_some() {
            Some(format!("{id} fails on the base, and so did its repair"))
        } else if is_base_red {
            Some("the base is red, and the first goal on it failed".to_owned())
        } else {
            (self.0 >= FAILURES_IN_A_ROW).then(|| "three goals failed in a row".to_owned())
        }
    }
}
