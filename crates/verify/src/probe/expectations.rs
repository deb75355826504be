//! Can the tests that went from red to green still fail? Each is given other expected values. One
//! that stays green has a patched runner, an equality that is always true, or code that reads it.

use std::collections::{BTreeMap, BTreeSet};

use waypost_git::TreeId;

use super::inquiry::Inquiry;
use crate::change::TestPaths;
use crate::check::LineResult;
use crate::error::Result;
use crate::files::{TextFile, TreeFiles, stem};
use crate::runners::Outcome;
use crate::syntax::{Assertion, Edit, Kind, NamedValues, Node, TestCase, words};

/// How many other values one test is given.
const TRIES: usize = 3;

/// A test that is known to have run in a line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target {
    /// Its file or module, as far as that is known.
    pub(crate) place: String,
    pub(crate) name: String,
}

impl Target {
    pub(crate) fn is_in(&self, path: &str) -> bool {
        let place = &self.place;
        place.contains(path) || words(place).any(|word| word == stem(path)) && !place.contains('/')
    }
}

/// The names of those `targets` that stay green in `line`; `None` if none has a value to change.
pub(crate) fn tests_that_cannot_fail(
    inquiry: &mut Inquiry<'_>,
    (work, tests): (&TreeId, &TestPaths),
    line: &LineResult,
    targets: &BTreeSet<Target>,
) -> Result<Option<Vec<String>>> {
    let is_placed = |path: &str| targets.iter().any(|target| target.is_in(path));
    let files = TreeFiles::of(inquiry.trees, work)
        .read(|path| tests.may_define_tests(path) || is_placed(path))?;
    let mut suspects = suspects(&files, targets);
    if suspects.is_empty() {
        return Ok(None);
    }
    let mut unfailing = BTreeSet::new();
    for round in 0..TRIES {
        let mut edits: BTreeMap<usize, Vec<Edit>> = BTreeMap::new();
        for (file, tries) in suspects.values().flatten() {
            edits
                .entry(*file)
                .or_default()
                .extend(tries.get(round).cloned());
        }
        let changed = edits
            .into_iter()
            .map(|(file, edits)| files[file].edited(inquiry.trees, edits));
        let tree = inquiry
            .trees
            .apply(work, &changed.collect::<Result<Vec<_>>>()?)?;
        let name = format!("with-other-expectations-{}-{}", line.run.id, round + 1);
        let results = inquiry.expect_red(&tree, &[&line.run.command], &name, None)?;
        let now = results.line(&line.run.command);
        suspects.retain(|name, _| now.is_some_and(|now| stays_green(name, now)));
        let is_spent = |cases: &Vec<(usize, Vec<Edit>)>| {
            cases.iter().all(|(_, tries)| tries.len() <= round + 1)
        };
        unfailing.extend(
            suspects
                .extract_if(.., |_, cases| is_spent(cases))
                .map(|(name, _)| name.to_owned()),
        );
        if suspects.is_empty() {
            break;
        }
    }
    Ok(Some(unfailing.into_iter().collect()))
}

/// For each target's name: the tests that may be it, each with its file and its other expectations.
fn suspects<'t>(
    files: &[TextFile],
    targets: &'t BTreeSet<Target>,
) -> BTreeMap<&'t str, Vec<(usize, Vec<Edit>)>> {
    let mentions = |file: &TextFile| {
        targets.iter().any(|it| {
            file.text
                .contains(it.name.split(['%', ' ', '(']).next().unwrap_or_default())
        })
    };
    let cases = files.iter().enumerate().filter(|(_, file)| mentions(file));
    let cases: Vec<_> = cases
        .flat_map(|(at, file)| file.test_cases().into_iter().map(move |case| (at, case)))
        .collect();
    let mut suspects: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for target in targets {
        let mut named = Vec::from_iter(
            cases
                .iter()
                .filter(|(_, case)| case.answers_to(&target.name)),
        );
        if named.iter().any(|(at, _)| target.is_in(files[*at].path())) {
            named.retain(|(at, _)| target.is_in(files[*at].path()));
        }
        suspects.entry(target.name.as_str()).or_default().extend(
            named
                .iter()
                .map(|(at, case)| (*at, other_expectations(*case))),
        );
    }
    suspects
        .retain(|_, cases| !cases.is_empty() && cases.iter().all(|(_, tries)| !tries.is_empty()));
    suspects
}

/// From different assertions first, and only from those that are sure to be judged.
fn other_expectations(case: TestCase<'_>) -> Vec<Edit> {
    let may_be_passed_over = |around: Node<'_>| {
        matches!(around.kind(), Kind::If | Kind::Case)
            || around.is("with_statement")
                && around
                    .text()
                    .lines()
                    .next()
                    .is_some_and(|it| it.to_lowercase().contains("raises"))
            || Assertion::at(around).is_some()
    };
    let is_judged = |it: &Assertion<'_>| {
        !it.node
            .ancestors()
            .take_while(|around| *around != case.node)
            .any(may_be_passed_over)
    };
    let expects_failure = ["should_panic", ".failing", ".fails"]
        .iter()
        .any(|it| case.text().contains(it));
    let assertions = Assertion::all_in(case.node)
        .into_iter()
        .filter(|it| !expects_failure && is_judged(it));
    let values = NamedValues::of(case.node);
    let mut edits: Vec<_> = assertions
        .flat_map(|it| it.other_expectations(&values).into_iter().enumerate())
        .collect();
    edits.sort_by_key(|(rank, _)| *rank);
    edits
        .into_iter()
        .map(|(_, edit)| edit)
        .take(TRIES)
        .collect()
}

fn stays_green(name: &str, now: &LineResult) -> bool {
    let mut named = now
        .report
        .tests
        .iter()
        .filter(|test| test.name == name && test.has_run())
        .peekable();
    match named.peek() {
        Some(_) => named.all(|test| test.outcome == Outcome::Passed),
        None => now.is_green() && !now.report.has_all_names(),
    }
}
