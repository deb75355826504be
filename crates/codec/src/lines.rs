use std::ops::Range;

pub(crate) const BOM: &str = "\u{feff}";

/// One line of a document.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line<'a> {
    /// The line without its line break.
    pub text: &'a str,
    /// Its number in the file.
    pub number: usize,
    /// Its bytes, line break included.
    pub span: Range<usize>,
    /// Whether it is in fenced code, or is one of the fences.
    pub fenced: bool,
}

impl Line<'_> {
    /// Its bytes without the line break.
    pub fn text_span(&self) -> Range<usize> {
        self.span.start..self.span.start + self.text.len()
    }

    pub(crate) fn is_blank_or_comment(&self) -> bool {
        matches!(self.text.trim_start().bytes().next(), None | Some(b'#'))
    }
}

/// The lines from some point in a document to its end. LF and CRLF both end a line.
#[derive(Clone, Debug)]
pub(crate) struct Lines<'a> {
    pub(crate) text: &'a str,
    pub(crate) at: usize,
    pub(crate) number: usize,
}

impl<'a> Lines<'a> {
    /// All the lines of a file, less its byte-order mark.
    pub(crate) fn of(text: &'a str) -> Self {
        let at = if text.starts_with(BOM) { BOM.len() } else { 0 };
        Self::within(text, at..text.len(), 1)
    }

    pub(crate) fn within(text: &'a str, span: Range<usize>, number: usize) -> Self {
        let (text, at) = (&text[..span.end], span.start);
        Self { text, at, number }
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    #[inline]
    fn next(&mut self) -> Option<Line<'a>> {
        let rest = self.text.get(self.at..).filter(|rest| !rest.is_empty())?;
        let (text, length) = match memchr::memchr(b'\n', rest.as_bytes()) {
            Some(end) => (&rest[..end], end + 1),
            None => (rest, rest.len()),
        };
        let line = Line {
            text: text.strip_suffix('\r').unwrap_or(text),
            number: self.number,
            span: self.at..self.at + length,
            fenced: false,
        };
        self.at += length;
        self.number += 1;
        Some(line)
    }
}
