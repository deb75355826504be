//! The two header keys that hold JSON. Unknown fields and their order survive a rewrite.

use std::fmt;
use std::str::FromStr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use waypost_codec::Header;
use waypost_core::{Date, Problem};

use super::is_filled;

/// One item of a record's `evidence`: a JSON object, valid or not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Evidence(Map<String, Value>);

/// One item of a record's `relations`: a JSON object, valid or not.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Relation(Map<String, Value>);

/// Where a piece of evidence came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// A person said it.
    Human,
    /// An agent did.
    Agent,
    /// It was recorded as it happened.
    Capture,
}

impl FromStr for Origin {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        match text {
            "human" => Ok(Self::Human),
            "agent" => Ok(Self::Agent),
            "capture" => Ok(Self::Capture),
            _ => Err(Problem::new(format!("`{text}` is not an origin"))
                .with_advice("use human, agent or capture")),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Human => "human",
            Self::Agent => "agent",
            Self::Capture => "capture",
        })
    }
}

impl Evidence {
    /// A claim. `source` is a URL, or a reference from the record's folder.
    pub fn claim(date: Date, by: &str, source: &str, origin: Origin) -> Self {
        Self(Map::new())
            .with("type", "claim")
            .with("date", date)
            .with("by", by)
            .with("source", source)
            .with("origin", origin)
    }

    /// The same item with `field` set, such as `rev`, `snapshot` or one of the caller's own.
    #[must_use]
    pub fn with(mut self, field: &str, value: impl fmt::Display) -> Self {
        self.0.insert(field.to_owned(), value.to_string().into());
        self
    }

    /// The value of `field`, if it is a string that is not blank.
    pub fn get(&self, field: &str) -> Option<&str> {
        filled(&self.0, field)
    }

    /// The code and message for each required field that is wrong.
    pub(crate) fn faults(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let typed = matches!(
            self.get("type"),
            Some("decision" | "reversal" | "constraint" | "claim")
        );
        let dated = self
            .get("date")
            .is_some_and(|date| date.parse::<Date>().is_ok());
        let has_origin = self
            .get("origin")
            .is_some_and(|origin| origin.parse::<Origin>().is_ok());
        let rules = [
            (
                typed,
                "invalid-evidence-type",
                "evidence needs a `type`: decision, reversal, constraint or claim",
            ),
            (
                dated,
                "invalid-date",
                "evidence needs a `date`: a real day written YYYY-MM-DD",
            ),
            (
                self.get("by").is_some(),
                "missing-attribution",
                "evidence needs `by`: who said so",
            ),
            (
                has_origin,
                "invalid-origin",
                "evidence needs an `origin`: human, agent or capture",
            ),
            (
                self.get("source").is_some(),
                "missing-source",
                "evidence needs a `source`",
            ),
        ];
        rules
            .into_iter()
            .filter(|(holds, ..)| !holds)
            .map(|(_, code, why)| (code, why))
    }
}

impl Relation {
    /// The value of `field`, such as `type` or `target`, if it is a string that is not blank.
    pub fn get(&self, field: &str) -> Option<&str> {
        filled(&self.0, field)
    }
}

fn filled<'a>(fields: &'a Map<String, Value>, field: &str) -> Option<&'a str> {
    fields.get(field)?.as_str().filter(|text| is_filled(text))
}

/// The items under `key` in `header`, which is that of `text`.
pub(crate) fn items<T: DeserializeOwned>(
    text: &str,
    header: &Header<'_>,
    key: &str,
) -> Result<Vec<T>, Problem> {
    let Some(entry) = header.entry(key) else {
        return Ok(Vec::new());
    };
    let decoded = match entry.value.as_text() {
        Some(json) => serde_json::from_str(json).map_err(|error| error.to_string()),
        None => Err("it is not in quotes".to_owned()),
    };
    decoded.map_err(|why| {
        Problem::new(format!("`{key}` is not a JSON array of objects: {why}"))
            .with_advice(format!("write it as {key}: '[{{\"type\":...}}]'"))
            .at_line(text, entry.line)
    })
}

/// `items` as JSON. Those that `header` has, in this order, keep their spelling: writing one anew
/// would round its numbers.
pub fn encode(items: &[Evidence], header: &Header<'_>) -> String {
    let stored = header.text("evidence").unwrap_or_default();
    let stored: Vec<&RawValue> = serde_json::from_str(stored).unwrap_or_default();
    let mut stored = stored.into_iter().map(RawValue::get);
    let written = items.iter().map(|item| {
        let same =
            stored.find(|json| serde_json::from_str(json).is_ok_and(|it: Evidence| it == *item));
        same.map_or_else(|| Value::from(item.0.clone()).to_string(), str::to_owned)
    });
    format!("[{}]", written.collect::<Vec<_>>().join(","))
}
