//! Checking trees where no agent has worked.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use waypost_git::private::{Hooked, OwnFolder, PrivateRepo, Pushes, Start};
use waypost_git::{CommitId, TreeId};
use waypost_verify::change::by_product_name;
use waypost_verify::check::{CheckJob, CheckResults, CheckRunner};
use waypost_verify::trees::Trees;

use super::files::GitFiles;
use super::leftovers;
use super::pool::Pool;
use super::repository::Repository;
use crate::error::{Result, for_verifier};
use crate::sink::ProgressSink;
use crate::store::files;
use crate::workspace::contract::Purpose;
use crate::workspace::environment::Environment;
use crate::workspace::stamps::Stamps;
use crate::workspace::working_copy::Files;

/// More than any machine has use for.
const MOST: usize = 1000;

/// As many checkouts as `checkJobs`: checks side by side share ports and databases.
#[derive(Debug)]
pub(super) struct Checkouts {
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
pub(crate) struct CleanCheckout<'a> {
    place: Place<'a>,
    purpose: Purpose,
    /// What HEAD is. A job's tree shows as staged on top of it.
    head: CommitId,
    slot: Slot,
    folder: Option<OwnFolder>,
}

/// What a checkout is made from.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) environment: &'a Environment,
    pub(super) repository: &'a Repository,
    pub(super) pool: &'a Pool,
    pub(super) checkouts: &'a Checkouts,
    pub(super) sink: &'a ProgressSink<'a>,
}

impl Checkouts {
    pub(super) fn new(count: usize) -> Self {
        let slots = (1..=count.min(MOST)).map(|number| Slot {
            number,
            ..Slot::default()
        });
        Self {
            free: Mutex::new(slots.collect()),
            freed: Condvar::new(),
            setup_installs_hooks: Mutex::default(),
        }
    }

    /// Whether a commit after `setup` could run a hook that the user's repository does not have.
    pub(super) fn may_gain_hooks(&self) -> bool {
        *lock(&self.setup_installs_hooks) != Some(false)
    }
}

impl<'a> CleanCheckout<'a> {
    /// Waits for a free one.
    pub(super) fn take(place: Place<'a>, purpose: Purpose, head: &CommitId) -> Result<Self> {
        let (Checkouts { free, freed, .. }, tree) =
            (place.checkouts, place.repository.tree_of(head)?);
        let mut free = place
            .sink
            .waiting(|| freed.wait_while(lock(free), |free| free.is_empty()))
            .unwrap_or_else(PoisonError::into_inner);
        free.sort_by_key(|slot| (slot.passed.as_ref() != Some(&tree), slot.number));
        Ok(Self {
            place,
            purpose,
            head: head.clone(),
            slot: free.remove(0),
            folder: None,
        })
    }

    /// Whether what the checks built from `tree` is still here.
    pub(crate) fn has_output_of(&self, tree: &TreeId) -> bool {
        self.slot.passed.as_ref() == Some(tree)
    }

    /// Runs `setup`, then commits the job's tree on `branch`, to see what the hooks say. The agent
    /// may have skipped them, and most look only at what is staged, so they get the whole change.
    pub(super) fn try_commit(
        &mut self,
        setup: &CheckJob<'_>,
        branch: &str,
        message: &str,
    ) -> Result<Hooked> {
        let Place {
            environment,
            repository,
            sink,
            ..
        } = self.place;
        let (folder, _) = self.check_out(setup, Some(branch))?;
        let launcher = self.launcher(&folder)?;
        environment.run_in(folder.path(), &launcher, setup, sink, None)?;
        leftovers::begin(&folder, !setup.lines.is_empty())?;
        let template = &repository.template;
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
        waypost_process::Tag::of(&launcher)
            .iter()
            .for_each(waypost_process::Tag::end_all);
        Ok(hooked?)
    }

    fn run(&mut self, job: &CheckJob<'_>) -> Result<CheckResults> {
        let Place {
            environment,
            repository,
            checkouts,
            sink,
            ..
        } = self.place;
        let (folder, repo) = self.check_out(job, None)?;
        let has_setup = !environment.settings.setup.is_empty();
        let before_checks = || leftovers::begin(&folder, has_setup);
        let mut results = environment.run_in(
            folder.path(),
            &self.launcher(&folder)?,
            job,
            sink,
            Some(&before_checks),
        )?;
        if has_setup && !repository.template.has_commit_hooks() {
            let installs = repo.has_commit_hooks()?;
            *lock(&checkouts.setup_installs_hooks).get_or_insert_default() |= installs;
        }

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
            };
            let now = files.capture(job.tree, &mut |path| rules.produces(path))?;
            results.made = repository.trees.changes(job.tree, &now)?;
        }
        // Only what is proven may speed up, and so sway, the checks of other trees.
        if self.purpose != Purpose::Work
            && results.findings().is_empty()
            && *job.tree == repository.tree_of(&self.head)?
        {
            leftovers::keep(&folder)?;
            self.slot.passed = Some(job.tree.clone());
        }
        Ok(results)
    }

    fn check_out(
        &mut self,
        job: &CheckJob<'_>,
        branch: Option<&str>,
    ) -> Result<(OwnFolder, PrivateRepo)> {
        let Place {
            environment,
            repository,
            pool,
            ..
        } = self.place;
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None if self.is_cold() => {
                Pool::remove(pool.claim("audit", 1..)?)?;
                pool.claim("audit", 1..)?
            }
            None => pool.claim("check", (self.slot.number..).step_by(MOST))?,
        };
        let folder = self.folder.insert(folder).clone();
        let pushes = match self.purpose {
            Purpose::PostMerge | Purpose::ByHand => Pushes::ToRemotes,
            _ => Pushes::Nowhere,
        };
        let start = Start {
            commit: &self.head,
            branch,
            pushes,
        };
        let last_tree = folder.path().with_extension("tree");
        let last = files::read_json(&last_tree)?;
        let changes = last.and_then(|last| repository.trees.changes(&last, job.tree).ok());
        self.slot.passed = None;
        let repo = self
            .slot
            .stamps
            .rewrite(folder.path(), &changes.unwrap_or_default(), || {
                leftovers::remove(&folder, job.is_rerun)?;
                Ok(repository.template.check_out(&folder, start, job.tree)?)
            })?;
        files::put_json(&last_tree, job.tree)?;
        if self.purpose != Purpose::Work {
            repo.show_branch(&repository.base.branch, &self.head)?;
        }
        environment.copy_files_into(folder.path())?;
        Ok((folder, repo))
    }

    fn launcher(&self, folder: &OwnFolder) -> std::io::Result<waypost_process::Launcher> {
        self.place
            .environment
            .launcher_in(folder.path(), &format!("_check-{}", self.slot.number))
    }

    fn is_cold(&self) -> bool {
        matches!(self.purpose, Purpose::Audit | Purpose::ByHand)
    }
}

impl CheckRunner for CleanCheckout<'_> {
    fn run_once(&mut self, job: &CheckJob<'_>) -> waypost_verify::error::Result<CheckResults> {
        self.run(job).map_err(for_verifier)
    }
}

impl Drop for CleanCheckout<'_> {
    fn drop(&mut self) {
        if let Some(folder) = self.folder.take().filter(|_| self.is_cold()) {
            self.slot.passed = None;
            // What stays is removed before the next audit.
            let _ = Pool::remove(folder);
        }
        lock(&self.place.checkouts.free).push(std::mem::take(&mut self.slot));
        self.place.checkouts.freed.notify_one();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
