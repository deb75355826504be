//! A person's no, answer, retry and stop, and what every command does before and after.

use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_core::{Problem, file};
use waypost_foreman::agent::ReviewVerdict;
use waypost_foreman::{Error, GoalStatus, Result};
use waypost_git::Oid;
use waypost_plan::edit::{Edited, Editor};
use waypost_plan::{Step, StepKind, StepStatus};

use super::{Holder, Steering, refused};
use crate::plan_writer::PlanWriter;
use crate::{NextAction, steps};

/// How long a drive gets to end an agent, which is given time to leave by itself first.
const STOP_PATIENCE: Duration = Duration::from_secs(30);

/// What a command did.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Steered {
    /// The step's id.
    pub step: String,
    /// Its status in the plan afterwards.
    pub status: &'static str,
    /// What happened, as a sentence.
    pub message: String,
    /// The step that a rejection added.
    pub follow_up: Option<String>,
    /// The revert that an undo landed.
    pub commit: Option<Oid>,
    /// Where the work of a stopped step is.
    pub folder: Option<Utf8PathBuf>,
    /// Whether a drive is running, and so takes it from here.
    pub driving: bool,
    /// Who must do what next.
    pub next: Vec<NextAction>,
}

impl Steering {
    /// Asks for changes: to work that is up for review, or in a new step.
    pub fn reject(&self, id: &str, comment: &str, by: &str) -> Result<Steered> {
        if let Some(now) = self.once_pass_is_written(id)? {
            return now.reject(id, comment, by);
        }
        let (step, comment) = (self.step_to_change(id)?, said(comment)?);
        let id = &step.id;
        if self.held_edit(step).is_some() {
            return Err(refused(
                format!("{id} has an edit that waits for approval"),
                "take that back in PLAN.md first, or approve it",
            ));
        } else if step.kind == StepKind::Gate
            || steps::is_agent_step(step) && matches!(step.status, StepStatus::Done(_))
        {
            let added = self
                .edit(|editor, text| editor.by(by).follow_up(text, id, comment))?
                .step;
            let steered = self.conclude(id, format!("{added} is added to the plan, with your comment. It has no `verify` of its own yet."))?;
            return Ok(Steered {
                follow_up: Some(added),
                ..steered
            });
        } else if !self
            .standing(step)
            .is_some_and(|goal| matches!(goal.status, GoalStatus::InReview | GoalStatus::Merging))
        {
            return self.tell(step, comment, "reject");
        }
        let whom = if self.insight(step)?.proposed_checks.is_some() {
            "tester"
        } else {
            "agent"
        };
        // What a person asks for is new work, whatever the old has cost.
        if self
            .foreman()
            .review(id, ReviewVerdict::ChangesRequested, comment)?
            .status
            == GoalStatus::Failed
        {
            self.foreman().retry(id)?;
        }
        self.conclude(
            id,
            format!("{id} goes back to its {whom}, with your comment."),
        )
    }

    /// Answers the step's question.
    pub fn answer(&self, id: &str, text: &str) -> Result<Steered> {
        let step = self.step_to_change(id)?;
        self.tell(step, said(text)?, "answer")
    }

    /// The same, unless the agent now asks something else than `question`.
    #[doc(hidden)]
    pub fn answer_seen(&self, id: &str, text: &str, question: &str) -> Result<Steered> {
        let asked = self.insight(self.step(id)?)?.question;
        if asked.is_some_and(|it| !it.split_whitespace().eq(question.split_whitespace())) {
            return Err(refused(
                format!("{id} now has another question"),
                "close this, and read the new one",
            ));
        }
        self.answer(id, text)
    }

    /// Gives the step's agent `text` in its next turn, if it is sure to have one.
    fn tell(&self, step: &Step, text: &str, verb: &str) -> Result<Steered> {
        let (id, foreman) = (&step.id, self.foreman());
        let goal = self
            .standing(step)
            .filter(|_| !self.is_taken_elsewhere(step));
        let goal = goal.ok_or_else(|| self.cannot(step, verb))?;
        match foreman.answer(id, text) {
            Err(Error::Refused(_)) if goal.status == GoalStatus::Failed => {
                foreman.add_to_next_turn(id, text)?;
                foreman.retry(id)?;
            }
            Err(Error::Refused(_))
                if self.insight(step)?.is_before_turn
                    && (!foreman.is_at_work() || goal.detail.is_some()) =>
            {
                foreman.add_to_next_turn(id, text)?
            }
            Err(Error::Refused(_)) => return Err(self.cannot(step, verb)),
            other => drop(other?),
        }
        self.conclude(
            id,
            format!("The agent of {id} gets your words in its next turn."),
        )
    }

