//! A person's yes, which counts only for the work that they have seen.

use waypost_core::text::sha256;
use waypost_foreman::{Error, GoalStatus, Result};
use waypost_git::Oid;
use waypost_plan::StepKind;

use super::{Steered, Steering, refused, shown};
use crate::steps;

impl Steering {
    /// Approves whatever of the step waits for a yes. `by` may be empty, but not for a gate.
    pub fn approve(&self, id: &str, by: &str) -> Result<Steered> {
        self.approve_if(id, by, None)
    }

    /// The same, but only if what waits is still the `work` of a [`Change`](super::Change) or a
    /// [`Need`](super::Need). It needs a name, and a plan without errors: what a broken plan says
    /// of a step cannot be shown for sure.
    pub fn approve_seen(&self, id: &str, by: &str, work: &str) -> Result<Steered> {
        if by.trim().is_empty() {
            return Err(refused("an approval needs a name", "say who approves"));
        } else if let Some(error) = &self.drive.error {
            return Err(refused(
                format!("the plan has an error: {error}"),
                "fix the plan, and then approve",
            ));
        }
        self.approve_if(id, by, Some(work))
    }

    fn approve_if(&self, id: &str, by: &str, seen: Option<&str>) -> Result<Steered> {
        self.step_to_change(id)?;
        self.write_reverts()?;
        let now = &self.reopened()?;
        now.approve_now(id, by.trim(), seen)
    }

    fn approve_now(&self, id: &str, by: &str, seen: Option<&str>) -> Result<Steered> {
        let (step, drive) = (self.step(id)?, &self.drive);
        let (id, insight) = (&step.id, self.insight(step)?);
        if let Some(seen) = seen {
            let history = self.foreman().history().ok();
            let due = self.up_for_approval(step, &insight, || history.as_ref());
            if due.as_deref() != Some(seen) {
                return Err(changed_since_shown(id, "look at it again"));
            }
            // What `diff` showed earlier no longer counts.
            shown::note(&drive.location, id, None)?;
        }
        if let Some(edit) = self.held_edit(step) {
            waypost_ops::approve_edit(&drive.location.folder, drive.clock.today(), by, id)
                .map_err(Error::Refused)?;
            return self.conclude(
                id,
                format!("The edit to {id} is approved: it {}.", edit.what),
            );
        } else if !steps::is_agent_step(step) {
            let landed = self
                .foreman()
                .history()
                .ok()
                .map(|history| self.landed_for(step, &history))
                .transpose()?;
            landed
                .and_then(|diff| sha256(diff).parse().ok())
                .map_or(Ok(()), |work| self.refuse_unseen(id, &work))?;
            self.edit(|editor, text| editor.by(by).done(text, id, None))?;
            shown::note(&drive.location, id, None)?;
            return self.conclude(
                id,
                format!(
                    "{id} is {}.",
                    if step.kind == StepKind::Gate {
                        "passed"
                    } else {
                        "done"
                    }
                ),
            );
        }
        let work = insight
            .up_for_approval
            .ok_or_else(|| self.cannot(step, "approve"))?;
        self.refuse_unseen(id, &work)?;
        let goal = drive.foreman.approve(id, &work, by)?;
        shown::note(&drive.location, id, None)?;
        let message = match goal.status {
            _ if insight.proposed_checks.is_some() => {
                format!("The tester's checks for {id} are approved, so its work can begin.")
            }
            GoalStatus::Verifying => format!(
                "The changes that {id} makes to tests are accepted. It lands once the rest is checked."
            ),
            _ => format!("{id} is approved, as {}.", work.short()),
        };
        self.conclude(id, message)
    }

    fn refuse_unseen(&self, id: &str, work: &Oid) -> Result<()> {
        match shown::is_other_than(&self.drive.location, id, work)? {
            true => Err(changed_since_shown(
                id,
                format!(
                    "look at it again: `{}`",
                    self.drive.command(format_args!("diff {id}"))
                ),
            )),
            false => Ok(()),
        }
    }
}

fn changed_since_shown(id: &str, advice: impl std::fmt::Display) -> Error {
    refused(
        format!("the work of {id} has changed since it was shown"),
        advice,
    )
}
