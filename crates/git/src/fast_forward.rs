//! Moving a branch that the user may have checked out, without ever costing them an edit.

use std::collections::HashSet;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use crate::locks::CLOCK_SLACK;
use crate::refs::full;
use crate::{Change, Oid, Repo, Result};

/// A command takes its locks this soon after it starts. A later lock is someone else's.
const LOCK_WINDOW: Duration = Duration::from_secs(30);

/// What came of asking a branch to move forward.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Advance {
    /// It is there now.
    Done,
    /// It was not where it was expected to be.
    Moved,
    /// Something of the user's is in the way, as this sentence says.
    Obstructed(String),
    /// git failed after it had begun to write the user's files, as on a full disk.
    /// [`Repo::settle_advance`] completes them.
    CutShort(String),
}

/// Whether the user's `merge.verifySignatures` has a say in a move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Signatures {
    AsConfigured,
    /// waypost has verified the commit itself.
    Unchecked,
}

impl Repo {
    /// Moves `branch` from `from` to its descendant `to`. Where the branch is checked out, the
    /// files follow; nothing uncommitted is stashed, reset or overwritten, ignored files included.
    ///
    /// `about_to` is called once nothing is seen in the way, just before git takes its locks.
    #[doc(hidden)]
    pub fn advance(
        &self,
        branch: &str,
        from: &Oid,
        to: &Oid,
        signatures: Signatures,
        about_to: impl FnOnce() -> io::Result<()>,
    ) -> Result<Advance> {
        let holder = self.holder_of(branch)?;
        let obstacle = match &holder {
            Some((_, head)) if head != from => return Ok(Advance::Moved),
            Some((holder, _)) => holder.busy_with(branch),
            None if self.is_rebasing(branch) => Some(format!("`{branch}` is being rebased")),
            None => held(self.common_dir.join(full(branch) + ".lock")),
        };
        if let Some(cause) = obstacle {
            return Ok(Advance::Obstructed(cause));
        }
        about_to()?;
        let advance = match holder {
            Some((holder, _)) => holder.fast_forward(from, to, signatures)?,
            None => self.swap(branch, from, to)?,
        };
        let has_moved = advance != Advance::Done && self.tip(branch)?.as_ref() != Some(from);
        Ok(if has_moved { Advance::Moved } else { advance })
    }

    /// What would stop [`Repo::advance`], as far as that can be told without trying.
    #[doc(hidden)]
    pub fn obstacle(&self, branch: &str, from: &Oid, to: &Oid) -> Result<Option<String>> {
        let Some((holder, _)) = self.holder_of(branch)? else {
            return Ok(None);
        };
        match holder.busy_with(branch) {
            None => holder.edits_in_the_way(from, to),
            busy => Ok(busy),
        }
    }

    /// Clears up after an [`Repo::advance`] that began at `started` and whose git was cut short, so
    /// that it can be made again. Half-written files are completed only if each one concerned
    /// holds the old content, or the new one or its start.
    #[doc(hidden)]
    pub fn settle_advance(
        &self,
        branch: &str,
        from: &Oid,
        to: &Oid,
        started: SystemTime,
    ) -> Result<()> {
        let holder = self.holder_of(branch)?.map(|(holder, _)| holder);
        let place = holder.as_ref().unwrap_or(self);
        let tip = self.tip(branch)?;
        let mut locks = vec![self.common_dir.join(full(branch) + ".lock")];
        locks.extend(["HEAD.lock", "AUTO_MERGE.lock"].map(|name| place.git_dir.join(name)));
        locks.extend(place.reftable_locks());
        // Once the branch has moved, the command is long past these two.
        if holder.is_some() && tip.as_ref() == Some(from) {
            locks.extend(["index.lock", "ORIG_HEAD.lock"].map(|name| place.git_dir.join(name)));
        }
        place.remove_dead_locks(locks, started, LOCK_WINDOW)?;
        match holder {
            Some(holder) if tip.as_ref() == Some(from) && holder.busy_with(branch).is_none() => {
                holder.settle_half_written(from, to, started)
            }
            _ => Ok(()),
        }
    }

    /// Stages those files that already are as `to` has them, which git would otherwise take for
    /// edits in the way of an [`Repo::advance`]. No file is touched.
    #[doc(hidden)]
    pub fn stage_foregone(&self, branch: &str, from: &Oid, to: &Oid) -> Result<()> {
        let Some((holder, _)) = self.holder_of(branch)? else {
            return Ok(());
        };
        let (foregone, _) = holder.edits_to_files_of(from, to)?;
        if foregone.is_empty() || holder.busy_with(branch).is_some() {
            return Ok(());
        }
        holder.stage_as_in(to, &foregone)
    }

    /// The uncommitted files here that keep `branch` from moving from `from` to `to`. They are none if
    /// it is not checked out here, or if a command of the user's is unfinished.
    #[doc(hidden)]
    pub fn files_in_the_way(&self, branch: &str, from: &Oid, to: &Oid) -> Result<Vec<String>> {
        if self.current_branch()?.as_deref() != Some(branch) || self.busy_with(branch).is_some() {
            return Ok(Vec::new());
        }
        Ok(self.edits_to_files_of(from, to)?.1)
    }

    /// Stages `paths` as `tree` has them. A move to that tree then leaves their files as they are.
    #[doc(hidden)]
    pub fn stage_as_in(&self, tree: &Oid, paths: &[impl AsRef<str>]) -> Result<()> {
        let git = self.git("reset --quiet --refresh --pathspec-from-file=- --pathspec-file-nul");
        git.arg(tree).paths(paths).run()
    }

