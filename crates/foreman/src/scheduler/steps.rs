//! The same machine, turned by hand: a run is nothing but these steps in order.

use camino::Utf8PathBuf;

use super::audit;
use super::done::others_for;
use super::events::Topic;
use super::queue::{Queue, refuse_unready};
use super::recorder::StateRecorder;
use super::survey::Survey;
use super::updates::try_again;
use crate::config::Goal;
use crate::error::{Error, Result};
use crate::model::{Attempt, Outcome, Progress, Stage};
use crate::stages::{self, MergeLine, OtherGoals, Services};
use crate::view::GoalStep;

/// One goal, moved by a person's commands.
pub(super) struct Stepper<'a, 'r> {
    services: &'a Services,
    recorder: &'a mut StateRecorder<'r>,
    goal: &'a Goal,
    survey: Survey,
}

impl<'a, 'r> Stepper<'a, 'r> {
    pub(super) fn new(
        services: &'a Services,
        recorder: &'a mut StateRecorder<'r>,
        goal: &'a Goal,
    ) -> Self {
        Self {
            goal,
            services,
            recorder,
            survey: Survey::default(),
        }
    }

    pub(super) fn take(&mut self, step: GoalStep) -> Result<()> {
        let (inputs, goal) = (self.recorder.inputs.clone(), self.goal);
        if step >= GoalStep::Review {
            inputs.refuse_agents()?;
        }
        let progress = self.progress();
        let is_stuck = progress.is_failed()
            || progress
                .hold
                .as_ref()
                .is_some_and(|hold| !hold.reason.may_pass());
        if step == GoalStep::Pass && (is_stuck || goal.human_only && !progress.is_passed()) {
            return audit::pass_by_hand(self.services, self.recorder, goal);
        }
        if inputs.assignment.pause_of(&goal.id, progress).is_some() {
            return Err(self.cannot(&format!("take `{step}`")));
        }
        try_again(self.recorder, goal)?;
        self.lead_up_to(step)?;

        let is_due = |progress: &Progress| {
            progress.can_move() && step.covers(&progress.stage, &inputs.assignment)
        };
        if !is_due(self.progress()) && !step.is_done_at(&self.progress().stage) {
            return Err(self.cannot(&format!("take `{step}`")));
        }
        while is_due(self.progress()) {
            self.perform()?;
        }
        // Whoever repairs it must find the base taken in, or the new branch made.
        if self.is_at(&Stage::Preparing) {
            self.perform()?;
        }
        if self.progress().stage == Stage::Verifying && step > GoalStep::Verify {
            return Err(self.cannot(&format!(
                "take `{step}`, as its work has changed since it was verified,"
            )));
        }
        Ok(())
    }

    pub(super) fn render(&mut self) -> Result<(Utf8PathBuf, String)> {
        self.lead_up_to(GoalStep::Invoke)?;
        if !self.is_at(&Stage::Implementing) {
            return Err(self.cannot("be rendered"));
        }
        let (services, goal, mut record) = (
            self.services,
            self.goal,
            self.recorder.record(self.goal).clone(),
        );
        let others = others_for(
            goal,
            &self.recorder.inputs.assignment,
            self.recorder.state(),
            &self.survey,
        );
        self.recorder.listen(Topic::Goal(goal.id.clone()), |sink| {
            stages::render(services, goal, &mut record, &others, sink)
        })
    }

    /// Does what `step` implies but is no command of its own.
    fn lead_up_to(&mut self, step: GoalStep) -> Result<()> {
        let (assignment, goal) = (&self.recorder.assignment(), self.goal);
        let is_new = self.is_at(&Stage::Pending);
        // Without git there is no `prepare` command.
        let prepares_itself = matches!(step, GoalStep::Invoke | GoalStep::Verify)
            && (self.is_at(&Stage::Preparing) || is_new && !assignment.uses_git());
        let queue = Queue::of_all(assignment, self.recorder.state())?;
        if is_new && (step == GoalStep::Prepare || prepares_itself) {
            refuse_unready(goal, assignment, self.recorder.state())?;
            refuse_behind(queue.start_holder(self.recorder.state()), goal)?;
            self.survey = Survey::take(self.services, self.recorder, &queue, false)?;
            self.survey.check_now(self.services, self.recorder)?;
        }
        if prepares_itself {
            self.perform()?;
        }
        let (state, stage) = (self.recorder.state(), &self.progress().stage);
        match step {
            GoalStep::Verify if self.is_at(&Stage::Implementing) => {
                // A person or a host agent has done the work.
                let mut details = self.recorder.record(goal).details.clone();
                details.turns.add(Attempt::default());
                self.recorder
                    .enter(goal, details, Some(Outcome::Implemented))
                    .map(drop)
            }
            GoalStep::Verify
                if stage.has_open_work()
                    && !matches!(stage, Stage::Verifying | Stage::Landing { .. }) =>
            {
                self.recorder.apply(goal, Outcome::Changed).map(drop)
            }
            GoalStep::Merge if step.covers(stage, assignment) => {
                let is_unproven = |other: &&Goal| {
                    matches!(
                        state.record(&other.id).progress.stage,
                        Stage::PostMerge { .. }
                    )
                };
                refuse_behind(
                    queue
                        .merge_holders(state)
                        .before(&state.record(&goal.id).progress)
                        .or(assignment.goals.iter().find(is_unproven)),
                    goal,
                )
            }
            _ => Ok(()),
        }
    }

    fn perform(&mut self) -> Result<()> {
        let (services, goal, mut record) = (
            self.services,
            self.goal,
            self.recorder.record(self.goal).clone(),
        );
        self.recorder.announce(goal)?;
        let others = others_for(
            goal,
            &self.recorder.inputs.assignment,
            self.recorder.state(),
            &self.survey,
        );
        // The rest of a batch is not here to confirm it.
        let has_batch = record
            .details
            .branch
            .as_ref()
            .is_some_and(|it| it.batch.is_some());
        let others = OtherGoals {
            is_by_hand: true,
            must_not_land: others.must_not_land || has_batch,
            ..others
        };
        let outcome = self.recorder.listen(Topic::Goal(goal.id.clone()), |sink| {
            stages::perform(
                services,
                &MergeLine::new(1, 1),
                goal,
                &mut record,
                &others,
                sink,
            )
        });
        let has_moved = self.recorder.enter(goal, record.details, outcome)?;
        has_moved.then_some(()).ok_or(Error::Interrupted)
    }

    fn progress(&self) -> &Progress {
        &self.recorder.record(self.goal).progress
    }

    fn is_at(&self, stage: &Stage) -> bool {
        self.progress().can_move() && self.progress().stage == *stage
    }

    fn cannot(&self, wish: &str) -> Error {
        self.recorder.standing(self.goal).cannot(wish)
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
