//! Kiro: the `tasks.md` of a spec, whose tasks cite its `requirements.md`.

mod requirements;

use std::collections::{HashMap, HashSet};

use camino::Utf8Path;
use serde_json::Value;
use waypost_core::Problem;
use waypost_core::text::quoted;
use waypost_plan::StepStatus;

use self::requirements::Requirements;
use super::outline::{self, Outline};
use super::{checklist, files, json};
use crate::links::check_count;
use crate::task::{List, Task, named};

pub(super) fn read(path: &Utf8Path) -> Result<List, Problem> {
    let (text, spec) = (outline::read(path)?, files::folder_of(path));
    let mut outline = Outline::parse(&text, checklist::IDS);
    for checkbox in outline
        .entries
        .iter_mut()
        .filter_map(|it| it.checkbox.as_mut())
    {
        // Kiro's own marks for a task that is begun, and one that is queued.
        checkbox.mark = match checkbox.mark {
            '-' => '/',
            '~' => ' ',
            mark => mark,
        };
    }
    let mut list = checklist::tasks(&outline, path);
    skip_optional(&outline, &mut list);
    for task in &mut list.tasks {
        task.only_checks = is_checkpoint(task);
    }
    let requirements = files::read_in(spec, "requirements.md")?;
    Requirements::parse(requirements.as_deref().unwrap_or_default())
        .hand_out(&outline, &mut list)
        .and_then(|()| order(&outline, files::name(path), &mut list))
        .map_err(|problem| problem.in_file(path))?;
    checklist::in_feature(path, ".kiro/specs", &mut list)?;
    list.name = spec.file_name().map(str::to_owned).or(list.name);
    Ok(list)
}

/// Kiro runs these only when it is asked to. A task that has no other subtasks is left with its own work.
fn skip_optional(outline: &Outline<'_>, list: &mut List) {
    let (mut first, mut names) = (None, Vec::new());
    for (entry, task) in outline.entries.iter().zip(&mut list.tasks).rev() {
        if entry.checkbox.is_some_and(|it| it.is_optional) && task.status == StepStatus::Todo {
            task.status = StepStatus::Skipped;
            first = Some(task.at.clone());
            names.push(task.name());
        }
    }
    if let Some(at) = first {
        names.reverse();
        let message = "optional tasks are skipped; remove a step's `status` to have it done";
        list.warn(&at, format!("{message}: {}", named(&names)));
    }
}

/// Whether it says no more than Kiro's stock words for a pause to run the tests.
fn is_checkpoint(task: &Task) -> bool {
    const STOCK: &str = "final checkpoint ensure make sure all tests pass are passing and ask the user if questions arise";
    let text = [&task.title]
        .into_iter()
        .chain(&task.body)
        .chain(&task.acceptance);
    let text = Vec::from_iter(text.map(|it| it.to_lowercase())).join(" ");
    let mut words = text
        .split(|c: char| !c.is_alphabetic())
        .filter(|it| !it.is_empty());
    text.contains("checkpoint") && words.all(|word| STOCK.split(' ').any(|it| it == word))
}

/// Tasks run from top to bottom, unless the file has waves. Then each waits on the wave before its
/// own, and one that is in no wave, such as a checkpoint, on the tasks above it.
fn order(outline: &Outline<'_>, file: &str, list: &mut List) -> Result<(), Problem> {
    let waves = waves(outline, file, list);
    if waves.is_empty() {
        checklist::chain(outline, list);
        return Ok(());
    }
    let mut links = 0;
    for (before, wave) in waves.iter().zip(&waves[1..]) {
        links += before.len() * wave.len();
        check_count(links)?;
        wave.iter()
            .for_each(|&at| list.tasks[at].inferred.clone_from(before));
    }
    let parents = outline.entries.iter().filter_map(|it| it.parent);
    let placed: HashSet<_> = waves.into_iter().flatten().chain(parents).collect();
    let mut above = HashMap::<_, Vec<_>>::new();
    for (at, entry) in outline.entries.iter().enumerate() {
        let above = above.entry(entry.parent).or_default();
        if !placed.contains(&at) {
            list.tasks[at].inferred = std::mem::take(above);
        }
        above.push(at);
    }
    Ok(())
}

/// The tasks of each wave, from code such as `{"waves": [{"tasks": ["1.1"]}]}`.
fn waves(outline: &Outline<'_>, file: &str, list: &mut List) -> Vec<Vec<usize>> {
    let graph = outline.sections.iter().find_map(|section| {
        let code: String = section
            .prose
            .iter()
            .filter(|it| it.fenced)
            .map(|it| it.text)
            .collect();
        code.contains("\"waves\"")
            .then_some((format!("{file}:{}", section.line), code))
    });
    let Some((at, code)) = graph else {
        return Vec::new();
    };
    let start = code.find('{').unwrap_or_default();
    let graph = serde_json::Deserializer::from_str(&code[start..])
        .into_iter::<Value>()
        .next();
    let graph = graph.and_then(Result::ok).unwrap_or_default();
    let ids = list.tasks.iter().map(|task| task.id.clone());
    let mut places: HashMap<_, _> = ids.zip(0..).collect();
    let (mut waves, mut unknown) = (Vec::new(), Vec::new());
    for wave in graph["waves"].as_array().into_iter().flatten() {
        let mut tasks = Vec::new();
        for id in wave["tasks"]
            .as_array()
            .into_iter()
            .flatten()
            .cloned()
            .map(json::text)
        {
            match places.remove(&id) {
                Some(place) => tasks.push(place),
                None => unknown.push(quoted(&id)),
            }
        }
        waves.extend((!tasks.is_empty()).then_some(tasks));
    }
    if waves.is_empty() {
        list.warn(
            &at,
            "the waves cannot be read, so the tasks run from top to bottom",
        );
    } else if !unknown.is_empty() {
        list.warn(
            &at,
            format!(
                "the waves name no task, or one again, with {}",
                named(&unknown)
            ),
        );
    }
    waves
}
