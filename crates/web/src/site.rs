//! Which projects the page shows, and whether their files have changed.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::{Clock, Problem};
use waypost_drive::Drive;
use waypost_drive::steering::{Change, ProjectFiles, Stamp, Steering};
use waypost_foreman::{Error, Result};
use waypost_process::Launcher;
use waypost_project::{Folder, Workspace};

/// The projects that a [`Server`](crate::Server) shows, and who steers them.
#[derive(Debug)]
pub struct Site {
    folder: Utf8PathBuf,
    clock: Clock,
    launcher: Launcher,
    own: Option<Utf8PathBuf>,
    pub(crate) person: String,
    working_copies: Mutex<WorkingCopies>,
}

/// Where the work was when a change was last read, by its project and step. Finding that out means
/// reading all of a project's state. It only decides when the change is read again.
type WorkingCopies = HashMap<(String, String), Utf8PathBuf>;

/// One project of a [`Site`].
pub(crate) struct Project<'s> {
    site: &'s Site,
    dir: Utf8PathBuf,
    /// Its name in addresses. It is only ever compared, never used as a path.
    pub(crate) key: String,
}

impl Site {
    /// The projects that a user in `folder` would find, if they have a plan and are not filed.
    /// `launcher` starts `git`, and the checks of an undo.
    pub fn new(folder: &Utf8Path, clock: Clock, launcher: Launcher) -> Self {
        Self {
            folder: folder.to_owned(),
            clock,
            launcher,
            own: None,
            person: String::new(),
            working_copies: Mutex::default(),
        }
    }

    /// Shows the project in `dir` first, wherever it is.
    #[must_use]
    pub fn with_project(mut self, dir: &Utf8Path) -> Self {
        self.own = Some(dir.to_owned());
        self
    }

    /// Offers `person` as the name under which to approve and reject.
    #[must_use]
    pub fn with_person(mut self, person: &str) -> Self {
        person.clone_into(&mut self.person);
        self
    }

    pub(crate) fn projects(&self) -> Vec<Project<'_>> {
        let workspace = Workspace::nearest(&self.folder, self.clock);
        let own = self.own.as_deref().map(Folder::at);
        let mut found = workspace.folders();
        found.retain(|it| !it.is_filed() && self.own.as_deref() != Some(it.dir()));
        let folders = own.into_iter().chain(found).filter(Folder::has_plan);
        let project = |folder: Folder| {
            let dir = folder.dir();
            Project {
                site: self,
                key: dir
                    .strip_prefix(workspace.root())
                    .unwrap_or(dir)
                    .to_string(),
                dir: dir.to_owned(),
            }
        };
        folders.map(project).collect()
    }

    pub(crate) fn project(&self, key: &str) -> Result<Project<'_>> {
        let found = self.projects().into_iter().find(|it| it.key == key);
        found.ok_or_else(|| {
            Error::Refused(Problem::new(format!("there is no open project `{key}`")))
        })
    }
}

impl Project<'_> {
    fn root(&self) -> &Utf8Path {
        Drive::root_for(&self.dir, &self.site.folder)
    }

    pub(crate) fn steering(&self) -> Result<Steering> {
        let (clock, launcher) = (self.site.clock, self.site.launcher.clone());
        Steering::open(self.root(), &self.dir, clock, launcher)
    }

    /// For looking only.
    pub(crate) fn snapshot(&self) -> Result<Steering> {
        self.steering()?.frozen()
    }

    pub(crate) fn files(&self) -> Result<ProjectFiles> {
        ProjectFiles::open(self.root(), &self.dir).map_err(Error::Refused)
    }

    /// `stamp`, which now also tells whether this project has changed.
    pub(crate) fn add_to(&self, stamp: Stamp) -> Stamp {
        match self.files() {
            Ok(files) => stamp.with_project(&files, &self.site.launcher),
            Err(_) => stamp,
        }
    }

    pub(crate) fn change(&self, step: &str) -> Result<Change> {
        let change = self.snapshot()?.change(step)?;
        let key = (self.key.clone(), step.to_owned());
        match change.folder.clone() {
            Some(folder) => self.working_copies().insert(key, folder),
            None => self.working_copies().remove(&key),
        };
        Ok(change)
    }

    /// Tells whether [`Project::change`] would give something new.
    pub(crate) fn stamp_of_change(&self, step: &str) -> Stamp {
        let (stamp, key) = (
            self.add_to(Stamp::default()),
            (self.key.clone(), step.to_owned()),
        );
        let folder = self.working_copies().get(&key).cloned();
        match folder {
            Some(folder) => stamp.with_working_copy(&folder, &self.site.launcher),
            None => stamp,
        }
    }

    fn working_copies(&self) -> MutexGuard<'_, WorkingCopies> {
        let all = self.site.working_copies.lock();
        all.unwrap_or_else(PoisonError::into_inner)
    }
}
