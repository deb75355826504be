//! `events.jsonl`: one JSON object per line, only ever appended to.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::os::unix::fs::FileExt;
use std::{fmt, mem};

use aho_corasick::{AhoCorasick, MatchKind};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde_json::{Map, Value};
use waypost_core::file::{self, FileError};
use waypost_core::{Timestamp, limits, text};

/// How much of the log is read at a time.
const BLOCK_BYTES: u64 = 128 * 1024;

/// Something that happened. It displays as its line in the log, without the line feed.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Event {
    /// When, as written in the log.
    pub ts: String,
    /// What kind of thing, such as `phase.gate.pass`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The phase it concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<i64>,
    /// `pass` or `fail` for a verdict; otherwise any word.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// A sentence for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Whatever else there is to say. A goal's id goes under `goal`.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub data: Map<String, Value>,
}

impl Event {
    /// The kind that an unreadable line reads as.
    pub const MALFORMED: &'static str = "MALFORMED_EVENT";

    /// An event of `kind` that happened `at`.
    pub fn new(at: Timestamp, kind: impl Into<String>) -> Self {
        Self {
            ts: at.to_string(),
            kind: kind.into(),
            ..Self::default()
        }
    }

    /// Sets the status.
    #[must_use]
    pub fn with_status(mut self, status: impl Into<String>) -> Self {
        self.status = Some(status.into());
        self
    }

    /// Sets the message.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        self.message = Some(message.into());
        self
    }

    /// Sets one key of the data.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.data.insert(key.to_owned(), value.into());
        self
    }

    /// The message or, failing that, the data.
    pub fn summary(&self) -> String {
        match &self.message {
            Some(message) if !message.is_empty() => message.clone(),
            _ if self.data.is_empty() => String::new(),
            _ => Sorted(&Value::Object(self.data.clone())).to_string(),
        }
    }

    fn parse(line: &[u8]) -> Self {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let read = serde_json::from_slice(line).ok().and_then(Self::of);
        read.unwrap_or_else(|| Self {
            kind: Self::MALFORMED.to_owned(),
            message: Some(text::one_line(&String::from_utf8_lossy(line), 200)),
            ..Self::default()
        })
    }

    fn of(fields: Map<String, Value>) -> Option<Self> {
        let mut event = Self::default();
        for (key, value) in fields {
            match (key.as_str(), value) {
                ("ts", Value::String(text)) => event.ts = text,
                ("type", Value::String(text)) => event.kind = text,
                ("status", Value::String(text)) => event.status = Some(text),
                ("message", Value::String(text)) => event.message = Some(text),
                ("phase", Value::String(text)) => event.phase = text.parse().ok(),
                ("phase", number) => event.phase = number.as_i64(),
                ("data", Value::Object(data)) => event.data = data,
                _ => {}
            }
        }
        (!event.kind.is_empty()).then_some(event)
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Sorted(&serde_json::to_value(self).map_err(|_| fmt::Error)?).fmt(f)
    }
}

/// JSON on one line, with sorted keys and a space after `,` and `:`.
struct Sorted<'a>(&'a Value);

impl fmt::Display for Sorted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Array(items) => {
                let items: Vec<_> = items.iter().map(|it| Self(it).to_string()).collect();
                write!(f, "[{}]", items.join(", "))
            }
            Value::Object(fields) => {
                let mut fields: Vec<_> = fields.iter().collect();
                fields.sort_by_key(|&(key, _)| key);
                let field = |(key, value): (&String, _)| {
                    format!("{}: {}", Value::from(key.as_str()), Self(value))
                };
                let fields: Vec<_> = fields.into_iter().map(field).collect();
                write!(f, "{{{}}}", fields.join(", "))
            }
            scalar => scalar.fmt(f),
        }
    }
}

/// The event log of a run. Any number of threads and processes may append to it at once.
///
/// It is read from the end, a block at a time, so memory does not grow with its length. A log
/// that does not exist is empty.
#[derive(Clone, Debug)]
pub struct EventLog {
    path: Utf8PathBuf,
}

impl EventLog {
    /// The log `events.jsonl` in `folder`.
    pub fn in_folder(folder: &Utf8Path) -> Self {
        let path = folder.join("events.jsonl");
        Self { path }
    }

