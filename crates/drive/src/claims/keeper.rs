//! One drive's claims. The loop takes and releases them. A thread renews them, and watches the
//! remote, since the loop may be busy for longer than a claim lasts.

use std::collections::BTreeSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use waypost_core::{Clock, Timestamp};
use waypost_foreman::steering::Claimed;
use waypost_git::{Oid, Result};

use super::refs::{ClaimRefs, Seen};
use super::{Claim, Holder, Holders, VERSION, WAITING};

/// The longest time between two looks at the remote.
const LONGEST_ROUND: Duration = Duration::from_secs(15);
/// A claim is renewed this often in its term.
const RENEWALS: u32 = 4;
/// How many pushed commits a claim names.
const PUSHES: usize = 8;

/// Who claims, and for how long.
#[derive(Debug)]
pub(super) struct Claimant {
    pub(super) owner: String,
    pub(super) clone: String,
    pub(super) term: Duration,
    pub(super) clock: Clock,
}

#[derive(Debug)]
pub(super) struct Keeper {
    shared: Arc<Shared>,
    /// Dropping the sender ends the thread.
    thread: Option<(mpsc::Sender<()>, std::thread::JoinHandle<()>)>,
}

#[derive(Debug)]
struct Shared {
    refs: ClaimRefs,
    me: Claimant,
    base: String,
    /// Held while the remote is being talked to, so that two swaps never start from the same commit.
    talking: Mutex<()>,
    /// Never held for long.
    known: Mutex<Known>,
}

#[derive(Debug, Default)]
struct Known {
    seen: Seen,
    /// The steps whose claims are renewed.
    kept: BTreeSet<String>,
    base: Option<Oid>,
    has_base_moved: bool,
    /// When the remote last gave no answer, or refused a claim.
    failed_at: Option<Instant>,
    is_down: bool,
    has_refused: bool,
    notice: Option<String>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Keeper {
    /// `base` is the branch that steps land on.
    pub(super) fn start(refs: ClaimRefs, me: Claimant, base: &str) -> Self {
        let known = Known {
            seen: refs.last_seen().unwrap_or_default(),
            ..Known::default()
        };
        let shared = Arc::new(Shared {
            refs,
            me,
            base: base.to_owned(),
            talking: Mutex::default(),
            known: Mutex::new(known),
        });
        shared.talk(Shared::watch);
        let ((sender, receiver), for_thread) = (mpsc::channel(), Arc::clone(&shared));
        let thread = std::thread::spawn(move || {
            while receiver.recv_timeout(for_thread.round()) == Err(RecvTimeoutError::Timeout) {
                for_thread.talk(|it| it.watch().and_then(|()| it.renew()));
            }
        });
        Self {
            shared,
            thread: Some((sender, thread)),
        }
    }

    /// Makes `step` this drive's. Where the remote is down or refuses, work goes on with no claim.
    pub(super) fn take(&self, step: &str, mark: &str, head: Option<&Oid>) -> Claimed {
        let shared = &*self.shared;
        let is_resting = shared
            .known()
            .failed_at
            .is_some_and(|at| at.elapsed() < shared.round());
        let settled = || shared.settled(step, mark, head);
        if let Some(claimed) = settled() {
            return claimed;
        }
        let mut is_new = false;
        // A commit that is about to be pushed must be named, or no other drive could replace it.
        if !is_resting || head.is_some() {
            shared.talk(|it| it.write(step, mark, head).map(|new| is_new = new));
        }
        match settled() {
            Some(Claimed::ByAnother) => Claimed::ByAnother,
            _ if is_new => Claimed::Taken,
            _ => Claimed::Kept(shared.known().pushed(step)),
        }
    }

    /// Keeps `step`, if it is this clone's, for long enough that a person can come to it.
    pub(super) fn hold_for_person(&self, step: &str) {
        let shared = &*self.shared;
        let own = || shared.own(&shared.known(), step).cloned();
        if own().is_some() {
            shared.known().kept.insert(step.to_owned());
        }
        if own().is_some_and(|it| !it.waiting || shared.is_due(&it)) {
            shared.talk(|it| {
                let claim = own().map(|old| it.claim(old.mark, true, old.pushed));
                it.swap(Vec::from_iter(claim.map(|it| (step.to_owned(), Some(it)))))
                    .map(drop)
            });
        }
    }

    /// Stops renewing the claim on `step`, so that others can take it over.
    pub(super) fn let_expire(&self, step: &str) {
        self.shared.known().kept.remove(step);
    }

    /// Removes the claims on steps that are `over`: this clone's, and those that have expired.
    pub(super) fn release(&self, is_over: impl Fn(&str) -> bool) {
        let shared = &*self.shared;
        let spent = || {
            let (mut known, now) = (shared.known(), shared.me.clock.now());
            known.kept.retain(|step| !is_over(step));
            let is_free = |step: &&String| {
                let claim = known.seen.claim(step);
                claim.is_none_or(|it| it.clone == shared.me.clone || !it.is_live(now))
            };
            let steps = known.seen.0.keys().filter(|it| is_over(it)).filter(is_free);
            Vec::from_iter(steps.map(|step| (step.clone(), None)))
        };
        if !spent().is_empty() {
            shared.talk(|it| it.swap(spent()).map(drop));
        }
    }

    pub(super) fn holders(&self) -> Holders {
        let Claimant { clone, clock, .. } = &self.shared.me;
        self.shared.known().seen.holders(Some(clone), clock.now())
    }

    /// Whether the remote's base has moved since [`Keeper::take_base_move`] was called.
    pub(super) fn has_base_moved(&self) -> bool {
        self.shared.known().has_base_moved
    }

    pub(super) fn take_base_move(&self) -> bool {
        std::mem::take(&mut self.shared.known().has_base_moved)
    }

    /// What the user should know, once.
    pub(super) fn take_notice(&self) -> Option<String> {
        self.shared.known().notice.take()
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            // A claim that was not renewed only expires.
            let _ = thread.join();
        }
    }
}

