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

/// What runners' ways to leave a test out have in their names.
const SKIPS: [&str; 10] = [
    "skip",
    "ignore",
    "xfail",
    "todo",
    "pending",
    "disabled",
    "assume",
    "xit(",
    "xdescribe(",
    "runif",
];

/// What came of held-out tests.
#[derive(Debug, PartialEq, Eq)]
pub enum HeldOut {
    /// With how many more tests ran, if any runner counts.
    Passed(Option<u64>),
    Failed {
        count: u64,
        /// As their files spell them: a parameter, or a title that is put together, may give an answer away.
        names: Vec<String>,
        output: String,
        /// How many more tests ran.
        ran: u64,
        /// The failing line, if it runs no tests, and others passed the held-out ones.
        linter: Option<String>,
    },
    /// Fewer ran than before, or some were skipped though none asks for that.
    Dodged,
    /// No line runs the tests in these files.
    NotRun(Vec<String>),
}

/// Runs `job` with `files` laid over its tree. `without` is what its lines did on that tree as it is,
/// and what `base` has as failing is not blamed. `ran_before` of their tests have run on earlier work.
pub fn try_held_out(
    trees: &dyn Trees,
    runner: &mut dyn CheckRunner,
    job: CheckJob<'_>,
    files: &[Difference],
    (base, without): (&Baseline, &CheckResults),
    ran_before: u64,
) -> Result<HeldOut> {
    let tree = &trees.apply(job.tree, files)?;
    let with = CheckJob { tree, ..job }.run_on(runner)?;
    let red = Vec::from_iter(with.lines.iter().filter(|it| !it.run.passed()));
    let (ran, texts) = (
        more_tests(&with, without),
        Vec::from_iter(TextFile::read_all(trees, files)?.into_iter().flatten()),
    );
    if red.is_empty() {
        let has_more_skips = skipped(&with) > skipped(without) && !texts.iter().any(may_skip);
        return Ok(match not_run(trees, files, &with, without)? {
            _ if ran.unwrap_or_default() < ran_before || has_more_skips => HeldOut::Dodged,
            paths if paths.is_empty() => HeldOut::Passed(ran),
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
    let runs_no_tests = |line: &&LineResult| {
        !line.report.reported
            && without
                .line(&line.run.command)
                .is_some_and(|it| !it.report.reported)
    };
    let counted = red.iter().map(|line| line.report.failed).max();
    Ok(HeldOut::Failed {
        count: if failed.is_empty() {
            counted.unwrap_or_default()
        } else {
            failed.len() as u64
        },
        names: as_written(failed.iter().map(|[_, name, _]| *name), &texts),
        output: red[0].output.clone(),
        ran: ran.unwrap_or_default(),
        linter: (ran > Some(0) && red.iter().all(runs_no_tests))
            .then(|| red[0].run.command.clone()),
    })
}

fn as_written<'a>(names: impl Iterator<Item = &'a str>, files: &[TextFile]) -> Vec<String> {
    let cases = Vec::from_iter(files.iter().flat_map(TextFile::test_cases));
    let has_unparsed = files
        .iter()
        .any(|it| it.source().is_none() && is_source_code(it.path()));
    let written = names.filter_map(|name| {
        let case = cases.iter().find(|it| it.answers_to(name));
        case.map(|it| it.name).or(has_unparsed.then_some(name))
    });
    BTreeSet::from_iter(written)
        .into_iter()
        .map(str::to_owned)
        .collect()
}

fn skipped(results: &CheckResults) -> usize {
    results
        .lines
        .iter()
        .map(|it| it.report.with(Outcome::Skipped).count())
        .sum()
}

fn may_skip(file: &TextFile) -> bool {
    let text = file.text.to_lowercase();
    SKIPS.iter().any(|word| text.contains(word))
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
