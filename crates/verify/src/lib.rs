//! Decides whether a change is proven. It runs a [`Check`] and keeps a [`Receipt`] in an
//! [`EvidenceFolder`], measures scope with a [`PathSet`], and finds [`missing_deliverables`].
//!
//! The verifier that the foreman and `waypost run` share is built from these. It works on trees,
//! and asks every question that needs code to run through a `CheckRunner`. It is `#[doc(hidden)]`
//! and no API yet; start reading at `verdict::Verifier`. Its answer is a [`Grade`], with any [`Doubt`]s.
//!
//! Invariant: this crate knows no goal, agent or plan.
//!
//! ```
//! use waypost_verify::{missing_deliverables, out_of_scope};
//!
//! let strays = out_of_scope(["src/lib.rs", "deploy.sh"], &["src/"]);
//! assert_eq!(strays, ["deploy.sh"]);
//!
//! let missing = missing_deliverables(".".into(), &["src/*.rs", "MANUAL.md"]);
//! assert_eq!(missing[0].entry, "MANUAL.md");
//! ```

#[doc(hidden)]
pub mod authored;
#[doc(hidden)]
pub mod baseline;
#[doc(hidden)]
pub mod change;
#[doc(hidden)]
pub mod check;
mod command_line;
mod doubt;
#[doc(hidden)]
pub mod earlier;
#[doc(hidden)]
pub mod error;
#[cfg(test)]
mod fake;
mod files;
#[doc(hidden)]
pub mod finding;
#[cfg(fuzzing)]
pub mod fuzzing;
mod grade;
#[doc(hidden)]
pub mod harness;
#[doc(hidden)]
pub mod probe;
#[doc(hidden)]
pub mod runners;
mod syntax;
pub mod toolchain;
#[doc(hidden)]
pub mod trees;
#[doc(hidden)]
pub mod verdict;

#[doc(inline)]
pub use change::{Lack, Missing, PathSet, missing_deliverables, out_of_scope};
#[doc(inline)]
pub use check::{Check, CheckEnding, EvidenceFolder, EvidenceState, Inspection, Receipt, excerpt};
pub use doubt::{Doubt, DoubtKind};
pub use grade::{Grade, Strength};
