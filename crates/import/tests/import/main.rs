//! Each tool's format, tidy and not, on samples written for these tests.

#![allow(
    clippy::unwrap_used,
    reason = "a test's helpers fail the test by panicking"
)]

mod any_format;
mod backlog;
mod beads;
mod checklist;
mod checks;
mod detect;
mod gsd;
mod issues;
mod kiro;
mod ralph;
mod speckit;
mod taskmaster;

use camino::Utf8Path;
use waypost_core::Problem;
use waypost_import::{Format, Import};
use waypost_plan::{Plan, ProjectFacts, Step};

struct Imported {
    import: Import,
    plan: Plan,
}

/// Calls `action` with a repository that has `files`.
fn with_files<T>(files: &[(&str, impl AsRef<str>)], action: impl FnOnce(&Utf8Path) -> T) -> T {
    let folder = camino_tempfile::tempdir().unwrap();
    let repository = folder.path().join("shop");
    for (path, text) in files {
        let path = repository.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text.as_ref()).unwrap();
    }
    action(&repository)
}

fn read(format: &Format, files: &[(&str, impl AsRef<str>)]) -> Result<Import, Problem> {
    with_files(files, |it| {
        Import::read(format, it, "2027-03-02".parse().unwrap())
    })
}

/// Imports `files`, and checks what holds for every import.
fn import(format: &Format, files: &[(&str, impl AsRef<str>)]) -> Imported {
    let import = read(format, files).unwrap();
    for end in ["\r\n", "\r"] {
        let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', end));
        let files: Vec<_> = files
            .iter()
            .map(|(path, it)| (*path, saved(it.as_ref())))
            .collect();
        assert_eq!(read(format, &files).unwrap().plan, import.plan);
    }

    let (plan, facts) = (Plan::parse(&import.plan), ProjectFacts::default());
    assert_eq!(plan.lint(&facts), [], "{}", import.plan);
    plan.status(&facts, "2027-03-02".parse().unwrap()).unwrap();
    assert_eq!(plan.steps().len(), import.tasks + 1);
    assert!(
        plan.steps()
            .iter()
            .all(|it| it.verify.is_empty() && it.paths.is_empty())
    );
    Imported { import, plan }
}

impl Imported {
    fn step(&self, id: &str) -> &Step {
        self.plan.step(id).unwrap()
    }

    /// Each step as `title status <after`, the milestone last.
    fn outline(&self) -> Vec<String> {
        let line = |step: &Step| {
            let title = if step.id == "m1" { "m1" } else { &step.title };
            format!("{title} {} <{}", step.status.word(), step.after.join(" "))
        };
        self.plan.steps().iter().map(line).collect()
    }

    /// Each parent as `id=parts`.
    fn parents(&self) -> Vec<String> {
        let parents = self.plan.steps().iter().filter(|it| !it.parts.is_empty());
        parents
            .map(|it| format!("{}={}", it.id, it.parts.join(" ")))
            .collect()
    }

    /// Asserts that the warnings, in order, start with these places and hold these words.
    #[track_caller]
    fn warns(&self, expected: &[(&str, &str)]) {
        let warnings = &self.import.warnings;
        assert_eq!(warnings.len(), expected.len(), "{warnings:#?}");
        for (warning, (at, words)) in warnings.iter().zip(expected) {
            assert!(
                warning.at.starts_with(at) && warning.message.contains(words),
                "{warnings:#?}"
            );
        }
    }
}
