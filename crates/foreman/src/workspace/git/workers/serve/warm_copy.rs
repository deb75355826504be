//! What a worker keeps of one repository between jobs. All of it can be made again.
//!
//! ```text
//! KEY/base.git/  KEY/held.json   the commits of the base, and the list of those that are whole
//! KEY/turn-1/  KEY/check-1/ ...  one for each job at a time, with its folder and what was built there
//! held-out/KEY-check-1/          the same for checks with held-out tests, only while they run
//! ```

use std::collections::{BTreeSet, VecDeque};
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use camino_tempfile::Utf8TempDir;
use serde::{Deserialize, Serialize};
use waypost_core::Cancel;
use waypost_core::text::sha256;
use waypost_git::private::{OwnFolder, Sender};
use waypost_git::{CommitId, Oid, Repo};
use waypost_process::{Launcher, Tag};
use waypost_worker::{Link, machine_name};

use crate::error::{Error, Result};
use crate::store::files::{self, Versioned};
use crate::workspace::git::repo_config::state_folder;
use crate::workspace::git::workers::wire::{self, Report};

const HIDDEN: &str = "held-out";
const LOCK_ROUND: Duration = Duration::from_millis(20);
/// How many commits of the base are offered to a drive, which may know none of the latest.
const BASES: usize = 32;

pub(super) struct WarmCopy {
    top: Utf8PathBuf,
    /// For all repositories, so that a sandbox hides the held-out tests of each.
    hidden: Utf8PathBuf,
    cancel: Cancel,
    /// Holds it, on a machine with no folder to keep it in.
    _temporary: Option<Utf8TempDir>,
}

/// A number among the folders of one kind, which is the holder's until this is dropped.
pub(super) struct Number {
    pub(super) value: usize,
    name: String,
    _lock: File,
}

/// The objects whose whole history is here.
#[derive(Default, Serialize, Deserialize)]
struct Held {
    tags: BTreeSet<Oid>,
    /// The latest first.
    bases: VecDeque<CommitId>,
}

/// Marks a folder while a job is in it.
#[derive(Serialize, Deserialize)]
struct Busy {
    /// That of the job's children.
    tag: String,
}

impl WarmCopy {
    pub(super) fn open(chosen: Option<&Utf8Path>, key: &str, launcher: &Launcher) -> Result<Self> {
        // Machines may share a home folder, but not their ports and processes.
        let name = &sha256(format!("{}\0{key}", machine_name()))[..12];
        let make = |folder: &Utf8Path| {
            let top = folder.join(name);
            for own in [&top, &folder.join(HIDDEN)] {
                fs_err::create_dir_all(own)?;
                // `copy` may bring a `.env`.
                fs_err::set_permissions(own, PermissionsExt::from_mode(0o700))?;
            }
            top.canonicalize_utf8()
        };
        let usual = || make(&state_folder(launcher)?.join("worker")).ok();
        let (top, temporary) = match chosen.map(make).transpose()?.or_else(usual) {
            Some(top) => (top, None),
            None => {
                let folder = camino_tempfile::Builder::new()
                    .prefix("waypost-")
                    .tempdir()?;
                (make(folder.path())?, Some(folder))
            }
        };
        let warm = Self {
            hidden: top.with_file_name(HIDDEN),
            top,
            cancel: launcher.cancel().clone(),
            _temporary: temporary,
        };
        warm.clear_up_after_kills()?;
        Ok(warm)
    }

    /// The bare repository that has the commits of the base.
    pub(super) fn lender(&self) -> Utf8PathBuf {
        self.top.join("base.git")
    }

    pub(super) fn hidden_folder(&self) -> &Utf8Path {
        &self.hidden
    }

    /// The first of `numbers` for this `kind` that no other worker has. It waits until there is one.
    pub(super) fn take_number(
        &self,
        kind: &str,
        numbers: impl Iterator<Item = usize> + Clone,
    ) -> Result<Number> {
        loop {
            for value in numbers.clone() {
                let name = format!("{kind}-{value}");
                if let Some(lock) = self.try_lock(&name)? {
                    return Ok(Number {
                        value,
                        name,
                        _lock: lock,
                    });
                }
            }
            self.cancel.sleep(LOCK_ROUND);
            if self.cancel.is_requested() {
                return Err(Error::Interrupted);
            }
        }
    }

