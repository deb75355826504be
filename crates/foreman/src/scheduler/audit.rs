//! The audit of all that is done, and a person's own pass.

use std::collections::HashSet;

use serde_json::json;
use waypost_core::text::sha256;
use waypost_git::{Commit, CommitId, Oid};
use waypost_verify::change::PathSet;
use waypost_verify::finding::Finding;

use super::done;
use super::events::{Event, Topic};
use super::queue::{Queue, refuse_unready};
use super::recorder::StateRecorder;
use super::reverts;
use crate::assignment::Assignment;
use crate::config::Goal;
use crate::error::{Error, Result};
use crate::model::{Checkpoint, FailingWork, Fault, Outcome, Reason, Record};
use crate::revision::definition;
use crate::stages::audit::Audit;
use crate::stages::{Replacement, Services, Successors, baseline};
use crate::store::{State, baselines};
use crate::workspace::Purpose;

/// Audits the done goals, whether or not this state was audited before.
pub(super) fn now(services: &Services, recorder: &mut StateRecorder<'_>) -> Result<()> {
    recorder.store.state.run.audited = None;
    audit_once(services, recorder).map(drop)
}

/// When a run stops: audits, unless that very state has been audited. Says whether a goal was reopened.
pub(super) fn if_due(services: &Services, recorder: &mut StateRecorder<'_>) -> Result<bool> {
    let is_mending = Queue::of_all(&recorder.inputs.assignment, recorder.state())?
        .mending(recorder.state())
        .is_some();
    // Without git, the root holds the unfinished work too.
    if is_mending || services.git.is_none() && !is_complete(recorder)? {
        return Ok(false);
    }
    audit_once(services, recorder)
}

fn audit_once(services: &Services, recorder: &mut StateRecorder<'_>) -> Result<bool> {
    // Without git the root changes with every edit, which is no reason to audit again.
    let tip = services
        .git
        .as_ref()
        .map(|_| services.workspace.local_base())
        .transpose()?;
    let (assignment, state) = (&recorder.assignment(), recorder.state().clone());
    let done = done::in_force(assignment, &state);
    let goals = Vec::from_iter(done.iter().map(|goal| &**goal));
    let rules = goals
        .first()
        .map(|goal| definition(goal, services.settings()).settings_hash);
    let checks = Vec::from_iter(goals.iter().map(|goal| {
        (
            &goal.id,
            state.record(&goal.id).progress.round,
            &goal.verify,
            &goal.deliverables,
        )
    }));
    let key = |base: Option<&Oid>| Some(sha256(json!([base, rules, checks]).to_string()));
    // A drive that waits would audit again after each commit of records, its own or another's.
    let is_audited = state.run.audited == key(tip.as_ref())
        || match (&state.run.audited_base, &tip) {
            (Some(then), Some(now)) if state.run.audited == key(Some(then)) => {
                differ_only_in_records(services, assignment, [then, now])?
            }
            _ => false,
        };
    if !is_audited {
        if audit(services, recorder, &state, &goals)? {
            return Ok(true);
        }
        let run = &mut recorder.store.state.run;
        run.audited = key(tip.as_ref()).filter(|_| run.failing.is_empty());
        run.audited_base.clone_from(&tip);
        recorder.store.save_run()?;
    }
    if is_complete(recorder)? {
        remove_idle(services, recorder)?;
        let merged = last_merged(&state, &goals).and_then(|goal| merge_of(&state, goal));
        let forks = state
            .records()
            .filter(|(_, it)| !it.progress.is_passed())
            .filter_map(|(_, it)| it.details.branch.as_ref())
            .flat_map(|branch| {
                branch
                    .head
                    .iter()
                    .map(|head| head.tree.oid())
                    .chain([&branch.fork])
            });
        baselines::forget_all_but(
            services.layout(),
            &Vec::from_iter(forks.chain(&tip).chain(merged)),
        )?;
    }
    Ok(false)
}

fn differ_only_in_records(
    Services { workspace, .. }: &Services,
    assignment: &Assignment,
    bases: [&Oid; 2],
) -> Result<bool> {
    let [one, other] = bases.map(|base| workspace.tree_of(base));
    let (changes, records) = (
        workspace.trees().changes(&one?, &other?)?,
        PathSet::new(&assignment.records),
    );
    Ok(changes.iter().all(|it| records.contains(&it.path)))
}

