//! Does the work pass with the tests as the base has them?

use waypost_git::{Difference, TreeId};

use crate::change::{TestPaths, with_base_modules};
use crate::check::{CheckJob, CheckRunner, LineResult, Lines};
use crate::error::Result;
use crate::finding::Finding;
use crate::trees::Trees;

/// The tests of the base that a change edits or deletes.
#[derive(Debug)]
pub struct ChangedTests {
    /// The edits that put them back.
    restore: Vec<Difference>,
    /// The edits that remove the test files which the change adds.
    remove_new: Vec<Difference>,
}

impl ChangedTests {
    pub fn among(trees: &dyn Trees, changes: &[Difference], tests: &TestPaths) -> Result<Self> {
        let files = changes.iter().filter(|change| tests.contains(&change.path));
        let (mut restore, remove_new): (Vec<_>, _) = files
            .map(Difference::reversed)
            .partition(|edit| edit.after.is_some());
        restore.extend(with_base_modules(trees, changes, tests)?);
        Ok(Self {
            restore,
            remove_new,
        })
    }

    pub fn paths(&self) -> Vec<String> {
        self.restore.iter().map(|edit| edit.path.clone()).collect()
    }

    /// Of `lines`, which pass on `work`, those that fail with the old tests. Nothing is run if no
    /// test changed.
    pub fn weakened(
        &self,
        trees: &dyn Trees,
        runner: &mut dyn CheckRunner,
        work: &TreeId,
        lines: &Lines<'_>,
        evidence: &str,
    ) -> Result<Vec<Finding>> {
        if self.restore.is_empty() || !lines.has_checks() {
            return Ok(Vec::new());
        }
        let mut failing_on = |tree: &TreeId, name: &str| -> Result<Vec<LineResult>> {
            let mut lines = CheckJob::new(tree, lines, &format!("{evidence}/{name}"))
                .run_on(runner)?
                .lines;
            // A line that selects a test which the work adds has nothing to say about the old ones.
            lines.retain(|line| {
                !(line.run.passed() || line.summary.found_none && line.summary.passed == 0)
            });
            Ok(lines)
        };
        let with_old = trees.apply(work, &self.restore)?;
        let mut failing = failing_on(&with_old, "with-base-tests")?;
        if !failing.is_empty() && !self.remove_new.is_empty() {
            // A new test may rightly need what the work added to an old helper.
            let still = failing_on(
                &trees.apply(&with_old, &self.remove_new)?,
                "with-only-base-tests",
            )?;
            failing.retain(|line| {
                still
                    .iter()
                    .any(|other| other.run.command == line.run.command)
            });
        }
        let weakened = failing.into_iter().map(|line| Finding::WeakenedTests {
            paths: self.paths(),
            command: line.run.command,
            output: line.output,
        });
        Ok(weakened.collect())
    }
}
