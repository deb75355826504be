//! A worker's check: one clean checkout, and every question that the drive asks of it.

use waypost_git::CommitId;
use waypost_git::private::Sender;
use waypost_verify::check::{Answer, CheckJob, Question};
use waypost_verify::trees::Trees;

use super::job::OpenJob;
use super::reporter::Reporter;
use crate::error::{Error, Result};
use crate::sink::ProgressSink;
use crate::workspace::contract::Purpose;
use crate::workspace::git::check_folders::{CheckFolder, CheckFolders};
use crate::workspace::git::workers::wire::{self, Report};

pub(super) fn answer_all(
    open: &OpenJob<'_>,
    reporter: &Reporter,
    purpose: Purpose,
    head: &CommitId,
) -> Result<()> {
    let tell = |remark| reporter.remark(remark);
    let sink = ProgressSink::new(&tell);
    let folders = CheckFolders::new(
        open.environment.clone(),
        open.repository.clone(),
        open.pool.clone(),
    )?;
    let mut folder = folders.take(&sink, purpose, open.base())?;
    folder.move_to(head);
    for number in 1u64.. {
        // The drive ends the job by ending the connection.
        let Ok(question) = reporter.link().receive::<Question>() else {
            break;
        };
        wire::receive_objects(&reporter.link(), open.repository.store(), Sender::Trusted)?;
        question.as_job(&number.to_string(), |job| {
            answer(open, reporter, &mut folder, job)
        })?;
    }
    Ok(())
}

fn answer(
    OpenJob {
        environment,
        repository,
        ..
    }: &OpenJob<'_>,
    reporter: &Reporter,
    folder: &mut CheckFolder<'_>,
    job: &CheckJob<'_>,
) -> Result<()> {
    let layout = &environment.layout;
    let results = reporter.following(&layout.evidence(job.evidence), || folder.run(job))?;
    if reporter.is_told_to_end() {
        return Err(Error::Interrupted);
    }
    let made = (!results.made.is_empty())
        .then(|| repository.trees.apply(job.tree, &results.made))
        .transpose()?;
    let link = reporter.link();
    link.send(&Report::Checked {
        answer: Answer::of(job, results, &layout.evidence(""))?,
        made: made.clone(),
    })?;
    if let Some(made) = made {
        wire::send_objects(&link, repository.store(), &[made.oid()], &[job.tree.oid()])?;
    }
    Ok(())
}
