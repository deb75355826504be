//! All the workers of one drive: getting one for a job, and another when that fails.

use std::num::NonZeroUsize;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use waypost_core::Cancel;
use waypost_core::text::sha256;
use waypost_process::Launcher;

use crate::engine::Caller;
use crate::greeting::machine_name;
use crate::hosts::{ASIDE, Hosts, STRIKES, Wish};
use crate::link::Broken;
use crate::settings::{JobKind, WorkerSettings};
use crate::worker::Worker;

/// How soon one who waits for a slot hears of a stop, or that a host has rested.
const TICK: Duration = Duration::from_millis(200);
/// A job may itself be what ends its workers, as by using too much memory.
const TRIES: u32 = 8;
/// How long a cluster has to remove something.
const REMOVING: Duration = Duration::from_secs(30);

/// The hosts that the settings name, and what runs on each.
#[derive(Debug)]
pub struct Fleet {
    settings: WorkerSettings,
    names: Vec<String>,
    launcher: Launcher,
    root: Utf8PathBuf,
    owner: String,
    hosts: Mutex<Hosts>,
    served: Condvar,
}

/// One job's search for a worker that sees it through.
#[expect(missing_debug_implementations)]
pub struct Search<'a> {
    /// What the job is.
    pub kind: JobKind,
    /// The host that it would rather have.
    pub prefers: Option<&'a str>,
    /// It takes that host or none, and tries once.
    pub insists: bool,
    /// Ends the search, and the job.
    pub stop: Cancel,
    /// Hears that the job waits in a cluster, or is sent out again.
    pub delay: &'a dyn Fn(String),
    /// Hears that a host is set aside.
    pub notice: &'a dyn Fn(String),
    /// How many workers have failed it.
    pub failures: u32,
}

/// Why a search is over.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoWorker {
    /// It was stopped.
    #[error("interrupted")]
    Interrupted,
    /// With the last failure.
    #[error("{0}")]
    GaveUp(String),
}

/// One of a host's slots, which is freed when this is dropped.
#[derive(Debug)]
pub(crate) struct Slot<'f> {
    pub(crate) fleet: &'f Fleet,
    at: usize,
    kind: JobKind,
    taken: Instant,
}

impl Slot<'_> {
    pub(crate) fn host(&self) -> &str {
        &self.fleet.names[self.at]
    }

    pub(crate) fn has_worked(&self) {
        self.fleet.hosts().has_worked(self.at);
    }

    /// Counts a failure of its host. An error says that `search` is over.
    pub(crate) fn has_failed(&self, search: &mut Search<'_>, why: &Broken) -> Result<(), NoWorker> {
        if search.stop.is_requested() {
            return Err(NoWorker::Interrupted);
        }
        let (host, now) = (self.host(), Instant::now());
        if self.fleet.hosts().has_failed(self.at, self.taken, now) {
            (search.notice)(format!(
                "{host} has failed {STRIKES} times in a row, and is set aside for {} minutes. The last time, {why}.",
                ASIDE.as_secs() / 60
            ));
        }
        search.failures += 1;
        let failure = format!("a worker of {host} failed: {why}");
        if search.insists || search.failures >= TRIES || self.fleet.hosts().are_all_aside(now) {
            return Err(NoWorker::GaveUp(failure));
        }
        (search.delay)(format!("{failure}. The job is sent out again."));
        Ok(())
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut hosts = self.fleet.hosts();
        hosts.free(self.at, self.kind);
        self.fleet.serve(&mut hosts);
    }
}

impl Fleet {
    /// Engines are started by `launcher`, in `root`. `project` tells this drive from others there.
    pub fn new(
        settings: WorkerSettings,
        check_jobs: NonZeroUsize,
        launcher: Launcher,
        root: Utf8PathBuf,
        project: &str,
    ) -> Self {
        let (names, checks) = (settings.hosts(), settings.checks_on_a_host(check_jobs));
        Self {
            owner: sha256(format!("{}\0{root}\0{project}", machine_name()))[..16].to_owned(),
            hosts: Mutex::new(Hosts::new(names.len(), settings.slots.get(), checks)),
            served: Condvar::new(),
            names,
            settings,
            launcher,
            root,
        }
    }