/// Reopens one goal at most: its repair may fix the others, and the next audit will tell.
fn audit(
    services: &Services,
    recorder: &mut StateRecorder<'_>,
    state: &State,
    goals: &[&Goal],
) -> Result<bool> {
    recorder.store.state.run.failing.clear();
    let shared = &services.settings().verify;
    if last_merged(state, goals).is_none()
        && goals
            .iter()
            .all(|goal| goal.verify.is_empty() && goal.deliverables.is_empty())
    {
        return Ok(false);
    }
    // Work that names a working copy by its path must not find it.
    remove_idle(services, recorder)?;
    let audit = recorder.listen(Topic::Audit, |sink| {
        Audit::of(services, goals, Purpose::Audit, "_audit", sink)
    })?;
    let own_findings = |goal: &Goal| audit.findings_on(&goal.verify, &goal.deliverables);
    let (mut in_force, mut broken, mut claimed) = (Vec::new(), Vec::new(), HashSet::new());
    for &goal in goals {
        if !own_findings(goal).is_empty() {
            match replacement(services, recorder, goal, &audit.base)? {
                Replacement::None => {}
                Replacement::Landed => {
                    let id = &goal.id;
                    recorder.notice(format!(
                        "The checks of {id} no longer count, because the base holds the work that replaces it."
                    ))?;
                    continue;
                }
                Replacement::Claimed(claim) => {
                    recorder.notice(format!("{claim}."))?;
                    claimed.insert(&goal.id);
                }
            }
            broken.push(goal);
        }
        in_force.push(goal);
    }
    let last = last_merged(state, &in_force);
    for &goal in in_force
        .iter()
        .filter(|goal| state.record(&goal.id).progress.is_passed())
    {
        let mut details = recorder.record(goal).details.clone();
        details.evidence.note(
            audit.runs_of(goal.verify.iter().chain(shared)),
            &audit.results.flaky,
        );
        recorder.enter(goal, details, None)?;
    }
    for &goal in broken.iter().filter(|it| !claimed.contains(&it.id)) {
        if let Some(commit) = taken_back(services, state, goal, &audit)? {
            return reverts::undo(
                recorder,
                goal,
                vec![commit],
                "its changes were taken off the base",
            );
        }
    }
    // A repair would bring back what a person has undone.
    let may_reopen = !state.run.has_unaudited_undo;
    let (ours, others): (Vec<&Goal>, Vec<_>) = broken.iter().partition(|goal| {
        may_reopen
            && was_done_here(state, goal)
            && is_assigned(recorder, goal)
            && !claimed.contains(&goal.id)
    });
    let failing = others.iter().map(|goal| FailingWork {
        id: goal.id.to_string(),
        detail: sentences(&own_findings(goal)),
    });
    recorder.store.state.run.failing = failing.collect();

    let mut common = audit.findings_on(shared, &[]);
    let merged = last.and_then(|goal| merge_of(state, goal));
    if let Some(earlier) = merged
        .map(|commit| baseline::known(services, commit))
        .transpose()?
        .flatten()
    {
        common.extend(audit.regressions(&earlier));
    }
    // With goals left, the project's lines may be red for one of them to mend.
    let is_to_blame = |_: &&Goal| may_reopen && !common.is_empty() && others.is_empty();
    let blamed = last
        .filter(is_to_blame)
        .filter(|goal| is_assigned(recorder, goal) && is_complete(recorder).unwrap_or(false));
    let Some(goal) = ours.first().copied().or(blamed) else {
        if !common.is_empty() {
            recorder.notice(format!("The base is red: {}.", sentences(&common)))?;
        }
        recorder.store.state.run.has_unaudited_undo &= !(others.is_empty() && common.is_empty());
        let failed = others.first().map(|goal| Event::AuditFailed {
            culprit: goal.id.clone(),
        });
        return recorder
            .emit(failed.unwrap_or(Event::AuditPassed))
            .map(|()| false);
    };
    recorder.emit(Event::AuditFailed {
        culprit: goal.id.clone(),
    })?;
    let mut findings = own_findings(goal);
    let contradiction = last
        .filter(|last| last.id != goal.id && state.record(&goal.id).progress.was_reopened)
        .and_then(|last| {
            let between = [
                (
                    goal.id.to_string(),
                    findings.iter().find_map(Finding::failed_line)?.clone(),
                ),
                (last.id.to_string(), last.verify.first()?.clone()),
            ];
            Some(Fault::Contradiction { between })
        });
    common.retain(|finding| !findings.contains(finding));
    findings.append(&mut common);
    let faults = contradiction.into_iter().chain(Fault::all(findings));
    recorder.apply(
        goal,
        Outcome::rejected(Checkpoint::Audit, &audit.tree, faults.collect()),
    )
}

