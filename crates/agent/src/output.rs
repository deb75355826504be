//! What is kept of an agent's output. Each part is bounded, however much is printed.

use std::borrow::Cow;
use std::io::{self, Write};

use camino::Utf8Path;
use fs_err::{File, OpenOptions};
use waypost_core::limits::{AGENT_EVENT_BYTES, AGENT_LOG_BYTES, AGENT_TEXT_BYTES};

/// The end of a stream.
#[derive(Default)]
pub(super) struct Tail {
    bytes: Vec<u8>,
    total: u64,
}

impl Tail {
    pub(super) fn push(&mut self, more: impl AsRef<[u8]>) {
        let more = more.as_ref();
        self.total += more.len() as u64;
        self.bytes.extend_from_slice(more);
        // Trimming only at twice the size moves each byte at most once.
        if self.bytes.len() > 2 * AGENT_TEXT_BYTES {
            self.bytes.drain(..self.bytes.len() - AGENT_TEXT_BYTES);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.total == 0
    }

    pub(super) fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.last(AGENT_TEXT_BYTES))
    }

    /// The latest line with something on it. A progress bar's `\r` ends a line too.
    pub(super) fn last_line(&self) -> Cow<'_, str> {
        let recent = self.last(1024).trim_ascii_end();
        let start = memchr::memrchr2(b'\n', b'\r', recent).map_or(0, |at| at + 1);
        String::from_utf8_lossy(&recent[start..])
    }

    fn last(&self, count: usize) -> &[u8] {
        &self.bytes[self.bytes.len().saturating_sub(count)..]
    }
}

impl From<&str> for Tail {
    fn from(text: &str) -> Self {
        let mut tail = Self::default();
        tail.push(text);
        tail
    }
}

/// One turn's part of a log: its start as it comes, and its end when the turn is over.
pub(super) struct Log {
    file: File,
    room: usize,
    overflow: Tail,
}

impl Log {
    pub(super) fn append_to(path: &Utf8Path) -> io::Result<Self> {
        Ok(Self {
            file: OpenOptions::new().create(true).append(true).open(path)?,
            room: AGENT_LOG_BYTES,
            overflow: Tail::default(),
        })
    }

    pub(super) fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (now, later) = bytes.split_at(bytes.len().min(self.room));
        self.room -= now.len();
        self.overflow.push(later);
        self.file.write_all(now)
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        let end = self.overflow.last(AGENT_TEXT_BYTES);
        let left_out = self.overflow.total - end.len() as u64;
        if left_out > 0 {
            writeln!(self.file, "\n[{left_out} bytes of output left out]")?;
        }
        self.file.write_all(end)
    }
}

/// Cuts a stream into lines. One that is past the limit is handed on as `None`.
pub(super) struct Lines {
    limit: usize,
    partial: Vec<u8>,
    too_long: bool,
}

impl Default for Lines {
    fn default() -> Self {
        Self::up_to(AGENT_EVENT_BYTES)
    }
}

impl Lines {
    pub(super) fn up_to(limit: usize) -> Self {
        Self {
            limit,
            partial: Vec::new(),
            too_long: false,
        }
    }

    pub(super) fn push(&mut self, mut bytes: &[u8], mut each: impl FnMut(Option<&str>)) {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            self.extend(&bytes[..end]);
            self.end_line(&mut each);
            bytes = &bytes[end + 1..];
        }
        self.extend(bytes);
    }

    pub(super) fn end_line(&mut self, mut each: impl FnMut(Option<&str>)) {
        let line = String::from_utf8_lossy(&self.partial);
        each((!self.too_long).then_some(line.trim_end_matches('\r')));
        self.partial.clear();
        self.too_long = false;
    }

    fn extend(&mut self, bytes: &[u8]) {
        self.too_long |= self.partial.len() + bytes.len() > self.limit;
        if !self.too_long {
            self.partial.extend_from_slice(bytes);
        }
    }
}
