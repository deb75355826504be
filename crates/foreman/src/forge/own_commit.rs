//! Landing a commit that the foreman made and that is no goal's: the records, or a revert.

use waypost_agent::ReviewVerdict;
use waypost_git::Oid;

use super::{Forge, Landing, Merged, Proposal, Work};
use crate::config::MergeMethod;
use crate::error::{Halt, OrHalt};
use crate::model::Reason;
use crate::workspace::git::{Base, Remote};

pub(crate) struct OwnCommit<'a> {
    /// The branch of its pull request.
    pub(crate) branch: &'a str,
    pub(crate) onto: &'a Oid,
    pub(crate) head: &'a Oid,
    /// The same change on an older base, which the branch holds now.
    pub(crate) replaces: Option<&'a Oid>,
    pub(crate) message: &'a str,
    /// What its pull request says.
    pub(crate) body: &'a str,
}

impl OwnCommit<'_> {
    pub(crate) fn landing(&self) -> Landing<'_> {
        Landing {
            head: self.head,
            onto: self.onto,
            commit: self.head,
            method: MergeMethod::Squash,
            message: self.message,
        }
    }

    /// Through a pull request, so that the local base never diverges from the remote one.
    pub(crate) fn land_through(
        &self,
        forge: &dyn Forge,
        base: &Base,
        Remote {
            name,
            repo,
            is_hosted,
        }: &Remote,
    ) -> OrHalt<Oid> {
        let Self {
            branch,
            onto,
            head,
            replaces,
            message,
            body,
        } = *self;
        // Asked first: a closed pull request cannot be reopened once its branch is rewritten.
        forge.fate(&Work {
            branch,
            base: &base.branch,
            mark: None,
            pr: None,
        })?;
        // The local forge pushes the base itself.
        if *is_hosted && let Some(refusal) = repo.push(name, branch, head, replaces)? {
            return Err(Reason::Unavailable.because(refusal).into());
        }
        let title = message.lines().next().unwrap_or_default();
        let pr = forge.propose(&Proposal {
            branch,
            base: &base.branch,
            head,
            title,
            body,
        })?;
        forge.review(&pr, head, ReviewVerdict::Approve, body)?;
        let waits = |cause: &str| {
            Halt::from(
                Reason::Waiting
                    .because(format_args!("the pull request {} is open: {cause}", pr.url)),
            )
        };
        if !forge.failed_checks(&pr, head)?.is_empty() {
            return Err(waits("the forge's checks did not pass"));
        }
        base.checkout().stage_foregone(&base.branch, onto, head)?;
        match forge.merge(&pr, &self.landing())? {
            Merged::As(commit) => {
                base.trust(&commit);
                base.sync()?;
                if *is_hosted {
                    repo.delete_remote_branch(name, branch, head)?;
                }
                Ok(commit)
            }
            Merged::Waiting(cause) => Err(waits(&cause)),
            Merged::RemovedFromQueue(_) => Err(waits("the merge queue's checks did not pass")),
            _ => Err(waits("the base or the branch has moved")),
        }
    }
}
