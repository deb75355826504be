//! A disposable copy of the checkout, with a build folder that outlives it.

use std::collections::BTreeSet;
use std::fs::File;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use xshell::{Shell, cmd};

/// The checkout's files, uncommitted changes included, as the one commit of another repository.
pub struct Snapshot {
    pub tree: Utf8PathBuf,
    pub build: Utf8PathBuf,
    lock: File,
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        // Closing is not enough: a child that another thread is just starting shares the file.
        let _ = self.lock.unlock();
    }
}

impl Snapshot {
    /// Brings `target/<name>/tree` up to date with `root`. Git rewrites exactly the files that
    /// differ, so their times, by which cargo tells what to rebuild, are always right.
    pub fn take(root: &Utf8Path, name: &str) -> Result<Self> {
        let shell = Shell::new()?;
        let folder = root.join("target").join(name);
        let tree = folder.join("tree");
        shell.create_dir(&tree)?;
        let lock = File::create(folder.join("lock"))?;
        lock.try_lock()
            .with_context(|| format!("another task is using {folder}"))?;

        shell.change_dir(root);
        let files = cmd!(
            shell,
            "git ls-files -z --cached --others --exclude-standard"
        )
        .read()?;
        shell.set_var("GIT_DIR", tree.join(".git"));
        shell.set_var("GIT_CONFIG_GLOBAL", "/dev/null");
        for role in ["AUTHOR", "COMMITTER"] {
            shell.set_var(format!("GIT_{role}_NAME"), "xtask");
            shell.set_var(format!("GIT_{role}_EMAIL"), "xtask@example.invalid");
            shell.set_var(format!("GIT_{role}_DATE"), "2000-01-01T00:00:00Z");
        }
        let git = |work_tree: &Utf8Path, index: &str| {
            cmd!(shell, "git -C {work_tree} --work-tree=.")
                .env("GIT_INDEX_FILE", tree.join(".git").join(index))
        };
        let (source, copy) = (|| git(root, "source-index"), || git(&tree, "index"));
        copy().args(["init", "--quiet"]).read()?;
        source().args(["read-tree", "--empty"]).read()?;
        let add = ["update-index", "--add", "--remove", "-z", "--stdin"];
        source().args(add).stdin(files).read()?;
        let content = source().arg("write-tree").read()?;
        let commit = copy()
            .args(["commit-tree", "-mSnapshot", &content])
            .read()?;
        copy().args(["reset", "--hard", &commit]).read()?;
        copy().args(["clean", "-dfx"]).read()?;
        Ok(Self {
            tree,
            build: folder.join("build"),
            lock,
        })
    }

    /// Starts an empty build folder with what `root` has built of other people's crates. Cargo
    /// uses those that have the features that it needs. Ours are always built from the copy.
    pub fn borrow_dependencies(&self, root: &Utf8Path) -> Result<()> {
        let (from, to) = (root.join("target/debug"), self.build.join("debug"));
        if to.exists() || !from.exists() {
            return Ok(());
        }
        let shell = Shell::new()?;
        let names = |folder| -> Result<Vec<String>> {
            let entries = from.join(folder).read_dir_utf8()?;
            entries.map(|it| Ok(it?.file_name().to_owned())).collect()
        };
        // Cargo's names are like `serde-HASH` and `libserde-HASH.rlib`.
        let hash = |name: &str| Some(name.split('.').next()?.rsplit_once('-')?.1.to_owned());
        let mut units = names(".fingerprint")?;
        units.retain(|it| !it.starts_with("waypost") && !it.starts_with("xtask"));
        let theirs = BTreeSet::from_iter(units.iter().filter_map(|it| hash(it)));
        for folder in ["build", "deps", ".fingerprint"] {
            let mut files = names(folder)?;
            files.retain(|it| hash(it).is_some_and(|it| theirs.contains(&it)));
            let target = shell.create_dir(to.join(folder))?;
            shell.change_dir(from.join(folder));
            // With their times, by which cargo tells that they are up to date.
            cmd!(shell, "cp -pR {files...} {target}").quiet().run()?;
        }
        Ok(())
    }

    /// A shell in the copy, whose cargo uses the build folder.
    pub fn shell(&self) -> Result<Shell> {
        let shell = Shell::new()?;
        shell.change_dir(&self.tree);
        shell.set_var("CARGO_TARGET_DIR", &self.build);
        Ok(shell)
    }

    /// Packages each crate that is published, and returns the folder of the `.crate` files.
    pub fn package(&self, crates: &[crate::crates::Crate]) -> Result<Utf8PathBuf> {
        let (shell, folder) = (self.shell()?, self.build.join("package"));
        shell.remove_path(&folder)?;
        let names = crates.iter().flat_map(|it| ["--package", &it.name]);
        cmd!(
            shell,
            "cargo package --quiet --locked --no-verify --allow-dirty {names...}"
        )
        .quiet()
        .run()?;
        Ok(folder)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_follows_the_checkout_and_keeps_the_time_of_what_is_unchanged() -> Result<()> {
        let (root, shell) = (camino_tempfile::tempdir()?, Shell::new()?);
        shell.change_dir(root.path());
        for name in ["same", "edited", "removed", "mutated"] {
            shell.write_file(name, "old")?;
        }
        shell.write_file(".gitignore", "target")?;
        cmd!(shell, "git init").output()?;
        cmd!(shell, "git add .").output()?;
        let tree = Snapshot::take(root.path(), "copy")?.tree.clone();
        let time = |name| tree.join(name).metadata()?.modified();
        let before = time("same")?;

        shell.write_file(tree.join("mutated"), "bad")?;
        shell.write_file("edited", "new")?;
        shell.write_file("added", "new")?;
        shell.remove_path("removed")?;
        Snapshot::take(root.path(), "copy")?;
        let read = |name| shell.read_file(tree.join(name)).unwrap_or_default();
        let found = ["edited", "added", "mutated", "removed"].map(read);
        assert_eq!(found, ["new", "new", "old", ""]);
        assert_eq!(time("same")?, before);
        Ok(())
    }
}
