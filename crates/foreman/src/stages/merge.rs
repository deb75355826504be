//! Verifying the merge in a clean checkout, and only then moving the base to it.

use waypost_git::{Commit, CommitId, Merge, TreeId};
use waypost_verify::check::{CheckJob, Origin};

use super::baseline;
use super::publish::pull_request;
use super::services::{GitServices, StageInput};
use crate::config::{Goal, MergeMethod};
use crate::error::{OrHalt, Result};
use crate::forge::{Landing, Merged};
use crate::model::{Branch, Checkpoint, Evidence, Fault, Outcome, Reason, Rejection};
use crate::store::baselines::BaselineFile;
use crate::workspace::git::{Repository, trailer};
use crate::workspace::{Purpose, Workspace};

pub(super) fn integrate(
    input: StageInput<'_>,
    git: &GitServices,
    head: &CommitId,
    turn: u32,
    branch: &mut Branch,
    evidence: &mut Evidence,
    unapproved: &mut Vec<CommitId>,
) -> OrHalt<Outcome> {
    let (services, goal) = (input.services, input.goal);
    let workspace = &git.workspace;
    let (Repository { user, base, .. }, work) = (&*workspace.repository, branch.tree_at(head));
    let onto = base.sync()?;
    let has_base_moved = onto != branch.fork;
    if has_base_moved && let Some(commit) = merged_by_another(git, head, &onto, branch)? {
        return Ok(Outcome::FoundOnBase(commit));
    }
    let mut copy = workspace.open(input.owner(), branch)?;
    workspace
        .branch_in(&mut copy, branch)?
        .refuse_unapproved(&onto, unapproved)?;
    let tree = match has_base_moved {
        false => work.clone(),
        true if !user.contains(&onto, &branch.fork)? => return Ok(Outcome::Changed),
        true => match user.merge(&onto, head)? {
            Merge::Clean(tree) => TreeId::new(tree),
            Merge::Conflict(paths) => return Ok(conflict(&onto, paths)),
        },
    };
    let commit = write_merge(input, &workspace.repository, branch, head, &onto, &tree)?;

    let old = baseline::of_project(input, &onto)?.and(baseline::of_goal(input, &branch.fork)?);
    // Where the base has not moved, the verifier has just asked the earlier goals about this tree.
    let (earlier, onto_tree) = (&input.others.earlier, workspace.tree_of(&onto)?);
    let changes = has_base_moved
        .then(|| workspace.trees().changes(&onto_tree, &tree))
        .transpose()?;
    let at_risk = changes.iter().flat_map(|changes| earlier.at_risk(changes));
    let lines = services
        .settings()
        .lines_with(&goal.verify)
        .and(Origin::Earlier, at_risk);
    let folder = input.evidence(format_args!("merge-{turn}"));
    let job = CheckJob::new(&tree, &lines, &folder).expecting(&goal.deliverables);
    let mut checkout = workspace
        .checkouts
        .take(input.sink, Purpose::Base, &onto)?
        .at(&commit);
    let mut runner = input.excusing(&mut checkout, &old);
    let mut results = job.run_on(&mut runner)?;
    let broken = earlier.broken(&mut runner, job, &onto_tree, &mut results)?;
    drop(checkout);
    results.lines.retain(|line| line.origin != Origin::Earlier);
    // An approval names a commit: any work since then voids it, even work made during the checks.
    if !workspace.branch_in(&mut copy, branch)?.holds(&work)? {
        return Ok(input.edited());
    }
    evidence.note(results.runs(), &results.flaky);
    let findings = [results.findings(), broken].concat();
    if !findings.is_empty() {
        return Ok(Outcome::rejected(
            Checkpoint::Merge,
            &tree,
            Fault::all(findings),
        ));
    }
    BaselineFile::of_project(services.layout(), services.settings(), &commit).keep(&results)?;
    branch.integrated = Some((commit.clone(), tree));
    Ok(Outcome::Integrated { onto, commit })
}

