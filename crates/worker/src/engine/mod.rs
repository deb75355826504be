//! What gets a worker's process started. All else is the same for every engine.

mod cluster;
mod command;
mod kubernetes;
mod nomad;
mod ssh;

use std::time::Instant;

use camino::Utf8Path;
use waypost_core::text::one_line;
use waypost_process::{Job, Launcher};

pub(crate) use command::Command;
pub(crate) use kubernetes::Kubernetes;
pub(crate) use nomad::Nomad;
pub(crate) use ssh::Ssh;

pub(crate) trait Engine: Send + Sync {
    /// Where jobs can be sent, in words for people too.
    fn hosts(&self) -> Vec<String>;

    /// Whether each host is one machine. If not, the engine chooses the machine of each worker.
    fn has_machines_as_hosts(&self) -> bool {
        false
    }

    /// Gets a place for one worker on `host`.
    fn place(&self, host: &str, caller: &Caller<'_>) -> Result<Placed, String>;

    /// Removes what an earlier, killed drive of the same owner has left in the cluster.
    fn clear_up(&self, _caller: &Caller<'_>) -> Result<(), String> {
        Ok(())
    }
}

/// The fuzzer's way in: reads `text` as what the client of each cluster prints.
#[cfg(fuzzing)]
#[doc(hidden)]
pub fn read_cluster_answers(text: &str) {
    kubernetes::read_answers(text);
    nomad::read_answers(text);
}

/// The commands of one worker, each a program and its arguments.
pub(crate) struct Placed {
    /// Its standard input and output are the worker's.
    pub(crate) connect: Vec<String>,
    /// Run when the job has ended, in whatever way.
    pub(crate) remove: Option<Vec<String>>,
}

/// Who asks an engine, and until when.
pub(crate) struct Caller<'a> {
    pub(crate) launcher: Launcher,
    /// Where commands run.
    pub(crate) root: &'a Utf8Path,
    /// Stands for this machine, checkout and project. It has only hex digits.
    pub(crate) owner: &'a str,
    pub(crate) deadline: Instant,
    /// Hears why a worker is slow to start.
    pub(crate) delay: &'a dyn Fn(String),
}

impl Caller<'_> {
    /// Runs a cluster's client, and gives its standard output.
    pub(crate) fn run(&self, argv: &[String], input: &str) -> Result<String, String> {
        let job = Job::new(argv, self.root)
            .input(input)
            .timeout(self.deadline.saturating_duration_since(Instant::now()));
        let ran = self.launcher.capture(&job).map_err(|it| it.to_string())?;
        match ran.ending.is_success() {
            true => Ok(String::from_utf8_lossy(&ran.stdout).into_owned()),
            false => Err(format!(
                "`{}` {}: {}",
                argv[..argv.len().min(2)].join(" "),
                ran.ending,
                one_line(&String::from_utf8_lossy(&ran.stderr), 300)
            )),
        }
    }
}
