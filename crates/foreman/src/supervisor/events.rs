//! What goes into the event log.

use crate::Standing;
use crate::machine::Outcome;

/// The events that `outcome` is worth: each one's type, and its message after the goal's id.
pub(super) fn of(
    outcome: &Outcome,
    standing: &Standing,
    is_at_rest: bool,
) -> impl Iterator<Item = (&'static str, String)> {
    let plain = |kind| Some((kind, String::new()));
    let with = |kind, text: &dyn std::fmt::Display| Some((kind, format!(": {text}")));
    let step = match outcome {
        Outcome::Prepared => plain("goal.prepared"),
        Outcome::FoundOnBase(commit) => with("goal.found", &commit.short()),
        Outcome::Implemented | Outcome::Escalated(_) => {
            with("agent.finished", &format!("attempt {}", standing.attempts))
        }
        Outcome::Verified(tree) => with("gate.pass", &format!("tree {}", tree.short())),
        Outcome::Proposed => with(
            "pr.opened",
            &format!("#{}", standing.pr.unwrap_or_default()),
        ),
        Outcome::Approved { by, .. } => with("review.approved", &format!("{by:?}").to_lowercase()),
        Outcome::Integrated { commit, .. } => with("merge.verified", &commit.short()),
        Outcome::Landed(commit) => with("merge.landed", &commit.short()),
        Outcome::Proven => plain("post_merge.pass"),
        Outcome::Rejected(rejection)
        | Outcome::Conflicted(rejection)
        | Outcome::Refused(rejection) => with(
            "goal.sent_back",
            &format!(
                "{}: {}",
                rejection.at.verdict(),
                rejection.sentences().join("; ")
            ),
        ),
        Outcome::Answered(_) => plain("goal.answered"),
        Outcome::Retried => plain("goal.retried"),
        Outcome::Renewed => plain("goal.renewed"),
        Outcome::Vouched(_) => plain("goal.vouched"),
        _ => None,
    };
    let rest = match &standing.detail {
        _ if !is_at_rest => None,
        Some(detail) => with(
            if standing.waiting {
                "goal.blocked"
            } else {
                "goal.failed"
            },
            detail,
        ),
        None => plain("goal.passed"),
    };
    step.into_iter().chain(rest)
}
