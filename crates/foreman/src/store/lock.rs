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
    /// Held too, for whoever asks whether this project is being worked on. Asking takes a lock, and
    /// must not turn a foreman away.
    sign: File,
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
                    "wait for it to end; `waypost status` and `waypost foreman status` work meanwhile",
                ),
            });
        }
        let note = file.metadata()?;
        let abandoned = (note.len() > 0).then(|| note.modified()).transpose()?;
        if abandoned.is_none() {
            file.write_all(NOTE)?;
        }
        let sign = fs_err::File::create(sign_path(layout))?.into_parts().0;
        sign.lock()?;
        Ok(Self {
            file,
            sign,
            abandoned,
        })
    }

    /// Whether a foreman holds it for this project.
    pub(crate) fn is_held_for(layout: &Layout) -> bool {
        File::open(sign_path(layout)).is_ok_and(|sign| sign.try_lock_shared().is_err())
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
        let _ = (self.sign.unlock(), self.file.unlock());
    }
}

fn sign_path(layout: &Layout) -> camino::Utf8PathBuf {
    layout.state.join("running")
}
