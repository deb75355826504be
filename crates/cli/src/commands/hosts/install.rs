//! Writing a set of files, all or none, without losing a user's edit.

use std::fs;

use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_core::{Problem, file};

use super::stamp;
use crate::failure::{Failure, Status};

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

pub(super) struct FileToInstall {
    path: Utf8PathBuf,
    text: String,
    /// What becomes of a file that is there, where `text` has kept all that the user wrote in it.
    settled: Option<Action>,
}

#[derive(Serialize)]
pub(super) struct Installed {
    pub(super) path: Utf8PathBuf,
    pub(super) action: Action,
    #[serde(skip)]
    former: Option<Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Action {
    Created,
    Updated,
    /// Only with `--force`.
    Overwritten,
    Unchanged,
}

/// Judges every file before it writes any, and takes its writes back if one fails.
pub(super) fn install(files: &[FileToInstall], force: bool) -> Result<Vec<Installed>, Failure> {
    let (mut plan, mut refusals) = (Vec::new(), Vec::new());
    for wanted in files {
        match wanted.judge(force) {
            Ok(step) => plan.push(step),
            Err(why) => refusals.push(why),
        }
    }
    if !refusals.is_empty() {
        return Err(Failure::all(Status::Findings, refusals));
    }
    let new_folders = missing_folders(files);
    for (done, (wanted, step)) in files.iter().zip(&plan).enumerate() {
        if step.action != Action::Unchanged
            && let Err(why) = file::replace(&wanted.path, &wanted.text)
        {
            let left = plan[..done].iter().filter_map(|step| step.undo().err());
            let reasons: Vec<_> = [why].into_iter().chain(left).collect();
            for folder in new_folders {
                // It was never made, or it holds a file that is reported.
                let _ = fs::remove_dir(folder);
            }
            return Err(Failure::all(Status::Findings, reasons));
        }
    }
    Ok(plan)
}

/// The folders that writing `files` will make, each before those that hold it.
fn missing_folders(files: &[FileToInstall]) -> Vec<Utf8PathBuf> {
    let folders = files.iter().flat_map(|it| it.path.ancestors().skip(1));
    let mut missing: Vec<_> = folders.filter(|it| !it.exists()).collect();
    missing.sort_unstable();
    missing.into_iter().rev().map(Into::into).collect()
}

impl FileToInstall {
    /// A file that is all waypost's.
    pub(super) fn new(path: Utf8PathBuf, text: String) -> Self {
        Self {
            path,
            text,
            settled: None,
        }
    }

    /// A file of the user's with something added, or with no `text` as it is.
    pub(super) fn keeping(path: Utf8PathBuf, text: Option<String>) -> Self {
        let action = if text.is_some() {
            Action::Updated
        } else {
            Action::Unchanged
        };
        Self {
            path,
            text: text.unwrap_or_default(),
            settled: Some(action),
        }
    }

    fn judge(&self, force: bool) -> Result<Installed, Problem> {
        let read = fs::read(&self.path).map_err(|why| file::FileError::io(&self.path, why));
        let former = file::optional(read)?;
        let action = match former.as_deref().map(|former| self.update_of(former)) {
            None => Action::Created,
            Some(Ok(action)) => action,
            Some(Err(_)) if force => Action::Overwritten,
            Some(Err(why)) => {
                return Err(Problem::new(format!("{why}, so nothing was installed"))
                    .in_file(&self.path)
                    .with_advice("move it aside, or add --force to overwrite it"));
            }
        };
        Ok(Installed {
            path: self.path.clone(),
            action,
            former,
        })
    }

    /// What to do about the file that is there, or why it must stay.
    fn update_of(&self, former: &[u8]) -> Result<Action, String> {
        if let Some(action) = self.settled {
            return Ok(action);
        }
        // Neither a checkout's line endings nor a byte-order mark is an edit.
        let former = String::from_utf8_lossy(former).replace("\r\n", "\n");
        let former = former.trim_start_matches('\u{feff}');
        if former == self.text {
            return Ok(Action::Unchanged);
        }
        match stamp::skill_version(former).or_else(|| stamp::manifest_version(former, &self.text)) {
            Some(version) if stamp::is_newer(&version, VERSION) => {
                Err(format!("a newer waypost, {version}, wrote this file"))
            }
            Some(_) => Ok(Action::Updated),
            None => Err("this file has been edited".to_owned()),
        }
    }
}

impl Installed {
    fn undo(&self) -> Result<(), file::FileError> {
        match &self.former {
            _ if self.action == Action::Unchanged => Ok(()),
            Some(former) => file::replace(&self.path, former),
            None => fs::remove_file(&self.path).map_err(|why| file::FileError::io(&self.path, why)),
        }
    }
}
