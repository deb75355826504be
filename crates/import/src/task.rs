//! What every format is read into.

use waypost_core::Minutes;
use waypost_core::text::quoted;
use waypost_plan::{IssueRef, StepStatus};

use crate::Warning;

/// A task repeats this much of the text that it stands under.
pub(crate) const CONTEXT_CHARS: usize = 300;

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
    pub(crate) closes: Option<IssueRef>,
    pub(crate) effort: Option<Minutes>,
    pub(crate) acceptance: Vec<String>,
    /// The commands that the source gives as its checks, apart from those in `acceptance`.
    pub(crate) checks: Vec<String>,
    /// Paragraphs.
    pub(crate) body: Vec<String>,
    /// The fields that a plan has no place for, each as `key: value`.
    pub(crate) other: Vec<String>,
    pub(crate) needs: Vec<Link>,
    pub(crate) parent: Option<Parent>,
    /// Whether it has things to do that are in none of its subtasks.
    pub(crate) has_own_work: bool,
    /// Whether it only checks what it waits on, and so is the parent of that.
    pub(crate) only_checks: bool,
    /// The tasks, by their place in the list, that it is taken to wait on though it does not say so.
    pub(crate) inferred: Vec<usize>,
}

impl Task {
    pub(crate) fn is_open(&self) -> bool {
        !matches!(self.status, StepStatus::Done(_) | StepStatus::Skipped)
    }

    /// What a message calls it.
    pub(crate) fn name(&self) -> String {
        quoted(if self.id.is_empty() {
            &self.title
        } else {
            &self.id
        })
    }
}

pub(crate) enum Parent {
    Named(Link),
    /// By its place in the list.
    At(usize),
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

/// The first few of `names`, and how many more there are.
pub(crate) fn named(names: &[String]) -> String {
    let (shown, more) = names.split_at(names.len().min(8));
    match more.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Only the letters and digits of `text`, in lowercase: `Won't Do` is `wontdo`.
pub(crate) fn squeezed(text: &str) -> String {
    text.to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}

pub(crate) fn progress(word: &str) -> Option<StepStatus> {
    let word = squeezed(word);
    Some(match word.as_str() {
        "" | "todo" | "open" | "pending" | "notstarted" => StepStatus::Todo,
        "inprogress" | "doing" | "hooked" | "review" | "inreview" => StepStatus::Doing,
        "done" | "complete" | "completed" | "closed" => StepStatus::Done(None),
        "cancelled" | "canceled" | "wontdo" | "wontfix" | "archived" | "skipped" | "superseded" => {
            StepStatus::Skipped
        }
        "blocked" | "deferred" | "pinned" | "draft" => {
            StepStatus::Blocked(format!("marked {word} in the source"))
        }
        _ => return None,
    })
}
