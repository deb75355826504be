//! One reader for each tool, and where each keeps its list.

mod backlog;
mod beads;
mod json;
mod ralph;
mod speckit;
mod taskmaster;
mod yaml;

use camino::{Utf8DirEntry, Utf8Path, Utf8PathBuf};
use waypost_core::Problem;
use waypost_core::file::{self, FileError};

use crate::Format;
use crate::task::List;

/// The file or folder that `path` leads to, and its tasks.
pub(crate) fn read(format: &Format, path: &Utf8Path) -> Result<(Utf8PathBuf, List), Problem> {
    path.metadata()
        .map_err(|error| FileError::io(path, error))?;
    let source = match format {
        Format::Backlog => backlog::locate(path),
        Format::Beads => locate(path, beads::PLACES),
        Format::TaskMaster { .. } => locate(path, taskmaster::PLACES),
        Format::Ralph => locate(path, ralph::PLACES),
        Format::SpecKit => speckit::locate(path),
    }?;
    let mut list = match format {
        Format::Backlog => backlog::read(&source),
        Format::Beads => beads::read(&source),
        Format::TaskMaster { tag } => taskmaster::read(&source, tag.as_deref()),
        Format::Ralph => ralph::read(&source),
        Format::SpecKit => speckit::read(&source),
    }?;
    list.name = list.name.or_else(|| repository_name(&source));
    Ok((source, list))
}

/// `path` if it is a file, else the first of `places` in it.
fn locate(path: &Utf8Path, places: &[&str]) -> Result<Utf8PathBuf, Problem> {
    if !path.is_dir() {
        return Ok(path.to_owned());
    }
    let mut candidates = places.iter().map(|place| path.join(place));
    candidates.find(|it| it.is_file()).ok_or_else(|| {
        let problem = Problem::new(format!("this folder has no {}", places.join(" or ")));
        problem.in_file(path).with_advice("name the file itself")
    })
}

/// What is in `folder`, in name order. A folder that is not there is empty.
fn entries(folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>, FileError> {
    let listed = folder
        .read_dir_utf8()
        .and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let listed = file::optional(listed.map_err(|error| FileError::io(folder, error)))?;
    let mut paths: Vec<_> = listed
        .into_iter()
        .flatten()
        .map(Utf8DirEntry::into_path)
        .collect();
    paths.sort_unstable_by(|a, b| a.as_str().cmp(b.as_str()));
    Ok(paths)
}

/// Text pasted from a browser has no-break spaces where Markdown's syntax needs plain ones.
fn read_markdown(path: &Utf8Path) -> Result<String, FileError> {
    Ok(read_lines(path)?.replace('\u{a0}', " "))
}

/// Old Mac programs end every line with a bare CR.
fn read_lines(path: &Utf8Path) -> Result<String, FileError> {
    let text = file::read_decoded(path)?;
    Ok(if text.contains('\n') {
        text
    } else {
        text.replace('\r', "\n")
    })
}

fn file_name(path: &Utf8Path) -> &str {
    path.file_name().unwrap_or(path.as_str())
}

/// The nearest folder above `source` that is not a tool's own.
fn repository_name(source: &Utf8Path) -> Option<String> {
    let is_tools = |name: &str| {
        name.starts_with('.') || ["tasks", "backup", "ralph", "scripts"].contains(&name)
    };
    let mut names = source.ancestors().skip(1).filter_map(Utf8Path::file_name);
    names.find(|name| !is_tools(name)).map(str::to_owned)
}
