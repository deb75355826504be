//! The [`Overview`], with what a page needs to offer buttons: why each step waits for a person, and
//! which commands would do something for it.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use waypost_core::{Date, Problem};
use waypost_foreman::steering::Insight;
use waypost_foreman::{GoalStatus, Result, Standing};
use waypost_plan::{Plan, Step, StepKind, StepStatus};
use waypost_report::Item;

use super::{Overview, Steering, StepView};
use crate::{NextAction, report, steps};

/// A plan, as a page shows it.
#[derive(Clone, Debug)]
pub struct Board {
    /// How it stands. Its `steps` have moved to `cards`.
    pub overview: Overview,
    /// The project's goal.
    pub purpose: Option<String>,
    /// The plan's first error. Nothing lands until it is mended.
    pub error: Option<Problem>,
    /// Every step, in the plan's order.
    pub cards: Vec<Card>,
    /// The open steps that set the end, the last one last.
    pub critical_path: Vec<String>,
}

/// One step of a [`Board`].
#[derive(Clone, Debug)]
pub struct Card {
    /// What the plan says.
    pub step: Step,
    /// How it stands.
    pub view: StepView,
    /// What it needs of a person now.
    pub need: Option<Need>,
    /// The commands that apply to it.
    pub verbs: Vec<Verb>,
    /// It is done with doubts, and nobody has passed a gate after it.
    pub has_open_doubts: bool,
    /// Its work had landed and was reverted, whether or not a drive has noticed that.
    pub is_undone: bool,
}

/// Why a step waits for a person.
#[derive(Clone, Debug)]
pub struct Need {
    /// What sort of thing it is.
    pub kind: NeedKind,
    /// Who is waited for.
    pub actor: String,
    /// What they should know, a paragraph each.
    pub why: Vec<String>,
    /// The command line that helps, where no [`Verb`] does.
    pub command: Option<String>,
    /// What an approval would be about; see [`Steering::approve_seen`].
    pub work: Option<String>,
}

/// What sort of thing a [`Need`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NeedKind {
    /// A gate is due.
    Gate,
    /// Work, or a tester's checks, wait for approval.
    Review,
    /// An edit to the plan waits for approval.
    Edit,
    /// The agent has asked something.
    Question,
    /// The step is out of attempts, or is done and fails on the base.
    Failure,
    /// It was stopped or undone, or something is in its way.
    Blocked,
    /// The step is a person's own.
    Task,
}

/// A command that changes a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "each is the command of its name")]
pub enum Verb {
    Approve,
    Answer,
    Retry,
    Reject,
    Stop,
    Undo,
}

/// What the foreman and the overview know of one step.
#[derive(Clone, Copy)]
struct Known<'a> {
    step: &'a Step,
    view: &'a StepView,
    goal: Option<&'a Standing>,
    insight: &'a Insight,
}

