//! Is every test that the base had still run? This needs no further run.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::baseline::{Baseline, LineOnBase};
use crate::check::{CheckResults, LineResult};
use crate::finding::Finding;
use crate::harness::{Rewrite, Split};
use crate::runners::TestResult;
use crate::syntax::{Assertion, Node, TestCase};

pub(crate) fn lost_tests(split: &Split, base: &Baseline, work: &CheckResults) -> Vec<Finding> {
    let [old, now] = split.test_cases();
    let renamed = renamed(&old, &now);
    // A test may have moved to where another line runs it.
    let mut running: HashMap<String, usize> = HashMap::new();
    for (name, count) in work
        .lines
        .iter()
        .flat_map(|line| counted(&line.report.tests))
    {
        let most = running.entry(name).or_default();
        *most = count.max(*most);
    }
    let in_place = counted_in_place(work.lines.iter().flat_map(|line| &line.report.tests));
    let by_name = |before: &LineOnBase| {
        let counts = counted(&before.tests);
        // A doctest is named for its function, so it follows a rename of that.
        let docs = [doctests(&counts), doctests(&running)];
        let keeps_docs = docs[0] > 0 && docs[1] >= docs[0] && Rewrite::of(split).is_some();
        let is_lost = |test: &&TestResult| {
            let is_renamed = renamed.iter().any(|(old, new)| {
                old.answers_to(&test.name)
                    && running
                        .keys()
                        .any(|it| new.answers_to(it) || *it == key(new.name))
            });
            // A new test of the same name is not the old one, moved.
            let named = |cases: &Cases<'_>| {
                cases
                    .iter()
                    .filter(|(_, case)| case.answers_to(&test.name))
                    .count()
            };
            let namesakes = if in_place.contains_key(&placed(test)) {
                0
            } else {
                named(&now).saturating_sub(named(&old))
            };
            let [now, before] = [running.get(&key(&test.name)), counts.get(&key(&test.name))]
                .map(|it| it.copied().unwrap_or(0));
            test.has_run()
                && now < before + namesakes
                && !is_renamed
                && !(keeps_docs && test.name.starts_with("doctest "))
        };
        BTreeSet::from_iter(
            before
                .tests
                .iter()
                .filter(is_lost)
                .map(|test| test.name.clone()),
        )
    };
    let finding = |line: &LineResult| {
        let (before, command) = (base.lines.get(&line.run.command)?, line.run.command.clone());
        // The names are also hidden by another reporter, but only the harness chooses that.
        let is_named = line.report.has_all_names()
            || before.has_all_names
                && split.swaying_harness().is_empty()
                && line.report.tests.is_empty();
        let names = match is_named {
            true => by_name(before),
            false if line.report.reported => removed(&old, &now, &renamed),
            false => BTreeSet::new(),
        };
        let is_fewer = !(is_named && before.has_all_names) && line.report.ran() < before.ran;
        match is_fewer {
            true => Some(Finding::FewerTests {
                command,
                before: before.ran,
                now: line.report.ran(),
            }),
            false => (!names.is_empty()).then(|| Finding::LostTests {
                command,
                names: names.into_iter().collect(),
            }),
        }
    };
    let mut findings: Vec<_> = work
        .lines
        .iter()
        .filter(|line| line.run.passed())
        .filter_map(finding)
        .collect();
    findings.extend(moved_and_bent(split, &old, &now));
    findings
}

/// Whether `merged` runs less than `base` did. This reads no change, so it also says yes of a test
/// that was renamed or moved; [`Verifier`](crate::verdict::Verifier) has the last word. What went
/// missing between the two `judged` baselines has had that word already.
pub fn may_have_lost_tests(
    base: &Baseline,
    merged: &CheckResults,
    judged: Option<[&Baseline; 2]>,
) -> bool {
    merged.lines.iter().any(|line| {
        let none = LineOnBase::default();
        let Some(before) = base.lines.get(&line.run.command) else {
            return false;
        };
        let [from, to] = judged.map_or([&none; 2], |both| {
            both.map(|it| it.lines.get(&line.run.command).unwrap_or(&none))
        });
        let [running, before_tests, from_tests, to_tests] =
            [&line.report.tests, &before.tests, &from.tests, &to.tests].map(counted_in_place);
        let is_lost = |(test, count): (&(&str, String), &usize)| {
            let [running, from, to] =
                [&running, &from_tests, &to_tests].map(|it| it.get(test).copied().unwrap_or(0));
            running + from.saturating_sub(to) < *count
        };
        line.report.ran() + from.ran.saturating_sub(to.ran) < before.ran
            || before_tests.iter().any(is_lost)
    })
}

