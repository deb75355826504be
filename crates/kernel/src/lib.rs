//! Proof that work was done, and the phased run that is built on it.
//!
//! [`proof`] runs a command and keeps a receipt, measures scope, finds deliverables, logs events
//! and draws the report. [`phases`] adds a plan in a folder, with phase checks and an audit.
//! [`toolchain`] finds the commands that a project is checked with.
//!
//! Invariant: this crate knows no agent and no forge, and never changes git's index or refs.
//!
//! ```
//! use waypost_kernel::proof::{missing_deliverables, out_of_scope};
//!
//! let strays = out_of_scope(["src/lib.rs", "deploy.sh"], &["src/"]);
//! assert_eq!(strays, ["deploy.sh"]);
//!
//! let missing = missing_deliverables(".".into(), &["src/*.rs", "MANUAL.md"]);
//! assert_eq!(missing[0].entry, "MANUAL.md");
//! ```

pub mod phases;
pub mod proof;

pub use waypost_verify::toolchain;
