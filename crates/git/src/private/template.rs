use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::OnceLock;

use camino::{Utf8Path, Utf8PathBuf};
use fs_err::os::unix::fs::OpenOptionsExt;
use waypost_core::file;
use waypost_process::Launcher;
use waypost_process::confine::{Access, Confinement};

use super::config::{Config, Pushes};
use super::folder::{OwnFolder, children, copy_all, free_name, remove_links};
use super::hooks::Hooks;
use super::repo::{CLEAN_INDEX, PrivateRepo};
use crate::locks::locks_under;
use crate::refs::full;
use crate::repo::for_git;
use crate::{CommitId, Repo, Result, TreeId};

/// In a git folder that waypost made, and written last.
const MARKER: &str = "waypost";
/// What else of the user's git folder decides how files are read, keys of git-crypt and
/// transcrypt included.
const COPIED: [&str; 5] = [
    "info/exclude",
    "info/attributes",
    "shallow",
    "git-crypt",
    "crypt",
];

/// What a private repository takes from the user's, and the objects that all of them have made.
#[derive(Debug)]
pub struct Template {
    pub(super) user: Repo,
    store: Repo,
    objects: Utf8PathBuf,
    config: Config,
    hooks: Hooks,
    /// The hooks that are really tracked files, by name, each with its path in the work tree.
    hooks_in_tree: HashMap<String, Utf8PathBuf>,
    /// As `packed-refs` holds them. The stash is not among them.
    refs: Vec<u8>,
    sandbox: OnceLock<Confinement>,
}

/// What a private repository has checked out.
#[derive(Clone, Copy, Debug)]
pub struct Start<'a> {
    pub commit: &'a CommitId,
    /// `None` detaches HEAD.
    pub branch: Option<&'a str>,
    pub pushes: Pushes,
}

impl Template {
    /// Reads `user`. New objects are kept in the folder `objects`, which is made when needed.
    pub fn of(user: &Repo, objects: &Utf8Path) -> Result<Self> {
        let config = Config::of(user)?;
        let hooks = Hooks::of(user, &config)?;
        let refs = user.git("for-each-ref refs/heads refs/tags refs/remotes refs/notes");
        Ok(Self {
            store: Repo {
                objects: Some(objects.to_owned()),
                ..user.clone()
            },
            objects: objects.to_owned(),
            hooks_in_tree: hooks.tracked(user)?,
            hooks,
            refs: refs.arg("--format=%(objectname) %(refname)").bytes()?,
            user: user.clone(),
            config,
            sandbox: OnceLock::new(),
        })
    }

    /// One with a store of its own in `objects`. That borrows from this one's, and not the other way.
    pub fn over(&self, objects: &Utf8Path) -> Result<Self> {
        let user = Repo {
            written_trees: Default::default(),
            ..self.user.clone()
        };
        borrow(objects, &self.objects)?;
        Self::of(&user, objects)
    }

    /// From now on git is held to `sandbox` in every private repository. It obeys the settings that
    /// it finds there, and those can name any command.
    pub fn confine(&self, sandbox: Confinement) -> io::Result<()> {
        let large_files = self.config.lfs_storage(&self.user);
        if self.config.get("filter.lfs.clean").is_some() {
            fs_err::create_dir_all(&large_files)?;
        }
        self.sandbox
            .get_or_init(|| sandbox.offline(false).with(Access::Write, [large_files]));
        Ok(())
    }

    /// Makes the store, or points it at where the user's repository is now.
    pub fn open_store(&self) -> io::Result<()> {
        borrow(&self.objects, &self.user.common_dir.join("objects"))
    }

    /// Whether the store at `objects` borrows from `user`, or from a repository that is gone.
    pub fn may_take_over(user: &Repo, objects: &Utf8Path) -> bool {
        fs_err::read_to_string(objects.join("info/alternates")).is_ok_and(|lender| {
            let lender = Utf8Path::new(lender.trim_end());
            !lender.exists() || lender == user.common_dir.join("objects")
        })
    }

    /// The user's repository, but that it also has the store's objects and writes new ones there.
    pub fn store(&self) -> &Repo {
        &self.store
    }

