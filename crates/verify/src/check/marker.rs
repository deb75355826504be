//! The exit status that a log without a receipt claims for itself.

use waypost_core::text::printable;

/// The number in the last exit marker of `log`, as written.
pub(super) fn last_exit(log: &str) -> Option<String> {
    log.lines().rev().find_map(|line| {
        let line = printable(line).to_ascii_lowercase();
        let starts = line.rmatch_indices(['e', 'r']).map(|(at, _)| at);
        let mut words = starts.filter(|&at| !line[..at].ends_with(is_in_word));
        words.find_map(|at| marker(&line[at..]).map(str::to_owned))
    })
}

fn marker(text: &str) -> Option<&str> {
    let number = if let Some(rest) = word(text, "rc") {
        rest.strip_prefix([':', '='])?
    } else {
        let rest = match word(text, "exit") {
            Some(rest) => word(rest, "code").or(word(rest, "status")).unwrap_or(rest),
            None => word(word(word(text, "exited")?, "with")?, "code")?,
        };
        rest.strip_prefix([':', '=']).unwrap_or(rest)
    };
    let number = number.trim_start();
    let digits = number.strip_prefix('-').unwrap_or(number);
    let after = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    // `0x1f` is kept whole, so that it cannot be taken for 0.
    let end = number.len() - after.trim_start_matches(is_in_word).len();
    (after.len() < digits.len()).then_some(&number[..end])
}

/// What follows `word` and any spaces, if `text` starts with that whole word.
fn word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let rest = text.strip_prefix(word)?;
    (!rest.starts_with(is_in_word)).then(|| rest.trim_start())
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_marker_decides() {
        for (log, expected) in [
            ("exit 0\nlater\nexit 1\n", Some("1")),
            ("exit 1\r\nretry\r\nEXIT CODE: 0\r\n", Some("0")),
            ("exit 0, then exit status=2.", Some("2")),
            ("[Process exited with code 137]", Some("137")),
            ("done (rc=0)", Some("0")),
            ("exit 0\nRC: -9", Some("-9")),
            ("exit 0\nexit \x1b[31m1\x1b[0m", Some("1")),
            ("exit 0xc0000005", Some("0xc0000005")),
            ("exit 01", Some("01")),
            ("src=0 atexit 0 exit0 rc 0 exits 0 exit\n0", None),
            ("", None),
        ] {
            assert_eq!(last_exit(log).as_deref(), expected, "{log}");
        }
    }
}
