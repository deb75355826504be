//! The connection between a drive and one worker. It is the same at both ends: one thread reads, one
//! writes, and each end sends a beat while it has nothing to say.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TrySendError};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use serde::Serialize;
use serde::de::DeserializeOwned;
use waypost_core::Cancel;
use waypost_core::limits::WORKER_MESSAGE_BYTES;

use crate::frame::Frame;
use crate::greeting::{Side, machine_name};

/// How soon a request to stop is heard.
const TICK: Duration = Duration::from_millis(100);
const BEATS_IN_A_SILENCE: u32 = 5;
/// How many frames may wait in each direction.
const QUEUE: usize = 8;
const PIECE_BYTES: usize = 64 * 1024;
/// How long a worker waits for a drive. A cluster starts it before the drive can connect.
pub(crate) const UNCLAIMED: Duration = Duration::from_secs(10 * 60);
/// How long a worker that was told to stop has to begin to hand back its work, and for each piece of it.
const LAST_WORDS: Duration = Duration::from_secs(10);

/// Why a job cannot go on over this link.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Broken(pub String);

impl Broken {
    /// With `why` as its words.
    pub fn because(why: impl ToString) -> Self {
        Self(why.to_string())
    }

    fn ended() -> Self {
        Self::because("the connection ended")
    }
}

impl From<io::Error> for Broken {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof | io::ErrorKind::BrokenPipe => Self::ended(),
            _ => Self::because(error),
        }
    }
}

/// One end of the connection. Dropping it ends its output.
#[derive(Debug)]
pub struct Link {
    incoming: Receiver<Frame>,
    outgoing: SyncSender<Frame>,
    writer: JoinHandle<()>,
    broken: Arc<OnceLock<Broken>>,
    /// Requested when the other end is gone, or asks for a stop.
    over: Cancel,
    /// This end's own wish to stop, and when the other was told of it.
    stop: Cancel,
    told_to_stop: OnceLock<Instant>,
    /// How long a frame may wait to be sent after that. Only a worker then has something to hand back.
    patience_after_stop: Duration,
}

impl Link {
    /// The drive's end, and the worker's machine. The worker must greet by `deadline`.
    pub(crate) fn to_worker(
        (input, output): (OwnedFd, OwnedFd),
        deadline: Instant,
        silence: Duration,
        stop: &Cancel,
    ) -> Result<(Self, String), Broken> {
        let mut output = File::from(output);
        // If it has ended already, what it printed says more.
        let _ = output.write_all(
            Side::Drive
                .greeting(&silence.as_secs().to_string())
                .as_bytes(),
        );
        let patience = deadline.saturating_duration_since(Instant::now());
        let mut input = Input::new(input, patience, stop.clone());
        let machine = Side::Worker
            .hear(&mut input)
            .map_err(|error| match error.kind() {
                io::ErrorKind::TimedOut => {
                    Broken::because("it did not start in time (`startSeconds`)")
                }
                io::ErrorKind::UnexpectedEof => Broken::because("no worker answered"),
                _ => error.into(),
            })?;
        Ok((Self::new(input, output, silence, stop.clone())?, machine))
    }

    /// The worker's end. `cancel` ends the wait for a drive.
    pub fn to_drive(input: OwnedFd, output: OwnedFd, cancel: &Cancel) -> Result<Self, Broken> {
        let mut input = Input::new(input, UNCLAIMED, cancel.clone());
        let (heard, mut output) = (Side::Drive.hear(&mut input), File::from(output));
        // Also to a drive of another version, which can then say so.
        output.write_all(Side::Worker.greeting(&machine_name()).as_bytes())?;
        let silence = heard?.parse().map_err(Broken::because)?;
        Ok(Self {
            patience_after_stop: LAST_WORDS,
            ..Self::new(input, output, Duration::from_secs(silence), cancel.clone())?
        })
    }

    fn new(
        mut input: BufReader<Input>,
        output: File,
        silence: Duration,
        stop: Cancel,
    ) -> Result<Self, Broken> {
        let waiting = input.get_mut();
        (waiting.patience, waiting.cancel) = (silence, Cancel::default());
        let ((heard, incoming), (outgoing, to_write)) =
            (mpsc::sync_channel(QUEUE), mpsc::sync_channel(QUEUE));
        let (broken, over) = (Arc::new(OnceLock::new()), Cancel::default());
        let (why, is_over) = (Arc::clone(&broken), over.clone());
        thread::Builder::new().spawn(move || {
            if let Err(error) = read_frames(input, &heard, &is_over) {
                why.get_or_init(|| error.into());
            }
            is_over.request();
        })?;
        // A failure to write shows when the reading ends, or as silence.
        let writer = thread::Builder::new().spawn(move || {
            drop(write_frames(
                output,
                &to_write,
                silence / BEATS_IN_A_SILENCE,
            ))
        })?;
        Ok(Self {
            incoming,
            outgoing,
            writer,
            broken,
            over,
            stop,
            told_to_stop: OnceLock::new(),
            patience_after_stop: Duration::ZERO,
        })
    }

