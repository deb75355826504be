//! What an agent reports: JSON in its result file, or at the end of its reply.

use camino::Utf8Path;
use serde::Deserialize;
use serde_json::Value;
use waypost_core::file;
use waypost_core::limits::AGENT_TEXT_BYTES;

use super::{Reply, ReviewVerdict, Setback};

/// The fields are loosely typed so that a bad one does not hide the others. A key that comes
/// twice makes the whole unreadable.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(super) struct Answer {
    escalate: Value,
    notes: Value,
    partial: Value,
    verify: Value,
    held_out: Value,
    untestable: Value,
    cost_usd: Value,
    verdict: Value,
    body: Value,
}

/// A result file that is there but says nothing that can be read.
#[derive(Debug)]
pub(super) struct Unreadable;

impl Answer {
    /// An empty answer if the agent wrote no file.
    pub(super) fn in_file(path: &Utf8Path) -> Result<Self, Unreadable> {
        match path.symlink_metadata() {
            Err(_) => Ok(Self::default()),
            // A pipe would never end, and a link could lead to any file of the user's.
            Ok(found) if !found.is_file() || found.len() > AGENT_TEXT_BYTES as u64 => {
                Err(Unreadable)
            }
            Ok(_) => {
                let text = file::read_decoded(path).map_err(|_| Unreadable)?;
                Self::parse(&text).ok_or(Unreadable)
            }
        }
    }

    pub(super) fn parse(json: &str) -> Option<Self> {
        // serde would also fill the fields, in order, from an array.
        let object = Some(json.trim()).filter(|json| json.starts_with('{'))?;
        serde_json::from_str(object).ok()
    }

    /// The object that ends `reply` on lines of its own, bare or alone in a code fence. What only
    /// repeats the prompt is a quotation, and an approval must be the reply's one verdict.
    pub(super) fn ending(reply: &str, prompt: &str) -> Option<Self> {
        let (before, object) = split_off_object(reply)?;
        let mut answer = Self::parse(object)?;
        let is_quoted = before.trim() != "" && squeezed(prompt).contains(&squeezed(object));
        let before_lower = before.to_lowercase().replace('_', " ");
        let wavers = ["\"verdict\"", "changes requested", "request changes"]
            .iter()
            .any(|other| before_lower.contains(other));
        if is_quoted || (wavers && answer.verdict == "approve") {
            return None;
        }
        answer.explain_with(before);
        Some(answer)
    }

    /// Takes `prose` as the reasons, where the agent gave none.
    pub(super) fn explain_with(&mut self, prose: &str) {
        if self.body.is_null() || self.body == "" {
            self.body = prose.trim().into();
        }
    }

    pub(super) fn verdict(&self) -> Option<(ReviewVerdict, String)> {
        let verdict = match self.verdict.as_str()? {
            "approve" => ReviewVerdict::Approve,
            "changes_requested" => ReviewVerdict::ChangesRequested,
            _ => return None,
        };
        Some((verdict, words(&self.body)))
    }

    /// Whether it gives a verdict that is neither of the two.
    pub(super) fn has_odd_verdict(&self) -> bool {
        !self.verdict.is_null() && self.verdict().is_none()
    }

    pub(super) fn escalation(&self) -> Option<Setback> {
        let (reason, detail) = match &self.escalate {
            Value::Object(fields) if !fields.is_empty() => (
                words(&self.escalate["reason"]),
                words(&self.escalate["detail"]),
            ),
            Value::String(text) if !text.is_empty() => (text.clone(), text.clone()),
            _ => return None,
        };
        Some(Setback::Escalation { reason, detail })
    }

    /// Gives `reply` its notes, what it admits to be missing, and what it says of tests.
    pub(super) fn add_words_to(&self, reply: &mut Reply) {
        let said = |value: &Value| {
            Some(words(value)).filter(|it| !it.trim().is_empty() && *value != false)
        };
        reply.notes = said(&self.notes).or(reply.notes.take());
        reply.partial = said(&self.partial).or(reply.partial.take());
        reply.untestable = said(&self.untestable).or(reply.untestable.take());
        for (value, list) in [
            (&self.verify, &mut reply.verify),
            (&self.held_out, &mut reply.held_out),
        ] {
            match value {
                Value::Null => {}
                Value::Array(items) => *list = items.iter().map(words).collect(),
                only => *list = vec![words(only)],
            }
        }
    }

    pub(super) fn cost_usd(&self) -> Option<f64> {
        dollars(self.cost_usd.as_f64())
    }
}

/// A negative or endless cost would lift the run's cap.
pub(super) fn dollars(amount: Option<f64>) -> Option<f64> {
    amount.filter(|amount| amount.is_finite() && *amount >= 0.0)
}

fn words(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// `text` without its layout, nor the marks that a diff puts before each line.
fn squeezed(text: &str) -> String {
    text.replace(|c: char| c.is_whitespace() || c == '+' || c == '-', "")
}

/// The prose of `reply`, and its rest from the last line that opens an object.
fn split_off_object(reply: &str) -> Option<(&str, &str)> {
    let reply = reply
        .trim_start_matches(['\u{feff}', '\r', '\n'])
        .trim_end();
    let start = match reply.rfind("\n{") {
        Some(newline) => newline + 1,
        None => reply.starts_with('{').then_some(0)?,
    };
    let (mut before, mut object) = reply.split_at(start);
    if let Some(fenced) = object.strip_suffix("```") {
        let opening = before.trim_end();
        before = ["```json", "```JSON", "```"]
            .iter()
            .find_map(|fence| opening.strip_suffix(fence))?;
        object = fenced;
    }
    let is_fence = |line: &&str| ["```", "~~~"].iter().any(|it| line.trim().starts_with(it));
    let in_open_fence = before.lines().filter(is_fence).count() % 2 == 1;
    (!in_open_fence).then_some((before, object))
}
