//! A whole run: effects on threads, and their outcomes down one channel.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use super::books::Books;
use super::{News, Observer, Queue, Shift, Subject, aloud};
use crate::config::{Goal, Limits};
use crate::doctor::forge_problem;
use crate::effects::{self, Task};
use crate::engine::{Engine, Voice};
use crate::machine::{Outcome, Reason, Stage};
use crate::store::{Dossier, Record};
use crate::{Error, Result, RunSummary};

/// How soon a person's word is picked up.
const MAIL_ROUND: Duration = Duration::from_millis(200);
const FAILURES_IN_A_ROW: u32 = 3;

/// What a run is asked beyond its settings.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// Goals side by side, in place of `limits.jobs`.
    pub jobs: Option<NonZeroUsize>,
    /// Only this goal.
    pub goal: Option<String>,
}

enum Report<'g> {
    Activity(&'g Goal, String),
    Done(&'g Goal, Box<Dossier>, Option<Outcome>),
}

/// What a run keeps track of, beside the goals.
struct Run<'p> {
    queue: Queue<'p>,
    stopped: Option<String>,
    failures_in_a_row: u32,
    /// The last time that `elapsed_ms` was brought up to date.
    tick: Instant,
}

impl Shift<'_> {
    /// Resumes the goals in flight and starts the ready ones, until all have passed or nothing
    /// can move. The reports are written either way.
    pub fn run(
        &mut self,
        options: &RunOptions,
        observer: &mut dyn FnMut(News<'_>),
    ) -> Result<RunSummary> {
        self.foreman.refuse_agents()?;
        let queue = Queue::new(&self.foreman.assignment, self.books.state(), options)?;
        let mut run = Run {
            queue,
            stopped: None,
            failures_in_a_row: 0,
            tick: Instant::now(),
        };
        self.books
            .state()
            .run
            .notices
            .iter()
            .for_each(|notice| observer(News::Notice(notice)));
        *self.engine.spent() = self.books.state().run.cost_usd;
        let worked = self.work(&mut run, observer);
        self.books.take_notices(&self.engine, observer)?;
        match worked {
            Err(_) if self.engine.launcher.cancel().is_requested() => {}
            other => other?,
        }
        if !self.engine.launcher.cancel().is_requested() {
            let used = &mut self.books.store.state.run;
            (used.cost_usd, used.elapsed_ms) = (0.0, 0);
        }
        let summary = RunSummary::of(self.foreman, self.books.state(), &run.queue, run.stopped);
        self.books
            .log("run.end", |event| event.with_message(summary.sentence()))?;
        self.write_reports(&summary)?;
        Ok(summary)
    }

    fn work(&mut self, run: &mut Run<'_>, observer: &mut Observer<'_>) -> Result<()> {
        let order = run.queue.forecast(self.books.state());
        if order.iter().any(|goal| !goal.human_only) {
            self.refuse_unready_parties()?;
        }
        self.books.log("run.start", |event| event)?;
        for &goal in &run.queue.wanted {
            self.resume(goal, observer)?;
            let progress = &self.books.record(goal).progress;
            if progress.is_in_flight() && progress.can_move() {
                let status = self.books.standing(goal).status;
                observer(News::Notice(&format!("Resuming {} ({status}).", goal.id)));
            }
        }
        let spent = Duration::from_millis(self.books.state().run.elapsed_ms);
        let cap = time_cap(&self.engine.settings.limits);
        self.engine.deadline = cap.and_then(|cap| run.tick.checked_add(cap.saturating_sub(spent)));
        if !order.is_empty() {
            run.queue.is_cautious = self.survey(&run.queue, true, observer)?;
        }
        loop {
            turn(&self.engine, &mut self.books, run, observer)?;
            if self.engine.launcher.cancel().is_requested() || !self.audit_if_due(observer)? {
                break;
            }
        }
        if let Some(goal) = run.queue.mending(self.books.state()) {
            run.stopped.get_or_insert(format!(
                "{} fails on the base, so nothing else merges until it passes",
                goal.id
            ));
        }
        Ok(())
    }

    fn refuse_unready_parties(&self) -> Result<()> {
        let Engine {
            layout,
            launcher,
            implementer,
            reviewer,
            ..
        } = &self.engine;
        let agents = std::iter::once(implementer).chain(reviewer);
        let mut problems: Vec<_> = agents
            .filter_map(|agent| agent.check(&layout.root, launcher).err())
            .collect();
        problems.extend(
            self.engine
                .git()
                .and_then(|git| git.forge.check().err())
                .map(forge_problem),
        );
        if problems.is_empty() {
            Ok(())
        } else {
            Err(Error::Unusable(problems))
        }
    }

    /// Tries again what time may have mended.
    pub(super) fn resume(&mut self, goal: &Goal, observer: &mut Observer<'_>) -> Result<()> {
        let reason = self
            .books
            .record(goal)
            .progress
            .hold
            .as_ref()
            .map(|hold| hold.reason);
        if reason.is_some_and(|reason| {
            reason.may_pass() || reason == Reason::HumanOnly && !goal.human_only
        }) {
            self.books.tell(goal, Outcome::Resumed, observer)?;
        }
        Ok(())
    }

    /// Looks at the base before any agent is paid, and says whether it is red. Unless `afresh`,
    /// what is known of its tip is taken as it is.
    pub(super) fn survey(
        &mut self,
        queue: &Queue<'_>,
        afresh: bool,
        observer: &mut Observer<'_>,
    ) -> Result<bool> {
        // What keeps the base from being brought up to date is met again, and told, by each goal.
        let tip = self
            .engine
            .git()
            .map(|git| git.base.sync().or_else(|_| git.base.tip()))
            .transpose()?;
        if let Some(tip) = &tip {
            self.find_landed(tip)?;
        }
        let is_known = tip
            .as_ref()
            .is_some_and(|tip| effects::is_surveyed(&self.engine, tip));
        if queue.start_holder(self.books.state()).is_some() || is_known && !afresh {
            return Ok(false);
        }
        let baseline = aloud(Subject::Base, observer, |voice| {
            effects::survey(&self.engine, voice, tip.as_ref())
        })?;
        if let Some(fault) = baseline.faults.first() {
            let notice = format!(
                "The base is already red: {fault}. One goal runs at a time until one merges, and the first that fails stops the run."
            );
            self.books.notice(notice, observer)?;
        }
        Ok(!baseline.faults.is_empty())
    }
}

