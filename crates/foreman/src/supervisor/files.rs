//! Committing files of the user's checkout, on their say-so: the one exception to "no work
//! happens on the base".

use waypost_git::Oid;

use super::Shift;
use crate::agent::ReviewVerdict;
use crate::base::Remote;
use crate::config::MergeMethod;
use crate::effects::Halt;
use crate::engine::Git;
use crate::forge::{Landing, Merged, Proposal};
use crate::machine::Reason;
use crate::{Error, Result};

impl Shift<'_> {
    /// Commits `paths`, as they are in the user's checkout, to the base, and nothing else. With a
    /// remote they land through a pull request, so that the local base never diverges. Returns
    /// the commit, or none where the base already has them so.
    pub fn commit_files(&mut self, paths: &[String], message: &str) -> Result<Option<Oid>> {
        self.foreman.refuse_agents()?;
        let git = self.engine.git().ok_or_else(|| {
            Error::refused(
                "there is no git repository to commit to",
                "leave the files as they are",
            )
        })?;
        let checkout = git.base.checkout();
        let tip = git.base.tip()?;
        if paths.is_empty() || checkout.tree_with_files(&tip, paths)? == checkout.tree_of(&tip)? {
            return Ok(None);
        }
        let prefix = &self.engine.settings.version_control.branch_prefix;
        let committed = match &git.base.remote {
            Some(remote) => propose(git, remote, &format!("{prefix}records"), paths, message),
            None => match checkout.commit_only(paths, message)? {
                Some(refusal) => Err(Reason::Waiting.because(refusal).into()),
                None => Ok(git.base.tip()?),
            },
        };
        committed.map(Some).map_err(|halt| match halt {
            Halt::Interrupted => Error::Interrupted,
            Halt::Hold(hold) => Error::refused(
                format!("the records are written but not committed: {}", hold.detail),
                "see to that, then run the same command",
            ),
        })
    }
}

fn propose(
    git: &Git,
    remote: &Remote,
    stem: &str,
    paths: &[String],
    message: &str,
) -> std::result::Result<Oid, Halt> {
    let onto = git.base.sync()?;
    let tree = git.repo.tree_with_files(&onto, paths)?;
    // Named for its content, so that a repeat finds the same branch and pull request.
    let branch = format!("{stem}-{}-{}", onto.short(), tree.short());
    let head = match remote.repo.fetch(&remote.name, &branch)? {
        Some(pushed) if git.repo.tree_of(&pushed)? == tree => pushed,
        _ => git
            .repo
            .write_commit(&tree, &[&onto], message, None, git.signs_commits()?)?,
    };
    if let Some(refusal) = remote.repo.push(&remote.name, &branch, &head, None)? {
        return Err(Reason::Unavailable.because(refusal).into());
    }
    let body = "Only the project's records change: what passed, and its evidence.";
    let pr = git.forge.propose(&Proposal {
        branch: &branch,
        base: &git.base.branch,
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
    git.base
        .checkout()
        .stage_foregone(&git.base.branch, &onto, &head)?;
    let landing = Landing {
        head: &head,
        onto: &onto,
        commit: &head,
        method: MergeMethod::Squash,
        message,
    };
    match git.forge.merge(&pr, &landing)? {
        Merged::As(commit) => {
            git.base.sync()?;
            remote
                .repo
                .delete_remote_branch(&remote.name, &branch, &head)?;
            Ok(commit)
        }
        Merged::Waiting(cause) => Err(waits(&cause)),
        _ => Err(waits("the base or the branch has moved")),
    }
}
