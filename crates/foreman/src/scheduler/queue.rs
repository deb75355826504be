//! Which goal may be taken next. Nothing else decides that.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::num::NonZeroUsize;
use std::sync::Arc;

use waypost_core::Cancel;

use crate::assignment::Assignment;
use crate::config::{Goal, GoalId};
use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::model::{Outlook, Progress, Stage};
use crate::stages::MergeLine;
use crate::store::State;
use crate::view::RunSummary;

/// What a run is asked beyond its settings.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// Goals side by side, in place of `limits.jobs`.
    pub jobs: Option<NonZeroUsize>,
    /// Only this goal.
    pub goal: Option<String>,
}

pub(crate) struct Queue {
    assignment: Arc<Assignment>,
    /// The goals that this run is about, the first to start first.
    pub(super) wanted: Vec<Arc<Goal>>,
    jobs: usize,
    /// The base is red: one goal at a time, until one merges.
    pub(super) is_cautious: bool,
    /// A cap or a stop was reached: no agent is started.
    pub(super) is_closed: bool,
    pub(super) reach: Reach,
}

/// The stages that may start, which are fewer while the base is being checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Nothing,
    Preparing,
    Implementing,
    All,
}

impl Queue {
    /// Of a run with no options.
    pub(crate) fn of_all(assignment: &Arc<Assignment>, state: &State) -> Result<Self> {
        Self::new(assignment, state, &RunOptions::default())
    }

    pub(crate) fn new(
        assignment: &Arc<Assignment>,
        state: &State,
        options: &RunOptions,
    ) -> Result<Self> {
        let jobs = options
            .jobs
            .unwrap_or(assignment.settings.limits.jobs)
            .get();
        let mut queue = Self {
            assignment: Arc::clone(assignment),
            wanted: Vec::new(),
            jobs: if assignment.uses_git() { jobs } else { 1 },
            is_cautious: false,
            is_closed: false,
            reach: Reach::All,
        };
        if let Some(id) = &options.goal {
            let goal = assignment.goals.shared(id).map_err(Error::Refused)?;
            refuse_unready(goal, assignment, state)?;
            queue.wanted.push(Arc::clone(goal));
        } else {
            let stop = assignment.settings.stop_priority;
            let ranked = assignment
                .goals
                .ranked()
                .into_iter()
                .filter(|(goal, rank)| {
                    stop.is_none_or(|stop| rank.priority <= stop)
                        || state.record(&goal.id).progress.mending.is_some()
                });
            queue
                .wanted
                .extend(ranked.map(|(goal, _)| Arc::clone(goal)));
        }
        Ok(queue)
    }

    /// The goal whose stage is performed next, beside those that are `running`.
    pub(super) fn next(
        &self,
        state: &State,
        running: &HashMap<GoalId, Cancel>,
    ) -> Option<&Arc<Goal>> {
        let is_full = running.len() >= self.jobs;
        // Goals in the merge queue wait for the lane, so they must not keep a goal out of it.
        let is_merging = |id| matches!(state.record(id).progress.stage, Stage::Merging { .. });
        if is_full && !running.keys().all(is_merging) || self.reach == Reach::Nothing {
            return None;
        }
        let open = self
            .wanted
            .iter()
            .map(|goal| (goal, &state.record(&goal.id).progress));
        let idle: Vec<_> = open
            .filter(|(goal, progress)| {
                progress.can_move()
                    && !running.contains_key(&goal.id)
                    && !self.is_paused(goal, state)
            })
            .collect();
        let is_lane_busy = running
            .keys()
            .any(|id| is_in_lane(&state.record(id).progress));
        let may_go = |&&(goal, progress): &&(&Arc<Goal>, &Progress)| match progress.stage {
            _ if is_full && !is_in_lane(progress) => false,
            Stage::Pending => false,
            Stage::Preparing => !self.is_closed,
            Stage::Implementing => {
                !self.is_closed
                    && self.reach >= Reach::Implementing
                    && (!self.is_cautious || running.is_empty())
            }
            _ if self.reach < Reach::All => false,
            Stage::Testing => !self.is_closed,
            Stage::Reviewing { .. } => {
                !self.is_closed || self.assignment.settings.reviewer.is_none()
            }
            Stage::Merging { .. } => self.merge_holder(goal, state).is_none(),
            Stage::Landing { .. } => !is_lane_busy && self.merge_holder(goal, state).is_none(),
            Stage::PostMerge { .. } => !is_lane_busy,
            _ => true,
        };
        // A merge that is under way is finished before the next begins.
        let urgency = |(_, progress): &&(&Arc<Goal>, &Progress)| {
            !matches!(
                progress.stage,
                Stage::Landing { .. } | Stage::PostMerge { .. }
            )
        };
        if let Some(&(goal, _)) = idle.iter().filter(may_go).min_by_key(urgency) {
            return Some(goal);
        }
        let started = running.len()
            + idle
                .iter()
                .filter(|(_, progress)| progress.stage != Stage::Pending)
                .count();
        if self.is_closed
            || started >= if self.is_cautious { 1 } else { self.jobs }
            || self.start_holder(state).is_some()
        {
            return None;
        }
        let reached = Reached::new(&self.assignment, state);
        idle.iter()
            .find(|(goal, progress)| {
                progress.stage == Stage::Pending && reached.unmet(goal).is_none()
            })
            .map(|&(goal, _)| goal)
    }

