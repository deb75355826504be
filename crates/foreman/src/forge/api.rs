//! What a forge on a server must be able to do, one request at a time.

use std::time::Duration;

use serde_json::Value;
use waypost_agent::ReviewVerdict;
use waypost_core::text::one_line;
use waypost_git::Oid;

use super::{Landing, Merged, Proposal, PullRequest};
use crate::config::MergeMethod;

const URL_CHARS: usize = 600;

/// One forge's single requests. None of them waits or retries.
pub(super) trait Api: Send + Sync {
    /// Sees that we are let in, and tells how pull requests may be merged into `base`.
    fn reach(&self, base: &str) -> Result<Vec<MergeMethod>, Fault>;
    /// This repository's own pull requests from `branch` into `base`. An open one may come alone.
    fn list(&self, branch: &str, base: &str) -> Result<Vec<Listed>, Fault>;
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
    fn checks(&self, commit: &Oid) -> Result<Vec<Check>, Fault>;
    fn merge(&self, pr: &PullRequest, landing: &Landing<'_>) -> Result<Asked, Fault>;
    /// Open issues, each with its `comments` and `blockedBy`.
    fn issues(&self, wanted: Wanted<'_>) -> Result<Vec<Value>, Fault>;
    /// Takes it out of the merge queue, on a forge that has one.
    fn dequeue(&self, _: &PullRequest) -> Result<(), Fault> {
        Ok(())
    }
}

/// The issues that are asked for. A forge may answer with more.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub(super) labels: &'a [String],
    pub(super) milestone: Option<&'a str>,
}

/// A request that failed.
#[derive(Debug)]
pub(super) enum Fault {
    /// It may work in a moment.
    Passing(String),
    /// The forge wants no request until `pause` is over.
    Limited {
        said: String,
        pause: Duration,
    },
    Lasting(String),
}

pub(super) struct Listed {
    pub(super) pr: PullRequest,
    pub(super) state: State,
    pub(super) head: Option<Oid>,
    pub(super) body: String,
}

/// A pull request as the forge has it now.
pub(super) struct View {
    pub(super) state: State,
    pub(super) head: Oid,
    /// The tip of the base, from a forge that tells the present one.
    pub(super) base: Option<Oid>,
    pub(super) queue: Queue,
}

#[derive(PartialEq)]
pub(super) enum State {
    Open,
    Closed,
    Merged(Oid),
}

/// Where an open pull request stands with the forge's merge queue.
#[derive(PartialEq)]
pub(super) enum Queue {
    Out,
    In,
    /// It was in, and what took it out still holds.
    Removed(Removal),
}

#[derive(PartialEq)]
pub(super) struct Removal {
    /// Tells it from the next.
    pub(super) id: String,
    pub(super) cause: Cause,
}

#[derive(PartialEq)]
pub(super) enum Cause {
    /// They did not pass on this merge, which the queue made.
    Checks(Option<Oid>),
    Conflict,
    Person,
    /// In the forge's words.
    Other(String),
}

pub(super) struct Check {
    pub(super) name: String,
    pub(super) state: CheckState,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum CheckState {
    Pending,
    Passed,
    Failed,
    NeedsPerson,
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

/// From the repository's switches for squashes, merge commits and rebases.
pub(super) fn allowed_methods(switches: [bool; 3]) -> Vec<MergeMethod> {
    let all = [MergeMethod::Squash, MergeMethod::Merge, MergeMethod::Rebase];
    let allowed = all.into_iter().zip(switches).filter(|(_, is_on)| *is_on);
    allowed.map(|(method, _)| method).collect()
}
