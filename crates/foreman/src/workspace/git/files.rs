//! A private repository as a working copy. Its index holds the state that was captured last.

use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use camino::{Utf8Path, Utf8PathBuf};
use camino_tempfile::Utf8TempDir;
use waypost_core::file;
use waypost_git::TreeId;
use waypost_git::private::PrivateRepo;
use waypost_verify::change::Rules;
use waypost_verify::trees::Trees;

use super::pool::beside::TURN;
use crate::error::Result;
use crate::store::files;
use crate::workspace::working_copy::Files;

pub(super) struct GitFiles<'a> {
    pub(super) repo: PrivateRepo,
    pub(super) trees: &'a dyn Trees,
    pub(super) rules: &'a Rules,
}

impl Files for GitFiles<'_> {
    fn top(&self) -> &Utf8Path {
        self.repo.top()
    }

    fn trees(&self) -> &dyn Trees {
        self.trees
    }

    fn extras(&self) -> Result<Vec<Utf8PathBuf>> {
        Ok(self.repo.untracked_tops()?)
    }

    /// Beside the working copy, since Codex lets every agent write the system's temporary folder.
    fn turn_folder(&self) -> io::Result<Utf8TempDir> {
        let path = self.top().with_extension(TURN);
        file::remove(&path)?;
        camino_tempfile::Builder::new()
            .prefix(path.file_name().unwrap_or_default())
            .rand_bytes(0)
            .tempdir_in(path.with_file_name(""))
    }

    fn capture(&self, origin: &TreeId, is_wanted: &mut dyn FnMut(&str) -> bool) -> Result<TreeId> {
        let staged = self.repo.capture(is_wanted)?;
        let mut changes = self.trees.changes(origin, &staged)?;
        // New attributes rightly change files that nobody touched, where the work may change them.
        if changes
            .iter()
            .any(|change| change.path.ends_with(".gitattributes"))
        {
            changes.retain(|change| !self.rules.allows(&change.path));
        }
        let tree = self
            .trees
            .without(&staged, self.repo.untouched(&changes)?)?;
        if tree != staged {
            self.track(&tree)?;
        }
        Ok(tree)
    }

    fn track(&self, tree: &TreeId) -> Result<()> {
        Ok(self.repo.switch_index(tree)?)
    }

    fn switch(&self, from: &TreeId, to: &TreeId) -> Result<()> {
        // git only warns of a file that it may not remove.
        for change in self.trees.changes(from, to)? {
            let folder = self.top().join(change.path).with_file_name("");
            if let Some(facts) = folder.metadata().ok().filter(|it| it.mode() & 0o200 == 0) {
                fs_err::set_permissions(folder, PermissionsExt::from_mode(facts.mode() | 0o700))?;
            }
        }
        Ok(self.repo.switch_files(to)?)
    }

    fn keep_copy(&self, from: &TreeId, to: &TreeId, stem: &Utf8Path) -> Result<Utf8PathBuf> {
        let patch = files::unused(stem, ".patch");
        self.repo.write_patch(from.oid(), to.oid(), &patch)?;
        Ok(patch)
    }
}
