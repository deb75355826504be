//! A plan and its steps, as the file states them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt;

use waypost_core::{Date, Minutes};

use crate::PlanFinding;
use crate::graph::Graph;
use crate::parse::step::Ignored;

/// A parsed `PLAN.md`.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// The ids of what look like steps, in another section than `Steps`.
    pub(crate) parked: Vec<String>,
    pub(crate) steps: Vec<Step>,
    pub(crate) graph: Graph,
    pub(crate) scenarios: Vec<Scenario>,
    /// Each person's minutes a week.
    pub(crate) capacity: BTreeMap<String, Minutes>,
    pub(crate) baseline_finish: Option<Date>,
    pub(crate) buffer_days: Option<f64>,
    pub(crate) problems: Vec<PlanFinding>,
    /// Each step that its revisions say was split, with its parts.
    pub(crate) splits: Vec<(String, Vec<String>)>,
    /// Why the file was not read to its end.
    pub(crate) unread: Option<String>,
    /// Set if the format is a newer one: what to tell the user.
    pub(crate) too_new: Option<String>,
}

impl Plan {
    /// The steps, in file order.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The first step with this id.
    pub fn step(&self, id: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.id == id)
    }

    /// The ids around one cycle of `after` links, each waiting on the next and the last on the
    /// first, if the plan has any.
    pub fn cycle(&self) -> Option<Vec<&str>> {
        let cycle = self.graph.cycle()?;
        Some(cycle.into_iter().map(|at| &*self.steps[at].id).collect())
    }

    /// For laying other fields over steps in memory. The schedule keeps the old order.
    #[doc(hidden)]
    pub fn steps_mut(&mut self) -> &mut [Step] {
        &mut self.steps
    }

    /// The steps that `step` waits on, however indirectly, back to the gates before it.
    #[doc(hidden)]
    pub fn since_last_gate(&self, step: &Step) -> Vec<&Step> {
        let by_id: HashMap<_, _> = self.steps.iter().map(|it| (&it.id, it)).collect();
        let (mut found, mut pending) = (HashSet::new(), Vec::from_iter(&step.after));
        while let Some(id) = pending.pop() {
            if let Some(earlier) = by_id
                .get(id)
                .filter(|it| it.kind != StepKind::Gate && found.insert(&it.id))
            {
                pending.extend(&earlier.after);
            }
        }
        self.steps
            .iter()
            .filter(|it| found.contains(&it.id))
            .collect()
    }

    /// The steps that wait on one of `ids`, however indirectly, and not only through one that `is_last`.
    #[doc(hidden)]
    pub fn behind<'a>(
        &'a self,
        ids: impl IntoIterator<Item = &'a str>,
        is_last: impl Fn(&Step) -> bool,
    ) -> Vec<&'a Step> {
        let mut later: HashMap<&str, Vec<&Step>> = HashMap::new();
        for step in &self.steps {
            step.after
                .iter()
                .for_each(|earlier| later.entry(earlier).or_default().push(step));
        }
        let (mut found, mut pending) = (HashSet::new(), Vec::from_iter(ids));
        while let Some(id) = pending.pop() {
            let new = later
                .get(id)
                .into_iter()
                .flatten()
                .filter(|it| found.insert(&it.id) && !is_last(it));
            pending.extend(new.map(|it| it.id.as_str()));
        }
        self.steps
            .iter()
            .filter(|it| found.contains(&it.id))
            .collect()
    }
}

