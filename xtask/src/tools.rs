//! The real test runners and linters that waypost is tried against.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use xshell::{Shell, cmd};

use crate::workspace::root;

const FROM_PYPI: [&str; 5] = [
    "pytest==9.2.0",
    "pytest-cov==7.1.0",
    "ruff==0.17.8",
    "mypy==2.5.0",
    "uv==0.13.15",
];
pub const SCRIPT_LINTERS: [&str; 4] = [
    "typescript@7.1.2",
    "eslint@10.17.0",
    "@eslint/js@10.0.1",
    "@types/node@26.6.12",
];
const FROM_NPM: [&str; 6] = [
    "jest@30.5.2",
    "vitest@4.1.12",
    "mocha@12.0.3",
    "ava@7.0.0",
    "tsx@4.23.16",
    "pnpm@12.31.0",
];
/// Projects still use these. Only the last has root hooks. They are kept apart, since their
/// programs have the same names.
const OLD_FROM_NPM: [&str; 3] = [
    "mocha3@npm:mocha@3.5.3",
    "mocha6@npm:mocha@6.1.4",
    "mocha7@npm:mocha@7.2.0",
];
const FROM_CONDA_FORGE: [&str; 4] = ["go-nocgo", "deno", "bun", "cmake"];

#[derive(clap::Args)]
pub struct Location {
    /// Where the runners are installed, or are to be [default: target/runners]
    #[arg(long)]
    tools: Option<Utf8PathBuf>,
}

pub struct Tools(Utf8PathBuf);

impl Tools {
    /// Installs what is missing. It needs python3, npm, micromamba and cargo-nextest.
    pub fn get(args: &Location) -> Result<Self> {
        let shell = Shell::new()?;
        let folder = Utf8PathBuf::try_from(
            shell.create_dir(args.tools.clone().unwrap_or(root().join("target/runners")))?,
        )?;
        shell.change_dir(&folder);
        if !shell.path_exists("py/bin/pytest") {
            cmd!(shell, "python3 -m venv py").run()?;
            cmd!(shell, "{folder}/py/bin/pip install --quiet {FROM_PYPI...}").run()?;
        }
        if !shell.path_exists("node_modules/.bin/jest") {
            shell.write_file("package.json", "{}")?;
            cmd!(
                shell,
                "npm install --silent {FROM_NPM...} {SCRIPT_LINTERS...}"
            )
            .run()?;
        }
        if !shell.path_exists("old/node_modules") {
            shell.write_file("old/package.json", "{}")?;
            cmd!(shell, "npm install --silent --prefix old {OLD_FROM_NPM...}").run()?;
        }
        if !shell.path_exists("conda/bin/go") {
            cmd!(shell, "micromamba create --yes --quiet --prefix {folder}/conda --channel conda-forge {FROM_CONDA_FORGE...}").run()?;
        }
        Ok(Self(folder))
    }

    pub fn folder(&self) -> &Utf8Path {
        &self.0
    }

    /// Lets the children of `shell` use them, in any folder below `scratch`.
    pub fn lend(&self, shell: &Shell, scratch: &Utf8Path) -> Result<()> {
        std::os::unix::fs::symlink(self.0.join("node_modules"), scratch.join("node_modules"))?;
        shell.set_var("TMPDIR", scratch);
        self.put_on_path(shell)
    }

    pub fn put_on_path(&self, shell: &Shell) -> Result<()> {
        let (folder, home) = (&self.0, std::env::var("HOME")?);
        shell.set_var(
            "PATH",
            format!(
                "{folder}/py/bin:{folder}/node_modules/.bin:{}:{folder}/conda/bin",
                std::env::var("PATH")?
            ),
        );
        shell.set_var(
            "RUSTUP_HOME",
            std::env::var("RUSTUP_HOME").unwrap_or(format!("{home}/.rustup")),
        );
        shell.set_var("GOCACHE", folder.join("gocache"));
        for (name, value) in [
            ("CGO_ENABLED", "0"),
            ("GOPROXY", "off"),
            ("RUST_BACKTRACE", "0"),
        ] {
            shell.set_var(name, value);
        }
        Ok(())
    }
}

/// Puts conda-forge's bubblewrap on the PATH of `shell`, unless there is one.
pub fn add_bubblewrap(shell: &Shell) -> Result<()> {
    if cmd!(shell, "sh -c 'command -v bwrap'").read().is_ok() {
        return Ok(());
    }
    let folder = root().join("target/bubblewrap");
    if !folder.join("bin/bwrap").exists() {
        cmd!(
            shell,
            "micromamba create --yes --quiet --prefix {folder} --channel conda-forge bubblewrap"
        )
        .run()?;
    }
    shell.set_var("PATH", format!("{}:{folder}/bin", shell.var("PATH")?));
    Ok(())
}
