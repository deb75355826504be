use std::io;
use std::time::Duration;

use camino::Utf8Path;
use waypost_core::text::one_line;
use waypost_process::{Launcher, Tag};

use super::evidence::{Check, EvidenceFolder};
use super::job::CheckJob;
use super::lines::{Line, Origin};
use super::results::{CheckResults, LineResult};

use crate::change::missing_deliverables;
use crate::error::Result;
use crate::runners::{Collector, OutputReader};

/// Runs a job's lines in a folder that already holds its tree.
#[derive(Clone, Copy, Debug)]
pub struct Shell<'a> {
    pub top: &'a Utf8Path,
    /// Whatever carries its tag is ended after the job.
    pub launcher: &'a Launcher,
    /// The job's folder of evidence is made in here.
    pub evidence_root: &'a Utf8Path,
    /// For each line.
    pub timeout: Option<Duration>,
    /// The JUnit reports that the lines write, as paths or patterns from `top`.
    pub junit: &'a [String],
    /// No agent has worked in `top`.
    pub is_clean_checkout: bool,
}

impl Shell<'_> {
    /// `tell` hears of each line as it starts. `before_checks` is called once `setup` is through.
    pub fn run(
        &self,
        job: &CheckJob<'_>,
        tell: &dyn Fn(&str),
        before_checks: impl FnOnce() -> io::Result<()>,
    ) -> Result<CheckResults> {
        let (mut results, mut before_checks) = (CheckResults::default(), Some(before_checks));
        let collector = Collector::new(self.top, self.junit)?;
        for line in job.lines.iter() {
            let is_setup = line.origin == Origin::Setup;
            before_checks
                .take_if(|_| !is_setup)
                .map(|call| call())
                .transpose()?;
            tell(&one_line(line.text, 200));
            let result = self.run_line(job, line, &collector)?;
            results
                .lines
                .extend((!is_setup || !result.run.passed()).then_some(result));
            if results.setup_failed() {
                break;
            }
        }
        // A server that one of them left would answer the checks of another tree.
        Tag::of(self.launcher).iter().for_each(Tag::end_all);
        results.missing = missing_deliverables(self.top, job.deliverables);
        Ok(results)
    }

    fn run_line(
        &self,
        job: &CheckJob<'_>,
        line: &Line<'_>,
        collector: &Collector<'_>,
    ) -> Result<LineResult> {
        let evidence = EvidenceFolder::in_folder(self.evidence_root.join(job.evidence));
        let timeout = job.timeout_of(line, self.timeout);
        let check = Check::new(&line.id, line.text, self.top, job.tree.as_ref()).timeout(timeout);
        // `setup` and `postMerge` lines may start what outlives the collector's folder.
        let launcher = match line.origin {
            // It has packages to fetch.
            Origin::Setup => self.launcher.clone().reconfined(|it| it.offline(false)),
            Origin::Other => self.launcher.clone(),
            _ => collector.asking(self.launcher),
        };
        let (mut reader, started) = (OutputReader::default(), collector.now()?);
        let receipt = evidence.run_watched(&launcher, check, |output| reader.feed(output))?;
        let report = collector.complete(reader.finish(), started)?;
        LineResult::of(
            line,
            (job.tree, timeout),
            (receipt, report),
            (&evidence, job.evidence),
            self.is_clean_checkout,
        )
    }
}
