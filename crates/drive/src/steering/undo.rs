//! Taking a done step off the base, and noticing that a person has done so with git.

use waypost_foreman::config::Goal;
use waypost_foreman::{Error, Result};
use waypost_plan::{Step, StepKind, StepStatus};
use waypost_verify::finding::some;

use super::{Steered, Steering, refused};
use crate::steps;

impl Steering {
    /// Reverts the step on the base, if the rest passes without it. `observer` hears each check.
    pub fn undo(&self, id: &str, observer: &dyn Fn(&str)) -> Result<Steered> {
        if let Some(now) = self.once_pass_is_written(id)? {
            return now.undo(id, observer);
        }
        let step = self.step_to_change(id)?;
        let id = &step.id;
        if !steps::is_agent_step(step) || step.is_open() && steps::drive_may_change(step) {
            return Err(self.cannot(step, "undo"));
        }
        let mut writer = self.writer()?;
        writer
            .refuse_other_branch()
            .and_then(|()| self.drive.error.clone().map_or(Ok(()), Err))
            .map_err(Error::Refused)?;
        self.staying_without(id)?;
        let commit = self
            .foreman()
            .undo(id, &|| self.reopened()?.staying_without(id), observer)?;
        self.tell_foreman_of_reverts()?;
        writer.watch = crate::watch::PlanWatch::new(&self.reopened()?.drive);
        let why = format!("undone: it was reverted in {}", commit.short());
        writer
            .write_undone(id, &why)
            .and_then(|()| writer.write_note(&format!("{id} {why}")))
            .map_err(Error::Refused)?;
        let steered = self.conclude(
            id,
            format!(
                "{id} is undone by {}. It is not done again unless you retry it.",
                commit.short()
            ),
        )?;
        Ok(Steered {
            commit: Some(commit),
            ..steered
        })
    }

    /// Marks the steps that a person has reverted since the last drive, so that nothing is passed on them.
    pub(super) fn write_reverts(&self) -> Result<()> {
        let reverted = self.reverted()?;
        if !reverted.is_empty() {
            self.tell_foreman_of_reverts()?;
        }
        reverted
            .iter()
            .try_for_each(|(id, why)| self.writer()?.write_undone(id, why).map_err(Error::Refused))
    }

    /// One that is at work notices them by itself.
    fn tell_foreman_of_reverts(&self) -> Result<()> {
        if !self.foreman().is_at_work()
            && let Ok(mut shift) = self.foreman().begin()
        {
            shift.notice_reverts()?;
        }
        Ok(())
    }

    /// The other done steps. None of them may depend on `id`.
    fn staying_without(&self, id: &str) -> Result<Vec<Goal>> {
        let plan = &self.drive.plan.plan;
        let is_done = |step: &&Step| matches!(step.status, StepStatus::Done(_));
        let behind = plan.behind([id], |_| false);
        let dependents: Vec<_> = behind
            .iter()
            .copied()
            .filter(is_done)
            .filter(|it| it.kind != StepKind::Milestone)
            .collect();
        if let Some(last) = dependents.last() {
            let is_only_parent =
                !last.parts.is_empty() && !self.foreman().history()?.has_landed(&last.id);
            let words = match steps::is_agent_step(last) && !is_only_parent {
                true => format!("undo {}", last.id),
                false => format!("plan set {} status=todo", last.id),
            };
            let ids: Vec<_> = dependents.iter().map(|it| it.id.clone()).collect();
            return Err(refused(
                format!(
                    "{id} was not undone, because done steps depend on it: {}",
                    some(&ids)
                ),
                format!(
                    "take those back first, such as with `{}`",
                    self.drive.command(words)
                ),
            ));
        }
        let landed = self.landed_unrecorded()?;
        let has_landed = |step: &&&Step| landed.iter().any(|it| it.id.as_str() == step.id);
        if let Some(Step { id: later, .. }) = behind.iter().rfind(has_landed) {
            return Err(refused(
                format!("{id} was not undone, because {later} depends on it and is on the base"),
                format!(
                    "take that back first with `{}`, in a clone whose plan has it as done",
                    self.drive.command(format_args!("undo {later}"))
                ),
            ));
        }
        let mut staying =
            steps::done_elsewhere(&self.drive.location.name, plan, &self.drive.evidence, &[]);
        staying.extend(landed);
        staying.retain(|goal| goal.id.as_str() != id);
        Ok(staying)
    }

    /// The steps that are on the base though this plan has them open, as another clone's are.
    fn landed_unrecorded(&self) -> Result<Vec<Goal>> {
        let (drive, history) = (&self.drive, self.foreman().history()?);
        let all = drive.plan.plan.steps().iter();
        let open = all.filter(|it| it.is_open() && !steps::is_undone(it));
        let goals = open.filter_map(|step| {
            steps::goal(&drive.location.name, step, drive.evidence.round_of(step)).ok()
        });
        let has_landed =
            |goal: &Goal| (goal.mark.as_deref()).is_some_and(|it| history.has_landed_as(it));
        Ok(goals.filter(has_landed).collect())
    }
}
