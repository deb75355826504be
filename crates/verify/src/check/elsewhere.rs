//! A job that runs on another machine. It goes there as a [`Question`]. Its logs and its [`Answer`] come
//! back through an [`AwaitedAnswer`], which takes them only for the very tree and lines that were asked for.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Seek};
use std::time::Duration;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use waypost_core::limits::LOG_BYTES;
use waypost_core::text::sha256_of;
use waypost_git::TreeId;

use super::evidence::EvidenceFolder;
use super::job::CheckJob;
use super::lines::{Line, Lines, Origin};
use super::receipt::Receipt;
use super::results::{CheckResults, LineResult};
use crate::change::{Missing, WrittenRules};
use crate::error::Result;
use crate::runners::TestReport;

/// With the lines that waypost adds to a log.
const WHOLE_LOG_BYTES: u64 = LOG_BYTES as u64 + 4096;

/// A [`CheckJob`] that can be sent.
#[derive(Debug, Serialize, Deserialize)]
pub struct Question {
    tree: TreeId,
    /// Each with its id.
    lines: Vec<(Origin, String, String)>,
    deliverables: Vec<String>,
    keeps: Option<WrittenRules>,
    is_rerun: bool,
    timeout: Option<Duration>,
}

impl Question {
    pub fn of(job: &CheckJob<'_>) -> Self {
        let lines = job.lines.iter();
        Self {
            tree: job.tree.clone(),
            lines: Vec::from_iter(lines.map(|it| (it.origin, it.text.to_owned(), it.id.clone()))),
            deliverables: job.deliverables.to_vec(),
            keeps: job.keeps.map(WrittenRules::of),
            is_rerun: job.is_rerun,
            timeout: job.timeout,
        }
    }

    /// Hands `run` the job, whose logs and receipts go to the folder `evidence`.
    pub fn as_job<T>(&self, evidence: &str, run: impl FnOnce(&CheckJob<'_>) -> T) -> T {
        let lines = Lines::from_iter(self.lines.iter().map(|(origin, text, id)| Line {
            origin: *origin,
            text,
            id: id.clone(),
            may_rerun: false,
        }));
        run(&CheckJob {
            keeps: self.keeps.as_ref().map(WrittenRules::read).as_ref(),
            is_rerun: self.is_rerun,
            timeout: self.timeout,
            ..CheckJob::new(&self.tree, &lines, evidence).expecting(&self.deliverables)
        })
    }
}

/// What was seen of a job. Whether a line has passed is left for the asker to say.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    tree: TreeId,
    /// Those that ran, by their ids.
    lines: HashMap<String, (Receipt, TestReport)>,
    missing: Vec<Missing>,
    by_products: BTreeSet<String>,
}

impl Answer {
    /// Of `job`, which has left its receipts under `evidence_root`.
    pub fn of(
        job: &CheckJob<'_>,
        results: CheckResults,
        evidence_root: &Utf8Path,
    ) -> io::Result<Self> {
        let evidence = EvidenceFolder::in_folder(evidence_root.join(job.evidence));
        let mut reports: HashMap<_, _> = (results.lines.into_iter())
            .map(|it| (it.run.id, it.report))
            .collect();
        let mut lines = HashMap::new();
        for Line { id, .. } in job.lines.iter() {
            let report = reports.remove(id).unwrap_or_default();
            lines.extend(evidence.receipt(id)?.map(|it| (id.clone(), (it, report))));
        }
        Ok(Self {
            tree: job.tree.clone(),
            lines,
            missing: results.missing,
            by_products: results.by_products,
        })
    }
}

/// The asker's side of a job that is under way elsewhere.
#[derive(Debug)]
pub struct AwaitedAnswer<'a> {
    job: &'a CheckJob<'a>,
    evidence: EvidenceFolder,
    /// The lines whose logs have begun to arrive.
    begun: BTreeSet<String>,
}

impl<'a> AwaitedAnswer<'a> {
    /// The job's folder of evidence is made in `evidence_root`.
    pub fn new(job: &'a CheckJob<'a>, evidence_root: &Utf8Path) -> Self {
        Self {
            job,
            evidence: EvidenceFolder::in_folder(evidence_root.join(job.evidence)),
            begun: BTreeSet::new(),
        }
    }

    /// The log of the line `id`, to be appended to, and how much more it may take.
    pub fn log(&mut self, id: &str) -> io::Result<(File, u64)> {
        let path = self.evidence.growing_log(id);
        if !self.begun.contains(id) {
            if !self.job.lines.iter().any(|line| line.id == id) {
                return Err(refusal("it sent the log of a line that was not asked for"));
            }
            self.evidence.clear(id)?;
            File::create(&path)?;
            self.begun.insert(id.to_owned());
        }
        let mut log = File::options().append(true).open(path)?;
        let room = WHOLE_LOG_BYTES.saturating_sub(log.seek(io::SeekFrom::End(0))?);
        Ok((log, room))
    }

    /// Keeps the receipts of `answer`, in the name of `machine`, where a line may run for `limit`.
    pub fn accept(
        self,
        mut answer: Answer,
        machine: &str,
        limit: Option<Duration>,
    ) -> Result<CheckResults> {
        let job = self.job;
        if answer.tree != *job.tree {
            return Err(refusal("it answered for another tree").into());
        }
        let (mut results, mut seen) = (CheckResults::default(), Vec::new());
        for line in job.lines.iter() {
            let is_setup = line.origin == Origin::Setup;
            let Some((receipt, report)) = answer.lines.remove(&line.id) else {
                match is_setup {
                    // What it had installed was still there.
                    true => continue,
                    false => return Err(refusal(&format!("it did not run `{}`", line.text)).into()),
                }
            };
            self.refuse_misfit(line, &receipt)?;
            let is_last = is_setup && !receipt.passed();
            seen.push((line, receipt, report));
            if is_last {
                break;
            }
        }
        for (line, mut receipt, report) in seen {
            receipt.machine = Some(machine.to_owned());
            self.evidence
                .conclude(&line.id, &receipt, self.evidence.clear(&line.id)?)?;
            let result = LineResult::of(
                line,
                (job.tree, job.timeout_of(line, limit)),
                (receipt, report),
                (&self.evidence, job.evidence),
                true,
            )?;
            let counts = line.origin != Origin::Setup || !result.run.passed();
            results.lines.extend(counts.then_some(result));
        }
        (results.missing, results.by_products) = (answer.missing, answer.by_products);
        Ok(results)
    }

    fn refuse_misfit(&self, line: &Line<'_>, receipt: &Receipt) -> io::Result<()> {
        let log_hash = || sha256_of(&File::open(self.evidence.growing_log(&line.id))?);
        let what = if receipt.tree != self.job.tree.as_ref() {
            "tree"
        } else if receipt.argv != ["sh", "-c", line.text] {
            "line"
        } else if !self.begun.contains(&line.id) || receipt.log_sha256 != log_hash()? {
            "log"
        } else {
            return Ok(());
        };
        Err(refusal(&format!(
            "its receipt for `{}` is of another {what}",
            line.text
        )))
    }
}

fn refusal(why: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why)
}
