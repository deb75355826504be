//! Committing files of the user's checkout, because they asked for it: the one exception to "no
//! work happens on the base".

use waypost_git::{Advance, Oid, TreeId};

use crate::error::{Error, OrHalt, Result};
use crate::forge::OwnCommit;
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
        None if checkout.current_branch()?.as_ref() != Some(&base.branch) => {
            let (repository, tree) = (
                &git.workspace.repository,
                TreeId::new(checkout.tree_with_files(&tip, paths)?),
            );
            let commit =
                repository.write_commit(&repository.user, &tree, &[&tip], message, None)?;
            base.trust(&commit);
            match base.advance(&tip, &commit)? {
                Advance::Done => Ok(commit),
                Advance::Moved => Err(Reason::Waiting.because("the base has just moved").into()),
                Advance::Obstructed(cause) | Advance::CutShort(cause) => {
                    Err(Reason::Waiting.because(cause).into())
                }
            }
        }
        None => match checkout.commit_only(paths, message)? {
            Some(refusal) => Err(Reason::Waiting.because(refusal).into()),
            None => Ok(base.tip()?),
        },
    };
    committed.map(Some).map_err(|halt| {
        halt.into_error(
            "the records are written but not committed",
            "remove that cause and run the same command, or commit the records yourself",
        )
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
    let body = "Only the project's records change: what passed, and its evidence.";
    OwnCommit {
        branch: &branch,
        onto: &onto,
        head: &head,
        message,
        body,
    }
    .land_through(&*git.forge, base, remote)
}
