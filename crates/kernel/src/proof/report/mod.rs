//! `report.html`: one page that says whether a run is done, what a machine proved, what rests on
//! someone's word and what needs a person.
//!
//! ```
//! use waypost_kernel::proof::report::{Item, ItemStatus, Report, RunVerdict};
//!
//! let mut report = Report::new("Billing <v2>", "goal", RunVerdict::Done);
//! report.items.push(Item::new("G1", "Export invoices", ItemStatus::Passed));
//! assert!(report.to_html().contains("Export invoices"));
//! ```

mod labels;
mod model;
mod page;
mod tiles;
mod timeline;

pub use model::{
    Action, Attempt, CheckResult, Criterion, CriterionClass, Item, ItemStatus, Note, Report,
    Review, ReviewKind, RunVerdict, Span, Tone,
};
pub use tiles::TrustDebt;
