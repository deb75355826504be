//! Finding the project folders under some roots, a level at a time, each level in parallel.

use std::collections::HashSet;
use std::ffi::OsString;
use std::{fs, io};

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::limits::PROJECT_DEPTH;

use crate::folder::{DONE, Place, ROOT_NAMES, child};
use crate::{Folder, parallel};

/// A folder's rank on each level above it and on its own. These sort parents before children.
type Order = [u32; PROJECT_DEPTH + 1];

/// A root, or its `done/`.
struct Shelf {
    dir: Utf8PathBuf,
    place: Place,
    order: Order,
}

/// A folder on a shelf, not yet looked into.
struct Candidate<'a> {
    shelf: &'a Shelf,
    name: OsString,
    /// With no symlink left in it.
    real: OsString,
    is_link: bool,
}

/// Every folder with a `PROJECT.md` or a `STATE.md`, each directly followed by those it encloses.
pub(crate) fn walk(roots: &[Utf8PathBuf]) -> Vec<Folder> {
    let top = |root| shelves_of(root, Place::on(root), Order::default());
    let mut shelves: Vec<_> = roots
        .iter()
        .map(Utf8PathBuf::as_path)
        .flat_map(top)
        .collect();
    let mut found: Vec<(Order, Folder)> = Vec::new();
    let mut seen = HashSet::new();
    for level in 0..=PROJECT_DEPTH {
        let mut on_level = Vec::new();
        for (shelf, listed) in shelves.iter().zip(parallel::map(&shelves, candidates)) {
            match listed {
                Ok(listed) => on_level.extend(listed),
                Err(error) if is_absent(&error) => {}
                Err(error) => found.push((
                    shelf.order,
                    Folder::faulty(shelf.dir.clone(), shelf.place.clone(), error),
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
            let mut order = candidate.shelf.order;
            order[level] = rank;
            found.extend(folder.map(|folder| (order, folder)));
        }
        shelves = found[start..]
            .iter()
            .flat_map(|(order, folder)| shelves_in(folder, *order))
            .collect();
    }
    found.sort_by_key(|(order, _)| *order);
    found.into_iter().map(|(_, folder)| folder).collect()
}

fn shelves_of(root: &Utf8Path, place: Place, order: Order) -> [Shelf; 2] {
    let filed = Place {
        filed: true,
        ..place.clone()
    };
    [(root.to_owned(), place), (root.join(DONE), filed)].map(|(dir, place)| Shelf {
        dir,
        place,
        order,
    })
}

fn shelves_in(folder: &Folder, order: Order) -> impl Iterator<Item = Shelf> {
    let names = ROOT_NAMES
        .into_iter()
        .zip(folder.roots)
        .filter(|&(_, present)| present);
    names.flat_map(move |(name, _)| {
        let place = Place {
            enclosing: Some(folder.dir().to_owned()),
            filed: folder.is_filed(),
            depth: folder.place.depth + 1,
            under_bare: !folder.is_project(),
        };
        shelves_of(&folder.dir().join(name), place, order)
    })
}

fn candidates(shelf: &Shelf) -> io::Result<Vec<Candidate<'_>>> {
    let entries = fs::read_dir(&shelf.dir)?;
    let real_shelf = shelf.dir.canonicalize()?;
    let is_root = shelf.dir.file_name() != Some(DONE);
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
            false => file_type.is_dir().then(|| real_shelf.join(&name)),
        };
        candidates.extend(real.map(|real| Candidate {
            shelf,
            name,
            real: real.into(),
            is_link,
        }));
    }
    candidates.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(candidates)
}

fn look_into(Candidate { shelf, name, .. }: &Candidate<'_>) -> Option<Folder> {
    let (dir, place) = (
        child(&shelf.dir, &name.to_string_lossy()),
        shelf.place.clone(),
    );
    let folder = match name.to_str() {
        Some(_) => Folder::listed(dir, place),
        None => Folder::faulty(dir, place, "its name is not UTF-8"),
    };
    (folder.has_record() || folder.has_state()).then_some(folder)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}
