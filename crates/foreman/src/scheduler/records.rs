//! Committing files of the user's checkout, because they asked for it: the one exception to "no
//! work happens on the base".

use waypost_agent::ReviewVerdict;
use waypost_git::{Oid, TreeId};

use crate::config::MergeMethod;
use crate::error::{Error, Halt, OrHalt, Result};
use crate::forge::{Landing, Merged, Proposal};
use crate::model::Reason;
use crate::stages::{GitServices, Services};
use crate::workspace::git::{Remote, Repository};

pub(super) fn commit(services: &Services, paths: &[String], message: &str) -> Result<Option<Oid>> {
    let no_git = || {
        Error::refused(
            "there is no git repository to commit to",
            "leave the files as they are",
        )
    };
    let git = services.git.as_ref().ok_or_else(no_git)?;
    let base = &git.workspace.repository.base;
    let (checkout, tip) = (base.checkout(), base.tip()?);
    if paths.is_empty() || checkout.tree_with_files(&tip, paths)? == checkout.tree_of(&tip)? {
        return Ok(None);
    }
    let prefix = &services.settings().version_control.branch_prefix;
    let committed = match &base.remote {
        Some(remote) => propose(git, remote, &format!("{prefix}records"), paths, message),
        None => match checkout.commit_only(paths, message)? {
            Some(refusal) => Err(Reason::Waiting.because(refusal).into()),
            None => Ok(base.tip()?),
        },
    };
    committed.map(Some).map_err(|halt| match halt {
        Halt::Interrupted => Error::Interrupted,
        Halt::Hold(hold) => Error::refused(
            format!("the records are written but not committed: {}", hold.detail),
            "remove that cause and run the same command, or commit the records yourself",
        ),
    })
}

fn propose(
    git: &GitServices,
    remote: &Remote,
    stem: &str,
    paths: &[String],
    message: &str,
) -> OrHalt<Oid> {
    let repository @ Repository { user, base, .. } = &*git.workspace.repository;
    let onto = base.sync()?;
    let tree = user.tree_with_files(&onto, paths)?;
    // Named for its content, so that a repeat finds the same branch and pull request.
    let branch = format!("{stem}-{}-{}", onto.short(), tree.short());
    let head = match remote.repo.fetch(&remote.name, &branch)? {
        Some(pushed) if user.tree_of(&pushed)? == tree => pushed,
        _ => repository.write_commit(user, &TreeId::new(tree.clone()), &[&onto], message, None)?,
    };
    if let Some(refusal) = remote.repo.push(&remote.name, &branch, &head, None)? {
        return Err(Reason::Unavailable.because(refusal).into());
    }
    let body = "Only the project's records change: what passed, and its evidence.";
    let pr = git.forge.propose(&Proposal {
        branch: &branch,
        base: &base.branch,
        head: &head,
        title: message,
        body,
    })?;
    git.forge.review(&pr, &head, ReviewVerdict::Approve, body)?;
    let waits = |cause: &str| {
        Halt::from(Reason::Waiting.because(format_args!(
            "their pull request, {}, is open: {cause}",
            pr.url
        )))
    };
    if !git.forge.failed_checks(&pr, &head)?.is_empty() {
        return Err(waits("the forge's checks did not pass"));
    }
    base.checkout().stage_foregone(&base.branch, &onto, &head)?;
    let landing = Landing {
        head: &head,
        onto: &onto,
        commit: &head,
        method: MergeMethod::Squash,
        message,
    };
    match git.forge.merge(&pr, &landing)? {
        Merged::As(commit) => {
            base.trust(&commit);
            base.sync()?;
            remote
                .repo
                .delete_remote_branch(&remote.name, &branch, &head)?;
            Ok(commit)
        }
        Merged::Waiting(cause) => Err(waits(&cause)),
        _ => Err(waits("the base or the branch has moved")),
    }
}
