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
use crate::context::Context;
use crate::failure::{Outcome, Status};

#[doc(hidden)]
pub fn command() -> clap::Command {
    Cli::definition()
}

#[doc(hidden)]
pub fn main() -> ExitCode {
    let status = run(Cli::from_process()).unwrap_or_else(|failure| failure.report());
    ExitCode::from(status as u8)
}

fn run(cli: Cli) -> Outcome {
    let context = Context::from_process(&cli.global)?;
    let Some(command) = cli.command else {
        context.out.line(command().render_help())?;
        return Ok(Status::Success);
    };
    command.run(&context)
}
