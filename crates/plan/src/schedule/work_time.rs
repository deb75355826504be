//! One person's working time.

use std::collections::BTreeMap;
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
pub(crate) struct WorkTime {
    per_week: i64,
    /// The latest stretch. Most charges only lengthen it.
    last: Range<i64>,
    /// The end of each other stretch, by its start.
    earlier: BTreeMap<i64, i64>,
}

impl WorkTime {
    const NOTHING: Range<i64> = i64::MIN..i64::MIN;

    pub(crate) fn new(per_week: i64) -> Self {
        Self {
            per_week,
            last: Self::NOTHING,
            earlier: BTreeMap::new(),
        }
    }

    pub(crate) fn clear(&mut self) {
        self.last = Self::NOTHING;
        self.earlier.clear();
    }

    /// Takes the first free `minutes` from `week` on, and returns the last week drawn on.
    pub(crate) fn charge(&mut self, week: i64, minutes: i64) -> i64 {
        if minutes == 0 {
            return week;
        }
        let from = week * self.per_week;
        if from > self.last.end {
            if !self.last.is_empty() {
                self.earlier.insert(self.last.start, self.last.end);
            }
            self.last = from..from;
        }
        let end = if from >= self.last.start {
            self.last.end += minutes;
            self.last.end
        } else {
            self.fill_gaps(from, minutes)
        };
        (end - 1).div_euclid(self.per_week)
    }

    /// Takes `minutes` from `from` on, which is before the last stretch, and returns their end.
    fn fill_gaps(&mut self, from: i64, minutes: i64) -> i64 {
        let (start, mut end) = match self.earlier.range(..=from).next_back() {
            Some((&start, &end)) if end >= from => (start, end + minutes),
            _ => (from, from + minutes),
        };
        // Each stretch in the way pushes the end out by its own length.
        while let Some((&next, &next_end)) = self.earlier.range(start + 1..end).next() {
            end += next_end - next;
            self.earlier.remove(&next);
        }
        if self.last.start < end {
            end += self.last.end - self.last.start;
            self.earlier.remove(&start);
            self.last = start..end;
        } else {
            self.earlier.insert(start, end);
        }
        end
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn stretches_agree_with_counting_each_week() {
        let (mut random, mut work_time) = (ChaCha8Rng::seed_from_u64(0), WorkTime::new(4));
        for _ in 0..500 {
            work_time.clear();
            let mut free = [4; 200];
            for _ in 0..40 {
                let (first, minutes) = (random.random_range(0..60), random.random_range(1..10));
                let mut week = first;
                for _ in 0..minutes {
                    week += free[week..].iter().position(|&left| left > 0).unwrap();
                    free[week] -= 1;
                }
                assert_eq!(work_time.charge(first as i64, minutes), week as i64);
            }
        }
    }
}
