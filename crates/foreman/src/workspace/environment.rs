//! What children run with, and keeping those in one folder from reaching into another.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use waypost_agent::AgentRole;
use waypost_core::file;
use waypost_core::text::sha256;
use waypost_process::confine::Access;
use waypost_process::{Job, Launcher, Tag};
use waypost_verify::check::{CheckJob, CheckResults, Origin, Shell};

use crate::config::Settings;
use crate::error::Result;
use crate::sandbox::Sandbox;
use crate::sink::ProgressSink;
use crate::store::{Layout, files};

/// The labels by which a root's children are found again, also by the next process.
#[derive(Clone, Debug)]
pub(crate) struct Tags {
    /// Agents and checks.
    pub(crate) work: Tag,
    pub(crate) git: Tag,
    /// The git that moves the user's checkout, which is given time to finish.
    pub(crate) checkout: Tag,
}

impl Tags {
    pub(crate) fn of(layout: &Layout) -> Self {
        Self::named(&layout.root_hash())
    }

    pub(crate) fn named(name: &str) -> Self {
        let all = Tag::new(name);
        Self {
            work: all.part("work"),
            git: all.part("git"),
            checkout: all.part("checkout"),
        }
    }

    /// The narrower tags of one project, beside which others may be at work.
    pub(crate) fn of_project(&self, name: &str) -> Self {
        let name = &format!("plan-{name}");
        Self {
            work: self.work.part(name),
            git: self.git.part(name),
            checkout: self.checkout.part(name),
        }
    }
}

/// What both kinds of workspace are given.
#[derive(Debug)]
pub(crate) struct Environment {
    pub(crate) layout: Layout,
    pub(crate) settings: Settings,
    /// For agents and checks: it holds no forge token.
    pub(crate) launcher: Launcher,
    pub(crate) tags: Tags,
    pub(crate) sandbox: Option<Sandbox>,
    /// Its folders hold what implementers may not see.
    pub(crate) is_hidden: bool,
    /// On a worker: its drive's [`Self::conditions`]. Its own would differ with every job.
    pub(crate) given_conditions: Option<String>,
}

impl Environment {
    pub(crate) fn new(
        layout: Layout,
        settings: Settings,
        launcher: Launcher,
        tags: Tags,
        sandbox: Option<Sandbox>,
    ) -> Self {
        Self {
            layout,
            settings,
            launcher,
            tags,
            sandbox,
            is_hidden: false,
            given_conditions: None,
        }
    }

    /// The same, for what implementers may not see. `sandbox` does not hide that.
    pub(crate) fn hidden(&self, sandbox: Option<Sandbox>) -> Self {
        Self {
            layout: self.layout.hidden(),
            settings: self.settings.clone(),
            launcher: self.launcher.clone(),
            tags: Tags {
                work: self.tags.work.part("_hidden"),
                ..self.tags.clone()
            },
            sandbox,
            is_hidden: true,
            given_conditions: None,
        }
    }

    /// For checks in the root, which are ended together, under `name`.
    pub(super) fn launcher_in_root(&self, name: &str) -> io::Result<Launcher> {
        Ok(self.tagged_launcher(name)?.writing(&self.layout.root))
    }

    fn tagged_launcher(&self, name: &str) -> io::Result<Launcher> {
        let confinement = self.sandbox.as_ref().map(Sandbox::for_checks).transpose()?;
        Ok(self
            .tags
            .work
            .part(name)
            .put_on(self.launcher.clone().confined(confinement)))
    }

    /// What starts an agent where `for_checks` starts checks.
    pub(crate) fn launcher_for_agent(&self, for_checks: &Launcher, role: AgentRole) -> Launcher {
        let Some(sandbox) = &self.sandbox else {
            return for_checks.clone();
        };
        let launcher = for_checks.clone().reconfined(|it| sandbox.for_agent(it));
        match self.launcher.var("PATH") {
            // The implementer could have put a reviewer of its own into the virtualenv.
            Some(path) if !role.edits() => launcher.with_var("PATH", path),
            _ => launcher,
        }
    }

    /// For checks in a folder that is not the root.
    pub(super) fn launcher_in(
        &self,
        top: &Utf8Path,
        name: &str,
        sink: &ProgressSink<'_>,
    ) -> io::Result<Launcher> {
        // With a shared target folder, one folder passes on another's build.
        let target = top.join("target");
        let launcher = self
            .tagged_launcher(name)?
            .reconfined(|it| it.with(Access::Read, top.parent()))
            .writing(top)
            .with_var("CARGO_TARGET_DIR", &target)
            .with_var("CARGO_BUILD_BUILD_DIR", &target);
        let active = launcher
            .var("VIRTUAL_ENV")
            .map(|active| Utf8Path::new(active).join("bin"));
        let uses_bare_pip = |line: &String| {
            ["pip ", "pip3 ", "python -m pip ", "python3 -m pip "]
                .iter()
                .any(|start| line.starts_with(start))
        };
        let setup = &self.settings.setup;
        if active.is_some() && !setup.is_empty() || setup.iter().any(uses_bare_pip) {
            return sink.timed(
                |it| &mut it.setup,
                || with_own_virtualenv(top, active.as_deref(), &launcher),
            );
        }
        Ok(launcher)
    }

    /// Stands for the sandbox and the variables that children get, but for those that differ from one
    /// shell to the next.
    pub(crate) fn fingerprint(&self) -> String {
        let is_of_the_shell =
            |name: &str| ["_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES"].contains(&name);
        let variables = self
            .launcher
            .vars()
            .filter(|(name, _)| !name.to_str().is_some_and(is_of_the_shell));
        let sandbox = self.settings.sandbox.iter().map(|it| format!("{it:?}"));
        sha256(format!(
            "{:?}{}",
            Vec::from_iter(variables),
            String::from_iter(sandbox)
        ))
    }

