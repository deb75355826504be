//! A search for the order of placing steps that ends soonest.
//!
//! This is resource-constrained project scheduling, with the field's usual tools: start from the
//! latest-start priority rule, tighten by forward-backward passes, then anneal by moving one step
//! at a time. The end moves in jumps of days and weeks, so the annealing follows a smoother
//! measure: by how many days, in all, the steps are too late to beat the best end so far.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use waypost_core::Date;

use super::Schedule;
use super::engine::{Engine, Rule, lead_days};
use super::work_time::{Day, WorkTime, monday_of, week_of};

/// The search stops after placing about this many steps and links.
const WORK: usize = 8_000_000;
/// Small plans have few orders, so they get no more evaluations than this for each charged step.
const EVALUATIONS_PER_STEP: usize = 2_000;
const RESTARTS: usize = 8;
const FORWARD_BACKWARD_PASSES: usize = 4;
/// In days of lateness, at the start and at the end of each annealing.
const TEMPERATURE: [f64; 2] = [6.0, 0.5];
/// The latest day of a step that the end does not wait on.
const NEVER: Day = Day::MAX / 2;

impl Schedule<'_> {
    /// The same plan with its steps placed in the order that gives the final step the soonest
    /// `earliest` that a bounded search finds. It is never worse, and always the same for one plan.
    #[must_use]
    pub fn optimize(mut self) -> Self {
        let end = self.engine.end();
        self.order = Search::new(self.engine.clone(), self.order).run();
        self.engine.place(&self.order);
        self.saved_days = Some(self.saved_days.unwrap_or(0) + end - self.engine.end());
        self
    }
}

struct Search<'p> {
    engine: Engine<'p>,
    random: ChaCha8Rng,
    /// The steps that draw on someone's hours. Only their order matters.
    charged: Vec<usize>,
    best: Vec<usize>,
    best_end: Day,
    /// The last day on which each step could finish in a plan that beats the best.
    due: Vec<Day>,
    /// Scratch space for a move.
    carried: Vec<bool>,
}

impl<'p> Search<'p> {
    /// `engine` has just placed `order`.
    fn new(engine: Engine<'p>, order: Vec<usize>) -> Self {
        let is_charged = |&at: &usize| !engine.tasks[at].people.is_empty();
        let mut search = Self {
            random: ChaCha8Rng::seed_from_u64(0),
            charged: (0..order.len()).filter(is_charged).collect(),
            best: Vec::new(),
            best_end: NEVER,
            due: Vec::new(),
            carried: vec![false; order.len()],
            engine,
        };
        search.evaluate(&order);
        search
    }

    fn run(mut self) -> Vec<usize> {
        if self.charged.len() < 2 {
            return self.best;
        }
        let size = |step: &crate::Step| 1 + step.after.len().max(step.actors.len());
        let size: usize = self.engine.plan.steps.iter().map(size).sum();
        let evaluations = (WORK / size).min(EVALUATIONS_PER_STEP * self.charged.len());
        let restarts = (evaluations / 100).clamp(1, RESTARTS);
        for restart in 0..restarts {
            let mut order = self.by_latest_start(if restart == 0 { 0 } else { 14 });
            for _ in 0..FORWARD_BACKWARD_PASSES {
                self.evaluate(&order);
                order = self.backward_pass(&order);
            }
            self.anneal(order, evaluations / restarts);
        }
        self.best
    }

    /// Places `order`, keeps it if it is the best yet, and returns its lateness.
    fn evaluate(&mut self, order: &[usize]) -> i64 {
        self.engine.place(order);
        let end = self.engine.end();
        if end < self.best_end {
            (self.best, self.best_end) = (order.to_vec(), end);
            self.due = self.latest_days(order, end - 1, &mut []).0;
        }
        let late = |&at: &usize| (self.engine.days[at].earliest - self.due[at]).max(0);
        end - self.best_end + self.charged.iter().map(late).sum::<i64>()
    }

    /// The priority rule, with up to `noise` days added to each step's key.
    fn by_latest_start(&mut self, noise: Day) -> Vec<usize> {
        let (_, mut starts) = self.latest_days(&self.best, self.best_end, &mut []);
        for start in &mut starts {
            *start += self.random.random_range(0..=noise);
        }
        self.sorted(&self.best, |at| starts[at])
    }