    /// Releases a step that was stopped, blocked or undone, and gives a failed one fresh attempts.
    pub fn retry(&self, id: &str) -> Result<Steered> {
        let step = self.step_to_change(id)?;
        let (id, history) = (&step.id, self.foreman().history().ok());
        let is_reverted = history
            .as_ref()
            .is_some_and(|it| it.revert_of(id).is_some());
        let is_stopped = steps::is_stopped_by_person(step);
        let goal = self
            .standing(step)
            .filter(|goal| goal.status != GoalStatus::Passed);
        if !(is_stopped || is_reverted && goal.is_none()) {
            goal.filter(|goal| {
                matches!(goal.status, GoalStatus::Failed | GoalStatus::Blocked) || goal.waiting
            })
            .filter(|_| !self.is_taken_elsewhere(step))
            .ok_or_else(|| self.cannot(step, "retry"))?;
            self.foreman().retry(id)?;
            return self.conclude(
                id,
                format!("{id} has fresh attempts, and goes on from what is in its folder."),
            );
        }
        let goes_on = match goal {
            Some(_) => !self.insight(step)?.is_undone,
            None => history.is_some_and(|it| it.has_landed(id)),
        };

        // `todo` starts a new round of a step that has passed before.
        self.set_status(id, if goes_on { "doing" } else { "todo" })?;
        // A step that is not stuck is refused, and needs none.
        let _ = self.reopened()?.foreman().retry(id);
        self.conclude(
            id,
            if goes_on {
                format!("{id} goes on from what is in its folder.")
            } else {
                format!("{id} is open again.")
            },
        )
    }

    /// Blocks the step, and returns once its agent has ended.
    pub fn stop(&self, id: &str) -> Result<Steered> {
        let step = self.step_to_change(id)?;
        let (id, foreman) = (&step.id, self.foreman());
        if !steps::is_agent_step(step) || !step.is_open() {
            return Err(self.cannot(step, "stop"));
        }
        if steps::drive_may_change(step) {
            self.set_status(id, "blocked: stopped by a person")?;
        }
        let (started, cancel) = (Instant::now(), self.drive.launcher.cancel());
        while foreman.is_at_work() && self.insight(step)?.is_moving {
            if cancel.is_requested() {
                return Err(Error::Interrupted);
            }
            if started.elapsed() > STOP_PATIENCE {
                return Err(refused(
                    format!("{id} is marked blocked, but the drive has not stopped it yet"),
                    "it is finishing a merge, or follows another branch's plan; Ctrl-C there ends everything",
                ));
            }
            cancel.sleep(Duration::from_millis(100));
        }
        let now = self.reopened()?;
        if !foreman.is_at_work() {
            // This ends an agent that a killed drive has left behind.
            drop(now.foreman().begin());
        }
        let folder = now.standing(now.step(id)?).and_then(|goal| goal.worktree);
        let message = match &folder {
            _ if self.foreman().history().is_ok_and(|it| it.has_landed(id)) => format!(
                "{id} is blocked, but its work has landed already. `{}` takes it back.",
                self.drive.command(format_args!("undo {id}"))
            ),
            _ if let Some(holder) = self.holder_elsewhere(step) => format!(
                "{id} is blocked in this clone, but {}. The stop counts there once you commit and push the plan.",
                holder.sentence()
            ),
            None if self.drive.shared_remote().is_some() => format!(
                "{id} is blocked. No work on it had begun here. The stop counts in other clones once you commit and push the plan."
            ),
            Some(_) => format!("{id} is stopped, and its work is kept."),
            None => format!("{id} is blocked. No work on it had begun."),
        };
        Ok(Steered {
            folder,
            ..self.conclude(id, message)?
        })
    }

