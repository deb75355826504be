//! Committing files of the user's checkout, because they asked for it: the one exception to "no
//! work happens on the base".

use waypost_core::text::sha256;
use waypost_git::{Advance, Oid, TreeId};

use crate::error::{Error, OrHalt, Result};
use crate::forge::OwnCommit;
use crate::model::Reason;
use crate::stages::{GitServices, Services};
use crate::workspace::git::{Remote, Repository};

/// How often others may move the remote's base first.
const TRIES: u32 = 20;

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
        Some(remote) => publish(git, remote, &format!("{prefix}records"), paths, message),
        None if checkout.current_branch()?.as_ref() != Some(&base.branch) => {
            let (repository, tree) = (
                &git.workspace.repository,
                TreeId::new(checkout.tree_with_files(&tip, paths)?),
            );
            let commit =
                repository.write_commit(&repository.user, &tree, &[&tip], message, None)?;
            base.trust(&commit);
            match base.advance(&tip, &commit)? {
                Advance::Done => Ok(Some(commit)),
                Advance::Moved => Err(Reason::Waiting.because("the base has just moved").into()),
                Advance::Obstructed(cause) | Advance::CutShort(cause) => {
                    Err(Reason::Waiting.because(cause).into())
                }
            }
        }
        None => {
            let _alone = base.alone()?;
            match checkout.commit_only(paths, message)? {
                Some(refusal) => Err(Reason::Waiting.because(refusal).into()),
                None => Ok(Some(base.tip()?)),
            }
        }
    };
    committed.map_err(|halt| {
        halt.into_error(
            "the records are written but not committed",
            "remove that cause and run the same command, or commit the records yourself",
        )
    })
}

/// Each time that the base is fetched, the files are made again on what it brings. So a push that
/// loses a race is repeated with the winner's results in it.
fn publish(
    git: &GitServices,
    remote: &Remote,
    stem: &str,
    paths: &[String],
    message: &str,
) -> OrHalt<Option<Oid>> {
    let base = &git.workspace.repository.base;
    let mut onto = base.sync()?;
    for _ in 0..TRIES {
        let proposed = propose(git, remote, &onto, stem, paths, message);
        if proposed.is_ok() || std::mem::replace(&mut onto, base.sync()?) == onto {
            return proposed;
        }
    }
    Err(Reason::Waiting.because("the base keeps moving").into())
}

fn propose(
    git: &GitServices,
    remote: &Remote,
    onto: &Oid,
    stem: &str,
    paths: &[String],
    message: &str,
) -> OrHalt<Option<Oid>> {
    let repository @ Repository { user, base, .. } = &*git.workspace.repository;
    let tree = user.tree_with_files(onto, paths)?;
    if tree == user.tree_of(onto)? {
        return Ok(None);
    }
    // Named for the records alone, so that a repeat finds the same pull request on a newer base too.
    let mut content = String::new();
    for path in paths {
        let blob = user.blob_at(&tree, path)?;
        content += &format!("{path} {}\n", blob.as_ref().map_or("", Oid::as_str));
    }
    let branch = format!("{stem}-{:.12}", sha256(content));
    let pushed = match remote.is_hosted {
        true => remote.repo.fetch(&remote.name, &branch)?,
        false => None,
    };
    let head = match &pushed {
        Some(pushed) if user.tree_of(pushed)? == tree => pushed.clone(),
        _ => repository.write_commit(user, &TreeId::new(tree.clone()), &[onto], message, None)?,
    };
    // What someone else has added to the branch is not overwritten.
    let replaces = match &pushed {
        Some(pushed) if let Some(parent) = user.resolve(&format!("{pushed}^"))? => {
            let is_own = user.contains(onto, &parent)?
                && user.tree_with_files(&parent, paths)? == user.tree_of(pushed)?;
            is_own.then_some(pushed)
        }
        _ => None,
    };
    let body = "Only the project's records change: what passed, and its evidence.";
    OwnCommit {
        branch: &branch,
        onto,
        head: &head,
        replaces,
        message,
        body,
    }
    .land_through(&*git.forge, base, remote)
    .map(Some)
}
