//! One running child, watched from the calling thread: `poll` needs no thread per pipe.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use waypost_core::Cancel;

use crate::confine::Confinement;
use crate::{Control, Ending, Job, Stream};

/// How long a process has between SIGTERM and SIGKILL.
pub(crate) const GRACE: Duration = Duration::from_secs(2);
/// The longest wait before the cancel handle and the clock are looked at again.
const TICK: Duration = Duration::from_millis(25);
/// How many reads empty a pipe. More can only come from a process that left the group.
const LAST_READS: usize = 64;

type Sink<'a> = dyn FnMut(Stream, &[u8], &mut Control<'_>) -> io::Result<()> + 'a;

pub(crate) struct Running<'job> {
    child: Child,
    control: Control<'job>,
    outputs: Vec<(Stream, PipeReader)>,
}

impl<'job> Running<'job> {
    pub(crate) fn start(
        mut command: Command,
        job: &'job Job,
        confinement: Option<&Confinement>,
    ) -> io::Result<Self> {
        let (stdin, mut feed) = io::pipe()?;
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
        let child = match confinement {
            Some(confinement) => confinement.spawn(command, &mut feed)?,
            None => command.spawn()?,
        };
        let mut running = Self {
            child,
            control: Control::new(feed, &job.input, job.keeps_input_open),
            outputs,
        };
        running.control.feed();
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
            } else if [job.idle, self.control.patience]
                .into_iter()
                .flatten()
                .any(|limit| heard.elapsed() > limit)
            {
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
            .control
            .waiting_pipe()
            .map(|pipe| PollFd::new(pipe, PollFlags::OUT));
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
        let mut closed = Vec::new();
        // Standard output first: a complaint mostly follows what it is about.
        let outputs = self.outputs.iter_mut().zip(ready);
        for ((stream, pipe), _) in outputs.filter(|(_, is_ready)| *is_ready) {
            match pipe.read(&mut buffer)? {
                0 => closed.push(*stream),
                length => sink(*stream, &buffer[..length], &mut self.control)?,
            }
            news = true;
        }
        self.outputs.retain(|(stream, _)| !closed.contains(stream));
        self.control.feed();
        Ok(news)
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
