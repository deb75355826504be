//! Noticing that a person has taken a goal off the base, so that it is not merged again.

use waypost_git::{CommitId, Oid};

use super::recorder::StateRecorder;
use crate::config::Goal;
use crate::error::Result;
use crate::model::{Outcome, Reason, Record, Stage};
use crate::stages::Services;
use crate::workspace::git::{Landings, trailer};

#[derive(Debug, Default)]
pub(super) struct RevertWatch {
    /// A tip of the base whose history has been read.
    read: Option<Oid>,
    /// A landing there is reverted, which may be of a goal that was not known then.
    has_reverts: bool,
}

impl RevertWatch {
    /// The foreman's own commits revert nothing.
    pub(super) fn has_landed(&mut self, onto: &Oid, commit: &Oid) {
        if self.read.as_ref() == Some(onto) {
            self.read = Some(commit.clone());
        }
    }

    /// A fetch can bring a step's landing, its revert and the plan that calls it done, all at once.
    pub(super) fn goals_have_changed(&mut self) {
        self.read.take_if(|_| self.has_reverts);
    }

    /// Undoes the goals that are reverted on the base, which is at `tip`. Says whether there was one.
    pub(super) fn notice(
        &mut self,
        services: &Services,
        recorder: &mut StateRecorder<'_>,
        tip: Option<Oid>,
        is_busy: impl Fn(&Goal) -> bool,
    ) -> Result<bool> {
        let Some(git) = &services.git else {
            return Ok(false);
        };
        let tip = tip.map_or_else(|| services.workspace.local_base(), Ok)?;
        if self.read.replace(tip.clone()).as_ref() == Some(&tip) {
            return Ok(false);
        }
        let landings = Landings::if_any_is_reverted(&git.workspace.repository.user, &tip)?;
        self.has_reverts = landings.is_some();
        let Some(landings) = landings else {
            return Ok(false);
        };
        let (assignment, mut has_undone) = (recorder.assignment(), false);
        for goal in assignment.goals.iter().chain(&assignment.done_elsewhere) {
            let Record { progress, details } = recorder.record(goal);
            let is_done = !progress.has_landed_nothing() || !assignment.goals.has(&goal.id);
            let stem = trailer::stem(goal.mark());
            // If it is open under a new mark, the person has asked for it again.
            let last_round = landings.undone(stem).filter(|_| is_done);
            // Another clone may have done it again, and not have said so in the plan yet.
            let Some((landing, revert)) = last_round.or(landings.undone_as(goal.mark())) else {
                continue;
            };
            if details.unapproved_commits.contains(&landing.commit) {
                continue;
            }
            // Work under way must first find that landing, or it would land over the revert.
            let has_found_it = progress.stage == Stage::Pending
                || is_done && !matches!(progress.stage, Stage::Landing { .. });
            if is_busy(goal) || !has_found_it {
                self.read = None;
                continue;
            }
            let commits = landings
                .of(stem)
                .skip_while(|it| it.mark != landing.mark)
                .map(|it| it.commit.clone());
            has_undone |= undo(
                recorder,
                goal,
                commits.collect(),
                &format!("it was reverted in {}", revert.short()),
            )?;
        }
        Ok(has_undone)
    }
}

/// Holds `goal` until a person asks for it again. `commits` are those as which it had landed.
pub(super) fn undo(
    recorder: &mut StateRecorder<'_>,
    goal: &Goal,
    commits: Vec<CommitId>,
    how: &str,
) -> Result<bool> {
    let mut details = recorder.record(goal).details.clone();
    details.unapproved_commits.extend(commits);
    recorder.store.state.run.has_unaudited_undo = true;
    recorder.enter(
        goal,
        details,
        Some(Outcome::Undone(Reason::Undone.because(how))),
    )
}
