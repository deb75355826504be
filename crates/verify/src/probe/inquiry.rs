use waypost_git::TreeId;

use crate::check::{CheckJob, CheckResults, CheckRunner, Lines};
use crate::error::Result;
use crate::trees::Trees;

/// What every question about one change is asked with.
pub struct Inquiry<'a> {
    pub trees: &'a dyn Trees,
    pub runner: &'a mut dyn CheckRunner,
    /// All that the work must pass. A question runs some of them.
    pub lines: &'a Lines<'a>,
    /// Each question's logs get a folder in this one.
    pub evidence: &'a str,
}

impl std::fmt::Debug for Inquiry<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Inquiry")
            .field("evidence", &self.evidence)
            .finish_non_exhaustive()
    }
}

impl Inquiry<'_> {
    /// Runs `commands` on `tree`, where they are expected to pass, so with their reruns.
    pub(crate) fn expect_green(
        &mut self,
        tree: &TreeId,
        commands: &[&str],
        name: &str,
    ) -> Result<CheckResults> {
        let lines = self.lines.leading_to(commands);
        CheckJob::new(tree, &lines, &format!("{}/{name}", self.evidence)).run_on(self.runner)
    }

    /// Runs them once on a tree that is broken on purpose.
    pub(crate) fn expect_red(
        &mut self,
        tree: &TreeId,
        commands: &[&str],
        name: &str,
        timeout: Option<std::time::Duration>,
    ) -> Result<CheckResults> {
        let (lines, evidence) = (
            self.lines.leading_to(commands),
            format!("{}/{name}", self.evidence),
        );
        self.runner.run_once(&CheckJob {
            timeout,
            ..CheckJob::new(tree, &lines, &evidence)
        })
    }
}
