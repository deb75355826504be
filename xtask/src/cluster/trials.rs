//! What must hold on every engine.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Cluster;
use super::lab::{Lab, eventually};
use super::project::Project;
use crate::process::{Process, signal};

#[derive(Clone, Copy)]
pub struct Trials<'a> {
    pub lab: &'a Lab,
    engine: &'a str,
    only: &'a str,
}

impl<'a> Trials<'a> {
    pub fn new(lab: &'a Lab, engine: &'a str, only: &'a str) -> Self {
        Self { lab, engine, only }
    }

    /// Runs one trial, which must leave no worker and no job behind.
    pub fn run(
        self,
        cluster: &dyn Cluster,
        name: &str,
        trial: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        if !name.contains(self.only) {
            return Ok(());
        }
        let (title, started) = (format!("{}: {name}", self.engine), Instant::now());
        let outcome = trial().and_then(|()| {
            let jobs = cluster.jobs()?;
            ensure!(jobs.is_empty(), "jobs are left in the cluster: {jobs:?}");
            workers_end()
        });
        outcome.with_context(|| format!("{title}: FAILED"))?;
        println!("{title}: ok, {:.0?}", started.elapsed());
        Ok(())
    }

    pub fn project(self, cluster: &dyn Cluster, name: &str, steps: u32) -> Result<Project<'a>> {
        let settings = json!({ "workers": cluster.workers() });
        Project::new(self.lab, name, steps, settings)
    }

    pub fn of_every_engine(self, cluster: &dyn Cluster) -> Result<()> {
        self.run(cluster, "doctor passes", || {
            let (is_well, printed) = self.doctor("doctor", cluster.workers())?;
            let is_named = printed.contains(cluster.machine_prefix());
            ensure!(is_well && is_named, "{printed}");
            Ok(())
        })?;
        self.run(cluster, "a plan lands, and receipts name machines", || {
            let project = self.project(cluster, "lands", 3)?;
            let is_theirs = |machine: &String| machine.starts_with(cluster.machine_prefix());
            let worked_on = project.finish(project.start()?)?;
            ensure!(
                worked_on.iter().all(is_theirs),
                "agents ran on {worked_on:?}"
            );
            let named = project.machines_in_receipts()?;
            ensure!(
                named.len() >= 3 && named.iter().all(|it| it.as_ref().is_some_and(is_theirs)),
                "the receipts name {named:?}"
            );
            Ok(())
        })?;
        self.run(cluster, "a killed worker costs no attempt", || {
            let project = self.project(cluster, "killed-worker", 1)?;
            let (drive, worker) = project.start_held()?;
            signal("KILL", worker.id)?;
            project.release()?;
            project.finish(drive).map(drop)
        })?;
        self.run(cluster, "Ctrl-C ends the remote job", || {
            let project = self.project(cluster, "interrupted", 1)?;
            let (mut drive, _) = project.start_held()?;
            signal("INT", drive.id())?;
            eventually(|| drive.try_wait()?.context("the drive does not end")).map(drop)
        })?;
        self.run(cluster, "the next drive follows a killed one", || {
            let project = self.killed_drive(cluster, "killed-drive")?;
            project.finish(project.start()?).map(drop)
        })
    }

    /// For an engine whose scheduler keeps a list of jobs.
    pub fn of_a_scheduler(self, cluster: &dyn Cluster) -> Result<()> {
        self.run(cluster, "a drive removes only its own jobs", || {
            let theirs = self.killed_drive(cluster, "theirs")?;
            let their_jobs = cluster.jobs()?;
            ensure!(!their_jobs.is_empty(), "the killed drive left no job");
            let ours = self.killed_drive(cluster, "ours")?;
            ours.finish(ours.start()?)?;
            let left = cluster.jobs()?;
            ensure!(left == their_jobs, "{left:?} is left, not {their_jobs:?}");
            theirs.finish(theirs.start()?).map(drop)
        })
    }

    /// Sees that `doctor` fails with these `workers`, and gives `reason`.
    pub fn refusal(
        self,
        cluster: &dyn Cluster,
        what: &str,
        workers: Value,
        reason: &str,
    ) -> Result<()> {
        self.run(cluster, &format!("doctor explains {what}"), || {
            let (is_well, printed) = self.doctor(&what.replace(' ', "-"), workers)?;
            let unwrapped = printed.split_whitespace().collect::<Vec<_>>().join(" ");
            ensure!(!is_well && unwrapped.contains(reason), "{printed}");
            Ok(())
        })
    }

    fn doctor(self, name: &str, workers: Value) -> Result<(bool, String)> {
        let project = Project::new(self.lab, name, 1, json!({ "workers": workers }))?;
        let output = project.waypost(&["foreman", "doctor"]).output()?;
        let printed = String::from_utf8([output.stdout, output.stderr].concat())?;
        fs_err::write(self.lab.log(name), &printed)?;
        Ok((output.status.success(), printed))
    }

    /// A project whose drive was killed in a turn, after which its worker ended by itself.
    fn killed_drive(self, cluster: &dyn Cluster, name: &str) -> Result<Project<'a>> {
        let project = self.project(cluster, name, 1)?;
        let (mut drive, _) = project.start_held()?;
        drive.kill()?;
        drive.wait()?;
        workers_end()?;
        project.release()?;
        Ok(project)
    }
}

/// Waits until no worker is left, and no agent.
fn workers_end() -> Result<()> {
    eventually(|| {
        let mut left = Process::all()?;
        left.retain(|it| it.is_worker() || it.words.iter().any(|word| word.ends_with(".brake")));
        ensure!(left.is_empty(), "still running: {left:?}");
        Ok(())
    })
}
