//! The state in words and values for people, scripts and agents: a goal's [`Standing`], prompts,
//! the proof of a goal and the reports. Nothing here changes anything.

mod insight;
pub(crate) mod markdown;
pub(crate) mod neighbours;
pub(crate) mod prompt;
pub(crate) mod proof;
pub(crate) mod report;
mod standing;
mod step;
pub(crate) mod story;
mod summary;

pub use insight::Insight;
pub use proof::Proof;
pub use standing::{GoalStatus, Standing};
pub use step::GoalStep;
pub use summary::{RunEnding, RunSummary};
