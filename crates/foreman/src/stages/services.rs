//! What the stages of one shift share. None of it is about one goal.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use waypost_core::Clock;
use waypost_git::{CommitId, Oid};
use waypost_verify::PathSet;
use waypost_verify::baseline::Baseline;
use waypost_verify::change::Rules;
use waypost_verify::check::CheckRunner;
use waypost_verify::earlier::EarlierLines;
use waypost_verify::probe::{Excusing, OldFailures};
use waypost_worker::JobKind;

use super::Successors;
use crate::config::{Goal, Settings};
use crate::error::{Error, Result};
use crate::forge::{Forge, LocalForge};
use crate::inputs::Inputs;
use crate::model::{Branch, Outcome, Progress, Record, Stage, Tests};
use crate::persons_tests::PersonsTests;
use crate::sandbox::Sandbox;
use crate::sink::ProgressSink;
use crate::store::{FOLDER, Layout, State};
use crate::sync::lock;
use crate::team::{Member, Team};
use crate::view::neighbours::Neighbours;
use crate::workspace::git::{GitWorkspace, HiddenWorkspace, RepoConfig};
use crate::workspace::{Environment, Owner, PlainWorkspace, Workspace};

pub(crate) struct Services {
    pub(crate) environment: Arc<Environment>,
    pub(crate) clock: Clock,
    pub(crate) team: Team,
    pub(crate) workspace: Arc<dyn Workspace>,
    /// For the stages that exist only with git.
    pub(crate) git: Option<GitServices>,
    budget: Mutex<Budget>,
}

pub(crate) struct GitServices {
    pub(crate) workspace: Arc<GitWorkspace>,
    pub(crate) forge: Arc<dyn Forge>,
    pub(crate) persons_tests: Option<PersonsTests>,
}

#[derive(Debug, Default)]
pub(crate) struct Budget {
    /// What the run has cost, turns under way included.
    pub(crate) spent_usd: f64,
    /// When the run's time cap is reached.
    pub(crate) deadline: Option<Instant>,
}

impl Services {
    /// This is where "is there git?" is settled: by whether there is a `config`.
    pub(crate) fn new(
        inputs: &Inputs,
        mut config: Option<RepoConfig>,
        state: &State,
        sink: &ProgressSink<'_>,
    ) -> Result<Self> {
        let (layout, settings) = (inputs.assignment.layout(), &inputs.assignment.settings);
        let has_tests = |(_, it): (_, &Record)| {
            it.progress.stage == Stage::Testing
                || it.progress.tests.repair.is_some()
                || it.open_tests().is_some()
        };
        inputs.refuse_hidden_tests_without_git()?;
        inputs.refuse_workers_without_git()?;
        let hides = settings.tester.is_some()
            || settings.held_out.is_some()
            || state.records().any(has_tests);
        let (sandbox, pool) = (
            inputs.sandbox(config.as_mut())?,
            config.as_ref().map(|it| &it.pool),
        );
        sandbox
            .iter()
            .filter_map(Sandbox::warning)
            .for_each(|it| sink.notice(format!("Warning: {it}.")));
        let out_of_sight = pool
            .map(|it| HiddenWorkspace::folder_beside(it))
            .into_iter()
            .chain([layout.hidden_folder()]);
        let confined = sandbox.clone().map(|it| it.hiding(out_of_sight));
        let environment = Arc::new(Environment::new(
            layout,
            settings.clone(),
            inputs.launcher_for_work(),
            inputs.tags(),
            confined,
        ));
        let hidden = hides.then(|| environment.hidden(sandbox));
        let git = config
            .map(|config| GitServices::new(inputs, &environment, hidden, config, state, sink))
            .transpose()?;
        Ok(Self {
            workspace: match &git {
                Some(git) => git.workspace.clone(),
                None => Arc::new(PlainWorkspace::new(
                    environment.clone(),
                    &inputs.assignment.records,
                    sink,
                )?),
            },
            clock: inputs.clock,
            team: inputs.team.clone(),
            budget: Mutex::default(),
            environment,
            git,
        })
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.environment.settings
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.environment.layout
    }

    /// Whether `member` takes its turns in a goal's working copy on a worker.
    pub(super) fn sends_out(&self, member: &Member) -> bool {
        member.is_sent_out(self.settings())
    }

    pub(super) fn sends_checks(&self) -> bool {
        self.git.is_some() && self.settings().workers_for(JobKind::Check).is_some()
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.environment.launcher.cancel().is_requested()
    }

    pub(crate) fn budget(&self) -> MutexGuard<'_, Budget> {
        lock(&self.budget)
    }
}

impl GitServices {
    fn new(
        inputs: &Inputs,
        environment: &Arc<Environment>,
        hidden: Option<Environment>,
        config: RepoConfig,
        state: &State,
        sink: &ProgressSink<'_>,
    ) -> Result<Self> {
        let (hosted, remote) = match inputs.assignment.lands_locally() {
            true => (None, None),
            false => inputs.remote_side(&config)?,
        };
        let workspace = Arc::new(GitWorkspace::new(
            environment.clone(),
            hidden,
            config,
            (remote, inputs.assignment.records()),
            state,
            sink,
        )?);
        let local = || -> Arc<dyn Forge> {
            Arc::new(LocalForge::new(
                environment.layout.state.join("pull-requests"),
                workspace.repository.base.clone(),
            ))
        };
        Ok(Self {
            forge: hosted.unwrap_or_else(local),
            persons_tests: inputs.persons_tests()?,
            workspace,
        })
    }

