//! What is the same for every forge on a server: retrying, waiting, and what may be merged.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use waypost_agent::ReviewVerdict;
use waypost_core::Cancel;
use waypost_core::text::one_line;
use waypost_git::Oid;

use super::api::{Api, Asked, Fault, State, View};
use super::wait::{self, Pacer};
use super::{Forge, ForgeError, Landing, Merged, Proposal, PullRequest};
use crate::sync::lock;

/// Both forges refuse a longer title, and GitHub a body of more than 65,536 characters.
const TITLE_CHARS: usize = 250;
const BODY_BYTES: usize = 60_000;
const SAID_CHARS: usize = 600;
/// How often the forge may blame one tip of the base before a person is asked.
const BLAMES: u8 = 3;

pub(super) struct Server {
    api: Box<dyn Api>,
    tokens: Vec<String>,
    has_ci: AtomicBool,
    /// How often each pull request was turned away on account of each tip of the base.
    blames: Mutex<HashMap<(u64, Oid), u8>>,
    pub(super) pacer: Pacer,
}

impl Server {
    pub(super) fn new(
        api: Box<dyn Api>,
        tokens: Vec<String>,
        has_ci: bool,
        cancel: Cancel,
    ) -> Self {
        Self {
            api,
            tokens,
            has_ci: has_ci.into(),
            blames: Mutex::default(),
            pacer: Pacer::new(cancel),
        }
    }

    /// `request` must be safe to repeat: one whose answer was lost may have been carried out.
    fn retry<T>(
        &self,
        limit: Duration,
        request: impl Fn() -> Result<T, Fault>,
    ) -> Result<T, ForgeError> {
        let mut wait = self.pacer.wait();
        loop {
            match request() {
                Ok(answer) => return Ok(answer),
                Err(Fault::Passing(_)) if wait.within(limit)? => {}
                Err(Fault::Passing(said) | Fault::Lasting(said)) => {
                    return Err(ForgeError::new(self.sentence(&said)));
                }
            }
        }
    }

    fn ask<T>(&self, request: impl Fn() -> Result<T, Fault>) -> Result<T, ForgeError> {
        self.retry(wait::OUTAGE, request)
    }

    fn without_tokens(&self, text: &str) -> String {
        let tokens = self.tokens.iter().filter(|token| !token.is_empty());
        tokens.fold(text.to_owned(), |text, token| {
            text.replace(token, "[token]")
        })
    }

    fn sentence(&self, said: &str) -> String {
        one_line(&self.without_tokens(said), SAID_CHARS)
    }

    fn body(&self, text: &str) -> String {
        let mut body = self.without_tokens(text);
        if body.len() > BODY_BYTES {
            body.truncate(body.floor_char_boundary(BODY_BYTES));
            body.push_str("\n\n[cut short]");
        }
        body
    }

    /// The pull request, once it shows `head` or has had time to.
    fn view_at(&self, pr: &PullRequest, head: &Oid) -> Result<View, ForgeError> {
        let mut wait = self.pacer.wait();
        loop {
            let view = self.ask(|| self.api.view(pr))?;
            if view.head == *head || !wait.within(wait::PUSH)? {
                return Ok(view);
            }
        }
    }

    fn await_checks(
        &self,
        pr: &PullRequest,
        head: &Oid,
        for_the_first: Duration,
    ) -> Result<Vec<String>, ForgeError> {
        let mut wait = self.pacer.wait();
        loop {
            let checks = self.ask(|| self.api.checks(pr, head))?;
            let named = |passed: Option<bool>| -> Vec<_> {
                let such = checks.iter().flatten().filter(|it| it.passed == passed);
                such.map(|check| self.sentence(&check.name)).collect()
            };
            let (failed, running) = (named(Some(false)), named(None));
            let limit = match checks.as_deref() {
                // If the head has really moved, the merge will say so.
                None => wait::PUSH,
                Some([]) => for_the_first,
                Some(_) => {
                    self.has_ci.store(true, Ordering::Relaxed);
                    if running.is_empty() || !failed.is_empty() {
                        return Ok(failed);
                    }
                    wait::CHECKS
                }
            };
            if wait.within(limit)? {
                continue;
            } else if running.is_empty() {
                return Ok(Vec::new());
            }
            let (url, running) = (&pr.url, running.join(", "));
            return Err(ForgeError::new(format!(
                "the checks of {url} did not end: {running}"
            )));
        }
    }

