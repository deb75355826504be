//! A whole run: stages on threads, and their outcomes down one channel.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use waypost_core::Cancel;
use waypost_git::Oid;

use super::audit;
use super::caps::Caps;
use super::done::others_for;
use super::events::{Event, GoalEvent, Topic};
use super::queue::{Queue, Reach, RunOptions};
use super::recorder::StateRecorder;
use super::reverts::RevertWatch;
use super::source::{GoalSource, Started};
use super::survey::{BaseCheck, Survey};
use super::task::{Message, Task, check_base};
use super::updates::{read_inbox, reconcile, reconcile_goals};
use crate::config::{Goal, GoalId};
use crate::error::{Error, Result};
use crate::forge::ForgeError;
use crate::model::{BeforeTurn, Details, Outcome, Reason, Stage};
use crate::revision::{Revision, definition};
use crate::stages::{MergeLine, Services, baseline};
use crate::store::Inbox;
use crate::view::RunSummary;

/// How soon a person's command or edit is picked up.
const INBOX_ROUND: Duration = Duration::from_millis(200);
const FAILURES_IN_A_ROW: u32 = 3;

pub(super) struct Run<'a, 'r> {
    services: &'a Services,
    recorder: &'a mut StateRecorder<'r>,
    source: &'a mut dyn GoalSource,
    options: &'a RunOptions,
    queue: Queue,
    /// None while there has been nothing to do.
    survey: Option<Survey>,
    reverts: RevertWatch,
    /// The goals with a stage under way, each with what ends that.
    running: HashMap<GoalId, Cancel>,
    stopped: Option<String>,
    /// Why the base cannot be worked on.
    failure: Option<Error>,
    failures_in_a_row: u32,
    caps: Caps<'a>,
}

impl<'a, 'r> Run<'a, 'r> {
    pub(super) fn new(
        services: &'a Services,
        recorder: &'a mut StateRecorder<'r>,
        source: &'a mut dyn GoalSource,
        options: &'a RunOptions,
    ) -> Result<Self> {
        Ok(Self {
            queue: Queue::new(&recorder.inputs.assignment, recorder.state(), options)?,
            services,
            recorder,
            source,
            options,
            survey: None,
            reverts: RevertWatch::default(),
            running: HashMap::new(),
            stopped: None,
            failure: None,
            failures_in_a_row: 0,
            caps: Caps::new(&services.settings().limits),
        })
    }

    pub(super) fn finish(mut self) -> Result<RunSummary> {
        let worked = self.work();
        if !self.services.is_cancelled() {
            worked?;
        }
        let is_capped = self.cap_reached().is_some();
        let summary = self
            .queue
            .summary(self.recorder.inputs, self.recorder.state(), self.stopped);
        // The caps hold for all the runs of a drive that waits.
        if !self.services.is_cancelled() && !self.source.will_go_on(is_capped) {
            let used = &mut self.recorder.store.state.run;
            (used.cost_usd, used.elapsed_ms) = (0.0, 0);
        }
        self.recorder.emit(Event::RunEnded {
            sentence: summary.sentence(),
        })?;
        Ok(summary)
    }

