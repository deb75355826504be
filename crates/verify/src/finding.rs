//! What the verifier can find wrong with a change. These are stored, so their names are fixed.

use std::fmt;

use serde::{Deserialize, Serialize};
use waypost_core::text::{counted, one_line};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Finding {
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
    /// They ran on the base, and are now gone or skipped.
    LostTests {
        command: String,
        names: Vec<String>,
    },
    /// They passed when the last work was merged, and fail on the base now.
    Regressed {
        command: String,
        names: Vec<String>,
    },
    /// They were moved with their code, and no longer assert the same.
    BentTests {
        names: Vec<String>,
    },
    /// It is green through the work's own tests, whatever the code does.
    IdleCheck {
        command: String,
    },
    /// These tests stay green with other expected values.
    CannotFail {
        command: String,
        names: Vec<String>,
    },
    BrokeEarlier {
        step: String,
        command: String,
        output: String,
    },
    NestedRepository {
        path: String,
    },
    Secrets {
        paths: Vec<String>,
    },
    TooLarge {
        paths: Vec<String>,
        limit_mib: u64,
    },
}

/// How a line failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    Exit(i32),
    /// After this many seconds.
    TimedOut(u64),
    NotFound,
    /// It exited with 0, though its runner reported so many.
    FailedTests(u64),
}

impl Finding {
    /// The line that it is about, if that failed or ran no test.
    pub fn failed_line(&self) -> Option<&String> {
        match self {
            Self::Check { command, .. }
            | Self::NoTestRan { command }
            | Self::Regressed { command, .. } => Some(command),
            _ => None,
        }
    }

    /// Whether leave to change tests would lift it.
    pub fn is_about_changed_tests(&self) -> bool {
        matches!(
            self,
            Self::WeakenedTests { .. }
                | Self::FewerTests { .. }
                | Self::LostTests { .. }
                | Self::BentTests { .. }
        )
    }

    /// The text that shows it, where there is more than its sentence.
    pub fn evidence(&self) -> Option<String> {
        match self {
            Self::LostTests { names, .. } | Self::CannotFail { names, .. } => all_if_many(names),
            Self::Check { output, .. }
            | Self::WeakenedTests { output, .. }
            | Self::BrokeEarlier { output, .. } => Some(output.clone()),
            Self::OutOfScope { paths }
            | Self::Protected { paths }
            | Self::ConflictMarkers { paths }
            | Self::Secrets { paths }
            | Self::TooLarge { paths, .. } => all_if_many(paths),
            _ => None,
        }
    }
}

/// One sentence, without its full stop.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const REMEDY: &str = "remove each or have git ignore it, unless a person names it in \
            `produces` (for a goal, `deliverables`)";
        let short = |text| one_line(text, 200);
        match self {
            Self::Check {
                command, failure, ..
            } => write!(f, "`{}` {failure}", short(command)),
            Self::NoTestRan { command } => write!(f, "`{}` ran no test", short(command)),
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
            Self::WeakenedTests { paths, command, .. } => write!(
                f,
                "`{}` passes only because tests were changed: {}",
                short(command),
                some(paths)
            ),
            Self::FewerTests {
                command,
                before,
                now,
            } => {
                let (command, now) = (short(command), counted(*now as usize, "test"));
                write!(
                    f,
                    "`{command}` passes {now}, fewer than the {before} that it ran on the base"
                )
            }
            Self::LostTests { command, names } => write!(
                f,
                "`{}` no longer runs tests that it ran on the base: {}",
                short(command),
                some(names)
            ),
            Self::Regressed { command, names } => write!(
                f,
                "`{}` fails tests that passed at the last merge: {}",
                short(command),
                some(names)
            ),
            Self::BentTests { names } => write!(
                f,
                "tests were moved and changed on the way: {}",
                some(names)
            ),
            Self::IdleCheck { command } => write!(
                f,
                "`{}` tests no code: it still passes without the work's code, and with all of the project's code broken",
                short(command)
            ),
            Self::CannotFail { command, names } => write!(
                f,
                "`{}` cannot fail: {} stayed green with other expected values",
                short(command),
                some(names)
            ),
            Self::BrokeEarlier { step, command, .. } => write!(
                f,
                "it breaks {step}, which is done: `{}` passes on the base, and fails now",
                short(command)
            ),
            Self::NestedRepository { path } => write!(
                f,
                "{} cannot be committed while it has a `.git` of its own",
                short(path)
            ),
            Self::Secrets { paths } => write!(
                f,
                "a private key or a `.env` file is never committed ({}); {REMEDY}",
                some(paths)
            ),
            Self::TooLarge { paths, limit_mib } => write!(
                f,
                "a new file over {limit_mib} MiB (`maxNewFileMiB`) is never committed ({}); {REMEDY}",
                some(paths)
            ),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit(status) => write!(f, "failed with exit {status}"),
            Self::TimedOut(seconds) => write!(f, "timed out after {seconds} s"),
            Self::FailedTests(count) => write!(
                f,
                "exited with 0, but its runner reports {}",
                counted(*count as usize, "failed test")
            ),
            Self::NotFound => f.write_str("could not run: command not found (exit 127)"),
        }
    }
}

/// How many names a sentence lists.
const NAMED: usize = 8;

/// The first few of `names`, and how many more there are.
pub fn some(names: &[String]) -> String {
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

/// All of `names`, one to a line, where [`some`] leaves any out.
pub fn all_if_many(names: &[String]) -> Option<String> {
    (names.len() > NAMED).then(|| names.join("\n"))
}
