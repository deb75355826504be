//! Finding processes that a process group cannot reach: those that left it, and those whose
//! parent was killed.

use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

use camino::Utf8Path;
use rustix::process::{Pid, Signal, getpgid, getpgrp, kill_process, kill_process_group};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::Launcher;
use crate::child::GRACE;

const VARIABLE: &str = "WAYPOST_TAG";

/// A label in the environment of children, which all their descendants inherit. Unlike a
/// recorded process id, it is there from the first instant and is never reused by a stranger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag(String);

impl Tag {
    /// A tag that covers every tag made from it with [`Tag::part`].
    pub fn new(name: &str) -> Self {
        Self(format!("{name}/"))
    }

    /// What [`Tag::new`] makes this tag from.
    #[doc(hidden)]
    pub fn name(&self) -> &str {
        self.0.strip_suffix('/').unwrap_or(&self.0)
    }

    /// A narrower tag.
    #[must_use]
    pub fn part(&self, name: &str) -> Self {
        Self(format!("{}{name}/", self.0))
    }

    /// `launcher`, with this tag on its children.
    pub fn put_on(&self, launcher: Launcher) -> Launcher {
        launcher.with_var(VARIABLE, &self.0)
    }

    /// The tag that `launcher` puts on its children.
    pub fn of(launcher: &Launcher) -> Option<Self> {
        launcher.var(VARIABLE).map(|tag| Self(tag.to_owned()))
    }

    /// Whether `launcher`'s environment carries this tag.
    pub fn is_on(&self, launcher: &Launcher) -> bool {
        launcher
            .var(VARIABLE)
            .is_some_and(|tag| tag.starts_with(&self.0))
    }

    /// Waits up to `patience` for the tagged processes to end, and says whether they did.
    pub fn wait_for_all(&self, patience: Duration) -> bool {
        let started = Instant::now();
        while !self.bearers().is_empty() {
            if started.elapsed() > patience {
                return false;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        true
    }

    /// Ends every tagged process with its group: first by asking, then by force.
    pub fn end_all(&self) {
        for signal in [Signal::TERM, Signal::KILL, Signal::KILL] {
            let bearers = self.bearers();
            for &pid in &bearers {
                // An error means that the process has ended meanwhile.
                let _ = match getpgid(Some(pid)) {
                    Ok(group) if group != getpgrp() => kill_process_group(group, signal),
                    _ => kill_process(pid, signal),
                };
            }
            if bearers.is_empty() || self.wait_for_all(GRACE) {
                return;
            }
        }
    }

    fn bearers(&self) -> Vec<Pid> {
        let entry = format!("{VARIABLE}={}", self.0);
        let system = processes(ProcessRefreshKind::nothing().with_environ(UpdateKind::Always));
        let tagged = system.processes().values().filter(|process| {
            let mut entries = process.environ().iter();
            entries.any(|other| other.as_bytes().starts_with(entry.as_bytes()))
        });
        tagged
            .map(|process| process.pid().as_u32())
            .filter(|&pid| pid != std::process::id())
            .filter_map(|pid| Pid::from_raw(pid.try_into().ok()?))
            .collect()
    }
}

/// Whether a process named `program` is running with its working directory in `folder`.
pub fn is_running_in(program: &str, folder: &Utf8Path) -> bool {
    processes(ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always))
        .processes_by_exact_name(program.as_ref())
        .any(|process| process.cwd().is_some_and(|cwd| cwd.starts_with(folder)))
}

fn processes(details: ProcessRefreshKind) -> System {
    let mut system = System::new();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details.without_tasks());
    system
}
