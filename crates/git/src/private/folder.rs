use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use waypost_core::file;

/// A folder that waypost made, as the file `<folder>.owned` beside it says. Whatever forces or
/// deletes takes one of these, and never a bare path.
#[derive(Clone, Debug)]
pub struct OwnFolder(Utf8PathBuf);

impl OwnFolder {
    /// The folder at `path`, which is made if nothing is there. `None` if it is someone else's.
    pub fn claim(path: &Utf8Path) -> io::Result<Option<Self>> {
        if path.symlink_metadata().is_err() {
            fs_err::create_dir_all(path.parent().unwrap_or(path))?;
            Self::mark(path)?;
            fs_err::create_dir(path)?;
        }
        Ok(Self::at(path))
    }

    /// The folder at `path`, if waypost made it.
    pub fn at(path: &Utf8Path) -> Option<Self> {
        let is_folder = path.symlink_metadata().is_ok_and(|it| it.is_dir());
        (is_folder && marker(path).is_file()).then(|| Self(path.to_owned()))
    }

    pub(super) fn mark(path: &Utf8Path) -> io::Result<()> {
        fs_err::write(marker(path), "")
    }

    pub fn path(&self) -> &Utf8Path {
        &self.0
    }

    /// Does `work`, and if that fails, again with every folder inside made writable. Tests and
    /// Go's module cache leave folders that even their owner may not change.
    pub fn unlocking<T, E: From<io::Error>>(
        &self,
        mut work: impl FnMut() -> Result<T, E>,
    ) -> Result<T, E> {
        if let Ok(done) = work() {
            return Ok(done);
        }
        let mut open = vec![PathBuf::from(&self.0)];
        while let Some(folder) = open.pop() {
            let mode = fs_err::metadata(&folder)?.permissions().mode();
            fs_err::set_permissions(&folder, PermissionsExt::from_mode(mode | 0o700))?;
            let inside = fs_err::read_dir(folder)?.flatten();
            let folders = inside.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
            open.extend(folders.map(|it| it.path()));
        }
        work()
    }

    pub fn remove(self) -> io::Result<()> {
        self.unlocking(|| file::remove(&self.0).map_err(io::Error::from))?;
        Ok(file::remove(&marker(&self.0))?)
    }

    /// Renames it to a name that is not waypost's to delete, and returns that.
    pub fn set_aside(self) -> io::Result<Utf8PathBuf> {
        let aside = free_name(&self.0, "lost");
        fs_err::rename(&self.0, &aside)?;
        file::remove(&marker(&self.0))?;
        Ok(aside)
    }
}

fn marker(folder: &Utf8Path) -> Utf8PathBuf {
    format!("{folder}.owned").into()
}

/// The first of `<path>.<word>-1`, `<path>.<word>-2` and so on that does not exist.
pub(super) fn free_name(path: &Utf8Path, word: &str) -> Utf8PathBuf {
    let mut names = (1..).map(|number| Utf8PathBuf::from(format!("{path}.{word}-{number}")));
    names.find(|name| !name.exists()).unwrap_or_default()
}

/// What is in `folder`; nothing if that cannot be listed.
pub(super) fn children(folder: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> + use<> {
    let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
    entries.map(camino::Utf8DirEntry::into_path)
}

/// Copies the file or folder `from`, if there is one.
pub(super) fn copy_all(from: &Utf8Path, to: &Utf8Path) -> io::Result<()> {
    if from.is_file() {
        fs_err::create_dir_all(to.parent().unwrap_or(to))?;
        return fs_err::copy(from, to).map(drop);
    }
    // A link to a folder may lead in a circle.
    let mut inner = children(from).filter(|path| !(path.is_symlink() && path.is_dir()));
    inner.try_for_each(|path| copy_all(&path, &to.join(path.file_name().unwrap_or_default())))
}

/// Removes every link below `folder`, so that what is written there stays there.
pub(super) fn remove_links(folder: &Utf8Path) -> io::Result<()> {
    let mut open = vec![PathBuf::from(folder)];
    while let Some(folder) = open.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            match entry.file_type()? {
                kind if kind.is_symlink() => fs_err::remove_file(entry.path())?,
                kind => open.extend(kind.is_dir().then(|| entry.path())),
            }
        }
    }
    Ok(())
}