impl Known {
    fn pushed(&self, step: &str) -> Vec<Oid> {
        let claim = self.seen.claim(step);
        claim.map(|it| it.pushed.clone()).unwrap_or_default()
    }
}

impl Shared {
    fn known(&self) -> MutexGuard<'_, Known> {
        lock(&self.known)
    }

    fn round(&self) -> Duration {
        (self.me.term / RENEWALS).min(LONGEST_ROUND)
    }

    /// What needs the remote says for itself that it is down.
    fn talk(&self, work: impl FnOnce(&Self) -> Result<()>) {
        let _talking = lock(&self.talking);
        if work(self).is_err() {
            let mut known = self.known();
            (known.failed_at, known.is_down) = (Some(Instant::now()), true);
        }
    }

    fn own<'k>(&self, known: &'k Known, step: &str) -> Option<&'k Claim> {
        known
            .seen
            .claim(step)
            .filter(|it| it.clone == self.me.clone)
    }

    fn is_due(&self, claim: &Claim) -> bool {
        let now = self.me.clock.now();
        !claim.is_live(now) || now.since(claim.renewed_at) >= claim.term() / RENEWALS
    }

    fn claim(&self, mark: String, waiting: bool, pushed: Vec<Oid>) -> Claim {
        let (now, term) = (
            self.me.clock.now(),
            if waiting { WAITING } else { self.me.term },
        );
        Claim {
            schema_version: VERSION,
            owner: self.me.owner.clone(),
            clone: self.me.clone.clone(),
            mark,
            renewed_at: now,
            expires_at: Timestamp::from_unix_millis(now.unix_millis() + term.as_millis() as i64),
            waiting,
            pushed,
        }
    }

    /// Whose `step` is, if nothing needs to be written for that.
    fn settled(&self, step: &str, mark: &str, head: Option<&Oid>) -> Option<Claimed> {
        let mut known = self.known();
        let claim = known.seen.claim(step)?;
        let holder = Holder::of(claim, Some(&self.me.clone), self.me.clock.now())?;
        if holder.bars(mark) {
            return Some(Claimed::ByAnother);
        }
        let names_head = head.is_none_or(|head| claim.pushed.contains(head));
        (holder.here && !claim.waiting && claim.mark == mark && names_head).then(|| {
            known.kept.insert(step.to_owned());
            Claimed::Kept(known.pushed(step))
        })
    }

    /// Claims `step` unless another drive has it. Says whether it was not this clone's before, and is now.
    fn write(&self, step: &str, mark: &str, head: Option<&Oid>) -> Result<bool> {
        // First, since a swap whose answer is lost may have been made.
        self.known().kept.insert(step.to_owned());
        while self.settled(step, mark, head).is_none() {
            let known = self.known();
            let (before, mut pushed) = (known.seen.commit(step).cloned(), known.pushed(step));
            let is_new = self.own(&known, step).is_none();
            drop(known);
            pushed.extend(head.filter(|it| !pushed.contains(it)).cloned());
            pushed.drain(..pushed.len().saturating_sub(PUSHES));
            let claim = self.claim(mark.to_owned(), false, pushed);
            if self.swap(vec![(step.to_owned(), Some(claim))])? {
                return Ok(is_new);
            } else if self.known().seen.commit(step) == before.as_ref() {
                return Ok(self.note_refusal());
            }
        }
        Ok(false)
    }

    /// A race looks like a refusal if the winner has let go again, so only a second one is believed.
    /// Says whether this is the first.
    fn note_refusal(&self) -> bool {
        let (mut known, ClaimRefs { remote, folder, .. }) = (self.known(), &self.refs);
        if !std::mem::replace(&mut known.has_refused, true) {
            return true;
        }
        if known.failed_at.replace(Instant::now()).is_none() {
            known.notice = Some(format!(
                "`{remote}` refuses refs under {folder}/, so steps are not claimed. Other drives may \
                 do the same work, but each step lands only once."
            ));
        }
        false
    }

    /// Says whether all of them were made. If not, what is there instead has been fetched.
    fn swap(&self, claims: Vec<(String, Option<Claim>)>) -> Result<bool> {
        if claims.is_empty() {
            return Ok(true);
        }
        let mut seen = self.known().seen.clone();
        let are_made = self.refs.swap(&mut seen, claims)?;
        self.known().seen = seen;
        match are_made {
            true => self.known().has_refused = false,
            false => self.fetch()?,
        }
        Ok(are_made)
    }

    fn fetch(&self) -> Result<()> {
        let seen = self.refs.fetch()?;
        let mut known = self.known();
        // A claim goes when its step has landed.
        known.has_base_moved |= known.seen.0.keys().any(|it| !seen.0.contains_key(it));
        known.seen = seen;
        Ok(())
    }

    fn watch(&self) -> Result<()> {
        let seen = self.known().seen.clone();
        let (has_changed, base) = self.refs.ask(&seen, &self.base)?;
        let mut known = self.known();
        // After an outage too, so that what waited for the remote is tried again at once.
        let was_down = std::mem::take(&mut known.is_down);
        known.has_base_moved |= was_down || known.base.is_some() && known.base != base;
        known.base = base;
        drop(known);
        if has_changed { self.fetch() } else { Ok(()) }
    }

    fn renew(&self) -> Result<()> {
        let known = self.known();
        let due = known.kept.iter().filter_map(|step| {
            let old = self.own(&known, step).filter(|it| self.is_due(it))?.clone();
            Some((
                step.clone(),
                Some(self.claim(old.mark, old.waiting, old.pushed)),
            ))
        });
        let due = due.collect();
        drop(known);
        self.swap(due).map(drop)
    }
}
