//! Decides whether a bundle of records may leave: each must permit it, and none may refer to
//! anything outside the bundle.
//!
//! Invariant: it fails closed, and never sends, writes or adds anything. One refusal refuses the
//! whole bundle.
//!
//! ```
//! use waypost_share::{Destination, Export, Record, Rule};
//!
//! let guide = |body| vec![Record::new("/w/guide.md", format!("---\nkeep: share\n---\n{body}"))];
//! let export = Export::to(Destination::Share);
//! assert!(export.check(guide("See [below](#end).")).is_ok());
//!
//! let refusals = export.check(guide("See [my notes](notes.md).")).unwrap_err();
//! assert_eq!(refusals[0].rule, Rule::OutsideBundle);
//! ```

mod export;
mod inspect;
mod members;
mod refusal;
mod scan;

pub use export::{Bundle, Destination, Export, Record};
pub use refusal::{Refusal, Rule};
