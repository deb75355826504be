//! Other tools' task lists, as a project with a plan.
//!
//! Invariant: the source is only read, and its text stays text. Nothing in it can become a step,
//! a field or a command, and what cannot be carried over is reported.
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

mod formats;
mod links;
mod render;
mod task;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use waypost_core::text::one_line;
use waypost_core::{Date, Problem};
use waypost_plan::Plan;
use waypost_project::{NewPlan, NewProject};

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
        /// Which of its lists to take, if not `master`.
        tag: Option<String>,
    },
    /// Ralph's `prd.json`.
    Ralph,
    /// spec-kit's `tasks.md`.
    SpecKit,
}

impl Format {
    fn tool(&self) -> &'static str {
        match self {
            Self::Backlog => "Backlog.md",
            Self::Beads => "beads",
            Self::TaskMaster { .. } => "Task Master",
            Self::Ralph => "Ralph",
            Self::SpecKit => "spec-kit",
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
    /// The text of `PLAN.md`. It has no lint error, and can be scheduled.
    pub plan: String,
    /// What was guessed, fixed or left behind.
    pub warnings: Vec<Warning>,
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

impl Import {
    /// Reads the list at `path`: the tool's own file or folder, or the repository that holds it.
    ///
    /// # Errors
    /// There is no such list, it cannot be read, it has no task, or it is past a limit.
    pub fn read(format: &Format, path: &Utf8Path, date: Date) -> Result<Self, Problem> {
        let (source, mut list) = formats::read(format, path)?;
        let tool = format.tool();
        let plan = convert(&mut list, tool, date).map_err(|problem| problem.in_file(&source))?;
        let name = list.name.map(|name| one_line(&name, 80));
        Ok(Self {
            name: name
                .filter(|name| !name.is_empty())
                .unwrap_or_else(|| format!("{tool} tasks")),
            source,
            tasks: list.tasks.len(),
            plan,
            warnings: list.warnings,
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

fn convert(list: &mut task::List, tool: &str, date: Date) -> Result<String, Problem> {
    if list.tasks.is_empty() {
        let problem = Problem::new(format!("there is no {tool} task here"));
        return Err(match list.warnings.first() {
            Some(first) => problem.with_advice(format!("{}: {}", first.at, first.message)),
            None => problem,
        });
    }
    let after = links::resolve(list)?;
    let plan = render::plan(list, &after, tool, date)?;
    // The plan's own limits are its parser's to know.
    Plan::parse(&plan).schedule(date, None)?;
    Ok(plan)
}
