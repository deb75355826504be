//! The same machine, turned by hand: a run is nothing but these steps in order.

use std::fmt;

use camino::Utf8PathBuf;

use super::queue::refuse_unready;
use super::{News, Observer, Shift, Subject, aloud};
use crate::config::Goal;
use crate::effects::Task;
use crate::foreman::out_of_order;
use crate::machine::{Outcome, Stage};
use crate::store::{Dossier, Record};
use crate::{Assignment, Error, Result, Standing};

/// One step of a goal's way, in order. It displays as its `waypost foreman` command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum GoalStep {
    /// Make the branch and the worktree.
    Prepare,
    /// Start the implementer. It may be left out where someone else does the work.
    Invoke,
    /// Put the work through the gate.
    Verify,
    /// Commit it.
    Commit,
    /// Push it. With no remote it may be left out.
    Push,
    /// Open the pull request, or bring it up to date.
    OpenPr,
    /// Run the configured review.
    Review,
    /// Verify the merge, then move the base.
    Merge,
    /// Check the merged base, and clean up.
    PostMerge,
    /// Without git: pass verified, reviewed work. Also how a person completes a goal that is
    /// theirs or is stuck, provided that its checks pass on the base.
    Pass,
}

impl GoalStep {
    pub(crate) fn due(stage: &Stage, assignment: &Assignment) -> Option<Self> {
        Some(match stage {
            Stage::Pending | Stage::Preparing if assignment.uses_git() => Self::Prepare,
            Stage::Pending | Stage::Preparing | Stage::Implementing => Self::Invoke,
            Stage::Verifying => Self::Verify,
            Stage::Committing { .. } => Self::Commit,
            Stage::Pushing { .. } if assignment.settings.version_control.remote.is_some() => {
                Self::Push
            }
            Stage::Pushing { .. } | Stage::Proposing { .. } => Self::OpenPr,
            Stage::Reviewing { .. }
                if !assignment.uses_git() && assignment.settings.reviewer.is_none() =>
            {
                Self::Pass
            }
            Stage::Reviewing { .. } => Self::Review,
            Stage::AwaitingForge { .. } | Stage::Merging { .. } | Stage::Landing { .. } => {
                Self::Merge
            }
            Stage::PostMerge { .. } | Stage::CleaningUp { .. } => Self::PostMerge,
            Stage::Accepting { .. } => Self::Pass,
            Stage::AwaitingApproval { .. } | Stage::Passed { .. } | Stage::Failed { .. } => {
                return None;
            }
        })
    }

    fn covers(self, stage: &Stage, assignment: &Assignment) -> bool {
        let is_also = matches!(
            (self, stage),
            (Self::Prepare, Stage::Pending | Stage::Preparing)
                | (Self::Push, Stage::Pushing { .. })
                | (Self::Review, Stage::Reviewing { .. })
        );
        is_also || Self::due(stage, assignment) == Some(self)
    }

    /// Whether it has been done and holds still, so that asking again is no mistake.
    fn is_done_at(self, stage: &Stage) -> bool {
        match self {
            Self::Prepare => *stage == Stage::Implementing || stage.has_open_work(),
            Self::Push | Self::OpenPr => stage.head().is_some(),
            _ => false,
        }
    }
}

impl fmt::Display for GoalStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Prepare => "git prepare",
            Self::Invoke => "invoke",
            Self::Verify => "verify",
            Self::Commit => "git commit",
            Self::Push => "git push",
            Self::OpenPr => "pr create",
            Self::Review => "pr review",
            Self::Merge => "pr merge",
            Self::PostMerge => "post-merge",
            Self::Pass => "pass",
        })
    }
}

