//! All that is kept about one goal.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use waypost_agent::ReviewVerdict;
use waypost_core::Timestamp;
use waypost_git::{CommitId, Oid, TreeId};
use waypost_verify::check::CheckRun;
use waypost_verify::finding::Finding;
use waypost_verify::verdict::Assessment;

use super::progress::Progress;
use super::stage::Reviewer;
use super::testing::{HeldOutRuns, Testing, Tests};
use super::time::TimeSpent;
use super::turns::{Turns, Usage};
use crate::config::{Goal, GoalId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Record {
    /// What the state machine decides by.
    pub(crate) progress: Progress,
    #[serde(rename = "dossier")]
    pub(crate) details: Details,
}

impl Record {
    /// The lines that its tester gave it, once those count. They are none if it cannot be tested.
    pub(crate) fn testers_checks(&self) -> Option<&[String]> {
        let Testing {
            tests, untestable, ..
        } = &self.details.testing;
        match tests {
            Some(tests) => {
                (self.progress.tests.accepted.as_ref() == Some(&tests.id)).then_some(&tests.verify)
            }
            None => untestable.as_ref().map(|_| &[][..]),
        }
    }

    /// `goal`, with its tester's lines if it has none of a person's.
    pub(crate) fn checked<'g>(&self, goal: &'g Goal) -> Cow<'g, Goal> {
        match self
            .testers_checks()
            .filter(|lines| goal.persons_checks().is_empty() && **lines != goal.verify)
        {
            Some(lines) => Cow::Owned(Goal {
                verify: lines.to_vec(),
                has_testers_checks: true,
                ..goal.clone()
            }),
            None => Cow::Borrowed(goal),
        }
    }

    /// While it is under repair, the landings that were not enough.
    pub(crate) fn failed_landings(&self) -> Vec<CommitId> {
        let Some(first) = &self.progress.mending else {
            return Vec::new();
        };
        let later = self
            .details
            .landed_onto
            .keys()
            .chain(&self.details.found_as);
        later.chain([first]).cloned().collect()
    }

    /// Its tester's tests, until they are on the base.
    pub(crate) fn open_tests(&self) -> Option<&Tests> {
        let progress = &self.progress;
        self.details
            .testing
            .tests
            .as_ref()
            .filter(|_| !(progress.is_repairing_base() || progress.is_passed()))
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What the stages have learnt. Each stage is handed only the parts that it uses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Details {
    #[serde(flatten)]
    pub(crate) definition: Definition,
    /// The branch of the current round.
    pub(crate) branch: Option<Branch>,
    #[serde(flatten)]
    pub(crate) turns: Turns,
    #[serde(flatten)]
    pub(crate) usage: Usage,
    #[serde(flatten)]
    pub(crate) evidence: Evidence,
    #[serde(flatten)]
    pub(crate) reviews: Reviews,
    #[serde(flatten)]
    pub(crate) timing: Timing,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) testing: Testing,
    /// A person passed it.
    pub(crate) vouched: bool,
    /// It passed on the work of its parts, and landed nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) is_done_by_parts: bool,
    /// Its commits that reached the base unapproved, or were reverted. Their trailers count for nothing.
    #[serde(rename = "trespass")]
    pub(crate) unapproved_commits: Vec<CommitId>,
    /// Each commit as which it landed, with the base before that.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) landed_onto: BTreeMap<CommitId, CommitId>,
    /// Each commit as which it was found on the base.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) found_as: Vec<CommitId>,
    /// What people and the audit have done to it, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) story: Vec<(Timestamp, String)>,
}

impl Details {
    /// Forgets all that is known of its work, since other work has landed in its place.
    pub(crate) fn set_work_aside(&mut self) {
        (self.evidence, self.reviews.latest) = (Evidence::default(), None);
        (self.testing.tests, self.testing.untestable) = (None, None);
        self.turns.history.clear();
        self.testing.turns.history.clear();
        if let Some(branch) = &mut self.branch {
            // With no head, all of the work counts as unmerged, and a copy is kept.
            (branch.head, branch.integrated, branch.pr) = (None, None, None);
        }
    }

