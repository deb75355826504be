//! What waypost saw when it ran a check, and what a log is worth with or without that.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The record of one run of a check. It is unsigned: it guards against mistakes and wishful
/// claims, not against someone who computes the hashes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Receipt {
    #[serde(default = "first_version")]
    pub(super) version: u32,
    /// What was started: `sh`, `-c` and the shell line.
    pub argv: Vec<String>,
    /// The exit status; 128 + n for signal n. A check that did not end by itself never has 0.
    pub exit: i32,
    /// How it came to an end.
    #[serde(default)]
    pub ending: CheckEnding,
    /// How long it ran.
    pub duration_ms: u64,
    /// The SHA-256 of its log.
    pub log_sha256: String,
    /// The hash of the work tree just before it started.
    pub tree: String,
    /// The sandbox that it ran in, such as `bubblewrap` or `Landlock, offline`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<String>,
    /// The worker's machine that it ran on. `None` is the machine that holds the receipt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
}

fn first_version() -> u32 {
    1
}

impl Receipt {
    pub(super) const VERSION: u32 = 1;

    /// Whether the check exited with status 0.
    pub fn passed(&self) -> bool {
        self.exit == 0 && self.ending == CheckEnding::Exited
    }

    /// How long it ran.
    pub fn duration(&self) -> Duration {
        Duration::from_millis(self.duration_ms)
    }

    /// How it ended, in a few words: `exit 1`, `timed out`.
    pub fn outcome(&self) -> String {
        match self.ending {
            CheckEnding::Exited => format!("exit {}", self.exit),
            CheckEnding::TimedOut => "timed out".to_owned(),
            CheckEnding::NotStarted => "could not start".to_owned(),
            CheckEnding::Cancelled => "interrupted".to_owned(),
        }
    }
}

/// How a check came to an end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CheckEnding {
    /// By itself, or by a signal that waypost did not send.
    #[default]
    Exited,
    /// It ran past its timeout. The exit status is recorded as 124.
    TimedOut,
    /// The shell could not be started. The exit status is recorded as 127.
    NotStarted,
    /// A stop was asked for. The exit status is recorded as 130.
    Cancelled,
}

/// What stands behind a check's log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EvidenceState {
    /// An intact receipt, made on this very tree.
    Verified,
    /// An intact receipt, made on another tree.
    Stale,
    /// No intact receipt: only the log's last exit marker speaks.
    SelfReported,
    /// There is no log.
    #[default]
    Absent,
}

impl fmt::Display for EvidenceState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Verified => "verified",
            Self::Stale => "stale",
            Self::SelfReported => "self-reported",
            Self::Absent => "absent",
        })
    }
}

/// What the evidence on disk says of one check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Inspection {
    /// What stands behind it.
    pub state: EvidenceState,
    /// The exit status, from the receipt or else from the log's last marker.
    pub exit: Option<i32>,
    /// Why it does not pass. `None` is a pass, whatever the state.
    pub failure: Option<String>,
    /// The receipt, if it is intact.
    pub receipt: Option<Receipt>,
}

impl Inspection {
    /// Whether waypost itself saw the check pass on this very tree.
    pub fn is_proof(&self) -> bool {
        self.state == EvidenceState::Verified && self.failure.is_none()
    }

    pub(super) fn of_receipt(receipt: Receipt, tree: &str) -> Self {
        Self {
            state: match receipt.tree == tree {
                true => EvidenceState::Verified,
                false => EvidenceState::Stale,
            },
            exit: Some(receipt.exit),
            failure: (!receipt.passed()).then(|| receipt.outcome()),
            receipt: Some(receipt),
        }
    }

    pub(super) fn of_marker(marker: Option<&str>) -> Self {
        let exit = marker.and_then(|number| number.parse().ok());
        Self {
            state: EvidenceState::SelfReported,
            exit,
            failure: match marker {
                _ if exit == Some(0) => None,
                Some(number) => Some(format!("exit {number:.20}")),
                None => Some("no exit marker in the log".to_owned()),
            },
            receipt: None,
        }
    }

    pub(super) fn failing(state: EvidenceState, failure: impl fmt::Display) -> Self {
        Self {
            state,
            exit: None,
            failure: Some(failure.to_string()),
            receipt: None,
        }
    }
}
