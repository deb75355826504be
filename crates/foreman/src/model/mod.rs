//! A goal as a state machine, and all that is kept about it. [`Progress::after`] maps a [`Stage`]
//! and an [`Outcome`] to the next stage. Nothing here opens a file or starts a process.

mod fault;
mod merge_queue;
mod progress;
mod record;
mod stage;
mod testing;
mod time;
mod turns;

pub(crate) use fault::{Checkpoint, Fault, Rejection};
pub(crate) use merge_queue::{MergeQueue, Order, Outlook};
pub(crate) use progress::{BeforeTurn, Policy, Progress};
pub(crate) use record::{
    Batch, Branch, Definition, Details, Evidence, Head, Record, Review, Reviews,
};
pub use record::{FailingWork, PullRequest};
pub(crate) use stage::{Hold, Outcome, Reason, Reviewer, Stage};
pub(crate) use testing::{HeldOutRuns, Testing, Tests};
pub(crate) use time::TimeSpent;
pub(crate) use turns::{Attempt, IMPLEMENTER, Seat, Turns, Usage};
