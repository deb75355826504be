use std::sync::LazyLock;

use super::paths::PathSet;
use crate::command_line::is_among;
use crate::syntax::Language;

const TEST_FOLDERS: &str = "test tests Tests __tests__ __mocks__ testdata test-data test_data fixtures __fixtures__ \
    snapshots __snapshots__ golden goldens";
const TEST_NAMES: [&str; 16] = [
    "*_test.*",
    "*_tests.*",
    "test_*.py",
    "*.test.*",
    "*.spec.*",
    "*_spec.rb",
    "test.*",
    "tests.*",
    "conftest.py",
    "*.snap",
    "*.snapshot",
    "*.golden",
    "*.approved.*",
    "*.expected",
    "*.expected.*",
    "*.bats",
];

/// The paths that hold nothing but tests and their data.
#[derive(Debug, Default)]
pub struct TestPaths {
    chosen: Option<PathSet>,
}

impl TestPaths {
    /// With no `chosen` entries, the usual folders and file names hold tests.
    pub fn new(chosen: Option<&[String]>) -> Self {
        Self {
            chosen: chosen.map(PathSet::new),
        }
    }

    /// Whether tests are looked for in other files too.
    pub(crate) fn are_the_usual(&self) -> bool {
        self.chosen.is_none()
    }

    pub fn contains(&self, path: &str) -> bool {
        static USUAL_NAMES: LazyLock<PathSet> = LazyLock::new(|| PathSet::new(TEST_NAMES));
        if let Some(chosen) = &self.chosen {
            return chosen.contains(path);
        }
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        // `spec/` is also where a project keeps its `openapi.yaml`.
        let is_program = Language::of(path).is_some()
            || [".rb", ".sh", ".lua", ".coffee"]
                .iter()
                .any(|it| name.ends_with(it));
        let is_workflow = folders.ends_with("workflows");
        folders.split('/').any(|folder| {
            is_among(folder, TEST_FOLDERS) || is_program && is_among(folder, "spec specs")
        }) || USUAL_NAMES.contains(name) && !is_workflow
    }

    /// Whether `path` is source code in which a test could be found.
    pub(crate) fn may_define_tests(&self, path: &str) -> bool {
        Language::of(path)
            .is_some_and(|it| it == Language::Rust || self.contains(path) || path.contains("test"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_and_their_data_are_found_by_folder_and_by_name() {
        let tests = TestPaths::default();
        for path in [
            "a/tests/x.rs",
            "x_test.go",
            "a/test_x.py",
            "x.spec.ts",
            "app/tests.py",
            "src/golden/a.txt",
            "spec/a.js",
        ] {
            assert!(tests.contains(path), "{path}");
        }
        for path in [
            "src/latest/x.rs",
            "contest.py",
            "check.md",
            "spec",
            "spec/openapi.yaml",
            ".github/workflows/test.yml",
        ] {
            assert!(!tests.contains(path), "{path}");
        }
    }
}
