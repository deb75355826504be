//! The words, signs and tones that the page uses.

use std::time::Duration;

use waypost_core::text::counted;
use waypost_drive::steering::{Card, Need, NeedKind, Verb};
use waypost_foreman::{GoalStatus, Grade};
use waypost_plan::StepKind;
use waypost_report::look::lasting;

/// A state in a few words. Its sign says the same as its colour.
pub(super) struct Badge {
    pub(super) tone: &'static str,
    pub(super) sign: char,
    pub(super) text: String,
}

impl Badge {
    fn new((tone, sign): (&'static str, char), text: impl ToString) -> Self {
        let text = text.to_string();
        Self { tone, sign, text }
    }
}

const PLAIN: (&str, char) = ("plain", '○');
const BUSY: (&str, char) = ("plain", '●');
const GOOD: (&str, char) = ("good", '✓');
const WARNING: (&str, char) = ("warning", '!');
const BAD: (&str, char) = ("bad", '✕');

pub(super) fn state(card: &Card) -> Badge {
    let view = &card.view;
    match (card.need.as_ref().map(|it| it.kind), view.stage) {
        (Some(NeedKind::Gate), _) => Badge::new(WARNING, "gate"),
        (Some(NeedKind::Review), _) => Badge::new(WARNING, "review"),
        (Some(NeedKind::Edit), _) => Badge::new(WARNING, "plan edited"),
        (Some(NeedKind::Question), _) => Badge::new(WARNING, "question"),
        (Some(NeedKind::Failure), _) => Badge::new(BAD, "failed"),
        (Some(NeedKind::Task), _) => Badge::new(WARNING, "to do by hand"),
        _ if view.status == "done" => Badge::new(GOOD, "done"),
        _ if view.status == "skipped" => Badge::new(PLAIN, "skipped"),
        (_, Some(stage)) if view.running => Badge::new(BUSY, stage),
        (None, _) if let Some(claim) = view.claim.as_ref().filter(|it| !it.here) => {
            Badge::new(BUSY, format_args!("with {}", claim.owner))
        }
        (Some(NeedKind::Blocked), _) => Badge::new(WARNING, "blocked"),
        _ if view.status == "blocked" => Badge::new(WARNING, "blocked"),
        (_, Some(stage)) if stage != GoalStatus::Pending => Badge::new(PLAIN, "paused"),
        _ if view.ready => Badge::new(PLAIN, "ready"),
        _ => Badge::new(PLAIN, "not started"),
    }
}

pub(super) fn grade(card: &Card) -> Option<Badge> {
    let badge = |grade| {
        Badge::new(
            if grade == Grade::Proven {
                GOOD
            } else {
                WARNING
            },
            grade,
        )
    };
    card.view.grade.map(badge)
}

/// Its kind, attempts, time, cost and doubts, as far as it has any.
pub(super) fn facts(
    Card {
        step, view, need, ..
    }: &Card,
) -> String {
    let is_in_turn = view.running && view.stage == Some(GoalStatus::Implementing);
    let facts = [
        (step.kind != StepKind::Work && need.is_none()).then(|| step.kind.name().to_owned()),
        match view.attempts as usize {
            spent if is_in_turn => Some(format!("attempt {}", spent + 1)),
            0 | 1 => None,
            spent => Some(counted(spent, "attempt")),
        },
        view.worked_seconds
            .filter(|_| view.attempts > 0 || view.status == "done")
            .map(seconds),
        view.cost_usd.map(|cost| format!("${cost:.2}")),
        (!view.doubts.is_empty()).then(|| counted(view.doubts.len(), "doubt")),
    ];
    Vec::from_iter(facts.into_iter().flatten()).join(" · ")
}

pub(super) fn seconds(seconds: u64) -> String {
    match seconds {
        0 => "under 1 s".to_owned(),
        1..60 => format!("{seconds} s"),
        _ => lasting(&Duration::from_secs(seconds)),
    }
}

/// The verb as the script sends it, and as its button says it.
pub(super) fn button(card: &Card, verb: &Verb) -> (&'static str, &'static str) {
    match (verb, card.need.as_ref().map(|it| it.kind)) {
        (Verb::Approve, Some(NeedKind::Gate)) => ("approve", "Pass the gate"),
        (Verb::Approve, Some(NeedKind::Task)) => ("approve", "Mark done"),
        (Verb::Approve, Some(NeedKind::Failure)) => ("approve", "Accept its changes to tests"),
        (Verb::Approve, _) => ("approve", "Approve"),
        (Verb::Reject, _) => ("reject", "Ask for changes"),
        (Verb::Answer, _) => ("answer", "Answer"),
        (Verb::Retry, _) => ("retry", "Retry"),
        (Verb::Stop, _) => ("stop", "Stop"),
        (Verb::Undo, _) => ("undo", "Undo"),
    }
}

/// One paragraph of `need`. What an agent or the plan's author has written stays as it is.
pub(super) fn why(need: &Need, paragraph: &str) -> String {
    match need.kind {
        NeedKind::Question | NeedKind::Gate | NeedKind::Task => paragraph.trim().to_owned(),
        _ => sentence(paragraph),
    }
}

/// A message, which starts in lower case and has no full stop, as a sentence.
pub(super) fn sentence(message: &str) -> String {
    let mut sentence = message.trim().to_owned();
    let first = sentence.split([' ', ',', ':']).next().unwrap_or_default();
    // An id or a path keeps its case.
    if first.bytes().all(|it| it.is_ascii_lowercase())
        && let Some(letter) = sentence.get_mut(..1)
    {
        letter.make_ascii_uppercase();
    }
    if !sentence.ends_with(['.', '?', '!']) {
        sentence.push('.');
    }
    sentence
}
