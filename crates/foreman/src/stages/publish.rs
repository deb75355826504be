//! Pushing a commit, opening its pull request and waiting for the forge's checks.

use waypost_core::text::one_line;
use waypost_git::CommitId;

use super::services::{GitServices, StageInput, lost};
use crate::error::{OrHalt, Result};
use crate::forge::Proposal;
use crate::model::{Branch, Checkpoint, Evidence, Fault, Outcome, PullRequest, Reason};
use crate::view::proof;
use crate::workspace::git::{Remote, trailer};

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
        false => None,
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
        body: &proof::pull_request(input.goal, evidence),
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
