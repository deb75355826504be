//! `waypost-web` as released.

use std::fmt::Debug;

use camino::Utf8Path;
use waypost_web::{Server, Site};

implements! {
    Server: Debug, Send, Sync;
    Site: Debug, Send, Sync;
}

typed! {
    Server::start: fn(Site, std::net::SocketAddr) -> std::io::Result<Server>;
    Server::url: fn(&Server) -> &str;
    Server::finish: fn(Server, &waypost_core::Cancel);
    Site::new: fn(&Utf8Path, waypost_core::Clock, waypost_process::Launcher) -> Site;
    Site::with_project: fn(Site, &Utf8Path) -> Site;
    Site::with_person: fn(Site, &str) -> Site;
}
