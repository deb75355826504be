//! The commands. Each turns its arguments into one library call and renders the result.

mod draft;
mod import;
mod plan;
mod records;
mod run;

use crate::context::Context;
use crate::failure::Outcome;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Have an agent turn an idea into a project with a plan
    Draft(draft::Args),
    #[command(flatten)]
    Records(records::Command),
    /// Make a project from another tool's task list
    Import(import::Args),
    /// Check, schedule, forecast, draw and change a project's plan
    #[command(subcommand, alias = "map")]
    Plan(plan::Command),
    /// Hold an agent that works in your own checkout to a phased plan
    #[command(subcommand)]
    Run(run::Command),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Draft(args) => args.run(context),
            Self::Records(command) => command.run(context),
            Self::Import(args) => args.run(context),
            Self::Plan(command) => command.run(context),
            Self::Run(command) => command.run(context),
        }
    }
}
