//! What an embedder hands the foreman.

use std::sync::Arc;

use waypost_core::{Clock, Problem};
use waypost_git::Repo;
use waypost_process::Launcher;

use crate::assignment::Assignment;
use crate::config::{ForgeSettings, Goal, Permissions};
use crate::error::{Error, Result};
use crate::forge::{self, Forge};
use crate::model::{Outcome, Policy};
use crate::persons_tests::PersonsTests;
use crate::revision::Revision;
use crate::sandbox::Sandbox;
use crate::store::{Inbox, State};
use crate::team::Team;
use crate::workspace::Tags;
use crate::workspace::git::{Remote, RepoConfig};

type RemoteSide = (Option<Arc<dyn Forge>>, Option<Remote>);

#[derive(Clone)]
pub(crate) struct Inputs {
    /// A run replaces it when the plan changes.
    pub(crate) assignment: Arc<Assignment>,
    pub(crate) clock: Clock,
    pub(crate) launcher: Launcher,
    pub(crate) team: Team,
    /// In place of the one that the settings name.
    pub(crate) forge: Option<Arc<dyn Forge>>,
    /// In place of the state on disk, for a foreman that only looks.
    pub(crate) snapshot: Option<Arc<State>>,
}

impl Inputs {
    pub(crate) fn goal(&self, id: &str) -> Result<Arc<Goal>> {
        self.assignment
            .goals
            .shared(id)
            .cloned()
            .map_err(Error::Refused)
    }

    pub(crate) fn policy(&self) -> Policy {
        Policy {
            max_attempts: self.assignment.settings.limits.max_attempts.get(),
            ask: self.assignment.settings.permissions == Permissions::Ask,
            git: self.assignment.uses_git(),
            has_stronger: self.team.stronger.is_some(),
        }
    }

    /// Those of its own children.
    pub(crate) fn tags(&self) -> Tags {
        match &self.assignment.name {
            Some(name) => self.tags_of_root().of_project(name),
            None => self.tags_of_root(),
        }
    }

    /// Those that cover the children of all projects in the root.
    pub(crate) fn tags_of_root(&self) -> Tags {
        Tags::of(&self.assignment.layout())
    }

    pub(crate) fn launcher_for_work(&self) -> Launcher {
        let tokens = self
            .assignment
            .settings
            .version_control
            .forge
            .token_variables();
        waypost_git::without_repository_vars(self.launcher.clone()).without_vars(tokens)
    }

    /// An agent, or a check that it wrote, must not be its own judge.
    pub(crate) fn refuse_agents(&self) -> Result<()> {
        let is_a_check = self.tags_of_root().work.is_on(&self.launcher);
        if self.launcher.var("WAYPOST_ROLE").is_none() && !is_a_check {
            return Ok(());
        }
        Err(Error::refused(
            "an agent that waypost started (WAYPOST_ROLE) may not review, merge, answer or pass a goal",
            "leave that to the foreman or to a person",
        ))
    }

    /// The repository, if goals go through one. It reads, and changes nothing.
    pub(crate) fn repo_config(&self) -> Result<Option<RepoConfig>> {
        let find =
            || RepoConfig::find(&self.assignment, &*self.state()?, &self.launcher_for_work());
        self.assignment.uses_git().then(find).transpose()
    }

    /// The sandbox, if the settings ask for one. The hooks of `config`'s repository are then held to it.
    pub(crate) fn sandbox(&self, config: Option<&mut RepoConfig>) -> Result<Option<Sandbox>> {
        let Assignment { root, settings, .. } = &*self.assignment;
        let Some(settings) = &settings.sandbox else {
            return Ok(None);
        };
        let repo = config.map(|it| &mut it.repo);
        let sandbox = Sandbox::new(settings, root, repo.as_deref(), &self.launcher)
            .map_err(Error::unusable)?
            .hiding(self.persons_tests()?.map(|it| it.top));
        if let Some(repo) = repo {
            *repo = repo.clone().sandboxed(Some(sandbox.for_checks()?));
        }
        Ok(Some(sandbox))
    }

