//! What can be wrong with a goal's work. Every one of these is repair work, never a question.

use std::fmt;

use serde::{Deserialize, Serialize};
use waypost_core::text::{counted, one_line, sha256};
use waypost_git::Oid;

/// Work that was sent back, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Rejection {
    pub(crate) at: Checkpoint,
    /// The tree, or the commit, that was judged.
    pub(crate) tree: Oid,
    pub(crate) faults: Vec<Fault>,
}

/// Where work can be sent back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Checkpoint {
    Gate,
    Review,
    Merge,
    PostMerge,
    Audit,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Fault {
    Check {
        command: String,
        failure: Failure,
        output: String,
    },
    NoTestRan {
        command: String,
    },
    NoChange,
    OutOfScope {
        paths: Vec<String>,
    },
    Protected {
        paths: Vec<String>,
    },
    MissingDeliverable {
        entry: String,
        why: String,
    },
    ConflictMarkers {
        paths: Vec<String>,
    },
    /// `command` passes only with `paths` as the work has changed them.
    WeakenedTests {
        paths: Vec<String>,
        command: String,
        output: String,
    },
    FewerTests {
        command: String,
        before: u64,
        now: u64,
    },
    Hook {
        status: i32,
        output: String,
    },
    ChangesRequested {
        body: String,
    },
    ForgeChecks {
        names: Vec<String>,
    },
    Conflict {
        paths: Vec<String>,
    },
    NestedRepository {
        path: String,
    },
    NotOnBase,
}

/// How a line failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Failure {
    Exit(i32),
    /// After this many seconds.
    TimedOut(u64),
    NotFound,
}

impl Rejection {
    /// Equal for two attempts that got nowhere. Output is left out: it holds times and paths.
    pub(crate) fn fingerprint(&self) -> String {
        let faults = self.faults.iter().map(|fault| match fault {
            Fault::ChangesRequested { .. } => "review".to_owned(),
            other => other.to_string(),
        });
        sha256(faults.fold(self.tree.to_string(), |all, fault| all + "\n" + &fault))
    }

    pub(crate) fn sentences(&self) -> Vec<String> {
        self.faults.iter().map(Fault::to_string).collect()
    }
}

impl Checkpoint {
    pub(crate) fn verdict(self) -> &'static str {
        match self {
            Self::Gate => "refused by the checks",
            Self::Review => "sent back in review",
            Self::Merge => "sent back at the merge",
            Self::PostMerge => "failed after the merge",
            Self::Audit => "reopened by the final audit",
        }
    }
}

impl Fault {
    /// The text that shows it, where there is more than its sentence.
    pub(crate) fn evidence(&self) -> Option<String> {
        match self {
            Self::Check { output, .. }
            | Self::WeakenedTests { output, .. }
            | Self::Hook { output, .. } => Some(output.clone()),
            Self::ChangesRequested { body } => Some(body.clone()),
            Self::OutOfScope { paths }
            | Self::Protected { paths }
            | Self::ConflictMarkers { paths }
            | Self::Conflict { paths } => (paths.len() > NAMED).then(|| paths.join("\n")),
            _ => None,
        }
        .filter(|text| !text.trim().is_empty())
    }
}

/// One sentence, without its full stop.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |command| one_line(command, 200);
        match self {
            Self::Check {
                command, failure, ..
            } => write!(f, "`{}` {failure}", short(command)),
            Self::NoTestRan { command } => write!(f, "`{}` ran no test", short(command)),
            Self::NestedRepository { path } => write!(
                f,
                "{} cannot be committed while it has a `.git` of its own",
                short(path)
            ),
            Self::NotOnBase => {
                f.write_str("the base no longer holds the commit that it was merged as")
            }
            Self::NoChange => f.write_str("no change was made"),
            Self::OutOfScope { paths } => write!(
                f,
                "changes outside the allowed paths were reverted: {}",
                some(paths)
            ),
            Self::Protected { paths } => write!(
                f,
                "changes to protected paths were reverted: {}",
                some(paths)
            ),
            Self::MissingDeliverable { entry, why } => {
                write!(f, "the deliverable `{}` is missing: {why}", short(entry))
            }
            Self::ConflictMarkers { paths } => write!(
                f,
                "conflict markers or unresolved conflicts are left in {}",
                some(paths)
            ),
            Self::WeakenedTests { paths, command, .. } => {
                write!(
                    f,
                    "`{}` passes only because tests were changed: {}",
                    short(command),
                    some(paths)
                )
            }
            Self::FewerTests {
                command,
                before,
                now,
            } => {
                let now = counted(*now as usize, "test");
                write!(
                    f,
                    "`{}` passes {now}, fewer than the {before} that it ran on the base",
                    short(command)
                )
            }
            Self::Hook { status, .. } => write!(f, "a git hook refused the commit (exit {status})"),
            Self::ChangesRequested { body } => {
                write!(f, "the review asks for changes: {}", short(body))
            }
            Self::ForgeChecks { names } => {
                write!(f, "the forge's checks did not pass: {}", some(names))
            }
            Self::Conflict { paths } if paths.is_empty() => {
                f.write_str("the branch must first take in the base")
            }
            Self::Conflict { paths } => write!(f, "it conflicts with the base in {}", some(paths)),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit(status) => write!(f, "failed with exit {status}"),
            Self::TimedOut(seconds) => write!(f, "timed out after {seconds} s"),
            Self::NotFound => f.write_str("could not run: command not found (exit 127)"),
        }
    }
}

/// How many names a sentence lists.
const NAMED: usize = 8;

pub(crate) fn some(names: &[String]) -> String {
    let shown: Vec<_> = names
        .iter()
        .take(NAMED)
        .map(|name| one_line(name, 200))
        .collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
