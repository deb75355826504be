//! From steps to dates.

pub(crate) mod engine;
mod optimize;
pub(crate) mod work_time;

use std::collections::HashMap;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use waypost_core::text::{nearest, quoted};
use waypost_core::{Date, Problem};

use self::engine::Engine;
use crate::lint::{cycle_message, listed};
use crate::model::Scenario;
use crate::{Plan, Step};

/// A plan with dates. It serializes as `waypost plan schedule` prints it.
#[derive(Clone, Debug)]
pub struct Schedule<'p> {
    pub(crate) engine: Engine<'p>,
    pub(crate) today: Date,
    pub(crate) scenario: Option<&'p str>,
    /// Each step's target under that scenario.
    pub(crate) targets: Vec<Option<Date>>,
    /// The order in which the steps were placed.
    pub(crate) order: Vec<usize>,
    /// What a search for a better order gained, if there was one.
    pub(crate) saved_days: Option<i64>,
}

/// One step's dates.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ScheduleRow<'p> {
    /// The step.
    pub step: &'p Step,
    /// The later of today and the day its dependencies finish, but never after `earliest`.
    pub start: Date,
    /// The first day on which it can be done.
    pub earliest: Date,
    /// That day, or its target if that is later.
    pub finish: Date,
    /// Its target, under the active scenario.
    pub target: Option<Date>,
    /// Whether it is open and cannot meet its target.
    pub late: bool,
    /// How many days later it could finish without moving the final step's `earliest`. `None` if
    /// it is done, or if no delay to it would.
    pub float_days: Option<i64>,
    /// Whether it is on the critical path.
    pub critical: bool,
}

/// The order that a search chose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Optimized {
    /// Every step's id once, dependencies first. People's hours go to the steps in this order.
    pub order: Vec<String>,
    /// How many days sooner than the default order it ends.
    pub saved_days: i64,
}

impl Plan {
    /// Gives every step its dates, counting from `today`, under the scenario of that name or else
    /// the working one.
    ///
    /// # Errors
    /// The plan has a cycle, a duplicate id, a capacity of zero or no such scenario.
    pub fn schedule(&self, today: Date, scenario: Option<&str>) -> Result<Schedule<'_>, Problem> {
        self.check_schedulable()?;
        let scenario = self.scenario(scenario)?;
        let moved = scenario.into_iter().flat_map(|it| &it.targets);
        let moved: HashMap<_, _> = moved.map(|(id, date)| (id, *date)).collect();
        let target = |step: &Step| moved.get(&step.id).copied().or(step.target);
        let targets: Vec<_> = self.steps.iter().map(target).collect();

        let mut by_target: Vec<_> = (0..self.steps.len()).collect();
        by_target.sort_by_key(|&at| (targets[at].is_none(), targets[at]));
        let order = self.graph.dependencies_first(by_target);
        let mut engine = Engine::new(self, today, &targets);
        engine.place(&order);
        Ok(Schedule {
            engine,
            today,
            scenario: scenario.map(|it| it.name.as_str()),
            targets,
            order,
            saved_days: None,
        })
    }

    fn check_schedulable(&self) -> Result<(), Problem> {
        if let Some(why) = &self.unread {
            return Err(Problem::new(why));
        }
        if let Some(&at) = self.graph.duplicates.first() {
            let Step { id, line, .. } = &self.steps[at];
            let message = format!("the step on line {line} repeats the id {}", quoted(id));
            return Err(Problem::new(message).with_advice("give each step an id of its own"));
        }
        if let Some(cycle) = self.cycle() {
            let problem = Problem::new(cycle_message(&cycle));
            return Err(problem.with_advice("take one of these links out of its `after`"));
        }
        if let Some((person, _)) = self.capacity.iter().find(|(_, it)| it.get() == 0) {
            let message = format!("{} has a capacity of zero minutes a week", quoted(person));
            return Err(Problem::new(message).with_advice("give them hours, or remove the entry"));
        }
        Ok(())
    }

    fn scenario(&self, name: Option<&str>) -> Result<Option<&Scenario>, Problem> {
        let Some(name) = name else {
            return Ok(self.scenarios.iter().find(|it| it.working));
        };
        if let Some(scenario) = self.scenarios.iter().find(|it| it.name == name) {
            return Ok(Some(scenario));
        }
        let names: Vec<_> = self.scenarios.iter().map(|it| it.name.as_str()).collect();
        let help = match nearest(name, names.iter().copied()) {
            Some(near) => format!("did you mean {}?", quoted(near)),
            None if names.is_empty() => "the plan lists none under `## Scenarios`".to_owned(),
            None => format!("the plan has: {}", listed(&names, ", ")),
        };
        Err(Problem::new(format!("no scenario is named {}", quoted(name))).with_advice(help))
    }
}

