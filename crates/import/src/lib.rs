//! Other tools' task lists, as a project with a plan.
//!
//! Invariant: the source is only read, and its text stays text. Nothing in it can become a step,
//! a field or a command, and what cannot be carried over is reported. The one exception must be
//! asked for: [`Import::with_checks`].
//!
//! ```
//! use waypost_import::{Format, Import};
//!
//! let folder = camino_tempfile::tempdir()?;
//! let stories = r#"{"project": "Shop", "userStories": [{"id": "US-1", "title": "Add export"}]}"#;
//! std::fs::write(folder.path().join("prd.json"), stories)?;
//!
//! let import = Import::read(&Format::Ralph, folder.path(), "2027-03-02".parse()?)?;
//! assert!(import.plan.contains("### s1 Add export"));
//! assert_eq!(import.project("ada").slug, "shop");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod checks;
mod family;
mod formats;
mod links;
mod prose;
mod render;
mod task;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use waypost_core::text::one_line;
use waypost_core::{Date, Problem};
use waypost_plan::Plan;
use waypost_project::{NewPlan, NewProject};

const ISSUES: &str = "GitHub or Gitea";

/// The tool that wrote a task list.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Backlog.md's folder of Markdown files.
    Backlog,
    /// The `issues.jsonl` of beads and beads_rust.
    Beads,
    /// Task Master's `tasks.json`.
    TaskMaster {
        /// Which of its lists to take, if not the one that is in use.
        tag: Option<String>,
    },
    /// Ralph's `prd.json`.
    Ralph,
    /// spec-kit's `tasks.md`.
    SpecKit,
    /// The `tasks.md` of a Kiro spec, with its `requirements.md`.
    Kiro,
    /// The `tasks.md` of an OpenSpec change.
    OpenSpec,
    /// GSD's `.planning` folder.
    Gsd,
    /// Any Markdown file with checkboxes.
    Checklist,
    /// The open issues of a GitHub or Gitea repository, saved as JSON.
    Issues(IssueFilter),
}

/// Which open issues to take. Names match in any letter case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IssueFilter {
    labels: Vec<String>,
    milestone: Option<String>,
}

impl IssueFilter {
    /// Takes those that have every one of `labels`, and are in `milestone`.
    pub const fn new(labels: Vec<String>, milestone: Option<String>) -> Self {
        Self { labels, milestone }
    }
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[
        Self::Backlog,
        Self::Beads,
        Self::TaskMaster { tag: None },
        Self::Ralph,
        Self::SpecKit,
        Self::Kiro,
        Self::OpenSpec,
        Self::Gsd,
        Self::Checklist,
        Self::Issues(IssueFilter::new(Vec::new(), None)),
    ];

    /// The format of the one list at `path` or in it, and that list's own path.
    ///
    /// # Errors
    /// There is none, or there are several. The advice then lists them.
    pub fn detect(path: &Utf8Path) -> Result<(Self, Utf8PathBuf), Problem> {
        formats::detect(path)
    }

    /// The word for it on the command line.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Backlog => "backlog",
            Self::Beads => "beads",
            Self::TaskMaster { .. } => "taskmaster",
            Self::Ralph => "ralph",
            Self::SpecKit => "speckit",
            Self::Kiro => "kiro",
            Self::OpenSpec => "openspec",
            Self::Gsd => "gsd",
            Self::Checklist => "checklist",
            Self::Issues(_) => "issues",
        }
    }

    fn tool(&self) -> &'static str {
        match self {
            Self::Backlog => "Backlog.md",
            Self::Beads => "beads",
            Self::TaskMaster { .. } => "Task Master",
            Self::Ralph => "Ralph",
            Self::SpecKit => "spec-kit",
            Self::Kiro => "Kiro",
            Self::OpenSpec => "OpenSpec",
            Self::Gsd => "GSD",
            Self::Checklist => "Markdown",
            Self::Issues(_) => ISSUES,
        }
    }
}

