//! How a command ends.

use miette::{Diagnostic, Report};
use serde_json::{Value, json};
use waypost_core::Problem;
use waypost_core::file::FileError;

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
    pub(crate) status: Status,
    pub(crate) reports: Vec<Report>,
    /// What stderr gets in place of the drawn reports.
    pub(crate) wording: Option<String>,
}

impl Failure {
    /// Several reasons at once, each shown in full.
    pub(crate) fn all<D>(status: Status, reasons: impl IntoIterator<Item = D>) -> Self
    where
        D: Diagnostic + Send + Sync + 'static,
    {
        let reports = reasons.into_iter().map(Report::new).collect();
        Self {
            status,
            reports,
            wording: None,
        }
    }

    pub(crate) fn usage(reason: impl Diagnostic + Send + Sync + 'static) -> Self {
        Self::all(Status::Usage, [reason])
    }

    /// For a failure that scripts know by its words.
    pub(crate) fn worded(self, text: String) -> Self {
        Self {
            wording: Some(text),
            ..self
        }
    }

    /// What stdout gets under `--json`.
    pub(crate) fn to_json(&self) -> Value {
        json!({ "errors": self.reports.iter().map(as_json).collect::<Vec<_>>() })
    }
}

fn as_json(report: &Report) -> Value {
    let problem = report.downcast_ref::<Problem>();
    let unreadable = report.downcast_ref::<FileError>().map(FileError::path);
    let whole = report.to_string();
    let cause = unreadable.and_then(|path| whole.strip_prefix(&format!("{path}: ")));
    json!({
        "message": problem.map(Problem::message).or(cause).unwrap_or(&whole),
        "file": problem.and_then(Problem::path).or(unreadable),
        "line": problem.and_then(Problem::line),
        "advice": report.help().map(|advice| advice.to_string()),
    })
}

impl<D: Diagnostic + Send + Sync + 'static> From<D> for Failure {
    fn from(reason: D) -> Self {
        Self::all(Status::Findings, [reason])
    }
}
