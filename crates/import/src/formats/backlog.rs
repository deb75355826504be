//! Backlog.md: a Markdown file for each task.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::text::quoted;
use waypost_core::{Problem, file};
use waypost_plan::StepStatus;

use super::files;
use super::yaml::Fields;
use crate::prose::criteria_in;
use crate::task::{Link, List, Parent, Task, progress};

/// Each folder of tasks, with the status that living there implies. Ids get reused, and links go
/// to the first task that has one, so the live tasks come first.
const SHELVES: [(&[&str], Option<&str>); 3] = [
    (&["tasks", "completed"], None),
    (&["drafts"], Some("draft")),
    (&["archive/tasks", "archive/drafts"], Some("archived")),
];
const CONFIG: &str = "backlog.config.yml";

/// Each configured status, in lowercase, with whether it is the last.
type Statuses = HashMap<String, bool>;

/// The folder that holds `tasks/`.
pub(super) fn locate(path: &Utf8Path) -> Result<Option<Utf8PathBuf>, Problem> {
    let named = settings(&path.join(CONFIG))?.and_then(|it| it.word("backlog_directory"));
    let inside = named
        .as_deref()
        .into_iter()
        .chain(["backlog", ".backlog", "."]);
    let above = path.parent().filter(|_| path.ends_with("tasks"));
    let mut roots = inside
        .map(|name| file::absolute(path, name))
        .chain(above.map(Utf8Path::to_owned));
    let folders = || SHELVES.iter().flat_map(|shelf| shelf.0);
    Ok(roots.find(|root| folders().any(|name| root.join(name).is_dir())))
}

/// Whether a folder that [`locate`] gave is Backlog.md's, and not just any with `tasks/` in it.
pub(super) fn has_tasks(root: &Utf8Path) -> Result<bool, Problem> {
    let has_id = |text: String| Fields::split(&text).is_some_and(|it| it.0.word("id").is_some());
    let files = task_files(root)?;
    Ok(files
        .iter()
        .any(|it| files::read_markdown(it).is_ok_and(has_id)))
}

/// Every file in and below the folders of tasks.
fn task_files(root: &Utf8Path) -> Result<Vec<Utf8PathBuf>, Problem> {
    let mut found = Vec::new();
    for folder in ["tasks", "completed", "drafts", "archive"] {
        found.extend(files::markdown_below(&root.join(folder))?);
    }
    found.retain(|it| !files::is_named(it, "readme.md"));
    Ok(found)
}

fn settings(path: &Utf8Path) -> Result<Option<Fields>, Problem> {
    let text = path
        .is_file()
        .then(|| files::read_lines(path))
        .transpose()?;
    Ok(text.map(|text| Fields::parse(text.lines())))
}

pub(super) fn read(root: &Utf8Path) -> Result<List, Problem> {
    let (mut list, mut statuses) = (List::default(), Vec::new());
    let outer = root
        .ancestors()
        .map(|it| it.join(CONFIG))
        .find(|it| it.is_file());
    for path in outer.into_iter().chain([root.join("config.yml")]) {
        if let Some(settings) = settings(&path)? {
            list.name = list.name.or(settings.word("project_name"));
            statuses = Some(statuses)
                .filter(|it| !it.is_empty())
                .unwrap_or(settings.items("statuses"));
        }
    }
    let places = statuses.iter().zip(1..);
    let statuses = places
        .map(|(it, place)| (it.to_lowercase(), place == statuses.len()))
        .collect();
    let all = task_files(root)?;
    let mut unread: Vec<_> = all.iter().map(|it| files::within(root, it)).collect();
    for (folders, implied) in SHELVES {
        let first = list.tasks.len();
        for &folder in folders {
            let implied = implied.or((folder == "completed").then_some("done"));
            for at in unread.extract_if(.., |it| files::folder_of(it) == folder) {
                match files::read_markdown(&root.join(at)) {
                    Ok(text) => add_task(&text, at.to_string(), implied, &statuses, &mut list),
                    Err(error) => {
                        let message = format!("left out: {}", Problem::from(error).message());
                        list.warn(at.as_str(), message);
                    }
                }
            }
        }
        list.tasks[first..].sort_by_cached_key(|task| numbers(&task.id));
    }
    unread.retain(|it| !it.starts_with("archive/milestones"));
    let why = "Backlog.md does not read this folder either; move tasks to tasks/ to import them";
    files::report_unread(unread.into_iter(), why, &mut list);
    Ok(list)
}

