use waypost_core::file::FileError;

pub type Result<T> = std::result::Result<T, Error>;

/// Why there is no verdict. Work that is found wanting is no error.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("interrupted")]
    Interrupted,
    #[error(transparent)]
    Git(#[from] waypost_git::Error),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
