//! Where a goal stands, as people and scripts are told.

use std::fmt;

use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_git::Oid;
use waypost_verify::finding::Finding;
use waypost_verify::verdict::Assessment;
use waypost_verify::{Doubt, DoubtKind, Grade};

use super::step::GoalStep;
use crate::assignment::Assignment;
use crate::config::{Goal, GoalId};
use crate::error::Error;
use crate::model::{Fault, Progress, Reason, Record, Rejection, Stage};
use crate::store::State;

/// Where a goal stands.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Standing {
    /// The goal's id.
    pub id: GoalId,
    /// Its title.
    pub title: String,
    /// How far it is.
    pub status: GoalStatus,
    /// The attempts that it has spent.
    pub attempts: u32,
    /// Its latest branch.
    pub branch: Option<String>,
    /// Where it is being worked on.
    pub worktree: Option<Utf8PathBuf>,
    /// The number of its pull request.
    pub pr: Option<u64>,
    /// The address or file of its pull request.
    pub pr_url: Option<String>,
    /// The commit as which it landed.
    pub merge_commit: Option<Oid>,
    /// Why it does not move: for a blocked goal the kind of question, such as `credentials`;
    /// otherwise a sentence.
    pub reason: Option<String>,
    /// The whole of why it does not move, as a sentence.
    pub detail: Option<String>,
    /// Whether it rests until a person acts.
    pub waiting: bool,
    /// Whether it was merged and then found wanting, and has not passed since.
    pub reopened: bool,
    /// What its next turn has to fix.
    pub faults: Vec<String>,
    /// What its checks show, once its work has passed them.
    pub grade: Option<Grade>,
    /// What a person should look at in that work.
    pub doubts: Vec<Doubt>,
    /// What a person could change so that failed work would pass, where that may be what they meant.
    pub advice: Option<String>,
    /// The command that moves it on.
    pub next: Option<String>,
    /// What its agents have cost.
    pub cost_usd: Option<f64>,
    /// The `verify` lines that a tester has given it. The list is empty if the tester found it untestable.
    pub checks_by_tester: Option<Vec<String>>,
}

/// How far a goal is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GoalStatus {
    /// Not started.
    Pending,
    /// With the implementer.
    Implementing,
    /// Being checked, or on its way to a pull request.
    Verifying,
    /// With a reviewer.
    InReview,
    /// Approved.
    Merging,
    /// On the base, and being checked there.
    PostMerge,
    /// Done.
    Passed,
    /// It needs a person.
    Blocked,
    /// Out of attempts.
    Failed,
    /// With the tester.
    WritingTests,
}

impl fmt::Display for GoalStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pending => "pending",
            Self::Implementing => "implementing",
            Self::Verifying => "verifying",
            Self::InReview => "in review",
            Self::Merging => "merging",
            Self::PostMerge => "post-merge",
            Self::Passed => "passed",
            Self::Blocked => "blocked",
            Self::Failed => "failed",
            Self::WritingTests => "writing tests",
        })
    }
}

