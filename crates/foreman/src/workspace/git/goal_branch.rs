//! A goal's branch, in its working copy and in the user's repository. An agent has git too, so
//! nothing about the first is taken for granted.

use camino::Utf8Path;
use waypost_core::file;
use waypost_git::private::PrivateRepo;
use waypost_git::{CommitId, Merge, TreeId};
use waypost_verify::change::cache_of;
use waypost_verify::finding::{Finding, some};
use waypost_verify::trees::Trees;

use super::history;
use super::repository::Repository;
use crate::config::Goal;
use crate::error::{OrHalt, Result};
use crate::model::{Branch, Head, Reason};
use crate::store::files;
use crate::workspace::environment::Environment;
use crate::workspace::notes::Conflicts;
use crate::workspace::working_copy::{Capture, Owner, Work, WorkingCopy};

const CUT_SHORT: &str =
    "was cut short while it took in the base, and its changes since then are undone";

pub(crate) struct GoalBranch<'a, 'c> {
    pub(super) environment: &'a Environment,
    pub(super) repository: &'a Repository,
    pub(super) repo: PrivateRepo,
    pub(super) copy: &'a mut WorkingCopy<'c>,
    pub(super) branch: &'a mut Branch,
}

impl GoalBranch<'_, '_> {
    /// Whether the work is still `tree`, here and in the user's repository.
    pub(crate) fn holds(&mut self, tree: &TreeId) -> Result<bool> {
        let shown = self.repository.user.tip(&self.branch.name)?;
        let is_known = |tip: &CommitId| {
            self.branch
                .shown
                .iter()
                .chain(self.own_head())
                .any(|known| known == tip)
        };
        Ok(shown.as_ref().is_none_or(is_known)
            && self.repo.head_on(&self.branch.name)?.is_some()
            && self.copy.tree()? == *tree)
    }

    /// The foreman's commit of `tree`, if that is what is checked out.
    pub(crate) fn commit_of(&self, tree: &TreeId) -> Result<Option<CommitId>> {
        let head = self
            .repo
            .head_on(&self.branch.name)?
            .filter(|_| self.repo.merge_in_progress().is_none());
        Ok(head.filter(|head| {
            self.branch
                .head
                .as_ref()
                .is_some_and(|own| own.commit == *head && own.tree == *tree)
        }))
    }

    /// Commits `tree` on top of whatever the agent has committed. The files are not touched.
    pub(crate) fn commit(
        &mut self,
        goal: &Goal,
        tree: &TreeId,
        message: String,
    ) -> Result<CommitId> {
        let (store, head) = (self.repository.store(), self.regain()?);
        let Branch {
            fork,
            shown,
            pushed,
            must_squash,
            ..
        } = &*self.branch;
        let mut tips = Vec::from_iter(
            [head.clone()]
                .into_iter()
                .chain(self.repo.merge_in_progress()),
        );
        if *must_squash {
            // The hooks have accepted all up to there.
            tips = match shown.as_ref().filter(|shown| *shown != fork) {
                Some(shown) if !store.contains(&head, shown)? || store.contains(fork, shown)? => {
                    vec![fork.clone()]
                }
                Some(shown) if store.contains(shown, fork)? => vec![shown.clone()],
                shown => shown.into_iter().chain([fork]).cloned().collect(),
            };
        }
        let mut parents = history::screened(
            self.repository,
            &self.repo,
            self.copy,
            self.branch,
            goal.mark(),
            &tips,
        )?;
        if let Some(pushed) = pushed
            .as_ref()
            .filter(|_| !self.environment.settings.version_control.allow_force_push)
            && !store.contains(&parents[0], pushed)?
        {
            parents.insert(0, pushed.clone());
        }
        let commit =
            self.repository
                .write_commit(store, tree, &Vec::from_iter(&parents), &message, None)?;
        self.repo.conclude(&commit)?;
        self.branch.head = Some(Head {
            commit: commit.clone(),
            tree: tree.clone(),
            message,
        });
        self.branch.must_squash = false;
        if self.copy.notes.conflicts.take().is_some() {
            self.copy.save_notes()?;
        }
        Ok(commit)
    }

    /// Takes the foreman's last commit back in the working copy, whose files stay staged. The agent then
    /// finds refused work as if it had never been committed, and no history keeps it.
    pub(crate) fn uncommit(&mut self) -> Result<()> {
        let Some(head) = self.own_head() else {
            return Ok(());
        };
        let made = self
            .repository
            .store()
            .commits(head, &[&self.branch.fork])?
            .into_iter()
            .find(|it| it.id == *head);
        if let Some([parent]) = made.as_ref().map(|it| &it.parents[..]) {
            self.repo.move_head(&self.branch.name, parent)?;
        }
        Ok(())
    }

