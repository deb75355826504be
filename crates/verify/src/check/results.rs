use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use waypost_git::{Difference, TreeId};

use super::evidence::EvidenceFolder;
use super::lines::{Line, Origin};
use super::receipt::{CheckEnding, Receipt};

use crate::change::Missing;
use crate::error::{Error, Result};
use crate::finding::{Failure, Finding};
use crate::runners::TestReport;

/// One run of a shell line, for which there is a receipt. This is stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CheckRun {
    pub command: String,
    /// Its folder of evidence, and its id there.
    pub folder: String,
    pub id: String,
    pub tree: TreeId,
    pub failure: Option<Failure>,
    /// The tests that passed, by its runners' summaries.
    pub tests: u64,

    /// It ran where no agent has worked.
    #[serde(rename = "cleanRoom")]
    pub in_clean_checkout: bool,
    /// As its receipt names it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<String>,
    /// Likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set_aside: Option<SetAside>,
}

/// Says that a line's tree is another one, less tests that were red before the work.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetAside {
    pub from: TreeId,
    /// By name, or a whole file by its path.
    pub tests: Vec<String>,
}

impl CheckRun {
    pub fn passed(&self) -> bool {
        self.failure.is_none()
    }

    /// The tree that it speaks for.
    pub fn judged_tree(&self) -> &TreeId {
        self.set_aside.as_ref().map_or(&self.tree, |it| &it.from)
    }
}

#[derive(Clone, Debug)]
pub struct LineResult {
    pub origin: Origin,
    pub run: CheckRun,
    pub report: TestReport,
    pub took: Duration,
    /// The telling part of its output, if it failed.
    pub output: String,
}

impl LineResult {
    /// What `receipt` and `report` say of `line`, which ran on `tree` for at most `timeout`. Its log is
    /// in `evidence`, the folder of that `name`.
    pub(super) fn of(
        line: &Line<'_>,
        (tree, timeout): (&TreeId, Option<Duration>),
        (receipt, report): (Receipt, TestReport),
        (evidence, name): (&EvidenceFolder, &str),
        in_clean_checkout: bool,
    ) -> Result<Self> {
        let failure = match receipt.ending {
            CheckEnding::Cancelled => return Err(Error::Interrupted),
            CheckEnding::TimedOut => Some(Failure::TimedOut(timeout.unwrap_or_default().as_secs())),
            _ if receipt.passed() => (line.heeds_runners() && report.failed > 0)
                .then_some(Failure::FailedTests(report.failed)),
            _ if receipt.exit == 127 => Some(Failure::NotFound),
            _ => Some(Failure::Exit(receipt.exit)),
        };
        Ok(Self {
            origin: line.origin,
            output: failure
                .map(|_| evidence.excerpt(&line.id))
                .unwrap_or_default(),
            took: receipt.duration(),
            run: CheckRun {
                command: line.text.to_owned(),
                folder: name.to_owned(),
                id: line.id.clone(),
                tree: tree.clone(),
                failure,
                tests: report.passed,
                in_clean_checkout,
                sandbox: receipt.sandbox,
                machine: receipt.machine,
                set_aside: None,
            },
            report,
        })
    }

    /// It passed, and not for want of tests.
    pub fn is_green(&self) -> bool {
        self.run.passed() && !self.report.ran_no_test()
    }

    pub fn finding(&self) -> Option<Finding> {
        let command = self.run.command.clone();
        match self.run.failure {
            Some(failure) => Some(Finding::Check {
                command,
                failure,
                output: self.output.clone(),
            }),
            None => (self.origin == Origin::Change && self.report.ran_no_test())
                .then_some(Finding::NoTestRan { command }),
        }
    }
}

/// What came of a job.
#[derive(Clone, Debug, Default)]
pub struct CheckResults {
    /// Every line that ran, but for `setup` lines that passed.
    pub lines: Vec<LineResult>,
    /// The lines that failed and then passed.
    pub flaky: Vec<String>,
    pub missing: Vec<Missing>,
    /// The names of what the lines created or changed, ignored files aside.
    pub by_products: BTreeSet<String>,
    /// What they did to the paths that the job asked for.
    pub made: Vec<Difference>,
}

impl CheckResults {
    pub fn runs(&self) -> impl Iterator<Item = &CheckRun> {
        self.lines.iter().map(|line| &line.run)
    }

    pub fn line(&self, command: &str) -> Option<&LineResult> {
        self.lines.iter().find(|line| line.run.command == command)
    }

    pub fn setup_failed(&self) -> bool {
        self.lines.iter().any(|line| line.origin == Origin::Setup)
    }

    pub fn findings(&self) -> Vec<Finding> {
        let missing = self
            .missing
            .iter()
            .map(|missing| Finding::MissingDeliverable {
                entry: missing.entry.clone(),
                why: missing.reason.to_string(),
            });
        self.lines
            .iter()
            .filter(|line| line.origin != Origin::Earlier)
            .filter_map(LineResult::finding)
            .chain(missing)
            .collect()
    }
}
