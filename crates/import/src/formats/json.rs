//! Loosely typed JSON records. What a reader does not take out of one is kept as text.

use camino::Utf8Path;
use serde_json::{Map, Value};
use waypost_core::{Problem, file};

use crate::task::{List, Task, criteria};

pub(super) fn document(path: &Utf8Path) -> Result<Record, Problem> {
    let text = file::read_decoded(path)?;
    serde_json::from_str(&text)
        .map(Record)
        .map_err(|error| match error.is_data() {
            true => Problem::new("this is not a JSON object").in_file(path),
            false => Problem::of_json(&error, &text).in_file(path),
        })
}

pub(super) struct Record(pub(super) Map<String, Value>);

impl Record {
    /// The record that `value` is. Anything else is reported.
    pub(super) fn of(value: Value, at: &str, list: &mut List) -> Option<Self> {
        if let Value::Object(map) = value {
            return Some(Self(map));
        }
        list.warn(at, "this is not a record, and is left out");
        None
    }

    /// The value of `key` as text, which stays in the record.
    pub(super) fn peek(&self, key: &str) -> String {
        self.0.get(key).cloned().map(text).unwrap_or_default()
    }

    /// Whether `key` is true, however that is spelt.
    pub(super) fn is_set(&self, key: &str) -> bool {
        matches!(self.peek(key).to_lowercase().as_str(), "true" | "1")
    }

    pub(super) fn take(&mut self, key: &str) -> String {
        self.0.shift_remove(key).map(text).unwrap_or_default()
    }

    /// The first of `keys` that has any text.
    pub(super) fn take_any(&mut self, keys: &[&str]) -> Option<String> {
        keys.iter()
            .map(|key| self.take(key))
            .find(|it| !it.is_empty())
    }

    /// A list's items, or a lone value as the only one.
    pub(super) fn take_items(&mut self, key: &str) -> Vec<Value> {
        match self.0.shift_remove(key) {
            Some(Value::Array(items)) => items,
            Some(value) if !is_empty(&value) => vec![value],
            _ => Vec::new(),
        }
    }

    /// The text of `key` under a heading, or nothing.
    pub(super) fn take_section(&mut self, key: &str, heading: &str) -> String {
        let text = Some(self.take(key)).filter(|text| !text.is_empty());
        text.map_or(String::new(), |text| format!("**{heading}**\n\n{text}"))
    }

    pub(super) fn take_criteria(&mut self, key: &str) -> Vec<String> {
        let items: Vec<_> = self.take_items(key).into_iter().map(text).collect();
        items.iter().flat_map(|item| criteria(item)).collect()
    }

    /// A task with the record's id, title and description, if it has either of the first two.
    pub(super) fn start_task(&mut self, at: String, list: &mut List) -> Option<Task> {
        let (id, title) = (self.take("id"), self.take("title"));
        if id.is_empty() && title.is_empty() {
            list.warn(&at, "this record has no id and no title, and is left out");
            return None;
        }
        for (name, value) in [("id", &id), ("title", &title)] {
            if value.is_empty() {
                list.warn(&at, format!("this task has no {name}"));
            }
        }
        Some(Task {
            keys: Vec::from_iter((!id.is_empty()).then(|| id.clone())),
            body: vec![self.take("description")],
            at,
            id,
            title,
            ..Task::default()
        })
    }

    /// What is left, each as `key: value`.
    pub(super) fn rest(self) -> Vec<String> {
        let fields = self.0.into_iter().filter(|(_, value)| !is_empty(value));
        fields
            .map(|(key, value)| format!("{key}: {}", text(value)))
            .collect()
    }
}

pub(super) fn text(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        Value::Number(number) => number.to_string().trim_end_matches(".0").to_owned(),
        other => other.to_string(),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
