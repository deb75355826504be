//! A whole run: stages on threads, and their outcomes down one channel.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use waypost_core::Cancel;
use waypost_git::Oid;

use super::audit;
use super::caps::Caps;
use super::done::others_for;
use super::elsewhere::LandingWatch;
use super::events::{Event, GoalEvent, Topic};
use super::merges;
use super::queue::{Queue, Reach, RunOptions};
use super::recorder::StateRecorder;
use super::reverts::RevertWatch;
use super::source::{Claimed, GoalSource, Started};
use super::stops::{self, Failures};
use super::survey::{BaseCheck, Survey, refuse_unready_parties};
use super::task::{Message, Task, check_base};
use super::updates::{read_inbox, reconcile, reconcile_goals, try_again};
use crate::config::{Goal, GoalId};
use crate::error::{Error, Result};
use crate::model::{Details, Outcome, Stage};
use crate::revision::{Revision, definition};
use crate::stages::{Services, baseline};
use crate::view::RunSummary;

/// How soon a person's command or edit is picked up.
const INBOX_ROUND: Duration = Duration::from_millis(200);

pub(super) struct Run<'a, 'r> {
    services: &'a Services,
    recorder: &'a mut StateRecorder<'r>,
    source: &'a mut dyn GoalSource,
    options: &'a RunOptions,
    queue: Queue,
    /// None while there has been nothing to do.
    survey: Option<Survey>,
    reverts: RevertWatch,
    landings: LandingWatch,
    /// The goals with a stage under way, each with what ends that.
    running: HashMap<GoalId, Cancel>,
    /// Those of them that have started, or whose plan has changed, in this round of the loop.
    unseen: HashSet<GoalId>,
    stopped: Option<String>,
    /// Why the base cannot be worked on.
    failure: Option<Error>,
    failures: Failures,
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
            landings: LandingWatch::default(),
            running: HashMap::new(),
            unseen: HashSet::new(),
            stopped: None,
            failure: None,
            failures: Failures::default(),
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
        self.look_at_remote()?;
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
            self.look_at_remote()?;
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
        let (services, (sender, messages)) = (self.services, mpsc::sync_channel(64));
        let merges = &merges::line(services, self.recorder)?;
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
                let unseen = std::mem::take(&mut self.unseen);
                merges::recall(services, self.recorder, &self.queue, &self.running, &unseen)?;
                while let Some(task) = self.start_next(&ending.0)? {
                    let sender = sender.clone();
                    scope.spawn(move || task.perform(services, merges, &sender));
                }
                // It holds a checkout for long, which the first goals may need for their `setup`.
                if self.running.is_empty()
                    && !services.is_cancelled()
                    && let Some(base) = self.survey.as_mut().and_then(|it| it.check.begin())
                {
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
                let until = Instant::now() + INBOX_ROUND;
                while let Some(left) = until.checked_duration_since(Instant::now())
                    && let Ok(message) = messages.recv_timeout(left)
                {
                    // What a goal is doing changes nothing for the others.
                    let is_chatter = matches!(message, Message::Remark(Topic::Goal(_), _));
                    // A person may have said no while a merge was being verified.
                    updated = updated.filter(|_| !matches!(message, Message::Done(..)));
                    self.hear(message)?;
                    if !is_chatter {
                        break;
                    }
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

    fn start_next(&mut self, ending: &Cancel) -> Result<Option<Task>> {
        self.queue.reach = match self.failure {
            Some(_) => Reach::Nothing,
            None => self.base_check().reach(self.services.settings()),
        };
        let Some(((goal, pushed_by_drives), survey)) = self.claim_next()?.zip(self.survey.as_ref())
        else {
            return Ok(None);
        };
        let goal = &goal;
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
        others.pushed_by_drives = pushed_by_drives;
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
        self.unseen.insert(goal.id.clone());
        self.recorder.announce(goal)?;
        Ok(Some(task))
    }

    /// The next goal that no other drive has, with the commits that drives have pushed for it.
    fn claim_next(&mut self) -> Result<Option<(Arc<Goal>, Vec<Oid>)>> {
        while let Some(survey) = self
            .survey
            .as_ref()
            .filter(|_| !self.services.is_cancelled())
            && let Some(goal) = self.queue.next(self.recorder.state(), &self.running)
        {
            let (goal, progress) = (Arc::clone(goal), &self.recorder.record(goal).progress);
            let is_landing = matches!(progress.stage, Stage::Landing { .. });
            let claimed = match &progress.stage {
                stage if survey.has_on_base(&goal, stage) => Claimed::Kept(Vec::new()),
                Stage::Pushing { head } => self.source.claim(&goal, Some(head)),
                _ => self.source.claim(&goal, None),
            };
            match claimed {
                Claimed::Kept(pushed) => return Ok(Some((goal, pushed))),
                // No pause stops this stage. With one, it only asks whether it has landed.
                Claimed::ByAnother if is_landing => {
                    return self.take_revision().map(|()| Some((goal, Vec::new())));
                }
                Claimed::ByAnother => self.take_revision()?,
                Claimed::Taken => self.look_at_remote()?,
            }
        }
        Ok(None)
    }

    /// Takes in what other clones have landed, reverted and written into the plan.
    fn look_at_remote(&mut self) -> Result<()> {
        let Some(git) = self.services.git.as_ref() else {
            return Ok(());
        };
        let base = &git.workspace.repository.base;
        // What keeps the base from being brought up to date is met again, and told, by each goal.
        let Some(Ok(tip)) = base.remote.as_ref().map(|_| base.sync()) else {
            return Ok(());
        };
        self.notice_reverts(Some(tip.clone()))?;
        if self.landings.read(git, self.recorder, &tip)?
            && let Some(survey) = &mut self.survey
        {
            survey.landed.clone_from(&self.landings.landed);
        }
        self.give_up_what_has_landed()?;
        self.take_revision()
    }

    fn give_up_what_has_landed(&mut self) -> Result<()> {
        let Some(git) = (self.services.git.as_ref()).filter(|_| !self.landings.landed.is_empty())
        else {
            return Ok(());
        };
        let (assignment, state) = (self.recorder.assignment(), self.recorder.state());
        // The other drive's records may have come with its merge, and have closed the goal.
        let closed = assignment.done_elsewhere.iter().filter(|goal| {
            let definition = &state.record(&goal.id).details.definition;
            !definition.is_renewed_by(goal.mark())
        });
        let mut idle = self.queue.active(state);
        idle.extend(closed);
        idle.retain(|goal| !self.running.contains_key(&goal.id));
        if self.landings.give_up(git, self.recorder, idle)? {
            self.take_revision()?;
            self.notice_reverts(None)?;
        }
        Ok(())
    }

    fn take_updates(&mut self) -> Result<()> {
        if self.source.has_base_moved() {
            self.look_at_remote()?;
        }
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
        self.unseen.extend(self.running.keys().cloned());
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
        self.reverts.goals_have_changed();
        self.notice_reverts(None)?;
        self.give_up_what_has_landed()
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
            (Stage::PostMerge { .. }, Some(Outcome::Rejected(_)))
            | (_, Some(Outcome::LandedElsewhere(_))) => Some(None),
            (Stage::Landing { onto, commit, .. }, Some(Outcome::Landed(_))) => {
                self.reverts.has_landed(onto, commit);
                self.landings.has_landed(onto, commit);
                None
            }
            _ => None,
        };
        self.enter(goal, details, outcome)?;
        current.map_or(Ok(()), |goal| reconcile(self.recorder, goal))?;
        look_at.map_or(Ok(()), |tip| self.notice_reverts(tip))?;
        self.give_up_what_has_landed()
    }

    fn enter(&mut self, goal: &Goal, details: Details, outcome: Option<Outcome>) -> Result<()> {
        let before = self.recorder.record(goal);
        let cost = details.usage.cost_usd.unwrap_or_default()
            - before.details.usage.cost_usd.unwrap_or_default();
        let is_capped = self.cap_reached().is_some();
        let why =
            (outcome.as_ref()).and_then(|it| stops::for_outcome(&before.progress, it, is_capped));
        self.queue.is_cautious &= !matches!(outcome, Some(Outcome::Landed(_)));
        self.stop_for(why);
        self.recorder.store.state.run.cost_usd += cost;
        self.recorder.enter(goal, details, outcome)?;

        let progress = &self.recorder.record(goal).progress;
        let why = self
            .failures
            .count(&goal.id, progress, self.queue.is_cautious);
        self.stop_for(why);
        Ok(())
    }

    fn watch_caps(&mut self) -> Result<()> {
        self.caps.count_time(self.recorder.store)?;
        self.stop_for(self.cap_reached());
        Ok(())
    }

    fn cap_reached(&self) -> Option<String> {
        self.caps.reached(self.recorder.state())
    }

    fn stop_for(&mut self, why: Option<String>) {
        self.queue.is_closed |= why.is_some();
        self.stopped = self.stopped.take().or(why);
    }
}

/// Ends every stage when it is dropped.
struct Ending(Cancel);

impl Drop for Ending {
    fn drop(&mut self) {
        self.0.request();
    }
}