    fn work(&mut self) -> Result<()> {
        self.take_revision()?;
        self.notice_reverts(None)?;
        self.recorder.emit(Event::RunStarted)?;
        for goal in self.queue.active(self.recorder.state()) {
            try_again(self.recorder, goal)?;
            let progress = &self.recorder.record(goal).progress;
            if progress.is_in_flight() && progress.can_move() {
                self.recorder.emit_for(goal, GoalEvent::Resumed)?;
            }
        }
        self.services.budget().spent_usd = self.recorder.state().run.cost_usd;
        self.services.budget().deadline = self.caps.deadline(self.recorder.state());
        loop {
            self.survey_once()?;
            self.perform_all()?;
            self.failure.take().map_or(Ok(()), Err)?;
            if self.services.is_cancelled() {
                break;
            }
            self.notice_reverts(None)?;
            let has_reopened = audit::if_due(self.services, self.recorder)?;
            // A person may have spoken during the audit.
            let audited = self.recorder.assignment();
            self.take_updates()?;
            let is_revised = !Arc::ptr_eq(&audited, &self.recorder.inputs.assignment);
            if !has_reopened
                && !is_revised
                && self
                    .queue
                    .next(self.recorder.state(), &self.running)
                    .is_none()
            {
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

    /// Before the first stage of the run.
    fn survey_once(&mut self) -> Result<()> {
        let order = self.queue.forecast(self.recorder.state());
        if self.survey.is_some() || order.is_empty() {
            return Ok(());
        }
        if order.iter().any(|goal| !goal.human_only) {
            refuse_unready_parties(self.services)?;
        }
        let (services, settings) = (self.services, self.services.settings());
        let mut survey = Survey::take(services, self.recorder, &self.queue, true)?;
        match &survey.check {
            // Without git, the checks and the agent share one folder.
            BaseCheck::Due(_) if services.git.is_none() || settings.verify.is_empty() => {
                self.queue.is_cautious = survey.check_now(services, self.recorder)?
            }
            BaseCheck::Due(base) if !settings.setup.is_empty() => {
                self.recorder.listen(Topic::Base, |sink| {
                    baseline::try_setup(services, base, sink)
                })?
            }
            _ => {}
        }
        self.survey = Some(survey);
        Ok(())
    }

    /// Performs stages until none is running and none may start.
    fn perform_all(&mut self) -> Result<()> {
        let (services, limits, (sender, messages)) = (
            self.services,
            &self.services.settings().limits,
            mpsc::sync_channel(64),
        );
        // Only the local forge can move the base past several pull requests, and a `postMerge` line that
        // fails must know whose fault that is.
        let has_hidden_tests = services
            .git
            .as_ref()
            .is_some_and(|it| it.workspace.hidden.is_some());
        let is_single = self.recorder.inputs.forge.is_some()
            || !services.settings().post_merge.is_empty()
            || has_hidden_tests;
        if is_single && limits.merge_batch.get() > 1 {
            self.recorder.notice("`mergeBatch` is not used: with `postMerge` lines, a tester, held-out tests or another forge, goals land one by one.".to_owned())?;
        }
        let batch = if is_single {
            1
        } else {
            limits.merge_batch.get()
        };
        let merges = &MergeLine::new(limits.check_jobs.get(), batch);
        thread::scope(|scope| {
            // Dropped on an early return, so that no thread stays blocked on a full channel, or works on.
            let (messages, ending) = (messages, Ending(Cancel::default()));
            let mut updated: Option<Instant> = None;
            loop {
                if updated.is_none_or(|at| at.elapsed() > INBOX_ROUND) {
                    self.take_updates()?;
                    updated = Some(Instant::now());
                }
                self.watch_caps()?;
                self.recall_merges()?;
                while let Some(task) = self.start_next(&ending.0)? {
                    let sender = sender.clone();
                    scope.spawn(move || task.perform(services, merges, &sender));
                }
                if let Some(base) = self.start_base_check() {
                    let (sender, stop) = (sender.clone(), ending.0.clone());
                    scope.spawn(move || check_base(services, &base, stop, &sender));
                }
                self.queue
                    .update(merges, self.recorder.state(), &self.running);
                if self.running.is_empty()
                    && matches!(self.base_check(), BaseCheck::Done | BaseCheck::Due(_))
                {
                    return Ok(());
                }
                if let Ok(message) = messages.recv_timeout(INBOX_ROUND) {
                    // A person may have said no while a merge was being verified.
                    updated = updated.filter(|_| !matches!(message, Message::Done(..)));
                    self.hear(message)?;
                }
            }
        })
    }

    fn hear(&mut self, message: Message) -> Result<()> {
        let Some(survey) = &mut self.survey else {
            return Ok(());
        };
        match message {
            Message::Remark(topic, remark) => {
                if matches!((&topic, &survey.check), (Topic::Base, BaseCheck::Begun)) {
                    survey.check = BaseCheck::Running(Instant::now());
                }
                self.recorder.pass_on(topic, remark)?;
            }
            Message::Done(goal, details, outcome) => self.conclude(&goal, *details, outcome)?,
            Message::BaseMeasured if survey.check.lets_agents_start() => {}
            Message::BaseMeasured => survey.check = BaseCheck::Ending,
            Message::BaseChecked(baseline, spent) => {
                self.recorder.store.state.run.spent_on_base += spent;
                match baseline {
                    // The stages that were cut short have yet to say what they cost.
                    Err(error) => {
                        (survey.check, self.failure) = (BaseCheck::Done, Some(error));
                        self.running.values().for_each(Cancel::request);
                    }
                    Ok(baseline) => {
                        self.queue.is_cautious =
                            survey.conclude(self.services, self.recorder, &baseline)?
                    }
                }
            }
        }
        Ok(())
    }

    fn base_check(&self) -> &BaseCheck {
        self.survey
            .as_ref()
            .map_or(&BaseCheck::Done, |it| &it.check)
    }

    /// It holds a checkout for long, which the first goals may need for their `setup`. So they go first.
    fn start_base_check(&mut self) -> Option<Oid> {
        let check = &mut self.survey.as_mut()?.check;
        let BaseCheck::Due(base) = check else {
            return None;
        };
        let base =
            (self.running.is_empty() && !self.services.is_cancelled()).then(|| base.clone())?;
        *check = BaseCheck::Begun;
        Some(base)
    }

    /// Takes out of the merge queue the goals that may not land as they are: a person has spoken, or
    /// another goal must merge first.
    fn recall_merges(&mut self) -> Result<()> {
        let (assignment, state) = (&self.recorder.inputs.assignment, self.recorder.state());
        let mut merging = self
            .running
            .iter()
            .filter(|(id, _)| matches!(state.record(id).progress.stage, Stage::Merging { .. }))
            .peekable();
        if merging.peek().is_none() {
            return Ok(());
        }
        let commands = Inbox::of(self.services.layout()).read()?;
        for (id, stop) in merging {
            let is_spoken_to = commands
                .iter()
                .any(|(_, it)| it.as_ref().is_some_and(|it| it.goal == *id));
            let is_held = |goal| {
                assignment.bar_to_landing(id).is_some()
                    || Revision::of(goal, state.record(id), assignment).is_some()
                    || self.queue.merge_holder(goal, state).is_some()
            };
            if is_spoken_to || assignment.goals.get(id.as_str()).is_ok_and(is_held) {
                stop.request();
            }
        }
        Ok(())
    }

    fn start_next(&mut self, ending: &Cancel) -> Result<Option<Task>> {
        self.queue.reach = match self.base_check() {
            _ if self.failure.is_some() => Reach::Nothing,
            BaseCheck::Done => Reach::All,
            BaseCheck::Due(_) if !self.services.settings().setup.is_empty() => Reach::Preparing,
            check if check.lets_agents_start() => Reach::Implementing,
            _ => Reach::Nothing,
        };
        let next = self.queue.next(self.recorder.state(), &self.running);
        let Some((goal, survey)) = next
            .zip(self.survey.as_ref())
            .filter(|_| !self.services.is_cancelled())
        else {
            return Ok(None);
        };
        let details = &self.recorder.record(goal).details;
        if details.definition.goal_hash.is_empty() {
            // From here on an edit is one to a started goal.
            let details = Details {
                definition: definition(goal, self.services.settings()),
                ..details.clone()
            };
            self.recorder.enter(goal, details, None)?;
        }
        let (record, mut others) = (
            self.recorder.record(goal).clone(),
            others_for(
                goal,
                &self.recorder.inputs.assignment,
                self.recorder.state(),
                survey,
            ),
        );
        others.is_base_unknown = self.queue.reach != Reach::All;
        // The rest of its batch must still be waiting in the queue, as it was checked.
        let is_waiting = |id: &String| {
            id.parse()
                .ok()
                .and_then(|id: GoalId| self.running.get(&id))
                .is_some_and(|stop| !stop.is_requested())
        };
        others.must_not_land |= record
            .details
            .branch
            .iter()
            .flat_map(|it| &it.batch)
            .any(|batch| !batch.others.iter().all(is_waiting));
        let task = Task {
            goal: Arc::clone(goal),
            record,
            others,
            stop: Cancel::default().or(ending),
        };
        self.running.insert(goal.id.clone(), task.stop.clone());
        self.recorder.announce(goal)?;
        Ok(Some(task))
    }

    fn take_updates(&mut self) -> Result<()> {
        self.take_revision()?;
        read_inbox(self.services, self.recorder, |goal| {
            self.running.contains_key(&goal.id)
        })
    }

    /// Goes on with the goals as they are now, if they have changed.
    fn take_revision(&mut self) -> Result<()> {
        let Some(assignment) = self.source.revised(Started::of(self.recorder.state())) else {
            return Ok(());
        };
        let (earlier, assignment) = (self.recorder.assignment(), Arc::new(assignment));
        let mut queue = Queue::new(&assignment, self.recorder.state(), self.options)?;
        (queue.is_cautious, queue.is_closed) = (self.queue.is_cautious, self.queue.is_closed);
        (self.queue, self.recorder.inputs.assignment) = (queue, Arc::clone(&assignment));
        for (id, stop) in &self.running {
            let progress = &self.recorder.state().record(id).progress;
            let is_gone =
                !assignment.goals.has(id) && !matches!(progress.stage, Stage::Landing { .. });
            if is_gone
                || assignment
                    .pause_of(id, progress)
                    .is_some_and(|pause| pause.is_stop)
            {
                stop.request();
            }
        }
        reconcile_goals(self.recorder, |goal| self.running.contains_key(&goal.id))?;
        // What was held and then paused is tried again like any other.
        for goal in self.queue.active(self.recorder.state()) {
            if earlier
                .pause_of(&goal.id, &self.recorder.record(goal).progress)
                .is_some()
            {
                try_again(self.recorder, goal)?;
            }
        }
        Ok(())
    }

    /// `tip` is the base's, if that is known.
    fn notice_reverts(&mut self, tip: Option<Oid>) -> Result<()> {
        if self
            .reverts
            .notice(self.services, self.recorder, tip, |goal| {
                self.running.contains_key(&goal.id)
            })?
        {
            self.take_revision()?;
        }
        Ok(())
    }

    /// Takes what came of a stage of `goal`, which may have been edited or stopped meanwhile.
    fn conclude(
        &mut self,
        goal: &Goal,
        details: Details,
        mut outcome: Option<Outcome>,
    ) -> Result<()> {
        self.take_revision()?;
        self.running.remove(&goal.id);
        let (assignment, record) = (self.recorder.assignment(), self.recorder.record(goal));
        let current = assignment.goals.get(goal.id.as_str()).ok();
        let would_pass = matches!(
            (&record.progress.stage, &outcome),
            (_, Some(Outcome::CleanedUp)) | (Stage::Accepting { .. }, Some(Outcome::Proven))
        );
        if would_pass
            && current.is_some_and(|now| {
                Revision::of(now, record, &assignment).is_some()
                    || assignment.pause_of(&now.id, &record.progress).is_some()
            })
        {
            outcome = None;
        }
        let look_at = match (&record.progress.stage, &outcome) {
            (_, Some(Outcome::Integrated { onto, .. })) => Some(Some(onto.clone())),
            (Stage::PostMerge { .. }, Some(Outcome::Rejected(_))) => Some(None),
            (Stage::Landing { onto, commit, .. }, Some(Outcome::Landed(_))) => {
                self.reverts.has_landed(onto, commit);
                None
            }
            _ => None,
        };
        self.enter(goal, details, outcome)?;
        current.map_or(Ok(()), |goal| reconcile(self.recorder, goal))?;
        look_at.map_or(Ok(()), |tip| self.notice_reverts(tip))
    }

    fn enter(&mut self, goal: &Goal, details: Details, outcome: Option<Outcome>) -> Result<()> {
        let before = self.recorder.record(goal);
        let cost = details.usage.cost_usd.unwrap_or_default()
            - before.details.usage.cost_usd.unwrap_or_default();
        match &outcome {
            Some(Outcome::Landed(_)) => self.queue.is_cautious = false,
            Some(Outcome::Held(hold))
                if before.progress.stage == Stage::Testing
                    && hold.reason == Reason::Unavailable =>
            {
                self.stop("the tester is unavailable")
            }
            Some(Outcome::Held(hold)) if before.progress.stage == Stage::Implementing => {
                match hold.reason {
                    Reason::Unavailable => self.stop("the implementer is unavailable"),
                    // What it waits for concerns this goal alone.
                    _ if before.progress.before_turn != BeforeTurn::Nothing
                        && self.cap_reached().is_none() => {}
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
        self.caps.count_time(self.recorder.store)?;
        if let Some(why) = self.cap_reached() {
            self.stop(why);
        }
        Ok(())
    }

    fn cap_reached(&self) -> Option<String> {
        self.caps.reached(self.recorder.state())
    }

    fn stop(&mut self, why: impl Into<String>) {
        self.queue.is_closed = true;
        self.stopped.get_or_insert_with(|| why.into());
    }
}

/// Ends every stage when it is dropped.
struct Ending(Cancel);

impl Drop for Ending {
    fn drop(&mut self) {
        self.0.request();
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
    let mut problems = services.team.problems(root, launcher);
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
