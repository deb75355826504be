//! Any Markdown task list: each checkbox is a task, and they run from top to bottom.

use std::collections::HashMap;

use camino::Utf8Path;
use waypost_codec::Body;
use waypost_core::Problem;
use waypost_core::text::one_line;
use waypost_plan::StepStatus;

use super::files;
use super::outline::{self, Ids, Outline, indent};
use crate::prose::list_item;
use crate::task::{CONTEXT_CHARS, Link, List, squeezed};

pub(super) const IDS: Ids = Ids {
    in_item: |text| Some(numbered(text)?.0.to_lowercase()),
    in_heading: |text| {
        let (id, _) = numbered(text)?;
        // `## 1. Setup` only groups tasks.
        let is_named = without_marks(text).starts_with(['T', 't']);
        is_named.then(|| id.to_lowercase())
    },
    are_required: false,
};

pub(super) fn has_tasks(text: &str) -> bool {
    !Outline::parse(text, IDS).entries.is_empty()
}

pub(super) fn read(path: &Utf8Path) -> Result<List, Problem> {
    let text = outline::read(path)?;
    let boxed = (!has_tasks(&text)).then(|| with_checkboxes(&text));
    let outline = Outline::parse(boxed.as_deref().unwrap_or(&text), IDS);
    let mut list = tasks(&outline, path);
    if let Some(first) = boxed
        .as_ref()
        .and(list.tasks.first())
        .map(|it| it.at.clone())
    {
        let message = "the file has no checkbox, so each outermost list item is taken as a task";
        list.warn(&first, message);
    }
    chain(&outline, &mut list);
    Ok(list)
}

/// `text` with a checkbox in each list item that is in no other.
fn with_checkboxes(text: &str) -> String {
    let (mut boxed, mut copied, mut outer) = (String::new(), 0, None);
    for line in Body::of(text).lines() {
        if line.fenced || line.text.trim().is_empty() {
            continue;
        }
        outer.take_if(|column| indent(line.text) < *column + 2);
        let item = list_item(line.text).filter(|it| it.contains(char::is_alphanumeric));
        if let Some(item) = item.filter(|_| outer.is_none()) {
            let start = line.span.start + line.text.trim_end().len() - item.len();
            boxed.extend([&text[copied..start], "[ ] "]);
            (copied, outer) = (start, Some(indent(line.text)));
        }
    }
    boxed + &text[copied..]
}

/// A task for each entry of the file at `path`, with no order but what they state.
pub(super) fn tasks(outline: &Outline<'_>, path: &Utf8Path) -> List {
    let mut list = outline.list(files::name(path));
    let why = "they say when work is done, and are no work";
    outline.report_spare_checkboxes(files::name(path), why, &mut list);
    let sections: Vec<_> = (0..outline.sections.len())
        .map(|at| section(outline, at))
        .collect();
    for (task, entry) in list.tasks.iter_mut().zip(&outline.entries) {
        let (id, title) = numbered(entry.text).unwrap_or(("", entry.text));
        (task.id, task.title) = (id.to_owned(), tidy_title(title));
        let lists = entry.dependency_lists();
        task.needs = lists.iter().flat_map(|it| cited(it)).collect();
        let (context, set_aside) = &sections[entry.section];
        task.other.extend(context.clone());
        if let Some(status) = set_aside.clone().filter(|_| task.is_open()) {
            task.status = status;
        }
    }
    // Numbers often start again in each section, which matters only to a link.
    if list.tasks.iter().any(|task| !task.needs.is_empty()) {
        for task in list.tasks.iter_mut().filter(|task| !task.id.is_empty()) {
            task.keys = vec![task.id.to_lowercase()];
        }
    }
    list
}

/// Has each task wait on the one above it that has the same parent. One that is set aside holds
/// back no other.
pub(super) fn chain(outline: &Outline<'_>, list: &mut List) {
    let mut latest = HashMap::new();
    for (at, (task, entry)) in list.tasks.iter_mut().zip(&outline.entries).enumerate() {
        task.inferred.extend(latest.get(&entry.parent));
        if !matches!(task.status, StepStatus::Blocked(_)) {
            latest.insert(entry.parent, at);
        }
    }
}

