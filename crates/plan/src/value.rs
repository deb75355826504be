//! The grammars of field values. Each function takes the text after a key's colon.
//!
//! ```
//! use waypost_plan::{TimeSource, value};
//!
//! let effort = value::duration("1h 30m (estimate, Ada)").unwrap();
//! assert_eq!((effort.minutes.get(), effort.source), (90, Some(TimeSource::Estimate)));
//! ```

use std::collections::{BTreeMap, HashSet};

use waypost_codec::is_slug;
use waypost_core::{Date, Minutes};
use winnow::ascii::{Caseless, digit1, space0, space1};
use winnow::combinator::{alt, eof, not, opt, preceded, repeat, separated_pair, terminated};
use winnow::prelude::*;
use winnow::token::{any, one_of, rest, take, take_until, take_while};

use crate::{Actor, StepKind, StepStatus, StepTime, TimeSource, Window};

/// An `effort` or `lead`, such as `3h (estimate, Ada)`.
pub fn duration(text: &str) -> Option<StepTime> {
    let (minutes, remark) = Minutes::leading(text.trim())?;
    let word = alt((
        "estimate".value(TimeSource::Estimate),
        "measured".value(TimeSource::Measured),
    ));
    let closed = (word_end, take_until(0.., ')'));
    let source = preceded(
        (take_until(0.., '('), '(', space0),
        terminated(word, closed),
    );
    let source = leading(source, remark);
    Some(StepTime { minutes, source })
}

/// A `target`: a date, and any remark after it.
pub fn target(text: &str) -> Option<Date> {
    leading(terminated(date, word_end), text)
}

/// A `window`: `2027-03-01..2027-03-12`, and any remark after it.
pub fn window(text: &str) -> Option<Window> {
    let (start, end) = leading(separated_pair(date, "..", date), text)?;
    (start <= end).then_some(Window { start, end })
}

/// A `status`.
pub fn status(text: &str) -> Option<StepStatus> {
    let day = preceded(space1, take(10_usize).verify(Date::is_shaped)).map(Date::leading);
    let reason = rest.map(str::trim).verify(|why: &str| !why.is_empty());
    let status = alt((
        Caseless("todo").value(StepStatus::Todo),
        Caseless("doing").value(StepStatus::Doing),
        Caseless("skipped").value(StepStatus::Skipped),
        preceded(Caseless("done"), opt(day)).map(|day| StepStatus::Done(day.flatten())),
        preceded(Caseless("blocked:"), reason).map(|why| StepStatus::Blocked(why.to_owned())),
    ));
    leading(terminated(status, eof), text)
}

/// An `actor` list, without repeats.
pub fn actors(text: &str) -> Vec<Actor> {
    let text = text.trim();
    if !text.is_empty() && (!text.contains(',') || after_prefix(text, "outside:").is_some()) {
        return vec![actor(text)];
    }
    let mut seen = HashSet::new();
    let actors = items(text).map(actor);
    actors.filter(|actor| seen.insert(actor.clone())).collect()
}

fn actor(text: &str) -> Actor {
    match after_prefix(text, "outside:").map(str::trim) {
        Some(name) if !name.is_empty() => Actor::Outside(name.to_owned()),
        _ if text == "agent" => Actor::Agent,
        _ if is_slug(text) => Actor::Person(text.to_owned()),
        _ => Actor::Invalid(text.to_owned()),
    }
}

/// The header's `capacity`: minutes a week for each person in `ada 5h/week, sam 2.5h/week`.
pub fn capacity(text: &str) -> BTreeMap<String, Minutes> {
    let text = without_remarks(text).to_lowercase();
    let word = || take_while(1.., |c| is_word_char(c) || c == '-');
    let entry = separated_pair(word().verify(is_slug), (opt(':'), space1), weekly_hours);
    let piece = alt((entry.map(Some), word().value(None), any.value(None)));
    let all = repeat(0.., piece).fold(BTreeMap::new, |mut all, entry| {
        all.extend(entry.map(|(slug, minutes): (&str, _)| (slug.to_owned(), minutes)));
        all
    });
    leading(all, &text).unwrap_or_default()
}

fn weekly_hours(input: &mut &str) -> winnow::Result<Minutes> {
    let number = (digit1, opt((one_of(['.', ',']), digit1)));
    let unit = alt(("hours", "hour", "hrs", "hr", "h"));
    let hours = (number, space0, unit).take().parse_to();
    terminated(hours, (space0, '/', space0, "week")).parse_next(input)
}

/// `text` with a space in place of whatever stands in parentheses.
fn without_remarks(text: &str) -> String {
    let (mut kept, mut open) = (String::new(), Vec::new());
    for c in text.chars() {
        if c == '(' {
            open.push(kept.len());
        }
        kept.push(c);
        if c == ')'
            && let Some(start) = open.pop()
        {
            kept.replace_range(start.., " ");
        }
    }
    kept
}

pub(crate) fn kind(text: &str) -> Option<StepKind> {
    let mut kinds = StepKind::ALL.iter().copied();
    kinds.find(|kind| kind.name().eq_ignore_ascii_case(text))
}

/// A `range`: `2h..8h`, and any remark after it.
pub(crate) fn range(text: &str) -> Option<(Minutes, Minutes)> {
    let (low, rest) = Minutes::leading(text)?;
    let (high, _) = Minutes::leading(rest.trim_start().strip_prefix("..")?)?;
    (low <= high).then_some((low, high))
}

/// The items of a comma-separated list.
pub(crate) fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|it| !it.is_empty())
}

/// The inside of `text`, if the whole of it is one code span.
pub(crate) fn without_backticks(text: &str) -> &str {
    let inside = text.trim_matches('`');
    let opening = text.len() - text.trim_start_matches('`').len();
    let is_one_span = opening > 0
        && inside.len() + 2 * opening == text.len()
        && inside.split(|c| c != '`').all(|run| run.len() != opening);
    if is_one_span { inside.trim() } else { text }
}

/// What follows `prefix`, which matches in any letter case.
pub(crate) fn after_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

pub(crate) fn is_id(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase()) && is_slug(text) && !text.contains('-')
}

pub(crate) fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn word_end(input: &mut &str) -> winnow::Result<()> {
    not(one_of(is_word_char)).parse_next(input)
}

fn date(input: &mut &str) -> winnow::Result<Date> {
    take(10_usize).verify_map(Date::leading).parse_next(input)
}

/// What `parser` finds at the start of `text`.
fn leading<'a, T>(
    mut parser: impl Parser<&'a str, T, winnow::error::ContextError>,
    text: &'a str,
) -> Option<T> {
    parser.parse_next(&mut text.trim()).ok()
}
