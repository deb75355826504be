//! The foreman's runs within one drive: one, or for a drive that waits, one after each change.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use waypost_foreman::{Error, Result, RunEnding, RunOptions, Shift};

use crate::live::{LivePlan, Shared};
use crate::{DriveOptions, Driven, split};

/// How often a drive that waits looks at the plan and the inbox.
const WAIT_ROUND: Duration = Duration::from_millis(400);
/// When it first tries again what time may mend, such as an agent that was unavailable.
const FIRST_RETRY: Duration = Duration::from_secs(10);
const LONGEST_RETRY: Duration = Duration::from_secs(15 * 60);

/// Runs until nothing can move and, for a drive that waits, again after each change.
pub(crate) fn work(
    shift: &mut Shift<'_>,
    live: &RefCell<LivePlan<'_>>,
    options: &DriveOptions,
) -> Result<Driven> {
    {
        let live = &mut *live.borrow_mut();
        let drive = live.drive().clone();
        if let Err(elsewhere) = live.writer.refuse_other_branch() {
            return drive.finish(drive.foreman.summary()?, Some(elsewhere), None, None);
        }
        drive.notices.iter().for_each(|notice| live.notice(notice));
        live.begin().map_err(Error::Refused)?;
        drive.retry_reset_steps()?;
        let _records = live.lock_records();
        live.reopen_gates();
        live.writer.sync_with_foreman()?.map_err(Error::Refused)?;
    }
    let (mut patience, mut last_said) = (FIRST_RETRY, Vec::new());
    loop {
        let (mut driven, may_mend) = run_once(shift, live, options)?;
        let live = &mut *live.borrow_mut();
        let too_big = live.take_too_big(&driven.goals);
        if !too_big.is_empty() && driven.ending != RunEnding::Interrupted {
            too_big
                .iter()
                .for_each(|id| split_step(shift, live, id.as_str()));
            continue;
        }
        live.notifier.needs(&driven.next);
        // The verdict is by the plan on disk, which must be the one that was audited.
        live.look(shift.started());
        if live.has_news && driven.ending == RunEnding::Complete {
            continue;
        }
        if !live.waits || !matches!(driven.ending, RunEnding::Waiting | RunEnding::Failed) {
            return Ok(driven);
        }
        if last_said != driven.next {
            live.notice(&format!("{} Waiting; Ctrl-C stops.", driven.sentence()));
            driven
                .next
                .iter()
                .for_each(|action| live.notice(&format!("Next: {action}")));
            (patience, last_said) = (FIRST_RETRY, driven.next.clone());
        }
        let (since, cancel) = (Instant::now(), live.drive().launcher.cancel().clone());
        while !(live.has_news
            || live.claims.has_base_moved()
            || shift.has_commands()
            || may_mend && since.elapsed() > patience)
        {
            cancel.sleep(WAIT_ROUND);
            live.look(shift.started());
            if cancel.is_requested() {
                driven.ending = RunEnding::Interrupted;
                return Ok(driven);
            }
        }
        patience = (patience * 2).min(LONGEST_RETRY);
    }
}

/// A step that cannot be split stays as it is, for a person.
fn split_step(shift: &mut Shift<'_>, live: &mut LivePlan<'_>, id: &str) {
    live.look(shift.started());
    live.notice(&format!("{id} goes to the drafter, to be split."));
    let drive = live.drive().clone();
    let mut ask = |prompt: &str, round| {
        shift.ask_drafter(id, &format!("split-{round}"), prompt, &mut |news| {
            live.hear(news)
        })
    };
    match split::propose(&drive, id, &mut ask)
        .and_then(|proposal| split::apply(&drive, id, &proposal))
    {
        Ok(edited) => live.notice(&format!("{}.", edited.revision)),
        Err(Error::Interrupted) => {}
        Err(why) => live.notice(&format!("{id} was not split: {why}")),
    }
    live.look(shift.started());
}

/// Also says whether trying again may get further with no word from a person.
fn run_once(
    shift: &mut Shift<'_>,
    live: &RefCell<LivePlan<'_>>,
    options: &DriveOptions,
) -> Result<(Driven, bool)> {
    let mut run = RunOptions::default();
    run.jobs = options.jobs;
    let summary = shift.run_from(&mut Shared(live), &run, &mut |news| {
        live.borrow_mut().hear(news)
    });
    let live = &mut *live.borrow_mut();
    let (records, will_go_on) = (live.lock_records(), live.waits && live.has_open_steps());
    live.catch_up();
    let writer = &mut live.writer;
    let written = match writer.drive.error {
        Some(_) => Ok(()),
        None => writer
            .sync_with_foreman()?
            .and_then(|()| writer.write_revision()),
    };
    drop(records);
    let (summary, drive, mut problem) = (summary?, &writer.drive, written.err());
    live.claims.settle(drive, &summary.goals);
    let (mut commit, mut pull_request) = (None, None);
    if problem.is_none() && summary.ending != RunEnding::Interrupted {
        let mut publish = || {
            if options.commit_records {
                commit = drive.commit_records(shift, will_go_on)?;
            }
            if options.pull_request {
                pull_request = drive.propose(shift)?;
            }
            Ok(())
        };
        match publish() {
            Err(Error::Refused(refusal)) => problem = Some(refusal),
            other => other?,
        }
    }
    let again = Some(&drive.foreman.assignment().run_command);
    let may_mend =
        problem.is_some() || summary.goals.iter().any(|goal| goal.next.as_ref() == again);
    Ok((
        drive.finish(summary, problem, commit, pull_request)?,
        may_mend,
    ))
}
