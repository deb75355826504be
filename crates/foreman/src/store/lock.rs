use std::fs::{File, TryLockError};
use std::io::Write;
use std::time::SystemTime;

use super::layout::Layout;
use crate::error::{Error, Result};

const NOTE: &[u8] = b"held\n";

/// One foreman per root. The lock dies with its process, but the note in its file does not: that
/// is how the next one knows to clear up.
#[derive(Debug)]
pub(crate) struct RootLock {
    file: File,
    /// When the holder that was killed had started.
    pub(crate) abandoned: Option<SystemTime>,
}

impl RootLock {
    pub(crate) fn take(layout: &Layout) -> Result<Self> {
        layout.create()?;
        let mut options = fs_err::OpenOptions::new();
        let mut file = options
            .append(true)
            .create(true)
            .open(layout.shared("lock"))?
            .into_parts()
            .0;
        if let Err(error) = file.try_lock() {
            return Err(match error {
                TryLockError::Error(error) => error.into(),
                TryLockError::WouldBlock => Error::refused(
                    format!(
                        "another foreman or drive is already running in {}",
                        layout.root
                    ),
                    "wait for it to end; `waypost foreman status` works meanwhile",
                ),
            });
        }
        let note = file.metadata()?;
        let abandoned = (note.len() > 0).then(|| note.modified()).transpose()?;
        if abandoned.is_none() {
            file.write_all(NOTE)?;
        }
        Ok(Self { file, abandoned })
    }

    /// From here on, what a kill leaves behind is this holder's.
    pub(crate) fn cleared_up(&mut self) -> Result<()> {
        self.abandoned = None;
        Ok(self.file.write_all(NOTE)?)
    }
}

impl Drop for RootLock {
    fn drop(&mut self) {
        if self.abandoned.is_none() && !std::thread::panicking() {
            // At worst, the next holder clears up for nothing.
            let _ = self.file.set_len(0);
        }
        // Closing is not enough: a child that another thread is just starting shares the file.
        let _ = self.file.unlock();
    }
}
