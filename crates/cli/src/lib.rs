//! The `waypost` command line: arguments, rendering, signals and the exit status.
//!
//! This library target exists for the workspace's own tools and is no API. To embed waypost,
//! use the `waypost-*` crates.

mod args;
mod commands;
mod context;
mod failure;
mod help;
mod output;
mod progress;

use std::process::ExitCode;

use crate::args::Cli;
use crate::commands::Command;
use crate::context::Context;
use crate::failure::{Outcome, Status};
use crate::output::Output;

#[doc(hidden)]
pub fn command() -> clap::Command {
    Cli::definition()
}

#[doc(hidden)]
pub fn main() -> ExitCode {
    let cli = Cli::from_process();
    let keeps_stdout_empty = cli
        .command
        .as_ref()
        .is_some_and(Command::fails_with_empty_stdout);
    let out = Output::new(cli.global.json && !keeps_stdout_empty);
    let status = run(cli).unwrap_or_else(|failure| {
        out.failure(&failure);
        failure.status
    });
    ExitCode::from(status as u8)
}

fn run(cli: Cli) -> Outcome {
    let context = Context::from_process(&cli.global)?;
    let Some(command) = cli.command else {
        context.out.line(command().render_help())?;
        return Ok(Status::Success);
    };
    command.run(&context, Cli::definition)
}