    pub(super) fn hidden(&self) -> Result<&HiddenWorkspace> {
        self.workspace
            .hidden
            .as_ref()
            .ok_or_else(|| lost("there is no place for held-out tests"))
    }
}

/// What a stage must know of the goals beside its own.
#[derive(Debug, Default)]
pub(crate) struct OtherGoals {
    /// The commit as which the base already holds this goal, if it does.
    pub(crate) landed: Option<CommitId>,
    /// While this goal is under repair, its landings that were not enough.
    pub(crate) failed_landings: Vec<CommitId>,
    /// The commits that drives have pushed as this goal's branch, which the one that has it may replace.
    pub(crate) pushed_by_drives: Vec<CommitId>,
    /// The lines of the done ones, which this one may not break.
    pub(crate) earlier: EarlierLines,
    /// Once one of these is on the base, this one's own checks no longer count.
    pub(crate) successors: Option<Successors>,
    /// It was edited or paused after its merge was verified.
    pub(crate) must_not_land: bool,
    /// The stage was asked for by itself, so no merge need follow.
    pub(crate) is_by_hand: bool,
    /// The base is yet to be measured by the run.
    pub(crate) is_base_unknown: bool,
    pub(crate) neighbours: Neighbours,
    /// The new files of other goals' tests, which have yet to land.
    pub(crate) reserved: Vec<String>,
    /// The base before the first of its parts landed, if that is known.
    pub(crate) before_parts: Option<CommitId>,
}

/// What every stage may read. What it may change comes as further arguments.
#[derive(Clone, Copy)]
pub(crate) struct StageInput<'a> {
    pub(crate) services: &'a Services,
    pub(crate) goal: &'a Goal,
    pub(crate) progress: &'a Progress,
    /// Its tester's, as they were when the stage began, until they are on the base.
    pub(crate) tests: Option<&'a Tests>,
    pub(crate) rules: &'a Rules,
    pub(crate) others: &'a OtherGoals,
    pub(crate) sink: &'a ProgressSink<'a>,
}

impl<'a> StageInput<'a> {
    pub(super) fn owner(self) -> Owner<'a> {
        Owner {
            goal: &self.goal.id,
            rules: self.rules,
            sink: self.sink,
        }
    }

    /// `runner`, for which the failures of `base` may stay.
    pub(super) fn excusing<'r>(
        self,
        runner: &'r mut dyn CheckRunner,
        base: &'r Baseline,
    ) -> Excusing<'r>
    where
        'a: 'r,
    {
        Excusing {
            runner,
            trees: self.services.workspace.trees(),
            tests: &self.rules.tests,
            old: OldFailures::Of(base),
        }
    }

    /// The outcome of finding other work than was verified.
    pub(super) fn edited(self) -> Outcome {
        self.sink.notice(format!(
            "The work on {} was edited after its checks, so it is checked and reviewed again.",
            self.goal.id
        ));
        Outcome::Changed
    }

    /// The name of one of this goal's folders of evidence.
    pub(super) fn evidence(self, name: impl std::fmt::Display) -> String {
        format!("{}/{name}", self.goal.id)
    }
}

/// What the work of `goal` may touch.
pub(super) fn rules_for(
    services: &Services,
    goal: &Goal,
    mending: Option<&Oid>,
    branch: Option<&Branch>,
    tests: Option<&Tests>,
) -> Result<Rules> {
    let (settings, workspace) = (services.settings(), &services.workspace);
    // What broke it after its merge may be anywhere in what was merged since.
    let since = match mending.zip(branch) {
        Some((landed, branch)) => workspace.trees().changes(
            &workspace.tree_of(landed)?,
            &workspace.tree_of(&branch.fork)?,
        )?,
        None => Vec::new(),
    };
    let allowed = goal
        .allowed_paths
        .iter()
        .chain(since.iter().map(|change| &change.path))
        .chain(tests.iter().flat_map(|it| &it.files));
    Ok(Rules {
        allowed: (!goal.allowed_paths.is_empty()).then(|| PathSet::new(allowed)),
        protected: PathSet::new(
            settings
                .protected_paths
                .iter()
                .chain(tests.iter().flat_map(|it| &it.held_out))
                .map(String::as_str)
                .chain([FOLDER]),
        ),
        copied: PathSet::new(&settings.copy),
        deliverables: PathSet::new(
            goal.deliverables
                .iter()
                .filter(|entry| !entry.starts_with('!')),
        ),
        tests: settings.tests(),
        max_new_file_mib: Some(settings.limits.max_new_file_mib),
    })
}

/// The state lacks something that the goal's stage needs.
pub(super) fn lost(what: &str) -> Error {
    Error::refused(what, "a retry starts it again")
}
