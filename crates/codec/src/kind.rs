//! Kinds of document: which keys they have, and what each may hold.

use serde::Serialize;
use waypost_core::Date;

use crate::{Header, Patch, Value};

/// The longest [`KeyType::Line`], in UTF-16 code units.
const LINE_UNITS: usize = 400;

/// A kind of document. It requires no key.
#[derive(Clone, Copy, Debug)]
pub struct DocumentKind {
    name: &'static str,
    keys: &'static [Key],
    open: bool,
}

/// A key that a [`DocumentKind`] knows.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub(crate) name: &'static str,
    pub(crate) holds: KeyType,
    pub(crate) label: Option<&'static str>,
    pub(crate) note: Option<&'static str>,
    pub(crate) machine_kept: bool,
    pub(crate) newest_version: Option<u32>,
}

/// What a key may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyType {
    /// One line of at most 400 UTF-16 code units.
    Line,
    /// Exactly one of these words.
    Word(&'static [&'static str]),
    /// A real day, or nothing.
    Date,
    /// A real day, `never`, or nothing.
    DateOrNever,
    /// `here`, something shaped like a path, or nothing.
    Path,
    /// A slug, or nothing.
    Folder,
    /// The slug of a known person, or nothing.
    Person,
    /// A list of known people's slugs.
    People,
    /// A list of strings.
    List,
    /// A string of any length.
    Json,
    /// A nested map.
    Map,
}

/// A value that a kind does not accept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("`{key}` {why}")]
#[non_exhaustive]
pub struct BadValue {
    /// The key.
    pub key: String,
    /// What it holds.
    pub value: Value<'static>,
    /// What is wrong, worded to follow the key.
    pub why: String,
}

impl BadValue {
    /// Refuses `value` for `key`.
    pub fn new(key: &str, value: &Value<'_>, why: impl Into<String>) -> Self {
        Self {
            key: key.to_owned(),
            value: value.clone().into_owned(),
            why: why.into(),
        }
    }
}

impl DocumentKind {
    /// A kind that refuses to set any key but `keys`.
    pub const fn new(name: &'static str, keys: &'static [Key]) -> Self {
        Self {
            name,
            keys,
            open: false,
        }
    }

    /// The same kind, accepting unknown keys too.
    #[must_use]
    pub const fn open(self) -> Self {
        Self { open: true, ..self }
    }

    /// Its name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &'static Key> + use<> {
        self.keys.iter()
    }

    pub(crate) fn key(&self, name: &str) -> Option<&'static Key> {
        self.keys().find(|key| key.name == name)
    }

    /// All that is wrong with `header`, to which `patch` has been applied. An unknown key that
    /// the patch did not set blocks nothing.
    pub fn refusals(
        &self,
        header: &Header<'_>,
        patch: &Patch<'_>,
        is_person: &dyn Fn(&str) -> bool,
    ) -> Vec<BadValue> {
        let refusals = header.entries().iter().filter_map(|entry| {
            let why = match self.key(entry.key) {
                Some(key) => key.holds.objection(&entry.value, is_person)?,
                None if self.open || patch.sets().all(|(key, _)| key != entry.key) => return None,
                None => format!("is not a key of a {} record", self.name),
            };
            Some(BadValue::new(entry.key, &entry.value, why))
        });
        refusals.collect()
    }
}

impl Key {
    /// A key with no legacy label.
    pub const fn new(name: &'static str, holds: KeyType) -> Self {
        Self {
            name,
            holds,
            label: None,
            note: None,
            machine_kept: false,
            newest_version: None,
        }
    }

    /// Older documents give this key in their body, as `**label:** value`.
    #[must_use]
    pub const fn labelled(self, label: &'static str) -> Self {
        Self {
            label: Some(label),
            ..self
        }
    }

    /// The label's first word is the value, and what follows it is the value of `note`.
    #[must_use]
    pub const fn noted_in(self, note: &'static str) -> Self {
        Self {
            note: Some(note),
            ..self
        }
    }

    /// Programs keep this date, so a line of the body that disagrees with a new one is deleted.
    #[must_use]
    pub const fn machine_kept(self) -> Self {
        Self {
            machine_kept: true,
            ..self
        }
    }

    /// Makes this the key that states the format's version. No [`Update`](crate::Update) changes a
    /// document in which it is above `newest`.
    #[must_use]
    pub const fn version_up_to(self, newest: u32) -> Self {
        Self {
            newest_version: Some(newest),
            ..self
        }
    }
}

impl KeyType {
    pub(crate) fn is_date(self) -> bool {
        matches!(self, Self::Date | Self::DateOrNever)
    }

    fn objection(self, value: &Value<'_>, is_person: &dyn Fn(&str) -> bool) -> Option<String> {
        let stranger = |slug: &str| match is_slug(slug) {
            true => {
                (!is_person(slug)).then(|| format!("names `{slug}`, who is not a known person"))
            }
            false => Some(format!("must be a slug such as `ada-moss`, not `{slug}`")),
        };
        match (self, value) {
            (Self::Map, Value::Map(_)) | (Self::List, Value::List(_)) => None,
            (Self::People, Value::List(slugs)) => slugs.iter().find_map(|slug| stranger(slug)),
            (Self::Map, _) => Some("must be a map".into()),
            (Self::List | Self::People, _) => Some("must be a list".into()),
            (_, Value::List(_) | Value::Map(_)) => Some("must be a single value".into()),
            (Self::Word(words), Value::Text(text)) => (!words.contains(&&**text))
                .then(|| format!("must be one of {}, not `{text}`", words.join(", "))),
            (_, Value::Text(text)) if text.is_empty() => None,
            (Self::Person, Value::Text(slug)) => stranger(slug),
            (_, Value::Text(text)) => self
                .expected_instead_of(text)
                .map(|what| format!("must be {what}")),
        }
    }

    fn expected_instead_of(self, text: &str) -> Option<&'static str> {
        match self {
            Self::Line if text.contains(['\n', '\r']) => Some("one line"),
            Self::Line if text.encode_utf16().count() > LINE_UNITS => {
                Some("at most 400 characters")
            }
            Self::DateOrNever if text == "never" => None,
            Self::Date | Self::DateOrNever if text.parse::<Date>().is_err() => {
                Some("a real day written YYYY-MM-DD")
            }
            Self::Path if !is_path(text) => {
                Some("`here` or a path with no spaces, such as `../app`")
            }
            Self::Folder if !is_slug(text) => {
                Some("a folder name of lowercase letters, digits and `-`")
            }
            _ => None,
        }
    }
}

fn is_path(text: &str) -> bool {
    let shaped = text.starts_with(['~', '.']) || text.contains('/');
    text == "here" || (shaped && !text.contains(|c: char| c.is_whitespace() || c == '`'))
}

/// Whether `text` is lowercase ASCII letters, digits and `-`, and starts with one of the first two.
pub fn is_slug(text: &str) -> bool {
    let allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    !text.is_empty() && !text.starts_with('-') && text.bytes().all(allowed)
}
