//! Whether a goal has been replaced. The base decides that, and not only this clone's records:
//! another clone may land a successor that is behind a gate here, or is not in this plan yet.

use waypost_git::CommitId;

use crate::assignment::Assignment;
use crate::config::Goal;
use crate::error::Result;
use crate::store::State;
use crate::workspace::git::{GitWorkspace, Landed, Landings, trailer};

/// What this clone knows of the goals that replace one goal. Each goal is named by its stem.
#[derive(Clone, Debug)]
pub(crate) struct Successors {
    replaced: String,
    is_one_done: bool,
    /// The goals here that replace it.
    expected: Vec<String>,
    /// The done goals whose terms this clone has, which may have changed since they landed.
    settled: Vec<String>,
    /// The commits whose trailers count for nothing.
    distrusted: Vec<CommitId>,
}

impl Successors {
    pub(crate) fn of(goal: &Goal, assignment: &Assignment, state: &State) -> Self {
        let stem = |it: &Goal| trailer::stem(it.mark()).to_owned();
        let retires = |it: &&Goal| it.retires(goal.id.as_str());
        let is_done = |it: &&Goal| state.record(&it.id).progress.is_done();
        let was_not_found = |it: &&Goal| state.record(&it.id).details.found_as.is_empty();
        let (here, elsewhere) = (|| assignment.goals.iter(), &assignment.done_elsewhere);
        let done_here = here().filter(is_done).filter(was_not_found);
        Self {
            replaced: stem(goal),
            is_one_done: (here().filter(retires).any(|it| is_done(&it)))
                || elsewhere.iter().any(|it| retires(&it)),
            expected: here().filter(retires).map(stem).collect(),
            settled: done_here.chain(elsewhere).map(stem).collect(),
            distrusted: state.unapproved_commits().cloned().collect(),
        }
    }

    /// Whether one is done, as far as this clone's records go.
    pub(crate) fn is_one_done(&self) -> bool {
        self.is_one_done
    }

    /// Whether one is done, or has landed in the history of `tip` and was not reverted.
    pub(crate) fn is_one_on(&self, workspace: &GitWorkspace, tip: &CommitId) -> Result<bool> {
        if self.is_one_done {
            return Ok(true);
        }
        let landings = Landings::read(&workspace.repository.user, tip)?;
        let mut theirs = landings.all().filter(|it| self.includes(it));
        Ok(theirs.any(|it| {
            landings.undone_as(&it.mark).is_none()
                && !self.distrusted.contains(&it.commit)
                && !workspace.commits_of_agents().contains(&it.commit)
        }))
    }

    fn includes(&self, landed: &Landed) -> bool {
        let is_its = |stem: &String| stem == trailer::stem(&landed.mark);
        let says_so = (landed.replaces.iter()).any(|it| it.eq_ignore_ascii_case(&self.replaced));
        self.expected.iter().any(is_its) || says_so && !self.settled.iter().any(is_its)
    }
}
