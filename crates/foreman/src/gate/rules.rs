//! What each path is to a goal: its work, out of bounds, a test, or something a tool left.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use camino::Utf8Path;
use waypost_git::{Change, ChangeKind};
use waypost_verify::PathSet;

use crate::config::{Goal, Settings};
use crate::layout::FOLDER;

const CACHES: [&str; 7] = [
    "__pycache__",
    "node_modules",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".DS_Store",
    ".aider",
];

const LOCKFILES: [&str; 15] = [
    "Cargo.lock",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "yarn.lock",
    "pnpm-lock.yaml",
    "bun.lock",
    "bun.lockb",
    "uv.lock",
    "poetry.lock",
    "Pipfile.lock",
    "pdm.lock",
    "go.sum",
    "Gemfile.lock",
    "composer.lock",
    "mix.lock",
];

/// The paths that hold tests.
#[derive(Debug)]
pub(crate) struct TestPaths {
    chosen: Option<PathSet>,
    /// Scripts such as `check.sh` that a `verify` line runs: editing one can neuter it too.
    scripts: Vec<String>,
}

impl TestPaths {
    pub(crate) fn new<'a>(settings: &Settings, lines: impl Iterator<Item = &'a String>) -> Self {
        Self {
            chosen: settings.test_paths.as_ref().map(PathSet::new),
            scripts: lines.flat_map(|line| test_scripts(line)).collect(),
        }
    }

    pub(crate) fn contains(&self, path: &str) -> bool {
        static USUAL_NAMES: LazyLock<PathSet> = LazyLock::new(|| {
            PathSet::new([
                "*_test.*",
                "test_*.py",
                "*.test.*",
                "*.spec.*",
                "conftest.py",
            ])
        });
        if let Some(chosen) = &self.chosen {
            return chosen.contains(path);
        }
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        folders
            .split('/')
            .any(|folder| ["test", "tests", "spec", "__tests__"].contains(&folder))
            || USUAL_NAMES.contains(name)
            || self.scripts.iter().any(|script| script == path)
    }
}

fn test_scripts(line: &str) -> Vec<String> {
    let words = shlex::split(line).unwrap_or_default();
    let before = std::iter::once("&&").chain(words.iter().map(String::as_str));
    let is_run =
        |before: &str| ["&&", "sh", "bash", "python", "python3", "node", "ruby"].contains(&before);
    let is_named_so = |path: &str| {
        let mut parts = Utf8Path::new(path)
            .file_stem()
            .unwrap_or_default()
            .split(['-', '_']);
        parts.any(|part| ["test", "tests", "check", "checks", "verify"].contains(&part))
    };
    let scripts = before
        .zip(&words)
        .filter(|(before, word)| is_run(before) && is_named_so(word));
    scripts
        .map(|(_, word)| word.trim_start_matches("./").to_owned())
        .collect()
}

/// Why a change may not stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Objection {
    Protected,
    OutOfScope,
    /// Out of bounds, but a tool's doing: it is reverted without blame.
    ByProduct,
}

#[derive(Debug)]
pub(crate) struct Rules {
    /// `None` allows every path.
    allowed: Option<PathSet>,
    protected: PathSet,
    copied: PathSet,
    deliverables: PathSet,
    tests: TestPaths,
}

impl Rules {
    /// `also_allowed` widens a scope that is not everything already.
    pub(crate) fn new(settings: &Settings, goal: &Goal, also_allowed: &[String]) -> Self {
        let allowed = goal.allowed_paths.iter().chain(also_allowed);
        Self {
            allowed: (!goal.allowed_paths.is_empty()).then(|| PathSet::new(allowed)),
            protected: PathSet::new(
                settings
                    .protected_paths
                    .iter()
                    .map(String::as_str)
                    .chain([FOLDER]),
            ),
            copied: PathSet::new(&settings.copy),
            deliverables: PathSet::new(
                goal.deliverables
                    .iter()
                    .filter(|entry| !entry.starts_with('!')),
            ),
            tests: TestPaths::new(settings, goal.verify.iter().chain(&settings.verify)),
        }
    }

