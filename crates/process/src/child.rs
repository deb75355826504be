//! One running child, watched from the calling thread: `poll` needs no thread per pipe.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use waypost_core::Cancel;

use crate::{Ending, Job, Stream};

/// How long a process has between SIGTERM and SIGKILL.
pub(crate) const GRACE: Duration = Duration::from_secs(2);
/// The longest wait before the cancel handle and the clock are looked at again.
const TICK: Duration = Duration::from_millis(25);
/// How many reads empty a pipe. More can only come from a process that left the group.
const LAST_READS: usize = 64;

type Sink<'a> = dyn FnMut(Stream, &[u8]) -> io::Result<()> + 'a;

pub(crate) struct Running<'job> {
    child: Child,
    /// The pipe to the child, until all of the rest of its input is written.
    input: Option<(PipeWriter, &'job [u8])>,
    outputs: Vec<(Stream, PipeReader)>,
}

impl<'job> Running<'job> {
    pub(crate) fn start(mut command: Command, job: &'job Job) -> io::Result<Self> {
        let (stdin, feed) = io::pipe()?;
        rustix::io::ioctl_fionbio(&feed, true)?;
        let (out, stdout) = io::pipe()?;
        let mut outputs = vec![(Stream::Out, out)];
        let stderr = if job.merged {
            stdout.try_clone()?
        } else {
            let (err, stderr) = io::pipe()?;
            outputs.push((Stream::Err, err));
            stderr
        };
        command
            .stdin(stdin)
            .stdout(stdout)
            .stderr(stderr)
            .process_group(0);
        let mut running = Self {
            child: command.spawn()?,
            input: Some((feed, &job.input)),
            outputs,
        };
        running.feed();
        Ok(running)
    }

    pub(crate) fn watch(
        mut self,
        job: &Job,
        cancel: &Cancel,
        sink: &mut Sink,
    ) -> io::Result<Ending> {
        let ending = self.wait(job, cancel, sink);
        self.end_group(sink);
        for _ in 0..LAST_READS {
            if !self.pump(Duration::ZERO, sink)? {
                break;
            }
        }
        ending
    }

    fn wait(&mut self, job: &Job, cancel: &Cancel, sink: &mut Sink) -> io::Result<Ending> {
        let started = Instant::now();
        let mut heard = started;
        loop {
            // A child that has closed its pipes is most likely microseconds from its exit.
            let patience = if self.outputs.is_empty() {
                (heard.elapsed() / 4).clamp(Duration::from_micros(20), TICK)
            } else {
                TICK
            };
            if self.pump(patience, sink)? {
                heard = Instant::now();
            }
            if let Some(status) = self.child.try_wait()? {
                let by_signal = || 128 + status.signal().unwrap_or(0);
                return Ok(Ending::Exited(status.code().unwrap_or_else(by_signal)));
            } else if cancel.is_requested() {
                return Ok(Ending::Cancelled);
            } else if job.timeout.is_some_and(|limit| started.elapsed() > limit) {
                return Ok(Ending::TimedOut);
            } else if job.idle.is_some_and(|limit| heard.elapsed() > limit) {
                return Ok(Ending::Silent);
            }
        }
    }

    /// Moves what is ready within `patience`, and says whether an output had news.
    fn pump(&mut self, patience: Duration, sink: &mut Sink) -> io::Result<bool> {
        let readers = self
            .outputs
            .iter()
            .map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN));
        let writer = self
            .input
            .iter()
            .map(|(pipe, _)| PollFd::new(pipe, PollFlags::OUT));
        let mut pipes: Vec<_> = readers.chain(writer).collect();
        match poll(&mut pipes, Timespec::try_from(patience).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let ready: Vec<_> = pipes
            .iter()
            .map(|pipe| !pipe.revents().is_empty())
            .collect();
        let mut news = false;
        let mut buffer = [0; 1 << 16];
        for index in (0..self.outputs.len()).rev().filter(|&index| ready[index]) {
            let (stream, pipe) = &mut self.outputs[index];
            match pipe.read(&mut buffer)? {
                0 => drop(self.outputs.remove(index)),
                length => sink(*stream, &buffer[..length])?,
            }
            news = true;
        }
        self.feed();
        Ok(news)
    }

    fn feed(&mut self) {
        let Some((pipe, rest)) = &mut self.input else {
            return;
        };
        match pipe.write(rest) {
            Ok(written) if written < rest.len() => *rest = &rest[written..],
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            // All is written, or the child does not care to read it.
            _ => self.input = None,
        }
    }

    fn end_group(&mut self, sink: &mut Sink) {
        let group = Pid::from_child(&self.child);
        if kill_process_group(group, Signal::TERM).is_ok() {
            let asked = Instant::now();
            while asked.elapsed() < GRACE && test_kill_process_group(group).is_ok() {
                // Reaping, since a zombie counts as a member; reading, since a member may be
                // stuck on a full pipe. Neither can change how this ends.
                let _ = self.child.try_wait();
                let _ = self.pump(Duration::from_millis(2), sink);
            }
            let _ = kill_process_group(group, Signal::KILL);
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
