//! Runs a phase's commands on another tree, in a temporary folder with a git folder of its own.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::Duration;

use camino::Utf8Path;
use waypost_git::private::{OwnFolder, Pushes, Start, Template};
use waypost_git::{CommitId, Difference, Entry, Repo};
use waypost_process::{Launcher, Tag};
use waypost_verify::check::{CheckJob, CheckResults, CheckRunner, Lines, Origin, Shell};
use waypost_verify::error::Result;

use super::ignored::IgnoredFiles;
use crate::phases::work_tree::real;

/// The variables that commonly hold a path into the checkout.
const PATH_VARIABLES: [&str; 7] = [
    "PATH",
    "VIRTUAL_ENV",
    "UV_PROJECT_ENVIRONMENT",
    "CONDA_PREFIX",
    "PYTHONPATH",
    "NODE_PATH",
    "LD_LIBRARY_PATH",
];

/// Gives every job a new folder, so that no job sees what another one built or cached.
pub(super) struct TemporaryCheckout<'a> {
    pub(super) repo: &'a Repo,
    pub(super) head: &'a CommitId,
    pub(super) ignored: &'a IgnoredFiles<'a>,
    pub(super) launcher: &'a Launcher,
    pub(super) evidence_root: &'a Utf8Path,
    pub(super) timeout: Duration,
}

impl CheckRunner for TemporaryCheckout<'_> {
    fn run_once(&mut self, job: &CheckJob<'_>) -> Result<CheckResults> {
        let temporary = camino_tempfile::Builder::new()
            .prefix("waypost-")
            .tempdir()?;
        // `.env` may hold passwords.
        fs::set_permissions(temporary.path(), Permissions::from_mode(0o700))?;
        let folder = real(temporary.path());
        self.fill(&folder, job)?;
        let shell = Shell {
            top: &folder.join(&self.ignored.top),
            launcher: &self.launcher_in(&folder),
            evidence_root: self.evidence_root,
            timeout: Some(self.timeout),
            junit: &[],
            is_clean_checkout: true,
        };
        // A line may name the user's checkout by its full path.
        let texts = job.lines.iter();
        let texts = Vec::from_iter(texts.map(|it| self.ignored.redirect(it.text, &folder)));
        let lines = &Lines::default().and(Origin::Other, &texts);
        let mut results = shell.run(&CheckJob { lines, ..*job }, &|_| {}, || Ok(()))?;
        for (result, line) in results.lines.iter_mut().zip(job.lines.iter()) {
            line.text.clone_into(&mut result.run.command);
        }
        Ok(results)
    }
}

impl TemporaryCheckout<'_> {
    fn fill(&self, folder: &Utf8Path, job: &CheckJob<'_>) -> Result<()> {
        let top = folder.join(&self.ignored.top);
        let own = OwnFolder::claim(&top)?.ok_or(io::Error::from(io::ErrorKind::AlreadyExists))?;
        let template = Template::of(self.repo, &folder.join("objects"))?;
        template.open_store()?;

        // Submodules are copied as they are on disk, with their uncommitted work.
        let listing = self.repo.listing(job.tree.oid())?;
        let submodules = listing.iter().filter(|it| it.is_submodule());
        let submodules: Vec<_> = submodules.map(Difference::reversed).collect();
        let tree = template.store().tree_with(job.tree, &submodules)?;
        let start = Start {
            commit: self.head,
            branch: None,
            pushes: Pushes::Nowhere,
        };
        template.check_out(&own, start, &tree)?;

        let links = listing.iter();
        for link in links.filter(|it| it.after.as_ref().is_some_and(Entry::is_link)) {
            let link = top.join(&link.path);
            if link.read_link().is_ok_and(|target| target.is_absolute()) {
                let target = self.ignored.link_target(link.as_std_path(), folder)?;
                fs::remove_file(&link)?;
                symlink(target, link)?;
            }
        }
        Ok(self.ignored.copy_into(folder)?)
    }

    fn launcher_in(&self, folder: &Utf8Path) -> Launcher {
        // Everything with the job's tag is ended after it, so the tag must be the job's alone.
        let name = folder.file_name().unwrap_or_default();
        let tag = Tag::of(self.launcher).map_or_else(|| Tag::new(name), |it| it.part(name));
        // In a shared build folder, the old tests would replace the user's build.
        let target = folder.join(self.ignored.cargo_target());
        let mut launcher = tag
            .put_on(self.launcher.clone())
            .with_var("CARGO_TARGET_DIR", &target)
            .with_var("CARGO_BUILD_BUILD_DIR", &target)
            .with_var("PYTHONDONTWRITEBYTECODE", "1");
        for name in PATH_VARIABLES {
            if let Some(value) = self.launcher.var(name) {
                launcher = launcher.with_var(name, self.ignored.redirect(value, folder));
            }
        }
        launcher
    }
}
