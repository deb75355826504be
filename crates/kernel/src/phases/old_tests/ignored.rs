//! What a project's commands need beside its tree: `node_modules`, a virtualenv, `.env`, build
//! output and submodules. [`IgnoredFiles`] copies them, because a command could write through a
//! link. Links and paths that name the user's checkout are changed to name the copy.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::file;
use waypost_git::Difference;

use crate::phases::work_tree::{WorkTree, real};

/// How much is copied. The largest folders are left out first.
pub(super) const COPIED_GIB: u64 = 2;
/// A larger file is not searched for paths.
const SEARCHED_BYTES: u64 = 1 << 20;
/// These lead to the user's repository, or remember the tests as the work has them.
const NEVER_COPIED: [&str; 4] = [".git", ".supervisor", "__pycache__", ".pytest_cache"];

/// The files of a checkout that its tree does not hold. A *place* is where a copy goes, as a path
/// from the temporary folder.
pub(super) struct IgnoredFiles<'a> {
    work: &'a WorkTree,
    /// The place of the checkout.
    pub(super) top: Utf8PathBuf,
    /// Each file or folder to copy, with its place.
    copied: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    /// The checkout, and what is copied from outside it, each with its place.
    moved: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    pub(super) too_large: Vec<String>,
}

impl<'a> IgnoredFiles<'a> {
    /// `tracked` lists the tree. `virtualenv` is the active one, which may be anywhere.
    pub(super) fn find(
        work: &'a WorkTree,
        tracked: &[Difference],
        virtualenv: Option<&str>,
    ) -> io::Result<Self> {
        let top = Utf8Path::new("work").join(work.top.file_name().unwrap_or("project"));
        let mut found = Vec::new();
        for path in outside_tree(work, tracked)? {
            let from = work.top.join(&path);
            // `.venv` or `.env` may be a link to somewhere else.
            let target = Some(real(&from)).filter(|it| is_apart(it, &work.top));
            found.push((target.unwrap_or(from), top.join(path)));
        }
        let active = virtualenv.map(Utf8Path::new).filter(|it| {
            let target = real(it);
            let is_new = found.iter().all(|(from, _)| *from != target);
            is_new && is_apart(&target, &work.top) && it.join("pyvenv.cfg").is_file()
        });
        found.extend(active.map(|it| (it.to_owned(), "virtualenv".into())));

        let limit = COPIED_GIB << 30;
        let sized = found.into_iter();
        let sized = sized.map(|it| (size(it.0.as_std_path(), limit), it));
        let mut sized: Vec<_> = sized.collect();
        sized.sort();
        let mut files = Self {
            work,
            copied: Vec::new(),
            moved: vec![(work.top.clone(), top.clone())],
            too_large: Vec::new(),
            top,
        };
        let mut total = 0;
        for (bytes, (from, place)) in sized {
            total += bytes;
            if total > limit {
                let name = from.strip_prefix(&work.top).unwrap_or(&from);
                files.too_large.push(name.to_string());
                continue;
            } else if !from.starts_with(&work.top) {
                files.moved.push((from.clone(), place.clone()));
            }
            files.copied.push((from, place));
        }
        Ok(files)
    }

    /// Adds the files to the checkout in `folder`. A file that is there already stays.
    pub(super) fn copy_into(&self, folder: &Utf8Path) -> io::Result<()> {
        for (from, place) in &self.copied {
            let to = folder.join(place);
            let mut above = to.ancestors().skip(1).take_while(|it| *it != folder);
            if above.all(|it| !it.is_symlink() && !it.is_file()) {
                fs::create_dir_all(to.parent().unwrap_or(folder))?;
                self.copy(from.as_std_path(), to.as_std_path(), folder)?;
            }
        }
        Ok(())
    }

    /// The place of cargo's build folder.
    pub(super) fn cargo_target(&self) -> Utf8PathBuf {
        let mut copied = self.copied.iter();
        let warm = copied.find(|(from, _)| from.join(".rustc_info.json").is_file());
        warm.map_or_else(|| self.top.join("target"), |(_, place)| place.clone())
    }