    /// Is requested when the other end is gone, or asks for the job to be cut short.
    pub fn over(&self) -> &Cancel {
        &self.over
    }

    /// Sends `message`, and waits only if much is still unsent.
    pub fn send(&self, message: &impl Serialize) -> Result<(), Broken> {
        let json = serde_json::to_vec(message).map_err(Broken::because)?;
        if json.len() as u64 > WORKER_MESSAGE_BYTES {
            return Err(Broken::because("a message is too large to be sent"));
        }
        self.put(Frame::Message(json))
    }

    /// Waits for the next message. After a stop, the other end has a short while to send it.
    pub fn receive<T: DeserializeOwned>(&self) -> Result<T, Broken> {
        match self.take(None)? {
            Frame::Message(json) => serde_json::from_slice(&json)
                .map_err(|error| Broken(format!("it sent what cannot be read: {error}"))),
            _ => Err(Broken::because("it sent a file in place of a message")),
        }
    }

    /// Sends all that `write` writes, for the other end's [`Self::receive_bytes`].
    pub fn send_bytes<E: ToString>(
        &self,
        write: impl FnOnce(&mut dyn Write) -> Result<(), E>,
    ) -> Result<(), Broken> {
        write(&mut Pieces(self))
            .map_err(|error| self.broken.get().cloned().unwrap_or(Broken::because(error)))?;
        self.put(Frame::Bytes(Vec::new()))
    }

    /// Writes what [`Self::send_bytes`] sent to `output`, and says how much that was.
    pub fn receive_bytes(&self, output: &mut dyn Write, most: u64) -> Result<u64, Broken> {
        let mut length = 0;
        loop {
            let Frame::Bytes(piece) = self.take((length > 0).then(Instant::now))? else {
                return Err(Broken::because("it sent a message in place of a file"));
            };
            length += piece.len() as u64;
            if piece.is_empty() {
                return Ok(length);
            } else if length > most {
                return Err(Broken(format!("it sent more than {most} bytes")));
            }
            output.write_all(&piece)?;
        }
    }

    /// Ends this end's output, once all is written or the other end is gone. Says whether the link
    /// was still whole.
    pub fn close(self) -> bool {
        let (was_whole, deadline) = (self.broken.get().is_none(), Instant::now() + LAST_WORDS);
        drop((self.outgoing, self.incoming));
        let may_wait = || !self.stop.is_requested() || Instant::now() < deadline;
        while !self.writer.is_finished() && self.broken.get().is_none() && may_wait() {
            thread::sleep(Duration::from_millis(1));
        }
        was_whole
    }

