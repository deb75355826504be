//! beads: one JSON record a line.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use camino::Utf8Path;
use serde_json::Value;
use waypost_core::text::quoted;
use waypost_core::{Minutes, Problem, Timestamp, file};

use super::json::{self, Record};
use crate::task::{Link, List, Task, criteria_in};

pub(super) const PLACES: &[&str] = &[
    ".beads/issues.jsonl",
    ".beads/beads.jsonl",
    "issues.jsonl",
    "beads.jsonl",
];

/// A record, and where it is.
type Located = (String, Record);

pub(super) fn read(path: &Utf8Path) -> Result<List, Problem> {
    let mut list = List::default();
    let mut issues = records(path, &super::read_lines(path)?, &mut list);
    issues.retain(|(_, record)| !record.0.contains_key("_schema"));
    let mut edges = edges_beside(path, &mut list)?;
    for (at, record) in latest_of_each(issues, &mut list) {
        let id = record.peek("id");
        let edges = edges.remove(&id).unwrap_or_default();
        match reason_to_skip(&record) {
            Some(why) => list.warn(&at, format!("{} is left out: it is {why}", quoted(&id))),
            None => add_task(record, edges, at, &mut list),
        }
    }
    let mut orphans: Vec<_> = edges.into_keys().collect();
    orphans.sort_unstable();
    for id in orphans.iter().map(|id| quoted(id)) {
        list.warn(
            EDGES,
            format!("{id} is not among these tasks; its links are dropped"),
        );
    }
    Ok(list)
}

fn records(path: &Utf8Path, text: &str, list: &mut List) -> Vec<Located> {
    // The same records may have been saved as one array.
    if let Ok(array) = serde_json::from_str::<Vec<_>>(text) {
        let located = |(index, value)| {
            let at = format!("{}: [{index}]", super::file_name(path));
            Record::of(value, &at, list).map(|record| (at, record))
        };
        return array.into_iter().enumerate().filter_map(located).collect();
    }
    let mut records = Vec::new();
    for (line, number) in text
        .lines()
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty())
    {
        let at = format!("{}:{number}", super::file_name(path));
        match serde_json::from_str(line) {
            Ok(fields) => records.push((at, Record(fields))),
            Err(error) => {
                let column = error.column();
                list.warn(
                    &at,
                    format!("this is not a JSON record (column {column}), and is left out"),
                );
            }
        }
    }
    records
}

const EDGES: &str = "dependencies.jsonl";

/// A backup keeps its edges in a file of their own.
fn edges_beside(path: &Utf8Path, list: &mut List) -> Result<HashMap<String, Vec<Value>>, Problem> {
    let path = path.with_file_name(EDGES);
    let text = file::optional(super::read_lines(&path))?.unwrap_or_default();
    let mut edges = HashMap::<_, Vec<_>>::new();
    for (_, edge) in records(&path, &text, list) {
        edges
            .entry(edge.peek("issue_id"))
            .or_default()
            .push(edge.0.into());
    }
    Ok(edges)
}

/// A union merge leaves several versions of one issue.
fn latest_of_each(records: Vec<Located>, list: &mut List) -> Vec<Located> {
    let updated = |record: &Record| Timestamp::parse(&record.peek("updated_at"));
    let (mut kept, mut places) = (Vec::<Located>::new(), HashMap::<_, usize>::new());
    for (at, record) in records {
        match places.entry(record.peek("id")) {
            Entry::Occupied(entry) if !entry.key().is_empty() => {
                let (id, earlier) = (quoted(entry.key()), &mut kept[*entry.get()]);
                let message = format!("duplicate id {id}, also at {}", earlier.0);
                list.warn(&at, format!("{message}; the one updated last is kept"));
                if updated(&record) >= updated(&earlier.1) {
                    *earlier = (at, record);
                }
            }
            entry => {
                entry.or_insert(kept.len());
                kept.push((at, record));
            }
        }
    }
    kept
}

fn reason_to_skip(record: &Record) -> Option<&'static str> {
    let reasons = [
        (
            !matches!(&*record.peek("_type"), "" | "issue"),
            "not an issue",
        ),
        (record.peek("status") == "tombstone", "deleted"),
        (
            record.is_set("ephemeral") || record.is_set("wisp"),
            "ephemeral",
        ),
        (record.is_set("is_template"), "a template"),
    ];
    reasons
        .into_iter()
        .find(|reason| reason.0)
        .map(|reason| reason.1)
}

fn add_task(mut record: Record, more_edges: Vec<Value>, at: String, list: &mut List) {
    let Some(mut task) = record.start_task(at, list) else {
        return;
    };
    task.status = list.status(&task.at, &record.peek("status"));
    task.acceptance = record.take_criteria("acceptance_criteria");
    task.acceptance.extend(criteria_in(&task.body.concat()));
    let estimate = record.take("estimated_minutes");
    match estimate.parse() {
        Ok(minutes) => task.effort = (minutes > 0).then_some(Minutes::new(minutes)),
        Err(_) if estimate.is_empty() => {}
        Err(_) => list.warn(
            &task.at,
            format!(
                "the estimate {} is not in whole minutes, and is left out",
                quoted(&estimate)
            ),
        ),
    }
    task.body.push(record.take_section("design", "Design"));
    task.body.push(record.take_section("notes", "Notes"));
    for comment in record.take_items("comments") {
        if let Some(mut comment) = Record::of(comment, &task.at, list) {
            let heading = format!(
                "Comment {} {}",
                comment.take("author"),
                comment.take("created_at")
            );
            task.body.push(comment.take_section("text", heading.trim()));
        }
    }
    let edges = record.take_items("dependencies");
    task.other = record.rest();
    for edge in edges.into_iter().chain(more_edges) {
        add_edge(&mut task, edge, list);
    }
    list.tasks.push(task);
}

fn add_edge(task: &mut Task, edge: Value, list: &mut List) {
    let (kind, target) = match edge {
        Value::Object(fields) => {
            let mut edge = Record(fields);
            let target = edge.take_any(&["depends_on_id", "id"]).unwrap_or_default();
            (edge.take_any(&["type", "dependency_type"]), target)
        }
        id => (None, json::text(id)),
    };
    let kind = kind.map(|kind| kind.to_lowercase());
    match kind.as_deref().unwrap_or("blocks") {
        "blocks" => task.needs.push(Link::exactly(target)),
        "parent-child" | "parent_child" if task.parent.is_none() => {
            task.parent = Some(Link::exactly(target));
        }
        kind => {
            if ["block", "wait", "parent"]
                .iter()
                .any(|word| kind.contains(word))
            {
                let link = format!("the `{kind}` link to {}", quoted(&target));
                list.warn(
                    &task.at,
                    format!("{link} is kept as text, and is not a dependency"),
                );
            }
            task.other.push(format!("{kind}: {target}"));
        }
    }
}
