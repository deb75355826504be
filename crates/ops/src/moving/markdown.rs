//! Rewriting the destinations in a Markdown body, and nothing that only looks like one.
//!
//! The parser knows what is a link but not where its destination is; a search of the text knows
//! where but not whether. So each candidate is swapped for a marker, and the parser is asked
//! which markers came out as destinations.

use std::collections::HashSet;
use std::ops::Range;

use comrak::nodes::NodeValue;
use waypost_codec::{Body, Splice};
use waypost_core::{Problem, limits};

/// Stands on both sides of a marker's number. It is from the private-use area.
const MARK: char = '\u{f8f0}';

/// `text` with each destination for which `retarget` has an answer replaced by that answer.
pub(super) fn rewrite(
    text: &str,
    retarget: impl Fn(&str) -> Option<String>,
) -> Result<String, Problem> {
    let body = Body::of(text);
    let change = |span: Range<usize>| retarget(&text[span.clone()]).map(|new| (span, new));
    let mut changes: Vec<_> = candidates(text, body.span().start)
        .filter_map(change)
        .collect();
    if !changes.is_empty() {
        if text.len() > limits::PARSED_BYTES {
            let limit = limits::PARSED_BYTES >> 20;
            return Err(Problem::new(format!(
                "links are rewritten only in files of up to {limit} MiB"
            )));
        }
        let mut marked = Splice::new(text);
        for (number, (span, _)) in changes.iter().enumerate() {
            marked.replace(span.clone(), &format!("{MARK}{number}{MARK}"));
        }
        let (real, mut numbers) = (
            marked_destinations(&marked.finish()[body.span().start..]),
            0..,
        );
        changes.retain(|_| numbers.next().is_some_and(|number| real.contains(&number)));
    }
    changes.extend(labelled_repos(&body).filter_map(change));
    let mut splice = Splice::new(text);
    changes
        .into_iter()
        .for_each(|(span, new)| splice.replace(span, &new));
    Ok(splice.finish())
}

/// The spans, from `at` on, that follow `](`, `]:`, `src=` or `href=`. None overlaps another.
fn candidates(text: &str, mut at: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        loop {
            at += text[at..].find([']', '='])? + 1;
            let (before, rest) = text.split_at(at);
            let found = match rest.strip_prefix(['(', ':']) {
                Some(rest) if before.ends_with(']') => destination(rest.trim_start()),
                _ if before.ends_with("src=") || before.ends_with("href=") => attribute(rest),
                _ => None,
            };
            if let Some((from, length)) = found {
                let start = text.len() - from.len();
                at = start + length;
                return Some(start..at);
            }
        }
    })
}

/// The text from where a link's destination starts, and the destination's length.
fn destination(text: &str) -> Option<(&str, usize)> {
    if let Some(inside) = text.strip_prefix('<') {
        return Some((inside, inside.find(['<', '>', '\n'])?));
    }
    let mut depth = 0_isize;
    let end = text.find(|c: char| {
        depth += isize::from(c == '(') - isize::from(c == ')');
        depth < 0 || c.is_ascii_whitespace()
    });
    Some((text, end.unwrap_or(text.len())))
}

fn attribute(text: &str) -> Option<(&str, usize)> {
    let inside = text.strip_prefix(['"', '\''])?;
    Some((inside, inside.find(['"', '\'', '\n'])?))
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

/// The relative paths in an older record's `**Repo:**` and `**Shared repo:**` lines.
fn labelled_repos(body: &Body<'_>) -> impl Iterator<Item = Range<usize>> {
    let lines = body
        .source()
        .contains(":**")
        .then(|| body.lines())
        .into_iter()
        .flatten();
    lines.filter_map(|line| {
        let (label, value) = line.label()?;
        let path = value
            .trim_start_matches('`')
            .split([' ', '`', ';'])
            .next()?;
        let is_repo = ["repo", "shared repo"]
            .iter()
            .any(|known| label.eq_ignore_ascii_case(known));
        let start = line.span.start + line.text.find(path)?;
        (is_repo && path.starts_with("..") && !path.contains([']', '=']))
            .then_some(start..start + path.len())
    })
}
