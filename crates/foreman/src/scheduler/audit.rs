//! The final audit, and a person's own pass.

use waypost_core::text::sha256;

use super::events::{Event, Topic};
use super::queue::{Queue, refuse_unready};
use super::recorder::StateRecorder;
use crate::config::Goal;
use crate::error::{Error, Result};
use crate::model::{Checkpoint, Fault, Outcome, Reason, Record};
use crate::stages::Services;
use crate::stages::audit::Audit;
use crate::workspace::Purpose;

/// Audits the passed goals, whether or not all have passed or this state was audited before.
pub(super) fn now(services: &Services, recorder: &mut StateRecorder<'_>) -> Result<()> {
    recorder.store.state.run.audited = None;
    if !is_complete(recorder)? {
        audit(services, recorder)?;
    }
    if_due(services, recorder).map(drop)
}

/// Once the stop priority is reached: audits, unless that very state has been audited, and clears
/// the working copies away. Says whether a goal was reopened.
pub(super) fn if_due(services: &Services, recorder: &mut StateRecorder<'_>) -> Result<bool> {
    if !is_complete(recorder)? {
        return Ok(false);
    }
    // Without git the root changes with every edit, which is no reason to audit again.
    let tip = services
        .git
        .as_ref()
        .map(|_| services.workspace.local_base())
        .transpose()?;
    let rounds: Vec<_> = passed(recorder)
        .into_iter()
        .map(|goal| (&goal.id, recorder.record(goal).progress.round))
        .collect();
    let state = Some(sha256(serde_json::json!([tip, rounds]).to_string()));
    if recorder.state().run.audited != state && audit(services, recorder)? {
        return Ok(true);
    }
    recorder.store.state.run.audited = state;
    remove_idle(services, recorder).map(|()| false)
}

/// Reopens one goal at most: its repair may fix the others, and the next audit will tell.
fn audit(services: &Services, recorder: &mut StateRecorder<'_>) -> Result<bool> {
    let (goals, shared) = (passed(recorder), &services.settings().verify);
    let ended = |goal: &&&Goal| {
        recorder
            .record(goal)
            .details
            .timing
            .spans
            .last()
            .map(|span| span.2)
    };
    let Some(&last) = goals.iter().max_by_key(ended) else {
        return Ok(false);
    };
    // Work that names a working copy by its path must not find it.
    remove_idle(services, recorder)?;
    let audit = recorder.listen(Topic::Audit, |sink| {
        Audit::of(services, &goals, Purpose::Audit, "_audit", sink)
    })?;
    for &goal in &goals {
        let mut details = recorder.record(goal).details.clone();
        details.evidence.note(
            audit.runs_of(goal.verify.iter().chain(shared)),
            &audit.results.flaky,
        );
        recorder.enter(goal, details, None)?;
    }
    let is_at_fault = |goal: &&Goal| {
        !audit
            .findings_on(&goal.verify, &goal.deliverables)
            .is_empty()
    };
    let has_common_findings = !audit.findings_on(shared, &[]).is_empty();
    let Some(goal) = goals
        .into_iter()
        .find(is_at_fault)
        .or(has_common_findings.then_some(last))
    else {
        return recorder.emit(Event::AuditPassed).map(|()| false);
    };
    recorder.emit(Event::AuditFailed {
        culprit: goal.id.clone(),
    })?;
    let findings = audit.findings_on(&[&goal.verify[..], shared].concat(), &goal.deliverables);
    recorder.apply(
        goal,
        Outcome::rejected(Checkpoint::Audit, &audit.tree, Fault::all(findings)),
    )
}

/// Passes a goal because a person says so, provided that its checks pass on the base.
pub(super) fn pass_by_hand(
    services: &Services,
    recorder: &mut StateRecorder<'_>,
    goal: &Goal,
) -> Result<()> {
    refuse_unready(goal, recorder.state())?;
    let (topic, evidence) = (Topic::Goal(goal.id.clone()), format!("{}/by-hand", goal.id));
    let audit = recorder.listen(topic, |sink| {
        Audit::of(services, &[goal], Purpose::ByHand, &evidence, sink)
    })?;
    let findings: Vec<_> = audit
        .results
        .findings()
        .iter()
        .map(ToString::to_string)
        .collect();
    if !findings.is_empty() {
        return Err(Error::refused(
            format!(
                "{} does not pass on the base: {}",
                goal.id,
                findings.join("; ")
            ),
            "finish the work and commit it there, then run this again",
        ));
    }
    // Only a goal that waits for a person can be passed by one, and nobody need hear of that wait.
    let Record {
        progress,
        mut details,
    } = recorder.record(goal).clone();
    let held = Outcome::Held(Reason::HumanOnly.because("a person does this"));
    if let Some(progress) = progress.after(held, recorder.inputs.policy()) {
        recorder.store.state.set(
            &goal.id,
            Record {
                progress,
                details: details.clone(),
            },
        );
    }
    details.evidence.checks = audit.results.runs().cloned().collect();
    let commit = services.git.as_ref().map(|_| audit.base);
    recorder
        .enter(goal, details, Some(Outcome::Vouched(commit)))
        .map(drop)
}

fn remove_idle(services: &Services, recorder: &StateRecorder<'_>) -> Result<()> {
    let mut records = recorder.state().records().map(|(_, record)| record);
    services
        .workspace
        .remove_idle(records.any(|it| it.details.branch.is_some() && !it.progress.is_passed()))
}

fn is_complete(recorder: &StateRecorder<'_>) -> Result<bool> {
    let wanted = Queue::of_all(&recorder.inputs.assignment, recorder.state())?.wanted;
    Ok(wanted
        .iter()
        .all(|goal| recorder.record(goal).progress.is_passed()))
}

fn passed<'r>(recorder: &StateRecorder<'r>) -> Vec<&'r Goal> {
    let goals = recorder.inputs.assignment.goals.iter();
    goals
        .filter(|goal| recorder.record(goal).progress.is_passed())
        .collect()
}
