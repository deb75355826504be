//! A whole run: stages on threads, and their outcomes down one channel.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use super::audit;
use super::done::others_for;
use super::events::{Event, GoalEvent, Topic};
use super::queue::{Queue, RunOptions};
use super::recorder::StateRecorder;
use super::survey::Survey;
use super::updates::read_inbox;
use crate::config::{Goal, Limits};
use crate::error::{Error, Result};
use crate::forge::ForgeError;
use crate::model::{Details, Outcome, Reason, Record, Stage};
use crate::sink::{ProgressSink, Remark};
use crate::stages::{self, OtherGoals, Services};
use crate::view::RunSummary;

/// How soon a person's command is picked up.
const INBOX_ROUND: Duration = Duration::from_millis(200);
const FAILURES_IN_A_ROW: u32 = 3;

/// What a stage's thread sends to the loop.
enum Message {
    Remark(Remark),
    Done(Box<Details>, Option<Outcome>),
}

pub(super) struct Run<'a, 'r> {
    services: &'a Services,
    recorder: &'a mut StateRecorder<'r>,
    queue: Queue<'r>,
    survey: Survey,
    stopped: Option<String>,
    failures_in_a_row: u32,
    /// The last time that `elapsed_ms` was brought up to date.
    tick: Instant,
}

impl<'a, 'r> Run<'a, 'r> {
    pub(super) fn new(
        services: &'a Services,
        recorder: &'a mut StateRecorder<'r>,
        options: &RunOptions,
    ) -> Result<Self> {
        Ok(Self {
            queue: Queue::new(&recorder.inputs.assignment, recorder.state(), options)?,
            services,
            recorder,
            survey: Survey::default(),
            stopped: None,
            failures_in_a_row: 0,
            tick: Instant::now(),
        })
    }

    pub(super) fn finish(mut self) -> Result<RunSummary> {
        let worked = self.work();
        if !self.services.is_cancelled() {
            worked?;
            let used = &mut self.recorder.store.state.run;
            (used.cost_usd, used.elapsed_ms) = (0.0, 0);
        }
        let summary = self
            .queue
            .summary(self.recorder.inputs, self.recorder.state(), self.stopped);
        self.recorder.emit(Event::RunEnded {
            sentence: summary.sentence(),
        })?;
        Ok(summary)
    }

    fn work(&mut self) -> Result<()> {
        let order = self.queue.forecast(self.recorder.state());
        if order.iter().any(|goal| !goal.human_only) {
            refuse_unready_parties(self.services)?;
        }
        self.recorder.emit(Event::RunStarted)?;
        for &goal in &self.queue.wanted {
            try_again(self.recorder, goal)?;
            let progress = &self.recorder.record(goal).progress;
            if progress.is_in_flight() && progress.can_move() {
                self.recorder.emit_for(goal, GoalEvent::Resumed)?;
            }
        }
        let used = &self.recorder.state().run;
        let left = time_cap(&self.services.settings().limits)
            .map(|cap| cap.saturating_sub(Duration::from_millis(used.elapsed_ms)));
        self.services.budget().spent_usd = used.cost_usd;
        self.services.budget().deadline = left.and_then(|left| self.tick.checked_add(left));
        if !order.is_empty() {
            self.survey = Survey::take(self.services, self.recorder, &self.queue, true)?;
            self.queue.is_cautious = self.survey.is_red;
        }
        loop {
            self.perform_all()?;
            if self.services.is_cancelled() || !audit::if_due(self.services, self.recorder)? {
                break;
            }
        }
        if let Some(Goal { id, .. }) = self.queue.mending(self.recorder.state()) {
            self.stopped.get_or_insert(format!(
                "{id} fails on the base, so nothing else merges until it passes"
            ));
        }
        Ok(())
    }

    /// Performs stages until none is running and none may start.
    fn perform_all(&mut self) -> Result<()> {
        let (services, (sender, messages)) = (self.services, mpsc::sync_channel(64));
        thread::scope(|scope| {
            // Dropped on an early return, so that no thread stays blocked on a full channel.
            let messages = messages;
            let mut running = HashSet::new();
            let mut inbox_read: Option<Instant> = None;
            loop {
                if inbox_read.is_none_or(|at| at.elapsed() > INBOX_ROUND) {
                    read_inbox(services, self.recorder, |goal| running.contains(&goal.id))?;
                    inbox_read = Some(Instant::now());
                }
                self.watch_caps()?;
                while let Some(goal) = self
                    .queue
                    .next(self.recorder.state(), &running)
                    .filter(|_| !services.is_cancelled())
                {
                    if let Some(held) = self.second_thoughts(goal) {
                        self.recorder.apply(goal, held)?;
                        continue;
                    }
                    running.insert(&goal.id);
                    self.recorder.announce(goal)?;
                    let (record, sender) = (self.recorder.record(goal).clone(), sender.clone());
                    let others = others_for(
                        goal,
                        &self.recorder.inputs.assignment,
                        self.recorder.state(),
                        &self.survey,
                    );
                    scope.spawn(move || perform(services, goal, record, &others, &sender));
                }
                if running.is_empty() {
                    return Ok(());
                }
                match messages.recv_timeout(INBOX_ROUND) {
                    Ok((goal, Message::Remark(remark))) => self
                        .recorder
                        .pass_on(Topic::Goal(goal.id.clone()), remark)?,
                    Ok((goal, Message::Done(details, outcome))) => {
                        running.remove(&goal.id);
                        // A person may have said no while its merge was being verified.
                        inbox_read = None;
                        self.enter(goal, *details, outcome)?;
                    }
                    Err(_) => {}
                }
            }
        })
    }

