//! What can be wrong with a goal's work. Every one of these is repair work, never a question.

use std::fmt;

use serde::{Deserialize, Serialize};
use waypost_core::text::{counted, one_line, sha256};
use waypost_git::Oid;
use waypost_verify::authored::Objection;
use waypost_verify::finding::{Finding, all_if_many, some};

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
    #[serde(rename = "gate")]
    Checks,
    /// It is the tester's to mend.
    Tests,
    Review,
    Merge,
    PostMerge,
    Audit,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Fault {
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
    /// The forge's queue ran these on its own merge, and threw the pull request out.
    ForgeQueue {
        names: Vec<String>,
    },
    Conflict {
        paths: Vec<String>,
    },
    NotOnBase,
    /// Each is a goal with one of its lines. Mending the first has broken the second.
    Contradiction {
        between: [(String, String); 2],
    },
    /// In what the tester wrote.
    UnfitTests(Objection),
    /// By the implementer's word.
    WrongTest {
        why: String,
    },
    HeldOut {
        count: u64,
        names: Vec<String>,
        /// Their output and where they are, once the implementer may know.
        shown: Option<String>,
    },
    HeldOutNotRun,
    /// The work lacks some of the tester's tests in these files.
    LacksTests {
        paths: Vec<String>,
    },
    /// What the work did to these files' tests was undone.
    TestsRestored {
        paths: Vec<String>,
    },
    /// The implementer cannot do all of it, so it is to be split.
    Partial {
        missing: String,
    },
    /// How the turn ended that changed nothing, if that was not well.
    TurnEnded {
        ending: String,
    },
    /// By the verifier.
    #[serde(untagged)]
    Found(Finding),
}

impl Rejection {
    /// The words of those who asked for changes.
    pub(crate) fn requests(&self) -> impl Iterator<Item = String> {
        self.faults.iter().filter_map(|fault| match fault {
            Fault::ChangesRequested { body } => Some(body.clone()),
            _ => None,
        })
    }

    /// Equal for two attempts that got nowhere. Output is left out: it holds times and paths.
    pub(crate) fn fingerprint(&self) -> String {
        let faults = self.faults.iter().map(|fault| match fault {
            Fault::ChangesRequested { .. } => "review".to_owned(),
            other => other.to_string(),
        });
        sha256(faults.fold(self.tree.to_string(), |all, fault| all + "\n" + &fault))
    }

    /// Whether the work would pass if it were allowed to change tests.
    pub(crate) fn is_only_about_changed_tests(&self) -> bool {
        let is_about_tests =
            |fault: &Fault| matches!(fault, Fault::Found(it) if it.is_about_changed_tests());
        !self.faults.is_empty() && self.faults.iter().all(is_about_tests)
    }

    pub(crate) fn sentences(&self) -> Vec<String> {
        self.faults.iter().map(Fault::to_string).collect()
    }
}

impl Checkpoint {
    pub(crate) fn verdict(self) -> &'static str {
        match self {
            Self::Checks => "refused by the checks",
            Self::Tests => "sent back to the tester",
            Self::Review => "sent back in review",
            Self::Merge => "sent back at the merge",
            Self::PostMerge => "failed after the merge",
            Self::Audit => "reopened by the final audit",
        }
    }
}

impl Fault {
    pub(crate) fn all(findings: impl IntoIterator<Item = Finding>) -> Vec<Self> {
        findings.into_iter().map(Self::Found).collect()
    }

    /// The text that shows it, where there is more than its sentence.
    pub(crate) fn evidence(&self) -> Option<String> {
        match self {
            Self::Found(finding) => finding.evidence(),
            Self::Hook { output: text, .. } | Self::ChangesRequested { body: text } => {
                Some(text.clone())
            }
            Self::UnfitTests(Objection { output: text, .. }) | Self::WrongTest { why: text } => {
                Some(text.clone())
            }
            Self::HeldOut { names, shown, .. } => shown.clone().or_else(|| all_if_many(names)),
            Self::Conflict { paths }
            | Self::LacksTests { paths }
            | Self::TestsRestored { paths } => all_if_many(paths),
            Self::HeldOutNotRun | Self::Partial { .. } | Self::TurnEnded { .. } => None,
            Self::ForgeChecks { .. }
            | Self::ForgeQueue { .. }
            | Self::NotOnBase
            | Self::Contradiction { .. } => None,
        }
        .filter(|text| !text.trim().is_empty())
    }

    /// What the command that failed printed.
    pub(crate) fn output(&self) -> Option<&str> {
        match self {
            Self::Found(Finding::Check { output, .. } | Finding::BrokeEarlier { output, .. })
            | Self::UnfitTests(Objection { output, .. })
            | Self::Hook { output, .. } => Some(output),
            _ => None,
        }
    }
}

/// One sentence, without its full stop.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Found(finding) => finding.fmt(f),
            Self::UnfitTests(objection) => f.write_str(&objection.why),
            Self::WrongTest { why } => write!(
                f,
                "the implementer says that a test is wrong: {}",
                one_line(why, 600)
            ),
            Self::HeldOut {
                count,
                names,
                shown,
            } => {
                match count {
                    0 => f.write_str("the checks fail with the held-out tests in place")?,
                    _ => write!(f, "{} failed", counted(*count as usize, "held-out test"))?,
                }
                if !names.is_empty() {
                    write!(f, ": {}", some(names))?;
                }
                f.write_str(if shown.is_some() {
                    "; they are now shown, since they may be wrong"
                } else {
                    ""
                })
            }
            Self::HeldOutNotRun => {
                f.write_str("the work keeps held-out tests from running, or skips them")
            }
            Self::LacksTests { paths } => write!(
                f,
                "some of the tester's tests are missing from {}",
                some(paths)
            ),
            Self::TestsRestored { paths } => write!(
                f,
                "changes to the tester's tests were undone: {}",
                some(paths)
            ),
            Self::Partial { missing } => write!(
                f,
                "the agent says that this is missing: {}",
                one_line(missing, 600)
            ),
            Self::TurnEnded { ending } => write!(f, "the agent {ending}"),
            Self::NotOnBase => {
                f.write_str("the base no longer holds the commit that it was merged as")
            }
            Self::Contradiction {
                between: [(one, line), (other, others_line)],
            } => write!(
                f,
                "`{}` of {one} and `{}` of {other} seem to contradict each other",
                one_line(line, 200),
                one_line(others_line, 200)
            ),
            Self::Hook { status, .. } => write!(f, "a git hook refused the commit (exit {status})"),
            Self::ChangesRequested { body } => {
                write!(f, "the review asks for changes: {}", one_line(body, 200))
            }
            Self::ForgeChecks { names } => {
                write!(f, "the forge's checks did not pass: {}", some(names))
            }
            Self::ForgeQueue { names } => {
                f.write_str("the checks of the forge's merge queue did not pass on its merge")?;
                match names.is_empty() {
                    true => Ok(()),
                    false => write!(f, ": {}", some(names)),
                }
            }
            Self::Conflict { paths } if paths.is_empty() => {
                f.write_str("the branch must first take in the base")
            }
            Self::Conflict { paths } => write!(f, "it conflicts with the base in {}", some(paths)),
        }
    }
}
