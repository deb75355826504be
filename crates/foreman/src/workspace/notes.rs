use serde::{Deserialize, Serialize};
use waypost_git::{CommitId, TreeId};
use waypost_verify::change::ByProducts;

use crate::config::{GoalId, Version};

/// What must be known about a working copy even after a kill in the middle of a stage.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct Notes {
    pub(super) schema_version: Version,
    pub(super) goal: Option<GoalId>,
    pub(crate) by_products: ByProducts,
    /// The work, while checks or a reviewer may be changing the files.
    pub(super) checkpoint: Option<TreeId>,
    /// The tree that the files are meanwhile, for those checks.
    pub(super) checked: Option<TreeId>,
    /// The base is being merged into the files, and all of the work is in a commit.
    pub(super) is_taking_in_base: bool,
    /// The work as one commit, while it is being moved to a base that was rewritten.
    pub(super) transplant: Option<CommitId>,
    /// A ref in the user's repository keeps git from pruning the base that was taken in.
    pub(super) has_pin: bool,
    pub(super) conflicts: Option<Conflicts>,
    /// The files as they were refused or stopped, until the next turn. What differs is a person's edit.
    pub(crate) left: Option<TreeId>,
    /// The tree of the tester's tests that was last laid into the files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tests: Option<TreeId>,
    /// Without git: the files before the turn that is next to be judged, and whether it has begun.
    pub(super) before_turn: Option<(TreeId, bool)>,
}

/// What taking in the base left in conflict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Conflicts {
    pub(super) paths: Vec<String>,
    /// The files and the commit that were checked out then.
    pub(super) files: TreeId,
    pub(super) head: CommitId,
    /// A turn left them untouched. Capturing its work has since made them look resolved.
    #[serde(rename = "wereShirked")]
    pub(super) were_left_unresolved: bool,
}

impl Notes {
    pub(super) fn for_goal(goal: &GoalId) -> Self {
        Self {
            goal: Some(goal.clone()),
            ..Self::default()
        }
    }

    pub(crate) fn conflicted(&self) -> &[String] {
        self.conflicts
            .as_ref()
            .map_or(&[], |conflicts| &conflicts.paths)
    }
}
