//! Every `git` command line that waypost runs, typed. It is the real `git`, so hooks, signing and
//! credentials work as the user has set them up.
//!
//! Invariant: this crate knows nothing of goals or runs, and decides by exit status and
//! machine-readable output, never by the wording of a message.
//!
//! What is `#[doc(hidden)]` serves the other waypost crates: private working copies, and recovery.
//! It is no API, which is why the waypost crates ask for each other's exact version.
//!
//! ```
//! use waypost_git::Repo;
//! use waypost_process::Launcher;
//!
//! let folder = camino_tempfile::tempdir()?;
//! let launcher = Launcher::new(std::env::vars_os(), Default::default());
//! let repo = Repo::init(folder.path(), "main", &launcher)?;
//! let before = repo.snapshot(&[])?;
//! std::fs::write(folder.path().join("new.txt"), "hello")?;
//! let changes = repo.changes(&before, &repo.snapshot(&[])?)?;
//! assert_eq!(changes[0].path, "new.txt");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod command;
mod commits;
mod error;
mod fast_forward;
mod filters;
#[doc(hidden)]
pub mod glance;
mod index;
mod locks;
mod objects;
mod oid;
#[doc(hidden)]
pub mod private;
mod records;
mod refs;
mod remote;
mod repo;
mod shared_refs;
mod survey;
mod top;
mod trees;
mod worktrees;

pub use commits::{Commit, Merge};
pub use error::{Declined, Error, Result};
pub use fast_forward::{Advance, Signatures};
pub use index::Dirt;
pub use objects::{Blob, Difference, Entry};
pub use oid::{CommitId, Oid, TreeId};
pub use records::user_name;
pub use refs::is_valid_branch;
pub use repo::{Repo, without_repository_vars};
pub use shared_refs::{SHARED_REFS, Swap};
#[doc(hidden)]
pub use top::{is_top, top_of};
pub use trees::{Change, ChangeKind};