impl Steering {
    /// How the plan stands, and what can be done. It changes nothing.
    pub fn board(&self) -> Result<Board> {
        let (plan, foreman) = (&self.drive.plan.plan, self.foreman());
        let (mut overview, goals, insights) =
            (self.overview()?, foreman.status()?, foreman.insights()?);
        let goals: HashMap<_, _> = goals.iter().map(|it| (it.id.as_str(), it)).collect();
        let for_people = overview.next.iter().filter(|it| it.actor != "agent");
        let actions: HashMap<_, _> = for_people
            .filter_map(|it| Some((it.step.as_deref()?, it)))
            .collect();
        let (looked_at, nothing) = (before_passed_gates(plan), Insight::default());
        let history = LazyCell::new(|| foreman.history().ok());

        let mut cards = Vec::new();
        for (step, view) in plan.steps().iter().zip(std::mem::take(&mut overview.steps)) {
            let id = step.id.as_str();
            let known = Known {
                step,
                view: &view,
                goal: goals.get(id).copied(),
                insight: insights.get(id).unwrap_or(&nothing),
            };
            let mut need = actions.get(id).map(|action| self.need(known, action));
            let mut verbs = self.verbs(known, need.as_ref().map(|it| it.kind));
            if self.drive.error.is_some() {
                verbs.retain(|it| !matches!(it, Verb::Approve | Verb::Undo));
            }
            if let Some(need) = need.as_mut().filter(|_| verbs.contains(&Verb::Approve)) {
                need.work = self.up_for_approval(step, known.insight, || history.as_ref());
            }
            cards.push(Card {
                has_open_doubts: view.status == "done"
                    && !view.doubts.is_empty()
                    && !looked_at.contains(id),
                is_undone: view.status == "blocked"
                    && (view.detail.as_ref()).is_some_and(|why| why.starts_with(steps::UNDONE)),
                step: step.clone(),
                view,
                need,
                verbs,
            });
        }
        Ok(Board {
            critical_path: critical_path(plan, self.drive.clock.today()),
            purpose: foreman.assignment().purpose.clone(),
            error: self.drive.error.clone(),
            overview,
            cards,
        })
    }

    /// The step's part of the report: its grade, checks, attempts and history.
    pub fn proof(&self, id: &str) -> Result<Item> {
        let step = self.step(id)?;
        let item = self.foreman().item(&step.id)?;
        let mut item = item.unwrap_or_else(|| report::item(step, false));
        if item.history.is_empty() {
            item.history = self.insight(step)?.story;
        }
        Ok(item)
    }

    fn need(&self, known: Known<'_>, action: &NextAction) -> Need {
        let Known {
            step,
            view,
            goal,
            insight,
        } = known;
        let mut need = Need {
            kind: NeedKind::Blocked,
            actor: action.actor.clone(),
            why: Vec::from_iter(view.detail.clone()),
            command: None,
            work: None,
        };
        if let Some(edit) = self.held_edit(step) {
            need.kind = NeedKind::Edit;
            need.why = vec![format!(
                "PLAN.md was edited by hand during a drive, which an agent could do too. The edit {}.",
                edit.what
            )];
        } else if view.status == "done" {
            (need.kind, need.why) = (NeedKind::Failure, vec![action.what.clone()]);
            need.command.clone_from(&action.command);
        } else if view.status == "blocked" && !steps::drive_may_change(step) {
            // A person has blocked or reverted it, and `detail` says so.
        } else if !view.agent {
            need.kind = match step.kind {
                StepKind::Gate => NeedKind::Gate,
                _ => NeedKind::Task,
            };
            need.why = Vec::from_iter(report::what_to_look_at(step));
        } else if view.stage == Some(GoalStatus::Failed) {
            need.kind = NeedKind::Failure;
            need.why.extend(goal.and_then(|it| it.advice.clone()));
        } else if let Some(question) = &insight.question {
            (need.kind, need.why) = (NeedKind::Question, vec![question.clone()]);
        } else if view.stage == Some(GoalStatus::InReview)
            && insight.up_for_approval.is_some()
            && !insight.is_moving
        {
            need.kind = NeedKind::Review;
        } else {
            need.command.clone_from(&action.command);
        }
        need
    }

