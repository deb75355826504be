//! The one folder that the tools may read and write.

use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::Problem;
use waypost_core::file::{self, FileError};
use waypost_ops::GitHost;
use waypost_project::{Folder, Host, Policy};

use crate::Result;

/// A folder's path, with no symlink left in it.
#[derive(Clone, Debug)]
pub(crate) struct Root(Utf8PathBuf);

impl Root {
    pub(crate) fn at(path: &Utf8Path) -> Result<Self> {
        let real = path.canonicalize_utf8().ok().filter(|real| real.is_dir());
        real.map(Self)
            .ok_or_else(|| Problem::new("there is no such folder").in_file(path))
    }

    pub(crate) fn path(&self) -> &Utf8Path {
        &self.0
    }

    /// `path` taken from the root, if it is under the root once its symlinks are followed. It
    /// need not exist. Use the result: `..` is folded in it, so it is the path that was judged.
    pub(crate) fn admit(&self, path: impl AsRef<Utf8Path>) -> Result<Utf8PathBuf> {
        let path = file::absolute(&self.0, path);
        // A dangling link counts as there and does not resolve, so nothing is written through it.
        let there = path.ancestors().find(|it| it.symlink_metadata().is_ok());
        match there.and_then(|there| there.canonicalize_utf8().ok()) {
            Some(real) if real.starts_with(&self.0) => Ok(path),
            _ => Err(Problem::new(format!(
                "{path} leads outside this server's root, {}",
                self.0
            ))),
        }
    }

    pub(crate) fn admit_project(&self, project: &Folder) -> Result<()> {
        self.admit(project.dir())?;
        project
            .record_paths()
            .try_for_each(|record| self.admit(record).map(drop))
    }

    /// Like [`Self::admit`], for a folder of which any file may be read or written.
    pub(crate) fn admit_tree(&self, top: impl AsRef<Utf8Path>) -> Result<Utf8PathBuf> {
        let top = self.admit(top)?;
        let (mut pending, mut seen) = (vec![top.clone()], HashSet::new());
        while let Some(folder) = pending.pop() {
            let unreadable = |error| FileError::io(&folder, error);
            if !folder.is_dir() || !seen.insert(folder.canonicalize().map_err(unreadable)?) {
                continue;
            }
            for entry in folder.read_dir_utf8().map_err(unreadable)? {
                let entry = entry.map_err(unreadable)?;
                let kind = entry.file_type().map_err(unreadable)?;
                if !kind.is_file() {
                    pending.push(self.admit(entry.path())?);
                }
            }
        }
        Ok(top)
    }
}

/// A host that opens no source of evidence outside the root.
pub(crate) struct Confined {
    pub(crate) root: Root,
    pub(crate) host: GitHost,
}

impl Policy for Confined {}

impl Host for Confined {
    fn identity(&self, dir: &Utf8Path) -> Option<String> {
        self.host.identity(dir)
    }

    fn revision(&self, source: &str, pin: &str) -> Option<String> {
        self.root.admit(source).ok()?;
        self.host.revision(source, pin)
    }

    fn snapshot(&self, source: &str, pin: &str) -> Option<String> {
        self.root.admit(source).ok()?;
        self.host.snapshot(source, pin)
    }
}
