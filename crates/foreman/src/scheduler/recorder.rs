//! The one place where an outcome becomes state: decided by the machine, saved, and told.

use std::cell::RefCell;
use std::sync::Arc;

use super::events::{Event, EventStream, GoalEvent, News, Topic};
use crate::assignment::Assignment;
use crate::config::Goal;
use crate::error::Result;
use crate::inputs::Inputs;
use crate::model::{Attempt, Definition, Details, Evidence, Outcome, Record, Stage};
use crate::revision::definition;
use crate::sink::{ProgressSink, Remark};
use crate::store::{State, Store};
use crate::view::{Proof, Standing, story};

pub(super) struct StateRecorder<'a> {
    pub(super) inputs: &'a mut Inputs,
    pub(super) store: &'a mut Store,
    pub(super) events: &'a mut EventStream,
    pub(super) observer: &'a mut dyn FnMut(News<'_>),
}

impl StateRecorder<'_> {
    pub(super) fn assignment(&self) -> Arc<Assignment> {
        Arc::clone(&self.inputs.assignment)
    }

    pub(super) fn state(&self) -> &State {
        &self.store.state
    }

    pub(super) fn record(&self, goal: &Goal) -> &Record {
        self.state().record(&goal.id)
    }

    pub(super) fn standing(&self, goal: &Goal) -> Standing {
        Standing::of(&self.inputs.assignment, goal, self.state())
    }

    pub(super) fn emit(&mut self, event: Event) -> Result<()> {
        self.events.emit(&event, self.observer)
    }

    pub(super) fn emit_for(&mut self, goal: &Goal, event: GoalEvent) -> Result<()> {
        self.emit(Event::Goal(Box::new(self.standing(goal)), event))
    }

    /// A remark that also goes into the report. A shift makes each one once.
    pub(super) fn notice(&mut self, text: String) -> Result<()> {
        let notices = &mut self.store.state.run.notices;
        if notices.contains(&text) {
            return Ok(());
        }
        notices.push(text.clone());
        self.emit(Event::Notice(text))
    }

    pub(super) fn pass_on(&mut self, topic: Topic, remark: Remark) -> Result<()> {
        match remark {
            Remark::Activity(line) => self.emit(Event::Activity { topic, line }),
            Remark::Notice(text) => self.notice(text),
            Remark::Delay(text) => self.emit(Event::Notice(text)),
        }
    }

    /// Does `work` on this thread, and passes on its remarks.
    pub(super) fn listen<T>(
        &mut self,
        topic: Topic,
        work: impl FnOnce(&ProgressSink<'_>) -> T,
    ) -> T {
        let this = RefCell::new(self);
        // A log that cannot be written fails the next outcome too.
        let tell = |remark| drop(this.borrow_mut().pass_on(topic.clone(), remark));
        let sink = ProgressSink::new(&tell);
        let value = work(&sink);
        // A goal's stage counts its own.
        if !matches!(topic, Topic::Goal(_)) {
            this.borrow_mut().store.state.run.spent_on_base += sink.spent();
        }
        value
    }

    pub(super) fn announce(&mut self, goal: &Goal) -> Result<()> {
        self.emit_for(
            goal,
            GoalEvent::Started {
                activity: self.record(goal).progress.stage.activity(),
            },
        )
    }

    /// Applies an outcome that no stage gave. Says whether it fitted the goal's stage.
    pub(super) fn apply(&mut self, goal: &Goal, outcome: Outcome) -> Result<bool> {
        self.enter(goal, self.record(goal).details.clone(), Some(outcome))
    }

    /// Saves what a stage learnt and what came of it. An interrupted one has no outcome.
    pub(super) fn enter(
        &mut self,
        goal: &Goal,
        mut details: Details,
        outcome: Option<Outcome>,
    ) -> Result<bool> {
        let before = self.record(goal).progress.clone();
        let next = outcome.and_then(|outcome| {
            Some((
                before.after(outcome.clone(), self.inputs.policy())?,
                outcome,
            ))
        });
        let Some((progress, outcome)) = next else {
            self.store.save(
                &goal.id,
                Record {
                    progress: before,
                    details,
                },
            )?;
            return Ok(false);
        };
        story::add(&mut details, self.inputs.clock.now(), &outcome);
        if let (Stage::Landing { onto, .. }, Outcome::Landed(commit)) = (&before.stage, &outcome) {
            details.landed_onto.insert(commit.clone(), onto.clone());
        }
        if let Outcome::FoundOnBase(commit) | Outcome::LandedElsewhere(commit) = &outcome {
            details.found_as.push(commit.clone());
        }
        if let Outcome::LandedElsewhere(commit) = &outcome {
            details.set_work_aside();
            self.emit(Event::Notice(format!(
                "Another drive has landed {} as {}, so the work on it here is set aside.",
                goal.id,
                commit.short()
            )))?;
        }
        if let (Stage::Merging { .. }, Outcome::Retired) = (&before.stage, &outcome) {
            details.set_work_aside();
            self.emit(Event::Notice(format!(
                "Later work has replaced {}, so its repair is set aside.",
                goal.id
            )))?;
        }
        // The tester's attempts are its own.
        if !matches!(before.stage, Stage::Testing | Stage::AwaitingTests { .. })
            || progress.stage == Stage::Pending
            || progress.is_passed()
        {
            keep_in_step(&mut details, &outcome, &progress.stage);
        }
        if details.definition.goal_hash.is_empty() {
            let now = definition(goal, &self.inputs.assignment.settings);
            details.definition = Definition {
                edited: details.definition.edited,
                ..now
            };
        }
        let said = details
            .turns
            .history
            .last()
            .map(|it| it.said.clone())
            .unwrap_or_default();
        let has_stopped = matches!(outcome, Outcome::Stopped | Outcome::Undone(_))
            || before.can_move() && !progress.can_move()
            || progress.is_failed();
        self.store.save(&goal.id, Record { progress, details })?;

        self.emit_for(goal, GoalEvent::Moved { outcome, said })?;
        if self.record(goal).progress.is_passed() {
            self.emit_for(goal, GoalEvent::Passed(Proof::of(goal, self.record(goal))))?;
        } else if has_stopped {
            self.emit_for(goal, GoalEvent::Stopped)?;
        }
        Ok(true)
    }
}

