//! What goes wrong.

use std::time::{Duration, Instant};

use anyhow::Result;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::team::{CLAIM_SECONDS, Team};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    KilledDrive,
    FrozenDrive,
    CutOffDrive,
    RemoteDown,
    LostAnswer,
    KilledWorker,
    CutOffWorker,
}

impl Fault {
    /// Each is as likely as it is frequent here.
    pub(super) const MIX: &[Self] = &[
        Self::KilledDrive,
        Self::KilledDrive,
        Self::KilledDrive,
        Self::FrozenDrive,
        Self::FrozenDrive,
        Self::CutOffDrive,
        Self::CutOffDrive,
        Self::RemoteDown,
        Self::LostAnswer,
        Self::KilledWorker,
        Self::KilledWorker,
        Self::KilledWorker,
        Self::KilledWorker,
        Self::CutOffWorker,
        Self::CutOffWorker,
        Self::CutOffWorker,
        Self::CutOffWorker,
    ];

    pub(super) fn words(self) -> &'static str {
        match self {
            Self::KilledDrive => "killed drives",
            Self::FrozenDrive => "drives held still for a while",
            Self::CutOffDrive => "drives cut off from the remote",
            Self::RemoteDown => "times that the remote was down for all",
            Self::LostAnswer => "pushes that were taken and not answered",
            Self::KilledWorker => "killed workers",
            Self::CutOffWorker => "workers cut off in silence",
        }
    }

    /// `None` if the one that was picked had nothing to hit.
    pub(super) fn make_one(team: &mut Team, rng: &mut ChaCha8Rng) -> Result<Option<Self>> {
        let fault = Self::MIX[rng.random_range(..Self::MIX.len())];
        // A third of them last longer than a claim.
        let until =
            Instant::now() + Duration::from_secs(CLAIM_SECONDS).mul_f64(rng.random_range(0.0..1.5));
        let at = rng.random_range(..team.members.len());
        let member = &mut team.members[at];
        let has_hit = match fault {
            Self::KilledDrive => member.kill(rng.random_bool(0.5), until)?,
            Self::FrozenDrive => member.freeze(until)?,
            Self::CutOffDrive => member.cut_off(until)?,
            Self::RemoteDown => {
                let hits = team.members.iter_mut().map(|it| it.cut_off(until));
                hits.collect::<Result<Vec<_>>>()?.contains(&true)
            }
            Self::LostAnswer => team.lose_an_answer(),
            Self::KilledWorker => team.hosts.kill_one(rng.random_bool(0.5), rng)?,
            Self::CutOffWorker => team.hosts.cut_one_off(rng)?,
        };
        Ok(has_hit.then_some(fault))
    }
}
