//! One line of a step: a field, something that was meant as one, or text.

use waypost_core::text::quoted;
use winnow::ascii::{digit1, space0, space1};
use winnow::combinator::{alt, delimited, opt, preceded, terminated};
use winnow::prelude::*;
use winnow::token::{one_of, take_while};

/// A key that waypost reads, or keeps for another tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Key {
    Actor,
    Effort,
    After,
    Status,
    Kind,
    Lead,
    Target,
    Window,
    Fallback,
    Skill,
    DoneWhen,
    Booked,
    Verify,
    Paths,
    Produces,
    Tests,
    Replaces,
    Parts,
    Closes,
    ChecksBy,
    Estimated,
    Range,
    SourceId,
    Part,
}

pub(crate) const KEYS: [(&str, Key); 24] = [
    ("actor", Key::Actor),
    ("effort", Key::Effort),
    ("after", Key::After),
    ("status", Key::Status),
    ("kind", Key::Kind),
    ("lead", Key::Lead),
    ("target", Key::Target),
    ("window", Key::Window),
    ("fallback", Key::Fallback),
    ("skill", Key::Skill),
    ("done-when", Key::DoneWhen),
    ("booked", Key::Booked),
    ("verify", Key::Verify),
    ("paths", Key::Paths),
    ("produces", Key::Produces),
    ("tests", Key::Tests),
    ("replaces", Key::Replaces),
    ("parts", Key::Parts),
    ("closes", Key::Closes),
    ("checks-by", Key::ChecksBy),
    ("estimated", Key::Estimated),
    ("range", Key::Range),
    ("source-id", Key::SourceId),
    ("part", Key::Part),
];

const SYNONYMS: [(Key, &str); 9] = [
    (
        Key::After,
        "depends-on depends dependencies dependency deps blocked-by requires needs prerequisites",
    ),
    (Key::Actor, "owner assignee assigned-to who responsible"),
    (Key::Effort, "duration estimate"),
    (Key::Target, "due due-date deadline"),
    (Key::Status, "state"),
    (
        Key::DoneWhen,
        "acceptance acceptance-criteria definition-of-done",
    ),
    (
        Key::Verify,
        "verification verifies verified verify-with check checks test validate",
    ),
    (Key::Paths, "files allowed-paths"),
    (Key::Produces, "deliverable deliverables"),
];

const LISTS_OF_STEPS: [Key; 2] = [Key::Replaces, Key::Parts];

impl Key {
    pub(crate) fn named(typed: &str) -> Option<Self> {
        let mut keys = KEYS.iter();
        let found = keys.find(|(name, _)| name.eq_ignore_ascii_case(typed));
        found.map(|&(_, key)| key)
    }

    pub(crate) fn name(self) -> &'static str {
        KEYS[self as usize].0
    }

    /// The key that an unknown one was probably meant as.
    pub(crate) fn meant_by(typed: &str) -> Option<Self> {
        let typed = typed.to_lowercase().replace([' ', '_'], "-");
        let is_synonym = |words: &str| words.split(' ').any(|word| word == typed);
        let synonym = SYNONYMS.iter().find(|(_, words)| is_synonym(words));
        let close = || {
            KEYS.iter()
                .find(|(_, key)| key.is_suggested() && key.is_close_to(&typed))
        };
        synonym.map(|it| it.0).or_else(|| close().map(|it| it.1))
    }

    fn is_close_to(self, typed: &str) -> bool {
        let name = self.name();
        name.len().abs_diff(typed.len()) <= 1 && strsim::osa_distance(name, typed) <= 1
    }

    fn is_suggested(self) -> bool {
        !matches!(
            self,
            Self::SourceId
                | Self::Part
                | Self::Parts
                | Self::Replaces
                | Self::Closes
                | Self::ChecksBy
        )
    }

    /// `- replaces: the old exporter` and `- parts: screws, nails` belong to the description.
    pub(crate) fn takes(self, value: &str, is_step: impl Fn(&str) -> bool) -> bool {
        let items = || super::value::items(value);
        match self {
            Self::Replaces => items().all(super::value::is_id),
            Self::Parts => items().any(is_step),
            Self::Closes => items().all(|it| crate::IssueRef::parse(it).is_some()),
            Self::ChecksBy => crate::model::is_testers_stamp(value),
            _ => true,
        }
    }
}

