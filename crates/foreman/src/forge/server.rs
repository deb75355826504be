//! What is the same for every forge on a server: retrying, waiting, and what may be merged.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use waypost_agent::ReviewVerdict;
use waypost_core::text::one_line;
use waypost_git::Oid;
use waypost_process::Launcher;

use super::api::{
    Api, Asked, Cause, Check, CheckState, Fault, Listed, Queue, Removal, State, View, Wanted,
};
use super::wait::{self, Pacer, Patience};
use super::{Fate, Forge, ForgeError, Kind, Landing, Merged, Proposal, PullRequest, Work, earlier};
use crate::config::MergeMethod;
use crate::sync::lock;
use crate::workspace::git::trailer;

/// Both forges refuse a longer title, and GitHub a body of more than 65,536 characters.
const TITLE_CHARS: usize = 250;
const BODY_BYTES: usize = 60_000;
const SAID_CHARS: usize = 600;
/// How often the forge may blame one tip of the base before a person is asked.
const BLAMES: u8 = 3;

/// What the settings and the checkout say of how the forge is used.
pub(super) struct Usage {
    pub(super) base: String,
    pub(super) method: MergeMethod,
    pub(super) tokens: Vec<String>,
    pub(super) has_ci: bool,
}

pub(super) struct Server {
    api: Box<dyn Api>,
    usage: Usage,
    has_seen_checks: AtomicBool,
    /// How often each pull request was turned away on account of each tip of the base.
    blames: Mutex<HashMap<(u64, Oid), u8>>,
    /// Removals from the merge queue that were acted on. The same work may then be queued again.
    answered: Mutex<HashSet<String>>,
    pub(super) pacer: Pacer,
}

impl Server {
    pub(super) fn new(api: Box<dyn Api>, usage: Usage, launcher: &Launcher) -> Self {
        Self {
            api,
            usage,
            has_seen_checks: false.into(),
            blames: Mutex::default(),
            answered: Mutex::default(),
            pacer: Pacer::new(launcher.clone()),
        }
    }

    /// `request` must be safe to repeat: one whose answer was lost may have been carried out.
    fn retry<T>(
        &self,
        patience: Patience,
        request: impl Fn() -> Result<T, Fault>,
    ) -> Result<T, ForgeError> {
        let (mut outage, mut rate_limit) = (self.pacer.wait(), self.pacer.wait());
        loop {
            rate_limit.out_silence(patience.rate_limit)?;
            match request() {
                Ok(answer) => return Ok(answer),
                Err(Fault::Limited { said, pause }) => {
                    self.pacer.keep_silent(pause, self.sentence(&said));
                }
                Err(Fault::Passing(_)) if outage.within(patience.outage)? => {}
                Err(Fault::Passing(said) | Fault::Lasting(said)) => {
                    return Err(ForgeError::new(self.sentence(&said)));
                }
            }
        }
    }

    fn ask<T>(&self, request: impl Fn() -> Result<T, Fault>) -> Result<T, ForgeError> {
        self.retry(wait::AT_WORK, request)
    }

    pub(super) fn issues(&self, wanted: Wanted<'_>) -> Result<Vec<serde_json::Value>, ForgeError> {
        self.retry(wait::FIRST_CONTACT, || self.api.issues(wanted))
    }