    fn copy(&self, from: &Path, to: &Path, folder: &Utf8Path) -> io::Result<()> {
        let copy = || {
            let (facts, there) = (from.symlink_metadata()?, to.symlink_metadata().ok());
            if there.is_some_and(|it| !(it.is_dir() && facts.is_dir())) {
                return Ok(());
            } else if facts.is_dir() {
                fs::create_dir_all(to)?;
                let is_wanted = |it: &PathBuf| {
                    let inside = it.strip_prefix(&self.work.top);
                    it != folder && !inside.is_ok_and(|path| self.work.is_own(path))
                };
                for child in children(from).filter(is_wanted) {
                    self.copy(
                        &child,
                        &to.join(child.file_name().unwrap_or_default()),
                        folder,
                    )?;
                }
            } else if facts.is_symlink() {
                symlink(self.link_target(from, folder)?, to)?;
            } else if facts.is_file() {
                let is_searched = facts.len() <= SEARCHED_BYTES && !is_packaged(from);
                let text = is_searched.then(|| fs::read_to_string(from).ok()).flatten();
                match text.filter(|it| !it.contains('\0')) {
                    Some(text) => {
                        fs::write(to, self.redirect(&text, folder))?;
                        fs::set_permissions(to, facts.permissions())?;
                    }
                    None => drop(fs::copy(from, to)?),
                }
                // Build output stays older than the checked-out sources, so it is built again.
                File::open(to)?.set_modified(facts.modified()?)?;
            }
            Ok(())
        };
        copy().or_else(|error: io::Error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::PermissionDenied => Ok(()),
            _ => Err(error),
        })
    }

    /// Where the copy of `link` in `folder` must lead.
    pub(super) fn link_target(&self, link: &Path, folder: &Utf8Path) -> io::Result<PathBuf> {
        let target = link.with_file_name("").join(link.read_link()?);
        let Some(text) = Utf8Path::from_path(&target) else {
            return Ok(target);
        };
        let in_copy = |path: Utf8PathBuf| {
            let mut moved = self.moved.iter();
            moved.find_map(|(from, place)| {
                let inside = path.strip_prefix(from).ok()?;
                Some(file::absolute(&folder.join(place), inside))
            })
        };
        let moved = in_copy(file::absolute(folder, text)).or_else(|| in_copy(real(text)));
        Ok(moved.map_or(target, Into::into))
    }

    /// `text`, with each path into the user's checkout changed to one into the copy in `folder`.
    pub(super) fn redirect(&self, text: &str, folder: &Utf8Path) -> String {
        let moved = self.moved.iter();
        moved.fold(text.to_owned(), |text, (from, place)| {
            let (mut changed, mut done) = (String::new(), 0);
            for at in mentions(&text, from) {
                changed.extend([&text[done..at], folder.join(place).as_str()]);
                done = at + from.as_str().len();
            }
            changed + &text[done..]
        })
    }
}

/// Where `text` names `folder` or a path in it. `/app` is not named by `/apple` or `src/app`.
pub(super) fn mentions<'a>(text: &'a str, folder: &'a Utf8Path) -> impl Iterator<Item = usize> {
    let is_in_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let found = text.match_indices(folder.as_str());
    found.filter_map(move |(at, name)| {
        let is_part =
            text[..at].ends_with(is_in_name) || text[at + name.len()..].starts_with(is_in_name);
        (!is_part).then_some(at)
    })
}

/// The topmost paths of the checkout that hold nothing of `tracked`.
fn outside_tree(work: &WorkTree, tracked: &[Difference]) -> io::Result<Vec<Utf8PathBuf>> {
    let files = tracked.iter().filter(|it| !it.is_submodule());
    let files: HashSet<_> = files.map(|it| Utf8Path::new(&it.path)).collect();
    let folders = files.iter().flat_map(|path| path.ancestors().skip(1));
    let folders: HashSet<_> = folders.chain(["".into()]).collect();
    let mut found = Vec::new();
    for child in folders
        .iter()
        .flat_map(|it| children(work.top.join(it).as_std_path()))
    {
        let path = child.strip_prefix(&work.top).map_err(io::Error::other)?;
        let path = Utf8Path::from_path(path).filter(|path| !work.is_own(path));
        let path = path.filter(|path| !files.contains(path) && !folders.contains(path));
        found.extend(path.map(Utf8Path::to_owned));
    }
    Ok(found)
}

/// What is to be copied of `folder`. Cargo's incremental state is large, and of no use elsewhere.
fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| {
        let is_cargos =
            path.ends_with("incremental") && path.with_file_name(".fingerprint").is_dir();
        !is_cargos && !NEVER_COPIED.iter().any(|name| path.ends_with(name))
    })
}

/// The bytes in `path`. Counting stops once they are more than `limit`.
fn size(path: &Path, limit: u64) -> u64 {
    match path.symlink_metadata() {
        Ok(facts) if facts.is_dir() => children(path).fold(0, |sum, child| {
            sum + limit.checked_sub(sum).map_or(0, |left| size(&child, left))
        }),
        facts => facts.map_or(0, |it| it.len()),
    }
}

/// Whether neither folder holds the other.
fn is_apart(one: &Utf8Path, other: &Utf8Path) -> bool {
    !one.starts_with(other) && !other.starts_with(one)
}

/// Whether `file` is as a package registry sent it, and so knows nothing of this checkout.
fn is_packaged(file: &Path) -> bool {
    // Editable installs are directly in `site-packages`, and launch scripts in `.bin`.
    let mut above = file.ancestors().skip(2);
    above.any(|it| it.ends_with("node_modules") || it.ends_with("site-packages"))
        && !file.with_file_name("").ends_with(".bin")
}
