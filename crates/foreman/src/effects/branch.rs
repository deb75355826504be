//! An agent has git too. This puts its branch in order, and sees whether it reached the base.

use std::collections::HashMap;

use waypost_git::{ChangeKind, Commit, Oid, Repo};

use super::{Halt, Task};
use crate::gate::Rules;
use crate::machine::{Fault, Reason};
use crate::store::Branch;
use crate::{Result, trailer};

impl Task<'_> {
    /// Puts the worktree back on the goal's branch, at whatever the agent left checked out.
    /// Returns that commit and the tip of the base.
    pub(super) fn regain_branch(&self, worktree: &Repo) -> Result<(Oid, Oid)> {
        let (base, Branch { name, fork, .. }) = (&self.git()?.base, self.branch()?);
        let [base_tip, own_tip] = worktree.tips([&base.branch, name])?;
        let base_tip = base_tip.map_or_else(|| base.tip(), Ok)?;
        if worktree.unfinished().is_some() && worktree.merge_in_progress().is_none() {
            worktree.forget_unfinished()?;
        }
        if let Some(head) = own_tip.as_ref()
            && worktree.current_branch()?.as_ref() == Some(name)
        {
            return Ok((head.clone(), base_tip));
        }
        let head = worktree
            .resolve("HEAD")?
            .or(own_tip.clone())
            .unwrap_or(fork.clone());
        if let Some(left) = own_tip
            && !worktree.contains(&head, &left)?
        {
            worktree.write_patch(
                &head,
                &left,
                &self.evidence_path(&format!("left-behind-{}.patch", left.short())),
            )?;
        }
        worktree.attach(name)?;
        worktree.move_head(&head)?;
        Ok((head, base_tip))
    }

    /// Commits by others on the base are normal. Commits that were made in this worktree are not.
    pub(super) fn refuse_trespass(
        &mut self,
        worktree: &Repo,
        base_tip: &Oid,
    ) -> std::result::Result<(), Halt> {
        let fork = &self.branch()?.fork;
        if fork == base_tip {
            return Ok(());
        }
        let made_here = worktree.commits_made_here()?;
        let on_base = worktree
            .commits(base_tip, &[fork])?
            .into_iter()
            .map(|commit| commit.id);
        let trespass: Vec<_> = on_base
            .filter(|id| made_here.contains(id) && !self.dossier.trespass.contains(id))
            .collect();
        let Some(first) = trespass.first() else {
            return Ok(());
        };
        let hold = Reason::Judgment.because(format_args!(
            "its commit {} is on `{}` without having been verified or approved; revert it there or let it stand",
            first.short(),
            self.git()?.base.branch
        ));
        self.dossier.trespass.extend(trespass);
        Err(hold.into())
    }

    /// The commit of the base that the work is measured from.
    pub(super) fn find_fork(&self, worktree: &Repo, head: &Oid, base_tip: &Oid) -> Result<Oid> {
        match worktree.merge_in_progress() {
            Some(incoming) if worktree.contains(base_tip, &incoming)? => Ok(incoming),
            _ if *head == self.branch()?.fork => Ok(head.clone()),
            _ => Ok(worktree.merge_base(head, base_tip)?),
        }
    }

    /// Makes the agent's own commits fit to be pushed: without a copied file, without another
    /// goal's trailer, and on top of what was pushed before.
    pub(super) fn clean_history(&self, worktree: &Repo, head: &Oid, rules: &Rules) -> Result<()> {
        let Branch { fork, pushed, .. } = self.branch()?;
        if head == fork && pushed.is_none() {
            return Ok(());
        }
        let sign = self.git()?.signs_commits()?;
        let mut rewritten = HashMap::new();
        for commit in worktree.commits(head, &pushed.iter().chain([fork]).collect::<Vec<_>>())? {
            let tree = self.without_copies(worktree, &commit, rules)?;
            let parents: Vec<_> = commit
                .parents
                .iter()
                .map(|parent| rewritten.get(parent).unwrap_or(parent))
                .collect();
            let is_forged = trailer::marks(&commit.message).any(|mark| mark != self.goal.mark());
            if is_forged || tree != commit.tree || !parents.iter().copied().eq(&commit.parents) {
                let clean = worktree.write_commit(
                    &tree,
                    &parents,
                    &trailer::without(&commit.message),
                    Some(&commit),
                    sign,
                )?;
                rewritten.insert(commit.id, clean);
            }
        }
        let mut clean = rewritten.get(head).unwrap_or(head).clone();
        if let Some(pushed) = pushed
            .as_ref()
            .filter(|_| !self.engine.settings.version_control.allow_force_push)
            && !worktree.contains(&clean, pushed)?
        {
            let tree = worktree.tree_of(&clean)?;
            clean = worktree.write_commit(
                &tree,
                &[pushed, &clean],
                "Keep the commits that were pushed",
                None,
                sign,
            )?;
        }
        if clean != *head {
            worktree.move_head(&clean)?;
        }
        Ok(())
    }

    fn without_copies(&self, worktree: &Repo, commit: &Commit, rules: &Rules) -> Result<Oid> {
        let copies = self.copies_in(worktree, &commit.tree, rules)?;
        if copies.is_empty() {
            return Ok(commit.tree.clone());
        }
        Ok(worktree.tree_without(&commit.tree, &copies)?)
    }

    /// The `copy` files that `tree` holds.
    pub(super) fn copies_in(
        &self,
        worktree: &Repo,
        tree: &Oid,
        rules: &Rules,
    ) -> Result<Vec<String>> {
        if self.engine.settings.copy.is_empty() {
            return Ok(Vec::new());
        }
        let changes = worktree.changes(&self.branch()?.fork, tree)?.into_iter();
        let added = changes
            .filter(|change| change.kind == ChangeKind::Added)
            .map(|change| change.path);
        Ok(added.filter(|path| rules.is_copied(path)).collect())
    }

    /// Edits in a submodule do not show in the tree, and commits there would be lost with the
    /// worktree. So they are saved as patches and reverted.
    pub(super) fn revert_submodules(
        &self,
        worktree: &Repo,
        evidence: &str,
    ) -> Result<Option<Fault>> {
        if !worktree.top().join(".gitmodules").exists() {
            return Ok(None);
        }
        let fork = &self.branch()?.fork;
        let mut paths = Vec::new();
        for (path, recorded) in worktree.submodules(fork)? {
            let folder = worktree.top().join(&path);
            let inner = folder
                .join(".git")
                .exists()
                .then(|| Repo::discover(&folder, &self.engine.launcher));
            let Some(inner) = inner.transpose()?.flatten() else {
                continue;
            };
            let now = inner.snapshot(&[])?;
            if now != inner.tree_of(&recorded)? || inner.head()?.id != recorded {
                let patch = self
                    .engine
                    .layout
                    .evidence(evidence)
                    .join(format!("submodule-{}.patch", path.replace('/', "-")));
                inner.write_patch(&recorded, &now, &patch)?;
                paths.push(path);
            }
        }
        if paths.is_empty() {
            return Ok(None);
        }
        worktree.restore(fork, &paths)?;
        worktree.update_submodules()?;
        Ok(Some(Fault::Protected { paths }))
    }

    /// Hands the worktree back to the pool. Whatever in it is not committed is kept as a patch.
    pub(super) fn give_up_worktree(&self) -> Result<()> {
        let pool = &self.git()?.pool;
        if let Some(worktree) = pool.find(&self.goal.id)? {
            worktree.remove_own_locks(None)?;
            let head = match self
                .dossier
                .branch
                .as_ref()
                .and_then(|branch| branch.head.as_ref())
            {
                Some(head) if self.dossier.watched => head.commit.clone(),
                _ => self.save_leftovers(&worktree)?,
            };
            worktree.detach(&head)?;
        }
        pool.release(&self.goal.id)
    }

    fn save_leftovers(&self, worktree: &Repo) -> Result<Oid> {
        let (head, tree) = (
            worktree.head()?,
            self.desk_at(worktree)?.capture(&self.rules()?)?,
        );
        if tree != head.tree {
            worktree.write_patch(
                &head.tree,
                &tree,
                &self.evidence_path(&format!("left-over-{}.patch", tree.short())),
            )?;
        }
        Ok(head.id)
    }

    /// Lets go of a branch that has landed, unless it has gained commits since.
    pub(super) fn retire_branch(&self) -> Result<()> {
        let Some(Branch {
            name,
            fork,
            head,
            pushed,
            ..
        }) = &self.dossier.branch
        else {
            return Ok(());
        };
        let git = self.git()?;
        self.give_up_worktree()?;
        if !self.engine.settings.version_control.delete_branch {
            return Ok(());
        }
        if let (Some(remote), Some(pushed)) = (&git.base.remote, pushed) {
            // The forge may have deleted it already, or forbid that; neither undoes the merge.
            remote
                .repo
                .delete_remote_branch(&remote.name, name, pushed)?;
        }
        Ok(git
            .repo
            .delete_branch(name, head.as_ref().map_or(fork, |head| &head.commit))?)
    }
}
