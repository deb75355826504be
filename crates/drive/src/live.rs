//! The plan while it is driven: edits go to the foreman, and its news into the records.

use std::cell::RefCell;
use std::collections::HashSet;

use waypost_core::{Date, Problem, file};
use waypost_foreman::config::{Goal, GoalId};
use waypost_foreman::steering::{Claimed, GoalSource, Started};
use waypost_foreman::{Assignment, News, Standing};
use waypost_git::Oid;
use waypost_ops::{Agreed, HeldEdit};
use waypost_plan::{Plan, Step, StepStatus};

use crate::claims::Claims;
use crate::evidence::EvidenceIndex;
use crate::notify::Notifier;
use crate::plan_writer::PlanWriter;
use crate::{
    Drive, approvals, assign, drive, next, preflight, pulled, replay, split, stale_save, steps,
};

pub(crate) struct LivePlan<'o> {
    /// It holds the drive as it was read last.
    pub(crate) writer: PlanWriter,
    pub(crate) notifier: Notifier,
    pub(crate) claims: Claims,
    observer: &'o mut dyn FnMut(News<'_>),
    agreed: Agreed,
    /// The day for which the goals were chosen.
    today: Date,
    /// The drive's own writes have changed which steps may go on.
    is_stale: bool,
    /// Without git, an agent is at work beside the plan, or is about to have its changes to it reverted.
    is_in_shared_turn: bool,
    /// The foreman has not been given the latest goals.
    pub(crate) has_news: bool,
    /// Another run follows while the plan has open steps.
    pub(crate) waits: bool,
    /// The steps that a drafter has been asked to split.
    split: HashSet<GoalId>,
}

