//! Judging work by what is there, never by what was said about it.

mod grading;

use std::collections::HashSet;
use std::time::Duration;

use waypost_git::{Difference, TreeId};

use crate::baseline::Baseline;
use crate::change::{ByProducts, Rules, find_unwanted, is_lockfile, with_conflict_markers};
use crate::check::{CheckJob, CheckResults, CheckRunner, Line, Lines, Origin};
use crate::doubt::Doubt;
use crate::earlier::EarlierLines;
use crate::error::Result;
use crate::finding::Finding;
use crate::grade::{Grade, Strength};
use crate::harness::{Role, Split, Surroundings};
use crate::probe::{Excusing, Inquiry, OldFailures};
use crate::trees::Trees;

pub use grading::unseen_tests;

/// What work is held to.
#[derive(Clone, Copy, Debug)]
pub struct Verifier<'a> {
    pub rules: &'a Rules,
    pub lines: &'a Lines<'a>,
    pub deliverables: &'a [String],
    /// What those lines did on the base.
    pub base: &'a Baseline,
    pub earlier: &'a EarlierLines,
    pub by_products: &'a ByProducts,
    /// The files that taking in the base left in conflict.
    pub conflicted: &'a [String],
    /// The name of the folder for logs and receipts.
    pub evidence: &'a str,
    pub probes: Probes,
    /// Someone else decides about weakened tests, so the work is graded in spite of them.
    pub may_change_tests: bool,
    /// The project's lines and the done steps' will run on the merge, so they run here only if a
    /// question needs them.
    pub may_defer_suite: bool,
}

/// Which of the questions that break the work on purpose are asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probes {
    None,
    /// All but the mutants.
    Questions,
    /// With the time for mutants, if that is not the usual one.
    All(Option<Duration>),
}

#[derive(Debug)]
pub struct Verdict {
    /// The work, with the lockfiles and deliverables that its checks made.
    pub tree: TreeId,
    pub findings: Vec<Finding>,
    /// Its `made` holds only what is not part of `tree`.
    pub results: CheckResults,
    pub changed: Vec<String>,
    pub changed_tests: Vec<String>,
    pub added_tests: Vec<String>,
    /// Signs that the work passes only because its harness was weakened.
    pub weakened: Vec<Finding>,
    pub assessment: Assessment,
    /// Only the work's own lines were run.
    pub is_suite_deferred: bool,
}

/// What the checks show about work that passes them. This is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Assessment {
    pub grade: Grade,
    pub doubts: Vec<Doubt>,
    pub strength: Option<Strength>,
    /// A sentence for each question that could not be asked.
    pub not_asked: Vec<String>,
}

