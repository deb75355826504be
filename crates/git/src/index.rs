//! The files of a work tree as a tree, by way of an index.

use std::collections::HashMap;
use std::fs::File;
use std::panic::resume_unwind;
use std::sync::{Arc, Mutex};
use std::{io, thread};

use camino_tempfile::Utf8TempDir;

use crate::command::Git;
use crate::{Difference, Oid, Repo, Result};
use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::text::sha256_of;

/// How the files of a work tree differ from its index.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub struct Dirt {
    /// Tracked files that are edited, deleted or in conflict.
    pub changed: Vec<String>,
    /// Files that are neither tracked nor ignored. A nested repository ends in `/`.
    pub untracked: Vec<String>,
}

/// The work tree's own index, or a throwaway one.
pub(crate) struct Index<'a> {
    repo: &'a Repo,
    scratch: Option<Utf8TempDir>,
}

/// `git ls-files`, sorted by what it says of each path. Names stay bytes: they go back to git.
#[derive(Default)]
struct Listing {
    changed: Vec<Vec<u8>>,
    untracked: Vec<Vec<u8>>,
    /// Marked so that git does not look at them, which hides edits.
    hidden: Vec<Vec<u8>>,
    /// Tracked, but at or below a path that the caller wants left out.
    excluded: Vec<Vec<u8>>,
}

impl Repo {
    /// The tree that the files would make if all were committed now: tracked and unignored ones,
    /// less the paths in `exclude` and all below them. The index and the refs are not changed.
    pub fn snapshot(&self, exclude: &[&str]) -> Result<Oid> {
        Ok(self.snapshot_with_nested(exclude)?.0)
    }

    /// [`Repo::snapshot`], and the untracked repositories below the top, which it leaves out.
    #[doc(hidden)]
    pub fn snapshot_with_nested(&self, exclude: &[&str]) -> Result<(Oid, Vec<String>)> {
        let index = Index::copy_of(self)?;
        // Looking at every tracked file and finding the untracked ones take about equally long.
        let (updated, listing) = thread::scope(|scope| {
            let updated = scope.spawn(|| index.update());
            let listing = index.list_with(&[], exclude);
            (
                updated.join().unwrap_or_else(|panic| resume_unwind(panic)),
                listing,
            )
        });
        let listing = updated.and(listing)?;
        let nested = listing
            .untracked
            .iter()
            .filter_map(|path| path.strip_suffix(b"/"));
        let nested = nested
            .map(|path| String::from_utf8_lossy(path).into_owned())
            .collect();
        if !listing.excluded.is_empty() {
            index
                .git("update-index --force-remove -z --stdin")
                .raw_paths(&listing.excluded)
                .run()?;
        }
        index.stage_listed(listing, |_| true)?;
        Ok((index.write_tree()?, nested))
    }

    /// Stages every change to tracked files, and the untracked ones that `is_wanted` accepts.
    /// It is also asked about nested repositories, whose names end in `/`, but those are never
    /// staged. Returns the tree of the index.
    #[doc(hidden)]
    pub fn stage(&self, is_wanted: impl FnMut(&str) -> bool) -> Result<Oid> {
        let index = Index::own(self);
        index.stage_listed(index.list()?, is_wanted)?;
        let path = self.git_dir.join("index");
        if let Some(tree) = self.written_trees.of(&path) {
            return Ok(tree);
        }
        index
            .write_tree()
            .inspect(|tree| self.written_trees.note(&path, tree))
    }

    /// Whether git ignores `path`, and does not track it.
    pub fn ignores(&self, path: &str) -> Result<bool> {
        Ok(self
            .git("check-ignore --quiet --")
            .arg(path)
            .optional()?
            .is_some())
    }

    /// How the files differ from the index.
    #[doc(hidden)]
    pub fn dirt(&self) -> Result<Dirt> {
        let listing = Index::own(self).list()?;
        let text = |paths: Vec<Vec<u8>>| {
            paths
                .iter()
                .map(|path| String::from_utf8_lossy(path).into_owned())
                .collect()
        };
        Ok(Dirt {
            changed: text(listing.changed),
            untracked: text(listing.untracked),
        })
    }

    /// Every path whose file or index entry differs from HEAD, untracked ones included.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        self.uncommitted_among(&["."])
    }

    /// Those of them at or below one of `among`.
    pub fn uncommitted_among(&self, among: &[impl AsRef<str>]) -> Result<Vec<String>> {
        if among.is_empty() {
            return Ok(Vec::new());
        }
        let git = self.git("status --porcelain -z --untracked-files=all --no-renames --");
        let status = git.args(among).var("GIT_LITERAL_PATHSPECS", "1").text()?;
        let paths = status.split('\0').filter_map(|entry| entry.get(3..));
        Ok(paths.map(str::to_owned).collect())
    }

    /// Makes `paths`, in the index and on disk, as `tree` has them; one that it lacks is removed.
    /// Each must be in the index or in `tree`. A restored file gets a fresh modification time.
    pub fn restore(&self, tree: &Oid, paths: &[impl AsRef<str>]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let words =
            "restore --staged --worktree --pathspec-from-file=- --pathspec-file-nul --source";
        self.git(words).arg(tree).paths(paths).run()
    }
}

impl<'a> Index<'a> {
    fn own(repo: &'a Repo) -> Self {
        Self {
            repo,
            scratch: None,
        }
    }

    pub(crate) fn of_tree(repo: &'a Repo, tree: &Oid) -> Result<Self> {
        let index = Self {
            repo,
            scratch: Some(camino_tempfile::tempdir()?),
        };
        index.git("read-tree").arg(tree).run()?;
        Ok(index)
    }

