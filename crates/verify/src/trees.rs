//! States of a project's files, which can be compared, read and combined without a checkout.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Mutex, PoisonError};

use waypost_git::{Blob, Difference, Entry, Oid, Repo, TreeId};

use crate::error::Result;

/// Where trees are kept.
pub trait Trees: Send + Sync {
    fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Difference>>;
    /// All that `tree` holds, each path as an addition.
    fn listing(&self, tree: &TreeId) -> Result<Vec<Difference>>;
    /// Hands `each` the content of every entry, in order.
    fn read(&self, entries: &[&Entry], each: &mut dyn FnMut(Blob)) -> Result<()>;
    fn write(&self, content: &[u8]) -> Result<Oid>;
    /// `tree`, with each path of `edits` as that edit leaves it.
    fn apply(&self, tree: &TreeId, edits: &[Difference]) -> Result<TreeId>;
}

impl dyn Trees + '_ {
    /// What `look` makes of the content of each entry, in order.
    pub fn look_at<'e, T>(
        &self,
        entries: impl IntoIterator<Item = &'e Entry>,
        mut look: impl FnMut(Blob) -> T,
    ) -> Result<Vec<T>> {
        let (entries, mut seen) = (Vec::from_iter(entries), Vec::new());
        if !entries.is_empty() {
            self.read(&entries, &mut |blob| seen.push(look(blob)))?;
        }
        Ok(seen)
    }

    /// `tree` with `changes` taken back.
    pub fn without<'d>(
        &self,
        tree: &TreeId,
        changes: impl IntoIterator<Item = &'d Difference>,
    ) -> Result<TreeId> {
        let edits: Vec<_> = changes.into_iter().map(Difference::reversed).collect();
        if edits.is_empty() {
            return Ok(tree.clone());
        }
        self.apply(tree, &edits)
    }
}

/// How two trees differ, for a keeper that holds them as plain lists.
pub fn compare(from: &BTreeMap<String, Entry>, to: &BTreeMap<String, Entry>) -> Vec<Difference> {
    let paths: BTreeSet<_> = from.keys().chain(to.keys()).collect();
    let differing = paths
        .into_iter()
        .filter(|path| from.get(*path) != to.get(*path));
    differing
        .map(|path| {
            Difference::new(
                path.as_str(),
                from.get(path).cloned(),
                to.get(path).cloned(),
            )
        })
        .collect()
}

/// Applies `edits` to such a list.
pub fn edit(entries: &mut BTreeMap<String, Entry>, edits: &[Difference]) {
    for Difference { path, after, .. } in edits {
        match after {
            Some(entry) => entries.insert(path.clone(), entry.clone()),
            None => entries.remove(path),
        };
    }
}

/// How many comparisons are remembered. One verdict asks for the same few many times.
const REMEMBERED: usize = 16;
const SMALL_BYTES: u64 = 256 * 1024;

/// The trees of a git repository.
#[derive(Debug)]
pub struct GitTrees {
    repo: Repo,
    compared: Mutex<VecDeque<([TreeId; 2], Vec<Difference>)>>,
    /// The files of a small change, which each question reads again.
    small_blobs: Mutex<VecDeque<(Oid, Vec<u8>)>>,
}

impl GitTrees {
    pub fn new(repo: Repo) -> Self {
        Self {
            repo,
            compared: Mutex::default(),
            small_blobs: Mutex::default(),
        }
    }
}

impl Trees for GitTrees {
    fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Difference>> {
        let compared = || self.compared.lock().unwrap_or_else(PoisonError::into_inner);
        let pair = [from.clone(), to.clone()];
        if from == to {
            return Ok(Vec::new());
        } else if let Some((_, changes)) = compared().iter().find(|(known, _)| *known == pair) {
            return Ok(changes.clone());
        }
        let changes = self.repo.differences(from.oid(), to.oid())?;
        let mut compared = compared();
        compared.truncate(REMEMBERED - 1);
        compared.push_front((pair, changes.clone()));
        Ok(changes)
    }

    fn listing(&self, tree: &TreeId) -> Result<Vec<Difference>> {
        Ok(self.repo.listing(tree.oid())?)
    }

    fn read(&self, entries: &[&Entry], each: &mut dyn FnMut(Blob)) -> Result<()> {
        let ids: Vec<_> = entries.iter().map(|entry| &entry.id).collect();
        let small = || {
            self.small_blobs
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let known: Option<Vec<_>> = {
            let small = small();
            ids.iter()
                .map(|id| {
                    small
                        .iter()
                        .find(|(it, _)| it == *id)
                        .map(|(_, content)| content.clone())
                })
                .collect()
        };
        if let Some(known) = known {
            known.into_iter().for_each(|start| {
                each(Blob {
                    size: start.len() as u64,
                    start,
                })
            });
            return Ok(());
        }
        let mut next = ids.iter();
        Ok(self.repo.read_blobs(&ids, &mut |blob| {
            if let Some(id) = next
                .next()
                .filter(|_| ids.len() <= REMEMBERED && blob.size <= SMALL_BYTES)
            {
                let mut small = small();
                small.truncate(4 * REMEMBERED - 1);
                small.push_front(((*id).clone(), blob.start.clone()));
            }
            each(blob);
        })?)
    }

    fn write(&self, content: &[u8]) -> Result<Oid> {
        Ok(self.repo.write_blob(content)?)
    }

    fn apply(&self, tree: &TreeId, edits: &[Difference]) -> Result<TreeId> {
        Ok(self.repo.tree_with(tree, edits)?)
    }
}
