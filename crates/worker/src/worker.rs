//! One worker, as its drive holds it.

use std::time::Duration;

use waypost_core::text::one_line;
use waypost_process::{Job, Piped};

use crate::engine::Caller;
use crate::fleet::{NoWorker, Search, Slot};
use crate::link::{Broken, Link};

/// How long a worker has to clear up and end by itself.
const ENDING: Duration = Duration::from_secs(10);
/// How long one that has failed has to say why.
const FAILING: Duration = Duration::from_millis(200);

/// A worker that has greeted. Dropping it ends it, so nothing that it says later is ever read.
#[derive(Debug)]
pub struct Worker<'f> {
    /// Gone only while it is being ended.
    link: Option<Link>,
    machine: String,
    // Dropped in this order: the slot is free only when the worker is gone.
    process: Piped,
    _placed: Removal<'f>,
    slot: Slot<'f>,
}

/// Takes the job out of the cluster when it is dropped.
#[derive(Debug)]
struct Removal<'f>(&'f crate::Fleet, Option<Vec<String>>);

impl Drop for Removal<'_> {
    fn drop(&mut self) {
        self.1.iter().for_each(|argv| self.0.remove(argv));
    }
}

impl<'f> Worker<'f> {
    pub(crate) fn start(slot: Slot<'f>, caller: &Caller<'_>) -> Result<Self, (Slot<'f>, Broken)> {
        let (fleet, stop) = (slot.fleet, caller.launcher.cancel());
        let connect = || {
            let engine = fleet.settings().engine();
            let placed = engine.place(slot.host(), caller).map_err(Broken)?;
            let removal = Removal(fleet, placed.remove);
            let (mut process, pipes) = caller
                .launcher
                .start_piped(&Job::new(placed.connect, caller.root))
                .map_err(Broken::because)?;
            match Link::to_worker(pipes, caller.deadline, fleet.settings().silence, stop) {
                Ok((link, machine)) => Ok((link, machine, process, removal)),
                Err(why) => Err(with_last_words(why, &mut process)),
            }
        };
        match connect() {
            Ok((link, machine, process, removal)) => Ok(Self {
                link: Some(link),
                machine,
                process,
                _placed: removal,
                slot,
            }),
            Err(why) => Err((slot, why)),
        }
    }

    /// Has `talk` get it ready for its job.
    pub fn prepare<T>(&self, talk: impl FnOnce(&Link) -> Result<T, Broken>) -> Result<T, Broken> {
        let link = self.link.as_ref();
        talk(link.ok_or_else(|| Broken::because("it has ended"))?)
    }

    /// Has `talk` get a result from it. If that works, the host's earlier failures are forgotten.
    pub fn ask<T>(&self, talk: impl FnOnce(&Link) -> Result<T, Broken>) -> Result<T, Broken> {
        self.prepare(talk).inspect(|_| self.slot.has_worked())
    }

    /// As the settings name it.
    pub fn host(&self) -> &str {
        self.slot.host()
    }

    /// As the settings name it or, where the engine chose it, as it names itself.
    pub fn machine(&self) -> &str {
        match self.slot.fleet.settings().engine().has_machines_as_hosts() {
            true => self.host(),
            false => &self.machine,
        }
    }

    /// Ends it, as one that has failed its job. An error says that no other is to be tried.
    pub fn fail(mut self, search: &mut Search<'_>, why: Broken) -> Result<(), NoWorker> {
        // One that still listens takes the end of its input as the word to clear up.
        let link = self.link.take();
        if link.is_some_and(|it| !it.over().is_requested()) {
            self.process.wait(ENDING);
        }
        let why = with_last_words(why, &mut self.process);
        self.slot.has_failed(search, &why)
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        if self.link.take().is_some_and(Link::close) {
            self.process.wait(ENDING);
        }
    }
}

/// `why`, and what the engine's program has printed on standard error.
fn with_last_words(why: Broken, process: &mut Piped) -> Broken {
    process.wait(FAILING);
    let said = process.last_words();
    let lines = Vec::from_iter(said.trim().lines());
    match one_line(&lines[lines.len().saturating_sub(3)..].join(" "), 300) {
        said if said.is_empty() => why,
        said => Broken(format!("{why} ({said})")),
    }
}
