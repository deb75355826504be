use std::ops::Range;

use serde::{Serialize, Serializer};
use waypost_core::{Problem, limits};

use crate::lines::Lines;
use crate::scalar::{item_line, key_line, split_comment};
use crate::{Body, Value, parse};

pub(crate) const FENCE: &str = "---";

/// A document's header: its keys in file order. A document without one has no keys.
///
/// It serializes as a JSON object.
#[derive(Clone, Debug)]
pub struct Header<'a> {
    entries: Vec<Entry<'a>>,
    pub(crate) inside: Option<Range<usize>>,
    body: Lines<'a>,
}

/// A key of a header, with its value and its place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// The key.
    pub key: &'a str,
    /// Its value, decoded.
    pub value: Value<'a>,
    /// The number of the key's line.
    pub line: usize,
    /// From the key to the end of the value's last line, line break included.
    pub span: Range<usize>,
}

/// Where a closed header's lines are, and where the body starts.
pub(crate) enum Frame<'a> {
    Absent,
    Unclosed,
    Closed {
        inside: Range<usize>,
        body: Lines<'a>,
    },
}

impl<'a> Frame<'a> {
    pub(crate) fn of(text: &'a str) -> Self {
        let mut lines = Lines::of(text);
        if lines
            .next()
            .is_none_or(|line| line.text.trim_end() != FENCE)
        {
            return Self::Absent;
        }
        let start = lines.at;
        match lines.find(|line| line.text.trim_end() == FENCE) {
            Some(close) => Self::Closed {
                inside: start..close.span.start,
                body: lines,
            },
            None => Self::Unclosed,
        }
    }
}

impl<'a> Header<'a> {
    /// Reads the header of the document `text`. The body is not looked at.
    ///
    /// A syntax error is a [`Problem`] with its line, and no file yet.
    pub fn parse(text: &'a str) -> Result<Self, Problem> {
        Self::parse_nested(text, &[])
    }

    /// Like [`Header::parse`], but the top-level keys in `nesting` may hold maps.
    pub fn parse_nested(text: &'a str, nesting: &[&str]) -> Result<Self, Problem> {
        if text.len() as u64 > limits::FILE_BYTES {
            let limit = limits::FILE_BYTES >> 20;
            let why = format!("the text is larger than the limit of {limit} MiB");
            return Err(Problem::new(why));
        }
        match Frame::of(text) {
            Frame::Absent => Ok(Self {
                entries: Vec::new(),
                inside: None,
                body: Lines::of(text),
            }),
            Frame::Unclosed => Err(Problem::new("the header is never closed")
                .with_advice("end it with a line that is only `---`")
                .at_line(text, 1)),
            Frame::Closed { inside, body } => Ok(Self {
                entries: parse::entries(Lines::within(text, inside.clone(), 2), nesting)?,
                inside: Some(inside),
                body,
            }),
        }
    }

    /// Whether the document has a header at all, even one with no keys.
    pub fn is_present(&self) -> bool {
        self.inside.is_some()
    }

    /// Every key, in file order.
    pub fn entries(&self) -> &[Entry<'a>] {
        &self.entries
    }

    /// Every key, in file order, by value.
    pub fn into_entries(self) -> Vec<Entry<'a>> {
        self.entries
    }

    /// The entry for `key`.
    pub fn entry(&self, key: &str) -> Option<&Entry<'a>> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&Value<'a>> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// The value of `key`, if it is a string.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_text()
    }

    /// Every comment, on a line of its own or after a value, with its line number.
    pub fn comments(&self) -> impl Iterator<Item = (usize, &'a str)> + use<'a> {
        let lines = Lines::within(self.body.text, self.inside.clone().unwrap_or_default(), 2);
        lines.filter_map(|line| {
            let text = line.text.trim_start();
            let raw = item_line(line.text).or_else(|| Some(key_line(text)?.1));
            let comment = raw.map_or(text, |raw| split_comment(raw).1.trim_start());
            comment.starts_with('#').then_some((line.number, comment))
        })
    }

    /// What follows the header.
    pub fn body(&self) -> Body<'a> {
        Body::from_lines(self.body.clone())
    }
}

impl Serialize for Header<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.entries.iter().map(|entry| (entry.key, &entry.value)))
    }
}
