//! The commands. Each turns its arguments into one library call and renders the result.

use crate::context::Context;
use crate::failure::Outcome;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self, _context: &Context) -> Outcome {
        match self {}
    }
}
