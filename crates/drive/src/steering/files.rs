//! What can be known of a project from its files' names and times, cheaply enough to ask all the time.

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::Problem;
use waypost_foreman::steering::PublicFiles;
use waypost_project::Folder;

use crate::location;

/// A project's records, events and logs. Opening it reads none of them, and starts no `git`.
#[derive(Debug)]
pub struct ProjectFiles {
    folder: Folder,
    state: PublicFiles,
}

impl ProjectFiles {
    /// Of the project in `dir`, which is driven in `root`.
    pub fn open(root: &Utf8Path, dir: &Utf8Path) -> Result<Self, Problem> {
        let (root, folder, name) = location::place(root, dir)?;
        let state = PublicFiles::new(&root, &name);
        Ok(Self { folder, state })
    }

    /// The files and folders of which one changes when the plan is edited or a step moves.
    pub fn signs_of_change(&self) -> Vec<Utf8PathBuf> {
        let mut paths = self.state.signs_of_change();
        paths.extend(self.folder.record_paths());
        paths
    }

    /// Its events and logs.
    pub fn state(&self) -> &PublicFiles {
        &self.state
    }
}
