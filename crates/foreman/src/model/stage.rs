//! Where a goal can stand, and what can happen to it.

use std::fmt;

use serde::{Deserialize, Serialize};
use waypost_git::{Oid, TreeId};

use super::fault::{Checkpoint, Fault, Rejection};

/// Each stage names the work that it is about, so that an approval or a verified merge cannot be
/// carried over to other work. Without git, `head` is the verified tree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub(crate) enum Stage {
    #[default]
    Pending,
    /// Under way, and about to get a new branch or to take in the base.
    Preparing,
    /// With its tester.
    Testing,
    /// A person has yet to approve the tests of this id.
    AwaitingTests {
        tests: Oid,
    },
    Implementing,
    Verifying,
    Committing {
        tree: TreeId,
    },
    Pushing {
        head: Oid,
    },
    Proposing {
        head: Oid,
    },
    Reviewing {
        head: Oid,
    },
    AwaitingApproval {
        head: Oid,
    },
    AwaitingForge {
        head: Oid,
    },
    Merging {
        head: Oid,
    },
    /// `commit`, the merge of `head` and `onto`, is verified; the base may move to it.
    Landing {
        head: Oid,
        onto: Oid,
        commit: Oid,
    },
    PostMerge {
        commit: Oid,
    },
    CleaningUp {
        commit: Oid,
    },
    /// Without git: verified and approved.
    Accepting {
        head: Oid,
    },
    Passed {
        commit: Option<Oid>,
    },
    Failed {
        why: String,
    },
}

/// What came of a stage, or what a person or the audit said.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Prepared,
    /// A tester must write its tests first.
    NeedsTests,
    /// These tests, by their id, are fit. With none, it cannot be tested.
    TestsWritten(Option<Oid>),
    /// They are in its working copy, and nobody has approved them.
    TestsProposed(Oid),
    /// Its checks pass on the work of its parts.
    DoneByParts,
    /// It has been given parts, and starts over once those are done.
    Split,
    /// The base already holds it, as this commit.
    FoundOnBase(Oid),
    /// Another clone has landed its own work on it, as this commit. What was done here is needless.
    LandedElsewhere(Oid),
    Implemented,
    Verified(TreeId),
    Committed(Oid),
    Pushed,
    Proposed,
    Approved {
        head: Oid,
        by: Reviewer,
    },
    /// Nothing has checked it, or the settings ask for more proof, so only a person can approve.
    Unchecked,
    ForgePassed,
    Integrated {
        onto: Oid,
        commit: Oid,
    },
    BaseMoved,
    /// The project's lines, which ran first on its merge, did something that the verifier must look at.
    NeedsSuite,
    Landed(Oid),
    Proven,
    CleanedUp,
    /// The work is no longer what was verified.
    Changed,
    Rejected(Rejection),
    /// The base must be taken in first; the rejection's tree is the base's tip.
    Conflicted(Rejection),
    /// A person asks for changes to this commit.
    Refused(Rejection),
    Held(Hold),
    /// The implementer's turn ended in a question.
    Escalated(Hold),
    /// A new run tries again what time may have mended.
    Resumed,
    Answered(String),
    Retried,
    /// A person says that it is done, and its checks pass on this tip of the base.
    Vouched(Option<Oid>),
    /// It now stands for other work, or the user wants it done again.
    Renewed,
    /// Its checks or its limits have changed, and the work that it has may meet them already.
    Revised,
    /// A person has stopped it. Its work stays as it is.
    Stopped,
    /// There is work to judge before another turn is paid for.
    Unjudged,
    /// A person accepts what this refused tree does to the tests.
    TestsAccepted(Oid),
    /// It was to be repaired, but a done goal has replaced it since.
    Retired,
    /// A person has taken it off the base.
    Undone(Hold),
}

/// Who judged a goal's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reviewer {
    /// Nobody: the checks stand for a review.
    Mechanical,
    /// The reviewing agent.
    Agent,
    /// A person.
    Human,
}

/// Why a goal rests at its stage.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Hold {
    pub(crate) reason: Reason,
    pub(crate) detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reason {
    Contradiction,
    FrozenDecision,
    Credentials,
    Judgment,
    Ambiguity,
    Unavailable,
    HumanOnly,
    /// Something of the user's is in the way of the base.
    Waiting,
    /// A person has reverted it.
    Undone,
}

