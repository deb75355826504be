//! The project's files, as one hash that changes when they do.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use waypost_core::file::FileError;
use waypost_core::text::sha256_of;
use waypost_core::{Problem, text};
use waypost_git::{Oid, Repo};
use waypost_process::Launcher;

use super::run::{OWN_FILES, Result};

/// Where runs are by default. It is never the project's work.
pub(super) const RUNS: &str = ".supergoal";

pub(super) struct WorkTree {
    pub(super) top: Utf8PathBuf,
    pub(super) repo: Option<Repo>,
    /// The paths, from the top, that belong to runs and not to the project.
    own: Vec<String>,
    launcher: Launcher,
}

/// The files at one moment.
pub(super) struct Tree {
    pub(super) hash: String,
    /// Only in git.
    pub(super) snapshot: Option<Snapshot>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Snapshot {
    pub(super) tree: Oid,
    /// Work that git's tree cannot hold, as a hash for each path: submodules with uncommitted
    /// changes, and repositories that are not tracked.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) nested: BTreeMap<String, String>,
}

impl WorkTree {
    pub(super) fn around(
        cwd: &Utf8Path,
        root: Option<&Utf8Path>,
        launcher: &Launcher,
    ) -> Result<Self> {
        let repo = Repo::discover(cwd, launcher).map_err(Problem::new)?;
        let top = real(repo.as_ref().map_or(cwd, Repo::top));
        let mut own = vec![RUNS.to_owned()];
        match root.map(real).as_ref().map(|root| root.strip_prefix(&top)) {
            Some(Ok(inside)) if inside == "" => {
                own.extend(OWN_FILES.into_iter().chain(["evidence"]).map(String::from));
            }
            Some(Ok(inside)) => {
                let runs = inside.parent().filter(|parent| parent.ends_with(RUNS));
                own.push(runs.unwrap_or(inside).to_string());
            }
            _ => {}
        }
        Ok(Self {
            top,
            repo,
            own,
            launcher: launcher.clone(),
        })
    }

    pub(super) fn is_own(&self, path: impl AsRef<Path>) -> bool {
        self.own.iter().any(|own| path.as_ref().starts_with(own))
    }

    /// The commit that `revision` names, if it names one.
    pub(super) fn resolve(&self, revision: &str) -> Result<Option<Oid>> {
        let resolved = self.repo.as_ref().map(|repo| repo.resolve(revision));
        resolved.unwrap_or(Ok(None)).map_err(Problem::new)
    }

    pub(super) fn tree(&self) -> Result<Tree> {
        let Some(repo) = &self.repo else {
            let hash = self.hash_without_git();
            return Ok(Tree {
                hash: hash.map_err(|error| FileError::io(&self.top, error))?,
                snapshot: None,
            });
        };
        let own: Vec<_> = self.own.iter().map(String::as_str).collect();
        let snapshot = self.snapshot(repo, &own).map_err(Problem::new)?;
        Ok(Tree {
            hash: snapshot.hash(),
            snapshot: Some(snapshot),
        })
    }

    fn snapshot(&self, repo: &Repo, exclude: &[&str]) -> waypost_git::Result<Snapshot> {
        let (tree, untracked) = repo.snapshot_with_nested(exclude)?;
        let submodules = match repo.top().join(".gitmodules").exists() {
            true => repo.submodules(&tree)?,
            false => Vec::new(),
        };
        let mut nested = BTreeMap::new();
        for path in submodules.iter().map(|(path, _)| path).chain(&untracked) {
            let folder = repo.top().join(path);
            let inner = Repo::discover(&folder, &self.launcher)?;
            // A submodule that is not checked out is an empty folder of the outer repository.
            let Some(inner) = inner.filter(|inner| inner.top() == folder) else {
                continue;
            };
            let hash = self.snapshot(&inner, &[])?.hash();
            if untracked.contains(path) || hash != inner.head()?.tree.as_str() {
                nested.insert(path.clone(), hash);
            }
        }
        Ok(Snapshot { tree, nested })
    }

    fn hash_without_git(&self) -> io::Result<String> {
        let mut listing = Vec::new();
        for path in self.walk()? {
            // What cannot be read cannot have swayed a check either.
            let content = fingerprint(&self.top.as_std_path().join(&path)).unwrap_or_default();
            listing.extend(
                [
                    path.as_os_str().as_bytes(),
                    b"\0",
                    content.as_bytes(),
                    b"\0",
                ]
                .concat(),
            );
        }
        Ok(text::sha256(listing))
    }

    /// Every file and link below the top, apart from the runs' own, sorted.
    pub(super) fn walk(&self) -> io::Result<Vec<PathBuf>> {
        let (mut files, mut folders) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(folder) = folders.pop() {
            let entries = match self.top.as_std_path().join(&folder).read_dir() {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => continue,
                entries => entries?,
            };
            for entry in entries {
                let entry = entry?;
                let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
                if kind.is_dir() && !self.is_own(&path) {
                    folders.push(path);
                } else if (kind.is_file() || kind.is_symlink()) && !self.is_own(&path) {
                    files.push(path);
                }
            }
        }
        files.sort();
        Ok(files)
    }
}

impl Snapshot {
    fn hash(&self) -> String {
        if self.nested.is_empty() {
            return self.tree.to_string();
        }
        let nested = self
            .nested
            .iter()
            .map(|(path, hash)| format!("\0{path}\0{hash}"));
        text::sha256(format!("{}{}", self.tree, nested.collect::<String>()))
    }
}

fn fingerprint(path: &Path) -> io::Result<String> {
    let facts = path.symlink_metadata()?;
    if facts.is_symlink() {
        return Ok(text::sha256(fs::read_link(path)?.as_os_str().as_bytes()) + " link");
    }
    let executable = facts.permissions().mode() & 0o100 != 0;
    Ok(format!("{} {executable}", sha256_of(&File::open(path)?)?))
}

pub(super) fn real(path: &Utf8Path) -> Utf8PathBuf {
    path.canonicalize_utf8().unwrap_or_else(|_| path.to_owned())
}
