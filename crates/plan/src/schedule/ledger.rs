//! One person's working time.

use std::collections::VecDeque;
use std::ops::Range;

/// Days since 1970-01-01.
pub(crate) type Day = i64;

/// Weeks run Monday to Sunday, and day 0 was a Thursday.
pub(crate) fn week_of(day: Day) -> i64 {
    (day + 3).div_euclid(7)
}

pub(crate) fn monday_of(week: i64) -> Day {
    week * 7 - 3
}

/// A person's minutes laid end to end, week after week. What is taken is kept as stretches, so a
/// charge costs the same however many weeks it spans or skips.
#[derive(Clone, Debug)]
pub(crate) struct Ledger {
    per_week: i64,
    /// In order, with a gap between each and the next.
    taken: VecDeque<Range<i64>>,
}

impl Ledger {
    pub(crate) fn new(per_week: i64) -> Self {
        let taken = VecDeque::new();
        Self { per_week, taken }
    }

    pub(crate) fn clear(&mut self) {
        self.taken.clear();
    }

    /// Takes the first free `minutes` from `week` on, and returns the last week drawn on.
    pub(crate) fn charge(&mut self, week: i64, minutes: i64) -> i64 {
        if minutes == 0 {
            return week;
        }
        let from = week * self.per_week;
        let at = self.taken.partition_point(|taken| taken.end < from);
        if self.taken.get(at).is_none_or(|taken| taken.start > from) {
            self.taken.insert(at, from..from);
        }
        let mut end = self.taken[at].end + minutes;
        // Each stretch in the way pushes the end out by its own length.
        while let Some(next) = self.taken.get(at + 1).filter(|next| next.start < end) {
            end += next.end - next.start;
            self.taken.remove(at + 1);
        }
        let last_week = (end - 1).div_euclid(self.per_week);
        if let Some(next) = self.taken.get(at + 1).filter(|next| next.start == end) {
            end = next.end;
            self.taken.remove(at + 1);
        }
        self.taken[at].end = end;
        last_week
    }
}
