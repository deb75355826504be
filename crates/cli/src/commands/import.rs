//! `waypost import`.

use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_core::Problem;
use waypost_core::text::counted;
use waypost_import::{Format, Import, Warning};
use waypost_project::Scaffolded;

use super::new_project;
use super::records::{refused, slug};
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};

/// People are shown this many warnings.
const WARNINGS_SHOWN: usize = 50;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The tool that wrote the list
    #[arg(value_enum)]
    tool: Tool,
    /// Its file or folder, or the repository that holds it. It is only read
    path: Utf8PathBuf,
    /// The folder of projects [default: the nearest projects/ here or above, else a new one]
    #[arg(long, value_name = "DIR")]
    root: Option<Utf8PathBuf>,
    /// The new folder's name, after the date [default: from the source's name]
    #[arg(long, value_parser = slug)]
    slug: Option<String>,
    /// The owner's slug [default: from git's user.name]
    #[arg(long, value_name = "SLUG")]
    owner: Option<String>,
    /// Which of Task Master's lists to take [default: master]
    #[arg(long, value_name = "NAME")]
    tag: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Tool {
    Backlog,
    Beads,
    Taskmaster,
    Ralph,
    Speckit,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    made: &'a Scaffolded,
    source: &'a Utf8PathBuf,
    tasks: usize,
    warnings: &'a [Warning],
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Outcome {
        if self.tag.is_some() && self.tool != Tool::Taskmaster {
            return Err(Failure::usage(Problem::new("only taskmaster has a --tag")));
        }
        let format = match self.tool {
            Tool::Backlog => Format::Backlog,
            Tool::Beads => Format::Beads,
            Tool::Taskmaster => Format::TaskMaster { tag: self.tag },
            Tool::Ralph => Format::Ralph,
            Tool::Speckit => Format::SpecKit,
        };
        let import = Import::read(&format, &context.path(&self.path), context.clock.today())?;
        let mut project = import.project(&new_project::owner(context, self.owner));
        project.slug = self.slug.unwrap_or(project.slug);
        let workspace = new_project::workspace(context, self.root.as_deref());
        let made = workspace.scaffold(&project).map_err(refused)?;
        let report = Report {
            made: &made,
            source: &import.source,
            tasks: import.tasks,
            warnings: &import.warnings,
        };
        if context.out.wants_json() {
            context.out.json(&report)?;
        } else {
            report.show(context)?;
        }
        Ok(Status::Success)
    }
}

impl Report<'_> {
    fn show(&self, context: &Context) -> Result<(), Failure> {
        let out = context.out;
        for warning in self.warnings.iter().take(WARNINGS_SHOWN) {
            out.note(format!("warning: {}: {}", warning.at, warning.message));
        }
        if let more @ 1.. = self.warnings.len().saturating_sub(WARNINGS_SHOWN) {
            out.note(format!(
                "warning: and {more} more, all listed at the end of PLAN.md"
            ));
        }
        let dir = context.shown(&self.made.dir);
        let (tasks, warnings) = (
            counted(self.tasks, "task"),
            counted(self.warnings.len(), "warning"),
        );
        out.line(format!(
            "Imported {tasks} into {dir}, with {warnings}.\n\
             Next: in {dir}/PLAN.md, give each open step a `verify:` command."
        ))
    }
}
