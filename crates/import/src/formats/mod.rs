//! One reader for each tool. Those for JSON share [`json`], and those for Markdown [`outline`].

mod backlog;
mod beads;
mod checklist;
mod files;
mod find;
mod gsd;
mod issues;
mod json;
mod kiro;
mod openspec;
mod outline;
mod ralph;
mod speckit;
mod taskmaster;
mod yaml;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;
use waypost_core::Problem;
use waypost_core::file::FileError;

use crate::task::List;
use crate::{Format, IssueFilter};

pub(crate) fn detect(path: &Utf8Path) -> Result<(Format, Utf8PathBuf), Problem> {
    check_exists(path)?;
    find::detect(path)
}

/// The file or folder that `path` leads to, and its tasks, of which there is at least one.
pub(crate) fn read(format: &Format, path: &Utf8Path) -> Result<(Utf8PathBuf, List), Problem> {
    check_exists(path)?;
    let source = find::locate(format, path).map_err(|it| with_other_format(it, format, path))?;
    let mut list = match format {
        Format::Backlog => backlog::read(&source),
        Format::Beads => beads::read(&source),
        Format::TaskMaster { tag } => taskmaster::read(&source, tag.as_deref()),
        Format::Ralph => ralph::read(&source),
        Format::SpecKit => speckit::read(&source),
        Format::Kiro => kiro::read(&source),
        Format::OpenSpec => openspec::read(&source),
        Format::Gsd => gsd::read(&source),
        Format::Checklist => checklist::read(&source),
        Format::Issues(filter) => issues::read(&source, filter),
    }?;
    if list.tasks.is_empty() {
        let problem = no_task(format, &list).in_file(&source);
        return Err(with_other_format(problem, format, &source));
    }
    list.name = list.name.or_else(|| repository_name(&source));
    Ok((source, list))
}

/// The tasks among issues that a forge has listed, of which there is at least one.
pub(crate) fn of_issues(records: Vec<Value>, filter: &IssueFilter) -> Result<List, Problem> {
    let list = issues::list(records, "issues", filter)?;
    match list.tasks.is_empty() {
        true => Err(no_task(&Format::Issues(filter.clone()), &list)),
        false => Ok(list),
    }
}

fn check_exists(path: &Utf8Path) -> Result<(), FileError> {
    path.metadata()
        .map(drop)
        .map_err(|error| FileError::io(path, error))
}

/// Says how a task is written, and what was found instead.
fn no_task(format: &Format, list: &List) -> Problem {
    let form = match format {
        Format::Backlog => "a file in tasks/ with `id` and `title` between two `---` lines",
        Format::Beads => r#"a line such as {"id": "a-1", "title": "Export"}"#,
        Format::TaskMaster { .. } => "a record with `id` and `title`, in a list under `tasks`",
        Format::Ralph => "a record with `id` and `title`, in a list under `userStories`",
        Format::SpecKit => "written `- [ ] T001 Title`, or `### T001 Title`",
        Format::Kiro | Format::OpenSpec => "written `- [ ] 1.1 Title`, or `### Task 1: Title`",
        Format::Gsd => "a `### Phase 1: Title` in ROADMAP.md, or a plan under phases/",
        Format::Issues(_) => "a record with `number` and `title`, as from `gh issue list --json`",
        Format::Checklist => "written `- [ ] Title`, or `### Task 1: Title`",
    };
    let found = list
        .warnings
        .first()
        .map(|it| format!("\n{}: {}", it.at, it.message));
    Problem::new(format!("there is no {} task here", format.tool()))
        .with_advice(format!("a task is {form}{}", found.unwrap_or_default()))
}

/// Adds to the advice, if `path` has the list of another tool than the one that was `named`.
fn with_other_format(problem: Problem, named: &Format, path: &Utf8Path) -> Problem {
    match find::detect(path) {
        Ok((format, list)) if format.name() != named.name() => {
            let (advice, line) = (problem.advice(), find::command_line(&format, &list));
            let advice = format!("{}\nor try: {line}", advice.unwrap_or_default());
            problem.with_advice(advice)
        }
        _ => problem,
    }
}

/// The nearest folder above `source` that is not a tool's own.
fn repository_name(source: &Utf8Path) -> Option<String> {
    let is_tools = |name: &str| {
        name.starts_with('.') || ["tasks", "backup", "ralph", "scripts", "docs"].contains(&name)
    };
    let mut names = source.ancestors().skip(1).filter_map(Utf8Path::file_name);
    names.find(|name| !is_tools(name)).map(str::to_owned)
}
