mod deliverable;
mod glob;
mod paths;

pub use deliverable::{Finder, Lack, Missing, missing_deliverables};
pub use paths::{PathSet, out_of_scope};
