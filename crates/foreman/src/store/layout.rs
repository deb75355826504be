//! Where everything is under `.supervisor/`.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::files::put;
use crate::config::GoalId;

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

    /// Holds all that any project's implementers may not see.
    pub(crate) fn hidden_folder(&self) -> Utf8PathBuf {
        self.shared("held-out")
    }

    /// The same places, for a tester's prompts and logs and for the runs of held-out tests.
    pub(crate) fn hidden(&self) -> Self {
        let own = self.state.strip_prefix(self.root.join(FOLDER));
        Self {
            root: self.root.clone(),
            state: self.hidden_folder().join(own.unwrap_or("".into())),
        }
    }

    /// A tester's held-out files.
    pub(crate) fn held_out(&self, goal: &GoalId) -> Utf8PathBuf {
        self.hidden().state.join("tests").join(goal.as_str())
    }

    /// The tester's visible change, as it was written.
    pub(crate) fn tests_diff(&self, goal: &GoalId) -> Utf8PathBuf {
        self.prompts(goal).join("tests.diff")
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

    /// The start of the diff of the work that was judged last.
    pub(crate) fn diff(&self, goal: &GoalId) -> Utf8PathBuf {
        self.evidence(goal.as_str()).join("change.diff")
    }

    pub(crate) fn logs(&self, goal: &GoalId) -> Utf8PathBuf {
        self.state.join("logs").join(goal.as_str())
    }

    /// What the goal's turns and checks have written, less the checks before its work.
    pub(crate) fn output_of(&self, goal: &GoalId) -> Vec<Utf8PathBuf> {
        let checks = entries(self.evidence(goal.as_str()))
            .filter(|folder| folder.file_name() != Some("before"));
        Vec::from_iter(entries(self.logs(goal)).chain(checks.flat_map(entries)))
    }

    pub(crate) fn prompts(&self, goal: &GoalId) -> Utf8PathBuf {
        self.state.join("prompts").join(goal.as_str())
    }
}

/// Nothing, if `folder` cannot be read.
pub(super) fn entries(folder: Utf8PathBuf) -> impl Iterator<Item = Utf8PathBuf> {
    let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
    entries.map(|entry| entry.into_path())
}
