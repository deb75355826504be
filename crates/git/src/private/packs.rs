//! Moving objects between machines.

use std::io::{self, Write};

use camino::Utf8PathBuf;
use camino_tempfile::Utf8TempDir;

use crate::{Oid, Repo, Result};

/// A smaller pack is taken apart, since every pack slows git down a little.
const UNPACKED_BYTES: u64 = 256 * 1024;

/// Whether the objects in a pack are checked as `git fsck` would, and all that they name must exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    Trusted,
    Untrusted,
}

/// A pack that is being received. Nothing of it is in the repository before [`Self::take`].
#[derive(Debug)]
pub struct IncomingPack<'a> {
    repo: &'a Repo,
    file: fs_err::File,
    folder: Utf8TempDir,
}

impl Repo {
    /// Writes a pack of the commits and trees `wanted`, less all that is in `known`.
    #[doc(hidden)]
    pub fn write_pack(&self, wanted: &[&Oid], known: &[&Oid], to: &mut dyn Write) -> Result<()> {
        let wanted = wanted.iter().map(|id| format!("{id}\n"));
        let known = known.iter().map(|id| format!("^{id}\n"));
        self.git("pack-objects --quiet --revs --stdout --delta-base-offset")
            .input(String::from_iter(wanted.chain(known)))
            .stream(|bytes| to.write_all(bytes))
    }

    /// Makes ready for what another repository's [`Self::write_pack`] wrote.
    #[doc(hidden)]
    pub fn incoming_pack(&self) -> io::Result<IncomingPack<'_>> {
        let folder = camino_tempfile::Builder::new()
            .prefix("tmp_incoming-")
            .tempdir_in(self.objects_folder())?;
        Ok(IncomingPack {
            repo: self,
            file: fs_err::File::create(folder.path().join("new.pack"))?,
            folder,
        })
    }

    /// The kind of each of `ids`, such as `commit` or `tree`, or `missing`.
    #[doc(hidden)]
    pub fn kinds_of(&self, ids: &[&Oid]) -> Result<Vec<String>> {
        let kinds = self
            .git("cat-file --batch-check=%(objecttype)")
            // A partial clone would fetch what it lacks.
            .var("GIT_NO_LAZY_FETCH", "1")
            .input(String::from_iter(ids.iter().map(|id| format!("{id}\n"))))
            .text()?;
        let last_words = kinds.lines().filter_map(|line| line.rsplit(' ').next());
        Ok(last_words.map(str::to_owned).collect())
    }

    fn objects_folder(&self) -> Utf8PathBuf {
        let own = || self.common_dir.join("objects");
        self.objects.clone().unwrap_or_else(own)
    }
}

impl IncomingPack<'_> {
    pub fn file(&mut self) -> &mut dyn Write {
        &mut self.file
    }

    /// Adds its objects to the repository. An empty file has none.
    pub fn take(self, sender: Sender) -> Result<()> {
        let (repo, pack) = (self.repo, self.folder.path().join("new.pack"));
        let strict = (sender == Sender::Untrusted).then_some("--strict");
        match self.file.metadata()?.len() {
            0 => Ok(()),
            1..UNPACKED_BYTES => {
                let git = repo.git("unpack-objects -q").args(strict);
                git.input(fs_err::read(pack)?).run()
            }
            _ => {
                let name = repo.git("index-pack").args(strict).arg(&pack).oid()?;
                let packs = repo.objects_folder().join("pack");
                fs_err::create_dir_all(&packs)?;
                // git takes a pack to be whole once it has an index.
                Ok(["pack", "idx"].iter().try_for_each(|ending| {
                    let to = packs.join(format!("pack-{name}.{ending}"));
                    fs_err::rename(pack.with_extension(ending), to)
                })?)
            }
        }
    }
}
