//! Moving a branch that the user may have checked out, without ever costing them an edit.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use camino::Utf8Path;

use crate::refs::full;
use crate::worktrees::remove;
use crate::{Change, Oid, Repo, Result};

/// A command takes its locks this soon after it starts. A later lock is someone else's.
const LOCK_WINDOW: Duration = Duration::from_secs(30);
/// File times come from a coarser clock than the one that a caller reads.
const CLOCK_SLACK: Duration = Duration::from_millis(20);

/// What came of asking a branch to move forward.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Advance {
    /// It is there now.
    Done,
    /// It was not where it was expected to be.
    Moved,
    /// Something of the user's is in the way, as this sentence says.
    Obstructed(String),
}

impl Repo {
    /// Moves `branch` from `from` to its descendant `to`. Where the branch is checked out, the
    /// files follow; nothing uncommitted is stashed, reset or overwritten, ignored files included.
    pub fn advance(&self, branch: &str, from: &Oid, to: &Oid) -> Result<Advance> {
        let refusal = match self.holder_of(branch)? {
            Some((_, head)) if head != *from => return Ok(Advance::Moved),
            Some((holder, _)) => match holder.busy_with(branch) {
                Some(cause) => return Ok(Advance::Obstructed(cause)),
                None => holder.fast_forward(from, to)?,
            },
            None if self.is_rebasing(branch) => {
                return Ok(Advance::Obstructed(format!("`{branch}` is being rebased")));
            }
            None => self.swap(branch, from, to)?,
        };
        Ok(match refusal {
            None => Advance::Done,
            Some(_) if self.tip(branch)?.as_ref() != Some(from) => Advance::Moved,
            Some(cause) => Advance::Obstructed(cause),
        })
    }

    /// What would stop [`Repo::advance`], as far as that can be told without trying.
    pub fn obstacle(&self, branch: &str, from: &Oid, to: &Oid) -> Result<Option<String>> {
        let Some((holder, _)) = self.holder_of(branch)? else {
            return Ok(None);
        };
        match holder.busy_with(branch) {
            None => holder.edits_in_the_way(from, to),
            busy => Ok(busy),
        }
    }

    /// Completes an [`Repo::advance`] that began at `started` and whose git was killed. Files
    /// are touched only if each one concerned holds the old content, the new one or nothing.
    pub fn resume_advance(
        &self,
        branch: &str,
        from: &Oid,
        to: &Oid,
        started: SystemTime,
    ) -> Result<Advance> {
        let holder = self.holder_of(branch)?.map(|(holder, _)| holder);
        let place = holder.as_ref().unwrap_or(self);
        let tip = self.tip(branch)?;
        let mut locks = vec![self.common_dir.join(full(branch) + ".lock")];
        locks.extend(["HEAD.lock", "AUTO_MERGE.lock"].map(|name| place.git_dir.join(name)));
        locks.push(self.common_dir.join("packed-refs.lock"));
        // Once the branch has moved, the command is long past these two.
        if holder.is_some() && tip.as_ref() == Some(from) {
            locks.extend(["index.lock", "ORIG_HEAD.lock"].map(|name| place.git_dir.join(name)));
        }
        locks
            .iter()
            .try_for_each(|lock| place.remove_lock_from(lock, started))?;
        match (tip, holder) {
            (Some(tip), _) if self.contains(&tip, to)? => Ok(Advance::Done),
            (Some(tip), Some(holder)) if tip == *from && holder.busy_with(branch).is_none() => {
                holder.settle_half_written(from, to)?;
                self.advance(branch, from, to)
            }
            _ => self.advance(branch, from, to),
        }
    }

    /// Removes the locks that a killed command, begun at `started`, left on `branch`: on its ref,
    /// on what tracks it from `remote`, and on the shared list of refs.
    pub fn remove_branch_locks(
        &self,
        branch: &str,
        remote: Option<&str>,
        started: SystemTime,
    ) -> Result<()> {
        let tracking = remote.map(|remote| format!("refs/remotes/{remote}/{branch}.lock"));
        let shared = ["packed-refs.lock", "packed-refs.new"].map(str::to_owned);
        let mut names = tracking
            .into_iter()
            .chain(shared)
            .chain([full(branch) + ".lock"]);
        names.try_for_each(|name| self.remove_lock_from(&self.common_dir.join(name), started))
    }

    fn remove_lock_from(&self, lock: &Utf8Path, started: SystemTime) -> Result<()> {
        let Ok(file) = lock.metadata() else {
            return Ok(());
        };
        let age_at_start = file.modified()?.duration_since(started - CLOCK_SLACK);
        if age_at_start.is_ok_and(|later| later < LOCK_WINDOW)
            && !waypost_process::is_running_in("git", &self.top)
        {
            remove(lock)?;
        }
        Ok(())
    }

    fn swap(&self, branch: &str, from: &Oid, to: &Oid) -> Result<Option<String>> {
        let git = self
            .git("update-ref -m waypost")
            .arg(full(branch))
            .args([to, from]);
        Ok(git.with_hooks().refusal()?.map(|refusal| refusal.said))
    }

    fn fast_forward(&self, from: &Oid, to: &Oid) -> Result<Option<String>> {
        let git =
            self.git("merge --quiet --ff-only --no-autostash --no-overwrite-ignore --no-squash");
        match git.arg(to).with_hooks().refusal()? {
            Some(refusal) => Ok(self.edits_in_the_way(from, to)?.or(Some(refusal.said))),
            None => Ok(None),
        }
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
        let mut locks = own
            .into_iter()
            .chain([self.common_dir.join(full(branch) + ".lock")]);
        let lock = locks.find(|lock| lock.exists())?;
        Some(format!(
            "another git holds {lock}; if none is running, remove that file"
        ))
    }

    fn is_rebasing(&self, branch: &str) -> bool {
        ["rebase-merge", "rebase-apply"].iter().any(|folder| {
            let name = fs_err::read_to_string(self.git_dir.join(folder).join("head-name"));
            name.is_ok_and(|name| name.trim_end() == full(branch))
        })
    }

    fn edits_in_the_way(&self, from: &Oid, to: &Oid) -> Result<Option<String>> {
        let uncommitted: HashSet<_> = self.uncommitted()?.into_iter().collect();
        let changes = self
            .changes(from, to)?
            .into_iter()
            .map(|change| change.path);
        let paths: Vec<_> = changes.filter(|path| uncommitted.contains(path)).collect();
        Ok((!paths.is_empty())
            .then(|| format!("uncommitted changes are in the way: {}", paths.join(", "))))
    }

    /// Brings the files concerned to `to`, if a killed fast-forward explains each of them.
    fn settle_half_written(&self, from: &Oid, to: &Oid) -> Result<()> {
        let changes = self.changes(from, to)?;
        let paths: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
        let on_disk = self.tree_with_files(from, &paths)?;
        let not_old: HashSet<_> = self
            .changes(from, &on_disk)?
            .into_iter()
            .map(|c| c.path)
            .collect();
        let is_users = |change: &Change| {
            let file = self.top.join(&change.path).symlink_metadata();
            not_old.contains(&change.path) && file.is_ok_and(|file| file.len() > 0)
        };
        if not_old.is_empty() || self.changes(to, &on_disk)?.iter().any(is_users) {
            return Ok(());
        }
        // Staged first, so that git knows every path, whichever index the kill left.
        self.git("reset --quiet --pathspec-from-file=- --pathspec-file-nul")
            .arg(from)
            .paths(&paths)
            .run()?;
        self.restore(to, &paths)
    }
}
