//! The root itself as a desk, for a project without git: states are lists of hashes, and a file
//! can be restored only from a copy taken when it was captured.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use waypost_core::file;
use waypost_core::text::sha256;
use waypost_git::{Change, ChangeKind, Oid};

use super::Files;
use crate::Result;
use crate::config::Version;
use crate::gate::cache_of;
use crate::layout::{self, FOLDER};

/// A file changed this recently could change again without its times showing it.
const SETTLED: Duration = Duration::from_secs(2);

/// A file's inode and change time, which no program can set back.
type Identity = (u64, i64, i64);

#[derive(Clone, Debug)]
pub(crate) struct PlainFiles {
    root: Utf8PathBuf,
    /// Holds the copies and the lists, each named by its hash.
    store: Utf8PathBuf,
    /// The state whose files count as tracked.
    tracked: Option<Oid>,
    /// The hashes that need not be taken again.
    known: Arc<Mutex<BTreeMap<Identity, String>>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    schema_version: Version,
    files: BTreeMap<String, Entry>,
}

#[derive(PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    sha256: String,
    /// The permission bits; none for a symlink, whose content is its target.
    mode: Option<u32>,
}

impl PlainFiles {
    pub(crate) fn new(root: &Utf8Path, store: Utf8PathBuf) -> Self {
        Self {
            root: root.to_owned(),
            store,
            tracked: None,
            known: Arc::default(),
        }
    }

    pub(crate) fn tracking(&self, tracked: Option<&Oid>) -> Self {
        Self {
            tracked: tracked.cloned(),
            ..self.clone()
        }
    }

    pub(crate) fn store(&self) -> &Utf8Path {
        &self.store
    }

    fn listing(&self, tree: &Oid) -> Result<Listing> {
        let path = self.store.join(format!("{tree}.json"));
        let gone = || io::Error::other(format!("the snapshot {path} is gone")).into();
        layout::read_json(&path)?.ok_or_else(gone)
    }

    /// Every file and symlink, but for tools' caches and the foreman's own state.
    fn walk(&self) -> io::Result<Vec<String>> {
        let users = ["project.json", "goals.json"].map(|name| format!("{FOLDER}/{name}"));
        let mut found: Vec<_> = users
            .into_iter()
            .filter(|path| self.root.join(path).is_file())
            .collect();
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            for entry in fs_err::read_dir(self.root.join(&folder))? {
                let entry = entry?;
                let name = entry.file_name().into_string().map_err(|name| {
                    io::Error::other(format!(
                        "the name {name:?} in {}/{folder} is not UTF-8",
                        self.root
                    ))
                })?;
                let (path, kind) = (format!("{folder}{name}"), entry.file_type()?);
                let is_tools = || {
                    ["CACHEDIR.TAG", "pyvenv.cfg"]
                        .iter()
                        .any(|sign| entry.path().join(sign).exists())
                };
                if path == FOLDER || name == ".git" || cache_of(&name).is_some() {
                    continue;
                } else if kind.is_file() || kind.is_symlink() {
                    found.push(path);
                } else if kind.is_dir() && !is_tools() {
                    folders.push(path + "/");
                }
            }
        }
        Ok(found)
    }

    /// Hashes a file, and keeps a copy under its hash.
    fn take_in(&self, path: &Utf8Path) -> io::Result<Entry> {
        let file = fs_err::symlink_metadata(path)?;
        if file.is_symlink() {
            let target = path.read_link_utf8()?.into_string();
            layout::put(&self.store.join(sha256(&target)), &target)?;
            return Ok(Entry {
                sha256: sha256(target),
                mode: None,
            });
        }
        let mode = Some(file.mode() & 0o777);
        let identity = (file.ino(), file.ctime(), file.ctime_nsec());
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(sha256) = known
            .get(&identity)
            .filter(|hash| self.store.join(hash).exists())
        {
            return Ok(Entry {
                sha256: sha256.clone(),
                mode,
            });
        }
        // The copy is what is hashed, so the two agree even if the file is changing.
        let copy = self.store.join("incoming");
        file::remove(&copy)?;
        fs_err::copy(path, &copy)?;
        let mut hasher = Hasher(Sha256::new());
        io::copy(&mut fs_err::File::open(&copy)?, &mut hasher)?;
        let sha256 = base16ct::lower::encode_string(&hasher.0.finalize());
        fs_err::rename(copy, self.store.join(&sha256))?;
        let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(file.ctime().unsigned_abs());
        if changed.elapsed().is_ok_and(|age| age > SETTLED) {
            known.insert(identity, sha256.clone());
        }
        Ok(Entry { sha256, mode })
    }

    fn bring_out(&self, entry: &Entry, path: &Utf8Path) -> io::Result<()> {
        let copy = self.store.join(&entry.sha256);
        fs_err::create_dir_all(path.parent().unwrap_or(path))?;
        file::remove(path)?;
        let Some(mode) = entry.mode else {
            return fs_err::os::unix::fs::symlink(fs_err::read_to_string(copy)?, path);
        };
        io::copy(
            &mut fs_err::File::open(copy)?,
            &mut fs_err::File::create(path)?,
        )?;
        fs_err::set_permissions(path, PermissionsExt::from_mode(mode))
    }
}

