//! beads: one JSON record a line.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use camino::Utf8Path;
use serde_json::Value;
use waypost_core::text::quoted;
use waypost_core::{Minutes, Problem, Timestamp, file};
use waypost_plan::StepStatus;

use super::files;
use super::json::{self, Record};
use crate::prose::criteria_in;
use crate::task::{Link, List, Parent, Task, named, squeezed};

/// The types of record with which agents run themselves: their queues, mail and identities.
const NO_WORK: [&str; 11] = [
    "merge-request",
    "message",
    "event",
    "agent",
    "role",
    "rig",
    "convoy",
    "slot",
    "queue",
    "channel",
    "group",
];

/// A record, and where it is.
type Located = (String, Record);

pub(super) fn read(path: &Utf8Path) -> Result<List, Problem> {
    let mut list = List::default();
    let mut issues = records(path, &files::read_lines(path)?, &mut list);
    issues.retain(|(_, record)| !record.has("_schema"));
    let mut edges = edges_beside(path, &mut list)?;
    // For each reason, where the first such record is, and the ids of all.
    let mut left_out = Vec::<(String, String, Vec<String>)>::new();
    for (at, record) in latest_of_each(issues, &mut list) {
        let id = record.peek("id");
        let edges = edges.remove(&id).unwrap_or_default();
        let Some(why) = reason_to_skip(&record) else {
            add_task(record, edges, at, &mut list);
            continue;
        };
        let name = if id.is_empty() {
            at.clone()
        } else {
            quoted(&id)
        };
        match left_out.iter_mut().find(|it| it.0 == why) {
            Some((_, _, names)) => names.push(name),
            None => left_out.push((why, at, vec![name])),
        }
    }
    for (why, at, ids) in left_out {
        list.warn(&at, format!("left out as {why}: {}", named(&ids)));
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
            let at = format!("{}: [{index}]", files::name(path));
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
        let at = format!("{}:{number}", files::name(path));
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
    let text = file::optional(files::read_lines(&path))?.unwrap_or_default();
    let mut edges = HashMap::<_, Vec<_>>::new();
    for (_, edge) in records(&path, &text, list) {
        edges
            .entry(edge.peek("issue_id"))
            .or_default()
            .push(edge.into());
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

/// Whether `record` has the type `kind`, or Gas Town's label for it.
fn is_of_type(record: &Record, kind: &str) -> bool {
    squeezed(&record.peek("issue_type")) == squeezed(kind)
        || record.peek("labels").contains(&format!("\"gt:{kind}\""))
}

fn reason_to_skip(record: &Record) -> Option<String> {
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
    let reason = reasons
        .into_iter()
        .find(|it| it.0)
        .map(|it| it.1.to_owned());
    reason.or_else(|| {
        let kind = NO_WORK.iter().find(|kind| is_of_type(record, kind))?;
        Some(format!("no work (type {kind})"))
    })
}

fn add_task(mut record: Record, more_edges: Vec<Value>, at: String, list: &mut List) {
    let Some(mut task) = record.start_task(at, list) else {
        return;
    };
    task.status = list.status(&task.at, &record.peek("status"));
    // A gate is no work either, but what waits on it must go on waiting.
    if task.is_open() && is_of_type(&record, "gate") {
        task.status =
            StepStatus::Blocked("a gate in the source; skip it once it has opened".into());
    }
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
            task.parent = Some(Parent::Named(Link::exactly(target)));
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
