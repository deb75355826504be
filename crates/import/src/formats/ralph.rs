//! Ralph: `prd.json`, whose stories run in order of priority.

use camino::Utf8Path;
use waypost_core::Problem;
use waypost_core::text::quoted;
use waypost_plan::StepStatus;

use super::files;
use super::json::{self, Record};
use crate::render::check_size;
use crate::task::{Link, List, Task};

/// Where Ralph keeps its stories, then where its many variants do.
pub(super) const LIST_KEYS: &[&str] = &["userStories", "stories", "tasks", "features", "items"];
const LINK_KEYS: [&str; 3] = ["dependsOn", "dependencies", "blockedBy"];

pub(super) fn read(path: &Utf8Path) -> Result<List, Problem> {
    let (mut document, file) = (json::document(path)?, files::name(path));
    let mut list = List {
        name: document.take_any(&["project", "projectName", "name"]),
        about: vec![document.take("description")],
        ..List::default()
    };
    let Some((key, records)) = document.take_records(LIST_KEYS) else {
        document.report_lists(file, &mut list);
        return Ok(list);
    };
    let for_all = document.checks();
    check_size(records.len() * for_all.iter().map(String::len).sum::<usize>())?;
    let (mut stories, mut states_links) = (Vec::new(), false);
    for (index, story) in records.into_iter().enumerate() {
        let at = format!("{file}: {key}[{index}]");
        if let Some(story) = Record::of(story, &at, &mut list) {
            states_links |= LINK_KEYS.iter().any(|key| story.has(key));
            stories.extend(Some(priority(&story)).zip(task(story, at, &mut list)));
        }
    }
    stories
        .iter_mut()
        .for_each(|(_, task)| task.checks.extend_from_slice(&for_all));
    list.about.push(document.rest().join("\n"));
    stories.sort_by(|a, b| a.0.total_cmp(&b.0));
    list.tasks = stories.into_iter().map(|(_, task)| task).collect();
    if !states_links {
        for (before, task) in list.tasks.iter_mut().skip(1).enumerate() {
            task.inferred.push(before);
        }
    }
    Ok(list)
}

/// `1` or `"P1"`. A story with neither comes last.
fn priority(story: &Record) -> f64 {
    let priority = story.peek("priority");
    priority
        .trim_start_matches(['P', 'p'])
        .parse()
        .unwrap_or(f64::INFINITY)
}

fn task(mut story: Record, at: String, list: &mut List) -> Option<Task> {
    let mut task = story.start_task(at, list)?;
    if story.is_set("passes") {
        task.status = StepStatus::Done(None);
    } else {
        task.status = list.status(&task.at, &story.peek("status"));
        // Only `passes` can say that a story which has it is done.
        if story.has("passes") && matches!(task.status, StepStatus::Done(_)) {
            task.status = StepStatus::Todo;
        }
    }
    let passes = story.peek("passes");
    if story.is_set("passes") || matches!(&*passes.to_lowercase(), "" | "false" | "0") {
        story.take("passes");
    } else {
        let message = format!("`passes` is {}, which is taken as todo", quoted(&passes));
        list.warn(&task.at, message);
    }
    task.acceptance = story.take_criteria("acceptanceCriteria");
    task.body.push(story.take_section("notes", "Notes"));
    let needs = LINK_KEYS.iter().flat_map(|key| story.take_items(key));
    task.needs = needs.map(json::text).map(Link::exactly).collect();
    task.other = story.rest();
    Some(task)
}
