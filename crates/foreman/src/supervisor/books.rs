//! The one place where an outcome becomes state: decided by the machine, saved, logged and told.

use waypost_core::file;
use waypost_core::text::sha256;
use waypost_report::{Event, EventLog};

use super::{News, Observer, Subject, aloud, events, mail};
use crate::config::{Goal, Permissions, Settings};
use crate::effects::{Halt, Task};
use crate::engine::Engine;
use crate::machine::{Checkpoint, Fault, Outcome, Policy, Progress, Stage};
use crate::store::{Dossier, Inbox, Message, Record, State, Store};
use crate::{Foreman, Proof, Result, Standing};

pub(super) struct Books<'f> {
    foreman: &'f Foreman,
    policy: Policy,
    /// The hash of the settings that work is judged by.
    rules: String,
    pub(super) store: Store,
    events: EventLog,
}

impl<'f> Books<'f> {
    pub(super) fn new(foreman: &'f Foreman, store: Store) -> Self {
        let events = EventLog::in_folder(&foreman.assignment.layout().run());
        Self {
            foreman,
            policy: foreman.policy(),
            rules: rules(&foreman.assignment.settings),
            store,
            events,
        }
    }

    pub(super) fn state(&self) -> &State {
        &self.store.state
    }

    pub(super) fn record(&self, goal: &Goal) -> &Record {
        self.state().record(&goal.id)
    }

    pub(super) fn standing(&self, goal: &Goal) -> Standing {
        Standing::of(&self.foreman.assignment, goal, self.record(goal))
    }

    pub(super) fn log(&self, kind: &str, fill: impl FnOnce(Event) -> Event) -> Result<()> {
        Ok(self
            .events
            .append(&fill(Event::new(self.foreman.clock.now(), kind)))?)
    }

    /// A remark that also goes into the report.
    pub(super) fn notice(&mut self, text: String, observer: &mut Observer<'_>) -> Result<()> {
        observer(News::Notice(&text));
        self.log("run.notice", |event| event.with_message(&text))?;
        self.store.state.run.notices.push(text);
        Ok(())
    }

    pub(super) fn take_notices(
        &mut self,
        engine: &Engine,
        observer: &mut Observer<'_>,
    ) -> Result<()> {
        let notices = std::mem::take(&mut *engine.notices());
        notices
            .into_iter()
            .try_for_each(|text| self.notice(text, observer))
    }

    pub(super) fn announce(&self, goal: &Goal, observer: &mut Observer<'_>) {
        observer(News::Started {
            goal: &self.standing(goal),
            activity: self.record(goal).progress.stage.activity(),
        });
    }

    /// Applies a word that came with no effect. Says whether it fitted the goal's stage.
    pub(super) fn tell(
        &mut self,
        goal: &Goal,
        outcome: Outcome,
        observer: &mut Observer<'_>,
    ) -> Result<bool> {
        self.enter(
            goal,
            self.record(goal).dossier.clone(),
            Some(outcome),
            observer,
        )
    }

    /// Saves what an effect learnt and what came of it. An interrupted one has no outcome.
    pub(super) fn enter(
        &mut self,
        goal: &Goal,
        mut dossier: Dossier,
        outcome: Option<Outcome>,
        observer: &mut Observer<'_>,
    ) -> Result<bool> {
        let before = self.record(goal).progress.clone();
        let next = outcome
            .and_then(|outcome| Some((before.after(outcome.clone(), self.policy)?, outcome)));
        let Some((progress, outcome)) = next else {
            self.store.save(
                &goal.id,
                Record {
                    progress: before,
                    dossier,
                },
            )?;
            return Ok(false);
        };
        file(&mut dossier, &outcome, &progress);
        if dossier.definition.is_empty() || outcome == Outcome::Renewed {
            (dossier.mark, dossier.definition) = (goal.mark().to_owned(), definition(goal));
            dossier.rules.clone_from(&self.rules);
        }
        self.store.save(&goal.id, Record { progress, dossier })?;

        let (record, standing) = (self.record(goal), self.standing(goal));
        let has_stopped = before.can_move() && !record.progress.can_move();
        for (kind, message) in events::of(
            &outcome,
            &standing,
            has_stopped || record.progress.is_passed(),
        ) {
            let event = Event::new(self.foreman.clock.now(), kind).with("goal", goal.id.as_str());
            self.events
                .append(&event.with_message(format!("{}{message}", goal.id)))?;
        }
        if let Outcome::Rejected(rejection)
        | Outcome::Conflicted(rejection)
        | Outcome::Refused(rejection) = &outcome
        {
            let said = record
                .dossier
                .history
                .last()
                .map(|attempt| attempt.said.as_str());
            let said = said.filter(|said| !said.is_empty() && rejection.at == Checkpoint::Gate);
            let output = rejection.faults.iter().find_map(|fault| match fault {
                Fault::Check { output, .. } | Fault::Hook { output, .. } => Some(output.as_str()),
                _ => None,
            });
            observer(News::SentBack {
                goal: &standing,
                verdict: rejection.at.verdict(),
                said,
                output,
            });
        }
        if record.progress.is_passed() {
            observer(News::Passed(&standing, &Proof::of(goal, record)));
        } else if has_stopped || record.progress.is_failed() {
            observer(News::Stopped(&standing));
        }
        Ok(true)
    }

