use std::sync::Arc;

use camino::Utf8Path;
use waypost_agent::{Activity, AgentSettings, Reply, Turn};
use waypost_git::private::{OwnFolder, PrivateRepo, Pushes, Start, Template};
use waypost_git::{CommitId, Oid, Repo, TreeId};
use waypost_process::Launcher;
use waypost_verify::check::CheckRunner;
use waypost_verify::trees::Trees;

use super::base::{Base, Remote};
use super::checkouts::Checkouts;
use super::files::GitFiles;
use super::goal_branch::GoalBranch;
use super::hidden::HiddenWorkspace;
use super::pool::{Pool, STORE};
use super::repo_config::RepoConfig;
use super::repository::Repository;
use super::workers::{RemoteTurn, Workers};
use crate::error::{OrHalt, Result};
use crate::model::{Branch, Seat};
use crate::records::Records;
use crate::sink::ProgressSink;
use crate::store::State;
use crate::workspace::contract::{Purpose, Workspace};
use crate::workspace::environment::Environment;
use crate::workspace::working_copy::{Owner, Work, WorkingCopy};

#[derive(Debug)]
pub(crate) struct GitWorkspace {
    pub(crate) repository: Arc<Repository>,
    pub(crate) checkouts: Checkouts,
    /// Only where there are testers or held-out tests.
    pub(crate) hidden: Option<HiddenWorkspace>,
    workers: Option<Arc<Workers>>,
    environment: Arc<Environment>,
    /// For git in a working copy. What checks did there is undone after Ctrl-C too.
    git_launcher: Launcher,
    pool: Arc<Pool>,
}

impl GitWorkspace {
    /// Also completes a move of the base that was cut short, and takes over the working copies
    /// that `state` names.
    pub(crate) fn new(
        environment: Arc<Environment>,
        hidden: Option<Environment>,
        config: RepoConfig,
        (remote, records): (Option<Remote>, Option<Arc<dyn Records>>),
        state: &State,
        sink: &ProgressSink<'_>,
    ) -> Result<Self> {
        let (launcher, tags) = (&environment.launcher, &environment.tags);
        let checkout = config
            .repo
            .launched_by(&tags.checkout.put_on(launcher.clone().uncancellable()));
        let base = Base::new(
            config.base_branch,
            remote,
            checkout,
            environment.layout.shared("moving.json"),
        )
        .shared(&environment.layout, records);
        base.finish_last_move()?;

        let user = config.repo.launched_by(&tags.git.put_on(launcher.clone()));
        let pool = Arc::new(Pool::open(
            pool_in_use(&user, state).unwrap_or(&config.pool),
        )?);
        let repository = Arc::new(Repository::open(user, base, pool.claim_store()?.path())?);
        for folder in pool.children().filter(|path| path.extension().is_none()) {
            if let Some(aside) = repository.template.upgrade(&folder)? {
                sink.notice(format!(
                    "The submodules of {folder} are checked out anew. The old ones are kept in \
                     {aside}."
                ));
            }
        }
        repository.template.forget_linked(&pool.folder)?;
        let workers = Workers::new(&environment, &repository)?.map(Arc::new);
        workers.iter().for_each(|it| it.clear_up(sink));
        Ok(Self {
            git_launcher: tags.git.put_on(launcher.clone().uncancellable()),
            hidden: hidden
                .map(|it| HiddenWorkspace::new(it, &repository, &config.pool, workers.clone()))
                .transpose()?,
            checkouts: Checkouts::new(
                environment.clone(),
                repository.clone(),
                pool.clone(),
                workers.clone(),
            )?,
            workers,
            environment,
            repository,
            pool,
        })
    }

    /// The git side of `copy`, which is the working copy of `branch`.
    pub(crate) fn branch_in<'a, 'c>(
        &'a self,
        copy: &'a mut WorkingCopy<'c>,
        branch: &'a mut Branch,
    ) -> Result<GoalBranch<'a, 'c>> {
        let repo = self.repo_of(copy)?;
        Ok(GoalBranch {
            environment: &self.environment,
            repository: &self.repository,
            repo,
            copy,
            branch,
        })
    }

