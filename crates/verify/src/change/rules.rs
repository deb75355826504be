use serde::{Deserialize, Serialize};
use waypost_git::Difference;

use super::by_products::{ByProducts, cache_of};
use super::kinds::{is_lockfile, manifest_of};
use super::paths::PathSet;
use super::test_paths::TestPaths;
use crate::files::file_name;
use crate::finding::Finding;

/// What a change may and must touch. The default allows everything.
#[derive(Debug, Default)]
pub struct Rules {
    /// `None` allows every path.
    pub allowed: Option<PathSet>,
    pub protected: PathSet,
    /// Ignored files that are copied in, and never committed.
    pub copied: PathSet,
    /// What it must produce.
    pub deliverables: PathSet,
    pub tests: TestPaths,
    /// `None` allows any size.
    pub max_new_file_mib: Option<u64>,
}

/// The part of the [`Rules`] that tells work from by-products, as another machine gets it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WrittenRules {
    allowed: Option<Vec<String>>,
    protected: Vec<String>,
    copied: Vec<String>,
    deliverables: Vec<String>,
}

impl WrittenRules {
    pub fn of(rules: &Rules) -> Self {
        Self {
            allowed: rules.allowed.as_ref().map(PathSet::written),
            protected: rules.protected.written(),
            copied: rules.copied.written(),
            deliverables: rules.deliverables.written(),
        }
    }

    pub fn read(&self) -> Rules {
        Rules {
            allowed: self.allowed.as_ref().map(PathSet::new),
            protected: PathSet::new(&self.protected),
            copied: PathSet::new(&self.copied),
            deliverables: PathSet::new(&self.deliverables),
            ..Rules::default()
        }
    }
}

/// The changes that the rules do not allow.
#[derive(Debug, Default)]
pub struct OutOfBounds<'a> {
    pub changes: Vec<&'a Difference>,
    /// For those that are not a tool's doing.
    pub findings: Vec<Finding>,
}

impl Rules {
    /// Whether an untracked file is part of the work.
    pub fn counts(&self, path: &str, by_products: &ByProducts) -> bool {
        !self.copied.contains(path) && (self.produces(path) || !by_products.covers(path))
    }

    /// Whether a path is wanted even if a check made it.
    pub fn produces(&self, path: &str) -> bool {
        // A folder as a deliverable does not make work of the caches in it.
        let is_named = match cache_of(path) {
            Some(cache) => self.deliverables.singles_out(cache, path),
            None => self.deliverables.contains(path),
        };
        is_named && self.allows(path) && !self.copied.contains(path)
    }

    /// Whether what a check did to a path stays with the work: it made a deliverable, or brought
    /// a tracked lockfile up to date.
    pub fn keeps(&self, change: &Difference) -> bool {
        match change.is_addition() {
            true => self.produces(&change.path),
            false => {
                is_lockfile(&change.path) && change.after.is_some() && self.allows(&change.path)
            }
        }
    }

    pub fn allows(&self, path: &str) -> bool {
        !self.protected.contains(path) && self.is_in_scope(path)
    }

    pub fn out_of_bounds<'a>(
        &self,
        changes: &'a [Difference],
        by_products: &ByProducts,
    ) -> OutOfBounds<'a> {
        let (mut found, mut protected, mut outside) =
            (OutOfBounds::default(), Vec::new(), Vec::new());
        for change in changes {
            let blamed = if change.is_submodule() || self.protected.contains(&change.path) {
                &mut protected
            } else if !self.is_in_scope(&change.path)
                && !self.follows_a_manifest(&change.path, changes)
            {
                &mut outside
            } else {
                continue;
            };
            blamed.extend((!by_products.covers(&change.path)).then(|| change.path.clone()));
            found.changes.push(change);
        }
        found
            .findings
            .extend((!protected.is_empty()).then_some(Finding::Protected { paths: protected }));
        found
            .findings
            .extend((!outside.is_empty()).then_some(Finding::OutOfScope { paths: outside }));
        found
    }

    fn is_in_scope(&self, path: &str) -> bool {
        let manifest = manifest_of(path).map(|name| path.replace(file_name(path), name));
        self.allowed.as_ref().is_none_or(|allowed| {
            allowed.contains(path) || manifest.is_some_and(|it| allowed.contains(&it))
        })
    }

    /// Whether `path` is a workspace's lockfile, and `changes` rightly edit a member's manifest.
    fn follows_a_manifest(&self, path: &str, changes: &[Difference]) -> bool {
        let folder = path.trim_end_matches(file_name(path));
        manifest_of(path).is_some_and(|name| {
            changes.iter().any(|it| {
                it.path.starts_with(folder) && file_name(&it.path) == name && self.allows(&it.path)
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allowing_a_manifest_allows_its_lockfile() {
        let rules = Rules {
            allowed: Some(PathSet::new(["web/package.json", "crates/a"])),
            ..Rules::default()
        };
        let outside = |paths: &[&str]| {
            let changes =
                Vec::from_iter(paths.iter().map(|path| Difference::new(*path, None, None)));
            let found = rules
                .out_of_bounds(&changes, &ByProducts::default())
                .changes;
            Vec::from_iter(found.iter().map(|it| it.path.clone()))
        };
        assert_eq!(
            outside(&["web/yarn.lock", "yarn.lock", "Cargo.lock"]),
            ["yarn.lock", "Cargo.lock"]
        );
        assert_eq!(
            outside(&["crates/a/Cargo.toml", "Cargo.lock", "uv.lock"]),
            ["uv.lock"]
        );
    }
}