    /// Whether an untracked file is part of the work.
    pub(crate) fn counts(&self, path: &str, by_products: &BTreeSet<String>) -> bool {
        !self.is_copied(path) && (self.keeps(path) || !is_by_product(path, by_products))
    }

    /// Whether a file stays with the work even though a check made it.
    pub(crate) fn keeps(&self, path: &str) -> bool {
        // A folder as a deliverable does not make work of the caches in it.
        let is_wanted = is_lockfile(path) || self.deliverables.contains(path);
        is_wanted
            && cache_of(path).is_none()
            && self.is_allowed(path)
            && !self.protected.contains(path)
    }

    pub(crate) fn is_copied(&self, path: &str) -> bool {
        self.copied.contains(path)
    }

    pub(crate) fn objection(
        &self,
        change: &Change,
        by_products: &BTreeSet<String>,
    ) -> Option<Objection> {
        let objection = if change.submodule || self.protected.contains(&change.path) {
            Objection::Protected
        } else if !self.is_allowed(&change.path) {
            Objection::OutOfScope
        } else {
            return None;
        };
        Some(if is_by_product(&change.path, by_products) {
            Objection::ByProduct
        } else {
            objection
        })
    }

    /// Whether it edits or deletes a test that the base has.
    pub(crate) fn changes_a_test(&self, change: &Change) -> bool {
        change.kind != ChangeKind::Added && self.tests.contains(&change.path)
    }

    pub(crate) fn is_test(&self, path: &str) -> bool {
        self.tests.contains(path)
    }

    pub(crate) fn is_protected(&self, path: &str) -> bool {
        self.protected.contains(path)
    }

    fn is_allowed(&self, path: &str) -> bool {
        self.allowed
            .as_ref()
            .is_none_or(|allowed| allowed.contains(path))
    }
}

pub(crate) fn is_lockfile(path: &str) -> bool {
    LOCKFILES.contains(&path.rsplit('/').next().unwrap_or(path))
}

pub(crate) fn is_by_product(path: &str, known: &BTreeSet<String>) -> bool {
    cache_of(path).is_some()
        || Utf8Path::new(path.trim_end_matches('/'))
            .ancestors()
            .any(|above| known.contains(above.as_str()))
}

/// The tool's cache that `path` is, or is in.
pub(crate) fn cache_of(path: &str) -> Option<&str> {
    let mut end = 0;
    path.split('/').find_map(|part| {
        end += part.len() + 1;
        let is_cache =
            CACHES.contains(&part) || part.starts_with(".aider.") || part.ends_with(".egg-info");
        is_cache.then(|| &path[..end - 1])
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Preset;

    #[test]
    fn tests_are_found_by_folder_by_name_and_by_the_lines_that_run_them() {
        let lines = [
            "sh ci/run-checks.sh && ./verify".to_owned(),
            "grep -q x check.md".to_owned(),
        ];
        let tests = TestPaths::new(&Settings::new(Preset::Claude.into()), lines.iter());
        for path in [
            "a/tests/x.rs",
            "x_test.go",
            "a/test_x.py",
            "x.spec.ts",
            "ci/run-checks.sh",
            "verify",
        ] {
            assert!(tests.contains(path), "{path}");
        }
        for path in ["src/latest/x.rs", "contest.py", "check.md", "spec"] {
            assert!(!tests.contains(path), "{path}");
        }
    }

    #[test]
    fn a_cache_is_named_by_its_top() {
        assert_eq!(cache_of("a/node_modules/b/c.js"), Some("a/node_modules"));
        assert_eq!(
            cache_of(".aider.chat.history.md"),
            Some(".aider.chat.history.md")
        );
        assert_eq!(cache_of("src/cache.py"), None);
    }
}
