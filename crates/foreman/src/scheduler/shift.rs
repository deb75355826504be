use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use camino::Utf8PathBuf;
use waypost_core::file;
use waypost_git::Oid;

use super::events::{EventStream, News, Topic};
use super::queue::{Queue, RunOptions};
use super::recorder::StateRecorder;
use super::reverts::RevertWatch;
use super::run::Run;
use super::source::{Fixed, GoalSource, Started};
use super::steps::Stepper;
use super::{audit, records, updates};
use crate::error::{Error, Result};
use crate::forge::{Proposal, PullRequest};
use crate::inputs::Inputs;
use crate::stages::{Services, ask_drafter};
use crate::store::{Inbox, ProjectLock, Store, files};
use crate::view::{GoalStep, RunEnding, RunSummary, Standing, proof, report};
use crate::workspace::git::{Remote, RepoConfig};

/// How long a fast-forward that outlived its foreman gets to finish.
const PATIENCE: Duration = Duration::from_secs(30);

/// A foreman that holds its project's lock. Dropping it ends whatever its agents left running.
pub struct Shift<'f> {
    inputs: Inputs,
    foreman: PhantomData<&'f Inputs>,
    services: Services,
    store: Store,
    events: EventStream,
    /// The notices from before there was an observer.
    untold: Vec<String>,
    _lock: ProjectLock,
}

impl fmt::Debug for Shift<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shift")
            .field("assignment", &self.inputs.assignment)
            .finish_non_exhaustive()
    }
}

impl<'f> Shift<'f> {
    pub(crate) fn begin(inputs: &'f Inputs) -> Result<Self> {
        if let Some((_, problem)) = inputs.assignment.settings.mistake() {
            return Err(Error::unusable(problem));
        }
        let (layout, config) = (inputs.assignment.layout(), inputs.repo_config()?);
        let mut lock = ProjectLock::take(&layout, inputs.assignment.shares_root())?;
        clear_up_after_a_kill(inputs, config.as_ref(), &mut lock)?;
        let (mut store, mut events) = (
            Store::open(&layout, &lock)?,
            EventStream::open(&layout, inputs.clock)?,
        );
        store.state.run.base_branch = config.as_ref().map(|config| config.base_branch.clone());
        store.state.run.notices.clear();

        let state = store.state.clone();
        let mut own = inputs.clone();
        let mut recorder = StateRecorder {
            inputs: &mut own,
            store: &mut store,
            events: &mut events,
            observer: &mut |_| {},
        };
        if state.was_cut_off {
            recorder.notice(format!(
                "{}/state.json was cut off. It is rebuilt from its copy, the journal and the \
                 commits on the base.",
                layout.state
            ))?;
        }
        let services = recorder.listen(Topic::Base, |sink| {
            Services::new(inputs, config, &state, sink)
        })?;
        if inputs.assignment.plan.is_none() {
            let ids = Vec::from_iter(inputs.assignment.goals.iter().map(|it| it.id.as_str()));
            let strays = inputs.persons_tests()?.and_then(|it| it.strays(&ids));
            strays.map(|it| recorder.notice(it)).transpose()?;
        }
        updates::read_inbox(&services, &mut recorder, |_| false)?;
        updates::reconcile_goals(&mut recorder, |_| false)?;
        Ok(Self {
            untold: store.state.run.notices.clone(),
            inputs: own,
            foreman: PhantomData,
            services,
            store,
            events,
            _lock: lock,
        })
    }

    /// The branch that goals are merged into; none without git.
    pub fn base_branch(&self) -> Option<&str> {
        self.store.state.run.base_branch.as_deref()
    }