impl Reason {
    /// The reasons that an implementer may give. Failing tests and the like are not among them.
    pub(crate) const ESCALATIONS: [Self; 6] = [
        Self::Contradiction,
        Self::FrozenDecision,
        Self::Credentials,
        Self::Judgment,
        Self::Ambiguity,
        Self::Unavailable,
    ];

    pub(crate) fn because(self, detail: impl fmt::Display) -> Hold {
        let detail = waypost_core::text::one_line(&detail.to_string(), 2000);
        Hold {
            reason: self,
            detail,
        }
    }

    /// Whether the next run tries again by itself.
    pub(crate) fn may_pass(self) -> bool {
        matches!(self, Self::Unavailable | Self::Waiting)
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Contradiction => "contradiction",
            Self::FrozenDecision => "frozen-decision",
            Self::Credentials => "credentials",
            Self::Judgment => "judgment",
            Self::Ambiguity => "ambiguity",
            Self::Unavailable => "unavailable",
            Self::HumanOnly => "humanOnly",
            Self::Waiting => "waiting",
            Self::Undone => "undone",
        }
    }
}

impl Outcome {
    pub(crate) fn rejected(at: Checkpoint, tree: &TreeId, faults: Vec<Fault>) -> Self {
        Self::Rejected(Rejection {
            at,
            tree: tree.oid().clone(),
            faults,
        })
    }

    /// Sends the tests that are about `id` back to their tester.
    pub(crate) fn tests_rejected(id: &Oid, faults: impl IntoIterator<Item = Fault>) -> Self {
        Self::Rejected(Rejection {
            at: Checkpoint::Tests,
            tree: id.clone(),
            faults: faults.into_iter().collect(),
        })
    }

    /// Why the work was sent back, if it was.
    pub(crate) fn rejection(&self) -> Option<&Rejection> {
        match self {
            Self::Rejected(why) | Self::Conflicted(why) | Self::Refused(why) => Some(why),
            _ => None,
        }
    }
}

impl Stage {
    /// The commit that is under review or approved.
    pub(crate) fn head(&self) -> Option<&Oid> {
        match self {
            Self::Pushing { head }
            | Self::Proposing { head }
            | Self::Reviewing { head }
            | Self::AwaitingApproval { head }
            | Self::AwaitingForge { head }
            | Self::Merging { head }
            | Self::Landing { head, .. }
            | Self::Accepting { head } => Some(head),
            _ => None,
        }
    }

    /// What a person's yes or no would be about: that commit, or its tests.
    pub(crate) fn up_for_review(&self) -> Option<&Oid> {
        match self {
            Self::AwaitingTests { tests } => Some(tests),
            _ => self.head(),
        }
    }

    /// Whether it has verified or verifiable work that the base does not hold yet.
    pub(crate) fn has_open_work(&self) -> bool {
        matches!(self, Self::Verifying | Self::Committing { .. }) || self.head().is_some()
    }

    /// The commit as which it landed.
    pub(crate) fn merge_commit(&self) -> Option<&Oid> {
        match self {
            Self::PostMerge { commit } | Self::CleaningUp { commit } => Some(commit),
            Self::Passed { commit } => commit.as_ref(),
            _ => None,
        }
    }

    /// What is being done, in a word, for the timeline.
    pub(crate) fn activity(&self) -> &'static str {
        match self {
            Self::Pending | Self::Preparing => "prepare",
            Self::Testing | Self::AwaitingTests { .. } => "write tests",
            Self::Implementing => "implement",
            Self::Verifying => "verify",
            Self::Committing { .. } | Self::Pushing { .. } | Self::Proposing { .. } => "commit",
            Self::Reviewing { .. } | Self::AwaitingApproval { .. } => "review",
            Self::AwaitingForge { .. } => "wait",
            Self::Merging { .. } | Self::Landing { .. } => "merge",
            Self::PostMerge { .. } | Self::CleaningUp { .. } | Self::Accepting { .. } => {
                "post-merge"
            }
            Self::Passed { .. } | Self::Failed { .. } => "rest",
        }
    }
}
