//! Whether the plan meets its date, and what decides that.

mod defensible;
mod notes;

use std::collections::HashMap;
use std::fmt;

use serde::{Serialize, Serializer};
use waypost_core::text::counted;
use waypost_core::{Date, Problem, limits};

pub use self::defensible::{Condition, Defensible};
pub use self::notes::Caveat;
use crate::{Actor, Optimized, Plan, ProjectFacts, Schedule, Step, StepKind};

/// Where a plan stands. It serializes as `waypost plan status --json` prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlanStatus {
    /// The answer in a word.
    pub verdict: PlanVerdict,
    /// The answer in a line.
    pub line: String,
    /// The final step's `finish`.
    pub finish: Option<Date>,
    /// The final step's `earliest`.
    pub earliest: Option<Date>,
    /// The date that the plan answers to.
    pub against: Option<Against>,
    /// Days from `earliest` to that date.
    pub slack_days: Option<i64>,
    /// The slack that it takes to be on track.
    #[serde(serialize_with = "whole_if_possible")]
    pub buffer_days: Option<f64>,
    /// The step to look at first.
    pub driver: Option<String>,
    /// Days from the header's `baseline_finish` to `finish`.
    pub slip_days: Option<i64>,
    /// The chain of steps that sets the end, the final step last.
    pub critical_path: Vec<String>,
    /// Each actor, with the open steps of theirs that wait on nothing open.
    #[serde(serialize_with = "as_map")]
    pub ready: Vec<(String, Vec<String>)>,
    /// Whether the date could be promised to someone.
    pub defensible: Defensible,
    /// The active scenario's name.
    pub scenario: Option<String>,
    /// Where the rules may flatter this plan.
    pub notes: Vec<Caveat>,
    /// The order that was searched for, if one was.
    #[serde(flatten)]
    pub optimized: Option<Optimized>,
}

/// Whether a plan meets its date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PlanVerdict {
    /// It does, with the buffer to spare.
    OnTrack,
    /// It does, with less than the buffer to spare.
    AtRisk,
    /// It does not, or a step on the critical path is overdue.
    Behind,
    /// It has no date, or no steps.
    NoDeadline,
}

impl fmt::Display for PlanVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OnTrack => "on track",
            Self::AtRisk => "at risk",
            Self::Behind => "behind",
            Self::NoDeadline => "no deadline is set",
        })
    }
}

/// The date that a plan must meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", content = "date", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Against {
    /// The project's deadline.
    Deadline(Date),
    /// The final step's target, which is used when there is no deadline.
    Provisional(Date),
}

impl Against {
    /// The day.
    pub fn date(self) -> Date {
        let (Self::Deadline(date) | Self::Provisional(date)) = self;
        date
    }
}

impl fmt::Display for Against {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deadline(date) => write!(f, "the deadline {date}"),
            Self::Provisional(date) => write!(f, "a provisional {date}"),
        }
    }
}

/// Where the plan would stand under one of its scenarios.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ScenarioStatus {
    /// The scenario's name.
    pub name: String,
    /// Whether it is marked as the working one.
    pub working: bool,
    /// As [`PlanStatus::verdict`].
    pub verdict: PlanVerdict,
    /// As [`PlanStatus::earliest`].
    pub earliest: Option<Date>,
    /// As [`PlanStatus::against`].
    pub against: Option<Against>,
    /// As [`PlanStatus::slack_days`].
    pub slack_days: Option<i64>,
}

impl Plan {
    /// The status line of a plan with no date, in which only the agent works. Days would say nothing.
    #[doc(hidden)]
    pub fn line_in_minutes(&self, verdict: PlanVerdict) -> Option<String> {
        let work = || self.steps().iter().filter(|step| !step.is_moment());
        let is_agents = |step: &Step| {
            step.kind == StepKind::Work
                && step.actors == [Actor::Agent]
                && step.lead.is_none()
                && step.window.is_none()
                && step.target.is_none()
        };
        if verdict != PlanVerdict::NoDeadline || work().next().is_none() || !work().all(is_agents) {
            return None;
        }
        let open: Vec<_> = work().filter(|step| step.is_open()).collect();
        let minutes: Option<u64> = open
            .iter()
            .map(|step| Some(u64::from(step.effort?.minutes.get())))
            .sum();
        let steps = counted(open.len(), "step");
        Some(match minutes {
            _ if open.is_empty() => format!("{verdict}; nothing is left for the agent"),
            Some(minutes) => {
                format!("{verdict}; {steps} left for the agent, estimated at {minutes} min")
            }
            None => format!("{verdict}; {steps} left for the agent"),
        })
    }

    /// The status as of `today`, under the working scenario and in the default order.
    ///
    /// # Errors
    /// Those of [`Plan::schedule`].
    pub fn status(&self, facts: &ProjectFacts, today: Date) -> Result<PlanStatus, Problem> {
        Ok(self.schedule(today, None)?.status(facts))
    }
}

