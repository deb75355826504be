//! A run's caps on cost and time.

use std::time::{Duration, Instant};

use crate::config::Limits;
use crate::error::Result;
use crate::store::{State, Store};

pub(super) struct Caps<'a> {
    limits: &'a Limits,
    /// The last time that `elapsed_ms` was brought up to date.
    tick: Instant,
}

impl<'a> Caps<'a> {
    pub(super) fn new(limits: &'a Limits) -> Self {
        Self {
            limits,
            tick: Instant::now(),
        }
    }

    pub(super) fn count_time(&mut self, store: &mut Store) -> Result<()> {
        let (before_ms, passed) = (
            store.state.run.elapsed_ms,
            self.tick.elapsed().as_millis() as u64,
        );
        self.tick += Duration::from_millis(passed);
        store.state.run.elapsed_ms += passed;
        // So that a kill in a long turn does not hand its time back.
        if self.limits.max_minutes.is_some() && (before_ms + passed) / 10_000 != before_ms / 10_000
        {
            store.save_run()?;
        }
        Ok(())
    }

    /// The cap that is reached, as a sentence.
    pub(super) fn reached(&self, state: &State) -> Option<String> {
        match self
            .limits
            .max_cost_usd
            .filter(|cap| state.run.cost_usd >= *cap)
        {
            Some(cap) => Some(format!("the cost cap of ${cap:.2} (maxCostUsd) is reached")),
            None => self
                .time_left(state)?
                .is_zero()
                .then(|| "the time cap (maxMinutes) is reached".to_owned()),
        }
    }

    pub(super) fn deadline(&self, state: &State) -> Option<Instant> {
        self.tick.checked_add(self.time_left(state)?)
    }

    fn time_left(&self, state: &State) -> Option<Duration> {
        let cap = Duration::try_from_secs_f64(self.limits.max_minutes? * 60.0).ok()?;
        Some(cap.saturating_sub(Duration::from_millis(state.run.elapsed_ms)))
    }
}