    /// Has a worker take `turn`, and makes `copy` what the agent has left there. `None` if that is not
    /// a goal's own working copy, or there are no workers.
    pub(crate) fn send_turn(
        &self,
        copy: &mut WorkingCopy<'_>,
        (agent, turn): (&AgentSettings, &Turn<'_>),
        seat: &mut Option<Seat>,
        listener: &mut dyn FnMut(Activity<'_>),
    ) -> Result<Option<Reply>> {
        let (Some(workers), Some((branch, fork))) = (&self.workers, copy.branch.clone()) else {
            return Ok(None);
        };
        let remote = RemoteTurn {
            workers,
            repository: &self.repository,
            repo: self.repo_of(copy)?,
            branch,
            fork,
            agent,
            turn,
        };
        remote.take(copy, seat, listener).map(Some)
    }

    fn repo_of(&self, copy: &WorkingCopy<'_>) -> Result<PrivateRepo> {
        let gone = || std::io::Error::other(format!("the working copy {} is gone", copy.top()));
        Ok(self.repo_in(&OwnFolder::at(copy.top()).ok_or_else(gone)?))
    }

    /// The commits that were made in the working copies that goals hold.
    pub(crate) fn commits_of_agents(&self) -> Vec<CommitId> {
        self.pool
            .held()
            .iter()
            .flat_map(|folder| self.repo_in(folder).commits_made_here())
            .collect()
    }

    fn repo_in(&self, folder: &OwnFolder) -> PrivateRepo {
        self.repository
            .template
            .repo_launched_by(folder, &self.git_launcher)
    }

    fn find(&self, owner: Owner<'_>, branch: &str) -> Option<OwnFolder> {
        self.pool.find(owner.goal, |folder| {
            matches!(self.repo_in(folder).head_on(branch), Ok(Some(_)))
        })
    }

    fn assign(&self, owner: Owner<'_>, branch: &Branch, commit: &CommitId) -> Result<OwnFolder> {
        self.pool.assign(owner.goal, |folder| {
            let start = Start {
                commit,
                branch: Some(&branch.name),
                pushes: Pushes::Nowhere,
            };
            let repo = self.repository.template.check_out(
                folder,
                start,
                &self.repository.tree_of(commit)?,
            )?;
            self.repository.show_base(&repo, &branch.fork)?;
            Ok(self.environment.copy_files_into(folder.path())?)
        })
    }

    /// The commit that the goal's working copy has on `name`, if it is there from a start that
    /// the state does not know of. Any other is given up.
    fn unrecorded_work(
        &self,
        owner: Owner<'_>,
        round: u32,
        name: &str,
        tip: &CommitId,
    ) -> Result<Option<(OwnFolder, CommitId)>> {
        let Some(folder) = self.find(owner, name) else {
            return Ok(None);
        };
        let checked_out = match self.repository.template.reopen(&folder)? {
            Some(repo) => repo.resolve("HEAD")?.zip(repo.current_branch()?),
            None => None,
        };
        // It may be from another repository that once stood at this path.
        let store = self.repository.store();
        match checked_out
            .filter(|(head, _)| matches!(store.common_ancestor(head, tip), Ok(Some(_))))
        {
            Some((head, branch)) if branch == name => return Ok(Some((folder, head))),
            Some((head, branch)) => self.give_up(
                owner,
                &Branch::new(round, branch, head, folder.path().to_owned()),
            )?,
            None => owner.sink.notice(format!(
                "An earlier working copy of {} cannot be used. Its files are kept in {}.",
                owner.goal,
                folder.set_aside()?
            )),
        }
        Ok(None)
    }

    fn give_up(&self, owner: Owner<'_>, branch: &Branch) -> Result<()> {
        if let Some(folder) = self.find(owner, &branch.name) {
            let mut branch = branch.clone();
            let mut copy = self.open(owner, &mut branch)?;
            self.branch_in(&mut copy, &mut branch)?.keep_the_rest()?;
            if self.repo_in(&folder).holds_another_work_tree() {
                owner.sink.notice(format!(
                    "The working copy of {} has another git worktree inside, so all of it is kept in {}.",
                    owner.goal,
                    folder.set_aside()?
                ));
            }
        }
        self.pool.release(owner.goal)
    }
}

impl Workspace for GitWorkspace {
    fn trees(&self) -> &dyn Trees {
        &self.repository.trees
    }

    fn local_base(&self) -> Result<Oid> {
        self.repository.base.tip()
    }

    fn base(&self) -> OrHalt<Oid> {
        self.repository.base.sync()
    }

    fn tree_of(&self, base: &Oid) -> Result<TreeId> {
        self.repository.tree_of(base)
    }

    fn uncommitted_among(&self, paths: &[&str]) -> Result<Vec<String>> {
        Ok(self.repository.user.uncommitted_among(paths)?)
    }

    fn start(&self, owner: Owner<'_>, round: u32, tip: &Oid) -> Result<Branch> {
        let Repository { user, base, .. } = &*self.repository;
        let control = &self.environment.settings.version_control;
        let name = control.branch_of(owner.goal, round);
        let pushed = base
            .remote
            .as_ref()
            .map(|remote| remote.repo.fetch(&remote.name, &name))
            .transpose()?
            .flatten();
        let (shown, unrecorded) = (
            user.tip(&name)?,
            self.unrecorded_work(owner, round, &name, tip)?,
        );
        let published = shown.as_ref().or(pushed.as_ref()).unwrap_or(tip).clone();
        let head = unrecorded.as_ref().map_or(&published, |(_, head)| head);
        let fork = if head == tip {
            tip.clone()
        } else {
            self.repository.store().merge_base(head, tip)?
        };

        let mut branch = Branch {
            pushed,
            shown: Some(published.clone()),
            ..Branch::new(round, name, fork, Default::default())
        };
        if shown.is_none() {
            user.create_branch(&branch.name, &published)?;
        }
        let folder = unrecorded.map_or_else(
            || self.assign(owner, &branch, &published),
            |(folder, _)| Ok(folder),
        )?;
        branch.folder = folder.path().to_owned();
        Ok(branch)
    }

    /// The branch stays if it has gained commits since, or is checked out.
    fn retire(&self, owner: Owner<'_>, branch: &Branch) -> Result<()> {
        let (Repository { user, base, .. }, name) = (&*self.repository, &branch.name);
        self.give_up(owner, branch)?;
        if !self.environment.settings.version_control.delete_branch {
            return Ok(());
        }
        if let (Some(remote), Some(pushed)) = (&base.remote, &branch.pushed) {
            // The forge may have deleted it already, or forbid that; neither undoes the merge.
            remote
                .repo
                .delete_remote_branch(&remote.name, name, pushed)?;
        }
        if user.checkout_of(name)?.is_none() {
            // Work that was set aside has no head, and a copy of it is kept.
            let head = branch.head.as_ref().map(|head| &head.commit);
            let own = head.or(branch.pushed.as_ref());
            user.delete_branch(name, own.unwrap_or(&branch.fork))?;
        }
        Ok(())
    }

    fn open<'a>(&'a self, owner: Owner<'a>, branch: &mut Branch) -> Result<WorkingCopy<'a>> {
        let (Repository { user, template, .. }, name) = (&*self.repository, &branch.name);
        let last_commit = || Result::Ok(user.tip(name)?.unwrap_or(branch.fork.clone()));
        let folder = match self.find(owner, name) {
            Some(folder) => folder,
            None => {
                let last = &branch.folder;
                let fate = if last.exists() {
                    "cannot be used here, and stays as it is"
                } else {
                    "is gone"
                };
                let folder = self.assign(owner, branch, &last_commit()?)?;
                owner.sink.notice(format!(
                    "The working copy of {} in {last} {fate}. The goal goes on from the last \
                     commit of `{name}`.",
                    owner.goal
                ));
                folder
            }
        };
        if template.reopen(&folder)?.is_none() {
            template.rebuild(
                &folder,
                Start {
                    commit: &last_commit()?,
                    branch: Some(name),
                    pushes: Pushes::Nowhere,
                },
            )?;
            owner.sink.notice(format!(
                "The `.git` in {} was removed or replaced, so it is made anew. The files are as \
                 they were.",
                folder.path()
            ));
        }
        branch.folder = folder.path().to_owned();
        if branch.shown.is_none() {
            // Version 0.1.0 had the branch checked out, so all on it was the goal's own.
            branch.shown = user.tip(name)?;
        }
        let files = Box::new(GitFiles {
            repo: self.repo_in(&folder),
            trees: &self.repository.trees,
            rules: owner.rules,
        });
        let launcher =
            self.environment
                .launcher_in(folder.path(), owner.goal.as_str(), owner.sink)?;
        let (fork, notes) = (self.tree_of(&branch.fork)?, Pool::notes_path(&folder));
        let mut copy = WorkingCopy::open(&self.environment, owner, files, fork, launcher, notes)?;
        copy.branch = Some((branch.name.clone(), branch.fork.clone()));
        Ok(copy)
    }

    fn catch_up(&self, copy: &mut WorkingCopy<'_>, branch: &mut Branch, base: &Oid) -> OrHalt<()> {
        Ok(self.branch_in(copy, branch)?.catch_up(base)?)
    }

    fn collect(
        &self,
        copy: &mut WorkingCopy<'_>,
        branch: &mut Branch,
        unapproved: &mut Vec<CommitId>,
        evidence: &Utf8Path,
    ) -> OrHalt<Work> {
        self.branch_in(copy, branch)?.collect(unapproved, evidence)
    }

    fn end_review(
        &self,
        copy: &mut WorkingCopy<'_>,
        branch: &mut Branch,
        unapproved: &mut Vec<CommitId>,
    ) -> OrHalt<()> {
        OwnFolder::at(copy.top())
            .map(|folder| self.repository.template.reopen(&folder))
            .transpose()?;
        let mut branch = self.branch_in(copy, branch)?;
        branch.return_to_own_head()?;
        branch.refuse_unapproved(&self.local_base()?, unapproved)
    }

    fn write_diff(&self, from: &TreeId, to: &TreeId, file: &Utf8Path) -> Result<()> {
        Ok(self
            .repository
            .store()
            .write_patch(from.oid(), to.oid(), file)?)
    }

    fn runner<'a>(
        &'a self,
        owner: Owner<'a>,
        purpose: Purpose,
        base: &Oid,
    ) -> Result<Box<dyn CheckRunner + 'a>> {
        Ok(Box::new(self.checkouts.take(owner.sink, purpose, base)?))
    }

    fn remove_idle(&self, _: bool) -> Result<()> {
        self.pool.remove_idle()
    }
}

impl Drop for GitWorkspace {
    fn drop(&mut self) {
        self.hidden = None;
        // What stays is used again.
        let _ = self.pool.remove_if_empty();
    }
}

/// The pool that holds the unfinished work of `state`, unless it is another repository's. A pool is
/// named for the root, which may have been renamed since.
fn pool_in_use<'a>(user: &Repo, state: &'a State) -> Option<&'a Utf8Path> {
    let open = state.records().filter(|(_, it)| !it.progress.is_passed());
    let mut folders = open.filter_map(|(_, it)| Some(&it.details.branch.as_ref()?.folder));
    let is_ours = |folder: &Utf8Path| {
        Template::may_take_over(user, &folder.with_file_name(STORE))
            || Template::is_linked(user, folder)
    };
    folders
        .find(|folder| folder.exists() && is_ours(folder))?
        .parent()
}