    /// What it was made from.
    pub fn settings(&self) -> &WorkerSettings {
        &self.settings
    }

    /// Removes what a killed drive of the same project has left in the cluster. None may be running.
    pub fn clear_up(&self) -> Result<(), String> {
        let caller = self.caller(self.launcher.clone(), REMOVING);
        self.settings.engine().clear_up(&caller)
    }

    /// Waits for a slot, and starts a worker there. If that fails, so on with the next.
    pub fn hire(&self, search: &mut Search<'_>) -> Result<Worker<'_>, NoWorker> {
        loop {
            let slot = self.wait_for_slot(search)?;
            let launcher = self.launcher.clone().or_until(&search.stop);
            let caller = Caller {
                delay: search.delay,
                ..self.caller(launcher, self.settings.start)
            };
            match Worker::start(slot, &caller) {
                Ok(worker) => return Ok(worker),
                Err((slot, why)) => slot.has_failed(search, &why)?,
            }
        }
    }

    /// Runs an engine's command that removes a job, even after Ctrl-C.
    pub(crate) fn remove(&self, argv: &[String]) {
        let caller = self.caller(self.launcher.clone().uncancellable(), REMOVING);
        // What stays is removed by the next drive.
        let _ = caller.run(argv, "");
    }

    fn caller(&self, launcher: Launcher, patience: Duration) -> Caller<'_> {
        Caller {
            launcher,
            root: &self.root,
            owner: &self.owner,
            deadline: Instant::now() + patience,
            delay: &drop,
        }
    }

    fn wait_for_slot(&self, search: &Search<'_>) -> Result<Slot<'_>, NoWorker> {
        let mut names = self.names.iter();
        let wish = match names.position(|name| Some(name.as_str()) == search.prefers) {
            Some(at) if search.insists => Wish::Only(at),
            Some(at) => Wish::Rather(at, Instant::now()),
            None => Wish::Anywhere,
        };
        let mut hosts = self.hosts();
        let ticket = hosts.join(search.kind, wish);
        loop {
            self.serve(&mut hosts);
            if let Some(at) = hosts.claim(ticket) {
                return Ok(Slot {
                    fleet: self,
                    at,
                    kind: search.kind,
                    taken: Instant::now(),
                });
            } else if search.stop.is_requested() {
                hosts.leave(ticket);
                return Err(NoWorker::Interrupted);
            }
            let woken = self.served.wait_timeout(hosts, TICK);
            hosts = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    fn serve(&self, hosts: &mut Hosts) {
        if hosts.serve(Instant::now()) {
            self.served.notify_all();
        }
    }

    fn hosts(&self) -> MutexGuard<'_, Hosts> {
        self.hosts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn a_host_with_no_worker_is_set_aside_in_its_own_words_and_the_job_gives_up() {
        let settings = serde_json::json!({
            "engine": "command",
            "command": ["sh", "-c", "echo 'waypost: not found' >&2; exit 127"],
        });
        let fleet = Fleet::new(
            serde_json::from_value(settings).unwrap(),
            NonZeroUsize::MIN,
            Launcher::new([], Cancel::default()),
            "/".into(),
            "",
        );
        let told = RefCell::new(Vec::new());
        let tell = |text| told.borrow_mut().push(text);
        let failed = fleet.hire(&mut Search {
            kind: JobKind::Check,
            prefers: None,
            insists: false,
            stop: Cancel::default(),
            delay: &tell,
            notice: &tell,
            failures: 0,
        });
        let why = "a worker of `sh` failed: no worker answered (waypost: not found)";
        assert_eq!(failed.unwrap_err(), NoWorker::GaveUp(why.to_owned()));
        let told = told.take();
        assert!(
            matches!(&told[..], [_, _, last] if last.contains("set aside")),
            "{told:?}"
        );
    }
}