impl Schedule<'_> {
    /// Holds these dates against the project's.
    pub fn status(&self, facts: &ProjectFacts) -> PlanStatus {
        let mut path: Vec<_> = self.engine.critical_steps().collect();
        path.reverse();
        let days = path.last().map(|&at| self.engine.days[at]);
        let earliest = days.map(|days| Date::from_epoch_day(days.earliest));
        let finish = days.map(|days| Date::from_epoch_day(days.finish));
        let against = self.against(facts);
        let due = earliest.and(against).map(Against::date);
        let slack_days = due.zip(earliest).map(|(due, end)| due.days_since(end));
        let buffer_days = due.map(|due| self.buffer_days(due));
        let overdue = path.iter().copied().filter(|&at| self.is_overdue(at)).min();
        let verdict = match slack_days.zip(buffer_days) {
            None => PlanVerdict::NoDeadline,
            Some((slack, _)) if slack < 0 || overdue.is_some() => PlanVerdict::Behind,
            Some((slack, buffer)) if (slack as f64) < buffer => PlanVerdict::AtRisk,
            Some(_) => PlanVerdict::OnTrack,
        };
        let driver = overdue.or_else(|| self.driver(&path));
        let baseline = self.engine.plan.baseline_finish;
        let mut status = PlanStatus {
            verdict,
            line: String::new(),
            finish,
            earliest,
            against,
            slack_days,
            buffer_days,
            driver: driver.map(|at| self.steps()[at].id.clone()),
            slip_days: finish.zip(baseline).map(|(now, then)| now.days_since(then)),
            ready: self.ready(),
            defensible: self.defensible(facts, verdict),
            scenario: self.scenario.map(str::to_owned),
            notes: self.notes(&path, facts),
            critical_path: self.ids(path),
            optimized: self.optimized(),
        };
        status.line = line(&status);
        status
    }

    /// The status under each of the plan's scenarios, in file order.
    ///
    /// # Errors
    /// The plan has more scenarios than [`limits::PLAN_SCENARIOS`].
    pub fn scenarios(&self, facts: &ProjectFacts) -> Result<Vec<ScenarioStatus>, Problem> {
        let (plan, limit) = (self.engine.plan, limits::PLAN_SCENARIOS);
        if plan.scenarios.len() > limit {
            let message = format!("the plan has more than {limit} scenarios to compare");
            return Err(Problem::new(message).with_advice("ask for one scenario at a time"));
        }
        let compare = plan.scenarios.iter().map(|scenario| {
            let mut schedule = plan.schedule(self.today, Some(&scenario.name))?;
            if self.saved_days.is_some() {
                schedule = schedule.optimize();
            }
            let status = schedule.status(facts);
            Ok(ScenarioStatus {
                name: scenario.name.clone(),
                working: scenario.working,
                verdict: status.verdict,
                earliest: status.earliest,
                against: status.against,
                slack_days: status.slack_days,
            })
        });
        compare.collect()
    }

    pub(crate) fn against(&self, facts: &ProjectFacts) -> Option<Against> {
        let target = || self.targets[self.engine.final_step()?].map(Against::Provisional);
        facts.deadline.map(Against::Deadline).or_else(target)
    }

    fn buffer_days(&self, due: Date) -> f64 {
        let a_tenth = (due.days_since(self.today) as f64 / 10.0).ceil();
        self.engine.plan.buffer_days.unwrap_or(a_tenth.max(3.0))
    }

    fn is_overdue(&self, at: usize) -> bool {
        let target = self.engine.tasks[at].held_until;
        target.is_some_and(|target| target < self.engine.today)
    }

    fn driver(&self, path: &[usize]) -> Option<usize> {
        let (_, before_final) = path.split_last()?;
        let is_held = |at: usize| self.engine.days[at].finish > self.engine.days[at].earliest;
        let late = before_final.iter().find(|&&at| self.is_late(at));
        let held = || before_final.iter().rfind(|&&at| is_held(at));
        late.or_else(held).or(before_final.last()).copied()
    }

    fn ready(&self) -> Vec<(String, Vec<String>)> {
        let (steps, graph) = (self.steps(), &self.engine.plan.graph);
        let (mut ready, mut places) = (Vec::<(_, Vec<_>)>::new(), HashMap::new());
        for (at, step) in steps.iter().enumerate() {
            let waits = graph.dependencies(at).any(|it| steps[it].is_open());
            if waits || !step.is_open() || step.kind == StepKind::Milestone {
                continue;
            }
            for actor in &step.actors {
                let name = match actor {
                    Actor::Invalid(_) => "invalid".to_owned(),
                    actor => actor.to_string(),
                };
                let place = *places.entry(name).or_insert_with_key(|name| {
                    ready.push((name.clone(), Vec::new()));
                    ready.len() - 1
                });
                let ids = &mut ready[place].1;
                if ids.last() != Some(&step.id) {
                    ids.push(step.id.clone());
                }
            }
        }
        ready
    }
}

fn line(status: &PlanStatus) -> String {
    let verdict = status.verdict;
    let Some(earliest) = status.earliest else {
        return "the plan has no steps".to_owned();
    };
    let (Some(against), Some(slack), Some(buffer)) =
        (status.against, status.slack_days, status.buffer_days)
    else {
        return format!("{verdict}; earliest finish {earliest}");
    };
    let driver = status.driver.as_ref();
    let driver = driver.map_or(String::new(), |id| format!("; driver {id}"));
    format!(
        "{verdict}: earliest finish {earliest} against {against}, \
         {slack} days of slack, {buffer} needed{driver}"
    )
}

/// Writes `3`, not `3.0`.
fn whole_if_possible<S: Serializer>(days: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    match *days {
        Some(days) if days == f64::from(days as u32) => serializer.serialize_some(&(days as u32)),
        other => other.serialize(serializer),
    }
}

fn as_map<S: Serializer>(pairs: &[(String, Vec<String>)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}