    /// Tells the merge queue what it cannot see.
    pub(super) fn update(
        &self,
        merges: &MergeLine,
        state: &State,
        running: &HashMap<GoalId, Cancel>,
    ) {
        let open = self
            .active(state)
            .into_iter()
            .map(|goal| (goal, &state.record(&goal.id).progress));
        let open: Vec<_> = open.filter(|(_, progress)| progress.can_move()).collect();
        let may_merge = |goal: &Goal| self.merge_holder(goal, state).is_none();
        let lane_has = |(goal, progress): &(&Goal, &Progress)| match progress.stage {
            Stage::Landing { .. } => running.contains_key(&goal.id) || may_merge(goal),
            _ => is_in_lane(progress),
        };
        let is_base_busy = open.iter().any(lane_has);
        let has_room = running.len() < self.jobs;
        let outlook = |has_joined: &dyn Fn(&GoalId) -> bool| Outlook {
            is_base_busy,
            is_one_coming: self.assignment.settings.limits.merge_batch.get() > 1
                && open.iter().any(|(goal, progress)| {
                    let is_reviewed = matches!(progress.stage, Stage::Reviewing { .. })
                        && self.assignment.settings.reviewer.is_some();
                    progress.stage.has_open_work()
                        && !is_reviewed
                        && !is_in_lane(progress)
                        && !has_joined(&goal.id)
                        && (has_room || running.contains_key(&goal.id))
                        && may_merge(goal)
                }),
        };
        let is_at_work = |id: &GoalId| {
            running.contains_key(id)
                && matches!(
                    state.record(id).progress.stage,
                    Stage::Merging { .. } | Stage::Landing { .. } | Stage::PostMerge { .. }
                )
        };
        merges.update(
            outlook,
            open.iter()
                .filter(|(_, it)| it.stage.merge_commit().is_none())
                .count(),
            is_at_work,
        );
    }

    fn is_paused(&self, goal: &Goal, state: &State) -> bool {
        self.assignment
            .pause_of(&goal.id, &state.record(&goal.id).progress)
            .is_some()
    }