impl Verifier<'_> {
    /// Judges `work`, which is within bounds, as a change to `base`.
    pub fn judge(
        &self,
        trees: &dyn Trees,
        runner: &mut dyn CheckRunner,
        base: &TreeId,
        work: &TreeId,
    ) -> Result<Verdict> {
        // Without git, the user or a drive may have changed these between two turns.
        let changes_to = |tree: &TreeId| {
            let mut changes = trees.changes(base, tree)?;
            changes.retain(|change| !self.rules.protected.contains(&change.path));
            Result::Ok(changes)
        };
        let changes = changes_to(work)?;
        let mut findings = self.faults_of_the_files(trees, &changes)?;
        let (tests, old) = (&self.rules.tests, OldFailures::Of(self.base));
        let runner = &mut Excusing {
            runner,
            trees,
            tests,
            old,
        };

        let lines = self
            .lines
            .clone()
            .and(Origin::Earlier, self.earlier.at_risk(&changes));
        let split_of = |tree: &TreeId, changes| {
            Split::of(
                trees,
                [base, tree],
                changes,
                &Surroundings::of(self.rules, &lines, self.base),
            )
        };
        let split = split_of(work, changes)?;
        let own = lines.clone().without(&[Origin::Project, Origin::Earlier]);
        let is_suite_deferred =
            self.can_defer_suite(&split) && own.iter().count() < lines.iter().count();
        let to_run = if is_suite_deferred { &own } else { &lines };
        let (tree, mut results) = self.check(trees, runner, work, to_run, &mut findings)?;
        findings.extend(results.findings());
        let split = if tree == *work {
            split
        } else {
            split_of(&tree, changes_to(&tree)?)?
        };
        let changed = split.paths(|_| true);
        let job = CheckJob::new(&tree, self.lines, self.evidence);
        findings.extend(self.earlier.broken(runner, job, base, &mut results)?);

        let mut verdict = Verdict {
            changed_tests: split.edited_harness(),
            added_tests: split.paths(|file| file.role == Role::Tests && file.change.is_addition()),
            weakened: Vec::new(),
            is_suite_deferred,
            assessment: Assessment::default(),
            tree: tree.clone(),
            findings,
            results,
            changed,
        };
        if verdict.results.runs().all(|run| run.passed()) {
            let evidence = self.evidence;
            self.grade(
                &mut Inquiry {
                    trees,
                    runner,
                    lines: &lines,
                    evidence,
                },
                &split,
                &mut verdict,
            )?;
        }
        verdict
            .results
            .lines
            .retain(|line| line.origin != Origin::Earlier);
        Ok(verdict)
    }

    /// The suite is needed to ask whether old tests were weakened, to see old failures mended, and
    /// wherever it may be what makes a deliverable.
    fn can_defer_suite(&self, split: &Split) -> bool {
        let was_green = |line: &Line<'_>| {
            self.base
                .lines
                .get(line.text)
                .is_some_and(|it| it.was_green)
        };
        self.may_defer_suite
            && self.deliverables.is_empty()
            && split.swaying_harness().is_empty()
            && self
                .lines
                .iter()
                .filter(|line| line.origin == Origin::Project)
                .all(was_green)
    }

    fn faults_of_the_files(
        &self,
        trees: &dyn Trees,
        changes: &[Difference],
    ) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        if changes
            .iter()
            .all(|it| is_lockfile(&it.path) && self.by_products.covers(&it.path))
        {
            findings.push(Finding::NoChange);
        }
        let paths = with_conflict_markers(trees, changes, self.conflicted)?;
        if !paths.is_empty() {
            findings.push(Finding::ConflictMarkers { paths });
        }
        Ok(findings)
    }

    fn check(
        &self,
        trees: &dyn Trees,
        runner: &mut dyn CheckRunner,
        work: &TreeId,
        lines: &Lines<'_>,
        findings: &mut Vec<Finding>,
    ) -> Result<(TreeId, CheckResults)> {
        let job = CheckJob::new(work, lines, self.evidence).expecting(self.deliverables);
        let mut first = CheckJob {
            keeps: Some(self.rules),
            ..job
        }
        .run_on(runner)?;
        let (mut kept, dropped): (Vec<_>, _) =
            first.made.into_iter().partition(|it| self.rules.keeps(it));
        first.made = dropped;
        // A folder of deliverables can hold a key like any other.
        let unwanted = find_unwanted(
            trees,
            work,
            &kept,
            &HashSet::new(),
            self.rules,
            self.by_products,
        )?;
        findings.extend(unwanted.findings(self.rules));
        let unwanted: HashSet<_> = unwanted.all().map(|it| it.path.clone()).collect();
        kept.retain(|change| !unwanted.contains(&change.path));
        if kept.is_empty() {
            return Ok((work.clone(), first));
        }
        // The receipts must name the tree that will be committed.
        let grown = trees.apply(work, &kept)?;
        let mut second = CheckJob {
            tree: &grown,
            ..job
        }
        .run_on(runner)?;
        second.by_products.extend(first.by_products);
        second.made = first.made;
        Ok((grown, second))
    }
}

#[cfg(test)]
pub(crate) mod tests;
