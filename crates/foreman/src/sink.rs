//! How work in progress tells what it is doing.

use std::cell::Cell;
use std::time::{Duration, Instant};

use waypost_core::Cancel;

#[derive(Debug)]
pub(crate) enum Remark {
    /// Only the latest is of interest.
    Activity(String),
    /// The user must get this, and it goes into the report.
    Notice(String),
}

/// A stage's line to the loop: it takes its remarks, counts how much of its time was only waiting,
/// and says when it must stop.
pub(crate) struct ProgressSink<'a> {
    tell: &'a dyn Fn(Remark),
    waited: Cell<Duration>,
    /// Ends this stage alone.
    pub(crate) stop: Cancel,
}

impl<'a> ProgressSink<'a> {
    pub(crate) fn new(tell: &'a dyn Fn(Remark)) -> Self {
        Self {
            tell,
            waited: Cell::default(),
            stop: Cancel::default(),
        }
    }

    pub(crate) fn until(self, stop: Cancel) -> Self {
        Self { stop, ..self }
    }

    pub(crate) fn activity(&self, line: &str) {
        (self.tell)(Remark::Activity(line.to_owned()));
    }

    pub(crate) fn notice(&self, text: String) {
        (self.tell)(Remark::Notice(text));
    }

    pub(crate) fn waiting<T>(&self, wait: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let value = wait();
        self.waited.set(self.waited.get() + started.elapsed());
        value
    }

    pub(crate) fn waited(&self) -> Duration {
        self.waited.get()
    }
}
