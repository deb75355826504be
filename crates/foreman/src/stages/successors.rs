//! Whether a goal has been replaced by work that this clone's records do not have as done. Another
//! clone may land a successor that is behind a gate here, or that is not in this plan yet.

use std::fmt;

use waypost_git::CommitId;

use crate::assignment::Assignment;
use crate::config::{Goal, GoalId};
use crate::error::Result;
use crate::model::{Hold, Reason};
use crate::store::State;
use crate::workspace::git::{GitWorkspace, Landed, Landings, trailer};

/// What this clone knows of the goals that replace one goal.
#[derive(Clone, Debug)]
pub(crate) struct Successors {
    id: GoalId,
    mark: String,
    is_one_done: bool,
    /// The marks of those that this clone has.
    expected: Vec<String>,
    /// Another clone's plan may have more.
    is_plan_shared: bool,
    /// The commits whose trailers count for nothing.
    distrusted: Vec<CommitId>,
}

/// How a goal stands with its successors.
pub(crate) enum Replacement {
    None,
    /// One is on the base, so the goal's own checks no longer count.
    Landed,
    /// Only a commit says so. That passes nothing, but a repair might undo what it has done.
    Claimed(Claim),
}

/// That a commit replaces a goal, which this clone's plan does not say.
pub(crate) struct Claim {
    replaced: GoalId,
    commit: CommitId,
}

impl Successors {
    pub(crate) fn of(goal: &Goal, assignment: &Assignment, state: &State) -> Self {
        let retires = |it: &&Goal| it.retires(goal.id.as_str());
        let is_done = |it: &Goal| state.record(&it.id).progress.is_done();
        let here = || assignment.goals.iter().filter(retires);
        let held_back = assignment.plan.iter().flat_map(|it| &it.held_back);
        let expected = here().chain(held_back.filter(retires));
        Self {
            id: goal.id.clone(),
            mark: goal.mark().to_owned(),
            is_one_done: here().any(is_done)
                || assignment.done_elsewhere.iter().any(|it| retires(&it)),
            expected: expected.map(|it| it.mark().to_owned()).collect(),
            is_plan_shared: assignment.plan.as_ref().is_some_and(|it| !it.lands_locally)
                && assignment.settings.version_control.remote.is_some(),
            distrusted: state.unapproved_commits().cloned().collect(),
        }
    }

    /// Whether one is done, as far as this clone's records go.
    pub(crate) fn is_one_done(&self) -> bool {
        self.is_one_done
    }

    /// By the history of `tip`, in which a reverted landing counts as none.
    pub(crate) fn on(&self, workspace: &GitWorkspace, tip: &CommitId) -> Result<Replacement> {
        if self.is_one_done {
            return Ok(Replacement::Landed);
        } else if self.expected.is_empty() && !self.is_plan_shared {
            return Ok(Replacement::None);
        }
        let landings = Landings::read(&workspace.repository.user, tip)?;
        let stem = trailer::stem(&self.mark);
        let first = landings.of(stem).filter(|it| it.mark == self.mark).last();
        // Work that is older than this round of the goal has ended an earlier one.
        let is_later = |it: &&Landed| first.is_none_or(|first| it.age < first.age);
        let says_so = |landed: &Landed| {
            first.is_some() && (landed.replaces.iter()).any(|it| it.eq_ignore_ascii_case(stem))
        };
        let stands = |it: &&Landed| {
            landings.undone_as(&it.mark).is_none()
                && !self.distrusted.contains(&it.commit)
                && !workspace.commits_of_agents().contains(&it.commit)
        };
        let may_replace = |it: &&Landed| self.expected.contains(&it.mark) || says_so(it);
        let later = landings.all().filter(is_later);
        let standing = Vec::from_iter(later.filter(may_replace).filter(stands));
        let is_expected = |landed: &&Landed| {
            let mut stems = self.expected.iter().map(|it| trailer::stem(it));
            stems.any(|it| it == trailer::stem(&landed.mark))
        };
        Ok(match standing.iter().min_by_key(|it| it.age) {
            _ if standing.iter().any(is_expected) => Replacement::Landed,
            Some(newest) if self.is_plan_shared => Replacement::Claimed(Claim {
                replaced: self.id.clone(),
                commit: newest.commit.clone(),
            }),
            _ => Replacement::None,
        })
    }
}

impl Claim {
    pub(crate) fn hold(&self) -> Hold {
        Reason::Waiting.because(self)
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (id, commit) = (&self.replaced, self.commit.short());
        write!(
            f,
            "{id} is not repaired, because commit {commit} replaces it and this plan does not say \
             so. Wait for the records of the clone that landed that commit, or revert it"
        )
    }
}
