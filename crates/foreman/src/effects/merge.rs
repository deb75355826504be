//! Verifying the merge where no implementer has worked, and only then moving the base to it.

use waypost_git::{Commit, Merge, Oid};

use super::room::{INTEGRATION, Room};
use super::{Effect, Halt, Task, baseline, rejected};
use crate::config::MergeMethod;
use crate::forge::{Landing, Merged};
use crate::gate::{Lines, undelivered};
use crate::machine::{Checkpoint, Fault, Outcome, Reason, Rejection};
use crate::{Result, trailer};

impl Task<'_> {
    pub(super) fn integrate(&mut self, head: &Oid) -> Effect {
        let git = self.git()?;
        let onto = git.base.sync()?;
        let has_base_moved = onto != self.branch()?.fork;
        if has_base_moved && let Some(commit) = self.merged_by_another(head, &onto)? {
            return Ok(Outcome::FoundOnBase(commit));
        } else if !git.repo.contains(&onto, &self.branch()?.fork)?
            || !self.dossier.watched && !self.is_still(head)?
        {
            return Ok(Outcome::Changed);
        }
        let merged = if has_base_moved {
            git.repo.merge(&onto, head)?
        } else {
            Merge::Clean(self.tree_of(head)?)
        };
        let tree = match merged {
            Merge::Clean(tree) => tree,
            Merge::Conflict(paths) => return Ok(conflict(&onto, paths)),
        };
        let commit = self.write_merge(head, &onto, &tree)?;

        let (engine, settings) = (self.engine, &self.engine.settings);
        let room = Room::enter(engine, git, self.voice, INTEGRATION, &commit)?;
        let mut results = room.run(
            &Lines::of(self.goal, settings),
            &tree,
            &self.evidence(&format!("merge-{}", self.dossier.turns)),
        )?;
        results.faults.extend(undelivered(room.top(), self.goal));
        if results.faults.is_empty() && !settings.verify.is_empty() {
            baseline::keep(
                engine,
                &commit,
                &baseline::from_results(settings, &results, room.by_products()?),
            )?;
        }
        self.note(&mut results);
        if !results.faults.is_empty() {
            return Ok(rejected(Checkpoint::Merge, &tree, results.faults));
        }
        self.branch_mut()?.integrated = Some((commit.clone(), tree));
        Ok(Outcome::Integrated { onto, commit })
    }

    pub(super) fn land(&mut self, head: &Oid, onto: &Oid, commit: &Oid) -> Effect {
        let (git, pr) = (self.git()?, self.pull_request()?);
        if let Some(merged) = git.forge.merged_as(pr)? {
            return Ok(Outcome::Landed(merged));
        }
        // A forge pins only the head, so the base is looked at again at the last moment.
        if git.base.remote.is_some() {
            let tip = git.base.sync()?;
            if tip != *onto && !git.repo.contains(&tip, commit)? {
                return Ok(Outcome::BaseMoved);
            }
        }
        let method = self.engine.settings.version_control.merge_method;
        match git.forge.merge(
            pr,
            &Landing {
                head,
                onto,
                commit,
                method,
                message: &self.message()?,
            },
        )? {
            Merged::As(merged) => Ok(Outcome::Landed(merged)),
            Merged::BaseMoved => Ok(Outcome::BaseMoved),
            Merged::Behind => Ok(conflict(onto, Vec::new())),
            Merged::Waiting(cause) => Err(Reason::Waiting.because(cause).into()),
            Merged::HeadMoved => {
                let (name, approved) = (&self.branch()?.name, head.short());
                Err(Reason::Waiting.because(format_args!("someone else pushed to `{name}`; only {approved} is verified and approved, so set the branch back to it")).into())
            }
        }
    }

    /// The commit as which someone else merged this approved work.
    fn merged_by_another(
        &mut self,
        head: &Oid,
        onto: &Oid,
    ) -> std::result::Result<Option<Oid>, Halt> {
        let git = self.git()?;
        if git.repo.contains(onto, head)? {
            return Ok(Some(head.clone()));
        }
        let merged = git.forge.merged_as(self.pull_request()?)?;
        if merged.is_none()
            && let Some(worktree) = git.pool.find(&self.goal.id)?
        {
            self.refuse_trespass(&worktree, onto)?;
        }
        Ok(merged)
    }

    /// An approval names a commit: any work since then voids it.
    fn is_still(&mut self, head: &Oid) -> Result<bool> {
        let (mut desk, _) = self.desk()?;
        Ok(
            self.git()?.repo.tip(&self.branch()?.name)?.as_ref() == Some(head)
                && desk.capture(&self.rules()?)? == self.tree_of(head)?,
        )
    }

    fn message(&self) -> Result<String> {
        Ok(match &self.branch()?.head {
            Some(head) => trailer::sealed(&head.message, self.goal),
            None => trailer::message(self.goal, &self.engine.settings.version_control),
        })
    }

    /// The commit that the base would move to. Whatever the method, its tree is `tree`.
    fn write_merge(&self, head: &Oid, onto: &Oid, tree: &Oid) -> Result<Oid> {
        let git = self.git()?;
        let parents = match self.engine.settings.version_control.merge_method {
            MergeMethod::Merge => vec![onto, head],
            MergeMethod::Rebase if let Some(tip) = self.replay(head, onto, tree)? => {
                return Ok(tip);
            }
            MergeMethod::Squash | MergeMethod::Rebase => vec![onto],
        };
        Ok(git
            .repo
            .write_commit(tree, &parents, &self.message()?, None, git.signs_commits()?)?)
    }

    /// Writes the branch's commits again on `onto`. `None` where that does not give `tree`, as
    /// after a conflict that was resolved in a merge commit.
    fn replay(&self, head: &Oid, onto: &Oid, tree: &Oid) -> Result<Option<Oid>> {
        let (git, repo) = (self.git()?, &self.git()?.repo);
        let mut picks: Vec<(Oid, Commit)> = Vec::new();
        let mut so_far = repo.tree_of(onto)?;
        for commit in repo.commits(head, &[onto])? {
            let [parent] = commit.parents.as_slice() else {
                return Ok(None);
            };
            // A stand-in with the commit's own parent makes the merge a cherry-pick.
            let stand_in = repo.write_commit(&so_far, &[parent], "-", None, false)?;
            let Merge::Clean(picked) = repo.merge(&stand_in, &commit.id)? else {
                return Ok(None);
            };
            if picked != so_far {
                picks.push((picked.clone(), commit));
                so_far = picked;
            }
        }
        if so_far != *tree || picks.is_empty() {
            return Ok(None);
        }
        let mut tip = onto.clone();
        for (picked, commit) in &picks {
            let is_last = commit.id == picks[picks.len() - 1].1.id;
            let message = if is_last {
                trailer::sealed(&commit.message, self.goal)
            } else {
                trailer::without(&commit.message)
            };
            tip = repo.write_commit(
                picked,
                &[&tip],
                &message,
                Some(commit),
                git.signs_commits()?,
            )?;
        }
        Ok(Some(tip))
    }
}

fn conflict(onto: &Oid, paths: Vec<String>) -> Outcome {
    Outcome::Conflicted(Rejection {
        at: Checkpoint::Merge,
        tree: onto.clone(),
        faults: vec![Fault::Conflict { paths }],
    })
}