fn replacement(
    services: &Services,
    recorder: &StateRecorder<'_>,
    goal: &Goal,
    base: &Oid,
) -> Result<Replacement> {
    let successors = Successors::of(goal, &recorder.inputs.assignment, recorder.state());
    // Without git nothing lands elsewhere, and a goal that a done one replaces is not audited.
    (services.git.as_ref()).map_or(Ok(Replacement::None), |git| {
        successors.on(&git.workspace, base)
    })
}

/// The commit of `goal`, if it is still in the base's history, but every file that it changed is as
/// it was before. That is a revert, even if no message names the commit. Only new files can be lost by
/// accident, so for those a later message must speak of one.
fn taken_back(
    services: &Services,
    state: &State,
    goal: &Goal,
    audit: &Audit,
) -> Result<Option<CommitId>> {
    let Record { progress, details } = state.record(&goal.id);
    let (Some(git), Some(commit)) = (&services.git, progress.stage.merge_commit()) else {
        return Ok(None);
    };
    let (repo, Some(onto)) = (
        &git.workspace.repository.user,
        details.landed_onto.get(commit),
    ) else {
        return Ok(None);
    };
    if !repo.contains(&audit.base, commit)? {
        return Ok(None);
    }
    let (own, since) = (
        repo.differences(onto, commit)?,
        repo.differences(onto, &audit.base)?,
    );
    let since: HashSet<_> = since.iter().map(|change| &change.path).collect();
    let is_gone = !own.is_empty() && own.iter().all(|change| !since.contains(&change.path));
    let says_so = |later: &Commit| {
        ["revert", "undo"]
            .iter()
            .any(|word| later.message.to_lowercase().contains(word))
    };
    let is_meant = is_gone
        && (own.iter().any(|it| !it.is_addition())
            || repo.commits(&audit.base, &[commit])?.iter().any(says_so));
    Ok(is_meant.then(|| commit.clone()))
}

/// Only such a goal may be reopened.
fn was_done_here(state: &State, goal: &Goal) -> bool {
    let Record { progress, details } = state.record(&goal.id);
    progress.is_passed() && !details.vouched && !details.turns.history.is_empty()
}

/// A done step that has been rewritten since is no goal of this run.
fn is_assigned(recorder: &StateRecorder<'_>, goal: &Goal) -> bool {
    recorder.inputs.assignment.goals.has(&goal.id)
}

fn last_merged<'g>(state: &State, goals: &[&'g Goal]) -> Option<&'g Goal> {
    let ended = |goal: &&Goal| {
        state
            .record(&goal.id)
            .details
            .timing
            .spans
            .last()
            .map(|span| span.2)
    };
    goals
        .iter()
        .copied()
        .filter(|goal| {
            was_done_here(state, goal) && !state.record(&goal.id).details.is_done_by_parts
        })
        .max_by_key(ended)
}

fn merge_of<'s>(state: &'s State, goal: &Goal) -> Option<&'s CommitId> {
    let branch = state.record(&goal.id).details.branch.as_ref()?;
    branch.integrated.as_ref().map(|(commit, _)| commit)
}

fn sentences(findings: &[Finding]) -> String {
    Vec::from_iter(findings.iter().map(Finding::to_string)).join("; ")
}

/// Passes a goal because a person says so, provided that its checks pass on the base.
pub(super) fn pass_by_hand(
    services: &Services,
    recorder: &mut StateRecorder<'_>,
    goal: &Goal,
) -> Result<()> {
    refuse_unready(goal, &recorder.inputs.assignment, recorder.state())?;
    let (topic, evidence) = (Topic::Goal(goal.id.clone()), format!("{}/by-hand", goal.id));
    let is_retired =
        Successors::of(goal, &recorder.inputs.assignment, recorder.state()).is_one_done();
    let checked = recorder.record(goal).checked(goal);
    let goals = Vec::from_iter((!is_retired).then_some(&*checked));
    let audit = recorder.listen(topic, |sink| {
        Audit::of(services, &goals, Purpose::ByHand, &evidence, sink)
    })?;
    let findings = audit.results.findings();
    if !findings.is_empty() {
        return Err(Error::refused(
            format!(
                "{} does not pass on the base: {}",
                goal.id,
                sentences(&findings)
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
    let queue = Queue::of_all(&recorder.inputs.assignment, recorder.state())?;
    Ok(queue
        .wanted
        .iter()
        .all(|goal| recorder.record(goal).progress.is_passed()))
}
