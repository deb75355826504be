//! Checking goals against the base as it is now, with no build output left from earlier checks.

use waypost_git::{Oid, TreeId};
use waypost_verify::check::{CheckJob, CheckResults, CheckRun, Origin};
use waypost_verify::finding::Finding;

use super::baseline::{refuse_failed_setup, with_runner};
use super::services::Services;
use crate::config::Goal;
use crate::error::Result;
use crate::sink::ProgressSink;
use crate::workspace::Purpose;

pub(crate) struct Audit {
    pub(crate) base: Oid,
    pub(crate) tree: TreeId,
    pub(crate) results: CheckResults,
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
        let job = CheckJob::new(&tree, &lines, evidence).expecting(&deliverables);
        let results = with_runner(services, purpose, &base, sink, |runner| {
            Ok(job.run_on(runner)?)
        })?;
        refuse_failed_setup(services, &results)?;
        Ok(Self {
            base,
            tree,
            results,
        })
    }

    /// What is wrong with `lines` and `deliverables`.
    pub(crate) fn findings_on(&self, lines: &[String], deliverables: &[String]) -> Vec<Finding> {
        let mut findings = self.results.findings();
        findings.retain(|finding| match finding {
            Finding::MissingDeliverable { entry, .. } => deliverables.contains(entry),
            other => other.failed_line().is_some_and(|line| lines.contains(line)),
        });
        findings.dedup();
        findings
    }

    pub(crate) fn runs_of<'a>(
        &self,
        lines: impl Iterator<Item = &'a String>,
    ) -> impl Iterator<Item = &CheckRun> {
        lines.filter_map(|line| self.results.runs().find(|run| run.command == *line))
    }
}