    /// Which goals have been worked on.
    #[doc(hidden)]
    pub fn started(&self) -> Started<'_> {
        Started::of(&self.store.state)
    }

    /// Whether a person has posted a command that a run would carry out.
    #[doc(hidden)]
    pub fn has_commands(&self) -> bool {
        let posted = Inbox::of(self.services.layout()).read().unwrap_or_default();
        posted.iter().any(|(_, it)| {
            it.as_ref()
                .is_some_and(|it| self.inputs.assignment.goals.has(&it.goal))
        })
    }

    /// Undoes the goals that a person has reverted on the base.
    #[doc(hidden)]
    pub fn notice_reverts(&mut self) -> Result<()> {
        self.observed(&mut |_| {}, |services, recorder| {
            RevertWatch::default()
                .notice(services, recorder, None, |_| false)
                .map(drop)
        })
    }

    /// Resumes the goals in flight and starts the ready ones, until all have passed or nothing
    /// can move. The reports are written either way.
    pub fn run(
        &mut self,
        options: &RunOptions,
        observer: &mut dyn FnMut(News<'_>),
    ) -> Result<RunSummary> {
        self.run_from(&mut Fixed, options, observer)
    }

    /// The same, with goals that may change meanwhile.
    #[doc(hidden)]
    pub fn run_from(
        &mut self,
        source: &mut dyn GoalSource,
        options: &RunOptions,
        observer: &mut dyn FnMut(News<'_>),
    ) -> Result<RunSummary> {
        self.inputs.refuse_agents()?;
        let summary = self.observed(observer, |services, recorder| {
            Run::new(services, recorder, source, options)?.finish()
        })?;
        self.write_reports(summary)
    }

    /// Takes one step, and says where the goal then stands. A step out of order is refused, and
    /// the right one is named.
    pub fn step(
        &mut self,
        id: &str,
        step: GoalStep,
        observer: &mut dyn FnMut(News<'_>),
    ) -> Result<Standing> {
        self.observed(observer, |services, recorder| {
            let goal = recorder.inputs.goal(id)?;
            Stepper::new(services, recorder, &goal).take(step)?;
            Ok(recorder.standing(&goal))
        })
    }

    /// Writes the prompt of a goal's next turn, and returns its file and its text.
    pub fn render(&mut self, id: &str) -> Result<(Utf8PathBuf, String)> {
        self.observed(&mut |_| {}, |services, recorder| {
            let goal = recorder.inputs.goal(id)?;
            Stepper::new(services, recorder, &goal).render()
        })
    }

    /// Audits the passed goals on the base as it is now, and writes the reports. One whose checks
    /// no longer pass is reopened; with work left that needs no person, the ending is a failure.
    pub fn complete(&mut self, observer: &mut dyn FnMut(News<'_>)) -> Result<RunSummary> {
        self.inputs.refuse_agents()?;
        self.notice_reverts()?;
        self.observed(observer, audit::now)?;
        let state = &self.store.state;
        let queue = Queue::of_all(&self.inputs.assignment, state)?;
        let mut summary = queue.summary(&self.inputs, state, None);
        if summary.ending == RunEnding::Waiting && !queue.forecast(state).is_empty() {
            summary.ending = RunEnding::Failed;
            summary.stopped = Some("there is work left".to_owned());
        }
        self.write_reports(summary)
    }

    /// Commits `paths`, as they are in the user's checkout, to the base, and nothing else. With a
    /// remote they land through a pull request, so that the local base never diverges. Returns
    /// the commit, or none where the base already has them so.
    pub fn commit_files(&mut self, paths: &[String], message: &str) -> Result<Option<Oid>> {
        self.inputs.refuse_agents()?;
        records::commit(&self.services, paths, message)
    }

    /// What a drafter in the working copy of the goal `id` says to `prompt`. `name` is for the turn's files.
    #[doc(hidden)]
    pub fn ask_drafter(
        &mut self,
        id: &str,
        name: &str,
        prompt: &str,
        observer: &mut dyn FnMut(News<'_>),
    ) -> Result<String> {
        self.observed(observer, |services, recorder| {
            let goal = recorder.inputs.goal(id)?;
            let mut record = recorder.record(&goal).clone();
            let before = record.details.usage.cost_usd.unwrap_or_default();
            let said = recorder.listen(Topic::Goal(goal.id.clone()), |sink| {
                ask_drafter(services, &goal, &mut record, (name, prompt), sink)
            });
            recorder.store.state.run.cost_usd +=
                record.details.usage.cost_usd.unwrap_or_default() - before;
            recorder.enter(&goal, record.details, None)?;
            said.map_err(|halt| {
                halt.into_error("the drafter gave no answer", "run the same command again")
            })
        })
    }

    /// Pushes the base branch, and opens or updates its pull request into `into`.
    #[doc(hidden)]
    pub fn propose_base(&self, into: &str, title: &str, body: &str) -> Result<PullRequest> {
        let (Some(git), Some(mut config)) = (&self.services.git, self.inputs.repo_config()?) else {
            return Err(Error::refused(
                "a pull request needs a git repository",
                "leave --pr out",
            ));
        };
        self.inputs.sandbox(Some(&mut config))?;
        let ((hosted, remote), base) = (
            self.inputs.remote_side(&config)?,
            &git.workspace.repository.base,
        );
        let (branch, head) = (&base.branch, &base.tip()?);
        let advice = "remove that cause and run the same command";
        if let Some(Remote { name, repo, .. }) = &remote
            && let Some(refusal) = repo.push(name, branch, head, None)?
        {
            return Err(Error::refused(
                format!("`{name}` refused the push of `{branch}`: {refusal}"),
                advice,
            ));
        }
        let proposal = Proposal {
            branch,
            base: into,
            head,
            title,
            body,
        };
        hosted
            .as_ref()
            .unwrap_or(&git.forge)
            .propose(&proposal)
            .map_err(|error| {
                Error::refused(format!("the pull request was not opened: {error}"), advice)
            })
    }

    fn observed<T>(
        &mut self,
        observer: &mut dyn FnMut(News<'_>),
        work: impl FnOnce(&Services, &mut StateRecorder<'_>) -> T,
    ) -> T {
        self.untold
            .drain(..)
            .for_each(|notice| observer(News::Notice(&notice)));
        let Self {
            inputs,
            services,
            store,
            events,
            ..
        } = self;
        work(
            services,
            &mut StateRecorder {
                inputs,
                store,
                events,
                observer,
            },
        )
    }

    fn write_reports(&self, summary: RunSummary) -> Result<RunSummary> {
        let (
            Inputs {
                assignment, clock, ..
            },
            state,
        ) = (&self.inputs, &self.store.state);
        let goals = assignment.goals.iter().zip(summary.goals.clone());
        let goals = goals.map(|(goal, standing)| (goal, state.record(&goal.id), standing));
        let text = proof::completion(&summary.sentence(), &state.run.notices, goals);
        files::put(
            &self.services.layout().state.join("reports/completion.md"),
            text,
        )?;
        file::replace(
            &summary.report,
            report::build(assignment, state, &summary, *clock)?.to_html(),
        )?;
        Ok(summary)
    }
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        self.services.environment.tags.work.end_all();
        // The journal holds the same, so nothing is lost if this fails.
        let _ = self.store.compact();
    }
}

fn clear_up_after_a_kill(
    inputs: &Inputs,
    config: Option<&RepoConfig>,
    lock: &mut ProjectLock,
) -> Result<()> {
    let Some(abandoned) = lock.abandoned else {
        return Ok(());
    };
    let control = &inputs.assignment.settings.version_control;
    let tags = match abandoned.had_root {
        true => inputs.tags_of_root(),
        false => inputs.tags(),
    };
    tags.work.end_all();
    tags.checkout.wait_for_all(PATIENCE);
    tags.checkout.end_all();
    tags.git.end_all();
    if let Some(config) = config {
        config.repo.remove_shared_locks(
            &control.branch_prefix,
            control.remote.as_deref(),
            abandoned.since,
        )?;
    }
    lock.cleared_up()
}
