use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use waypost_git::{CommitId, Oid, TreeId};
use waypost_verify::check::CheckRunner;
use waypost_verify::trees::Trees;

use super::working_copy::{Owner, Work, WorkingCopy};
use crate::error::{OrHalt, Result};
use crate::model::Branch;

/// What checks are run for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Purpose {
    /// For no checks: it takes their place on this machine while `setup` runs in a working copy.
    Setup,
    /// To judge work that is not approved yet.
    Work,
    /// To measure the base, or what it is about to become.
    Base,
    /// For the `postMerge` lines, which may publish.
    PostMerge,
    /// To check the base once more, with nothing left from earlier checks.
    Audit,
    /// Both of the last two, for a goal that a person passes.
    ByHand,
}

impl Purpose {
    /// Whether nothing may be left from earlier checks.
    pub(super) fn is_cold(self) -> bool {
        matches!(self, Self::Audit | Self::ByHand)
    }

    pub(super) fn may_publish(self) -> bool {
        matches!(self, Self::PostMerge | Self::ByHand)
    }
}

/// All that the stages need and that differs with and without git. A base is a commit or, without
/// git, a snapshot of the root.
pub(crate) trait Workspace: Send + Sync {
    fn trees(&self) -> &dyn Trees;

    /// The base as it is here.
    fn local_base(&self) -> Result<Oid>;

    /// The base, with all that a remote has.
    fn base(&self) -> OrHalt<Oid> {
        Ok(self.local_base()?)
    }

    fn tree_of(&self, base: &Oid) -> Result<TreeId>;

    /// Whether what a person has said of the work `judged` holds for the work `now`.
    fn is_same_work(&self, judged: &TreeId, now: &TreeId) -> Result<bool> {
        Ok(judged == now)
    }

    /// Those of the root's `paths` that a working copy does not have as the root does.
    fn uncommitted_among(&self, _paths: &[&str]) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Begins a round of a goal's work at `base`.
    fn start(&self, owner: Owner<'_>, round: u32, base: &Oid) -> Result<Branch>;

    /// Ends a round whose work has landed.
    fn retire(&self, _owner: Owner<'_>, _branch: &Branch) -> Result<()> {
        Ok(())
    }

    fn open<'a>(&'a self, owner: Owner<'a>, branch: &mut Branch) -> Result<WorkingCopy<'a>>;

    /// Makes `copy` ready for a turn, now that the base is `base`.
    fn catch_up(&self, copy: &mut WorkingCopy<'_>, branch: &mut Branch, base: &Oid) -> OrHalt<()>;

    fn begin_turn(&self, _copy: &mut WorkingCopy<'_>) -> Result<()> {
        Ok(())
    }

    /// Clears up after a turn that will not be judged.
    fn abandon_turn(&self, _copy: &mut WorkingCopy<'_>) -> Result<()> {
        Ok(())
    }

    /// The work in `copy`, once what may not stay is out of it. `evidence` is the folder for
    /// copies of that. Commits that reached the base unapproved are added to `unapproved`.
    fn collect(
        &self,
        copy: &mut WorkingCopy<'_>,
        branch: &mut Branch,
        unapproved: &mut Vec<CommitId>,
        evidence: &Utf8Path,
    ) -> OrHalt<Work>;

    /// Notes that `tree` was sent back, so that another turn follows.
    fn expect_turn(&self, _copy: &mut WorkingCopy<'_>, _tree: &TreeId) {}

    /// Undoes what a reviewer did with git.
    fn end_review(
        &self,
        _copy: &mut WorkingCopy<'_>,
        _branch: &mut Branch,
        _unapproved: &mut Vec<CommitId>,
    ) -> OrHalt<()> {
        Ok(())
    }

    /// Writes how `to` differs from `from` to `file`, for a reviewer.
    fn write_diff(&self, from: &TreeId, to: &TreeId, file: &Utf8Path) -> Result<()>;

    /// A place for checks of trees that build on `base`. It waits until one is free, so no one
    /// may hold two.
    fn runner<'a>(
        &'a self,
        owner: Owner<'a>,
        purpose: Purpose,
        base: &Oid,
    ) -> Result<Box<dyn CheckRunner + 'a>>;

    /// Removes what holds no goal's work. `has_open_work` says whether any goal has some.
    fn remove_idle(&self, has_open_work: bool) -> Result<()>;
}
