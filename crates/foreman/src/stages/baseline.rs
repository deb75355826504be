//! What the checks do on the base, which is what a goal's work is judged against.

use std::panic::resume_unwind;
use std::thread;

use waypost_core::Problem;
use waypost_git::{Oid, TreeId};
use waypost_verify::baseline::Baseline;
use waypost_verify::change::Rules;
use waypost_verify::check::{CheckJob, CheckResults, CheckRunner, Lines, Origin};
use waypost_verify::finding::{Failure, Finding};
use waypost_verify::probe::{
    Excusing, OldFailures, line_that_reads_elsewhere, with_broken_sources,
};
use waypost_verify::trees::Trees;

use super::services::{Services, StageInput};
use super::start::Start;
use crate::config::{Goal, GoalId, Settings};
use crate::error::{Error, Result};
use crate::sink::ProgressSink;
use crate::store::baselines::BaselineFile;
use crate::workspace::{Owner, Purpose};

const EVIDENCE: &str = "_base";

pub(crate) fn known(services: &Services, base: &Oid) -> Result<Option<Baseline>> {
    BaselineFile::of_project(services.layout(), services.settings(), base).read()
}

pub(super) fn known_of_goal(
    services: &Services,
    goal: &Goal,
    base: &Oid,
) -> Result<Option<Baseline>> {
    BaselineFile::of_goal(services.layout(), services.settings(), base, &goal.verify).read()
}

/// What the project's lines do on `base`. It is measured if it is not known.
pub(super) fn of_project(input: StageInput<'_>, base: &Oid) -> Result<Baseline> {
    let (services, settings) = (input.services, input.services.settings());
    let file = BaselineFile::of_project(services.layout(), settings, base);
    read_or_measure(input, &file, || {
        on_base(services, Purpose::Base, base, input.sink, |mut base| {
            base.run(
                &settings.lines_with([]),
                &[],
                &input.evidence("before/base"),
            )
        })
    })
}

/// The same of the goal's own lines, with its tester's tests in place: one that passes there will
/// prove nothing new.
pub(super) fn of_goal(input: StageInput<'_>, base: &Oid) -> Result<Baseline> {
    of_goal_in(input, base, None)
}

/// The same, measured in `checkout` if there is one.
fn of_goal_in(
    input: StageInput<'_>,
    base: &Oid,
    checkout: Option<&mut Box<dyn CheckRunner + '_>>,
) -> Result<Baseline> {
    let (services, settings, own) = (
        input.services,
        input.services.settings(),
        &input.goal.verify,
    );
    let start = input.tests.map(|_| Start::on(input, base)).transpose()?;
    let tree = start.as_ref().map(|it| &it.tree);
    let file = BaselineFile::of_goal(
        services.layout(),
        settings,
        tree.map_or(base, TreeId::oid),
        own,
    );
    let run = |base: OnBase<'_>| {
        let lines = settings.setup_lines().and(Origin::Change, own);
        OnBase {
            tree: tree.unwrap_or(base.tree),
            runner: base.runner,
            ..base
        }
        .run(&lines, &[], &input.evidence("before"))
    };
    read_or_measure(input, &file, || match checkout {
        Some(runner) => run(OnBase {
            settings,
            trees: services.workspace.trees(),
            runner: &mut **runner,
            tree: &services.workspace.tree_of(base)?,
        }),
        None => on_base(services, Purpose::Work, base, input.sink, run),
    })
}

fn read_or_measure(
    input: StageInput<'_>,
    file: &BaselineFile<'_>,
    measure: impl FnOnce() -> Result<CheckResults>,
) -> Result<Baseline> {
    if let Some(baseline) = file.read()? {
        return Ok(baseline);
    }
    let results = measure()?;
    // With no tests counted, none would be missed. A repair is there to mend the base, though.
    if input.progress.mending.is_none() {
        refuse_failed_setup(&results)?;
    }
    file.keep(&results)
}

/// What all of a goal's lines do on the base that its work is judged against.
pub(super) struct MeasuredBase<'a> {
    pub(super) base: Oid,
    pub(super) baseline: Baseline,
    /// Where the work is to be checked. A worker's job is slow to start, so one serves for both.
    pub(super) worker: Option<Box<dyn CheckRunner + 'a>>,
}

impl<'a> MeasuredBase<'a> {
    pub(super) fn of(input: StageInput<'a>, base: &Oid) -> Result<Self> {
        let project = of_project(input, base)?.without(input.tests.map_or(&[], |it| &it.gone));
        let runner = || (input.services.workspace).runner(input.owner(), Purpose::Work, base);
        let mut worker = input.services.sends_checks().then(runner).transpose()?;
        Ok(Self {
            base: base.clone(),
            baseline: project.and(of_goal_in(input, base, worker.as_mut())?),
            worker,
        })
    }
}

/// Refuses a `setup` that fails on `base`.
pub(crate) fn try_setup(services: &Services, base: &Oid, sink: &ProgressSink<'_>) -> Result<()> {
    let lines = services.settings().setup_lines();
    refuse_failed_setup(&on_base(
        services,
        Purpose::Base,
        base,
        sink,
        |mut base| base.run(&lines, &[], EVIDENCE),
    )?)
}

