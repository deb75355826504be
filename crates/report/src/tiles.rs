//! The four figures below the verdict, all counted from the items.

use std::fmt;

use serde::Serialize;
use waypost_core::text::counted;
use waypost_verify::{EvidenceState, Grade};

use crate::model::{
    CheckResult, CriterionClass, Item, ItemStatus, Report, ReviewKind, RunVerdict, Tone,
};

/// How many criteria only the agent claims. It displays as `1/8 trust-prior (12%)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TrustDebt {
    /// The criteria that nobody checks.
    pub trust_prior: usize,
    /// All criteria.
    pub total: usize,
    /// The share, with halves rounded to even. Of no criteria it is 0.
    pub percent: usize,
}

impl TrustDebt {
    #[doc(hidden)]
    pub fn of(classes: impl IntoIterator<Item = CriterionClass>) -> Self {
        let (mut trust_prior, mut total) = (0, 0);
        for class in classes {
            trust_prior += usize::from(class == CriterionClass::TrustPrior);
            total += 1;
        }
        let share = (trust_prior * 100) as f64 / total.max(1) as f64;
        Self {
            trust_prior,
            total,
            percent: share.round_ties_even() as usize,
        }
    }

    /// Whether it is above 30%, where a person should review the work.
    #[doc(hidden)]
    pub fn is_high(self) -> bool {
        self.trust_prior * 10 > self.total * 3
    }
}

impl fmt::Display for TrustDebt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (share, percent) = (self.trust_prior, self.percent);
        write!(f, "{share}/{} trust-prior ({percent}%)", self.total)
    }
}

pub(super) struct Tile {
    pub(super) label: &'static str,
    pub(super) figure: String,
    pub(super) tone: Tone,
    pub(super) lines: Vec<String>,
}

pub(super) fn tiles(report: &Report) -> [Tile; 4] {
    let items = report.items.as_slice();
    let [proved, mut on_trust] = match items.iter().any(|item| item.grade.is_some()) {
        true => by_grade(report),
        false => [proved(items), on_trust(items)],
    };
    // No check shows that it asks for the right thing.
    if on_trust.figure == figure(0) {
        "The checks".clone_into(&mut on_trust.figure);
    }
    on_trust
        .lines
        .push("that the checks ask for what was meant".to_owned());
    [progress(report), proved, on_trust, needs_a_person(report)]
}

fn by_grade(report: &Report) -> [Tile; 2] {
    let (items, noun) = (&report.items, report.noun());
    let with = |grade| {
        items
            .iter()
            .filter(|item| item.grade == Some(grade))
            .count()
    };
    let [proven, self_tested, unchecked] =
        [Grade::Proven, Grade::SelfTested, Grade::Unchecked].map(with);
    let (failing, lesser) = (
        checks(items, |check| check.has_run() && !check.passes()),
        self_tested + unchecked,
    );
    let doubts = items.iter().map(|item| item.doubts.len()).sum();
    let claims = items
        .iter()
        .flat_map(|item| &item.criteria)
        .filter(|it| it.class == CriterionClass::TrustPrior)
        .count();
    let proved_lines = [
        Some(format!("{noun}s proven")),
        some(failing, "check", "failing"),
        some(checks(items, |it| it.flaky), "check", "flaky"),
    ];
    let trusted_lines = [
        some(self_tested, noun, "self-tested"),
        some(unchecked, noun, "unchecked"),
        some(doubts, "doubt", "raised"),
        some(claims, "claim", "that no check covers"),
    ];
    [
        Tile {
            label: "Proved by machine",
            figure: format!("{proven} of {}", proven + lesser),
            tone: match failing {
                0 if lesser == 0 => Tone::Good,
                0 => Tone::Plain,
                _ => Tone::Bad,
            },
            lines: proved_lines.into_iter().flatten().collect(),
        },
        Tile {
            label: "Taken on trust",
            figure: figure(lesser + doubts + claims),
            tone: if lesser + doubts + claims == 0 {
                Tone::Plain
            } else {
                Tone::Warning
            },
            lines: trusted_lines.into_iter().flatten().collect(),
        },
    ]
}

fn progress(report: &Report) -> Tile {
    let items = &report.items;
    let passed = items.iter().filter(|it| it.status == ItemStatus::Passed);
    let attempts = items.iter().flat_map(|item| &item.attempts);
    let turned_back = attempts.filter(|attempt| !attempt.passed).count();
    let cost = items
        .iter()
        .filter_map(|it| it.cost_usd)
        .reduce(|a, b| a + b);
    let mut lines = vec![format!("{}s passed", report.noun())];
    lines.extend(some(turned_back, "attempt", "turned back"));
    lines.extend(cost.map(|cost| format!("${cost:.2} spent")));
    Tile {
        label: "Progress",
        figure: format!("{} of {}", passed.count(), items.len()),
        tone: Tone::Plain,
        lines,
    }
}

fn proved(items: &[Item]) -> Tile {
    let (proved, all) = (
        checks(items, CheckResult::is_proof),
        checks(items, |_| true),
    );
    let failing = checks(items, |check| check.has_run() && !check.passes());
    let mut lines = vec!["checks pass with a receipt".to_owned()];
    lines.extend(some(failing, "check", "failing"));
    lines.extend(some(checks(items, |it| !it.has_run()), "check", "not run"));
    lines.extend(some(checks(items, |it| it.flaky), "check", "flaky"));
    Tile {
        label: "Proved by machine",
        figure: format!("{proved} of {all}"),
        tone: match failing {
            0 if proved == all && all > 0 => Tone::Good,
            0 => Tone::Plain,
            _ => Tone::Bad,
        },
        lines,
    }
}

