//! A Markdown task list as sections, and tasks with their text and subtasks. People and models
//! write these, so they are read loosely. Each line that is no task is kept as text.

mod item;
mod parser;

use std::collections::HashSet;

use camino::Utf8Path;
use waypost_codec::{Body, Line};
use waypost_core::Problem;
use waypost_core::text::{counted, one_line};
use waypost_plan::StepStatus;

pub(super) use self::item::{Checkbox, indent};
use self::parser::Parser;
use super::files;
use crate::checks;
use crate::prose::{criteria_in, label_text, labelled, list_item};
use crate::task::{CONTEXT_CHARS, List, Parent, Task};

/// The labels of a line that says when a task is done.
const CRITERION: &[&str] = &["acceptance", "done when"];

/// How a format names its tasks. Each function gives the id that a text starts with, as a key.
#[derive(Clone, Copy)]
pub(super) struct Ids {
    pub(super) in_item: fn(&str) -> Option<String>,
    /// A heading that has one is a task.
    pub(super) in_heading: fn(&str) -> Option<String>,
    /// Whether a checkbox that has none is only text.
    pub(super) are_required: bool,
}

#[derive(Default)]
pub(super) struct Outline<'a> {
    /// The first is what stands above every heading.
    pub(super) sections: Vec<Section<'a>>,
    pub(super) entries: Vec<Entry<'a>>,
    /// The line at which a comment or a code fence opens that hides the rest.
    unclosed: Option<(usize, &'static str)>,
    /// The lines with an open checkbox that starts no item, as in a table or a quote.
    misplaced: Vec<usize>,
}

/// A heading that is no task, up to the next one.
#[derive(Default)]
pub(super) struct Section<'a> {
    pub(super) heading: &'a str,
    pub(super) level: usize,
    pub(super) line: usize,
    /// The section of a higher level that it is in.
    pub(super) within: Option<usize>,
    /// Its lines that are no task's.
    pub(super) prose: Vec<Line<'a>>,
    /// The lines of the checkboxes among those.
    spare_checkboxes: Vec<usize>,
}

/// A task as the file has it.
pub(super) struct Entry<'a> {
    pub(super) line: usize,
    /// A heading may have none.
    pub(super) checkbox: Option<Checkbox<'a>>,
    /// The rest of its line.
    pub(super) text: &'a str,
    pub(super) parent: Option<usize>,
    pub(super) section: usize,
    /// The bullet or the bold line that introduces it.
    label: Option<&'a str>,
    /// Its lines that are no subtask's.
    pub(super) body: Vec<Line<'a>>,
    /// For a heading that has checkboxes below it: whether all are ticked.
    all_ticked_below: Option<bool>,
}

/// Reads a list's file. Tasks between two `---` rules at its top must not pass for a header.
pub(super) fn read(path: &Utf8Path) -> Result<String, Problem> {
    let text = files::read_markdown(path)?;
    let header = &text[..Body::of(&text).span().start];
    Ok(
        match header.lines().any(|it| Checkbox::in_item(it).is_some()) {
            true => text.replacen("---", "", 1),
            false => text,
        },
    )
}

impl<'a> Outline<'a> {
    pub(super) fn parse(text: &'a str, ids: Ids) -> Self {
        Parser::parse(text, ids)
    }

    /// A task for each entry, in the same order, with no id, title or order yet.
    pub(super) fn list(&self, file: &str) -> List {
        let title = self.sections.iter().find(|it| it.level == 1);
        let mut list = List {
            name: title.map(|it| {
                it.heading
                    .strip_prefix("Tasks:")
                    .unwrap_or(it.heading)
                    .to_owned()
            }),
            about: self.sections.iter().filter_map(Section::text).collect(),
            ..List::default()
        };
        if let Some((line, what)) = self.unclosed {
            let message = format!("this {what} never closes, so no task below it is read");
            list.warn(&format!("{file}:{line}"), message);
        }
        if let Some(first) = self.misplaced.first() {
            let lines = counted(self.misplaced.len(), "line");
            let message = format!("{lines} kept only as text: a task's `[ ]` starts a list item");
            list.warn(&format!("{file}:{first}"), message);
        }
        for entry in &self.entries {
            let task = entry.task(format!("{file}:{}", entry.line), &mut list);
            list.tasks.push(task);
        }
        list
    }

    /// Warns once for each section whose checkboxes are not tasks, saying `why`.
    pub(super) fn report_spare_checkboxes(&self, file: &str, why: &str, list: &mut List) {
        for lines in self.sections.iter().map(|it| &it.spare_checkboxes) {
            if let Some(first) = lines.first() {
                let items = counted(lines.len(), "item");
                list.warn(
                    &format!("{file}:{first}"),
                    format!("{items} kept only as text: {why}"),
                );
            }
        }
    }