/// `- key: value`, with any key.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field<'a> {
    pub(crate) key: &'a str,
    /// All that follows the colon, untrimmed.
    pub(crate) rest: &'a str,
}

impl<'a> Field<'a> {
    pub(crate) fn of(line: &'a str) -> Option<Self> {
        let key = || take_while(1.., |c: char| c.is_ascii_alphabetic() || c == '-');
        let bold = |mark| delimited(mark, key(), alt(((mark, ":"), (":", mark))));
        let mut key = alt((terminated(key(), ':'), bold("**"), bold("__")));
        let parsed: winnow::Result<_, ()> = key.parse_peek(bullet(line)?);
        parsed.ok().map(|(rest, key)| Self { key, rest })
    }
}

/// The text of an unindented list item.
pub(crate) fn bullet(line: &str) -> Option<&str> {
    let rest = line.strip_prefix(['-', '*', '+'])?;
    let text = rest.trim_start();
    (text.len() < rest.len()).then_some(text)
}

/// If `line`, which is no known field, looks as if it was meant as one: which, and why it is not.
///
/// Below the fields a step has prose, where `Status: unknown` is only a sentence. A lost `verify`
/// lets unchecked work pass, so that key is looked for everywhere.
pub(crate) fn near_miss(line: &str, among_fields: bool) -> Option<(Key, String)> {
    let marker = alt((
        one_of(['-', '*', '+']),
        preceded(digit1, one_of(['.', ')'])),
    ));
    let marks = || take_while(0.., ['*', '_', '`']);
    let word = take_while(1.., |c: char| c.is_alphanumeric() || c == '-' || c == '_');
    let second_word = opt((space1, take_while(1.., char::is_alphabetic)));
    let typed = delimited(marks(), (word, second_word).take(), (marks(), space0));
    let checkbox = opt((alt(("[ ]", "[x]", "[X]")), space0));
    let start = terminated(
        opt(marker),
        (take_while(0.., char::is_whitespace), checkbox),
    );
    let mut shape = (start, typed, opt(one_of([':', '：', '='])));
    let parsed: winnow::Result<_, ()> = shape.parse_peek(line.trim_start());
    let (_, (marker, typed, colon)) = parsed.ok()?;
    let (typed, is_item) = (typed.trim_end_matches('_'), marker.is_some());

    if colon.is_none() {
        let is_verify = is_item && among_fields && typed.split(' ').next() == Some("verify");
        return is_verify.then(|| (Key::Verify, "`verify` needs a colon after it".to_owned()));
    }
    let Some(key) = Key::named(typed) else {
        let meant = Key::meant_by(typed).filter(|_| is_item)?;
        return Some((
            meant,
            format!("{} is not a field; write `{}`", quoted(typed), meant.name()),
        ));
    };
    let name = key.name();
    if !key.is_suggested() || !(is_item || among_fields || typed == name || key == Key::Verify) {
        None
    } else if line.starts_with(char::is_whitespace) {
        Some((
            key,
            format!("`{name}` is indented; a field starts in the first column"),
        ))
    } else {
        Some((key, format!("a field is written `- {name}: value`")))
    }
}

/// As [`near_miss`], for the keys whose words are common in prose. A line counts as meant for one
/// of them only if it names a step.
pub(super) fn miswritten_steps(
    line: &str,
    is_step: impl Fn(&str) -> bool,
) -> Option<(Key, String)> {
    let (start, value) = line.split_once([':', '：'])?;
    let typed = start.trim_matches(|c: char| !c.is_alphabetic());
    let key = Key::named(typed).or_else(|| {
        let typed = typed.to_lowercase();
        LISTS_OF_STEPS.into_iter().find(|it| it.is_close_to(&typed))
    })?;
    let mut words = value.split(|c: char| !c.is_alphanumeric());
    let is_item = start.trim_start().starts_with(['-', '*', '+']);
    let is_meant = LISTS_OF_STEPS.contains(&key)
        && (is_item || typed == key.name())
        && words.any(|word| is_step(&word.to_ascii_lowercase()));
    let how = "in the first column, and then only step ids, in lowercase and separated by commas";
    is_meant.then(|| (key, format!("write `- {}:` {how}", key.name())))
}
