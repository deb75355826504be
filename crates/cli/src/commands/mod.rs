//! The commands. Each turns its arguments into one library call and renders the result.

mod draft;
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
    /// Hold an agent that works in your own checkout to a phased plan
    #[command(subcommand)]
    Run(run::Command),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Draft(args) => args.run(context),
            Self::Records(command) => command.run(context),
            Self::Run(command) => command.run(context),
        }
    }
}
