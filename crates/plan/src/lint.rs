//! What is wrong with a plan, or weak in it.

use std::collections::HashSet;

use serde::Serialize;
use waypost_core::text::{nearest, quoted};
use waypost_core::{Level, Minutes};

use crate::{Actor, Plan, ProjectFacts, Step, StepKind};

/// The most effort that one step should ask of a person: half a working day.
const PERSON_EFFORT_LIMIT: Minutes = Minutes::new(240);

/// One thing that [`Plan::lint`] found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PlanFinding {
    /// An error or a warning.
    pub level: Level,
    /// The rule, such as `plan:after:unknown`. Codes are stable; messages are not.
    pub code: &'static str,
    /// What is wrong, and what to do.
    pub message: String,
    /// The step concerned.
    pub step: Option<String>,
    /// The line concerned, from 1: for a step as a whole, its heading.
    pub line: Option<usize>,
}

impl PlanFinding {
    pub(crate) fn new(level: Level, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            level,
            code,
            message: message.into(),
            step: None,
            line: None,
        }
    }

    fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Level::Error, code, message)
    }

    fn warning(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Level::Warn, code, message)
    }

    pub(crate) fn unparsed(line: usize, message: impl Into<String>) -> Self {
        Self::error("plan:parse", message).at(line)
    }

    pub(crate) fn at(self, line: usize) -> Self {
        Self {
            line: Some(line),
            ..self
        }
    }

    fn on(self, step: &Step) -> Self {
        Self {
            step: Some(step.id.clone()),
            line: self.line.or(Some(step.line)),
            ..self
        }
    }
}

/// The first few of `ids`, and how many more there are.
pub(crate) fn listed<T: AsRef<str>>(ids: &[T], separator: &str) -> String {
    const SHOWN: usize = 8;
    let shown: Vec<_> = ids.iter().take(SHOWN).map(T::as_ref).collect();
    match ids.len() - shown.len() {
        0 => shown.join(separator),
        more => format!("{} and {more} more", shown.join(separator)),
    }
}

pub(crate) fn cycle_message(cycle: &[&str]) -> String {
    let around: Vec<_> = cycle.iter().chain(cycle.first()).collect();
    let around = listed(&around, " after ");
    format!("steps wait on each other in a cycle: {around}")
}

impl Plan {
    /// Every finding: parse problems, duplicate ids, each step's own, then the whole plan's.
    pub fn lint(&self, facts: &ProjectFacts) -> Vec<PlanFinding> {
        let mut findings = self.problems.clone();
        findings.extend(self.graph.duplicates.iter().map(|&at| {
            let step = &self.steps[at];
            let message = format!("an earlier step also has the id {}", quoted(&step.id));
            PlanFinding::error("plan:step:duplicate-id", message).on(step)
        }));
        // Each suggestion looks at every step.
        let mut suggestions = 0..10;
        let mut dangling = self.graph.dangling.iter().peekable();
        for (at, step) in self.steps.iter().enumerate() {
            let unknown = std::iter::from_fn(|| dangling.next_if(|(step, _)| *step == at));
            let unknown = unknown.map(|&(_, item)| {
                let (id, known) = (&*step.after[item], self.steps.iter().map(|it| &*it.id));
                (id, suggestions.next().and_then(|_| nearest(id, known)))
            });
            let found = errors(step, unknown).into_iter();
            let strangers = step
                .replaces
                .iter()
                .filter(|id| self.step(id).is_none() || **id == step.id)
                .map(|id| {
                    PlanFinding::warning(
                        "plan:replaces:unknown",
                        format!("`replaces` names {}, which is not another step", quoted(id)),
                    )
                });
            findings.extend(
                found
                    .chain(warnings(step, facts))
                    .chain(strangers)
                    .map(|it| it.on(step)),
            );
        }
        if let Some(cycle) = self.cycle() {
            findings.push(PlanFinding::error(
                "plan:after:cycle",
                cycle_message(&cycle),
            ));
        }
        if !facts.ongoing
            && !self
                .steps
                .iter()
                .any(|step| step.kind == StepKind::Milestone)
        {
            let message = "no step is a milestone, so nothing marks the end of the project";
            findings.push(PlanFinding::warning("plan:milestone:missing", message));
        }
        let unread = facts.doubt_about_deadline();
        findings.extend(unread.map(|why| PlanFinding::warning("plan:deadline:unread", why)));
        self.lint_scenarios(&mut findings);
        findings
    }

