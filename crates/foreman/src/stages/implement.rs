//! Telling the implementer what to do, and letting it work.

use camino::Utf8PathBuf;
use waypost_agent::{AgentRole, Setback};
use waypost_core::text::one_line;
use waypost_git::{Oid, TreeId};
use waypost_process::Ending;
use waypost_verify::finding::some;

use super::baseline;
use super::briefing::briefing;
use super::services::StageInput;
use super::turn::{self, Request};

use crate::error::{OrHalt, Result};
use crate::model::{
    Attempt, BeforeTurn, Branch, Fault, Hold, Outcome, Reason, Stage, Turns, Usage,
};
use crate::store::files;
use crate::view::prompt::WRONG_TEST;
use crate::workspace::WorkingCopy;

const NOTES_CHARS: usize = 1000;

pub(super) fn implement(
    input: StageInput<'_>,
    branch: &mut Branch,
    turns: &mut Turns,
    usage: &mut Usage,
) -> OrHalt<Outcome> {
    let services = input.services;
    let mut copy = services.workspace.open(input.owner(), branch)?;
    if has_unjudged_work(input, &mut copy)? {
        return Ok(Outcome::Unjudged);
    }
    services.workspace.begin_turn(&mut copy)?;
    let request = Request {
        agents: &services.team.implementers(input.progress.needs_stronger),
        role: AgentRole::Implementer,
        name: &next_name(turns),
        prompt: &prompt(input, &copy, branch, turns)?,
        to_read: &[],
    };
    let outcome = turn::take(input, request, &mut copy, turns, usage).map(|(reply, agent)| {
        // These go into records, which may be shared.
        let line = |text: &str| {
            one_line(
                &text
                    .replace(&format!("{}/", copy.top()), "")
                    .replace(copy.top().as_str(), "."),
                NOTES_CHARS,
            )
        };
        let closing = reply
            .said
            .trim_end()
            .rsplit("\n\n")
            .next()
            .filter(|_| agent.has_closing_words());
        turns.add(Attempt {
            notes: reply
                .notes
                .as_deref()
                .or(closing)
                .map(line)
                .unwrap_or_default(),
            partial: reply.partial.as_deref().map(line),
            ending: reply
                .ending
                .filter(|it| !it.is_success())
                .map(|it| it.to_string()),
            said: one_line(
                reply.said.trim_end().lines().last().unwrap_or_default(),
                300,
            ),
            ..Attempt::default()
        });
        if let Some(ending @ (Ending::TimedOut | Ending::Silent)) = reply.ending {
            input.sink.notice(format!(
                "The agent of {} {ending}, and was stopped. What it has done is checked as it is.",
                input.goal.id
            ));
        }
        outcome_of(input, reply.setback, &branch.fork)
    });
    if !matches!(outcome, Ok(Outcome::Implemented)) {
        services.workspace.abandon_turn(&mut copy)?;
    }
    let asks = matches!(outcome, Ok(Outcome::Escalated(_)));
    if asks || outcome.is_err() && input.sink.stop.is_requested() {
        copy.notes.left = Some(copy.tree()?);
        copy.save_notes()?;
    }
    outcome
}

/// Whether the working copy is to be judged before the agent gets it. If not, it is the agent's
/// from now on.
pub(super) fn has_unjudged_work(input: StageInput<'_>, copy: &mut WorkingCopy<'_>) -> OrHalt<bool> {
    if input.progress.before_turn == BeforeTurn::WithBase {
        return Ok(input.progress.stage == Stage::Implementing);
    }
    let (progress, Some(left)) = (input.progress, copy.notes.left.take()) else {
        return Ok(false);
    };
    let was_refused = progress
        .repair
        .as_ref()
        .is_some_and(|it| it.tree == *left.oid());
    let is_due = match progress.before_turn {
        BeforeTurn::Nothing => false,
        before => {
            is_edited(input, copy, &left)? || before == BeforeTurn::RefusedWork && was_refused
        }
    };
    if !is_due {
        copy.save_notes()?;
    }
    Ok(is_due)
}

/// A person's edits are not reverted as an agent's would be, so those out of bounds hold the goal.
fn is_edited(input: StageInput<'_>, copy: &mut WorkingCopy<'_>, left: &TreeId) -> OrHalt<bool> {
    let changes = input
        .services
        .workspace
        .trees()
        .changes(left, &copy.tree()?)?;
    let out = input
        .rules
        .out_of_bounds(&changes, &copy.notes.by_products)
        .changes;
    // Without git the folder is the root, where any file may be the user's own business.
    if out.is_empty() || input.services.git.is_none() {
        return Ok(changes.len() > out.len());
    }
    let paths = Vec::from_iter(out.iter().map(|change| change.path.clone()));
    Err(Reason::Waiting.because(format_args!("you have changed {} in {}, which it may not change; widen its paths, or take that back", some(&paths), copy.top())).into())
}

pub(super) fn render(
    input: StageInput<'_>,
    branch: &mut Branch,
    turns: &Turns,
) -> Result<(Utf8PathBuf, String)> {
    let copy = input.services.workspace.open(input.owner(), branch)?;
    let prompt = prompt(input, &copy, branch, turns)?;
    let file = input
        .services
        .layout()
        .prompts(&input.goal.id)
        .join(next_name(turns) + ".md");
    files::put(&file, &prompt)?;
    Ok((file, prompt))
}

fn next_name(turns: &Turns) -> String {
    format!("attempt-{}", turns.count + 1)
}

fn prompt(
    input: StageInput<'_>,
    copy: &WorkingCopy<'_>,
    branch: &Branch,
    turns: &Turns,
) -> Result<String> {
    let base = baseline::known(input.services, &branch.fork)?.unwrap_or_default();
    let briefing = briefing(input, copy.top())?;
    Ok(briefing.for_implementer(turns.history.last(), &base, copy.notes.by_products.iter()))
}

fn outcome_of(input: StageInput<'_>, setback: Option<Setback>, fork: &Oid) -> Outcome {
    let is_last =
        input.progress.attempts + 1 >= input.services.settings().limits.max_attempts.get();
    match setback {
        Some(Setback::Escalation { reason, detail }) if name_of(&reason) == WRONG_TEST => {
            let fault = Fault::WrongTest { why: detail };
            match input.tests.is_some() && input.goal.is_for_tester() {
                true => Outcome::tests_rejected(fork, [fault]),
                false => Outcome::Escalated(Reason::Judgment.because(fault)),
            }
        }
        other => question(other, is_last).map_or(Outcome::Implemented, Outcome::Escalated),
    }
}

fn name_of(reason: &str) -> String {
    reason
        .trim()
        .replace(['_', ' '], "-")
        .to_lowercase()
        .replace("judgement", "judgment")
}

/// What an agent asks of a person, if `setback` is such a question.
pub(super) fn question(setback: Option<Setback>, is_last: bool) -> Option<Hold> {
    let Some(Setback::Escalation { reason, detail }) = setback else {
        return None;
    };
    let reason = name_of(&reason);
    let known = Reason::ESCALATIONS
        .into_iter()
        .find(|known| known.name() == reason);
    // An agent that asks something is heard, whatever it calls that. One that only gives up is not.
    let asks = detail.contains('?')
        || ["question", "decision", "clarification"].contains(&reason.as_str());
    let known = known.or(asks.then_some(Reason::Judgment))?;
    // Else each run would pay for one more turn, for ever.
    Some(
        if is_last && known.may_pass() {
            Reason::Judgment
        } else {
            known
        }
        .because(detail),
    )
}
