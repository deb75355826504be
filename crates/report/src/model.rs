//! What a report says. Fill these in; every field may be left at its default.

use std::time::Duration;

use waypost_core::Timestamp;
use waypost_verify::{Doubt, EvidenceState, Grade, Inspection};

use crate::Event;

/// A whole run, as an engineer wants to read it afterwards.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// What the run is called.
    pub title: String,
    /// What was asked for.
    pub task: Option<String>,
    /// Whether it is done.
    pub verdict: RunVerdict,
    /// One sentence on the verdict.
    pub summary: Option<String>,
    /// What to do next, most urgent first.
    pub next: Vec<Action>,
    /// What else the reader must know: gaps, skipped checks, changes to the plan.
    pub notes: Vec<Note>,
    /// What one item is called, in lower case: `phase`, `goal` or `step`.
    pub item_noun: String,
    /// The phases or goals.
    pub items: Vec<Item>,
    /// Labelled values for the foot of the page, such as the base branch.
    pub facts: Vec<(String, String)>,
    /// The last events, oldest first. The page shows up to [`Report::EVENTS_SHOWN`].
    pub events: Vec<Event>,
    /// How many events there are in all.
    pub event_count: usize,
    /// When the report was made.
    pub written: Option<Timestamp>,
}

impl Report {
    /// How many of the last events the page shows.
    pub const EVENTS_SHOWN: usize = 80;

    /// A report on a run of `item_noun`s.
    pub fn new(
        title: impl Into<String>,
        item_noun: impl Into<String>,
        verdict: RunVerdict,
    ) -> Self {
        Self {
            title: title.into(),
            item_noun: item_noun.into(),
            verdict,
            ..Self::default()
        }
    }
}

/// How a run stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunVerdict {
    /// All of it passed.
    Done,
    /// There is work left that needs no person.
    #[default]
    Unfinished,
    /// What is left waits on a person.
    Waiting,
    /// Something failed, and the run stopped.
    Failed,
}

/// Something that somebody should do next.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Action {
    /// A name, or `You`, or `Agent`.
    pub who: String,
    /// What they should do.
    pub what: String,
    /// The command that carries on.
    pub command: Option<String>,
}

impl Action {
    /// `who` should do `what`.
    pub fn new(who: impl Into<String>, what: impl Into<String>) -> Self {
        Self {
            who: who.into(),
            what: what.into(),
            command: None,
        }
    }

    /// Adds the command that carries on.
    #[must_use]
    pub fn with_command(mut self, command: impl Into<String>) -> Self {
        self.command = Some(command.into());
        self
    }
}

/// A remark on the whole run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Note {
    /// How much it matters.
    pub tone: Tone,
    /// The remark.
    pub text: String,
    /// A list below it.
    pub details: Vec<String>,
    /// Text below it that is shown as it is.
    pub verbatim: Option<String>,
}

impl Note {
    /// A remark with nothing below it.
    pub fn new(tone: Tone, text: impl Into<String>) -> Self {
        Self {
            tone,
            text: text.into(),
            ..Self::default()
        }
    }
}

/// Whether something is good news. The page shows it by a sign as well as a colour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tone {
    /// Neither good nor bad.
    #[default]
    Plain,
    /// As it should be.
    Good,
    /// Worth a look.
    Warning,
    /// Wrong.
    Bad,
}

/// A phase, a goal or a step.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Item {
    /// Its id.
    pub id: String,
    /// Its name.
    pub title: String,
    /// How it stands.
    pub status: ItemStatus,
    /// Why it stands so.
    pub reason: Option<String>,
    /// Set where it is a person's gate and not the machine's work: who passes or passed it.
    pub person: Option<String>,
    /// What its checks show, where its work has been graded.
    pub grade: Option<Grade>,
    /// What a person should look at in its work.
    pub doubts: Vec<Doubt>,
    /// What it had to achieve.
    pub criteria: Vec<Criterion>,
    /// The latest result of each of its checks.
    pub checks: Vec<CheckResult>,
    /// Its attempts, oldest first.
    pub attempts: Vec<Attempt>,
    /// What people did to it and asked of it, oldest first.
    #[doc(hidden)]
    pub history: Vec<(Timestamp, String)>,
    /// Its change as a unified diff, which the caller has cut to size.
    pub diff: Option<String>,
    /// The paths it changed.
    pub files_changed: Vec<String>,
    /// The existing tests that it edited or deleted.
    pub changed_tests: Vec<String>,
    /// What its checks left behind, which was not counted as its work.
    pub by_products: Vec<String>,
    /// Its latest review.
    pub review: Option<Review>,
    /// Its pull request: a number, a path, or an `http(s)` address, which becomes a link.
    pub pull_request: Option<String>,
    /// The commit that merged it.
    pub merge_commit: Option<String>,
    /// What its agents cost, in US dollars.
    pub cost_usd: Option<f64>,
    /// When it did what, for the timeline.
    pub spans: Vec<Span>,
    /// Further labelled values.
    pub facts: Vec<(String, String)>,
}