    /// The folder of `number`, for a job whose children carry `tag`. Until [`Self::leave`], the next
    /// worker to find it unlocked knows that this one was killed.
    pub(super) fn enter(&self, number: &Number, is_hidden: bool, tag: &Tag) -> Result<OwnFolder> {
        self.clear_up(&number.name)?;
        let tag = tag.name().to_owned();
        files::put_json(&self.mark(&number.name), &Versioned::new(Busy { tag }))?;
        let path = self.folder(&number.name, is_hidden);
        let in_the_way =
            || io::Error::other(format!("{path} is in the way, and waypost did not make it"));
        Ok(OwnFolder::claim(&path)?.ok_or_else(in_the_way)?)
    }

    /// Says that nothing is left in the folder that may not stay.
    pub(super) fn leave(&self, number: &Number) -> io::Result<()> {
        fs_err::remove_file(self.mark(&number.name))
    }

    /// Has the drive send what `repo`, whose objects are these, lacks of `base` and `tags`.
    pub(super) fn fetch<'a>(
        &self,
        link: &Link,
        repo: &Repo,
        base: &'a CommitId,
        tags: impl Iterator<Item = &'a Oid>,
    ) -> Result<()> {
        // A second worker waits, and then finds that it lacks nothing.
        let (_fetching, list) = (
            self.take_number("objects", 1..=1)?,
            self.top.join("held.json"),
        );
        let stored = files::read_json::<Versioned<Held>>(&list).ok().flatten();
        let mut held = stored.map(|it| it.value).unwrap_or_default();
        let mut wanted = Vec::from_iter(tags.filter(|id| !held.tags.contains(id)).cloned());
        let (known, is_new) = (
            held.bases.iter().chain(&held.tags).cloned(),
            !held.bases.contains(base),
        );
        link.send(&Report::Lacks {
            wanted: Vec::from_iter(wanted.iter().chain(is_new.then_some(base)).cloned()),
            held: known.collect(),
        })?;
        wire::receive_objects(link, repo, Sender::Trusted)?;
        if is_new || !wanted.is_empty() {
            held.tags.extend(wanted.drain(..));
            held.bases.retain(|it| it != base);
            held.bases.push_front(base.clone());
            held.bases.truncate(BASES);
            files::put_json(&list, &Versioned::new(held))?;
        }
        Ok(())
    }

    /// A worker that was killed has left its children running, and files that may not stay.
    pub(super) fn clear_up_after_kills(&self) -> io::Result<()> {
        for entry in self.top.read_dir_utf8()?.flatten() {
            if let Some(name) = entry.file_name().strip_suffix(".busy")
                && let Some(_lock) = self.try_lock(name)?
            {
                self.clear_up(name)?;
            }
        }
        Ok(())
    }

    /// The caller holds the lock of `name`.
    fn clear_up(&self, name: &str) -> io::Result<()> {
        if !self.mark(name).exists() {
            return Ok(());
        } else if let Ok(Some(busy)) = files::read_json::<Versioned<Busy>>(&self.mark(name)) {
            Tag::new(&busy.value.tag).end_all();
        }
        [false, true]
            .into_iter()
            .filter_map(|is_hidden| OwnFolder::at(&self.folder(name, is_hidden)))
            .try_for_each(OwnFolder::remove)?;
        fs_err::remove_file(self.mark(name))
    }

    fn folder(&self, name: &str, is_hidden: bool) -> Utf8PathBuf {
        match is_hidden {
            true => (self.hidden).join(format!(
                "{}-{name}",
                self.top.file_name().unwrap_or_default()
            )),
            false => self.top.join(name),
        }
    }

    fn mark(&self, name: &str) -> Utf8PathBuf {
        self.top.join(format!("{name}.busy"))
    }

    fn try_lock(&self, name: &str) -> io::Result<Option<File>> {
        let file = File::create(self.top.join(format!("{name}.lock")))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Number {
    /// Tells its children from those of every other job on the machine.
    pub(super) fn tag_in(&self, warm: &WarmCopy, drives: &Tag) -> Tag {
        drives.part(&sha256(warm.top.join(&self.name).as_str())[..12])
    }
}