impl Standing {
    pub(crate) fn of(assignment: &Assignment, goal: &Goal, state: &State) -> Self {
        let record @ Record { progress, details } = state.record(&goal.id);
        let assessment = assessment(goal, state);
        let branch = details.branch.as_ref();
        let pr = branch.and_then(|branch| branch.pr.as_ref());
        let pause = assignment
            .pause_of(&goal.id, progress)
            .filter(|_| !progress.is_undone());
        let status = if pause.is_some_and(|it| it.is_stop) {
            GoalStatus::Blocked
        } else {
            status(progress)
        };
        let detail = match (&progress.hold, &progress.stage) {
            _ if let Some(pause) = pause => Some(pause.why.clone()),
            (Some(hold), _) if status == GoalStatus::Blocked => {
                Some(format!("{}: {}", hold.reason.name(), hold.detail))
            }
            (Some(hold), _) => Some(hold.detail.clone()),
            (_, Stage::Failed { why }) => Some(why.clone()),
            (_, Stage::AwaitingTests { .. }) => details.testing.tests.as_ref().map(|it| {
                let lines =
                    Vec::from_iter(it.verify.iter().map(|line| format!("`{line}`"))).join(" and ");
                let doubts = String::from_iter(it.doubts.iter().map(|doubt| format!("; {doubt}")));
                let held_out = match &it.held_out[..] {
                    [] => String::new(),
                    paths => format!(
                        "; held out, under .supervisor/held-out/: {}",
                        paths.join(", ")
                    ),
                };
                format!("your approval of the tester's checks is needed: {lines}{held_out}{doubts}")
            }),
            (_, Stage::AwaitingApproval { .. })
                if record.checked(goal).verify.is_empty()
                    && assignment.settings.verify.is_empty() =>
            {
                Some("your review is needed, because it has no check".to_owned())
            }
            (_, Stage::AwaitingApproval { .. })
                if let Some(first) = details
                    .evidence
                    .weakened
                    .first()
                    .filter(|_| !goal.may_change_tests) =>
            {
                Some(format!("your review is needed, because {first}"))
            }
            (_, Stage::AwaitingApproval { .. }) => {
                let why = assignment
                    .settings
                    .proof
                    .objection(&details.evidence.assessment);
                Some(why.map_or("your review is needed".to_owned(), |why| {
                    format!("your review is needed, because {why}")
                }))
            }
            _ => None,
        };
        let kind = progress
            .hold
            .as_ref()
            .filter(|_| status == GoalStatus::Blocked && pause.is_none());
        let is_under_repair = matches!(
            progress.stage,
            Stage::Preparing | Stage::Testing | Stage::Implementing | Stage::Failed { .. }
        );
        Self {
            id: goal.id.clone(),
            title: goal.title.clone(),
            status,
            attempts: progress.attempts,
            branch: branch
                .map(|branch| branch.name.clone())
                .filter(|name| !name.is_empty()),
            worktree: branch
                .filter(|_| !progress.is_passed())
                .map(|branch| branch.folder.clone()),
            pr: pr.map(|pr| pr.number),
            pr_url: pr.map(|pr| pr.url.clone()),
            merge_commit: progress
                .stage
                .merge_commit()
                .filter(|_| !details.vouched)
                .cloned(),
            reason: kind
                .map(|hold| hold.reason.name().to_owned())
                .or(detail.clone()),
            detail,
            waiting: pause.is_some()
                || !progress.can_move() && !progress.is_passed() && !progress.is_failed(),
            reopened: progress.mending.is_some(),
            faults: (progress.tests.repair.as_ref().or(progress.repair.as_ref()))
                .iter()
                .filter(|_| is_under_repair)
                .flat_map(|repair| repair.sentences())
                .collect(),
            grade: assessment.as_ref().map(|it| it.grade),
            doubts: assessment.map(|it| it.doubts).unwrap_or_default(),
            advice: progress
                .repair
                .as_ref()
                .filter(|_| progress.is_failed() && pause.is_none())
                .and_then(|repair| advice(assignment, &goal.id, repair)),
            next: pause.map_or_else(
                || next(assignment, &goal.id, progress),
                |it| it.next.clone(),
            ),
            cost_usd: details.usage.cost_usd,
            checks_by_tester: record
                .testers_checks()
                .filter(|_| goal.persons_checks().is_empty())
                .map(<[_]>::to_vec),
        }
    }

    /// Of every goal, in the order listed.
    pub(crate) fn all(assignment: &Assignment, state: &State) -> Vec<Self> {
        let goals = assignment.goals.iter();
        goals
            .map(|goal| Self::of(assignment, goal, state))
            .collect()
    }

    /// The error for asking the goal to do what does not fit its stage.
    pub(crate) fn cannot(&self, wish: &str) -> Error {
        let Self { id, status, .. } = self;
        let why = self
            .detail
            .as_ref()
            .map_or(String::new(), |detail| format!(" ({detail})"));
        let help = self
            .next
            .as_ref()
            .map_or("nothing is left to do for it".to_owned(), |next| {
                format!("the next step is `{next}`")
            });
        Error::refused(
            format!("{id} is {status}{why}, so it cannot {wish} now"),
            help,
        )
    }
}

/// What the checks show of the goal's work, if that has passed them.
pub(super) fn assessment(goal: &Goal, state: &State) -> Option<Assessment> {
    let Record { progress, details } = state.record(&goal.id);
    let stage = &progress.stage;
    let has_passed = stage.has_open_work() && *stage != Stage::Verifying
        || stage.merge_commit().is_some()
        || progress.is_passed();
    let mut assessment = has_passed.then(|| details.evidence.assessment.clone())?;
    if let Some(failing) = state
        .run
        .failing
        .iter()
        .find(|it| it.id == goal.id.as_str())
    {
        assessment.grade = Grade::Unchecked;
        assessment.doubts.insert(
            0,
            Doubt::new(
                DoubtKind::FailsOnBase,
                None,
                format_args!("on the base, {}", failing.detail),
            ),
        );
    }
    Some(assessment)
}

