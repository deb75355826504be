//! Work trees with a git folder of their own, where other people's code can run git freely.
//!
//! A [`Template`] is read from the user's repository, and turns an [`OwnFolder`] into a
//! [`PrivateRepo`]. That has the user's settings, hooks and refs as copies, and borrows their
//! objects. What is made in it goes to the template's store of objects, and reaches the user only
//! by [`Template::deliver`].

mod config;
mod folder;
mod hooks;
mod outline;
mod packs;
mod repo;
mod template;
mod upgrade;
mod work_state;

pub use config::Pushes;
pub use folder::OwnFolder;
pub use outline::Outline;
pub use packs::{IncomingPack, Sender};
pub use repo::{Hooked, PrivateRepo};
pub use template::{Start, Template};
pub use work_state::WorkState;
