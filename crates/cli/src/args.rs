//! The whole command line, and how it is parsed.

use std::error::Error;
use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, FromArgMatches};
use waypost_core::NotADate;

use crate::commands::{self, Command};
use crate::context::Global;
use crate::failure::Status;
use crate::help;

/// Hands a project to coding agents and gets back work that is proven, not claimed.
#[derive(Debug, clap::Parser)]
#[command(
    name = "waypost",
    version,
    max_term_width = 100,
    after_help = "Start with `waypost demo`. For your own repository: `waypost scaffold NAME --goal GOAL`, \
    write the steps in its PLAN.md, then `waypost drive --agent claude`. A record is one of a project's Markdown files."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    #[command(flatten)]
    pub(crate) global: Global,
}

impl Cli {
    pub(crate) fn definition() -> clap::Command {
        help::grouped(Self::command(), commands::GROUPS)
            .mut_subcommand("foreman", |it| help::grouped(it, commands::FOREMAN_GROUPS))
    }

    /// Parses the process's arguments, or says what is wrong with them and exits.
    pub(crate) fn from_process() -> Self {
        let mut words: Vec<_> = std::env::args_os().collect();
        let command = put_command_first(&mut words);
        let matches = Self::definition().try_get_matches_from(words);
        matches
            .and_then(|it| Self::from_arg_matches(&it))
            .unwrap_or_else(|mut error| {
                let command = command.unwrap_or_default();
                if command == "init" {
                    let meant = ["scaffold", "foreman init"].map(String::from).into();
                    error.insert(
                        ContextKind::SuggestedSubcommand,
                        ContextValue::Strings(meant),
                    );
                }
                // To `verify` the day is part of the claim, so a bad one is a refusal.
                let bad_day = error.source().is_some_and(|cause| cause.is::<NotADate>());
                if bad_day && command == "verify" {
                    let _ = error.print();
                    std::process::exit(Status::Findings as i32);
                }
                error.exit()
            })
    }
}

/// Moves the options that come before the command to just after its name, and returns that name.
fn put_command_first(words: &mut [OsString]) -> Option<OsString> {
    const SWITCHES: [&str; 5] = [
        "--json",
        "--write",
        "--allow-external",
        "--all-scenarios",
        "--no-plan",
    ];
    let mut at = 1;
    while let Some(option) = words
        .get(at)?
        .to_str()
        .filter(|word| word.starts_with("--"))
    {
        match option {
            "--" | "--help" | "--version" => return None,
            _ => {
                at += if SWITCHES.contains(&option) || option.contains('=') {
                    1
                } else {
                    2
                }
            }
        }
    }
    let name = words[at].clone();
    if at > 1 {
        let top = Cli::command();
        let command = top.find_subcommand(&name)?;
        let nested = words
            .get(at + 1)
            .and_then(|next| command.find_subcommand(next));
        let names = 1 + usize::from(nested.is_some());
        words[1..at + names].rotate_right(names);
    }
    Some(name)
}
