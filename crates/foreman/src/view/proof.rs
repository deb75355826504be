//! A goal's proof in words: for its pull request, for the records and for the closing report.
//! None of them holds a log or a path of this machine, as all may be shared.

use std::time::Duration;

use waypost_agent::ReviewVerdict;
use waypost_core::text::counted;
use waypost_git::Oid;
use waypost_verify::check::CheckRun;
use waypost_verify::finding::some;
use waypost_verify::verdict::Assessment;

use super::markdown::{Markdown, code, prose};
use super::standing::Standing;
use crate::config::Goal;
use crate::model::{Attempt, Evidence, Record, Reviewer};

/// What shows that a goal has passed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Proof {
    /// The commit as which it landed; none without git.
    pub commit: Option<Oid>,
    /// How long its work took, without waiting; none if it was not done here.
    pub worked: Option<Duration>,
    /// Its checks, attempts and review, as Markdown with headings of the second level.
    pub markdown: String,
    /// It was found on the base, so the clone that did its work has more to tell.
    #[doc(hidden)]
    pub is_found: bool,
}

impl Proof {
    pub(crate) fn of(goal: &Goal, record: &Record) -> Self {
        let mut text = Markdown::default();
        write_proof(&mut text, 2, goal, record);
        Self {
            commit: record.progress.stage.merge_commit().cloned(),
            worked: (!record.details.turns.history.is_empty())
                .then_some(Duration::from_millis(record.details.timing.worked_ms)),
            markdown: text.finish(),
            is_found: record.details.turns.history.is_empty()
                && !record.details.found_as.is_empty(),
        }
    }
}

pub(crate) fn pull_request(goal: &Goal, evidence: &Evidence) -> String {
    let mut text = Markdown::default();
    text.paragraph(format_args!(
        "Goal {}: {}",
        code(goal.id.as_str()),
        prose(&goal.title)
    ));
    write_checks(&mut text, 2, goal, evidence, false);
    text.paragraph("waypost ran these checks itself. The base moves only once they and the project's have passed on the merge.");
    text.finish()
}

pub(crate) fn completion<'a>(
    verdict: &str,
    notices: &[String],
    goals: impl Iterator<Item = (&'a Goal, &'a Record, Standing)>,
) -> String {
    let mut text = Markdown::default();
    text.heading(1, "Completion report");
    text.paragraph(prose(verdict));
    text.list("Notes:", notices.iter().map(|notice| prose(notice)));
    for (goal, record, standing) in goals {
        text.heading(
            2,
            format_args!("{} {}: {}", goal.id, prose(&goal.title), standing.status),
        );
        if let Some(detail) = &standing.detail {
            text.paragraph(prose(detail));
        }
        write_proof(&mut text, 3, goal, record);
    }
    text.finish()
}

fn write_proof(
    text: &mut Markdown,
    level: usize,
    goal: &Goal,
    Record { progress, details }: &Record,
) {
    let pr = details
        .branch
        .as_ref()
        .and_then(|branch| branch.pr.as_ref());
    let through = pr.map_or(String::new(), |pr| {
        format!(", through pull request {}", pr.number)
    });
    match progress.stage.merge_commit() {
        Some(commit) if details.vouched => text.paragraph(format_args!(
            "A person passed it, with the base at {}.",
            code(commit)
        )),
        Some(commit) => text.paragraph(format_args!("Merged as {}{through}.", code(commit))),
        None if details.vouched => text.paragraph("A person passed it."),
        None if details.is_done_by_parts => {
            let parts = Vec::from_iter(goal.parts.iter().map(ToString::to_string));
            text.paragraph(format_args!(
                "Its parts did all the work, so it needed no turn: {}.",
                prose(&some(&parts))
            ));
        }
        None => {}
    }
    details
        .testing
        .credits()
        .iter()
        .for_each(|it| text.paragraph(prose(it)));
    if let Some((count, names)) = &details.evidence.checked_with {
        text.paragraph(format_args!(
            "It was checked in one batch of {}: {}. The base moved only to the last of their commits.",
            counted(*count, "step"),
            prose(names)
        ));
    }
    write_checks(
        text,
        level,
        goal,
        &details.evidence,
        details.is_done_by_parts,
    );
    let attempts = details
        .turns
        .history
        .iter()
        .enumerate()
        .map(|(index, attempt)| {
            let credits = attempt
                .credits()
                .map_or(String::new(), |it| format!(". {}", prose(&it)));
            format!("{}: {}{credits}", index + 1, attempt_line(attempt))
        });
    text.list(&heading(level, "Attempts"), attempts);
    if let Some(notes) = details.turns.notes() {
        text.heading(level, "The agent's notes");
        text.paragraph(prose(notes));
    }
    if let Some(review) = &details.reviews.latest {
        let by = match review.by {
            Reviewer::Mechanical => "mechanically",
            Reviewer::Agent => "by the reviewing agent",
            Reviewer::Human => "by a person",
        };
        let verdict = if review.verdict == ReviewVerdict::Approve {
            "Approved"
        } else {
            "Changes requested"
        };
        text.heading(level, "Review");
        text.paragraph(match review.approver() {
            Some(name) => format!("Approved by a person, {}.", prose(name)),
            None => format!("{verdict} {by}. {}", prose(&review.body)),
        });
    }
}

