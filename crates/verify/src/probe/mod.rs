//! Questions that are asked by running the checks on other trees than the work. Each is a function
//! of an [`Inquiry`], whose runner lets the [`OldFailures`] stay red.

mod base_harness;
mod dependence;
mod expectations;
mod inquiry;
mod isolation;
mod lost_tests;
mod old_failures;
mod strength;

pub use base_harness::{Agreement, ask_base_harness};
pub(crate) use dependence::{Dependence, ask_dependence};
pub(crate) use expectations::{Target, tests_that_cannot_fail};
pub use inquiry::Inquiry;
pub use isolation::{line_that_reads_elsewhere, with_broken_sources};
pub(crate) use lost_tests::lost_tests;
pub use lost_tests::may_have_lost_tests;
pub use old_failures::{Excusing, OldFailures};
pub(crate) use strength::measure_strength;
