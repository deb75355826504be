//! What can be known of a project without reading its files, cheaply enough to ask all the time.

use std::fmt::Write;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::Problem;
use waypost_core::text::sha256;
use waypost_foreman::steering::PublicFiles;
use waypost_git::glance;
use waypost_process::Launcher;
use waypost_project::Folder;

use crate::location;

/// A project's records, events and logs. Opening it reads none of them, and starts no `git`.
#[derive(Debug)]
pub struct ProjectFiles {
    root: Utf8PathBuf,
    folder: Folder,
    state: PublicFiles,
}

impl ProjectFiles {
    /// Of the project in `dir`, which is driven in `root`.
    pub fn open(root: &Utf8Path, dir: &Utf8Path) -> Result<Self, Problem> {
        let (root, folder, name) = location::place(root, dir)?;
        let state = PublicFiles::new(&root, &name);
        Ok(Self {
            root,
            folder,
            state,
        })
    }

    /// Its events and logs.
    pub fn state(&self) -> &PublicFiles {
        &self.state
    }
}

/// Facts that are quick to gather, and that change when something that is slow to read does.
#[derive(Debug, Default)]
pub struct Stamp {
    facts: String,
    /// Projects often share a root, whose branches are then asked for once.
    roots: Vec<Utf8PathBuf>,
}

impl Stamp {
    /// Changes when one of `paths` is written, made or removed.
    #[must_use]
    pub fn with_files(mut self, paths: &[Utf8PathBuf]) -> Self {
        for path in paths {
            let file = path.metadata().ok();
            let file = file.map(|it| (it.len(), it.modified().ok(), it.permissions()));
            // Writing to a string cannot fail.
            let _ = writeln!(self.facts, "{path} {file:?}");
        }
        self
    }

    /// Changes when the plan is edited, a step moves, a drive starts or is killed, or a person
    /// commits, which may be a revert.
    #[must_use]
    pub fn with_project(mut self, project: &ProjectFiles, launcher: &Launcher) -> Self {
        if !self.roots.contains(&project.root) {
            self.facts += &glance::branches(&project.root, launcher);
            self.roots.push(project.root.clone());
        }
        let _ = writeln!(self.facts, "{}", project.state.is_at_work());
        let mut paths = project.state.signs_of_change();
        paths.extend(project.folder.record_paths());
        self.with_files(&paths)
    }

    /// Changes when the work in the `folder` of a [`Change`](super::Change) does.
    #[must_use]
    pub fn with_working_copy(self, folder: &Utf8Path, launcher: &Launcher) -> Self {
        self.with_files(&glance::edited_files(folder, launcher))
    }

    /// A short text that stands for all the facts.
    pub fn hash(&self) -> String {
        sha256(&self.facts)
    }
}