impl<'o> LivePlan<'o> {
    pub(crate) fn new(
        drive: Drive,
        claims: Claims,
        base: Option<&str>,
        waits: bool,
        observer: &'o mut dyn FnMut(News<'_>),
    ) -> Self {
        Self {
            notifier: Notifier::new(&drive),
            today: drive.clock.today(),
            // Another project's drive may have fetched while the plan was being read.
            is_stale: drive.shared_remote().is_some(),
            writer: PlanWriter::new(drive, base),
            claims,
            observer,
            agreed: Agreed::default(),
            is_in_shared_turn: false,
            has_news: false,
            waits,
            split: HashSet::new(),
        }
    }

    pub(crate) fn drive(&self) -> &Drive {
        &self.writer.drive
    }

    pub(crate) fn notice(&mut self, text: &str) {
        (self.observer)(News::Notice(text));
    }

    /// Keeps a fetch from changing the records meanwhile. Where they cannot be locked, they cannot be
    /// replayed either.
    pub(crate) fn lock_records(&self) -> Option<file::EditLock> {
        let drive = self.drive();
        drive
            .shared_remote()
            .and_then(|_| replay::lock(&drive.location.root).ok())
    }

    /// Notes the terms of the plan as it was read, before any agent could have touched it.
    pub(crate) fn begin(&mut self) -> Result<(), Problem> {
        let Drive { plan, location, .. } = &self.writer.drive;
        let _lock = file::lock_for_edit(&plan.path)?;
        self.agreed = Agreed::read(location.folder.dir())?
            .unwrap_or_default()
            .between_drives();
        self.agreed.review(&Plan::parse(&plan.text), |_| false);
        self.agreed.is_driven = true;
        self.agreed.save(location.folder.dir())
    }

    /// Edits from here on are a person's.
    pub(crate) fn end(&mut self, started: Started<'_>) -> Result<(), Problem> {
        self.look(started);
        let Drive { plan, location, .. } = &self.writer.drive;
        let _lock = file::lock_for_edit(&plan.path)?;
        let Some(mut agreed) = Agreed::read(location.folder.dir())? else {
            return Ok(());
        };
        agreed.is_driven = false;
        agreed.save(location.folder.dir())
    }

    pub(crate) fn hear(&mut self, news: News<'_>) {
        (self.observer)(news);
        match news {
            News::Started { activity, .. } => {
                self.is_in_shared_turn =
                    self.drive().repo.is_none() && matches!(activity, "implement" | "verify")
            }
            News::Stopped(_) => self.is_in_shared_turn = false,
            _ => {}
        }
        match news {
            News::Activity { .. } | News::Notice(_) => return,
            News::Stopped(goal) | News::Passed(goal, _) => self.claims.follow(self.drive(), goal),
            _ => {}
        }
        let _records = self.lock_records();
        match news {
            News::Started { goal, .. } | News::SentBack { goal, .. }
                if !goal.reopened && !self.writer.backlog.has_pass_of(goal.id.as_str()) => {}
            News::Passed(..) => {}
            // Whatever else is written must not be overtaken by what came before it.
            _ => self.catch_up(),
        }
        // What cannot be written now is tried again, and reported, at the end.
        let _ = match news {
            News::Started { goal, .. } | News::SentBack { goal, .. } => {
                self.writer.write_unfinished(goal)
            }
            News::Stopped(goal) if goal.reason.as_deref() == Some(steps::UNDONE) => {
                self.is_stale = true;
                self.writer
                    .write_undone(goal.id.as_str(), goal.detail.as_deref().unwrap_or_default())
            }
            News::Stopped(goal) => {
                // A person knows what they have stopped.
                if !self.pauses().contains(&goal.id) && !self.will_split(goal) {
                    self.notifier.stopped(goal);
                }
                self.writer
                    .write_unfinished(goal)
                    .and_then(|()| self.writer.write_next_action())
            }
            News::Passed(goal, proof) => {
                self.writer.note_passed(goal.id.as_str(), proof);
                Ok(())
            }
            _ => Ok(()),
        };
        self.catch_up_if_due();
        if let News::Started { goal, .. } = news {
            self.notifier.forget(goal.id.as_str());
        }
    }

    fn catch_up_if_due(&mut self) {
        let steps = self.drive().plan.plan.steps().len();
        if self.writer.backlog.is_due(steps) {
            self.catch_up();
        }
    }

    /// Writes the backlog. The caller has [locked the records](Self::lock_records).
    pub(crate) fn catch_up(&mut self) {
        let has_passes = self.writer.backlog.has_passes();
        // What cannot be written now is tried again, and reported, at the end.
        let _ = self.writer.catch_up();
        if has_passes {
            self.is_stale |= !self.pauses().is_empty();
            self.notifier.needs(&self.writer.actions);
        }
    }

    fn will_split(&self, goal: &Standing) -> bool {
        !self.split.contains(&goal.id) && split::is_too_big(self.drive(), goal)
    }

    /// Those of `goals` that are now for the drafter. It is asked once for each.
    pub(crate) fn take_too_big(&mut self, goals: &[Standing]) -> Vec<GoalId> {
        let ids = Vec::from_iter(
            goals
                .iter()
                .filter(|it| self.will_split(it))
                .map(|it| it.id.clone()),
        );
        self.split.extend(ids.clone());
        ids
    }

    fn pauses(&self) -> HashSet<&GoalId> {
        self.drive()
            .foreman
            .assignment()
            .plan
            .iter()
            .flat_map(|it| it.pauses.keys())
            .collect()
    }

    /// Takes in what has changed: who has which step, and the plan.
    pub(crate) fn look(&mut self, started: Started<'_>) {
        self.look_at_claims(started);
        let _records = self.lock_records();
        self.catch_up_if_due();
        self.look_at_plan(started);
    }

    fn look_at_claims(&mut self, started: Started<'_>) {
        let drive = &mut self.writer.drive;
        let (has_changed, notices) = self.claims.update(&mut drive.holders);
        let has_changed = has_changed || assign::lacks_a_landed_goal(drive, started);
        // These goals were made of this plan before.
        self.has_news |= has_changed && drive.assign_by(started).is_ok();
        notices.iter().for_each(|notice| self.notice(notice));
    }

    /// Reads the plan again if that may change anything.
    fn look_at_plan(&mut self, started: Started<'_>) {
        let (was_away, today) = (self.writer.watch.is_away(), self.drive().clock.today());
        let (before, dir) = (
            self.writer.watch.known().map(str::to_owned),
            self.drive().location.folder.dir().to_owned(),
        );
        let is_edited = self
            .writer
            .watch
            .take_edit(|text| !self.is_in_shared_turn || Agreed::is_vouched_for(&dir, text));
        if let Some(before) = before.filter(|_| is_edited) {
            self.say_again_what_was_lost(&before);
        }
        if self.writer.watch.is_away() {
            if !was_away {
                self.notice("Another branch's plan is checked out. The drive goes on with its own, and reads edits again when you switch back.");
            }
            return;
        } else if !(is_edited || self.is_stale || self.today != today) {
            return;
        }
        self.catch_up();
        (self.is_stale, self.today, self.has_news) = (false, today, true);
        let new = self
            .read(started)
            .unwrap_or_else(|error| self.last_good(error, started));
        self.tell_what_is_new(&new);
        let set_back = self.writer.follow(new);
        for id in set_back {
            self.writer.drive.retry_if_stuck(&id);
        }
        self.reopen_gates();
        // What cannot be written now is tried again, and reported, at the end.
        if self.drive().error.is_none()
            && !self.is_in_shared_turn
            && let Ok(Ok(())) = self.writer.sync_with_foreman()
        {
            let _ = self.writer.write_next_action();
        }
        self.notifier.needs(&self.writer.actions);
    }

    /// Opens the passed gates that wait on new work, in the plan as it has just been read. Until that
    /// is written and read back, the steps behind them wait for that work.
    pub(crate) fn reopen_gates(&mut self) {
        self.is_stale |= !self.is_in_shared_turn && self.writer.reopen_gates().unwrap_or(false);
    }

    /// An editor that had the plan open saves it without the commands that were given since.
    fn say_again_what_was_lost(&mut self, before: &str) {
        let (drive, saved) = (
            self.drive(),
            self.writer.watch.known().unwrap_or_default().to_owned(),
        );
        let Some((mended, steps)) =
            stale_save::mended(before, &saved, &drive.plan.facts, self.today)
        else {
            return;
        };
        if self.writer.replace_text(&saved, mended).is_ok() {
            self.notice(&format!("The plan was saved from an older copy, which lacked your stop, undo or rejection of {steps}. That is put back."));
        }
    }

    fn read(&mut self, started: Started<'_>) -> Result<Drive, Problem> {
        let mut drive = self.drive().clone();
        let text = self
            .writer
            .watch
            .known()
            .ok_or_else(|| Problem::new("it cannot be read").in_file(&drive.plan.path))?;
        (drive.plan.text, drive.plan.plan, drive.error) =
            (text.to_owned(), Plan::parse(text), None);
        if let Ok(project) = waypost_project::ProjectPlan::load(drive.location.folder.dir()) {
            drive.plan.facts = project.facts;
        }
        let is_started = |step: &Step| {
            matches!(step.status, StepStatus::Done(_))
                || step.id.parse().is_ok_and(|id| started.has_record(&id))
        };
        // Also in a plan with errors, which may be mended only after the drive has ended.
        drive.held = self.review(&drive, is_started)?;
        if let Some(error) = drive::errors(&drive.plan)
            .into_iter()
            .chain(preflight::mistakes(&drive))
            .next()
        {
            return Err(error);
        }
        if drive.plan.plan.steps().is_empty() && !self.drive().plan.plan.steps().is_empty() {
            return Err(Problem::new("it has no steps").in_file(&drive.plan.path));
        }
        drive
            .held
            .iter()
            .for_each(|edit| edit.take_back(&mut drive.plan.plan));
        self.writer
            .written
            .restore_what_a_stale_save_lost(&mut drive.plan.plan);
        drive.evidence = EvidenceIndex::read(&drive.location)?;
        drive.assign_by(started)?;
        Ok(drive)
    }

    fn review(
        &mut self,
        drive @ Drive { plan, location, .. }: &Drive,
        is_started: impl Fn(&Step) -> bool,
    ) -> Result<Vec<HeldEdit>, Problem> {
        let (_lock, dir) = (file::lock_for_edit(&plan.path)?, location.folder.dir());
        // A command changes both files under this lock, so they are read together.
        if file::read(&plan.path)? != plan.text {
            self.is_stale = true;
            return Err(Problem::new(BEING_EDITED));
        }
        if let Ok(Some(agreed)) = Agreed::read(dir) {
            self.agreed = agreed;
        }
        if let Some(base) = &self.writer.base {
            let is_held = |it: &Agreed| !it.clone().review(&plan.plan, &is_started).is_empty();
            // With the remote out of reach, the edit waits for approval.
            let _ = pulled::follow(drive, base, &mut self.agreed, is_held);
        }
        let held = self.agreed.review(&plan.plan, is_started);
        self.agreed.save(dir).map(|()| held)
    }

    /// A plan that is half typed says nothing for sure, so work goes on by the last good one. Only a
    /// person's no is taken from it.
    fn last_good(&self, error: Problem, started: Started<'_>) -> Drive {
        let (mut drive, typed) = (
            self.drive().clone(),
            Plan::parse(self.writer.watch.known().unwrap_or_default()),
        );
        let is_no = |step: &&Step| steps::is_stopped_by_person(step);
        let noes: std::collections::HashMap<_, _> = typed
            .steps()
            .iter()
            .filter(is_no)
            .map(|step| (&step.id, &step.status))
            .collect();
        for step in drive
            .plan
            .plan
            .steps_mut()
            .iter_mut()
            .filter(|step| steps::is_agent_step(step))
        {
            if let Some(&status) = noes
                .get(&step.id)
                .copied()
                .or(self.writer.written.of(&step.id))
                .as_ref()
            {
                step.status = status.clone();
            }
        }
        drive.error = Some(error);
        // With an error noted, this has no way to fail.
        let _ = drive.assign_by(started);
        drive
    }

    fn tell_what_is_new(&mut self, new: &Drive) {
        let old = self.drive();
        let why = |drive: &Drive| {
            drive
                .error
                .as_ref()
                .filter(|it| it.message() != BEING_EDITED)
                .map(next::no_landing)
        };
        let error = match why(new) {
            Some(now) if why(old).as_ref() != Some(&now) => {
                Some(format!("Work goes on, but {now}"))
            }
            None if why(old).is_some() && new.error.is_none() => {
                Some("The plan is in order again.".to_owned())
            }
            _ => None,
        };
        let held = new.held.iter().filter(|edit| !old.held.contains(edit));
        let held = held.map(|edit| {
            format!(
                "{}: {}: `{}`",
                edit.step,
                next::held_edit(edit),
                new.command(format_args!("approve {}", edit.step))
            )
        });
        let reopened = approvals::notices(&old.plan.text, &new.plan.text);
        for notice in Vec::from_iter(error.into_iter().chain(held).chain(reopened)) {
            self.notice(&notice);
        }
    }

    pub(crate) fn has_open_steps(&self) -> bool {
        let (drive, plan) = (
            self.drive(),
            Plan::parse(self.writer.watch.known().unwrap_or_default()),
        );
        drive.error.is_some() || !drive.held.is_empty() || plan.steps().iter().any(Step::is_open)
    }
}

