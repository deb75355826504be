use std::fmt;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use waypost_core::Problem;

/// A rule that a bundle must keep. It displays and serializes as its name, such as `raw-html`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// Every file can be read.
    Unreadable,
    /// Each record's `keep` permits the destination.
    Permission,
    /// Each record keeps the context contract.
    InvalidContext,
    /// Ids are unique, and every relation lands inside the bundle.
    Graph,
    /// No body holds HTML.
    RawHtml,
    /// No reference holds a character that Markdown readers interpret differently.
    DestinationSyntax,
    /// No reference has a scheme other than `http` and `https`.
    Protocol,
    /// No reference is to the web, unless that was allowed.
    External,
    /// Every local reference is to a member of the bundle.
    OutsideBundle,
    /// Each record can be checked in full, in reasonable time.
    Limit,
}

impl Rule {
    fn name_and_advice(self) -> (&'static str, &'static str) {
        match self {
            Self::Unreadable => ("unreadable", "name Markdown files that are saved as UTF-8"),
            Self::Permission => (
                "permission",
                "only the record's owner should change its `keep`",
            ),
            Self::InvalidContext => ("invalid-context", "fix the header"),
            Self::Graph => (
                "graph",
                "name each record once, with every record that it relates to",
            ),
            Self::RawHtml => (
                "raw-html",
                "write it as Markdown, or put a space after the `<`",
            ),
            Self::DestinationSyntax => ("destination-syntax", "percent-encode that character"),
            Self::Protocol => ("protocol", "remove the reference"),
            Self::External => (
                "external",
                "remove the address, or allow external references",
            ),
            Self::OutsideBundle => (
                "outside-bundle",
                "add that file to the bundle, or remove the reference",
            ),
            Self::Limit => ("limit", "fix the other refusals first, or split the record"),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name_and_advice().0)
    }
}

impl Serialize for Rule {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// One reason why a bundle may not leave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Refusal {
    /// The rule that is broken.
    pub rule: Rule,
    /// The record that breaks it.
    pub file: Utf8PathBuf,
    /// The line, where that is known.
    pub line: Option<usize>,
    /// What is wrong, with the offending text.
    pub why: String,
}

impl Refusal {
    pub(crate) fn new(
        rule: Rule,
        file: &Utf8Path,
        line: Option<usize>,
        why: impl Into<String>,
    ) -> Self {
        Self {
            rule,
            file: file.to_owned(),
            line,
            why: why.into(),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {} [{}]", self.file, self.why, self.rule)
    }
}

impl std::error::Error for Refusal {}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        Self::new(&refusal).with_advice(refusal.rule.name_and_advice().1)
    }
}
