use waypost_core::Problem;
use waypost_core::file::FileError;

use crate::model::{Hold, Reason};

/// The result of asking the foreman something.
pub type Result<T> = std::result::Result<T, Error>;

pub(crate) type OrHalt<T> = std::result::Result<T, Halt>;

/// Why the foreman stopped short. A goal that fails or waits is no error: its status says so.
#[derive(Debug, thiserror::Error, miette::Diagnostic)]
#[non_exhaustive]
pub enum Error {
    /// The settings, the goals or the environment cannot be used; no agent was started.
    #[error("{}", .0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))]
    Unusable(Vec<Problem>),
    /// What was asked is not allowed, or not now.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Refused(Problem),
    /// The cancel handle asked for a stop. The same call resumes.
    #[error("interrupted")]
    Interrupted,
    /// git failed.
    #[error(transparent)]
    #[diagnostic(transparent)]
    Git(#[from] waypost_git::Error),
    /// A file could not be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// A folder, a log or a child could not be handled.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    pub(crate) fn unusable(problem: impl Into<Problem>) -> Self {
        Self::Unusable(vec![problem.into()])
    }

    pub(crate) fn refused(message: impl std::fmt::Display, help: impl std::fmt::Display) -> Self {
        Self::Refused(Problem::new(message).with_advice(help))
    }
}

impl From<waypost_verify::error::Error> for Error {
    fn from(error: waypost_verify::error::Error) -> Self {
        use waypost_verify::error::Error::{File, Git, Interrupted, Io};
        match error {
            Interrupted => Self::Interrupted,
            Git(error) => error.into(),
            File(error) => error.into(),
            Io(error) => error.into(),
        }
    }
}

/// Why a stage has no outcome of its own.
#[derive(Debug)]
pub(crate) enum Halt {
    Hold(Hold),
    Interrupted,
}

impl Halt {
    /// For work that is no goal's, and so cannot be held.
    pub(crate) fn into_error(self, what: &str, advice: &str) -> Error {
        match self {
            Self::Interrupted => Error::Interrupted,
            Self::Hold(hold) => Error::refused(format!("{what}: {}", hold.detail), advice),
        }
    }
}

impl From<Hold> for Halt {
    fn from(hold: Hold) -> Self {
        Self::Hold(hold)
    }
}

/// One goal's trouble with git or the disk does not stop the others.
impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        match error.into() {
            Error::Interrupted => Self::Interrupted,
            error => Reason::Unavailable.because(error).into(),
        }
    }
}

/// For the runners and trees that the verifier calls.
pub(crate) fn for_verifier(error: Error) -> waypost_verify::error::Error {
    match error {
        Error::Interrupted => waypost_verify::error::Error::Interrupted,
        Error::Git(error) => error.into(),
        other => std::io::Error::other(other).into(),
    }
}
