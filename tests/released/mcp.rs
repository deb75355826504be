//! `waypost-mcp` as released.

use std::fmt::Debug;

use camino::Utf8Path;
use waypost_mcp::Server;

implements! {
    Server: Clone, Debug, Send, Sync;
}

typed! {
    Server::new: fn(&Utf8Path, waypost_core::Clock, waypost_process::Launcher)
        -> Result<Server, waypost_core::Problem>;
    Server::serve_stdio: fn(Server) -> Result<(), waypost_core::Problem>;
}