    /// Before a stage that pays an agent or that, without git, accepts the work.
    fn second_thoughts(&self, goal: &Goal) -> Option<Outcome> {
        let is_landing = match self.recorder.record(goal).progress.stage {
            Stage::Pending | Stage::Implementing => false,
            Stage::Merging { .. } | Stage::Accepting { .. } => true,
            _ => return None,
        };
        self.recorder.inputs.second_thoughts(goal, is_landing)
    }

    fn enter(&mut self, goal: &Goal, details: Details, mut outcome: Option<Outcome>) -> Result<()> {
        // Checking the merge takes a while. Once it is landing, it may already be on the base.
        if matches!(outcome, Some(Outcome::Integrated { .. })) {
            outcome = self.recorder.inputs.second_thoughts(goal, true).or(outcome);
        }
        let before = self.recorder.record(goal);
        let cost = details.usage.cost_usd.unwrap_or_default()
            - before.details.usage.cost_usd.unwrap_or_default();
        match &outcome {
            Some(Outcome::Landed(_)) => self.queue.is_cautious = false,
            Some(Outcome::Held(hold)) if before.progress.stage == Stage::Implementing => {
                match hold.reason {
                    Reason::Unavailable => self.stop("the implementer is unavailable"),
                    _ => self.stop(&hold.detail),
                }
            }
            _ => {}
        }
        self.recorder.store.state.run.cost_usd += cost;
        self.recorder.enter(goal, details, outcome)?;

        let progress = &self.recorder.record(goal).progress;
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

    fn watch_caps(&mut self) -> Result<()> {
        let (limits, used) = (
            &self.services.settings().limits,
            &mut self.recorder.store.state.run,
        );
        let (before_ms, passed) = (used.elapsed_ms, self.tick.elapsed().as_millis() as u64);
        self.tick += Duration::from_millis(passed);
        used.elapsed_ms += passed;
        let (cost_usd, elapsed_ms) = (used.cost_usd, used.elapsed_ms);
        if let Some(cap) = limits.max_cost_usd.filter(|cap| cost_usd >= *cap) {
            self.stop(format!("the cost cap of ${cap:.2} (maxCostUsd) is reached"));
        } else if time_cap(limits).is_some_and(|cap| Duration::from_millis(elapsed_ms) >= cap) {
            self.stop("the time cap (maxMinutes) is reached");
        }
        // So that a kill in a long turn does not hand its time back.
        if limits.max_minutes.is_some() && elapsed_ms / 10_000 != before_ms / 10_000 {
            self.recorder.store.save_run()?;
        }
        Ok(())
    }

    fn stop(&mut self, why: impl Into<String>) {
        self.queue.is_closed = true;
        self.stopped.get_or_insert_with(|| why.into());
    }
}

/// Lifts a hold whose cause may have passed.
pub(super) fn try_again(recorder: &mut StateRecorder<'_>, goal: &Goal) -> Result<()> {
    let reason = recorder
        .record(goal)
        .progress
        .hold
        .as_ref()
        .map(|hold| hold.reason);
    if reason
        .is_some_and(|reason| reason.may_pass() || reason == Reason::HumanOnly && !goal.human_only)
    {
        recorder.apply(goal, Outcome::Resumed)?;
    }
    Ok(())
}

fn refuse_unready_parties(services: &Services) -> Result<()> {
    let (root, launcher) = (&services.layout().root, &services.environment.launcher);
    let agents = std::iter::once(&services.implementer).chain(&services.reviewer);
    let mut problems: Vec<_> = agents
        .filter_map(|agent| agent.check(root, launcher).err())
        .collect();
    problems.extend(
        services
            .git
            .as_ref()
            .and_then(|git| git.forge.check().err())
            .map(ForgeError::into_problem),
    );
    if problems.is_empty() {
        Ok(())
    } else {
        Err(Error::Unusable(problems))
    }
}

fn perform<'g>(
    services: &Services,
    goal: &'g Goal,
    mut record: Record,
    others: &OtherGoals,
    sender: &SyncSender<(&'g Goal, Message)>,
) {
    // Sending fails only where the run has already failed, or for a line that a later one replaces.
    let tell = |remark| match remark {
        Remark::Activity(_) => drop(sender.try_send((goal, Message::Remark(remark)))),
        Remark::Notice(_) => drop(sender.send((goal, Message::Remark(remark)))),
    };
    let stage = || {
        stages::perform(
            services,
            goal,
            &mut record,
            others,
            &ProgressSink::new(&tell),
        )
    };
    // An embedder's agent or forge may panic, and the loop would wait for this thread for ever.
    let panicked = |_| {
        Some(Outcome::Held(
            Reason::Unavailable.because("its stage panicked"),
        ))
    };
    let outcome = catch_unwind(AssertUnwindSafe(stage)).unwrap_or_else(panicked);
    drop(sender.send((goal, Message::Done(Box::new(record.details), outcome))));
}

fn time_cap(limits: &Limits) -> Option<Duration> {
    Duration::try_from_secs_f64(limits.max_minutes? * 60.0).ok()
}
