use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use winnow::ascii::{alpha1, digit1, space0};
use winnow::combinator::{not, opt, preceded, repeat, terminated};
use winnow::prelude::*;
use winnow::token::one_of;

/// A duration in whole minutes, as people type one: `45m`, `1.5 h`, `3 hours`, `1h30m`.
/// A day is 24 hours and a week is seven days.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(try_from = "String", into = "String")]
pub struct Minutes(u32);

/// Text that is not a duration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a duration such as 45m, 1h30m, 2d or 1w")]
pub struct NotADuration(String);

impl Minutes {
    /// That many minutes.
    pub const fn new(minutes: u32) -> Self {
        Self(minutes)
    }

    /// The number of minutes.
    pub const fn get(self) -> u32 {
        self.0
    }

    /// `duration`, rounded up.
    pub fn covering(duration: Duration) -> Self {
        let minutes = duration.as_millis().div_ceil(60_000);
        Self(minutes.try_into().unwrap_or(u32::MAX))
    }

    /// The duration that `text` starts with, rounded half up, and the text after it.
    pub fn leading(text: &str) -> Option<(Self, &str)> {
        let word_char = one_of(|c: char| c.is_alphanumeric() || c == '_');
        let sum = repeat(1.., preceded(space0, term)).fold(|| 0.0, |sum, term| sum + term);
        let (rest, minutes): (_, f64) = terminated(sum, not(word_char)).parse_peek(text).ok()?;
        // The nudge keeps an exact half, such as 0.025h, from landing just under it.
        let minutes = (minutes + 1e-7).round();
        (minutes <= f64::from(u32::MAX)).then_some((Self(minutes as u32), rest))
    }
}

fn term(input: &mut &str) -> winnow::Result<f64> {
    let number = (digit1, opt((one_of(['.', ',']), digit1)))
        .take()
        .verify_map(|number: &str| number.replace(',', ".").parse::<f64>().ok());
    (number, preceded(space0, alpha1.verify_map(unit)))
        .map(|(number, unit)| number * unit)
        .parse_next(input)
}

fn unit(word: &str) -> Option<f64> {
    match word.to_ascii_lowercase().as_str() {
        "m" | "min" | "mins" | "minute" | "minutes" => Some(1.0),
        "h" | "hr" | "hrs" | "hour" | "hours" => Some(60.0),
        "d" | "day" | "days" => Some(1440.0),
        "w" | "wk" | "wks" | "week" | "weeks" => Some(10_080.0),
        _ => None,
    }
}

impl FromStr for Minutes {
    type Err = NotADuration;

    fn from_str(text: &str) -> Result<Self, NotADuration> {
        match Self::leading(text.trim()) {
            Some((minutes, "")) => Ok(minutes),
            _ => Err(NotADuration(text.to_owned())),
        }
    }
}

impl TryFrom<String> for Minutes {
    type Error = NotADuration;

    fn try_from(text: String) -> Result<Self, NotADuration> {
        text.parse()
    }
}

impl From<Minutes> for String {
    fn from(minutes: Minutes) -> Self {
        minutes.to_string()
    }
}

impl fmt::Display for Minutes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0 / 60, self.0 % 60) {
            (0, minutes) => write!(f, "{minutes}m"),
            (hours, 0) if hours % 24 == 0 => write!(f, "{}d", hours / 24),
            (hours, 0) => write!(f, "{hours}h"),
            (hours, minutes) => write!(f, "{hours}h{minutes}m"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_type_them() {
        for (text, minutes, rest) in [
            ("45m", 45, ""),
            ("1.5 h", 90, ""),
            ("1,5H", 90, ""),
            ("1h 30m (estimate)", 90, " (estimate)"),
            ("1h30min", 90, ""),
            ("3h of driving", 180, " of driving"),
            ("2 Days", 2880, ""),
            ("0.025h", 2, ""),
        ] {
            assert_eq!(
                Minutes::leading(text),
                Some((Minutes(minutes), rest)),
                "{text}"
            );
        }
    }

    #[test]
    fn other_text_is_no_duration() {
        for text in ["soon", "2 months", "1h30", "3h_", "99999999999w", ""] {
            assert_eq!(Minutes::leading(text), None, "{text}");
        }
    }

    #[test]
    fn what_is_shown_reads_back() {
        for minutes in [0, 7, 60, 95, 1440, 1500].map(Minutes) {
            assert_eq!(minutes.to_string().parse(), Ok(minutes));
        }
    }
}
