//! How a worker tells its drive what is going on, from more than one thread.

use std::collections::HashMap;
use std::io::{self, Read, Seek};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use camino::Utf8Path;
use waypost_core::Cancel;
use waypost_worker::{Broken, Link};

use crate::error::{Error, Result};
use crate::sink::Remark;
use crate::sync::lock;
use crate::workspace::git::workers::wire::Report;

/// How soon new output reaches the drive.
const LOG_ROUND: Duration = Duration::from_millis(200);

pub(super) struct Reporter {
    link: Mutex<Link>,
    /// The worker itself was told to end, as by a cluster that needs the machine.
    signal: Cancel,
}

impl Reporter {
    pub(super) fn new(link: Link, signal: Cancel) -> Self {
        Self {
            link: Mutex::new(link),
            signal,
        }
    }

    pub(super) fn link(&self) -> MutexGuard<'_, Link> {
        lock(&self.link)
    }

    /// Its children may then have had the same signal, so their ending says nothing of the work.
    pub(super) fn is_told_to_end(&self) -> bool {
        self.signal.is_requested()
    }

    /// For what the job can do without. A link that is broken ends the job anyway.
    pub(super) fn tell(&self, report: &Report) {
        let _ = self.link().send(report);
    }

    pub(super) fn remark(&self, remark: Remark) {
        self.tell(&match remark {
            Remark::Activity(line) => Report::Doing(line),
            Remark::Delay(line) => Report::Retrying(line),
            Remark::Notice(text) => Report::Notice(text),
        });
    }

    /// Does `work`, and sends the logs in `folder` as they grow. They are whole when it returns.
    pub(super) fn following<T>(
        &self,
        folder: &Utf8Path,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let (mut sent, (working, ended)) = (HashMap::new(), mpsc::channel::<()>());
        let done = thread::scope(|scope| {
            let sent = &mut sent;
            scope.spawn(move || {
                while ended.recv_timeout(LOG_ROUND) == Err(RecvTimeoutError::Timeout) {
                    // What fails now is tried again at the end.
                    let _ = self.send_growth(folder, sent);
                }
            });
            let _working = working;
            work()
        });
        self.send_growth(folder, &mut sent)?;
        done
    }

    /// `sent` holds how much of each log has gone already.
    fn send_growth(
        &self,
        folder: &Utf8Path,
        sent: &mut HashMap<String, u64>,
    ) -> std::result::Result<(), Broken> {
        for entry in folder.read_dir_utf8().into_iter().flatten().flatten() {
            let name = entry.file_name().trim_end_matches(".partial");
            let Some(name) = name.strip_suffix(".log") else {
                continue;
            };
            let (from, length) = (
                sent.entry(name.to_owned()).or_default(),
                entry.metadata()?.len(),
            );
            if length > *from {
                let mut file = fs_err::File::open(entry.path())?;
                file.seek(io::SeekFrom::Start(*from))?;
                let link = self.link();
                link.send(&Report::Log(name.to_owned()))?;
                link.send_bytes(|to| io::copy(&mut file.take(length - *from), to).map(drop))?;
                *from = length;
            }
        }
        Ok(())
    }

    /// Says whether the drive was still there.
    pub(super) fn close(self) -> bool {
        let link = self.link.into_inner();
        link.unwrap_or_else(PoisonError::into_inner).close()
    }
}

impl From<Broken> for Error {
    fn from(broken: Broken) -> Self {
        io::Error::other(broken).into()
    }
}
