//! What each part of a change is: work, a test, out of bounds, left by a tool, or not to be
//! committed. Start at [`Rules`]. Nothing here runs a project's code.

mod by_products;
mod deliverable;
mod glob;
mod kinds;
mod markers;
mod paths;
mod rules;
mod test_paths;
mod unwanted;

pub use by_products::{ByProducts, by_product_name, cache_of};
pub use deliverable::{Finder, Lack, Missing, missing_deliverables};
pub use kinds::is_lockfile;
pub(crate) use kinds::{is_manifest, is_source_code};
pub(crate) use markers::with_conflict_markers;
pub use paths::{PathSet, out_of_scope};
pub use rules::{OutOfBounds, Rules, WrittenRules};
pub use test_paths::TestPaths;
pub use unwanted::{Unwanted, environment_on_disk, find_unwanted, holds_packages};
