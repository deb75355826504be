//! The commands that keep project records.

mod board;
mod brief;
mod export;
mod lint;
mod listing;
mod moving;
mod record;
mod scaffold;

use camino::Utf8PathBuf;
use waypost_core::Problem;
use waypost_ops::choose_project;
use waypost_project::{Folder, Workspace};

pub(super) use self::scaffold::slug;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Make a project: PROJECT.md, STATE.md and PLAN.md
    Scaffold(Box<scaffold::Args>),
    /// List the open projects, the freshest first
    List(listing::ListArgs),
    /// Show what you need to resume a project
    Brief(brief::Args),
    /// Find records by their facts, closed projects' too
    Query(listing::QueryArgs),
    /// Check every record and plan under a root
    Lint(lint::Args),
    /// Print a record, or with --json its parsed header and body
    Read(record::ReadArgs),
    /// Record that someone checked a record against a source
    Verify(record::VerifyArgs),
    /// Mark a project done, file it in done/ and fix the links that this would break
    Close(moving::CloseArgs),
    /// Check that a project has no unfinished subproject
    CloseCheck(moving::CloseCheckArgs),
    /// Move each subproject into its parent and fix the links that this would break
    Nest(moving::MoveArgs),
    /// Say where misplaced subprojects belong
    NestPlan(moving::NestPlanArgs),
    /// Check that some records may be shared together, and print them as a bundle
    Export(export::Args),
    /// Write one HTML page of all open projects
    Board(board::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Scaffold(args) => args.run(context),
            Self::List(args) => args.run(context),
            Self::Brief(args) => args.run(context),
            Self::Query(args) => args.run(context),
            Self::Lint(args) => args.run(context),
            Self::Read(args) => args.run(context),
            Self::Verify(args) => args.run(context),
            Self::Close(args) => args.run(context),
            Self::CloseCheck(args) => args.run(context),
            Self::Nest(args) => args.nest(context),
            Self::NestPlan(args) => args.run(context),
            Self::Export(args) => args.run(context),
            Self::Board(args) => args.run(context),
        }
    }
}

#[derive(Debug, clap::Args)]
struct Root {
    /// The folder of projects [default: the nearest projects/ or superprojects/, here or above]
    #[arg(long, value_name = "DIR", value_parser = path)]
    root: Option<Utf8PathBuf>,
}

impl Root {
    fn workspace(&self, context: &Context) -> Workspace {
        let workspace = self.quiet_workspace(context);
        let root = workspace.root();
        if !root.is_dir() {
            context.out.note(format!(
                "note: there is no folder {root}, so nothing was read"
            ));
        } else if self.root.is_some() {
            let within = Workspace::nearest(root, context.clock);
            let meant = within.root();
            if meant.parent() == Some(root) && meant.is_dir() && workspace.folders().is_empty() {
                let meant = context.shown(meant);
                context.out.note(format!(
                    "note: no project here; did you mean `--root {meant}`?"
                ));
            }
        }
        workspace
    }

    /// For the commands that do not mind a missing root.
    fn quiet_workspace(&self, context: &Context) -> Workspace {
        let workspace = match &self.root {
            Some(root) => Workspace::new(context.path(root), context.clock),
            None => Workspace::nearest(&context.cwd, context.clock),
        };
        workspace.with_host(context.git_host())
    }
}

/// The project that `named` means, for the operations that go on to find it by its slug. A folder
/// is refused if its slug would lead them to another one.
fn project_under(workspace: &Workspace, context: &Context, named: &str) -> Result<Folder, Problem> {
    if let Ok(found) = workspace.find(named) {
        return Ok(found);
    }
    let meant = choose_project(workspace, &context.cwd, Some(named))?;
    let real = |folder: &Folder| folder.dir().canonicalize_utf8().ok();
    let (dir, root) = (meant.dir(), workspace.root());
    match workspace.find(meant.slug()) {
        Ok(found) if real(&found) == real(&meant) => Ok(found),
        Ok(other) => Err(
            Problem::new(format!("{dir} has the same name as {}", other.dir())).with_advice(
                "rename one of the folders, or name its folder of projects with --root",
            ),
        ),
        Err(_) => Err(
            Problem::new(format!("{dir} is not one of the projects under {root}"))
                .with_advice("name its folder of projects with --root"),
        ),
    }
}

/// An option's text. It may start with one `-`, but with two it is surely the next option.
fn value(text: &str) -> Result<String, &'static str> {
    if text.is_empty() || text.starts_with("--") {
        return Err("a value is needed here");
    }
    Ok(text.to_owned())
}

fn path(text: &str) -> Result<Utf8PathBuf, &'static str> {
    value(text).map(Into::into)
}

pub(super) fn refused(problems: Vec<Problem>) -> Failure {
    Failure::all(Status::Findings, problems)
}
