//! What every format is read into.

use waypost_codec::Body;
use waypost_core::Minutes;
use waypost_core::text::quoted;
use waypost_plan::StepStatus;

use crate::Warning;

#[derive(Default)]
pub(crate) struct List {
    pub(crate) name: Option<String>,
    pub(crate) tasks: Vec<Task>,
    /// What the source says about the whole list, as paragraphs.
    pub(crate) about: Vec<String>,
    pub(crate) warnings: Vec<Warning>,
}

#[derive(Default)]
pub(crate) struct Task {
    /// Where it is in the source.
    pub(crate) at: String,
    /// As the source writes it.
    pub(crate) id: String,
    /// The id as links are matched against it, then any looser form of it.
    pub(crate) keys: Vec<String>,
    pub(crate) title: String,
    pub(crate) status: StepStatus,
    pub(crate) effort: Option<Minutes>,
    pub(crate) acceptance: Vec<String>,
    /// Paragraphs.
    pub(crate) body: Vec<String>,
    /// The fields that a plan has no place for, each as `key: value`.
    pub(crate) other: Vec<String>,
    pub(crate) needs: Vec<Link>,
    pub(crate) parent: Option<Link>,
    /// The tasks, by their place in the list, that it is taken to wait on though it does not say so.
    pub(crate) inferred: Vec<usize>,
}

/// A mention of another task.
pub(crate) struct Link {
    /// As the source writes it.
    pub(crate) id: String,
    /// The key to look for, then any to fall back on with a warning.
    pub(crate) keys: Vec<String>,
}

impl Link {
    pub(crate) fn exactly(id: String) -> Self {
        let keys = vec![id.clone()];
        Self { id, keys }
    }
}

impl List {
    pub(crate) fn warn(&mut self, at: &str, message: impl Into<String>) {
        self.warnings.push(Warning::new(at, message));
    }

    /// What a status word means in any of the tools. An unknown one is reported, and left to do.
    pub(crate) fn status(&mut self, at: &str, word: &str) -> StepStatus {
        progress(word).unwrap_or_else(|| {
            self.warn(at, format!("the status {} is taken as todo", quoted(word)));
            StepStatus::Todo
        })
    }
}

impl Warning {
    pub(crate) fn new(at: &str, message: impl Into<String>) -> Self {
        let (at, message) = (at.to_owned(), message.into());
        Self { at, message }
    }
}

pub(crate) fn progress(word: &str) -> Option<StepStatus> {
    let word = word
        .to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "");
    Some(match word.as_str() {
        "" | "todo" | "open" | "pending" => StepStatus::Todo,
        "inprogress" | "doing" | "hooked" | "review" | "inreview" => StepStatus::Doing,
        "done" | "completed" | "closed" => StepStatus::Done(None),
        "cancelled" | "canceled" | "wontdo" | "wontfix" | "archived" => StepStatus::Skipped,
        "blocked" | "deferred" | "pinned" | "draft" => {
            StepStatus::Blocked(format!("marked {word} in the source"))
        }
        _ => return None,
    })
}

/// Each line of `text` without its bullet or list number, and its checkbox.
pub(crate) fn criteria(text: &str) -> impl Iterator<Item = String> {
    let bare = |mut line: &str| {
        for mark in ["- ", "* ", "+ ", "[ ] ", "[x] ", "[X] "] {
            line = line.trim().strip_prefix(mark).unwrap_or(line);
        }
        let is_number = |word: &str| {
            let digits = word.strip_suffix('.');
            digits.is_some_and(|digits| digits.parse::<u32>().is_ok())
        };
        let numbered = line
            .trim()
            .split_once(' ')
            .filter(|(word, _)| is_number(word));
        numbered.map_or(line, |(_, rest)| rest).trim().to_owned()
    };
    text.lines().map(bare).filter(|line| !line.is_empty())
}

/// The criteria that Markdown lists under an "Acceptance Criteria" heading or between Backlog.md's
/// markers. The next heading ends them, so a marker that never closes does no harm.
pub(crate) fn criteria_in(markdown: &str) -> Vec<String> {
    let (mut found, mut inside) = (Vec::new(), false);
    for line in Body::of(markdown).lines().filter(|line| !line.fenced) {
        let text = line.text.trim();
        let label = text.trim_matches(['#', '*', ':', ' ']).to_lowercase();
        if label.starts_with("acceptance criteria") && label.len() < 32 || label == "acceptance" {
            inside = true;
        } else if text.starts_with("<!--") {
            inside = text.contains("AC:BEGIN");
        } else if line.heading().is_some() || (text.starts_with("**") && text.ends_with("**")) {
            inside = false;
        } else if inside {
            found.extend(criteria(text));
        }
    }
    found
}