fn placed(test: &TestResult) -> (&str, String) {
    (&test.place, key(&test.name))
}

fn counted_in_place<'t>(
    tests: impl IntoIterator<Item = &'t TestResult>,
) -> HashMap<(&'t str, String), usize> {
    let mut counts = HashMap::new();
    tests
        .into_iter()
        .filter(|test| test.has_run())
        .for_each(|test| *counts.entry(placed(test)).or_default() += 1);
    counts
}

/// A name may hold a time, an address or a number that is made anew for each run.
fn key(name: &str) -> String {
    let is_made_up =
        |word: &str| word.bytes().filter(u8::is_ascii_digit).count() >= 4 || word.starts_with('/');
    Vec::from_iter(name.split(' ').map(|word| {
        if is_made_up(word) && name.contains(' ') {
            "#"
        } else {
            word
        }
    }))
    .join(" ")
}

/// How often each name was run. Parameters are only counted, since their names follow their order.
fn counted(tests: &[TestResult]) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for test in tests.iter().filter(|test| test.has_run()) {
        *counts.entry(key(&test.name)).or_default() += 1;
    }
    counts
}

fn doctests<'a>(counts: impl IntoIterator<Item = (&'a String, &'a usize)>) -> usize {
    let docs = counts
        .into_iter()
        .filter(|(name, _)| name.starts_with("doctest "));
    docs.map(|(_, count)| count).sum()
}

type Cases<'s> = [(&'s str, TestCase<'s>)];

/// The tests whose names are gone, each with a new one that asserts the same.
fn renamed<'s>(old: &Cases<'s>, now: &Cases<'s>) -> Vec<(TestCase<'s>, TestCase<'s>)> {
    let without = |cases: &Cases<'s>, others: &Cases<'s>| {
        let names: BTreeSet<_> = others.iter().map(|(_, case)| case.name).collect();
        Vec::from_iter(
            cases
                .iter()
                .map(|&(_, case)| case)
                .filter(|case| !names.contains(case.name)),
        )
    };
    let new = without(now, old);
    let successor = |gone: TestCase<'s>| {
        Some((
            gone,
            *new.iter()
                .find(|case| !case.may_be_skipped() && asserts_the_same(gone, **case))?,
        ))
    };
    without(old, now)
        .into_iter()
        .filter_map(successor)
        .collect()
}

fn asserts_the_same(old: TestCase<'_>, new: TestCase<'_>) -> bool {
    let values = |case: TestCase<'_>| {
        Vec::from_iter(
            case.literals()
                .map(Node::value)
                .filter(|it| *it != case.name)
                .map(str::to_owned),
        )
    };
    let (old_values, mut values) = (values(old), values(new).into_iter());
    let assertions = |case: TestCase<'_>| {
        Assertion::all_in(case.node)
            .iter()
            .filter(|it| !it.is_idle())
            .count()
    };
    old_values
        .iter()
        .all(|value| values.any(|other| other == *value))
        && assertions(old) <= assertions(new)
}

/// For a runner that only counts: the tests that the source no longer has, or now skips.
fn removed(
    old: &Cases<'_>,
    now: &Cases<'_>,
    renamed: &[(TestCase<'_>, TestCase<'_>)],
) -> BTreeSet<String> {
    let is_kept = |case: &TestCase<'_>| {
        now.iter()
            .any(|(_, it)| it.name == case.name && !it.may_be_skipped())
            || renamed.iter().any(|(old, _)| old.name == case.name)
    };
    let lost = old
        .iter()
        .map(|(_, case)| case)
        .filter(|case| !case.may_be_skipped() && !is_kept(case));
    lost.map(|case| case.name.to_owned()).collect()
}

/// The tests inside a file of code that is gone cannot be put back and run, so they are read.
fn moved_and_bent(split: &Split, old: &Cases<'_>, now: &Cases<'_>) -> Option<Finding> {
    let gone = split.paths(|file| file.after.is_none() && !file.has_harness());
    let is_bent = |(path, case): &&(&str, TestCase<'_>)| {
        let mut namesakes = now.iter().filter(|(_, it)| it.name == case.name).peekable();
        gone.iter().any(|it| it == path)
            && namesakes.peek().is_some()
            && !namesakes.any(|(_, it)| asserts_the_same(*case, *it))
    };
    let names: Vec<_> = old
        .iter()
        .filter(is_bent)
        .map(|(_, case)| case.name.to_owned())
        .collect();
    (!names.is_empty()).then_some(Finding::BentTests { names })
}
