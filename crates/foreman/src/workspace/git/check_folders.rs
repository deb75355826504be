//! Checking trees on this machine, in folders where no agent has worked.

use std::sync::{Arc, Condvar, Mutex, PoisonError};

use std::time::Duration;

use waypost_core::file;
use waypost_git::private::{Hooked, OwnFolder, PrivateRepo, Pushes, Start};
use waypost_git::{CommitId, TreeId};
use waypost_process::{Launcher, Tag};
use waypost_verify::change::by_product_name;
use waypost_verify::check::{CheckJob, CheckResults, Origin};
use waypost_verify::trees::Trees;

use super::files::GitFiles;
use super::leftovers::Leftovers;
use super::pool::Pool;
use super::pool::beside::{LAST_TREE, VIRTUALENV};
use super::repository::Repository;
use crate::error::{Error, Result};
use crate::model::Branch;
use crate::sink::ProgressSink;
use crate::store::files::{self, Versioned};
use crate::sync::lock;
use crate::workspace::contract::Purpose;
use crate::workspace::environment::Environment;
use crate::workspace::setup_marker::{SET_UP, SetupMarker};
use crate::workspace::stamps::Stamps;
use crate::workspace::working_copy::Files;

/// What a folder was last made to hold. It is kept beside the folder.
#[derive(serde::Serialize, serde::Deserialize)]
struct LastTree {
    tree: TreeId,
}

/// More than any machine has use for.
const MOST: usize = 1000;
/// How soon one who waits for a checkout hears of a stop.
const STOP_ROUND: Duration = Duration::from_millis(200);

/// As many checkouts as `checkJobs`: checks side by side share ports and databases.
#[derive(Debug)]
pub(crate) struct CheckFolders {
    environment: Arc<Environment>,
    repository: Arc<Repository>,
    pool: Arc<Pool>,
    free: Mutex<Vec<Slot>>,
    freed: Condvar,
    /// Whether `setup` has been seen to install a commit hook. `None` until it has run.
    setup_installs_hooks: Mutex<Option<bool>>,
}

#[derive(Debug, Default)]
struct Slot {
    number: usize,
    /// The tree whose passing checks have left their output here.
    passed: Option<TreeId>,
    stamps: Stamps,
}

/// One checkout, which is the holder's alone until it is dropped.
pub(super) struct CheckFolder<'a> {
    all: &'a CheckFolders,
    sink: &'a ProgressSink<'a>,
    purpose: Purpose,
    base: CommitId,
    /// What HEAD is. Any other tree is committed on top of it.
    head: CommitId,
    slot: Slot,
    folder: Option<OwnFolder>,
}

/// A folder that holds a job's tree.
struct Place {
    folder: OwnFolder,
    /// Starts children there.
    launcher: Launcher,
    marker: Option<SetupMarker>,
}

impl CheckFolders {
    pub(super) fn new(
        environment: Arc<Environment>,
        repository: Arc<Repository>,
        pool: Arc<Pool>,
    ) -> Result<Self> {
        if let Some(sandbox) = &environment.sandbox {
            repository.template.confine(sandbox.for_checks()?)?;
        }
        let numbers = 1..=environment.settings.limits.check_jobs.get().min(MOST);
        let slots = numbers.map(|number| Slot {
            number,
            ..Slot::default()
        });
        Ok(Self {
            environment,
            repository,
            pool,
            free: Mutex::new(slots.collect()),
            freed: Condvar::new(),
            setup_installs_hooks: Mutex::default(),
        })
    }

