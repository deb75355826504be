//! `waypost-import` as released.

use std::fmt::Debug;

use camino::Utf8Path;
use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_import::{Format, Import, Warning};

implements! {
    Format: Clone, Debug, Eq, PartialEq, Send, Sync;
    Import: Clone, Debug, Send, Sync;
    Warning: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
}

fields! {
    Import { source: Utf8PathBuf, name: String, tasks: usize, plan: String,
        warnings: Vec<Warning> };
    Warning { at: String, message: String };
}

variants! {
    Format { Backlog, Beads, TaskMaster { tag: Option<String> }, Ralph, SpecKit };
}

typed! {
    Import::read: fn(&Format, &Utf8Path, waypost_core::Date)
        -> Result<Import, waypost_core::Problem>;
    Import::project: fn(&Import, &str) -> waypost_project::NewProject;
}
