//! Checking every project under a root, in three passes: each project's own checks, the context
//! of each record, and the graph. Each file is read once.

mod checks;
mod parent;
mod people;
mod resume;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::ser::SerializeStruct;
use waypost_core::{Date, Level, Problem};

use self::checks::{Checks, FirstPass};
pub use self::resume::resumability;
use crate::context::{self, Contract, Links, Validator};
use crate::record::Source;
use crate::{Folder, PROJECT, STATE, Workspace, parallel};

/// What [`Workspace::lint`] checks only when asked.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct LintOptions {
    /// Reports the ongoing projects whose run is overdue on this day.
    pub overdue_on: Option<Date>,
    /// Reports an `as_of` that is in the future, or more than this many days old.
    pub stale_after: Option<u32>,
}

/// One line of a lint, in one of two shapes.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Finding {
    /// From a project's own checks, its plan's among them.
    Check(CheckFinding),
    /// From the context contract, the resumability rules or the graph.
    Context(Box<context::ContextFinding>),
}

/// The result of one check of a project.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckFinding {
    /// It may be [`Level::Ok`].
    pub level: Level,
    /// The check, such as `projects:header:owner`. Names are stable; messages are not.
    pub check: &'static str,
    /// The project.
    pub slug: String,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub fix: Option<String>,
    file: Utf8PathBuf,
    line: Option<usize>,
}

/// With `code`, `message` and `file`, as every other finding has them. `check` and `line` say the
/// first two again, for scripts that were written for agentic-projects.
impl Serialize for CheckFinding {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("CheckFinding", 8)?;
        fields.serialize_field("level", &self.level)?;
        fields.serialize_field("code", self.check)?;
        fields.serialize_field("message", &self.message)?;
        fields.serialize_field("file", &self.file)?;
        fields.serialize_field("slug", &self.slug)?;
        fields.serialize_field("fix", &self.fix)?;
        fields.serialize_field("check", self.check)?;
        fields.serialize_field("line", &self.message)?;
        fields.end()
    }
}

impl Finding {
    /// How much it matters.
    pub fn level(&self) -> Level {
        match self {
            Self::Check(finding) => finding.level,
            Self::Context(finding) => finding.level,
        }
    }

    /// The name of its check or rule.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Check(finding) => finding.check,
            Self::Context(finding) => finding.code,
        }
    }

    /// What was found.
    pub fn message(&self) -> &str {
        match self {
            Self::Check(finding) => &finding.message,
            Self::Context(finding) => &finding.message,
        }
    }

    /// The file concerned, and the line if it is about one.
    pub fn place(&self) -> (&Utf8Path, Option<usize>) {
        match self {
            Self::Check(finding) => (&finding.file, finding.line),
            Self::Context(finding) => {
                let file = finding.file.as_deref().or(finding.path.as_deref());
                (file.unwrap_or("".into()), finding.line)
            }
        }
    }
}

/// All that one folder adds to a lint.
#[derive(Default)]
struct Linted {
    first: FirstPass,
    second: Vec<context::ContextFinding>,
    links: Vec<Links>,
}

impl Workspace {
    /// Every finding, `ok` ones too. Closed projects count.
    pub fn lint(&self, options: LintOptions) -> Vec<Finding> {
        let folders = self.folders();
        let today = self.today();
        let linted = parallel::map(&folders, |folder| self.lint_folder(folder, options, today));
        let parents: Vec<_> = linted
            .iter()
            .map(|linted| linted.first.parent.as_deref())
            .collect();
        let of_parents = parent::findings(self, &folders, &parents);
        let (mut findings, mut second, mut links) = (Vec::new(), Vec::new(), Vec::new());
        for (linted, mut of_parent) in linted.into_iter().zip(of_parents) {
            let first = linted.first;
            of_parent
                .iter_mut()
                .for_each(|finding| finding.line = first.parent_line);
            findings.extend(
                first
                    .of_header
                    .into_iter()
                    .chain(of_parent)
                    .chain(first.of_plan)
                    .map(Finding::Check),
            );
            second.extend(linted.second);
            links.extend(linted.links);
        }
        let third = context::graph_findings(&context::with_linked_files(links));
        findings.extend(
            second
                .into_iter()
                .chain(third)
                .map(|finding| Finding::Context(finding.into())),
        );
        findings
    }

    fn lint_folder(&self, folder: &Folder, options: LintOptions, today: Date) -> Linted {
        let mut linted = Linted::default();
        if !folder.is_project() {
            linted.links = Links::under(std::slice::from_ref(folder));
            return linted;
        }
        let sources = [folder.record_path(), folder.state_path()]
            .map(|path| folder.read(path.clone()).map_err(|problem| (path, problem)));
        let record = match &sources[0] {
            Ok(source) => source.parse(&PROJECT, self.host()),
            Err((_, problem)) => Err(problem.clone()),
        };
        linted.first = Checks::new(self, folder).first_pass(&record);
        let validator = Validator::new().pinned_by(self.host());
        let validator = options
            .stale_after
            .map_or(validator, |days| validator.on(today, days));
        for source in &sources {
            match source {
                Ok(source) => linted.add_context(source, validator),
                Err((path, problem)) => linted.add(
                    path,
                    [context::ContextFinding::of("unreadable-record", problem)],
                ),
            }
        }
        if let [Ok(_), Ok(state)] = &sources {
            let ongoing = record.is_ok_and(|record| record.is_ongoing());
            let problems = resume::problems(
                state.parse(&STATE, self.host()),
                ongoing,
                options.overdue_on,
                None,
            );
            let integrity =
                |problem: &Problem| context::ContextFinding::of("state-integrity", problem);
            linted.add(&state.path, problems.iter().map(integrity));
        }
        linted
    }
}

impl Linted {
    fn add_context(&mut self, source: &Source, validator: Validator<'_>) {
        let contract = Contract::parse(&source.text);
        match &contract {
            Ok(contract) => self.add(&source.path, validator.at(&source.path).check(contract)),
            Err(problem) => self.add(
                &source.path,
                [context::ContextFinding::of("invalid-evidence", problem)],
            ),
        }
        self.links.push(Links::of(&source.path, contract));
    }

    fn add(
        &mut self,
        file: &Utf8Path,
        findings: impl IntoIterator<Item = context::ContextFinding>,
    ) {
        let in_file = |finding| context::ContextFinding {
            file: Some(file.to_owned()),
            ..finding
        };
        self.second.extend(findings.into_iter().map(in_file));
    }
}
