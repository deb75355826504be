//! Running a goal's shell lines, through the kernel.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use camino::Utf8Path;
use waypost_core::text::one_line;
use waypost_git::Oid;
use waypost_process::{Launcher, Tag};
use waypost_verify::{Check, CheckEnding, EvidenceFolder};

use super::tally::{Count, Tally};
use crate::config::{Goal, Settings};
use crate::desk::Desk;
use crate::engine::{Engine, Voice};
use crate::machine::{Failure, Fault};
use crate::store::CheckRun;
use crate::{Error, Result};

/// Where a line comes from, which decides how it is judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The lines after a failing one are not run.
    Setup,
    /// Fails if its runner ran no test.
    Goal,
    /// Runs again if it fails.
    Project,
    PostMerge,
    /// Expected to fail, so it never runs again.
    Probe,
}

/// Lines in the order in which they run, each once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lines<'a>(Vec<(Origin, &'a str)>);

impl<'a> Lines<'a> {
    pub(crate) fn setup(settings: &'a Settings) -> Self {
        Self::default().and(Origin::Setup, &settings.setup)
    }

    /// All that a goal must pass.
    pub(crate) fn of(goal: &'a Goal, settings: &'a Settings) -> Self {
        Self::setup(settings)
            .and(Origin::Goal, &goal.verify)
            .and(Origin::Project, &settings.verify)
    }

    pub(crate) fn and(
        mut self,
        origin: Origin,
        lines: impl IntoIterator<Item = &'a String>,
    ) -> Self {
        for line in lines {
            let is_repeat =
                |&(earlier, other): &(Origin, &str)| earlier != Origin::Setup && other == line;
            if origin == Origin::Setup || !self.0.iter().any(is_repeat) {
                self.0.push((origin, line));
            }
        }
        self
    }

    pub(crate) fn without(mut self, is_settled: impl Fn(&str) -> bool) -> Self {
        self.0
            .retain(|&(origin, line)| origin == Origin::Setup || !is_settled(line));
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has_checks(&self) -> bool {
        self.0.iter().any(|&(origin, _)| origin != Origin::Setup)
    }
}

/// Where lines run, and on what.
#[derive(Clone, Copy)]
pub(crate) struct Bench<'a> {
    pub(crate) top: &'a Utf8Path,
    pub(crate) launcher: &'a Launcher,
    pub(crate) tree: &'a Oid,
    /// The folder under `run/evidence/` for logs and receipts.
    pub(crate) evidence: &'a str,
    /// No implementer has worked there.
    pub(crate) is_clean_room: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Results {
    /// Every line that ran, but for `setup` lines that passed.
    pub(crate) runs: Vec<CheckRun>,
    pub(crate) faults: Vec<Fault>,
    pub(crate) flaky: Vec<String>,
    /// The lines whose runner found no test to run.
    pub(crate) found_none: Vec<String>,
    /// Those, and the lines whose runner passed none for another reason.
    pub(crate) ran_none: Vec<String>,
    pub(crate) setup_failed: bool,
}

impl Desk {
    /// Runs `lines` on the files, which are `tree`, and undoes what they change.
    pub(crate) fn try_out(
        &mut self,
        lines: &Lines<'_>,
        tree: &Oid,
        evidence: &str,
        engine: &Engine,
        voice: &Voice<'_>,
    ) -> Result<Results> {
        self.guard(tree)?;
        let results = Bench::at(self, tree, evidence).run(lines, engine, voice);
        self.tidy(tree, None, &engine.layout.evidence(evidence))?;
        results
    }
}

impl<'a> Bench<'a> {
    pub(super) fn at(desk: &'a Desk, tree: &'a Oid, evidence: &'a str) -> Self {
        Self {
            top: desk.top(),
            launcher: &desk.launcher,
            tree,
            evidence,
            is_clean_room: false,
        }
    }

