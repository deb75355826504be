use camino::{Utf8Path, Utf8PathBuf};
use waypost_process::Launcher;
use waypost_process::confine::Confinement;

use crate::Result;
use crate::command::Git;
use crate::index::WrittenTrees;
use crate::top::{refuse_damage, top_of};

/// What `git rev-parse --local-env-vars` names as pointing at one repository. A hook's children
/// inherit them, and they beat the working directory.
const REPOSITORY_VARS: [&str; 13] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// `launcher` without the variables that would point a child's git at another repository than
/// the one it runs in.
pub fn without_repository_vars(launcher: Launcher) -> Launcher {
    launcher.without_vars(REPOSITORY_VARS)
}

/// One work tree of a repository. Paths are relative to its top, with `/` between folders.
#[derive(Clone, Debug)]
pub struct Repo {
    pub(crate) top: Utf8PathBuf,
    /// This work tree's own index and HEAD are here.
    pub(crate) git_dir: Utf8PathBuf,
    /// What all work trees share is here.
    pub(crate) common_dir: Utf8PathBuf,
    pub(crate) launcher: Launcher,
    /// git is told where the files are, so that no `core.worktree` can point it elsewhere.
    pub(crate) is_pinned: bool,
    /// Where new objects go, if not into the repository.
    pub(crate) objects: Option<Utf8PathBuf>,
    pub(crate) written_trees: WrittenTrees,
    /// What other people's code is held to. A hook may start any code of the work tree.
    pub(crate) sandbox: Option<Confinement>,
}

impl Repo {
    /// The work tree that holds `folder`, if any. Outside one, git need not be installed.
    pub fn discover(folder: &Utf8Path, launcher: &Launcher) -> Result<Option<Self>> {
        match top_of(folder) {
            Some(top) => refuse_damage(top)?,
            None if folder.is_absolute() => return Ok(None),
            None => {}
        }
        Self::open(folder, launcher).map(Some)
    }

    /// Makes `folder` a repository whose first branch is `branch`.
    pub fn init(folder: &Utf8Path, branch: &str, launcher: &Launcher) -> Result<Self> {
        let init = Git::new(&for_git(launcher), folder, "init --quiet --initial-branch");
        init.arg(branch).run()?;
        Self::open(folder, launcher)
    }

    pub(crate) fn open(folder: &Utf8Path, launcher: &Launcher) -> Result<Self> {
        let launcher = for_git(launcher);
        let words = "rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir";
        let places = Git::new(&launcher, folder, words).text()?;
        let mut places = places.lines().map(Utf8PathBuf::from);
        let mut next = || places.next().unwrap_or_default();
        Ok(Self {
            top: next(),
            git_dir: next(),
            common_dir: next(),
            launcher,
            is_pinned: false,
            objects: None,
            written_trees: WrittenTrees::default(),
            sandbox: None,
        })
    }

    /// The same work tree, with git started by another launcher.
    #[must_use]
    pub fn launched_by(&self, launcher: &Launcher) -> Self {
        let launcher = for_git(launcher);
        Self {
            launcher,
            ..self.clone()
        }
    }

    /// The same work tree, with a git that a request to stop does not cut short.
    #[doc(hidden)]
    #[must_use]
    pub fn uncancellable(&self) -> Self {
        self.launched_by(&self.launcher.clone().uncancellable())
    }

    /// The same work tree, where a hook runs in `sandbox` or not at all.
    #[doc(hidden)]
    #[must_use]
    pub fn sandboxed(self, sandbox: Option<Confinement>) -> Self {
        Self { sandbox, ..self }
    }

    /// The git folder that all its work trees share.
    #[doc(hidden)]
    pub fn common_dir(&self) -> &Utf8Path {
        &self.common_dir
    }

    /// The top of the work tree.
    pub fn top(&self) -> &Utf8Path {
        &self.top
    }

    /// git's major and minor version.
    pub fn version(&self) -> Result<(u32, u32)> {
        let text = self.git("version").text()?;
        let mut numbers = text.split([' ', '.']).filter_map(|word| word.parse().ok());
        Ok((numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)))
    }

    /// A configuration value, such as `user.name` or `remote.origin.url`.
    pub fn config(&self, key: &str) -> Result<Option<String>> {
        self.git("config --get --").arg(key).optional()
    }

    /// Sets a configuration value for this repository.
    pub fn set_config(&self, key: &str, value: &str) -> Result<()> {
        self.git("config --local --").args([key, value]).run()
    }

    /// Whether git knows who is committing.
    pub fn has_identity(&self) -> Result<bool> {
        Ok(self.git("var GIT_COMMITTER_IDENT").refusal()?.is_none())
    }

    /// A command that changes this repository, with the user's hooks. No sandbox could hold those
    /// and let git write, so with one they are left out.
    pub(crate) fn git_as_user(&self, words: &'static str) -> Git<'_> {
        match self.sandbox {
            Some(_) => self.git(words),
            None => self.git(words).with_hooks(),
        }
    }

    pub(crate) fn git(&self, words: &'static str) -> Git<'_> {
        let mut git = Git::new(&self.launcher, &self.top, words);
        if let Some(objects) = &self.objects {
            git = git.var("GIT_OBJECT_DIRECTORY", objects);
        }
        match self.is_pinned {
            true => git.pinned_to(&self.git_dir),
            false => git,
        }
    }
}

pub(crate) fn for_git(launcher: &Launcher) -> Launcher {
    without_repository_vars(launcher.clone())
        .with_var("LC_MESSAGES", "C")
        .with_var("GIT_TERMINAL_PROMPT", "0")
        // Reading must not take the lock of an index that someone else is using.
        .with_var("GIT_OPTIONAL_LOCKS", "0")
        // A replacement ref would let one tree pass for another.
        .with_var("GIT_NO_REPLACE_OBJECTS", "1")
}
