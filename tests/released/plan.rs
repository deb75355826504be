//! `waypost-plan` as released.

use std::fmt::Debug;
use std::fmt::Display;
use std::hash::Hash;

use serde::Serialize;
use waypost_plan::{
    Actor, Against, Basis, Block, Blocks, Caveat, Condition, Criticality, Defensible, FirstStep,
    Forecast, FreeTime, Optimized, Overrun, Picture, Plan, PlanFinding, PlanStatus, PlanVerdict,
    ProjectFacts, ScenarioStatus, Schedule, ScheduleRow, Step, StepKind, StepStatus, StepTime,
    TimeSource, Unplaced, Window, skeleton,
};

use crate::any;

implements! {
    Actor: Clone, Debug, Display, Eq, Hash, PartialEq, Send, Sync;
    Against: Clone, Copy, Debug, Display, Eq, PartialEq, Send, Serialize, Sync;
    Basis: Clone, Debug, PartialEq, Send, Serialize, Sync;
    Block: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    Blocks: Clone, Debug, Default, Eq, PartialEq, Send, Serialize, Sync;
    Caveat: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    Condition: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    Criticality: Clone, Debug, PartialEq, Send, Serialize, Sync;
    Defensible: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    FirstStep<'static>: Clone, Copy, Debug, Eq, PartialEq, Send, Sync;
    Forecast: Clone, Debug, PartialEq, Send, Serialize, Sync;
    FreeTime: Clone, Debug, Send, Sync;
    Optimized: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    Overrun: Clone, Copy, Debug, PartialEq, Send, Serialize, Sync;
    Picture: Clone, Copy, Debug, Eq, PartialEq, Send, Sync;
    Plan: Clone, Debug, Default, Send, Sync;
    PlanFinding: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    PlanStatus: Clone, Debug, PartialEq, Send, Serialize, Sync;
    PlanVerdict: Clone, Copy, Debug, Display, Eq, PartialEq, Send, Serialize, Sync;
    ProjectFacts: Clone, Debug, Default, Eq, PartialEq, Send, Sync;
    ScenarioStatus: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    Schedule<'static>: Clone, Debug, Send, Serialize, Sync;
    ScheduleRow<'static>: Clone, Copy, Debug, Send, Serialize, Sync;
    Step: Clone, Debug, Default, Eq, PartialEq, Send, Sync;
    StepKind: Clone, Copy, Debug, Default, Eq, PartialEq, Send, Sync;
    StepStatus: Clone, Debug, Default, Display, Eq, PartialEq, Send, Sync;
    StepTime: Clone, Copy, Debug, Eq, PartialEq, Send, Sync;
    TimeSource: Clone, Copy, Debug, Eq, PartialEq, Send, Sync;
    Unplaced: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    Window: Clone, Copy, Debug, Eq, PartialEq, Send, Sync;
}

