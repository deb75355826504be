use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use camino::Utf8Path;
use waypost_git::private::{PrivateRepo, Template};
use waypost_git::{Commit, CommitId, Merge, Repo, TreeId};
use waypost_verify::trees::GitTrees;

use super::base::Base;
use crate::error::{Error, Result};
use crate::sync::lock;

/// The user's repository, and the objects that are not in it yet.
#[derive(Debug)]
pub(crate) struct Repository {
    /// Only finished commits are written here.
    pub(crate) user: Repo,
    pub(crate) base: Arc<Base>,
    pub(super) template: Template,
    pub(super) trees: GitTrees,
    tree_of: Mutex<HashMap<CommitId, TreeId>>,
    signs: OnceLock<bool>,
}

impl Repository {
    pub(super) fn open(user: Repo, base: Base, objects: &Utf8Path) -> Result<Self> {
        let template = Template::of(&user, objects)?;
        template.open_store()?;
        Ok(Self::of(template, user, Arc::new(base)))
    }

    /// One that has all objects of this one, and keeps its new ones to itself, in `objects`.
    pub(super) fn over(&self, objects: &Utf8Path) -> Result<Self> {
        Ok(Self::of(
            self.template.over(objects)?,
            self.user.clone(),
            self.base.clone(),
        ))
    }

    fn of(template: Template, user: Repo, base: Arc<Base>) -> Self {
        Self {
            // A working copy is put in order after Ctrl-C too.
            trees: GitTrees::new(template.store().uncancellable()),
            base,
            tree_of: Mutex::default(),
            signs: OnceLock::new(),
            template,
            user,
        }
    }

    /// The user's repository with the objects of all working copies. Unfinished work goes here.
    pub(crate) fn store(&self) -> &Repo {
        self.template.store()
    }

    pub(crate) fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        let known = || lock(&self.tree_of);
        if let Some(tree) = known().get(commit) {
            return Ok(tree.clone());
        }
        let tree = TreeId::new(self.store().tree_of(commit)?);
        known().insert(commit.clone(), tree.clone());
        Ok(tree)
    }

    /// Both `sides` of `base` in one tree, or else the files in which they conflict.
    pub(crate) fn merge_trees(
        &self,
        base: &TreeId,
        sides: [&TreeId; 2],
    ) -> Result<std::result::Result<TreeId, Vec<String>>> {
        let commit = |tree: &TreeId, parents: &[&CommitId]| {
            self.store()
                .write_commit(tree.oid(), parents, "-", None, false)
        };
        let base = commit(base, &[])?;
        let [ours, theirs] = sides.map(|side| commit(side, &[&base]));
        Ok(match self.store().merge(&ours?, &theirs?)? {
            Merge::Clean(tree) => Ok(TreeId::new(tree)),
            Merge::Conflict(paths) => Err(paths),
        })
    }

    /// Whether merging `head` into `commit` would change nothing.
    pub(crate) fn holds_work(&self, commit: &CommitId, head: &CommitId) -> Result<bool> {
        Ok(self.user.merge(commit, head)? == Merge::Clean(self.tree_of(commit)?.oid().clone()))
    }

    /// Whether none of `earlier` has `commit` in its history.
    pub(crate) fn is_after_all(&self, commit: &CommitId, earlier: &[CommitId]) -> Result<bool> {
        for earlier in earlier {
            if self.user.contains(earlier, commit)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Makes `commit` what the base branch is in `repo`.
    pub(super) fn show_base(&self, repo: &PrivateRepo, commit: &CommitId) -> Result<()> {
        Ok(self.template.show_base(repo, &self.base.branch, commit)?)
    }

    /// Gives the user's repository a commit like `commit`, which is on top of `onto`, but of `tree`.
    pub(crate) fn amended(
        &self,
        commit: &CommitId,
        onto: &CommitId,
        tree: &TreeId,
    ) -> Result<CommitId> {
        let found = self
            .user
            .commits(commit, &[onto])?
            .into_iter()
            .find(|it| it.id == *commit);
        let old = found.ok_or_else(|| std::io::Error::other(format!("{commit} is gone")))?;
        let new = self.write_commit(
            self.store(),
            tree,
            &Vec::from_iter(&old.parents),
            &old.message,
            Some(&old),
        )?;
        self.template.deliver(&new, commit)?;
        Ok(new)
    }

    /// Writes a commit to `repo`, signed if the user signs theirs.
    pub(crate) fn write_commit(
        &self,
        repo: &Repo,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
        like: Option<&Commit>,
    ) -> Result<CommitId> {
        let signs = match self.signs.get() {
            Some(&signs) => signs,
            None => self
                .user
                .signs_commits()
                .map(|signs| *self.signs.get_or_init(|| signs))?,
        };
        let commit = repo
            .write_commit(tree.oid(), parents, message, like, signs)
            .map_err(|error| match signs {
                true => Error::refused(
                    format!("git could not sign a commit, so unlock your signing key: {error}"),
                    "then run the same command",
                ),
                false => error.into(),
            })?;
        lock(&self.tree_of).insert(commit.clone(), tree.clone());
        Ok(commit)
    }
}
