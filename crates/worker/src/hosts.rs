//! Which job gets which host, and which hosts are left alone. It reads no clock.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::settings::JobKind;

/// After this many failures in a row a host is set aside.
pub(crate) const STRIKES: u32 = 3;
pub(crate) const ASIDE: Duration = Duration::from_secs(5 * 60);
/// How long a job waits for the host that it prefers, while others are free.
const LOYALTY: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(crate) struct Hosts {
    hosts: Vec<Host>,
    slots: usize,
    checks: usize,
    /// Checks, then turns, each from the oldest.
    waiting: BTreeMap<Ticket, Wish>,
    served: BTreeMap<Ticket, usize>,
    tickets: u64,
}

#[derive(Clone, Debug, Default)]
struct Host {
    jobs: usize,
    checks: usize,
    /// How many there were in a row, and when the last one was.
    failures: Option<(u32, Instant)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(JobKind, u64);

/// Where a job wants to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wish {
    Anywhere,
    /// It has been waiting for this host since then.
    Rather(usize, Instant),
    Only(usize),
}

impl Host {
    fn is_aside(&self, now: Instant) -> bool {
        self.failures
            .is_some_and(|(count, at)| count >= STRIKES && now < at + ASIDE)
    }

    /// A second for each failure in a row.
    fn is_resting(&self, now: Instant) -> bool {
        self.failures
            .is_some_and(|(count, at)| now < at + Duration::from_secs(count.min(STRIKES).into()))
    }
}

impl Hosts {
    /// Each of `count` hosts takes `slots` jobs, of which `checks` may be checks.
    pub(crate) fn new(count: usize, slots: usize, checks: usize) -> Self {
        Self {
            hosts: vec![Host::default(); count],
            slots,
            checks,
            waiting: BTreeMap::new(),
            served: BTreeMap::new(),
            tickets: 0,
        }
    }

    pub(crate) fn join(&mut self, kind: JobKind, wish: Wish) -> Ticket {
        self.tickets += 1;
        let ticket = Ticket(kind, self.tickets);
        self.waiting.insert(ticket, wish);
        ticket
    }

    /// The host of `ticket`, once it has one. That slot is the caller's until [`Self::free`].
    pub(crate) fn claim(&mut self, ticket: Ticket) -> Option<usize> {
        self.served.remove(&ticket)
    }

    /// For a ticket that has no host.
    pub(crate) fn leave(&mut self, ticket: Ticket) {
        self.waiting.remove(&ticket);
    }

    /// Gives the free slots to those who wait, and says whether anyone got one.
    pub(crate) fn serve(&mut self, now: Instant) -> bool {
        let before = self.served.len();
        for (ticket, wish) in self.in_order() {
            if self.hosts.iter().all(|host| host.jobs >= self.slots) {
                break;
            }
            if let Some(at) = self.best(ticket.0, wish, now) {
                self.hosts[at].jobs += 1;
                self.hosts[at].checks += usize::from(ticket.0 == JobKind::Check);
                self.waiting.remove(&ticket);
                self.served.insert(ticket, at);
            }
        }
        self.served.len() > before
    }

    /// Checks come first, since they bring work to its end. But the last few turns still have their
    /// checks ahead, and would leave the other slots idle. They go first while at least as many checks
    /// are running, so that a check is held up by no more than another check.
    fn in_order(&self) -> Vec<(Ticket, Wish)> {
        let mut waiting = Vec::from_iter(self.waiting.clone());
        let checks = waiting.partition_point(|(ticket, _)| ticket.0 == JobKind::Check);
        if waiting.len() - checks <= self.hosts.iter().map(|host| host.checks).sum() {
            waiting.rotate_left(checks);
        }
        waiting
    }

    fn best(&self, kind: JobKind, wish: Wish, now: Instant) -> Option<usize> {
        let all_aside = self.are_all_aside(now);
        let is_free = |&at: &usize| {
            let host = &self.hosts[at];
            host.jobs < self.slots
                && (kind == JobKind::Turn || host.checks < self.checks)
                && !host.is_resting(now)
        };
        match wish {
            Wish::Only(at) => Some(at).filter(is_free),
            Wish::Rather(at, since)
                if self.hosts[at].failures.is_none() && (is_free(&at) || now < since + LOYALTY) =>
            {
                Some(at).filter(is_free)
            }
            _ => (0..self.hosts.len())
                .filter(is_free)
                // With no other left, each job may still find out whether one is back.
                .filter(|&at| all_aside || !self.hosts[at].is_aside(now))
                .min_by_key(|&at| (self.hosts[at].failures, self.hosts[at].jobs)),
        }
    }

