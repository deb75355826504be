//! A command's log on disk: hashed as it is written, and bounded however much is printed.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use camino::Utf8Path;
use sha2::{Digest, Sha256};
use waypost_core::limits;

/// Half of a log's limit is its head, half its tail.
const HALF: usize = limits::LOG_BYTES / 2;

/// Writes the head at once and holds back the newest output, which [`Self::finish`] adds.
pub(super) struct LogWriter {
    file: File,
    hash: Sha256,
    written: usize,
    at_line_start: bool,
    tail: VecDeque<u8>,
    left_out: u64,
}

impl LogWriter {
    pub(super) fn create(path: &Utf8Path) -> io::Result<Self> {
        Ok(Self {
            file: File::create(path)?,
            hash: Sha256::new(),
            written: 0,
            at_line_start: true,
            tail: VecDeque::new(),
            left_out: 0,
        })
    }

    pub(super) fn push(&mut self, output: &[u8]) -> io::Result<()> {
        let room = HALF.saturating_sub(self.written);
        let (head, rest) = output.split_at(output.len().min(room));
        let kept = &rest[rest.len().saturating_sub(HALF)..];
        let dropped = (self.tail.len() + kept.len()).saturating_sub(HALF);
        self.tail.drain(..dropped);
        self.tail.extend(kept);
        self.left_out += (dropped + rest.len() - kept.len()) as u64;
        self.write(head)
    }

    /// Ends the log with `last_lines` and returns its SHA-256.
    pub(super) fn finish(mut self, last_lines: &str) -> io::Result<String> {
        if self.left_out > 0 {
            self.write_line(&format!("[{} bytes of output left out]", self.left_out))?;
        }
        let tail = Vec::from(std::mem::take(&mut self.tail));
        self.write(&tail)?;
        self.write_line(last_lines)?;
        Ok(hex(self.hash))
    }

    fn write_line(&mut self, line: &str) -> io::Result<()> {
        let before = if self.at_line_start { "" } else { "\n" };
        self.write(format!("{before}{line}\n").as_bytes())
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.hash.update(bytes);
        self.written += bytes.len();
        self.at_line_start = bytes.last().map_or(self.at_line_start, |&it| it == b'\n');
        self.file.write_all(bytes)
    }
}

fn hex(hash: Sha256) -> String {
    base16ct::lower::encode_string(&hash.finalize())
}

/// Opens a regular file. Anything else, such as a pipe, might never end.
pub(super) fn open(path: &Utf8Path) -> io::Result<File> {
    match path.metadata()?.is_file() {
        true => File::open(path),
        false => Err(io::Error::other("not a regular file")),
    }
}

/// The text of a log. Of one that is well past the limit, which only others write, just the end.
pub(super) fn text_of(mut file: &File) -> io::Result<String> {
    let most = (limits::LOG_BYTES + 4096) as u64;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
    let mut bytes = Vec::new();
    file.take(most).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
