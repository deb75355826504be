//! Reading JSON so that a mistake is shown on its line, with the likely fix.

use camino::Utf8Path;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use waypost_core::Problem;
use waypost_core::text::nearest;

const CURRENT: u32 = 1;

/// The keys under `limits`, which people also try at the top.
pub(super) const LIMITS: [&str; 8] = [
    "maxAttempts",
    "jobs",
    "checkJobs",
    "mergeBatch",
    "reruns",
    "maxCostUsd",
    "maxMinutes",
    "maxNewFileMiB",
];

/// serde names Rust's types; a user knows JSON's.
const PLAIN_WORDS: [(&str, &str); 9] = [
    ("expected a sequence", "expected a list in square brackets"),
    ("a nonzero u64", "a whole number above 0"),
    ("a nonzero u32", "a whole number above 0"),
    ("a nonzero usize", "a whole number above 0"),
    ("a nonzero u16", "a whole number from 1 to 65535"),
    ("expected unit", "expected a word in double quotes"),
    ("expected u32", "expected a whole number"),
    ("expected u64", "expected a whole number"),
    ("expected f64", "expected a number"),
];

/// The version of a file's format. 1 is the only one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "u32", into = "u32")]
#[schemars(inline, extend("const" = CURRENT))]
pub(crate) struct Version;

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match version {
            CURRENT => Ok(Self),
            0 => Err("there is no format version 0".to_owned()),
            _ => Err(format!(
                "format version {version} is from a newer waypost; this one reads version {CURRENT}"
            )),
        }
    }
}

impl From<Version> for u32 {
    fn from(_: Version) -> Self {
        CURRENT
    }
}

pub(crate) fn parse<T: DeserializeOwned>(path: &Utf8Path, text: &str) -> Result<T, Problem> {
    /// A newer file may have keys that this version does not know; its version explains them.
    #[derive(Deserialize)]
    struct Versioned {
        #[serde(default, rename = "schemaVersion")]
        _version: Version,
    }

    if !text.trim_start().starts_with(['{', '"']) {
        let problem = Problem::new("this file is empty, or is not one JSON object").in_file(path);
        let first = text.lines().position(|line| !line.trim().is_empty());
        let problem = match first {
            Some(index) => problem.at_line(text, index + 1),
            None => problem,
        };
        return Err(problem.with_advice(
            r#"it must start with `{`, as in {"goals": [...]} or {"implementer": {...}}"#,
        ));
    }
    serde_json::from_str(text).map_err(|error| {
        let newer = serde_json::from_str::<Versioned>(text).err();
        let error = newer
            .filter(|_| text.contains("\"schemaVersion\""))
            .unwrap_or(error);
        let problem = Problem::of_json(&error, text);
        match error.is_data() {
            true => reworded(problem.message()).at_line(text, error.line()),
            false => problem,
        }
        .in_file(path)
    })
}

/// A key at the top of `text` that has a list, though `schema` has none there. serde takes such a
/// list for an object's values in order, and then blames one of those.
pub(super) fn misplaced_list(path: &Utf8Path, text: &str, schema: &Value) -> Option<Problem> {
    let written: Value = serde_json::from_str(text).ok()?;
    if written["schemaVersion"].as_u64() > Some(CURRENT.into()) {
        return None;
    }
    let (key, _) = written.as_object()?.iter().find(|(key, value)| {
        let takes_list = |it: &Value| it["type"].to_string().contains("array");
        value.is_array() && (schema["properties"].get(key)).is_some_and(|it| !takes_list(it))
    })?;
    let problem = Problem::new(format!("`{key}` cannot be a list"))
        .with_advice("write its value without the square brackets, or as an object");
    Some(
        problem
            .in_file(path)
            .at_line(text, line_with(text, &[key])?),
    )
}

/// What serde says of a wrong key or value, in a user's words.
fn reworded(message: &str) -> Problem {
    let what = match message.split(" `").next() {
        Some("unknown field") => "key",
        Some("unknown variant") => "value",
        _ if let Some((found, wanted)) = message.rsplit_once(", expected ")
            && wanted.split(' ').any(|it| ["struct", "enum"].contains(&it)) =>
        {
            return Problem::new(format!("{found}, expected an object in curly brackets"));
        }
        _ => {
            return Problem::new(
                PLAIN_WORDS
                    .iter()
                    .fold(message.to_owned(), |text, (term, plain)| {
                        text.replace(term, plain)
                    }),
            );
        }
    };
    let mut quoted = message.split('`').skip(1).step_by(2);
    let typed = quoted.next().unwrap_or_default();
    let known: Vec<_> = quoted.filter(|name| !name.starts_with('$')).collect();
    let help = match nearest(typed, known.iter().copied()) {
        _ if known.contains(&"limits") && LIMITS.contains(&typed) => {
            format!(r#"it belongs under `limits`, as in "limits": {{"{typed}": 2}}"#)
        }
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("known here: {}", known.join(", ")),
    };
    Problem::new(format!("unknown {what} `{typed}`")).with_advice(help)
}

/// The first line that holds each of `words` in quotes, in that order, for a mistake that only
/// shows once the whole file is read.
pub(super) fn line_with(text: &str, words: &[&str]) -> Option<usize> {
    let mut at = 0;
    for word in words {
        at += text[at..].find(&format!("\"{word}\""))? + 1;
    }
    Some(text[..at].matches('\n').count() + 1)
}
