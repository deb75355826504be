//! Ralph: `prd.json`, whose stories run in order of priority.

use camino::Utf8Path;
use waypost_core::Problem;
use waypost_core::text::quoted;
use waypost_plan::StepStatus;

use super::json::{self, Record};
use crate::task::{Link, List, Task};

pub(super) const PLACES: &[&str] = &["prd.json", "scripts/ralph/prd.json"];

pub(super) fn read(path: &Utf8Path) -> Result<List, Problem> {
    let mut document = json::document(path)?;
    let mut list = List {
        name: document.take_any(&["project", "name"]),
        about: vec![document.take("description")],
        ..List::default()
    };
    let (mut stories, mut states_links) = (Vec::new(), false);
    for (index, story) in document.take_items("userStories").into_iter().enumerate() {
        let at = format!("{}: userStories[{index}]", super::file_name(path));
        if let Some(story) = Record::of(story, &at, &mut list) {
            states_links |= story.0.contains_key("dependsOn");
            stories.extend(Some(priority(&story)).zip(task(story, at, &mut list)));
        }
    }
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
    let needs = story.take_items("dependsOn").into_iter().map(json::text);
    task.needs = needs.map(Link::exactly).collect();
    task.other = story.rest();
    Some(task)
}
