//! Finding what a move would break. Nothing is changed here.

use std::collections::HashSet;
use std::io;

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
    closes: Option<Utf8PathBuf>,
    moved: &mut Moved,
) -> Result<Journal, Problem> {
    if let Some(taken) = moves.iter().find(|next| next.to.symlink_metadata().is_ok()) {
        return Err(Problem::new(format!("{} exists already", taken.to))
            .with_advice("rename one of the two folders"));
    }
    let mut tree = Tree::default();
    if !moves.is_empty() {
        tree.walk(workspace, &mut moved.unchecked);
    }
    if let Some(record) = closes
        .as_ref()
        .filter(|record| !tree.documents.contains(record))
    {
        tree.documents.push(record.clone());
    }
    let (mapping, mut files) = (Mapping::of(&moves), Vec::new());
    for old in tree.documents {
        let closing = closes.as_ref() == Some(&old);
        match changed(workspace, &mapping, &old, closing) {
            Ok(hash) => files.extend(hash.map(|hash| (old, hash))),
            Err(problem) if closing => return Err(problem),
            Err(problem) => moved.unchecked.push(problem.to_string()),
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

/// The hash of the file at `old`, if it has to change.
fn changed(
    workspace: &Workspace,
    mapping: &Mapping<'_>,
    old: &Utf8Path,
    closing: bool,
) -> Result<Option<String>, Problem> {
    let (before, new) = (file::read(old)?, &mapping.after(old));
    let mut after = Relink {
        mapping,
        old,
        new,
        only_broken: false,
    }
    .apply(&before)?;
    if closing {
        after = closed(workspace, new, &after)?;
    }
    Ok((after != before).then(|| text::sha256(before)))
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

/// The Markdown files and the symlinks under the roots, each real file once.
#[derive(Default)]
struct Tree {
    documents: Vec<Utf8PathBuf>,
    symlinks: Vec<Utf8PathBuf>,
}

impl Tree {
    fn walk(&mut self, workspace: &Workspace, unchecked: &mut Vec<String>) {
        let folders = workspace.folders();
        let leads_to_projects: HashSet<_> = folders
            .iter()
            .flat_map(|folder| folder.dir().ancestors())
            .collect();
        let roots = workspace
            .roots()
            .iter()
            .filter(|root| leads_to_projects.contains(root.as_path()));
        let real_roots: Vec<_> = roots
            .clone()
            .filter_map(|root| root.canonicalize().ok())
            .collect();
        let mut pending: Vec<_> = roots.cloned().collect();
        let mut outside = HashSet::new();
        while let Some(dir) = pending.pop() {
            let entries = entries(&dir).unwrap_or_else(|error| {
                unchecked.push(format!("{dir}: {error}"));
                Vec::new()
            });
            for (path, kind) in entries {
                let is_markdown = path
                    .extension()
                    .is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
                if kind.is_symlink() {
                    self.symlinks.push(path.clone());
                    // What is under the roots anyway is met under its own name.
                    let real = path
                        .canonicalize()
                        .ok()
                        .filter(|real| !real_roots.iter().any(|root| real.starts_with(root)));
                    if leads_to_projects.contains(path.as_path()) {
                        pending.push(path);
                    } else if is_markdown
                        && real.is_some_and(|real| real.is_file() && outside.insert(real))
                    {
                        self.documents.push(path);
                    }
                } else if kind.is_dir() {
                    pending.push(path);
                } else if kind.is_file() && is_markdown {
                    self.documents.push(path);
                }
            }
        }
        self.documents.sort();
    }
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
