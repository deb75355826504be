//! Where testers work and held-out tests run. It is a second pool, with a store of objects of its own,
//! so nothing that happens here is within reach of an implementer's git, caches or sandbox.

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_git::private::{OwnFolder, PrivateRepo, Pushes, Start};
use waypost_git::{CommitId, TreeId};
use waypost_verify::trees::Trees;

use super::checkouts::Checkouts;
use super::files::GitFiles;
use super::history;
use super::pool::Pool;
use super::repository::Repository;
use super::workers::Workers;
use crate::config::GoalId;
use crate::error::Result;
use crate::workspace::environment::Environment;
use crate::workspace::working_copy::{Owner, Work, WorkingCopy};

#[derive(Debug)]
pub(crate) struct HiddenWorkspace {
    pub(crate) checkouts: Checkouts,
    environment: Arc<Environment>,
    repository: Arc<Repository>,
    pool: Arc<Pool>,
}

impl HiddenWorkspace {
    /// The folder of those of all projects, beside the working copies in `pool`.
    pub(crate) fn folder_beside(pool: &Utf8Path) -> Utf8PathBuf {
        pool.with_file_name("held-out")
    }

    pub(super) fn new(
        environment: Environment,
        main: &Repository,
        main_pool: &Utf8Path,
        workers: Option<Arc<Workers>>,
    ) -> Result<Self> {
        // A sandbox hides only what exists.
        fs_err::create_dir_all(environment.layout.hidden_folder())?;
        let folder = Self::folder_beside(main_pool).join(main_pool.file_name().unwrap_or_default());
        let (environment, pool) = (Arc::new(environment), Arc::new(Pool::open(&folder)?));
        let repository = Arc::new(main.over(pool.claim_store()?.path())?);
        let checkouts = Checkouts::new(
            environment.clone(),
            repository.clone(),
            pool.clone(),
            workers,
        )?;
        Ok(Self {
            checkouts,
            environment,
            repository,
            pool,
        })
    }

    pub(crate) fn trees(&self) -> &dyn Trees {
        &self.repository.trees
    }

    /// The tester's working copy on `fork`, as it was left. A new one holds `start`.
    pub(crate) fn open<'a>(
        &'a self,
        owner: Owner<'a>,
        fork: &CommitId,
        start: &TreeId,
    ) -> Result<WorkingCopy<'a>> {
        let (template, branch) = (
            &self.repository.template,
            format!("tests-on-{}", fork.short()),
        );
        let at = Start {
            commit: fork,
            branch: Some(&branch),
            pushes: Pushes::Nowhere,
        };
        let mut kept = None;
        if let Some(folder) = self.pool.find(owner.goal, |_| false) {
            let repo = template
                .reopen(&folder)?
                .map_or_else(|| template.rebuild(&folder, at), Ok)?;
            kept = repo.tip(&branch)?.map(|_| folder);
        }
        let fill = |folder: &OwnFolder| {
            self.repository
                .show_base(&template.check_out(folder, at, start)?, fork)?;
            Ok(self.environment.copy_files_into(folder.path())?)
        };
        let folder = kept.map_or_else(|| self.pool.assign(owner.goal, fill), Ok)?;
        let files = Box::new(GitFiles {
            repo: self.repo_in(&folder),
            trees: self.trees(),
            rules: owner.rules,
        });
        let launcher =
            self.environment
                .launcher_in(folder.path(), owner.goal.as_str(), owner.sink)?;
        WorkingCopy::open(
            &self.environment,
            owner,
            files,
            self.repository.tree_of(fork)?,
            launcher,
            Pool::notes_path(&folder),
        )
    }

    /// What the tester has written in `copy`, less what could not be committed.
    pub(crate) fn collect(&self, copy: &mut WorkingCopy<'_>, evidence: &Utf8Path) -> Result<Work> {
        let gone = || std::io::Error::other(format!("the working copy {} is gone", copy.top()));
        let repo = self.repo_in(&OwnFolder::at(copy.top()).ok_or_else(gone)?);
        let (fork, all) = (copy.fork.clone(), copy.tree()?);
        let mut work = copy.enforce_scope(&all, &fork, evidence)?;
        let changes = self.trees().changes(&fork, &work.tree)?;
        let unwanted = history::unwanted(&repo, copy, &fork, &changes)?;
        work.findings.extend(unwanted.findings(copy.owner.rules));
        work.tree = self.trees().without(&work.tree, unwanted.all())?;
        Ok(work)
    }

    /// Frees the tester's working copy for the next goal.
    pub(crate) fn release(&self, goal: &GoalId) -> Result<()> {
        self.pool.release(goal)
    }

    fn repo_in(&self, folder: &OwnFolder) -> PrivateRepo {
        let launcher = self
            .environment
            .tags
            .git
            .put_on(self.environment.launcher.clone().uncancellable());
        self.repository.template.repo_launched_by(folder, &launcher)
    }
}

impl Drop for HiddenWorkspace {
    fn drop(&mut self) {
        // Held-out tests are not left lying about. What stays is used again.
        let _ = self
            .pool
            .remove_idle()
            .and_then(|()| self.pool.remove_if_empty());
    }
}
