//! Do the steps that are already done still hold?

use std::sync::Arc;

use waypost_git::{Difference, TreeId};

use crate::check::{CheckJob, CheckResults, CheckRunner, LineResult, Origin};
use crate::command_line::{CommandLine, Operands};
use crate::error::Result;
use crate::finding::Finding;
use crate::runners::Outcome;

/// What the done steps hold later work to. Each step under way has its own, so they share the entries.
#[derive(Clone, Debug, Default)]
pub struct EarlierLines {
    pub lines: Vec<Arc<EarlierLine>>,
    /// The files of tests that came with them, and so are an agent's.
    pub added_tests: Vec<Arc<str>>,
}

#[derive(Clone, Debug)]
pub struct EarlierLine {
    pub step: String,
    pub text: String,
    /// The project's lines run all of its tests, so it cannot fail while they pass.
    pub is_in_suite: bool,
    /// What it looks at, if it runs no code.
    inspects: Option<Operands>,
}

impl EarlierLine {
    pub fn new(step: &str, text: &str, is_in_suite: bool) -> Arc<Self> {
        let command = CommandLine::new(text);
        Arc::new(Self {
            step: step.to_owned(),
            text: text.to_owned(),
            is_in_suite,
            inspects: command.only_inspects().then(|| command.operands()),
        })
    }
}

impl EarlierLines {
    /// Those that `changes` could break without a project's line noticing.
    pub fn at_risk(&self, changes: &[Difference]) -> Vec<&String> {
        let sees = |words: &Operands| changes.iter().any(|change| words.may_name(&change.path));
        let is_at_risk =
            |line: &&Arc<EarlierLine>| !line.is_in_suite && line.inspects.as_ref().is_none_or(sees);
        Vec::from_iter(self.lines.iter().filter(is_at_risk).map(|line| &line.text))
    }

    /// Those that fail in `results`, which are of `job`, and that pass on `base`. The failing ones
    /// are taken out of `results`.
    pub fn broken(
        &self,
        runner: &mut dyn CheckRunner,
        job: CheckJob<'_>,
        base: &TreeId,
        results: &mut CheckResults,
    ) -> Result<Vec<Finding>> {
        let mut run = |tree, texts: Vec<&String>, name: &str| {
            let lines = job
                .lines
                .clone()
                .only(|_| false)
                .and(Origin::Earlier, texts);
            let evidence = format!("{}/{name}", job.evidence);
            let lines = lines
                .has_checks()
                .then(|| CheckJob::new(tree, &lines, &evidence).run_on(runner));
            Result::Ok(lines.transpose()?.unwrap_or_default().lines)
        };
        let has_failed = |line: &LineResult| line.origin == Origin::Earlier && !line.run.passed();
        let mut failed: Vec<_> = results
            .lines
            .extract_if(.., |line| has_failed(line))
            .collect();
        // The suite has failed already. These only tell whose tests it was.
        if results.lines.iter().any(|line| {
            line.origin == Origin::Project && line.report.failed > 0 && !line.run.passed()
        }) {
            let in_suite = self
                .lines
                .iter()
                .filter(|line| line.is_in_suite)
                .map(|line| &line.text);
            failed.extend(
                run(job.tree, in_suite.collect(), "earlier-steps")?
                    .into_iter()
                    .filter(has_failed),
            );
        }
        let on_base = run(
            base,
            failed.iter().map(|line| &line.run.command).collect(),
            "earlier-steps-on-base",
        )?;
        let finding = |line: &LineResult| {
            let command = &line.run.command;
            on_base
                .iter()
                .find(|it| it.run.command == *command && it.run.passed())?;
            let step = self
                .lines
                .iter()
                .find(|it| it.text == *command)?
                .step
                .clone();
            Some(Finding::BrokeEarlier {
                step,
                command: command.clone(),
                output: line.output.clone(),
            })
        };
        Ok(failed.iter().filter_map(finding).collect())
    }
}

/// Those of the work's own lines in `results` whose tests the project's lines all run too.
pub fn lines_in_suite(results: &CheckResults) -> Vec<String> {
    let suite = results
        .lines
        .iter()
        .filter(|line| line.origin == Origin::Project)
        .flat_map(|line| line.report.with(Outcome::Passed));
    let suite: std::collections::HashSet<_> = suite.map(|test| (&test.name, &test.case)).collect();
    let is_in_suite = |line: &&LineResult| {
        line.origin == Origin::Change
            && line.report.has_all_names()
            && CommandLine::new(&line.run.command).only_selects_tests()
            && line
                .report
                .with(Outcome::Passed)
                .all(|test| suite.contains(&(&test.name, &test.case)))
    };
    results
        .lines
        .iter()
        .filter(is_in_suite)
        .map(|line| line.run.command.clone())
        .collect()
}
