//! What people say between and during runs, as outcomes for the state machine.

use crate::agent::ReviewVerdict;
use crate::config::Goal;
use crate::machine::{Checkpoint, Fault, Outcome, Rejection};
use crate::store::{Message, Record};

pub(crate) fn outcome(message: &Message) -> Outcome {
    match message {
        Message::Answer(text) => Outcome::Answered(text.clone()),
        Message::Retry => Outcome::Retried,
        Message::Review(review) if review.verdict == ReviewVerdict::Approve => Outcome::Approved {
            head: review.head.clone(),
            by: review.by,
        },
        Message::Review(review) => Outcome::Refused(Rejection {
            at: Checkpoint::Review,
            tree: review.head.clone(),
            faults: vec![Fault::ChangesRequested {
                body: review.body.clone(),
            }],
        }),
    }
}

/// Whether `record` is about other work than `goal` now stands for.
pub(crate) fn is_renewed(goal: &Goal, record: &Record) -> bool {
    !record.dossier.mark.is_empty() && record.dossier.mark != goal.mark()
}