/// A task list, converted. Nothing has been written yet.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Import {
    /// The file or folder that was read.
    pub source: Utf8PathBuf,
    /// What the source calls the project.
    pub name: String,
    /// How many tasks became steps.
    pub tasks: usize,
    /// The text of `PLAN.md`. It has no lint finding, and can be scheduled.
    pub plan: String,
    /// What was guessed, fixed or left behind.
    pub warnings: Vec<Warning>,
    /// The commands that the source gives as checks of its open tasks, in the order of the steps.
    pub checks: Vec<Check>,
    tool: &'static str,
    date: Date,
}

/// Something in the source that was not carried over as it stood.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Warning {
    /// The file within the source, with the line or the place in its JSON.
    pub at: String,
    /// What was found, and what was done about it.
    pub message: String,
}

/// A command that the source gives as a check. Nothing has run it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The id of the step that it checks.
    pub step: String,
    /// One line for a shell, with no control character but tabs.
    pub command: String,
}

impl Import {
    /// Reads the list at `path`: the tool's own file or folder, or the repository that holds it.
    ///
    /// # Errors
    /// There is no such list, it cannot be read, it has no task, or it is past a limit.
    pub fn read(format: &Format, path: &Utf8Path, date: Date) -> Result<Self, Problem> {
        let (source, list) = formats::read(format, path)?;
        Self::convert(source, list, format.tool(), date)
    }

    /// Converts the issues that a forge has listed for the repository in the folder `source`. They
    /// have the fields of `gh issue list --json`, or of either forge's API.
    ///
    /// # Errors
    /// `filter` takes none of them, or they are past a limit.
    #[doc(hidden)]
    pub fn of_issues(
        issues: Vec<serde_json::Value>,
        filter: &IssueFilter,
        source: &Utf8Path,
        date: Date,
    ) -> Result<Self, Problem> {
        Self::convert(
            source.to_owned(),
            formats::of_issues(issues, filter)?,
            ISSUES,
            date,
        )
    }

    /// Makes a `verify` line, which a drive will run, of each of its [`checks`](Import::checks).
    ///
    /// # Errors
    /// The plan would be past a limit.
    pub fn with_checks(mut self) -> Result<Self, Problem> {
        self.plan = render::with_checks(&self.plan, &self.checks);
        check_limits(&self.plan, self.date).map_err(|it| it.in_file(&self.source))?;
        Ok(self)
    }

    fn convert(
        source: Utf8PathBuf,
        mut list: task::List,
        tool: &'static str,
        date: Date,
    ) -> Result<Self, Problem> {
        let in_source = |problem: Problem| problem.in_file(&source);
        let after = links::resolve(&mut list).map_err(in_source)?;
        let checks = checks::of(&mut list);
        let plan = render::plan(&list, &after, tool, date);
        check_limits(&plan, date).map_err(in_source)?;
        let name = list.name.map(|name| one_line(&name, 80));
        Ok(Self {
            name: name
                .filter(|name| !name.is_empty())
                .unwrap_or_else(|| format!("{tool} tasks")),
            source,
            tasks: list.tasks.len(),
            plan,
            warnings: list.warnings,
            checks,
            tool,
            date,
        })
    }

    /// The project to scaffold, owned by the person with the slug `owner`.
    pub fn project(&self, owner: &str) -> NewProject {
        let goal = format!("Finish the tasks imported from {}", self.tool);
        let mut project = NewProject::with_defaults(&self.name, &goal, owner, self.date);
        project.next_action =
            Some("Read PLAN.md, and give each open step a `verify` command.".into());
        project.plan = NewPlan::Text(self.plan.clone());
        project
    }
}

/// The plan's own limits are its parser's to know.
fn check_limits(plan: &str, date: Date) -> Result<(), Problem> {
    render::check_size(plan.len())?;
    Plan::parse(plan).schedule(date, None).map(drop)
}
