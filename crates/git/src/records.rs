//! What project records ask of git: who the user is, and whether a file is as it once was.

use camino::Utf8Path;
use waypost_process::Launcher;

use crate::command::Git;
use crate::{Oid, Repo, Result, without_repository_vars};

/// `user.name` as it stands in `folder`, which need not be in a repository.
pub fn user_name(folder: &Utf8Path, launcher: &Launcher) -> Result<Option<String>> {
    let launcher = without_repository_vars(launcher.clone());
    Git::new(&launcher, folder, "config --get user.name").optional()
}

impl Repo {
    /// The id that the file at `path` would get if it were added now, line endings converted.
    #[doc(hidden)]
    pub fn blob_on_disk(&self, path: &str) -> Result<Oid> {
        self.git("hash-object --").arg(path).oid()
    }

    /// The id of what `path` held at `commit`, if it was there.
    #[doc(hidden)]
    pub fn blob_at(&self, commit: &Oid, path: &str) -> Result<Option<Oid>> {
        let git = self.git("rev-parse --verify --quiet");
        let found = git.arg(format!("{commit}:{path}")).optional()?;
        found.map(Oid::try_from).transpose()
    }

    /// Whether `commit` has `blob` under the file name `name`, in any folder.
    #[doc(hidden)]
    pub fn has_blob_named(&self, commit: &Oid, blob: &Oid, name: &str) -> Result<bool> {
        let listing = self.git("ls-tree -r -z").arg(commit).text()?;
        let mut entries = listing
            .split('\0')
            .filter_map(|entry| entry.split_once('\t'));
        Ok(entries.any(|(about, path)| {
            about.ends_with(blob.as_str()) && path.rsplit('/').next() == Some(name)
        }))
    }
}
