//! Counting tests from the summaries that runners print.

use super::names::Names;
use super::report::TestReport;

/// How runners say that they found nothing to run.
const NONE_FOUND: [&str; 9] = [
    "no tests ran",
    "No tests found",
    "No tests were found",
    "No test files found",
    "Error: No test files found",
    "error: no tests to run",
    "error: No test modules found",
    "error: no test target named",
    "Could not find '",
];
const PASSED: [&str; 3] = ["passed", "passing", "pass"];
const FAILED: [&str; 6] = ["failed", "failing", "fail", "error", "errors", "timed"];
/// The other things that a summary counts.
const NEITHER: &str = "skipped deselected xfailed xpassed ignored measured filtered total todo \
    pending warning warnings rerun subtests subtest expected";

/// What is remembered between the lines of one summary.
#[derive(Debug, Default)]
pub(super) struct Summaries {
    /// `unittest` says how many ran, then on a later line how many of those did not pass.
    unittest_ran: Option<u64>,
    /// ctest counts a test that skipped itself as passed.
    ctest_skipped: u64,
}

impl Summaries {
    /// Says whether `line` was part of a summary.
    pub(super) fn read(&mut self, line: &str, names: &mut Names, report: &mut TestReport) -> bool {
        let words = line.trim_matches(['=', ' ']);
        if NONE_FOUND.iter().any(|start| words.starts_with(start)) {
            report.found_none = true;
            report.count(0, 0);
            return true;
        }
        let counts = self.unittest(line).or_else(|| self.ctest(line));
        let counts = counts
            .or_else(|| node(line, names, report))
            .or_else(|| go(line, names));
        // nextest repeats the summary of each test that fails.
        let counts = counts.or_else(|| in_words(words).filter(|_| !names.is_inside_nextest()));
        let Some((passed, failed)) = counts else {
            return false;
        };
        report.found_none |= words.contains(" deselected in ") && !words.contains(',');
        report.count(passed, failed);
        true
    }

    fn unittest(&mut self, line: &str) -> Option<(u64, u64)> {
        if let Some((count, rest)) = line
            .strip_prefix("Ran ")
            .and_then(|it| it.split_once(" test"))
        {
            // bun says `Ran 2 tests across 1 file`.
            self.unittest_ran = count.parse().ok().filter(|_| rest.contains(" in "));
            return None;
        }
        let is_verdict = ["OK", "FAILED", "NO TESTS RAN"]
            .iter()
            .any(|it| line.starts_with(it));
        let ran = self.unittest_ran.take_if(|_| is_verdict)?;
        let counts = line
            .split(['(', ',', ')'])
            .filter_map(|part| part.trim().split_once('='));
        let sum = |names: &[&str]| -> u64 {
            let named = counts.clone().filter(|(name, _)| names.contains(name));
            named
                .filter_map(|(_, count)| count.parse::<u32>().ok())
                .map(u64::from)
                .sum()
        };
        let judged = ran.saturating_sub(sum(&["skipped", "expected failures"]));
        let failed = sum(&["failures", "errors"]);
        // A class whose `setUpClass` fails is an error, but no test that ran.
        Some((judged.saturating_sub(failed), failed.min(judged.max(1))))
    }

    fn ctest(&mut self, line: &str) -> Option<(u64, u64)> {
        self.ctest_skipped += u64::from(line.contains("***Skipped "));
        let (failed, all) = line
            .split_once("% tests passed")?
            .1
            .split_once(" out of ")?;
        let failed = failed
            .split(' ')
            .find_map(|word| word.parse().ok())
            .unwrap_or(0);
        let others = std::mem::take(&mut self.ctest_skipped).saturating_add(failed);
        Some((all.parse::<u64>().ok()?.saturating_sub(others), failed))
    }
}

fn node(line: &str, names: &mut Names, report: &mut TestReport) -> Option<(u64, u64)> {
    let (word, count) = line
        .strip_prefix(['#', 'ℹ'])?
        .trim_start()
        .split_once(' ')?;
    match (word, count.trim_start().parse::<u64>().ok()?) {
        ("pass", count) => {
            let empty_files = names.end_node_run(line.starts_with('ℹ'), report);
            Some((count.saturating_sub(empty_files), 0))
        }
        ("fail" | "cancelled", count) => Some((0, count)),
        _ => None,
    }
}

/// Without `-v`, go names only packages, so each counts as one.
fn go(line: &str, names: &mut Names) -> Option<(u64, u64)> {
    let (verdict, rest) = line.split_once('\t')?;
    let has_tests = !rest.contains("[no test");
    match verdict {
        "ok  " | "?   " => {
            let (passed, _) = names.end_go_package().unwrap_or((has_tests.into(), 0));
            Some((passed, 0))
        }
        "FAIL" => {
            let (passed, failed) = names.end_go_package().unwrap_or_default();
            Some((passed, failed.max(1)))
        }
        _ => None,
    }
}

/// A list such as `1 failed, 6 passed`, as cargo, nextest, pytest, jest, vitest, mocha, bun, deno,
/// ava and many scripts print it.
fn in_words(line: &str) -> Option<(u64, u64)> {
    const STARTS: [&str; 6] = [
        "test result: ok.",
        "test result: FAILED.",
        "Tests:",
        "Tests  ",
        "ok | ",
        "FAILED | ",
    ];
    // A file that jest or vitest cannot load is counted only here.
    if let Some(files) = ["Test Suites:", "Test Files "]
        .iter()
        .find_map(|it| line.strip_prefix(it))
    {
        return Some((0, 0)).filter(|_| files.contains(" passed") || files.contains(" failed"));
    }
    let nextest = line
        .strip_prefix("Summary [")
        .and_then(|rest| Some(rest.split_once(" run: ")?.1));
    let announced = nextest.or_else(|| STARTS.iter().find_map(|start| line.strip_prefix(start)));
    let (mut passed, mut failed, mut is_of_tests) = (0_u64, 0_u64, announced.is_some());
    for (part, number) in announced.unwrap_or(line).split([',', ';', '|']).zip(0..) {
        let mut words = part
            .split_whitespace()
            .filter(|word| !["test", "tests"].contains(word));
        let (count, word) = (
            words.next().and_then(|it| it.parse().ok()),
            words.next().unwrap_or_default(),
        );
        let (word, rest) = (word.trim_end_matches('.'), words.next());
        let is_alone =
            rest.is_none_or(|next| next == "in" || next == "out" || next.starts_with('('));
        match count {
            Some(count) if PASSED.contains(&word) && is_alone => {
                passed = passed.saturating_add(count)
            }
            Some(count) if FAILED.contains(&word) && is_alone => {
                failed = failed.saturating_add(count)
            }
            Some(_) if NEITHER.split_whitespace().any(|known| known == word) => {}
            _ if number == 0 => return None,
            _ => break,
        }
        // A linter's `2 errors` or `1 warning` is no word about tests. pytest says how long it took.
        let is_timed = part.rsplit_once(" in ").is_some_and(|(_, time)| {
            let seconds = time.split(' ').next().and_then(|it| it.strip_suffix('s'));
            seconds.is_some_and(|it| it.parse::<f64>().is_ok())
        });
        is_of_tests |= is_timed || ["pass", "fail"].iter().any(|it| word.starts_with(it));
    }
    is_of_tests.then_some((passed, failed))
}
