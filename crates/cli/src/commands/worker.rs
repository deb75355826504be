//! `waypost worker`: one job for a drive on another machine.

use std::io;
use std::os::fd::AsFd;

use camino::Utf8PathBuf;
use waypost_core::Problem;

use crate::context::Context;
use crate::failure::{Outcome, Status};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Where to keep repositories and builds between jobs [default: ~/.local/state/waypost/worker]
    #[arg(long, value_name = "DIR")]
    folder: Option<Utf8PathBuf>,
}

impl Args {
    pub(super) fn run(self, context: &Context) -> Outcome {
        let input = io::stdin().as_fd().try_clone_to_owned();
        let output = io::stdout().as_fd().try_clone_to_owned();
        waypost_foreman::serve_one_job(
            input.map_err(Problem::new)?,
            output.map_err(Problem::new)?,
            self.folder.map(|it| context.path(it)).as_deref(),
            &context.launcher()?,
        )?;
        Ok(Status::Success)
    }
}
