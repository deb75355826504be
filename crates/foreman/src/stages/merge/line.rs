//! The merge queue as the stages' threads share it, with what its trials have made.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use waypost_core::Cancel;

use super::candidate::Candidate;
use super::trial::{Checked, Stack};
use crate::config::GoalId;
use crate::model::{MergeQueue, Order, Outlook};
use crate::sync::lock;

/// How soon one who waits hears of a stop, for each twenty that wait.
const STOP_ROUND: Duration = Duration::from_millis(100);
const LANDING_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(crate) struct MergeLine {
    shared: Mutex<Shared>,
}

#[derive(Debug)]
pub(super) struct Shared {
    pub(super) queue: MergeQueue<GoalId>,
    pub(super) candidates: HashMap<GoalId, Arc<Candidate>>,
    pub(super) trials: HashMap<u64, Trial>,
    /// Those that were told to land in this shift, in order.
    pub(super) released: Vec<Arc<Candidate>>,
    /// How many goals of the run have yet to land, once all have begun.
    pub(super) unlanded: Option<usize>,
    /// What each goal in the queue waits on. Hundreds may wait, and a change concerns a few.
    bells: HashMap<GoalId, Arc<Condvar>>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Trial {
    /// Requested when the queue gives it up.
    pub(super) stop: Cancel,
    pub(super) stack: Option<Arc<Stack>>,
    pub(super) checked: Option<Arc<Checked>>,
}

/// A goal's place in the queue, which it leaves when this is dropped.
pub(super) struct Place<'l> {
    line: &'l MergeLine,
    id: GoalId,
    bell: Arc<Condvar>,
}

impl MergeLine {
    pub(crate) fn new(window: usize, batch: usize) -> Self {
        let shared = Shared {
            queue: MergeQueue::new(window, batch),
            candidates: HashMap::new(),
            trials: HashMap::new(),
            released: Vec::new(),
            unlanded: None,
            bells: HashMap::new(),
        };
        Self {
            shared: Mutex::new(shared),
        }
    }

    /// Tells the queue how the goals stand. `is_at_work` says whether one is landing or being checked
    /// on the base, or is in the stage that leads there.
    pub(crate) fn update(
        &self,
        outlook: impl FnOnce(&dyn Fn(&GoalId) -> bool) -> Outlook,
        unlanded: Option<usize>,
        is_at_work: impl Fn(&GoalId) -> bool,
    ) {
        self.change(|shared| {
            let outlook = outlook(&|id| shared.candidates.contains_key(id));
            shared.queue.update(outlook, is_at_work);
            shared.unlanded = unlanded;
        });
    }

    pub(super) fn join(&self, candidate: &Arc<Candidate>) -> Place<'_> {
        let (id, bell) = (candidate.goal.id.clone(), Arc::default());
        self.change(|shared| {
            shared.candidates.insert(id.clone(), Arc::clone(candidate));
            shared.bells.insert(id.clone(), Arc::clone(&bell));
            shared.queue.join(id.clone());
        });
        Place {
            line: self,
            id,
            bell,
        }
    }

    pub(super) fn read(&self) -> MutexGuard<'_, Shared> {
        lock(&self.shared)
    }

    pub(super) fn change<T>(&self, change: impl FnOnce(&mut Shared) -> T) -> T {
        let mut shared = self.read();
        let value = change(&mut shared);
        shared.end_given_up_trials();
        shared.wake_the_next();
        value
    }
}

impl Shared {
    fn wake_the_next(&self) {
        let bells = self.queue.next_to_ask().filter_map(|id| self.bells.get(id));
        bells.for_each(|bell| bell.notify_one());
    }

    fn end_given_up_trials(&mut self) {
        self.trials
            .extract_if(|number, _| !self.queue.has_trial(*number))
            .for_each(|(_, trial)| trial.stop.request());
    }
}

impl Place<'_> {
    /// Waits for the goal's next order, and says whether it had to. `None` after a stop; but one whose
    /// batch is landing must see how that ends, unless the `whole` run stops.
    pub(super) fn next_order(&self, own: &Cancel, whole: &Cancel) -> Option<(Order<GoalId>, bool)> {
        let (mut shared, mut has_waited, mut stopped) = (self.line.read(), false, None);
        loop {
            // The landing takes moments. Were the loop gone, nobody would say that it is over.
            let patience = if shared.queue.is_landing(&self.id) {
                LANDING_PATIENCE
            } else {
                Duration::ZERO
            };
            if whole.is_requested()
                || own.is_requested()
                    && stopped.get_or_insert_with(Instant::now).elapsed() >= patience
            {
                return None;
            }
            let trials = shared.trials.len();
            let order = shared.queue.order_for(&self.id);
            shared.end_given_up_trials();
            if let Some(Order::Try { trial, .. }) = &order {
                shared.trials.insert(*trial, Trial::default());
            }
            if order.is_some() || trials != shared.trials.len() {
                shared.wake_the_next();
            }
            if let Some(order) = order {
                return Some((order, has_waited));
            }
            let round = STOP_ROUND * shared.bells.len().div_ceil(20) as u32;
            shared = self
                .bell
                .wait_timeout(shared, round)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
            has_waited = true;
        }
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.line.change(|shared| {
            shared.queue.leave(&self.id);
            shared.candidates.remove(&self.id);
            shared.bells.remove(&self.id);
        });
    }
}
