//! The commands of a person who steers a drive.

mod look;
mod status;

use waypost_drive::Drive;
use waypost_drive::steering::{Steered, Steering};
use waypost_project::{Folder, Workspace};

use super::drive::actions;
use super::foreman::failure;
use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::output::{DIM, GOOD};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Show what needs you, what is running and what has landed
    Status(Project),
    /// Show a step's change or, for a gate, all that has landed for it
    Diff {
        #[command(flatten)]
        target: Target,
        /// Only the files, with their numbers of added and removed lines
        #[arg(long)]
        stat: bool,
    },
    /// Show why a step last failed, then the output of its agent and checks
    Logs {
        #[command(flatten)]
        target: Target,
        /// Keep showing new output while the step is being worked on
        #[arg(long, short)]
        follow: bool,
    },
    /// Pass a gate, or approve a step's work, its changed tests or an edit to it
    Approve {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        by: By,
    },
    /// Ask for changes: in a review, at a gate, or to a step that has landed
    Reject {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        text: Text,
        #[command(flatten)]
        by: By,
    },
    /// Answer the question of a step's agent
    Answer {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        text: Text,
    },
    /// Release a stopped or failed step, which goes on from what is in its folder
    Retry(Target),
    /// End a step's agent, keep its work and mark it blocked
    Stop(Target),
    /// Land a verified revert of a step, and mark it blocked
    Undo(Target),
}

#[derive(Debug, clap::Args)]
pub(crate) struct Project {
    /// The project's folder or slug [default: the one you are in, or the only open one]
    #[arg(long)]
    project: Option<String>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Target {
    /// The step's id
    step: String,
    #[command(flatten)]
    project: Project,
}

#[derive(Debug, clap::Args)]
pub(crate) struct By {
    /// Who says so. Only the people that a gate names can pass it [default: git's user.name]
    #[arg(long, value_name = "PERSON", value_parser = super::person)]
    by: Option<String>,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Text {
    /// What the agent is told
    #[arg(long, allow_hyphen_values = true)]
    text: String,
}

impl Project {
    fn open(&self, context: &Context) -> Result<Steering, Failure> {
        let workspace = Workspace::nearest(&context.cwd, context.clock);
        let folder = waypost_ops::choose_project(&workspace, &context.cwd, self.project.as_deref())
            .map_err(Failure::usage)?;
        open(context, &folder, context.launcher()?)
    }
}

fn open(
    context: &Context,
    folder: &Folder,
    launcher: waypost_process::Launcher,
) -> Result<Steering, Failure> {
    Steering::open(
        Drive::root_for(folder.dir(), &context.cwd),
        folder.dir(),
        context.clock,
        launcher,
    )
    .map_err(failure)
}

/// The project, if it has been driven here and can be read.
pub(super) fn if_driven(context: &Context, folder: &Folder) -> Option<Steering> {
    let has_drives = Drive::root_for(folder.dir(), &context.cwd)
        .join(".supervisor/projects")
        .is_dir();
    let steering = has_drives
        .then(|| open(context, folder, context.launcher_until(Default::default())))?
        .ok()?;
    steering
        .foreman()
        .assignment()
        .report_path()
        .parent()?
        .exists()
        .then_some(steering)
}

impl By {
    fn person(self, context: &Context) -> String {
        self.by
            .or_else(|| context.git_host().user_slug(&context.cwd))
            .unwrap_or_default()
    }
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let steer =
            |target: Target,
             command: &dyn Fn(&Steering, &str) -> waypost_foreman::Result<Steered>| {
                show(
                    context,
                    &command(&target.project.open(context)?, &target.step).map_err(failure)?,
                )
            };
        match self {
            Self::Status(project) => {
                let mut steering = project.open(context)?;
                let unreached = steering.fetch_claims().err();
                status::show(context, &steering.overview().map_err(failure)?, unreached)
            }
            Self::Diff { target, stat } => {
                look::diff(context, &target.project.open(context)?, &target.step, stat)
            }
            Self::Logs { target, follow } => look::logs(
                context,
                &target.project.open(context)?,
                &target.step,
                follow,
            ),
            Self::Approve { target, by } => {
                let by = by.person(context);
                steer(target, &|it, id| it.approve(id, &by))
            }
            Self::Reject { target, text, by } => {
                let by = by.person(context);
                steer(target, &|it, id| it.reject(id, &text.text, &by))
            }
            Self::Answer { target, text } => steer(target, &|it, id| it.answer(id, &text.text)),
            Self::Retry(target) => steer(target, &Steering::retry),
            Self::Stop(target) => steer(target, &Steering::stop),
            Self::Undo(target) => steer(target, &|it, id| {
                it.undo(id, &|line| {
                    context
                        .out
                        .note(format_args!("  checking the revert: {line}"))
                })
            }),
        }
    }
}

fn show(context: &Context, steered: &Steered) -> Outcome {
    let out = context.out;
    if out.wants_json() {
        out.json(steered)?;
        return Ok(Status::Success);
    }
    out.styled(GOOD, &steered.message)?;
    if let Some(folder) = &steered.folder {
        out.line(format_args!("Folder: {folder}"))?;
    }
    if steered.driving {
        out.styled(DIM, "A drive is running, and goes on by itself.")?;
    }
    actions(context, "Next", &steered.next)?;
    Ok(Status::Success)
}
