//! Running a shell line so that its result can be trusted later.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;
use waypost_core::file::{self, FileError};
use waypost_core::text::sha256_of;
use waypost_process::confine::Confinement;
use waypost_process::{Job, Launcher, RunError};

use super::log::{self, LogWriter};
use super::{CheckEnding, EvidenceState, Inspection, Receipt, excerpt, marker};

/// A shell line to run, and the tree that it is run on.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Check<'a> {
    id: &'a str,
    command: &'a str,
    folder: &'a Utf8Path,
    tree: &'a str,
    timeout: Option<Duration>,
}

impl<'a> Check<'a> {
    /// `command`, to run through `sh -c` in `folder`, whose content hashes to `tree` right now.
    pub fn new(id: &'a str, command: &'a str, folder: &'a Utf8Path, tree: &'a str) -> Self {
        Self {
            id,
            command,
            folder,
            tree,
            timeout: None,
        }
    }

    /// Ends the check's whole process group once it has run this long.
    pub fn timeout(self, limit: impl Into<Option<Duration>>) -> Self {
        let timeout = limit.into();
        Self { timeout, ..self }
    }
}

/// A folder of logs and receipts: `<name>.log` and `<name>.receipt.json` for each check's id.
///
/// ```
/// use waypost_verify::{Check, EvidenceFolder, EvidenceState};
/// use waypost_process::Launcher;
///
/// let folder = camino_tempfile::tempdir()?;
/// let launcher = Launcher::new(std::env::vars_os(), Default::default());
/// let evidence = EvidenceFolder::in_folder(folder.path());
///
/// let receipt = evidence.run(&launcher, Check::new("test", "true", ".".into(), "tree-1"))?;
/// assert!(receipt.passed() && evidence.inspect("test", "true", "tree-1").is_proof());
/// assert_eq!(evidence.inspect("test", "true", "tree-2").state, EvidenceState::Stale);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct EvidenceFolder {
    folder: Utf8PathBuf,
}

impl EvidenceFolder {
    /// The evidence in `folder`, which is made when the first check runs.
    pub fn in_folder(folder: impl Into<Utf8PathBuf>) -> Self {
        let folder = folder.into();
        Self { folder }
    }

    /// Where the log of `id` is: each stretch of the id outside `A-Za-z0-9_.-` becomes `_`.
    pub fn log_path(&self, id: &str) -> Utf8PathBuf {
        self.path(id, "log")
    }

    fn path(&self, id: &str, extension: &str) -> Utf8PathBuf {
        self.folder.join(format!("{}.{extension}", log_name(id)))
    }

    /// Runs `check`, in place of any earlier run under its id. An error means that the evidence
    /// could not be written; whatever befalls the command is in the receipt.
    pub fn run(&self, launcher: &Launcher, check: Check<'_>) -> Result<Receipt, FileError> {
        self.run_watched(launcher, check, |_| {})
    }

    /// Like [`Self::run`], and `watch` sees all output as it comes, also what the log leaves out.
    pub fn run_watched(
        &self,
        launcher: &Launcher,
        check: Check<'_>,
        watch: impl FnMut(&[u8]),
    ) -> Result<Receipt, FileError> {
        let run = || {
            let receipt_file = self.clear(check.id)?;
            let log = LogWriter::create(&self.growing_log(check.id))?;
            let receipt = record(launcher, check, log, watch)?;
            self.conclude(check.id, &receipt, receipt_file)?;
            Ok(receipt)
        };
        run().map_err(|error| FileError::io(self.log_path(check.id), error))
    }

    /// Where the log of `id` is until it is whole.
    pub(super) fn growing_log(&self, id: &str) -> Utf8PathBuf {
        self.path(id, "log.partial")
    }

    /// Writes `receipt` to the `file` that [`Self::clear`] gave.
    pub(super) fn conclude(&self, id: &str, receipt: &Receipt, mut file: File) -> io::Result<()> {
        file.write_all(format!("{:#}\n", serde_json::to_value(receipt)?).as_bytes())?;
        // The log gets its name last: half of one could end in a passing marker.
        fs::rename(self.growing_log(id), self.log_path(id))
    }

    /// Removes the earlier result. The empty receipt comes back locked, so that two runs of one
    /// id take turns.
    pub(super) fn clear(&self, id: &str) -> io::Result<File> {
        fs::create_dir_all(&self.folder)?;
        let mut options = OpenOptions::new();
        let path = self.path(id, "receipt.json");
        let receipt = options.append(true).create(true).open(path)?;
        receipt.lock()?;
        file::remove(&self.log_path(id))?;
        if receipt.metadata()?.len() > 0 {
            receipt.set_len(0)?;
        }
        Ok(receipt)
    }

