//! Giving a goal its branch and working copy, or bringing them up to the base.

use waypost_verify::check::CheckJob;

use super::services::StageInput;
use super::{baseline, implement};
use crate::error::{OrHalt, Result};
use crate::model::{Branch, Outcome, Reason};
use crate::workspace::{Purpose, WorkingCopy};

pub(super) fn prepare(input: StageInput<'_>, branch: &mut Option<Branch>) -> OrHalt<Outcome> {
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
            warm_up(input, &mut copy, &branch)?;
            earlier.insert(branch)
        }
    };
    let mut copy = workspace.open(input.owner(), branch)?;
    if implement::has_unjudged_work(input, &mut copy)? {
        return Ok(Outcome::Unjudged);
    }
    workspace.catch_up(&mut copy, branch, &base)?;
    Ok(Outcome::Prepared)
}

/// Measures the base, and runs `setup` for the agent.
fn warm_up(input: StageInput<'_>, copy: &mut WorkingCopy<'_>, branch: &Branch) -> Result<()> {
    if !input.others.is_base_unknown {
        let base =
            baseline::of_project(input, &branch.fork)?.and(baseline::of_goal(input, &branch.fork)?);
        copy.notes.by_products.add(base.by_products);
        copy.save_notes()?;
    }
    let setup = input.services.settings().setup_lines();
    if !setup.is_empty() && !copy.is_set_up()? {
        // Held meanwhile, since `setup` may start a database like any check.
        let _runner =
            input
                .services
                .workspace
                .runner(input.owner(), Purpose::Work, &branch.fork)?;
        let tree = copy.tree()?;
        let results = copy.run_here(&CheckJob::new(
            &tree,
            &setup,
            &input.evidence("before/working-copy"),
        ))?;
        // A repair is there to mend the base.
        if input.progress.mending.is_none() {
            baseline::refuse_failed_setup(&results)?;
        }
    }
    Ok(())
}