    /// Adds `event` on a line of its own, even after a torn one. Makes the folder if need be.
    pub fn append(&self, event: &Event) -> Result<(), FileError> {
        self.append_line(&format!("\n{event}\n"))
            .map_err(|error| FileError::io(&self.path, error))
    }

    fn append_line(&self, line: &str) -> io::Result<()> {
        if line.len() > limits::EVENT_BYTES {
            let limit = limits::EVENT_BYTES >> 20;
            let reason = format!("the event is larger than the limit of {limit} MiB");
            return Err(io::Error::other(reason));
        }
        let mut options = OpenOptions::new();
        options.read(true).append(true).create(true);
        let mut log = options.open(&self.path).or_else(|_| {
            fs::create_dir_all(self.path.with_file_name(""))?;
            options.open(&self.path)
        })?;
        log.lock()?;
        let mut last = [b'\n'];
        if let Some(at) = log.metadata()?.len().checked_sub(1) {
            log.read_exact_at(&mut last, at)?;
        }
        log.write_all(&line.as_bytes()[usize::from(last == [b'\n'])..])
    }

    /// The last `count` events, oldest first. `usize::MAX` reads them all.
    pub fn last(&self, count: usize) -> Result<Vec<Event>, FileError> {
        let mut events = Vec::new();
        self.lines_backward(|line| {
            if events.len() == count {
                return ControlFlow::Break(());
            }
            events.push(Event::parse(line));
            ControlFlow::Continue(())
        })?;
        events.reverse();
        Ok(events)
    }

    /// How many events there are.
    pub fn count(&self) -> Result<usize, FileError> {
        let mut count = 0;
        self.lines_backward(|_| {
            count += 1;
            ControlFlow::Continue(())
        })?;
        Ok(count)
    }

    /// Visits, newest first, the events whose line holds one of `words`; no other is parsed.
    #[doc(hidden)]
    pub fn search(
        &self,
        words: &[&str],
        mut visit: impl FnMut(Event) -> ControlFlow<()>,
    ) -> Result<(), FileError> {
        // Only this kind of match has the vectorised search.
        let words = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .build(words)
            .map_err(|error| FileError::io(&self.path, std::io::Error::other(error)))?;
        self.blocks_backward(|block| {
            let line_start = |hit| memchr::memrchr(b'\n', &block[..hit]).map_or(0, |at| at + 1);
            let hits: Vec<_> = words.find_iter(block).map(|hit| hit.start()).collect();
            let mut visited = block.len();
            for hit in hits.into_iter().rev() {
                if hit < visited {
                    visited = line_start(hit);
                    let line = &block[visited..];
                    let end = memchr::memchr(b'\n', line).unwrap_or(line.len());
                    visit(Event::parse(&line[..end]))?;
                }
            }
            ControlFlow::Continue(())
        })
    }

    fn lines_backward(
        &self,
        mut visit: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(), FileError> {
        self.blocks_backward(|block| {
            let mut end = block.len() + 1;
            let starts = memchr::memrchr_iter(b'\n', block).map(|at| at + 1);
            let lines = starts.chain([0]);
            let lines =
                lines.map(|start| block[start..mem::replace(&mut end, start) - 1].trim_ascii());
            lines.filter(|it| !it.is_empty()).try_for_each(&mut visit)
        })
    }

    /// Visits the log from its end in blocks of whole lines.
    fn blocks_backward(
        &self,
        mut visit: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(), FileError> {
        let mut read = || {
            let log = File::open(&self.path)?;
            let mut left = log.metadata()?.len();
            let (mut block, mut carried) = (Vec::new(), Vec::new());
            while left > 0 {
                let size = left.min(BLOCK_BYTES);
                left -= size;
                block.resize(size as usize, 0);
                log.read_exact_at(&mut block, left)?;
                block.append(&mut carried);
                let whole = match left {
                    0 => 0,
                    _ => memchr::memchr(b'\n', &block).unwrap_or(block.len()),
                };
                // A line past the limit loses its end here, and so reads as malformed.
                carried.extend_from_slice(&block[..whole.min(limits::EVENT_BYTES)]);
                if visit(&block[whole..]).is_break() {
                    break;
                }
            }
            Ok(())
        };
        file::optional(read().map_err(|error| FileError::io(&self.path, error))).map(drop)
    }
}

#[cfg(test)]
mod tests;