/// Performs effects until none is running and none may start.
fn turn<'p>(
    engine: &Engine,
    books: &mut Books<'_>,
    run: &mut Run<'p>,
    observer: &mut Observer<'_>,
) -> Result<()> {
    let (sender, reports) = mpsc::sync_channel(64);
    thread::scope(|scope| {
        // Dropped on an early return, so that no worker stays blocked on a full channel.
        let reports = reports;
        let mut running = HashSet::new();
        let mut mail_read: Option<Instant> = None;
        loop {
            if mail_read.is_none_or(|at| at.elapsed() > MAIL_ROUND) {
                books.read_mail(engine, |goal| running.contains(&goal.id), observer)?;
                mail_read = Some(Instant::now());
            }
            books.take_notices(engine, observer)?;
            run.watch_caps(books, &engine.settings.limits)?;
            while let Some(goal) = run
                .queue
                .next(books.state(), &running)
                .filter(|_| !engine.launcher.cancel().is_requested())
            {
                running.insert(&goal.id);
                books.announce(goal, observer);
                let (record, sender) = (books.record(goal).clone(), sender.clone());
                scope.spawn(move || perform(engine, goal, record, &sender));
            }
            if running.is_empty() {
                return Ok(());
            }
            match reports.recv_timeout(MAIL_ROUND) {
                Ok(Report::Activity(goal, line)) => observer(News::Activity {
                    subject: Subject::Goal(&goal.id),
                    line: &line,
                }),
                Ok(Report::Done(goal, dossier, outcome)) => {
                    running.remove(&goal.id);
                    // A person may have said no while its merge was being verified.
                    mail_read = None;
                    run.enter(books, goal, *dossier, outcome, observer)?;
                }
                Err(_) => {}
            }
        }
    })
}

