//! Many schedules of one plan, each with other durations.

mod model;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use serde::Serialize;
use waypost_core::{Date, Problem, limits};

pub use self::model::{Basis, Overrun};
use self::model::{Run, Uncertain};
use crate::{Against, Optimized, ProjectFacts, Schedule};

/// When a plan is likely to end. It serializes as `waypost plan forecast` prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Forecast {
    /// The day by which half of the runs ended. A plan with no steps has none.
    pub p50: Option<Date>,
    /// The same for four runs in five.
    pub p80: Option<Date>,
    /// The same for 19 runs in 20.
    pub p95: Option<Date>,
    /// The share of runs, from 0 to 1, that met the date.
    pub chance: Option<f64>,
    /// That date.
    pub against: Option<Against>,
    /// Every step, in file order.
    pub steps: Vec<Criticality>,
    /// What the spread rests on.
    pub basis: Basis,
    /// The order that was searched for, if one was.
    #[serde(flatten)]
    pub optimized: Option<Optimized>,
}

/// How often a step decided the end.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Criticality {
    /// The step.
    pub id: String,
    /// The share of runs, from 0 to 1, in which it was on the critical path.
    pub criticality: f64,
}

impl Schedule<'_> {
    /// Schedules the plan `runs` times in this schedule's order, with sampled durations. One `seed`
    /// always gives one forecast.
    ///
    /// # Errors
    /// `runs` is zero or over [`limits::FORECAST_RUNS`].
    pub fn forecast(
        &self,
        facts: &ProjectFacts,
        runs: u32,
        seed: u64,
    ) -> Result<Forecast, Problem> {
        let limit = limits::FORECAST_RUNS;
        if !(1..=limit).contains(&runs) {
            return Err(Problem::new(format!("a forecast takes 1 to {limit} runs")));
        }
        let basis = Basis::of(self.steps());
        let (ends, times_critical) = self.simulate(&basis, runs, seed);
        let share = |count: usize| count as f64 / f64::from(runs);
        let percentile = |percent: usize| {
            let rank = (ends.len() * percent).div_ceil(100).checked_sub(1)?;
            Some(ends[rank])
        };
        let against = self.against(facts);
        let due = against.filter(|_| !ends.is_empty()).map(Against::date);
        let steps = self.steps().iter().zip(times_critical);
        let steps = steps.map(|(step, times)| Criticality {
            id: step.id.clone(),
            criticality: share(times),
        });
        Ok(Forecast {
            p50: percentile(50),
            p80: percentile(80),
            p95: percentile(95),
            chance: due.map(|due| share(ends.partition_point(|&end| end <= due))),
            against,
            steps: steps.collect(),
            basis,
            optimized: self.optimized(),
        })
    }

    /// Each run's end, sorted, and how many runs had each step on the critical path.
    fn simulate(&self, basis: &Basis, runs: u32, seed: u64) -> (Vec<Date>, Vec<usize>) {
        let mut engine = self.engine.clone();
        let steps = self.steps().iter().zip(&engine.tasks);
        let uncertain: Vec<_> = steps
            .map(|(it, task)| Uncertain::of(it, task.rule))
            .collect();
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (mut ends, mut times_critical) = (Vec::new(), vec![0; uncertain.len()]);
        for _ in 0..runs {
            let run = Run::draw(basis, &mut random);
            for (task, step) in engine.tasks.iter_mut().zip(&uncertain) {
                if let Some(step) = step {
                    task.rule = run.rule(step, &mut random);
                }
            }
            engine.place(&self.order);
            engine
                .critical_steps()
                .for_each(|at| times_critical[at] += 1);
            let last = engine.final_step();
            ends.extend(last.map(|at| Date::from_epoch_day(engine.days[at].earliest)));
        }
        ends.sort_unstable();
        (ends, times_critical)
    }
}
