use std::time::Duration;

use waypost_git::TreeId;

use super::lines::{Line, Lines, Origin};
use super::results::{CheckResults, LineResult};
use crate::change::Rules;
use crate::error::Result;
use crate::finding::Failure;

/// Runs jobs somewhere. This is the only way in which the verifier runs a project's code.
pub trait CheckRunner {
    /// Runs each line once, on files that are the job's tree. Call [`CheckJob::run_on`].
    fn run_once(&mut self, job: &CheckJob<'_>) -> Result<CheckResults>;
}

/// A question about a tree: what do these lines do on it?
#[derive(Clone, Copy, Debug)]
pub struct CheckJob<'a> {
    pub tree: &'a TreeId,
    pub lines: &'a Lines<'a>,
    /// The name of the folder for logs and receipts.
    pub evidence: &'a str,
    /// What must be there after the lines have run.
    pub deliverables: &'a [String],
    /// Asks for the files that the lines make and that these rules keep.
    pub keeps: Option<&'a Rules>,
    /// Nothing that the last job left may be there, not even a cache.
    pub is_rerun: bool,
    /// For each check, where that is less than the runner allows.
    pub timeout: Option<Duration>,
}

impl<'a> CheckJob<'a> {
    pub fn new(tree: &'a TreeId, lines: &'a Lines<'a>, evidence: &'a str) -> Self {
        Self {
            tree,
            lines,
            evidence,
            deliverables: &[],
            keeps: None,
            is_rerun: false,
            timeout: None,
        }
    }

    #[must_use]
    pub fn expecting(self, deliverables: &'a [String]) -> Self {
        Self {
            deliverables,
            ..self
        }
    }

    /// Runs the job, and gives failing lines of the project their reruns.
    pub fn run_on(self, runner: &mut dyn CheckRunner) -> Result<CheckResults> {
        if self.lines.is_empty() && self.deliverables.is_empty() {
            return Ok(CheckResults::default());
        }
        let mut results = runner.run_once(&self)?;
        for number in 1..=self.lines.reruns {
            let is_due = |result: &LineResult| {
                !matches!(result.run.failure, None | Some(Failure::NotFound))
                    && self.line_id(result).is_some()
            };
            let Some(last) = results
                .lines
                .iter()
                .rfind(|it| is_due(it))
                .and_then(|it| self.line_id(it))
            else {
                break;
            };
            let lines = &self.lines.again(last, &format!("rerun-{number}"));
            let again = runner.run_once(&CheckJob {
                lines,
                is_rerun: true,
                ..self
            })?;
            for first in results.lines.iter_mut().filter(|it| is_due(it)) {
                if let Some(rerun) = again
                    .lines
                    .iter()
                    .find(|it| it.run.command == first.run.command)
                {
                    *first = rerun.clone();
                    results
                        .flaky
                        .extend(rerun.run.passed().then(|| rerun.run.command.clone()));
                }
            }
            results
                .missing
                .retain(|missing| again.missing.contains(missing));
            results.by_products.extend(again.by_products);
        }
        Ok(results)
    }

    /// How long `line` may run, where the runner allows `limit`.
    pub(super) fn timeout_of(&self, line: &Line<'_>, limit: Option<Duration>) -> Option<Duration> {
        let own = self.timeout.filter(|_| line.origin != Origin::Setup);
        limit.into_iter().chain(own).min()
    }

    /// The id of the line that gave `result`, if that line may be run again.
    fn line_id(&self, result: &LineResult) -> Option<&'a str> {
        let mut lines = self
            .lines
            .iter()
            .filter(|line| line.may_rerun && line.origin == result.origin);
        Some(&lines.find(|line| line.text == result.run.command)?.id)
    }
}
