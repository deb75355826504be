use std::ops::Range;

use crate::lines::BOM;

/// Edits to one text, all given as spans of the original. What they do not cover stays byte for
/// byte, and what they add gets the file's own line endings.
///
/// ```
/// let mut splice = waypost_codec::Splice::new("\u{feff}one\r\ntwo");
/// splice.insert(0, "zero\n");
/// splice.insert_lines(11, "three\n");
/// assert_eq!(splice.finish(), "\u{feff}zero\r\none\r\ntwo\r\nthree\r\n");
/// ```
#[derive(Clone, Debug)]
pub struct Splice<'a> {
    text: &'a str,
    edits: Vec<Edit>,
}

#[derive(Clone, Debug)]
struct Edit {
    span: Range<usize>,
    new: String,
    starts_a_line: bool,
}

impl<'a> Splice<'a> {
    /// No edits yet.
    pub fn new(text: &'a str) -> Self {
        let edits = Vec::new();
        Self { text, edits }
    }

    /// Puts `new` in place of `span`.
    pub fn replace(&mut self, span: Range<usize>, new: &str) {
        self.push(span, new, false);
    }

    /// Puts `new` at `at`, after anything inserted there before.
    pub fn insert(&mut self, at: usize, new: &str) {
        self.push(at..at, new, false);
    }

    /// Like [`Splice::insert`], but first ends the line before, as a file's last may need.
    pub fn insert_lines(&mut self, at: usize, lines: &str) {
        self.push(at..at, lines, true);
    }

    fn push(&mut self, span: Range<usize>, new: &str, starts_a_line: bool) {
        let first = if self.text.starts_with(BOM) {
            BOM.len()
        } else {
            0
        };
        self.edits.push(Edit {
            span: span.start.max(first)..span.end.max(first),
            new: new.replace("\r\n", "\n"),
            starts_a_line,
        });
    }

    /// The edited text.
    ///
    /// # Panics
    ///
    /// If two spans overlap, or one is not a span of the text.
    pub fn finish(mut self) -> String {
        let first_line = self.text.split_inclusive('\n').next().unwrap_or_default();
        let ending = if first_line.ends_with("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        self.edits
            .sort_by_key(|edit| (edit.span.start, edit.span.end));
        let (mut out, mut at) = (String::with_capacity(self.text.len() + 256), 0);
        for edit in &self.edits {
            out.push_str(&self.text[at..edit.span.start]);
            if edit.starts_a_line && !(out.is_empty() || out == BOM || out.ends_with('\n')) {
                out.push_str(ending);
            }
            out.push_str(&edit.new.replace('\n', ending));
            at = edit.span.end;
        }
        out + &self.text[at..]
    }
}
