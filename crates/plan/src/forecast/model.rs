//! How long a step may really take: its estimate times a log-normal factor.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand_distr::{ChiSquared, StandardNormal};
use serde::Serialize;
use waypost_core::Minutes;

use crate::schedule::engine::{MINUTES_A_DAY, Rule, lead_days};
use crate::{Actor, Step, TimeSource};

/// Fewer measured steps than this teach nothing.
const MIN_SAMPLES: usize = 5;
/// The median factor and the standard deviation of its logarithm, where nothing is learnt.
const DEFAULT_FOR_AGENTS: (f64, f64) = (1.1, 0.7);
/// An average factor of 1.36. It is a judgement, used until efforts have been measured.
const DEFAULT_FOR_PEOPLE: (f64, f64) = (1.2, 0.5);
const LEAD_SPREAD: f64 = 0.3;
/// The share of the variance that all steps of one run have in common, where nothing is learnt.
const CORRELATION: f64 = 0.4;
/// How far a team's pace may drift from its record, as a share of one step's variance.
const DRIFT: f64 = 0.02;
/// A few steps that happened to agree do not make the future certain.
const MIN_SPREAD: f64 = 0.05;
/// The standard normal's 90th percentile.
const Z90: f64 = 1.281_551_565_545;

/// What a forecast's spread rests on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Basis {
    /// The efforts of steps that only agents do.
    pub agents: Overrun,
    /// All other efforts.
    pub people: Overrun,
    /// How many open steps state their own `range` instead.
    pub ranges: usize,
}

/// By what factor real efforts differ from their estimates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Overrun {
    /// Whether this was learnt from the plan's done steps, or is the default.
    #[serde(rename = "source", serialize_with = "learnt_or_default")]
    pub learnt: bool,
    /// The done steps that have both an estimate and a measured effort.
    pub samples: usize,
    /// The median factor.
    pub median: f64,
    /// The standard deviation of the factor's logarithm.
    pub spread: f64,
}

fn learnt_or_default<S: serde::Serializer>(learnt: &bool, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(if *learnt { "learnt" } else { "default" })
}

impl Basis {
    pub(super) fn of(steps: &[Step]) -> Self {
        let samples = |agents| {
            let steps = steps.iter().filter(|step| is_agents(step) == agents);
            steps.filter_map(log_overrun).collect::<Vec<_>>()
        };
        Self {
            agents: Overrun::learn(&samples(true), DEFAULT_FOR_AGENTS),
            people: Overrun::learn(&samples(false), DEFAULT_FOR_PEOPLE),
            ranges: steps.iter().filter_map(own_range).count(),
        }
    }
}

fn is_agents(step: &Step) -> bool {
    step.actors.iter().all(|actor| *actor == Actor::Agent)
}

fn own_range(step: &Step) -> Option<(Minutes, Minutes)> {
    step.range.filter(|_| step.is_open() && !step.is_moment())
}

fn log_overrun(step: &Step) -> Option<f64> {
    let effort = step
        .effort
        .filter(|it| it.source == Some(TimeSource::Measured));
    let ratio = f64::from(effort?.minutes.get()) / f64::from(step.estimated?.get());
    Some(ratio.ln()).filter(|log| step.is_done() && log.is_finite())
}

impl Overrun {
    fn learn(logs: &[f64], default: (f64, f64)) -> Self {
        let (samples, learnt) = (logs.len(), logs.len() >= MIN_SAMPLES);
        let (median, spread) = if learnt {
            let mean = logs.iter().sum::<f64>() / samples as f64;
            let squares: f64 = logs.iter().map(|log| (log - mean).powi(2)).sum();
            let spread = (squares / (samples - 1) as f64).sqrt().max(MIN_SPREAD);
            // Efforts add up, so the fit keeps the average factor, whatever the true shape.
            let average = logs.iter().map(|log| log.exp()).sum::<f64>() / samples as f64;
            (average / (spread.powi(2) / 2.0).exp(), spread)
        } else {
            default
        };
        Self {
            learnt,
            samples,
            median,
            spread,
        }
    }