    /// Stands for all that `setup` depends on, but its lines and the tree.
    pub(super) fn conditions(&self) -> String {
        let own = || self.copied() + &self.fingerprint();
        self.given_conditions.clone().unwrap_or_else(own)
    }

    /// How long one line may run.
    pub(super) fn line_timeout(&self) -> Duration {
        Duration::from_secs(self.settings.verify_timeout_seconds.get())
    }

    /// Stands for the `copy` files as they are now.
    pub(crate) fn copied(&self) -> String {
        let copies = self
            .settings
            .copy
            .iter()
            .map(|path| self.layout.root.join(path));
        let stamp = |path: Utf8PathBuf| {
            let facts = path.metadata().ok();
            (
                facts.map(|it| (it.len(), it.ctime(), it.ctime_nsec())),
                path,
            )
        };
        let mut stamps = Vec::from_iter(files::at_and_below(copies).map(stamp));
        stamps.sort();
        sha256(format!("{stamps:?}"))
    }

    /// Runs `job` in `top`. `after_setup` is called once that has passed, or was not among the lines.
    pub(super) fn run_in(
        &self,
        top: &Utf8Path,
        launcher: &Launcher,
        job: &CheckJob<'_>,
        sink: &ProgressSink<'_>,
        is_clean_checkout: bool,
        after_setup: &dyn Fn() -> io::Result<()>,
    ) -> Result<CheckResults> {
        let shell = Shell {
            top,
            launcher: &launcher.clone().or_until(&sink.stop),
            evidence_root: &self.layout.evidence(""),
            timeout: Some(self.line_timeout()),
            junit: &self.settings.junit,
            is_clean_checkout,
        };
        let (started, mut setup) = (Instant::now(), None);
        let results = shell.run(job, &|line| sink.activity(line), || {
            setup = Some(started.elapsed());
            after_setup()
        })?;
        if setup.is_none() && !results.setup_failed() {
            after_setup()?;
        }
        if job.lines.iter().any(|line| line.origin == Origin::Setup) {
            sink.count(
                |it| &mut it.setup,
                setup.unwrap_or_else(|| started.elapsed()),
            );
        }
        sink.count(
            |it| &mut it.checks,
            results
                .lines
                .iter()
                .filter(|line| line.origin != Origin::Setup)
                .map(|line| line.took)
                .sum(),
        );
        Ok(results)
    }

    /// Copies the `copy` files into `top`. Never as links, through which an agent would write to
    /// the originals.
    pub(super) fn copy_files_into(&self, top: &Utf8Path) -> io::Result<()> {
        let mut paths: Vec<_> = self
            .settings
            .copy
            .iter()
            .map(|path| (self.layout.root.join(path), top.join(path)))
            .collect();
        while let Some((from, to)) = paths.pop() {
            if !from.exists() {
                continue;
            }
            let folder = to.parent().unwrap_or(top);
            if is_behind_link(top, &to) {
                return Err(io::Error::other(format!(
                    "{to} lies behind a symlink, so nothing is copied there"
                )));
            }
            file::remove(&to)?;
            fs_err::create_dir_all(folder)?;
            if from.is_dir() {
                for entry in from.read_dir_utf8()?.flatten() {
                    paths.push((entry.path().to_owned(), to.join(entry.file_name())));
                }
            } else {
                fs_err::copy(from, to)?;
            }
        }
        Ok(())
    }

    /// Takes the `copy` files out of `top` again.
    pub(super) fn remove_copies_from(&self, top: &Utf8Path) -> io::Result<()> {
        let copies = self.settings.copy.iter().map(|path| top.join(path));
        copies
            .filter(|path| !is_behind_link(top, path))
            .try_for_each(|path| Ok(file::remove(&path)?))
    }
}

fn is_behind_link(top: &Utf8Path, path: &Utf8Path) -> bool {
    let above = path.ancestors().skip(1);
    above
        .take_while(|above| *above != top)
        .any(Utf8Path::is_symlink)
}

/// `setup` would install this folder into the user's virtualenv, whose programs are in `active`,
/// or into their global Python. Either breaks when the folder goes.
fn with_own_virtualenv(
    top: &Utf8Path,
    active: Option<&Utf8Path>,
    launcher: &Launcher,
) -> io::Result<Launcher> {
    let own = top.with_extension("venv");
    let whole = own.join("whole");
    fs_err::create_dir_all(&own)?;
    let launcher = launcher.clone().writing(&own);
    if !whole.exists() {
        let python = active.map_or("python3".into(), |active| active.join("python"));
        let inherit = active.is_none().then_some("--system-site-packages");
        let argv = [python.as_str(), "-m", "venv", "--clear", own.as_str()]
            .into_iter()
            .chain(inherit);
        let ran = launcher
            .capture(&Job::new(argv, top).merge_output())
            .map_err(io::Error::other)?;
        if !ran.ending.is_success() {
            let said = String::from_utf8_lossy(&ran.stdout);
            return Err(io::Error::other(format!(
                "`{python} -m venv` {}: {said}",
                ran.ending
            )));
        }
        files::put(&whole, "")?;
    }
    let others = launcher.var("PATH").unwrap_or_default().split(':');
    let others = others.filter(|entry| Some(Utf8Path::new(entry)) != active);
    let path = others.fold(own.join("bin").into_string(), |path, entry| {
        path + ":" + entry
    });
    Ok(launcher
        .clone()
        .with_var("VIRTUAL_ENV", &own)
        .with_var("PATH", path))
}
