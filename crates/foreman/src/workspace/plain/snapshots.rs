//! States of a folder without git. Each is a list of hashes, and a file can be restored only from
//! a copy taken when it was captured.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use waypost_core::text::{sha256, sha256_of};
use waypost_core::{file, limits};
use waypost_git::{Blob, Difference, Entry, Oid, TreeId};
use waypost_verify::change::cache_of;
use waypost_verify::error::Result as Verified;
use waypost_verify::trees::{self, Trees};

use crate::config::Version;
use crate::error::{Result, for_verifier};
use crate::store::{FOLDER, files};
use crate::sync::lock;
use crate::workspace::stamps::Stamps;
use crate::workspace::working_copy::Files;

/// A file changed this recently could change again without its times showing it.
const SETTLED: Duration = Duration::from_secs(2);

/// A file's inode and change time, which no program can set back.
type Identity = (u64, i64, i64);

type Entries = BTreeMap<String, Entry>;

#[derive(Debug)]
pub(super) struct Snapshots {
    root: Utf8PathBuf,
    /// Holds the copies and the lists, each named by its hash.
    pub(super) store: Utf8PathBuf,
    /// The hashes that need not be taken again.
    known: Mutex<BTreeMap<Identity, Oid>>,
    stamps: Mutex<Stamps>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing {
    schema_version: Version,
    files: BTreeMap<String, Listed>,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    sha256: Oid,
    /// The permission bits; none for a symlink, whose content is its target.
    mode: Option<u32>,
}

impl Snapshots {
    pub(super) fn new(root: &Utf8Path, store: Utf8PathBuf) -> Self {
        Self {
            root: root.to_owned(),
            store,
            known: Mutex::default(),
            stamps: Mutex::default(),
        }
    }

    /// Names the files that `is_wanted` accepts. What is tracked does not change.
    pub(super) fn snapshot(&self, mut is_wanted: impl FnMut(&str) -> bool) -> Result<TreeId> {
        fs_err::create_dir_all(&self.store)?;
        let wanted = self.walk()?.into_iter().filter(|path| is_wanted(path));
        let entries = wanted.map(|path| {
            self.take_in(&self.root.join(&path))
                .map(|entry| (path, entry))
        });
        Ok(self.keep(entries.collect::<Verified<_>>()?)?)
    }

    fn entries(&self, tree: &TreeId) -> Verified<Entries> {
        let path = self.store.join(format!("{tree}.json"));
        let listing: Option<Listing> = files::read_json(&path).map_err(for_verifier)?;
        let listing =
            listing.ok_or_else(|| io::Error::other(format!("the snapshot {path} is gone")))?;
        let entry = |Listed { sha256, mode }| Entry {
            mode: mode.map_or(Entry::LINK, |bits| Entry::FILE | bits),
            id: sha256,
        };
        Ok(listing
            .files
            .into_iter()
            .map(|(path, listed)| (path, entry(listed)))
            .collect())
    }

