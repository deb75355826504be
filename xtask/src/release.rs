//! Sets the version, commits and tags. Pushing the tag is what publishes.

use anyhow::{Result, ensure};
use camino::Utf8Path;
use semver::Version;
use xshell::{Shell, cmd};

use crate::crates::{self, Crate};
use crate::snapshot::Snapshot;
use crate::workspace;

const VERSIONED: [&str; 2] = ["Cargo.toml", "Cargo.lock"];

#[derive(clap::Args)]
pub struct Args {
    /// The version of every crate, such as 0.2.0
    version: Version,
    /// Make every check and show the change, but leave the checkout as it is
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &Args) -> Result<()> {
    release(workspace::root(), args)
}

fn release(root: &Utf8Path, Args { version, dry_run }: &Args) -> Result<()> {
    let (shell, tag) = (Shell::new()?, format!("v{version}"));
    shell.change_dir(root);
    check_tree(&shell, &tag)?;

    // All that can be refused is tried on a copy first.
    let copy = Snapshot::take(root, "tagging")?;
    let in_copy = copy.shell()?;
    let crates = set_version(&in_copy, version)?;
    for it in &crates {
        check_crate(it, version)?;
    }
    copy.package(&crates)?;
    let changes = cmd!(in_copy, "git diff --stat").read()?;
    let order = Vec::from_iter(crates.iter().map(|it| it.name.as_str())).join(", ");
    println!("{changes}\nThe crates are published in this order: {order}");
    if *dry_run {
        println!("Would tag {tag}. Nothing was changed.");
        return Ok(());
    }

    let message = format!("Release {version}");
    if !changes.is_empty() {
        for file in VERSIONED {
            shell.copy_file(copy.tree.join(file), file)?;
        }
        if let Err(refused) = cmd!(shell, "git commit -m {message} -- {VERSIONED...}").read() {
            cmd!(shell, "git checkout HEAD -- {VERSIONED...}").read()?;
            return Err(refused.into());
        }
    }
    cmd!(shell, "git tag --annotate -m {message} {tag}").read()?;
    println!("Tagged {tag}. To publish it: git push --atomic origin main {tag}");
    Ok(())
}

fn check_tree(shell: &Shell, tag: &str) -> Result<()> {
    let changes = cmd!(shell, "git status --porcelain --untracked-files=normal").read()?;
    ensure!(
        changes.is_empty(),
        "commit or remove these first:\n{changes}"
    );
    let branch = cmd!(shell, "git branch --show-current").read()?;
    ensure!(
        branch == "main",
        "a release is made on `main`; switch to it"
    );
    let taken = cmd!(shell, "git tag --list {tag}").read()?;
    ensure!(taken.is_empty(), "{tag} exists already");
    Ok(())
}

fn set_version(shell: &Shell, new: &Version) -> Result<Vec<Crate>> {
    ensure!(
        new.build.is_empty(),
        "cargo ignores `+{}`; leave it out",
        new.build
    );
    let mut manifest = shell.read_file("Cargo.toml")?;
    for Crate { name, version, .. } in crates::published(shell)? {
        ensure!(*new >= version, "{new} is older than {name} {version}");
        let own = ["version = ".to_owned(), format!("{name} = ")];
        let set = |line: &str| match own.iter().any(|key| line.starts_with(key)) {
            true => line.replace(&format!("{version}\""), &format!("{new}\"")),
            false => line.to_owned(),
        };
        manifest = manifest.split_inclusive('\n').map(set).collect();
    }
    shell.write_file("Cargo.toml", manifest)?;
    cmd!(shell, "cargo update --quiet --workspace").read()?;
    crates::published(shell)
}

fn check_crate(it: &Crate, version: &Version) -> Result<()> {
    let name = &it.name;
    ensure!(
        it.version == *version,
        "{name} does not take the workspace's version"
    );
    ensure!(it.description.is_some(), "{name} has no description");
    let has_text = it.manifest_path.with_file_name("LICENSE").is_file();
    ensure!(
        it.license.is_some() && has_text,
        "{name} needs `license` and a LICENSE file"
    );
    ensure!(
        it.manifest_path.with_file_name("README.md").is_file(),
        "{name} has no README.md"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clean_main_is_tagged_and_a_dry_run_changes_nothing() -> Result<()> {
        let (root, shell) = (camino_tempfile::tempdir()?, Shell::new()?);
        shell.change_dir(root.path());
        let manifest = "[package]\nname = \"a\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\
            description = \"0.1.0\"\nlicense = \"MIT\"\n[workspace]\n";
        shell.write_file("Cargo.toml", manifest)?;
        for file in ["src/lib.rs", "LICENSE", "README.md", ".gitignore"] {
            shell.write_file(file, "target\n")?;
        }
        let script = "cargo generate-lockfile && git init -b main && git config user.name A \
            && git config user.email a@example.test && git config commit.gpgSign false \
            && git config tag.gpgSign false && git add . && git commit -m Start";
        cmd!(shell, "sh -c {script}").output()?;
        let attempt = |version: &str, dry_run| {
            let version = version.parse()?;
            release(root.path(), &Args { version, dry_run })
        };
        let refusal = |version| attempt(version, false).unwrap_err().to_string();
        let state = || cmd!(shell, "git describe --always --dirty").read();

        let start = state()?;
        assert!(refusal("0.0.9").contains("older"));
        shell.write_file("stray", "")?;
        assert!(refusal("0.2.0").contains("stray"));
        shell.remove_path("stray")?;
        cmd!(shell, "git switch --create side").output()?;
        assert!(refusal("0.2.0").contains("`main`"));
        cmd!(shell, "git switch main").output()?;
        attempt("0.2.0", true)?;
        assert_eq!(state()?, start);

        attempt("0.2.0", false)?;
        assert_eq!(state()?, "v0.2.0");
        assert_eq!(
            shell.read_file("Cargo.toml")?,
            manifest.replacen("0.1.0", "0.2.0", 1)
        );
        assert!(shell.read_file("Cargo.lock")?.contains("0.2.0"));
        assert!(refusal("0.2.0").contains("exists"));
        Ok(())
    }
}
