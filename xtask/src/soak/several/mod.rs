//! Three drives on one remote. A [`Team`] is the remote, the clones and the workers of one plan,
//! and a [`Fault`] is what can be done to it.

mod fault;
mod hosts;
mod team;
mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use camino::Utf8Path;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use fault::Fault;
use team::Team;

const STEPS: usize = 12;
/// The longest time between two faults.
const PAUSE: Duration = Duration::from_secs(3);
/// After this many faults a plan is left alone, so that many plans come to their end.
const FAULTS_IN_A_PLAN: u32 = 40;
/// A plan that has not ended this long after its last fault is stuck.
const PATIENCE: Duration = Duration::from_secs(300);

pub(super) fn run(binary: &Utf8Path, faults: u32, mut rng: ChaCha8Rng) -> Result<()> {
    let (mut made, mut plans) = (BTreeMap::<Fault, u32>::new(), 0);
    while let left @ 1.. = faults - made.values().sum::<u32>() {
        let scratch = camino_tempfile::tempdir()?;
        let outcome = Team::start(scratch.path(), binary, plans).and_then(|mut team| {
            drive_to_the_end(&mut team, left.min(FAULTS_IN_A_PLAN), &mut rng, &mut made)?;
            team.hosts.await_idle()?;
            verdict::inspect(&team)
        });
        plans += 1;
        if outcome.is_err() {
            let kept = scratch.keep();
            return outcome.with_context(|| {
                format!("in plan {plans}; the clones and their logs are in {kept}")
            });
        }
        println!(
            "plan {plans} is whole after {} faults in all",
            made.values().sum::<u32>()
        );
    }
    for fault in BTreeSet::from_iter(Fault::MIX) {
        println!("{:4} {}", made.get(fault).unwrap_or(&0), fault.words());
    }
    println!(
        "{faults} faults in {plans} plans of {STEPS} steps: each step landed once, and no record, edit or attempt was lost"
    );
    Ok(())
}

fn drive_to_the_end(
    team: &mut Team,
    mut faults: u32,
    rng: &mut ChaCha8Rng,
    made: &mut BTreeMap<Fault, u32>,
) -> Result<()> {
    let mut due = Instant::now();
    while !team.tend()? {
        if faults > 0 && Instant::now() >= due {
            if let Some(fault) = Fault::make_one(team, rng)? {
                *made.entry(fault).or_default() += 1;
                faults -= 1;
            }
            if rng.random_bool(0.15) {
                team.push_an_edit()?;
            }
            due = Instant::now() + PAUSE.mul_f64(rng.random());
        }
        ensure!(due.elapsed() < PATIENCE, "the drives are stuck");
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