    fn put(&self, mut frame: Frame) -> Result<(), Broken> {
        let since = Instant::now();
        loop {
            frame = match self.outgoing.try_send(frame) {
                Ok(()) => return Ok(()),
                Err(TrySendError::Full(frame)) if self.broken.get().is_none() => frame,
                Err(_) => return Err(self.why_broken()),
            };
            if self.stop.is_requested() && since.elapsed() >= self.patience_after_stop {
                return Err(Broken::because("it was stopped"));
            }
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// `last_piece` is when that came, if more of the same file is awaited.
    fn take(&self, last_piece: Option<Instant>) -> Result<Frame, Broken> {
        loop {
            if self.stop.is_requested() {
                let told = self.told_to_stop.get_or_init(|| {
                    // A worker that does not get this ends with its input.
                    let _ = self.outgoing.try_send(Frame::Stop);
                    Instant::now()
                });
                if last_piece.map_or(*told, |at| at.max(*told)).elapsed() > LAST_WORDS {
                    return Err(self.broken.get_or_init(Broken::ended).clone());
                }
            }
            match self.incoming.recv_timeout(TICK) {
                Ok(frame) => return Ok(frame),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(self.why_broken()),
            }
        }
    }

    fn why_broken(&self) -> Broken {
        self.broken.get_or_init(Broken::ended).clone()
    }
}

fn read_frames(
    mut input: BufReader<Input>,
    heard: &SyncSender<Frame>,
    over: &Cancel,
) -> io::Result<()> {
    loop {
        match Frame::read_from(&mut input)? {
            Frame::Beat => {}
            Frame::Stop => over.request(),
            // Once nobody listens, reading on still shows when the other end is gone.
            frame => drop(heard.send(frame)),
        }
    }
}

fn write_frames(mut output: File, frames: &Receiver<Frame>, beat: Duration) -> io::Result<()> {
    loop {
        match frames.recv_timeout(beat) {
            Ok(frame) => frame.write_to(&mut output)?,
            Err(RecvTimeoutError::Timeout) => Frame::Beat.write_to(&mut output)?,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}

struct Pieces<'a>(&'a Link);

impl Write for Pieces<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = bytes.chunks(PIECE_BYTES).next().unwrap_or_default();
        if !piece.is_empty() {
            self.0
                .put(Frame::Bytes(piece.to_vec()))
                .map_err(io::Error::other)?;
        }
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A pipe or a socket that is not waited for longer than `patience` at a time.
struct Input {
    file: File,
    patience: Duration,
    cancel: Cancel,
}

impl Input {
    fn new(input: OwnedFd, patience: Duration, cancel: Cancel) -> BufReader<Self> {
        BufReader::new(Self {
            file: input.into(),
            patience,
            cancel,
        })
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (started, tick) = (Instant::now(), Timespec::try_from(TICK).ok());
        loop {
            match poll(&mut [PollFd::new(&self.file, PollFlags::IN)], tick.as_ref()) {
                Ok(0) | Err(Errno::INTR) => {}
                Ok(_) => return self.file.read(buffer),
                Err(error) => return Err(error.into()),
            }
            if self.cancel.is_requested() {
                return Err(io::Error::other("it was stopped"));
            } else if started.elapsed() > self.patience {
                let why = format!("it was silent for {} s", self.patience.as_secs());
                return Err(io::Error::new(io::ErrorKind::TimedOut, why));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SILENCE: Duration = Duration::from_secs(1);

    /// The drive's end, and the worker's pipes.
    fn drives_end(stop: &Cancel) -> (JoinHandle<Link>, (OwnedFd, OwnedFd)) {
        let ((from_worker, to_drive), (from_drive, to_worker)) =
            (io::pipe().unwrap(), io::pipe().unwrap());
        let (pipes, stop) = ((from_worker.into(), to_worker.into()), stop.clone());
        let deadline = Instant::now() + UNCLAIMED;
        let link =
            thread::spawn(move || Link::to_worker(pipes, deadline, SILENCE, &stop).unwrap().0);
        (link, (from_drive.into(), to_drive.into()))
    }

    fn both_ends(stop: &Cancel) -> (Link, Link) {
        let (drive, (input, output)) = drives_end(stop);
        let worker = Link::to_drive(input, output, &Cancel::default()).unwrap();
        (drive.join().unwrap(), worker)
    }

    #[test]
    fn beats_bridge_a_pause_and_a_large_file_arrives_whole() {
        let (drive, worker) = both_ends(&Cancel::default());
        let file = Vec::from_iter((0..3_000_000u32).map(|it| it as u8));
        let sent = file.clone();
        thread::spawn(move || {
            thread::sleep(2 * SILENCE);
            worker.send(&"done").unwrap();
            worker.send_bytes(|out| out.write_all(&sent)).unwrap();
            worker.close();
        });
        assert_eq!(drive.receive::<String>().unwrap(), "done");
        let mut got = Vec::new();
        drive.receive_bytes(&mut got, u64::MAX).unwrap();
        assert!(got == file);
        assert_eq!(drive.receive::<String>(), Err(Broken::ended()));
    }

    #[test]
    fn a_worker_that_hangs_breaks_the_link_even_for_a_sender() {
        let (drive, (_input, output)) = drives_end(&Cancel::default());
        let mut output = File::from(output);
        let greeting = Side::Worker.greeting("hung");
        output.write_all(greeting.as_bytes()).unwrap();
        let endless = |out: &mut dyn Write| io::copy(&mut io::repeat(0), out).map(drop);
        assert_eq!(
            drive.join().unwrap().send_bytes(endless),
            Err(Broken::because("it was silent for 1 s"))
        );
    }

    #[test]
    fn a_worker_that_is_told_to_stop_is_still_heard() {
        let stop = Cancel::default();
        let (drive, worker) = both_ends(&stop);
        thread::spawn(move || {
            worker.over().sleep(UNCLAIMED);
            worker.send(&"so far").unwrap();
            worker.close();
        });
        stop.request();
        assert_eq!(drive.receive::<String>().unwrap(), "so far");
    }
}
