//! Reading and building trees entry by entry, with no work tree.

use std::io;

use waypost_core::limits;

use crate::index::Index;
use crate::{ChangeKind, Error, Oid, Repo, Result, TreeId};

/// What a tree has at one path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Entry {
    pub mode: u32,
    pub id: Oid,
}

impl Entry {
    pub const FILE: u32 = 0o100_000;
    pub const LINK: u32 = 0o120_000;
    const SUBMODULE: u32 = 0o160_000;

    pub fn is_file(&self) -> bool {
        self.mode & !0o777 == Self::FILE
    }

    pub fn is_link(&self) -> bool {
        self.mode == Self::LINK
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == Self::SUBMODULE
    }

    fn parse(mode: &str, id: &str) -> Result<Option<Self>> {
        let mode = u32::from_str_radix(mode, 8).map_err(io::Error::other)?;
        let id = id.parse()?;
        Ok((mode != 0).then_some(Self { mode, id }))
    }
}

/// One path that two trees have differently. A rename is a deletion and an addition.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Difference {
    /// For people and patterns. A byte that is not UTF-8 is replaced here, but not lost.
    pub path: String,
    pub(crate) raw_path: Vec<u8>,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

impl Difference {
    pub fn new(path: impl Into<Vec<u8>>, before: Option<Entry>, after: Option<Entry>) -> Self {
        let raw_path = path.into();
        Self {
            path: String::from_utf8_lossy(&raw_path).into_owned(),
            raw_path,
            before,
            after,
        }
    }

    pub fn kind(&self) -> ChangeKind {
        match (&self.before, &self.after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }

    pub fn is_addition(&self) -> bool {
        self.before.is_none()
    }

    /// Whether the path is, or was, a pointer to another repository.
    pub fn is_submodule(&self) -> bool {
        self.before
            .iter()
            .chain(&self.after)
            .any(Entry::is_submodule)
    }

    /// The difference that takes this one back.
    #[must_use]
    pub fn reversed(&self) -> Self {
        Self::new(
            self.raw_path.clone(),
            self.after.clone(),
            self.before.clone(),
        )
    }

    /// The difference that goes on from this one, to the content `id`.
    #[must_use]
    pub fn then_content(&self, id: Oid) -> Self {
        let after = self.after.as_ref().map(|entry| Entry {
            mode: entry.mode,
            id,
        });
        Self::new(self.raw_path.clone(), self.after.clone(), after)
    }
}

/// The content of a file.
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct Blob {
    pub size: u64,
    /// All of it, up to [`limits::FILE_BYTES`].
    pub start: Vec<u8>,
}

#[doc(hidden)]
impl Repo {
    /// Every path that differs between two trees, in git's order.
    pub fn differences(&self, from: &Oid, to: &Oid) -> Result<Vec<Difference>> {
        let git = self.git("diff-tree -r -z --raw --no-renames --ignore-submodules=none");
        let raw = git.args([from, to]).bytes()?;
        let fields: Vec<_> = raw.split(|&byte| byte == 0).collect();
        let parse = |pair: &[&[u8]]| {
            let facts = String::from_utf8_lossy(pair[0]);
            let [_, old_mode, mode, old_id, id, _] =
                facts.split([':', ' ']).collect::<Vec<_>>()[..]
            else {
                return Err(Error::NotAnOid(facts.into_owned()));
            };
            Ok(Difference::new(
                pair[1],
                Entry::parse(old_mode, old_id)?,
                Entry::parse(mode, id)?,
            ))
        };
        fields.chunks_exact(2).map(parse).collect()
    }

    /// All that `tree` holds, each path as an addition.
    pub fn listing(&self, tree: &Oid) -> Result<Vec<Difference>> {
        let listing = self.git("ls-tree -r -z").arg(tree).bytes()?;
        let parse = |record: &[u8]| {
            let mut fields = record.splitn(4, |byte| b" \t".contains(byte));
            let mut next = || fields.next().unwrap_or_default();
            let [mode, _, id] = [next(), next(), next()].map(String::from_utf8_lossy);
            Ok(Difference::new(next(), None, Entry::parse(&mode, &id)?))
        };
        let records = listing.split(|&byte| byte == 0);
        records
            .filter(|record| !record.is_empty())
            .map(parse)
            .collect()
    }

    /// `tree`, with each path of `edits` as that edit leaves it.
    pub fn tree_with(&self, tree: &TreeId, edits: &[Difference]) -> Result<TreeId> {
        let index = Index::of_tree(self, tree.oid())?;
        index.put(edits)?;
        Ok(TreeId::new(index.write_tree()?))
    }

    /// Stores `content` as it is, with no filter.
    pub fn write_blob(&self, content: &[u8]) -> Result<Oid> {
        self.git("hash-object -w --stdin").input(content).oid()
    }

    /// Hands `each` the blobs `ids`, in order. Only one is in memory at a time.
    pub fn read_blobs(&self, ids: &[&Oid], each: &mut dyn FnMut(Blob)) -> Result<()> {
        let mut batch = Batch::default();
        let asked: String = ids.iter().map(|id| format!("{id}\n")).collect();
        let git = self.git("cat-file --batch=%(objectsize)").input(asked);
        git.stream(|bytes| batch.read(bytes, each))
    }
}

/// Reads what `git cat-file --batch` prints: a size on a line, the content, and a newline.
#[derive(Default)]
struct Batch {
    size_line: Vec<u8>,
    blob: Blob,
    /// Of the content and its newline.
    bytes_left: u64,
}

impl Batch {
    fn read(&mut self, mut bytes: &[u8], each: &mut dyn FnMut(Blob)) -> io::Result<()> {
        while let [first, rest @ ..] = bytes {
            match (self.bytes_left, first) {
                (0, b'\n') => {
                    let line = std::mem::take(&mut self.size_line);
                    let line = String::from_utf8_lossy(&line);
                    self.blob.size = line.parse().map_err(|_| io::Error::other(line))?;
                    self.bytes_left = self.blob.size + 1;
                }
                (0, _) => self.size_line.push(*first),
                (1, _) => {
                    self.bytes_left = 0;
                    each(std::mem::take(&mut self.blob));
                }
                (left, _) => {
                    let length = (left - 1).min(bytes.len() as u64);
                    let kept = length.min(limits::FILE_BYTES - self.blob.start.len() as u64);
                    self.blob.start.extend_from_slice(&bytes[..kept as usize]);
                    self.bytes_left -= length;
                    bytes = &bytes[length as usize..];
                    continue;
                }
            }
            bytes = rest;
        }
        Ok(())
    }
}
