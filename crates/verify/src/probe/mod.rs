//! Questions that are asked by running the checks on other trees than the work.

mod base_tests;
mod isolation;

pub use base_tests::ChangedTests;
pub use isolation::line_that_reads_elsewhere;
