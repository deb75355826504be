//! Whether promised files are there, found without starting a process.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::io::ErrorKind;
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::glob::Glob;
use super::paths::tidy;

/// Files whose presence is all their meaning.
const MAY_BE_EMPTY: [&str; 5] = ["__init__.py", "py.typed", ".gitkeep", ".keep", ".nojekyll"];

/// Bookkeeping, which a wildcard must not take for the work.
const NOT_WORK: [&str; 3] = [".git", ".supergoal", ".supervisor"];

/// A deliverable that is not met.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Missing {
    /// The entry as it was written.
    pub entry: String,
    /// What is wrong with it.
    pub reason: Lack,
}

/// Why a deliverable is not met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Lack {
    /// Nothing has that name or fits that glob.
    NotFound,
    /// All that it leads to is empty.
    Empty,
    /// It is a planned removal, `!path`, and the path is still there.
    StillThere,
    /// It is blank, or leads out of the tree with `..`.
    NotInTree,
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotFound => "not found",
            Self::Empty => "empty",
            Self::StillThere => "still there, though it was to be removed",
            Self::NotInTree => "not a path inside the work tree",
        })
    }
}

/// Those of `entries` that the work tree at `top` does not meet, in order.
///
/// An entry is a file, a folder or a glob (`*` stays in one folder, `**` descends). It must lead
/// to a file that is not empty, or to a folder holding one. `!path` is met when the path is gone.
pub fn missing_deliverables(top: &Utf8Path, entries: &[impl AsRef<str>]) -> Vec<Missing> {
    let mut finder = Finder::new(top);
    let missing = entries.iter().filter_map(|entry| {
        let reason = finder.deliverable(entry.as_ref()).err()?;
        let entry = entry.as_ref().to_owned();
        Some(Missing { entry, reason })
    });
    missing.collect()
}

/// Looks for entries below one folder, and lists no folder twice.
#[derive(Debug)]
pub struct Finder<'a> {
    top: &'a Utf8Path,
    /// A folder that is bookkeeping too, whatever its name.
    skipped: Option<&'a Utf8Path>,
    listings: HashMap<Utf8PathBuf, Rc<[Child]>>,
}

#[derive(Debug)]
struct Child {
    name: String,
    /// False for a link to a folder, so that no descent goes round in circles.
    is_folder: bool,
}

enum Step<'a> {
    Descend,
    Name(&'a str, Option<Glob>),
}

impl<'a> Finder<'a> {
    pub fn new(top: &'a Utf8Path) -> Self {
        Self {
            top,
            skipped: None,
            listings: HashMap::new(),
        }
    }

    pub fn skipping(self, folder: &'a Utf8Path) -> Self {
        let skipped = Some(folder);
        Self { skipped, ..self }
    }

    pub fn deliverable(&mut self, entry: &str) -> Result<(), Lack> {
        let Some(removed) = entry.trim().strip_prefix('!') else {
            return self.find(entry, |finder, path| {
                finder.has_content(path, &MAY_BE_EMPTY)
            });
        };
        match self.find(removed, |_, _| true) {
            Ok(()) => Err(Lack::StillThere),
            Err(Lack::NotFound) => Ok(()),
            Err(other) => Err(other),
        }
    }

    /// Whether `entry` leads to a file that is not empty, whatever its name. What is under
    /// `bookkeeping` counts only if it is named outright.
    pub fn has_evidence(&mut self, entry: &str, bookkeeping: &[Utf8PathBuf]) -> bool {
        let named = self.top.join(tidy(entry));
        let found = self.find(entry, |finder, path| {
            let counts = path == named || !bookkeeping.iter().any(|it| path.starts_with(it));
            counts && finder.has_content(path, &[])
        });
        found.is_ok()
    }

    /// The files below the top, without those behind links.
    pub fn count_files(&mut self) -> usize {
        let (mut count, mut folders) = (0, vec![self.top.to_owned()]);
        while let Some(folder) = folders.pop() {
            for child in self.list(&folder).iter() {
                match child.is_folder {
                    true => folders.push(folder.join(&child.name)),
                    false => count += 1,
                }
            }
        }
        count
    }

    fn find(
        &mut self,
        entry: &str,
        accepts: impl Fn(&mut Self, &Utf8Path) -> bool,
    ) -> Result<(), Lack> {
        let path = tidy(entry);
        if entry.trim().is_empty() || path.split('/').any(|name| name == "..") {
            return Err(Lack::NotInTree);
        }
        let literal = self.top.join(&path);
        if exists(&literal) {
            return accepts(self, &literal).then_some(()).ok_or(Lack::Empty);
        }
        let steps = path.split('/').map(|name| match name {
            "**" => Step::Descend,
            _ => Step::Name(name, Glob::new(name)),
        });
        let steps: Vec<_> = steps.collect();
        let mut lack = Lack::NotFound;
        let mut seen = HashSet::new();
        let mut open = vec![(self.top.to_owned(), 0)];
        while let Some((path, done)) = open.pop() {
            match steps.get(done) {
                None if accepts(self, &path) => return Ok(()),
                None => lack = Lack::Empty,
                // Two descents can reach one place in many ways.
                Some(Step::Descend) if !seen.insert((path.clone(), done)) => {}
                Some(step) => self.take(step, path, done, &mut open),
            }
        }
        Err(lack)
    }

