//! A goal's approved work, and the commit that merges it.

use waypost_git::{Commit, CommitId, Merge, TreeId};

use crate::config::{Goal, MergeMethod};
use crate::error::Result;
use crate::model::{Branch, Checkpoint, Evidence, Fault, Outcome, Rejection};
use crate::stages::services::StageInput;
use crate::stages::{Replacement, Successors};
use crate::workspace::git::{Base, GitWorkspace, Repository, notes, trailer};

/// All that another goal's stage needs to merge and check this one's work.
#[derive(Debug)]
pub(super) struct Candidate {
    pub(super) goal: Goal,
    pub(super) head: CommitId,
    pub(super) work: TreeId,
    pub(super) fork: CommitId,
    pub(super) method: MergeMethod,
    pub(super) message: String,
    /// The project's lines have not run on its work yet.
    pub(super) is_suite_deferred: bool,
    /// How many tests each of its own lines has passed.
    pub(super) passed_tests: Vec<(String, u64)>,
    /// The commits whose trailers count for nothing.
    distrusted: Vec<CommitId>,
    failed_landings: Vec<CommitId>,
    /// If it is a repair, the goals that would make that needless.
    successors: Option<Successors>,
}

/// One candidate on top of a commit.
#[derive(Clone, Debug)]
pub(super) struct Merged {
    pub(super) onto: CommitId,
    pub(super) commit: CommitId,
    pub(super) tree: TreeId,
}

impl Candidate {
    pub(super) fn new(
        StageInput {
            services,
            goal,
            others,
            ..
        }: StageInput<'_>,
        head: &CommitId,
        branch: &Branch,
        evidence: &Evidence,
    ) -> Self {
        let control = &services.settings().version_control;
        Self {
            goal: goal.clone(),
            head: head.clone(),
            work: branch.tree_at(head),
            fork: branch.fork.clone(),
            // Only a squash leaves behind the commits that the user has taken off the base.
            method: if branch.has_stale_history {
                MergeMethod::Squash
            } else {
                control.merge_method
            },
            message: match &branch.head {
                Some(head) => trailer::for_landing(&head.message, goal),
                None => trailer::for_landing(&trailer::message(goal, control), goal),
            },
            is_suite_deferred: evidence.is_suite_deferred,
            passed_tests: evidence
                .checks
                .iter()
                .filter(|run| goal.verify.contains(&run.command))
                .map(|run| (run.command.clone(), run.tests))
                .collect(),
            distrusted: Vec::new(),
            failed_landings: others.failed_landings.clone(),
            successors: others.successors.clone(),
        }
    }

    /// Sees to it that `commit`, which a forge may have made, is known as this goal's.
    pub(super) fn has_landed_as(&self, base: &Base, commit: &CommitId) -> Result<()> {
        notes::add(base, commit, &self.message, Some([&self.fork, &self.head])).map(drop)
    }

    /// The same, for which these commits are no landing.
    pub(super) fn distrusting(self, distrusted: Vec<CommitId>) -> Self {
        Self { distrusted, ..self }
    }

    /// Whether `commit`, as which its pull request was merged, is other work. Drives that take a
    /// goal over share its pull request.
    pub(super) fn is_replaced_by(&self, repository: &Repository, commit: &CommitId) -> bool {
        matches!(repository.holds_work(commit, &self.head), Ok(false))
    }

    /// The commit as which another clone has landed the goal on `onto`. The remote takes a merge
    /// only while its base is at `onto`, so no landing can come between this look and the push.
    fn landed_elsewhere(
        &self,
        workspace: &GitWorkspace,
        onto: &CommitId,
    ) -> Result<Option<CommitId>> {
        let repository = &workspace.repository;
        if repository.base.remote.is_none() {
            return Ok(None);
        }
        let counts = |it: &CommitId| {
            !self.distrusted.contains(it) && !workspace.commits_of_agents().contains(it)
        };
        let landings = trailer::landed_as(&repository.user, onto, self.goal.mark())?;
        Ok(match landings.into_iter().find(counts) {
            Some(it) if repository.is_after_all(&it, &self.failed_landings)? => Some(it),
            _ => None,
        })
    }