    fn without_tokens(&self, text: &str) -> String {
        let tokens = self.usage.tokens.iter().filter(|token| !token.is_empty());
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
            if let Some(mark) = trailer::marks(text).last() {
                body = trailer::with_mark(&body, mark);
            }
        }
        body
    }

    fn view(&self, pr: &PullRequest) -> Result<View, Fault> {
        let mut view = self.api.view(pr)?;
        if view.state != State::Open
            || matches!(&view.queue, Queue::Removed(it) if lock(&self.answered).contains(&it.id))
        {
            view.queue = Queue::Out;
        }
        Ok(view)
    }

    /// The pull request, once it shows `head` or has had time to.
    fn view_at(&self, pr: &PullRequest, head: &Oid) -> Result<View, ForgeError> {
        let mut wait = self.pacer.wait();
        loop {
            let view = self.ask(|| self.view(pr))?;
            if view.head == *head || !wait.within(wait::PUSH)? {
                return Ok(view);
            }
        }
    }

    fn names(&self, checks: &[Check], state: CheckState) -> Vec<String> {
        let such = checks.iter().filter(|check| check.state == state);
        such.map(|check| self.sentence(&check.name)).collect()
    }

    fn await_checks(
        &self,
        pr: &PullRequest,
        head: &Oid,
        for_the_first: Duration,
    ) -> Result<Vec<String>, ForgeError> {
        let (url, mut wait) = (&pr.url, self.pacer.wait());
        loop {
            let checks = self.ask(|| self.api.checks(head))?;
            if checks.is_empty() {
                match wait.within(for_the_first)? {
                    true => continue,
                    false => return Ok(Vec::new()),
                }
            }
            self.has_seen_checks.store(true, Ordering::Relaxed);
            if checks.iter().all(|check| check.state == CheckState::Passed) {
                return Ok(Vec::new());
            }
            // Closing may have cancelled them, which is nothing to repair.
            if self.ask(|| self.view(pr))?.state == State::Closed {
                return Err(closed(pr));
            }
            let failed = self.names(&checks, CheckState::Failed);
            let asking = self.names(&checks, CheckState::NeedsPerson).join(", ");
            if !failed.is_empty() {
                return Ok(failed);
            } else if !asking.is_empty() {
                let message = format!("checks of {url} ask for a person there: {asking}");
                return Err(ForgeError::of(Kind::NeedsPerson, message));
            } else if !wait.within(wait::CHECKS)? {
                let running = self.names(&checks, CheckState::Pending).join(", ");
                let message = format!("the checks of {url} did not end: {running}");
                return Err(ForgeError::new(message));
            }
        }
    }

    fn merge_at_head(&self, pr: &PullRequest, landing: &Landing<'_>) -> Result<Merged, ForgeError> {
        let (url, head) = (&pr.url, landing.head);
        if let Some(settled) = self.settled(pr, &self.view_at(pr, head)?, head)? {
            return Ok(settled);
        }
        // A forge merges over a red check that it does not require.
        let failed = self.await_checks(pr, head, Duration::ZERO)?.join(", ");
        if !failed.is_empty() {
            return Ok(Merged::Waiting(format!(
                "checks of {url} have failed: {failed}"
            )));
        }
        let mut wait = self.pacer.wait();
        loop {
            match self.ask(|| self.look_and_merge(pr, landing))? {
                Asked::Accepted => return self.await_queue(pr, head),
                Asked::NotYet(_) if wait.within(wait::MERGEABLE)? => {}
                Asked::NotYet(said) | Asked::Refused(Merged::Waiting(said)) => {
                    return Ok(Merged::Waiting(self.sentence(&format!("{url}: {said}"))));
                }
                Asked::Refused(answer) => return Ok(answer),
            }
        }
    }

    fn look_and_merge(&self, pr: &PullRequest, landing: &Landing<'_>) -> Result<Asked, Fault> {
        let view = self.view(pr)?;
        if view.state != State::Open || view.head != *landing.head || view.queue != Queue::Out {
            // There is nothing to ask for, and the next look says why.
            Ok(Asked::Accepted)
        } else if view.base.is_some_and(|base| base != *landing.onto) {
            Ok(Asked::Refused(Merged::BaseMoved))
        } else {
            self.api.merge(pr, landing)
        }
    }

    fn await_queue(&self, pr: &PullRequest, head: &Oid) -> Result<Merged, ForgeError> {
        let (mut queued, mut unqueued) = (self.pacer.wait(), self.pacer.wait());
        loop {
            let view = self.ask(|| self.view(pr))?;
            if let Some(settled) = self.settled(pr, &view, head)? {
                return Ok(settled);
            }
            let standing = match view.queue {
                Queue::In if !queued.within(wait::QUEUE)? => "is queued, and not merged yet",
                Queue::Out if !unqueued.within(wait::MERGEABLE)? => {
                    "is neither merged nor queued, though the forge agreed to merge it"
                }
                _ => continue,
            };
            return Ok(Merged::Waiting(format!("{} {standing}", pr.url)));
        }
    }

    /// The outcome, where the pull request is no longer on its way to be merged at `head`.
    fn settled(
        &self,
        pr: &PullRequest,
        view: &View,
        head: &Oid,
    ) -> Result<Option<Merged>, ForgeError> {
        Ok(Some(match (&view.state, &view.queue) {
            (State::Closed, _) => Merged::Waiting(closed(pr).message),
            _ if view.head != *head => Merged::HeadMoved,
            (State::Merged(commit), _) => Merged::As(commit.clone()),
            (State::Open, Queue::Removed(removal)) => self.removed(pr, removal)?,
            (State::Open, Queue::In | Queue::Out) => return Ok(None),
        }))
    }

    fn removed(&self, pr: &PullRequest, removal: &Removal) -> Result<Merged, ForgeError> {
        let waiting = |how: &str| {
            let advice = "add it to the queue again to have it merged";
            let sentence = format!(
                "{} was taken out of the merge queue {how}; {advice}",
                pr.url
            );
            Ok(Merged::Waiting(self.sentence(&sentence)))
        };
        let outcome = match &removal.cause {
            Cause::Person => return waiting("by a person"),
            Cause::Other(reason) => return waiting(&format!("({reason})")),
            Cause::Conflict => Merged::BaseMoved,
            Cause::Checks(None) => Merged::RemovedFromQueue(Vec::new()),
            Cause::Checks(Some(merge)) => {
                let checks = self.ask(|| self.api.checks(merge))?;
                let states = [CheckState::Failed, CheckState::Pending];
                let mut names = states.into_iter().map(|it| self.names(&checks, it));
                match names.find(|it| !it.is_empty()) {
                    None if checks.iter().any(|it| it.state == CheckState::NeedsPerson) => {
                        return waiting("because a check asks for a person");
                    }
                    names => Merged::RemovedFromQueue(names.unwrap_or_default()),
                }
            }
        };
        lock(&self.answered).insert(removal.id.clone());
        Ok(outcome)
    }

    /// A commit of waypost's own is ready to land as it is, so any method will do for it.
    fn method_for(&self, landing: &Landing<'_>) -> Result<MergeMethod, ForgeError> {
        let Usage { base, method, .. } = &self.usage;
        let is_free = landing.commit == landing.head && landing.method != *method;
        if is_free && !self.ask(|| self.api.reach(base))?.contains(&landing.method) {
            return Ok(*method);
        }
        Ok(landing.method)
    }

    fn has_blamed_enough(&self, pr: &PullRequest, base: &Oid) -> bool {
        let mut blames = lock(&self.blames);
        let count = blames.entry((pr.number, base.clone())).or_default();
        *count = count.saturating_add(1);
        *count >= BLAMES
    }
}

