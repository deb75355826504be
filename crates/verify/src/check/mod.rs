//! Running shell lines so that their results can be trusted. A [`CheckJob`] names a tree and its
//! [`Lines`]; a [`CheckRunner`] puts that tree in a folder, where a [`Shell`] runs each line as a
//! [`Check`].

mod elsewhere;
mod evidence;
mod excerpt;
mod job;
mod lines;
mod log;
mod marker;
mod receipt;
mod results;
mod reuse;
mod shell;

pub use elsewhere::{Answer, AwaitedAnswer, Question};
pub use evidence::{Check, EvidenceFolder, log_name};
pub use excerpt::{excerpt, gist};
pub use job::{CheckJob, CheckRunner};
pub use lines::{Line, Lines, Origin};
pub use receipt::{CheckEnding, EvidenceState, Inspection, Receipt};
pub use results::{CheckResults, CheckRun, LineResult, SetAside};
pub use reuse::{Conditions, Passes};
pub use shell::Shell;
