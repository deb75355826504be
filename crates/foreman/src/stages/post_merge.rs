//! The last check of a goal: the base itself, with the work on it.

use waypost_git::{CommitId, Oid, TreeId};
use waypost_verify::EvidenceFolder;
use waypost_verify::check::{CheckJob, CheckResults, Lines, Origin};

use super::services::{GitServices, StageInput};
use super::{Replacement, baseline};
use crate::error::OrHalt;
use crate::model::{Branch, Checkpoint, Evidence, Fault, Outcome};
use crate::store::Layout;
use crate::store::baselines::BaselineFile;
use crate::workspace::Purpose;
use crate::workspace::git::{Repository, trailer};

pub(super) fn prove(
    input: StageInput<'_>,
    git: &GitServices,
    commit: &CommitId,
    branch: Option<&Branch>,
    evidence: &mut Evidence,
) -> OrHalt<Outcome> {
    let (services, goal) = (input.services, input.goal);
    let settings = input.services.settings();
    let repository @ Repository { user, base, .. } = &*git.workspace.repository;
    base.trust(commit);
    let tip = base.sync()?;
    let tree = repository.tree_of(&tip)?;
    // The user may have rebased the base, which keeps the trailer but not the commit.
    if !user.contains(&tip, commit)?
        && !trailer::landed(user, &tip)?
            .iter()
            .any(|(mark, _)| mark == goal.mark())
    {
        return Ok(Outcome::rejected(
            Checkpoint::PostMerge,
            &tree,
            vec![Fault::NotOnBase],
        ));
    }
    let all = settings.lines_with(&goal.verify);
    let unproven = all
        .clone()
        .only(|line| !has_receipt(services.layout(), evidence, line, &tree));
    let was_verified = branch
        .and_then(|it| it.integrated.as_ref())
        .is_some_and(|(_, verified)| *verified == tree);
    // A forge makes a commit of its own, which the next goal starts from.
    if let Some((merge, _)) = branch
        .and_then(|it| it.integrated.as_ref())
        .filter(|(merge, _)| was_verified && *merge != tip)
    {
        BaselineFile::of_project(services.layout(), settings, merge)
            .copy_to(&BaselineFile::of_project(services.layout(), settings, &tip))?;
    }
    if was_verified && !unproven.has_checks() && settings.post_merge.is_empty() {
        return Ok(Outcome::Proven);
    }
    let replacement = match &input.others.successors {
        Some(successors) => successors.on(&git.workspace, &tip)?,
        None => Replacement::None,
    };
    if let Replacement::Landed = replacement {
        return Ok(Outcome::Proven);
    }
    // What was red on the verified merge may stay so. Of another clone's merge nothing is known.
    let verified = branch.and_then(|it| it.integrated.as_ref());
    let old = match (verified, branch) {
        (Some((merge, _)), Some(branch)) => {
            baseline::of_project(input, merge)?.and(baseline::of_goal(input, &branch.fork)?)
        }
        _ => baseline::of_project(input, &tip)?,
    };
    let mut checkout = git
        .workspace
        .checkouts
        .take(input.sink, Purpose::PostMerge, &tip)?;
    // What is left to run may need what the other lines build.
    let lines = if checkout.has_output_of(&tree) {
        unproven
    } else {
        all
    }
    .and(Origin::Other, &settings.post_merge);
    let folder = input.evidence(format_args!("post-merge-{}", input.progress.round + 1));
    let results = CheckJob::new(&tree, &lines, &folder)
        .expecting(&goal.deliverables)
        .run_on(&mut input.excusing(&mut checkout, &old))?;
    match replacement {
        Replacement::Claimed(claim) if !results.findings().is_empty() => Err(claim.hold().into()),
        _ => Ok(conclude(&results, Checkpoint::PostMerge, &tree, evidence)),
    }
}

pub(super) fn clean_up(input: StageInput<'_>, branch: Option<&Branch>) -> OrHalt<Outcome> {
    branch
        .iter()
        .try_for_each(|branch| input.services.workspace.retire(input.owner(), branch))?;
    Ok(Outcome::CleanedUp)
}

/// Without git: passes the work, if it is still what was verified and approved.
pub(super) fn accept(
    input: StageInput<'_>,
    head: &Oid,
    branch: &mut Branch,
    evidence: &mut Evidence,
) -> OrHalt<Outcome> {
    let workspace = &input.services.workspace;
    let mut copy = workspace.open(input.owner(), branch)?;
    let tree = copy.tree()?;
    if !workspace.is_same_work(&branch.tree_at(head), &tree)? {
        return Ok(input.edited());
    }
    let lines = Lines::default().and(Origin::Other, &input.services.settings().post_merge);
    let results = CheckJob::new(&tree, &lines, &input.evidence("post-merge")).run_on(&mut copy)?;
    Ok(conclude(&results, Checkpoint::Checks, &tree, evidence))
}

fn conclude(
    results: &CheckResults,
    at: Checkpoint,
    tree: &TreeId,
    evidence: &mut Evidence,
) -> Outcome {
    evidence.note(results.runs(), &results.flaky);
    match Fault::all(results.findings()) {
        faults if faults.is_empty() => Outcome::Proven,
        faults => Outcome::rejected(at, tree, faults),
    }
}

/// Whether `line` passed in a clean checkout of this very tree, and its receipt is intact.
fn has_receipt(layout: &Layout, evidence: &Evidence, line: &str, tree: &TreeId) -> bool {
    let mut runs = evidence.checks.iter().filter(|run| {
        run.command == line && run.in_clean_checkout && run.passed() && run.judged_tree() == tree
    });
    runs.any(|run| {
        EvidenceFolder::in_folder(layout.evidence(&run.folder))
            .inspect(&run.id, line, run.tree.as_ref())
            .is_proof()
    })
}