    /// A copy knows which files are unchanged without reading them. It keeps the original's
    /// modification time, by which git tells the entries that it cannot be sure of.
    fn copy_of(repo: &'a Repo) -> Result<Self> {
        let scratch = camino_tempfile::tempdir()?;
        match File::open(repo.git_dir.join("index")) {
            Ok(mut original) => {
                let mut copy = File::create(scratch.path().join("index"))?;
                io::copy(&mut original, &mut copy)?;
                copy.set_modified(original.metadata()?.modified()?)?;
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            Err(_) => {
                if let Some(head) = repo.resolve("HEAD")? {
                    return Self::of_tree(repo, &head);
                }
            }
        }
        Ok(Self {
            repo,
            scratch: Some(scratch),
        })
    }

    pub(crate) fn git(&self, words: &'static str) -> Git<'_> {
        let git = self.repo.git(words).setting("core.fsmonitor=false");
        match &self.scratch {
            Some(scratch) => git
                .setting("index.skipHash=true")
                .setting("core.splitIndex=false")
                .relaunched(|it| it.writing(scratch.path()))
                .var("GIT_INDEX_FILE", scratch.path().join("index")),
            None => git,
        }
    }

    fn list(&self) -> Result<Listing> {
        self.list_with(&["--modified"], &[])
    }

    fn list_with(&self, options: &[&str], exclude: &[&str]) -> Result<Listing> {
        let git = self.git("ls-files -z -v --cached --others --exclude-standard");
        let mut listing = Listing::default();
        for entry in git.args(options).bytes()?.split(|&byte| byte == 0) {
            let [tag, b' ', path @ ..] = entry else {
                continue;
            };
            let on_disk = || self.repo.top.join(&*String::from_utf8_lossy(path)).exists();
            let is_excluded = exclude.iter().any(|top| {
                let below = path.strip_prefix(top.trim_end_matches('/').as_bytes());
                matches!(below, Some([] | [b'/', ..]))
            });
            let list = match tag {
                b'?' if is_excluded => continue,
                _ if is_excluded => &mut listing.excluded,
                b'?' => &mut listing.untracked,
                b'C' | b'M' => &mut listing.changed,
                // A sparse checkout leaves files out on purpose; that is no deletion.
                b'S' if on_disk() => &mut listing.hidden,
                b'a'..=b'z' => &mut listing.hidden,
                _ => continue,
            };
            if list.last().is_none_or(|last| last != path) {
                list.push(path.to_vec());
            }
        }
        Ok(listing)
    }

    fn stage_listed(
        &self,
        listing: Listing,
        mut is_wanted: impl FnMut(&str) -> bool,
    ) -> Result<()> {
        let Listing {
            changed,
            mut untracked,
            hidden,
            ..
        } = listing;
        if !hidden.is_empty() {
            self.git("update-index --no-assume-unchanged -z --stdin")
                .raw_paths(&hidden)
                .run()?;
            self.git("update-index --no-skip-worktree -z --stdin")
                .raw_paths(&hidden)
                .run()?;
        }
        if !changed.is_empty() || !hidden.is_empty() {
            self.update()?;
        }
        // A nested repository is no file of this one, and without a commit it cannot be staged.
        untracked.retain(|path| is_wanted(&String::from_utf8_lossy(path)) && !path.ends_with(b"/"));
        if !untracked.is_empty() {
            self.git("update-index --add --remove --replace -z --stdin")
                .raw_paths(&untracked)
                .run()?;
        }
        Ok(())
    }

    fn update(&self) -> Result<()> {
        self.git("add --update --sparse").run()
    }

    /// Makes each path of `edits` as that edit leaves it.
    pub(crate) fn put(&self, edits: &[Difference]) -> Result<()> {
        // Removals first: one may stand where another puts a folder.
        let (removed, others): (Vec<_>, Vec<_>) = edits.iter().partition(|it| it.after.is_none());
        let records = removed.into_iter().chain(others).filter_map(|edit| {
            let mode = edit.after.as_ref().map_or(0, |entry| entry.mode);
            let id = &edit.after.as_ref().or(edit.before.as_ref())?.id;
            Some([format!("{mode:o} {id}\t").as_bytes(), &edit.raw_path].concat())
        });
        self.git("update-index -z --index-info")
            .raw_paths(records)
            .run()
    }

    pub(crate) fn write_tree(&self) -> Result<Oid> {
        // A partial clone need not fetch a file to name it.
        self.git("write-tree --missing-ok").oid()
    }
}

/// The tree that each index last made, with a hash of that index. Work is looked at many times
/// while it does not change.
#[derive(Clone, Debug, Default)]
pub(crate) struct WrittenTrees(Arc<Mutex<HashMap<Utf8PathBuf, (String, Oid)>>>);

impl WrittenTrees {
    fn of(&self, index: &Utf8Path) -> Option<Oid> {
        let (hash, tree) = self.0.lock().ok()?.get(index)?.clone();
        (Self::hash(index)? == hash).then_some(tree)
    }

    fn note(&self, index: &Utf8Path, tree: &Oid) {
        if let Some((hash, mut trees)) = Self::hash(index).zip(self.0.lock().ok()) {
            trees.insert(index.to_owned(), (hash, tree.clone()));
        }
    }

    fn hash(index: &Utf8Path) -> Option<String> {
        File::open(index).and_then(sha256_of).ok()
    }
}
