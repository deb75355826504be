//! The commands that bring waypost into an agent's host or a shell.

mod hook;
mod install;
mod skill;
mod stamp;
mod stop_hook;

use camino::Utf8PathBuf;
use clap_complete::Shell;
use serde_json::json;
use waypost_mcp::Server;

use crate::context::Context;
use crate::failure::{Failure, Outcome, Status};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Teach a coding agent to use waypost
    #[command(subcommand)]
    Skill(skill::Command),
    /// Serve projects, plans and runs to a coding agent, over MCP on stdin and stdout
    Mcp {
        /// The only folder that its tools may read and write
        #[arg(long, value_name = "DIR", default_value = ".")]
        root: Utf8PathBuf,
    },
    /// Print the script that completes waypost's commands in a shell
    Completions {
        /// The shell
        shell: Shell,
    },
}

impl Command {
    pub(crate) fn run(self, context: &Context, definition: fn() -> clap::Command) -> Outcome {
        match self {
            Self::Skill(command) => command.run(context)?,
            Self::Mcp { root } => {
                let launcher = context.launcher_until(Default::default());
                Server::new(&context.path(root), context.clock, launcher)
                    .map_err(Failure::usage)?
                    .serve_stdio()?;
            }
            Self::Completions { shell } => completions(context, shell, definition())?,
        }
        Ok(Status::Success)
    }
}

fn completions(context: &Context, shell: Shell, mut command: clap::Command) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "waypost", &mut script);
    let script = String::from_utf8_lossy(&script);
    match context.out.wants_json() {
        true => context.out.json(&json!({ "script": script })),
        false => context.out.document(&script),
    }
}
