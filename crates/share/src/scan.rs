//! A textual search for whatever might be a reference. It parses no Markdown and is over-eager on
//! purpose, so that it holds for readers that do not follow CommonMark too.

use waypost_project::context::is_remote;

/// Every destination that a trigger in `text` introduces, with its offset. Triggers inside an
/// earlier destination count too.
pub(crate) fn destinations(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let last_paren = text.rfind(')').unwrap_or(0);
    let last_angle = text.rfind('>').unwrap_or(0);
    let bytes = text.as_bytes();
    (0..bytes.len()).filter_map(move |at| {
        let in_angles = |start| bracketed(text, start, last_angle);
        let found = match &bytes[at..] {
            [b']', b'(', ..] if at < last_paren => {
                let start = skip_space(text, at + 2);
                let closed = |inside: &&str| {
                    let end = start + inside.len() + 2;
                    end <= last_paren && text[end..].starts_with(ends_link)
                };
                in_angles(start)
                    .filter(closed)
                    .unwrap_or_else(|| run(&text[start..], ends_link))
            }
            [b']', b':', ..] => {
                let start = skip_space(text, at + 2);
                in_angles(start).unwrap_or_else(|| run(&text[start..], is_space))
            }
            [b'<', ..] => autolink(&text[at + 1..])?,
            [b'h' | b'H', ..] if is_remote(&text[at..]) => address(&text[at..])?,
            _ => return None,
        };
        (!found.is_empty()).then_some((at, found))
    })
}

fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n')
}

fn ends_link(c: char) -> bool {
    c == ')' || is_space(c)
}

fn skip_space(text: &str, at: usize) -> usize {
    text.len() - text[at..].trim_start_matches(is_space).len()
}

fn run(text: &str, ends: impl Fn(char) -> bool) -> &str {
    &text[..text.find(ends).unwrap_or(text.len())]
}

/// The inside of a non-empty `<...>` at `start`.
fn bracketed(text: &str, start: usize, last_angle: usize) -> Option<&str> {
    let rest = text[start..]
        .strip_prefix('<')
        .filter(|_| start < last_angle)?;
    rest.split_once('>')
        .map(|(inside, _)| inside)
        .filter(|inside| !inside.is_empty())
}

fn autolink(text: &str) -> Option<&str> {
    let inside = run(text, |c| c == '<' || c == '>');
    let complete = text[inside.len()..].starts_with('>') && !after_scheme(inside)?.is_empty();
    complete.then_some(inside)
}

fn address(text: &str) -> Option<&str> {
    let address = run(text, |c| c.is_whitespace() || "<>\"')".contains(c));
    (!address.split_once("//")?.1.is_empty()).then_some(address)
}

/// What follows `scheme:`, if `text` starts with one.
pub(crate) fn after_scheme(text: &str) -> Option<&str> {
    let rest = text.strip_prefix(|c: char| c.is_ascii_alphabetic())?;
    rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+.-".contains(c))
        .strip_prefix(':')
}

/// The start of everything in `text` that might be a tag, a comment or a declaration.
pub(crate) fn html(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.match_indices('<').filter_map(|(at, _)| {
        let rest = &text[at + 1..];
        let is_letter = |c: char| c.is_ascii_alphabetic();
        if ["?", "!--", "!["]
            .iter()
            .any(|start| rest.starts_with(start))
            || rest
                .strip_prefix('!')
                .is_some_and(|rest| rest.starts_with(is_letter))
        {
            return Some((at, &text[at..at + 2]));
        }
        let name = rest
            .strip_prefix('/')
            .unwrap_or(rest)
            .strip_prefix(is_letter)?;
        let after = name.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '-');
        let ended = after.starts_with(|c: char| c.is_whitespace() || "/>\u{feff}".contains(c));
        (ended || has_attribute(rest)).then(|| (at, &text[at..text.len() - after.len()]))
    })
}

/// A browser takes nearly anything for a tag's name, and obeys `style=` whatever the name is.
fn has_attribute(tag: &str) -> bool {
    let inside = run(tag, |c| c == '<' || c == '>');
    let is_autolink = autolink(tag).is_some() && !inside.contains(char::is_whitespace);
    let attributes = inside.trim_start_matches(|c: char| !c.is_whitespace() && c != '/');
    !is_autolink && attributes.contains('=')
}
