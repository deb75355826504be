//! Moving the base to a verified merge.

use waypost_git::CommitId;

use super::candidate::{Candidate, conflict};
use crate::error::OrHalt;
use crate::forge::{Landing, Merged};
use crate::model::{Branch, Checkpoint, Evidence, Fault, Outcome, Reason};
use crate::stages::publish::{pull_request, pushed_by_a_drive};
use crate::stages::services::{GitServices, StageInput};
use crate::workspace::git::Repository;

pub(in crate::stages) fn land(
    input: StageInput<'_>,
    git: &GitServices,
    [head, onto, commit]: [&CommitId; 3],
    branch: &Branch,
) -> OrHalt<Outcome> {
    let (Repository { user, base, .. }, pr) =
        (&*git.workspace.repository, pull_request(Some(branch))?);
    base.trust(commit);
    let candidate = Candidate::new(input, head, branch, &Evidence::default());
    if let Some(merged) = git.forge.merged_as(pr)? {
        candidate.has_landed_as(base, &merged)?;
        return Ok(
            match candidate.is_replaced_by(&git.workspace.repository, &merged) {
                true => Outcome::BaseMoved,
                false => Outcome::Landed(merged),
            },
        );
    }
    // A forge pins only the head, so the base is looked at again at the last moment.
    let must_not_land = input.others.must_not_land;
    if base.remote.is_some() || must_not_land {
        let tip = base.sync()?;
        if (tip != *onto || must_not_land) && !user.contains(&tip, commit)? {
            return Ok(Outcome::BaseMoved);
        }
    }
    let cause = match git.forge.merge(
        pr,
        &Landing {
            head,
            onto,
            commit,
            method: candidate.method,
            message: &candidate.message,
        },
    )? {
        Merged::As(merged) => {
            base.trust(&merged);
            candidate.has_landed_as(base, &merged)?;
            // The base has moved to the end of the batch, which is another goal's commit.
            return Ok(Outcome::Landed(
                branch
                    .batch
                    .as_ref()
                    .map_or(merged, |batch| batch.own.clone()),
            ));
        }
        Merged::BaseMoved => return Ok(Outcome::BaseMoved),
        Merged::Behind => return Ok(conflict(onto, Vec::new())),
        Merged::RemovedFromQueue(names) => {
            let faults = vec![Fault::ForgeQueue { names }];
            return Ok(Outcome::rejected(
                Checkpoint::Merge,
                &candidate.work,
                faults,
            ));
        }
        Merged::Waiting(cause) => cause,
        // Another drive had the goal meanwhile, so this work goes through its push again.
        Merged::HeadMoved if pushed_by_a_drive(input, git, &branch.name, head)?.is_some() => {
            return Ok(Outcome::Changed);
        }
        Merged::HeadMoved => format!(
            "someone else pushed to `{}`; only {} is verified and approved, so set the branch back to it",
            branch.name,
            head.short()
        ),
    };
    Err(Reason::Waiting.because(cause).into())
}
