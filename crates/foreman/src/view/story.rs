//! What people and the audit have done to a goal, which its attempts alone do not tell.

use waypost_core::Timestamp;
use waypost_core::text::one_line;

use crate::model::{Checkpoint, Details, Fault, Outcome, Reviewer};

/// The oldest lines go first.
const LINES: usize = 50;
const LINE_CHARS: usize = 1000;

pub(crate) fn add(details: &mut Details, at: Timestamp, outcome: &Outcome) {
    let story = &mut details.story;
    story.extend(line(outcome).map(|line| (at, one_line(&line, LINE_CHARS))));
    story.drain(..story.len().saturating_sub(LINES));
}

fn line(outcome: &Outcome) -> Option<String> {
    Some(match outcome {
        Outcome::Escalated(question) => format!("The agent asked: {}", question.detail),
        Outcome::Split => "It was split, and its work so far was set aside.".to_owned(),
        Outcome::Rejected(why) if why.at == Checkpoint::Tests => format!(
            "Its tests went back to the tester: {}.",
            why.sentences().join("; ")
        ),
        Outcome::Answered(answer) => format!("A person answered: {answer}"),
        Outcome::Retried => "A person had it tried again.".to_owned(),
        Outcome::Stopped => "It was stopped, and its work was kept.".to_owned(),
        Outcome::Revised => "Its checks or limits were changed.".to_owned(),
        Outcome::Renewed => "It was rewritten, or set back to be done again.".to_owned(),
        Outcome::TestsAccepted(_) => "A person accepted its changes to tests.".to_owned(),
        Outcome::Approved {
            by: Reviewer::Human,
            head,
        } => format!("A person approved {}.", head.short()),
        Outcome::Refused(rejection) => format!(
            "A person asked for changes: {}",
            rejection.faults.iter().find_map(Fault::evidence)?
        ),
        Outcome::Rejected(why) if matches!(why.at, Checkpoint::Audit | Checkpoint::PostMerge) => {
            format!(
                "It was reopened, because on the base {}.",
                why.sentences().join("; ")
            )
        }
        Outcome::Retired => "A later goal replaced it, so it needed no repair.".to_owned(),
        Outcome::Landed(commit) => format!("It landed as {}.", commit.short()),
        Outcome::LandedElsewhere(commit) => {
            format!("Another drive landed it as {}.", commit.short())
        }
        Outcome::Undone(hold) => format!("It was undone: {}.", hold.detail),
        Outcome::Vouched(_) => "A person passed it by hand.".to_owned(),
        _ => return None,
    })
}