    /// What the evidence says of `id`, which stands for `command`, when the work tree hashes to
    /// `tree`. A receipt is intact only while it matches both the log and `command`.
    pub fn inspect(&self, id: &str, command: &str, tree: &str) -> Inspection {
        let inspect = || {
            let log = log::open(&self.log_path(id))?;
            if let Some(receipt) = self.receipt(id)?
                && receipt.log_sha256 == sha256_of(&log)?
            {
                return Ok(
                    match receipt.argv.last().is_some_and(|line| line == command) {
                        true => Inspection::of_receipt(receipt, tree),
                        false => Inspection::failing(
                            EvidenceState::Absent,
                            "the log is of another command",
                        ),
                    },
                );
            }
            let text = log::text_of(&log)?;
            // `test -f x || exit 0` has a marker in its own text, which reports nothing.
            let output = text.trim_start_matches('\u{feff}');
            let output = output.strip_prefix(&heading(command)).unwrap_or(output);
            Ok(Inspection::of_marker(marker::last_exit(output).as_deref()))
        };
        inspect().unwrap_or_else(|error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => Inspection::failing(EvidenceState::Absent, "no log"),
            _ => Inspection::failing(EvidenceState::SelfReported, error),
        })
    }

    /// The receipt of `id`, unless it is absent or torn.
    pub(super) fn receipt(&self, id: &str) -> io::Result<Option<Receipt>> {
        let path = self.path(id, "receipt.json");
        let text = path.is_file().then(|| file::read_decoded(&path).ok());
        let fields: Value =
            serde_json::from_str(&text.flatten().unwrap_or_default()).unwrap_or_default();
        if fields["version"].as_u64() > Some(Receipt::VERSION.into()) {
            return Err(io::Error::other("its receipt is from a newer waypost"));
        }
        Ok(serde_json::from_value(fields).ok())
    }

    /// The telling part of the output of `id`, as [`excerpt`] picks it. Empty without a log.
    pub fn excerpt(&self, id: &str) -> String {
        let text = log::open(&self.log_path(id)).and_then(|log| log::text_of(&log));
        excerpt(output_in(&text.unwrap_or_default()))
    }
}

/// A log without the two lines that waypost puts around the output.
fn output_in(log: &str) -> &str {
    let Some(rest) = log.strip_prefix("command: ") else {
        return log;
    };
    let output = rest.find('\n').map_or("", |end| &rest[end..]);
    match output.rsplit_once("\nexit ") {
        Some((output, status)) if status.trim_end().parse::<i32>().is_ok() => output,
        _ => output,
    }
}

pub fn log_name(id: &str) -> String {
    let is_kept = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let (mut name, mut after_kept) = (String::new(), true);
    for c in id.chars() {
        if is_kept(c) || after_kept {
            name.push(if is_kept(c) { c } else { '_' });
        }
        after_kept = is_kept(c);
    }
    name
}

fn heading(command: &str) -> String {
    format!("command: {command}")
}

fn record(
    launcher: &Launcher,
    check: Check<'_>,
    mut log: LogWriter,
    mut watch: impl FnMut(&[u8]),
) -> io::Result<Receipt> {
    use waypost_process::Ending::{Cancelled, Exited, Silent, TimedOut};

    log.push((heading(check.command) + "\n").as_bytes())?;
    let job = Job::shell(check.command, check.folder);
    let job = job.timeout(check.timeout).merge_output();
    let started = Instant::now();
    let ended = launcher.run(&job, |_, output| {
        watch(output);
        log.push(output)
    });
    let took = started.elapsed();
    let (ending, exit, remark) = match ended {
        Ok(Exited(status)) => (CheckEnding::Exited, status, None),
        Ok(TimedOut | Silent) => (
            CheckEnding::TimedOut,
            124,
            Some(format!(
                "timed out after {:.0?}",
                check.timeout.unwrap_or(took)
            )),
        ),
        Ok(Cancelled) => (CheckEnding::Cancelled, 130, Some("interrupted".to_owned())),
        Err(error @ RunError::Start { .. }) => {
            (CheckEnding::NotStarted, 127, Some(error.to_string()))
        }
        Ok(other) => return Err(io::Error::other(format!("the check {other}"))),
        Err(error) => return Err(io::Error::other(error)),
    };
    let remark = remark.map_or_else(String::new, |text| format!("waypost: {text}\n"));
    Ok(Receipt {
        version: Receipt::VERSION,
        argv: job.argv().to_vec(),
        exit,
        ending,
        duration_ms: took.as_millis().try_into().unwrap_or(u64::MAX),
        log_sha256: log.finish(&format!("{remark}exit {exit}"))?,
        tree: check.tree.to_owned(),
        sandbox: launcher.confinement().map(Confinement::name),
        machine: None,
    })
}

#[cfg(test)]
mod tests;
