//! What people read about a run. An [`EventLog`] holds what happened, one [`Event`] to a line. A
//! [`Report`] is `report.html`: one page that says whether the run is done, what a machine proved,
//! what is only claimed and what needs a person.
//!
//! Invariant: this crate runs nothing and judges nothing.
//!
//! ```
//! use waypost_report::{Item, ItemStatus, Report, RunVerdict};
//!
//! let mut report = Report::new("Billing <v2>", "goal", RunVerdict::Done);
//! report.items.push(Item::new("G1", "Export invoices", ItemStatus::Passed));
//! assert!(report.to_html().contains("Export invoices"));
//! ```

mod events;
mod labels;
mod model;
mod page;
mod tiles;
mod timeline;

/// What the live page shares with the report. It is no API.
#[doc(hidden)]
pub mod look {
    pub use crate::page::{AsText, Sections, lasting, pieces, shorn};

    /// The style sheet.
    pub const STYLE: &str = include_str!("../templates/report.css");
}

pub use events::{Event, EventLog};
pub use model::{
    Action, Attempt, CheckResult, Criterion, CriterionClass, Item, ItemStatus, Note, Report,
    Review, ReviewKind, RunVerdict, Span, Tone,
};
pub use tiles::TrustDebt;
