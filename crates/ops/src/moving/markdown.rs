//! Finding the destinations in a Markdown body, and nothing that only looks like one.
//!
//! The parser knows what is a link but not where its destination is; a search of the text knows
//! where but not whether. So a marker is put before each candidate, and the parser is asked
//! which markers came out in destinations.

use std::collections::HashSet;
use std::ops::Range;

use comrak::nodes::NodeValue;
use waypost_codec::{Body, Splice};
use waypost_core::{Problem, limits};

/// Stands on both sides of a marker's number. It is from the private-use area.
const MARK: char = '\u{f8f0}';

/// The spans of the destinations in `text` that are `wanted`. None overlaps another.
pub(super) fn destinations(
    text: &str,
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Range<usize>>, Problem> {
    let start = Body::of(text).span().start;
    let mut spans: Vec<_> = candidates(text, start)
        .filter(|span| wanted(&text[span.clone()]))
        .collect();
    if spans.is_empty() {
        return Ok(spans);
    }
    if text.len() > limits::PARSED_BYTES {
        let limit = limits::PARSED_BYTES >> 20;
        return Err(Problem::new(format!(
            "links are rewritten only in files of up to {limit} MiB"
        )));
    }
    let mut marked = Splice::new(text);
    for (number, span) in spans.iter().enumerate() {
        marked.insert(span.start, &format!("{MARK}{number}{MARK}"));
    }
    let (real, mut numbers) = (marked_destinations(&marked.finish()[start..]), 0..);
    spans.retain(|_| numbers.next().is_some_and(|number| real.contains(&number)));
    Ok(spans)
}

/// The spans, from `start` on, that follow `](`, `]:`, `src="` or `href="`. Each ends where the
/// next of those begins, if not before, so that a false one cannot hide a true one.
fn candidates(text: &str, start: usize) -> impl Iterator<Item = Range<usize>> {
    let is_trigger = move |&at: &usize| match &text.as_bytes()[at..] {
        [b']', b'(' | b':', ..] => true,
        [b'=', b'"' | b'\'', ..] => text[..at].ends_with("src") || text[..at].ends_with("href"),
        _ => false,
    };
    let signs = text[start..].match_indices([']', '=']);
    let mut triggers = signs
        .map(move |(at, _)| start + at)
        .filter(is_trigger)
        .peekable();
    std::iter::from_fn(move || {
        let at = triggers.next()?;
        let end = triggers.peek().copied().unwrap_or(text.len());
        let (from, length) = match text[at..end].split_at(2) {
            ("](" | "]:", rest) => destination(rest.trim_start()),
            (_, rest) => (rest, rest.find(['"', '\'', '\n'])),
        };
        let start = end - from.len();
        // In `[Source]: [text](path)`, what follows the colon is a link's text.
        let is_text = length.is_none() && from.trim_start_matches(['!', '*', '_']).starts_with('[');
        Some((!is_text).then_some(start..length.map_or(end, |length| start + length)))
    })
    .flatten()
}

/// The text from where a link's destination starts, and the destination's length if it ends there.
fn destination(text: &str) -> (&str, Option<usize>) {
    if let Some(inside) = text.strip_prefix('<') {
        return (inside, inside.find(['<', '>', '\n']));
    }
    let mut depth = 0_isize;
    let end = text.find(|c: char| {
        depth += isize::from(c == '(') - isize::from(c == ')');
        depth < 0 || c.is_ascii_whitespace()
    });
    (text, end)
}

fn marked_destinations(body: &str) -> HashSet<usize> {
    let (arena, mut options) = (comrak::Arena::new(), comrak::Options::default());
    (options.extension.table, options.extension.footnotes) = (true, true);
    options.parse.leave_footnote_definitions = true;
    options.parse.leave_link_reference_definitions = true;
    let mut numbers = HashSet::new();
    for node in comrak::parse_document(&arena, body, &options).descendants() {
        let data = node.data();
        let holder = match &data.value {
            NodeValue::Link(link) | NodeValue::Image(link) => &link.url,
            NodeValue::LinkReferenceDefinition(link) => &link.url,
            NodeValue::HtmlBlock(block) => &block.literal,
            NodeValue::HtmlInline(tag) => tag,
            _ => continue,
        };
        numbers.extend(
            holder
                .split(MARK)
                .skip(1)
                .step_by(2)
                .filter_map(|number| number.parse::<usize>().ok()),
        );
    }
    numbers
}

/// The values of an older record's `**Repo:**` and `**Shared repo:**` lines, without backticks.
/// Each ends before any of the [`destinations`] on its line.
pub(super) fn labelled_repos(text: &str) -> Vec<Range<usize>> {
    if !text.contains(":**") {
        return Vec::new();
    }
    let body = Body::of(text);
    let spans = body.lines().filter_map(|line| {
        let (label, value) = line.label()?;
        let value = value
            .trim_start_matches('`')
            .split(['`', ']', '='])
            .next()?;
        let is_repo = ["repo", "shared repo"]
            .iter()
            .any(|known| label.eq_ignore_ascii_case(known));
        let start = line.span.start + line.text.find(value)?;
        is_repo.then_some(start..start + value.len())
    });
    spans.collect()
}
