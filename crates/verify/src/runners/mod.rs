//! Which tests a line ran, and what became of each. Runners say so in their output, which an
//! `OutputReader` follows, or in files, which a `Collector` asks them to write. Both end in a
//! [`TestReport`].

mod collector;
mod counts;
mod files;
mod names;
mod output;
mod report;

pub(crate) use collector::Collector;
#[cfg(fuzzing)]
pub(crate) use files::read as read_report_file;
pub(crate) use output::OutputReader;
pub use report::{Outcome, TestReport, TestResult, Unloaded};
