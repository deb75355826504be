use std::{fmt, io};

use camino::Utf8PathBuf;
use waypost_core::file::FileError;
use waypost_process::{Ending, RunError};

/// The result of asking git something.
pub type Result<T> = std::result::Result<T, Error>;

/// git gave no answer.
#[derive(Debug, thiserror::Error, miette::Diagnostic)]
#[non_exhaustive]
pub enum Error {
    /// It could not be run.
    #[error(transparent)]
    #[diagnostic(help("waypost needs git 2.38 or later on PATH"))]
    Run(#[from] RunError),
    /// It failed.
    #[error("`git {command}` {ending}: {said}")]
    Failed {
        /// The subcommand.
        command: String,
        /// How it ended.
        ending: Ending,
        /// What it printed about that.
        said: String,
    },
    /// It printed something that it is not known to print.
    #[error("git printed `{0}` where an object id was expected")]
    NotAnOid(String),
    /// A `.git` is not whole.
    #[error("the repository {path} is damaged: {why}")]
    #[diagnostic(help("put back what is missing, or move it away if it is no repository"))]
    #[non_exhaustive]
    Damaged {
        /// That `.git`.
        path: Utf8PathBuf,
        /// What it lacks.
        why: String,
    },
    /// A file of the repository could not be read or written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<FileError> for Error {
    fn from(error: FileError) -> Self {
        Self::Io(error.into())
    }
}

/// git, a hook or a remote said no to something that it may say no to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Declined {
    /// git's exit status.
    pub status: i32,
    /// The end of what was printed.
    pub said: String,
}

impl fmt::Display for Declined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.said)
    }
}
