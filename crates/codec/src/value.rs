use std::borrow::Cow;

use serde::{Serialize, Serializer};

/// What a header key holds. There are no numbers, booleans or nulls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// A string.
    Text(Cow<'a, str>),
    /// A list of strings.
    List(Vec<Cow<'a, str>>),
    /// Entries in file order, under a key that is permitted to nest.
    Map(Vec<(Cow<'a, str>, Value<'a>)>),
}

impl<'a> Value<'a> {
    /// A list of `items`.
    pub fn list(items: impl IntoIterator<Item = impl Into<Cow<'a, str>>>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// The string, unless this is a list or a map.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// A list's items, or a string as the only item. A map has none.
    pub fn items(&self) -> &[Cow<'a, str>] {
        match self {
            Self::Text(text) => std::slice::from_ref(text),
            Self::List(items) => items,
            Self::Map(_) => &[],
        }
    }

    /// The same value, no longer borrowing from the document.
    pub fn into_owned(self) -> Value<'static> {
        let own = |text: Cow<'a, str>| Cow::Owned(text.into_owned());
        match self {
            Self::Text(text) => Value::Text(own(text)),
            Self::List(items) => Value::List(items.into_iter().map(own).collect()),
            Self::Map(entries) => {
                let entries = entries.into_iter();
                Value::Map(entries.map(|(k, v)| (own(k), v.into_owned())).collect())
            }
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<waypost_core::Date> for Value<'_> {
    fn from(date: waypost_core::Date) -> Self {
        date.to_string().into()
    }
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => serializer.serialize_str(text),
            Self::List(items) => serializer.collect_seq(items),
            Self::Map(entries) => serializer.collect_map(entries.iter().map(|(k, v)| (k, v))),
        }
    }
}
