//! From values to header lines that read back equal.

use std::borrow::Cow;
use std::fmt::Write;

use waypost_core::{Date, Problem};

use crate::Value;
use crate::scalar::is_key;

/// `key: value` and any further lines, each ended by LF.
pub(crate) fn entry(key: &str, value: &Value<'_>) -> Result<String, Problem> {
    let mut lines = String::new();
    write_entry(&mut lines, 0, key, value)?;
    Ok(lines)
}

fn write_entry(
    out: &mut String,
    indent: usize,
    key: &str,
    value: &Value<'_>,
) -> Result<(), Problem> {
    let _ = write!(out, "{:indent$}{}:", "", checked(key)?);
    match value {
        Value::Text(text) => out.extend([" ", &scalar(text), "\n"]),
        Value::List(_) if indent > 0 => return Err(Problem::new("a map cannot hold a list")),
        Value::List(items) if items.is_empty() => out.push_str(" []\n"),
        Value::List(items) => {
            out.push('\n');
            out.extend(items.iter().map(|text| item(text)));
        }
        Value::Map(entries) if indent > 0 && entries.iter().all(|(_, v)| v.as_text().is_some()) => {
            let pair = |(key, value): &(Cow<'_, str>, Value<'_>)| {
                let text = scalar(value.as_text().unwrap_or_default());
                Ok(format!(" {}: {text}", checked(key)?))
            };
            let pairs = entries
                .iter()
                .map(pair)
                .collect::<Result<Vec<_>, Problem>>()?;
            out.extend([
                " {",
                &pairs.join(","),
                if pairs.is_empty() { "}\n" } else { " }\n" },
            ]);
        }
        Value::Map(entries) => {
            out.push('\n');
            for (key, value) in entries {
                write_entry(out, indent + 2, key, value)?;
            }
        }
    }
    Ok(())
}

fn checked(key: &str) -> Result<&str, Problem> {
    if is_key(key) {
        return Ok(key);
    }
    Err(Problem::new(format!("{key:?} cannot be a header key"))
        .with_advice("a key starts with a lowercase letter and has only those, digits and `_`"))
}

pub(crate) fn item(text: &str) -> String {
    format!("  - {}\n", scalar(text))
}

pub(crate) fn scalar(text: &str) -> Cow<'_, str> {
    if needs_quotes(text) {
        quoted(text).into()
    } else {
        text.into()
    }
}

pub(crate) fn quoted(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    json.replace('\u{2028}', "\\u2028")
        .replace('\u{2029}', "\\u2029")
}

/// Quotes also keep a general YAML reader from taking the string for another type.
fn needs_quotes(text: &str) -> bool {
    let special = |c: char| ":#[]{}\"'|>&*!%@`,\u{2028}\u{2029}".contains(c) || c.is_control();
    let numeric = text
        .bytes()
        .all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'+' | b'-'));
    let words = ["true", "false", "null", "yes", "no", "~"];
    text.trim() != text
        || text.contains(special)
        || words.iter().any(|word| word.eq_ignore_ascii_case(text))
        || (numeric && !Date::is_shaped(text))
}
