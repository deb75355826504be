//! Task Master: `tasks.json`, with a separate list under each tag.

use camino::Utf8Path;
use serde_json::Value;
use waypost_core::text::{one_line, quoted};
use waypost_core::{Problem, limits};

use super::files;
use super::json::{self, Record};
use crate::task::{Link, List, Parent, named};

const DEFAULT_TAG: &str = "master";

pub(super) fn read(path: &Utf8Path, tag: Option<&str>) -> Result<List, Problem> {
    let (mut list, file) = (List::default(), files::name(path));
    let mut document = json::document(path)?;
    let has_tasks = |value: &Value| value["tasks"].as_array().is_some_and(|it| !it.is_empty());
    let tags = document.0.iter().filter(|(_, value)| has_tasks(value));
    let tags: Vec<_> = tags.map(|(name, _)| name.clone()).collect();
    // Before there were tags, the file was the one list.
    let mut at = format!("{file}: tasks");
    let is_untagged = tags.is_empty() || document.0.get("tasks").is_some_and(Value::is_array);
    if !is_untagged || tag.is_some_and(|it| it != DEFAULT_TAG) {
        let tag = choose(&tags, tag, path, &mut list).map_err(|problem| problem.in_file(path))?;
        let tagged = document.0.shift_remove(tag);
        document = tagged
            .and_then(|it| Record::of(it, file, &mut list))
            .unwrap_or(document);
        at = format!("{file}: {}.tasks", one_line(tag, 80));
    }
    add_tasks(document.take_items("tasks"), &at, None, &mut list);
    if list.tasks.is_empty() {
        document.report_lists(file, &mut list);
    }
    list.about = document.rest();
    Ok(list)
}

/// Of the `tags` that have tasks: the one that is wanted, else the one that Task Master has in
/// use, else `master`, else the first.
fn choose<'a>(
    tags: &'a [String],
    wanted: Option<&str>,
    path: &Utf8Path,
    list: &mut List,
) -> Result<&'a str, Problem> {
    let (file, find) = (files::name(path), |name: &str| {
        tags.iter().find(|it| *it == name)
    });
    let tag = match wanted {
        Some(wanted) => find(wanted),
        None => {
            let current = current_tag(path, list);
            if let Some(empty) = current.as_deref().filter(|it| find(it).is_none()) {
                list.warn(
                    file,
                    format!("the current tag, {}, has no task", quoted(empty)),
                );
            }
            current
                .as_deref()
                .and_then(find)
                .or(find(DEFAULT_TAG))
                .or(tags.first())
        }
    };
    let Some(tag) = tag else {
        let wanted = quoted(wanted.unwrap_or(DEFAULT_TAG));
        let problem = Problem::new(format!(
            "there is no Task Master task under the tag {wanted}"
        ));
        return Err(problem.with_advice(match tags {
            [] => "it has no tag with tasks; leave out --tag".to_owned(),
            _ => format!("its tags are: {}", one_line(&tags.join(", "), 400)),
        }));
    };
    let others: Vec<_> = tags
        .iter()
        .filter(|it| *it != tag)
        .map(|it| quoted(it))
        .collect();
    if !others.is_empty() {
        let (tag, others) = (quoted(tag), named(&others));
        list.warn(
            file,
            format!("the tag {tag} is taken; --tag takes another list: {others}"),
        );
    }
    Ok(tag)
}

/// `currentTag` in `.taskmaster/state.json`, one folder above the list.
fn current_tag(path: &Utf8Path, list: &mut List) -> Option<String> {
    let state = files::folder_of(path).join("../state.json");
    match state.is_file().then(|| json::document(&state))? {
        Ok(mut state) => state.take_any(&["currentTag"]),
        Err(problem) => {
            list.warn(
                "state.json",
                format!("the current tag is not known: {}", problem.message()),
            );
            None
        }
    }
}

/// This recurses no deeper than the JSON parser allows.
fn add_tasks(records: Vec<Value>, at: &str, parent: Option<usize>, list: &mut List) {
    let parent_id = parent.map(|at| list.tasks[at].id.clone());
    for (index, record) in records.into_iter().enumerate() {
        let at = format!("{at}[{index}]");
        let Some(mut record) = Record::of(record, &at, list) else {
            continue;
        };
        let Some(mut task) = record.start_task(at, list) else {
            continue;
        };
        task.id = absolute(&task.id, parent_id.as_deref());
        task.keys = vec![task.id.clone()];
        task.parent = parent.map(Parent::At);
        task.status = list.status(&task.at, &record.peek("status"));
        task.body.push(record.take_section("details", "Details"));
        task.acceptance = record.take_criteria("acceptanceCriteria");
        task.acceptance.extend(record.take_criteria("testStrategy"));
        for id in record
            .take_items("dependencies")
            .into_iter()
            .map(json::text)
        {
            let keys = vec![absolute(&id, parent_id.as_deref()), id];
            let id = keys[0].clone();
            task.needs.push(Link { id, keys });
        }
        let (subtasks, place) = (record.take_items("subtasks"), list.tasks.len());
        let at = format!("{}.subtasks", task.at);
        task.other = record.rest();
        list.tasks.push(task);
        add_tasks(subtasks, &at, Some(place), list);
    }
}

/// In a subtask, an id with no dot is a sibling's.
fn absolute(id: &str, parent: Option<&str>) -> String {
    let id = one_line(id, limits::STEP_ID_BYTES);
    match parent {
        Some(parent) if !id.contains('.') => format!("{parent}.{id}"),
        _ => id,
    }
}
