//! The locks by which processes in one root keep out of each other's way.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};

use super::layout::Layout;
use crate::error::{Error, Result};

const NOTE: &[u8] = b"held\n";

/// A lock on a file, which ends with this value or with its process.
#[derive(Debug)]
pub(crate) struct FileLock(File);

impl FileLock {
    pub(crate) fn wait_for(path: &Utf8Path) -> io::Result<Self> {
        let file = open(path)?;
        file.lock().map(|()| Self(file))
    }

    /// `None` if another holder is in the way.
    fn try_with(
        path: &Utf8Path,
        lock: fn(&File) -> std::result::Result<(), TryLockError>,
    ) -> io::Result<Option<Self>> {
        let file = open(path)?;
        match lock(&file) {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// When a holder that was killed had written its note.
    fn noted(&self) -> io::Result<Option<SystemTime>> {
        let note = self.0.metadata()?;
        (note.len() > 0).then(|| note.modified()).transpose()
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread is just starting shares the file.
        let _ = self.0.unlock();
    }
}

/// One foreman per project. The lock dies with its process, but the note in its file does not: that
/// is how the next one knows to clear up.
#[derive(Debug)]
pub(crate) struct ProjectLock {
    /// Held for whoever asks whether this project is being worked on. Asking takes a lock, and must
    /// not turn a foreman away.
    _sign: FileLock,
    /// The project's lock, or the root's for a foreman that needs all of the root.
    own: FileLock,
    /// The root's lock, where that is shared with other projects.
    root: Option<FileLock>,
    pub(crate) abandoned: Option<Abandoned>,
}

/// What is known of a holder that was killed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Abandoned {
    /// When it had started.
    pub(crate) since: SystemTime,
    /// It had the root to itself, and so has this holder until it has cleared up.
    pub(crate) had_root: bool,
}

impl ProjectLock {
    pub(crate) fn take(layout: &Layout, shares_root: bool) -> Result<Self> {
        layout.create()?;
        let take = |path: &Utf8Path, lock| {
            FileLock::try_with(path, lock)?.ok_or_else(|| {
                Error::refused(
                    format!(
                        "another foreman or drive is already running in {}",
                        layout.root
                    ),
                    "wait for it to end; `waypost status` and `waypost foreman status` work meanwhile",
                )
            })
        };
        let of_root = layout.shared("lock");
        let (own, root) = if shares_root {
            let has_note = of_root.metadata().is_ok_and(|it| it.len() > 0);
            let lock = if has_note {
                File::try_lock
            } else {
                File::try_lock_shared
            };
            let root = take(&of_root, lock)?;
            (
                take(&layout.state.join("lock"), File::try_lock)?,
                Some(root),
            )
        } else {
            (take(&of_root, File::try_lock)?, None)
        };
        let in_root = root.as_ref().unwrap_or(&own).noted()?;
        let since = in_root.into_iter().chain(own.noted()?).min();
        let mut lock = Self {
            _sign: FileLock::wait_for(&sign_path(layout))?,
            abandoned: since.map(|since| Abandoned {
                since,
                had_root: in_root.is_some(),
            }),
            own,
            root,
        };
        if lock.abandoned.is_none() {
            lock.own.0.write_all(NOTE)?;
        }
        Ok(lock)
    }

    /// Whether a foreman holds it for this project.
    pub(crate) fn is_held_for(layout: &Layout) -> bool {
        File::open(sign_path(layout)).is_ok_and(|sign| sign.try_lock_shared().is_err())
    }

    /// From here on, what a kill leaves behind is this holder's.
    pub(crate) fn cleared_up(&mut self) -> Result<()> {
        self.own.0.write_all(NOTE)?;
        let had_root = self.abandoned.take().is_some_and(|it| it.had_root);
        if let Some(FileLock(root)) = self.root.as_ref().filter(|_| had_root) {
            root.set_len(0)?;
            root.lock_shared()?;
        }
        Ok(())
    }
}

impl Drop for ProjectLock {
    fn drop(&mut self) {
        if self.abandoned.is_none() && !std::thread::panicking() {
            // At worst, the next holder clears up for nothing.
            let _ = self.own.0.set_len(0);
        }
    }
}

fn open(path: &Utf8Path) -> io::Result<File> {
    let mut options = fs_err::OpenOptions::new();
    let file = options.read(true).append(true).create(true).open(path)?;
    Ok(file.into_parts().0)
}

fn sign_path(layout: &Layout) -> Utf8PathBuf {
    layout.state.join("running")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn projects_share_a_root_with_each_other_and_with_nothing_else() -> Result<()> {
        let root = camino_tempfile::tempdir()?;
        let take = |name: Option<&str>| {
            ProjectLock::take(&Layout::new(root.path(), name), name.is_some()).ok()
        };
        let both = [take(Some("a")), take(Some("b"))];
        assert!(both.iter().all(Option::is_some));
        assert!(take(Some("a")).is_none() && take(None).is_none());
        drop(both);
        let whole = take(None);
        assert!(whole.is_some() && take(Some("a")).is_none());
        drop(whole);

        // As a killed drive of version 0.1.0 leaves it.
        fs_err::write(root.path().join(".supervisor/lock"), NOTE)?;
        let mut first = take(Some("a")).expect("a free lock");
        assert!(first.abandoned.is_some_and(|it| it.had_root) && take(Some("b")).is_none());
        first.cleared_up()?;
        assert!(take(Some("b")).is_some_and(|it| it.abandoned.is_none()));
        Ok(())
    }
}
