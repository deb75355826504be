use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use time::macros::date;

/// A real calendar day, written `YYYY-MM-DD`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Date(time::Date);

/// Text that is not a real day written `YYYY-MM-DD`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a real day written YYYY-MM-DD")]
pub struct NotADate(String);

const EPOCH: i64 = date!(1970 - 01 - 01).to_julian_day() as i64;

impl Date {
    /// The first day that four digits can write.
    pub const MIN: Self = Self(date!(0000 - 01 - 01));
    /// The last day that four digits can write.
    pub const MAX: Self = Self(date!(9999 - 12 - 31));

    /// The day `days` after 1970-01-01, held between [`Date::MIN`] and [`Date::MAX`].
    pub fn from_epoch_day(days: i64) -> Self {
        let days = days.clamp(Self::MIN.epoch_day(), Self::MAX.epoch_day());
        time::Date::from_julian_day((days + EPOCH) as i32).map_or(Self::MAX, Self)
    }

    /// Days since 1970-01-01.
    pub fn epoch_day(self) -> i64 {
        i64::from(self.0.to_julian_day()) - EPOCH
    }

    /// The day `days` later (earlier, if negative).
    pub fn plus_days(self, days: i64) -> Self {
        Self::from_epoch_day(self.epoch_day().saturating_add(days))
    }

    /// Days from `earlier` to this day.
    pub fn days_since(self, earlier: Self) -> i64 {
        self.epoch_day() - earlier.epoch_day()
    }

    /// Whether `text` has the shape `YYYY-MM-DD`, real day or not.
    pub fn is_shaped(text: &str) -> bool {
        text.len() == 10
            && text.bytes().enumerate().all(|(at, byte)| match at {
                4 | 7 => byte == b'-',
                _ => byte.is_ascii_digit(),
            })
    }

    /// The real day that `text` starts with, whatever follows it.
    pub fn leading(text: &str) -> Option<Self> {
        let text = text.get(..10).filter(|text| Self::is_shaped(text))?;
        let month = time::Month::try_from(text[5..7].parse::<u8>().ok()?).ok()?;
        time::Date::from_calendar_date(text[..4].parse().ok()?, month, text[8..].parse().ok()?)
            .ok()
            .map(Self)
    }
}

impl FromStr for Date {
    type Err = NotADate;

    fn from_str(text: &str) -> Result<Self, NotADate> {
        Self::leading(text)
            .filter(|_| text.len() == 10)
            .ok_or_else(|| NotADate(text.to_owned()))
    }
}

impl TryFrom<String> for Date {
    type Error = NotADate;

    fn try_from(text: String) -> Result<Self, NotADate> {
        text.parse()
    }
}

impl From<Date> for String {
    fn from(date: Date) -> Self {
        date.to_string()
    }
}

impl From<time::Date> for Date {
    fn from(date: time::Date) -> Self {
        Self(date).clamp(Self::MIN, Self::MAX)
    }
}

impl From<Date> for time::Date {
    fn from(date: Date) -> Self {
        date.0
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_days_in_the_one_shape_parse() {
        assert_eq!("1970-01-02".parse::<Date>().unwrap().epoch_day(), 1);
        for text in [
            "2027-02-29",
            "2027-2-3",
            "2027-02-03 ",
            "+027-02-03",
            "２０２７",
        ] {
            assert!(text.parse::<Date>().is_err(), "{text}");
        }
    }

    #[test]
    fn arithmetic_stops_at_the_ends_of_the_calendar() {
        assert_eq!(Date::MIN.plus_days(i64::MAX).to_string(), "9999-12-31");
        assert_eq!(Date::MAX.plus_days(i64::MIN).to_string(), "0000-01-01");
    }
}