    /// Puts the branch at `commit` in the user's repository. Says no if someone has just moved it.
    pub(crate) fn deliver(&mut self, commit: &CommitId) -> OrHalt<bool> {
        let (Repository { user, template, .. }, name) = (self.repository, &self.branch.name);
        if self.branch.shown.as_ref() != Some(commit)
            && let Some(top) = user.checkout_of(name)?
        {
            return Err(Reason::Waiting.because(format_args!(
                "`{name}` has a new commit, but is checked out in {top}; switch to another branch there"
            )).into());
        }
        template.deliver(commit, &self.branch.fork)?;
        if let Err(error) = user.set_ref(
            &format!("refs/heads/{name}"),
            Some(commit),
            self.branch.shown.as_ref(),
        ) {
            match user.tip(name)? {
                None => user.create_branch(name, commit)?,
                Some(tip) if tip == *commit => {}
                tip if tip == self.branch.shown => return Err(error.into()),
                Some(_) => return Ok(false),
            }
        }
        self.branch.shown = Some(commit.clone());
        Ok(true)
    }

    pub(super) fn collect(
        &mut self,
        unapproved: &mut Vec<CommitId>,
        evidence: &Utf8Path,
    ) -> OrHalt<Work> {
        let Repository { user, base, .. } = self.repository;
        let [base_tip, shown] = user.tips([&base.branch, &self.branch.name])?;
        let base_tip = base_tip.map_or_else(|| base.tip(), Ok)?;
        self.regain()?;
        self.refuse_unapproved(&base_tip, unapproved)?;
        if base_tip != self.branch.fork {
            self.follow_rewritten_base(&base_tip)?;
        }
        if let Some(shown) = shown {
            self.take_in_persons_commits(shown)?;
        }
        let head = self.regain()?;
        let fork = match self.repo.merge_in_progress() {
            Some(incoming) if self.repo.contains(&base_tip, &incoming)? => incoming,
            _ if head == self.branch.fork => head.clone(),
            _ => self
                .repo
                .common_ancestor(&head, &base_tip)?
                .unwrap_or_else(|| {
                    // The agent has amended the first commit, or begun a history of its own.
                    self.branch.must_squash = true;
                    self.branch.fork.clone()
                }),
        };
        self.set_fork(fork)?;

        let mut findings = Vec::from_iter(self.revert_submodules(evidence)?);
        findings.extend(self.unresolved_conflicts(&head)?);
        let wanted = self.without_unwanted(evidence)?;
        let mut work = self
            .copy
            .enforce_scope(&wanted.tree, &self.copy.fork.clone(), evidence)?;
        work.findings
            .splice(..0, findings.into_iter().chain(wanted.findings));
        Ok(work)
    }

    /// Brings the working copy up to the base, which is at `tip`.
    pub(super) fn catch_up(&mut self, tip: &CommitId) -> Result<()> {
        if self.branch.fork != *tip
            || self.copy.notes.is_taking_in_base
            || self.copy.notes.transplant.is_some()
        {
            self.regain()?;
            self.follow_rewritten_base(tip)?;
            self.take_in_base(tip)?;
        }
        // The answer to a question may be in one of these.
        Ok(self.environment.copy_files_into(self.repo.top())?)
    }

    /// Puts HEAD back on the foreman's last commit, wherever a reviewer left it.
    pub(super) fn return_to_own_head(&mut self) -> Result<()> {
        self.repo.forget_unfinished()?;
        Ok(self.repo.move_head(
            &self.branch.name,
            self.own_head().unwrap_or(&self.branch.fork),
        )?)
    }

    /// Commits by others on the base are normal. Commits that were made in this folder are not.
    pub(crate) fn refuse_unapproved(
        &self,
        base_tip: &CommitId,
        known: &mut Vec<CommitId>,
    ) -> OrHalt<()> {
        let mut made_here = self.repo.commits_made_here();
        made_here.retain(|commit| !known.contains(commit));
        if self.branch.fork == *base_tip || made_here.is_empty() {
            return Ok(());
        }
        let on_base = self
            .repository
            .user
            .commits(base_tip, &[&self.branch.fork])?;
        let found: Vec<_> = on_base
            .into_iter()
            .map(|it| it.id)
            .filter(|id| made_here.contains(id))
            .collect();
        let Some(first) = found.first() else {
            return Ok(());
        };
        let hold = Reason::Judgment.because(format_args!(
            "its commit {} is on `{}` without having been verified or approved; revert it there or \
             let it stand",
            first.short(),
            self.repository.base.branch
        ));
        known.extend(found);
        Err(hold.into())
    }