fn closed(pr: &PullRequest) -> ForgeError {
    let advice = "to go on, reopen it or open another pull request from its branch";
    let message = format!("{} was closed, so it is not merged; {advice}", pr.url);
    ForgeError::of(Kind::NeedsPerson, message)
}

impl Forge for Server {
    fn check(&self) -> Result<(), ForgeError> {
        let Usage { base, method, .. } = &self.usage;
        let allowed = self.retry(wait::FIRST_CONTACT, || self.api.reach(base))?;
        if allowed.contains(method) {
            return Ok(());
        }
        let mut message = format!(
            "the forge has turned off the merge method `{}`",
            method.name()
        );
        let others: Vec<_> = allowed.iter().map(|it| it.name()).collect();
        if !others.is_empty() {
            message += &format!("; it allows `{}`", others.join("` and `"));
        }
        Err(ForgeError::of(Kind::MergeMethod, message))
    }

    fn propose(&self, proposal: &Proposal<'_>) -> Result<PullRequest, ForgeError> {
        let proposal = Proposal {
            title: &one_line(&self.without_tokens(proposal.title), TITLE_CHARS),
            body: &self.body(proposal.body),
            ..*proposal
        };
        let (mark, head) = (trailer::marks(proposal.body).last(), Some(proposal.head));
        self.ask(|| {
            let listed = self.api.list(proposal.branch, proposal.base)?;
            match earlier::deciding(listed, mark, head) {
                Some(it) if it.state == State::Closed => Ok(Err(closed(&it.pr))),
                Some(it) if it.state == State::Open || it.head.as_ref() == head => {
                    match self.api.update(&it.pr, &proposal) {
                        Err(limited @ Fault::Limited { .. }) => Err(limited),
                        // A description that cannot be edited must not hold up the work.
                        _ => Ok(Ok(it.pr)),
                    }
                }
                _ => self.api.create(&proposal).map(Ok),
            }
        })?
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
        // A verdict must not count for a head that nobody has read.
        let view = self.view_at(pr, head)?;
        // As a mere comment, an approval would be missing once the pull request is reopened.
        if view.state == State::Closed && verdict == ReviewVerdict::Approve {
            return Err(closed(pr));
        }
        let counts = view.head == *head && view.state == State::Open;
        let post = |verdict| self.ask(|| self.api.review(pr, head, verdict, body.trim_end()));
        if !(counts && post(Some(verdict))?) {
            post(None)?;
        }
        Ok(())
    }