fn perform<'g>(
    engine: &Engine,
    goal: &'g Goal,
    Record {
        progress,
        mut dossier,
    }: Record,
    sender: &SyncSender<Report<'g>>,
) {
    // A line that finds the channel full is dropped: only the latest is of interest.
    let tell = |line: &str| drop(sender.try_send(Report::Activity(goal, line.to_owned())));
    let mut task = Task {
        engine,
        voice: &Voice::new(&tell),
        goal,
        progress: &progress,
        dossier: &mut dossier,
    };
    // An embedder's agent or forge may panic, and the loop would wait for this thread for ever.
    let panicked = |_| {
        Some(Outcome::Held(
            Reason::Unavailable.because("its effect panicked"),
        ))
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| task.perform())).unwrap_or_else(panicked);
    // Nobody listens only where the run has already failed.
    let _ = sender.send(Report::Done(goal, Box::new(dossier), outcome));
}

impl Run<'_> {
    fn enter(
        &mut self,
        books: &mut Books<'_>,
        goal: &Goal,
        dossier: Dossier,
        outcome: Option<Outcome>,
        observer: &mut Observer<'_>,
    ) -> Result<()> {
        let before = books.record(goal);
        let cost =
            dossier.cost_usd.unwrap_or_default() - before.dossier.cost_usd.unwrap_or_default();
        match &outcome {
            Some(Outcome::Landed(_)) => self.queue.is_cautious = false,
            Some(Outcome::Held(hold))
                if before.progress.stage == Stage::Implementing
                    && hold.reason == Reason::Unavailable =>
            {
                self.stop("the implementer is unavailable");
            }
            Some(Outcome::Held(hold)) if before.progress.stage == Stage::Implementing => {
                self.stop(&hold.detail)
            }
            _ => {}
        }
        books.store.state.run.cost_usd += cost;
        books.enter(goal, dossier, outcome, observer)?;

        let progress = &books.record(goal).progress;
        if progress.is_passed() {
            self.failures_in_a_row = 0;
        } else if progress.is_failed() {
            self.failures_in_a_row += 1;
            if progress.mending.is_some() {
                self.stop(format!(
                    "{} fails on the base, and so did its repair",
                    goal.id
                ));
            } else if self.queue.is_cautious {
                self.stop("the base is red, and the first goal on it failed");
            } else if self.failures_in_a_row >= FAILURES_IN_A_ROW {
                self.stop("three goals failed in a row");
            }
        }
        Ok(())
    }

    fn watch_caps(&mut self, books: &mut Books<'_>, limits: &Limits) -> Result<()> {
        let used = &mut books.store.state.run;
        let (tens_of_seconds, passed) = (
            used.elapsed_ms / 10_000,
            self.tick.elapsed().as_millis() as u64,
        );
        self.tick += Duration::from_millis(passed);
        used.elapsed_ms += passed;
        if let Some(cap) = limits.max_cost_usd.filter(|cap| used.cost_usd >= *cap) {
            self.stop(format!("the cost cap of ${cap:.2} (maxCostUsd) is reached"));
        } else if time_cap(limits).is_some_and(|cap| Duration::from_millis(used.elapsed_ms) >= cap)
        {
            self.stop("the time cap (maxMinutes) is reached");
        }
        // So that a kill in a long turn does not hand its time back.
        if limits.max_minutes.is_some() && used.elapsed_ms / 10_000 != tens_of_seconds {
            books.store.save_run()?;
        }
        Ok(())
    }

    fn stop(&mut self, why: impl Into<String>) {
        self.queue.is_closed = true;
        self.stopped.get_or_insert_with(|| why.into());
    }
}

fn time_cap(limits: &Limits) -> Option<Duration> {
    Duration::try_from_secs_f64(limits.max_minutes? * 60.0).ok()
}
