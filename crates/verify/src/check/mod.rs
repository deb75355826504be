mod evidence;
mod excerpt;
mod log;
mod marker;
mod receipt;

pub use evidence::{Check, EvidenceFolder, log_name};
pub use excerpt::excerpt;
pub use receipt::{CheckEnding, EvidenceState, Inspection, Receipt};
