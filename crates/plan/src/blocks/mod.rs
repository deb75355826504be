//! A person's next steps, fitted into their free time. Nothing is booked.

mod free;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde::{Serialize, Serializer};
use waypost_core::{Minutes, Timestamp};

pub use self::free::FreeTime;
use self::free::{DAY, MINUTE};
use crate::{Schedule, StepStatus};

const MOST_PROPOSALS: usize = 5;

/// What [`Schedule::blocks`] proposes. It serializes as `waypost plan blocks` prints it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Blocks {
    /// At most five blocks of time.
    pub proposals: Vec<Block>,
    /// The steps that found no room.
    pub unplaced: Vec<Unplaced>,
}

/// A block of time for one step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Block {
    /// The step's id.
    pub step: String,
    /// Its title.
    pub title: String,
    /// When the block begins.
    #[serde(serialize_with = "in_utc")]
    pub start: Timestamp,
    /// When it ends.
    #[serde(serialize_with = "in_utc")]
    pub end: Timestamp,
    /// The step's effort.
    pub minutes: u32,
    /// Its `done-when`.
    pub done_when: Option<String>,
    /// Its `skill`.
    pub skill: Option<String>,
}

/// A step that got no block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unplaced {
    /// The step's id.
    pub step: String,
    /// Its title.
    pub title: String,
    /// Its effort.
    pub minutes: u32,
    /// The reason.
    pub why: String,
}

/// What the steps before one mean for its block. The greater of two prevails.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum EarliestStart {
    After(i64),
    /// This step got no block.
    WaitsOn(usize),
}

impl Schedule<'_> {
    /// Proposes blocks in `free` for the next steps of `person`, each after those it waits on.
    pub fn blocks(&self, person: &str, mut free: FreeTime) -> Blocks {
        let (steps, graph) = (self.steps(), &self.engine.plan.graph);
        let (mut blocks, horizon) = (Blocks::default(), free.horizon().unwrap_or(i64::MIN));
        let midnight = |at: usize| self.engine.days[at].start * DAY;
        let mut floors: Vec<_> = (0..steps.len())
            .map(|it| EarliestStart::After(midnight(it)))
            .collect();
        let mut waiting: Vec<_> = (0..steps.len())
            .map(|at| {
                graph
                    .dependencies(at)
                    .filter(|&it| !steps[it].is_done())
                    .count()
            })
            .collect();
        // Other steps come first: they take no block, and only pass their floor on.
        let priority = |at: usize| {
            let is_candidate = self.effort_to_place(at, person).is_some();
            Reverse((is_candidate, midnight(at), &steps[at].id, at))
        };
        let is_ready = |&at: &usize| waiting[at] == 0 && !steps[at].is_done();
        let mut ready: BinaryHeap<_> = (0..steps.len()).filter(is_ready).map(priority).collect();
        while blocks.proposals.len() < MOST_PROPOSALS
            && let Some(Reverse((.., at))) = ready.pop()
        {
            if let Some(effort) = self.effort_to_place(at, person)
                && midnight(at) < horizon
            {
                floors[at] = self.propose(at, effort, floors[at], &mut free, &mut blocks);
            }
            for next in graph.dependents(at).filter(|&it| !steps[it].is_done()) {
                floors[next] = floors[next].max(floors[at]);
                waiting[next] -= 1;
                ready.extend((waiting[next] == 0).then(|| priority(next)));
            }
        }
        blocks
    }

    fn effort_to_place(&self, at: usize, person: &str) -> Option<Minutes> {
        let step = &self.steps()[at];
        let is_wanted = matches!(step.status, StepStatus::Todo | StepStatus::Doing)
            && step.booked.is_none()
            && step.people().any(|it| it == person);
        is_wanted.then_some(step.effort?.minutes)
    }

    /// Adds the step to `blocks`, and returns the floor for those that wait on it.
    fn propose(
        &self,
        at: usize,
        effort: Minutes,
        floor: EarliestStart,
        free: &mut FreeTime,
        blocks: &mut Blocks,
    ) -> EarliestStart {
        let (step, length) = (&self.steps()[at], i64::from(effort.get()) * MINUTE);
        let start = match floor {
            EarliestStart::WaitsOn(it) => Err(format!(
                "waits on {}, which got no block",
                self.steps()[it].id
            )),
            EarliestStart::After(floor) => free
                .take(floor, length)
                .ok_or_else(|| format!("no free slot holds {effort} once it can start")),
        };
        match start {
            Ok(start) => {
                blocks.proposals.push(Block {
                    step: step.id.clone(),
                    title: step.title.clone(),
                    start: Timestamp::from_unix_millis(start),
                    end: Timestamp::from_unix_millis(start + length),
                    minutes: effort.get(),
                    done_when: step.done_when.clone(),
                    skill: step.skill.clone(),
                });
                EarliestStart::After(start + length)
            }
            Err(why) => {
                blocks.unplaced.push(Unplaced {
                    step: step.id.clone(),
                    title: step.title.clone(),
                    minutes: effort.get(),
                    why,
                });
                EarliestStart::WaitsOn(at)
            }
        }
    }
}

/// Writes `2026-10-07T14:00:00.000Z`.
fn in_utc<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    let (shown, millis) = (time.to_string(), time.unix_millis().rem_euclid(1000));
    let seconds = shown.trim_end_matches("+00:00");
    serializer.collect_str(&format_args!("{seconds}.{millis:03}Z"))
}
