//! Checking trees where no agent has worked: in a folder here, or on a worker. Lines that are known
//! to pass run in neither.

use std::sync::{Arc, Mutex};

use waypost_git::{CommitId, TreeId};
use waypost_verify::check::{CheckJob, CheckResults, CheckRunner, Conditions, Passes};
use waypost_worker::JobKind;

use super::check_folders::{CheckFolder, CheckFolders};
use super::pool::Pool;
use super::repository::Repository;
use super::workers::{RemoteCheckout, Workers};
use crate::error::{Result, for_verifier};
use crate::sink::ProgressSink;
use crate::sync::lock;
use crate::workspace::contract::Purpose;
use crate::workspace::environment::Environment;

#[derive(Debug)]
pub(crate) struct Checkouts {
    pub(crate) here: CheckFolders,
    workers: Option<Arc<Workers>>,
    environment: Arc<Environment>,
    repository: Arc<Repository>,
    passes: Mutex<Passes>,
}

/// One checkout, which is the holder's alone until it is dropped.
pub(crate) struct CleanCheckout<'a> {
    all: &'a Checkouts,
    place: Place<'a>,
    base: CommitId,
    /// Its folder is made anew.
    is_cold: bool,
    has_run: bool,
}

enum Place<'a> {
    Here(CheckFolder<'a>),
    Worker(Box<RemoteCheckout<'a>>),
}

impl Checkouts {
    pub(super) fn new(
        environment: Arc<Environment>,
        repository: Arc<Repository>,
        pool: Arc<Pool>,
        workers: Option<Arc<Workers>>,
    ) -> Result<Self> {
        Ok(Self {
            here: CheckFolders::new(environment.clone(), repository.clone(), pool)?,
            workers: workers.filter(|it| it.sends(JobKind::Check)),
            environment,
            repository,
            passes: Mutex::default(),
        })
    }

    /// One for trees that build on `base`. A folder here is waited for now, a worker with the first job.
    pub(crate) fn take<'a>(
        &'a self,
        sink: &'a ProgressSink<'a>,
        purpose: Purpose,
        base: &CommitId,
    ) -> Result<CleanCheckout<'a>> {
        // What publishes needs the user's remote and keys, and must not run again on a second worker.
        let publishes = purpose.may_publish() && !self.environment.settings.post_merge.is_empty();
        let place = match &self.workers {
            Some(workers) if !publishes && purpose != Purpose::Setup => Place::Worker(Box::new(
                workers.checkout((&self.environment, &self.repository), sink, purpose, base),
            )),
            _ => Place::Here(self.here.take(sink, purpose, base)?),
        };
        Ok(CleanCheckout {
            all: self,
            place,
            base: base.clone(),
            is_cold: purpose.is_cold(),
            has_run: false,
        })
    }
}

impl CleanCheckout<'_> {
    /// Makes HEAD `merge`, which the base is about to become.
    pub(crate) fn at(mut self, merge: &CommitId) -> Self {
        match &mut self.place {
            Place::Here(folder) => folder.move_to(merge),
            Place::Worker(checkout) => checkout.move_to(merge),
        }
        self
    }

    /// Whether what the checks built from `tree` is still here.
    pub(crate) fn has_output_of(&self, tree: &TreeId) -> bool {
        matches!(&self.place, Place::Here(folder) if folder.has_output_of(tree))
    }

    /// Runs only those lines of which no pass is known.
    fn run(&mut self, job: &CheckJob<'_>) -> Result<CheckResults> {
        let all = self.all;
        let mut conditions = Conditions {
            base: all.repository.tree_of(&self.base)?,
            copied: all.environment.copied(),
            is_fresh: self.is_cold,
        };
        let (mut known, origins) = lock(&all.passes).of(job, &conditions);
        let lines = &job.lines.clone().without(&origins);
        if !origins.is_empty() && !lines.has_checks() {
            return Ok(known);
        }
        let rest = &CheckJob { lines, ..*job };
        let mut results = match &mut self.place {
            Place::Here(folder) => folder.run(rest)?,
            Place::Worker(checkout) => checkout.run(rest)?,
        };
        // A folder is fresh for one job only.
        conditions.is_fresh &= !std::mem::replace(&mut self.has_run, true);
        lock(&all.passes).note(rest, &conditions, &results);
        if !origins.is_empty() {
            if let Place::Here(folder) = &mut self.place {
                folder.lacks_output();
            }
            results.lines.append(&mut known.lines);
            results.lines.sort_by_cached_key(|it| {
                job.lines
                    .iter()
                    .position(|line| line.origin == it.origin && line.text == it.run.command)
            });
            results.by_products.append(&mut known.by_products);
        }
        Ok(results)
    }
}

impl CheckRunner for CleanCheckout<'_> {
    fn run_once(&mut self, job: &CheckJob<'_>) -> waypost_verify::error::Result<CheckResults> {
        self.run(job).map_err(for_verifier)
    }
}
