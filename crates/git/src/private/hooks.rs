//! The user's hooks, for a private repository. It gets copies, since whatever installs a hook
//! there would otherwise replace the user's.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::PermissionsExt;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use waypost_core::file;

use super::config::Config;
use super::folder::{children, copy_all};
use crate::{Repo, Result};

const AT_COMMIT: [&str; 4] = [
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
];

#[derive(Debug)]
pub(super) enum Hooks {
    /// In the repository's own `hooks/`.
    Usual(Utf8PathBuf),
    /// `core.hooksPath` names this folder of whichever work tree git runs in.
    InWorkTree(Utf8PathBuf),
    /// It names this folder outside the work tree.
    Elsewhere(Utf8PathBuf),
}

impl Hooks {
    pub(super) fn of(repo: &Repo, config: &Config) -> Result<Self> {
        let Some(path) = config.get("core.hookspath").map(Utf8Path::new) else {
            return Ok(Self::Usual(repo.common_dir.join("hooks")));
        };
        let stays_inside = |part| match part {
            Utf8Component::Normal(name) => name != ".git" && !name.starts_with('~'),
            part => part == Utf8Component::CurDir,
        };
        if path.components().all(stays_inside) {
            return Ok(Self::InWorkTree(path.to_owned()));
        }
        let git = repo.git("rev-parse --path-format=absolute --git-path hooks");
        Ok(Self::Elsewhere(git.with_hooks().text()?.into()))
    }

    /// Whether a commit in the work tree at `top` would run one.
    pub(super) fn run_at_commit(&self, top: &Utf8Path) -> bool {
        let (Self::Usual(folder) | Self::InWorkTree(folder) | Self::Elsewhere(folder)) = self;
        AT_COMMIT
            .iter()
            .any(|name| is_program(&top.join(folder).join(name)))
    }

    /// Those that are, or link to, a file that `repo` tracks: each name, and that file's path.
    pub(super) fn tracked(&self, repo: &Repo) -> Result<HashMap<String, Utf8PathBuf>> {
        let (Self::Usual(folder) | Self::Elsewhere(folder)) = self else {
            return Ok(HashMap::new());
        };
        let top = repo.top.canonicalize_utf8()?;
        let in_work_tree = |hook: Utf8PathBuf| {
            let path = hook
                .canonicalize_utf8()
                .ok()?
                .strip_prefix(&top)
                .ok()?
                .to_owned();
            Some((hook.file_name()?.to_owned(), path)).filter(|(_, path)| !path.starts_with(".git"))
        };
        let mut found: HashMap<_, _> = children(folder).filter_map(in_work_tree).collect();
        if !found.is_empty() {
            let git = repo.git("ls-files -z --").var("GIT_LITERAL_PATHSPECS", "1");
            let tracked = git.args(found.values()).text()?;
            found.retain(|_, path| tracked.split('\0').any(|it| it == path));
        }
        Ok(found)
    }

    /// Makes `target`, which is `.git/hooks` of a work tree, hold these hooks and no others.
    pub(super) fn install(
        &self,
        target: &Utf8Path,
        tracked: &HashMap<String, Utf8PathBuf>,
    ) -> io::Result<()> {
        file::remove(target)?;
        fs_err::create_dir(target)?;
        let (Self::Usual(folder) | Self::Elsewhere(folder)) = self else {
            return Ok(());
        };
        let is_elsewhere = matches!(self, Self::Elsewhere(_));
        for hook in children(folder).filter(|path| path.extension() != Some("sample")) {
            let name = hook.file_name().unwrap_or_default();
            let copy = target.join(name);
            // Such a hook may look for its helpers beside its real file.
            let must_run_in_place =
                (is_elsewhere || hook.is_symlink()) && hook.extension().is_none();
            if let Some(path) = tracked.get(name) {
                // One that finds the project from its own path must not find the user's checkout.
                fs_err::os::unix::fs::symlink(Utf8Path::new("../..").join(path), &copy)?;
            } else if must_run_in_place && is_program(&hook) && !is_of_lfs(&hook) {
                let quoted = hook.as_str().replace('\'', r"'\''");
                fs_err::write(&copy, format!("#!/bin/sh\nexec '{quoted}' \"$@\"\n"))?;
                fs_err::set_permissions(&copy, PermissionsExt::from_mode(0o755))?;
            } else if !is_elsewhere || is_program(&hook) {
                copy_all(&hook, &copy)?;
            }
        }
        Ok(())
    }
}

fn is_program(path: &Utf8Path) -> bool {
    path.metadata()
        .is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
}

/// `git lfs install` fails on a hook that is not word for word its own.
fn is_of_lfs(hook: &Utf8Path) -> bool {
    let call = format!("git lfs {} \"$@\"", hook.file_name().unwrap_or_default());
    file::read(hook).is_ok_and(|text| text.lines().count() <= 3 && text.contains(&call))
}
