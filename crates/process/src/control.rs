use std::borrow::Cow;
use std::io::{self, PipeWriter, Write};
use std::time::Duration;

/// What the reader of a child's output can do to it while it runs.
#[derive(Debug)]
pub struct Control<'job> {
    /// Its standard input, until that is closed.
    pipe: Option<PipeWriter>,
    input: Cow<'job, [u8]>,
    sent: usize,
    stays_open: bool,
    /// It is ended once it has been silent for this long, or sooner if its job says so.
    pub patience: Option<Duration>,
}

impl<'job> Control<'job> {
    pub(crate) fn new(pipe: PipeWriter, input: &'job [u8], stays_open: bool) -> Self {
        Self {
            pipe: Some(pipe),
            input: input.into(),
            sent: 0,
            stays_open,
            patience: None,
        }
    }

    /// Adds to the input of a job that keeps it open.
    pub fn send(&mut self, bytes: &[u8]) {
        let input = self.input.to_mut();
        input.drain(..std::mem::take(&mut self.sent));
        input.extend_from_slice(bytes);
    }

    /// Ends its input, after what was sent.
    pub fn close_input(&mut self) {
        self.stays_open = false;
    }

    /// The pipe, if something waits to go down it.
    pub(crate) fn waiting_pipe(&self) -> Option<&PipeWriter> {
        self.pipe.as_ref().filter(|_| self.sent < self.input.len())
    }

    /// Writes as much as the pipe takes without blocking.
    pub(crate) fn feed(&mut self) {
        if let Some(mut pipe) = self.waiting_pipe() {
            match pipe.write(&self.input[self.sent..]) {
                Ok(written) => self.sent += written,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                // The child does not care to read it.
                Err(_) => self.pipe = None,
            }
        }
        if self.sent == self.input.len() && !self.stays_open {
            self.pipe = None;
        }
    }
}