fn add_task(text: &str, at: String, implied: Option<&str>, statuses: &Statuses, list: &mut List) {
    let Some((fields, body)) = Fields::split(text) else {
        return list.warn(&at, "left out: it has no header between two `---` lines");
    };
    let id = fields.word("id").unwrap_or_else(|| {
        list.warn(
            &at,
            "this task has no id, so it gets the one in its file's name",
        );
        let name = files::name(Utf8Path::new(&at)).trim_end_matches(".md");
        name.split(' ').next().unwrap_or(name).to_owned()
    });
    if fields.word("onStatusChange").is_some() {
        list.warn(
            &at,
            "`onStatusChange` is a command; it is kept as text and never run",
        );
    }
    let status = match implied.and_then(progress) {
        Some(status) => status,
        None => status(
            &fields.word("status").unwrap_or_default(),
            statuses,
            &at,
            list,
        ),
    };
    let mut keys = keys(&id);
    if implied == Some("draft") {
        // Drafts are numbered on their own, so a bare number never means one.
        keys.truncate(1);
    }
    let needs = fields.items("dependencies");
    let needs = needs.iter().flat_map(|item| item.split(',')).map(link);
    let prose: Vec<_> = body.lines().filter(|line| !is_marker(line)).collect();
    list.tasks.push(Task {
        title: fields.prose("title"),
        acceptance: unnumbered(criteria_in(body)),
        body: vec![prose.join("\n")],
        other: fields.rest(&["id", "title", "dependencies"]),
        needs: needs.collect(),
        parent: fields
            .word("parent_task_id")
            .map(|id| Parent::Named(link(&id))),
        at,
        id,
        keys,
        status,
        ..Task::default()
    });
}

/// The last of the configured statuses means finished, unless the word has a meaning of its own.
fn status(word: &str, configured: &Statuses, at: &str, list: &mut List) -> StepStatus {
    match (configured.get(&word.to_lowercase()), progress(word)) {
        (Some(true), None) => {
            let word = quoted(word);
            list.warn(
                at,
                format!("the status {word} is the last one configured, and is taken as done"),
            );
            StepStatus::Done(None)
        }
        (Some(false), None) => StepStatus::Todo,
        (None, Some(StepStatus::Skipped)) => {
            list.warn(
                at,
                format!("the status {} is taken as skipped", quoted(word)),
            );
            StepStatus::Skipped
        }
        _ => list.status(at, word),
    }
}

/// Backlog.md counts its criteria from `#1`. A number out of turn is the criterion's own text.
fn unnumbered(criteria: Vec<String>) -> Vec<String> {
    let mut next = 1;
    let bare = |criterion: String| match criterion.strip_prefix(&format!("#{next} ")) {
        Some(rest) => {
            next += 1;
            rest.trim_start().to_owned()
        }
        None => criterion,
    };
    criteria.into_iter().map(bare).collect()
}

/// Such as `<!-- SECTION:DESCRIPTION:BEGIN -->`.
fn is_marker(line: &str) -> bool {
    let line = line.trim();
    line.starts_with("<!-- ") && (line.ends_with(":BEGIN -->") || line.ends_with(":END -->"))
}

fn link(id: &str) -> Link {
    let id = id.trim().to_owned();
    Link {
        keys: keys(&id),
        id,
    }
}

/// `TASK-007.1` is `task-7.1`, or failing that any task numbered `7.1`.
fn keys(id: &str) -> Vec<String> {
    let prefix = id.trim_end_matches(is_numeric).to_lowercase();
    let number: Vec<_> = numbers(id).iter().map(u64::to_string).collect();
    match number.join(".").as_str() {
        "" => vec![id.to_lowercase()],
        number => vec![format!("{prefix}{number}"), format!("#{number}")],
    }
}

fn numbers(id: &str) -> Vec<u64> {
    let tail = id.rsplit(|c| !is_numeric(c)).next().unwrap_or_default();
    tail.split('.')
        .filter_map(|part| part.parse().ok())
        .collect()
}

fn is_numeric(c: char) -> bool {
    c.is_ascii_digit() || c == '.'
}
