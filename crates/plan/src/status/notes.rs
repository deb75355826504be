//! Where the scheduling rules flatter a plan.

use serde::Serialize;

use crate::lint::listed;
use crate::{ProjectFacts, Schedule, StepKind, StepStatus};

/// A reason to doubt the dates. It changes no verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Caveat {
    /// The reason, such as `plan:note:no-capacity`. Codes are stable; messages are not.
    pub code: &'static str,
    /// The steps concerned, in file order.
    pub steps: Vec<String>,
    /// The reason in words, with the first few steps.
    pub message: String,
}

impl Schedule<'_> {
    pub(super) fn notes(&self, critical_path: &[usize], facts: &ProjectFacts) -> Vec<Caveat> {
        let plan = self.engine.plan;
        let critical = self.marked(critical_path.iter().copied());
        let milestones =
            (0..plan.steps.len()).filter(|&it| plan.steps[it].kind == StepKind::Milestone);
        let awaited = self.marked(plan.graph.dependencies_first(milestones));
        let has_milestone = awaited.contains(&true);

        let unlimited = self.ids_where(|_, step| {
            let takes_hours = step.is_open() && !step.is_moment() && step.effort.is_some();
            takes_hours && step.people().any(|it| !plan.capacity.contains_key(it))
        });
        let blocked =
            self.ids_where(|at, it| critical[at] && matches!(it.status, StepStatus::Blocked(_)));
        let missed = self.ids_where(|_, step| {
            step.is_open() && step.window.is_some_and(|window| window.end < self.today)
        });
        let instant = self.ids_where(|_, it| {
            let has_length = it.effort.is_some() || it.lead.is_some() || it.window.is_some();
            it.is_open() && it.kind == StepKind::Work && !has_length
        });
        let loose = self.ids_where(|at, step| {
            has_milestone && step.is_open() && step.kind == StepKind::Work && !awaited[at]
        });
        let notes = [
            (
                "plan:note:no-capacity",
                "a person with no `capacity` in the header is assumed to have unlimited hours",
                unlimited,
            ),
            (
                "plan:note:blocked",
                "blocked and on the critical path, but scheduled as if it were not blocked",
                blocked,
            ),
            (
                "plan:note:window-passed",
                "still open though the window has passed",
                missed,
            ),
            (
                "plan:note:no-duration",
                "work with no `effort` or `lead` is assumed to need no time",
                instant,
            ),
            (
                "plan:note:not-awaited",
                "work that no milestone waits on does not count towards the finish",
                loose,
            ),
            (
                "plan:note:parked",
                "what is not under `## Steps` is not a step of the plan",
                plan.parked.clone(),
            ),
        ];
        let notes = notes.into_iter().filter(|(.., steps)| !steps.is_empty());
        let note = |(code, why, steps): (_, _, Vec<String>)| Caveat {
            code,
            message: format!("{why}: {}", listed(&steps, ", ")),
            steps,
        };
        let deadline = facts.doubt_about_deadline().map(|message| Caveat {
            code: "plan:note:deadline-unread",
            steps: Vec::new(),
            message,
        });
        deadline.into_iter().chain(notes.map(note)).collect()
    }

    fn marked(&self, steps: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut marks = vec![false; self.steps().len()];
        steps.into_iter().for_each(|at| marks[at] = true);
        marks
    }
}