    /// The distribution for one run. A learnt mean and spread are themselves uncertain, the more
    /// so the fewer the samples, and that uncertainty is what the run's steps have in common.
    fn for_run(self, luck: f64, random: &mut ChaCha8Rng) -> LogNormal {
        let samples = self.samples as f64;
        match ChiSquared::new(samples - 1.0) {
            Ok(chi_squared) if self.learnt => {
                let spread = self.spread * ((samples - 1.0) / random.sample(chi_squared)).sqrt();
                let same_average = self.median.ln() + (self.spread.powi(2) - spread.powi(2)) / 2.0;
                let shared = luck * spread * (1.0 / samples + DRIFT).sqrt();
                LogNormal::new(same_average + shared, spread)
            }
            _ => LogNormal::new(self.median.ln(), self.spread).given(luck),
        }
    }
}

/// By the mean and standard deviation of the logarithm.
#[derive(Clone, Copy)]
struct LogNormal {
    mean: f64,
    spread: f64,
}

impl LogNormal {
    fn new(mean: f64, spread: f64) -> Self {
        Self { mean, spread }
    }

    fn between((p10, p90): (Minutes, Minutes)) -> Self {
        let [low, high] = [p10, p90].map(|it| f64::from(it.get().max(1)).ln());
        Self::new((low + high) / 2.0, (high - low) / (2.0 * Z90))
    }

    /// What is left to chance once the run's shared `luck` is known.
    fn given(self, luck: f64) -> Self {
        let mean = self.mean + self.spread * CORRELATION.sqrt() * luck;
        Self::new(mean, self.spread * (1.0 - CORRELATION).sqrt())
    }

    /// `amount` times a draw.
    fn scale(self, amount: i64, random: &mut ChaCha8Rng) -> i64 {
        if amount == 0 {
            return 0;
        }
        let factor = (self.mean + self.spread * random.sample::<f64, _>(StandardNormal)).exp();
        // The cast saturates, and so bounds a wild draw.
        i64::from((amount as f64 * factor + 0.5) as u32).max(1)
    }
}

/// A step whose length is left to chance.
pub(super) struct Uncertain {
    effort: i64,
    lead: i64,
    by_agents: bool,
    range: Option<LogNormal>,
}

impl Uncertain {
    pub(super) fn of(step: &Step, rule: Rule) -> Option<Self> {
        let range = own_range(step).map(LogNormal::between);
        let (effort, lead) = match rule {
            Rule::Timed { effort, lead } => (effort, lead),
            _ => range.map(|_| (0, 0))?,
        };
        Some(Self {
            effort,
            lead,
            by_agents: is_agents(step),
            range,
        })
    }
}

/// One possible future.
pub(super) struct Run {
    luck: f64,
    agents: LogNormal,
    people: LogNormal,
    leads: LogNormal,
}

impl Run {
    pub(super) fn draw(basis: &Basis, random: &mut ChaCha8Rng) -> Self {
        let luck = random.sample(StandardNormal);
        Self {
            luck,
            agents: basis.agents.for_run(luck, random),
            people: basis.people.for_run(luck, random),
            leads: LogNormal::new(0.0, LEAD_SPREAD).given(luck),
        }
    }

    pub(super) fn rule(&self, step: &Uncertain, random: &mut ChaCha8Rng) -> Rule {
        let effort = match step.range.map(|it| it.given(self.luck).scale(1, random)) {
            Some(lead) if step.effort == 0 => return Rule::Timed { effort: 0, lead },
            Some(effort) => effort,
            None if step.by_agents => self.agents.scale(step.effort, random),
            None => self.people.scale(step.effort, random),
        };
        // In whole days, since the scheduler would round every small overrun up to one.
        let lead = self.leads.scale(lead_days(step.lead), random) * MINUTES_A_DAY;
        Rule::Timed { effort, lead }
    }
}
