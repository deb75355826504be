//! Where goals are worked on and checked. A [`Workspace`] gives each goal a [`WorkingCopy`] and
//! runs checks on trees. There are two: [`git`], and [`PlainWorkspace`] for a folder without it.

mod contract;
mod environment;
pub(crate) mod git;
mod notes;
mod plain;
mod setup_marker;
mod stamps;
mod working_copy;

pub(crate) use contract::{Purpose, Workspace};
pub(crate) use environment::{Environment, Tags};
pub(crate) use plain::PlainWorkspace;
pub(crate) use working_copy::{Owner, Work, WorkingCopy};
