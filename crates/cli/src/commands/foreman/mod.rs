//! `waypost foreman`: the loop as one command, and as its steps.

mod args;
pub(super) mod logs;
mod setup;
pub(super) mod show;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;
use waypost_core::{Problem, file};
use waypost_drive::Drive;
use waypost_foreman::agent::ReviewVerdict;
use waypost_foreman::config::{AgentSettings, Goals};
use waypost_foreman::{Assignment, Error, Foreman, GoalStep, News, RunOptions, Shift};
use waypost_process::Launcher;
use waypost_project::Workspace;

pub(super) use args::jobs;
pub(crate) use args::{Args, GROUPS};
use args::{Command, Git, Id, Pr, Target};

use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};
use crate::progress::Progress;

pub(super) fn failure(error: Error) -> Failure {
    match error {
        Error::Unusable(problems) => Failure::all(Status::Usage, problems),
        Error::Interrupted => Failure::all(Status::Interrupted, [error]),
        Error::Refused(problem) => problem.into(),
        Error::File(error) => error.into(),
        other => other.into(),
    }
}

/// The drive of the project that a user in `folder` means by `named`.
pub(super) fn open_drive(
    context: &Context,
    folder: &Utf8Path,
    named: Option<&str>,
    agent: Option<AgentSettings>,
    launcher: Launcher,
) -> Result<Drive, Failure> {
    let workspace = Workspace::nearest(folder, context.clock);
    let project = waypost_ops::choose_project(&workspace, folder, named).map_err(Failure::usage)?;
    let agent = agent.map(|agent| agent.found_from(&context.cwd));
    Drive::open(
        Drive::root_for(project.dir(), folder),
        project.dir(),
        agent,
        context.clock,
        launcher,
    )
    .map_err(failure)
}

/// A file that cannot be read counts, so that its mistake is told.
fn has_goals(root: &Utf8Path) -> bool {
    root.join(".supervisor/goals.json").exists()
        && Goals::read(root).map_or(true, |goals| goals.iter().next().is_some())
}

/// Where only drives have run, or there is nothing but a plan, that project is the one that is meant.
fn is_for_a_plan(context: &Context, root: &Utf8Path) -> bool {
    let state = root.join(".supervisor");
    let has_one = || {
        waypost_ops::choose_project(&Workspace::nearest(root, context.clock), root, None).is_ok()
    };
    match state.join("projects").is_dir() {
        true => !has_goals(root),
        false => !state.join("goals.json").exists() && has_one(),
    }
}

impl Target {
    fn root(&self, context: &Context) -> Utf8PathBuf {
        self.root.as_ref().map_or_else(
            || Assignment::find_root(&context.cwd).to_owned(),
            |root| context.path(root),
        )
    }

