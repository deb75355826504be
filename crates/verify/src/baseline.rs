//! What the checks did before the work.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::check::{CheckResults, LineResult, Origin};
use crate::finding::{Finding, some};
use crate::runners::{Outcome, TestResult};

/// This is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Baseline {
    pub lines: BTreeMap<String, LineOnBase>,
    pub by_products: BTreeSet<String>,
    /// What fails, and not because of tests that can be set aside.
    #[serde(rename = "faults")]
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LineOnBase {
    /// It passed as it is, and did not come up empty.
    pub was_green: bool,
    /// How many tests it ran, red ones included.
    pub ran: u64,
    pub tests: Vec<TestResult>,
    pub has_all_names: bool,
}

impl Baseline {
    /// What `results` say of those lines that `is_wanted` accepts.
    pub fn of(results: &CheckResults, is_wanted: impl Fn(&str) -> bool) -> Self {
        let lines = results
            .lines
            .iter()
            .filter(|line| line.origin != Origin::Setup && is_wanted(&line.run.command));
        Self {
            lines: lines
                .map(|line| (line.run.command.clone(), LineOnBase::of(line)))
                .collect(),
            by_products: results.by_products.clone(),
            findings: results.findings(),
        }
    }

    /// With the lines of `other` too. The findings stay its own.
    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.lines.extend(other.lines);
        self.by_products.extend(other.by_products);
        self
    }

    /// As if it had never had the tests of these names.
    #[must_use]
    pub fn without(mut self, names: &[String]) -> Self {
        for line in self.lines.values_mut() {
            let gone = line.tests.extract_if(.., |test| names.contains(&test.name));
            line.ran = line
                .ran
                .saturating_sub(gone.filter(TestResult::has_run).count() as u64);
        }
        self
    }

    pub fn was_red(&self, line: &str) -> bool {
        self.lines.get(line).is_some_and(|it| !it.was_green)
    }

    pub fn tests(&self) -> impl Iterator<Item = &TestResult> {
        self.lines.values().flat_map(|line| &line.tests)
    }

    /// The first few of [`Self::failures`], for a sentence.
    pub fn failing_tests(&self) -> Option<String> {
        let title = |test: &TestResult| {
            if test.name.is_empty() {
                test.place.clone()
            } else {
                test.title()
            }
        };
        let names = BTreeSet::from_iter(self.failures().map(title));
        (!names.is_empty()).then(|| some(&Vec::from_iter(names)))
    }

    /// The tests that failed or could not be loaded.
    pub fn failures(&self) -> impl Iterator<Item = &TestResult> {
        self.tests()
            .filter(|test| matches!(test.outcome, Outcome::Failed | Outcome::Unloaded))
    }
}

impl LineOnBase {
    fn of(line: &LineResult) -> Self {
        let has_old_failures = line.origin == Origin::Project && line.run.set_aside.is_some();
        Self {
            was_green: line.run.passed() && !line.report.ran_no_test() && !has_old_failures,
            // A file that does not load is counted as a failure, but is no test.
            ran: line
                .report
                .ran()
                .saturating_sub(line.report.unloaded.len() as u64)
                .max(line.report.passed),
            tests: line.report.tests.clone(),
            has_all_names: line.report.has_all_names(),
        }
    }
}
