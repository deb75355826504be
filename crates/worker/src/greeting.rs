//! The first line from each side, by which they know that they are the same waypost.

use std::io::{self, BufRead, Read};

use waypost_core::text::one_line;

/// Raised when the messages change within one version of waypost.
const PROTOCOL: u32 = 1;
/// What a login shell or a cluster's client may print first.
const NOISE_BYTES: u64 = 64 * 1024;

/// This machine, as receipts name it.
pub fn machine_name() -> String {
    let names = rustix::system::uname();
    names.nodename().to_string_lossy().into_owned()
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Side {
    Drive,
    Worker,
}

impl Side {
    fn opening(self) -> &'static str {
        match self {
            Self::Drive => "waypost-drive ",
            Self::Worker => "waypost-worker ",
        }
    }

    /// `detail` is the drive's limit of silence, or the worker's machine.
    pub(crate) fn greeting(self, detail: &str) -> String {
        format!("{}{} {detail}\n", self.opening(), version())
    }

    /// Reads up to the end of this side's greeting, and gives its detail.
    pub(crate) fn hear(self, input: &mut impl BufRead) -> io::Result<String> {
        for line in input.take(NOISE_BYTES).split(b'\n') {
            let line = String::from_utf8_lossy(&line?).into_owned();
            let Some((theirs, detail)) = line
                .split_once(self.opening())
                .and_then(|(_, rest)| rest.split_once(' '))
            else {
                continue;
            };
            return if theirs != version() {
                Err(io::Error::other(format!(
                    "it has waypost {}, and this is {}; install the same version on both",
                    one_line(theirs, 40),
                    version()
                )))
            } else if detail.ends_with('\r') {
                Err(io::Error::other(
                    "a terminal lies between the two; start the worker without one",
                ))
            } else {
                Ok(one_line(detail, 100))
            };
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

fn version() -> String {
    format!("{}+{PROTOCOL}", env!("CARGO_PKG_VERSION"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greeting_is_found_behind_noise_and_what_follows_it_is_left() {
        let text = format!(
            "Welcome!\n\u{1b}[0m{}rest",
            Side::Worker.greeting("build 1")
        );
        let mut input = text.as_bytes();
        assert_eq!(Side::Worker.hear(&mut input).unwrap(), "build 1");
        assert_eq!(input, b"rest");
    }

    #[test]
    fn another_version_an_echo_and_a_terminal_are_no_worker() {
        let error = |text: &str| Side::Worker.hear(&mut text.as_bytes()).unwrap_err();
        let older = error("waypost-worker 0.0.9+1 old\n").to_string();
        assert!(older.contains("it has waypost 0.0.9+1"), "{older}");
        let echo = error(&Side::Drive.greeting("60"));
        assert_eq!(echo.kind(), io::ErrorKind::UnexpectedEof);
        let through_a_terminal = error(&Side::Worker.greeting("a\r")).to_string();
        assert!(through_a_terminal.contains("terminal"));
    }
}