pub(super) fn land(
    input: StageInput<'_>,
    git: &GitServices,
    [head, onto, commit]: [&CommitId; 3],
    branch: &Branch,
) -> OrHalt<Outcome> {
    let (Repository { user, base, .. }, pr) =
        (&*git.workspace.repository, pull_request(Some(branch))?);
    base.trust(commit);
    if let Some(merged) = git.forge.merged_as(pr)? {
        return Ok(Outcome::Landed(merged));
    }
    // A forge pins only the head, so the base is looked at again at the last moment.
    let must_not_land = input.others.must_not_land;
    if base.remote.is_some() || must_not_land {
        let tip = base.sync()?;
        if (tip != *onto || must_not_land) && !user.contains(&tip, commit)? {
            return Ok(Outcome::BaseMoved);
        }
    }
    let method = method(input, branch);
    let cause = match git.forge.merge(
        pr,
        &Landing {
            head,
            onto,
            commit,
            method,
            message: &message(input, branch),
        },
    )? {
        Merged::As(merged) => {
            base.trust(&merged);
            return Ok(Outcome::Landed(merged));
        }
        Merged::BaseMoved => return Ok(Outcome::BaseMoved),
        Merged::Behind => return Ok(conflict(onto, Vec::new())),
        Merged::Waiting(cause) => cause,
        Merged::HeadMoved => format!(
            "someone else pushed to `{}`; only {} is verified and approved, so set the branch back to it",
            branch.name,
            head.short()
        ),
    };
    Err(Reason::Waiting.because(cause).into())
}

/// The commit as which someone else merged this approved work.
fn merged_by_another(
    git: &GitServices,
    head: &CommitId,
    onto: &CommitId,
    branch: &Branch,
) -> OrHalt<Option<CommitId>> {
    if git.workspace.repository.user.contains(onto, head)? {
        return Ok(Some(head.clone()));
    }
    Ok(git.forge.merged_as(pull_request(Some(branch))?)?)
}

/// Only a squash leaves behind the commits that the user has taken off the base.
fn method(input: StageInput<'_>, branch: &Branch) -> MergeMethod {
    match branch.has_stale_history {
        true => MergeMethod::Squash,
        false => input.services.settings().version_control.merge_method,
    }
}

fn message(input: StageInput<'_>, branch: &Branch) -> String {
    match &branch.head {
        Some(head) => trailer::sealed(&head.message, input.goal),
        None => trailer::message(input.goal, &input.services.settings().version_control),
    }
}

/// The commit that the base would move to. Whatever the method, its tree is `tree`.
fn write_merge(
    input: StageInput<'_>,
    repository: &Repository,
    branch: &Branch,
    head: &CommitId,
    onto: &CommitId,
    tree: &TreeId,
) -> Result<CommitId> {
    let parents = match method(input, branch) {
        MergeMethod::Merge => vec![onto, head],
        MergeMethod::Rebase
            if let Some(tip) = replay(repository, input.goal, head, onto, tree)? =>
        {
            return Ok(tip);
        }
        MergeMethod::Squash | MergeMethod::Rebase => vec![onto],
    };
    repository.write_commit(
        &repository.user,
        tree,
        &parents,
        &message(input, branch),
        None,
    )
}

/// Writes the branch's commits again on `onto`. `None` where that does not give `tree`, as after
/// a conflict that was resolved in a merge commit.
fn replay(
    repository: &Repository,
    goal: &Goal,
    head: &CommitId,
    onto: &CommitId,
    tree: &TreeId,
) -> Result<Option<CommitId>> {
    let repo = &repository.user;
    let mut picks: Vec<(TreeId, Commit)> = Vec::new();
    let mut so_far = repository.tree_of(onto)?;
    for commit in repo.commits(head, &[onto])? {
        let [parent] = commit.parents.as_slice() else {
            return Ok(None);
        };
        // A stand-in with the commit's own parent makes the merge a cherry-pick.
        let stand_in = repo.write_commit(so_far.oid(), &[parent], "-", None, false)?;
        let Merge::Clean(picked) = repo.merge(&stand_in, &commit.id)? else {
            return Ok(None);
        };
        if picked != *so_far.oid() {
            so_far = TreeId::new(picked);
            picks.push((so_far.clone(), commit));
        }
    }
    if so_far != *tree || picks.is_empty() {
        return Ok(None);
    }
    let mut tip = onto.clone();
    for ((picked, commit), number) in picks.iter().zip(1..) {
        let message = match number == picks.len() {
            true => trailer::sealed(&commit.message, goal),
            false => trailer::without(&commit.message),
        };
        tip = repository.write_commit(repo, picked, &[&tip], &message, Some(commit))?;
    }
    Ok(Some(tip))
}

fn conflict(onto: &CommitId, paths: Vec<String>) -> Outcome {
    Outcome::Conflicted(Rejection {
        at: Checkpoint::Merge,
        tree: onto.clone(),
        faults: vec![Fault::Conflict { paths }],
    })
}