fields! {
    Basis { agents: Overrun, people: Overrun, ranges: usize };
    Block { step: String, title: String, start: waypost_core::Timestamp,
        end: waypost_core::Timestamp, minutes: u32, done_when: Option<String>,
        skill: Option<String> };
    Blocks { proposals: Vec<Block>, unplaced: Vec<Unplaced> };
    Caveat { code: &'static str, steps: Vec<String>, message: String };
    Condition { condition: &'static str, ok: bool, steps: Vec<String> };
    Criticality { id: String, criticality: f64 };
    Defensible { ok: bool, conditions: Vec<Condition> };
    Forecast { p50: Option<waypost_core::Date>, p80: Option<waypost_core::Date>,
        p95: Option<waypost_core::Date>, chance: Option<f64>, against: Option<Against>,
        steps: Vec<Criticality>, basis: Basis, optimized: Option<Optimized> };
    Optimized { order: Vec<String>, saved_days: i64 };
    Overrun { learnt: bool, samples: usize, median: f64, spread: f64 };
    PlanFinding { level: waypost_core::Level, code: &'static str, message: String,
        step: Option<String>, line: Option<usize> };
    PlanStatus { verdict: PlanVerdict, line: String, finish: Option<waypost_core::Date>,
        earliest: Option<waypost_core::Date>, against: Option<Against>,
        slack_days: Option<i64>, buffer_days: Option<f64>, driver: Option<String>,
        slip_days: Option<i64>, critical_path: Vec<String>, ready: Vec<(String, Vec<String>)>,
        defensible: Defensible, scenario: Option<String>, notes: Vec<Caveat>,
        optimized: Option<Optimized> };
    ProjectFacts { owner: Option<String>, team: std::collections::BTreeSet<String>,
        ongoing: bool, deadline: Option<waypost_core::Date>, unread_deadline: Option<String> };
    ScenarioStatus { name: String, working: bool, verdict: PlanVerdict,
        earliest: Option<waypost_core::Date>, against: Option<Against>,
        slack_days: Option<i64> };
    ScheduleRow<'static> { step: &'static Step, start: waypost_core::Date,
        earliest: waypost_core::Date, finish: waypost_core::Date,
        target: Option<waypost_core::Date>, late: bool, float_days: Option<i64>,
        critical: bool };
    Step { id: String, title: String, line: usize, kind: StepKind, actors: Vec<Actor>,
        after: Vec<String>, status: StepStatus, effort: Option<StepTime>,
        lead: Option<StepTime>, estimated: Option<waypost_core::Minutes>,
        range: Option<(waypost_core::Minutes, waypost_core::Minutes)>,
        target: Option<waypost_core::Date>, window: Option<Window>, fallback: Option<String>,
        skill: Option<String>, done_when: Option<String>, booked: Option<String>,
        verify: Vec<String>, paths: Vec<String>, produces: Vec<String>, tests_may_change: bool,
        description: String };
    StepTime { minutes: waypost_core::Minutes, source: Option<TimeSource> };
    Unplaced { step: String, title: String, minutes: u32, why: String };
    Window { start: waypost_core::Date, end: waypost_core::Date };
}

variants! {
    Actor { Agent, Person(String), Outside(String), Invalid(String) };
    Against { Deadline(waypost_core::Date), Provisional(waypost_core::Date) };
    FirstStep<'static> { Owner(Option<&'static str>), Agent };
    Picture { Text, Svg, Mermaid };
    PlanVerdict { OnTrack, AtRisk, Behind, NoDeadline };
    StepKind { Work, Wait, Gate, Milestone };
    StepStatus { Todo, Doing, Blocked(String), Done(Option<waypost_core::Date>), Skipped };
    TimeSource { Estimate, Measured };
}

