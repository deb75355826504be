//! Turning the state machine: for a whole run, or one step at a time. A [`Shift`] holds the lock;
//! the [`Queue`] says which goal is next; the recorder saves each outcome and tells it as an event.

mod audit;
mod caps;
mod done;
mod done_lines;
mod elsewhere;
mod events;
mod merges;
mod queue;
mod recorder;
mod records;
mod reverts;
mod run;
mod shift;
mod source;
mod steps;
mod stops;
mod survey;
mod task;
mod updates;

pub use events::{News, Subject};
pub(crate) use queue::Queue;
pub use queue::RunOptions;
pub use shift::Shift;
pub use source::{Claimed, GoalSource, Started};