    /// Forgets all but its story and its cost, what numbers files, and what must stay distrusted.
    pub(crate) fn start_anew(&mut self) {
        let old = std::mem::take(self);
        (self.turns.count, self.reviews.count) = (old.turns.count, old.reviews.count);
        self.testing.turns.count = old.testing.turns.count;
        self.unapproved_commits = old.unapproved_commits;
        (self.landed_onto, self.story, self.usage) = (old.landed_onto, old.story, old.usage);
    }
}

/// What the goal was when it was last seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Definition {
    pub(crate) mark: String,
    #[serde(rename = "definition")]
    pub(crate) goal_hash: String,
    /// Of the settings that its work is judged by.
    #[serde(rename = "rules")]
    pub(crate) settings_hash: String,
    /// Of what only a reader can judge: its title, description and criteria.
    #[serde(rename = "prose")]
    pub(crate) prose_hash: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) parts: Vec<GoalId>,
    /// The goal changed after work began.
    pub(crate) edited: bool,
}

impl Definition {
    /// Whether `goal` has been split since.
    pub(crate) fn lacks_parts_of(&self, goal: &Goal) -> bool {
        goal.parts.iter().any(|it| !self.parts.contains(it))
    }

    /// Whether the goal, which now has `mark`, stands for other work than it did.
    pub(crate) fn is_renewed_by(&self, mark: &str) -> bool {
        !self.mark.is_empty() && self.mark != mark
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Branch {
    pub(crate) round: u32,
    /// Empty without git.
    pub(crate) name: String,
    /// What its changes are measured from: the merge base or, without git, a snapshot.
    pub(crate) fork: Oid,
    /// Its working copy.
    #[serde(rename = "worktree")]
    pub(crate) folder: Utf8PathBuf,
    /// The commit that the foreman made last.
    pub(crate) head: Option<Head>,
    /// Where the foreman last put or saw the branch in the user's repository.
    pub(crate) shown: Option<CommitId>,
    pub(crate) pushed: Option<CommitId>,
    /// The agent's own commits are not kept: they may hold what a hook has refused or changed.
    #[serde(default)]
    pub(crate) must_squash: bool,
    /// What was pushed builds on commits that the user has since taken off the base.
    #[serde(default)]
    pub(crate) has_stale_history: bool,
    pub(crate) pr: Option<PullRequest>,
    /// The last merge with the base that was verified.
    pub(crate) integrated: Option<(CommitId, TreeId)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) batch: Option<Batch>,
}

/// The batch that a goal is about to land, as its first member.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Batch {
    /// The goal's commit in it.
    pub(crate) own: CommitId,
    pub(crate) others: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Head {
    pub(crate) commit: CommitId,
    pub(crate) tree: TreeId,
    /// As the hooks left it.
    pub(crate) message: String,
}

impl Branch {
    pub(crate) fn new(round: u32, name: String, fork: Oid, folder: Utf8PathBuf) -> Self {
        Self {
            round,
            name,
            fork,
            folder,
            head: None,
            shown: None,
            pushed: None,
            must_squash: false,
            has_stale_history: false,
            pr: None,
            integrated: None,
            batch: None,
        }
    }

    /// The tree of the stage's `head`, which without git is a tree already.
    pub(crate) fn tree_at(&self, head: &Oid) -> TreeId {
        self.head
            .as_ref()
            .map_or_else(|| TreeId::new(head.clone()), |made| made.tree.clone())
    }
}

/// Done work whose check fails on the base, and that the foreman may not reopen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FailingWork {
    /// Its id.
    pub id: String,
    /// What fails, as a sentence without its full stop.
    pub detail: String,
}

