//! What the project's own lines do on the base, before any agent is paid.

use waypost_core::Problem;
use waypost_git::Oid;
use waypost_verify::change::Rules;
use waypost_verify::check::{CheckJob, CheckResults, CheckRunner};
use waypost_verify::finding::{Failure, Finding};
use waypost_verify::probe::line_that_reads_elsewhere;

use super::services::{Services, StageInput};
use crate::config::GoalId;
use crate::error::{Error, Result};
use crate::sink::ProgressSink;
use crate::store::baselines::{self, Baseline};
use crate::workspace::{Owner, Purpose};

const EVIDENCE: &str = "_base";

pub(crate) fn known(services: &Services, base: &Oid) -> Result<Option<Baseline>> {
    baselines::read(services.layout(), services.settings(), base)
}

/// The baseline of `base`, which is measured if it is not known.
pub(super) fn of(input: StageInput<'_>, base: &Oid) -> Result<Baseline> {
    let services = input.services;
    if let Some(baseline) = known(services, base)? {
        return Ok(baseline);
    }
    let results = with_runner(services, Purpose::Base, base, input.sink, |runner| {
        measure(services, runner, base, &input.evidence("before/base"))
    })?;
    // With no tests counted, none would be missed. A repair is there to mend the base, though.
    if input.progress.mending.is_none() {
        refuse_failed_setup(services, &results)?;
    }
    baselines::keep(services.layout(), services.settings(), base, &results)
}

/// Measures `base`, and checks that the environment works and that the tests read the tree that
/// they run on. A red base is no error: the answer holds its findings.
pub(crate) fn survey(services: &Services, base: &Oid, sink: &ProgressSink<'_>) -> Result<Baseline> {
    let results = with_runner(services, Purpose::Base, base, sink, |runner| {
        let results = measure(services, runner, base, EVIDENCE)?;
        refuse_broken_environment(services, &results)?;
        // Without git there is no other tree to read.
        if services.settings().check_isolation && services.git.is_some() {
            refuse_leaky_checks(services, runner, base, &results)?;
        }
        Ok(results)
    })?;
    baselines::keep(services.layout(), services.settings(), base, &results)
}

/// Hands `work` a runner that is for no goal.
pub(super) fn with_runner<T>(
    services: &Services,
    purpose: Purpose,
    base: &Oid,
    sink: &ProgressSink<'_>,
    work: impl FnOnce(&mut dyn CheckRunner) -> Result<T>,
) -> Result<T> {
    let owner = Owner {
        goal: &GoalId::nobody(),
        rules: &Rules::default(),
        sink,
    };
    work(&mut *services.workspace.runner(owner, purpose, base)?)
}

fn measure(
    services: &Services,
    runner: &mut dyn CheckRunner,
    base: &Oid,
    evidence: &str,
) -> Result<CheckResults> {
    let (tree, lines) = (
        services.workspace.tree_of(base)?,
        services.settings().lines_with([]),
    );
    Ok(CheckJob::new(&tree, &lines, evidence).run_on(runner)?)
}

pub(super) fn refuse_failed_setup(services: &Services, results: &CheckResults) -> Result<()> {
    match results.setup_failed() {
        true => refuse_broken_environment(services, results),
        false => Ok(()),
    }
}

fn refuse_broken_environment(services: &Services, results: &CheckResults) -> Result<()> {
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
    Err(Error::unusable(problem.with_advice(format!(
        "install what is missing, or set `setup` and `verify` in {}; they run from the top of a fresh checkout, which has only \
         committed files and those in `copy`. A check that does not exist yet belongs to the goal \
         that makes it",
        services.layout().shared("project.json")
    ))))
}

fn refuse_leaky_checks(
    services: &Services,
    runner: &mut dyn CheckRunner,
    base: &Oid,
    before: &CheckResults,
) -> Result<()> {
    let (workspace, tests) = (&services.workspace, services.settings().tests_with(&[]));
    let (tree, evidence) = (workspace.tree_of(base)?, format!("{EVIDENCE}/isolation"));
    let Some(line) =
        line_that_reads_elsewhere(workspace.trees(), runner, &tree, before, &tests, &evidence)?
    else {
        return Ok(());
    };
    let problem = Problem::new(format!(
        "`{line}` passes as many tests with the source files emptied, so it reads another tree than \
         the one that it runs in, and would pass broken work"
    ));
    Err(Error::unusable(problem.with_advice(
        "an editable install or an absolute path leads to your checkout: install the project in \
         `setup` (such as `pip install -e .` with a virtualenv active) or use relative paths. If \
         these tests rightly read no source, set \"checkIsolation\": false",
    )))
}
