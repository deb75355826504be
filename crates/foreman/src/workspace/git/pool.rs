//! The folders of a project's working copies and checkouts. One that a goal is done with serves
//! the next, at the same path and with its ignored files, so that builds stay warm.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::file;
use waypost_git::private::OwnFolder;

use super::trash;
use crate::config::GoalId;
use crate::error::{Error, Result};
use crate::store::files;
use crate::sync::lock;
use crate::workspace::notes::Notes;

/// The folder of the objects that the user's repository does not have. git would take one
/// named `objects` for part of a repository.
pub(super) const STORE: &str = "store";

/// The extensions of what is kept beside a folder.
pub(super) mod beside {
    pub(super) const NOTES: &str = "json";
    pub(crate) const VIRTUALENV: &str = "venv";
    pub(crate) const SETUP_BEGAN: &str = "setup";
    pub(crate) const CHECKS_BEGAN: &str = "checks";
    pub(crate) const LAST_TREE: &str = "tree";
    pub(crate) const TURN: &str = "turn";
    pub(super) const ALL: [&str; 7] = [
        TURN,
        crate::workspace::setup_marker::SET_UP,
        NOTES,
        VIRTUALENV,
        SETUP_BEGAN,
        CHECKS_BEGAN,
        LAST_TREE,
    ];
}

#[derive(Debug)]
pub(super) struct Pool {
    pub(super) folder: Utf8PathBuf,
    /// Which goal has each working copy; `None` where its notes were cut off. On disk a goal has
    /// one once the notes stand beside it. Until then nothing in it is anyone's work.
    holders: Mutex<BTreeMap<Utf8PathBuf, Option<GoalId>>>,
}

impl Pool {
    pub(super) fn open(folder: &Utf8Path) -> Result<Self> {
        fs_err::create_dir_all(folder)?;
        let pool = Self {
            folder: folder.canonicalize_utf8()?,
            holders: Mutex::default(),
        };
        for path in pool
            .children()
            .filter(|path| path.extension() == Some(beside::NOTES))
        {
            let goal = files::read_json::<Notes>(&path)?.and_then(|notes| notes.goal);
            pool.holders().insert(path.with_extension(""), goal);
        }
        Ok(pool)
    }

    pub(super) fn claim_store(&self) -> Result<OwnFolder> {
        let path = self.folder.join(STORE);
        let in_the_way = format!("{path} is in the way, and waypost did not make it");
        OwnFolder::claim(&path)?.ok_or_else(|| Error::refused(in_the_way, "move it elsewhere"))
    }

    /// The working copy that `goal` has. One with no known holder is its, if `is_its` says so.
    pub(super) fn find(
        &self,
        goal: &GoalId,
        is_its: impl Fn(&OwnFolder) -> bool,
    ) -> Option<OwnFolder> {
        let mut holders = self.holders();
        let (folder, holder) = holders.iter_mut().find_map(|(path, holder)| {
            if holder.as_ref().is_some_and(|holder| holder != goal) {
                return None;
            }
            let folder = OwnFolder::at(path)?;
            (holder.is_some() || is_its(&folder)).then_some((folder, holder))
        })?;
        *holder = Some(goal.clone());
        Some(folder)
    }

    /// A folder for `goal`, which `fill` makes its working copy.
    pub(super) fn assign(
        &self,
        goal: &GoalId,
        fill: impl FnOnce(&OwnFolder) -> Result<()>,
    ) -> Result<OwnFolder> {
        self.release(goal)?;
        let folder = {
            let mut holders = self.holders();
            let folder = self.claim(
                "work",
                (1..).filter(|&number| !holders.contains_key(&self.path("work", number))),
            )?;
            holders.insert(folder.path().to_owned(), Some(goal.clone()));
            folder
        };
        fill(&folder)?;
        files::put_json(&Self::notes_path(&folder), &Notes::for_goal(goal))?;
        Ok(folder)
    }

    pub(super) fn release(&self, goal: &GoalId) -> Result<()> {
        let mut holders = self.holders();
        let held = holders.extract_if(.., |_, holder| holder.as_ref() == Some(goal));
        Ok(Vec::from_iter(held)
            .iter()
            .try_for_each(|(path, _)| file::remove(&path.with_extension(beside::NOTES)))?)
    }

    /// The first folder `<stem>-<number>` that is not someone else's.
    pub(super) fn claim(
        &self,
        stem: &str,
        numbers: impl Iterator<Item = usize>,
    ) -> Result<OwnFolder> {
        let mut claimed =
            numbers.filter_map(|number| OwnFolder::claim(&self.path(stem, number)).transpose());
        Ok(claimed
            .next()
            .unwrap_or_else(|| Err(std::io::Error::other("there is no free folder")))?)
    }

    fn path(&self, stem: &str, number: usize) -> Utf8PathBuf {
        self.folder.join(format!("{stem}-{number}"))
    }

    /// The working copies that hold a goal's work.
    pub(super) fn held(&self) -> Vec<OwnFolder> {
        self.holders()
            .keys()
            .filter_map(|path| OwnFolder::at(path))
            .collect()
    }

    /// Removes every working copy and checkout that holds no goal's work.
    pub(super) fn remove_idle(&self) -> Result<()> {
        let idle = self
            .children()
            .filter(|path| !path.ends_with(STORE) && !self.holders().contains_key(path));
        idle.filter_map(|path| OwnFolder::at(&path))
            .try_for_each(Self::remove)
    }

    /// A large folder is only moved out of the way, and removed by a process that nobody waits for.
    pub(super) fn remove(folder: OwnFolder) -> Result<()> {
        let (path, virtualenv) = (
            folder.path().to_owned(),
            folder.path().with_extension(beside::VIRTUALENV),
        );
        if let Some(pool) = path.parent() {
            trash::take_if_large(pool, &[&path, &virtualenv]);
        }
        beside::ALL
            .iter()
            .try_for_each(|extension| file::remove(&path.with_extension(extension)))?;
        Ok(folder.remove()?)
    }

    /// Removes the pool itself, once nothing in it borrows the objects.
    pub(super) fn remove_if_empty(&self) -> Result<()> {
        if self.children().all(|path| path.file_stem() == Some(STORE)) {
            OwnFolder::at(&self.folder.join(STORE))
                .map(OwnFolder::remove)
                .transpose()?;
            // These fail where something is left, which is as it should be.
            let _ = self
                .folder
                .ancestors()
                .take(2)
                .try_for_each(std::fs::remove_dir);
        }
        Ok(())
    }

    pub(super) fn notes_path(folder: &OwnFolder) -> Utf8PathBuf {
        folder.path().with_extension(beside::NOTES)
    }

    pub(super) fn children(&self) -> impl Iterator<Item = Utf8PathBuf> + use<> {
        let entries = self.folder.read_dir_utf8().into_iter().flatten().flatten();
        Vec::from_iter(entries.map(camino::Utf8DirEntry::into_path)).into_iter()
    }

    fn holders(&self) -> MutexGuard<'_, BTreeMap<Utf8PathBuf, Option<GoalId>>> {
        lock(&self.holders)
    }
}
