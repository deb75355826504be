//! How close a plan on eight ssh hosts comes to the time that its agents and suites need.

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;

use super::Cluster;
use super::lab::Lab;
use super::project::Project;
use super::ssh::Hosts;

const HOSTS: u32 = 8;
const STEPS: u32 = 32;
const SECONDS: u32 = 4;
const TARGET: f64 = 1.5;

pub fn measure(lab: &Lab, slots: u32) -> Result<()> {
    let (hosts, count) = (Hosts::start(lab, HOSTS, slots)?, lab.shared("suites"));
    let agent =
        format!(r#"sleep {SECONDS}; echo "$(hostname) $WAYPOST_ATTEMPT" > "$WAYPOST_GOAL.txt""#);
    let settings = json!({
        "workers": hosts.workers(),
        "implementer": { "command": ["sh", "-c", agent] },
        "verify": [format!("echo >> {count}; sleep {SECONDS}")],
    });
    let project = Project::new(lab, "speed", STEPS, settings)?;
    let started = Instant::now();
    let mut drive = project.start()?;
    drive.wait()?;
    let took = started.elapsed().as_secs_f64();
    let used = BTreeSet::from_iter(project.finish(drive)?).len();
    let suites = fs_err::read_to_string(count)?.lines().count();

    let all_slots = HOSTS * slots;
    let ideal = (2 * STEPS).div_ceil(all_slots) * SECONDS;
    let ratio = took / f64::from(ideal);
    println!(
        "{STEPS} steps took {took:.1} s. Agents ran on {used} of {HOSTS} hosts, and the suite ran {suites} times.\n\
         The ideal is {ideal} s: {STEPS} turns and {STEPS} suites of {SECONDS} s each, on {all_slots} slots that are never idle.\n\
         It allows nothing for a check of the base, a second suite for a step, ssh or git.\n\
         The ratio is {ratio:.2}, and the target at most {TARGET}."
    );
    ensure!(ratio <= TARGET, "the target is missed");
    Ok(())
}
