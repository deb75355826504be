//! Finding the project folders under some roots, a level at a time, each level in parallel.

use std::collections::HashSet;
use std::ffi::OsString;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::limits::PROJECT_DEPTH;

use crate::folder::{Ancestry, DONE, ROOT_NAMES, child};
use crate::{Folder, parallel};

/// A folder's rank on each level above it and on its own. These sort parents before children.
type Order = [u32; PROJECT_DEPTH + 1];

/// A root, or its `done/`.
struct ProjectsDir {
    dir: Utf8PathBuf,
    ancestry: Ancestry,
    order: Order,
}

/// A folder in a folder of projects, not yet looked into.
struct Candidate<'a> {
    projects_dir: &'a ProjectsDir,
    name: OsString,
    /// With no symlink left in it.
    real: OsString,
    is_link: bool,
}

/// Every folder with a `PROJECT.md` or a `STATE.md`, each directly followed by those it encloses.
pub(crate) fn walk(roots: &[Utf8PathBuf]) -> Vec<Folder> {
    let top = |root| projects_dirs_of(root, Ancestry::on(root), Order::default());
    let mut projects_dirs: Vec<_> = roots
        .iter()
        .map(Utf8PathBuf::as_path)
        .flat_map(top)
        .collect();
    let mut found: Vec<(Order, Folder)> = Vec::new();
    let mut seen = HashSet::new();
    for level in 0..=PROJECT_DEPTH {
        let mut on_level = Vec::new();
        for (projects_dir, listed) in projects_dirs
            .iter()
            .zip(parallel::map(&projects_dirs, candidates))
        {
            match listed {
                Ok(listed) => on_level.extend(listed),
                Err(error) if is_absent(&error) => {}
                Err(error) => found.push((
                    projects_dir.order,
                    Folder::faulty(
                        projects_dir.dir.clone(),
                        projects_dir.ancestry.clone(),
                        error,
                    ),
                )),
            }
        }
        // A folder keeps its own name rather than that of a link to it.
        for links in [false, true] {
            on_level.retain_mut(|next| {
                next.is_link != links || seen.insert(std::mem::take(&mut next.real))
            });
        }
        let start = found.len();
        let folders = parallel::map(&on_level, look_into);
        for (rank, (candidate, folder)) in (1..).zip(on_level.iter().zip(folders)) {
            let mut order = candidate.projects_dir.order;
            order[level] = rank;
            found.extend(folder.map(|folder| (order, folder)));
        }
        projects_dirs = found[start..]
            .iter()
            .flat_map(|(order, folder)| projects_dirs_in(folder, *order))
            .collect();
    }
    found.sort_by_key(|(order, _)| *order);
    found.into_iter().map(|(_, folder)| folder).collect()
}

fn projects_dirs_of(root: &Utf8Path, ancestry: Ancestry, order: Order) -> [ProjectsDir; 2] {
    let filed = Ancestry {
        filed: true,
        ..ancestry.clone()
    };
    [(root.to_owned(), ancestry), (root.join(DONE), filed)].map(|(dir, ancestry)| ProjectsDir {
        dir,
        ancestry,
        order,
    })
}

fn projects_dirs_in(folder: &Folder, order: Order) -> impl Iterator<Item = ProjectsDir> {
    let names = ROOT_NAMES
        .into_iter()
        .zip(folder.roots)
        .filter(|&(_, present)| present);
    names.flat_map(move |(name, _)| {
        let ancestry = Ancestry {
            enclosing: Some(folder.dir().to_owned()),
            filed: folder.is_filed(),
            depth: folder.ancestry.depth + 1,
            under_bare: !folder.is_project(),
        };
        projects_dirs_of(&folder.dir().join(name), ancestry, order)
    })
}

fn candidates(projects_dir: &ProjectsDir) -> io::Result<Vec<Candidate<'_>>> {
    let entries = fs::read_dir(&projects_dir.dir)?;
    let real_dir = projects_dir.dir.canonicalize()?;
    let is_root = projects_dir.dir.file_name() != Some(DONE);
    let mut candidates = Vec::new();
    for entry in entries {
        let entry = entry?;
        let (name, file_type) = (entry.file_name(), entry.file_type()?);
        if name.as_encoded_bytes().starts_with(b".")
            || name == "node_modules"
            || (is_root && name == DONE)
        {
            continue;
        }
        let is_link = file_type.is_symlink();
        let real = match is_link {
            true => entry
                .path()
                .canonicalize()
                .ok()
                .filter(|real| real.is_dir()),
            false => file_type.is_dir().then(|| real_dir.join(&name)),
        };
        candidates.extend(real.map(|real| Candidate {
            projects_dir,
            name,
            real: real.into(),
            is_link,
        }));
    }
    candidates.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(candidates)
}

fn look_into(
    Candidate {
        projects_dir, name, ..
    }: &Candidate<'_>,
) -> Option<Folder> {
    let (dir, ancestry) = (
        child(&projects_dir.dir, &name.to_string_lossy()),
        projects_dir.ancestry.clone(),
    );
    let folder = match name.to_str() {
        Some(_) => Folder::listed(dir, ancestry),
        None => Folder::faulty(dir, ancestry, "its name is not UTF-8"),
    };
    (folder.has_record() || folder.has_state()).then_some(folder)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}