    fn open(&self, context: &Context) -> Result<Foreman, Failure> {
        let (agent, launcher) = (self.agent.clone(), context.launcher()?);
        if self.project.is_some() || is_for_a_plan(context, &self.root(context)) {
            let is_here = self.root.is_none()
                || self
                    .project
                    .as_ref()
                    .is_some_and(|dir| context.path(dir).is_dir());
            let folder = if is_here {
                context.cwd.clone()
            } else {
                self.root(context)
            };
            let drive = open_drive(context, &folder, self.project.as_deref(), agent, launcher)?;
            let drive = if self.sandbox {
                drive.in_sandbox()
            } else {
                drive
            };
            return Ok(drive.into_foreman());
        }
        let mut project = Assignment::read(&self.root(context)).map_err(failure)?;
        if let Some(agent) = agent {
            project
                .settings
                .implementer
                .replace_program(agent.found_from(&context.cwd));
        }
        project.foreman_flags.extend(
            self.root
                .iter()
                .flat_map(|root| ["--root".to_owned(), root.to_string()]),
        );
        project.run_command = project.command("run");
        if self.sandbox {
            project.use_sandbox();
        }
        Ok(Foreman::new(project, context.clock, launcher))
    }
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let Self { command, target } = self;
        let foreman = || target.open(context);
        let step = |id: &str, step| {
            let goal = with_shift(&foreman()?, Progress::of_step(step), |shift, observer| {
                shift.step(id, step, observer)
            })?;
            show::after_step(context, &goal, step)
        };
        match command {
            Command::Init => setup::init(context, &target.root(context), target.agent),
            Command::Git(Git::Bootstrap) => setup::bootstrap(context, &target.root(context)),
            Command::Doctor => setup::doctor(context, &foreman()?),
            Command::Run {
                jobs,
                goal,
                dry_run,
            } => {
                let mut options = RunOptions::default();
                (options.jobs, options.goal) = (jobs, goal);
                run(context, &foreman()?, &options, dry_run)
            }
            Command::Completion => show::summary(
                context,
                &with_shift(&foreman()?, Progress::new(), |shift, observer| {
                    shift.complete(observer)
                })?,
            ),
            Command::Next => show::next(context, &foreman()?),
            Command::Status => show::all(context, &foreman()?.status().map_err(failure)?),
            Command::Logs { id, follow } => logs::show(context, &foreman()?, &id, follow),
            Command::Render(Id { id }) => render(context, &foreman()?, &id),
            Command::Git(Git::Prepare(Id { id })) => step(&id, GoalStep::Prepare),
            Command::Invoke(Id { id }) => step(&id, GoalStep::Invoke),
            Command::Verify(Id { id }) => step(&id, GoalStep::Verify),
            Command::Git(Git::Commit(Id { id })) => step(&id, GoalStep::Commit),
            Command::Git(Git::Push(Id { id })) => step(&id, GoalStep::Push),
            Command::Pr(Pr::Create(Id { id })) => step(&id, GoalStep::OpenPr),
            Command::Pr(Pr::Review {
                id, verdict: None, ..
            }) => step(&id, GoalStep::Review),
            Command::Pr(Pr::Merge(Id { id })) => step(&id, GoalStep::Merge),
            Command::PostMerge(Id { id }) => step(&id, GoalStep::PostMerge),
            Command::Pass(Id { id }) => step(&id, GoalStep::Pass),
            Command::Pr(Pr::Status(Id { id })) => {
                show::one(context, &foreman()?.standing(&id).map_err(failure)?)
            }
            Command::Pr(Pr::Review {
                id,
                verdict: Some(verdict),
                file,
                text,
            }) => {
                let written = file
                    .map(|path| file::read_decoded(&context.path(path)))
                    .transpose()?;
                let (verdict, body) = review(verdict, written.or(text))?;
                show::one(
                    context,
                    &foreman()?.review(&id, verdict, &body).map_err(failure)?,
                )
            }
            Command::Answer { id, text } => {
                show::one(context, &foreman()?.answer(&id, &text).map_err(failure)?)
            }
            Command::Retry(Id { id }) => {
                show::one(context, &foreman()?.retry(&id).map_err(failure)?)
            }
        }
    }
}

fn with_shift<T>(
    foreman: &Foreman,
    mut progress: Progress,
    work: impl FnOnce(&mut Shift<'_>, &mut dyn FnMut(News<'_>)) -> waypost_foreman::Result<T>,
) -> Result<T, Failure> {
    foreman
        .begin()
        .and_then(|mut shift| work(&mut shift, &mut |news| progress.hear(news)))
        .map_err(failure)
}

fn run(context: &Context, foreman: &Foreman, options: &RunOptions, dry_run: bool) -> Outcome {
    if foreman.assignment().name.is_some() {
        let problem =
            Problem::new("a plan's steps are run by the drive, which also writes the results back");
        return Err(Failure::usage(problem.with_advice(format!(
            "run `{}`",
            foreman.assignment().run_command
        ))));
    } else if foreman.assignment().goals.iter().next().is_none() {
        context.out.note(r#"goals.json lists no goal. One looks like {"id": "G1", "title": "Add the export", "verify": ["npm test"]}"#);
    }
    if !dry_run {
        return show::summary(
            context,
            &with_shift(foreman, Progress::new(), |shift, observer| {
                shift.run(options, observer)
            })?,
        );
    }
    let order = foreman.order(options).map_err(failure)?;
    match context.out.wants_json() {
        true => context.out.json(&json!({ "goals": order }))?,
        false => show::order(context, &order)?,
    }
    Ok(Status::Success)
}

fn render(context: &Context, foreman: &Foreman, id: &str) -> Outcome {
    let (file, prompt) = with_shift(foreman, Progress::new(), |shift, _| shift.render(id))?;
    if context.out.wants_json() {
        context
            .out
            .json(&json!({ "promptFile": file, "prompt": prompt }))?;
    } else {
        context.out.document(&prompt)?;
        context.out.note(format_args!("Written to {file}"));
    }
    Ok(Status::Success)
}

fn review(
    verdict: args::Verdict,
    body: Option<String>,
) -> Result<(ReviewVerdict, String), Failure> {
    match (verdict, body.filter(|body| !body.trim().is_empty())) {
        (args::Verdict::Approve, body) => Ok((ReviewVerdict::Approve, body.unwrap_or_default())),
        (args::Verdict::ChangesRequested, Some(body)) => {
            Ok((ReviewVerdict::ChangesRequested, body))
        }
        (args::Verdict::ChangesRequested, None) => Err(Failure::usage(
            Problem::new("the implementer must be told what to change")
                .with_advice("add --file F or --text T"),
        )),
    }
}
