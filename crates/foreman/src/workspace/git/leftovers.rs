//! What checks leave in a checkout, ignored files included. It is told by its time: all that is
//! newer than a marker, which is written once `setup` is through.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use camino::Utf8PathBuf;
use waypost_core::file;
use waypost_git::private::OwnFolder;

/// Says that whatever is written in `folder` from now on is a leftover.
pub(super) fn begin(folder: &OwnFolder, follows_setup: bool) -> io::Result<()> {
    let marker = marker(folder);
    let mark = || fs_err::write(&marker, "\n").and_then(|()| marker.metadata()?.modified());
    let first = mark()?;
    // File times move in ticks, and what `setup` wrote in this one must stay.
    while follows_setup && mark()? == first {
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

/// Lets them stay, so that the next build starts from them.
pub(super) fn keep(folder: &OwnFolder) -> io::Result<()> {
    Ok(file::remove(&marker(folder))?)
}

/// Removes them. A folder that calls itself a cache, as cargo's does, stays unless `caches_too`.
pub(super) fn remove(folder: &OwnFolder, caches_too: bool) -> io::Result<()> {
    let Ok(since) = marker(folder)
        .metadata()
        .and_then(|marker| marker.modified())
    else {
        return Ok(());
    };
    let (mut open, mut new_folders) = (vec![PathBuf::from(folder.path())], Vec::new());
    while let Some(folder) = open.pop() {
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            let (path, facts) = (entry.path(), entry.metadata()?);
            if entry.file_name() == ".git" {
                continue;
            } else if !facts.is_dir() && is_new(&facts, since) {
                fs_err::remove_file(path)?;
            } else if facts.is_dir() && (caches_too || !is_cache(&path)) {
                new_folders.extend(
                    facts
                        .created()
                        .is_ok_and(|born| born >= since)
                        .then(|| path.clone()),
                );
                unlock(&path, &facts)?;
                open.push(path);
            }
        }
    }
    // One that still holds something older stays.
    new_folders
        .iter()
        .rev()
        .for_each(|folder| drop(fs::remove_dir(folder)));
    keep(folder)
}

/// The change time alone also moves when a package manager links to the file from elsewhere.
fn is_new(file: &Metadata, since: SystemTime) -> bool {
    let changed = Duration::new(file.ctime().unsigned_abs(), file.ctime_nsec() as u32);
    let is_since = |time: io::Result<SystemTime>| !time.is_ok_and(|time| time < since);
    SystemTime::UNIX_EPOCH + changed >= since
        && (is_since(file.modified()) || is_since(file.created()))
}

fn is_cache(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").exists()
}

/// Tests and Go's module cache leave folders that even their owner may not change.
fn unlock(folder: &Path, facts: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    match facts.mode() & 0o700 {
        0o700 => Ok(()),
        _ => fs_err::set_permissions(folder, PermissionsExt::from_mode(facts.mode() | 0o700)),
    }
}

fn marker(folder: &OwnFolder) -> Utf8PathBuf {
    folder.path().with_extension("since")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_setup_wrote_stays_and_what_checks_wrote_goes() {
        let scratch = camino_tempfile::tempdir().unwrap();
        let folder = OwnFolder::claim(&scratch.path().join("check-1"))
            .unwrap()
            .unwrap();
        let write = |paths: &[&str]| {
            paths
                .iter()
                .for_each(|path| file::replace(&folder.path().join(path), "x").unwrap())
        };
        let all = [
            "deps/a",
            "deps/db",
            "deps/new",
            "out/deep/b",
            "target/CACHEDIR.TAG",
            "target/c",
        ];
        let left = || {
            all.into_iter()
                .filter(|path| folder.path().join(path).exists())
                .collect::<Vec<_>>()
        };

        write(&all[..2]);
        begin(&folder, true).unwrap();
        write(&all[1..]);
        remove(&folder, false).unwrap();
        assert_eq!(left(), ["deps/a", "target/CACHEDIR.TAG", "target/c"]);

        begin(&folder, true).unwrap();
        write(&["target/c"]);
        remove(&folder, true).unwrap();
        assert_eq!(left(), ["deps/a", "target/CACHEDIR.TAG"]);
    }
}