    /// Gives the user's repository the objects of `commit` that it lacks. It has those of `known`.
    pub fn deliver(&self, commit: &CommitId, known: &CommitId) -> Result<()> {
        let pack = self
            .store
            .git("pack-objects --quiet --revs --local --stdout --window=0");
        let pack = pack.input(format!("{commit}\n^{known}\n")).bytes()?;
        self.user.git("unpack-objects -q").input(pack).run()
    }

    /// Whether the user's settings could have a commit run a hook.
    pub fn has_commit_hooks(&self) -> bool {
        matches!(self.hooks, Hooks::InWorkTree(_))
            || self.hooks.run_at_commit(&self.user.top)
            || self.config.has_section("hook")
    }

    /// The user's `core.hooksPath`, if `top` lacks that folder, or the commit hooks that they have in it.
    pub fn hooks_missing_in(&self, top: &Utf8Path) -> Option<&Utf8Path> {
        let Hooks::InWorkTree(path) = &self.hooks else {
            return None;
        };
        let has_hooks = |top| self.hooks.run_at_commit(top);
        (!top.join(path).is_dir() || has_hooks(&self.user.top) && !has_hooks(top)).then_some(path)
    }

    /// Makes `folder` a new repository at `start` whose index and files are `tree`. Of what was
    /// there, only ignored files stay, and cargo's `target/`.
    pub fn check_out(
        &self,
        folder: &OwnFolder,
        start: Start<'_>,
        tree: &TreeId,
    ) -> Result<PrivateRepo> {
        folder.unlocking(|| {
            let repo = self.renew(folder, start)?;
            repo.reset_files(tree).map(|()| repo)
        })
    }

    /// Makes `folder` a new repository at `start`, with no index yet. No file changes.
    pub fn renew(&self, folder: &OwnFolder, start: Start<'_>) -> Result<PrivateRepo> {
        let repo = self.repo_in(folder);
        if self.is_whole(folder) {
            remove_links(&repo.git_dir)?;
            repo.hand_in_objects()?;
            let stays =
                |path: &Utf8PathBuf| path.ends_with("modules") || path.ends_with(CLEAN_INDEX);
            let mut others = children(&repo.git_dir).filter(|path| !stays(path));
            others.try_for_each(|path| file::remove(&path))?;
            locks_under(&repo.git_dir)
                .iter()
                .try_for_each(|lock| file::remove(lock))?;
        } else {
            file::remove(&repo.git_dir)?;
        }
        self.create(&repo.git_dir, start)?;
        Ok(repo)
    }

    /// Points `branch` in `repo` at `commit`, and `origin/<branch>` and its like too. Then a
    /// comparison with any of them shows the work and nothing else.
    pub fn show_base(&self, repo: &PrivateRepo, branch: &str, commit: &CommitId) -> io::Result<()> {
        let refs = String::from_utf8_lossy(&self.refs);
        let names = refs
            .lines()
            .filter_map(|line| Some(line.split_once(' ')?.1));
        let is_tracking = |name: &&str| {
            let tracked = name
                .strip_prefix("refs/remotes/")
                .and_then(|it| it.split_once('/'));
            tracked.is_some_and(|(_, tracked)| tracked == branch)
        };
        let local = full(branch);
        let mut names = names.filter(is_tracking).chain([local.as_str()]);
        names.try_for_each(|name| write_ref(&repo.git_dir, name, commit))
    }

    /// The repository in `folder` as it was left, but with the user's settings and hooks again.
    /// Nothing may be running there. `None` if its git folder is gone or replaced.
    pub fn reopen(&self, folder: &OwnFolder) -> Result<Option<PrivateRepo>> {
        if !self.is_whole(folder) {
            return Ok(None);
        }
        let repo = self.repo_in(folder);
        remove_links(&repo.git_dir)?;
        self.furnish(&repo.git_dir, Pushes::Nowhere)?;
        repo.hand_in_objects()?;
        locks_under(&repo.git_dir)
            .iter()
            .try_for_each(|lock| file::remove(lock))?;
        Ok(Some(repo))
    }