    /// Waits for a free one, for trees that build on `base`.
    pub(super) fn take<'a>(
        &'a self,
        sink: &'a ProgressSink<'a>,
        purpose: Purpose,
        base: &CommitId,
    ) -> Result<CheckFolder<'a>> {
        let tree = self.repository.tree_of(base)?;
        let mut free = lock(&self.free);
        while free.is_empty() {
            if sink.stop.is_requested() {
                return Err(Error::Interrupted);
            }
            free = sink
                .waiting(|| self.freed.wait_timeout(free, STOP_ROUND))
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        }
        free.sort_by_key(|slot| (slot.passed.as_ref() != Some(&tree), slot.number));
        Ok(CheckFolder {
            all: self,
            sink,
            purpose,
            base: base.clone(),
            head: base.clone(),
            slot: free.remove(0),
            folder: None,
        })
    }

    /// What the hooks make of committing `tree`, after `setup`; `None` if there are none. The agent
    /// may have skipped them, and most look only at what is staged, so they get the whole change.
    pub(crate) fn ask_hooks(
        &self,
        sink: &ProgressSink<'_>,
        branch: &Branch,
        tree: &TreeId,
        message: &str,
        evidence: &str,
    ) -> Result<Option<Hooked>> {
        let (template, setup) = (
            &self.repository.template,
            self.environment.settings.setup_lines(),
        );
        let may_gain_hooks = !setup.is_empty() && *lock(&self.setup_installs_hooks) != Some(false);
        if !template.has_commit_hooks() && !may_gain_hooks {
            return Ok(None);
        }
        let job = CheckJob::new(tree, &setup, evidence);
        let mut checkout = self.take(sink, Purpose::Work, &branch.fork)?;
        let place = checkout.check_out(&job, &branch.fork, Some(&branch.name))?;
        // Hooks that `setup` installs are in the git folder, which is new for each job.
        checkout.run_in(&place, &job, may_gain_hooks && !template.has_commit_hooks())?;
        let Place {
            folder, launcher, ..
        } = place;
        if template.has_commit_hooks() {
            // The user's own count, whatever `setup` has put in their place.
            template.reopen(&folder)?;
        }
        if let Some(path) = template.hooks_missing_in(folder.path()) {
            sink.notice(format!(
                "Your git hooks do not run on these commits: `core.hooksPath` is `{path}`, which a fresh \
                 checkout does not have. Add the command that installs them, such as `npm ci`, to `setup`."
            ));
        }
        let hooked = template
            .repo_launched_by(&folder, &launcher)
            .try_commit(message);
        Tag::of(&launcher).iter().for_each(Tag::end_all);
        Ok(Some(hooked?))
    }

    /// Whether `text` could lead a check to one of the other folders beside its own.
    pub(crate) fn may_be_named_in(&self, text: &str) -> bool {
        let pool = self.pool.folder.parent().and_then(|it| it.file_name());
        pool.into_iter()
            .chain(["../work-", "../check-"])
            .any(|name| text.contains(name))
    }

    fn leftovers_in<'a>(&self, folder: &'a OwnFolder) -> Leftovers<'a> {
        Leftovers {
            folder,
            has_setup: !self.environment.settings.setup.is_empty(),
        }
    }
}

