//! The grammar inside one header line.

use std::borrow::Cow;

use winnow::ascii::space0;
use winnow::combinator::{alt, delimited, repeat, terminated};
use winnow::error::EmptyError;
use winnow::prelude::*;
use winnow::token::{any, none_of, one_of, take_till, take_while};

type Parsed<T> = Result<T, EmptyError>;

fn key<'a>(input: &mut &'a str) -> Parsed<&'a str> {
    let rest = take_while(0.., |c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
    (one_of('a'..='z'), rest).take().parse_next(input)
}

pub(crate) fn is_key(mut text: &str) -> bool {
    key(&mut text).is_ok() && text.is_empty()
}

/// `key: value`, as the key and the trimmed raw value.
pub(crate) fn key_line(mut line: &str) -> Option<(&str, &str)> {
    let key = terminated(key, ':').parse_next(&mut line).ok()?;
    (line.is_empty() || line.starts_with(char::is_whitespace)).then(|| (key, line.trim()))
}

/// `key : value` inside a flow map, where the spaces are optional.
pub(crate) fn flow_entry(mut piece: &str) -> Option<(&str, &str)> {
    let key = terminated(key, (space0, ':')).parse_next(&mut piece).ok()?;
    Some((key, piece))
}

/// The trimmed raw value of an indented `- item`.
pub(crate) fn item_line(line: &str) -> Option<&str> {
    let rest = line.strip_prefix(char::is_whitespace)?.trim_start();
    let rest = rest.strip_prefix('-')?.strip_prefix(char::is_whitespace)?;
    Some(rest.trim())
}

fn quoted(input: &mut &str) -> Parsed<()> {
    let piece = alt((take_till(1.., ['"', '\\']).void(), ('\\', any).void()));
    let double = delimited('"', repeat(0.., piece), '"');
    let single = delimited('\'', take_till(0.., '\'').void(), '\'');
    alt((double, single)).parse_next(input)
}

fn bracketed(input: &mut &str) -> Parsed<()> {
    let piece = alt((quoted, none_of([']', '"', '\'']).void()));
    delimited('[', repeat(0.., piece), ']').parse_next(input)
}

/// A trimmed raw value, as the value and its trailing comment with the space before it.
pub(crate) fn split_comment(raw: &str) -> (&str, &str) {
    let mut rest = raw;
    let commented = raw.starts_with(['"', '\'', '['])
        && raw.contains('#')
        && alt((quoted, bracketed)).parse_next(&mut rest).is_ok()
        && rest.starts_with(char::is_whitespace)
        && rest.trim_start().starts_with('#');
    raw.split_at(raw.len() - if commented { rest.len() } else { 0 })
}

/// `inside` split at the commas outside quotes. A quote that never closes runs to the end.
pub(crate) fn pieces(inside: &str) -> Vec<&str> {
    let (mut pieces, mut start, mut rest) = (Vec::new(), 0, inside);
    while let Some(at) = rest.find([',', '"', '\'']) {
        rest = &rest[at..];
        if let Some(after) = rest.strip_prefix(',') {
            pieces.push(&inside[start..inside.len() - rest.len()]);
            (start, rest) = (inside.len() - after.len(), after);
        } else if quoted(&mut rest).is_err() {
            break;
        }
    }
    pieces.push(&inside[start..]);
    pieces
}

/// The string that a scalar stands for.
pub(crate) fn decode(raw: &str) -> Cow<'_, str> {
    let raw = raw.trim();
    let between = |quote| raw.strip_prefix(quote)?.strip_suffix(quote);
    match between('"') {
        Some(inside) if inside.contains('\\') => {
            serde_json::from_str(raw).map_or(inside.into(), Cow::Owned)
        }
        Some(inside) => inside.into(),
        None => between('\'').unwrap_or(raw).into(),
    }
}
