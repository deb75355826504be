use std::fmt;

use crate::assignment::Assignment;
use crate::model::Stage;

/// One step of a goal's way, in order. It displays as its `waypost foreman` command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum GoalStep {
    /// Make the branch and the working copy.
    Prepare,
    /// Start the tester, if that is due, or else the implementer. It may be left out where someone else does the work.
    Invoke,
    /// Verify the work.
    Verify,
    /// Commit it.
    Commit,
    /// Push it. With no remote it may be left out.
    Push,
    /// Open the pull request, or bring it up to date.
    OpenPr,
    /// Run the configured review.
    Review,
    /// Verify the merge, then move the base.
    Merge,
    /// Check the merged base, and clean up.
    PostMerge,
    /// Without git: pass verified, reviewed work. Also how a person completes a goal that is
    /// theirs or is stuck, provided that its checks pass on the base.
    Pass,
}

impl GoalStep {
    pub(crate) fn due(stage: &Stage, assignment: &Assignment) -> Option<Self> {
        Some(match stage {
            Stage::Pending | Stage::Preparing if assignment.uses_git() => Self::Prepare,
            Stage::Pending | Stage::Preparing | Stage::Testing | Stage::Implementing => {
                Self::Invoke
            }
            Stage::Verifying => Self::Verify,
            Stage::Committing { .. } => Self::Commit,
            Stage::Pushing { .. } if assignment.settings.version_control.remote.is_some() => {
                Self::Push
            }
            Stage::Pushing { .. } | Stage::Proposing { .. } => Self::OpenPr,
            Stage::Reviewing { .. }
                if !assignment.uses_git() && assignment.settings.reviewer.is_none() =>
            {
                Self::Pass
            }
            Stage::Reviewing { .. } => Self::Review,
            Stage::AwaitingForge { .. } | Stage::Merging { .. } | Stage::Landing { .. } => {
                Self::Merge
            }
            Stage::PostMerge { .. } | Stage::CleaningUp { .. } => Self::PostMerge,
            Stage::Accepting { .. } => Self::Pass,
            Stage::AwaitingTests { .. }
            | Stage::AwaitingApproval { .. }
            | Stage::Passed { .. }
            | Stage::Failed { .. } => {
                return None;
            }
        })
    }

    pub(crate) fn covers(self, stage: &Stage, assignment: &Assignment) -> bool {
        let is_also = matches!(
            (self, stage),
            (Self::Prepare, Stage::Pending | Stage::Preparing)
                | (Self::Push, Stage::Pushing { .. })
                | (Self::Review, Stage::Reviewing { .. })
        );
        is_also || Self::due(stage, assignment) == Some(self)
    }

    /// Whether it has been done and holds still, so that asking again is no mistake.
    pub(crate) fn is_done_at(self, stage: &Stage) -> bool {
        match self {
            Self::Prepare => {
                matches!(stage, Stage::Testing | Stage::Implementing) || stage.has_open_work()
            }
            Self::Push | Self::OpenPr => stage.head().is_some(),
            _ => false,
        }
    }
}

impl fmt::Display for GoalStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Prepare => "git prepare",
            Self::Invoke => "invoke",
            Self::Verify => "verify",
            Self::Commit => "git commit",
            Self::Push => "git push",
            Self::OpenPr => "pr create",
            Self::Review => "pr review",
            Self::Merge => "pr merge",
            Self::PostMerge => "post-merge",
            Self::Pass => "pass",
        })
    }
}