impl<'p> Schedule<'p> {
    /// Each step's dates, in file order.
    pub fn rows(&self) -> Vec<ScheduleRow<'p>> {
        let float = self.engine.float(&self.order);
        let row = |(at, step): (usize, _)| ScheduleRow {
            step,
            start: Date::from_epoch_day(self.engine.days[at].start),
            earliest: Date::from_epoch_day(self.engine.days[at].earliest),
            finish: Date::from_epoch_day(self.engine.days[at].finish),
            target: self.targets[at],
            late: self.is_late(at),
            float_days: float[at],
            critical: false,
        };
        let mut rows: Vec<_> = self.steps().iter().enumerate().map(row).collect();
        for at in self.engine.critical_steps() {
            rows[at].critical = true;
        }
        rows
    }

    /// The chain of steps that sets the end, the final step last.
    pub fn critical_path(&self) -> Vec<&'p Step> {
        let steps = self.engine.critical_steps();
        let mut path: Vec<_> = steps.map(|at| &self.steps()[at]).collect();
        path.reverse();
        path
    }

    /// The order that was searched for, if one was.
    pub fn optimized(&self) -> Option<Optimized> {
        let saved_days = self.saved_days?;
        let order = self.ids(self.order.iter().copied());
        Some(Optimized { order, saved_days })
    }

    pub(crate) fn steps(&self) -> &'p [Step] {
        &self.engine.plan.steps
    }

    pub(crate) fn ids(&self, steps: impl IntoIterator<Item = usize>) -> Vec<String> {
        let steps = steps.into_iter();
        steps.map(|at| self.steps()[at].id.clone()).collect()
    }

    pub(crate) fn is_late(&self, at: usize) -> bool {
        let target = self.engine.tasks[at].held_until;
        target.is_some_and(|target| self.engine.days[at].earliest > target)
    }
}

impl Serialize for Schedule<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let path: Vec<_> = self.critical_path().iter().map(|it| &it.id).collect();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("steps", &self.rows())?;
        map.serialize_entry("final", &path.last())?;
        map.serialize_entry("criticalPath", &path)?;
        map.serialize_entry("scenario", &self.scenario)?;
        if let Some(optimized) = self.optimized() {
            map.serialize_entry("order", &optimized.order)?;
            map.serialize_entry("savedDays", &optimized.saved_days)?;
        }
        map.end()
    }
}

impl Serialize for ScheduleRow<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("id", &self.step.id)?;
        map.serialize_entry("start", &self.start)?;
        map.serialize_entry("earliest", &self.earliest)?;
        map.serialize_entry("finish", &self.finish)?;
        map.serialize_entry("target", &self.target)?;
        map.serialize_entry("late", &self.late)?;
        map.serialize_entry("earliestDay", &self.earliest.epoch_day())?;
        map.serialize_entry("finishDay", &self.finish.epoch_day())?;
        map.serialize_entry("floatDays", &self.float_days)?;
        map.end()
    }
}
