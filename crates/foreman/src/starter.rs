//! The first files and the first commit.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde_json::json;
use waypost_agent::installed_presets;
use waypost_core::file;
use waypost_git::Repo;
use waypost_process::Launcher;
use waypost_verify::change::cache_of;
use waypost_verify::{PathSet, toolchain};

use crate::config::{AgentSettings, Preset, Program, Settings};
use crate::error::{Error, Result};
use crate::store::Layout;

/// What [`init`] found and wrote.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Initialized {
    /// The files that it wrote.
    pub written: Vec<Utf8PathBuf>,
    /// The files that were there already, and are untouched.
    pub kept: Vec<Utf8PathBuf>,
    /// The presets whose programs are installed.
    pub installed: Vec<Preset>,
    /// The `setup` lines that the project seems to need.
    pub setup: Vec<String>,
    /// Its test commands.
    pub verify: Vec<String>,
}

/// What [`bootstrap`] had to make.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Bootstrapped {
    /// The base branch.
    pub base_branch: String,
    /// Whether there was no repository.
    pub made_repository: bool,
    /// Whether there was no base branch.
    pub made_branch: bool,
    /// The files in the first commit, if there was none.
    pub committed: Option<Vec<String>>,
}

impl Settings {
    /// The defaults, with the `setup` and `verify` that the files in `root` suggest.
    pub fn detect(root: &Utf8Path, implementer: AgentSettings) -> Self {
        let mut settings = Self::new(implementer);
        let toolchains = toolchain::detect(root);
        if toolchains
            .iter()
            .all(|it| it.setup.is_empty() || !it.setup_inputs.is_empty())
        {
            let installers = toolchains.iter().filter(|it| !it.setup.is_empty());
            settings.setup_inputs =
                Some(installers.flat_map(|it| it.setup_inputs.clone()).collect())
                    .filter(|all: &Vec<_>| !all.is_empty());
        }
        for found in toolchains {
            // Each working copy installs into a virtualenv of its own, which starts without a runner.
            let needs_pytest = found.package_manager == "pip"
                && found
                    .test
                    .as_ref()
                    .is_some_and(|test| test.contains("pytest"));
            settings.setup.extend(
                found
                    .setup
                    .into_iter()
                    .map(|line| if needs_pytest { line + " pytest" } else { line }),
            );
            settings.verify.extend(found.test);
        }
        settings
    }
}

/// Writes those of `project.json` and `goals.json` that `root` lacks. With no `implementer`, the
/// first preset that is installed is taken.
pub fn init(
    root: &Utf8Path,
    implementer: Option<AgentSettings>,
    launcher: &Launcher,
) -> Result<Initialized> {
    let installed = installed_presets(launcher);
    let fallback = || installed.first().copied().unwrap_or(Preset::Claude).into();
    let Settings {
        implementer,
        setup,
        setup_inputs,
        verify,
        ..
    } = Settings::detect(root, implementer.unwrap_or_else(fallback));
    let implementer = match implementer.program {
        Program::Command(argv) => json!({ "command": argv }),
        Program::Acp(argv) => json!({ "acp": argv }),
        preset => json!({ "preset": preset.name() }),
    };
    let mut project = json!({
        "schemaVersion": 1,
        "implementer": implementer,
        "setup": setup,
        "verify": verify,
        "protectedPaths": [],
        "limits": { "maxAttempts": 4, "jobs": 1 },
    });
    if let Some(inputs) = setup_inputs {
        project["setupInputs"] = json!(inputs);
    }
    let layout = Layout::new(root, None);
    layout.create()?;
    let mut done = Initialized {
        written: Vec::new(),
        kept: Vec::new(),
        installed,
        setup,
        verify,
    };
    for (name, content) in [
        ("project.json", project),
        ("goals.json", json!({ "schemaVersion": 1, "goals": [] })),
    ] {
        let path = layout.shared(name);
        if path.symlink_metadata().is_ok() {
            done.kept.push(path);
        } else {
            file::replace(&path, format!("{content:#}\n"))?;
            done.written.push(path);
        }
    }
    Ok(done)
}

/// Creates the repository, the base branch and the first commit, where they are missing. That
/// commit leaves out ignored files, tools' caches, `.env` files and those in `copy`.
pub fn bootstrap(root: &Utf8Path, launcher: &Launcher) -> Result<Bootstrapped> {
    let settings = Settings::read(root).map_err(Error::unusable)?;
    let named = settings
        .as_ref()
        .and_then(|settings| settings.version_control.base_branch.clone());
    let existing = Repo::discover(root, launcher)?;
    let made_repository = existing.is_none();
    let repo = existing.map_or_else(
        || Repo::init(root, named.as_deref().unwrap_or("main"), launcher),
        Ok,
    )?;
    let base_branch = named
        .or(repo.current_branch()?)
        .unwrap_or("main".to_owned());
    let made_branch = repo.tip(&base_branch)?.is_none();
    let mut committed = None;
    match repo.resolve("HEAD")? {
        Some(head) if made_branch => repo.create_branch(&base_branch, &head)?,
        Some(_) => {}
        None => {
            Layout::new(root, None).create()?;
            let private = PathSet::new(settings.iter().flat_map(|settings| &settings.copy));
            let is_env = |path: &str| {
                Utf8Path::new(path)
                    .file_name()
                    .is_some_and(|name| name.starts_with(".env"))
            };
            let tree = repo.stage(|path| {
                !private.contains(path) && !is_env(path) && cache_of(path).is_none()
            })?;
            repo.attach(&base_branch)?;
            if let Some(refusal) = repo.commit("Start")? {
                return Err(Error::refused(
                    format!("git refused the first commit: {refusal}"),
                    "correct what git names, then run this again",
                ));
            }
            committed = Some(repo.regular_files(&tree)?);
        }
    }
    Ok(Bootstrapped {
        base_branch,
        made_repository,
        made_branch,
        committed,
    })
}
