//! Which folder a slug means, and where chains of parents lead. Folders go by their index.

use std::collections::HashMap;

use crate::Folder;

pub(crate) struct Slugs<'a> {
    /// The folder that the slug means, and how many have it.
    known: HashMap<&'a str, (usize, usize)>,
}

impl<'a> Slugs<'a> {
    pub(crate) fn of(folders: &'a [Folder]) -> Self {
        let mut known = HashMap::with_capacity(folders.len());
        for (at, folder) in folders.iter().enumerate() {
            let (meant, count) = known.entry(folder.slug()).or_insert((at, 0));
            *count += 1;
            if folders[*meant].is_filed() && !folder.is_filed() {
                *meant = at;
            }
        }
        Self { known }
    }

    /// The first that is not filed, else the first.
    pub(crate) fn find(&self, slug: &str) -> Option<usize> {
        self.known.get(slug).map(|&(at, _)| at)
    }

    pub(crate) fn count(&self, slug: &str) -> usize {
        self.known.get(slug).map_or(0, |&(_, count)| count)
    }
}

/// For each folder, the one that encloses it, if that is among them.
pub(crate) fn enclosures(folders: &[Folder]) -> Vec<Option<usize>> {
    let by_dir: HashMap<_, _> = folders
        .iter()
        .map(|folder| folder.dir().as_str())
        .zip(0..)
        .collect();
    let enclosing = |folder: &Folder| by_dir.get(folder.enclosing()?.as_str()).copied();
    folders.iter().map(enclosing).collect()
}

/// What following parents from a folder comes to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Chain {
    Ends,
    ComesBack,
    JoinsACycle,
}

/// Follows every chain, passing each folder once.
pub(crate) fn chains(parents: &[Option<usize>]) -> Vec<Chain> {
    let mut chains = vec![Chain::Ends; parents.len()];
    let mut visited = vec![false; parents.len()];
    for start in 0..parents.len() {
        let (mut path, mut next) = (Vec::new(), Some(start));
        while let Some(at) = next.filter(|&at| !visited[at]) {
            visited[at] = true;
            path.push(at);
            next = parents[at];
        }
        let cycle_from = path.iter().position(|&at| Some(at) == next);
        if cycle_from.is_some() || next.is_some_and(|at| chains[at] != Chain::Ends) {
            let (tail, cycle) = path.split_at(cycle_from.unwrap_or(path.len()));
            tail.iter().for_each(|&at| chains[at] = Chain::JoinsACycle);
            cycle.iter().for_each(|&at| chains[at] = Chain::ComesBack);
        }
    }
    chains
}
