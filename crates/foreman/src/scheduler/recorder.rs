//! The one place where an outcome becomes state: decided by the machine, saved, and told.

use std::cell::RefCell;

use waypost_core::text::sha256;

use super::events::{Event, EventStream, GoalEvent, News, Topic};
use crate::config::{Goal, Permissions, ProofSettings, Settings};
use crate::error::Result;
use crate::inputs::Inputs;
use crate::model::{Definition, Details, Outcome, Record, Stage};
use crate::sink::{ProgressSink, Remark};
use crate::store::{State, Store};
use crate::view::{Proof, Standing};

pub(super) struct StateRecorder<'a> {
    pub(super) inputs: &'a Inputs,
    pub(super) store: &'a mut Store,
    pub(super) events: &'a mut EventStream,
    pub(super) observer: &'a mut dyn FnMut(News<'_>),
}

impl StateRecorder<'_> {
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
        work(&ProgressSink::new(&|remark| {
            drop(this.borrow_mut().pass_on(topic.clone(), remark))
        }))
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
        keep_in_step(&mut details, &outcome, &progress.stage);
        if details.definition.goal_hash.is_empty() || outcome == Outcome::Renewed {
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
        let has_stopped = before.can_move() && !progress.can_move() || progress.is_failed();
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

/// What decides whether the work of `goal` is right. Its place in the queue does not.
pub(super) fn definition(goal: &Goal, settings: &Settings) -> Definition {
    let mut of_goal = serde_json::json!([
        goal.title,
        goal.description,
        goal.sources,
        goal.acceptance,
        goal.verify,
        goal.allowed_paths,
        goal.deliverables,
        goal.may_change_tests
    ]);
    let Settings {
        copy,
        setup,
        verify,
        test_paths,
        protected_paths,
        ..
    } = settings;
    let judges = (
        settings.reviewer.is_some(),
        settings.permissions == Permissions::Ask,
    );
    let mut of_settings =
        serde_json::json!([copy, setup, verify, test_paths, protected_paths, judges]);
    // Left out where they are not set, so that the hashes of version 0.1.0 still match.
    if !goal.replaces.is_empty() {
        of_goal = serde_json::json!([of_goal, goal.replaces]);
    }
    if settings.proof != ProofSettings::default() || !settings.junit.is_empty() {
        of_settings =
            serde_json::json!([of_settings, format!("{:?}", settings.proof), settings.junit]);
    }
    Definition {
        mark: goal.mark().to_owned(),
        goal_hash: sha256(of_goal.to_string()),
        settings_hash: sha256(of_settings.to_string()),
        edited: false,
    }
}

/// Keeps the account of the attempts in step with the machine, which has gone on to `stage`.
fn keep_in_step(details: &mut Details, outcome: &Outcome, stage: &Stage) {
    match (outcome, details.turns.history.last_mut()) {
        (Outcome::Verified(_), Some(attempt)) => attempt.verified = true,
        (Outcome::Vouched(_), _) => {
            (details.vouched, details.evidence.assessment) = (true, Default::default())
        }
        (Outcome::Renewed, _) if *stage == Stage::Pending => details.start_anew(),
        (_, attempt) if let Some(rejection) = outcome.rejection() => {
            if let Some(attempt) = attempt {
                (attempt.sent_back, attempt.caught) = (Some(rejection.at), rejection.sentences());
            }
            details.vouched = false;
        }
        _ => {}
    }
}
