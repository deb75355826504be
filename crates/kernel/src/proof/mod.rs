//! What any supervisor needs to hold work to account: checks with receipts, scope, deliverables,
//! the event log and the report.
//!
//! This layer starts no git: whoever calls it supplies the tree's hash and the changed paths.

mod check;
mod deliverable;
mod events;
mod excerpt;
mod glob;
mod log;
mod marker;
mod paths;
mod receipt;
pub mod report;

pub(crate) use check::log_name;
pub use check::{Check, EvidenceFolder};
pub(crate) use deliverable::Finder;
pub use deliverable::{Lack, Missing, missing_deliverables};
pub use events::{Event, EventLog};
pub use excerpt::excerpt;
pub use paths::{PathSet, out_of_scope};
pub use receipt::{CheckEnding, EvidenceState, Inspection, Receipt};
