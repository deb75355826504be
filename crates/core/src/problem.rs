use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};
use miette::{Diagnostic, LabeledSpan, MietteError, MietteSpanContents, SourceCode, SourceSpan};
use serde::de::IgnoredAny;

use crate::text::printable;

/// Something a user can fix: what is wrong, in which file and line, and what to do about it.
///
/// It displays as `path:line: message`. As a [`Diagnostic`] it also shows the line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem(Box<Details>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Details {
    message: String,
    advice: Option<String>,
    path: Option<Utf8PathBuf>,
    line: Option<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Line {
    number: usize,
    text: String,
}

/// A line is quoted up to this many characters.
const QUOTED_CHARS: usize = 200;

impl Problem {
    /// A problem with no place yet.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Box::new(Details {
            message: message.to_string(),
            ..Details::default()
        }))
    }

    /// Why the JSON in `text` was not read, on its line. Not API: it names serde_json's type.
    #[doc(hidden)]
    pub fn of_json(error: &serde_json::Error, text: &str) -> Self {
        let whole = error.to_string();
        let why = whole.rsplit_once(" at line ").map_or(&*whole, |it| it.0);
        let problem = match why {
            _ if error.is_data() => Self::new(why),
            _ if text.trim().is_empty() => {
                return Self::new("this is empty, and JSON was expected");
            }
            // serde_json blames the syntax when a choice of words gets another kind of value.
            "expected value" if serde_json::from_str::<IgnoredAny>(text).is_ok() => {
                Self::new("this value must be a word in double quotes")
            }
            "recursion limit exceeded" => {
                Self::new("this JSON is nested past the limit of 128 levels")
            }
            _ => Self::new(format!(
                "this is not valid JSON: {why} (column {})",
                error.column()
            ))
            .with_advice("JSON has straight double quotes, no comments and no trailing commas"),
        };
        problem.at_line(text, error.line())
    }

    /// Adds what to do about it.
    #[must_use]
    pub fn with_advice(mut self, advice: impl fmt::Display) -> Self {
        self.0.advice = Some(advice.to_string());
        self
    }

    /// Names the file.
    #[must_use]
    pub fn in_file(mut self, path: impl Into<Utf8PathBuf>) -> Self {
        self.0.path = Some(path.into());
        self
    }

    /// Points at line `number` (from 1) of `text`, the whole file.
    #[must_use]
    pub fn at_line(mut self, text: &str, number: usize) -> Self {
        let number = number.max(1);
        let line = text.lines().nth(number - 1).unwrap_or_default();
        let line = line.trim_start_matches('\u{feff}');
        let line: String = line.chars().take(QUOTED_CHARS).collect();
        self.0.line = Some(Line {
            number,
            text: printable(&line).into_owned(),
        });
        self
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn advice(&self) -> Option<&str> {
        self.0.advice.as_deref()
    }

    /// The file it is in.
    pub fn path(&self) -> Option<&Utf8Path> {
        self.0.path.as_deref()
    }

    /// The line it is on, from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.line.as_ref().map(|line| line.number)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.path(), self.line()) {
            (Some(path), Some(line)) => write!(f, "{path}:{line}: ")?,
            (Some(path), None) => write!(f, "{path}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(self.message())
    }
}

impl std::error::Error for Problem {}

impl Diagnostic for Problem {
    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        Some(Box::new(self.advice()?))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self.0.line.as_ref()?)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let text = &self.0.line.as_ref()?.text;
        let indent = text.len() - text.trim_start().len();
        let span = LabeledSpan::underline((indent, text.trim().len()));
        Some(Box::new(std::iter::once(span)))
    }
}

impl SourceCode for Line {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn miette::SpanContents<'a> + 'a>, MietteError> {
        let (bytes, whole) = (self.text.as_bytes(), (0, self.text.len()).into());
        let contents = MietteSpanContents::new(bytes, whole, self.number - 1, 0, 1);
        Ok(Box::new(contents))
    }
}
