//! Projects on disk, through the public interface.

#![allow(
    clippy::unwrap_used,
    reason = "a test's helpers fail the test by panicking"
)]

mod context;
mod family;
mod lint;
mod listing;
mod writing;

use camino::Utf8PathBuf;
use camino_tempfile::Utf8TempDir;
use waypost_core::{Clock, Date};
use waypost_project::Workspace;

const CONTEXT: &str =
    "context_version: 1\nsummary: s\nread_when: r\nas_of: 2027-03-01\nkeep: keep\naudience: a\n";

/// A root of projects on 2027-03-05. Paths are from that root.
struct Root(Utf8TempDir);

impl Root {
    fn new() -> Self {
        Self(camino_tempfile::tempdir().unwrap())
    }

    /// A root with a `PROJECT.md` in each folder, holding these header lines.
    fn with(projects: &[(&str, &str)]) -> Self {
        let root = Self::new();
        for (dir, header) in projects {
            root.write(
                &format!("{dir}/PROJECT.md"),
                format!("---\n{header}\n---\n"),
            );
        }
        root
    }

    fn path(&self, path: &str) -> Utf8PathBuf {
        waypost_core::file::absolute(&self.0.path().join("projects"), path)
    }

    fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> Utf8PathBuf {
        let path = self.path(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    fn workspace(&self) -> Workspace {
        Workspace::new(self.path(""), Clock::system().on(day("2027-03-05")))
    }

    /// `value` as JSON, in which the root reads `/`.
    fn json(&self, value: impl serde::Serialize) -> serde_json::Value {
        let text = serde_json::to_string(&value).unwrap();
        let root = self.path("");
        serde_json::from_str(
            &text
                .replace(&format!("{root}/"), "/")
                .replace(root.as_str(), "/"),
        )
        .unwrap()
    }
}

fn day(text: &str) -> Date {
    text.parse().unwrap()
}