fn advice(assignment: &Assignment, id: &GoalId, repair: &Rejection) -> Option<String> {
    let (faults, is_a_plans) = (&repair.faults, assignment.plan.is_some());
    let replaces = |id: &dyn fmt::Display| {
        if is_a_plans {
            format!("`replaces: {id}`")
        } else {
            format!("`\"replaces\": [\"{id}\"]`")
        }
    };
    let broken = faults.iter().find_map(|fault| match fault {
        Fault::Found(Finding::BrokeEarlier { step, .. }) => Some(step),
        _ => None,
    });
    match (faults.first()?, broken) {
        (
            Fault::Contradiction {
                between: [_, (other, _)],
            },
            _,
        ) if is_a_plans => Some(format!(
            "If {other} is meant to end what {id} did, give {other} {}.",
            replaces(id)
        )),
        (
            Fault::Contradiction {
                between: [_, (other, _)],
            },
            _,
        ) => Some(format!(
            "If {other} is meant to end what {id} did, give {other} {}, then run `{}`.",
            replaces(id),
            assignment.command(format_args!("pass {id}"))
        )),
        (_, Some(step)) => Some(format!(
            "If {id} is meant to end what {step} did, give it {}.",
            replaces(step)
        )),
        _ if repair.is_only_about_changed_tests() && is_a_plans => Some(format!(
            "If {id} is meant to change these tests, run `{}`, or give it `tests: may change`.",
            assignment.persons_command(format_args!("approve {id}"))
        )),
        _ if repair.is_only_about_changed_tests() => Some(format!(
            "If {id} is meant to change these tests, give it `tests: may change` (in goals.json, `\"mayChangeTests\": true`)."
        )),
        _ => None,
    }
}

fn status(progress: &Progress) -> GoalStatus {
    if progress
        .hold
        .as_ref()
        .is_some_and(|hold| hold.reason != Reason::Waiting)
    {
        return GoalStatus::Blocked;
    }
    match progress.stage {
        Stage::Pending => GoalStatus::Pending,
        Stage::Preparing | Stage::Implementing => GoalStatus::Implementing,
        Stage::Testing => GoalStatus::WritingTests,
        Stage::Verifying
        | Stage::Committing { .. }
        | Stage::Pushing { .. }
        | Stage::Proposing { .. } => GoalStatus::Verifying,
        Stage::Reviewing { .. } | Stage::AwaitingApproval { .. } | Stage::AwaitingTests { .. } => {
            GoalStatus::InReview
        }
        Stage::AwaitingForge { .. } | Stage::Merging { .. } | Stage::Landing { .. } => {
            GoalStatus::Merging
        }
        Stage::PostMerge { .. } | Stage::CleaningUp { .. } | Stage::Accepting { .. } => {
            GoalStatus::PostMerge
        }
        Stage::Passed { .. } => GoalStatus::Passed,
        Stage::Failed { .. } => GoalStatus::Failed,
    }
}

fn next(assignment: &Assignment, id: &GoalId, progress: &Progress) -> Option<String> {
    let words = match (
        progress.hold.as_ref().map(|hold| hold.reason),
        &progress.stage,
    ) {
        (Some(reason), _) if reason.may_pass() => return Some(assignment.run_command.clone()),
        (Some(Reason::HumanOnly), _) => format!("pass {id}"),
        (Some(Reason::Undone), _) | (None, Stage::Failed { .. }) => {
            return Some(assignment.persons_command(format_args!("retry {id}")));
        }
        (Some(_), _) => {
            return Some(assignment.persons_command(format_args!("answer {id} --text '...'")));
        }
        (_, Stage::AwaitingApproval { .. } | Stage::AwaitingTests { .. })
            if assignment.plan.is_some() =>
        {
            return Some(assignment.persons_command(format_args!("approve {id}")));
        }
        (_, Stage::AwaitingApproval { .. } | Stage::AwaitingTests { .. }) => {
            format!("pr review {id} approve")
        }
        (_, stage) => format!("{} {id}", GoalStep::due(stage, assignment)?),
    };
    Some(assignment.command(words))
}