    fn failed_checks(&self, pr: &PullRequest, head: &Oid) -> Result<Vec<String>, ForgeError> {
        let for_the_first = if self.usage.has_ci || self.has_seen_checks.load(Ordering::Relaxed) {
            wait::LIKELY_CHECK
        } else {
            wait::UNLIKELY_CHECK
        };
        self.await_checks(pr, head, for_the_first)
    }

    fn merged_as(&self, pr: &PullRequest) -> Result<Option<Oid>, ForgeError> {
        Ok(match self.ask(|| self.view(pr))?.state {
            State::Merged(commit) => Some(commit),
            State::Open | State::Closed => None,
        })
    }

    fn merge(&self, pr: &PullRequest, landing: &Landing<'_>) -> Result<Merged, ForgeError> {
        let method = self.method_for(landing)?;
        Ok(
            match self.merge_at_head(pr, &Landing { method, ..*landing })? {
                Merged::BaseMoved if self.has_blamed_enough(pr, landing.onto) => {
                    Merged::Waiting(format!(
                        "the forge cannot merge {}, though git can; merge it there",
                        pr.url
                    ))
                }
                merged => merged,
            },
        )
    }

    fn fate(&self, work: &Work<'_>) -> Result<Fate, ForgeError> {
        let deciding = |mark| {
            let listed = self.ask(|| self.api.list(work.branch, work.base))?;
            Ok::<_, ForgeError>(earlier::deciding(listed, mark, None))
        };
        let (pr, state) = match work.pr {
            None => match deciding(work.mark)?.filter(|it| earlier::is_for(it, work.mark)) {
                Some(Listed { pr, state, .. }) => (pr, state),
                None => return Ok(Fate::Unknown),
            },
            Some(known) => match self.ask(|| self.view(known))?.state {
                State::Closed => deciding(None)?
                    .filter(|it| it.state == State::Open || it.pr.number > known.number)
                    .map_or((known.clone(), State::Closed), |it| (it.pr, it.state)),
                state => (known.clone(), state),
            },
        };
        match state {
            State::Open => Ok(Fate::Open(pr)),
            State::Merged(commit) => Ok(Fate::Merged(pr, commit)),
            State::Closed => Err(closed(&pr)),
        }
    }

    fn withdraw(&self, pr: &PullRequest) -> Result<(), ForgeError> {
        if self.ask(|| self.view(pr))?.queue != Queue::In {
            return Ok(());
        }
        // GitHub may report an error for a removal that it has made, so the next look decides.
        let asked = self.ask(|| self.api.dequeue(pr));
        match self.ask(|| self.view(pr))?.queue {
            Queue::In => return asked,
            Queue::Removed(ours) => drop(lock(&self.answered).insert(ours.id)),
            Queue::Out => {}
        }
        Ok(())
    }
}
