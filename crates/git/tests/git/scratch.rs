//! A repository with one commit, in a folder that is also its HOME.

use camino::{Utf8Path, Utf8PathBuf};
use camino_tempfile::Utf8TempDir;
use waypost_git::Repo;
use waypost_process::{Job, Launcher};

pub(crate) struct Scratch {
    pub(crate) top: Utf8PathBuf,
    pub(crate) launcher: Launcher,
    _cleanup: Utf8TempDir,
}

impl Scratch {
    /// The repository is `user/`, with the file `a`. `init` holds further options of `git init`.
    pub(crate) fn new(init: &str) -> Self {
        let cleanup = camino_tempfile::tempdir().unwrap();
        let top = cleanup.path().canonicalize_utf8().unwrap();
        let path = std::env::vars_os().filter(|(name, _)| name == "PATH");
        let launcher = Launcher::new(path, Default::default())
            .with_var("HOME", &top)
            .with_var("GIT_CONFIG_NOSYSTEM", "1");
        let scratch = Self {
            top,
            launcher,
            _cleanup: cleanup,
        };
        scratch.sh(
            ".",
            &format!(
                "git config --global user.name Ada; git config --global user.email ada@example.test
                git config --global protocol.file.allow always
                git init -q -b main {init} user; cd user; echo a > a; git add a; git commit -qm Start"
            ),
        );
        scratch
    }

    pub(crate) fn repo(&self, folder: &str) -> Repo {
        let found = Repo::discover(&self.top.join(folder), &self.launcher);
        found.unwrap().unwrap()
    }

    /// Runs `script` in `folder`, where every command must succeed, and returns its output.
    #[track_caller]
    pub(crate) fn sh(&self, folder: impl AsRef<Utf8Path>, script: &str) -> String {
        let job = Job::new(["sh", "-ec", script], self.top.join(folder));
        let ran = self.launcher.capture(&job).unwrap();
        let said = String::from_utf8_lossy(&ran.stderr);
        assert!(ran.ending.is_success(), "{script}: {said}");
        String::from_utf8_lossy(&ran.stdout).trim_end().to_owned()
    }
}
