//! What is kept of the tests that a goal's implementer did not write.

use serde::{Deserialize, Serialize};
use waypost_core::text::counted;
use waypost_git::{CommitId, Oid, TreeId};
use waypost_verify::Doubt;

use super::fault::Rejection;
use super::turns::Turns;

/// After so many failures, held-out tests are shown to the implementer, since they may be wrong.
const FAILURES_UNSEEN: u32 = 2;

/// What the state machine knows of a goal's tester.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct TestsProgress {
    pub(crate) attempts: u32,
    /// What the tester's next turn has to mend.
    pub(crate) repair: Option<Rejection>,
    /// The changes to them that people have asked for.
    pub(crate) requests: Vec<String>,
    /// The implementer has had them sent back once. The next time, a person decides.
    pub(crate) were_disputed: bool,
    /// The id of the tests that count.
    pub(crate) accepted: Option<Oid>,
}

/// What a goal's tester has done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Testing {
    pub(crate) turns: Turns,
    /// Stands for the goal's prose, as the tester last answered to it. Empty until it has.
    pub(crate) prose_hash: String,
    pub(crate) tests: Option<Tests>,
    /// Why there are none.
    pub(crate) untestable: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Tests {
    /// Stands for all that the tester wrote, so that an approval is of that alone.
    pub(crate) id: Oid,
    pub(crate) verify: Vec<String>,
    /// The base that they were written on, and its tree with all that the implementer may see of them.
    pub(crate) onto: CommitId,
    pub(crate) tree: TreeId,
    /// What the tester began with: the base, or its earlier tests.
    pub(crate) replaces: TreeId,
    /// Where `tree` differs from the base.
    pub(crate) files: Vec<String>,
    /// Of those: the new ones, the ones whose tests must stay, and the ones with only code.
    pub(crate) added: Vec<String>,
    pub(crate) guarded: Vec<String>,
    pub(crate) signatures: Vec<String>,
    pub(crate) held_out: Vec<String>,
    /// The names of the old tests that the tester has removed.
    pub(crate) gone: Vec<String>,
    pub(crate) doubts: Vec<Doubt>,
}

impl Tests {
    pub(crate) fn summary(&self) -> String {
        let lines = Vec::from_iter(self.verify.iter().map(|line| format!("`{line}`"))).join(", ");
        match self.held_out.len() {
            0 => lines,
            files => format!("{lines}, with {}", counted(files, "held-out file")),
        }
    }
}

impl Testing {
    /// Who wrote the goal's checks, or why nobody did, as a sentence.
    pub(crate) fn credits(&self) -> Option<String> {
        let by = self.turns.total_shares();
        match (&self.tests, &self.untestable) {
            (Some(_), _) => Some(format!("Its tests were written before the work, by {by}.")),
            (_, Some(why)) => Some(format!(
                "It has no tests, because {by} found that no machine can test it: {why}"
            )),
            _ => None,
        }
    }
}

/// What has come of a goal's held-out tests.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct HeldOutRuns {
    pub(crate) failures: u32,
    /// The files of the last run, if that passed: the tester's, and a person's.
    pub(crate) passed_files: Option<[usize; 2]>,
    /// How many tests those were, if a runner said.
    pub(crate) tests: Option<u64>,
    /// A hash of the files and lines that last failed, and the most of their tests that ran.
    pub(crate) ran: Option<(String, u64)>,
}

impl HeldOutRuns {
    pub(crate) fn are_shown(&self) -> bool {
        self.failures >= FAILURES_UNSEEN
    }

    pub(crate) fn sentence(&self) -> Option<String> {
        let secrecy = match self.failures {
            0 => "The implementer was not shown them.".to_owned(),
            _ if self.are_shown() => format!(
                "They were shown to the implementer, after they had failed {FAILURES_UNSEEN} times."
            ),
            _ => "They failed once, and the implementer was told only their names.".to_owned(),
        };
        let Some(files) = self.passed_files else {
            return (self.failures > 0).then(|| format!("It has held-out tests. {secrecy}"));
        };
        let owners = files
            .into_iter()
            .zip(["the tester's", "a person's"])
            .filter(|(count, _)| *count > 0);
        let files = Vec::from_iter(
            owners.map(|(count, whose)| format!("{} of {whose}", counted(count, "file"))),
        )
        .join(" and ");
        Some(match self.tests {
            Some(count) => format!(
                "Held-out tests passed: {files}, with {} more. {secrecy}",
                counted(count as usize, "test")
            ),
            None => format!(
                "The checks passed with held-out {files} in place, but waypost could not see whether they ran. {secrecy}"
            ),
        })
    }
}
