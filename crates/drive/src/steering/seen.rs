//! A name for what an approval would be about, which a page shows and hands back.

use std::cell::LazyCell;
use std::collections::HashSet;

use camino::Utf8PathBuf;
use waypost_core::text::sha256;
use waypost_foreman::Result;
use waypost_foreman::steering::{History, Insight};
use waypost_ops::HeldEdit;
use waypost_plan::{Plan, Step};

use super::{Diff, Steering};
use crate::steps;

/// A step's change, for a person to judge.
#[derive(Clone, Debug)]
pub struct Change {
    /// None without git.
    pub diff: Option<Diff>,
    /// The paths in it that are tests, or decide how tests run.
    pub harness: HashSet<String>,
    /// What to hand to [`Steering::approve_seen`], if the step waits for an approval.
    pub work: Option<String>,
    /// The working copy, while the diff is of work that has not landed.
    pub folder: Option<Utf8PathBuf>,
}

impl Steering {
    /// The step's change. Unlike [`Steering::diff`], it writes nothing down. Only if this is
    /// [`Steering::frozen`] are the diff and its `work` sure to agree.
    pub fn change(&self, id: &str) -> Result<Change> {
        let step = self.step(id)?;
        let insight = self.insight(step)?;
        let history = self.drive.repo.as_ref().map(|_| self.foreman().history());
        let history = history.transpose()?;
        let diff = history.as_ref().map(|it| self.diff_in(step, it));
        let diff = diff.transpose()?;
        let paths = diff.iter().flat_map(|it| &it.files).map(|it| &*it.path);
        Ok(Change {
            harness: self.foreman().harness_among(paths)?,
            work: self.up_for_approval(step, &insight, || history.as_ref()),
            folder: history.and(self.standing(step)).and_then(|it| it.worktree),
            diff,
        })
    }

    /// The `work` of the step's [`Change`], without the cost of its diff.
    pub fn work(&self, id: &str) -> Result<Option<String>> {
        let step = self.step(id)?;
        let history = LazyCell::new(|| self.foreman().history().ok());
        Ok(self.up_for_approval(step, &self.insight(step)?, || history.as_ref()))
    }

    pub(super) fn held_edit(&self, step: &Step) -> Option<&HeldEdit> {
        self.drive.held.iter().find(|edit| edit.step == step.id)
    }

    /// The edit, the commit or, for a person's step that is due, its words and what has landed for it.
    pub(super) fn up_for_approval<'h>(
        &self,
        step: &Step,
        insight: &Insight,
        history: impl FnOnce() -> Option<&'h History>,
    ) -> Option<String> {
        if let Some(edit) = self.held_edit(step) {
            let edited = Plan::parse(&self.drive.plan.text);
            let terms = edited
                .step(&step.id)
                .map(|it| (&it.after, &it.verify, &it.paths, &it.produces, &it.replaces));
            return Some(sha256(format!("{} {terms:?}", edit.what)));
        } else if steps::is_agent_step(step) {
            // While a reviewing agent has it, it does not wait for a person.
            let work = insight
                .up_for_approval
                .as_ref()
                .filter(|_| !insight.is_moving);
            return work.map(ToString::to_string);
        }
        let plan = &self.drive.plan.plan;
        // Between drives, a milestone may still be open though all before it is done.
        let is_in_the_way = |earlier: &Step| {
            earlier.is_open()
                && (!steps::is_automatic_milestone(earlier)
                    || plan
                        .since_last_gate(earlier)
                        .iter()
                        .any(|it| it.is_open() && !steps::is_automatic_milestone(it)))
        };
        let mut before = step.after.iter().filter_map(|id| plan.step(id));
        if !step.is_open() || before.any(is_in_the_way) {
            return None;
        }
        let ids = Vec::from_iter(plan.since_last_gate(step).iter().map(|it| it.id.as_str()));
        let commits = history().map(|it| it.landed_commits(&ids));
        let words = (&step.title, &step.description, &step.done_when);
        Some(sha256(format!("{words:?} {ids:?} {commits:?}")))
    }
}