/// Tells each task where the feature's other files are, and warns of other lists among them.
/// `home` is the folder in the repository that the feature's own is below.
pub(super) fn in_feature(path: &Utf8Path, home: &str, list: &mut List) -> Result<(), Problem> {
    let folder = files::folder_of(path);
    let Some(top) = folder.ancestors().find(|it| it.ends_with(home)) else {
        return Ok(());
    };
    let feature = Utf8Path::new(home).join(files::within(top, folder));
    let context = format!("see: {}/", one_line(feature.as_str(), CONTEXT_CHARS));
    list.tasks
        .iter_mut()
        .for_each(|it| it.other.push(context.clone()));
    for other in files::markdown_below(folder)?
        .iter()
        .filter(|it| *it != path)
    {
        let place = files::within(folder, other).as_str();
        if place.to_lowercase().contains("task")
            && files::read_markdown(other).map_or(true, |it| has_tasks(&it))
        {
            list.warn(place, "this is a separate list; import it by its name");
        }
    }
    Ok(())
}

/// What the tasks of a section are told of it, and the status that its heading gives the open ones.
fn section(outline: &Outline<'_>, at: usize) -> (Option<String>, Option<StepStatus>) {
    let around = || outline.around(at).filter(|it| it.level > 1);
    let mut headings: Vec<_> = around()
        .map(|it| one_line(it.heading, CONTEXT_CHARS))
        .collect();
    headings.reverse();
    let context = (!headings.is_empty()).then(|| format!("section: {}", headings.join(" / ")));
    let status =
        around().find_map(
            |it| match &*squeezed(it.heading).replace(char::is_numeric, "") {
                "cancelled" | "canceled" | "wontdo" | "wontfix" | "outofscope" | "nongoals" => {
                    Some(StepStatus::Skipped)
                }
                word @ ("blocked" | "deferred" | "onhold" | "postponed" | "someday" | "icebox") => {
                    Some(StepStatus::Blocked(format!("marked {word} in the source")))
                }
                _ => None,
            },
        );
    (context, status)
}

/// The id that `text` starts with, and the rest: `2.`, `2.1`, `Task 2:` or `T002`. In `2 more
/// tests` the number is only a word.
fn numbered(text: &str) -> Option<(&str, &str)> {
    let text = without_marks(text);
    let named = text
        .split_at_checked(5)
        .filter(|it| it.0.eq_ignore_ascii_case("task "));
    let text = named.map_or(text, |it| it.1.trim_start());
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '.');
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    let id = word.trim_end_matches('.');
    let is_marked = named.is_some() || word.contains('.') || rest.starts_with([':', ')']);
    let is_range =
        rest.starts_with(['-', '–']) && !rest.trim_start_matches(['-', '–']).starts_with(' ');
    let is_id = is_speckit_id(id) || is_number(id) && is_marked;
    let title = rest.trim_start_matches([':', ')', ' ', '：', '—', '–']);
    (is_id && !is_range).then(|| (id, title.strip_prefix("- ").unwrap_or(title)))
}

fn without_marks(text: &str) -> &str {
    text.trim_start_matches(|c: char| !c.is_alphanumeric() && !"`[\"'(".contains(c))
}

/// `3`, `3.1` or `3.1a`.
fn is_number(word: &str) -> bool {
    let digits = word
        .strip_suffix(|c: char| c.is_ascii_lowercase())
        .unwrap_or(word);
    digits.split('.').all(|part| part.parse::<u16>().is_ok())
}

fn is_speckit_id(word: &str) -> bool {
    word.strip_prefix(['T', 't'])
        .is_some_and(|it| it.len() > 1 && it.starts_with(char::is_numeric) && is_number(it))
}

/// An id in bold, or a whole line, leaves its closing marks in the title.
pub(super) fn tidy_title(title: &str) -> String {
    let mut title = title.to_owned();
    for marks in ["**", "~~"] {
        if title.matches(marks).count() % 2 == 1 {
            title = title.replacen(marks, "", 1);
        }
    }
    title.trim_start_matches([':', ' ']).to_owned()
}

/// The ids at the start of `list`, as in `tasks 1.2, 3 and 4`.
fn cited(list: &str) -> impl Iterator<Item = Link> {
    let words = list.split(|c: char| !c.is_alphanumeric() && c != '.');
    let words = words.map(|word| word.trim_end_matches('.'));
    let ids = words.filter(|word| !matches!(*word, "" | "task" | "tasks" | "and"));
    let ids = ids.take_while(|word| is_number(word) || is_speckit_id(word));
    ids.map(|id| Link::exactly(id.to_owned()))
}
