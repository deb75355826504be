//! Where each tool keeps its lists, and which tool wrote a file.

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;
use waypost_core::Problem;

use super::files::{self, is_named};
use super::json::Record;
use super::{backlog, checklist, gsd, issues, ralph, speckit};
use crate::{Format, IssueFilter};

const TASK_MASTER: Format = Format::TaskMaster { tag: None };
/// A Markdown file with one of these in its name may be a list. A README's checkboxes are not one.
const LIST_NAMES: [&str; 6] = ["todo", "task", "checklist", "plan", "roadmap", "backlog"];

/// The one list of `format` that `path` leads to.
pub(super) fn locate(format: &Format, path: &Utf8Path) -> Result<Utf8PathBuf, Problem> {
    let found = lists(format, path)?;
    let problem = match found.as_slice() {
        [only] => return Ok(only.clone()),
        [] => Problem::new(format!("there is no {} here", places(format).join(" or ")))
            .with_advice("name the repository, or the list's own file or folder"),
        _ => choice(found.iter().map(|it| (format, it.as_path()))),
    };
    Err(problem.in_file(path))
}

/// The one list that `path` leads to, whichever tool wrote it.
pub(super) fn detect(path: &Utf8Path) -> Result<(Format, Utf8PathBuf), Problem> {
    let mut found = Vec::new();
    for format in Format::ALL {
        for list in lists(format, path)? {
            let is_known = found.last().is_some_and(|(_, last)| *last == list);
            let format = match format {
                Format::Backlog => backlog::has_tasks(&list)?.then_some(Format::Backlog),
                Format::Gsd => {
                    (path.is_dir() || list.ends_with(gsd::FOLDER)).then_some(Format::Gsd)
                }
                _ if is_known || list.ends_with(gsd::ROADMAP) && gsd::is_home(path) => None,
                _ => format_of(&list)?,
            };
            found.extend(format.map(|format| (format, list)));
        }
    }
    found.sort_by(|a, b| a.1.cmp(&b.1));
    found.dedup();
    let problem = match found.as_slice() {
        [only] => return Ok(only.clone()),
        [] if files::is_markdown(path) => {
            Problem::new("this file has no checkbox").with_advice(format!(
                "to take each list item as a task: {}",
                command_line(&Format::Checklist, path)
            ))
        }
        [] => {
            let names: Vec<_> = Format::ALL.iter().map(Format::name).collect();
            let advice = "name the list's file, or its format to learn what is looked for";
            Problem::new("no task list was found here")
                .with_advice(format!("{advice}: {}", names.join(", ")))
        }
        _ => choice(found.iter().map(|(format, it)| (format, it.as_path()))),
    };
    Err(problem.in_file(path))
}

pub(super) fn command_line(format: &Format, path: &Utf8Path) -> String {
    let path = shlex::try_quote(path.as_str()).unwrap_or_default();
    format!("waypost import {} {path}", format.name())
}

fn choice<'a>(lists: impl Iterator<Item = (&'a Format, &'a Utf8Path)>) -> Problem {
    let lines: Vec<_> = lists.map(|(format, it)| command_line(format, it)).collect();
    Problem::new(format!("there are {} task lists here", lines.len()))
        .with_advice(format!("name one of them:\n{}", lines.join("\n")))
}

fn places(format: &Format) -> &'static [&'static str] {
    match format {
        Format::Backlog => &["backlog/tasks folder"],
        Format::Beads => &[
            ".beads/issues.jsonl",
            ".beads/beads.jsonl",
            "issues.jsonl",
            "beads.jsonl",
        ],
        Format::TaskMaster { .. } => &[
            ".taskmaster/tasks/tasks.json",
            "tasks/tasks.json",
            "tasks.json",
        ],
        Format::Ralph => &["prd.json", "scripts/ralph/prd.json", "ralph/prd.json"],
        Format::SpecKit => &["tasks.md", "specs/*/tasks.md"],
        Format::Kiro => &[".kiro/specs/*/tasks.md"],
        Format::OpenSpec => &["openspec/changes/*/tasks.md outside the archive"],
        Format::Gsd => &[".planning/ROADMAP.md"],
        Format::Issues(_) => &["issues.json"],
        Format::Checklist => &["file such as TODO.md with a `- [ ] Title`"],
    }
}

