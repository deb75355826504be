//! Which goal may be taken next. Nothing else decides that.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::num::NonZeroUsize;
use std::sync::Arc;

use waypost_core::Cancel;

use crate::assignment::Assignment;
use crate::config::{Goal, GoalId};
use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::model::{Outlook, Progress, Record, Stage};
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
    /// The place of each among them.
    places: HashMap<GoalId, usize>,
    /// All before this place have a record.
    first_untouched: Cell<usize>,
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
            places: HashMap::new(),
            first_untouched: Cell::new(0),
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
        let ids = queue.wanted.iter().map(|goal| goal.id.clone());
        queue.places = ids.zip(0..).collect();
        Ok(queue)
    }

    /// The wanted goals that have a record and have not passed, in their order. Most questions are
    /// about these alone, so that their cost does not grow with the plan.
    fn begun<'s>(&self, state: &'s State) -> Vec<(&Arc<Goal>, &'s Progress)> {
        let place = |(id, record): (_, &'s Record)| Some((*self.places.get(id)?, &record.progress));
        let mut begun = Vec::from_iter(state.open_records().filter_map(place));
        begun.sort_unstable_by_key(|&(at, _)| at);
        Vec::from_iter(begun.into_iter().map(|(at, it)| (&self.wanted[at], it)))
    }

    /// The wanted goals that have no record, in their order.
    fn untouched<'q>(&'q self, state: &State) -> impl Iterator<Item = &'q Arc<Goal>> {
        let rest = || self.wanted[self.first_untouched.get()..].iter();
        let touched = rest().take_while(|it| state.has_record(&it.id)).count();
        self.first_untouched.update(|at| at + touched);
        rest().filter(|goal| !state.has_record(&goal.id))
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
        let mut idle = self.begun(state);
        idle.retain(|(goal, progress)| {
            progress.can_move() && !running.contains_key(&goal.id) && !self.is_paused(goal, state)
        });
        let holders = self.merge_holders(state);
        let is_lane_busy = running
            .keys()
            .any(|id| is_in_lane(&state.record(id).progress));
        let may_go = |&&(_, progress): &&(&Arc<Goal>, &Progress)| match progress.stage {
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
            Stage::Merging { .. } => holders.before(progress).is_none(),
            Stage::Landing { .. } => !is_lane_busy && holders.before(progress).is_none(),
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
        let is_ready = |goal: &&Arc<Goal>| reached.unmet(goal).is_none();
        let waiting = idle.iter().filter(|(_, it)| it.stage == Stage::Pending);
        let mut new = self
            .untouched(state)
            .filter(|it| !self.is_paused(it, state));
        [
            waiting.map(|&(goal, _)| goal).find(is_ready),
            new.find(is_ready),
        ]
        .into_iter()
        .flatten()
        .min_by_key(|goal| self.places.get(&goal.id))
    }

    /// Tells the merge queue what it cannot see.
    pub(super) fn update<'s>(
        &self,
        merges: &MergeLine,
        state: &'s State,
        running: &HashMap<GoalId, Cancel>,
    ) {
        let (mut open, holders) = (self.begun(state), self.merge_holders(state));
        open.retain(|(goal, progress)| progress.can_move() && !self.is_paused(goal, state));
        let may_merge = |progress| holders.before(progress).is_none();
        let lane_has = |&(goal, progress): &(&Arc<Goal>, &'s Progress)| match progress.stage {
            Stage::Landing { .. } => running.contains_key(&goal.id) || may_merge(progress),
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
                        && may_merge(progress)
                }),
        };
        let is_at_work = |id: &GoalId| {
            running.contains_key(id)
                && matches!(
                    state.record(id).progress.stage,
                    Stage::Merging { .. } | Stage::Landing { .. } | Stage::PostMerge { .. }
                )
        };
        let unlanded = open
            .iter()
            .filter(|(_, it)| it.stage.merge_commit().is_none());
        let is_one_left = self.untouched(state).any(|it| !self.is_paused(it, state));
        merges.update(
            outlook,
            (!is_one_left).then(|| unlanded.count()),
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

    pub(super) fn merge_holders(&self, state: &State) -> MergeHolders<'_> {
        let with_way = state
            .open_records()
            .filter(|(_, it)| it.progress.has_right_of_way);
        let places = with_way.filter_map(|(id, _)| self.places.get(id).copied());
        let may_go = |&at: &usize| !self.is_closed && !self.is_paused(&self.wanted[at], state);
        MergeHolders {
            mending: self.mending(state),
            in_conflict: places.filter(may_go).min().map(|at| &*self.wanted[at]),
        }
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
        let mending = state
            .open_records()
            .filter(|(_, it)| it.progress.mending.is_some());
        let mut goals = self
            .assignment
            .goals
            .among(mending.map(|(id, _)| id))
            .into_iter();
        goals.find(|goal| !self.is_paused(goal, state))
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

/// The goals that must merge before others may.
pub(super) struct MergeHolders<'q> {
    /// It broke the base.
    mending: Option<&'q Goal>,
    /// It is repairing a conflict.
    in_conflict: Option<&'q Goal>,
}

impl<'q> MergeHolders<'q> {
    /// The one that must merge before a goal with this `progress` may.
    pub(super) fn before(&self, progress: &Progress) -> Option<&'q Goal> {
        let in_conflict = self.in_conflict.filter(|_| !progress.has_right_of_way);
        let first = self.mending.or(in_conflict);
        first.filter(|_| progress.mending.is_none())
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
