use std::time::Duration;
use std::{fmt, io};

use camino::Utf8PathBuf;

/// What to run, where, and for how long.
#[derive(Clone, Debug)]
#[must_use]
pub struct Job {
    pub(crate) argv: Vec<String>,
    pub(crate) folder: Utf8PathBuf,
    pub(crate) input: Vec<u8>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) idle: Option<Duration>,
    pub(crate) merged: bool,
    pub(crate) keeps_input_open: bool,
}

impl Job {
    /// A program and its arguments, run in `folder` with no shell and nothing on standard input.
    pub fn new(
        argv: impl IntoIterator<Item = impl Into<String>>,
        folder: impl Into<Utf8PathBuf>,
    ) -> Self {
        Self {
            argv: argv.into_iter().map(Into::into).collect(),
            folder: folder.into(),
            input: Vec::new(),
            timeout: None,
            idle: None,
            merged: false,
            keeps_input_open: false,
        }
    }

    /// A line for `sh -c`.
    pub fn shell(line: &str, folder: impl Into<Utf8PathBuf>) -> Self {
        Self::new(["sh", "-c", line], folder)
    }

    /// What the child reads on standard input before end of file.
    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = bytes.into();
        self
    }

    /// Leaves standard input open after that, for [`Control::send`](crate::Control::send).
    #[doc(hidden)]
    pub fn keep_input_open(mut self) -> Self {
        self.keeps_input_open = true;
        self
    }

    /// Ends the child once it has run this long.
    pub fn timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.timeout = limit.into();
        self
    }

    /// Ends the child once it has printed nothing for this long.
    pub fn idle_timeout(mut self, limit: impl Into<Option<Duration>>) -> Self {
        self.idle = limit.into();
        self
    }

    /// Sends standard error down the pipe of standard output, which keeps their order.
    pub fn merge_output(mut self) -> Self {
        self.merged = true;
        self
    }

    /// The program and its arguments.
    pub fn argv(&self) -> &[String] {
        &self.argv
    }
}

/// Which of a child's outputs some bytes came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Out,
    /// Standard error.
    Err,
}

/// How a child that started came to an end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// By itself, with this status; 128 + n if by signal n.
    Exited(i32),
    /// It ran past its timeout.
    TimedOut,
    /// It printed nothing for too long.
    Silent,
    /// The launcher's cancel handle asked for a stop.
    Cancelled,
}

impl Ending {
    /// Whether it exited with status 0.
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "exited with status {status}"),
            Self::TimedOut => f.write_str("timed out"),
            Self::Silent => f.write_str("was silent for too long"),
            Self::Cancelled => f.write_str("was interrupted"),
        }
    }
}

/// A finished child and all that it printed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Captured {
    /// How it ended.
    pub ending: Ending,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error, up to the first mebibyte.
    pub stderr: Vec<u8>,
}

/// Why a child has no [`Ending`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The program is missing or cannot be executed, or its folder is gone.
    #[error("cannot start `{program}`: {source}")]
    Start {
        /// The program's name.
        program: String,
        /// What the system said.
        source: io::Error,
    },
    /// Its output could not be read or stored. The child has been ended.
    #[error("cannot keep the output of `{program}`: {source}")]
    Output {
        /// The program's name.
        program: String,
        /// What the system said.
        source: io::Error,
    },
}
