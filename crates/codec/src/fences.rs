//! Where the fenced code is. CommonMark decides, since a fence may sit in a list or a quote.
//!
//! A syntax tree costs far more than the text, so only the stretch around each possible fence
//! is parsed: from the heading before it, which closes every open block, to the heading after.

use std::ops::Range;

use comrak::nodes::NodeValue;
use comrak::{Arena, Options};

use crate::Line;
use crate::body::heading_of;
use crate::lines::Lines;

/// With no heading for this many bytes, a stretch ends at an unindented line instead, and with
/// none for four times as many, at any line. That bounds the size of a tree.
const STRETCH_BYTES: usize = 64 * 1024;

/// Only this many bytes at each end of a line can open or close a block, in practice.
const LINE_END_BYTES: usize = 512;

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
            skip_to_cut(&mut lines, start.at + at_least);
            let stretch = &lines.text[start.at..lines.at];
            let (found, open) = parse(stretch, start.number);
            if !open || lines.at == lines.text.len() {
                blocks.extend(found);
                break;
            }
            // That cut was inside the code. Doubling keeps the total work linear.
            at_least = stretch.len() * 2;
        }
    }
    blocks
}

fn has_fence(text: &str) -> bool {
    memchr::memchr2(b'`', b'~', text.as_bytes()).is_some()
        && (text.contains("```") || text.contains("~~~"))
}

/// Stops before the first line, at or after `from`, with which a stretch may start.
fn skip_to_cut(lines: &mut Lines<'_>, from: usize) {
    let is_cut = |line: &Line<'_>| match line
        .span
        .start
        .checked_sub(from)
        .map(|past| past / STRETCH_BYTES)
    {
        None => false,
        Some(0) => heading_of(line).is_some(),
        Some(1..4) => line.text.starts_with(|c: char| !c.is_whitespace()),
        Some(_) => true,
    };
    if let Some(line) = lines.find(is_cut) {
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

/// `text` without what is costly to parse and moves no block: links, and the middle of a long
/// line. A lone CR goes too, since CommonMark would count it as a line break.
fn blocks_only(text: &str) -> String {
    let ends = text.split_inclusive('\n').flat_map(|line| {
        let (head, rest) = line.split_at(line.floor_char_boundary(LINE_END_BYTES));
        [
            head,
            &rest[rest.floor_char_boundary(rest.len().saturating_sub(LINE_END_BYTES))..],
        ]
    });
    ends.collect::<String>()
        .replace(['[', ']'], "x")
        .replace('\r', " ")
}
