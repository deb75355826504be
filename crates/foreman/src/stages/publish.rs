//! Pushing a commit, opening its pull request and waiting for the forge's checks.

use waypost_core::text::one_line;
use waypost_git::CommitId;

use super::services::{GitServices, StageInput, lost};
use crate::error::{OrHalt, Result};
use crate::forge::{Fate, Proposal, Work};
use crate::model::{Branch, Checkpoint, Evidence, Fault, Outcome, PullRequest, Reason, Stage};
use crate::view::proof;
use crate::workspace::git::{Landings, Remote, notes, trailer};

/// Asks what people have done on the forge, before a stage that would act against it. A closed pull
/// request holds the goal. There is an outcome if the stage is needless.
pub(super) fn heed_forge(
    input: StageInput<'_>,
    git: &GitServices,
    branch: Option<&mut Branch>,
    distrusted: &mut Vec<CommitId>,
) -> OrHalt<Option<Outcome>> {
    let (StageInput { goal, progress, .. }, repository) = (input, &git.workspace.repository);
    let fate = |branch: &str, pr: Option<&PullRequest>| {
        git.forge.fate(&Work {
            branch,
            base: &repository.base.branch,
            mark: Some(goal.mark()),
            pr,
        })
    };
    let control = &input.services.settings().version_control;
    // The commit as which the forge has merged `branch`, once it is marked as this goal's.
    let merged_as = |branch: &str| {
        let Fate::Merged(_, commit) = fate(branch, None)? else {
            return OrHalt::Ok(None);
        };
        let message = trailer::message(goal, control);
        let is_own =
            !distrusted.contains(&commit) && notes::add(&repository.base, &commit, &message, None)?;
        Ok(is_own.then_some(commit))
    };
    match (&progress.stage, branch) {
        // Another clone may have taken it that far.
        (Stage::Pending, None) if progress.round == 0 && !goal.human_only => {
            if let Some(commit) = merged_as(&control.branch_of(&goal.id, 0))? {
                return found_on_base(input, git, commit, distrusted).map(Some);
            }
        }
        // Or further than this clone has. A merge queue drops the trailer, so only the forge knows.
        (Stage::Proposing { head }, Some(branch))
            if repository
                .base
                .remote
                .as_ref()
                .is_some_and(|it| it.is_hosted)
                && progress.mending.is_none()
                && let Some(commit) = merged_as(&branch.name)?
                && !repository.holds_work(&commit, head)? =>
        {
            return Ok(Some(Outcome::LandedElsewhere(commit)));
        }
        (stage, Some(branch)) if *stage == Stage::Implementing || stage.head().is_some() => {
            if let Some(known) = &branch.pr
                && let Fate::Open(pr) | Fate::Merged(pr, _) = fate(&branch.name, Some(known))?
            {
                // What is about to be replaced must not be merged meanwhile.
                if matches!(stage, Stage::Implementing | Stage::Pushing { .. }) {
                    git.forge.withdraw(&pr)?;
                }
                branch.pr = Some(pr);
            }
        }
        _ => {}
    }
    Ok(None)
}

/// The goal has landed as `commit`, which a person may have reverted since.
fn found_on_base(
    input: StageInput<'_>,
    git: &GitServices,
    commit: CommitId,
    distrusted: &mut Vec<CommitId>,
) -> OrHalt<Outcome> {
    let repository = &git.workspace.repository;
    repository.base.trust(&commit);
    let landings = Landings::read(&repository.user, &repository.base.sync()?)?;
    let mark = input.goal.mark();
    let last_round = landings.undone(trailer::stem(mark));
    let Some((_, revert)) = last_round.or(landings.undone_as(mark)) else {
        return Ok(Outcome::FoundOnBase(commit));
    };
    distrusted.push(commit);
    let how = format!("it was reverted in {}", revert.short());
    Ok(Outcome::Undone(Reason::Undone.because(how)))
}

pub(super) fn push(
    input: StageInput<'_>,
    git: &GitServices,
    head: &CommitId,
    branch: &mut Branch,
) -> OrHalt<Outcome> {
    let Some(Remote {
        name: remote, repo, ..
    }) = &git.workspace.repository.base.remote
    else {
        return Ok(Outcome::Pushed);
    };
    let name = &branch.name;
    let replacing = match input.services.settings().version_control.allow_force_push {
        true => repo.remote_tip(remote, name)?,
        false => pushed_by_a_drive(input, git, name, branch.pushed.as_ref().unwrap_or(head))?,
    };
    if let Some(refusal) = repo.push(remote, name, head, replacing.as_ref())? {
        return Err(Reason::Unavailable
            .because(format_args!(
                "`{remote}` refused the push of `{name}`: {refusal}"
            ))
            .into());
    }
    branch.pushed = Some(head.clone());
    Ok(Outcome::Pushed)
}

/// The tip of the remote's branch `name`, if that is not `own`, and a drive has pushed it.
pub(super) fn pushed_by_a_drive(
    input: StageInput<'_>,
    git: &GitServices,
    name: &str,
    own: &CommitId,
) -> Result<Option<CommitId>> {
    let is_another = |it: &CommitId| it != own && Some(it) != input.progress.stage.head();
    let pushed = &input.others.pushed_by_drives;
    Ok(match &git.workspace.repository.base.remote {
        Some(remote) if pushed.iter().any(is_another) => {
            let tip = remote.repo.remote_tip(&remote.name, name)?;
            tip.filter(|it| is_another(it) && pushed.contains(it))
        }
        _ => None,
    })
}

pub(super) fn propose(
    input: StageInput<'_>,
    git: &GitServices,
    head: &CommitId,
    evidence: &Evidence,
    branch: &mut Branch,
) -> OrHalt<Outcome> {
    let message = trailer::message(input.goal, &input.services.settings().version_control);
    branch.pr = Some(git.forge.propose(&Proposal {
        branch: &branch.name,
        base: &git.workspace.repository.base.branch,
        head,
        title: &one_line(message.lines().next().unwrap_or_default(), 200),
        body: &trailer::sealed(&proof::pull_request(input.goal, evidence), input.goal),
    })?);
    Ok(Outcome::Proposed)
}

pub(super) fn await_forge(
    input: StageInput<'_>,
    git: &GitServices,
    head: &CommitId,
    branch: &Branch,
) -> OrHalt<Outcome> {
    let pr = pull_request(Some(branch))?;
    let names = input.sink.waiting(|| git.forge.failed_checks(pr, head))?;
    Ok(match names.is_empty() {
        true => Outcome::ForgePassed,
        false => Outcome::rejected(
            Checkpoint::Review,
            &branch.tree_at(head),
            vec![Fault::ForgeChecks { names }],
        ),
    })
}

pub(super) fn pull_request(branch: Option<&Branch>) -> Result<&PullRequest> {
    let pr = branch.and_then(|branch| branch.pr.as_ref());
    pr.ok_or_else(|| lost("the state names no pull request for this goal"))
}
