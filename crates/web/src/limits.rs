//! Every bound of the server and the page. `docs/watch.md` states them.

use std::time::Duration;

/// A further connection waits until one closes.
pub(crate) const CONNECTIONS: usize = 64;
/// How many requests are worked on at once.
pub(crate) const WORKERS: usize = 8;
pub(crate) const HEAD_BYTES: usize = 16 << 10;
pub(crate) const BODY_BYTES: usize = 256 << 10;
/// For a request's head to arrive, and again for its body. An idle connection gets as long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) const NEEDS: usize = 20;
pub(crate) const EVENTS: usize = 30;
pub(crate) const DIFF_LINES: usize = 10_000;
/// The newest logs of a step that are shown, and how much of the end of each.
pub(crate) const LOGS: usize = 10;
pub(crate) const LOG_LINES: usize = 200;
pub(crate) const LOG_BYTES: u64 = 256 << 10;
pub(crate) const LOG_LINE_CHARS: usize = 500;
