//! Where a run's goals come from, when they can change under it.

use waypost_git::Oid;

use crate::assignment::Assignment;
use crate::config::{Goal, GoalId};
use crate::model::{Record, Stage};
use crate::store::State;

/// A plan, as the loop sees it. It is asked on the loop's thread, several times a second and after
/// every stage.
pub trait GoalSource {
    /// The assignment, if it has changed. Its settings must be the same.
    fn revised(&mut self, started: Started<'_>) -> Option<Assignment>;

    /// Whether another run will follow this one, which has or has not reached a cap.
    fn will_go_on(&mut self, is_capped: bool) -> bool;

    /// Asked before each stage that works on a goal. `head` is the commit that the stage will push.
    fn claim(&mut self, _goal: &Goal, _head: Option<&Oid>) -> Claimed {
        Claimed::Kept(Vec::new())
    }

    /// Whether the remote's base may have moved since this was last asked.
    fn has_base_moved(&mut self) -> bool {
        false
    }
}

/// Whose a goal is, where several drives share a remote.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Claimed {
    /// This drive may work on it, and may replace its branch where that is at one of these commits.
    Kept(Vec<Oid>),
    /// It has just become this drive's, so another may have landed it a moment ago.
    Taken,
    /// It is another drive's. The next assignment has a pause for it.
    ByAnother,
}

/// Goals that never change.
pub(super) struct Fixed;

impl GoalSource for Fixed {
    fn revised(&mut self, _: Started<'_>) -> Option<Assignment> {
        None
    }

    fn will_go_on(&mut self, _: bool) -> bool {
        false
    }
}

/// Which goals have been worked on.
#[derive(Clone, Copy, Debug)]
pub struct Started<'a>(&'a State);

impl<'a> Started<'a> {
    pub(crate) fn of(state: &'a State) -> Self {
        Self(state)
    }

    /// Whether a stage of it has ended, or is under way.
    pub fn has_record(&self, id: &GoalId) -> bool {
        !self.0.record(id).details.definition.goal_hash.is_empty()
    }

    /// Whether it has a record, and has not passed.
    pub fn is_unfinished(&self, id: &GoalId) -> bool {
        self.has_record(id) && !self.0.record(id).progress.is_passed()
    }

    /// Whether it has nothing under way, since its work is left to its parts.
    pub fn waits_for_parts(&self, goal: &Goal) -> bool {
        let Record { progress, details } = self.0.record(&goal.id);
        goal.is_parent()
            && (progress.stage == Stage::Pending
                || details.definition.lacks_parts_of(goal) && progress.has_landed_nothing())
    }

    /// Whether it has passed here, under this mark.
    pub fn has_passed(&self, goal: &Goal) -> bool {
        let record = self.0.record(&goal.id);
        record.progress.is_passed() && !record.details.definition.is_renewed_by(goal.mark())
    }

    /// Whether its work under this mark is on the base, or may be.
    pub fn may_have_landed(&self, goal: &Goal) -> bool {
        let record = self.0.record(&goal.id);
        record.progress.may_have_landed() && !record.details.definition.is_renewed_by(goal.mark())
    }

    /// Whether it had passed, and is being repaired.
    pub fn is_reopened(&self, goal: &Goal) -> bool {
        let record = self.0.record(&goal.id);
        record.progress.mending.is_some()
            && record.progress.can_move()
            && !record.details.definition.is_renewed_by(goal.mark())
    }
}