    fn paths_differing(&self, one: &Oid, other: &Oid) -> Result<HashSet<String>> {
        Ok(self
            .changes(one, other)?
            .into_iter()
            .map(|change| change.path)
            .collect())
    }

    fn swap(&self, branch: &str, from: &Oid, to: &Oid) -> Result<Advance> {
        let git = self
            .git_as_user("update-ref -m waypost")
            .arg(full(branch))
            .args([to, from]);
        let refusal = git.refusal()?;
        Ok(refusal.map_or(Advance::Done, |refusal| Advance::Obstructed(refusal.said)))
    }

    fn fast_forward(&self, from: &Oid, to: &Oid, signatures: Signatures) -> Result<Advance> {
        let started = SystemTime::now();
        let git = self.git_as_user(
            "merge --quiet --ff-only --no-autostash --no-overwrite-ignore --no-squash",
        );
        let git =
            git.args((signatures == Signatures::Unchecked).then_some("--no-verify-signatures"));
        let Some(refusal) = git.arg(to).refusal()? else {
            return Ok(Advance::Done);
        };
        // git looks at every file before it writes the first.
        let changes = self.changes(from, to)?;
        if changes
            .iter()
            .any(|change| self.was_written(&change.path, started))
        {
            return Ok(Advance::CutShort(refusal.said));
        }
        Ok(Advance::Obstructed(
            self.edits_in_the_way(from, to)?.unwrap_or(refusal.said),
        ))
    }

    /// Goes by the change time, which an archive or `touch` cannot put in the future.
    fn was_written(&self, path: &str, since: SystemTime) -> bool {
        self.top.join(path).symlink_metadata().is_ok_and(|file| {
            let changed = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
            SystemTime::UNIX_EPOCH + changed + CLOCK_SLACK >= since
        })
    }

    /// Whether the file at `path` is what git leaves when it stops in the middle of writing it.
    fn is_start_of(&self, commit: &Oid, path: &str, started: SystemTime) -> bool {
        let whole = || {
            self.git("cat-file --filters")
                .arg(format!("{commit}:{path}"))
                .bytes()
        };
        let is_start = |start: Vec<u8>| whole().is_ok_and(|whole| whole.starts_with(&start));
        self.was_written(path, started) && fs_err::read(self.top.join(path)).is_ok_and(is_start)
    }

    fn busy_with(&self, branch: &str) -> Option<String> {
        if let Some(sign) = self.unfinished() {
            return Some(format!(
                "a merge, rebase or the like is unfinished in {} ({sign})",
                self.top
            ));
        }
        // With one of the last two in place, git would change the files and then fail.
        let own = ["index.lock", "HEAD.lock"].map(|name| self.git_dir.join(name));
        own.into_iter()
            .chain([self.common_dir.join(full(branch) + ".lock")])
            .find_map(held)
    }

    fn is_rebasing(&self, branch: &str) -> bool {
        ["rebase-merge", "rebase-apply"].iter().any(|folder| {
            let name = fs_err::read_to_string(self.git_dir.join(folder).join("head-name"));
            name.is_ok_and(|name| name.trim_end() == full(branch))
        })
    }

    fn edits_in_the_way(&self, from: &Oid, to: &Oid) -> Result<Option<String>> {
        let (_, paths) = self.edits_to_files_of(from, to)?;
        Ok((!paths.is_empty())
            .then(|| format!("uncommitted changes are in the way: {}", paths.join(", "))))
    }

    /// The uncommitted files that `to` changes: those that already are as it has them, and the rest.
    fn edits_to_files_of(&self, from: &Oid, to: &Oid) -> Result<(Vec<String>, Vec<String>)> {
        let changed = self.paths_differing(from, to)?;
        let mut edited = self.uncommitted()?;
        edited.retain(|path| changed.contains(path));
        if edited.is_empty() {
            return Ok(Default::default());
        }
        let differing = self.paths_differing(to, &self.tree_with_files(from, &edited)?)?;
        Ok(edited
            .into_iter()
            .partition(|path| !differing.contains(path)))
    }

    /// Brings the files concerned to `to`, if an unfinished fast-forward explains each of them.
    fn settle_half_written(&self, from: &Oid, to: &Oid, started: SystemTime) -> Result<()> {
        // git leaves alone a file that is staged as it will be, so what that holds is the user's.
        let git = self.git("diff-index --cached --name-only --no-renames -z");
        let unstaged = git.args([to.as_str(), "--"]).text()?;
        let unstaged: HashSet<_> = unstaged.split('\0').collect();
        let mut changes = self.changes(from, to)?;
        changes.retain(|change| unstaged.contains(change.path.as_str()));
        let paths: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
        let on_disk = self.tree_with_files(from, &paths)?;
        let not_old = self.paths_differing(from, &on_disk)?;
        let is_users = |change: &Change| {
            not_old.contains(&change.path)
                && self.top.join(&change.path).symlink_metadata().is_ok()
                && !self.is_start_of(to, &change.path, started)
        };
        if not_old.is_empty() || self.changes(to, &on_disk)?.iter().any(is_users) {
            return Ok(());
        }
        // Staged first, so that git knows every path, whichever index the kill left.
        self.stage_as_in(from, &paths)?;
        self.restore(to, &paths)
    }
}

fn held(lock: camino::Utf8PathBuf) -> Option<String> {
    let remedy = "if none is running, remove that file";
    lock.exists()
        .then(|| format!("another git holds {lock}; {remedy}"))
}
