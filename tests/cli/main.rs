//! End-to-end tests: the built binary, real repositories and real child processes.

#![allow(
    clippy::unwrap_used,
    reason = "a test's helpers fail the test by panicking"
)]

mod sandbox;

mod agents;
mod draft;
mod drive;
mod foreman;
mod forges;
mod hosts;
mod import;
mod limits;
mod manual;
mod modules;
mod plan;
mod presets;
mod prove;
mod records;
mod run;
mod usage;