/// Measures `base`, and checks that its environment can be trusted. A red base is no error.
/// `measured` is called once the project's lines have run.
pub(crate) fn survey(
    services: &Services,
    base: &Oid,
    sink: &ProgressSink<'_>,
    measured: &dyn Fn(),
) -> Result<Baseline> {
    let settings = services.settings();
    // Without git there is no other tree to read.
    let checks_isolation = services.git.is_some() && settings.check_isolation;
    // After `setup`, the broken tree needs the very checkout in which that has run.
    let is_side_by_side =
        checks_isolation && settings.setup.is_empty() && settings.checks_at_once() > 1;
    let results = thread::scope(|scope| {
        let stop = sink.stop.clone();
        let broken = is_side_by_side.then(|| {
            scope.spawn(|| {
                on_base(
                    services,
                    Purpose::Work,
                    base,
                    &ProgressSink::new(&|_| {}).until(stop),
                    |mut base| base.broken(&[], &settings.verify),
                )
            })
        });
        let results = on_base(services, Purpose::Base, base, sink, |mut base| {
            base.survey(checks_isolation && !is_side_by_side, measured)
        })?;
        if let Some(broken) = broken {
            refuse_leak(
                &results,
                &sink
                    .waiting(|| broken.join())
                    .unwrap_or_else(|panic| resume_unwind(panic))?,
            )?;
        }
        Result::Ok(results)
    })?;
    BaselineFile::of_project(services.layout(), settings, base).keep(&results)
}

/// Hands `work` a runner that is for no goal.
pub(super) fn on_base<T>(
    services: &Services,
    purpose: Purpose,
    base: &Oid,
    sink: &ProgressSink<'_>,
    work: impl FnOnce(OnBase<'_>) -> Result<T>,
) -> Result<T> {
    let (workspace, owner) = (
        &services.workspace,
        Owner {
            goal: &GoalId::nobody(),
            rules: &Rules::default(),
            sink,
        },
    );
    work(OnBase {
        settings: services.settings(),
        trees: workspace.trees(),
        runner: &mut *workspace.runner(owner, purpose, base)?,
        tree: &workspace.tree_of(base)?,
    })
}

/// Runs lines on the base, where every failing test is an old failure.
pub(crate) struct OnBase<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) trees: &'a dyn Trees,
    pub(crate) runner: &'a mut dyn CheckRunner,
    pub(crate) tree: &'a TreeId,
}

impl OnBase<'_> {
    pub(crate) fn run(
        &mut self,
        lines: &Lines<'_>,
        deliverables: &[String],
        evidence: &str,
    ) -> Result<CheckResults> {
        let mut runner = Excusing {
            runner: self.runner,
            trees: self.trees,
            tests: &self.settings.tests(),
            old: OldFailures::All,
        };
        Ok(CheckJob::new(self.tree, lines, evidence)
            .expecting(deliverables)
            .run_on(&mut runner)?)
    }

    /// Runs the project's lines, and refuses an environment that does not work, or in which the
    /// tests read another tree.
    pub(crate) fn survey(
        &mut self,
        checks_isolation: bool,
        measured: &dyn Fn(),
    ) -> Result<CheckResults> {
        let results = self.run(&self.settings.lines_with([]), &[], EVIDENCE)?;
        refuse_broken_environment(&results)?;
        measured();
        if checks_isolation {
            let counted = || {
                results
                    .runs()
                    .filter(|it| it.tests > 0)
                    .map(|it| &it.command)
            };
            let (mut broken, setup) = (self.broken(&[], counted())?, &self.settings.setup);
            // The tests may read what `setup` builds. It is slow, so it is not run unless that matters.
            if !setup.is_empty() && line_that_reads_elsewhere(&results, &broken).is_some() {
                broken = self.broken(setup, counted())?;
            }
            refuse_leak(&results, &broken)?;
        }
        Ok(results)
    }

    fn broken<'l>(
        &mut self,
        setup: &'l [String],
        lines: impl IntoIterator<Item = &'l String>,
    ) -> Result<CheckResults> {
        Ok(with_broken_sources(
            self.trees,
            self.runner,
            self.tree,
            (setup, lines),
            &self.settings.tests(),
            &format!("{EVIDENCE}/isolation"),
        )?)
    }
}

fn refuse_leak(before: &CheckResults, broken: &CheckResults) -> Result<()> {
    let Some(line) = line_that_reads_elsewhere(before, broken) else {
        return Ok(());
    };
    let problem = Problem::new(format!(
        "`{line}` passes as many tests with the source files broken, so it reads another tree than \
             the one that it runs in, and would pass broken work"
    ));
    Err(Error::unusable(problem.with_advice(
            "an editable install or an absolute path leads to your checkout: install the project in \
             `setup` (such as `pip install -e .` with a virtualenv active) or use relative paths. If \
             these tests rightly read no source, set \"checkIsolation\": false",
        )))
}

pub(super) fn refuse_failed_setup(results: &CheckResults) -> Result<()> {
    match results.setup_failed() {
        true => refuse_broken_environment(results),
        false => Ok(()),
    }
}

fn refuse_broken_environment(results: &CheckResults) -> Result<()> {
    let is_fatal = |finding: &Finding| {
        results.setup_failed()
            || matches!(
                finding,
                Finding::Check {
                    failure: Failure::NotFound,
                    ..
                }
            )
    };
    let Some(finding) = results.findings().into_iter().find(is_fatal) else {
        return Ok(());
    };
    let output = finding.evidence().unwrap_or_default();
    let problem = Problem::new(
        format!("the environment is broken: on the base, {finding}\n{output}").trim_end(),
    );
    Err(Error::unusable(problem.with_advice(
        "install what is missing, or set `setup` and `verify` in .supervisor/project.json; they run from \
         the top of a fresh checkout, which has only committed files and those in `copy`. A check that \
         does not exist yet belongs to the goal that makes it",
    )))
}
