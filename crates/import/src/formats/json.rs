//! Loosely typed JSON records. What a reader does not take out of one is kept as text.

use camino::Utf8Path;
use serde_json::{Map, Value};
use waypost_core::text::quoted;
use waypost_core::{Problem, file};

use crate::checks;
use crate::prose::criteria;
use crate::task::{List, Task, named};

/// The keys under which tools and their variants keep a task's checks.
const CHECK_KEYS: [&str; 9] = [
    "verify",
    "verification",
    "verifyCommand",
    "verifyCommands",
    "verificationCommands",
    "validationCommands",
    "testCommand",
    "checks",
    "qualityGates",
];

/// The object in the file at `path`. A bare list is taken to stand under `tasks`.
pub(super) fn document(path: &Utf8Path) -> Result<Record, Problem> {
    let text = file::read_decoded(path)?;
    match serde_json::from_str(&text) {
        Ok(Value::Object(fields)) => Ok(Record(fields)),
        Ok(list @ Value::Array(_)) => Ok(Record(Map::from_iter([("tasks".to_owned(), list)]))),
        Ok(_) => Err(Problem::new("this is not a JSON object").in_file(path)),
        Err(error) => Err(Problem::of_json(&error, &text).in_file(path)),
    }
}

/// Its keys match however their words are joined: `dependsOn` is also `depends_on`.
pub(super) struct Record(pub(super) Map<String, Value>);

impl From<Record> for Value {
    fn from(record: Record) -> Self {
        record.0.into()
    }
}

impl Record {
    /// The record that `value` is. Anything else is reported.
    pub(super) fn of(value: Value, at: &str, list: &mut List) -> Option<Self> {
        if let Value::Object(map) = value {
            return Some(Self(map));
        }
        list.warn(at, "this is not a record, and is left out");
        None
    }

    /// The record's own spelling of `key`.
    fn spelling(&self, key: &str) -> Option<&String> {
        fn letters(key: &str) -> impl Iterator<Item = u8> {
            let kept = key
                .bytes()
                .zip(0..)
                .filter(|(byte, at)| *at == 0 || !b"_- ".contains(byte));
            kept.map(|(byte, _)| byte.to_ascii_lowercase())
        }
        let exact = self.0.get_key_value(key).map(|it| it.0);
        exact.or_else(|| self.0.keys().find(|it| letters(it).eq(letters(key))))
    }

    fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(self.spelling(key)?)
    }

    fn remove(&mut self, key: &str) -> Option<Value> {
        let key = self.spelling(key)?.clone();
        self.0.shift_remove(&key)
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.spelling(key).is_some()
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &Value> {
        self.0.values()
    }

    /// The list under the first of `keys` that has any record, with that key.
    pub(super) fn take_records(
        &mut self,
        keys: &[&'static str],
    ) -> Option<(&'static str, Vec<Value>)> {
        let key = keys
            .iter()
            .find(|key| self.get(key).is_some_and(has_records))?;
        Some((key, self.take_items(key)))
    }

    /// Names the keys that hold lists of records, for a file in which the expected key has none.
    pub(super) fn report_lists(&self, file: &str, list: &mut List) {
        let lists = self.0.iter().filter(|(_, value)| has_records(value));
        let keys: Vec<_> = lists.map(|(key, _)| quoted(key)).collect();
        if !keys.is_empty() {
            list.warn(
                file,
                format!("the records under {} are not read as tasks", named(&keys)),
            );
        }
    }

    /// The commands that it gives as checks, which stay in the record.
    pub(super) fn checks(&self) -> Vec<String> {
        let mut found = Vec::new();
        for (key, value) in CHECK_KEYS
            .iter()
            .filter_map(|key| Some((key, self.get(key)?)))
        {
            let items = value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice);
            for item in items {
                match (item["command"].as_str(), item.as_str()) {
                    (Some(line), _) => found.extend(checks::shell_line(line)),
                    (_, Some(line)) if key.contains("Command") => {
                        found.extend(checks::shell_line(line))
                    }
                    (_, text) => found.extend(checks::in_instructions(text.unwrap_or_default())),
                }
            }
        }
        found
    }

    /// The value of `key` as text, which stays in the record.
    pub(super) fn peek(&self, key: &str) -> String {
        self.get(key).cloned().map(text).unwrap_or_default()
    }

    /// Whether `key` is true, however that is spelt.
    pub(super) fn is_set(&self, key: &str) -> bool {
        matches!(self.peek(key).to_lowercase().as_str(), "true" | "1")
    }

    pub(super) fn take(&mut self, key: &str) -> String {
        self.remove(key).map(text).unwrap_or_default()
    }

    /// The first of `keys` that has any text.
    pub(super) fn take_any(&mut self, keys: &[&str]) -> Option<String> {
        keys.iter()
            .map(|key| self.take(key))
            .find(|it| !it.is_empty())
    }

    /// A list's items, or a lone value as the only one.
    pub(super) fn take_items(&mut self, key: &str) -> Vec<Value> {
        match self.remove(key) {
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
        let wording = |item: Value| match item["description"].as_str().or(item["text"].as_str()) {
            Some(wording) => wording.to_owned(),
            None => text(item),
        };
        let items: Vec<_> = self.take_items(key).into_iter().map(wording).collect();
        items.iter().flat_map(|item| criteria(item)).collect()
    }

    /// A task with the record's id, title and description, if it has any of them.
    pub(super) fn start_task(&mut self, at: String, list: &mut List) -> Option<Task> {
        let (id, title) = (self.take("id"), self.take_any(&["title", "name"]));
        let description = self.take("description");
        let title = title
            .or_else(|| criteria(&description).next())
            .unwrap_or_default();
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
            body: vec![description],
            checks: self.checks(),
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

fn has_records(value: &Value) -> bool {
    value
        .as_array()
        .is_some_and(|items| items.iter().any(Value::is_object))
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
