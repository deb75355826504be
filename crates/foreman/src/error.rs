use waypost_core::Problem;
use waypost_core::file::FileError;

/// The result of asking the foreman something.
pub type Result<T> = std::result::Result<T, Error>;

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