    pub(crate) fn free(&mut self, at: usize, kind: JobKind) {
        self.hosts[at].jobs -= 1;
        self.hosts[at].checks -= usize::from(kind == JobKind::Check);
    }

    pub(crate) fn has_worked(&mut self, at: usize) {
        self.hosts[at].failures = None;
    }

    /// Counts the failure of a job that began at `started`. Says whether that sets the host aside.
    pub(crate) fn has_failed(&mut self, at: usize, started: Instant, now: Instant) -> bool {
        let host = &mut self.hosts[at];
        let (count, was_aside) = match host.failures {
            // One outage ends all the jobs that were running.
            Some((_, last)) if started < last => return false,
            Some((count, _)) => (count + 1, host.is_aside(now)),
            None => (1, false),
        };
        host.failures = Some((count, now));
        count >= STRIKES && !was_aside
    }

    pub(crate) fn are_all_aside(&self, now: Instant) -> bool {
        self.hosts.iter().all(|host| host.is_aside(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use JobKind::{Check, Turn};

    const SECOND: Duration = Duration::from_secs(1);

    fn ask(hosts: &mut Hosts, kind: JobKind, wish: Wish, now: Instant) -> Option<usize> {
        let ticket = hosts.join(kind, wish);
        hosts.serve(now);
        hosts.leave(ticket);
        hosts.claim(ticket)
    }

    #[test]
    fn jobs_spread_over_the_hosts_within_both_limits() {
        let (mut hosts, now) = (Hosts::new(2, 2, 1), Instant::now());
        let got = [Check, Check, Check, Turn, Turn, Turn]
            .map(|kind| ask(&mut hosts, kind, Wish::Anywhere, now));
        assert_eq!(got, [Some(0), Some(1), None, Some(0), Some(1), None]);
    }

    #[test]
    fn a_freed_slot_goes_to_the_oldest_check_before_any_turn() {
        let (mut hosts, now) = (Hosts::new(1, 1, 1), Instant::now());
        ask(&mut hosts, Turn, Wish::Anywhere, now);
        let tickets = [Turn, Check, Check].map(|kind| hosts.join(kind, Wish::Anywhere));
        hosts.free(0, Turn);
        hosts.serve(now);
        assert_eq!(tickets.map(|it| hosts.claim(it)), [None, Some(0), None]);
    }

    #[test]
    fn turns_go_first_while_as_many_checks_are_running() {
        for (turns, first) in [(1, Turn), (2, Turn), (3, Check)] {
            let (mut hosts, now) = (Hosts::new(3, 1, 1), Instant::now());
            for kind in [Turn, Check, Check] {
                ask(&mut hosts, kind, Wish::Anywhere, now);
            }
            for kind in std::iter::once(Check).chain(vec![Turn; turns]) {
                hosts.join(kind, Wish::Anywhere);
            }
            hosts.free(0, Turn);
            hosts.serve(now);
            assert_eq!(Vec::from_iter(hosts.served.keys().map(|it| it.0)), [first]);
        }
    }

    #[test]
    fn a_repair_waits_a_while_for_its_host_unless_that_is_failing() {
        let (mut hosts, now) = (Hosts::new(3, 1, 1), Instant::now());
        let back = Wish::Rather(1, now);
        assert_eq!(ask(&mut hosts, Turn, back, now), Some(1));
        assert_eq!(ask(&mut hosts, Turn, back, now), None);
        assert_eq!(ask(&mut hosts, Turn, back, now + LOYALTY), Some(0));
        hosts.has_failed(1, now, now);
        assert_eq!(ask(&mut hosts, Turn, back, now), Some(2));
    }

    #[test]
    fn a_host_is_set_aside_by_failures_in_a_row_but_not_by_one_outage() {
        let (mut hosts, start) = (Hosts::new(2, 50, 50), Instant::now());
        let mut fail =
            |began, ended| hosts.has_failed(0, start + SECOND * began, start + SECOND * ended);
        assert!((0..50).all(|_| !fail(0, 1)));
        assert_eq!([fail(2, 3), fail(5, 6), fail(9, 10)], [false, true, false]);

        let later = start + 20 * SECOND;
        assert!((0..50).all(|_| ask(&mut hosts, Turn, Wish::Anywhere, later) == Some(1)));
        assert_eq!(ask(&mut hosts, Turn, Wish::Anywhere, later), None);
        assert_eq!(
            ask(&mut hosts, Turn, Wish::Anywhere, later + ASIDE),
            Some(0)
        );
    }
}
