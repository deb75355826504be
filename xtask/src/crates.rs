//! The crates that are published, as cargo describes them.

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use semver::Version;
use serde::Deserialize;
use xshell::{Shell, cmd};

#[derive(Deserialize)]
pub struct Crate {
    pub name: String,
    pub version: Version,
    pub description: Option<String>,
    pub license: Option<String>,
    pub manifest_path: Utf8PathBuf,
    pub dependencies: Vec<Dependency>,
    publish: Option<Vec<String>>,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
pub struct Dependency {
    pub name: String,
    pub req: String,
}

#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
}

impl Crate {
    /// The command line's library target is no API.
    pub fn is_library(&self) -> bool {
        self.targets.iter().all(|target| target.kind != ["bin"])
    }

    /// The name of its package without `.crate`, and of the folder in that.
    pub fn stem(&self) -> String {
        format!("{}-{}", self.name, self.version)
    }

    fn needs(&self, other: &Self) -> bool {
        self.dependencies.iter().any(|it| it.name == other.name)
    }
}

/// Those of the workspace that `shell` is in, each after the ones that it depends on.
pub fn published(shell: &Shell) -> Result<Vec<Crate>> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Crate>,
    }
    let json = cmd!(shell, "cargo metadata --no-deps --format-version 1").read()?;
    let mut left = serde_json::from_str::<Metadata>(&json)?.packages;
    left.retain(|it| it.publish.as_ref().is_none_or(|to| !to.is_empty()));
    left.sort_by(|a, b| a.name.cmp(&b.name));
    let mut ordered = Vec::new();
    while !left.is_empty() {
        let is_ready = |it: &Crate| !left.iter().any(|other| it.needs(other));
        let next = left.iter().position(is_ready);
        ordered.push(left.remove(next.context("the crates depend on each other in a circle")?));
    }
    Ok(ordered)
}
