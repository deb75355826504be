//! Where the fenced code is. CommonMark decides, since a fence may sit in a list or a quote.
//!
//! A syntax tree costs far more than the text, so only the stretch around each possible fence
//! is parsed: from the heading before it, which closes every open block, to the heading after.

use std::ops::Range;

use comrak::nodes::NodeValue;
use comrak::{Arena, Options};

use crate::body::heading_of;
use crate::lines::Lines;

/// The line numbers of each block of fenced code, its fences included, in order.
pub(crate) fn find(mut lines: Lines<'_>) -> Vec<Range<usize>> {
    let mut blocks = Vec::new();
    if !has_fence(&lines.text[lines.at..]) {
        return blocks;
    }
    while lines.at < lines.text.len() {
        let start = lines.clone();
        let mut at_least = 1;
        loop {
            skip_to_heading(&mut lines, start.at + at_least);
            let stretch = &lines.text[start.at..lines.at];
            let (found, open) = parse(stretch, start.number);
            if !open || lines.at == lines.text.len() {
                blocks.extend(found);
                break;
            }
            // That heading was code. Doubling keeps the total work linear.
            at_least = stretch.len() * 2;
        }
    }
    blocks
}

fn has_fence(text: &str) -> bool {
    memchr::memchr2(b'`', b'~', text.as_bytes()).is_some()
        && (text.contains("```") || text.contains("~~~"))
}

/// Stops before the first heading that starts at or after `from`.
fn skip_to_heading(lines: &mut Lines<'_>, from: usize) {
    if let Some(line) = lines.find(|line| line.span.start >= from && heading_of(line).is_some()) {
        (lines.at, lines.number) = (line.span.start, line.number);
    }
}

/// The blocks in `stretch`, and whether the last would run on past its end.
fn parse(stretch: &str, first_line: usize) -> (Vec<Range<usize>>, bool) {
    if !has_fence(stretch) {
        return (Vec::new(), false);
    }
    let arena = Arena::new();
    let root = comrak::parse_document(&arena, &blocks_only(stretch), &Options::default());
    let mut open = false;
    let blocks = root.descendants().filter_map(|node| {
        let data = node.data();
        let NodeValue::CodeBlock(code) = &data.value else {
            return None;
        };
        open = code.fenced && !code.closed && node.parent().is_some_and(|up| up.same_node(root));
        let start = first_line + data.sourcepos.start.line - 1;
        let lines = 1 + code.literal.lines().count() + usize::from(code.closed);
        code.fenced.then_some(start..start + lines)
    });
    (blocks.collect(), open)
}

/// `text` without links, whose parsing is costly and moves no block, and without a lone CR,
/// which CommonMark would count as a line break.
fn blocks_only(text: &str) -> String {
    text.replace(['[', ']'], "x").replace('\r', " ")
}
