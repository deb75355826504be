//! One record, from its bytes to its facts.

use std::borrow::Cow;

use camino::Utf8PathBuf;
use waypost_codec::{Body, DocumentKind, Facts, Header, Policy};
use waypost_core::Problem;

pub(crate) const NEXT_ACTION: &str = "Next action";
pub(crate) const OPEN_THREADS: &str = "Open threads";
pub(crate) const GOOD: &str = "What good looks like";
pub(crate) const FAILURE: &str = "What would make this a failure";
pub(crate) const PEOPLE: &str = "People";

/// A file and what it held. The default stands for a missing file, which has no facts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Source {
    pub(crate) path: Utf8PathBuf,
    pub(crate) text: String,
}

pub(crate) struct Record<'a> {
    pub(crate) source: &'a Source,
    pub(crate) header: Header<'a>,
    pub(crate) body: Body<'a>,
    pub(crate) facts: Facts<'a>,
}

impl Source {
    pub(crate) fn parse(
        &self,
        kind: &DocumentKind,
        policy: &dyn Policy,
    ) -> Result<Record<'_>, Problem> {
        let kind = policy.kind_of(&self.path).unwrap_or(kind);
        let header = Header::parse_nested(&self.text, &policy.nesting(Some(kind)))
            .and_then(|header| intact(&self.text, &header).map(|()| header))
            .map_err(|problem| problem.in_file(&self.path))?;
        let body = header.body();
        let facts = Facts::of(&header, &body, kind);
        Ok(Record {
            source: self,
            header,
            body,
            facts,
        })
    }
}

/// Refuses the damage that would otherwise be read as a record that says something else.
pub(crate) fn intact(text: &str, header: &Header<'_>) -> Result<(), Problem> {
    if !header.is_present() {
        if text.contains('\0') {
            return Err(Problem::new("the file holds NUL bytes")
                .with_advice("if it is UTF-16, save it as UTF-8"));
        }
        if text.contains('\r') && !text.contains('\n') {
            return Err(Problem::new("the file's lines end in a bare CR")
                .with_advice("save it with LF or CRLF line endings"));
        }
        let mut lines = text
            .trim_start_matches('\u{feff}')
            .trim_start()
            .lines()
            .map(str::trim);
        let is_key = |line: &str| {
            line.split_once(':')
                .is_some_and(|(key, _)| key.chars().all(is_word_char))
        };
        if lines.next() == Some("---") && lines.next().is_some_and(is_key) {
            return Err(Problem::new(
                "the header does not count, because line 1 is not exactly `---`",
            )
            .with_advice("remove the blank lines and the spaces before it")
            .at_line(text, 1));
        }
    }
    let body = header.body();
    if !(body.source().contains("<<<<<<<") && body.source().contains("\n>>>>>>>")) {
        return Ok(());
    }
    match body
        .lines()
        .find(|line| !line.fenced && line.text.starts_with("<<<<<<<"))
    {
        Some(line) => Err(Problem::new("the file holds a merge-conflict marker")
            .with_advice("resolve the conflict")
            .at_line(text, line.number)),
        None => Ok(()),
    }
}

impl<'a> Record<'a> {
    /// The fact `key`, unless it is empty. A list is a problem.
    pub(crate) fn single(&self, key: &str) -> Result<Option<&str>, Problem> {
        match self.facts.get(key).map(|value| value.as_text()) {
            Some(None) => {
                Err(self.problem(key, format!("`{key}` must be a single value, not a list")))
            }
            text => Ok(text.flatten().filter(|text| !text.is_empty())),
        }
    }

    pub(crate) fn line_of(&self, key: &str) -> Option<usize> {
        self.header.entry(key).map(|entry| entry.line)
    }

    pub(crate) fn problem(&self, key: &str, why: String) -> Problem {
        let problem = Problem::new(why).in_file(&self.source.path);
        match self.line_of(key) {
            Some(line) => problem.at_line(&self.source.text, line),
            None => problem,
        }
    }

    pub(crate) fn is_ongoing(&self) -> bool {
        self.facts
            .text("kind")
            .is_some_and(|kind| kind.eq_ignore_ascii_case("ongoing"))
    }

    /// The text of each section in `names`, found in one pass.
    pub(crate) fn sections<const N: usize>(&self, names: [&str; N]) -> [Option<Cow<'a, str>>; N] {
        let mut texts = [const { None }; N];
        for section in self.body.sections() {
            if let Some(at) = names.iter().position(|name| section.is_named(name)) {
                texts[at].get_or_insert_with(|| section.text());
            }
        }
        texts
    }
}

/// What follows `words` in `text`, if it starts with them, whole and in any letter case.
pub(crate) fn after_words<'a>(text: &'a str, words: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(words.len())?;
    (start.eq_ignore_ascii_case(words) && !rest.starts_with(is_word_char)).then_some(rest)
}

pub(crate) fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(crate) fn is_done(status: &str) -> bool {
    after_words(status, "done").is_some()
}

/// The days between runs that a `cadence` stands for.
pub fn cadence_days(cadence: &str) -> Option<i64> {
    let cadence = cadence.to_lowercase();
    match cadence.split_whitespace().collect::<Vec<_>>()[..] {
        ["daily"] => Some(1),
        ["weekly"] => Some(7),
        ["fortnightly"] => Some(14),
        ["monthly"] => Some(30),
        ["quarterly"] => Some(90),
        ["every", count, "day" | "days"] => count.parse::<u32>().ok().map(i64::from),
        ["every", count, "week" | "weeks"] => count.parse::<u32>().ok().map(|n| i64::from(n) * 7),
        _ => None,
    }
}
