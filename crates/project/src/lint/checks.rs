//! The checks that need only one project's own files.

use waypost_core::{Level, Problem};

use super::{CheckFinding, people};
use crate::host::normal_identity;
use crate::record::Record;
use crate::roster::Roster;
use crate::{Folder, ProjectPlan, Workspace};

/// The findings of one project, as they are made.
pub(super) struct Checks<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) folder: &'a Folder,
    pub(super) found: Vec<CheckFinding>,
}

/// The checks of `parent` need every project, and go between these two lists.
#[derive(Default)]
pub(super) struct FirstPass {
    pub(super) of_header: Vec<CheckFinding>,
    pub(super) of_plan: Vec<CheckFinding>,
    /// Empty if it names none; `None` if the record could not be read.
    pub(super) parent: Option<String>,
    pub(super) parent_line: Option<usize>,
}

impl CheckFinding {
    /// Gives waypost's own advice, unless the host gave some.
    pub(super) fn fix(&mut self, advice: impl Into<String>) -> &mut Self {
        self.fix.get_or_insert_with(|| advice.into());
        self
    }

    pub(super) fn at(&mut self, line: Option<usize>) {
        self.line = line;
    }
}

impl<'a> Checks<'a> {
    pub(super) fn new(workspace: &'a Workspace, folder: &'a Folder) -> Self {
        Self {
            workspace,
            folder,
            found: Vec::new(),
        }
    }

    pub(super) fn report(
        &mut self,
        level: Level,
        check: &'static str,
        message: impl Into<String>,
    ) -> &mut CheckFinding {
        let advisable = level != Level::Ok && !check.starts_with("plan:");
        let at = self.found.len();
        self.found.push(CheckFinding {
            level,
            check,
            slug: self.folder.slug().to_owned(),
            message: message.into(),
            fix: advisable
                .then(|| self.workspace.host.advice(check, self.folder.dir()))
                .flatten(),
            file: self.folder.record_path(),
            line: None,
        });
        &mut self.found[at]
    }

    pub(super) fn first_pass(mut self, record: &Result<Record<'_>, Problem>) -> FirstPass {
        if self.folder.records == [true; 2] {
            self.report(
                Level::Error,
                "projects:record:both",
                "PROJECT.md is ignored, because SUPERPROJECT.md is there too",
            )
            .fix("merge them into one");
        }
        let record = match record {
            Ok(record) => record,
            Err(problem) => {
                self.report(
                    Level::Error,
                    "projects:header:frontmatter",
                    problem.message(),
                )
                .fix(problem.advice().unwrap_or("fix the file"))
                .at(problem.line());
                return FirstPass {
                    of_header: self.found,
                    ..FirstPass::default()
                };
            }
        };
        let roster = Roster::of(record);
        self.source_of_truth(record);
        people::check(&mut self, record, &roster);
        let of_header = std::mem::take(&mut self.found);
        self.plan(record, &roster);
        FirstPass {
            of_header,
            of_plan: self.found,
            parent: Some(record.facts.text("parent").unwrap_or_default().to_owned()),
            parent_line: record.line_of("parent"),
        }
    }

    fn source_of_truth(&mut self, record: &Record<'_>) {
        const CHECK: &str = "projects:header:source-of-truth";
        let derived = self.workspace.host.identity(self.folder.dir());
        let derived = derived.as_deref().map(normal_identity);
        let advice = || format!("set `source_of_truth: {}`", derived.unwrap_or("<org/repo>"));
        match (
            record.facts.text("source_of_truth").map(normal_identity),
            derived,
        ) {
            (None, _) => self
                .report(
                    Level::Warn,
                    CHECK,
                    "the record does not say which repository holds it",
                )
                .fix(advice()),
            (Some(declared), Some(derived)) if declared != derived => {
                let why =
                    format!("the source of truth is {declared}, but this copy is in {derived}");
                self.report(
                    Level::Error,
                    "projects:header:source-of-truth-mismatch",
                    why,
                )
                .fix(format!("edit the record in {declared}, or {}", advice()))
            }
            (Some(declared), _) => self.report(
                Level::Ok,
                CHECK,
                format!("the source of truth is {declared}"),
            ),
        }
        .at(record.line_of("source_of_truth"));
    }

    fn plan(&mut self, record: &Record<'_>, roster: &Roster<'_>) {
        if !self.folder.has_plan() {
            if !record.is_ongoing() {
                self.report(
                    Level::Warn,
                    "projects:plan:missing",
                    "a finite project needs a plan",
                )
                .fix("list the steps to the deliverable in PLAN.md");
            }
            return;
        }
        if self.folder.plans == [true; 2] {
            self.report(
                Level::Error,
                "projects:plan:both",
                "PLAN.md is ignored, because ATOMIC-ACTION-MAP.md is there too",
            )
            .fix("merge them into one");
        }
        match ProjectPlan::read(self.folder, roster.plan_facts()) {
            Ok(loaded) => {
                for finding in loaded.plan.lint(&loaded.facts) {
                    let step = finding.step.map(|id| id + ": ").unwrap_or_default();
                    self.report(finding.level, finding.code, step + &finding.message)
                        .at(finding.line);
                }
            }
            Err(problem) => self
                .report(Level::Error, "plan:parse", problem.message())
                .at(problem.line()),
        }
        self.found
            .iter_mut()
            .for_each(|finding| finding.file = self.folder.plan_path());
    }
}