    fn lint_scenarios(&self, findings: &mut Vec<PlanFinding>) {
        if self.scenarios.is_empty() {
            return;
        }
        let working = self.scenarios.iter().filter(|it| it.working).count();
        if working != 1 {
            let message = format!("exactly one scenario should start `working:`, not {working}");
            findings.push(PlanFinding::warning("plan:scenario:working", message));
        }
        let ids: HashSet<_> = self.steps.iter().map(|step| &step.id).collect();
        for scenario in &self.scenarios {
            let name = quoted(&scenario.name);
            for (id, _) in scenario.targets.iter().filter(|(id, _)| !ids.contains(id)) {
                let message = format!("scenario {name} moves {}, which is not a step", quoted(id));
                findings.push(PlanFinding::warning("plan:scenario:unknown-step", message));
            }
        }
    }
}

fn errors<'a>(
    step: &Step,
    unknown: impl Iterator<Item = (&'a str, Option<&'a str>)>,
) -> Vec<PlanFinding> {
    let mut found = Vec::new();
    let mut error = |code, message: &str| found.push(PlanFinding::error(code, message));
    if let Some(kind) = step.unknown_kind.as_deref().map(quoted) {
        let message = format!("{kind} is not a kind of step; use work, wait, gate or milestone");
        error("plan:step:kind", &message);
    }
    if step.actors.is_empty() && step.kind != StepKind::Milestone {
        let message = "nobody does this step; add `- actor: agent`, or a person's slug";
        error("plan:step:no-actor", message);
    }
    for actor in &step.actors {
        if let Actor::Invalid(text) = actor {
            let forms = "`agent`, a lowercase slug such as `ada-moss`, or `outside: <name>`";
            let message = format!("{} is not an actor; use {forms}", quoted(text));
            error("plan:step:actor", &message);
        }
    }
    for (id, meant) in unknown {
        let hint = meant.map_or(String::new(), |it| {
            format!("; did you mean {}?", quoted(it))
        });
        let hint = match id.contains(char::is_whitespace) {
            true => "; put commas between ids, as in `s01, s02`".to_owned(),
            false => hint,
        };
        let message = format!("`after` names {}, which is not a step{hint}", quoted(id));
        error("plan:after:unknown", &message);
    }
    if step.kind == StepKind::Gate && step.actors.contains(&Actor::Agent) {
        let message = "a gate is a person's decision, so `agent` cannot be its actor";
        error("plan:gate:agent", message);
    }
    found
}

fn warnings(step: &Step, facts: &ProjectFacts) -> Vec<PlanFinding> {
    let mut found = Vec::new();
    let mut warn = |code, message: &str| found.push(PlanFinding::warning(code, message));
    for key in step.unsourced() {
        let message = format!("the {key} has no source; add `(estimate)` or `(measured)` after it");
        warn("plan:duration:no-source", &message);
    }
    if step.is_open_request(facts) {
        if step.window.is_none() {
            let message = "someone outside the team does this; add a `window` for when";
            warn("plan:outside:no-window", message);
        }
        if step.fallback.is_none() {
            let message =
                "someone outside the team does this; add a `fallback` in case they do not";
            warn("plan:outside:no-fallback", message);
        }
    }
    let is_human = |actor: &Actor| matches!(actor, Actor::Person(_) | Actor::Outside(_));
    if let Some(effort) = step.effort.map(|effort| effort.minutes)
        && effort > PERSON_EFFORT_LIMIT
        && step.actors.iter().any(is_human)
    {
        let message = format!(
            "{effort} is too long for one work session ({PERSON_EFFORT_LIMIT}); split the step"
        );
        warn("plan:human:too-long", &message);
    }
    if step.is_open() && step.is_moment() && step.target.is_none() && !step.is_undated {
        let message = format!("this {} has no `target` date", step.kind.name());
        warn("plan:target:missing", &message);
    }
    found.extend(step.ignored.iter().map(|it| {
        let level = if it.loses_a_guard(step) {
            Level::Error
        } else {
            Level::Warn
        };
        PlanFinding::new(level, "plan:field:ignored", &it.why).at(it.line)
    }));
    found
}