fn write_checks(
    text: &mut Markdown,
    level: usize,
    goal: &Goal,
    evidence: &Evidence,
    is_graded: bool,
) {
    let Assessment {
        grade,
        doubts,
        strength,
        not_asked,
    } = &evidence.assessment;
    let strength = strength.map_or(String::new(), |it| format!("; {it}"));
    if is_graded || !evidence.checks.is_empty() || !evidence.files_changed.is_empty() {
        text.paragraph(format_args!(
            "Grade: **{grade}**: {}{strength}.",
            grade.meaning()
        ));
    }
    evidence
        .held_out
        .sentence()
        .iter()
        .for_each(|it| text.paragraph(it));
    text.list(
        &heading(level, "Doubts"),
        doubts.iter().map(|doubt| prose(&doubt.to_string())),
    );
    text.list(
        &heading(level, "Not asked"),
        not_asked.iter().map(|sentence| prose(sentence)),
    );
    text.list(
        &heading(level, "Acceptance criteria"),
        goal.acceptance.iter().map(|criterion| prose(criterion)),
    );
    text.list(
        &heading(level, "Checks"),
        evidence.checks.iter().map(|run| check_line(run, evidence)),
    );
    let doubts = evidence
        .weakened
        .iter()
        .map(ToString::to_string)
        .map(|doubt| prose(&doubt));
    text.list(
        &heading(level, "Changed tests"),
        evidence.changed_tests.iter().map(code).chain(doubts),
    );
    text.list(
        &heading(level, "Files changed"),
        evidence.files_changed.iter().map(code),
    );
}

fn heading(level: usize, text: &str) -> String {
    format!("{} {text}", "#".repeat(level))
}

fn check_line(run: &CheckRun, evidence: &Evidence) -> String {
    let result = run
        .failure
        .map_or("passed (exit 0)".to_owned(), |failure| failure.to_string());
    let remarks = [
        (run.tests > 0).then(|| format!("; {} passed", counted(run.tests as usize, "test"))),
        run.machine.as_ref().map(|it| format!("; on {}", code(it))),
        run.sandbox
            .as_ref()
            .map(|it| format!("; in a sandbox ({it})")),
        run.set_aside.as_ref().map(|it| {
            format!(
                "; without what was red before the work: {}",
                prose(&some(&it.tests))
            )
        }),
        evidence
            .flaky
            .contains(&run.command)
            .then(|| "; flaky".to_owned()),
        evidence
            .passed_before
            .contains(&run.command)
            .then(|| "; it passed before the work too".to_owned()),
    ];
    format!(
        "{} {result} on tree {}{}",
        code(&run.command),
        code(&run.tree),
        remarks.into_iter().flatten().collect::<String>()
    )
}

fn attempt_line(attempt: &Attempt) -> String {
    match attempt.caught.as_slice() {
        [] if attempt.without_turn => format!("{}, with no new turn", attempt.outcome()),
        [] => attempt.outcome().to_owned(),
        caught => format!("{}: {}", attempt.outcome(), prose(&caught.join("; "))),
    }
}
