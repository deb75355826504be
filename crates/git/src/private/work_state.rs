//! Taking up, in one private repository, the work that stands in another.

use serde::{Deserialize, Serialize};
use waypost_core::file;

use super::repo::PrivateRepo;
use crate::{CommitId, Oid, Result, TreeId};

/// What an agent finds when it runs `git status`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkState {
    pub head: CommitId,
    pub files: TreeId,
    /// The commit that an unfinished merge is bringing in.
    pub merge: Option<CommitId>,
    /// The index's entries for the paths in conflict, as `git ls-files --unmerged` prints them.
    conflicts: Vec<Vec<u8>>,
}

impl WorkState {
    /// The commits and the tree that hold all of it.
    pub fn objects(&self) -> Vec<&Oid> {
        let both = [&self.head, self.files.oid()];
        both.into_iter().chain(&self.merge).collect()
    }

    /// The same, with no merge and no conflict but those that `start` had.
    #[must_use]
    pub fn within(mut self, start: &Self) -> Self {
        self.merge.take_if(|it| Some(&*it) != start.merge.as_ref());
        self.conflicts.retain(|it| start.conflicts.contains(it));
        self
    }
}

impl PrivateRepo {
    /// How the work stands. `capture` names the files, and may stage them. A branch with no commit
    /// counts as being at `otherwise`.
    pub fn work_state<E: From<crate::Error>>(
        &self,
        otherwise: &CommitId,
        capture: impl FnOnce() -> std::result::Result<TreeId, E>,
    ) -> std::result::Result<WorkState, E> {
        let listing = self.git("ls-files --unmerged -z").bytes()?;
        let entries = listing.split(|&byte| byte == 0).filter(|it| !it.is_empty());
        let state = WorkState {
            conflicts: entries.map(<[u8]>::to_vec).collect(),
            files: capture()?,
            head: self.resolve("HEAD")?.unwrap_or_else(|| otherwise.clone()),
            merge: self.merge_in_progress(),
        };
        self.mark_conflicts(&state)?;
        Ok(state)
    }

    /// Makes HEAD, the merge and the conflicts those of `state`. The files are the caller's to switch.
    pub fn take_up(&self, branch: &str, state: &WorkState) -> Result<()> {
        self.move_head(branch, &state.head)?;
        let [head, message] = ["MERGE_HEAD", "MERGE_MSG"].map(|name| self.git_dir.join(name));
        match &state.merge {
            Some(commit) => {
                fs_err::write(head, format!("{commit}\n"))?;
                fs_err::write(message, "Merge the base\n")?;
            }
            None => [head, message].iter().try_for_each(|it| file::remove(it))?,
        }
        self.mark_conflicts(state)
    }

    fn mark_conflicts(&self, state: &WorkState) -> Result<()> {
        if state.conflicts.is_empty() {
            return Ok(());
        }
        // A mode of 0 first takes the resolved entry out.
        let none = format!("0 {}", "0".repeat(state.head.as_str().len()));
        let removals = state.conflicts.iter().filter_map(|entry| {
            let tab = entry.iter().position(|&byte| byte == b'\t')?;
            Some([none.as_bytes(), &entry[tab..]].concat())
        });
        self.git("update-index -z --index-info")
            .raw_paths(removals.chain(state.conflicts.iter().cloned()))
            .run()
    }
}
