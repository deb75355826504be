use serde::Serialize;
use waypost_git::{CommitId, Oid};
use waypost_verify::baseline::Baseline;
use waypost_verify::finding::{Finding, some};
use waypost_verify::verdict::Verdict;
use waypost_verify::{Doubt, DoubtKind, Grade, PathSet, Strength};

use crate::store::FOLDER;

/// What came of [`prove`](super::prove).
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Proved {
    /// Whether the work would pass. It would be sent back if it has any finding.
    pub passed: bool,
    /// What the checks show. Work that does not pass is unchecked.
    pub grade: Grade,
    /// Why it would be sent back.
    pub findings: Vec<ProveFinding>,
    /// What a person should look at.
    pub doubts: Vec<Doubt>,
    /// How many mutants its own lines caught, if any were made.
    pub strength: Option<Strength>,
    /// A sentence for each question that could not be asked.
    pub not_asked: Vec<String>,
    /// The commit that it was compared with.
    pub base: Oid,
    /// The paths that it changes.
    pub files_changed: Vec<String>,
    /// The lines that ran on it.
    pub checks: Vec<ProvedCheck>,
}

/// A reason to send work back.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ProveFinding {
    /// Such as `check`, `weakened_tests` or `cannot_fail`.
    pub kind: String,
    /// One sentence, without its full stop.
    pub message: String,
    /// The output or the list that shows it.
    pub output: Option<String>,
    /// Whether leave to change tests would lift it.
    #[doc(hidden)]
    #[serde(skip)]
    pub about_changed_tests: bool,
}

/// One line's result.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ProvedCheck {
    /// The shell line.
    pub command: String,
    /// Whether it passes on the work.
    pub passed: bool,
    /// Whether it passed on the base.
    pub passed_before: bool,
    /// How many of its tests pass; none if waypost could see none.
    pub tests: u64,
    /// The tests that were red on the base, and were set aside.
    pub still_failing: Vec<String>,
}

impl Proved {
    pub(super) fn new(
        base: CommitId,
        before: &Baseline,
        findings: &[Finding],
        verdict: Verdict,
        protected: &PathSet,
    ) -> Self {
        let Verdict {
            mut assessment,
            changed,
            results,
            ..
        } = verdict;
        let mut findings: Vec<_> = findings.iter().map(ProveFinding::of).collect();
        let paths: Vec<_> = changed
            .iter()
            .filter(|path| protected.contains(path))
            .cloned()
            .collect();
        if !paths.is_empty() {
            let message = format!("it changes protected paths: {}", some(&paths));
            findings.push(ProveFinding {
                message,
                ..ProveFinding::of(&Finding::Protected { paths })
            });
        }
        let settings = changed
            .iter()
            .filter(|path| **path == format!("{FOLDER}/project.json"));
        assessment.doubts.extend(settings.map(|path| {
            Doubt::new(
                DoubtKind::CiWorkflow,
                Some(path),
                "the settings changed; those of the base were used",
            )
        }));
        if results.lines.is_empty() {
            assessment.not_asked.push(
                "The base has no check that waypost knows of, and none was given with `--verify`."
                    .to_owned(),
            );
        }
        let checks = results.runs().map(|run| ProvedCheck {
            command: run.command.clone(),
            passed: run.passed(),
            passed_before: !before.was_red(&run.command),
            tests: run.tests,
            still_failing: run
                .set_aside
                .as_ref()
                .map(|it| it.tests.clone())
                .unwrap_or_default(),
        });
        Self {
            passed: findings.is_empty(),
            grade: if findings.is_empty() {
                assessment.grade
            } else {
                Grade::Unchecked
            },
            findings,
            doubts: assessment.doubts,
            strength: assessment.strength,
            not_asked: assessment.not_asked,
            base,
            checks: checks.collect(),
            files_changed: changed,
        }
    }
}

impl ProveFinding {
    fn of(finding: &Finding) -> Self {
        let stored = serde_json::to_value(finding).unwrap_or_default();
        Self {
            kind: stored["kind"].as_str().unwrap_or_default().to_owned(),
            message: finding.to_string(),
            output: finding.evidence(),
            about_changed_tests: finding.is_about_changed_tests(),
        }
    }
}
