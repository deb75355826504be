//! `waypost-report` as released.

use std::fmt::{Debug, Display};

use camino::Utf8Path;
use serde::Serialize;
use waypost_report::{
    Action, Attempt, CheckResult, Criterion, CriterionClass, Event, EventLog, Item, ItemStatus,
    Note, Report, Review, ReviewKind, RunVerdict, Span, Tone, TrustDebt,
};

implements! {
    Event: Clone, Debug, Default, Display, PartialEq, Send, Serialize, Sync;
    EventLog: Clone, Debug, Send, Sync;
    Action: Clone, Debug, Default, Send, Sync;
    Attempt: Clone, Debug, Default, Send, Sync;
    CheckResult: Clone, Debug, Default, Send, Sync;
    Criterion: Clone, Debug, Default, Send, Sync;
    CriterionClass: Clone, Copy, Debug, Default, Eq, PartialEq, Send, Sync;
    Item: Clone, Debug, Default, Send, Sync;
    ItemStatus: Clone, Copy, Debug, Default, Eq, PartialEq, Send, Sync;
    Note: Clone, Debug, Default, Send, Sync;
    Report: Clone, Debug, Default, Send, Sync;
    Review: Clone, Debug, Default, Send, Sync;
    ReviewKind: Clone, Copy, Debug, Default, Eq, PartialEq, Send, Sync;
    RunVerdict: Clone, Copy, Debug, Default, Eq, PartialEq, Send, Sync;
    Span: Clone, Debug, Send, Sync;
    Tone: Clone, Copy, Debug, Default, Eq, PartialEq, Send, Sync;
    TrustDebt: Clone, Copy, Debug, Default, Display, Eq, PartialEq, Send, Serialize, Sync;
}

fields! {
    Event { ts: String, kind: String, phase: Option<i64>, status: Option<String>,
        message: Option<String>, data: serde_json::Map<String, serde_json::Value> };
    Action { who: String, what: String, command: Option<String> };
    Attempt { passed: bool, outcome: String, caught: Vec<String>, by: Option<String> };
    CheckResult { command: String, state: waypost_verify::EvidenceState, exit: Option<i32>,
        failure: Option<String>, duration: Option<std::time::Duration>, excerpt: String,
        flaky: bool, passed_before_work: bool };
    Criterion { text: String, class: CriterionClass };
    Item { id: String, title: String, status: ItemStatus, reason: Option<String>,
        person: Option<String>, grade: Option<waypost_verify::Grade>,
        doubts: Vec<waypost_verify::Doubt>, criteria: Vec<Criterion>,
        checks: Vec<CheckResult>, attempts: Vec<Attempt>, diff: Option<String>,
        files_changed: Vec<String>, changed_tests: Vec<String>, by_products: Vec<String>,
        review: Option<Review>, pull_request: Option<String>, merge_commit: Option<String>,
        cost_usd: Option<f64>, spans: Vec<Span>, facts: Vec<(String, String)> };
    Note { tone: Tone, text: String, details: Vec<String>, verbatim: Option<String> };
    Report { title: String, task: Option<String>, verdict: RunVerdict,
        summary: Option<String>, next: Vec<Action>, notes: Vec<Note>, item_noun: String,
        items: Vec<Item>, facts: Vec<(String, String)>, events: Vec<Event>,
        event_count: usize, written: Option<waypost_core::Timestamp> };
    Review { kind: ReviewKind, approved: bool, text: String };
    Span { activity: String, start: waypost_core::Timestamp, end: waypost_core::Timestamp };
    TrustDebt { trust_prior: usize, total: usize, percent: usize };
}

variants! {
    CriterionClass { Mechanical, Human, TrustPrior };
    ItemStatus { Pending, InProgress, Passed, Blocked, Failed };
    ReviewKind { Mechanical, Agent, Human };
    RunVerdict { Done, Unfinished, Waiting, Failed };
    Tone { Plain, Good, Warning, Bad };
}

typed! {
    Event::MALFORMED: &'static str;
    Event::summary: fn(&Event) -> String;
    EventLog::in_folder: fn(&Utf8Path) -> EventLog;
    EventLog::append: fn(&EventLog, &Event) -> Result<(), waypost_core::file::FileError>;
    EventLog::last: fn(&EventLog, usize) -> Result<Vec<Event>, waypost_core::file::FileError>;
    EventLog::count: fn(&EventLog) -> Result<usize, waypost_core::file::FileError>;
    Report::EVENTS_SHOWN: usize;
    Report::to_html: fn(&Report) -> String;
}

fn _event_new(a: waypost_core::Timestamp, b: impl Into<String>) -> Event {
    Event::new(a, b)
}

fn _event_with_status(a: Event, b: impl Into<String>) -> Event {
    Event::with_status(a, b)
}

fn _event_with_message(a: Event, b: impl Into<String>) -> Event {
    Event::with_message(a, b)
}

fn _event_with(a: Event, b: &str, c: impl Into<serde_json::Value>) -> Event {
    Event::with(a, b, c)
}

fn _action_new(a: impl Into<String>, b: impl Into<String>) -> Action {
    Action::new(a, b)
}

fn _action_with_command(a: Action, b: impl Into<String>) -> Action {
    Action::with_command(a, b)
}

fn _attempt_new(a: bool, b: impl Into<String>) -> Attempt {
    Attempt::new(a, b)
}

fn _check_result_new(
    a: impl Into<String>,
    b: &waypost_verify::Inspection,
    c: String,
) -> CheckResult {
    CheckResult::new(a, b, c)
}

fn _criterion_new(a: impl Into<String>, b: CriterionClass) -> Criterion {
    Criterion::new(a, b)
}

fn _item_new(a: impl Into<String>, b: impl Into<String>, c: ItemStatus) -> Item {
    Item::new(a, b, c)
}

fn _note_new(a: Tone, b: impl Into<String>) -> Note {
    Note::new(a, b)
}

fn _report_new(a: impl Into<String>, b: impl Into<String>, c: RunVerdict) -> Report {
    Report::new(a, b, c)
}

fn _review_new(a: ReviewKind, b: bool, c: impl Into<String>) -> Review {
    Review::new(a, b, c)
}

fn _span_new(a: impl Into<String>, b: waypost_core::Timestamp, c: waypost_core::Timestamp) -> Span {
    Span::new(a, b, c)
}