/// Keeps the account of the attempts in step with the machine, which has gone on to `stage`.
fn keep_in_step(details: &mut Details, outcome: &Outcome, stage: &Stage) {
    match (outcome, details.turns.history.last_mut()) {
        (Outcome::Verified(_), Some(attempt)) => attempt.verified = true,
        (Outcome::Vouched(_), _) => {
            (details.vouched, details.evidence.assessment) = (true, Default::default())
        }
        (Outcome::DoneByParts, _) => details.is_done_by_parts = true,
        (Outcome::Split, _) => {
            details
                .turns
                .history
                .iter_mut()
                .for_each(|it| it.partial = None);
            details.evidence = Evidence {
                held_out: details.evidence.held_out.clone(),
                ..Evidence::default()
            };
            details.reviews.latest = None;
        }
        (Outcome::Escalated(_), Some(attempt)) => attempt.asked = true,
        (Outcome::Renewed | Outcome::Undone(_), _) if *stage == Stage::Pending => {
            details.start_anew()
        }
        (Outcome::Unjudged | Outcome::Revised | Outcome::TestsAccepted(_), last)
            if *stage == Stage::Verifying
                && last
                    .as_ref()
                    .is_none_or(|it| it.verified || it.sent_back.is_some()) =>
        {
            details.turns.add(Attempt {
                without_turn: true,
                ..Attempt::default()
            })
        }
        (_, attempt) if let Some(rejection) = outcome.rejection() => {
            if let Some(attempt) = attempt {
                (attempt.sent_back, attempt.caught) = (Some(rejection.at), rejection.sentences());
            }
            (details.vouched, details.is_done_by_parts) = (false, false);
        }
        _ => {}
    }
}
