//! One function for each [`Stage`], whose arguments say what it reads and what it changes.
//! [`perform`] picks it. Any of them can be cut short and performed again: each asks git and the
//! forge what is really there, which is all that resuming needs.

pub(crate) mod audit;
mod authored;
pub(crate) mod baseline;
mod briefing;
mod commit;
mod implement;
mod merge;
mod parent;
mod post_merge;
mod prepare;
mod publish;
mod review;
mod services;
mod start;
mod successors;
mod turn;
mod verify;

use camino::Utf8PathBuf;

use crate::config::Goal;
use crate::error::{Halt, OrHalt, Result};
use crate::model::{Details, Outcome, Record, Stage};
use crate::sink::ProgressSink;
pub(crate) use merge::MergeLine;
pub(crate) use parent::ask_drafter;
pub(crate) use review::record_review;
pub(crate) use services::{GitServices, OtherGoals, Services};
use services::{StageInput, lost, rules_for};
pub(crate) use successors::{Replacement, Successors};

const NO_BRANCH: &str = "the state names no branch for this goal";

/// Performs the stage of `record`. `None` means that it was interrupted.
pub(crate) fn perform(
    services: &Services,
    merges: &MergeLine,
    goal: &Goal,
    record: &mut Record,
    others: &OtherGoals,
    sink: &ProgressSink<'_>,
) -> Option<Outcome> {
    let started = services.clock.now();
    let outcome = match others
        .landed
        .as_ref()
        .filter(|_| record.progress.stage == Stage::Pending)
    {
        Some(commit) => Ok(Outcome::FoundOnBase(commit.clone())),
        None => with_input(services, goal, record, others, sink, |input, details| {
            dispatch(input, merges, details)
        })
        .unwrap_or_else(|error| Err(error.into())),
    };
    let span = [started, services.clock.now()];
    record
        .details
        .timing
        .spend(record.progress.stage.activity(), span, sink.spent());
    match outcome {
        Ok(outcome) => Some(outcome),
        // After a stop was asked for, whatever failed was most likely cut short.
        Err(Halt::Hold(hold)) if !services.is_cancelled() && !sink.stop.is_requested() => {
            Some(Outcome::Held(hold))
        }
        Err(_) => None,
    }
}

/// Writes the prompt of the next turn, and returns its file and its text.
pub(crate) fn render(
    services: &Services,
    goal: &Goal,
    record: &mut Record,
    others: &OtherGoals,
    sink: &ProgressSink<'_>,
) -> Result<(Utf8PathBuf, String)> {
    with_input(services, goal, record, others, sink, |input, details| {
        let branch = details.branch.as_mut().ok_or_else(|| lost(NO_BRANCH))?;
        implement::render(input, branch, &details.turns)
    })?
}

/// Hands `work` what a stage of `goal` may read, and what it may change.
fn with_input<T>(
    services: &Services,
    goal: &Goal,
    record: &mut Record,
    others: &OtherGoals,
    sink: &ProgressSink<'_>,
    work: impl FnOnce(StageInput<'_>, &mut Details) -> T,
) -> Result<T> {
    let (goal, tests) = (&*record.checked(goal), record.open_tests().cloned());
    let (Record { progress, details }, tests) = (record, tests.as_ref());
    let rules = &rules_for(
        services,
        goal,
        progress.mending.as_ref(),
        details.branch.as_ref(),
        tests,
    )?;
    Ok(work(
        StageInput {
            services,
            goal,
            progress,
            tests,
            rules,
            others,
            sink,
        },
        details,
    ))
}

fn dispatch(input: StageInput<'_>, merges: &MergeLine, details: &mut Details) -> OrHalt<Outcome> {
    let StageInput {
        services, progress, ..
    } = input;
    let Details {
        branch,
        turns,
        usage,
        evidence,
        reviews,
        testing,
        unapproved_commits: unapproved,
        ..
    } = details;
    let git = || {
        services
            .git
            .as_ref()
            .ok_or_else(|| lost("git was turned off in the middle of this goal"))
    };

    if let Some(git) = &services.git
        && let Some(outcome) = publish::heed_forge(input, git, branch.as_mut(), unapproved)?
    {
        return Ok(outcome);
    }
    match (&progress.stage, branch) {
        (Stage::Pending | Stage::Preparing, branch) => {
            prepare::prepare(input, branch, testing, evidence)
        }
        (Stage::PostMerge { commit }, branch) => {
            post_merge::prove(input, git()?, commit, branch.as_ref(), evidence)
        }
        (Stage::CleaningUp { .. }, branch) => post_merge::clean_up(input, branch.as_ref()),
        (
            Stage::AwaitingTests { .. }
            | Stage::AwaitingApproval { .. }
            | Stage::Passed { .. }
            | Stage::Failed { .. },
            _,
        ) => Err(Halt::Interrupted),
        (_, None) => Err(lost(NO_BRANCH).into()),
        (Stage::Testing, Some(branch)) => {
            authored::write_tests(input, git()?, branch, testing, usage)
        }
        (Stage::Implementing, Some(branch)) => implement::implement(input, branch, turns, usage),
        (Stage::Verifying, Some(branch)) => {
            verify::verify(input, turns, branch, testing, evidence, unapproved)
        }
        (Stage::Committing { tree }, Some(branch)) => {
            commit::commit(input, git()?, tree, branch, testing)
        }
        (Stage::Pushing { head }, Some(branch)) => publish::push(input, git()?, head, branch),
        (Stage::Proposing { head }, Some(branch)) => {
            publish::propose(input, git()?, head, evidence, branch)
        }
        (Stage::Reviewing { head }, Some(branch)) => {
            review::review(input, head, evidence, branch, reviews, usage, unapproved)
        }
        (Stage::AwaitingForge { head }, Some(branch)) => {
            publish::await_forge(input, git()?, head, branch)
        }
        (Stage::Merging { head }, Some(branch)) => merge::integrate(
            input,
            git()?,
            merges,
            (head, turns.count),
            branch,
            evidence,
            unapproved,
        ),
        (Stage::Landing { head, onto, commit }, Some(branch)) => {
            merge::land(input, git()?, [head, onto, commit], branch)
        }
        (Stage::Accepting { head }, Some(branch)) => {
            post_merge::accept(input, head, branch, evidence)
        }
    }
}
