//! How close a plan on eight ssh hosts comes to the time that its agents and suites need.

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;

use super::Cluster;
use super::lab::Lab;
use super::project::{DRIVER, Project};
use super::ssh::Hosts;

const HOSTS: u32 = 8;
const STEPS: u32 = 32;
const SECONDS: u32 = 4;
const TARGET: f64 = 1.5;

/// As the manual advises. Here one machine's two cores do both sides of every handshake.
const SHARED: &str = "ControlMaster auto\nControlPath ~/.ssh/%n\nControlPersist 1m\n";

pub fn measure(lab: &Lab, slots: u32) -> Result<()> {
    let hosts = Hosts::start(lab, HOSTS, slots)?;
    let all_slots = HOSTS * slots;
    let ideal = (2 * STEPS).div_ceil(all_slots) * SECONDS;
    println!(
        "The ideal is {ideal} s: {STEPS} turns and {STEPS} suites of {SECONDS} s each, on {all_slots} slots that are never idle.\n\
         It allows nothing for a check of the base, the audit, ssh or git. The target is {TARGET} times that."
    );
    let by_default = drive(lab, &hosts, "new-connections", ideal)?;
    let driver = lab.machine(DRIVER)?;
    let settings = fs_err::read_to_string(driver.files.join(".ssh/config"))?;
    driver.write(".ssh/config", settings + SHARED)?;
    let shared = drive(lab, &hosts, "shared-connections", ideal)?;
    ensure!(by_default.max(shared) <= TARGET, "the target is missed");
    Ok(())
}

/// Gives the time of a drive, as a multiple of the `ideal` seconds.
fn drive(lab: &Lab, hosts: &Hosts, name: &str, ideal: u32) -> Result<f64> {
    let count = lab.shared(&format!("{name}.suites"));
    let agent =
        format!(r#"sleep {SECONDS}; echo "$(hostname) $WAYPOST_ATTEMPT" > "$WAYPOST_GOAL.txt""#);
    let settings = json!({
        "workers": hosts.workers(),
        "implementer": { "command": ["sh", "-c", agent] },
        "verify": [format!("echo >> {count}; sleep {SECONDS}")],
    });
    let project = Project::new(lab, name, STEPS, settings)?;
    let started = Instant::now();
    let mut drive = project.start()?;
    drive.wait()?;
    let took = started.elapsed().as_secs_f64();
    let used = BTreeSet::from_iter(project.finish(drive)?).len();
    let suites = fs_err::read_to_string(count)?.lines().count();
    let ratio = took / f64::from(ideal);
    println!(
        "{name}: {took:.1} s, a ratio of {ratio:.2}. Agents ran on {used} of {HOSTS} hosts, and the suite ran {suites} times."
    );
    Ok(ratio)
}
