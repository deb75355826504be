use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_core::{Date, Level};

/// A breach of the context contract. The optional fields appear only with the codes that have them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ContextFinding {
    /// A warning or an error.
    pub level: Level,
    /// The rule, such as `evidence-drift`. Codes are stable; messages are not.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
    /// The key that is missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<&'static str>,
    /// The day that has gone stale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_of: Option<Date>,
    /// The source of the evidence concerned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Its pin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    /// What it is now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<String>,
    /// The record, in a lint of single records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Utf8PathBuf>,
    /// The record, in a finding of the graph.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<Utf8PathBuf>,
    /// The line concerned. It is not part of the JSON form.
    #[serde(skip)]
    pub line: Option<usize>,
}

impl ContextFinding {
    pub(crate) fn error(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            level: Level::Error,
            code,
            message: message.into(),
            key: None,
            as_of: None,
            source: None,
            expected: None,
            actual: None,
            file: None,
            path: None,
            line: None,
        }
    }

    pub(crate) fn warn(code: &'static str, message: impl Into<String>) -> Self {
        Self {
            level: Level::Warn,
            ..Self::error(code, message)
        }
    }

    /// An error that says what `problem` says.
    pub(crate) fn of(code: &'static str, problem: &waypost_core::Problem) -> Self {
        let line = problem.line();
        let at = line
            .map(|line| format!("line {line}: "))
            .unwrap_or_default();
        let advice = problem
            .advice()
            .map(|advice| format!("; {advice}"))
            .unwrap_or_default();
        Self {
            line,
            ..Self::error(code, format!("{at}{}{advice}", problem.message()))
        }
    }

    pub(crate) fn about(self, source: &str) -> Self {
        Self {
            source: Some(source.to_owned()),
            ..self
        }
    }
}
