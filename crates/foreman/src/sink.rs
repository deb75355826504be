//! How work in progress tells what it is doing.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use waypost_core::Cancel;

use crate::model::TimeSpent;

#[derive(Debug)]
pub(crate) enum Remark {
    /// Only the latest is of interest.
    Activity(String),
    /// The user must get this, and it goes into the report.
    Notice(String),
    /// Such as why an agent's turn is put off. The user must get each, but only at the time.
    Delay(String),
}

impl Remark {
    pub(crate) fn text(&self) -> &str {
        let (Self::Activity(text) | Self::Notice(text) | Self::Delay(text)) = self;
        text
    }
}

/// A stage's line to the loop: it takes its remarks, counts where its time goes,
/// and says when it must stop.
#[derive(Clone)]
pub(crate) struct ProgressSink<'a> {
    tell: &'a dyn Fn(Remark),
    started: Instant,
    spent: Rc<Cell<TimeSpent>>,
    /// Ends this stage alone.
    pub(crate) stop: Cancel,
}

impl<'a> ProgressSink<'a> {
    pub(crate) fn new(tell: &'a dyn Fn(Remark)) -> Self {
        Self {
            tell,
            started: Instant::now(),
            spent: Rc::default(),
            stop: Cancel::default(),
        }
    }

    /// The same, for work that `stop` ends too.
    pub(crate) fn until(self, stop: Cancel) -> Self {
        Self {
            stop: stop.or(&self.stop),
            ..self
        }
    }

    pub(crate) fn activity(&self, line: &str) {
        (self.tell)(Remark::Activity(line.to_owned()));
    }

    pub(crate) fn notice(&self, text: String) {
        (self.tell)(Remark::Notice(text));
    }

    pub(crate) fn delay(&self, text: String) {
        self.for_now(text);
    }

    /// A notice that will not be true for long, and so stays out of the report.
    pub(crate) fn for_now(&self, text: String) {
        (self.tell)(Remark::Delay(text));
    }

    pub(crate) fn waiting<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.timed(|it| &mut it.waiting, wait)
    }

    pub(crate) fn timed<T>(
        &self,
        part: fn(&mut TimeSpent) -> &mut u64,
        work: impl FnOnce() -> T,
    ) -> T {
        let started = Instant::now();
        let value = work();
        self.count(part, started.elapsed());
        value
    }

    pub(crate) fn count(&self, part: fn(&mut TimeSpent) -> &mut u64, time: Duration) {
        let mut spent = self.spent.get();
        *part(&mut spent) += time.as_millis() as u64;
        self.spent.set(spent);
    }

    pub(crate) fn spent(&self) -> TimeSpent {
        self.spent
            .get()
            .out_of(self.started.elapsed().as_millis() as u64)
    }
}
