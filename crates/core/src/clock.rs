use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use time::format_description::well_known::Rfc3339;
use time::{OffsetDateTime, UtcOffset};

use crate::Date;

/// An instant, to the millisecond. It is stored as milliseconds since 1970 and shown in UTC,
/// as `2026-06-07T00:00:00+00:00`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Timestamp(i64);

impl Timestamp {
    /// The instant `millis` after the start of 1970, UTC.
    pub const fn from_unix_millis(millis: i64) -> Self {
        Self(millis)
    }

    /// Milliseconds since the start of 1970, UTC.
    pub const fn unix_millis(self) -> i64 {
        self.0
    }

    /// Reads an RFC 3339 time, such as the one this type displays.
    pub fn parse(text: &str) -> Option<Self> {
        OffsetDateTime::parse(text, &Rfc3339).ok().map(Self::of)
    }

    /// The time since `earlier`; zero if that is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    fn of(time: OffsetDateTime) -> Self {
        Self(time.unix_timestamp() * 1000 + i64::from(time.millisecond()))
    }

    fn day_and_second(self, offset: UtcOffset) -> (Date, i64) {
        let seconds = self.0.div_euclid(1000) + i64::from(offset.whole_seconds());
        let day = Date::from_epoch_day(seconds.div_euclid(86_400));
        (day, seconds.rem_euclid(86_400))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (day, second) = self.day_and_second(UtcOffset::UTC);
        let (hour, minute) = (second / 3600, second / 60 % 60);
        write!(f, "{day}T{hour:02}:{minute:02}:{:02}+00:00", second % 60)
    }
}

/// Where the libraries get the time from, so that a caller can fix it.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    offset: UtcOffset,
    now: Option<Timestamp>,
    today: Option<Date>,
}

impl Clock {
    /// The system's time, in its local zone.
    pub fn system() -> Self {
        Self {
            offset: UtcOffset::current_local_offset().unwrap_or(UtcOffset::UTC),
            now: None,
            today: None,
        }
    }

    /// A clock that stands still at `now`, in UTC.
    pub fn fixed(now: Timestamp) -> Self {
        Self {
            offset: UtcOffset::UTC,
            now: Some(now),
            today: None,
        }
    }

    /// The same clock, except that the calendar says `today`.
    #[must_use]
    pub fn on(self, today: Date) -> Self {
        Self {
            today: Some(today),
            ..self
        }
    }

    /// The present instant.
    pub fn now(&self) -> Timestamp {
        self.now
            .unwrap_or_else(|| Timestamp::of(OffsetDateTime::now_utc()))
    }

    /// The instant at which local clocks show what UTC's show at `wall`, summer time included.
    pub fn at_local(&self, wall: Timestamp) -> Timestamp {
        let less_offset_at = |guess: Timestamp| {
            let time = OffsetDateTime::from_unix_timestamp(guess.0 / 1000).ok();
            let time = time.filter(|_| self.now.is_none());
            let offset = time.and_then(|time| UtcOffset::local_offset_at(time).ok());
            Timestamp(wall.0 - i64::from(offset.unwrap_or(self.offset).whole_seconds()) * 1000)
        };
        // The first guess may fall on the other side of a change of the clocks.
        less_offset_at(less_offset_at(wall))
    }

    /// The local day.
    pub fn today(&self) -> Date {
        self.today
            .unwrap_or_else(|| self.now().day_and_second(self.offset).0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timestamp_reads_any_offset_and_shows_utc() {
        let time = Timestamp::parse("2026-06-07T01:30:05+02:00").unwrap();
        assert_eq!(time.to_string(), "2026-06-06T23:30:05+00:00");
        assert_eq!(Clock::fixed(time).today().to_string(), "2026-06-06");
    }
}
