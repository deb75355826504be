use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use crate::header::Frame;
use crate::lines::Lines;
use crate::{Line, fences};

/// What follows a document's header: its lines, headings and sections.
#[derive(Clone, Debug)]
pub struct Body<'a> {
    lines: Lines<'a>,
    /// Line numbers, found when first needed.
    fenced: OnceLock<Vec<Range<usize>>>,
}

/// An unindented line of one to six `#`, then whitespace or nothing, outside fenced code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Heading<'a> {
    /// How many `#`.
    pub level: usize,
    /// The rest of the line as typed, trimmed.
    pub text: &'a str,
    /// The line's number.
    pub line: usize,
    /// The line's bytes, line break included.
    pub span: Range<usize>,
}

/// A `## ` heading and what follows it, up to the next one or the end of the file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Section<'a> {
    /// Its heading.
    pub heading: Heading<'a>,
    /// The bytes below the heading's line.
    pub span: Range<usize>,
    source: &'a str,
}

impl<'a> Body<'a> {
    /// The body of the document `text`, whether or not its header parses. If a header is never
    /// closed, the whole text is the body.
    pub fn of(text: &'a str) -> Self {
        Self::from_lines(match Frame::of(text) {
            Frame::Closed { body, .. } => body,
            Frame::Absent | Frame::Unclosed => Lines::of(text),
        })
    }

    pub(crate) fn from_lines(lines: Lines<'a>) -> Self {
        let fenced = OnceLock::new();
        Self { lines, fenced }
    }

    /// Its bytes in the document.
    pub fn span(&self) -> Range<usize> {
        self.lines.at..self.lines.text.len()
    }

    /// Its text as it was typed.
    pub fn source(&self) -> &'a str {
        &self.lines.text[self.span()]
    }

    /// Its text, with LF line endings.
    pub fn text(&self) -> Cow<'a, str> {
        with_lf(self.source())
    }

    /// Every line, each saying whether it is fenced code.
    pub fn lines(&self) -> impl Iterator<Item = Line<'a>> {
        let blocks = self.fenced.get_or_init(|| fences::find(self.lines.clone()));
        let mut blocks = blocks.iter().peekable();
        self.lines.clone().map(move |mut line| {
            while blocks.next_if(|block| block.end <= line.number).is_some() {}
            line.fenced = blocks
                .peek()
                .is_some_and(|block| block.start <= line.number);
            line
        })
    }

    /// The lines above the first section.
    pub fn preamble(&self) -> impl Iterator<Item = Line<'a>> {
        self.lines()
            .take_while(|line| line.heading().is_none_or(|heading| heading.level != 2))
    }

    /// Every heading.
    pub fn headings(&self) -> impl Iterator<Item = Heading<'a>> {
        self.lines().filter_map(|line| line.heading())
    }

    /// The text of the first `# ` heading.
    pub fn title(&self) -> Option<&'a str> {
        let title = self.headings().find(|h| h.level == 1 && !h.text.is_empty());
        title.map(|heading| heading.text)
    }

    /// Every section.
    pub fn sections(&self) -> impl Iterator<Item = Section<'a>> {
        let text = self.lines.text;
        let mut headings = self.headings().filter(|h| h.level == 2).peekable();
        std::iter::from_fn(move || {
            let heading = headings.next()?;
            let span = heading.span.end..headings.peek().map_or(text.len(), |h| h.span.start);
            let source = &text[span.clone()];
            Some(Section {
                heading,
                span,
                source,
            })
        })
    }

    /// The first section called `name`, in any letter case.
    pub fn section(&self, name: &str) -> Option<Section<'a>> {
        self.sections().find(|section| section.is_named(name))
    }
}

impl<'a> Section<'a> {
    /// Whether its heading is `name`, in any letter case and with any kind of space.
    pub fn is_named(&self, name: &str) -> bool {
        let (mut typed, mut wanted) = (
            self.heading.text.split_whitespace(),
            name.split_whitespace(),
        );
        wanted.all(|word| {
            typed
                .next()
                .is_some_and(|typed| typed.eq_ignore_ascii_case(word))
        }) && typed.next().is_none()
    }

    /// Its text, trimmed, with LF line endings.
    pub fn text(&self) -> Cow<'a, str> {
        with_lf(self.source.trim())
    }
}

impl<'a> Line<'a> {
    /// The heading that this line is, if it is one.
    pub fn heading(&self) -> Option<Heading<'a>> {
        heading_of(self).filter(|_| !self.fenced)
    }
}

#[inline]
pub(crate) fn heading_of<'a>(line: &Line<'a>) -> Option<Heading<'a>> {
    let rest = line.text.strip_prefix('#')?.trim_start_matches('#');
    let level = line.text.len() - rest.len();
    (level <= 6 && (rest.is_empty() || rest.starts_with(char::is_whitespace))).then(|| Heading {
        level,
        text: rest.trim(),
        line: line.number,
        span: line.span.clone(),
    })
}

fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").into()
    } else {
        text.into()
    }
}
