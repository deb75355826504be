//! What the foreman keeps under `.supervisor/`. [`Layout`] says where; [`Store`] holds the goals'
//! state, and the [`Inbox`] what people have said.

pub(crate) mod baselines;
pub(crate) mod files;
mod inbox;
mod layout;
mod lock;
mod public_files;
mod state;

pub(crate) use inbox::{Command, Inbox, UserCommand};
pub(crate) use layout::{FOLDER, Layout};
pub(crate) use lock::{FileLock, ProjectLock};
pub use public_files::PublicFiles;
pub(crate) use state::{State, Store};
