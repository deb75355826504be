//! What a drive has written of its steps' statuses, by which it tells its own edits from those of others.

use std::collections::{BTreeMap, HashMap, HashSet};

use waypost_core::Problem;
use waypost_plan::edit::StepEdits;
use waypost_plan::{Plan, Step, StepStatus};

use crate::steps;

#[derive(Debug, Default)]
pub(crate) struct WrittenStatuses {
    /// The status that each step had when it was first changed here, and has now.
    changes: BTreeMap<String, (StepStatus, StepStatus)>,
    /// The steps whose effort was written here.
    pub(crate) measured: HashSet<String>,
    /// The open steps whose status another drive has written since. Writing it back would never end.
    pub(crate) overruled: HashSet<String>,
}

impl WrittenStatuses {
    pub(crate) fn of(&self, id: &str) -> Option<&StepStatus> {
        self.changes.get(id).map(|(_, now)| now)
    }

    pub(crate) fn set(
        &mut self,
        edits: &mut StepEdits<'_>,
        step: &Step,
        status: StepStatus,
    ) -> Result<(), Problem> {
        if step.status != status {
            edits.set_fields(&step.id, &[("status", &status.to_string())])?;
        }
        self.changes
            .entry(step.id.clone())
            .or_insert((step.status.clone(), step.status.clone()))
            .1 = status;
        Ok(())
    }

    /// Forgets what the edit from `earlier` to `plan` has replaced, and returns the steps that it set
    /// back to `todo`. If the plan `is_shared`, the edit may be another drive's.
    pub(crate) fn follow(&mut self, earlier: &Plan, plan: &Plan, is_shared: bool) -> Vec<String> {
        let was = HashMap::<_, _>::from_iter(earlier.steps().iter().map(|it| (&it.id, &it.status)));
        let mut set_back = Vec::new();
        for step in plan.steps() {
            let written = self.of(&step.id);
            if step.status == StepStatus::Todo
                && matches!(
                    written.or(was.get(&step.id).copied()),
                    Some(StepStatus::Blocked(_) | StepStatus::Skipped)
                )
            {
                set_back.push(step.id.clone());
            }
            if written.is_some_and(|written| *written != step.status) {
                self.changes.remove(&step.id);
                if is_shared && step.status != StepStatus::Todo && steps::drive_may_change(step) {
                    self.overruled.insert(step.id.clone());
                }
            }
        }
        set_back
    }

    /// An editor that had the plan open saves it without what was written since. Such a step lacks its
    /// measured effort too, which tells it from one that a person has set back.
    pub(crate) fn restore_what_a_stale_save_lost(&self, plan: &mut Plan) {
        for step in plan.steps_mut() {
            if step.status == StepStatus::Todo
                && self.measured.contains(&step.id)
                && !steps::is_measured(step)
                && matches!(self.of(&step.id), Some(StepStatus::Done(_)))
            {
                step.status = StepStatus::Doing;
            }
        }
    }

    /// Each step, with its new status, that has changed since [`Self::mark_as_told`].
    pub(crate) fn untold(&self) -> Vec<String> {
        let changed = self
            .changes
            .iter()
            .filter(|(_, (before, now))| before != now);
        Vec::from_iter(changed.map(|(id, (_, now))| format!("{id} {}", now.word())))
    }

    pub(crate) fn mark_as_told(&mut self) {
        self.changes
            .values_mut()
            .for_each(|(before, now)| before.clone_from(now));
    }
}
