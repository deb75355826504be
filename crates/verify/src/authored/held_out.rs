//! Laying hidden tests over a tree, and seeing that they both ran and passed.

use std::collections::{BTreeSet, HashSet};

use waypost_git::Difference;

use crate::baseline::Baseline;
use crate::change::is_source_code;
use crate::check::{CheckJob, CheckResults, CheckRunner, LineResult};
use crate::error::Result;
use crate::files::TextFile;
use crate::runners::{Outcome, TestResult};
use crate::trees::Trees;

/// What came of held-out tests.
#[derive(Debug, PartialEq, Eq)]
pub enum HeldOut {
    /// With how many more tests ran, if any runner counts.
    Passed(Option<u64>),
    Failed {
        count: u64,
        /// Without their parameters, which may be the very values that they hide.
        names: Vec<String>,
        output: String,
    },
    /// No line runs the tests in these files.
    NotRun(Vec<String>),
}

/// Runs `job` with `files` laid over its tree. `without` is what its lines did on that tree as it is,
/// and what `base` has as failing is not blamed.
pub fn try_held_out(
    trees: &dyn Trees,
    runner: &mut dyn CheckRunner,
    job: CheckJob<'_>,
    files: &[Difference],
    (base, without): (&Baseline, &CheckResults),
) -> Result<HeldOut> {
    let tree = &trees.apply(job.tree, files)?;
    let with = CheckJob { tree, ..job }.run_on(runner)?;
    let red = Vec::from_iter(with.lines.iter().filter(|it| !it.run.passed()));
    if red.is_empty() {
        return Ok(match not_run(trees, files, &with, without)? {
            paths if paths.is_empty() => HeldOut::Passed(more_tests(&with, without)),
            paths => HeldOut::NotRun(paths),
        });
    }
    let old = HashSet::<_>::from_iter(base.failures().map(TestResult::identity));
    let failed = red
        .iter()
        .flat_map(|line| line.report.with(Outcome::Failed));
    let failed = BTreeSet::from_iter(
        failed
            .map(TestResult::identity)
            .filter(|it| !old.contains(it)),
    );
    let counted = red.iter().map(|line| line.report.failed).max();
    Ok(HeldOut::Failed {
        count: if failed.is_empty() {
            counted.unwrap_or_default()
        } else {
            failed.len() as u64
        },
        names: BTreeSet::from_iter(failed.iter().map(|[_, name, _]| name.to_string()))
            .into_iter()
            .collect(),
        output: red[0].output.clone(),
    })
}

/// Those of `files` that hold tests of which none ran.
pub(super) fn not_run(
    trees: &dyn Trees,
    files: &[Difference],
    with: &CheckResults,
    without: &CheckResults,
) -> Result<Vec<String>> {
    let reports = Vec::from_iter(
        with.lines
            .iter()
            .map(|it| &it.report)
            .filter(|it| it.reported),
    );
    if reports.is_empty() {
        return Ok(Vec::new());
    }
    let (are_named, is_idle) = (
        reports.iter().all(|it| it.has_all_names()),
        more_tests(with, without) == Some(0),
    );
    let ran = Vec::from_iter(
        reports
            .iter()
            .flat_map(|it| &it.tests)
            .filter(|it| it.outcome != Outcome::Skipped),
    );
    let is_missed = |(file, change): &(Option<TextFile>, &Difference)| {
        let cases = file.as_ref().map(TextFile::test_cases).unwrap_or_default();
        let is_parsed = file.as_ref().is_some_and(|it| it.source().is_some());
        let has_tests = if is_parsed {
            !cases.is_empty()
        } else {
            is_source_code(&change.path)
        };
        let has_run = || {
            cases
                .iter()
                .any(|case| ran.iter().any(|it| case.answers_to(&it.name)))
        };
        // One that takes the place of another file may have just as many.
        has_tests && (is_idle && change.is_addition() || is_parsed && are_named && !has_run())
    };
    let read = TextFile::read_all(trees, files)?.into_iter().zip(files);
    Ok(read
        .filter(is_missed)
        .map(|(_, change)| change.path.clone())
        .collect())
}

/// The most that any line has gained.
fn more_tests(with: &CheckResults, without: &CheckResults) -> Option<u64> {
    let met = |line: &LineResult| {
        line.report.ran().max(
            line.report
                .tests
                .iter()
                .filter(|it| it.outcome != Outcome::Skipped)
                .count() as u64,
        )
    };
    let gain =
        |line: &LineResult| Some(met(line).saturating_sub(met(without.line(&line.run.command)?)));
    with.lines
        .iter()
        .filter(|it| it.report.reported)
        .filter_map(gain)
        .max()
}