    fn take(
        &mut self,
        step: &Step<'_>,
        folder: Utf8PathBuf,
        done: usize,
        open: &mut Vec<(Utf8PathBuf, usize)>,
    ) {
        let children = self.list(&folder);
        match step {
            Step::Descend => {
                let below = children.iter().filter(|child| child.is_folder);
                open.extend(below.map(|child| (folder.join(&child.name), done)));
                if !children.is_empty() {
                    open.push((folder, done + 1));
                }
            }
            Step::Name(name, glob) => {
                let fits = |child: &&Child| match glob {
                    Some(glob) => glob.matches(&child.name),
                    None => child.name == *name,
                };
                let fitting = children.iter().filter(fits);
                open.extend(fitting.map(|child| (folder.join(&child.name), done + 1)));
            }
        }
    }

    fn has_content(&mut self, path: &Utf8Path, may_be_empty: &[&str]) -> bool {
        let counts = |file: &Utf8Path| {
            let excused = || may_be_empty.contains(&file.file_name().unwrap_or_default());
            let facts = file.metadata();
            facts.is_ok_and(|facts| facts.is_file() && (facts.len() > 0 || excused()))
        };
        if counts(path) {
            return true;
        }
        let mut folders = vec![path.to_owned()];
        while let Some(folder) = folders.pop() {
            for child in self.list(&folder).iter() {
                let path = folder.join(&child.name);
                if child.is_folder {
                    folders.push(path);
                } else if counts(&path) {
                    return true;
                }
            }
        }
        false
    }

    /// What cannot be listed holds nothing that could meet an entry.
    fn list(&mut self, folder: &Utf8Path) -> Rc<[Child]> {
        if let Some(listing) = self.listings.get(folder) {
            return Rc::clone(listing);
        }
        let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
        let listing: Rc<[Child]> = entries
            .filter(|it| !NOT_WORK.contains(&it.file_name()) && self.skipped != Some(it.path()))
            .map(|entry| Child {
                name: entry.file_name().to_owned(),
                is_folder: entry.file_type().is_ok_and(|kind| kind.is_dir()),
            })
            .collect();
        self.listings.insert(folder.to_owned(), Rc::clone(&listing));
        listing
    }
}

/// A path that may not be looked at is not known to be gone.
fn exists(path: &Utf8Path) -> bool {
    match path.symlink_metadata() {
        Ok(_) => true,
        Err(error) => error.kind() == ErrorKind::PermissionDenied,
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use waypost_core::file;

    use super::Lack::*;
    use super::*;

    #[test]
    fn only_content_or_a_finished_removal_meets_an_entry() {
        let dir = camino_tempfile::tempdir().unwrap();
        for (path, text) in [
            ("src/a/b/é.rs", "x"),
            ("src/empty.rs", ""),
            ("hollow/deep/empty", ""),
            ("pkg/__init__.py", ""),
            ("app/[id]/page.tsx", "x"),
            ("lit/[a].txt", ""),
            ("lit/a.txt", "x"),
            (".supergoal/run/ROADMAP.md", "x"),
        ] {
            file::replace(&dir.path().join(path), text).unwrap();
        }
        symlink("nowhere", dir.path().join("dangling")).unwrap();
        symlink("..", dir.path().join("hollow/loop")).unwrap();

        for (entry, expected) in [
            ("./src/", None),
            ("src/**/?.rs", None),
            ("**/**/**/é.rs", None),
            ("src/**", None),
            ("pkg/__init__.py", None),
            ("app/[id]/*.tsx", None),
            ("!gone.rs", None),
            ("!**/*.orig", None),
            ("gone.rs", Some(NotFound)),
            ("*.rs", Some(NotFound)),
            ("**/*.md", Some(NotFound)),
            ("src/*.rs", Some(Empty)),
            ("src/empty.rs", Some(Empty)),
            ("hollow", Some(Empty)),
            ("dangling", Some(Empty)),
            ("lit/[a].txt", Some(Empty)),
            ("!src/empty.rs", Some(StillThere)),
            ("!dangling", Some(StillThere)),
            ("!**/*.rs", Some(StillThere)),
            ("src/../../x", Some(NotInTree)),
            (" ", Some(NotInTree)),
            ("!", Some(NotInTree)),
        ] {
            let missing = missing_deliverables(dir.path(), &[entry]);
            assert_eq!(missing.first().map(|it| it.reason), expected, "{entry}");
        }
    }
}