    /// The commands decide for themselves. This only leaves out those that they would refuse.
    fn verbs(
        &self,
        Known {
            step,
            view,
            goal,
            insight,
        }: Known<'_>,
        need: Option<NeedKind>,
    ) -> Vec<Verb> {
        use NeedKind::{Blocked, Edit, Failure, Gate, Question, Review, Task};
        let is_done = view.status == "done";
        let is_stopped = !is_done && !steps::drive_may_change(step);
        let mut verbs = match need {
            Some(Edit) => return vec![Verb::Approve],
            _ if is_stopped && insight.is_before_turn && goal.is_some() => {
                vec![Verb::Retry, Verb::Reject]
            }
            _ if is_stopped => vec![Verb::Retry],
            _ if is_done && (view.agent || step.kind == StepKind::Gate) => vec![Verb::Reject],
            Some(Gate | Review) => vec![Verb::Approve, Verb::Reject],
            Some(Task) => vec![Verb::Approve],
            Some(Question) => vec![Verb::Answer],
            Some(Failure) if insight.up_for_approval.is_some() => {
                vec![Verb::Retry, Verb::Reject, Verb::Approve]
            }
            Some(Failure) if !is_done => vec![Verb::Retry, Verb::Reject],
            Some(Blocked) if view.agent => vec![Verb::Retry],
            _ => Vec::new(),
        };
        if view.agent && is_done && self.drive.repo.is_some() {
            verbs.push(Verb::Undo);
        } else if view.agent && !is_done && !is_stopped && need.is_none() {
            verbs.push(Verb::Stop);
        }
        verbs
    }
}

/// The open part of the schedule's critical path. The schedule counts days, so its path may start
/// after steps that are still to be done today. The longest chain of those goes in front.
fn critical_path(plan: &Plan, today: Date) -> Vec<String> {
    let mut path = plan
        .schedule(today, None)
        .map(|it| it.critical_path())
        .unwrap_or_default();
    path.retain(|it| it.is_open());
    // For each open step, the minutes of work up to its end, and the step before it on that chain.
    let mut chains = HashMap::<&str, (u64, &Step, Option<&Step>)>::new();
    for step in steps::in_order(plan).into_iter().filter(|it| it.is_open()) {
        let earlier = step.after.iter().filter_map(|id| chains.get(id.as_str()));
        let longest = earlier.max_by_key(|(minutes, ..)| minutes);
        let own = step.effort.map_or(1, |it| u64::from(it.minutes.get()));
        let chain = (
            own + longest.map_or(0, |it| it.0),
            step,
            longest.map(|it| it.1),
        );
        chains.insert(&step.id, chain);
    }
    path.reverse();
    while let Some(earlier) = path.last().and_then(|it| chains.get(it.id.as_str())?.2) {
        path.push(earlier);
    }
    Vec::from_iter(path.iter().rev().map(|it| it.id.clone()))
}

/// The steps that a passed gate comes after, directly or not.
fn before_passed_gates(plan: &Plan) -> HashSet<&str> {
    let is_passed_gate =
        |step: &&Step| step.kind == StepKind::Gate && matches!(step.status, StepStatus::Done(_));
    let by_id: HashMap<_, _> = plan.steps().iter().map(|it| (&it.id, it)).collect();
    let mut open = Vec::from_iter(plan.steps().iter().filter(is_passed_gate));
    let mut found = HashSet::new();
    while let Some(step) = open.pop() {
        let new = step.after.iter().filter(|id| found.insert(id.as_str()));
        open.extend(new.filter_map(|id| by_id.get(id)));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan() -> Plan {
        let step = |id, more| format!("### {id} Work\n- actor: agent\n- {more}\n");
        let gate = |id, more| format!("### {id} Look\n- kind: gate\n- actor: ada\n- {more}\n");
        let steps = [
            step("a", "status: done"),
            gate("g1", "after: a\n- status: done"),
            step("b", "status: done"),
            step("short", "effort: 5m"),
            step("first", "effort: 10m"),
            step("second", "effort: 10m\n- after: first"),
            gate("g2", "after: b, short, second, g1"),
        ];
        Plan::parse(&format!("## Steps\n{}", steps.concat()))
    }

    #[test]
    fn the_critical_path_starts_with_work_that_can_begin() {
        let today = "2027-03-02".parse().expect("a date");
        assert_eq!(critical_path(&plan(), today), ["first", "second", "g2"]);
    }

    #[test]
    fn only_a_passed_gate_settles_the_doubts_before_it() {
        assert_eq!(before_passed_gates(&plan()), HashSet::from(["a"]));
    }
}
