//! The worker's side: one job, read from its input and answered on its output.

mod check;
mod job;
mod reporter;
mod turn;
mod warm_copy;

use std::os::fd::OwnedFd;

use camino::Utf8Path;
use waypost_process::Launcher;
use waypost_worker::Link;

use self::job::OpenJob;
use self::reporter::Reporter;
use self::warm_copy::WarmCopy;
use super::wire::{Job, Opening, Report};
use crate::error::{Error, Result};

/// Does the job that a drive sends on `input`. Warm copies are kept in `folder`, or else in the user's
/// folder of state. The cancel handle of `launcher` ends the job, and so does the drive's going away.
pub fn serve_one_job(
    input: OwnedFd,
    output: OwnedFd,
    folder: Option<&Utf8Path>,
    launcher: &Launcher,
) -> Result<()> {
    let no_drive = |why| {
        Error::refused(
            format!("no job came from a drive: {why}"),
            "a drive starts this command, as its `workers` setting says",
        )
    };
    let link = Link::to_drive(input, output, launcher.cancel()).map_err(no_drive)?;
    let until_over = launcher.clone().or_until(link.over());
    let reporter = Reporter::new(link, launcher.cancel().clone());
    let done = serve(&reporter, folder, &until_over);
    if let Err(error) = &done {
        reporter.tell(&Report::Failed(match error {
            Error::Interrupted => "it was told to end".to_owned(),
            error => error.to_string(),
        }));
    }
    // A drive that is still there has been told, and tells its user.
    match reporter.close() {
        true => Ok(()),
        false => done,
    }
}

fn serve(reporter: &Reporter, folder: Option<&Utf8Path>, launcher: &Launcher) -> Result<()> {
    let opening: Opening = reporter.link().receive()?;
    let warm = WarmCopy::open(folder, &opening.terms.key, launcher)?;
    // What a job that could not begin has left is removed as a killed one's would be.
    let job = OpenJob::begin(&warm, &opening, reporter, launcher)
        .inspect_err(|_| drop(warm.clear_up_after_kills()))?;
    let done = match &opening.job {
        Job::Turn { .. } => turn::take(&job, reporter),
        Job::Check { purpose, head, .. } => check::answer_all(&job, reporter, *purpose, head),
    };
    done.and(job.end())
}
