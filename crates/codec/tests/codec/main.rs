//! The codec, through its public interface.

#![allow(
    clippy::unwrap_used,
    reason = "a test's helpers fail the test by panicking"
)]

mod body;
mod header;
mod kinds;
mod lossless;
