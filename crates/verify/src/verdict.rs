//! Judging work by what is there, never by what was said about it.

use std::collections::{BTreeMap, HashSet};

use waypost_git::TreeId;

use crate::change::{ByProducts, Rules, find_unwanted, is_lockfile, with_conflict_markers};
use crate::check::{CheckJob, CheckResults, CheckRun, CheckRunner, Lines};
use crate::error::Result;
use crate::finding::Finding;
use crate::probe::ChangedTests;
use crate::trees::Trees;

/// What work is held to.
#[derive(Clone, Copy, Debug)]
pub struct Verifier<'a> {
    pub rules: &'a Rules,
    pub lines: &'a Lines<'a>,
    pub deliverables: &'a [String],
    /// How many tests each line ran on the base.
    pub tests_before: &'a BTreeMap<String, u64>,
    pub by_products: &'a ByProducts,
    /// The files that taking in the base left in conflict.
    pub conflicted: &'a [String],
    /// The name of the folder for logs and receipts.
    pub evidence: &'a str,
}

#[derive(Debug)]
pub struct Verdict {
    /// The work, with the lockfiles and deliverables that its checks made.
    pub tree: TreeId,
    pub findings: Vec<Finding>,
    /// Signs that the work passes only because its tests were weakened.
    pub doubts: Vec<Finding>,
    /// Its `made` holds only what is not part of `tree`.
    pub results: CheckResults,
    pub changed: Vec<String>,
    pub changed_tests: Vec<String>,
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
        let changes_to = |tree| {
            let mut changes = trees.changes(base, tree)?;
            changes.retain(|change| !self.rules.protected.contains(&change.path));
            Result::Ok(changes)
        };
        let changes = changes_to(work)?;
        let mut findings = Vec::new();
        if changes
            .iter()
            .all(|it| is_lockfile(&it.path) && self.by_products.covers(&it.path))
        {
            findings.push(Finding::NoChange);
        }
        let paths = with_conflict_markers(trees, &changes, self.conflicted)?;
        findings.extend((!paths.is_empty()).then_some(Finding::ConflictMarkers { paths }));

        let (tree, results) = self.check(trees, runner, work, &mut findings)?;
        findings.extend(results.findings());

        let changes = changes_to(&tree)?;
        let changed_tests = ChangedTests::among(trees, &changes, &self.rules.tests)?;
        let mut doubts: Vec<_> = results
            .runs()
            .filter_map(|run| self.fewer_tests(run))
            .collect();
        if results.runs().all(CheckRun::passed) {
            doubts.extend(changed_tests.weakened(
                trees,
                runner,
                &tree,
                self.lines,
                self.evidence,
            )?);
        }
        Ok(Verdict {
            changed: changes.into_iter().map(|change| change.path).collect(),
            changed_tests: changed_tests.paths(),
            tree,
            findings,
            doubts,
            results,
        })
    }

    fn check(
        &self,
        trees: &dyn Trees,
        runner: &mut dyn CheckRunner,
        work: &TreeId,
        findings: &mut Vec<Finding>,
    ) -> Result<(TreeId, CheckResults)> {
        let job = CheckJob::new(work, self.lines, self.evidence).expecting(self.deliverables);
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

    /// Catches a skipped test, a deleted inline test and a test script turned into `true`.
    fn fewer_tests(&self, run: &CheckRun) -> Option<Finding> {
        let before = *self.tests_before.get(&run.command)?;
        (run.passed() && run.tests < before).then(|| Finding::FewerTests {
            command: run.command.clone(),
            before,
            now: run.tests,
        })
    }
}

#[cfg(test)]
mod tests;
