//! How long a server that has refused a request asks to be left alone.

use std::time::Duration;

use time::OffsetDateTime;
use time::format_description::well_known::Rfc2822;

/// By the refusal's headers. A point in time counts from its `Date`, so our clock may be wrong.
pub(super) fn asked<'a>(header: impl Fn(&str) -> Option<&'a str>) -> Option<Duration> {
    let date = |text| OffsetDateTime::parse(text, &Rfc2822).ok();
    let until = match header("retry-after") {
        Some(value) if let Ok(seconds) = value.parse() => {
            return Some(Duration::from_secs(seconds));
        }
        Some(value) => date(value)?,
        None if header("x-ratelimit-remaining")? == "0" => {
            OffsetDateTime::from_unix_timestamp(header("x-ratelimit-reset")?.parse().ok()?).ok()?
        }
        None => return None,
    };
    let left = until - date(header("date")?)?;
    Some(left.try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(headers: &[(&str, &str)]) -> Option<u64> {
        let all = [headers, &[("date", "Thu, 01 Jan 1970 00:01:00 GMT")]].concat();
        asked(|name| Some(all.iter().find(|it| it.0 == name)?.1)).map(|it| it.as_secs())
    }

    #[test]
    fn a_pause_is_seconds_or_a_date_or_the_end_of_a_spent_quota() {
        let after = |value| seconds(&[("retry-after", value)]);
        assert_eq!(after("7"), Some(7));
        assert_eq!(after("Thu, 01 Jan 1970 00:03:00 GMT"), Some(120));
        assert_eq!(after("Thu, 01 Jan 1970 00:00:00 GMT"), Some(0));
        assert_eq!(after("soon"), None);

        let reset = ("x-ratelimit-reset", "90");
        assert_eq!(seconds(&[("x-ratelimit-remaining", "0"), reset]), Some(30));
        assert_eq!(seconds(&[("x-ratelimit-remaining", "9"), reset]), None);
    }
}
