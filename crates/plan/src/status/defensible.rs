//! The seven things that must hold before a plan's date is promised to anyone.

use serde::Serialize;

use crate::{Actor, PlanVerdict, ProjectFacts, Schedule, Step, StepKind};

/// The defensible test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Defensible {
    /// Whether every condition holds.
    pub ok: bool,
    /// The seven conditions, always in the same order.
    pub conditions: Vec<Condition>,
}

/// One condition of the defensible test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Condition {
    /// What must hold.
    pub condition: &'static str,
    /// Whether it does.
    pub ok: bool,
    /// The steps that fail it, in file order.
    pub steps: Vec<String>,
}

impl Schedule<'_> {
    pub(super) fn defensible(&self, facts: &ProjectFacts, verdict: PlanVerdict) -> Defensible {
        let unassigned =
            self.ids_where(|_, it| it.actors.is_empty() && it.kind != StepKind::Milestone);
        let unsourced = self.ids_where(|_, step| step.unsourced().next().is_some());
        let unguarded = self.ids_where(|_, step| {
            step.is_open_request(facts) && (step.window.is_none() || step.fallback.is_none())
        });
        let undecided = self.ids_where(|_, it| {
            it.kind == StepKind::Gate && (it.actors.is_empty() || it.actors.contains(&Actor::Agent))
        });
        let undated =
            self.ids_where(|at, it| it.is_open() && it.is_moment() && self.targets[at].is_none());
        let unbudgeted = self.ids_where(|_, step| self.lacks_budget(step, facts));
        let at_risk = match (verdict, self.engine.final_step()) {
            (PlanVerdict::OnTrack, _) => Vec::new(),
            (_, Some(last)) => self.ids([last]),
            (_, None) => vec!["plan".to_owned()],
        };
        let conditions = [
            ("every step has an actor", unassigned),
            ("every duration has a source", unsourced),
            ("every outside step has a window and a fallback", unguarded),
            ("every gate is a person's", undecided),
            ("every gate and milestone has a target", undated),
            ("the owner's hours fit a declared capacity", unbudgeted),
            ("the finish leaves the buffer", at_risk),
        ];
        let conditions = conditions.map(|(condition, steps)| Condition {
            condition,
            ok: steps.is_empty(),
            steps,
        });
        Defensible {
            ok: conditions.iter().all(|condition| condition.ok),
            conditions: conditions.into(),
        }
    }

    fn lacks_budget(&self, step: &Step, facts: &ProjectFacts) -> bool {
        let capacity = &self.engine.plan.capacity;
        let lacks = |person: &str| match &facts.owner {
            Some(owner) => person == owner && !capacity.contains_key(owner),
            None => capacity.is_empty(),
        };
        step.is_open() && step.effort.is_some() && step.people().any(lacks)
    }

    pub(super) fn ids_where(&self, holds: impl Fn(usize, &Step) -> bool) -> Vec<String> {
        let steps = self.steps();
        self.ids((0..steps.len()).filter(|&at| holds(at, &steps[at])))
    }
}
