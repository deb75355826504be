//! An approval holds for the plan that it was given on. These rules open a step again where two
//! copies of a plan were brought together, by a replay or by git.

use std::collections::{BTreeSet, HashSet};

use waypost_core::{Date, Problem};
use waypost_plan::edit::{self, Side, Versions};
use waypost_plan::{Plan, Step, StepStatus};
use waypost_verify::finding::some;

use crate::evidence::EvidenceIndex;
use crate::{stale_save, steps};

/// Follows the step's id in a line under `## Revisions`.
const OPEN_AGAIN: &str = " is open again, because its approval did not cover ";

/// A step that a person must pass or confirm once more.
#[derive(Debug)]
pub(crate) struct Outdated {
    step: String,
    /// What they have not seen.
    unseen: String,
}

/// The steps of `merged` that a person has completed on one side, without what the other side has
/// changed in them or before them. `in_later_round` is the side on which a step was done again.
pub(crate) fn across_sides(
    plans: &Versions<Plan>,
    merged: &Plan,
    in_later_round: impl Fn(&str) -> Option<Side>,
) -> Vec<Outdated> {
    let (mut outdated, mut reopened) = (Vec::new(), HashSet::new());
    for step in steps::in_order(merged) {
        if !is_done(step) || steps::is_agent_step(step) || steps::is_bare_milestone(step) {
            continue;
        }
        let done = plans.map(|plan| plan.step(&step.id).filter(|it| is_done(it)));
        if done.base.and(done.ours).and(done.theirs).is_some() {
            continue;
        }
        let unseen_on = |side: Side| {
            let (plan, approved) = (plans.of(side), (*done.of(side))?);
            let seen = before(plan, approved);
            let is_unseen = |now: &&Step| match plan.step(&now.id) {
                _ if now.status == StepStatus::Skipped || steps::is_bare_milestone(now) => false,
                Some(then) if seen.contains(now.id.as_str()) => {
                    !then.is_open() && (now.is_open() || reopened.contains(&now.id))
                        || in_later_round(&now.id).is_some_and(|it| it != side)
                }
                _ => true,
            };
            let earlier = before(merged, step).into_iter();
            let earlier = earlier.filter_map(|id| merged.step(id)).filter(is_unseen);
            let mut unseen = Vec::from_iter(earlier.map(|it| it.id.clone()));
            let terms = |it: &Step| (steps::mark("", it, 0), it.kind, it.actors.clone());
            if terms(approved) != terms(step) {
                unseen.push(format!("the edit to {}", step.id));
            }
            Some(unseen)
        };
        let each = [Side::Ours, Side::Theirs].into_iter().filter_map(unseen_on);
        if let Some(unseen) = each.min_by_key(Vec::len).filter(|it| !it.is_empty()) {
            reopened.insert(&step.id);
            outdated.push(Outdated {
                step: step.id.clone(),
                unseen: some(&unseen),
            });
        }
    }
    outdated
}

/// The passed gates that wait on an agent's step that has never landed, was undone, or is to be done
/// again. No command passes such a gate, so that came later. A repair after the audit is no new work.
pub(crate) fn before_new_work(plan: &Plan, evidence: &EvidenceIndex) -> Vec<Outdated> {
    let is_new = |step: &Step| !evidence.is_of_this_round(step) || steps::is_undone(step);
    let gates = steps::passed_gates_after_open_work(plan, is_new).into_iter();
    gates
        .map(|gate| {
            let mut work = plan.since_last_gate(gate);
            work.retain(|it| steps::is_agent_step(it) && it.is_open());
            Outdated {
                step: gate.id.clone(),
                unseen: some(&Vec::from_iter(work.iter().map(|it| it.id.clone()))),
            }
        })
        .collect()
}

/// The plan `text` with the `outdated` steps open, and a line for each that says why.
pub(crate) fn reopen(text: &str, outdated: &[Outdated], today: Date) -> Result<String, Problem> {
    let mut text = text.to_owned();
    for Outdated { step, unseen } in outdated {
        text = edit::set_fields(&text, step, &[("status", "todo")])?;
        let note = format!("{step}{OPEN_AGAIN}{unseen}");
        // A replay is repeated after a kill.
        let is_about_it = |it: &&str| it.split(' ').next() == Some(step);
        if stale_save::revisions(&text).filter(is_about_it).last() != Some(&note) {
            text = edit::add_revision(&text, today, &note);
        }
    }
    Ok(text)
}

/// A sentence for each step that was opened again between two texts of a plan, in whichever clone.
pub(crate) fn notices(old: &str, new: &str) -> Vec<String> {
    let notes = |text| stale_save::revisions(text).filter(|note| note.contains(OPEN_AGAIN));
    let mut new = Vec::from_iter(notes(new));
    for told in notes(old) {
        if let Some(at) = new.iter().position(|it| *it == told) {
            new.remove(at);
        }
    }
    Vec::from_iter(new.into_iter().map(|note| format!("{note}.")))
}

fn is_done(step: &Step) -> bool {
    matches!(step.status, StepStatus::Done(_))
}

/// The ids of all that `step` waits on, back to and with the gates before it.
fn before<'p>(plan: &'p Plan, step: &'p Step) -> BTreeSet<&'p str> {
    let steps = plan.since_last_gate(step).into_iter().chain([step]);
    steps.flat_map(|it| &it.after).map(String::as_str).collect()
}
