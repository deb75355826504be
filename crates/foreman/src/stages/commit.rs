//! Committing verified work, with the user's hooks, and putting it in the user's repository.

use waypost_git::private::Hooked;
use waypost_git::{CommitId, Declined, TreeId};

use super::authored;
use super::services::{GitServices, StageInput};
use crate::error::OrHalt;
use crate::model::{Branch, Checkpoint, Fault, Outcome, Reason, Testing};
use crate::workspace::Workspace;
use crate::workspace::git::{GoalBranch, trailer};

pub(super) fn commit(
    input: StageInput<'_>,
    git: &GitServices,
    tree: &TreeId,
    branch: &mut Branch,
    testing: &mut Testing,
) -> OrHalt<Outcome> {
    let workspace = &git.workspace;
    let mut copy = workspace.open(input.owner(), branch)?;
    let mut work = workspace.branch_in(&mut copy, branch)?;
    if !work.holds(tree)? {
        return Ok(Outcome::Changed);
    } else if let Some(commit) = work.commit_of(tree)? {
        return deliver(&mut work, commit);
    }

    let message = trailer::message(input.goal, &input.services.settings().version_control);
    let ask = |tree| {
        let evidence = input.evidence("hooks");
        workspace
            .checkouts
            .here
            .ask_hooks(input.sink, branch, tree, &message, &evidence)
    };
    let (hooked, message) = match ask(tree)? {
        None => (None, message),
        Some(Hooked::Accepted(commit)) => (Some(TreeId::new(commit.tree)), commit.message),
        Some(Hooked::RefusedFiles(refusal)) => {
            if let Some(line) = missing_program(&refusal)
                && let Some(Hooked::RefusedFiles(on_base)) = ask(&copy.fork)?
                && missing_program(&on_base) == Some(line)
            {
                return Err(Reason::Unavailable.because(format_args!(
                    "a git hook cannot run in a fresh checkout; install what it needs in `setup`, or \
                     name it in `copy`: {line}"
                )).into());
            }
            branch.must_squash = true;
            let hook = Fault::Hook {
                status: refusal.status,
                output: refusal.said,
            };
            return Ok(Outcome::rejected(Checkpoint::Checks, tree, vec![hook]));
        }
        Some(Hooked::RefusedMessage(refusal)) => {
            return Err(Reason::Unavailable.because(format_args!(
                "a git hook refuses the commit message `{}`; set `versionControl.commitMessage` to \
                 one that it accepts: {refusal}",
                message.lines().next().unwrap_or_default(),
            )).into());
        }
    };
    let mended = workspace
        .trees()
        .changes(tree, hooked.as_ref().unwrap_or(tree))?;
    if let Some(change) = mended.iter().find(|it| !input.rules.allows(&it.path)) {
        return Err(Reason::Unavailable.because(format_args!(
            "a git hook changes `{}`, which this goal may not change; add it to the goal's paths",
            change.path
        )).into());
    }
    // Hooks take time, in which someone may have edited the files.
    if let Some(hooked) = &hooked
        && !copy.adopt(tree, hooked)?
    {
        return Ok(Outcome::Changed);
    }
    authored::follow_edits(input, &mut copy, &mended, &mut testing.tests)?;
    let changed = hooked.filter(|hooked| hooked != tree);
    branch.must_squash |= changed.is_some();
    let mut work = workspace.branch_in(&mut copy, branch)?;
    let commit = work.commit(input.goal, changed.as_ref().unwrap_or(tree), message)?;
    if changed.is_some() {
        return Ok(Outcome::Changed);
    }
    deliver(&mut work, commit)
}

/// The line in which a shell says that it could not start a program. git hides the hook's status.
fn missing_program(refusal: &Declined) -> Option<&str> {
    let endings = [": not found", ": command not found"];
    let is_of_env =
        |line: &str| line.contains("env: ") && line.ends_with("No such file or directory");
    let mut lines = refusal.said.lines();
    lines.find(|line| is_of_env(line) || endings.iter().any(|ending| line.ends_with(ending)))
}

fn deliver(work: &mut GoalBranch<'_, '_>, commit: CommitId) -> OrHalt<Outcome> {
    Ok(if work.deliver(&commit)? {
        Outcome::Committed(commit)
    } else {
        Outcome::Changed
    })
}