    pub(crate) fn run(
        self,
        lines: &Lines<'_>,
        engine: &Engine,
        voice: &Voice<'_>,
    ) -> Result<Results> {
        let mut results = Results::default();
        let evidence = EvidenceFolder::in_folder(engine.layout.evidence(self.evidence));
        for (index, &(origin, line)) in lines.0.iter().enumerate() {
            let _slot = voice.waiting(|| engine.check_slots.take());
            voice.activity(&one_line(line, 200));
            let id = format!(
                "{}-{}",
                if origin == Origin::Setup {
                    "setup"
                } else {
                    "check"
                },
                index + 1
            );
            let (mut run, mut count) =
                self.run_one(line, id.clone(), &evidence, &engine.settings)?;
            let is_projects = !matches!(origin, Origin::Setup | Origin::Probe)
                && engine.settings.verify.iter().any(|other| other == line);
            for rerun in (1..=engine.settings.limits.reruns).take_while(|_| is_projects) {
                if matches!(run.failure, None | Some(Failure::NotFound)) {
                    break;
                }
                (run, count) = self.run_one(
                    line,
                    format!("{id}-rerun-{rerun}"),
                    &evidence,
                    &engine.settings,
                )?;
                results
                    .flaky
                    .extend(run.failure.is_none().then(|| line.to_owned()));
            }
            let command = line.to_owned();
            results
                .ran_none
                .extend(count.ran_no_test().then(|| command.clone()));
            results
                .found_none
                .extend((count.found_none && count.passed == 0).then(|| command.clone()));
            results.faults.extend(match run.failure {
                Some(failure) => Some(Fault::Check {
                    command,
                    failure,
                    output: evidence.excerpt(&run.id),
                }),
                None => (origin == Origin::Goal && count.ran_no_test())
                    .then_some(Fault::NoTestRan { command }),
            });
            results.setup_failed = origin == Origin::Setup && run.failure.is_some();
            results
                .runs
                .extend((origin != Origin::Setup || results.setup_failed).then_some(run));
            if results.setup_failed {
                break;
            }
        }
        // A server that one of them left would answer the checks of another tree.
        Tag::of(self.launcher).iter().for_each(Tag::end_all);
        Ok(results)
    }

    fn run_one(
        self,
        line: &str,
        id: String,
        evidence: &EvidenceFolder,
        settings: &Settings,
    ) -> Result<(CheckRun, Count)> {
        let seconds = settings.verify_timeout_seconds.get();
        let check = Check::new(&id, line, self.top, self.tree.as_str())
            .timeout(Duration::from_secs(seconds));
        let mut tally = Tally::default();
        let receipt = evidence.run_watched(self.launcher, check, |output| tally.feed(output))?;
        let failure = match receipt.ending {
            CheckEnding::Cancelled => return Err(Error::Interrupted),
            CheckEnding::TimedOut => Some(Failure::TimedOut(seconds)),
            _ if receipt.passed() => None,
            _ if receipt.exit == 127 => Some(Failure::NotFound),
            _ => Some(Failure::Exit(receipt.exit)),
        };
        let count = tally.finish();
        let run = CheckRun {
            command: line.to_owned(),
            folder: self.evidence.to_owned(),
            id,
            tree: self.tree.clone(),
            failure,
            tests: count.passed,
            tests_failed: count.failed,
            clean_room: self.is_clean_room,
        };
        Ok((run, count))
    }
}

/// How many checks may run at once: side by side they would share ports and databases.
#[derive(Debug)]
pub(crate) struct CheckSlots {
    free: Mutex<usize>,
    freed: Condvar,
}

struct Slot<'a>(&'a CheckSlots);

impl CheckSlots {
    pub(crate) fn new(count: usize) -> Self {
        Self {
            free: Mutex::new(count),
            freed: Condvar::new(),
        }
    }

    fn take(&self) -> Slot<'_> {
        let free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        *self
            .freed
            .wait_while(free, |free| *free == 0)
            .unwrap_or_else(PoisonError::into_inner) -= 1;
        Slot(self)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        *self.0.free.lock().unwrap_or_else(PoisonError::into_inner) += 1;
        self.0.freed.notify_one();
    }
}
