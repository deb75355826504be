//! `waypost import`.

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use waypost_core::Problem;
use waypost_core::text::{counted, quoted};
use waypost_foreman::forge;
use waypost_import::{Check, Format, Import, IssueFilter, Warning};
use waypost_project::Scaffolded;

use super::new_project;
use super::records::{refused, slug};
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};

/// People are shown this many warnings.
const WARNINGS_SHOWN: usize = 50;

#[derive(Debug, clap::Args)]
#[command(override_usage = "waypost import [OPTIONS] [FORMAT] <PATH>")]
pub(crate) struct Args {
    // Both are read as words, since only their number tells what the first one is.
    /// backlog, beads, taskmaster, ralph, speckit, kiro, openspec, gsd, checklist or issues. Leave
    /// it out to have it found out
    #[arg(value_name = "FORMAT")]
    first: Option<String>,
    /// The list's file or folder, or the repository that holds it. It is only read
    #[arg(value_name = "PATH")]
    second: Option<Utf8PathBuf>,
    /// The folder of projects [default: the nearest projects/ here or above, else a new one]
    #[arg(long, value_name = "DIR")]
    root: Option<Utf8PathBuf>,
    /// The new folder's name, after the date [default: from the source's name]
    #[arg(long, value_parser = slug)]
    slug: Option<String>,
    /// The owner's slug [default: from git's user.name]
    #[arg(long, value_name = "SLUG")]
    owner: Option<String>,
    /// Which of Task Master's lists to take [default: its current tag, else master]
    #[arg(long, value_name = "NAME")]
    tag: Option<String>,
    /// Take only the issues with this label. Repeat it to ask for several at once
    #[arg(long, value_name = "NAME")]
    label: Vec<String>,
    /// Take only the issues in this milestone
    #[arg(long, value_name = "TITLE")]
    milestone: Option<String>,
    /// Make `verify` lines of the commands that the source gives as checks. A drive will run them
    #[arg(long)]
    with_checks: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    #[serde(flatten)]
    made: &'a Scaffolded,
    format: &'static str,
    source: &'a Utf8PathBuf,
    tasks: usize,
    warnings: &'a [Warning],
    checks: &'a [Check],
    with_checks: bool,
}

impl Args {
    /// The format, named or found out, and the path to read.
    fn source(&self, context: &Context) -> Result<(Format, Utf8PathBuf), Failure> {
        let names = || Format::ALL.iter().map(Format::name);
        let usage = |message: String, advice: &str| {
            Failure::usage(Problem::new(message).with_advice(advice))
        };
        let first = self.first.as_deref();
        let named = Format::ALL.iter().find(|it| Some(it.name()) == first);
        let (mut format, path) = match (first, named, &self.second) {
            (_, Some(format), Some(path)) => (format.clone(), context.path(path)),
            (_, Some(format @ Format::Issues(_)), None) => (format.clone(), context.cwd.clone()),
            (Some(word), None, Some(_)) => {
                let advice = format!("the formats are {}", Vec::from_iter(names()).join(", "));
                return Err(usage(format!("{} is not a format", quoted(word)), &advice));
            }
            (Some(path), _, None) if named.is_none() || context.path(path).exists() => {
                Format::detect(&context.path(path))?
            }
            _ => {
                return Err(usage(
                    "the list's PATH is missing".into(),
                    "`.` is this folder",
                ));
            }
        };
        match &mut format {
            Format::TaskMaster { tag } => tag.clone_from(&self.tag),
            _ if self.tag.is_none() => {}
            _ => return Err(usage("only taskmaster has a --tag".into(), "leave it out")),
        }
        let filter = IssueFilter::new(self.label.clone(), self.milestone.clone());
        match &mut format {
            Format::Issues(own) => *own = filter,
            _ if filter == IssueFilter::default() => {}
            _ => {
                return Err(usage(
                    "only issues has a --label or a --milestone".into(),
                    "leave it out",
                ));
            }
        }
        Ok((format, path))
    }

    fn read(&self, format: &Format, path: &Utf8Path, context: &Context) -> Result<Import, Failure> {
        let today = context.clock.today();
        Ok(match format {
            Format::Issues(filter) if path.is_dir() => {
                let (labels, milestone) = (&self.label, self.milestone.as_deref());
                let issues = forge::open_issues(path, labels, milestone, &context.launcher()?)?;
                Import::of_issues(issues, filter, path, today)?
            }
            _ => Import::read(format, path, today)?,
        })
    }

    pub(super) fn run(self, context: &Context) -> Outcome {
        let (format, path) = self.source(context)?;
        let mut import = self.read(&format, &path, context)?;
        if self.with_checks {
            import = import.with_checks()?;
        }
        let mut project = import.project(&new_project::owner(context, self.owner));
        project.slug = self.slug.unwrap_or(project.slug);
        let workspace = new_project::workspace(context, self.root.as_deref());
        let made = workspace.scaffold(&project).map_err(refused)?;
        let report = Report {
            made: &made,
            format: format.name(),
            source: &import.source,
            tasks: import.tasks,
            warnings: &import.warnings,
            checks: &import.checks,
            with_checks: self.with_checks,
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
        let (source, dir) = (context.shown(self.source), context.shown(&self.made.dir));
        let (tasks, warnings) = (
            counted(self.tasks, "task"),
            counted(self.warnings.len(), "warning"),
        );
        out.line(format!("Read {source} as {}.", self.format))?;
        out.line(format!("Imported {tasks} into {dir}, with {warnings}."))?;
        if !self.checks.is_empty() {
            out.line(match self.with_checks {
                true => {
                    "The source's checks are now `verify` lines, which a drive will run:".into()
                }
                false => format!(
                    "The source gives these checks. To make them `verify` lines, delete {dir} and \
                     import again with --with-checks:"
                ),
            })?;
        }
        for check in self.checks {
            out.line(format!("  {}: {}", check.step, check.command))?;
        }
        out.line(format!(
            "Next: in {dir}/PLAN.md, see that each open step has a `verify:` command."
        ))
    }
}