/// For the moment between two edits, in which nothing lands.
const BEING_EDITED: &str = "it is being edited";

/// The loop asks for goals and tells news in turn, never both at once.
pub(crate) struct Shared<'l, 'o>(pub(crate) &'l RefCell<LivePlan<'o>>);

impl GoalSource for Shared<'_, '_> {
    fn revised(&mut self, started: Started<'_>) -> Option<Assignment> {
        let mut live = self.0.borrow_mut();
        live.look(started);
        std::mem::take(&mut live.has_news).then(|| live.drive().foreman.assignment().clone())
    }

    fn claim(&mut self, goal: &Goal, head: Option<&Oid>) -> Claimed {
        self.0.borrow().claims.take(goal, head)
    }

    fn has_base_moved(&mut self) -> bool {
        self.0.borrow().claims.take_base_move()
    }

    fn will_go_on(&mut self, is_capped: bool) -> bool {
        let mut live = self.0.borrow_mut();
        (live.waits, live.is_in_shared_turn) = (live.waits && !is_capped, false);
        // The caps count on through a split, and at one no drafter is started.
        let too_big = Vec::from_iter(
            live.writer
                .open_goals()
                .filter(|it| live.will_split(it))
                .map(|it| it.id.clone()),
        );
        if is_capped {
            live.split.extend(too_big);
            return false;
        }
        !too_big.is_empty() || live.waits && live.has_open_steps()
    }
}
