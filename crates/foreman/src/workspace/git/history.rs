//! Making an agent's own commits fit to be pushed.

use std::collections::{HashMap, HashSet};

use waypost_git::private::PrivateRepo;
use waypost_git::{Commit, CommitId, Difference, TreeId};
use waypost_verify::change::{Unwanted, find_unwanted};
use waypost_verify::trees::Trees;

use super::repository::Repository;
use super::trailer;
use crate::error::Result;
use crate::model::Branch;
use crate::workspace::working_copy::WorkingCopy;

/// Those of `changes` to `base` that must not be committed, by the rules of `copy`.
pub(super) fn unwanted<'c>(
    repo: &PrivateRepo,
    copy: &WorkingCopy<'_>,
    base: &TreeId,
    changes: &'c [Difference],
) -> Result<Unwanted<'c>> {
    let added: Vec<_> = changes
        .iter()
        .filter(|it| it.is_addition())
        .map(|it| it.path.as_str())
        .collect();
    let ignored = if added.is_empty() {
        HashSet::new()
    } else {
        HashSet::from_iter(repo.ignored(&added)?)
    };
    Ok(find_unwanted(
        copy.files.trees(),
        base,
        changes,
        &ignored,
        copy.owner.rules,
        &copy.notes.by_products,
    )?)
}

/// `tips`, with their unpushed history rewritten to hold nothing that would be reverted or left
/// out, and no trailer but one with `mark`.
pub(super) fn screened(
    repository: &Repository,
    repo: &PrivateRepo,
    copy: &WorkingCopy<'_>,
    branch: &Branch,
    mark: &str,
    tips: &[CommitId],
) -> Result<Vec<CommitId>> {
    let (store, trees): (_, &dyn Trees) = (repository.store(), &repository.trees);
    // A file that many commits hold is read once.
    let mut seen_fit = HashSet::new();
    let version = |change: &Difference| Some((change.path.clone(), change.after.clone()?));
    let mut within_rules = |commit: &Commit| {
        let start = store.common_ancestor(&commit.id, &branch.fork)?;
        let base = repository.tree_of(start.as_ref().unwrap_or(&branch.fork))?;
        let tree = TreeId::new(commit.tree.clone());
        let mut changes = trees.changes(&base, &tree)?;
        changes.retain(|change| version(change).is_none_or(|it| !seen_fit.contains(&it)));
        let mut unfit = copy
            .owner
            .rules
            .out_of_bounds(&changes, &copy.notes.by_products)
            .changes;
        unfit.extend(unwanted(repo, copy, &base, &changes)?.all());
        let unfit_paths: HashSet<_> = unfit.iter().map(|change| &change.path).collect();
        let fit = changes
            .iter()
            .filter(|change| !unfit_paths.contains(&change.path));
        seen_fit.extend(fit.filter_map(version));
        Result::Ok(trees.without(&tree, unfit)?)
    };
    let published: Vec<_> = branch.pushed.iter().chain([&branch.fork]).collect();
    let mut rewritten = HashMap::new();
    for tip in tips.iter().filter(|tip| !published.contains(tip)) {
        for commit in store.commits(tip, &published)? {
            let tree = within_rules(&commit)?;
            let parents: Vec<_> = commit
                .parents
                .iter()
                .map(|it| rewritten.get(it).unwrap_or(it))
                .collect();
            let is_fit = !trailer::is_forged(&commit.message, mark)
                && *tree.oid() == commit.tree
                && parents.iter().copied().eq(&commit.parents);
            if !is_fit && !rewritten.contains_key(&commit.id) {
                let message = trailer::without(&commit.message);
                let fit =
                    repository.write_commit(store, &tree, &parents, &message, Some(&commit))?;
                rewritten.insert(commit.id, fit);
            }
        }
    }
    Ok(tips
        .iter()
        .map(|tip| rewritten.get(tip).unwrap_or(tip).clone())
        .collect())
}