/// What may be a list of `format`, at `path` or in it.
fn lists(format: &Format, path: &Utf8Path) -> Result<Vec<Utf8PathBuf>, Problem> {
    let first_file = || {
        places(format)
            .iter()
            .map(|it| path.join(it))
            .find(|it| it.is_file())
    };
    Ok(match format {
        Format::Backlog => Vec::from_iter(backlog::locate(path)?),
        Format::Gsd => Vec::from_iter(gsd::locate(path)),
        _ if !path.is_dir() => vec![path.to_owned()],
        Format::Beads | Format::TaskMaster { .. } | Format::Ralph | Format::Issues(_) => {
            Vec::from_iter(first_file())
        }
        Format::SpecKit => features(path, "specs")?,
        Format::Kiro => features(path, ".kiro/specs")?,
        Format::OpenSpec => features(path, "openspec/changes")?,
        Format::Checklist => {
            let mut near = [files::entries(path)?, files::entries(&path.join("docs"))?].concat();
            near.retain(|it| {
                let name = files::name(it).to_lowercase();
                files::is_markdown(it)
                    && LIST_NAMES.iter().any(|word| name.contains(word))
                    && files::read_markdown(it).map_or(true, |text| checklist::has_tasks(&text))
            });
            near
        }
    })
}

/// The `tasks.md` of each feature below `home`. `folder` is the repository, a folder on the way
/// down, or a feature's own.
fn features(folder: &Utf8Path, home: &str) -> Result<Vec<Utf8PathBuf>, Problem> {
    let is_list = |path: &Utf8PathBuf| is_named(path, "tasks.md");
    let own = files::entries(folder)?.into_iter().find(is_list);
    let home = match home.split_once('/') {
        Some((tool, rest)) if is_named(folder, tool) => folder.join(rest),
        Some(_) if folder.join(home).is_dir() => folder.join(home),
        _ if own.is_some() => return Ok(Vec::from_iter(own)),
        _ if folder.ends_with(home) => folder.to_owned(),
        _ => folder.join(home),
    };
    let mut lists = files::markdown_below(&home)?;
    lists.retain(|it| is_list(it) && !files::within(&home, it).starts_with("archive"));
    if !home.is_dir() {
        let beside = files::entries(folder)?
            .into_iter()
            .map(|it| it.join("tasks.md"));
        lists.extend(beside.filter(|it| it.is_file()));
    }
    Ok(lists)
}

/// The tool that wrote `file`, going by where it is, and then by what it holds.
fn format_of(file: &Utf8Path) -> Result<Option<Format>, Problem> {
    let is_below = |home| file.ancestors().any(|it| it.ends_with(home));
    Ok(match file.extension().map(str::to_lowercase).as_deref() {
        Some("jsonl") => Some(Format::Beads),
        Some("json") if is_below(".taskmaster") => Some(TASK_MASTER),
        Some("json") if is_named(file, "prd.json") => Some(Format::Ralph),
        Some("json") => json_format(super::json::document(file)?),
        _ if is_below(".kiro/specs") => Some(Format::Kiro),
        _ if is_below("openspec/changes") => Some(Format::OpenSpec),
        _ if is_below(gsd::FOLDER) && is_named(file, gsd::ROADMAP) => None,
        _ => {
            let text = files::read_markdown(file)?;
            let has_beside =
                |name| is_named(file, "tasks.md") && file.with_file_name(name).is_file();
            if speckit::is_speckit(&text) {
                Some(Format::SpecKit)
            } else if has_beside("requirements.md") {
                Some(Format::Kiro)
            } else {
                checklist::has_tasks(&text).then_some(Format::Checklist)
            }
        }
    })
}

fn json_format(mut document: Record) -> Option<Format> {
    let is_tag = |value: &Value| value["tasks"].is_array();
    if document.values().any(is_tag) {
        return Some(TASK_MASTER);
    }
    let (key, records) = document.take_records(&[ralph::LIST_KEYS, issues::LIST_KEYS].concat())?;
    let has = |key| records.iter().any(|it| it.get(key).is_some());
    Some(if has("issue_type") {
        Format::Beads
    } else if has("number") && !has("passes") && !has("status") {
        Format::Issues(IssueFilter::default())
    } else if key == "issues" {
        return None;
    } else if key == "tasks" && has("id") && !has("passes") {
        TASK_MASTER
    } else {
        Format::Ralph
    })
}
