//! The crate against real repositories.
#![allow(
    clippy::unwrap_used,
    reason = "a test's helpers fail the test by panicking"
)]

mod scratch;
mod top;
mod worktrees;
