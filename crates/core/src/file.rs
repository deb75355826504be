//! Reading users' files within a limit, and changing them without ever leaving half of one.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use crate::{Problem, limits};

/// How the name of a file starts while [`replace`] writes it. No file of the user's has such a name.
const UNFINISHED: &str = ".waypost-unfinished-";

/// A file that could not be read or written, and why.
#[derive(Debug, thiserror::Error)]
#[error("{path}: {cause}")]
pub struct FileError {
    path: Utf8PathBuf,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Io(io::Error),
    #[error("the file is larger than the limit of {} MiB", limits::FILE_BYTES >> 20)]
    TooLarge,
    #[error("line {line} is not UTF-8; if the file is UTF-16 or in a code page, save it as UTF-8")]
    NotUtf8 { line: usize },
}

impl FileError {
    /// An operating system error that concerns `path`.
    pub fn io(path: impl Into<Utf8PathBuf>, error: io::Error) -> Self {
        Self::new(path, Cause::Io(error))
    }

    fn new(path: impl Into<Utf8PathBuf>, cause: Cause) -> Self {
        let path = path.into();
        Self { path, cause }
    }

    /// The file concerned.
    pub fn path(&self) -> &Utf8Path {
        &self.path
    }

    fn is_not_found(&self) -> bool {
        matches!(&self.cause, Cause::Io(error) if error.kind() == io::ErrorKind::NotFound)
    }
}

impl miette::Diagnostic for FileError {}

impl From<FileError> for io::Error {
    fn from(error: FileError) -> Self {
        match &error.cause {
            Cause::Io(cause) => Self::new(cause.kind(), error),
            _ => Self::new(io::ErrorKind::InvalidData, error),
        }
    }
}

impl From<FileError> for Problem {
    fn from(error: FileError) -> Self {
        Self::new(error.cause).in_file(error.path)
    }
}

/// Reads a UTF-8 file exactly as it is, byte-order mark included, so that it can be spliced.
pub fn read(path: &Utf8Path) -> Result<String, FileError> {
    String::from_utf8(read_bytes(path)?).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        FileError::new(path, Cause::NotUtf8 { line })
    })
}

/// Reads a file that is never spliced. A byte-order mark, UTF-16's too, is obeyed and dropped.
pub fn read_decoded(path: &Utf8Path) -> Result<String, FileError> {
    let bytes = read_bytes(path)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        let line = text
            .lines()
            .take_while(|line| !line.contains('\u{fffd}'))
            .count()
            + 1;
        return Err(FileError::new(path, Cause::NotUtf8 { line }));
    }
    Ok(text.into_owned())
}

fn read_bytes(path: &Utf8Path) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::with_capacity(4096);
    File::open(path)
        .and_then(|file| file.take(limits::FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| FileError::io(path, error))?;
    if bytes.len() as u64 > limits::FILE_BYTES {
        return Err(FileError::new(path, Cause::TooLarge));
    }
    Ok(bytes)
}

/// Turns "the file is not there" into `None`.
pub fn optional<T>(result: Result<T, FileError>) -> Result<Option<T>, FileError> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}

/// Creates or replaces a file in one step, with any folders it needs. The file keeps its
/// permissions, and a symlink is written through.
pub fn replace(path: &Utf8Path, contents: impl AsRef<[u8]>) -> Result<(), FileError> {
    let write = || {
        fs::create_dir_all(folder_of(path))?;
        let path = real(path);
        let mut new = camino_tempfile::Builder::new()
            .prefix(UNFINISHED)
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(folder_of(&path))?;
        if let Ok(old) = path.metadata() {
            // Only root may give a file away.
            let _ = fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
            new.as_file().set_permissions(old.permissions())?;
        }
        new.as_file_mut().write_all(contents.as_ref())?;
        new.as_file().sync_all()?;
        new.persist(&path)?;
        File::open(folder_of(&path))?.sync_all()
    };
    write().map_err(|error| FileError::io(path, error))
}

