//! A project's worktrees. One that a goal is done with serves the next, at the same path and
//! with its ignored files, so that builds stay warm.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::file;
use waypost_git::{Oid, Repo};

use super::Notes;
use crate::Result;
use crate::config::GoalId;
use crate::layout;

#[derive(Debug)]
pub(crate) struct Pool {
    repo: Repo,
    folder: Utf8PathBuf,
    /// Which goal has `work-N`. On disk a goal has it once its notes stand beside it; until then
    /// nothing in it is anyone's work.
    holders: Mutex<BTreeMap<u32, GoalId>>,
}

impl Pool {
    pub(crate) fn open(repo: &Repo, folder: &Utf8Path) -> Result<Self> {
        fs_err::create_dir_all(folder)?;
        let folder = folder.canonicalize_utf8()?;
        repo.forget_deleted_worktrees(&folder)?;
        let mut holders = BTreeMap::new();
        for entry in folder.read_dir_utf8()?.flatten() {
            let number = entry
                .file_name()
                .strip_prefix("work-")
                .and_then(|rest| rest.strip_suffix(".json"));
            if let Some(number) = number.and_then(|number| number.parse().ok())
                && let Some(Notes {
                    goal: Some(goal), ..
                }) = layout::read_json(entry.path())?
            {
                holders.insert(number, goal);
            }
        }
        let pool = Self {
            repo: repo.clone(),
            folder,
            holders: Mutex::new(holders),
        };
        // A kill can leave one half-made, or on the branch of a goal that will get another.
        for path in pool.idle() {
            let is_free = |worktree: Repo| {
                worktree
                    .current_branch()
                    .is_ok_and(|branch| branch.is_none())
            };
            if !path.with_extension("whole").exists() || !repo.worktree(&path).is_some_and(is_free)
            {
                pool.remove(&path)?;
            }
        }
        Ok(pool)
    }

    /// The worktree that `goal` has, as it was left.
    pub(crate) fn find(&self, goal: &GoalId) -> Result<Option<Repo>> {
        let Some(path) = self.path_of(goal) else {
            return Ok(None);
        };
        let found = self
            .repo
            .worktree(&path)
            .filter(|_| Self::notes_path(&path).exists());
        if found.is_none() && path.exists() && Self::notes_path(&path).exists() {
            // No longer a worktree, but it may hold work.
            let mut names = (1..).map(|number| Utf8PathBuf::from(format!("{path}.lost-{number}")));
            fs_err::rename(&path, names.find(|name| !name.exists()).unwrap_or_default())?;
        }
        Ok(found)
    }

    /// Gives `goal` a worktree with `branch` checked out at `commit`, whatever was in it.
    pub(crate) fn assign(&self, goal: &GoalId, branch: &str, commit: &Oid) -> Result<Repo> {
        let path = self.path_of(goal).unwrap_or_else(|| {
            let mut holders = self.holders();
            let number = (1..)
                .find(|number| !holders.contains_key(number))
                .unwrap_or_default();
            holders.insert(number, goal.clone());
            self.slot(number)
        });
        file::remove(&Self::notes_path(&path))?;
        let worktree = self.check_out(&path, commit, Some(branch))?;
        layout::put_json(&Self::notes_path(&path), &Notes::for_goal(goal))?;
        Ok(worktree)
    }

    /// The commits that were made in the worktrees that goals hold.
    pub(crate) fn commits_of_agents(&self) -> Vec<Oid> {
        let held = self
            .holders()
            .keys()
            .filter_map(|&number| self.repo.worktree(&self.slot(number)))
            .collect::<Vec<_>>();
        // One whose branch is gone has no log to read, and is put in order by its goal.
        held.iter()
            .filter_map(|worktree| worktree.commits_made_here().ok())
            .flatten()
            .collect()
    }

    pub(crate) fn release(&self, goal: &GoalId) -> Result<()> {
        if let Some(path) = self.path_of(goal) {
            file::remove(&Self::notes_path(&path))?;
        }
        self.holders().retain(|_, holder| holder != goal);
        Ok(())
    }

    /// The worktree `name`, where no implementer works, made exactly `commit`.
    pub(crate) fn room(&self, name: &str, commit: &Oid) -> Result<Repo> {
        self.check_out(&self.folder.join(name), commit, None)
    }

    pub(crate) fn remove_room(&self, name: &str) -> Result<()> {
        self.remove(&self.folder.join(name))
    }

    /// Removes every worktree that holds no goal's work.
    pub(crate) fn remove_idle(&self) -> Result<()> {
        self.idle().iter().try_for_each(|path| self.remove(path))?;
        // These fail where something is left, which is as it should be.
        let _ = self
            .folder
            .ancestors()
            .take(2)
            .try_for_each(std::fs::remove_dir);
        Ok(())
    }

    pub(crate) fn notes_path(worktree: &Utf8Path) -> Utf8PathBuf {
        worktree.with_extension("json")
    }

    fn idle(&self) -> Vec<Utf8PathBuf> {
        let paths = self
            .folder
            .read_dir_utf8()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.into_path());
        paths
            .filter(|path| {
                path.is_dir() && path.extension().is_none() && !Self::notes_path(path).exists()
            })
            .collect()
    }

    fn check_out(&self, path: &Utf8Path, commit: &Oid, branch: Option<&str>) -> Result<Repo> {
        let whole = path.with_extension("whole");
        let worktree = match self.repo.worktree(path).filter(|_| whole.exists()) {
            Some(worktree) => worktree,
            None => {
                // git reads every registration, so it trips over one that is being written.
                let _alone = self.holders();
                self.remove(path)?;
                let worktree = self.repo.add_worktree(path, commit)?;
                fs_err::write(whole, "")?;
                worktree
            }
        };
        worktree.remove_own_locks(branch)?;
        worktree.forget_unfinished()?;
        worktree.forget_commits_made_here()?;
        worktree.check_out(commit, branch)?;
        Ok(worktree)
    }

    fn remove(&self, path: &Utf8Path) -> Result<()> {
        file::remove(&path.with_extension("whole"))?;
        file::remove(&path.with_extension("venv"))?;
        Ok(self.repo.remove_worktree(path)?)
    }

    fn path_of(&self, goal: &GoalId) -> Option<Utf8PathBuf> {
        let holders = self.holders();
        holders
            .iter()
            .find(|(_, holder)| *holder == goal)
            .map(|(&number, _)| self.slot(number))
    }

    fn slot(&self, number: u32) -> Utf8PathBuf {
        self.folder.join(format!("work-{number}"))
    }

    fn holders(&self) -> MutexGuard<'_, BTreeMap<u32, GoalId>> {
        self.holders.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
