use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_codec::{Patch, Update};
use waypost_core::{Problem, file};

use crate::host::normal_identity;
use crate::record::Source;
use crate::roster::Roster;
use crate::{Folder, PROJECT, Role, Workspace};

/// What [`Workspace::backfill`] found for one project.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Backfill {
    /// Its folder.
    pub dir: Utf8PathBuf,
    /// Each key that was filled, as `key: value`.
    pub changes: Vec<String>,
    /// What could not be filled, and why.
    pub unresolved: Vec<String>,
    /// Whether the file was replaced.
    pub written: bool,
    /// The record with the changes.
    pub text: String,
}

impl Workspace {
    /// Fills an absent `source_of_truth` from the host, and an absent `owner` from the one People
    /// entry with that role. Nothing is saved unless `write` is set.
    pub fn backfill(&self, folder: &Folder, write: bool) -> Backfill {
        let mut result = Backfill {
            dir: folder.dir().to_owned(),
            ..Backfill::default()
        };
        if let Err(problem) = self.try_backfill(folder, write, &mut result) {
            result.unresolved.push(problem.to_string());
        }
        result
    }

    /// [`Workspace::backfill`] for every project.
    pub fn backfill_all(&self, write: bool) -> Vec<Backfill> {
        let folders = self.folders().into_iter().filter(Folder::is_project);
        folders
            .map(|folder| self.backfill(&folder, write))
            .collect()
    }

    fn try_backfill(
        &self,
        folder: &Folder,
        write: bool,
        result: &mut Backfill,
    ) -> Result<(), Problem> {
        let path = folder.record_path();
        let _lock = write.then(|| file::lock_for_edit(&path)).transpose()?;
        let source = folder.read(path)?;
        result.text.clone_from(&source.text);
        let fills = self.fills(folder, &source, &mut result.unresolved)?;
        if fills.is_empty() {
            return Ok(());
        }
        let patch = fills.iter().fold(Patch::new(), |patch, (key, value)| {
            patch.set(key, value.as_str())
        });
        let text = Update::new(&source.path, self.host())
            .of_kind(&PROJECT)
            .apply(&source.text, &patch)?;
        if write {
            file::replace(&source.path, &text)?;
        }
        result.changes = fills
            .iter()
            .map(|(key, value)| format!("{key}: {value}"))
            .collect();
        (result.text, result.written) = (text, write);
        Ok(())
    }

    fn fills(
        &self,
        folder: &Folder,
        source: &Source,
        unresolved: &mut Vec<String>,
    ) -> Result<Vec<(&'static str, String)>, Problem> {
        let record = source.parse(&PROJECT, self.host())?;
        let mut fills = Vec::new();
        if record.single("source_of_truth")?.is_none() {
            match self.host.identity(folder.dir()) {
                Some(identity) => {
                    fills.push(("source_of_truth", normal_identity(&identity).to_owned()))
                }
                None => {
                    unresolved.push("source_of_truth: the folder is in no known repository".into())
                }
            }
        }
        if record.single("owner")?.is_none() {
            let mut owners = Roster::of(&record).entries;
            owners.retain(|person| person.role == Some(Role::Owner));
            match &owners[..] {
                [owner] => fills.push(("owner", owner.key())),
                _ => unresolved.push(format!(
                    "owner: People has {} entries with that role",
                    owners.len()
                )),
            }
        }
        Ok(fills)
    }
}