    /// The goals that this run is about, and that their plan lets go on.
    pub(super) fn active<'q>(&'q self, state: &State) -> Vec<&'q Goal> {
        let wanted = self.wanted.iter().map(|goal| &**goal);
        wanted.filter(|goal| !self.is_paused(goal, state)).collect()
    }

    /// The goal that must merge before `goal` may.
    pub(super) fn merge_holder(&self, goal: &Goal, state: &State) -> Option<&Goal> {
        if state.record(&goal.id).progress.mending.is_some() {
            return None;
        }
        let has_way = |other: &&Goal| {
            other.id != goal.id && state.record(&other.id).progress.has_right_of_way
        };
        let in_repair = || {
            self.active(state)
                .into_iter()
                .find(has_way)
                .filter(|_| !self.is_closed && !state.record(&goal.id).progress.has_right_of_way)
        };
        self.mending(state).or_else(in_repair)
    }

    /// The goal that must pass before another may start.
    pub(super) fn start_holder(&self, state: &State) -> Option<&Goal> {
        // Without git, one goal's unreviewed work and the next one's would mix in the root.
        let is_open = |goal: &&Goal| {
            let progress = &state.record(&goal.id).progress;
            progress.is_in_flight()
                && !progress.is_stopped
                && (progress.can_move() || progress.stage.has_open_work())
        };
        self.mending(state).or_else(|| {
            self.assignment
                .goals
                .iter()
                .take_while(|_| !self.assignment.uses_git())
                .find(is_open)
        })
    }

    /// The goal that broke the base.
    pub(super) fn mending(&self, state: &State) -> Option<&Goal> {
        self.assignment.goals.iter().find(|goal| {
            state.record(&goal.id).progress.mending.is_some() && !self.is_paused(goal, state)
        })
    }

    /// How things stand for the goals that this run is about.
    pub(crate) fn summary(
        &self,
        inputs: &Inputs,
        state: &State,
        stopped: Option<String>,
    ) -> RunSummary {
        let concerned = self.active(state).into_iter().chain(self.mending(state));
        RunSummary::of(
            &self.assignment,
            state,
            concerned,
            inputs.launcher.cancel().is_requested(),
            stopped,
        )
    }

    /// The order in which one job would take the goals up, if each passed.
    pub(crate) fn forecast(&self, state: &State) -> Vec<&Goal> {
        let progress = |goal: &Goal| &state.record(&goal.id).progress;
        let will_move = |goal: &&Goal| {
            progress(goal).can_move()
                || progress(goal)
                    .hold
                    .as_ref()
                    .is_some_and(|hold| hold.reason.may_pass())
        };
        let mut left: Vec<_> = self.active(state).into_iter().filter(will_move).collect();
        left.sort_by_key(|goal| !progress(goal).is_in_flight());
        // The goals, then the joins. Each counts what it still waits for.
        let reached = Reached::new(&self.assignment, state);
        let joins = self
            .assignment
            .goals
            .joins()
            .iter()
            .filter(|(id, _)| !reached.has(id));
        let nodes: Vec<_> = left
            .iter()
            .map(|goal| (&goal.id, &goal.depends_on))
            .chain(joins.map(|(id, named)| (id, named)))
            .collect();
        let (mut unmet, mut waiting) = (vec![0; nodes.len()], HashMap::<_, Vec<_>>::new());
        for (at, (_, earlier)) in nodes.iter().enumerate() {
            for id in earlier.iter().filter(|id| !reached.has(id)) {
                unmet[at] += 1;
                waiting.entry(id).or_default().push(at);
            }
        }
        // A join takes no time, so it goes before any goal.
        let rank = |at: usize| (at >= left.len(), Reverse(at));
        let (mut ready, mut order) = (
            BinaryHeap::from_iter((0..nodes.len()).filter(|&at| unmet[at] == 0).map(rank)),
            Vec::new(),
        );
        while let Some((_, Reverse(at))) = ready.pop() {
            order.extend(left.get(at).copied());
            for &later in waiting
                .get(nodes[at].0)
                .into_iter()
                .flatten()
                .filter(|_| !left.get(at).is_some_and(|goal| goal.human_only))
            {
                unmet[later] -= 1;
                ready.extend((unmet[later] == 0).then(|| rank(later)));
            }
        }
        order
    }
}

/// These stages move the base or check it, so one goal at a time.
fn is_in_lane(progress: &Progress) -> bool {
    matches!(
        progress.stage,
        Stage::Landing { .. } | Stage::PostMerge { .. }
    )
}

/// Which goals and joins need not be waited for.
struct Reached<'a> {
    state: &'a State,
    joins: HashSet<&'a GoalId>,
}

impl<'a> Reached<'a> {
    fn new(assignment: &'a Assignment, state: &'a State) -> Self {
        let mut reached = Self {
            state,
            joins: HashSet::new(),
        };
        for (join, named) in assignment.goals.joins() {
            if named.iter().all(|id| reached.has(id)) {
                reached.joins.insert(join);
            }
        }
        reached
    }

    fn has(&self, id: &GoalId) -> bool {
        self.joins.contains(id) || self.state.record(id).progress.is_passed()
    }

    fn unmet<'g>(&self, goal: &'g Goal) -> Option<&'g GoalId> {
        goal.depends_on.iter().find(|id| !self.has(id))
    }
}

pub(super) fn refuse_unready(goal: &Goal, assignment: &Assignment, state: &State) -> Result<()> {
    match Reached::new(assignment, state)
        .unmet(goal)
        .filter(|_| state.record(&goal.id).progress.stage == Stage::Pending)
    {
        Some(id) => Err(Error::refused(
            format!("{} depends on {id}, which has not passed", goal.id),
            format!("finish {id} first"),
        )),
        None => Ok(()),
    }
}