    /// The section at `at`, then those that it is in.
    pub(super) fn around(&self, at: usize) -> impl Iterator<Item = &Section<'a>> {
        let places = std::iter::successors(Some(at), |&at| self.sections[at].within);
        places.map(|at| &self.sections[at])
    }
}

impl<'a> Section<'a> {
    pub(super) fn statements(&self) -> impl Iterator<Item = &'a str> {
        statements(&self.prose)
    }

    /// Its heading and its prose, if it has any.
    fn text(&self) -> Option<String> {
        let text = joined(&self.prose);
        let heading = "#".repeat(self.level) + " " + self.heading;
        let is_blank = text.chars().all(|c| c == '-' || c.is_whitespace());
        (!is_blank).then(|| format!("{}\n{text}", heading.trim()))
    }
}

impl<'a> Entry<'a> {
    pub(super) fn statements(&self) -> impl Iterator<Item = &'a str> {
        statements(&self.body)
    }

    pub(super) fn dependency_lists(&self) -> Vec<String> {
        dependency_lists([self.text].into_iter().chain(self.statements()))
    }

    fn task(&self, at: String, list: &mut List) -> Task {
        let body = joined(&self.body);
        let stated = self.statements().filter_map(|it| labelled(it, CRITERION));
        let mut acceptance: Vec<_> = stated.map(str::to_owned).collect();
        acceptance.extend(criteria_in(&body));
        let label = self.label.map(|it| one_line(label_text(it), CONTEXT_CHARS));
        Task {
            has_own_work: self.has_own_work(&acceptance),
            status: self.status(&at, list),
            at,
            acceptance,
            checks: checks::in_markdown([self.text].into_iter().chain(self.statements())),
            body: vec![body],
            other: Vec::from_iter(label.map(|it| format!("under: {it}"))),
            parent: self.parent.map(Parent::At),
            ..Task::default()
        }
    }

    /// A bullet is a thing to do, unless it is a criterion, or a remark in bold or italics.
    fn has_own_work(&self, criteria: &[String]) -> bool {
        let criteria: HashSet<_> = criteria.iter().map(String::as_str).collect();
        let outermost = self.statements().filter(|it| indent(it) == 0);
        outermost.filter_map(list_item).any(|item| {
            let is_remark = item.starts_with(['_', '*', '[']) || item.ends_with(':');
            let is_criterion = criteria.contains(labelled(item, CRITERION).unwrap_or(item));
            !is_remark && !is_criterion && labelled(item, checks::LABELS).is_none()
        })
    }

    fn status(&self, at: &str, list: &mut List) -> StepStatus {
        let Some(checkbox) = self.checkbox else {
            let stated = self.statements().find_map(|it| labelled(it, &["status"]));
            return match stated {
                Some(text) => {
                    // A date or a reason may follow the word.
                    let word = text.split(['(', ',', '—', '–']).next().unwrap_or(text);
                    list.status(at, word.trim_matches(['`', '*', ' ']))
                }
                None if self.all_ticked_below.unwrap_or(self.text.contains('✅')) => {
                    StepStatus::Done(None)
                }
                None => StepStatus::Todo,
            };
        };
        match checkbox.mark {
            _ if checkbox.is_ticked() => StepStatus::Done(None),
            _ if is_struck_out(self.text) => StepStatus::Skipped,
            ' ' => StepStatus::Todo,
            '/' => StepStatus::Doing,
            '-' => {
                list.warn(
                    at,
                    "`[-]` may mean begun or cancelled, so the task is taken as blocked",
                );
                StepStatus::Blocked("marked [-] in the source".to_owned())
            }
            mark => {
                list.warn(at, format!("the checkbox `[{mark}]` is taken as todo"));
                StepStatus::Todo
            }
        }
    }
}

/// What follows each "depends on" or the like, in lowercase.
pub(super) fn dependency_lists<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut lists = Vec::new();
    for line in lines {
        let line = line.to_lowercase().replace('–', "-");
        lists.extend(labelled(&line, &["depends", "dependencies"]).map(str::to_owned));
        for phrase in ["depends on", "blocked by"] {
            lists.extend(line.split(phrase).skip(1).map(str::to_owned));
        }
    }
    lists
}

/// `~~all of it~~`, which an id may precede and a remark in brackets or after a dash may follow.
fn is_struck_out(text: &str) -> bool {
    let parts: Vec<_> = text.splitn(3, "~~").map(str::trim).collect();
    let is_id = |text: &str| !text.contains(' ') && text.contains(|c: char| c.is_ascii_digit());
    matches!(parts[..], [before, _, after]
        if (before.is_empty() || is_id(before)) && !after.starts_with(char::is_alphanumeric))
}

/// The lines that are not code.
fn statements<'a>(lines: &[Line<'a>]) -> impl Iterator<Item = &'a str> {
    lines.iter().filter(|it| !it.fenced).map(|it| it.text)
}

fn joined(lines: &[Line<'_>]) -> String {
    let lines: Vec<_> = lines.iter().map(|it| it.text).collect();
    lines.join("\n")
}
