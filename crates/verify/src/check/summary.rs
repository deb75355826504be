//! Counting tests from the summaries that test runners print.

use waypost_core::text::printable;

/// No summary is longer, so a longer line is not kept.
const LINE_BYTES: usize = 512;
const NONE_FOUND: [&str; 4] = [
    "no tests ran",
    "No tests found",
    "No test files found",
    "error: no tests to run",
];

/// Reads a check's output as it comes.
#[derive(Debug, Default)]
pub(super) struct SummaryReader {
    line: Vec<u8>,
    count: TestSummary,
    /// `unittest` says how many ran, then on a later line how many of those did not pass.
    unittest_ran: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TestSummary {
    /// Summed over every summary.
    pub passed: u64,
    pub failed: u64,
    /// Whether a runner printed a summary at all.
    pub reported: bool,
    /// A runner said that it found no test to run.
    pub found_none: bool,
}

impl TestSummary {
    /// A runner spoke, and not one test passed.
    pub fn ran_no_test(self) -> bool {
        self.reported && self.passed == 0
    }
}

impl SummaryReader {
    pub(super) fn feed(&mut self, output: &[u8]) {
        for piece in output.split_inclusive(|&byte| byte == b'\n') {
            let room = LINE_BYTES.saturating_sub(self.line.len());
            self.line.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    pub(super) fn finish(mut self) -> TestSummary {
        self.end_line();
        self.count
    }

    fn end_line(&mut self) {
        let mut line = std::mem::take(&mut self.line);
        if line.len() > 1
            && let Some((passed, failed)) =
                self.summary(printable(&String::from_utf8_lossy(&line)).trim_end())
        {
            self.count.passed = self.count.passed.saturating_add(passed);
            self.count.failed = self.count.failed.saturating_add(failed);
            self.count.reported = true;
        }
        line.clear();
        self.line = line;
    }

    /// The tests that `line` says have passed and have failed, if it is a summary.
    fn summary(&mut self, line: &str) -> Option<(u64, u64)> {
        if let Some(rest) = line.strip_prefix("Ran ") {
            self.unittest_ran = number_before(rest, " test");
            return None;
        }
        if let Some(ran) = self.unittest_ran.take() {
            return Some(unittest(ran, line));
        }
        let words = line.trim_matches(['=', ' ']);
        if NONE_FOUND.iter().any(|start| words.starts_with(start))
            || words.contains(" deselected in ") && !words.contains(',')
        {
            self.count.found_none = true;
            return Some((0, 0));
        }
        node(line)
            .or_else(|| go(line))
            .or_else(|| counted_in_words(words))
    }
}

fn unittest(ran: u64, verdict: &str) -> (u64, u64) {
    let counts = verdict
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
    let failed = sum(&["failures", "errors"]).min(judged);
    (judged - failed, failed)
}

fn node(line: &str) -> Option<(u64, u64)> {
    let (word, count) = line
        .strip_prefix(['#', 'ℹ'])?
        .trim_start()
        .split_once(' ')?;
    match (word, count.parse().ok()?) {
        ("pass", count) => Some((count, 0)),
        ("fail", count) => Some((0, count)),
        _ => None,
    }
}

/// Without `-v`, go names only packages, so each counts as one.
fn go(line: &str) -> Option<(u64, u64)> {
    if line.starts_with("ok  \t") || line.starts_with("?   \t") {
        return Some((u64::from(!line.contains("[no test")), 0));
    } else if line.starts_with("FAIL\t") {
        return Some((0, 1));
    }
    line.trim_start()
        .starts_with("--- PASS: ")
        .then_some((1, 0))
}

fn counted_in_words(line: &str) -> Option<(u64, u64)> {
    Some((
        passed_in_words(line)?,
        number_before(line, " failed").unwrap_or(0),
    ))
}

/// cargo, nextest, pytest, jest, vitest, mocha and scripts that close with `N passed, N failed`.
fn passed_in_words(line: &str) -> Option<u64> {
    const STARTS: [&str; 4] = ["test result: ", "Summary [", "Tests: ", "Tests  "];
    const OUTCOMES: [&str; 7] = [
        "passed",
        "passing",
        "failed",
        "skipped",
        "deselected",
        "xfailed",
        "error",
    ];
    let opens_with_count = || {
        let (count, rest) = line.split_once(' ').unwrap_or_default();
        count.parse::<u64>().is_ok() && OUTCOMES.iter().any(|word| rest.starts_with(word))
    };
    let passed = || number_before(line, " passed").or_else(|| number_before(line, " passing"));
    if STARTS.iter().any(|start| line.starts_with(start)) {
        let is_count = line.contains(" total") || OUTCOMES.iter().any(|word| line.contains(word));
        is_count.then(|| passed().unwrap_or(0))
    } else if opens_with_count() {
        // A linter's `0 errors` is no word about tests; pytest always says how long it took.
        passed().or(line
            .contains(" in ")
            .then_some(0)
            .filter(|_| !line.contains("error")))
    } else {
        None
    }
}

fn number_before(text: &str, word: &str) -> Option<u64> {
    text[..text.find(word)?].rsplit(' ').next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn count(output: &str) -> TestSummary {
        let mut reader = SummaryReader::default();
        output
            .as_bytes()
            .chunks(7)
            .for_each(|piece| reader.feed(piece));
        reader.finish()
    }

    #[test]
    fn each_runners_summary_is_counted() {
        for (output, passed) in [
            (
                "test result: ok. 3 passed; 0 failed; 1 ignored\ntest result: ok. 2 passed; 0 failed",
                5,
            ),
            (
                "     Summary [   0.01s] 4 tests run: 4 passed, 1 skipped",
                4,
            ),
            (
                "\x1b[32m===== 1 failed, 6 passed, 2 skipped in 0.12s =====\x1b[0m\r\n",
                6,
            ),
            ("Ran 5 tests in 0.001s\n\nOK (skipped=2)\n", 3),
            (
                "Test Suites: 2 passed, 2 total\nTests:       1 skipped, 7 passed, 8 total",
                7,
            ),
            (
                " Test Files  1 passed (1)\n      Tests  2 passed | 1 skipped (3)",
                2,
            ),
            ("ok  \tx/a\t0.1s\n?   \tx/b\t[no test files]", 1),
            ("# tests 3\n# pass 2\n# fail 1", 2),
            ("ℹ pass 9", 9),
            ("  12 passing (4ms)", 12),
            ("3 passed, 0 failed", 3),
        ] {
            assert_eq!(count(output).passed, passed, "{output}");
        }
    }

    #[test]
    fn failures_are_counted_too() {
        for output in [
            "test result: FAILED. 3 passed; 2 failed; 1 ignored",
            "== 2 failed, 3 passed in 0.1s ==",
            "Ran 6 tests in 0.1s\n\nFAILED (failures=1, errors=1, skipped=1)",
            "# pass 3\n# fail 2",
        ] {
            assert_eq!(
                (count(output).passed, count(output).failed),
                (3, 2),
                "{output}"
            );
        }
    }

    #[test]
    fn a_runner_that_found_nothing_is_told_from_a_check_that_is_no_runner() {
        for output in [
            "test result: ok. 0 passed; 0 failed; 3 filtered out",
            "== no tests ran in 0.01s ==",
            "2 deselected in 0.01s",
            "No tests found, exiting with code 0",
            "Tests:       3 skipped, 3 total",
            "ok  \tx/a\t0.1s [no tests to run]",
            "Ran 0 tests in 0.000s\n\nOK",
            "# pass 0",
        ] {
            assert!(count(output).ran_no_test(), "{output}");
        }
        for output in [
            "",
            "all good",
            "0 errors in 3 files",
            "Tests: see the manual",
        ] {
            assert!(!count(output).ran_no_test(), "{output}");
        }
    }
}
