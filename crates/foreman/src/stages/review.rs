//! Having verified work judged by a fresh process, or recording that the checks stand for that.

use std::io::Read;

use camino::Utf8Path;
use waypost_agent::{AgentRole, ReviewVerdict};
use waypost_git::{CommitId, Oid, TreeId};

use super::briefing::briefing;
use super::publish::pull_request;
use super::services::{Services, StageInput};
use super::turn::{self, Request};
use crate::config::GoalId;
use crate::error::{OrHalt, Result};
use crate::model::{
    Branch, Checkpoint, Evidence, Fault, Outcome, Reason, Review, Reviewer, Reviews, Turns, Usage,
};
use crate::store::files::{self, Versioned};
use crate::view::markdown::cut;
use crate::workspace::WorkingCopy;

const TRIES: u32 = 3;
/// More than a prompt has room for.
const DIFF_BYTES: u64 = 256 * 1024;
const BODY_CHARS: usize = 20_000;

pub(super) fn review(
    input: StageInput<'_>,
    head: &Oid,
    evidence: &Evidence,
    branch: &mut Branch,
    reviews: &mut Reviews,
    usage: &mut Usage,
    unapproved: &mut Vec<CommitId>,
) -> OrHalt<Outcome> {
    let (StageInput { services, goal, .. }, tree) = (input, branch.tree_at(head));
    let is_accepted = match input.progress.accepted_tests.clone() {
        Some(accepted) => (services.workspace).is_same_work(&TreeId::new(accepted), &tree)?,
        None => false,
    };
    let (by, verdict, body) = match &services.team.reviewer {
        _ if is_accepted => (
            Reviewer::Human,
            ReviewVerdict::Approve,
            "The changes to tests are accepted.".to_owned(),
        ),
        Some(reviewer) => {
            let mut copy = services.workspace.open(input.owner(), branch)?;
            if copy.tree()? != tree {
                return Ok(input.edited());
            }
            let name = &format!("review-{}", reviews.count + 1);
            let diff = services
                .layout()
                .prompts(&goal.id)
                .join(format!("{name}.diff"));
            let prompt = &prompt(input, &copy, branch, head, evidence, &diff)?;
            let changed = evidence.files_changed.iter().map(|it| copy.top().join(it));
            let request = Request {
                agents: &[reviewer],
                role: AgentRole::Reviewer,
                name,
                prompt,
                to_read: &Vec::from_iter([diff].into_iter().chain(changed)),
            };
            let (verdict, body) = ask(input, request, &mut copy, head, branch, usage, unapproved)?;
            (Reviewer::Agent, verdict, cut(&body, BODY_CHARS))
        }
        None if !services.settings().lines_with(&goal.verify).has_checks()
            || !goal.may_change_tests && !evidence.weakened.is_empty() =>
        {
            return Ok(Outcome::Unchecked);
        }
        None => (
            Reviewer::Mechanical,
            ReviewVerdict::Approve,
            "No reviewer is set up; the checks passed.".to_owned(),
        ),
    };
    let review = Review {
        by,
        head: head.clone(),
        verdict,
        body,
    };
    record_review(services, &goal.id, &review, Some(branch), reviews)?;
    Ok(match verdict {
        ReviewVerdict::Approve
            if services
                .settings()
                .proof
                .objection(&evidence.assessment)
                .is_some() =>
        {
            Outcome::Unchecked
        }
        ReviewVerdict::Approve => Outcome::Approved {
            head: review.head,
            by,
        },
        _ => Outcome::rejected(
            Checkpoint::Review,
            &tree,
            vec![Fault::ChangesRequested { body: review.body }],
        ),
    })
}

/// Keeps a review in the state, as a file, and on the pull request.
pub(crate) fn record_review(
    services: &Services,
    goal: &GoalId,
    review: &Review,
    branch: Option<&Branch>,
    reviews: &mut Reviews,
) -> OrHalt<()> {
    reviews.count += 1;
    reviews.latest = Some(review.clone());
    let file = format!("reviews/{goal}/review-{}.json", reviews.count);
    files::put_json(&services.layout().state.join(file), &Versioned::new(review))?;
    if let Some(git) = &services.git {
        git.forge.review(
            pull_request(branch)?,
            &review.head,
            review.verdict,
            &review.body,
        )?;
    }
    Ok(())
}

fn prompt(
    input: StageInput<'_>,
    copy: &WorkingCopy<'_>,
    branch: &Branch,
    head: &Oid,
    evidence: &Evidence,
    file: &Utf8Path,
) -> Result<String> {
    input
        .services
        .workspace
        .write_diff(&copy.fork, &branch.tree_at(head), file)?;
    let mut start = Vec::new();
    fs_err::File::open(file)?
        .take(DIFF_BYTES)
        .read_to_end(&mut start)?;
    Ok(briefing(input, copy.top())?.for_reviewer(evidence, &String::from_utf8_lossy(&start), file))
}

fn ask(
    input: StageInput<'_>,
    request: Request<'_>,
    copy: &mut WorkingCopy<'_>,
    head: &Oid,
    branch: &mut Branch,
    usage: &mut Usage,
    unapproved: &mut Vec<CommitId>,
) -> OrHalt<(ReviewVerdict, String)> {
    let tree = branch.tree_at(head);
    for _ in 0..TRIES {
        copy.guard(&tree)?;
        let reply = turn::take(input, request, copy, &mut Turns::default(), usage);
        let undone = input
            .services
            .workspace
            .end_review(copy, branch, unapproved);
        if let Some(kept) = copy.discard(&tree, &format!("{}-discarded", request.name))? {
            input.sink.notice(format!(
                "Files of {} changed while it was reviewed. That is undone; if the edit was yours, \
                 it is kept in {kept}.",
                input.goal.id
            ));
        }
        if let Some(verdict) = undone.and(reply)?.0.verdict {
            return Ok(verdict);
        }
    }
    Err(Reason::Unavailable
        .because(format_args!(
            "the reviewer gave no readable verdict {TRIES} times in a row"
        ))
        .into())
}
