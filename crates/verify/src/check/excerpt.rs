//! The part of a log that says what went wrong.

use std::collections::BTreeSet;

use waypost_core::text::{counted, printable};

const TAIL_LINES: usize = 15;
/// Lines kept from before the tail: the first errors, each with its surroundings.
const ERROR_LINES: usize = 35;
const LINES_BEFORE: usize = 1;
const LINES_AFTER: usize = 6;
const LINE_CHARS: usize = 200;

/// How compilers and test runners start a line about a failure.
const STARTS: [&str; 12] = [
    "error", "Error", "ERROR", "fatal", "panic:", "not ok", "E  ", "--- FAIL", "✗", "✕", "✖", "●",
];
/// What such a line holds anywhere.
const SIGNS: [&str; 8] = [
    "FAIL",
    "Error:",
    ": error",
    " error TS",
    "panicked at",
    "Traceback (most",
    "Exception:",
    "AssertionError",
];

/// The telling part of `output`: its first errors or failing tests, and its end.
///
/// The result is printable, and at most 50 lines of 200 characters, with a note for each gap.
pub fn excerpt(output: &str) -> String {
    let lines = || output.lines().filter(|line| !line.trim().is_empty());
    let count = lines().count();
    let tail = count.saturating_sub(TAIL_LINES);
    let mut errors = BTreeSet::new();
    for (number, line) in lines().enumerate().take(tail) {
        if errors.len() >= ERROR_LINES {
            break;
        }
        if tells_of_failure(&shown(line)) {
            errors.extend(number.saturating_sub(LINES_BEFORE)..=number + LINES_AFTER);
        }
    }
    // With no error to go by, more of the end is the best guess.
    let tail = tail.saturating_sub(if errors.is_empty() { TAIL_LINES } else { 0 });
    let wanted = errors.into_iter().take(ERROR_LINES).chain(tail..count);
    let wanted: BTreeSet<_> = wanted.collect();

    let (mut kept, mut next) = (Vec::new(), 0);
    for (number, line) in lines().enumerate().filter(|(n, _)| wanted.contains(n)) {
        if number > next {
            kept.push(format!("[… {} …]", counted(number - next, "line")));
        }
        kept.push(shown(line));
        next = number + 1;
    }
    kept.join("\n")
}

/// The few lines of an [`excerpt`] that say most: from its first error on, or else its end.
pub fn gist(excerpt: &str, most: usize) -> Vec<&str> {
    let is_rule = |line: &str| {
        !line.contains(char::is_alphanumeric)
            || line.contains("= FAILURES =")
            || line.contains("= ERRORS =")
    };
    let lines: Vec<_> = excerpt.lines().filter(|line| !is_rule(line)).collect();
    let start = lines
        .iter()
        .position(|line| tells_of_failure(line))
        .unwrap_or(lines.len());
    lines
        .iter()
        .copied()
        .skip(start.min(lines.len().saturating_sub(most)))
        .take(most)
        .collect()
}

/// A line as a terminal would have left it, cut to length.
fn shown(line: &str) -> String {
    let line = line.trim_end();
    let line = printable(line.rsplit('\r').next().unwrap_or(line));
    match line.char_indices().nth(LINE_CHARS) {
        Some((cut, _)) => format!("{}…", &line[..cut]),
        None => line.into_owned(),
    }
}

fn tells_of_failure(line: &str) -> bool {
    let line = line.trim_start();
    STARTS.iter().any(|start| line.starts_with(start)) || SIGNS.iter().any(|it| line.contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_early_error_and_the_end_survive_a_flood() {
        let noise = "test handles_errors ... ok\n".repeat(5000);
        let log = format!(
            "{noise}\x1b[31merror[E0308]\x1b[0m: mismatch\n --> a.rs:3\n{noise}1%\r100%\r\n"
        );
        let excerpt = excerpt(&log);
        assert!(excerpt.starts_with("[… 4999 lines …]\n"), "{excerpt}");
        assert!(excerpt.contains("\nerror[E0308]: mismatch\n --> a.rs:3\n"));
        assert!(excerpt.ends_with("ok\n100%"), "{excerpt}");
    }

    #[test]
    fn endless_errors_and_endless_lines_stay_small() {
        let line = format!("FAIL {}\n", "é".repeat(5000));
        let excerpt = excerpt(&line.repeat(500));
        assert_eq!(excerpt.lines().count(), ERROR_LINES + 1 + TAIL_LINES);
        assert!(excerpt.chars().count() < 51 * 202);
    }
}