    /// Pushes the placed `order` as late as it can go, hours included, and reads it off again.
    fn backward_pass(&self, order: &[usize]) -> Vec<usize> {
        let by_finish = self.sorted(order, |at| self.engine.days[at].earliest);
        let mut work_times = self.engine.work_times.clone();
        work_times.iter_mut().for_each(WorkTime::clear);
        let (_, starts) = self.latest_days(&by_finish, self.best_end - 1, &mut work_times);
        self.sorted(&by_finish, |at| starts[at])
    }

    fn sorted(&self, order: &[usize], key: impl Fn(usize) -> Day) -> Vec<usize> {
        let mut order = order.to_vec();
        order.sort_by_key(|&at| key(at));
        self.engine.plan.graph.dependencies_first(order)
    }

    /// Each step's latest finish and latest start if the plan is to end on `end`. Hours are taken
    /// from `work_times`, which run backwards in time; with none, they are unlimited.
    fn latest_days(
        &self,
        order: &[usize],
        end: Day,
        work_times: &mut [WorkTime],
    ) -> (Vec<Day>, Vec<Day>) {
        let (engine, first_day) = (&self.engine, Date::MIN.epoch_day());
        let (mut finishes, mut starts) = (vec![NEVER; order.len()], vec![NEVER; order.len()]);
        if let Some(last) = engine.final_step() {
            // Another end only matters once it overtakes the final step.
            let overtaken = engine.tasks[last]
                .held_until
                .map_or(end, |day| day.max(end));
            engine.ends.iter().for_each(|&at| finishes[at] = overtaken);
            finishes[last] = end;
        }
        for &at in order.iter().rev() {
            let dependents = engine.plan.graph.dependents(at);
            finishes[at] = dependents.fold(finishes[at], |day, it| day.min(starts[it]));
            let task = &engine.tasks[at];
            starts[at] = match task.rule {
                _ if finishes[at] == NEVER => NEVER,
                Rule::Fixed(_) => NEVER,
                Rule::NotBefore(_) => finishes[at],
                Rule::Timed { effort, lead } => {
                    let effort_day = finishes[at] - lead_days(lead);
                    let mut start = effort_day - task.unlimited_days(effort);
                    for &person in &task.people {
                        if let Some(work_time) = work_times.get_mut(person) {
                            let first_week = -work_time.charge(-week_of(effort_day), effort);
                            start = start.min(monday_of(first_week) + 6);
                        }
                    }
                    start.max(first_day)
                }
            };
        }
        (finishes, starts)
    }

    fn anneal(&mut self, mut order: Vec<usize>, evaluations: usize) {
        let [mut temperature, coldest] = TEMPERATURE;
        let cooling = (coldest / temperature).powf(1.0 / evaluations as f64);
        let mut lateness = self.evaluate(&order);
        let mut trial = order.clone();
        for _ in 0..evaluations {
            trial.copy_from_slice(&order);
            self.move_a_step(&mut trial);
            let best_end = self.best_end;
            let found = self.evaluate(&trial);
            let tolerated = -temperature * self.random.random::<f64>().ln();
            if self.best_end < best_end || (found - lateness) as f64 <= tolerated {
                std::mem::swap(&mut order, &mut trial);
                lateness = found;
            }
            temperature *= cooling;
        }
    }

    /// Moves one charged step to another place, with whatever must stay on its side of it.
    fn move_a_step(&mut self, order: &mut [usize]) {
        let graph = &self.engine.plan.graph;
        let step = self.charged[self.random.random_range(0..self.charged.len())];
        let from = order.iter().position(|&at| at == step).unwrap_or(0);
        let to = self.random.random_range(0..order.len());
        let carried = &mut self.carried;
        let stretch = &mut order[from.min(to)..=from.max(to)];
        carried[step] = true;
        if to < from {
            for &at in stretch.iter().rev() {
                carried[at] |= graph.dependents(at).any(|it| carried[it]);
            }
        } else {
            for &at in stretch.iter() {
                carried[at] |= graph.dependencies(at).any(|it| carried[it]);
            }
        }
        stretch.sort_by_key(|&at| carried[at] == (to > from));
        stretch.iter().for_each(|&at| carried[at] = false);
    }
}
