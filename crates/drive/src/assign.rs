//! From a plan to the foreman's goals: the steps that can run, and the started ones that may not.

use std::collections::{HashMap, HashSet};

use waypost_core::Problem;
use waypost_core::text::one_line;
use waypost_foreman::Assignment;
use waypost_foreman::config::{Goal, Goals, Priority};
use waypost_foreman::steering::{Pause, Started};
use waypost_plan::{Step, StepStatus};
use waypost_verify::finding::some;

use crate::{Drive, next, steps};

/// Fills in the goals of `assignment`, and what holds them.
pub(crate) fn goals(
    drive: &Drive,
    started: Started<'_>,
    assignment: &mut Assignment,
) -> Result<(), Problem> {
    let plan = &drive.plan.plan;
    let by_id: HashMap<_, _> = plan
        .steps()
        .iter()
        .map(|step| (step.id.as_str(), step))
        .collect();
    let step_of = |goal: &Goal| by_id[goal.id.as_str()];
    let is_done = |goal: &Goal| matches!(step_of(goal).status, StepStatus::Done(_));
    let candidates = candidates(drive)?;
    // The audit may have reopened a done step just before a kill.
    let audited = candidates.iter().filter(|goal| {
        is_done(goal)
            && (started.has_passed(goal)
                || started.is_reopened(goal)
                || is_recorded_early(drive, started, goal))
    });
    let audited: HashSet<_> = audited.map(|goal| goal.id.as_str()).collect();
    let steps::Reachable {
        mut waits_on,
        joins,
    } = steps::reachable(plan, drive.clock.today(), &candidates, &audited);

    let (mut goals, mut pauses, mut held_back) = (Vec::new(), HashMap::new(), Vec::new());
    for candidate in &candidates {
        let (mut goal, step) = (candidate.clone(), step_of(candidate));
        let is_unfinished =
            started.is_unfinished(&goal.id) && !is_done(&goal) && !started.waits_for_parts(&goal);
        let open_before = || {
            Vec::from_iter(
                step.after
                    .iter()
                    .filter(|id| by_id.get(id.as_str()).is_some_and(|it| it.is_open()))
                    .cloned(),
            )
        };
        let is_held_back = match waits_on.remove(&goal.id) {
            Some(earlier) => {
                goal.depends_on = earlier.into_iter().collect();
                is_unfinished
                    && goal
                        .depends_on
                        .iter()
                        .any(|id| by_id[id.as_str()].is_open())
            }
            None if is_unfinished => true,
            None => {
                let is_wanted = step.is_open() && !steps::is_undone(step);
                held_back.extend((is_wanted && !goal.replaces.is_empty()).then_some(goal));
                continue;
            }
        };
        let pause = match drive.held.iter().find(|edit| edit.step == step.id) {
            _ if is_held_back => Some(stop(drive, step, &open_before())),
            Some(edit) => Some(Pause {
                why: next::held_edit(edit),
                next: Some(drive.command(format_args!("approve {}", step.id))),
                is_stop: false,
            }),
            None => drive.held_by_another(&step.id).map(|holder| Pause {
                why: holder.sentence(),
                next: None,
                is_stop: false,
            }),
        };
        pauses.extend(pause.map(|pause| (goal.id.clone(), pause)));
        goals.push(goal);
    }
    assignment.done_elsewhere =
        steps::done_elsewhere(&drive.location.name, plan, &drive.evidence, &goals);
    assignment.goals = match Goals::with_joins(goals, joins) {
        // Such as two steps of one id, which is among the plan's errors.
        Err(_) if drive.error.is_some() => Goals::default(),
        goals => goals?,
    };
    let plan = assignment.plan.get_or_insert_default();
    (plan.pauses, plan.held_back) = (pauses, held_back);
    plan.no_landing = drive.error.as_ref().map(|error| Pause {
        why: next::no_landing(error),
        next: Some(drive.command("plan lint")),
        is_stop: false,
    });
    Ok(())
}

/// Whether another drive has marked the step done, while this one has yet to finish with it.
fn is_recorded_early(drive: &Drive, started: Started<'_>, goal: &Goal) -> bool {
    started.may_have_landed(goal)
        && (drive.shared_remote().is_some() || drive.evidence.has_item(goal.id.as_str()))
}

/// Whether the foreman has given up its work on a done step that is no goal. As one, it is cleaned up.
pub(crate) fn lacks_a_landed_goal(drive: &Drive, started: Started<'_>) -> bool {
    let mut done = drive.foreman.assignment().done_elsewhere.iter();
    done.any(|goal| {
        is_recorded_early(drive, started, goal)
            && (drive.plan.plan.step(goal.id.as_str())).is_some_and(steps::is_agent_step)
    })
}

/// Why a step that was started may not go on.
fn stop(drive: &Drive, step: &Step, open_before: &[String]) -> Pause {
    let (why, is_for_retry) = match (&step.status, steps::opens_later(step, drive.clock.today())) {
        (StepStatus::Blocked(why), _) if !steps::drive_may_change(step) => {
            (one_line(why, 400), true)
        }
        (StepStatus::Skipped, _) => ("it is skipped in the plan".to_owned(), true),
        (_, Some(day)) => (format!("its window opens on {day}"), false),
        _ if let Some(error) = drive.error.as_ref().filter(|_| open_before.is_empty()) => {
            (next::no_landing(error), false)
        }
        _ if open_before.is_empty() => (
            "it is now behind an open gate, or an open or undone step".to_owned(),
            false,
        ),
        _ => (format!("it now waits on {}", some(open_before)), false),
    };
    Pause {
        why,
        next: is_for_retry.then(|| drive.command(format_args!("retry {}", step.id))),
        is_stop: true,
    }
}

/// Every step of the agent's as a goal, with no dependencies yet.
fn candidates(
    Drive {
        location,
        plan,
        evidence,
        clock,
        error,
        replans,
        ..
    }: &Drive,
) -> Result<Vec<Goal>, Problem> {
    let schedule = plan.plan.schedule(clock.today(), None).ok();
    let floats: HashMap<_, _> = schedule
        .iter()
        .flat_map(|schedule| schedule.rows())
        .map(|row| (&row.step.id, row.float_days))
        .collect();
    let steps = plan.plan.steps().iter();
    let skipped: HashSet<_> = steps
        .filter(|it| it.status == StepStatus::Skipped)
        .map(|it| &it.id)
        .collect();
    let split_enough = plan.plan.split_enough();
    let goals = plan
        .plan
        .steps()
        .iter()
        .filter(|step| steps::is_agent_step(step))
        .map(|step| {
            let mut goal = steps::goal(&location.name, step, evidence.round_of(step))
                .map_err(|problem| problem.in_file(&plan.path).at_line(&plan.text, step.line))?;
            // With all of its parts skipped, nobody has done its work.
            if !step.parts.iter().all(|id| skipped.contains(id)) {
                goal.parts = step.parts.iter().filter_map(|id| id.parse().ok()).collect();
            }
            goal.may_be_split = *replans && !split_enough.contains(step.id.as_str());
            // Days of float see the people and waits behind a step; within a day, minutes decide.
            goal.priority =
                Priority::nearest(floats.get(&step.id).copied().flatten().unwrap_or(i64::MAX));
            Ok(goal)
        });
    goals
        .filter(|goal| goal.is_ok() || error.is_none())
        .collect()
}
