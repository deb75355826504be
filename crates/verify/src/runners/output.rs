//! Following a check's output as it comes.

use std::collections::HashMap;

use waypost_core::text::printable;

use super::counts::Summaries;
use super::names::Names;
use super::report::TestReport;

/// No runner's line is longer, so the rest of a longer one is not kept.
const LINE_BYTES: usize = 2048;
/// More packages than a workspace has.
const PREFIXES: usize = 2000;

#[derive(Debug, Default)]
pub(crate) struct OutputReader {
    line: Vec<u8>,
    plain: Stream,
    /// `pnpm -r` and its like mix the output of several runners, and put a name before each line.
    prefixed: HashMap<String, Stream>,
    report: TestReport,
}

/// The output of one runner after another.
#[derive(Debug, Default)]
struct Stream {
    summaries: Summaries,
    names: Names,
}

impl OutputReader {
    pub(crate) fn feed(&mut self, output: &[u8]) {
        for piece in output.split_inclusive(|&byte| byte == b'\n') {
            let room = LINE_BYTES.saturating_sub(self.line.len());
            self.line.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    pub(crate) fn finish(mut self) -> TestReport {
        self.end_line();
        self.report
    }

    fn end_line(&mut self) {
        // No runner says anything in fewer bytes than `OK` and its newline.
        if self.line.len() > 2 || self.line == b"OK" {
            let text = String::from_utf8_lossy(&self.line);
            let text = printable(&text);
            let line = text.trim_end();
            if !self.plain.read(line, &mut self.report)
                && let Some((prefix, rest)) = split_prefix(line)
            {
                if !self.prefixed.contains_key(prefix) && self.prefixed.len() >= PREFIXES {
                    self.prefixed.clear();
                }
                let stream = self.prefixed.entry(prefix.to_owned()).or_default();
                stream.read(rest, &mut self.report);
            }
        }
        self.line.clear();
    }
}

impl Stream {
    /// Says whether `line` was a runner's.
    fn read(&mut self, line: &str, report: &mut TestReport) -> bool {
        // With `-json`, go wraps each line of its usual output.
        if line.starts_with("{\"Time\":") || line.starts_with("{\"ImportPath\":") {
            let event: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
            let output = event["Output"].as_str().unwrap_or_default();
            return self.read_plain(output.trim_end(), report);
        }
        self.read_plain(line, report)
    }

    fn read_plain(&mut self, line: &str, report: &mut TestReport) -> bool {
        let is_name = self.names.read(line, report);
        is_name || self.summaries.read(line, &mut self.names, report)
    }
}

/// `packages/a test: `, `web:test: `, `[api] ` or `db-1  | `, and what follows it.
fn split_prefix(line: &str) -> Option<(&str, &str)> {
    let is_name = |word: &str| {
        !word.is_empty()
            && word
                .chars()
                .all(|c| c.is_alphanumeric() || "@./_-:[]".contains(c))
    };
    ["] ", " | ", ": "].into_iter().find_map(|end| {
        let (prefix, rest) = line.split_once(end)?;
        let mut words = prefix.trim_end().splitn(2, ' ');
        words.all(is_name).then_some((prefix, rest))
    })
}

#[cfg(test)]
mod tests;
