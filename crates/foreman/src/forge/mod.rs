//! Where pull requests live, and who merges them.

mod address;
mod api;
mod connect;
mod earlier;
#[cfg(feature = "gitea")]
mod gitea;
mod github;
#[cfg(feature = "gitea")]
mod http;
mod issues;
mod local;
mod own_commit;
mod retry_after;
mod server;
#[cfg(test)]
mod tests;
mod wait;

use waypost_core::Problem;
use waypost_git::Oid;

use crate::config::MergeMethod;
use crate::error::Halt;
pub use crate::model::PullRequest;
use crate::model::Reason;
use waypost_agent::ReviewVerdict;

pub(crate) use connect::{git_access, hosted};
pub use issues::open_issues;
pub(crate) use local::LocalForge;
pub(crate) use own_commit::OwnCommit;

/// A place for pull requests. The foreman may be killed at any instant and then asks again, so
/// every method must be safe to repeat.
pub trait Forge: Send + Sync {
    /// Whether it can be reached and will let us in, and will merge in the way that the settings name.
    fn check(&self) -> Result<(), ForgeError>;

    /// Opens a pull request for the branch, or brings its open one up to date. It does not
    /// replace one that a person has closed.
    fn propose(&self, proposal: &Proposal<'_>) -> Result<PullRequest, ForgeError>;

    /// Records a review of the commit `head`.
    fn review(
        &self,
        pr: &PullRequest,
        head: &Oid,
        verdict: ReviewVerdict,
        body: &str,
    ) -> Result<(), ForgeError>;

    /// Waits for the forge's own checks of `head`, and names those that did not pass.
    fn failed_checks(&self, pr: &PullRequest, head: &Oid) -> Result<Vec<String>, ForgeError>;

    /// The commit that it was merged as, if it was, by anyone.
    fn merged_as(&self, pr: &PullRequest) -> Result<Option<Oid>, ForgeError>;

    /// Merges it, provided that its head is still the approved one.
    fn merge(&self, pr: &PullRequest, landing: &Landing<'_>) -> Result<Merged, ForgeError>;

    /// What has become of the work's pull request. One that a person has closed is an error.
    #[doc(hidden)]
    fn fate(&self, _: &Work<'_>) -> Result<Fate, ForgeError> {
        Ok(Fate::Unknown)
    }

    /// Takes back a merge that was asked for and is still queued.
    #[doc(hidden)]
    fn withdraw(&self, _: &PullRequest) -> Result<(), ForgeError> {
        Ok(())
    }
}

/// The forge could not be reached, or would not do it. Never holds a token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ForgeError {
    message: String,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Unavailable,
    /// The forge works, and a person must act there.
    NeedsPerson,
    /// The repository does not allow the merge method of the settings.
    MergeMethod,
}

impl ForgeError {
    /// An error that says what went wrong and, where that is known, what to do.
    pub fn new(message: impl std::fmt::Display) -> Self {
        Self::of(Kind::Unavailable, message)
    }

    fn of(kind: Kind, message: impl std::fmt::Display) -> Self {
        let message = message.to_string();
        Self { message, kind }
    }

    /// As a reason not to start.
    pub(crate) fn into_problem(self) -> Problem {
        match self.kind {
            Kind::MergeMethod => Problem::new(self)
                .with_advice("change `versionControl.mergeMethod`, or the repository's settings"),
            Kind::Unavailable | Kind::NeedsPerson => {
                let help = "check your login and the network, or correct `versionControl.forge`";
                Problem::new(format!("the forge is unavailable: {self}")).with_advice(help)
            }
        }
    }
}

impl From<ForgeError> for Halt {
    fn from(error: ForgeError) -> Self {
        let reason = match error.kind {
            Kind::Unavailable => Reason::Unavailable,
            Kind::NeedsPerson | Kind::MergeMethod => Reason::Waiting,
        };
        reason.because(error).into()
    }
}

/// A piece of work, as a forge can find it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Work<'a> {
    pub(crate) branch: &'a str,
    pub(crate) base: &'a str,
    /// A goal's mark, which the description of its pull request holds. Other work has a branch that
    /// is named for its content.
    pub(crate) mark: Option<&'a str>,
    /// The pull request that the state names.
    pub(crate) pr: Option<&'a PullRequest>,
}

/// The pull request that stands for some [`Work`]. It may be one that a person opened.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    Unknown,
    Open(PullRequest),
    Merged(PullRequest, Oid),
}

/// What a pull request should say.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Proposal<'a> {
    /// The branch with the work, already pushed.
    pub branch: &'a str,
    /// The branch to merge it into.
    pub base: &'a str,
    /// The tip of `branch`.
    pub head: &'a Oid,
    /// One line.
    pub title: &'a str,
    /// The proof in brief, as Markdown.
    pub body: &'a str,
}

/// A merge that has been verified.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Landing<'a> {
    /// The approved tip of the branch.
    pub head: &'a Oid,
    /// The tip of the base that it was merged with.
    pub onto: &'a Oid,
    /// The verified result. A forge that makes its own commit ignores it.
    pub commit: &'a Oid,
    /// How to merge.
    pub method: MergeMethod,
    /// The message of the commit that lands: a subject, a blank line and the rest.
    pub message: &'a str,
}

/// What came of asking for a merge.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Merged {
    /// The base now holds it, as this commit.
    As(Oid),
    /// The base moved, so the merge must be made and verified again.
    BaseMoved,
    /// The branch is no longer at the approved commit: someone else pushed to it.
    HeadMoved,
    /// The base takes only branches that already contain its tip.
    Behind,
    /// A person must act first, as this sentence says: approve it there, or clear the way.
    Waiting(String),
    /// The forge's merge queue has removed it, because these checks did not pass on its merge.
    RemovedFromQueue(Vec<String>),
}