    /// Gives `folder` a new git folder at `start`. Its files stay, and so does an earlier git
    /// folder, beside it.
    pub fn rebuild(&self, folder: &OwnFolder, start: Start<'_>) -> Result<PrivateRepo> {
        let repo = self.repo_in(folder);
        if repo.git_dir.symlink_metadata().is_ok() {
            fs_err::rename(&repo.git_dir, free_name(folder.path(), "lost-git"))?;
        }
        self.create(&repo.git_dir, start)?;
        repo.git("read-tree HEAD").run()?;
        Ok(repo)
    }

    /// The repository in `folder`, unchecked.
    pub fn repo_in(&self, folder: &OwnFolder) -> PrivateRepo {
        self.repo_launched_by(folder, &self.user.launcher)
    }

    /// [`Self::repo_in`], with git started by `launcher`.
    pub fn repo_launched_by(&self, folder: &OwnFolder, launcher: &Launcher) -> PrivateRepo {
        let sandbox = launcher.confinement().or(self.sandbox.get()).cloned();
        let launcher = launcher.clone().confined(sandbox).writing(folder.path());
        let git_dir = folder.path().join(".git");
        let repo = Repo {
            top: folder.path().to_owned(),
            common_dir: git_dir.clone(),
            git_dir,
            launcher: for_git(&launcher),
            is_pinned: true,
            objects: None,
            written_trees: self.user.written_trees.clone(),
            sandbox: None,
        };
        PrivateRepo::new(repo, &self.objects)
    }

    fn is_whole(&self, folder: &OwnFolder) -> bool {
        let git_dir = folder.path().join(".git");
        !git_dir.is_symlink() && git_dir.join(MARKER).is_file()
    }

    /// Writes the files of `git init` directly, which saves a process for each check.
    pub(super) fn create(&self, git_dir: &Utf8Path, start: Start<'_>) -> io::Result<()> {
        fs_err::create_dir_all(git_dir.join("refs/heads"))?;
        fs_err::write(git_dir.join("packed-refs"), &self.refs)?;
        let head = match start.branch {
            Some(branch) => {
                write_ref(git_dir, &full(branch), start.commit)?;
                format!("ref: refs/heads/{branch}\n")
            }
            None => format!("{}\n", start.commit),
        };
        fs_err::write(git_dir.join("HEAD"), head)?;
        self.furnish(git_dir, start.pushes)?;
        fs_err::write(git_dir.join(MARKER), "")
    }

    fn furnish(&self, git_dir: &Utf8Path, pushes: Pushes) -> io::Result<()> {
        for name in ["config", "commondir", "info"].iter().chain(&COPIED) {
            file::remove(&git_dir.join(name))?;
        }
        for name in COPIED {
            copy_all(&self.user.common_dir.join(name), &git_dir.join(name))?;
        }
        let hooks = git_dir.join("hooks");
        self.hooks.install(&hooks, &self.hooks_in_tree)?;
        let hooks = matches!(self.hooks, Hooks::Elsewhere(_)).then_some(&*hooks);
        // The user's settings may hold a password.
        let mut options = fs_err::OpenOptions::new();
        let mut config = options
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(git_dir.join("config"))?;
        config.write_all(self.config.text(&self.user, hooks, pushes).as_bytes())?;
        borrow(&git_dir.join("objects"), &self.objects)
    }
}

pub(super) fn write_ref(git_dir: &Utf8Path, name: &str, commit: &CommitId) -> io::Result<()> {
    let path = git_dir.join(name);
    fs_err::create_dir_all(path.parent().unwrap_or(git_dir))?;
    fs_err::write(path, format!("{commit}\n"))
}

/// Lets the folder `objects` read those in `lender`.
fn borrow(objects: &Utf8Path, lender: &Utf8Path) -> io::Result<()> {
    let (alternates, line) = (objects.join("info/alternates"), format!("{lender}\n"));
    if fs_err::read_to_string(&alternates).is_ok_and(|old| old == line) {
        return Ok(());
    }
    fs_err::create_dir_all(objects.join("info"))?;
    fs_err::write(alternates, line)
}
