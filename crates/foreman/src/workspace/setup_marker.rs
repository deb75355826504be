//! Knowing that `setup` need not run again in a folder, because none of its inputs has changed.

use std::path::PathBuf;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use waypost_core::file;
use waypost_core::text::sha256;
use waypost_git::TreeId;
use waypost_verify::PathSet;
use waypost_verify::trees::Trees;

use super::environment::Environment;
use crate::error::Result;
use crate::store::files::{self, Versioned};

/// The extension of the marker beside a folder.
pub(super) const SET_UP: &str = "ready";

pub(super) struct SetupMarker {
    path: Utf8PathBuf,
    /// Of the lines, their inputs and the copied files.
    key: String,
}

#[derive(Serialize, Deserialize)]
struct Written {
    key: String,
    /// What the folder held afterwards, beside its tree.
    outputs: Vec<Utf8PathBuf>,
    /// How many entries those were. A check that replaces one costs it its place.
    entries: usize,
}

impl SetupMarker {
    /// The marker at `path`, for a folder that is to hold `tree`. None without `setupInputs`.
    pub(super) fn new(
        environment: &Environment,
        trees: &dyn Trees,
        tree: &TreeId,
        path: Utf8PathBuf,
    ) -> Result<Option<Self>> {
        let settings = &environment.settings;
        let Some(inputs) = settings
            .setup_inputs
            .as_ref()
            .filter(|_| !settings.setup.is_empty())
            .map(PathSet::new)
        else {
            return Ok(None);
        };
        let files = trees.listing(tree)?;
        let files: Vec<_> = files
            .iter()
            .filter(|file| inputs.contains(&file.path))
            .map(|file| (&file.path, file.after.as_ref().map(|it| &it.id)))
            .collect();
        let key = serde_json::json!([settings.setup, files, environment.conditions()]);
        Ok(Some(Self {
            path,
            key: sha256(key.to_string()),
        }))
    }

    /// Whether `setup` ran last on these inputs.
    pub(super) fn fits(&self) -> Result<bool> {
        Ok(self.read()?.is_some())
    }

    /// The same, and all that it made is still there.
    pub(super) fn holds(&self) -> Result<bool> {
        Ok(self
            .read()?
            .is_some_and(|it| entries_of(&it.outputs) >= it.entries))
    }

    fn read(&self) -> Result<Option<Written>> {
        Ok(files::read_json::<Versioned<Written>>(&self.path)?
            .map(|it| it.value)
            .filter(|it| it.key == self.key))
    }

    pub(super) fn forget(&self) -> Result<()> {
        Ok(file::remove(&self.path)?)
    }

    pub(super) fn write(&self, outputs: Vec<Utf8PathBuf>) -> std::io::Result<()> {
        files::put_json(
            &self.path,
            &Versioned::new(Written {
                key: self.key.clone(),
                entries: entries_of(&outputs),
                outputs,
            }),
        )
    }
}

fn entries_of(tops: &[Utf8PathBuf]) -> usize {
    let kind =
        |top: &Utf8PathBuf| Some((PathBuf::from(top), top.symlink_metadata().ok()?.is_dir()));
    let (mut pending, mut entries) = (Vec::from_iter(tops.iter().filter_map(kind)), 0);
    while let Some((path, is_folder)) = pending.pop() {
        entries += 1;
        let inside = is_folder
            .then(|| path.read_dir().ok())
            .flatten()
            .into_iter()
            .flatten()
            .flatten();
        pending.extend(
            inside.map(|entry| (entry.path(), entry.file_type().is_ok_and(|it| it.is_dir()))),
        );
    }
    entries
}