typed! {
    Against::date: fn(Against) -> waypost_core::Date;
    FreeTime::parse: fn(&str, &waypost_core::Clock) -> Result<FreeTime, waypost_core::Problem>;
    FreeTime::dropped: fn(&FreeTime) -> &[usize];
    Plan::lint: fn(&Plan, &ProjectFacts) -> Vec<PlanFinding>;
    Plan::steps: fn(&Plan) -> &[Step];
    Plan::step: for<'s> fn(&'s Plan, &str) -> Option<&'s Step>;
    Plan::cycle: fn(&Plan) -> Option<Vec<&str>>;
    Plan::parse: fn(&str) -> Plan;
    Plan::check_editable: fn(&Plan) -> Result<(), waypost_core::Problem>;
    Plan::schedule: for<'s> fn(&'s Plan, waypost_core::Date, Option<&str>)
        -> Result<Schedule<'s>, waypost_core::Problem>;
    Plan::status: fn(&Plan, &ProjectFacts, waypost_core::Date)
        -> Result<PlanStatus, waypost_core::Problem>;
    Schedule::blocks: fn(&Schedule<'static>, &str, FreeTime) -> Blocks;
    Schedule::forecast: fn(&Schedule<'static>, &ProjectFacts, u32, u64)
        -> Result<Forecast, waypost_core::Problem>;
    Schedule::gantt: fn(&Schedule<'static>, &ProjectFacts, Picture) -> String;
    Schedule::optimize: fn(Schedule<'static>) -> Schedule<'static>;
    Schedule::rows: fn(&Schedule<'static>) -> Vec<ScheduleRow<'static>>;
    Schedule::critical_path: fn(&Schedule<'static>) -> Vec<&'static Step>;
    Schedule::optimized: fn(&Schedule<'static>) -> Option<Optimized>;
    Schedule::status: fn(&Schedule<'static>, &ProjectFacts) -> PlanStatus;
    Schedule::scenarios: fn(&Schedule<'static>, &ProjectFacts)
        -> Result<Vec<ScenarioStatus>, waypost_core::Problem>;
    Step::is_open: fn(&Step) -> bool;
    StepKind::ALL: &'static [StepKind];
    StepKind::name: fn(StepKind) -> &'static str;
    StepStatus::word: fn(&StepStatus) -> &'static str;
    skeleton: fn(waypost_core::Date, &str, &str, FirstStep<'_>) -> String;
}

const _: fn() -> Window = || Window {
    start: any(),
    end: any(),
};

fn _project_facts_new(
    a: Option<&str>,
    b: impl IntoIterator<Item = impl Into<String>>,
) -> ProjectFacts {
    ProjectFacts::new(a, b)
}

mod edit {
    use std::fmt::Debug;

    use serde::Serialize;
    use waypost_plan::edit::{Edited, Editor, add_revision, record_effort, set_fields};

    implements! {
        Edited: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
        Editor<'static>: Clone, Copy, Debug, Send, Sync;
    }

    fields! {
        Edited { text: String, step: String, revision: String,
            earliest_before: Option<waypost_core::Date>, earliest: Option<waypost_core::Date>,
            moved_days: Option<i64>, line: Option<String> };
    }

    typed! {
        Editor::new: fn(&'static waypost_plan::ProjectFacts, waypost_core::Date, Option<&str>)
            -> Result<Editor<'static>, waypost_core::Problem>;
        Editor::by: fn(Editor<'static>, &'static str) -> Editor<'static>;
        Editor::done: fn(&Editor<'static>, &str, &str, Option<waypost_core::Minutes>)
            -> Result<Edited, waypost_core::Problem>;
        Editor::set: fn(&Editor<'static>, &str, &str, &[(&str, &str)])
            -> Result<Edited, waypost_core::Problem>;
        add_revision: fn(&str, waypost_core::Date, &str) -> String;
        record_effort: fn(&str, &str, waypost_core::Minutes, &str)
            -> Result<String, waypost_core::Problem>;
        set_fields: fn(&str, &str, &[(&str, &str)]) -> Result<String, waypost_core::Problem>;
    }
}

mod value {

    use waypost_plan::value::{actors, capacity, duration, status, target, window};

    typed! {
        actors: fn(&str) -> Vec<waypost_plan::Actor>;
        capacity: fn(&str) -> std::collections::BTreeMap<String, waypost_core::Minutes>;
        duration: fn(&str) -> Option<waypost_plan::StepTime>;
        status: fn(&str) -> Option<waypost_plan::StepStatus>;
        target: fn(&str) -> Option<waypost_core::Date>;
        window: fn(&str) -> Option<waypost_plan::Window>;
    }
}

mod second_release {
    use std::fmt::{Debug, Display};

    use waypost_plan::{IssueRef, Step};

    implements! {
        IssueRef: Clone, Debug, Display, Eq, PartialEq, Send, Sync;
    }

    fields! {
        Step { replaces: Vec<String>, parts: Vec<String>, closes: Vec<IssueRef> };
    }

    typed! {
        IssueRef::parse: fn(&str) -> Option<IssueRef>;
    }
}
