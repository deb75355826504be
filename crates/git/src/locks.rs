//! The lock files that git leaves when it is killed.

use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};

use waypost_core::file::remove;

use crate::refs::full;
use crate::{Repo, Result};

/// File times come from a coarser clock than the one that a caller reads.
const CLOCK_SLACK: Duration = Duration::from_millis(20);

impl Repo {
    /// Removes every lock in this linked work tree's own folder, and that of `branch`. The caller
    /// owns both, and knows that nothing is running there.
    #[doc(hidden)]
    pub fn remove_own_locks(&self, branch: Option<&str>) -> Result<()> {
        let mut locks =
            Vec::from_iter(branch.map(|name| self.common_dir.join(full(name) + ".lock")));
        if self.git_dir != self.common_dir {
            locks.extend(locks_under(&self.git_dir));
        }
        Ok(locks.iter().try_for_each(|lock| remove(lock))?)
    }

    /// Removes the locks that commands killed after `since` left on what all work trees share:
    /// the list of refs, the branches under `prefix` and what tracks `remote`.
    #[doc(hidden)]
    pub fn remove_shared_locks(
        &self,
        prefix: &str,
        remote: Option<&str>,
        since: SystemTime,
    ) -> Result<()> {
        let refs = self.common_dir.join("refs");
        let own = self.common_dir.join(full(prefix));
        let mut locks = locks_under(&refs.join("heads"));
        locks.retain(|lock| !prefix.is_empty() && lock.as_str().starts_with(own.as_str()));
        locks.extend(
            remote
                .into_iter()
                .flat_map(|name| locks_under(&refs.join("remotes").join(name))),
        );
        locks
            .extend(["packed-refs.lock", "packed-refs.new"].map(|name| self.common_dir.join(name)));
        self.remove_dead_locks(locks, since, Duration::MAX)
    }

    /// Removes those of `locks` that were taken within `window` after `since`, unless a git that
    /// may hold them is running here.
    pub(crate) fn remove_dead_locks(
        &self,
        mut locks: Vec<Utf8PathBuf>,
        since: SystemTime,
        window: Duration,
    ) -> Result<()> {
        locks.retain(|lock| {
            let taken = lock.metadata().and_then(|file| file.modified()).ok();
            let later = taken.and_then(|taken| (taken + CLOCK_SLACK).duration_since(since).ok());
            later.is_some_and(|later| later < window)
        });
        if locks.is_empty() || waypost_process::is_running_in("git", &self.top) {
            return Ok(());
        }
        Ok(locks.iter().try_for_each(|lock| remove(lock))?)
    }
}

fn locks_under(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    let (mut folders, mut locks) = (vec![folder.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir_utf8().into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.into_path());
            } else if entry.path().extension() == Some("lock") {
                locks.push(entry.into_path());
            }
        }
    }
    locks
}
