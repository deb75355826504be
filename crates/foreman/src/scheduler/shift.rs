use std::fmt;
use std::time::Duration;

use camino::Utf8PathBuf;
use waypost_core::file;
use waypost_git::Oid;

use super::events::{EventStream, News, Topic};
use super::queue::{Queue, RunOptions};
use super::recorder::StateRecorder;
use super::run::Run;
use super::steps::Stepper;
use super::{audit, records, updates};
use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::stages::Services;
use crate::store::{RootLock, Store, files};
use crate::view::{GoalStep, RunEnding, RunSummary, Standing, proof, report};
use crate::workspace::git::RepoConfig;

/// How long a fast-forward that outlived its foreman gets to finish.
const PATIENCE: Duration = Duration::from_secs(30);

/// A foreman that holds its root's lock. Dropping it ends whatever its agents left running.
pub struct Shift<'f> {
    inputs: &'f Inputs,
    services: Services,
    store: Store,
    events: EventStream,
    /// The notices from before there was an observer.
    untold: Vec<String>,
    _lock: RootLock,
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
        let mut lock = RootLock::take(&layout)?;
        clear_up_after_a_kill(inputs, config.as_ref(), &mut lock)?;
        let (mut store, mut events) = (
            Store::open(&layout, &lock)?,
            EventStream::open(&layout, inputs.clock)?,
        );
        store.state.run.base_branch = config.as_ref().map(|config| config.base_branch.clone());
        store.state.run.notices.clear();

        let state = store.state.clone();
        let mut recorder = StateRecorder {
            inputs,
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
        updates::read_inbox(&services, &mut recorder, |_| false)?;
        updates::reconcile_goals(&mut recorder)?;
        Ok(Self {
            untold: store.state.run.notices.clone(),
            inputs,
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

    /// Resumes the goals in flight and starts the ready ones, until all have passed or nothing
    /// can move. The reports are written either way.
    pub fn run(
        &mut self,
        options: &RunOptions,
        observer: &mut dyn FnMut(News<'_>),
    ) -> Result<RunSummary> {
        self.inputs.refuse_agents()?;
        let summary = self.observed(observer, |services, recorder| {
            Run::new(services, recorder, options)?.finish()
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
            Stepper::new(services, recorder, id)?.take(step)?;
            Ok(recorder.standing(recorder.inputs.goal(id)?))
        })
    }

    /// Writes the prompt of a goal's next turn, and returns its file and its text.
    pub fn render(&mut self, id: &str) -> Result<(Utf8PathBuf, String)> {
        self.observed(&mut |_| {}, |services, recorder| {
            Stepper::new(services, recorder, id)?.render()
        })
    }

    /// Audits the passed goals on the base as it is now, and writes the reports. One whose checks
    /// no longer pass is reopened; with work left that needs no person, the ending is a failure.
    pub fn complete(&mut self, observer: &mut dyn FnMut(News<'_>)) -> Result<RunSummary> {
        self.inputs.refuse_agents()?;
        self.observed(observer, audit::now)?;
        let state = &self.store.state;
        let queue = Queue::of_all(&self.inputs.assignment, state)?;
        let mut summary = queue.summary(self.inputs, state, None);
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
        ) = (self.inputs, &self.store.state);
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
    lock: &mut RootLock,
) -> Result<()> {
    let Some(since) = lock.abandoned else {
        return Ok(());
    };
    let (tags, control) = (inputs.tags(), &inputs.assignment.settings.version_control);
    tags.work.end_all();
    tags.checkout.wait_for_all(PATIENCE);
    tags.all.end_all();
    if let Some(config) = config {
        config.repo.remove_shared_locks(
            &control.branch_prefix,
            control.remote.as_deref(),
            since,
        )?;
    }
    lock.cleared_up()
}
