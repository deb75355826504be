//! `waypost worker`: one job for a drive on another machine.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use camino::Utf8PathBuf;
use waypost_core::{Cancel, Problem};
use waypost_worker::{Relayed, relay};

use crate::context::Context;
use crate::failure::{Outcome, Status};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Where to keep repositories and builds between jobs [default: ~/.local/state/waypost/worker]
    #[arg(long, value_name = "DIR")]
    folder: Option<Utf8PathBuf>,
    /// Wait for `--connect` instead of reading standard input, as a cluster's job must
    #[arg(long)]
    listen: bool,
    /// Join standard input and output to the worker that listens in this pod or task
    #[arg(long, conflicts_with_all = ["listen", "folder"])]
    connect: bool,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Outcome {
        if self.connect {
            // It has no children to end first, so a signal may end it at once.
            let launcher = context.launcher_until(Cancel::default());
            let (input, output) = standard_streams().map_err(Problem::new)?;
            relay(&launcher, input, output).map_err(Problem::new)?;
            return Ok(Status::Success);
        }
        let launcher = context.launcher()?;
        let relayed = self.listen.then(|| Relayed::accept(&launcher));
        let relayed = relayed.transpose().map_err(Problem::new)?;
        let streams = relayed
            .as_ref()
            .map_or_else(standard_streams, Relayed::pipes);
        let (input, output) = streams.map_err(Problem::new)?;
        // An engine starts it with no shell, which would have done this.
        let folder = self
            .folder
            .map(|it| context.path(launcher.expand(it.as_str()).unwrap_or(it)));
        waypost_foreman::serve_one_job(input, output, folder.as_deref(), &launcher)?;
        Ok(Status::Success)
    }
}

fn standard_streams() -> io::Result<(OwnedFd, OwnedFd)> {
    Ok((
        io::stdin().as_fd().try_clone_to_owned()?,
        io::stdout().as_fd().try_clone_to_owned()?,
    ))
}