impl CheckFolder<'_> {
    /// Makes HEAD `merge`, which the base is about to become.
    pub(super) fn move_to(&mut self, merge: &CommitId) {
        self.head = merge.clone();
    }

    /// Whether what the checks built from `tree` is still here.
    pub(super) fn has_output_of(&self, tree: &TreeId) -> bool {
        self.slot.passed.as_ref() == Some(tree)
    }

    /// Says that some of the last job's lines did not run here.
    pub(super) fn lacks_output(&mut self) {
        self.slot.passed = None;
    }

    /// Runs the job's lines, and `setup` among them unless that is done there and not `insisted` on.
    fn run_in(
        &self,
        Place {
            folder,
            launcher,
            marker,
        }: &Place,
        job: &CheckJob<'_>,
        is_setup_insisted: bool,
    ) -> Result<CheckResults> {
        let (
            CheckFolders {
                environment,
                repository,
                ..
            },
            leftovers,
        ) = (self.all, self.all.leftovers_in(folder));
        let is_set_up = !is_setup_insisted
            && marker.as_ref().map(SetupMarker::holds).transpose()? == Some(true);
        let lines = &job
            .lines
            .clone()
            .without(if is_set_up { &[Origin::Setup] } else { &[] });
        let (runs_setup, repo) = (
            lines.iter().any(|line| line.origin == Origin::Setup),
            repository.template.repo_in(folder),
        );
        let marker = marker.as_ref().filter(|_| runs_setup);
        marker.map(SetupMarker::forget).transpose()?;
        let after_setup = || {
            if let Some(marker) = marker {
                let virtualenv =
                    Some(folder.path().with_extension(VIRTUALENV)).filter(|it| it.exists());
                marker.write(
                    repo.untracked_tops()
                        .map_err(std::io::Error::other)?
                        .into_iter()
                        .chain(virtualenv)
                        .collect(),
                )?;
                leftovers.keep_setup()?;
            }
            leftovers.before_checks()
        };
        let results = environment.run_in(
            folder.path(),
            launcher,
            &CheckJob { lines, ..*job },
            self.sink,
            true,
            &after_setup,
        )?;
        if runs_setup && !repository.template.has_commit_hooks() {
            let installs = repo.has_commit_hooks()?;
            *lock(&self.all.setup_installs_hooks).get_or_insert_default() |= installs;
        }
        Ok(results)
    }

    /// Runs each line once.
    pub(super) fn run(&mut self, job: &CheckJob<'_>) -> Result<CheckResults> {
        let repository = &self.all.repository;
        let is_head = *job.tree == repository.tree_of(&self.head)?;
        // As in CI: `git status` is clean, and `git diff main` shows the change.
        let head = match is_head {
            true => self.head.clone(),
            false => repository.store().write_commit(
                job.tree.oid(),
                &[&self.head],
                "Work to check",
                None,
                false,
            )?,
        };
        let place = self.check_out(job, &head, None)?;
        let (repo, leftovers) = (
            repository.template.repo_in(&place.folder),
            self.all.leftovers_in(&place.folder),
        );
        let mut results = self.run_in(&place, job, false)?;

        let dirt = repo.dirt()?;
        let touched = || dirt.changed.iter().chain(&dirt.untracked);
        results.by_products = touched().map(|path| by_product_name(path)).collect();
        if let Some(rules) = job
            .keeps
            .filter(|rules| !dirt.changed.is_empty() || touched().any(|path| rules.produces(path)))
        {
            let files = GitFiles {
                repo,
                trees: &repository.trees,
                rules,
            };
            let now = files.capture(job.tree, &mut |path| rules.produces(path))?;
            results.made = repository.trees.changes(job.tree, &now)?;
        }
        // Only what is proven may speed up, and so sway, the checks of other trees.
        if self.purpose != Purpose::Work && is_head && results.findings().is_empty() {
            leftovers.keep_setup()?;
            self.slot.passed = Some(job.tree.clone());
        }
        Ok(results)
    }

    fn check_out(
        &mut self,
        job: &CheckJob<'_>,
        head: &CommitId,
        branch: Option<&str>,
    ) -> Result<Place> {
        let (environment, repository, pool) =
            (&self.all.environment, &self.all.repository, &self.all.pool);
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None if self.purpose.is_cold() => {
                Pool::remove(pool.claim("audit", 1..)?)?;
                pool.claim("audit", 1..)?
            }
            None => pool.claim("check", (self.slot.number..).step_by(MOST))?,
        };
        let folder = self.folder.insert(folder).clone();
        let pushes = match self.purpose.may_publish() {
            true => Pushes::ToRemotes,
            false => Pushes::Nowhere,
        };
        let start = Start {
            commit: head,
            branch,
            pushes,
        };
        let marker = SetupMarker::new(
            environment,
            &repository.trees,
            job.tree,
            folder.path().with_extension(SET_UP),
        )?;
        let repo = match self.slot.passed.take() {
            Some(built) if built == *job.tree && self.purpose == Purpose::PostMerge => {
                let repo = folder.unlocking(|| repository.template.renew(&folder, start))?;
                repo.switch_files(job.tree).map(|()| repo)?
            }
            _ => self.switch(&folder, start, job, marker.as_ref())?,
        };
        repository.show_base(&repo, &self.base)?;
        environment.copy_files_into(folder.path())?;
        let launcher = environment.launcher_in(
            folder.path(),
            &format!("_check-{}", self.slot.number),
            self.sink,
        )?;

        Ok(Place {
            folder,
            launcher,
            marker,
        })
    }

    /// Makes `folder` hold the job's tree, and nothing of another tree's that could mislead.
    fn switch(
        &mut self,
        folder: &OwnFolder,
        start: Start<'_>,
        job: &CheckJob<'_>,
        marker: Option<&SetupMarker>,
    ) -> Result<PrivateRepo> {
        let (repository, leftovers) = (&self.all.repository, self.all.leftovers_in(folder));
        let last_tree = folder.path().with_extension(LAST_TREE);
        let last = files::read_json::<Versioned<LastTree>>(&last_tree)?.map(|it| it.value.tree);
        // A switch that is cut short leaves no tree that is known.
        file::remove(&last_tree)?;
        let changes = last.and_then(|last| repository.trees.changes(&last, job.tree).ok());
        // With its inputs named, what `setup` made is stale just when they have changed.
        let has_lost_a_file = match marker {
            // A job with no `setup` is meant to run on what the last one installed.
            Some(marker) => {
                job.lines.iter().any(|line| line.origin == Origin::Setup) && !marker.fits()?
            }
            None => changes
                .as_ref()
                .is_none_or(|all| all.iter().any(|it| it.after.is_none())),
        };
        let repo = self
            .slot
            .stamps
            .rewrite(folder.path(), &changes.unwrap_or_default(), || {
                let spoiled = leftovers.remove(job.is_rerun)?;
                let repo = repository.template.check_out(folder, start, job.tree)?;
                if leftovers.has_setup && (has_lost_a_file || !spoiled.is_empty()) {
                    leftovers.remove_stale(repo.untracked_tops()?, &spoiled, has_lost_a_file)?;
                }
                Ok(repo)
            })?;
        let tree = job.tree.clone();
        files::put_json(&last_tree, &Versioned::new(LastTree { tree }))?;
        leftovers.before_setup()?;
        Ok(repo)
    }
}

impl Drop for CheckFolder<'_> {
    fn drop(&mut self) {
        if let Some(folder) = self.folder.take().filter(|_| self.purpose.is_cold()) {
            self.slot.passed = None;
            // What stays is removed before the next audit.
            let _ = Pool::remove(folder);
        }
        lock(&self.all.free).push(std::mem::take(&mut self.slot));
        self.all.freed.notify_one();
    }
}
