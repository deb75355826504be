//! What a person who steers needs of a goal, beyond its [`Standing`](super::Standing).

use std::time::Duration;

use waypost_core::Timestamp;
use waypost_git::Oid;

use crate::model::{Attempt, Reason, Record, Stage};

/// More of one goal's record.
#[derive(Clone, Debug, Default)]
pub struct Insight {
    /// The commit, or the refused tree, that an approval would be about.
    pub up_for_approval: Option<Oid>,
    /// Whether a stage of it may be under way.
    pub is_moving: bool,
    /// Whether its agent has the next turn.
    pub is_before_turn: bool,
    /// Whether a person has taken it off the base, and not asked for it since.
    pub is_undone: bool,
    /// What its agent has asked, while that waits for an answer.
    pub question: Option<String>,
    /// How long its work has taken, without waiting.
    pub worked: Duration,
    /// What its agents have cost.
    pub cost_usd: Option<f64>,
    /// What people and the audit have done to it, oldest first.
    pub story: Vec<(Timestamp, String)>,
    /// Why its work was sent back last: each fault, with the output that shows it.
    pub failure: Vec<(String, Option<String>)>,
    /// What came of each attempt, in a line.
    pub attempts: Vec<String>,
    /// What people have answered or asked for, a line for each.
    pub persons_words: Vec<String>,
    /// The lines of its tests, while those wait for a person's approval.
    pub proposed_checks: Option<Vec<String>>,
}

impl Insight {
    pub(crate) fn of(Record { progress, details }: &Record) -> Self {
        let under_review = match &progress.stage {
            Stage::Reviewing { head }
            | Stage::AwaitingApproval { head }
            | Stage::AwaitingTests { tests: head } => Some(head),
            _ => None,
        };
        let repair = progress.tests.repair.as_ref().or(progress.repair.as_ref());
        let faults = repair.iter().flat_map(|repair| &repair.faults);
        let mut failure: Vec<_> = faults
            .map(|fault| (fault.to_string(), fault.evidence()))
            .collect();
        if let Some(attempt) = details
            .turns
            .history
            .iter()
            .rfind(|it| failure.is_empty() && !it.caught.is_empty())
        {
            failure.extend(attempt.caught.iter().map(|caught| (caught.clone(), None)));
        }
        Self {
            up_for_approval: under_review.or(progress.refused_for_tests()).cloned(),
            is_moving: progress.is_in_flight() && progress.can_move() && !progress.is_stopped,
            is_before_turn: matches!(
                progress.stage,
                Stage::Preparing | Stage::Testing | Stage::Implementing
            ),
            is_undone: progress.is_undone(),
            question: (progress.hold.as_ref())
                .filter(|it| !it.reason.may_pass())
                .filter(|it| !matches!(it.reason, Reason::HumanOnly | Reason::Undone))
                .map(|it| it.detail.clone()),
            worked: Duration::from_millis(details.timing.worked_ms),
            cost_usd: details.usage.cost_usd,
            story: details.story.clone(),
            failure,
            attempts: details.turns.history.iter().map(attempt).collect(),
            persons_words: progress.persons_words().collect(),
            proposed_checks: details
                .testing
                .tests
                .as_ref()
                .filter(|_| matches!(progress.stage, Stage::AwaitingTests { .. }))
                .map(|it| it.verify.clone()),
        }
    }
}

fn attempt(attempt: &Attempt) -> String {
    let missing = attempt
        .partial
        .iter()
        .map(|it| format!("the agent says that this is missing: {it}"));
    let notes = Some(&attempt.notes)
        .filter(|it| !it.is_empty())
        .map(|it| format!("the agent notes: {it}"));
    let all = [attempt.outcome().to_owned()]
        .into_iter()
        .chain(attempt.caught.clone())
        .chain(missing)
        .chain(notes);
    Vec::from_iter(all).join("; ")
}