    /// The commit that the base would move to from `onto`, or else what that means for the goal.
    pub(super) fn merge(
        &self,
        workspace: &GitWorkspace,
        onto: &CommitId,
    ) -> Result<std::result::Result<Merged, Outcome>> {
        let repository = &*workspace.repository;
        let (user, head) = (&repository.user, &self.head);
        if let Some(commit) = self.landed_elsewhere(workspace, onto)? {
            return Ok(Err(match repository.holds_work(&commit, head)? {
                true => Outcome::FoundOnBase(commit),
                false => Outcome::LandedElsewhere(commit),
            }));
        }
        if let Some(successors) = &self.successors {
            match successors.on(workspace, onto)? {
                Replacement::None => {}
                Replacement::Landed => return Ok(Err(Outcome::Retired)),
                Replacement::Claimed(claim) => return Ok(Err(Outcome::Held(claim.hold()))),
            }
        }
        let merge = match *onto == self.fork {
            true => Merge::Clean(self.work.oid().clone()),
            false if !user.contains(onto, &self.fork)? => return Ok(Err(Outcome::Changed)),
            false => user.merge(onto, head)?,
        };
        // A batch may have brought it there just before a kill.
        if *onto != self.fork
            && !matches!(&merge, Merge::Clean(tree) if tree != repository.tree_of(onto)?.oid())
        {
            let is_own = |commit: &Commit| {
                trailer::marks(&commit.message).any(|mark| mark == self.goal.mark())
            };
            if let Some(commit) = user.commits(onto, &[&self.fork])?.into_iter().rfind(is_own) {
                return Ok(Err(Outcome::FoundOnBase(commit.id)));
            }
        }
        let tree = match merge {
            Merge::Clean(tree) => TreeId::new(tree),
            Merge::Conflict(paths) => return Ok(Err(conflict(onto, paths))),
        };
        let write = |parents: &[&CommitId]| {
            repository.write_commit(user, &tree, parents, &self.message, None)
        };
        let commit = match self.method {
            MergeMethod::Merge => write(&[onto, head])?,
            MergeMethod::Rebase
                if let Some(tip) = replay(repository, &self.goal, head, onto, &tree)? =>
            {
                tip
            }
            MergeMethod::Squash | MergeMethod::Rebase => write(&[onto])?,
        };
        Ok(Ok(Merged {
            onto: onto.clone(),
            commit,
            tree,
        }))
    }
}

/// Writes the branch's commits again on `onto`. `None` where that does not give `tree`, as after
/// a conflict that was resolved in a merge commit.
fn replay(
    repository: &Repository,
    goal: &Goal,
    head: &CommitId,
    onto: &CommitId,
    tree: &TreeId,
) -> Result<Option<CommitId>> {
    let repo = &repository.user;
    let mut picks: Vec<(TreeId, Commit)> = Vec::new();
    let mut so_far = repository.tree_of(onto)?;
    for commit in repo.commits(head, &[onto])? {
        let [parent] = commit.parents.as_slice() else {
            return Ok(None);
        };
        // A stand-in with the commit's own parent makes the merge a cherry-pick.
        let stand_in = repo.write_commit(so_far.oid(), &[parent], "-", None, false)?;
        let Merge::Clean(picked) = repo.merge(&stand_in, &commit.id)? else {
            return Ok(None);
        };
        if picked != *so_far.oid() {
            so_far = TreeId::new(picked);
            picks.push((so_far.clone(), commit));
        }
    }
    if so_far != *tree || picks.is_empty() {
        return Ok(None);
    }
    let mut tip = onto.clone();
    for ((picked, commit), number) in picks.iter().zip(1..) {
        let message = match number == picks.len() {
            true => trailer::for_landing(&commit.message, goal),
            false => trailer::without(&commit.message),
        };
        tip = repository.write_commit(repo, picked, &[&tip], &message, Some(commit))?;
    }
    Ok(Some(tip))
}

pub(super) fn conflict(onto: &CommitId, paths: Vec<String>) -> Outcome {
    Outcome::Conflicted(Rejection {
        at: Checkpoint::Merge,
        tree: onto.clone(),
        faults: vec![Fault::Conflict { paths }],
    })
}
