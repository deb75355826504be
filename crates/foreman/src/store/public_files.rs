//! The files of a plan's state that a reader may be shown, found without reading that state.

use camino::{Utf8Path, Utf8PathBuf};
use waypost_report::EventLog;

use super::layout::Layout;

/// Never names a file that tells of held-out tests.
#[derive(Clone, Debug)]
pub struct PublicFiles(Layout);

impl PublicFiles {
    /// Of the project that is called `name` in `root`.
    pub fn new(root: &Utf8Path, name: &str) -> Self {
        Self(Layout::new(root, Some(name)))
    }

    /// The files and folders of which one changes whenever a goal or the settings do.
    pub fn signs_of_change(&self) -> Vec<Utf8PathBuf> {
        let layout = &self.0;
        let mut paths = Vec::from_iter(super::layout::entries(layout.state.clone()));
        paths.sort();
        paths.push(layout.run().join("events.jsonl"));
        paths.extend(["lock", "project.json"].map(|name| layout.shared(name)));
        paths
    }

    /// Whether a foreman is working on it. One that is killed changes no file.
    pub fn is_at_work(&self) -> bool {
        super::ProjectLock::is_held_for(&self.0)
    }

    /// What has happened.
    pub fn events(&self) -> EventLog {
        EventLog::in_folder(&self.0.run())
    }

    /// The logs of the goal's turns and checks, those of running checks included, in no order.
    pub fn logs(&self, id: &str) -> Vec<Utf8PathBuf> {
        let Ok(id) = id.parse() else {
            return Vec::new();
        };
        let mut logs = self.0.output_of(&id);
        logs.retain(|path| {
            let is_log = path.as_str().trim_end_matches(".partial").ends_with(".log");
            // A link could lead to what is held out.
            is_log && path.symlink_metadata().is_ok_and(|it| it.is_file())
        });
        logs
    }
}
