//! Finding what a move would break. Nothing is changed here.

use std::collections::HashSet;
use std::io;
use std::os::unix::fs::MetadataExt;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::{Problem, file, text};
use waypost_project::Workspace;
use waypost_project::context::relative_path;

use super::journal::Journal;
use super::relink::{Relink, closed};
use super::{FolderMove, Mapping, Moved};

pub(super) fn plan(
    workspace: &Workspace,
    moves: Vec<FolderMove>,
    mut closes: Option<Utf8PathBuf>,
    moved: &mut Moved,
) -> Result<Journal, Problem> {
    if let Some(taken) = moves.iter().find(|next| next.to.symlink_metadata().is_ok()) {
        return Err(Problem::new(format!("{} exists already", taken.to))
            .with_advice("rename one of the two folders"));
    }
    let mut tree = Tree::default();
    if !moves.is_empty() {
        tree.walk(workspace, &moves, &mut moved.unchecked);
    }
    let (mapping, mut files) = (Mapping::of(&moves), Vec::new());
    let mut closing = None;
    for old in tree.documents {
        let is_record = closes.as_ref() == Some(&old);
        match relinked(&mapping, &old, &mut moved.unchecked) {
            Ok(None) => {}
            Ok(Some((hash, after))) => {
                if is_record {
                    closing = Some(after);
                }
                files.push((old, hash));
            }
            Err(problem) if is_record => return Err(problem),
            Err(problem) => moved.unchecked.push(problem.to_string()),
        }
    }
    if let Some(record) = &closes {
        let text = closing.map_or_else(|| file::read(record), Ok)?;
        if closed(workspace, &mapping.after(record), &text)? == text {
            closes = None;
        }
    }
    let repointed = |link: Utf8PathBuf| new_target(&mapping, &link).map(|target| (link, target));
    let symlinks = tree.symlinks.into_iter().filter_map(repointed).collect();
    Ok(Journal {
        moves,
        closes,
        files,
        symlinks,
    })
}

/// The hash of the file at `old` and its new text, if its references have to change.
fn relinked(
    mapping: &Mapping<'_>,
    old: &Utf8Path,
    unchecked: &mut Vec<String>,
) -> Result<Option<(String, String)>, Problem> {
    let (before, new) = (file::read(old)?, &mapping.after(old));
    let mut undecodable = Vec::new();
    let after = Relink {
        mapping,
        old,
        new,
        only_broken: false,
    }
    .apply(&before, &mut undecodable)?;
    unchecked.extend(undecodable.iter().map(|reference| {
        let reference = text::quoted(reference);
        format!("{new}: {reference} cannot be decoded; write a percent sign as `%25`")
    }));
    Ok((after != before).then(|| (text::sha256(before), after)))
}

/// What the symlink at `link` must say to lead to the same thing afterwards, if that differs.
fn new_target(mapping: &Mapping<'_>, link: &Utf8Path) -> Option<Utf8PathBuf> {
    let (written, moved_link) = (link.read_link_utf8().ok()?, mapping.after(link));
    let target = file::absolute(link.parent()?, &written);
    let (folder, moved_target) = (moved_link.parent()?, mapping.after(&target));
    let plain = target.canonicalize().ok()? == link.canonicalize().ok()?;
    let breaks = plain && file::absolute(folder, &written) != moved_target;
    breaks.then(|| {
        if written.is_absolute() {
            moved_target
        } else {
            relative_path(folder, &moved_target)
        }
    })
}

/// The Markdown files and the symlinks that are really under the roots, or that really move.
/// No symlink is followed, so each is met once, and where it is.
#[derive(Default)]
struct Tree {
    documents: Vec<Utf8PathBuf>,
    symlinks: Vec<Utf8PathBuf>,
    /// The [`identity`] of each folder that was read.
    read: HashSet<(u64, u64)>,
}

impl Tree {
    fn walk(&mut self, workspace: &Workspace, moves: &[FolderMove], unchecked: &mut Vec<String>) {
        let folders = workspace.folders();
        let leads_to_projects: HashSet<_> = folders
            .iter()
            .flat_map(|folder| folder.dir().ancestors())
            .collect();
        // These go first: one may lie behind a symlink, and must be met under the name that moves.
        let moving = moves.iter().map(|next| &next.from);
        let roots = workspace.roots().iter();
        moving
            .filter(|from| !from.is_symlink())
            .chain(roots.filter(|root| leads_to_projects.contains(root.as_path())))
            .for_each(|top| self.descend(top, unchecked));
        self.documents.sort();
        self.symlinks.sort();
        let of_interest =
            |link: &&Utf8PathBuf| is_markdown(link) || leads_to_projects.contains(link.as_path());
        unchecked.extend(self.symlinks.iter().filter(of_interest).filter_map(|link| {
            let real = link
                .canonicalize_utf8()
                .ok()
                .filter(|real| !self.covers(real))?;
            Some(format!(
                "{link}: it is a symlink, and references in {real} are left alone"
            ))
        }));
    }

    fn descend(&mut self, top: &Utf8Path, unchecked: &mut Vec<String>) {
        let mut pending = vec![top.to_owned()];
        while let Some(dir) = pending.pop() {
            if identity(&dir).is_some_and(|dir| !self.read.insert(dir)) {
                continue;
            }
            let entries = entries(&dir).unwrap_or_else(|error| {
                unchecked.push(format!("{dir}: {error}"));
                Vec::new()
            });
            for (path, kind) in entries {
                if kind.is_symlink() {
                    self.symlinks.push(path);
                } else if kind.is_dir() {
                    pending.push(path);
                } else if kind.is_file() && is_markdown(&path) {
                    self.documents.push(path);
                }
            }
        }
    }

    /// Whether the walk met this file or folder.
    fn covers(&self, real: &Utf8Path) -> bool {
        let was_read = |dir| identity(dir).is_some_and(|dir| self.read.contains(&dir));
        was_read(real)
            || (real.is_file() && is_markdown(real) && real.parent().is_some_and(was_read))
    }
}

/// What is the same under each of a folder's names.
fn identity(dir: &Utf8Path) -> Option<(u64, u64)> {
    dir.metadata().ok().map(|found| (found.dev(), found.ino()))
}

fn is_markdown(path: &Utf8Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}

fn entries(dir: &Utf8Path) -> io::Result<Vec<(Utf8PathBuf, std::fs::FileType)>> {
    let mut entries = Vec::new();
    for entry in dir.as_std_path().read_dir()? {
        let entry = entry?;
        if let Some(name) = entry
            .file_name()
            .to_str()
            .filter(|name| !name.starts_with('.') && *name != "node_modules")
        {
            entries.push((dir.join(name), entry.file_type()?));
        }
    }
    Ok(entries)
}
