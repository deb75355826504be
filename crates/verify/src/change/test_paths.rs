use std::sync::LazyLock;

use camino::Utf8Path;

use super::paths::PathSet;

/// The paths that hold tests.
#[derive(Debug, Default)]
pub struct TestPaths {
    chosen: Option<PathSet>,
    /// Scripts such as `check.sh` that a `verify` line runs: editing one can neuter it too.
    scripts: Vec<String>,
}

impl TestPaths {
    /// With no `chosen` entries, the usual folders and file names hold tests.
    pub fn new<'a>(chosen: Option<&[String]>, lines: impl Iterator<Item = &'a String>) -> Self {
        Self {
            chosen: chosen.map(PathSet::new),
            scripts: lines.flat_map(|line| test_scripts(line)).collect(),
        }
    }

    /// Whether tests inside source files count too.
    pub(super) fn are_the_usual(&self) -> bool {
        self.chosen.is_none()
    }

    pub fn contains(&self, path: &str) -> bool {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_found_by_folder_by_name_and_by_the_lines_that_run_them() {
        let lines = [
            "sh ci/run-checks.sh && ./verify".to_owned(),
            "grep -q x check.md".to_owned(),
        ];
        let tests = TestPaths::new(None, lines.iter());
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
}