    /// Without git, agents share one folder, and there is no clean checkout.
    pub(crate) fn refuse_hidden_tests_without_git(&self) -> Result<()> {
        let settings = &self.assignment.settings;
        if self.assignment.uses_git() || settings.tester.is_none() && settings.held_out.is_none() {
            return Ok(());
        }
        let problem = Problem::new("a tester and held-out tests need a git repository");
        Err(Error::unusable(problem.with_advice(
            "leave them out, or run `waypost foreman git bootstrap`",
        )))
    }

    /// Work travels as git objects.
    pub(crate) fn refuse_workers_without_git(&self) -> Result<()> {
        if self.assignment.uses_git() || self.assignment.settings.workers.is_none() {
            return Ok(());
        }
        let problem = Problem::new("workers need a git repository");
        Err(Error::unusable(problem.with_advice(
            "leave `workers` out, or run `waypost foreman git bootstrap`",
        )))
    }

    /// The folder of a person's held-out tests, if the settings name one.
    pub(crate) fn persons_tests(&self) -> Result<Option<PersonsTests>> {
        PersonsTests::of(&self.assignment, &self.launcher).map_err(Error::unusable)
    }

    /// The forge, unless that is the local one.
    pub(crate) fn hosted_forge(&self, config: &RepoConfig) -> Result<Option<Arc<dyn Forge>>> {
        let Assignment { root, settings, .. } = &*self.assignment;
        match (&self.forge, &settings.version_control.forge) {
            (Some(own), _) => Ok(Some(Arc::clone(own))),
            (None, ForgeSettings::Local {}) => Ok(None),
            (None, _) => {
                let (url, launcher) = (
                    config.remote_url.as_deref(),
                    self.tags().git.put_on(self.launcher.clone()),
                );
                let (control, base) = (&settings.version_control, &config.base_branch);
                let forge = forge::hosted(control, base, url.unwrap_or_default(), root, &launcher);
                Ok(Some(forge.map_err(Error::unusable)?.into()))
            }
        }
    }

    /// The forge, unless that is the local one, and the remote that the settings name.
    pub(crate) fn remote_side(&self, config: &RepoConfig) -> Result<RemoteSide> {
        let (hosted, control) = (
            self.hosted_forge(config)?,
            &self.assignment.settings.version_control,
        );
        let remote = control.remote.clone().map(|name| Remote {
            name,
            repo: self.with_remote_access(&config.repo),
            is_hosted: hosted.is_some(),
        });
        Ok((hosted, remote))
    }

    pub(crate) fn with_remote_access(&self, repo: &Repo) -> Repo {
        let forge = &self.assignment.settings.version_control.forge;
        let access = forge::git_access(forge, self.launcher.clone());
        repo.launched_by(&self.tags().git.put_on(access))
    }

    /// The state as the next shift will find it, once it has read its inbox.
    pub(crate) fn state(&self) -> Result<Arc<State>> {
        if let Some(snapshot) = &self.snapshot {
            return Ok(Arc::clone(snapshot));
        }
        let layout = self.assignment.layout();
        let commands = Inbox::of(&layout)
            .read()?
            .into_iter()
            .filter_map(|(_, posted)| posted);
        let mut state = State::read(&layout)?;
        let revised = self.assignment.goals.iter().filter_map(|goal| {
            let outcome = Revision::of(goal, state.record(&goal.id), &self.assignment)?.outcome?;
            (outcome != Outcome::Changed).then(|| (goal.id.clone(), outcome))
        });
        let renewals: Vec<_> = revised.collect();
        for (id, outcome) in commands
            .map(|it| (it.goal, it.command.outcome()))
            .chain(renewals)
        {
            let mut record = state.record(&id).clone();
            if let Some(progress) = record.progress.after(outcome, self.policy()) {
                record.progress = progress;
                state.set(&id, record);
            }
        }
        Ok(Arc::new(state))
    }
}
