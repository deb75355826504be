//! The lock files that git leaves when it is killed.

use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::file::remove;

use crate::refs::full;
use crate::{Repo, Result};

/// File times come from a coarser clock than the one that a caller reads.
pub(crate) const CLOCK_SLACK: Duration = Duration::from_millis(20);

impl Repo {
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
        locks.extend(locks_under(&refs.join("waypost")));
        locks.extend(locks_under(&self.common_dir.join(crate::SHARED_REFS)));
        locks.extend(self.reftable_locks());
        self.remove_dead_locks(locks, since, Duration::MAX)
    }

    /// A reftable has no lock for each ref: one held there stops every change to any.
    pub(crate) fn reftable_locks(&self) -> Vec<Utf8PathBuf> {
        let tables = [&self.common_dir, &self.git_dir].map(|folder| folder.join("reftable"));
        tables
            .iter()
            .flat_map(|folder| locks_under(folder))
            .collect()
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

pub(crate) fn locks_under(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    let mut files = files_under(folder);
    files.retain(|path| path.extension() == Some("lock"));
    files
}

pub(crate) fn files_under(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    let (mut folders, mut files) = (vec![folder.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir_utf8().into_iter().flatten().flatten() {
            match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                true => folders.push(entry.into_path()),
                false => files.push(entry.into_path()),
            }
        }
    }
    files
}
