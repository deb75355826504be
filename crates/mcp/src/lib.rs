//! waypost's projects, plans and runs as tools of the Model Context Protocol.
//!
//! Invariant: a tool is one library call on files under one root, with a reply of bounded size.
//! None runs a shell line, passes a person's gate, approves or merges.
//!
//! ```
//! use waypost_core::Clock;
//! use waypost_mcp::Server;
//! use waypost_process::Launcher;
//!
//! let folder = camino_tempfile::tempdir()?;
//! let launcher = Launcher::new(std::env::vars_os(), Default::default());
//! let server = Server::new(folder.path(), Clock::system(), launcher)?;
//! # if false {
//! server.serve_stdio()?;
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod protocol;
mod reply;
mod root;
mod tools;

use camino::Utf8Path;
use waypost_core::{Clock, Problem};
use waypost_process::Launcher;

use crate::root::Root;

type Result<T> = std::result::Result<T, Problem>;

/// The tools, for the files under one folder. It holds no cache: each call reads the files anew.
#[derive(Clone, Debug)]
pub struct Server {
    root: Root,
    clock: Clock,
    launcher: Launcher,
}

impl Server {
    /// A server confined to the folder `root`. `launcher` starts git, and its `WAYPOST_ROLE` says
    /// whether the caller is an agent that waypost started.
    pub fn new(root: &Utf8Path, clock: Clock, launcher: Launcher) -> Result<Self> {
        Ok(Self {
            root: Root::at(root)?,
            clock,
            launcher,
        })
    }

    /// Answers one client on standard input and output, until it closes the input. This blocks,
    /// on an async runtime of its own.
    pub fn serve_stdio(self) -> Result<()> {
        protocol::serve_stdio(self)
    }
}
