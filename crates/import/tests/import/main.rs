//! Each tool's format, tidy and not, on samples written for these tests.

#![allow(
    clippy::unwrap_used,
    reason = "a test's helpers fail the test by panicking"
)]

mod any_format;
mod backlog;
mod beads;
mod ralph;
mod speckit;
mod taskmaster;

use waypost_core::{Level, Problem};
use waypost_import::{Format, Import};
use waypost_plan::{Plan, ProjectFacts, Step};

struct Imported {
    import: Import,
    plan: Plan,
}

fn read(format: &Format, files: &[(&str, impl AsRef<str>)]) -> Result<Import, Problem> {
    let folder = camino_tempfile::tempdir().unwrap();
    let repository = folder.path().join("shop");
    for (path, text) in files {
        let path = repository.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text.as_ref()).unwrap();
    }
    Import::read(format, &repository, "2027-03-02".parse().unwrap())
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
    let findings: Vec<_> = plan
        .lint(&facts)
        .iter()
        .map(|it| (it.level, it.code))
        .collect();
    assert_eq!(
        findings,
        [(Level::Warn, "plan:target:missing")],
        "{}",
        import.plan
    );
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
