//! The words and signs that the page uses for the model's values.

use waypost_core::text::counted;
use waypost_verify::{EvidenceState, Grade};

use crate::model::{
    CheckResult, Criterion, CriterionClass, Item, ItemStatus, Report, Review, ReviewKind,
    RunVerdict, Tone,
};

/// A word with its tone.
pub(super) struct Badge {
    pub(super) tone: Tone,
    pub(super) text: String,
}

impl Tone {
    pub(super) fn good_if(good: bool) -> Self {
        if good { Self::Good } else { Self::Bad }
    }

    pub(super) fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Warning => "warning",
            Self::Bad => "bad",
        }
    }

    pub(super) fn sign(self) -> char {
        match self {
            Self::Plain => '○',
            Self::Good => '✓',
            Self::Warning => '!',
            Self::Bad => '✕',
        }
    }

    fn badge(self, text: impl Into<String>) -> Badge {
        let text = text.into();
        Badge { tone: self, text }
    }
}

impl Report {
    pub(super) fn noun(&self) -> &str {
        match self.item_noun.as_str() {
            "" => "item",
            noun => noun,
        }
    }
}

impl RunVerdict {
    pub(super) fn badge(self) -> Badge {
        match self {
            Self::Done => Tone::Good.badge("Done"),
            Self::Unfinished => Tone::Plain.badge("Not finished"),
            Self::Waiting => Tone::Warning.badge("Waiting on a person"),
            Self::Failed => Tone::Bad.badge("Failed"),
        }
    }
}

impl Item {
    pub(super) fn badge(&self) -> Badge {
        match self.status {
            ItemStatus::Pending => Tone::Plain.badge("not started"),
            ItemStatus::InProgress => Tone::Plain.badge("in progress"),
            ItemStatus::Passed => Tone::Good.badge("passed"),
            ItemStatus::Blocked if self.person.is_some() => Tone::Warning.badge("waiting"),
            ItemStatus::Blocked => Tone::Warning.badge("blocked"),
            ItemStatus::Failed => Tone::Bad.badge("failed"),
        }
    }

    pub(super) fn grade_badge(&self) -> Option<Badge> {
        self.grade.map(|grade| {
            if grade == Grade::Proven {
                Tone::Good
            } else {
                Tone::Warning
            }
            .badge(grade.to_string())
        })
    }

    /// The item in one short line.
    pub(super) fn digest(&self) -> String {
        let proved = self.checks.iter().filter(|it| it.is_proof()).count();
        let checks = format!("{proved} of {} proved", counted(self.checks.len(), "check"));
        let parts = [
            (self.person.is_some(), "a person’s gate".to_owned()),
            (
                self.grade.is_none() && self.checks.iter().any(CheckResult::has_run),
                checks,
            ),
            (
                self.grade.is_some(),
                self.grade.unwrap_or_default().to_string(),
            ),
            (!self.doubts.is_empty(), counted(self.doubts.len(), "doubt")),
            (
                self.attempts.len() > 1,
                counted(self.attempts.len(), "attempt"),
            ),
            (!self.changed_tests.is_empty(), "tests changed".to_owned()),
            (self.checks.iter().any(|it| it.flaky), "flaky".to_owned()),
        ];
        let parts = parts
            .into_iter()
            .filter_map(|(holds, text)| holds.then_some(text));
        parts.collect::<Vec<_>>().join(" · ")
    }

    pub(super) fn criteria_by_class(&self) -> Vec<&Criterion> {
        let mut criteria: Vec<_> = self.criteria.iter().collect();
        criteria.sort_by_key(|criterion| criterion.class as u8);
        criteria
    }
}

impl CriterionClass {
    /// What plans call it.
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        match self {
            Self::Mechanical => "mechanical",
            Self::Human => "human",
            Self::TrustPrior => "trust-prior",
        }
    }

    #[doc(hidden)]
    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Mechanical, Self::Human, Self::TrustPrior];
        all.into_iter().find(|class| class.name() == name)
    }

    pub(super) fn badge(self) -> Badge {
        // A class says who can tell, not that it holds, so none gets a tick.
        match self {
            Self::Mechanical => Tone::Plain.badge("by a check"),
            Self::Human => Tone::Plain.badge("by eye"),
            Self::TrustPrior => Tone::Warning.badge("only claimed by the agent"),
        }
    }
}

impl CheckResult {
    pub(super) fn has_run(&self) -> bool {
        self.state != EvidenceState::Absent
    }

    pub(super) fn passes(&self) -> bool {
        self.has_run() && self.exit == Some(0) && self.failure.is_none()
    }

    /// Whether it passed under waypost's eyes, on this code, and thanks to the work.
    pub(super) fn is_proof(&self) -> bool {
        self.passes() && self.state == EvidenceState::Verified && !self.passed_before_work
    }

    pub(super) fn result(&self) -> Badge {
        match (&self.failure, self.exit) {
            _ if !self.has_run() => Tone::Plain.badge("not run"),
            (Some(failure), _) => Tone::Bad.badge(failure),
            (None, Some(exit)) => Tone::good_if(exit == 0).badge(format!("exit {exit}")),
            (None, None) => Tone::Bad.badge("no exit status"),
        }
    }

    pub(super) fn marks(&self) -> Vec<Badge> {
        let state = match self.state {
            EvidenceState::Absent => None,
            EvidenceState::Verified if self.passes() => Some(Tone::Good.badge("verified")),
            EvidenceState::Verified => Some(Tone::Bad.badge("verified failure")),
            doubtful => Some(Tone::Warning.badge(doubtful.to_string())),
        };
        let doubts = [
            (self.flaky, "flaky"),
            (self.passed_before_work, "passed before any work"),
        ];
        let doubts = doubts.into_iter().filter(|&(holds, _)| holds);
        let doubts = doubts.map(|(_, text)| Tone::Warning.badge(text));
        doubts.chain(state).collect()
    }
}

impl Review {
    pub(super) fn badge(&self) -> Badge {
        let by = match self.kind {
            ReviewKind::Mechanical => return Tone::Plain.badge("no reviewer: checks only"),
            ReviewKind::Agent => "an agent",
            ReviewKind::Human => self.name.as_deref().unwrap_or("a person"),
        };
        match self.approved {
            true => Tone::Good.badge(format!("approved by {by}")),
            false => Tone::Bad.badge(format!("changes requested by {by}")),
        }
    }
}
