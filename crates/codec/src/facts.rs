//! A document's facts: its header over the bold labels that older documents keep in their body.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use crate::{Body, DocumentKind, Header, Key, KeyType, Line, Value};

/// What a document of a known kind states. The header wins key by key, even with an empty value.
///
/// It serializes as a JSON object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts<'a> {
    entries: Vec<(Cow<'a, str>, Value<'a>)>,
    shape: Shape,
}

/// Where a document keeps its facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Shape {
    /// It has a header.
    Frontmatter,
    /// It has no header, and a label gave a value.
    Labels,
    /// It states nothing.
    None,
}

impl<'a> Facts<'a> {
    /// The facts of the document with this `header` and `body`.
    pub fn of(header: &Header<'a>, body: &Body<'a>, kind: &DocumentKind) -> Self {
        let labels = labelled(body, kind).into_iter();
        let mut entries: Vec<_> = labels.map(|(key, value)| (Cow::from(key), value)).collect();
        let shape = match (header.is_present(), entries.is_empty()) {
            (true, _) => Shape::Frontmatter,
            (false, false) => Shape::Labels,
            (false, true) => Shape::None,
        };
        let labels = entries.len();
        entries.reserve(header.entries().len());
        for entry in header.entries() {
            match entries[..labels]
                .iter_mut()
                .find(|(key, _)| *key == entry.key)
            {
                Some(label) => label.1 = entry.value.clone(),
                None => entries.push((entry.key.into(), entry.value.clone())),
            }
        }
        Self { entries, shape }
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&Value<'a>> {
        self.iter()
            .find(|(known, _)| *known == key)
            .map(|(_, value)| value)
    }

    /// The value of `key`, if it is a string and not empty.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_text().filter(|text| !text.is_empty())
    }

    /// Every fact.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value<'a>)> {
        self.entries.iter().map(|(key, value)| (&**key, value))
    }

    /// The same facts, no longer borrowing from the document.
    pub fn into_owned(self) -> Facts<'static> {
        let own =
            |(key, value): (Cow<'a, str>, Value<'a>)| (key.into_owned().into(), value.into_owned());
        let entries = self.entries.into_iter().map(own).collect();
        Facts {
            entries,
            shape: self.shape,
        }
    }

    /// Where they came from.
    pub fn shape(&self) -> Shape {
        self.shape
    }
}

impl Serialize for Facts<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'a> Line<'a> {
    /// The label and the trimmed value, if this line is `**Label:** value` outside fenced code.
    pub fn label(&self) -> Option<(&'a str, &'a str)> {
        let (label, value) = self.text.strip_prefix("**")?.split_once(":**")?;
        let plain = label
            .bytes()
            .all(|byte| byte.is_ascii_alphabetic() || byte == b' ');
        (plain && !label.is_empty() && !self.fenced).then(|| (label, value.trim()))
    }
}

fn labelled<'a>(body: &Body<'a>, kind: &DocumentKind) -> Vec<(&'a str, Value<'a>)> {
    let mut entries = Vec::new();
    if !body.source().contains(":**") {
        return entries;
    }
    let mut unseen: Vec<_> = kind
        .keys()
        .filter_map(|key| Some((key.label?, key)))
        .collect();
    let mut lines = body.lines().peekable();
    while let Some(line) = lines.next() {
        let Some((label, first)) = line.label() else {
            continue;
        };
        let Some(at) = unseen
            .iter()
            .position(|(known, _)| known.eq_ignore_ascii_case(label))
        else {
            continue;
        };
        let (key, mut text) = (unseen[at].1, first.to_owned());
        while let Some(next) = lines.next_if(|next| runs_on(key) && continues(next)) {
            text.extend([" ", next.text.trim()]);
        }
        if !text.is_empty() {
            unseen.swap_remove(at);
            read_label(key, text.trim(), &mut entries);
        }
    }
    entries
}

fn runs_on(key: &Key) -> bool {
    let one_word = key.holds.is_date() || matches!(key.holds, KeyType::Word(_) | KeyType::Person);
    key.note.is_some() || !one_word
}

fn continues(line: &Line<'_>) -> bool {
    let text = line.text.trim_start();
    let numbered = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let after_marker = match numbered.len() < text.len() {
        true => numbered.strip_prefix('.'),
        false => text.strip_prefix(['-', '*']),
    };
    let listed = after_marker.is_some_and(|rest| rest.starts_with(char::is_whitespace));
    !(text.is_empty()
        || listed
        || line.fenced
        || line.text.starts_with('#')
        || line.label().is_some())
}

fn read_label(key: &Key, text: &str, entries: &mut Vec<(&str, Value<'_>)>) {
    let text = unticked(text);
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    if ["", "none", "n/a", "-"].into_iter().any(is)
        || (is("never") && key.holds != KeyType::DateOrNever)
    {
        return;
    }
    let owned = |text: &str| Value::from(text.to_owned());
    match (key.holds, key.note) {
        (KeyType::Word(words), Some(note_key)) => {
            let (word, rest) = text.split_at(
                text.find(|c: char| !c.is_alphanumeric())
                    .unwrap_or(text.len()),
            );
            let Some(word) = words.iter().find(|known| known.eq_ignore_ascii_case(word)) else {
                return;
            };
            entries.push((key.name, (*word).into()));
            let note = rest.strip_prefix(['.', ':', ',']).unwrap_or(rest).trim();
            entries.extend((!note.is_empty()).then(|| (note_key, owned(note))));
        }
        (KeyType::List | KeyType::People, _) => {
            let items = text.split(',').map(|item| unticked(item.trim()).to_owned());
            entries.push((key.name, Value::list(items.filter(|item| !item.is_empty()))));
        }
        (KeyType::Person, _) => entries.push((key.name, owned(linked_slug(text).unwrap_or(text)))),
        _ => entries.push((key.name, owned(text))),
    }
}

/// `text` without the backticks around it, if it is one code span.
fn unticked(text: &str) -> &str {
    let inside = text.trim_matches('`');
    let wrapped = text.starts_with('`') && text.ends_with('`') && !inside.contains('`');
    if wrapped { inside.trim() } else { text }
}

/// The slug in `[text](…/slug.md)` or `[text](…/slug/friend.md)`, if that is all of `text`.
fn linked_slug(text: &str) -> Option<&str> {
    let (_, target) = text
        .strip_prefix('[')?
        .strip_suffix(".md)")?
        .split_once("](")?;
    let (_, slug) = match target.strip_suffix("/friend") {
        Some(folder) => folder.rsplit_once('/').unwrap_or(("", folder)),
        None => target.rsplit_once('/')?,
    };
    (crate::is_slug(slug) && !target.contains(')')).then_some(slug)
}
