//! Task Master: `tasks.json`, with a separate list under each tag.

use camino::Utf8Path;
use serde_json::Value;
use waypost_core::text::{one_line, quoted};
use waypost_core::{Problem, limits};

use super::json::{self, Record};
use crate::task::{Link, List};

pub(super) const PLACES: &[&str] = &[
    ".taskmaster/tasks/tasks.json",
    "tasks/tasks.json",
    "tasks.json",
];

pub(super) fn read(path: &Utf8Path, tag: Option<&str>) -> Result<List, Problem> {
    let (mut list, file) = (List::default(), super::file_name(path));
    let (mut tagged, at) = match json::document(path)? {
        old if old.0.get("tasks").is_some_and(Value::is_array)
            && tag.is_none_or(|it| it == "master") =>
        {
            (old, format!("{file}: tasks"))
        }
        tags => choose(tags, tag, file, &mut list).map_err(|problem| problem.in_file(path))?,
    };
    add_tasks(tagged.take_items("tasks"), &at, None, &mut list);
    list.about = tagged.rest();
    Ok(list)
}

/// The list under the tag that is wanted, else `master`, else the first that has tasks.
fn choose(
    mut tags: Record,
    wanted: Option<&str>,
    file: &str,
    list: &mut List,
) -> Result<(Record, String), Problem> {
    let has_tasks = |value: &Value| value["tasks"].as_array().is_some_and(|it| !it.is_empty());
    let names = tags.0.iter().filter(|(_, value)| has_tasks(value));
    let names: Vec<_> = names.map(|(name, _)| name.clone()).collect();
    let named = names
        .iter()
        .find(|name| *name == wanted.unwrap_or("master"));
    let Some(tag) = named.or(names.first().filter(|_| wanted.is_none())) else {
        let which = wanted.map_or("any tag".to_owned(), |it| format!("the tag {}", quoted(it)));
        let problem = Problem::new(format!("there is no Task Master task under {which}"));
        return Err(match names.as_slice() {
            [] => problem,
            _ => problem.with_advice(format!(
                "its tags are: {}",
                one_line(&names.join(", "), 400)
            )),
        });
    };
    for other in names
        .iter()
        .filter(|name| *name != tag)
        .map(|name| quoted(name))
    {
        list.warn(
            file,
            format!("the tag {other} is a separate list; import it with --tag"),
        );
    }
    let tasks = tags
        .0
        .shift_remove(tag)
        .and_then(|it| Record::of(it, file, list));
    let at = format!("{file}: {}.tasks", one_line(tag, 80));
    Ok((tasks.unwrap_or(tags), at))
}

/// This recurses no deeper than the JSON parser allows.
fn add_tasks(records: Vec<Value>, at: &str, parent: Option<&str>, list: &mut List) {
    for (index, record) in records.into_iter().enumerate() {
        let at = format!("{at}[{index}]");
        let Some(mut record) = Record::of(record, &at, list) else {
            continue;
        };
        let Some(mut task) = record.start_task(at, list) else {
            continue;
        };
        task.id = absolute(&task.id, parent);
        task.keys = vec![task.id.clone()];
        task.parent = parent.map(|id| Link::exactly(id.to_owned()));
        task.status = list.status(&task.at, &record.peek("status"));
        task.body.push(record.take_section("details", "Details"));
        task.acceptance = record.take_criteria("acceptanceCriteria");
        task.acceptance.extend(record.take_criteria("testStrategy"));
        for id in record
            .take_items("dependencies")
            .into_iter()
            .map(json::text)
        {
            let keys = vec![absolute(&id, parent), id.clone()];
            task.needs.push(Link { id, keys });
        }
        let (subtasks, id) = (record.take_items("subtasks"), task.id.clone());
        let at = format!("{}.subtasks", task.at);
        task.other = record.rest();
        list.tasks.push(task);
        add_tasks(subtasks, &at, Some(&id), list);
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
