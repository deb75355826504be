//! A child that the caller talks to for long, over pipes of its own.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::child::GRACE;

/// How much of the end of its standard error is kept.
const LAST_WORDS_BYTES: usize = 4096;

/// Dropping it ends the child's whole group.
#[derive(Debug)]
pub struct Piped {
    child: Child,
    said: Arc<Mutex<VecDeque<u8>>>,
    listener: JoinHandle<()>,
}

impl Piped {
    /// The child, and the pipes from its standard output and to its standard input.
    pub(crate) fn start(mut command: Command) -> io::Result<(Self, (OwnedFd, OwnedFd))> {
        let ((stdin, to_child), (from_child, stdout)) = (io::pipe()?, io::pipe()?);
        let ((mut complaints, stderr), said) = (io::pipe()?, Arc::<Mutex<VecDeque<u8>>>::default());
        let heard = Arc::clone(&said);
        let listener = thread::Builder::new().spawn(move || {
            let mut buffer = [0; LAST_WORDS_BYTES];
            while let Ok(length @ 1..) = complaints.read(&mut buffer) {
                let mut heard = heard.lock().unwrap_or_else(PoisonError::into_inner);
                heard.extend(&buffer[..length]);
                let excess = heard.len().saturating_sub(LAST_WORDS_BYTES);
                heard.drain(..excess);
            }
        })?;
        command.stdin(stdin).stdout(stdout).stderr(stderr);
        let child = command.process_group(0).spawn()?;
        let piped = Self {
            child,
            said,
            listener,
        };
        Ok((piped, (from_child.into(), to_child.into())))
    }

    /// Waits up to `patience` for the child to end by itself.
    pub fn wait(&mut self, patience: Duration) {
        wait_until(patience, || !matches!(self.child.try_wait(), Ok(None)));
    }

    /// The end of its standard error.
    pub fn last_words(&self) -> String {
        // A process that it left behind may hold the pipe for ever.
        wait_until(Duration::from_millis(100), || self.listener.is_finished());
        let mut said = self.said.lock().unwrap_or_else(PoisonError::into_inner);
        String::from_utf8_lossy(said.make_contiguous()).into_owned()
    }
}

impl Drop for Piped {
    fn drop(&mut self) {
        let group = Pid::from_child(&self.child);
        if kill_process_group(group, Signal::TERM).is_ok() {
            self.wait(GRACE);
            // It may have ended meanwhile.
            let _ = kill_process_group(group, Signal::KILL);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn wait_until(patience: Duration, mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() && started.elapsed() < patience {
        let pause = started.elapsed() / 4;
        thread::sleep(pause.clamp(Duration::from_micros(200), Duration::from_millis(25)));
    }
}
