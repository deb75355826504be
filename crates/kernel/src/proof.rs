//! Checks with receipts, scope and deliverables, from [`waypost_verify`]; the event log and the
//! report, from [`waypost_report`].

pub use waypost_report::{Event, EventLog};
pub use waypost_verify::{
    Check, CheckEnding, EvidenceFolder, EvidenceState, Inspection, Lack, Missing, PathSet, Receipt,
    excerpt, missing_deliverables, out_of_scope,
};

/// `report.html`, from [`waypost_report`].
pub mod report {
    pub use waypost_report::{
        Action, Attempt, CheckResult, Criterion, CriterionClass, Item, ItemStatus, Note, Report,
        Review, ReviewKind, RunVerdict, Span, Tone, TrustDebt,
    };
}
