//! Where the time of some work went.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// In milliseconds. Work side by side counts in full.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct TimeSpent {
    pub(crate) agents: u64,
    pub(crate) setup: u64,
    pub(crate) checks: u64,
    /// For a checkout, the merge queue, a forge or a rate limit.
    pub(crate) waiting: u64,
    /// All the rest: git, checkouts, reading the change.
    pub(crate) own: u64,
}

impl TimeSpent {
    /// With what is left of `whole_ms` as the foreman's own.
    pub(crate) fn out_of(self, whole_ms: u64) -> Self {
        Self {
            own: whole_ms.saturating_sub(self.agents + self.setup + self.checks + self.waiting),
            ..self
        }
    }
}

impl AddAssign for TimeSpent {
    fn add_assign(&mut self, other: Self) {
        self.agents += other.agents;
        self.setup += other.setup;
        self.checks += other.checks;
        self.waiting += other.waiting;
        self.own += other.own;
    }
}
