//! What has changed since a phase last passed, and whether the plan allows it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use waypost_core::Problem;
use waypost_git::{Difference, Oid, TreeId};
use waypost_verify::out_of_scope;

use super::manifest::{Manifest, NO_GIT, Phase};
use super::run::{Result, Run};
use super::work_tree::{Snapshot, Tree, WorkTree};

pub(super) const SNAPSHOT: &str = "snapshot";

/// What measuring the changes against the allowed paths gave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Scope {
    /// The run has no git baseline, so there is nothing to measure from.
    Skipped,
    /// The baseline names no commit.
    #[non_exhaustive]
    BaselineNotFound {
        /// The baseline as the run has it.
        baseline: String,
    },
    /// The changes were measured.
    #[non_exhaustive]
    Measured {
        /// The paths that changed, sorted.
        changed: Vec<String>,
        /// Those of them that are not allowed.
        outside: Vec<String>,
    },
}

/// The trees that a scope was measured between.
pub(super) struct Changes {
    pub(super) baseline: Oid,
    /// The tree when a phase last passed or, without that snapshot, the baseline.
    pub(super) before: Oid,
    pub(super) has_snapshot: bool,
    pub(super) now: TreeId,
    pub(super) differences: Vec<Difference>,
}

impl Run {
    /// Measures `now` against what `phases`, taken together, allow.
    pub(super) fn scope(
        &self,
        manifest: &Manifest,
        phases: &[&Phase],
        work: &WorkTree,
        now: &Tree,
    ) -> Result<(Scope, Option<Changes>)> {
        let baseline = self.baseline(manifest);
        if baseline == NO_GIT {
            return Ok((Scope::Skipped, None));
        }
        let (Some(repo), Some(now), Some(commit)) =
            (&work.repo, &now.snapshot, work.resolve(&baseline)?)
        else {
            return Ok((Scope::BaselineNotFound { baseline }, None));
        };
        let latest = match self.kept::<Snapshot>(SNAPSHOT)? {
            Some(kept) if repo.has_tree(&kept.tree).map_err(Problem::new)? => Some(kept),
            _ => None,
        };
        let has_snapshot = latest.is_some();
        // Without a snapshot, only its paths tell a finished phase's work from this one's.
        let exempt = manifest
            .phases
            .iter()
            .filter(|it| !has_snapshot && it.is_complete());
        let exempt: Vec<_> = exempt.collect();
        let before = latest.unwrap_or(Snapshot {
            tree: commit.clone(),
            nested: BTreeMap::new(),
        });

        let mut differences = repo
            .differences(&before.tree, &now.tree)
            .map_err(Problem::new)?;
        differences.retain(|it| !work.is_own(&it.path));
        let nested = before.nested.keys().chain(now.nested.keys());
        let nested = nested.filter(|path| before.nested.get(*path) != now.nested.get(*path));
        let changed = differences.iter().map(|it| &it.path).chain(nested).cloned();
        let changed: BTreeSet<_> = changed.filter(|path| !work.is_own(path)).collect();
        let changed = Vec::from_iter(changed);
        let allowing = phases.iter().chain(&exempt);
        let outside = allowing.fold(changed.clone(), |left, phase| {
            out_of_scope(left, &phase.allowed_paths)
        });
        let changes = Changes {
            baseline: commit,
            before: before.tree,
            has_snapshot,
            now: TreeId::new(now.tree.clone()),
            differences,
        };
        Ok((Scope::Measured { changed, outside }, Some(changes)))
    }
}
