//! Sorting the errors of agents' programs. They all pass on what a few providers say, so one rule
//! serves them all. It is never applied to a model's own words.

use waypost_core::Timestamp;

/// What stood in a turn's way. It counts only if the turn did not finish after all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Obstacle {
    /// A rate limit, with its end if that was stated.
    Limit(Option<Timestamp>),
    Outage,
    NoLogin,
    NoCredit,
    /// The conversation is too long for the model.
    Overflow,
    /// The cap that waypost gave it.
    CostCap,
    CannotStart,
}

const NO_CREDIT: &str = "credit balance|insufficient_quota|insufficient credit|insufficient balance|\
    out of credits|billing details|billing_error|payment required";
/// Google words a passing limit as OpenAI words an empty account, but goes on like this.
const PASSING: &str = "retry in|rate-limits";
const OVERFLOW: &str = "context window|context length|contextoverflow|contextwindow|prompt is too long|\
    token limit!|maximum number of tokens";
const NO_LOGIN: &str = "authentication|unauthenticated|unauthorized|not logged in|autherror|\
    incorrect api key|invalid api key|api key not valid|invalid x-api-key";
const LIMIT: &str = "rate limit|rate_limit|ratelimit|usage limit|too many requests|quota|exhausted|\
    you've hit your|you've reached your|overloaded|at capacity";
const OUTAGE: &str = "server error|server_error|servererror|server had an error|unavailable|bad gateway|\
    high demand|connection|unable to connect|cannot connect|disconnected|error sending request|\
    fetch failed|timed out|timeout|econn|enotfound";

impl Obstacle {
    /// What an error is, by its HTTP status where that is known, and else by its words.
    pub(crate) fn of(status: Option<u64>, message: &str) -> Option<Self> {
        let message = message.to_lowercase().replace('’', "'");
        let says = |phrases: &str| phrases.split('|').any(|phrase| message.contains(phrase));
        // These two come under the same statuses as other errors.
        if says(NO_CREDIT) && !says(PASSING) {
            return Some(Self::NoCredit);
        } else if says(OVERFLOW) {
            return Some(Self::Overflow);
        }
        match status.or_else(|| status_in(&message)) {
            Some(402) => Some(Self::NoCredit),
            Some(401) => Some(Self::NoLogin),
            Some(429 | 529) => Some(Self::Limit(None)),
            Some(408 | 500..600) => Some(Self::Outage),
            _ if says(NO_LOGIN) => Some(Self::NoLogin),
            Some(_) => None,
            None if says(LIMIT) => Some(Self::Limit(None)),
            None => says(OUTAGE).then_some(Self::Outage),
        }
    }
}

/// The status in "last status: 429" or `"code":503`.
fn status_in(message: &str) -> Option<u64> {
    let words = Vec::from_iter(
        message
            .split(|c: char| !c.is_alphanumeric())
            .filter(|it| !it.is_empty()),
    );
    let named = words
        .windows(2)
        .filter(|pair| ["status", "code", "http", "error"].contains(&pair[0]));
    named
        .filter_map(|pair| pair[1].parse().ok())
        .find(|status| (400..600).contains(status))
}

#[cfg(test)]
mod tests {
    use super::Obstacle::{self, *};

    #[test]
    fn errors_are_sorted_by_what_would_help() {
        let quota = "You exceeded your current quota, please check your plan and billing details.";
        for (status, message, expected) in [
            (Some(429), quota, Some(NoCredit)),
            (
                Some(429),
                &format!("{quota} Please retry in 38s."),
                Some(Limit(None)),
            ),
            (Some(400), "Credit balance is too low", Some(NoCredit)),
            (Some(402), "", Some(NoCredit)),
            (
                None,
                "exceeded retry limit, last status: 401",
                Some(NoLogin),
            ),
            (Some(400), "API key not valid.", Some(NoLogin)),
            (
                None,
                "exceeded retry limit, last status: 429",
                Some(Limit(None)),
            ),
            (None, "You’ve hit your usage limit.", Some(Limit(None))),
            (
                None,
                "unexpected status 502, url: http://localhost:401/",
                Some(Outage),
            ),
            (
                None,
                r#"{"error":{"code":500,"message":"Oops"}}"#,
                Some(Outage),
            ),
            (None, "stream disconnected before completion", Some(Outage)),
            (Some(400), "Prompt is too long", Some(Overflow)),
            (Some(404), "The model is unavailable in your region", None),
            (None, "The model `m-500` does not exist", None),
        ] {
            assert_eq!(Obstacle::of(status, message), expected, "{message}");
        }
    }
}
