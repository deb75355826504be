//! What one job leaves in a checkout for the next, ignored files included. It is told by its time:
//! all that is newer than a marker. One is written before `setup`, and one before the checks.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use camino::Utf8PathBuf;
use waypost_core::file;
use waypost_git::private::OwnFolder;
use waypost_verify::change::holds_packages;

use super::pool::beside::{CHECKS_BEGAN, SETUP_BEGAN, VIRTUALENV};

#[derive(Clone, Copy)]
pub(super) struct Leftovers<'a> {
    pub(super) folder: &'a OwnFolder,
    pub(super) has_setup: bool,
}

/// What a folder holds, which decides how much of it may serve another tree.
#[derive(Clone, Copy, PartialEq)]
enum Holds {
    /// What `setup` wrote for a proven tree stays.
    Output,
    /// What `setup` installed stays.
    Packages,
    /// It says so with a `CACHEDIR.TAG`, as cargo's does. All stays, but for a rerun.
    Cache,
}

impl Holds {
    fn of(folder: &Path) -> Self {
        // uv's virtualenvs call themselves caches.
        match holds_packages(folder) {
            true => Self::Packages,
            false if folder.join("CACHEDIR.TAG").exists() => Self::Cache,
            false => Self::Output,
        }
    }
}

impl Leftovers<'_> {
    pub(super) fn before_setup(self) -> io::Result<()> {
        self.mark(SETUP_BEGAN)
    }

    /// Lines that go on from the last job's output share its marker.
    pub(super) fn before_checks(self) -> io::Result<()> {
        match self.beside(CHECKS_BEGAN).exists() {
            true => Ok(()),
            false => self.mark(CHECKS_BEGAN),
        }
    }

    /// Lets what `setup` wrote stay, so that it need not start from nothing.
    pub(super) fn keep_setup(self) -> io::Result<()> {
        Ok(file::remove(&self.beside(SETUP_BEGAN))?)
    }

    /// Removes them. Returns what is older and now incomplete: the files that went because the job
    /// had written to them, and the folders from which it had removed something.
    pub(super) fn remove(self, is_rerun: bool) -> io::Result<Vec<PathBuf>> {
        let time = |marker| {
            self.beside(marker)
                .metadata()
                .and_then(|it| it.modified())
                .ok()
        };
        let Some(setup_began) = time(SETUP_BEGAN).or(time(CHECKS_BEGAN)) else {
            return Ok(Vec::new());
        };
        let checks_began = time(CHECKS_BEGAN).unwrap_or(setup_began);
        let virtualenv = self.beside(VIRTUALENV);
        let mut open = vec![(PathBuf::from(self.folder.path()), Holds::Output)];
        open.extend(
            virtualenv
                .exists()
                .then(|| (virtualenv.into(), Holds::Packages)),
        );
        let (mut new_folders, mut spoiled) = (Vec::new(), Vec::new());
        while let Some((folder, holds)) = open.pop() {
            let since = match holds {
                Holds::Output => setup_began,
                Holds::Packages => checks_began,
                Holds::Cache if is_rerun => checks_began,
                Holds::Cache => continue,
            };
            let is_older = |facts: &Metadata| facts.created().is_ok_and(|born| born < since);
            let own = fs_err::metadata(&folder)?;
            // Its time moves when an entry comes or goes.
            let mut has_lost_an_entry = is_older(&own) && is_written(&own, since);
            for entry in self.folder.unlocking(|| fs_err::read_dir(&folder))? {
                let entry = entry?;
                let (path, facts) = (entry.path(), entry.metadata()?);
                has_lost_an_entry &= is_older(&facts);
                if entry.file_name() == ".git" {
                    continue;
                } else if facts.is_dir() {
                    if !is_older(&facts) {
                        new_folders.push(path.clone());
                    }
                    let inner = if holds == Holds::Output {
                        Holds::of(&path)
                    } else {
                        holds
                    };
                    open.push((path, inner));
                } else if is_written(&facts, since) {
                    self.folder.unlocking(|| fs_err::remove_file(&path))?;
                    if is_older(&facts) && holds != Holds::Cache {
                        spoiled.push(path);
                    }
                }
            }
            if has_lost_an_entry && holds != Holds::Cache {
                spoiled.push(folder);
            }
        }
        for folder in new_folders.iter().rev() {
            // One that still holds something stays.
            let _ = fs::remove_dir(folder);
        }
        file::remove(&self.beside(CHECKS_BEGAN))?;
        self.keep_setup().map(|()| spoiled)
    }

    /// Removes those of the untracked `tops` that a quick `setup` would not bring up to date: all
    /// that it made, once a part is `spoiled` or a file that it may have built from is gone.
    pub(super) fn remove_stale(
        self,
        mut tops: Vec<Utf8PathBuf>,
        spoiled: &[PathBuf],
        has_lost_a_file: bool,
    ) -> io::Result<()> {
        tops.push(self.beside(VIRTUALENV));
        let is_spoiled = |top: &Utf8PathBuf| spoiled.iter().any(|path| path.starts_with(top));
        let is_output_stale = has_lost_a_file || tops.iter().any(is_spoiled);
        let is_stale = |top: &&Utf8PathBuf| {
            is_spoiled(top) || is_output_stale && Holds::of(top.as_std_path()) == Holds::Output
        };
        for top in tops.iter().filter(is_stale) {
            self.folder
                .unlocking(|| file::remove(top).map_err(io::Error::from))?;
        }
        Ok(())
    }

    fn mark(self, extension: &str) -> io::Result<()> {
        let marker = self.beside(extension);
        let mark = || fs_err::write(&marker, "\n").and_then(|()| marker.metadata()?.modified());
        let first = mark()?;
        // File times move in ticks, and what `setup` wrote in this one must stay.
        while self.has_setup && mark()? == first {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    fn beside(self, extension: &str) -> Utf8PathBuf {
        self.folder.path().with_extension(extension)
    }
}

/// The change time alone also moves when a package manager links to the file from elsewhere.
fn is_written(file: &Metadata, since: SystemTime) -> bool {
    let changed = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
    let is_since = |time: io::Result<SystemTime>| !time.is_ok_and(|time| time < since);
    SystemTime::UNIX_EPOCH + changed >= since
        && (is_since(file.modified()) || is_since(file.created()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_stays_depends_on_who_wrote_it_and_where() {
        let scratch = camino_tempfile::tempdir().unwrap();
        let folder = &OwnFolder::claim(&scratch.path().join("check-1"))
            .unwrap()
            .unwrap();
        let leftovers = Leftovers {
            folder,
            has_setup: true,
        };
        let top = folder.path();
        let job = |by_setup: &str, by_checks: &str| {
            let write = |paths: &str| {
                for path in paths.split_whitespace().map(|path| top.join(path)) {
                    fs::create_dir_all(path.parent().unwrap()).unwrap();
                    fs::write(path, "x").unwrap();
                }
            };
            leftovers.before_setup().unwrap();
            write(by_setup);
            leftovers.before_checks().unwrap();
            write(by_checks);
        };
        let left = || {
            let all =
                "data/a data/db gen/a node_modules/a node_modules/b out/a out/b target/a target/b";
            Vec::from_iter(all.split(' ').filter(|path| top.join(path).exists())).join(" ")
        };
        let tops = || Vec::from(["data", "node_modules", "out", "target"].map(|it| top.join(it)));

        let clear = |is_rerun, has_lost_a_file| {
            let spoiled = leftovers.remove(is_rerun).unwrap();
            leftovers
                .remove_stale(tops(), &spoiled, has_lost_a_file)
                .unwrap();
            left()
        };
        let prove = || {
            job("data/a data/db out/a", "out/b target/CACHEDIR.TAG");
            leftovers.keep_setup().unwrap();
            clear(false, false)
        };

        assert_eq!(prove(), "data/a data/db out/a");
        job(
            "gen/a node_modules/a node_modules/CACHEDIR.TAG",
            "node_modules/b target/a",
        );
        assert_eq!(
            clear(false, false),
            "data/a data/db node_modules/a out/a target/a"
        );
        job("", "data/db target/b");
        assert_eq!(clear(true, false), "node_modules/a target/a");

        prove();
        assert_eq!(clear(false, true), "node_modules/a target/a");
        job("node_modules/b", "");
        fs::remove_file(top.join("node_modules/a")).unwrap();
        assert_eq!(clear(false, false), "target/a");
    }
}
