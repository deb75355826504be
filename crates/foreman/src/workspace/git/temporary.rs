//! Clean checkouts that last for one command, and leave nothing in the user's repository.

use std::sync::Arc;

use camino::Utf8Path;
use camino_tempfile::Utf8TempDir;
use waypost_core::text::sha256;
use waypost_git::private::{OwnFolder, Pushes, Start};
use waypost_git::{CommitId, Repo, TreeId};
use waypost_process::Launcher;
use waypost_verify::trees::Trees;

use super::base::Base;
use super::checkouts::Checkouts;
use super::pool::Pool;
use super::repository::Repository;
use super::workers::Workers;
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::sandbox::Sandbox;
use crate::store::Layout;
use crate::workspace::environment::{Environment, Tags};

pub(crate) struct TemporaryWorkspace {
    pub(crate) repository: Arc<Repository>,
    pool: Arc<Pool>,
    folder: Utf8TempDir,
}

impl TemporaryWorkspace {
    /// In the checkouts, `branch` will name the base.
    pub(crate) fn new(user: &Repo, branch: &str) -> Result<Self> {
        let folder = camino_tempfile::Builder::new()
            .prefix("waypost-")
            .tempdir()?;
        // `copy` may bring a `.env`.
        fs_err::set_permissions(
            folder.path(),
            std::os::unix::fs::PermissionsExt::from_mode(0o700),
        )?;
        let pool = Arc::new(Pool::open(&folder.path().join("checkouts"))?);
        let base = Base::new(
            branch.to_owned(),
            None,
            user.clone(),
            folder.path().join("unused"),
        );
        let repository = Arc::new(Repository::open(
            user.clone(),
            base,
            pool.claim_store()?.path(),
        )?);
        Ok(Self {
            repository,
            pool,
            folder,
        })
    }

    pub(crate) fn path(&self) -> &Utf8Path {
        self.folder.path()
    }

    pub(crate) fn trees(&self) -> &dyn Trees {
        &self.repository.trees
    }

    /// The user's files as they are on disk, but for ignored ones.
    pub(crate) fn working_tree(&self) -> Result<TreeId> {
        Ok(TreeId::new(self.repository.store().snapshot(&[])?))
    }

    /// A folder with the files of `commit`, until the first check.
    pub(crate) fn files_of(&self, commit: &CommitId) -> Result<OwnFolder> {
        let (folder, start) = (
            self.pool.claim("check", 1..)?,
            Start {
                commit,
                branch: None,
                pushes: Pushes::Nowhere,
            },
        );
        self.repository
            .template
            .check_out(&folder, start, &self.repository.tree_of(commit)?)?;
        Ok(folder)
    }

    pub(crate) fn checkouts(&self, settings: &Settings, launcher: Launcher) -> Result<Checkouts> {
        Checkouts::new(
            Arc::new(self.environment(settings, launcher)?),
            self.repository.clone(),
            self.pool.clone(),
            None,
        )
    }

    /// Has each host of the workers do a real job on the base: `setup`, and looking for `programs`.
    pub(crate) fn try_workers(
        &self,
        settings: &Settings,
        launcher: Launcher,
        programs: &[String],
    ) -> Result<Vec<std::result::Result<String, String>>> {
        let environment = self.environment(settings, launcher)?;
        match Workers::new(&environment, &self.repository)? {
            Some(workers) => workers.try_all((&environment, &self.repository), programs),
            None => Ok(Vec::new()),
        }
    }

    fn environment(&self, settings: &Settings, launcher: Launcher) -> Result<Environment> {
        let user = &self.repository.user;
        let sandbox = settings
            .sandbox
            .as_ref()
            .map(|it| Sandbox::new(it, user.top(), Some(user), &launcher));
        let layout = Layout {
            root: user.top().to_owned(),
            state: self.path().join("state"),
        };
        let sandbox = sandbox.transpose().map_err(Error::unusable)?;
        Ok(Environment::new(
            layout,
            settings.clone(),
            launcher.without_vars(settings.version_control.forge.token_variables()),
            // Its own, so that it ends nothing of a drive in the same repository.
            Tags::named(&sha256(self.path().as_str())[..12]),
            sandbox,
        ))
    }
}

impl Drop for TemporaryWorkspace {
    fn drop(&mut self) {
        // This also removes what checks have made read-only. What stays is in the temporary folder.
        let _ = self.pool.remove_idle();
    }
}
