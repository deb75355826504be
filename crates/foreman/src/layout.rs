//! Where everything is under `.supervisor/`.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use crate::config::{GoalId, Version};

pub(crate) const FOLDER: &str = ".supervisor";

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(crate) root: Utf8PathBuf,
    /// One project's state: `.supervisor/` itself, or a plan's folder under `projects/`.
    pub(crate) state: Utf8PathBuf,
}

impl Layout {
    pub(crate) fn new(root: &Utf8Path, project: Option<&str>) -> Self {
        let shared = root.join(FOLDER);
        let state = project.map_or(shared.clone(), |name| shared.join("projects").join(name));
        Self {
            root: root.to_owned(),
            state,
        }
    }

    /// Tells this root from others of the same name.
    pub(crate) fn root_hash(&self) -> String {
        waypost_core::text::sha256(self.root.as_str())[..12].to_owned()
    }

    /// A file that all projects of the root share.
    pub(crate) fn shared(&self, name: &str) -> Utf8PathBuf {
        self.root.join(FOLDER).join(name)
    }

    /// Makes the folders, and keeps all but the user's two files out of git.
    pub(crate) fn create(&self) -> io::Result<()> {
        fs_err::create_dir_all(&self.state)?;
        let ignore = self.shared(".gitignore");
        if ignore.exists() {
            return Ok(());
        }
        put(&ignore, "*\n!/project.json\n!/goals.json\n")
    }

    pub(crate) fn run(&self) -> Utf8PathBuf {
        self.state.join("run")
    }

    pub(crate) fn report(&self) -> Utf8PathBuf {
        self.run().join("report.html")
    }

    pub(crate) fn evidence(&self, folder: &str) -> Utf8PathBuf {
        self.run().join("evidence").join(folder)
    }

    pub(crate) fn logs(&self, goal: &GoalId) -> Utf8PathBuf {
        self.state.join("logs").join(goal.as_str())
    }

    pub(crate) fn prompts(&self, goal: &GoalId) -> Utf8PathBuf {
        self.state.join("prompts").join(goal.as_str())
    }
}

/// A stored value, with the version of its format beside its own fields.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Versioned<T> {
    schema_version: Version,
    #[serde(flatten)]
    pub(crate) value: T,
}

impl<T> Versioned<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            schema_version: Version,
            value,
        }
    }
}

/// Replaces one of the foreman's own small files in one step. It is not synced: a kill cannot
/// tear it, and after a power cut git's own state is no better.
pub(crate) fn put(path: &Utf8Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    fs_err::create_dir_all(path.parent().unwrap_or(path))?;
    let partial = format!("{path}.partial");
    fs_err::write(&partial, contents)?;
    fs_err::rename(partial, path)
}

pub(crate) fn put_json(path: &Utf8Path, value: &impl serde::Serialize) -> io::Result<()> {
    put(path, serde_json::to_string_pretty(value)? + "\n")
}

pub(crate) fn read_json<T: serde::de::DeserializeOwned>(
    path: &Utf8Path,
) -> crate::Result<Option<T>> {
    match fs_err::read_to_string(path) {
        Ok(text) => crate::config::parse(path, &text)
            .map(Some)
            .map_err(crate::Error::unusable),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}
