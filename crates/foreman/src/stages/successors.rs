//! Whether a goal has been replaced. The base decides that, and not only this clone's records:
//! another clone may land a successor that is still stopped here, or behind a gate.

use waypost_git::CommitId;

use crate::assignment::Assignment;
use crate::config::Goal;
use crate::error::Result;
use crate::store::State;
use crate::workspace::git::{GitWorkspace, Landings};

/// The goals that replace one goal.
#[derive(Clone, Debug, Default)]
pub(crate) struct Successors {
    is_one_done: bool,
    marks: Vec<String>,
    /// The commits whose trailers count for nothing.
    distrusted: Vec<CommitId>,
}

impl Successors {
    pub(crate) fn of(goal: &Goal, assignment: &Assignment, state: &State) -> Self {
        let retires = |it: &&Goal| it.retires(goal.id.as_str());
        let here = Vec::from_iter(assignment.goals.iter().filter(retires));
        let is_one_done = here
            .iter()
            .any(|it| state.record(&it.id).progress.is_done())
            || assignment.done_elsewhere.iter().any(|it| retires(&it));
        let held_back = assignment.plan.iter().flat_map(|it| &it.held_back);
        let all = here.into_iter().chain(held_back.filter(retires));
        let marks = Vec::from_iter(all.map(|it| it.mark().to_owned()));
        let distrusted = match marks.is_empty() {
            true => Vec::new(),
            false => state.unapproved_commits().cloned().collect(),
        };
        Self {
            is_one_done,
            marks,
            distrusted,
        }
    }

    /// Whether one is done, as far as this clone's records go.
    pub(crate) fn is_one_done(&self) -> bool {
        self.is_one_done
    }

    /// Whether one is done, or has landed in the history of `tip` and was not reverted.
    pub(crate) fn is_one_on(&self, workspace: &GitWorkspace, tip: &CommitId) -> Result<bool> {
        if self.is_one_done || self.marks.is_empty() {
            return Ok(self.is_one_done);
        }
        let landings = Landings::read(&workspace.repository.user, tip)?;
        let of_agents = workspace.commits_of_agents();
        let mut standing = self.marks.iter().flat_map(|it| landings.standing_as(it));
        Ok(standing.any(|it| !self.distrusted.contains(it) && !of_agents.contains(it)))
    }
}
