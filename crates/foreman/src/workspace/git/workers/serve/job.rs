//! A job's place on a worker. It has what a drive has on its own machine: a root with a repository and
//! the `copy` files, and a pool of folders beside that. So the same code runs checks and agents here.

use std::sync::Arc;

use waypost_core::file;
use waypost_git::CommitId;
use waypost_git::private::OwnFolder;
use waypost_process::{Launcher, Tag};

use super::reporter::Reporter;
use super::warm_copy::{Number, WarmCopy};
use crate::error::{Error, Result};
use crate::sandbox::Sandbox;
use crate::store::Layout;
use crate::workspace::environment::{Environment, Tags};
use crate::workspace::git::base::Base;
use crate::workspace::git::pool::{Pool, STORE};
use crate::workspace::git::repository::Repository;
use crate::workspace::git::workers::wire::{self, Job, Opening};

pub(super) struct OpenJob<'a> {
    pub(super) environment: Arc<Environment>,
    pub(super) repository: Arc<Repository>,
    pub(super) pool: Arc<Pool>,
    pub(super) number: Number,
    opening: &'a Opening,
    warm: &'a WarmCopy,
    folder: OwnFolder,
    /// Covers all its children.
    tag: Tag,
}

impl<'a> OpenJob<'a> {
    /// Waits for a folder, and takes in the `copy` files and the base.
    pub(super) fn begin(
        warm: &'a WarmCopy,
        opening: &'a Opening,
        reporter: &Reporter,
        launcher: &Launcher,
    ) -> Result<Self> {
        let Opening { terms, base, .. } = opening;
        let (number, is_hidden) = match opening.job {
            Job::Turn { folder } => (
                warm.take_number("turn", folder.into_iter().chain(1..))?,
                false,
            ),
            Job::Check { is_hidden, .. } => (Self::check_number(warm, opening)?, is_hidden),
        };
        let tag = number.tag_in(warm, &Tag::new(&terms.tag));
        let (folder, tags) = (
            warm.enter(&number, is_hidden, &tag)?,
            Tags::named(tag.name()),
        );
        let (root, settings) = (folder.path().join("root"), terms.settings.read());
        let launcher = waypost_git::without_repository_vars(launcher.clone())
            .without_vars(&terms.token_variables);
        // After a stop, git still has to hand back the agent's work.
        let for_git = tags.git.put_on(launcher.clone().uncancellable());
        let user = terms.outline.lay_out(&root, &warm.lender(), &for_git)?;
        let link = reporter.link();
        wire::receive_files(&link, &root)?;
        warm.fetch(&link, &user, base, terms.outline.tags())?;
        drop(link);

        let sandbox = settings.sandbox.as_ref().map(|it| {
            let sandbox =
                Sandbox::new(it, &root, Some(&user), &launcher).map_err(Error::unusable)?;
            let own = (!is_hidden).then(|| warm.hidden_folder().to_owned());
            Result::Ok(sandbox.hiding(terms.hidden.iter().cloned().chain(own)))
        });
        let (sandbox, layout) = (sandbox.transpose()?, Layout::new(&root, None));
        let base = Base::new(
            terms.base_branch.clone(),
            None,
            user.clone(),
            root.join("unused"),
        );
        let pool = Arc::new(Pool::open(&folder.path().join("pool"))?);
        Ok(Self {
            repository: Arc::new(Repository::open(user, base, pool.claim_store()?.path())?),
            environment: Arc::new(Environment {
                given_conditions: Some(opening.conditions.clone()),
                ..Environment::new(layout, settings, launcher, tags, sandbox)
            }),
            pool,
            number,
            opening,
            warm,
            folder,
            tag,
        })
    }

    pub(super) fn base(&self) -> &CommitId {
        &self.opening.base
    }

    /// Keeps one check off this machine until it is dropped.
    pub(super) fn take_place_of_a_check(&self) -> Result<Number> {
        Self::check_number(self.warm, self.opening)
    }

    /// Checks side by side share ports and databases, so `checkJobs` counts for all workers here.
    fn check_number(warm: &WarmCopy, opening: &Opening) -> Result<Number> {
        warm.take_number("check", 1..=opening.terms.settings.check_jobs.get())
    }

    /// Removes all that came with the job, but for the files of its tree and what was built from them.
    pub(super) fn end(self) -> Result<()> {
        self.tag.end_all();
        if let Job::Check {
            is_hidden: true, ..
        } = self.opening.job
        {
            self.folder.remove()?;
            return Ok(self.warm.leave(&self.number)?);
        }
        for folder in self.pool.children().filter_map(|it| OwnFolder::at(&it)) {
            match (folder.path().ends_with(STORE), &self.opening.job) {
                // An agent may have added a `copy` file to git.
                (true, Job::Turn { .. }) => folder.remove()?,
                (true, Job::Check { .. }) => {}
                (false, _) => {
                    folder.unlocking(|| self.environment.remove_copies_from(folder.path()))?
                }
            }
        }
        file::remove(&self.environment.layout.root)?;
        Ok(self.warm.leave(&self.number)?)
    }
}