/// One `###` heading under `## Steps`, with its fields. A value that does not parse is absent.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// The heading's first word.
    pub id: String,
    /// The rest of the heading.
    pub title: String,
    /// The heading's line, from 1.
    pub line: usize,
    /// `kind`. An unknown one is [`StepKind::Work`], and a lint error.
    pub kind: StepKind,
    /// `actor`, without repeats.
    pub actors: Vec<Actor>,
    /// `after`, as written: an item may name no step.
    pub after: Vec<String>,
    /// `status`.
    pub status: StepStatus,
    /// `effort`: working time.
    pub effort: Option<StepTime>,
    /// `lead`: waiting time after the work.
    pub lead: Option<StepTime>,
    /// `estimated`: what the effort was thought to be, before it was measured.
    pub estimated: Option<Minutes>,
    /// `range`: the 10th and 90th percentile of the effort, or else of the lead.
    pub range: Option<(Minutes, Minutes)>,
    /// `target`: the step does not finish before this day.
    pub target: Option<Date>,
    /// `window`.
    pub window: Option<Window>,
    /// `fallback`.
    pub fallback: Option<String>,
    /// `skill`.
    pub skill: Option<String>,
    /// `done-when`.
    pub done_when: Option<String>,
    /// `booked`.
    pub booked: Option<String>,
    /// Every `verify`: shell commands, verbatim but for surrounding backticks.
    pub verify: Vec<String>,
    /// `checks-by`, as written. Ask [`Self::has_testers_checks`].
    #[doc(hidden)]
    pub checks_by: Option<String>,
    /// `paths`: where the work may change files.
    pub paths: Vec<String>,
    /// `produces`: the files that the work must leave.
    pub produces: Vec<String>,
    /// Whether the step says `tests: may change`.
    pub tests_may_change: bool,
    /// `replaces`: the steps whose checks no longer count once this one is done.
    pub replaces: Vec<String>,
    /// `parts`: the steps that do all of this one's work. Each is in `after` too; if one is not,
    /// this is empty. A step that has any is a parent.
    pub parts: Vec<String>,
    /// `closes`: the issues that the commit which lands it closes.
    pub closes: Vec<crate::IssueRef>,
    /// The step's lines that are not known fields, joined by line feeds. Setting a field never
    /// changes it.
    pub description: String,
    /// Whether it says `target: none`.
    pub(crate) is_undated: bool,
    pub(crate) unknown_kind: Option<String>,
    pub(crate) ignored: Vec<Ignored>,
}

const TESTER: &str = "tester ";
const STAMP_DIGITS: usize = 8;

/// What `checks-by` says of `lines` that a tester wrote.
pub(crate) fn testers_stamp(lines: &[String]) -> String {
    let hash = waypost_core::text::sha256(lines.join("\n"));
    format!("{TESTER}{}", &hash[..STAMP_DIGITS])
}

pub(crate) fn is_testers_stamp(value: &str) -> bool {
    let hash = crate::value::after_prefix(value, TESTER).unwrap_or_default();
    hash.len() == STAMP_DIGITS && hash.bytes().all(|it| it.is_ascii_hexdigit())
}

impl Step {
    /// Whether its `verify` lines are as a tester wrote them. Once edited, they are a person's.
    #[doc(hidden)]
    pub fn has_testers_checks(&self) -> bool {
        let is_current = |stamp: &String| stamp.eq_ignore_ascii_case(&testers_stamp(&self.verify));
        self.checks_by.as_ref().is_some_and(is_current)
    }

    /// Whether the step is neither done nor skipped.
    pub fn is_open(&self) -> bool {
        !matches!(self.status, StepStatus::Done(_) | StepStatus::Skipped)
    }

    /// Whether any actor is an outside party, or a person who is not on the team.
    pub(crate) fn is_outside(&self, facts: &ProjectFacts) -> bool {
        self.actors.iter().any(|actor| match actor {
            Actor::Outside(_) => true,
            Actor::Person(slug) => !facts.has_on_team(slug),
            Actor::Agent | Actor::Invalid(_) => false,
        })
    }

    pub(crate) fn is_done(&self) -> bool {
        matches!(self.status, StepStatus::Done(_))
    }

    /// Gates and milestones are moments, not stretches of time.
    pub(crate) fn is_moment(&self) -> bool {
        matches!(self.kind, StepKind::Gate | StepKind::Milestone)
    }

    /// Whether the team has yet to get this from someone it cannot direct.
    pub(crate) fn is_open_request(&self, facts: &ProjectFacts) -> bool {
        self.is_open() && self.kind != StepKind::Wait && self.is_outside(facts)
    }

    pub(crate) fn people(&self) -> impl Iterator<Item = &str> {
        self.actors.iter().filter_map(|actor| match actor {
            Actor::Person(slug) => Some(slug.as_str()),
            _ => None,
        })
    }