/// Removes what a process that was killed in [`replace`] has left in `folder`. The caller sees to
/// it that nobody is writing there.
#[doc(hidden)]
pub fn remove_unfinished(folder: &Utf8Path) -> Result<(), FileError> {
    (folder.read_dir_utf8().into_iter().flatten().flatten())
        .filter(|entry| entry.file_name().starts_with(UNFINISHED))
        .try_for_each(|entry| remove(entry.path()))
}

/// Removes a file, a symlink or a folder with all that it holds, if it is there.
pub fn remove(path: &Utf8Path) -> Result<(), FileError> {
    let removed = match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.map_err(|error| FileError::io(path, error))
}

/// Held while a file is read, changed and replaced. It dies with its process.
#[derive(Debug)]
#[must_use = "the lock is released when this is dropped"]
pub struct EditLock {
    _folder: File,
}

/// Waits until no other waypost process is editing `path`, or a file beside it.
///
/// The lock is on the folder: the file itself is replaced by each edit, and a side file would
/// litter the user's records. So do not ask for a second lock in one folder while holding one.
pub fn lock_for_edit(path: &Utf8Path) -> Result<EditLock, FileError> {
    let lock = || {
        let folder = File::open(folder_of(&real(path)))?;
        folder.lock()?;
        Ok(EditLock { _folder: folder })
    };
    lock().map_err(|error| FileError::io(path, error))
}

/// `path` taken from `base`, with `.` and `..` folded and symlinks left unresolved.
pub fn absolute(base: &Utf8Path, path: impl AsRef<Utf8Path>) -> Utf8PathBuf {
    let mut folded = Utf8PathBuf::new();
    for component in base.join(path).components() {
        match component {
            Utf8Component::CurDir => {}
            Utf8Component::ParentDir => drop(folded.pop()),
            other => folded.push(other),
        }
    }
    folded
}

fn real(path: &Utf8Path) -> Utf8PathBuf {
    path.canonicalize_utf8().unwrap_or_else(|_| path.to_owned())
}

fn folder_of(path: &Utf8Path) -> &Utf8Path {
    let parent = path.parent().filter(|parent| !parent.as_str().is_empty());
    parent.unwrap_or(Utf8Path::new("."))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn replacing_writes_through_a_link_and_keeps_permissions() {
        let dir = camino_tempfile::tempdir().unwrap();
        let (target, link) = (dir.path().join("target"), dir.path().join("link"));
        replace(&target, "old").unwrap();
        fs::set_permissions(&target, fs::Permissions::from_mode(0o600)).unwrap();
        symlink(&target, &link).unwrap();

        replace(&link, "new").unwrap();

        assert!(link.is_symlink());
        assert_eq!(read(&target).unwrap(), "new");
        assert_eq!(
            target.metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }

    #[test]
    fn a_new_file_has_the_usual_permissions_and_a_failure_leaves_nothing() {
        let dir = camino_tempfile::tempdir().unwrap();
        let [usual, new, folder] = ["usual", "new", "folder"].map(|it| dir.path().join(it));
        fs::write(&usual, "").unwrap();
        replace(&new, "").unwrap();
        let mode = |path: &Utf8Path| path.metadata().unwrap().mode();
        assert_eq!(mode(&new), mode(&usual));

        fs::create_dir(&folder).unwrap();
        replace(&folder, "").unwrap_err();
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 3);
    }

    #[test]
    fn bad_bytes_are_refused_with_their_line() {
        let dir = camino_tempfile::tempdir().unwrap();
        let path = dir.path().join("latin1");
        replace(&path, b"one\ncaf\xe9\n").unwrap();
        for error in [read(&path), read_decoded(&path)].map(Result::unwrap_err) {
            assert!(error.to_string().contains("line 2 is not UTF-8"), "{error}");
        }
    }

    #[test]
    fn an_endless_file_is_refused_at_the_limit() {
        let error = read("/dev/zero".into()).unwrap_err();
        assert!(error.to_string().contains("limit of 16 MiB"), "{error}");
    }
}
