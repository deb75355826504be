//! The commands that check or change where projects sit.

use waypost_core::text::counted;
use waypost_ops::Moved;
use waypost_project::{ProjectPlan, Skip};

use super::{Root, project_under, refused, value};
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};

#[derive(Debug, clap::Args)]
#[command(after_help = crate::help::PIPED)]
pub(crate) struct CloseCheckArgs {
    /// The project's folder or slug
    #[arg(value_parser = value, required_unless_present = "slug")]
    project: Option<String>,
    /// The same, as an option
    #[arg(long, value_name = "PROJECT", value_parser = value, conflicts_with = "project")]
    slug: Option<String>,
    #[command(flatten)]
    root: Root,
}

#[derive(Debug, clap::Args)]
pub(crate) struct CloseArgs {
    /// The project's folder or slug
    #[arg(value_parser = value)]
    project: String,
    #[command(flatten)]
    moving: MoveArgs,
}

#[derive(Debug, clap::Args)]
pub(crate) struct NestPlanArgs {
    #[command(flatten)]
    root: Root,
}

#[derive(Debug, clap::Args)]
pub(crate) struct MoveArgs {
    /// Say what would move and change, and do none of it
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    root: Root,
}

impl CloseCheckArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let workspace = self.root.workspace(context);
        let named = self.project.or(self.slug).unwrap_or_default();
        let folder = project_under(&workspace, context, &named)?;
        let closable = workspace.close_check(folder.slug()).map_err(refused)?;
        match context.out.wants_json_or_is_piped() {
            true => context.out.json(&closable)?,
            false => context.out.line(format!(
                "{0} can be closed: waypost close {0}",
                closable.slug
            ))?,
        }
        Ok(Status::Success)
    }
}

impl NestPlanArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let (plan, out) = (self.root.workspace(context).nest_plan(), context.out);
        if out.wants_json() {
            out.json(&plan)?;
        } else if plan.moves.is_empty() && plan.skipped.is_empty() {
            out.line("Every subproject is inside its parent.")?;
        } else {
            for next in &plan.moves {
                out.line(format!("move {} -> {}", next.from, next.to))?;
            }
            show_skipped(context, &plan.skipped)?;
        }
        Ok(Status::Success)
    }
}

impl CloseArgs {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let MoveArgs { dry_run, root } = self.moving;
        let workspace = root.workspace(context);
        let folder = project_under(&workspace, context, &self.project).map_err(Failure::usage)?;
        let open_steps = ProjectPlan::load(folder.dir()).map_or(0, |it| {
            it.plan.steps().iter().filter(|step| step.is_open()).count()
        });
        let moved = waypost_ops::close(&workspace, folder.slug(), dry_run).map_err(refused)?;
        if open_steps > 0 {
            let steps = counted(open_steps, "open step");
            context
                .out
                .note(format!("note: its plan still has {steps}"));
        }
        show(context, &moved)
    }
}

impl MoveArgs {
    pub(super) fn nest(self, context: &Context) -> Outcome {
        let moved = waypost_ops::nest(&self.root.workspace(context), self.dry_run);
        show(context, &moved.map_err(refused)?)
    }
}

fn show(context: &Context, moved: &Moved) -> Outcome {
    let out = context.out;
    if out.wants_json() {
        out.json(moved)?;
        return Ok(Status::Success);
    }
    let short = |path| context.shown(path);
    if moved.resumed {
        out.line("An earlier move was interrupted, and is finished first.")?;
    }
    for next in &moved.moves {
        out.line(format!("move {} -> {}", short(&next.from), short(&next.to)))?;
    }
    for path in &moved.rewritten {
        out.line(format!("edit {}", short(path)))?;
    }
    show_skipped(context, &moved.skipped)?;
    for cause in &moved.unchecked {
        out.note(format!("note: not rewritten: {cause}"));
    }
    out.line(
        match (
            moved.moves.is_empty() && moved.rewritten.is_empty(),
            moved.dry_run,
        ) {
            (true, _) => "Nothing to do.",
            (false, true) => "This was a dry run: nothing has changed.",
            (false, false) => "Done.",
        },
    )?;
    Ok(Status::Success)
}

fn show_skipped(context: &Context, skipped: &[Skip]) -> Result<(), Failure> {
    skipped.iter().try_for_each(|skip| {
        context
            .out
            .line(format!("skip {}: {}", skip.from, skip.why))
    })
}
