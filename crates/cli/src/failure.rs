//! How a command ends.

use std::io::Write;

use miette::{Diagnostic, Report};

use crate::output;

/// The exit statuses, which scripts rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Success = 0,
    /// Findings, a refusal or a failed goal.
    Findings = 1,
    /// Wrong arguments, or settings that cannot be used.
    Usage = 2,
    /// What remains waits on a person.
    Waiting = 3,
    Interrupted = 130,
}

impl Status {
    pub(crate) fn findings_if(found: bool) -> Self {
        if found { Self::Findings } else { Self::Success }
    }
}

pub(crate) type Outcome = Result<Status, Failure>;

/// A command that stopped short. By default that is a refusal, with status 1.
#[derive(Debug)]
pub(crate) struct Failure {
    status: Status,
    reports: Vec<Report>,
}

impl Failure {
    /// Several reasons at once, each shown in full.
    pub(crate) fn all<D>(status: Status, reasons: impl IntoIterator<Item = D>) -> Self
    where
        D: Diagnostic + Send + Sync + 'static,
    {
        let reports = reasons.into_iter().map(Report::new).collect();
        Self { status, reports }
    }

    pub(crate) fn usage(reason: impl Diagnostic + Send + Sync + 'static) -> Self {
        Self::all(Status::Usage, [reason])
    }

    pub(crate) fn report(self) -> Status {
        for report in &self.reports {
            // With stderr gone there is nobody left to tell.
            let _ = write!(
                anstream::stderr(),
                "{}",
                output::diagnostic(report.as_ref())
            );
        }
        self.status
    }
}

impl<D: Diagnostic + Send + Sync + 'static> From<D> for Failure {
    fn from(reason: D) -> Self {
        Self::all(Status::Findings, [reason])
    }
}
