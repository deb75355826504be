//! Linked work trees that the caller owns outright: these calls discard what is in their way.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::file::{absolute, remove};
use waypost_process::confine::Confinement;

use crate::refs::full;
use crate::{Oid, Repo, Result};

/// What git keeps in a work tree's own folder while a command is unfinished.
pub(crate) const UNFINISHED: [&str; 7] = [
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "BISECT_LOG",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
];

impl Repo {
    /// Adds a work tree at `path`, detached at `commit`.
    pub fn add_worktree(&self, path: &Utf8Path, commit: &Oid) -> Result<Self> {
        // git's own checkout would go wherever a shared `core.worktree` points.
        let git = self
            .git("worktree add --quiet --no-checkout --detach --")
            .args([path.as_str(), commit.as_str()]);
        git.setting("core.logAllRefUpdates=true").run()?;
        let missing = || io::Error::other(format!("git made no work tree at {path}"));
        let added = self.worktree(path).ok_or_else(missing)?;
        let reset = added.git("reset --quiet --hard --no-recurse-submodules");
        reset.setting("core.sparseCheckout=false").run()?;
        Ok(added)
    }

    /// The linked work tree of this repository at `path`, if that is one.
    pub fn worktree(&self, path: &Utf8Path) -> Option<Self> {
        let git_dir = linked_path(&path.join(".git"), "gitdir: ")?
            .canonicalize_utf8()
            .ok()?;
        let is_ours = git_dir.parent()?.parent()? == self.common_dir.canonicalize_utf8().ok()?;
        is_ours.then(|| Self {
            top: path.to_owned(),
            git_dir,
            is_pinned: true,
            ..self.clone()
        })
    }

    /// Deletes the work tree at `path` and its registration, however half-made.
    pub fn remove_worktree(&self, path: &Utf8Path) -> Result<()> {
        self.unregister(|name, top| match top {
            Some(top) => top == path,
            None => path.file_name().is_some_and(|own| name.starts_with(own)),
        })?;
        Ok(remove(path)?)
    }

    pub(crate) fn unregister(
        &self,
        is_meant: impl Fn(&str, Option<&Utf8Path>) -> bool,
    ) -> Result<()> {
        let registrations = self.common_dir.join("worktrees");
        for entry in registrations
            .read_dir_utf8()
            .into_iter()
            .flatten()
            .flatten()
        {
            let link = linked_path(&entry.path().join("gitdir"), "");
            if is_meant(
                entry.file_name(),
                link.as_deref().and_then(Utf8Path::parent),
            ) {
                remove(entry.path())?;
            }
        }
        Ok(())
    }

    /// The work tree that has `branch` checked out.
    pub(crate) fn holder_of(&self, branch: &str) -> Result<Option<(Self, Oid)>> {
        // With no other work tree, HEAD says it all. A reftable keeps a name there that no branch can have.
        if self.git_dir == self.common_dir
            && !self.common_dir.join("worktrees").exists()
            && let Ok(head) = fs_err::read_to_string(self.git_dir.join("HEAD"))
            && let Some(current) = head.trim_end().strip_prefix("ref: refs/heads/")
            && let Some(tip) = self.loose_tip(current)
        {
            return Ok((current == branch).then(|| (self.clone(), tip)));
        }
        let listing = self.git("worktree list --porcelain -z").text()?;
        let wanted = format!("branch {}", full(branch));
        for record in listing.split("\0\0") {
            let field = |name| {
                record
                    .split('\0')
                    .find_map(|field| field.strip_prefix(name))
            };
            if let (Some(top), Some(head)) = (field("worktree "), field("HEAD "))
                && record.split('\0').any(|field| field == wanted)
                && field("prunable").is_none()
            {
                let holder = if top == self.top {
                    self.clone()
                } else {
                    Self::open(top.into(), &self.launcher)?
                };
                return Ok(Some((holder, head.parse()?)));
            }
        }
        Ok(None)
    }

    /// Makes the files exactly `commit`, but for ignored ones, on `branch` (which is created or
    /// moved there) or else detached.
    pub fn check_out(&self, commit: &Oid, branch: Option<&str>) -> Result<()> {
        let git = self
            .git("checkout --quiet --force")
            .setting("core.sparseCheckout=false");
        match branch {
            Some(branch) => git.args(["-B", branch]),
            None => git.arg("--detach"),
        }
        .args([commit.as_str(), "--"])
        .run()?;
        self.git("clean --quiet -d --force --force").run()?;
        self.update_submodules()
    }

    /// Puts every submodule at the commit that the index names, with nothing edited or added.
    pub fn update_submodules(&self) -> Result<()> {
        if self.top.join(".gitmodules").is_file() {
            self.git("submodule update --quiet --init --recursive --force --checkout")
                // It may have to log in and fetch.
                .relaunched(|it| it.reconfined(Confinement::only_for_writes))
                .run()?;
            self.git("submodule foreach --quiet --recursive git clean -qdff")
                .run()?;
        }
        Ok(())
    }

    /// Whether a rebase, a cherry-pick, a merge or the like is unfinished here.
    #[doc(hidden)]
    pub fn unfinished(&self) -> Option<&'static str> {
        UNFINISHED
            .into_iter()
            .find(|name| self.git_dir.join(name).exists())
    }
}

/// The path that `file` holds after `prefix`, which may be relative to the file.
pub(crate) fn linked_path(file: &Utf8Path, prefix: &str) -> Option<Utf8PathBuf> {
    let text = fs_err::read_to_string(file).ok()?;
    let path = text.strip_prefix(prefix)?.strip_suffix('\n')?;
    Some(absolute(file.parent()?, path))
}