    /// Keeps a copy of all in the working copy that has not landed, before it serves another goal.
    pub(super) fn keep_the_rest(&mut self) -> Result<()> {
        let landed = self.own_head().unwrap_or(&self.branch.fork).clone();
        let (goal, sink) = (self.copy.owner.goal, self.copy.owner.sink);
        let left =
            self.keep_changes_since(&landed, "left-over", "had changes that were not merged")?;
        // Nothing tells such a file from one that the agent wrote under the same name.
        let is_left_out = |path: &&String| {
            left.untracked.contains(*path)
                && !left.of_tools.contains(*path)
                && cache_of(path).is_none()
                && !self.copy.owner.rules.copied.contains(path)
        };
        for path in self.copy.notes.by_products.iter().filter(is_left_out) {
            files::move_file(
                &self.repo.top().join(path),
                &self.copy.evidence("left-out").join(path),
            )?;
            sink.notice(format!(
                "`{path}` is left out of commits, because `setup` or a check writes it. A copy is in \
                 `left-out/` of the goal's evidence. Name it in `produces` if it belongs there, or in \
                 `.gitignore` if not."
            ));
        }
        let mut tips = Vec::new();
        for tip in self.repo.side_work(&self.branch.name)? {
            tips.extend((!self.repo.contains(&landed, &tip)?).then_some(tip));
        }
        if !tips.is_empty() {
            let bundle = self
                .copy
                .evidence(&format!("side-work-{}.bundle", landed.short()));
            self.repo.write_bundle(&tips, &landed, &bundle)?;
            sink.notice(format!(
                "The working copy of {goal} had stashes or other branches. `git fetch {bundle} \
                 'refs/heads/kept/*:refs/heads/kept/*'` brings them in."
            ));
        }
        if self.copy.notes.has_pin {
            self.repository.user.set_ref(&self.pin(), None, None)?;
        }
        Ok(())
    }

    /// Keeps a copy, under `name`, of how the files differ from `commit`, and says `what` they are.
    fn keep_changes_since(&mut self, commit: &CommitId, name: &str, what: &str) -> Result<Capture> {
        let (tree, now) = (self.repository.tree_of(commit)?, self.copy.capture()?);
        if now.tree != tree {
            let patch = self
                .copy
                .files
                .keep_copy(&tree, &now.tree, &self.copy.evidence(name))?;
            let Owner { goal, sink, .. } = self.copy.owner;
            sink.notice(format!(
                "The working copy of {goal} {what}. They are kept in {patch}."
            ));
        }
        Ok(now)
    }

    fn own_head(&self) -> Option<&CommitId> {
        self.branch.head.as_ref().map(|head| &head.commit)
    }

    fn pin(&self) -> String {
        format!("refs/waypost/{}", self.branch.name)
    }

    /// Puts HEAD back on the goal's branch, at whatever the agent left checked out.
    fn regain(&self) -> Result<CommitId> {
        let (repo, name) = (&self.repo, &self.branch.name);
        if repo.unfinished().is_some() && repo.merge_in_progress().is_none() {
            repo.forget_unfinished()?;
        }
        if let Some(head) = repo.head_on(name)? {
            return Ok(head);
        }
        let left = repo.tip(name)?;
        let head = repo
            .resolve("HEAD")?
            .or(left.clone())
            .unwrap_or(self.branch.fork.clone());
        if let Some(left) = left
            && !repo.contains(&head, &left)?
        {
            let patch = self
                .copy
                .evidence(&format!("left-behind-{}.patch", left.short()));
            repo.write_patch(&head, &left, &patch)?;
            self.copy.owner.sink.notice(format!(
                "The agent moved away from its commits on `{name}`. They are kept in {patch}."
            ));
        }
        repo.move_head(name, &head)?;
        Ok(head)
    }

    fn set_fork(&mut self, fork: CommitId) -> Result<()> {
        self.copy.fork = self.repository.tree_of(&fork)?;
        self.branch.fork = fork;
        Ok(())
    }

