//! Checking goals against the base as it is now, with no build output left from earlier checks.

use std::collections::HashSet;

use waypost_git::{Oid, TreeId};
use waypost_verify::baseline::Baseline;
use waypost_verify::check::{CheckResults, CheckRun, LineResult, Origin};
use waypost_verify::finding::Finding;
use waypost_verify::runners::{Outcome, TestResult};

use super::baseline::{on_base, refuse_failed_setup};
use super::services::Services;
use crate::config::Goal;
use crate::error::Result;
use crate::sink::ProgressSink;
use crate::workspace::Purpose;

pub(crate) struct Audit {
    pub(crate) base: Oid,
    pub(crate) tree: TreeId,
    pub(crate) results: CheckResults,
    findings: Vec<Finding>,
}

impl Audit {
    /// Runs each distinct line of `goals` and of the project once. For a goal that a person
    /// passes, the `postMerge` lines follow.
    pub(crate) fn of(
        services: &Services,
        goals: &[&Goal],
        purpose: Purpose,
        evidence: &str,
        sink: &ProgressSink<'_>,
    ) -> Result<Self> {
        let (settings, base) = (services.settings(), services.workspace.local_base()?);
        let extra = settings
            .post_merge
            .iter()
            .filter(|_| purpose == Purpose::ByHand);
        let lines = settings
            .lines_with(goals.iter().flat_map(|goal| &goal.verify))
            .and(Origin::Other, extra);
        let deliverables: Vec<_> = goals
            .iter()
            .flat_map(|goal| goal.deliverables.clone())
            .collect();
        let tree = services.workspace.tree_of(&base)?;
        let results = on_base(services, purpose, &base, sink, |mut base| {
            base.run(&lines, &deliverables, evidence)
        })?;
        refuse_failed_setup(&results)?;
        Ok(Self {
            base,
            tree,
            findings: results.findings(),
            results,
        })
    }

    /// What is wrong with `lines` and `deliverables`.
    pub(crate) fn findings_on(&self, lines: &[String], deliverables: &[String]) -> Vec<Finding> {
        let is_theirs = |finding: &&Finding| match finding {
            Finding::MissingDeliverable { entry, .. } => deliverables.contains(entry),
            other => other.failed_line().is_some_and(|line| lines.contains(line)),
        };
        let mut findings = Vec::from_iter(self.findings.iter().filter(is_theirs).cloned());
        findings.dedup();
        findings
    }

    /// Tests that were set aside here, though they passed on `earlier`, with their line.
    pub(crate) fn regressions(&self, earlier: &Baseline) -> Vec<Finding> {
        let passed: HashSet<_> = earlier
            .tests()
            .filter(|it| it.outcome == Outcome::Passed)
            .map(TestResult::identity)
            .collect();
        let has_regressed = |test: &TestResult| match test.outcome {
            Outcome::Failed => passed.contains(&test.identity()),
            Outcome::Unloaded => {
                passed.iter().any(|[_, name, _]| *name == test.name)
                    && !earlier.failures().any(|old| old == test)
            }
            _ => false,
        };
        let excused = self
            .results
            .lines
            .iter()
            .filter(|line| line.run.set_aside.is_some() && line.run.passed());
        let finding = |line: &LineResult| {
            let names: Vec<_> = line
                .report
                .tests
                .iter()
                .filter(|it| has_regressed(it))
                .map(TestResult::title)
                .collect();
            (!names.is_empty()).then(|| Finding::Regressed {
                command: line.run.command.clone(),
                names,
            })
        };
        excused.filter_map(finding).collect()
    }

    pub(crate) fn runs_of<'a>(
        &self,
        lines: impl Iterator<Item = &'a String>,
    ) -> impl Iterator<Item = &CheckRun> {
        lines.filter_map(|line| self.results.runs().find(|run| run.command == *line))
    }
}
