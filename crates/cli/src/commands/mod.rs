//! The commands. Each turns its arguments into one library call and renders the result.

mod demo;
mod draft;
mod drafter;
mod drive;
mod foreman;
mod hosts;
mod import;
mod new_project;
mod plan;
mod prove;
mod records;
mod run;
mod steer;
mod watch;
mod worker;

use crate::context::Context;
use crate::failure::Outcome;
use crate::help::Groups;

pub(crate) use foreman::GROUPS as FOREMAN_GROUPS;

#[rustfmt::skip]
pub(crate) const GROUPS: Groups = &[
    ("Get work done", &["drive", "prove", "demo", "foreman", "run"]),
    ("Steer a drive", &["watch", "status", "diff", "logs", "approve", "reject", "answer", "retry", "stop", "undo"]),
    ("Start a project", &["scaffold", "draft", "import"]),
    ("Look at projects", &["list", "brief", "plan", "board", "query", "read", "lint"]),
    ("Keep and share records", &["verify", "close", "close-check", "nest", "nest-plan", "export"]),
    ("Connect other tools", &["skill", "mcp", "worker", "completions"]),
];

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Take a plan's steps to merged, verified work, and write the results back
    Drive(drive::Args),
    /// Serve a live page on which to watch and steer the projects here
    Watch(watch::Args),
    #[command(flatten)]
    Steer(steer::Command),
    /// Judge a branch or your working tree as a drive would, with no plan and no agent
    Prove(prove::Args),
    /// Watch a drive in a small new repository, with a scripted agent
    Demo(demo::Args),
    /// Have an agent turn an idea into a project with a plan
    Draft(draft::Args),
    #[command(flatten)]
    Records(records::Command),
    /// Make a project from another tool's task list
    Import(import::Args),
    /// Check, schedule, forecast, draw and change a project's plan
    #[command(subcommand, alias = "map")]
    Plan(plan::Command),
    /// Take the goals in .supervisor/goals.json to merged work, in one run or step by step
    Foreman(foreman::Args),
    /// Check an agent's work in your own checkout against a phased plan
    #[command(subcommand, after_help = run::AFTER_HELP)]
    Run(run::Command),
    /// Do one job for a drive on another machine, which starts this command
    Worker(worker::Args),
    #[command(flatten)]
    Hosts(hosts::Command),
}

impl Command {
    /// Scripts written for agentic-projects count on that, even with `--json`. So does an MCP host.
    pub(crate) fn fails_with_empty_stdout(&self) -> bool {
        use {plan::Command as Plan, records::Command as Records};
        matches!(
            self,
            Self::Records(
                Records::Scaffold(_)
                    | Records::List(_)
                    | Records::Query(_)
                    | Records::Lint(_)
                    | Records::Read(_)
                    | Records::Verify(_)
                    | Records::CloseCheck(_)
                    | Records::NestPlan(_)
                    | Records::Export(_)
            ) | Self::Plan(Plan::Lint(_) | Plan::Status(_) | Plan::Schedule(_) | Plan::Blocks(_))
                | Self::Hosts(hosts::Command::Mcp { .. })
        )
    }

    /// `definition` gives the whole command line, which `completions` describes to a shell.
    pub(crate) fn run(self, context: &Context, definition: fn() -> clap::Command) -> Outcome {
        match self {
            Self::Drive(args) => args.run(context),
            Self::Watch(args) => args.run(context),
            Self::Steer(command) => command.run(context),
            Self::Prove(args) => args.run(context),
            Self::Demo(args) => args.run(context),
            Self::Foreman(args) => args.run(context),
            Self::Draft(args) => args.run(context),
            Self::Records(command) => command.run(context),
            Self::Import(args) => args.run(context),
            Self::Plan(command) => command.run(context),
            Self::Run(command) => command.run(context),
            Self::Worker(args) => args.run(context),
            Self::Hosts(command) => command.run(context, definition),
        }
    }
}

/// Reads the name after `--by`.
fn person(name: &str) -> Result<String, &'static str> {
    match name.trim() {
        "" => Err("a name is needed here"),
        name => Ok(name.to_owned()),
    }
}