    fn merge_at_head(&self, pr: &PullRequest, landing: &Landing<'_>) -> Result<Merged, ForgeError> {
        let url = &pr.url;
        if let Some(settled) = settled(pr, self.view_at(pr, landing.head)?, landing.head) {
            return Ok(settled);
        }
        // A forge merges over a red check that it does not require.
        let failed = self
            .await_checks(pr, landing.head, Duration::ZERO)?
            .join(", ");
        if !failed.is_empty() {
            return Ok(Merged::Waiting(format!(
                "checks of {url} have failed: {failed}"
            )));
        }
        let mut wait = self.pacer.wait();
        loop {
            match self.ask(|| self.look_and_merge(pr, landing))? {
                Asked::Accepted => return self.await_queue(pr, landing.head),
                Asked::NotYet(_) if wait.within(wait::MERGEABLE)? => {}
                Asked::NotYet(said) | Asked::Refused(Merged::Waiting(said)) => {
                    return Ok(Merged::Waiting(self.sentence(&format!("{url}: {said}"))));
                }
                Asked::Refused(answer) => return Ok(answer),
            }
        }
    }

    fn look_and_merge(&self, pr: &PullRequest, landing: &Landing<'_>) -> Result<Asked, Fault> {
        let view = self.api.view(pr)?;
        if !matches!(view.state, State::Open) || view.head != *landing.head {
            // There is nothing to ask for, and the next look says why.
            Ok(Asked::Accepted)
        } else if view.base.is_some_and(|base| base != *landing.onto) {
            Ok(Asked::Refused(Merged::BaseMoved))
        } else {
            self.api.merge(pr, landing)
        }
    }

    fn await_queue(&self, pr: &PullRequest, head: &Oid) -> Result<Merged, ForgeError> {
        let mut wait = self.pacer.wait();
        loop {
            if let Some(settled) = settled(pr, self.ask(|| self.api.view(pr))?, head) {
                return Ok(settled);
            } else if !wait.within(wait::QUEUE)? {
                let sentence = format!("{} is queued, and not merged yet", pr.url);
                return Ok(Merged::Waiting(sentence));
            }
        }
    }

    fn has_blamed_enough(&self, pr: &PullRequest, base: &Oid) -> bool {
        let mut blames = lock(&self.blames);
        let count = blames.entry((pr.number, base.clone())).or_default();
        *count = count.saturating_add(1);
        *count >= BLAMES
    }
}

/// The outcome, where the pull request is no longer open at `head`.
fn settled(pr: &PullRequest, view: View, head: &Oid) -> Option<Merged> {
    match view.state {
        _ if view.head != *head => Some(Merged::HeadMoved),
        State::Open => None,
        State::Merged(commit) => Some(Merged::As(commit)),
        State::Closed => Some(Merged::Waiting(format!(
            "{} was closed; reopen it to have it merged",
            pr.url
        ))),
    }
}

impl Forge for Server {
    fn check(&self) -> Result<(), ForgeError> {
        self.retry(wait::FIRST_CONTACT, || self.api.reach())
    }

    fn propose(&self, proposal: &Proposal<'_>) -> Result<PullRequest, ForgeError> {
        let proposal = Proposal {
            title: &one_line(&self.without_tokens(proposal.title), TITLE_CHARS),
            body: &self.body(proposal.body),
            ..*proposal
        };
        self.ask(|| match self.api.find(&proposal)? {
            None => self.api.create(&proposal),
            Some(pr) => {
                // A description that cannot be edited must not hold up the work.
                let _ = self.api.update(&pr, &proposal);
                Ok(pr)
            }
        })
    }

    fn review(
        &self,
        pr: &PullRequest,
        head: &Oid,
        verdict: ReviewVerdict,
        body: &str,
    ) -> Result<(), ForgeError> {
        let finding = match verdict {
            ReviewVerdict::Approve => "Approved",
            _ => "Changes requested",
        };
        let body = self.body(&format!("{finding} at {head}.\n\n{body}"));
        // GitHub would count the verdict for whatever the head is now.
        let view = self.view_at(pr, head)?;
        let counts = view.head == *head && matches!(view.state, State::Open);
        let post = |verdict| self.ask(|| self.api.review(pr, head, verdict, body.trim_end()));
        if !(counts && post(Some(verdict))?) {
            post(None)?;
        }
        Ok(())
    }

    fn failed_checks(&self, pr: &PullRequest, head: &Oid) -> Result<Vec<String>, ForgeError> {
        let for_the_first = if self.has_ci.load(Ordering::Relaxed) {
            wait::LIKELY_CHECK
        } else {
            wait::UNLIKELY_CHECK
        };
        self.await_checks(pr, head, for_the_first)
    }

    fn merged_as(&self, pr: &PullRequest) -> Result<Option<Oid>, ForgeError> {
        Ok(match self.ask(|| self.api.view(pr))?.state {
            State::Merged(commit) => Some(commit),
            State::Open | State::Closed => None,
        })
    }

    fn merge(&self, pr: &PullRequest, landing: &Landing<'_>) -> Result<Merged, ForgeError> {
        Ok(match self.merge_at_head(pr, landing)? {
            Merged::BaseMoved if self.has_blamed_enough(pr, landing.onto) => {
                Merged::Waiting(format!(
                    "the forge cannot merge {}, though git can; merge it there",
                    pr.url
                ))
            }
            merged => merged,
        })
    }
}
