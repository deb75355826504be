//! All that is kept about one goal.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use waypost_core::Timestamp;
use waypost_git::Oid;

use crate::agent::{ReviewVerdict, Session, Tokens};
use crate::forge::PullRequest;
use crate::machine::{Checkpoint, Failure, Fault, Progress, Reviewer};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    /// What the state machine decides by.
    pub(crate) progress: Progress,
    /// What the effects have learnt.
    pub(crate) dossier: Dossier,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Dossier {
    /// The goal's mark and the hash of its definition, as last seen.
    pub(crate) mark: String,
    pub(crate) definition: String,
    /// The hash of the settings that its work is judged by, likewise.
    pub(crate) rules: String,
    /// Its definition changed after work began.
    pub(crate) edited: bool,
    /// The branch of the current round.
    pub(crate) branch: Option<Branch>,
    /// The implementer's turns and the reviews so far, which number their files.
    pub(crate) turns: u32,
    pub(crate) reviews_held: u32,
    pub(crate) session: Option<Session>,
    pub(crate) cost_usd: Option<f64>,
    pub(crate) tokens: Option<Tokens>,
    pub(crate) history: Vec<Attempt>,
    /// The latest run of each of its lines.
    pub(crate) checks: Vec<CheckRun>,
    /// Its own lines that passed before any work.
    pub(crate) passed_before: Vec<String>,
    /// How many tests each of its own lines ran then.
    pub(crate) tests_before: BTreeMap<String, u64>,
    /// Lines that failed and then passed on one tree.
    pub(crate) flaky: BTreeSet<String>,
    pub(crate) files_changed: Vec<String>,
    pub(crate) changed_tests: Vec<String>,
    /// Signs that the tests were weakened, which were allowed or left to the reviewer.
    pub(crate) doubts: Vec<Fault>,
    pub(crate) by_products: Vec<String>,
    pub(crate) review: Option<Review>,
    /// A person passed it.
    pub(crate) vouched: bool,
    /// Its commits that reached the base unapproved. Their trailers count for nothing.
    pub(crate) trespass: Vec<Oid>,
    pub(crate) spans: Vec<Span>,
    /// The time that its effects took, without waiting.
    pub(crate) worked_ms: u64,
    /// This process verified the worktree and has had it ever since, so no one has edited it.
    #[serde(skip)]
    pub(crate) watched: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Branch {
    pub(crate) round: u32,
    /// Empty without git.
    pub(crate) name: String,
    /// What its changes are measured from: the merge base or, without git, a snapshot.
    pub(crate) fork: Oid,
    /// Where its files are worked on.
    pub(crate) worktree: Utf8PathBuf,
    /// The commit that the foreman made last.
    pub(crate) head: Option<Head>,
    pub(crate) pushed: Option<Oid>,
    pub(crate) pr: Option<PullRequest>,
    /// The last merge with the base that was verified, and its tree.
    pub(crate) integrated: Option<(Oid, Oid)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) commit: Oid,
    pub(crate) tree: Oid,
    /// As the hooks left it.
    pub(crate) message: String,
}

impl Branch {
    pub(crate) fn new(round: u32, name: String, fork: Oid, worktree: Utf8PathBuf) -> Self {
        Self {
            round,
            name,
            fork,
            worktree,
            head: None,
            pushed: None,
            pr: None,
            integrated: None,
        }
    }
}

/// One turn of the implementer, and what became of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Attempt {
    /// How the agent ended, where that was not with status 0.
    pub(crate) ending: Option<String>,
    /// Its last words, in a line.
    pub(crate) said: String,
    pub(crate) sent_back: Option<Checkpoint>,
    pub(crate) caught: Vec<String>,
    /// It passed the gate.
    pub(crate) verified: bool,
}

impl Attempt {
    pub(crate) fn outcome(&self) -> &'static str {
        match self.sent_back {
            Some(checkpoint) => checkpoint.verdict(),
            None if self.verified => "passed the checks",
            None => "not judged",
        }
    }
}

/// One run of a shell line, for which the kernel holds a receipt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CheckRun {
    pub(crate) command: String,
    /// Its folder under `run/evidence/`, and its id there.
    pub(crate) folder: String,
    pub(crate) id: String,
    pub(crate) tree: Oid,
    pub(crate) failure: Option<Failure>,
    /// The tests that passed, by its runners' summaries.
    pub(crate) tests: u64,
    #[serde(default)]
    pub(crate) tests_failed: u64,
    /// It ran where no implementer has worked.
    pub(crate) clean_room: bool,
}

impl CheckRun {
    /// A test that fails on the base must not be made to vanish either.
    pub(crate) fn tests_run(&self) -> u64 {
        self.tests.saturating_add(self.tests_failed)
    }
}

/// What the project's lines did on one commit of the base.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Baseline {
    /// How many tests each line ran.
    pub(crate) tests: BTreeMap<String, u64>,
    /// What they changed or created.
    pub(crate) by_products: BTreeSet<String>,
    pub(crate) faults: Vec<Fault>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Review {
    pub(crate) by: Reviewer,
    pub(crate) head: Oid,
    pub(crate) verdict: ReviewVerdict,
    pub(crate) body: String,
}

/// An activity, its start and its end.
pub(crate) type Span = (String, Timestamp, Timestamp);

impl Dossier {
    /// Adds a stretch of work, of which `waited` was spent waiting.
    pub(crate) fn spend(&mut self, activity: &str, [start, end]: [Timestamp; 2], waited: Duration) {
        self.worked_ms += end.since(start).saturating_sub(waited).as_millis() as u64;
        match self.spans.last_mut() {
            Some((last, _, until)) if last == activity && start.since(*until).as_secs() == 0 => {
                *until = end
            }
            _ => self.spans.push((activity.to_owned(), start, end)),
        }
    }

    /// Files `runs` in place of earlier runs of the same lines.
    pub(crate) fn note(&mut self, runs: Vec<CheckRun>, flaky: &[String]) {
        for run in runs {
            self.flaky
                .extend(flaky.contains(&run.command).then(|| run.command.clone()));
            match self
                .checks
                .iter_mut()
                .find(|earlier| earlier.command == run.command)
            {
                Some(earlier) => *earlier = run,
                None => self.checks.push(run),
            }
        }
    }
}
