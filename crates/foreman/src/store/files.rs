//! Reading and writing the foreman's own small files.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use camino::{Utf8Path, Utf8PathBuf};
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::config::{self, Version};
use crate::error::{Error, Result};

/// A stored value, with the version of its format beside its own fields.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Versioned<T> {
    schema_version: Version,
    #[serde(flatten)]
    pub(crate) value: T,
}

impl<T> Versioned<T> {
    pub(crate) fn new(value: T) -> Self {
        Self {
            schema_version: Version,
            value,
        }
    }
}

/// Replaces one of the foreman's own small files in one step. It is not synced: a kill cannot
/// tear it, and after a power cut git's own state is no better.
pub(crate) fn put(path: &Utf8Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    fs_err::create_dir_all(path.parent().unwrap_or(path))?;
    // Two stages may measure the same thing at once.
    static WRITTEN: AtomicU64 = AtomicU64::new(0);
    let partial = format!("{path}.{}-partial", WRITTEN.fetch_add(1, Ordering::Relaxed));
    fs_err::write(&partial, contents)?;
    fs_err::rename(partial, path)
}

/// The first of `<stem><ending>`, `<stem>-2<ending>` and so on that does not exist, so that no
/// copy replaces an earlier one.
pub(crate) fn unused(stem: &Utf8Path, ending: &str) -> Utf8PathBuf {
    let numbered = (2..).map(|number| format!("{stem}-{number}{ending}"));
    let names = [format!("{stem}{ending}")].into_iter().chain(numbered);
    names
        .map(Utf8PathBuf::from)
        .find(|name| !name.exists())
        .unwrap_or_default()
}

/// Moves a regular file, also to another disk. Anything else is left.
pub(crate) fn move_file(from: &Utf8Path, to: &Utf8Path) -> io::Result<()> {
    if from.is_symlink() || !from.is_file() {
        return Ok(());
    }
    fs_err::create_dir_all(to.parent().unwrap_or(to))?;
    fs_err::copy(from, to)?;
    fs_err::remove_file(from)
}

/// `paths`, and all that is in them. It follows links.
pub(crate) fn at_and_below(
    paths: impl IntoIterator<Item = Utf8PathBuf>,
) -> impl Iterator<Item = Utf8PathBuf> {
    let mut pending = Vec::from_iter(paths);
    std::iter::from_fn(move || {
        let path = pending.pop()?;
        let inside = path.read_dir_utf8().into_iter().flatten().flatten();
        pending.extend(inside.map(camino::Utf8DirEntry::into_path));
        Some(path)
    })
}

/// An agent's result file. A link, a pipe or a huge file is none.
pub(crate) fn read_result(path: &Utf8Path) -> Option<Vec<u8>> {
    let facts = path.symlink_metadata().ok()?;
    let is_sound = facts.is_file() && facts.len() <= waypost_core::limits::AGENT_TEXT_BYTES as u64;
    is_sound.then(|| fs_err::read(path).ok())?
}

pub(crate) fn put_json(path: &Utf8Path, value: &impl serde::Serialize) -> io::Result<()> {
    put(path, serde_json::to_string_pretty(value)? + "\n")
}

pub(crate) enum Stored<T> {
    Absent,
    /// It ends too early, as after a power cut or on a full disk.
    CutOff,
    Whole(T),
}

pub(crate) fn read_stored<T: DeserializeOwned>(path: &Utf8Path) -> Result<Stored<T>> {
    let bytes = match fs_err::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Stored::Absent),
        bytes => bytes?,
    };
    let text = String::from_utf8_lossy(&bytes);
    // A file system may show what it never wrote as zeros.
    let is_cut_off = || {
        serde_json::from_str::<IgnoredAny>(text.trim_end_matches('\0'))
            .is_err_and(|error| error.is_eof())
    };
    match config::parse(path, &text) {
        Ok(value) => Ok(Stored::Whole(value)),
        Err(_) if is_cut_off() => Ok(Stored::CutOff),
        Err(problem) => Err(Error::unusable(problem)),
    }
}

/// For what can be made again, where a file that was cut off is as good as none.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Utf8Path) -> Result<Option<T>> {
    Ok(match read_stored(path)? {
        Stored::Whole(value) => Some(value),
        Stored::Absent | Stored::CutOff => None,
    })
}
