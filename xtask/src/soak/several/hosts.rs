//! The hosts that all drives share. Their workers are real, and `ssh` is a stand-in.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand::seq::IteratorRandom;
use serde_json::{Value, json};
use xshell::Shell;

use crate::process::{Process, signal};
use crate::soak::kill_children;

const SILENCE_SECONDS: u64 = 4;
/// How long workers may outlive their drives.
const ENDING: Duration = Duration::from_secs(60);

/// The script's process group is the connection. As on another machine, the worker is outside it,
/// and has none of the drive's environment.
const SSH: &str = r#"#!/bin/sh
home=${0%/*}/$5
mkdir -p "$home" && cd "$home" || exit
cat | setsid env -i PATH="$PATH" HOME="$home" sh -c "exec $6" | { cat; kill 0; }
"#;

pub(super) struct Hosts {
    /// Has `ssh`, and the home of each host.
    pub(super) folder: Utf8PathBuf,
    /// The connections that are held still, and until when.
    held: Vec<(Process, Instant)>,
}

impl Hosts {
    pub(super) fn new(scratch: &Utf8Path) -> Result<Self> {
        let folder = scratch.join("hosts");
        Shell::new()?.write_file(folder.join("ssh"), SSH)?;
        fs_err::set_permissions(folder.join("ssh"), PermissionsExt::from_mode(0o755))?;
        let held = Vec::new();
        Ok(Self { folder, held })
    }

    /// The `workers` setting that sends them what `run` names.
    pub(super) fn settings(binary: &Utf8Path, run: &[&str]) -> Value {
        json!({
            "engine": "ssh",
            "hosts": ["build1", "build2", "build3"],
            "command": [binary, "worker", "--folder", "~/warm"],
            "run": run,
            "slots": 2,
            "silenceSeconds": SILENCE_SECONDS,
        })
    }

    /// Says whether a worker was running.
    pub(super) fn kill_one(&self, children_too: bool, rng: &mut ChaCha8Rng) -> Result<bool> {
        let Some(worker) = self.workers()?.into_iter().choose(rng) else {
            return Ok(false);
        };
        if children_too {
            kill_children(&Shell::new()?, worker.id)?;
        }
        Ok(signal("KILL", worker.id).is_ok())
    }

    /// Lets no byte pass between a worker and its drive, and tells neither. Says whether there was one.
    pub(super) fn cut_one_off(&mut self, rng: &mut ChaCha8Rng) -> Result<bool> {
        let ssh = self.folder.join("ssh");
        let is_ssh = |it: &Process| it.words.get(1).is_some_and(|word| *word == ssh);
        let mut open = Process::all()?;
        // The script's subshells have its words too.
        open.retain(|it| is_ssh(it) && !it.parent().is_some_and(|parent| is_ssh(&parent)));
        open.retain(|it| self.held.iter().all(|(held, _)| held != it));
        let chosen = open.into_iter().choose(rng);
        let Some(connection) = chosen.filter(|it| signal_group("STOP", it)) else {
            return Ok(false);
        };
        // Two thirds of them last until the worker is given up.
        let length = Duration::from_secs(SILENCE_SECONDS).mul_f64(rng.random_range(0.0..3.0));
        self.held.push((connection, Instant::now() + length));
        Ok(true)
    }

    /// Mends the connections whose time is up.
    pub(super) fn tend(&mut self) {
        let now = Instant::now();
        for (connection, _) in self.held.extract_if(.., |(_, until)| *until <= now) {
            signal_group("CONT", &connection);
        }
    }

    /// Sees that every worker ends by itself, now that the drives are gone.
    pub(super) fn await_idle(&self) -> Result<()> {
        let started = Instant::now();
        while let left @ [_, ..] = &self.workers()?[..] {
            ensure!(started.elapsed() < ENDING, "workers are left: {left:?}");
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }

    fn workers(&self) -> Result<Vec<Process>> {
        let is_here = |word: &String| Utf8Path::new(word).starts_with(&self.folder);
        let is_ours = |it: &Process| matches!(&it.words[..], [_, verb, _, folder] if verb == "worker" && is_here(folder));
        let mut workers = Process::all()?;
        // A child has its parent's words until it starts its own program.
        workers.retain(|it| is_ours(it) && !it.parent().is_some_and(|parent| is_ours(&parent)));
        Ok(workers)
    }
}

/// Says whether `leader` was still there.
fn signal_group(name: &str, leader: &Process) -> bool {
    Process::with_id(leader.id).as_ref() == Some(leader)
        && signal(name, format_args!("-{}", leader.id)).is_ok()
}
