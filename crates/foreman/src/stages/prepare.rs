//! Giving a goal its branch and working copy, or bringing them up to the base.

use waypost_verify::check::CheckJob;

use super::services::StageInput;
use super::{authored, baseline, implement, parent};
use crate::error::{OrHalt, Result};
use crate::model::{Branch, Evidence, Outcome, Reason, Testing};
use crate::workspace::{Purpose, WorkingCopy};

pub(super) fn prepare(
    input: StageInput<'_>,
    branch: &mut Option<Branch>,
    testing: &mut Testing,
    evidence: &mut Evidence,
) -> OrHalt<Outcome> {
    if input.goal.human_only {
        return Err(Reason::HumanOnly
            .because("only a person can do this")
            .into());
    }
    let (workspace, round) = (&input.services.workspace, input.progress.round);
    let base = workspace.base()?;
    let is_new = branch.as_ref().is_none_or(|it| it.round != round);
    let is_after_parts =
        input.goal.is_parent() && input.progress.attempts == 0 && input.progress.repair.is_none();
    if let Some(earlier) = branch.as_mut().filter(|_| is_new) {
        if is_after_parts {
            // None of it has landed, so all of it is kept.
            earlier.head = None;
        }
        workspace.retire(input.owner(), earlier)?;
    }
    if is_new && is_after_parts && input.tests.is_none() {
        *branch = None;
        return parent::judge_parts(input, &base, evidence);
    }
    let branch = match branch {
        Some(branch) if !is_new => branch,
        earlier => {
            let mut branch = workspace.start(input.owner(), round, &base)?;
            let mut copy = workspace.open(input.owner(), &mut branch)?;
            warm_up(input, &mut copy, &branch)?;
            earlier.insert(branch)
        }
    };
    let mut copy = workspace.open(input.owner(), branch)?;
    let to_tester = authored::need_for_tester(input, testing, branch)?;
    authored::follow_persons_edits(input, &mut copy, &mut testing.tests)?;
    if let Some(outcome) = to_tester {
        return Ok(outcome);
    }
    let input = StageInput {
        tests: input.tests.and(testing.tests.as_ref()),
        ..input
    };
    authored::lay(input, &mut copy, branch)?;
    match input.tests {
        Some(tests)
            if input.goal.persons_checks().is_empty()
                && input.progress.tests.accepted.as_ref() != Some(&tests.id) =>
        {
            return Ok(Outcome::TestsProposed(tests.id.clone()));
        }
        // Its tests are all that it may have left to land.
        Some(_) if is_after_parts && branch.head.is_none() => return Ok(Outcome::Unjudged),
        _ => {}
    }
    if implement::has_unjudged_work(input, &mut copy)? {
        return Ok(Outcome::Unjudged);
    }
    workspace.catch_up(&mut copy, branch, &base)?;
    Ok(Outcome::Prepared)
}

/// Measures the base, and runs `setup` for the agent.
fn warm_up(input: StageInput<'_>, copy: &mut WorkingCopy<'_>, branch: &Branch) -> Result<()> {
    if !input.others.is_base_unknown {
        let mut base = baseline::of_project(input, &branch.fork)?;
        // On workers, that waits for the job which checks the work.
        if !input.services.sends_checks() {
            base = base.and(baseline::of_goal(input, &branch.fork)?);
        }
        copy.notes.by_products.add(base.by_products);
        copy.save_notes()?;
    }
    let setup = input.services.settings().setup_lines();
    let is_for_here = !input.services.sends_out(&input.services.team.implementer);
    if is_for_here && !setup.is_empty() && !copy.is_set_up()? {
        // Held meanwhile, since `setup` may start a database like any check.
        let _runner =
            input
                .services
                .workspace
                .runner(input.owner(), Purpose::Setup, &branch.fork)?;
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
