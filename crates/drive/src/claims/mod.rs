//! Which drive has which step, where several share a remote. A [`Claim`] is a ref there, which is
//! only ever changed by compare-and-swap. [`ClaimRefs`] reads and writes those refs, the
//! keeper renews one drive's, and [`Claims`] says which of them the drive should have.
//!
//! Claims only save work. That a step lands once is the merge's business, so nothing here has to be
//! right: not the clocks, and not what the refs say.

mod keeper;
mod of_drive;
mod refs;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use waypost_core::Timestamp;
use waypost_core::text::one_line;
use waypost_git::Oid;

pub(crate) use of_drive::Claims;
pub(crate) use refs::ClaimRefs;

const VERSION: u32 = 1;

/// How long a claim lasts whose step waits for a person. No claim lasts longer.
const WAITING: Duration = Duration::from_secs(24 * 60 * 60);

/// The message of the commit that a claim's ref points at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Claim {
    schema_version: u32,
    /// git's `user.name` in the clone that has it.
    owner: String,
    /// Tells that clone from the same person's others.
    clone: String,
    /// The step as it was written then.
    mark: String,
    renewed_at: Timestamp,
    expires_at: Timestamp,
    /// The step waits for a person in that clone.
    waiting: bool,
    /// The last commits that drives have pushed as the step's branch.
    pushed: Vec<Oid>,
}

impl Claim {
    /// What cannot be read is no claim.
    fn parse(text: &str) -> Option<Self> {
        let claim = serde_json::from_str::<Self>(text).ok();
        claim.filter(|it| it.schema_version == VERSION)
    }

    fn term(&self) -> Duration {
        self.expires_at.since(self.renewed_at)
    }

    /// One from far in the future is not, or a wrong clock could hold a step for years.
    fn is_live(&self, now: Timestamp) -> bool {
        self.term() <= WAITING && now < self.expires_at && self.renewed_at.since(now) < self.term()
    }
}

/// A claim that has not expired, as people and scripts are told.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Holder {
    /// git's `user.name` in the clone that has the step.
    pub owner: String,
    /// That clone's id.
    pub clone: String,
    /// Whether that is this clone.
    pub here: bool,
    /// Whether the step waits for a person there.
    pub waiting: bool,
    /// When others may take the step over, unless the claim is renewed.
    pub expires_at: String,
    #[serde(skip)]
    mark: String,
}

/// By the ids of their steps.
pub(crate) type Holders = BTreeMap<String, Holder>;

impl Holder {
    /// `own` is this clone's id.
    fn of(claim: &Claim, own: Option<&str>, now: Timestamp) -> Option<Self> {
        claim.is_live(now).then(|| Self {
            owner: one_line(&claim.owner, 60),
            clone: one_line(&claim.clone, 20),
            here: own == Some(&claim.clone),
            waiting: claim.waiting,
            expires_at: claim.expires_at.to_string(),
            mark: claim.mark.clone(),
        })
    }

    /// Whether this clone must leave the step alone, which has `mark` here. What waits for a person
    /// is free once it has been rewritten.
    pub(crate) fn bars(&self, mark: &str) -> bool {
        !self.here && (!self.waiting || self.mark == mark)
    }

    /// A sentence without its full stop. It stays the same when the claim is renewed.
    pub fn sentence(&self) -> String {
        let Self { owner, clone, .. } = self;
        match self.waiting {
            true => format!("it waits for a person in {owner}'s clone {clone}"),
            false => format!("{owner}'s drive in clone {clone} has it"),
        }
    }
}

#[cfg(test)]
mod tests;