impl Shift<'_> {
    /// Takes one step, and says where the goal then stands. A step out of order is refused, and
    /// the right one is named.
    pub fn step(
        &mut self,
        id: &str,
        step: GoalStep,
        observer: &mut dyn FnMut(News<'_>),
    ) -> Result<Standing> {
        let taken = self.take_step(id, step, observer);
        self.books.take_notices(&self.engine, observer)?;
        taken
    }

    fn take_step(
        &mut self,
        id: &str,
        step: GoalStep,
        observer: &mut Observer<'_>,
    ) -> Result<Standing> {
        let (assignment, goal) = (&self.foreman.assignment, self.foreman.goal(id)?);
        if step >= GoalStep::Review {
            self.foreman.refuse_agents()?;
        }
        let progress = &self.books.record(goal).progress;
        let is_stuck = progress.is_failed()
            || progress
                .hold
                .as_ref()
                .is_some_and(|hold| !hold.reason.may_pass());
        if step == GoalStep::Pass && (is_stuck || goal.human_only && !progress.is_passed()) {
            self.vouch(goal, observer)?;
            return Ok(self.books.standing(goal));
        }
        self.resume(goal, observer)?;
        self.lead_up_to(step, goal, observer)?;

        let is_due = |shift: &Self| {
            let progress = &shift.books.record(goal).progress;
            progress.can_move() && step.covers(&progress.stage, assignment)
        };
        if !is_due(self) && !step.is_done_at(&self.books.record(goal).progress.stage) {
            return Err(out_of_order(
                &self.books.standing(goal),
                &format!("take `{step}`"),
            ));
        }
        while is_due(self) {
            self.perform(goal, observer)?;
        }
        // Whoever repairs it must find the base taken in, or the new branch made.
        if self.stage_is(goal, &Stage::Preparing) {
            self.perform(goal, observer)?;
        }
        if self.books.record(goal).progress.stage == Stage::Verifying && step > GoalStep::Verify {
            return Err(out_of_order(
                &self.books.standing(goal),
                &format!("take `{step}`, as its work has changed since it was verified,"),
            ));
        }
        Ok(self.books.standing(goal))
    }

    /// Writes the prompt of a goal's next turn, and returns its file and its text.
    pub fn render(&mut self, id: &str) -> Result<(Utf8PathBuf, String)> {
        let goal = self.foreman.goal(id)?;
        self.lead_up_to(GoalStep::Invoke, goal, &mut |_| {})?;
        if !self.stage_is(goal, &Stage::Implementing) {
            return Err(out_of_order(&self.books.standing(goal), "be rendered"));
        }
        self.with_task(goal, &mut |_| {}, |task| task.render()).1
    }

    /// Does what `step` implies but is no command of its own.
    fn lead_up_to(
        &mut self,
        step: GoalStep,
        goal: &Goal,
        observer: &mut Observer<'_>,
    ) -> Result<()> {
        let needs_desk = matches!(step, GoalStep::Invoke | GoalStep::Verify);
        let is_new = self.stage_is(goal, &Stage::Pending);
        let prepares_itself = needs_desk
            && (self.stage_is(goal, &Stage::Preparing) || is_new && self.engine.git().is_none());
        if is_new && (step == GoalStep::Prepare || prepares_itself) {
            refuse_unready(goal, self.books.state())?;
            let queue = self.queue()?;
            refuse_behind(queue.start_holder(self.books.state()), goal)?;
            self.survey(&queue, false, observer)?;
        }
        if prepares_itself {
            self.perform(goal, observer)?;
        }
        let stage = &self.books.record(goal).progress.stage;
        match step {
            GoalStep::Verify if self.stage_is(goal, &Stage::Implementing) => {
                let (dossier, outcome) =
                    self.with_task(goal, observer, |task| task.take_as_implemented());
                self.books.enter(goal, dossier, Some(outcome), observer)?;
            }
            GoalStep::Verify
                if stage.has_open_work()
                    && !matches!(stage, Stage::Verifying | Stage::Landing { .. }) =>
            {
                self.books.tell(goal, Outcome::Changed, observer)?;
            }
            GoalStep::Merge if GoalStep::Merge.covers(stage, &self.foreman.assignment) => {
                let state = self.books.state();
                let is_unproven = |other: &&Goal| {
                    matches!(
                        state.record(&other.id).progress.stage,
                        Stage::PostMerge { .. }
                    )
                };
                refuse_behind(
                    self.queue()?.merge_holder(goal, state).or(self
                        .foreman
                        .assignment
                        .goals
                        .iter()
                        .find(is_unproven)),
                    goal,
                )?;
            }
            _ => {}
        }
        Ok(())
    }

    fn stage_is(&self, goal: &Goal, stage: &Stage) -> bool {
        let progress = &self.books.record(goal).progress;
        progress.can_move() && progress.stage == *stage
    }

    fn perform(&mut self, goal: &Goal, observer: &mut Observer<'_>) -> Result<()> {
        self.books.announce(goal, observer);
        let (dossier, outcome) = self.with_task(goal, observer, |task| task.perform());
        let has_moved = self.books.enter(
            goal,
            Dossier {
                watched: false,
                ..dossier
            },
            outcome,
            observer,
        )?;
        if has_moved {
            Ok(())
        } else {
            Err(Error::Interrupted)
        }
    }

    fn with_task<T>(
        &self,
        goal: &Goal,
        observer: &mut Observer<'_>,
        work: impl FnOnce(&mut Task<'_>) -> T,
    ) -> (Dossier, T) {
        let Record { progress, dossier } = self.books.record(goal);
        let (engine, mut dossier) = (&self.engine, dossier.clone());
        let done = aloud(Subject::Goal(&goal.id), observer, |voice| {
            work(&mut Task {
                engine,
                voice,
                goal,
                progress,
                dossier: &mut dossier,
            })
        });
        (dossier, done)
    }
}

fn refuse_behind(holder: Option<&Goal>, goal: &Goal) -> Result<()> {
    match holder {
        Some(Goal { id, .. }) => Err(Error::refused(
            format!("{} must wait until {id} has passed", goal.id),
            "`waypost foreman status` says what that needs",
        )),
        None => Ok(()),
    }
}