/// A pull request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PullRequest {
    /// Its number on the forge.
    pub number: u64,
    /// Its address; on the local forge, its file.
    pub url: String,
}

impl PullRequest {
    /// The pull request with this number and address.
    pub fn new(number: u64, url: impl Into<String>) -> Self {
        Self {
            number,
            url: url.into(),
        }
    }
}

/// What the verifier saw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Evidence {
    /// The latest run of each of its lines.
    pub(crate) checks: Vec<CheckRun>,
    /// Its own lines that passed before any work.
    pub(crate) passed_before: Vec<String>,
    /// Its own lines whose tests the project's lines all run too.
    pub(crate) lines_in_suite: Vec<String>,
    /// The files of tests that its work added.
    pub(crate) added_tests: Vec<String>,
    /// Lines that failed and then passed on one tree.
    pub(crate) flaky: BTreeSet<String>,
    pub(crate) files_changed: Vec<String>,
    pub(crate) changed_tests: Vec<String>,
    /// Signs that the tests were weakened, which were allowed or left to the reviewer.
    #[serde(rename = "doubts")]
    pub(crate) weakened: Vec<Finding>,
    /// Of the last work that passed the checks.
    pub(crate) assessment: Assessment,
    pub(crate) by_products: Vec<String>,
    /// The project's lines were left for its merge.
    pub(crate) is_suite_deferred: bool,
    /// How many goals were checked in one batch with it, itself included, and the names of the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) checked_with: Option<(usize, String)>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) held_out: HeldOutRuns,
}

impl Evidence {
    /// Keeps `runs` in place of earlier runs of the same lines.
    pub(crate) fn note<'a>(&mut self, runs: impl Iterator<Item = &'a CheckRun>, flaky: &[String]) {
        for run in runs {
            self.flaky
                .extend(flaky.contains(&run.command).then(|| run.command.clone()));
            match self
                .checks
                .iter_mut()
                .find(|earlier| earlier.command == run.command)
            {
                Some(earlier) => earlier.clone_from(run),
                None => self.checks.push(run.clone()),
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Reviews {
    /// In all rounds. It numbers their files.
    #[serde(rename = "reviewsHeld")]
    pub(crate) count: u32,
    #[serde(rename = "review")]
    pub(crate) latest: Option<Review>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Review {
    pub(crate) by: Reviewer,
    pub(crate) head: Oid,
    pub(crate) verdict: ReviewVerdict,
    pub(crate) body: String,
}

impl Review {
    /// The name is stored as the body, which is what a forge is sent.
    pub(crate) fn approval(head: Oid, person: &str) -> Self {
        Self {
            by: Reviewer::Human,
            head,
            verdict: ReviewVerdict::Approve,
            body: match person {
                "" => String::new(),
                _ => format!("Approved by {person}."),
            },
        }
    }

    /// The name in a [`Review::approval`].
    pub(crate) fn approver(&self) -> Option<&str> {
        let name = self.body.strip_prefix("Approved by ")?.strip_suffix('.')?;
        (self.by == Reviewer::Human && self.verdict == ReviewVerdict::Approve).then_some(name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Timing {
    /// Each activity, with its start and its end.
    pub(crate) spans: Vec<(String, Timestamp, Timestamp)>,
    /// The time that its stages took, without waiting.
    pub(crate) worked_ms: u64,
    pub(crate) spent: TimeSpent,
}

impl Timing {
    pub(crate) fn spend(&mut self, activity: &str, [start, end]: [Timestamp; 2], spent: TimeSpent) {
        self.worked_ms += (end.since(start).as_millis() as u64).saturating_sub(spent.waiting);
        self.spent += spent;
        match self.spans.last_mut() {
            Some((last, _, until)) if last == activity && start.since(*until).as_secs() == 0 => {
                *until = end
            }
            _ => self.spans.push((activity.to_owned(), start, end)),
        }
    }
}
