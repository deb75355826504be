use std::borrow::Cow;
use std::collections::HashMap;

use waypost_core::Problem;

use crate::lines::Lines;
use crate::scalar::{decode, item_line, key_line, split_comment};
use crate::{Entry, Header, Splice, Value, write};

/// Keys to set or remove in a header. A changed key keeps its place and a new key goes last.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patch<'a> {
    changes: Vec<(&'a str, Option<Value<'a>>)>,
}

impl<'a> Patch<'a> {
    /// A patch that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also sets `key`.
    #[must_use]
    pub fn set(self, key: &'a str, value: impl Into<Value<'a>>) -> Self {
        self.change(key, Some(value.into()))
    }

    /// Also sets `key`, if there is a value for it.
    #[must_use]
    pub fn set_some(self, key: &'a str, value: Option<impl Into<Value<'a>>>) -> Self {
        match value {
            Some(value) => self.set(key, value),
            None => self,
        }
    }

    /// Also removes `key`.
    #[must_use]
    pub fn remove(self, key: &'a str) -> Self {
        self.change(key, None)
    }

    fn change(mut self, key: &'a str, value: Option<Value<'a>>) -> Self {
        match self.changes.iter_mut().find(|(known, _)| *known == key) {
            Some(change) => change.1 = value,
            None => self.changes.push((key, value)),
        }
        self
    }

    /// The keys it sets, with their values.
    pub fn sets(&self) -> impl Iterator<Item = (&'a str, &Value<'a>)> {
        self.changes
            .iter()
            .filter_map(|(key, value)| Some((*key, value.as_ref()?)))
    }

    /// The document `text` with only the changed keys' lines rewritten. If it has no header it
    /// gets one, so applying a patch to a bare body writes a new document.
    pub fn apply(&self, text: &str) -> Result<String, Problem> {
        self.apply_nested(text, &[])
    }

    /// Like [`Patch::apply`], but the top-level keys in `nesting` may hold maps.
    pub fn apply_nested(&self, text: &str, nesting: &[&str]) -> Result<String, Problem> {
        let header = Header::parse_nested(text, nesting)?;
        let mut splice = Splice::new(text);
        let mut added = String::new();
        for (key, value) in &self.changes {
            if matches!(value, Some(Value::Map(_))) && !nesting.contains(key) {
                return Err(Problem::new(format!("`{key}` may not hold a map")));
            }
            match (header.entry(key), value) {
                (Some(old), Some(value)) if old.value == *value => {}
                (Some(old), value) => {
                    splice.replace(old.span.clone(), &rewritten(text, old, value.as_ref())?);
                }
                (None, Some(value)) => added += &write::entry(key, value)?,
                (None, None) => {}
            }
        }
        match &header.inside {
            _ if added.is_empty() => {}
            Some(inside) => splice.insert(inside.end, &added),
            None => splice.insert(0, &format!("---\n{added}---\n")),
        }
        let patched = splice.finish();
        self.check(&patched, nesting)?;
        Ok(patched)
    }

    /// Nothing is handed back that would not read back, such as a text grown past a limit.
    fn check(&self, patched: &str, nesting: &[&str]) -> Result<(), Problem> {
        let header = Header::parse_nested(patched, nesting)?;
        match self
            .sets()
            .find(|(key, value)| header.get(key) != Some(value))
        {
            Some((key, _)) => Err(Problem::new(format!("a header cannot hold this `{key}`"))),
            None => Ok(()),
        }
    }
}

/// The lines that take the place of `old`. Comments among its lines stay.
fn rewritten(text: &str, old: &Entry<'_>, value: Option<&Value<'_>>) -> Result<String, Problem> {
    let lines = || Lines::within(text, old.span.clone(), old.line);
    let raw = lines().next().and_then(|line| key_line(line.text));
    let (raw, comment) = split_comment(raw.unwrap_or_default().1);
    let key = old.key;
    let mut new = match value {
        None => String::new(),
        Some(Value::Text(text)) if !comment.is_empty() => {
            format!("{key}: {}{comment}\n", write::quoted(text))
        }
        Some(Value::List(items)) if stays_inline(raw, comment, items) => {
            let items: Vec<_> = items.iter().map(|item| write::scalar(item)).collect();
            format!("{key}: [{}]{comment}\n", items.join(", "))
        }
        Some(Value::List(items)) if raw.is_empty() && !items.is_empty() => {
            let typed: HashMap<_, _> = lines()
                .filter_map(|line| {
                    Some((decode(split_comment(item_line(line.text)?).0), line.text))
                })
                .collect();
            let items = items.iter().map(|item| match typed.get(item) {
                Some(line) => format!("{line}\n"),
                None => write::item(item),
            });
            format!("{key}:\n{}", items.collect::<String>())
        }
        Some(value) if comment.is_empty() => write::entry(key, value)?,
        Some(value) => format!("{}\n{}", comment.trim_start(), write::entry(key, value)?),
    };
    for line in lines().filter(|line| line.is_blank_or_comment()) {
        new.extend([line.text, "\n"]);
    }
    Ok(new)
}

/// An inline list drops empty items, so it cannot hold one.
fn stays_inline(raw: &str, comment: &str, items: &[Cow<'_, str>]) -> bool {
    let was_inline = raw.starts_with('[') && raw != "[]";
    (was_inline || !comment.is_empty()) && items.iter().all(|item| !item.is_empty())
}