    /// The project as it is with the step marked done, if that has passed and the plan does not say so
    /// yet. A drive may be about to write it, or may have been killed first.
    pub(super) fn once_pass_is_written(&self, id: &str) -> Result<Option<Self>> {
        let (step, since) = (self.step_to_change(id)?, Instant::now());
        let has_passed = || {
            self.standing(step)
                .is_some_and(|it| it.status == GoalStatus::Passed)
        };
        if !(step.is_open() && steps::drive_may_change(step) && has_passed()) {
            return Ok(None);
        }
        loop {
            let is_last_look = !self.foreman().is_at_work() || since.elapsed() > STOP_PATIENCE;
            self.write_records()?;
            let now = self.reopened()?;
            if !now.step(id)?.is_open() {
                return Ok(Some(now));
            } else if is_last_look {
                return Ok(None);
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    /// Brings the milestones and the next action up to date, unless a drive does that.
    fn write_records(&self) -> Result<()> {
        if self.foreman().is_at_work() || self.drive.error.is_some() {
            return Ok(());
        }
        let mut writer = self.writer()?;
        // The next drive writes, or reports, what cannot be written now.
        let _ = writer
            .sync_with_foreman()?
            .and_then(|()| writer.write_next_action());
        Ok(())
    }

    /// Brings only the next action up to date, if a drive has written the one that stands.
    pub fn write_next_action(&self) -> Result<()> {
        let state = file::optional(file::read(&self.drive.location.folder.state_path()))?
            .unwrap_or_default();
        if self.foreman().is_at_work()
            || self.drive.error.is_some()
            || !state.contains(" (`waypost ")
        {
            return Ok(());
        }
        let mut writer = self.writer()?;
        writer.know(self.foreman().status()?);
        writer.write_next_action().map_err(Error::Refused)
    }

    pub(super) fn writer(&self) -> Result<PlanWriter> {
        Ok(PlanWriter::new(
            self.drive.clone(),
            self.foreman().base_branch()?.as_deref(),
        ))
    }

    pub(super) fn step_to_change(&self, id: &str) -> Result<&Step> {
        self.foreman().refuse_agents()?;
        self.step(id)
    }

    pub(super) fn edit(
        &self,
        change: impl FnOnce(Editor<'_>, &str) -> std::result::Result<Edited, Problem>,
    ) -> Result<Edited> {
        waypost_ops::edit_plan(
            &self.drive.location.folder,
            self.drive.clock.today(),
            None,
            change,
        )
        .map_err(Error::Refused)
    }

    fn set_status(&self, id: &str, status: &str) -> Result<()> {
        self.edit(|editor, text| editor.set(text, id, &[("status", status)]))
            .map(drop)
    }

    /// The other clone that has the open step. If the remote does not answer, the last news counts.
    fn holder_elsewhere(&self, step: &Step) -> Option<Holder> {
        if !steps::is_agent_step(step) || !step.is_open() {
            return None;
        }
        let mut now = Self {
            drive: self.drive.clone(),
        };
        let _ = now.fetch_claims();
        now.drive.held_by_another(&step.id).cloned()
    }

    /// The remote is asked only if that was so when it was asked last.
    fn is_taken_elsewhere(&self, step: &Step) -> bool {
        self.drive.held_by_another(&step.id).is_some() && self.holder_elsewhere(step).is_some()
    }

    pub(super) fn cannot(&self, step: &Step, verb: &str) -> Error {
        if let Some(holder) = self.holder_elsewhere(step) {
            return refused(
                format!(
                    "{} has nothing to {verb} in this clone: {}",
                    step.id,
                    holder.sentence()
                ),
                "give the command in that clone",
            );
        }
        let goal = self.standing(step).filter(|_| step.is_open());
        let state = goal.as_ref().map_or(step.status.word().to_owned(), |goal| {
            goal.status.to_string()
        });
        let state = if steps::is_agent_step(step) {
            state
        } else {
            format!("not the agent's step (it is {state})")
        };
        let next = goal
            .filter(|goal| goal.detail.is_some())
            .and_then(|goal| goal.next)
            .unwrap_or_else(|| self.drive.command("status"));
        refused(
            format!("{} is {state}, so there is nothing to {verb}", step.id),
            format!("see `{next}`"),
        )
    }

    pub(super) fn conclude(&self, id: &str, message: String) -> Result<Steered> {
        self.reopened()?.write_records()?;
        let now = self.reopened()?;
        let overview = now.overview()?;
        Ok(Steered {
            step: id.to_owned(),
            status: now.step(id)?.status.word(),
            message,
            follow_up: None,
            commit: None,
            folder: None,
            driving: overview.driving,
            next: overview.next,
        })
    }
}

fn said(text: &str) -> Result<&str> {
    Some(text.trim())
        .filter(|text| !text.is_empty())
        .ok_or_else(|| {
            Error::Unusable(vec![
                Problem::new("--text is empty").with_advice("say what the agent should do"),
            ])
        })
}