    /// The work, less what is left out of it.
    fn without_unwanted(&mut self, evidence: &Utf8Path) -> Result<Work> {
        let (trees, fork): (&dyn Trees, _) = (&self.repository.trees, self.copy.fork.clone());
        let (owner, mut capture) = (self.copy.owner, self.copy.capture()?);
        let changes = trees.changes(&fork, &capture.tree)?;
        let unwanted = history::unwanted(&self.repo, self.copy, &fork, &changes)?;
        if !unwanted.ignored.is_empty() {
            let without = trees.without(&capture.tree, unwanted.ignored.iter().copied())?;
            let patch =
                self.copy
                    .files
                    .keep_copy(&without, &capture.tree, &evidence.join("ignored"))?;
            let paths = some(&Vec::from_iter(
                unwanted.ignored.iter().map(|it| it.path.clone()),
            ));
            owner.sink.notice(format!(
                "Left out of {}, because git ignores them and they were added by force: {paths}. A \
                 copy is in {patch}.",
                owner.goal
            ));
        }
        let tree = trees.without(
            &capture.tree,
            unwanted.left_out.iter().chain(&unwanted.ignored).copied(),
        )?;
        if tree != capture.tree {
            self.copy.notes.by_products.add(&unwanted.of_tools);
            self.copy.files.track(&tree)?;
            // A folder that was a pointer to a repository may now be plain files.
            if unwanted.left_out.iter().any(|it| it.is_submodule()) {
                return self.without_unwanted(evidence);
            }
            capture.tree = tree;
        }
        for name in capture.of_tools.union(&unwanted.of_tools) {
            owner.sink.notice(format!(
                "`{name}` is left out of commits, because a package manager made it. Name it in \
                 `produces` if it belongs there, or in `.gitignore` if not."
            ));
        }
        let nested = capture
            .nested
            .into_iter()
            .map(|path| Finding::NestedRepository { path });
        Ok(Work {
            tree: capture.tree,
            findings: nested.chain(unwanted.findings(owner.rules)).collect(),
        })
    }

    /// Edits in a submodule do not show in the tree, and commits there would be lost with the
    /// working copy. So they are saved as patches and reverted.
    fn revert_submodules(&mut self, evidence: &Utf8Path) -> Result<Option<Finding>> {
        if !self.repo.top().join(".gitmodules").exists() {
            return Ok(None);
        }
        let mut paths = Vec::new();
        for (path, recorded) in self.repo.submodules(&self.branch.fork)? {
            let Some(inner) = self.repo.inner(&path)? else {
                continue;
            };
            let now = inner.snapshot(&[])?;
            if now != inner.tree_of(&recorded)? || inner.head()?.id != recorded {
                inner.write_patch(
                    &recorded,
                    &now,
                    &evidence.join(format!("submodule-{}.patch", path.replace('/', "-"))),
                )?;
                paths.push(path);
            }
        }
        if paths.is_empty() {
            return Ok(None);
        }
        self.repo.restore(&self.branch.fork, &paths)?;
        self.repo.reset_submodules()?;
        Ok(Some(Finding::Protected { paths }))
    }

    /// A binary file or a deletion in conflict has no markers to show that nobody looked.
    fn unresolved_conflicts(&mut self, head: &CommitId) -> Result<Option<Finding>> {
        let Some(conflicts) = self
            .copy
            .notes
            .conflicts
            .as_mut()
            .filter(|it| it.head == *head)
        else {
            return Ok(None);
        };
        let is_open = conflicts.were_left_unresolved
            || self
                .repo
                .dirt()?
                .changed
                .iter()
                .any(|path| conflicts.paths.contains(path));
        if !is_open || self.repo.snapshot(&[])? != *conflicts.files.oid() {
            return Ok(None);
        }
        conflicts.were_left_unresolved = true;
        let paths = conflicts.paths.clone();
        self.copy.save_notes()?;
        Ok(Some(Finding::ConflictMarkers { paths }))
    }

    /// Merges in what a person has committed to the branch in the user's repository.
    fn take_in_persons_commits(&mut self, theirs: CommitId) -> OrHalt<()> {
        let (store, name) = (self.repository.store(), self.branch.name.clone());
        if self.branch.shown.as_ref() != Some(&theirs)
            && !store.contains(&self.regain()?, &theirs)?
        {
            let ours = self.commit_work_in_progress()?;
            let Merge::Clean(tree) = store.merge(&ours, &theirs)? else {
                return Err(Reason::Waiting.because(format_args!(
                    "someone has committed to `{name}`, and that conflicts with the work in {}; \
                     run `git merge {theirs}` there and commit the result",
                    self.repo.top()
                )).into());
            };
            let (tree, message) = (
                TreeId::new(tree),
                format!("Merge the new commits on {name}"),
            );
            let merged =
                self.repository
                    .write_commit(store, &tree, &[&ours, &theirs], &message, None)?;
            self.repo.switch_files(&tree)?;
            self.repo.move_head(&name, &merged)?;
        }
        self.branch.shown = Some(theirs);
        Ok(())
    }

