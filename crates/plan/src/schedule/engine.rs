//! The one scheduler. It works on bare numbers, because a search or a forecast runs it many
//! thousand times.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::iter::successors;

use waypost_core::Date;

use super::work_time::{Day, WorkTime, monday_of, week_of};
use crate::{Actor, Plan, Step, StepKind, StepStatus, StepTime};

pub(crate) const MINUTES_A_DAY: i64 = 1440;

/// How a step's `earliest` follows from its `start`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    /// It does not: the step is done.
    Fixed(Day),
    /// It takes no time of its own, but cannot end before this day.
    NotBefore(Day),
    /// Minutes of work, then minutes of waiting.
    Timed { effort: i64, lead: i64 },
}

#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub(crate) rule: Rule,
    /// An open step's target.
    pub(crate) held_until: Option<Day>,
    /// The people whose working time the effort uses.
    pub(crate) people: Vec<usize>,
    /// Agents work around the clock, so their effort is elapsed time.
    agents_only: bool,
}

impl Task {
    /// The whole days that `effort` takes when nobody's week limits it.
    pub(crate) fn unlimited_days(&self, effort: i64) -> i64 {
        if self.agents_only {
            effort / MINUTES_A_DAY
        } else {
            0
        }
    }
}

pub(crate) fn lead_days(lead: i64) -> i64 {
    (lead + MINUTES_A_DAY - 1) / MINUTES_A_DAY
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Days {
    pub(crate) start: Day,
    pub(crate) earliest: Day,
    pub(crate) finish: Day,
}

/// An acyclic plan in numbers, with the days of the order that was last placed.
#[derive(Clone, Debug)]
pub(crate) struct Engine<'p> {
    pub(crate) plan: &'p Plan,
    pub(crate) today: Day,
    pub(crate) tasks: Vec<Task>,
    pub(crate) work_times: Vec<WorkTime>,
    pub(crate) days: Vec<Days>,
    /// The steps that can be the final one.
    pub(crate) ends: Vec<usize>,
    end_of_calendar: Day,
}

impl<'p> Engine<'p> {
    pub(crate) fn new(plan: &'p Plan, today: Date, targets: &[Option<Date>]) -> Self {
        let ledger_of = plan.capacity.keys().map(String::as_str).zip(0..).collect();
        let tasks = plan.steps.iter().zip(targets);
        let tasks = tasks.map(|(step, &target)| task(step, target, today, &ledger_of));
        let work_times = plan.capacity.values();
        let mut ends: Vec<_> = (0..plan.steps.len())
            .filter(|&at| plan.graph.dependents(at).next().is_none())
            .collect();
        let is_milestone = |&at: &usize| plan.steps[at].kind == StepKind::Milestone;
        if ends.iter().any(is_milestone) {
            ends.retain(is_milestone);
        }
        Self {
            plan,
            today: today.epoch_day(),
            tasks: tasks.collect(),
            work_times: work_times
                .map(|it| WorkTime::new(it.get().into()))
                .collect(),
            days: vec![Days::default(); plan.steps.len()],
            ends,
            end_of_calendar: Date::MAX.epoch_day(),
        }
    }

    /// Gives each step its days. `order` has dependencies first, and decides who gets the hours.
    pub(crate) fn place(&mut self, order: &[usize]) {
        self.work_times.iter_mut().for_each(WorkTime::clear);
        for &at in order {
            let dependencies = self.plan.graph.dependencies(at);
            let start = dependencies.fold(self.today, |day, it| day.max(self.days[it].finish));
            let earliest = self.earliest(at, start).min(self.end_of_calendar);
            // A step that is done cannot have started later.
            let start = start.min(earliest);
            let finish = earliest.max(self.tasks[at].held_until.unwrap_or(earliest));
            self.days[at] = Days {
                start,
                earliest,
                finish,
            };
        }
    }

    fn earliest(&mut self, at: usize, start: Day) -> Day {
        let task = &self.tasks[at];
        match task.rule {
            Rule::Fixed(day) => day,
            Rule::NotBefore(day) => day.max(start),
            Rule::Timed { effort, lead } => {
                let mut day = start + task.unlimited_days(effort);
                for &person in &task.people {
                    let last_week = self.work_times[person].charge(week_of(start), effort);
                    day = day.max(monday_of(last_week));
                }
                day + lead_days(lead)
            }
        }
    }

    pub(crate) fn final_step(&self) -> Option<usize> {
        let ends = self.ends.iter().copied();
        ends.min_by_key(|&at| Reverse(self.days[at].finish))
    }

    /// The final step's `earliest`; today, for an empty plan.
    pub(crate) fn end(&self) -> Day {
        let last = self.final_step();
        last.map_or(self.today, |at| self.days[at].earliest)
    }

    /// The critical path, from the final step backwards.
    pub(crate) fn critical_steps(&self) -> impl Iterator<Item = usize> + '_ {
        successors(self.final_step(), |&at| {
            let dependencies = self.plan.graph.dependencies(at);
            dependencies.min_by_key(|&it| (Reverse(self.days[it].finish), &self.plan.steps[it].id))
        })
    }

    /// How many days later each step could finish without moving the end. There is no such number
    /// for a step that is done, or that the end does not wait on.
    pub(crate) fn float(&self, order: &[usize]) -> Vec<Option<i64>> {
        let mut latest_start: Vec<Option<Day>> = vec![None; order.len()];
        let mut float = vec![None; order.len()];
        let last = self.final_step();
        for &at in order.iter().rev() {
            let days = self.days[at];
            let length = match self.tasks[at].rule {
                Rule::Fixed(_) => continue,
                Rule::NotBefore(_) => 0,
                Rule::Timed { .. } => days.earliest - days.start,
            };
            let dependents = self.plan.graph.dependents(at);
            let needed_by = dependents.filter_map(|it| latest_start[it]).min();
            let latest = needed_by.or((last == Some(at)).then_some(days.earliest));
            latest_start[at] = latest.map(|day| day - length);
            float[at] = latest.map(|day| (day - days.finish).max(0));
        }
        float
    }
}

fn task(step: &Step, target: Option<Date>, today: Date, ledger_of: &HashMap<&str, usize>) -> Task {
    let minutes = |duration: Option<StepTime>| duration.map_or(0, |it| it.minutes.get().into());
    let rule = match step.status {
        StepStatus::Done(day) => Rule::Fixed(day.unwrap_or(today).epoch_day()),
        _ if !step.is_open() || step.is_moment() => Rule::NotBefore(today.epoch_day()),
        _ if step.effort.is_some() || step.lead.is_some() => Rule::Timed {
            effort: minutes(step.effort),
            lead: minutes(step.lead),
        },
        _ => Rule::NotBefore(step.window.map_or(today, |it| it.end).epoch_day()),
    };
    let is_charged = matches!(rule, Rule::Timed { effort: 1.., .. });
    let people = step.people().filter(|_| is_charged);
    Task {
        rule,
        held_until: target.filter(|_| step.is_open()).map(Date::epoch_day),
        people: people.filter_map(|it| ledger_of.get(it).copied()).collect(),
        agents_only: step.actors.iter().all(|actor| *actor == Actor::Agent),
    }
}
