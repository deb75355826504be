//! Which claims a running drive should have, by how its steps stand.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use waypost_foreman::config::Goal;
use waypost_foreman::steering::Claimed;
use waypost_foreman::{GoalStatus, Result, Standing};
use waypost_git::Oid;

use super::keeper::{Claimant, Keeper};
use super::{ClaimRefs, Holders};
use crate::{Drive, steps};

/// With no remote to share, every step is this drive's.
#[derive(Debug, Default)]
pub(crate) struct Claims(Option<Keeper>);

impl Claims {
    /// Gives the clone an id, if it needs one. `base` is the branch that steps land on.
    pub(crate) fn start(drive: &mut Drive, base: Option<&str>) -> Result<Self> {
        let Some((refs, base)) = ClaimRefs::of(drive).zip(base) else {
            return Ok(Self(None));
        };
        // Runners of one kind have the same paths and names, so it is random.
        let new_id = || format!("{:08x}", RandomState::new().hash_one(base) >> 32);
        let control = &drive.foreman.assignment().settings.version_control;
        let me = Claimant {
            owner: waypost_git::user_name(&drive.location.root, &drive.launcher)?
                .unwrap_or("someone".to_owned()),
            clone: drive.clone.get_or_insert_with(new_id).clone(),
            term: Duration::from_secs(control.claim_seconds.get().into()),
            clock: drive.clock,
        };
        Ok(Self(Some(Keeper::start(refs, me, base))))
    }

    pub(crate) fn take(&self, goal: &Goal, head: Option<&Oid>) -> Claimed {
        match (&self.0, &goal.mark) {
            (Some(keeper), Some(mark)) => keeper.take(goal.id.as_str(), mark, head),
            _ => Claimed::Kept(Vec::new()),
        }
    }

    /// For a goal that has come to rest.
    pub(crate) fn follow(&self, drive: &Drive, goal: &Standing) {
        let (Some(keeper), id) = (&self.0, goal.id.as_str()) else {
            return;
        };
        let needs_person = goal.status == GoalStatus::Failed
            || goal.waiting && goal.next.as_ref() != Some(&drive.foreman.assignment().run_command);
        if is_over(goal) {
            keeper.release(|step| step == id);
        } else if needs_person {
            keeper.hold_for_person(id);
        } else if matches!(goal.status, GoalStatus::Blocked | GoalStatus::Pending) {
            // What is out of order here, such as an agent, may work in another clone.
            keeper.let_expire(id);
        }
    }

    /// For when all `goals` are at rest. It also clears up after drives that were killed.
    pub(crate) fn settle(&self, drive: &Drive, goals: &[Standing]) {
        let Some(keeper) = &self.0 else { return };
        let (over, open): (Vec<_>, Vec<_>) = goals.iter().partition(|it| is_over(it));
        let steps = drive.plan.plan.steps().iter().filter(|it| it.is_open());
        let mut wanted = HashSet::<_>::from_iter(steps.map(|it| it.id.as_str()));
        // A done step stays claimed while it is under repair.
        wanted.extend(
            open.iter()
                .filter(|it| it.reopened)
                .map(|it| it.id.as_str()),
        );
        for goal in over {
            wanted.remove(goal.id.as_str());
        }
        keeper.release(|step| !wanted.contains(step));
        open.iter().for_each(|goal| self.follow(drive, goal));
    }

    /// Brings `holders` up to date. Says whether that changes what this drive may do, and what the
    /// user should know.
    pub(crate) fn update(&self, holders: &mut Holders) -> (bool, Vec<String>) {
        let Some(keeper) = &self.0 else {
            return (false, Vec::new());
        };
        let before = std::mem::replace(holders, keeper.holders());
        let (old, new) = (of_others(&before), of_others(holders));
        let lost = new
            .iter()
            .filter(|it| before.get(it.0).is_some_and(|old| old.here));
        let lost = lost.map(|(step, sentence, _)| {
            format!("The claim on {step} has expired, and {sentence}. The work here is kept.")
        });
        (old != new, lost.chain(keeper.take_notice()).collect())
    }

    pub(crate) fn has_base_moved(&self) -> bool {
        self.0.as_ref().is_some_and(Keeper::has_base_moved)
    }

    /// The same, and from here on it has not.
    pub(crate) fn take_base_move(&self) -> bool {
        self.0.as_ref().is_some_and(Keeper::take_base_move)
    }
}

fn is_over(goal: &Standing) -> bool {
    goal.status == GoalStatus::Passed || goal.reason.as_deref() == Some(steps::UNDONE)
}

/// All of other drives' claims that a renewal does not change.
fn of_others(holders: &Holders) -> Vec<(&String, String, &String)> {
    let others = holders.iter().filter(|(_, it)| !it.here);
    others
        .map(|(step, it)| (step, it.sentence(), &it.mark))
        .collect()
}