fn on_trust(items: &[Item]) -> Tile {
    let criteria = items.iter().flat_map(|item| &item.criteria);
    let debt = TrustDebt::of(criteria.map(|criterion| criterion.class));
    let passing = |state| checks(items, |check| check.passes() && check.state == state);
    let idle = items.iter().map(idle_checks).sum();
    let doubts = [
        (passing(EvidenceState::SelfReported), "self-reported"),
        (passing(EvidenceState::Stale), "run on older code"),
        (idle, "passed before any work"),
    ];
    let count = debt.trust_prior + doubts.iter().map(|(count, _)| count).sum::<usize>();
    let above = if debt.is_high() { ", above 30%" } else { "" };
    let mut lines = Vec::from_iter((debt.total > 0).then(|| {
        format!(
            "{} of {} criteria ({}%){above}",
            debt.trust_prior, debt.total, debt.percent
        )
    }));
    lines.extend(
        doubts
            .iter()
            .filter_map(|&(n, what)| some(n, "check", what)),
    );
    Tile {
        label: "Taken on trust",
        figure: figure(count),
        tone: match count {
            _ if debt.is_high() => Tone::Bad,
            0 => Tone::Plain,
            _ => Tone::Warning,
        },
        lines,
    }
}

/// The checks that passed before any work, less those that a trust-prior criterion counts already.
fn idle_checks(item: &Item) -> usize {
    let is_counted = |check: &CheckResult| {
        let quoted = format!("`{}`", check.command);
        let mut trusted = item
            .criteria
            .iter()
            .filter(|it| it.class == CriterionClass::TrustPrior);
        trusted.any(|criterion| criterion.text.contains(&quoted))
    };
    let idle = item
        .checks
        .iter()
        .filter(|it| it.passed_before_work && it.passes());
    idle.filter(|it| it.state == EvidenceState::Verified && !is_counted(it))
        .count()
}

fn needs_a_person(report: &Report) -> Tile {
    let items = || report.items.iter();
    let with = |status| items().filter(|item| item.status == status).count();
    let passed = || items().filter(|item| item.status == ItemStatus::Passed);
    let unseen = passed().filter(|item| {
        let reviewed = item
            .review
            .as_ref()
            .is_some_and(|it| it.kind == ReviewKind::Human);
        !reviewed && item.person.is_none()
    });
    let criteria = unseen.flat_map(|item| &item.criteria);
    let to_see = criteria
        .filter(|it| it.class == CriterionClass::Human)
        .count();
    let changed = passed().map(|item| item.changed_tests.len()).sum();
    let needs = [
        (with(ItemStatus::Blocked), report.noun(), "waiting"),
        (with(ItemStatus::Failed), report.noun(), "failed"),
        (to_see, "point", "to check by eye"),
        (changed, "changed test", "to read"),
        (
            passed().map(|item| item.doubts.len()).sum(),
            "doubt",
            "to look at",
        ),
    ];
    let mut count = needs.iter().map(|need| need.0).sum();
    let needs = needs
        .into_iter()
        .filter_map(|(n, noun, what)| some(n, noun, what));
    let mut lines: Vec<_> = needs.collect();
    if count == 0 && matches!(report.verdict, RunVerdict::Waiting | RunVerdict::Failed) {
        (count, lines) = (1, vec!["the run has stopped".to_owned()]);
    }
    Tile {
        label: "Needs a person",
        figure: figure(count),
        tone: if count == 0 {
            Tone::Plain
        } else {
            Tone::Warning
        },
        lines,
    }
}

fn checks(items: &[Item], wanted: impl Fn(&CheckResult) -> bool) -> usize {
    let checks = items.iter().flat_map(|item| &item.checks);
    checks.filter(|check| wanted(check)).count()
}

fn some(count: usize, noun: &str, what: &str) -> Option<String> {
    (count > 0).then(|| format!("{} {what}", counted(count, noun)))
}

fn figure(count: usize) -> String {
    match count {
        0 => "Nothing".to_owned(),
        _ => count.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn debt(trust_prior: usize, total: usize) -> TrustDebt {
        TrustDebt::of((0..total).map(|n| match n < trust_prior {
            true => CriterionClass::TrustPrior,
            false => CriterionClass::Mechanical,
        }))
    }

    #[test]
    fn halves_round_to_even_and_thirty_percent_is_not_high() {
        assert_eq!(debt(1, 8).to_string(), "1/8 trust-prior (12%)");
        assert_eq!((debt(3, 8).percent, debt(0, 0).percent), (38, 0));
        assert!(!debt(3, 10).is_high() && debt(31, 103).is_high());
    }

    #[test]
    fn only_a_verified_pass_that_the_work_earned_counts_as_proved() {
        let check = |state, exit, passed_before_work| CheckResult {
            state,
            exit: Some(exit),
            passed_before_work,
            ..CheckResult::default()
        };
        let checks = vec![
            check(EvidenceState::Verified, 0, false),
            check(EvidenceState::Verified, 0, true),
            check(EvidenceState::Verified, 1, false),
            check(EvidenceState::Stale, 0, false),
            check(EvidenceState::SelfReported, 0, false),
        ];
        let items = [Item {
            checks,
            ..Item::default()
        }];
        assert_eq!(proved(&items).figure, "1 of 5");
        assert_eq!(on_trust(&items).figure, "3");
    }
}
