//! Giving a goal its branch and working copy, or bringing them up to the base.

use waypost_verify::check::{CheckJob, Origin};

use super::baseline;
use super::services::StageInput;
use crate::error::{OrHalt, Result};
use crate::model::{Branch, Evidence, Outcome, Reason};
use crate::workspace::{Purpose, WorkingCopy};

pub(super) fn prepare(
    input: StageInput<'_>,
    branch: &mut Option<Branch>,
    evidence: &mut Evidence,
) -> OrHalt<Outcome> {
    if input.goal.human_only {
        return Err(Reason::HumanOnly
            .because("only a person can do this")
            .into());
    }
    let (workspace, round) = (&input.services.workspace, input.progress.round);
    let base = workspace.base()?;
    let branch = match branch {
        Some(branch) if branch.round == round => branch,
        earlier => {
            earlier
                .iter()
                .try_for_each(|earlier| workspace.retire(input.owner(), earlier))?;
            let mut branch = workspace.start(input.owner(), round, &base)?;
            let mut copy = workspace.open(input.owner(), &mut branch)?;
            warm_up(input, &mut copy, &branch, evidence)?;
            earlier.insert(branch)
        }
    };
    let (fork, mut copy) = (branch.fork.clone(), workspace.open(input.owner(), branch)?);
    let caught_up = workspace.catch_up(&mut copy, branch, &base);
    evidence.forget_counts_if(branch.fork != fork);
    caught_up.map(|()| Outcome::Prepared)
}

/// Runs `setup` for the agent. Also tries the goal's own lines before any work: one that passes
/// now will prove nothing new.
fn warm_up(
    input: StageInput<'_>,
    copy: &mut WorkingCopy<'_>,
    branch: &Branch,
    evidence: &mut Evidence,
) -> Result<()> {
    let (services, goal) = (input.services, input.goal);
    copy.notes
        .by_products
        .add(baseline::of(input, &branch.fork)?.by_products);
    copy.save_notes()?;
    let setup = services.settings().setup_lines();
    let own = setup.clone().and(
        Origin::Other,
        goal.verify
            .iter()
            .filter(|_| input.progress.repair.is_none()),
    );
    if own.is_empty() {
        return Ok(());
    }
    // Held during `setup` too, which may start a database like any check.
    let mut runner = services
        .workspace
        .runner(input.owner(), Purpose::Work, &branch.fork)?;
    if own.has_checks() {
        let results =
            CheckJob::new(&copy.fork, &own, &input.evidence("before")).run_on(&mut *runner)?;
        baseline::refuse_failed_setup(services, &results)?;
        evidence.tests_before = results
            .runs()
            .map(|run| (run.command.clone(), run.tests_run()))
            .collect();
        let passed = results
            .lines
            .iter()
            .filter(|line| line.run.passed() && !line.summary.ran_no_test());
        evidence.passed_before = passed.map(|line| line.run.command.clone()).collect();
        copy.notes.by_products.add(results.by_products);
    }
    if !setup.is_empty() {
        let tree = copy.tree()?;
        copy.run_here(&CheckJob::new(
            &tree,
            &setup,
            &input.evidence("before/working-copy"),
        ))?;
    }
    copy.save_notes()
}
