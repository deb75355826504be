//! The options that every command takes.

use waypost_core::Date;

use crate::commands::Command;

/// Hands a project to coding agents and gets back work that is proven, not claimed.
#[derive(Debug, clap::Parser)]
#[command(name = "waypost", version, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    #[command(flatten)]
    pub(crate) global: Global,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Global {
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Take this day as today
    #[arg(long, global = true, value_name = "YYYY-MM-DD")]
    pub(crate) date: Option<Date>,
}
