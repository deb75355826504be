//! A move, written down before it starts and deleted once it is whole.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use waypost_core::file::{self, FileError};
use waypost_core::{Problem, text};
use waypost_project::Workspace;

use super::relink::{Relink, closed};
use super::{FolderMove, Mapping, Moved};

const NAME: &str = ".waypost-move.json";
const VERSION: u32 = 1;

/// Every path but a move's `to` is as it was before the move.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Journal {
    pub(super) moves: Vec<FolderMove>,
    /// The record whose status becomes `done`.
    pub(super) closes: Option<Utf8PathBuf>,
    /// The files whose references change, each with the hash of its old text.
    pub(super) files: Vec<(Utf8PathBuf, String)>,
    /// The symlinks to repoint, each with its new target.
    pub(super) symlinks: Vec<(Utf8PathBuf, Utf8PathBuf)>,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    /// The root's inode, so that a journal that came with a copy or a clone is not obeyed.
    root: u64,
    #[serde(flatten)]
    journal: T,
}

impl Journal {
    pub(super) fn path(workspace: &Workspace) -> Utf8PathBuf {
        workspace.root().join(NAME)
    }

    pub(super) fn load(workspace: &Workspace) -> Result<Option<Self>, Problem> {
        let path = Self::path(workspace);
        let Some(text) = file::optional(file::read(&path))? else {
            return Ok(None);
        };
        let unusable = |why: String| {
            Problem::new(why)
                .in_file(&path)
                .with_advice("check the folders that it names, then delete it")
        };
        let malformed = |error| unusable(format!("cannot read this unfinished move: {error}"));
        let json: serde_json::Value = serde_json::from_str(&text).map_err(malformed)?;
        if json["version"]
            .as_u64()
            .is_some_and(|version| version > VERSION.into())
        {
            return Err(Problem::new("a newer waypost began this move")
                .in_file(&path)
                .with_advice("finish it with that version"));
        }
        let stored: Stored<Self> = serde_json::from_value(json).map_err(malformed)?;
        if stored.root != inode(workspace.root())? {
            return Err(unusable(
                "this unfinished move was begun in another copy of the folder".into(),
            ));
        }
        Ok(Some(stored.journal))
    }

    /// Each file to change, with the hash of its old text if its references are to be rewritten.
    fn edits(&self) -> impl Iterator<Item = (&Utf8PathBuf, Option<&str>)> {
        let relinked = self.files.iter().map(|(path, hash)| (path, Some(&**hash)));
        let only_closed = self
            .closes
            .iter()
            .filter(|record| self.files.iter().all(|(path, _)| path != *record));
        relinked.chain(only_closed.map(|record| (record, None)))
    }

    pub(super) fn describe(&self, moved: &mut Moved) {
        let mapping = Mapping::of(&self.moves);
        let paths = self
            .edits()
            .map(|(path, _)| path)
            .chain(self.symlinks.iter().map(|(path, _)| path));
        moved
            .rewritten
            .extend(paths.map(|path| mapping.after(path)));
        moved.moves.extend(self.moves.iter().cloned());
    }

    pub(super) fn start(&self, workspace: &Workspace) -> Result<(), Problem> {
        if self.moves.is_empty() && self.edits().next().is_none() {
            return Ok(());
        }
        let (path, root) = (Self::path(workspace), inode(workspace.root())?);
        let stored = serde_json::json!(Stored {
            version: VERSION,
            root,
            journal: self
        })
        .to_string();
        if stored.len() as u64 > waypost_core::limits::FILE_BYTES {
            return Err(Problem::new("too many files would change in one move"));
        }
        file::replace(&path, stored)?;
        if let Some(Err(problem)) = self.moves.first().map(rename) {
            // Nothing has changed yet, so there is nothing to finish later.
            file::remove(&path)?;
            return Err(problem);
        }
        self.finish(workspace)
    }

    pub(super) fn finish(&self, workspace: &Workspace) -> Result<(), Problem> {
        let path = Self::path(workspace);
        let advice = format!(
            "nothing is lost: fix this error and run the command again, to finish the move that {path} records"
        );
        self.carry_out(workspace)
            .map_err(|problem| problem.with_advice(advice))?;
        Ok(file::remove(&path)?)
    }

    fn carry_out(&self, workspace: &Workspace) -> Result<(), Problem> {
        self.moves.iter().try_for_each(rename)?;
        let mapping = Mapping::of(&self.moves);
        for (link, target) in &self.symlinks {
            repoint(&mapping.after(link), target)?;
        }
        for (old, hash) in self.edits() {
            self.rewrite(workspace, &mapping, old, hash)?;
        }
        Ok(())
    }

    fn rewrite(
        &self,
        workspace: &Workspace,
        mapping: &Mapping<'_>,
        old: &Utf8Path,
        hash: Option<&str>,
    ) -> Result<(), Problem> {
        let path = mapping.after(old);
        // The root's own lock is held for the whole move.
        let real_folder = path
            .canonicalize()
            .ok()
            .and_then(|real| Some(real.parent()?.to_owned()));
        let in_root = real_folder == workspace.root().canonicalize().ok();
        let _lock = (!in_root)
            .then(|| file::optional(file::lock_for_edit(&path)))
            .transpose()?;
        let Some(before) = file::optional(file::read(&path))? else {
            return Ok(());
        };
        let mut after = match hash {
            Some(hash) => Relink {
                mapping,
                old,
                new: &path,
                // Another text was rewritten already or edited since, so no working link is touched.
                only_broken: text::sha256(&before) != hash,
            }
            .apply(&before, &mut Vec::new())?,
            None => before.clone(),
        };
        if self.closes.as_deref() == Some(old) {
            after = closed(workspace, &path, &after)?;
        }
        if after != before {
            file::replace(&path, after)?;
        }
        Ok(())
    }
}

fn rename(FolderMove { from, to }: &FolderMove) -> Result<(), Problem> {
    let failed = |why: String| Problem::new(format!("cannot move {from} to {to}: {why}"));
    match [from, to].map(|path| path.symlink_metadata().is_ok()) {
        [false, true] => Ok(()),
        [true, false] => {
            // An edit that is under way in the folder ends first.
            let _lock = file::lock_for_edit(&from.join(NAME))?;
            let made = to.parent().map_or(Ok(()), fs::create_dir_all);
            made.and_then(|()| fs::rename(from, to))
                .map_err(|error| failed(error.to_string()))
        }
        [true, true] => Err(failed("both exist".into())),
        [false, false] => Err(failed("neither exists".into())),
    }
}

/// Replaces the symlink `link` in one step. Anything else that has taken its place stays.
fn repoint(link: &Utf8Path, target: &Utf8Path) -> Result<(), FileError> {
    if link.read_link_utf8().is_ok_and(|now| now != target) {
        let spare = link.with_file_name(".waypost-move.link");
        let _ = fs::remove_file(&spare);
        symlink(target, &spare)
            .and_then(|()| fs::rename(&spare, link))
            .map_err(|error| FileError::io(link, error))?;
    }
    Ok(())
}

fn inode(path: &Utf8Path) -> Result<u64, FileError> {
    Ok(path
        .metadata()
        .map_err(|error| FileError::io(path, error))?
        .ino())
}