    /// Makes HEAD hold all of the work, and returns it.
    fn commit_work_in_progress(&mut self) -> Result<CommitId> {
        let (head, incoming, tree) = (
            self.regain()?,
            self.repo.merge_in_progress(),
            self.copy.tree()?,
        );
        if incoming.is_none() && tree == self.repository.tree_of(&head)? {
            return Ok(head);
        }
        let parents: Vec<_> = [&head].into_iter().chain(&incoming).collect();
        let saved = self.repository.write_commit(
            self.repository.store(),
            &tree,
            &parents,
            "Work in progress",
            None,
        )?;
        self.repo.conclude(&saved)?;
        Ok(saved)
    }

    /// Merges `tip` into the files and leaves the merge open, for the implementer to finish.
    fn take_in_base(&mut self, tip: &CommitId) -> Result<()> {
        let head = self.regain()?;
        if self.copy.notes.is_taking_in_base {
            self.keep_changes_since(&head, "after-kill", CUT_SHORT)?;
            self.start_again_at(&head)?;
        } else if self.repo.merge_in_progress().is_some() || self.repo.contains(&head, tip)? {
            return Ok(());
        }
        let head = self.commit_work_in_progress()?;
        self.copy.notes.is_taking_in_base = true;
        self.borrow_base(tip)?;

        let incoming = self
            .repository
            .trees
            .changes(&self.copy.fork, &self.repository.tree_of(tip)?)?;
        for change in incoming.iter().filter(|change| change.is_addition()) {
            if self.copy.notes.by_products.remove(&change.path)
                && self.repo.file_at(&head, &change.path)?.is_none()
            {
                file::remove(&self.repo.top().join(&change.path))?;
            }
        }
        self.repo.start_merge(tip)?;
        self.repo.reset_submodules()?;
        self.copy.notes.is_taking_in_base = false;
        self.note_conflicts(head)
    }

    /// Where the base no longer holds what the work started from, moves the work alone onto
    /// `tip`. A merge would bring back, unchecked, what the user has taken out.
    fn follow_rewritten_base(&mut self, tip: &CommitId) -> Result<()> {
        let start = self
            .repo
            .merge_in_progress()
            .unwrap_or(self.branch.fork.clone());
        let work = match self.copy.notes.transplant.clone() {
            Some(work) => {
                self.keep_changes_since(&work, "after-kill", CUT_SHORT)?;
                work
            }
            None if self.repo.contains(tip, &start)? => return Ok(()),
            None => self.repository.store().write_commit(
                self.copy.tree()?.oid(),
                &[&start],
                "Work",
                None,
                false,
            )?,
        };
        self.copy.notes.transplant = Some(work.clone());
        self.borrow_base(tip)?;
        self.start_again_at(tip)?;
        self.repo.apply(&work)?;
        self.set_fork(tip.clone())?;
        self.copy.notes.transplant = None;
        self.branch.has_stale_history |= self.branch.pushed.is_some();
        self.note_conflicts(tip.clone())
    }

    /// Keeps the user's git from pruning `tip` while the working copy builds on it.
    fn borrow_base(&mut self, tip: &CommitId) -> Result<()> {
        self.copy.notes.has_pin = true;
        self.copy.save_notes()?;
        self.repository.show_base(&self.repo, tip)?;
        Ok(self.repository.user.set_ref(&self.pin(), Some(tip), None)?)
    }

    /// Discards the files. The caller has all of the work in a commit.
    fn start_again_at(&self, commit: &CommitId) -> Result<()> {
        self.repo.forget_unfinished()?;
        self.repo.check_out(commit, Some(&self.branch.name))?;
        Ok(self.environment.copy_files_into(self.repo.top())?)
    }

    fn note_conflicts(&mut self, head: CommitId) -> Result<()> {
        let paths = self.repo.dirt()?.changed;
        self.copy.notes.conflicts = match paths.is_empty() {
            true => None,
            false => Some(Conflicts {
                paths,
                files: TreeId::new(self.repo.snapshot(&[])?),
                head,
                were_left_unresolved: false,
            }),
        };
        self.copy.save_notes()
    }
}