impl Item {
    /// An item of which nothing more is known yet.
    pub fn new(id: impl Into<String>, title: impl Into<String>, status: ItemStatus) -> Self {
        Self {
            id: id.into(),
            title: title.into(),
            status,
            ..Self::default()
        }
    }

    /// Drops what speaks for its work, because that work was reverted. Its history and its cost stay.
    #[doc(hidden)]
    pub fn withdraw_proof(&mut self) {
        let before = std::mem::take(self);
        *self = Self {
            reason: before.reason,
            history: before.history,
            pull_request: before.pull_request,
            cost_usd: before.cost_usd,
            spans: before.spans,
            ..Self::new(before.id, before.title, before.status)
        };
    }
}

/// How an item stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ItemStatus {
    /// Not started.
    #[default]
    Pending,
    /// Started, with no final verdict yet.
    InProgress,
    /// Done, and through its gate.
    Passed,
    /// Waiting on a person.
    Blocked,
    /// Out of attempts.
    Failed,
}

/// An acceptance criterion.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Criterion {
    /// What must hold.
    pub text: String,
    /// Who can tell.
    pub class: CriterionClass,
}

impl Criterion {
    /// A criterion of `class`.
    pub fn new(text: impl Into<String>, class: CriterionClass) -> Self {
        let text = text.into();
        Self { text, class }
    }
}

/// Who can tell whether a criterion holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CriterionClass {
    /// A command.
    Mechanical,
    /// A person, by looking.
    Human,
    /// Nobody checks: only the agent claims it.
    #[default]
    TrustPrior,
}

/// A check and what is known of its latest run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CheckResult {
    /// The shell line.
    pub command: String,
    /// What stands behind the result.
    pub state: EvidenceState,
    /// The exit status. Only `Some(0)` is a pass.
    pub exit: Option<i32>,
    /// Why it does not pass, where the exit status does not say it all.
    pub failure: Option<String>,
    /// How long it took.
    pub duration: Option<Duration>,
    /// The telling part of its output.
    pub excerpt: String,
    /// It failed, then passed on the same tree.
    pub flaky: bool,
    /// It passed before any work, so it proves nothing new: trust debt.
    pub passed_before_work: bool,
}

impl CheckResult {
    /// What `inspection` found for `command`, with the `excerpt` of its log.
    pub fn new(command: impl Into<String>, inspection: &Inspection, excerpt: String) -> Self {
        Self {
            command: command.into(),
            state: inspection.state,
            exit: inspection.exit,
            failure: inspection.failure.clone(),
            duration: inspection.receipt.as_ref().map(|it| it.duration()),
            excerpt,
            ..Self::default()
        }
    }
}

/// One try at an item.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Attempt {
    /// Whether the work was accepted.
    pub passed: bool,
    /// How it ended, in a few words.
    pub outcome: String,
    /// What was caught in it, a sentence each: a false "done", a reverted protected file.
    pub caught: Vec<String>,
    /// Who made it and what it cost, as a sentence.
    pub by: Option<String>,
}

impl Attempt {
    /// An attempt in which nothing was caught.
    pub fn new(passed: bool, outcome: impl Into<String>) -> Self {
        Self {
            passed,
            outcome: outcome.into(),
            caught: Vec::new(),
            by: None,
        }
    }
}

/// A judgment of an item's work.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Review {
    /// Who judged.
    pub kind: ReviewKind,
    /// Whether they approved.
    pub approved: bool,
    /// What they said.
    pub text: String,
    pub(crate) name: Option<String>,
}

impl Review {
    /// A review by a reviewer of `kind`.
    pub fn new(kind: ReviewKind, approved: bool, text: impl Into<String>) -> Self {
        Self {
            kind,
            approved,
            text: text.into(),
            name: None,
        }
    }

    /// The approval of the person who is called `name`.
    #[doc(hidden)]
    pub fn approval_by(name: &str) -> Self {
        Self {
            name: Some(name.to_owned()),
            ..Self::new(ReviewKind::Human, true, "")
        }
    }
}

/// Who made a review.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReviewKind {
    /// Nobody: the gate's result stands for it.
    #[default]
    Mechanical,
    /// A reviewing agent.
    Agent,
    /// A person.
    Human,
}

/// A stretch of time spent on one activity.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Span {
    /// A word such as `implement`, `verify`, `review` or `merge`. Equal words look alike.
    pub activity: String,
    /// When it began.
    pub start: Timestamp,
    /// When it ended.
    pub end: Timestamp,
}

impl Span {
    /// `activity` from `start` to `end`.
    pub fn new(activity: impl Into<String>, start: Timestamp, end: Timestamp) -> Self {
        Self {
            activity: activity.into(),
            start,
            end,
        }
    }
}