    /// The keys of the durations that do not say where they come from.
    pub(crate) fn unsourced(&self) -> impl Iterator<Item = &'static str> {
        [("effort", self.effort), ("lead", self.lead)]
            .into_iter()
            .filter(|(_, duration)| duration.is_some_and(|duration| duration.source.is_none()))
            .map(|(key, _)| key)
    }
}

/// What sort of step it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum StepKind {
    /// Someone does something.
    #[default]
    Work,
    /// Time passes.
    Wait,
    /// A named person decides.
    Gate,
    /// Something is delivered.
    Milestone,
}

impl StepKind {
    /// Every kind.
    pub const ALL: &[Self] = &[Self::Work, Self::Wait, Self::Gate, Self::Milestone];

    /// The word for it in a plan.
    pub fn name(self) -> &'static str {
        match self {
            Self::Work => "work",
            Self::Wait => "wait",
            Self::Gate => "gate",
            Self::Milestone => "milestone",
        }
    }
}

/// Who does a step. It displays as a plan writes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Actor {
    /// A coding agent.
    Agent,
    /// A person, by slug.
    Person(String),
    /// An outside party, by name.
    Outside(String),
    /// Text that is none of these.
    Invalid(String),
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent => f.write_str("agent"),
            Self::Outside(name) => write!(f, "outside: {name}"),
            Self::Person(text) | Self::Invalid(text) => f.write_str(text),
        }
    }
}

/// A step's `status`. It displays as a plan writes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum StepStatus {
    /// Not begun.
    #[default]
    Todo,
    /// Begun.
    Doing,
    /// Stuck, for this reason.
    Blocked(String),
    /// Finished, on this day if one is given.
    Done(Option<Date>),
    /// Will not be done. Other steps do not wait for it.
    Skipped,
}

impl StepStatus {
    /// The status word alone, without date or reason.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Todo => "todo",
            Self::Doing => "doing",
            Self::Blocked(_) => "blocked",
            Self::Done(_) => "done",
            Self::Skipped => "skipped",
        }
    }
}

impl fmt::Display for StepStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blocked(why) if why.trim().is_empty() => f.write_str("blocked: no reason given"),
            Self::Blocked(why) => write!(f, "blocked: {why}"),
            Self::Done(Some(date)) => write!(f, "done {date}"),
            _ => f.write_str(self.word()),
        }
    }
}

/// An `effort` or a `lead`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StepTime {
    /// How long.
    pub minutes: Minutes,
    /// Where the number comes from, if the plan says.
    pub source: Option<TimeSource>,
}

/// Where a duration comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimeSource {
    /// `(estimate ...)`
    Estimate,
    /// `(measured ...)`
    Measured,
}

/// The days within which a step is expected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// The first day.
    pub start: Date,
    /// The last day.
    pub end: Date,
}

#[derive(Clone, Debug)]
pub(crate) struct Scenario {
    pub(crate) name: String,
    pub(crate) working: bool,
    /// Step ids with the targets that replace their own; each id once.
    pub(crate) targets: Vec<(String, Date)>,
}

/// What a plan takes from its project's record.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProjectFacts {
    /// The owner's slug. The owner is always on the team.
    pub owner: Option<String>,
    /// The slugs of the co-leads, operators and contributors.
    pub team: BTreeSet<String>,
    /// Whether the project has no end, and so needs no milestone.
    pub ongoing: bool,
    /// The day that the project answers to.
    pub deadline: Option<Date>,
    /// A deadline that the record gives, but not as a date.
    pub unread_deadline: Option<String>,
}

impl ProjectFacts {
    /// A finite project with no deadline.
    pub fn new(owner: Option<&str>, team: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            owner: owner.map(str::to_owned),
            team: team.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    pub(crate) fn doubt_about_deadline(&self) -> Option<String> {
        let deadline = waypost_core::text::quoted(self.unread_deadline.as_ref()?);
        Some(format!(
            "the project's deadline, {deadline}, does not count; write it as YYYY-MM-DD"
        ))
    }

    fn has_on_team(&self, slug: &str) -> bool {
        self.owner.as_deref() == Some(slug) || self.team.contains(slug)
    }
}