    /// Notices the goals that were edited since the last shift, or are to be done anew.
    pub(super) fn review_goals(&mut self) -> Result<()> {
        for goal in self.foreman.assignment.goals.iter() {
            let record = self.record(goal);
            let is_edited = !record.dossier.definition.is_empty()
                && record.dossier.definition != definition(goal);
            if is_edited {
                self.log("goal.edited", |event| {
                    event
                        .with("goal", goal.id.as_str())
                        .with_message(goal.id.as_str())
                })?;
            }
            let has_new_rules =
                !record.dossier.rules.is_empty() && record.dossier.rules != self.rules;
            let Progress { stage, hold, .. } = record.progress.clone();
            let dossier = || Dossier {
                edited: record.dossier.edited || is_edited,
                definition: definition(goal),
                rules: self.rules.clone(),
                ..record.dossier.clone()
            };
            if mail::is_renewed(goal, record) {
                self.enter(goal, dossier(), Some(Outcome::Renewed), &mut |_| {})?;
            } else if is_edited || has_new_rules {
                // What was verified by the old text or settings must meet the new ones.
                if stage.has_open_work() && !matches!(stage, Stage::Landing { .. }) {
                    let dossier = dossier();
                    if hold.is_some() {
                        self.tell(goal, Outcome::Resumed, &mut |_| {})?;
                    }
                    self.enter(goal, dossier, Some(Outcome::Changed), &mut |_| {})?;
                } else {
                    self.enter(goal, dossier(), None, &mut |_| {})?;
                }
            }
        }
        Ok(())
    }

    /// Delivers what people have said, but for goals that `is_busy`, which get theirs later.
    pub(super) fn read_mail(
        &mut self,
        engine: &Engine,
        is_busy: impl Fn(&Goal) -> bool,
        observer: &mut Observer<'_>,
    ) -> Result<()> {
        let foreman = self.foreman;
        for (path, letter) in Inbox::of(&engine.layout).letters()? {
            let goal = foreman.goal(letter.goal.as_str()).ok();
            if goal.is_some_and(&is_busy) {
                continue;
            }
            if let Some(goal) = goal {
                self.deliver(engine, goal, &letter.message, observer)?;
            }
            file::remove(&path)?;
        }
        Ok(())
    }

    fn deliver(
        &mut self,
        engine: &Engine,
        goal: &Goal,
        message: &Message,
        observer: &mut Observer<'_>,
    ) -> Result<()> {
        let (
            Record {
                progress,
                mut dossier,
            },
            outcome,
        ) = (self.record(goal).clone(), mail::outcome(message));
        if let Message::Review(review) = message
            && progress.after(outcome.clone(), self.policy).is_some()
        {
            let recorded = aloud(Subject::Goal(&goal.id), observer, |voice| {
                Task {
                    engine,
                    voice,
                    goal,
                    progress: &progress,
                    dossier: &mut dossier,
                }
                .record_review(review)
            });
            if let Err(Halt::Hold(hold)) = recorded {
                self.notice(
                    format!(
                        "The review of {} counts, but is not on its pull request: {}",
                        goal.id, hold.detail
                    ),
                    observer,
                )?;
            }
        }
        if !self.enter(goal, dossier, Some(outcome), observer)? {
            let status = self.standing(goal).status;
            self.notice(
                format!(
                    "A person's word on {} came too late: it is {status}.",
                    goal.id
                ),
                observer,
            )?;
        }
        Ok(())
    }
}

/// What decides whether the work is right. Its place in the queue does not.
fn definition(goal: &Goal) -> String {
    let Goal {
        title,
        description,
        sources,
        acceptance,
        verify,
        allowed_paths,
        deliverables,
        may_change_tests,
        ..
    } = goal;
    sha256(
        serde_json::json!([
            title,
            description,
            sources,
            acceptance,
            verify,
            allowed_paths,
            deliverables,
            may_change_tests
        ])
        .to_string(),
    )
}

fn rules(settings: &Settings) -> String {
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
    sha256(
        serde_json::json!([copy, setup, verify, test_paths, protected_paths, judges]).to_string(),
    )
}

/// Keeps the dossier's account of the attempts in step with the machine.
fn file(dossier: &mut Dossier, outcome: &Outcome, progress: &Progress) {
    dossier.watched &= progress.can_move();
    match (outcome, dossier.history.last_mut()) {
        (Outcome::Verified(_), Some(attempt)) => attempt.verified = true,
        (
            Outcome::Rejected(rejection)
            | Outcome::Conflicted(rejection)
            | Outcome::Refused(rejection),
            attempt,
        ) => {
            if let Some(attempt) = attempt {
                attempt.sent_back = Some(rejection.at);
                attempt.caught = rejection.sentences();
            }
            (dossier.vouched, dossier.watched) = (false, false);
        }
        (Outcome::Vouched(_), _) => dossier.vouched = true,
        (Outcome::Renewed, _) if progress.stage == Stage::Pending => {
            let Dossier {
                turns,
                reviews_held,
                trespass,
                ..
            } = std::mem::take(dossier);
            *dossier = Dossier {
                turns,
                reviews_held,
                trespass,
                ..Dossier::default()
            };
        }
        _ => {}
    }
}
