//! Listing and reading a source's files.

use std::collections::BTreeMap;

use camino::{Utf8DirEntry, Utf8Path, Utf8PathBuf};
use waypost_core::file::{self, FileError};
use waypost_core::limits;
use waypost_core::text::counted;

use crate::task::List;

/// What is in `folder`, in name order. A folder that is not there is empty.
pub(super) fn entries(folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>, FileError> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let listed = folder.read_dir_utf8();
    let listed = listed.and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let listed = listed.map_err(|error| FileError::io(folder, error))?;
    let mut paths: Vec<_> = listed.into_iter().map(Utf8DirEntry::into_path).collect();
    paths.sort_unstable_by(|a, b| a.as_str().cmp(b.as_str()));
    Ok(paths)
}

/// The Markdown files in `folder` and its subfolders, the nearest first. Hidden ones are passed
/// over, and so are links to folders, which could lead in a circle.
pub(super) fn markdown_below(folder: &Utf8Path) -> Result<Vec<Utf8PathBuf>, FileError> {
    let (mut found, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    for _ in 0..=limits::PROJECT_DEPTH {
        for folder in std::mem::take(&mut folders) {
            for path in entries(&folder)? {
                if is_markdown(&path) {
                    found.push(path);
                } else if path.is_dir() && !path.is_symlink() && !name(&path).starts_with('.') {
                    folders.push(path);
                }
            }
        }
    }
    Ok(found)
}

pub(super) fn is_markdown(path: &Utf8Path) -> bool {
    let name = name(path).to_lowercase();
    name.ends_with(".md") && !name.starts_with('.') && !path.is_dir()
}

pub(super) fn is_named(path: &Utf8Path, wanted: &str) -> bool {
    name(path).eq_ignore_ascii_case(wanted)
}

pub(super) fn name(path: &Utf8Path) -> &str {
    path.file_name().unwrap_or(path.as_str())
}

/// `path`, as seen from `root`.
pub(super) fn within<'a>(root: &Utf8Path, path: &'a Utf8Path) -> &'a Utf8Path {
    path.strip_prefix(root).unwrap_or(path)
}

/// Warns once for each folder that has some of `unread`, saying `why`.
pub(super) fn report_unread<'a>(
    unread: impl Iterator<Item = &'a Utf8Path>,
    why: &str,
    list: &mut List,
) {
    let mut folders = BTreeMap::new();
    for folder in unread.filter_map(Utf8Path::parent) {
        *folders.entry(folder).or_insert(0) += 1;
    }
    for (folder, count) in folders {
        let files = counted(count, "file");
        list.warn(&format!("{folder}/"), format!("{files} left out: {why}"));
    }
}

/// Text pasted from a browser has no-break spaces where Markdown's syntax needs plain ones.
pub(super) fn read_markdown(path: &Utf8Path) -> Result<String, FileError> {
    Ok(read_lines(path)?.replace('\u{a0}', " "))
}

/// The Markdown file called `name` in `folder`, in any letter case, if there is one.
pub(super) fn read_in(folder: &Utf8Path, name: &str) -> Result<Option<String>, FileError> {
    let path = entries(folder)?.into_iter().find(|it| is_named(it, name));
    path.map(|path| read_markdown(&path)).transpose()
}

/// Old Mac programs end every line with a bare CR.
pub(super) fn read_lines(path: &Utf8Path) -> Result<String, FileError> {
    let text = file::read_decoded(path)?;
    Ok(match text.contains('\n') {
        true => text.replace("\r\n", "\n"),
        false => text.replace('\r', "\n"),
    })
}

/// The folder that holds the file at `path`.
pub(super) fn folder_of(path: &Utf8Path) -> &Utf8Path {
    let parent = path.parent().filter(|it| !it.as_str().is_empty());
    parent.unwrap_or(Utf8Path::new("."))
}
