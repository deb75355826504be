//! The operations, on real folders.

#![allow(
    clippy::unwrap_used,
    reason = "a test's helpers fail the test by panicking"
)]

mod moving;
mod views;

use camino::Utf8PathBuf;
use camino_tempfile::Utf8TempDir;
use waypost_core::Clock;
use waypost_project::Workspace;

/// A root of projects on 2027-03-05. Paths are from that root.
struct Root(Utf8TempDir);

impl Root {
    fn with(files: &[(&str, &str)]) -> Self {
        let root = Self(camino_tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| root.write(path, text));
        root
    }

    fn path(&self, path: &str) -> Utf8PathBuf {
        waypost_core::file::absolute(&self.0.path().join("projects"), path)
    }

    fn write(&self, path: &str, text: &str) {
        waypost_core::file::replace(&self.path(path), text).unwrap();
    }

    fn read(&self, path: &str) -> String {
        waypost_core::file::read(&self.path(path)).unwrap()
    }

    fn workspace(&self) -> Workspace {
        Workspace::new(
            self.path(""),
            Clock::system().on("2027-03-05".parse().unwrap()),
        )
    }
}
