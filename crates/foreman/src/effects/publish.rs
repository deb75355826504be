//! Committing verified work, pushing it and opening its pull request.

use waypost_core::text::one_line;
use waypost_git::{Declined, Oid, Repo};

use super::{Effect, Task, rejected};
use crate::forge::Proposal;
use crate::machine::{Checkpoint, Fault, Outcome, Reason};
use crate::store::{Branch, Head};
use crate::{Result, account, trailer};

impl Task<'_> {
    pub(super) fn commit(&mut self, tree: &Oid) -> Effect {
        let (mut desk, Some(worktree)) = self.desk()? else {
            return Ok(Outcome::Changed);
        };
        let is_still_verified = self.dossier.watched
            || worktree.current_branch()?.as_ref() == Some(&self.branch()?.name)
                && desk.capture(&self.rules()?)? == *tree;
        if !is_still_verified {
            return Ok(Outcome::Changed);
        }
        let mut head = worktree.head()?;
        let is_ours = self
            .branch()?
            .head
            .as_ref()
            .is_some_and(|ours| ours.commit == head.id);
        if !is_ours || head.tree != *tree || worktree.merge_in_progress().is_some() {
            let hooked = worktree.launched_by(&self.engine.tags.git.put_on(desk.launcher.clone()));
            let message = trailer::message(self.goal, &self.engine.settings.version_control);
            let refusal = match is_ours || head.id == self.branch()?.fork {
                true => hooked.commit(&message)?,
                false => self.commit_over_the_agents(&hooked, &head.id, &message)?,
            };
            if let Some(refusal) = refusal {
                let hook = Fault::Hook {
                    status: refusal.status,
                    output: refusal.said,
                };
                return Ok(rejected(Checkpoint::Gate, tree, vec![hook]));
            }
            head = worktree.head()?;
            desk.notes.conflicts = None;
            desk.tidy(&head.tree, None, &self.evidence_path("hooks"))?;
        }
        let outcome = if head.tree == *tree {
            Outcome::Committed(head.id.clone())
        } else {
            Outcome::Changed
        };
        self.branch_mut()?.head = Some(Head {
            commit: head.id,
            tree: head.tree,
            message: head.message,
        });
        Ok(outcome)
    }

    /// The agent may have skipped the hooks, and most look only at what is staged. So they are
    /// shown the whole change, and what they make of it is put on top of the agent's commits.
    fn commit_over_the_agents(
        &self,
        worktree: &Repo,
        head: &Oid,
        message: &str,
    ) -> Result<Option<Declined>> {
        let (Branch { name, fork, .. }, incoming) = (self.branch()?, worktree.merge_in_progress());
        worktree.detach(fork)?;
        let refusal = worktree.commit(message)?;
        let hooked = worktree.head()?;
        worktree.attach(name)?;
        if refusal.is_none() {
            let parents: Vec<_> = std::iter::once(head).chain(&incoming).collect();
            worktree.move_head(&worktree.write_commit(
                &hooked.tree,
                &parents,
                &hooked.message,
                None,
                self.git()?.signs_commits()?,
            )?)?;
        }
        Ok(refusal)
    }

    pub(super) fn push(&mut self, head: &Oid) -> Effect {
        let Some(remote) = &self.git()?.base.remote else {
            return Ok(Outcome::Pushed);
        };
        let name = &self.branch()?.name;
        let replacing = match self.engine.settings.version_control.allow_force_push {
            true => remote.repo.remote_tip(&remote.name, name)?,
            false => None,
        };
        if let Some(refusal) = remote
            .repo
            .push(&remote.name, name, head, replacing.as_ref())?
        {
            return Err(Reason::Unavailable
                .because(format_args!(
                    "`{}` refused the push of `{name}`: {refusal}",
                    remote.name
                ))
                .into());
        }
        self.branch_mut()?.pushed = Some(head.clone());
        Ok(Outcome::Pushed)
    }

    pub(super) fn propose(&mut self, head: &Oid) -> Effect {
        let git = self.git()?;
        let message = trailer::message(self.goal, &self.engine.settings.version_control);
        let pr = git.forge.propose(&Proposal {
            branch: &self.branch()?.name,
            base: &git.base.branch,
            head,
            title: &one_line(message.lines().next().unwrap_or_default(), 200),
            body: &account::pull_request(self.goal, self.dossier),
        })?;
        self.branch_mut()?.pr = Some(pr);
        Ok(Outcome::Proposed)
    }

    pub(super) fn await_forge(&mut self, head: &Oid) -> Effect {
        let (forge, pr) = (&self.git()?.forge, self.pull_request()?);
        let names = self.voice.waiting(|| forge.failed_checks(pr, head))?;
        if names.is_empty() {
            return Ok(Outcome::ForgePassed);
        }
        Ok(rejected(
            Checkpoint::Review,
            &self.tree_of(head)?,
            vec![Fault::ForgeChecks { names }],
        ))
    }

    /// The tree of the branch's head; without git, `head` is a tree already.
    pub(super) fn tree_of(&self, head: &Oid) -> Result<Oid> {
        Ok(self
            .branch()?
            .head
            .as_ref()
            .map_or(head, |made| &made.tree)
            .clone())
    }
}
