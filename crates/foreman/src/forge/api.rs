//! What a forge on a server must be able to do, one request at a time.

use serde_json::Value;
use waypost_agent::ReviewVerdict;
use waypost_core::text::one_line;
use waypost_git::Oid;

use super::{Landing, Merged, Proposal, PullRequest};

const URL_CHARS: usize = 600;

/// One forge's single requests. None of them waits or retries.
pub(super) trait Api: Send + Sync {
    fn reach(&self) -> Result<(), Fault>;
    /// This repository's own pull request for the branch: open, or merged at this very head.
    fn find(&self, proposal: &Proposal<'_>) -> Result<Option<PullRequest>, Fault>;
    fn create(&self, proposal: &Proposal<'_>) -> Result<PullRequest, Fault>;
    fn update(&self, pr: &PullRequest, proposal: &Proposal<'_>) -> Result<(), Fault>;
    fn view(&self, pr: &PullRequest) -> Result<View, Fault>;
    /// With no verdict it is a comment. False means that only a comment is allowed, because the
    /// pull request is the reviewer's own.
    fn review(
        &self,
        pr: &PullRequest,
        head: &Oid,
        verdict: Option<ReviewVerdict>,
        body: &str,
    ) -> Result<bool, Fault>;
    /// The checks of `head`, unless the forge cannot tell of that commit.
    fn checks(&self, pr: &PullRequest, head: &Oid) -> Result<Option<Vec<Check>>, Fault>;
    fn merge(&self, pr: &PullRequest, landing: &Landing<'_>) -> Result<Asked, Fault>;
}

/// A request that failed.
#[derive(Debug)]
pub(super) enum Fault {
    /// It may work in a moment.
    Passing(String),
    Lasting(String),
}

/// A pull request as the forge has it now.
pub(super) struct View {
    pub(super) state: State,
    pub(super) head: Oid,
    /// The tip of the base, from a forge that tells the present one.
    pub(super) base: Option<Oid>,
}

pub(super) enum State {
    Open,
    Closed,
    Merged(Oid),
}

pub(super) struct Check {
    pub(super) name: String,
    /// `None` until it has ended.
    pub(super) passed: Option<bool>,
}

/// The forge's answer to a merge.
pub(super) enum Asked {
    /// It is merged, or only queued.
    Accepted,
    /// Not now, as the forge says here, though it may just be catching up.
    NotYet(String),
    Refused(Merged),
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A commit's id in a forge's answer. One that is missing may be on its way.
pub(super) fn commit(value: &Value) -> Result<Oid, Fault> {
    let missing = |_| Fault::Passing("the forge's answer names no commit".to_owned());
    text(value).parse().map_err(missing)
}

pub(super) fn pull_request(number: &Value, url: &Value) -> Result<PullRequest, Fault> {
    let missing = || Fault::Passing("the forge's answer names no pull request".to_owned());
    let number = number.as_u64().ok_or_else(missing)?;
    Ok(PullRequest::new(number, one_line(text(url), URL_CHARS)))
}

/// A commit message's subject, and its rest.
pub(super) fn subject_and_rest(message: &str) -> (&str, &str) {
    let (subject, rest) = message.split_once('\n').unwrap_or((message, ""));
    (subject, rest.trim())
}
