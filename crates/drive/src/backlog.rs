//! The starts and passes that are not in the records yet.
//!
//! To write one costs about as much as to write many, since the whole plan and state are read. So a long
//! plan gets them in batches that grow with it, and the cost for each step stays the same. A pass waits
//! only if it comes soon after another. What a kill loses here is in the foreman's journal, from which the
//! next drive writes it.

use std::collections::BTreeSet;
use std::mem::take;
use std::time::{Duration, Instant};

use waypost_foreman::Proof;

/// A batch has one entry for so many steps of the plan. So a short plan is written at once.
const STEPS_FOR_AN_ENTRY: usize = 100;
/// How long an entry may wait, for each that its batch may have.
const PATIENCE: Duration = Duration::from_millis(100);

#[derive(Debug, Default)]
pub(crate) struct Backlog {
    /// Those that have passed are among them.
    started: BTreeSet<String>,
    passed: Vec<(String, Proof)>,
    since: Option<Instant>,
    /// When passes were last written.
    last_passes: Option<Instant>,
}

impl Backlog {
    pub(crate) fn add_start(&mut self, id: &str) {
        self.since.get_or_insert_with(Instant::now);
        self.started.insert(id.to_owned());
    }

    pub(crate) fn add_pass(&mut self, id: &str, proof: &Proof) {
        self.add_start(id);
        self.passed.push((id.to_owned(), proof.clone()));
    }

    pub(crate) fn has_pass_of(&self, id: &str) -> bool {
        self.passed.iter().any(|(it, _)| it == id)
    }

    pub(crate) fn has_passes(&self) -> bool {
        !self.passed.is_empty()
    }

    /// For a plan of so many steps.
    pub(crate) fn is_due(&self, steps: usize) -> bool {
        let most = steps / STEPS_FOR_AN_ENTRY;
        let is_long_ago = |at: Instant| at.elapsed() >= PATIENCE * most as u32;
        self.has_passes() && self.last_passes.is_none_or(is_long_ago)
            || (self.since).is_some_and(|since| self.started.len() >= most || is_long_ago(since))
    }

    /// The steps that have started, and those that have passed.
    pub(crate) fn take(&mut self) -> (BTreeSet<String>, Vec<(String, Proof)>) {
        self.since = None;
        self.last_passes = self.has_passes().then(Instant::now).or(self.last_passes);
        (take(&mut self.started), take(&mut self.passed))
    }
}
