//! `waypost plan`: the commands that read or change one project's plan.

mod blocks;
mod edit;
mod lint;
mod outlook;
mod schedule;
mod split;

use waypost_core::{Date, Problem};
use waypost_plan::{ProjectFacts, Schedule};
use waypost_project::{Folder, ProjectPlan, Workspace};

use crate::context::Context;
use crate::failure::{Failure, Outcome};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Say whether the plan meets its date; exit 1 if it is behind
    Status(outlook::StatusArgs),
    /// Check the plan; exit 1 on any finding
    Lint(lint::Args),
    /// Give each step its dates
    Schedule(schedule::ScheduleArgs),
    /// Draw the schedule
    Gantt(schedule::GanttArgs),
    /// Say when the plan is likely to end, given that estimates are wrong
    Forecast(outlook::ForecastArgs),
    /// Propose times for a person's next steps; nothing is booked
    Blocks(blocks::Args),
    /// Mark a step done, or pass a gate
    Done(edit::DoneArgs),
    /// Change a step's fields
    Set(edit::SetArgs),
    /// Have an agent propose smaller steps for one that is too big
    Split(split::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Status(args) => args.run(context),
            Self::Lint(args) => args.run(context),
            Self::Schedule(args) => args.run(context),
            Self::Gantt(args) => args.run(context),
            Self::Forecast(args) => args.run(context),
            Self::Blocks(args) => args.run(context),
            Self::Done(args) => args.run(context),
            Self::Set(args) => args.run(context),
            Self::Split(args) => args.run(context),
        }
    }
}

#[derive(Debug, clap::Args)]
struct ProjectArg {
    /// The project's folder or slug [default: the one you are in, else the only open one]
    #[arg(long, value_name = "PROJECT")]
    project: Option<String>,
}

impl ProjectArg {
    fn folder(&self, context: &Context) -> Result<Folder, Failure> {
        let workspace = Workspace::nearest(&context.cwd, context.clock);
        let named = self.project.as_deref();
        waypost_ops::choose_project(&workspace, &context.cwd, named).map_err(|why| match named {
            Some(_) => why.into(),
            None if workspace.list_with_snoozed().projects.len() < 2 => Failure::usage(why),
            None => Failure::usage(
                Problem::new(format!("--project is needed: {why}"))
                    .with_advice(why.advice().unwrap_or("name the project's folder")),
            ),
        })
    }

    fn load(&self, context: &Context) -> Result<ProjectPlan, Failure> {
        Ok(ProjectPlan::load(self.folder(context)?.dir())?)
    }
}

#[derive(Debug, clap::Args)]
struct Scenario {
    /// Use this scenario's targets [default: the working one's]
    #[arg(long, value_name = "NAME")]
    scenario: Option<String>,
}

impl Scenario {
    fn schedule<'p>(
        &self,
        loaded: &'p ProjectPlan,
        context: &Context,
    ) -> Result<Schedule<'p>, Problem> {
        let schedule = loaded
            .plan
            .schedule(context.clock.today(), self.scenario.as_deref());
        schedule.map_err(|why| why.in_file(&loaded.path))
    }
}

#[derive(Debug, clap::Args)]
struct Order {
    #[command(flatten)]
    scenario: Scenario,
    /// Search for the order of people's steps that ends soonest
    #[arg(long)]
    optimize: bool,
}

impl Order {
    fn schedule<'p>(
        &self,
        loaded: &'p ProjectPlan,
        context: &Context,
    ) -> Result<Schedule<'p>, Problem> {
        let schedule = self.scenario.schedule(loaded, context)?;
        Ok(if self.optimize {
            schedule.optimize()
        } else {
            schedule
        })
    }
}

#[derive(Debug, clap::Args)]
struct Deadline {
    /// Compare the plan's finish with this day [default: the project's deadline]
    #[arg(long, value_name = "YYYY-MM-DD")]
    deadline: Option<Date>,
}

impl Deadline {
    fn facts(&self, loaded: &ProjectPlan) -> ProjectFacts {
        let mut facts = loaded.facts.clone();
        facts.deadline = self.deadline.or(facts.deadline);
        facts
    }
}

/// A number of days, in words.
fn days(count: i64) -> String {
    waypost_core::text::counted(count.unsigned_abs() as usize, "day")
}