    fn keep(&self, entries: Entries) -> Verified<TreeId> {
        let listed = |entry: Entry| Listed {
            mode: entry.is_file().then_some(entry.mode & 0o777),
            sha256: entry.id,
        };
        let files = entries
            .into_iter()
            .map(|(path, entry)| (path, listed(entry)))
            .collect();
        let text = serde_json::to_string(&Listing {
            schema_version: Version,
            files,
        })
        .map_err(io::Error::from)?;
        let tree = TreeId::new(sha256(&text).parse()?);
        files::put(&self.store.join(format!("{tree}.json")), text)?;
        Ok(tree)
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
    fn take_in(&self, path: &Utf8Path) -> Verified<Entry> {
        let file = fs_err::symlink_metadata(path)?;
        if file.is_symlink() {
            let id = self.write(path.read_link_utf8()?.as_str().as_bytes())?;
            return Ok(Entry {
                mode: Entry::LINK,
                id,
            });
        }
        let mode = Entry::FILE | file.mode() & 0o777;
        let identity = (file.ino(), file.ctime(), file.ctime_nsec());
        let mut known = lock(&self.known);
        if let Some(id) = known
            .get(&identity)
            .filter(|id| self.store.join(id.as_str()).exists())
        {
            return Ok(Entry {
                mode,
                id: id.clone(),
            });
        }
        // The copy is what is hashed, so the two agree even if the file is changing.
        let copy = self.store.join("incoming");
        file::remove(&copy)?;
        fs_err::copy(path, &copy)?;
        let id: Oid = sha256_of(fs_err::File::open(&copy)?)?.parse()?;
        fs_err::rename(copy, self.store.join(id.as_str()))?;
        let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(file.ctime().unsigned_abs());
        if changed.elapsed().is_ok_and(|age| age > SETTLED) {
            known.insert(identity, id.clone());
        }
        Ok(Entry { mode, id })
    }

    /// Writes the files that `changes` leave into the folder `top`.
    fn bring_out(&self, changes: &[Difference], top: &Utf8Path) -> Result<()> {
        for (change, entry) in changes
            .iter()
            .filter_map(|it| Some((it, it.after.as_ref()?)))
        {
            let (copy, path) = (self.store.join(entry.id.as_str()), top.join(&change.path));
            fs_err::create_dir_all(path.parent().unwrap_or(top))?;
            file::remove(&path)?;
            if entry.is_link() {
                fs_err::os::unix::fs::symlink(fs_err::read_to_string(copy)?, path)?;
            } else {
                io::copy(
                    &mut fs_err::File::open(copy)?,
                    &mut fs_err::File::create(&path)?,
                )?;
                fs_err::set_permissions(path, PermissionsExt::from_mode(entry.mode & 0o777))?;
            }
        }
        Ok(())
    }
}

impl Trees for Snapshots {
    fn changes(&self, from: &TreeId, to: &TreeId) -> Verified<Vec<Difference>> {
        Ok(trees::compare(&self.entries(from)?, &self.entries(to)?))
    }

    fn listing(&self, tree: &TreeId) -> Verified<Vec<Difference>> {
        Ok(trees::compare(&Entries::new(), &self.entries(tree)?))
    }

    fn read(&self, entries: &[&Entry], each: &mut dyn FnMut(Blob)) -> Verified<()> {
        for entry in entries {
            let file = fs_err::File::open(self.store.join(entry.id.as_str()))?;
            let mut blob = Blob {
                size: file.metadata()?.len(),
                start: Vec::new(),
            };
            file.take(limits::FILE_BYTES).read_to_end(&mut blob.start)?;
            each(blob);
        }
        Ok(())
    }

    fn write(&self, content: &[u8]) -> Verified<Oid> {
        let id = sha256(content);
        files::put(&self.store.join(&id), content)?;
        Ok(id.parse()?)
    }

    fn apply(&self, tree: &TreeId, edits: &[Difference]) -> Verified<TreeId> {
        let mut entries = self.entries(tree)?;
        trees::edit(&mut entries, edits);
        self.keep(entries)
    }
}

impl Files for &Snapshots {
    fn top(&self) -> &Utf8Path {
        &self.root
    }

    fn trees(&self) -> &dyn Trees {
        *self
    }

    fn capture(&self, origin: &TreeId, is_wanted: &mut dyn FnMut(&str) -> bool) -> Result<TreeId> {
        let mut tracked = self.entries(origin)?;
        if let Some(current) = files::read_json(&self.store.join("current.json"))? {
            tracked.extend(self.entries(&current)?);
        }
        let tree = self.snapshot(|path| tracked.contains_key(path) || is_wanted(path))?;
        self.track(&tree).map(|()| tree)
    }

    fn track(&self, tree: &TreeId) -> Result<()> {
        Ok(files::put_json(&self.store.join("current.json"), tree)?)
    }

    fn switch(&self, from: &TreeId, to: &TreeId) -> Result<()> {
        let changes = self.changes(from, to)?;
        let mut stamps = lock(&self.stamps);
        stamps.rewrite(&self.root, &changes, || {
            // Removals first: one may be a file that stands where a folder must be.
            let mut removed = changes.iter().filter(|change| change.after.is_none());
            removed.try_for_each(|change| file::remove(&self.root.join(&change.path)))?;
            self.bring_out(&changes, &self.root)
        })?;
        self.track(to)
    }

    fn keep_copy(&self, from: &TreeId, to: &TreeId, stem: &Utf8Path) -> Result<Utf8PathBuf> {
        let folder = files::unused(stem, "");
        self.bring_out(&self.changes(from, to)?, &folder)
            .map(|()| folder)
    }
}
