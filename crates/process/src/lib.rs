//! Runs a child in a process group of its own, streams its output, and ends the whole group when
//! the child exits, times out, falls silent or is cancelled.
//!
//! Invariant: this crate knows nothing of git or agents, and a child gets exactly the
//! environment that its [`Launcher`] holds.
//!
//! ```
//! use waypost_process::{Ending, Job, Launcher};
//!
//! let launcher = Launcher::new(std::env::vars_os(), Default::default());
//! let ran = launcher.capture(&Job::shell("echo hello; exit 3", "."))?;
//! assert_eq!((ran.ending, ran.stdout.as_slice()), (Ending::Exited(3), &b"hello\n"[..]));
//! # Ok::<(), waypost_process::RunError>(())
//! ```

mod child;
#[doc(hidden)]
pub mod confine;
mod control;
mod job;
mod launcher;
mod piped;
mod strays;

#[doc(hidden)]
pub use control::Control;
pub use job::{Captured, Ending, Job, RunError, Stream};
pub use launcher::Launcher;
#[doc(hidden)]
pub use piped::Piped;
pub use strays::{Tag, is_running_in};