struct Hasher(Sha256);

impl io::Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Files for PlainFiles {
    fn top(&self) -> &Utf8Path {
        &self.root
    }

    fn capture(&self, is_wanted: &mut dyn FnMut(&str) -> bool) -> Result<Oid> {
        fs_err::create_dir_all(&self.store)?;
        let current = layout::read_json::<Oid>(&self.store.join("current.json"))?;
        let states = self
            .tracked
            .iter()
            .chain(&current)
            .map(|tree| self.listing(tree));
        let tracked = states.collect::<Result<Vec<_>>>()?;
        let mut listing = Listing::default();
        for path in self.walk()? {
            if tracked.iter().any(|state| state.files.contains_key(&path)) || is_wanted(&path) {
                let entry = self.take_in(&self.root.join(&path))?;
                listing.files.insert(path, entry);
            }
        }
        let text = serde_json::to_string(&listing).map_err(io::Error::from)?;
        let tree: Oid = sha256(&text).parse()?;
        layout::put(&self.store.join(format!("{tree}.json")), text)?;
        layout::put_json(&self.store.join("current.json"), &tree)?;
        Ok(tree)
    }

    fn changes(&self, from: &Oid, to: &Oid) -> Result<Vec<Change>> {
        let (from, to) = (self.listing(from)?.files, self.listing(to)?.files);
        let gone = from.keys().filter(|path| !to.contains_key(*path));
        let gone = gone.map(|path| Change::new(path, ChangeKind::Deleted));
        let others = to.iter().filter_map(|(path, now)| match from.get(path) {
            None => Some(Change::new(path, ChangeKind::Added)),
            Some(before) => (before != now).then(|| Change::new(path, ChangeKind::Modified)),
        });
        Ok(gone.chain(others).collect())
    }

    fn content(&self, tree: &Oid, path: &str) -> Result<Option<Vec<u8>>> {
        let entry = self.listing(tree)?.files.remove(path);
        Ok(entry
            .map(|entry| fs_err::read(self.store.join(entry.sha256)))
            .transpose()?)
    }

    fn restore(&self, tree: &Oid, paths: &[String]) -> Result<()> {
        let listing = self.listing(tree)?;
        // Removals first: one may be a file that stands where a folder must be.
        for path in paths
            .iter()
            .filter(|path| !listing.files.contains_key(*path))
        {
            file::remove(&self.root.join(path))?;
        }
        for (path, entry) in paths
            .iter()
            .filter_map(|path| listing.files.get_key_value(path))
        {
            self.bring_out(entry, &self.root.join(path))?;
        }
        Ok(())
    }

    fn keep_copy(&self, to: &Oid, _: &Oid, changes: &[&Change], stem: &Utf8Path) -> Result<()> {
        let listing = self.listing(to)?;
        for (path, entry) in changes
            .iter()
            .filter_map(|change| listing.files.get_key_value(&change.path))
        {
            self.bring_out(entry, &stem.join(path))?;
        }
        Ok(())
    }
}
