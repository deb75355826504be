//! The page of `waypost watch`: what needs a person, the plan, each step as it is worked on, and
//! buttons for the steering commands. A [`Site`] says which projects it shows, and a [`Server`]
//! serves it until it is dropped.
//!
//! Invariant: the server stores nothing. Each answer is read from the project's files,
//! and each button calls the same function as its command. The addresses below the page's own are
//! for its script, and are no API.
//!
//! ```
//! use waypost_core::Clock;
//! use waypost_process::Launcher;
//! use waypost_web::{Server, Site};
//!
//! let folder = camino_tempfile::tempdir()?;
//! let site = Site::new(folder.path(), Clock::system(), Launcher::new(std::env::vars_os(), Default::default()));
//! let server = Server::start(site, "127.0.0.1:0".parse()?)?;
//! assert!(server.url().starts_with("http://127.0.0.1:"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod action;
mod guard;
mod limits;
mod routes;
mod server;
mod site;
mod views;

pub use server::Server;
pub use site::Site;
