//! The morning view of a plan.

use std::collections::{HashMap, HashSet};

use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_foreman::{Doubt, GoalStatus, Grade, Result};
use waypost_git::Oid;
use waypost_plan::{StepStatus, TimeSource};

use super::Steering;
use crate::claims::{ClaimRefs, Holder};
use crate::{NextAction, next, steps};

/// How a plan stands.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    /// The project's name for people. It is not what `--project` takes.
    #[serde(rename = "title")]
    pub project: String,
    /// Whether a drive is running.
    pub driving: bool,
    /// The branch that the plan has to itself.
    pub branch: Option<String>,
    /// Who must do what, people first.
    pub next: Vec<NextAction>,
    /// Every step, in the plan's order.
    pub steps: Vec<StepView>,
    /// How long the agent's steps have taken, without waiting.
    pub worked_seconds: u64,
    /// What they have cost, where agents tell.
    pub cost_usd: Option<f64>,
    /// The open steps of the agent's, at the mean time of the done ones.
    pub minutes_left: Option<u64>,
    /// The same, at their mean cost.
    pub cost_left_usd: Option<f64>,
    /// Where `report.html` is, once a drive has written it.
    pub report: Option<Utf8PathBuf>,
}

/// One step, by the plan and the foreman together.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StepView {
    /// Its id.
    pub id: String,
    /// Its title.
    pub title: String,
    /// `todo`, `doing`, `blocked`, `done` or `skipped`.
    pub status: &'static str,
    /// Whether it is the agent's.
    #[serde(rename = "forAgent")]
    pub agent: bool,
    /// Whether it is open, and waits on no other step.
    pub ready: bool,
    /// How far the foreman has it.
    pub stage: Option<GoalStatus>,
    /// Whether a drive is working on it now.
    pub running: bool,
    /// The clone that has claimed it, where several share a remote.
    pub claim: Option<Holder>,
    /// Why it does not move.
    pub detail: Option<String>,
    /// The attempts that it has spent.
    pub attempts: u32,
    /// What its checks show.
    pub grade: Option<Grade>,
    /// What a person should look at.
    pub doubts: Vec<Doubt>,
    /// The commit as which it landed.
    pub merge_commit: Option<Oid>,
    /// Where its unfinished work is.
    pub folder: Option<Utf8PathBuf>,
    /// How long it has taken.
    pub worked_seconds: Option<u64>,
    /// What it has cost.
    pub cost_usd: Option<f64>,
}

impl Steering {
    /// Asks the remote who has which step, unless a drive here keeps that up to date. After an error,
    /// the claims are those that this clone saw last.
    pub fn fetch_claims(&mut self) -> Result<()> {
        let drive = &mut self.drive;
        let Some(refs) = ClaimRefs::of(drive).filter(|_| !drive.foreman.is_at_work()) else {
            return Ok(());
        };
        drive.holders = refs
            .fetch()?
            .holders(drive.clone.as_deref(), drive.clock.now());
        drive.assign()
    }

    /// How the plan stands. It changes nothing.
    pub fn overview(&self) -> Result<Overview> {
        let (mut drive, foreman) = (self.drive.clone(), self.foreman());
        let (summary, insights, driving) = (
            foreman.summary()?,
            foreman.insights()?,
            foreman.is_at_work(),
        );
        // A person's revert counts before any drive has noticed it.
        let mut reverted: HashMap<_, _> = self.reverted()?.into_iter().collect();
        for step in drive.plan.plan.steps_mut() {
            if let Some(why) = reverted.remove(&step.id) {
                step.status = StepStatus::Blocked(why);
            }
        }
        let mut in_the_way = steps::held_back(&drive.plan.plan);
        in_the_way.extend(steps::waiting_gates(&drive.plan.plan));
        in_the_way.extend(
            drive
                .plan
                .plan
                .steps()
                .iter()
                .filter(|it| it.is_open())
                .map(|it| it.id.as_str()),
        );
        let goals: HashMap<_, _> = summary
            .goals
            .iter()
            .map(|goal| (goal.id.as_str(), goal))
            .collect();
        let steps: Vec<_> = drive
            .plan
            .plan
            .steps()
            .iter()
            .map(|step| {
                let is_undone = |goal: &&&waypost_foreman::Standing| {
                    goal.status == GoalStatus::Passed
                        && !steps::drive_may_change(step)
                        && step.is_open()
                };
                let (goal, insight) = (
                    goals.get(step.id.as_str()).filter(|goal| !is_undone(goal)),
                    insights.get(&step.id),
                );
                let measured = step.effort.filter(|it| {
                    it.source == Some(TimeSource::Measured) && steps::is_agent_step(step)
                });
                let blocked = match &step.status {
                    StepStatus::Blocked(why) if !steps::drive_may_change(step) => Some(why.clone()),
                    _ => None,
                };
                StepView {
                    id: step.id.clone(),
                    title: step.title.clone(),
                    status: step.status.word(),
                    agent: steps::is_agent_step(step),
                    ready: step.is_open()
                        && !step.after.iter().any(|id| in_the_way.contains(id.as_str())),
                    stage: goal.map(|it| it.status),
                    running: driving
                        && goal.is_some_and(|it| {
                            it.detail.is_none()
                                && it.status != GoalStatus::Passed
                                && (it.status != GoalStatus::Pending
                                    || step.status == StepStatus::Doing)
                        }),
                    claim: drive.holders.get(&step.id).cloned(),
                    detail: blocked.or(goal.and_then(|it| it.detail.clone())),
                    attempts: goal.map_or(0, |it| it.attempts),
                    grade: goal.and_then(|it| it.grade),
                    doubts: goal.map(|it| it.doubts.clone()).unwrap_or_default(),
                    merge_commit: goal.and_then(|it| it.merge_commit.clone()),
                    folder: goal.and_then(|it| it.worktree.clone()),
                    worked_seconds: insight
                        .map(|it| it.worked.as_secs())
                        .or(measured.map(|it| u64::from(it.minutes.get()) * 60)),
                    cost_usd: insight.and_then(|it| it.cost_usd),
                }
            })
            .collect();

        let mut next = next::actions(&drive, &drive.plan, &summary.goals, &HashSet::new());
        let failing = summary.failing.iter().filter(|it| {
            drive
                .plan
                .plan
                .step(&it.id)
                .is_some_and(|step| !step.is_open())
        });
        let failing: Vec<_> = failing
            .map(|it| next::for_failing(&drive, &drive.plan, it))
            .collect();
        next.retain(|action| {
            (failing.is_empty() || action.step.is_some()) && !(driving && action.actor == "agent")
        });
        next.splice(..0, failing);
        let left = steps
            .iter()
            .filter(|it| it.agent && !matches!(it.status, "done" | "skipped"))
            .count() as f64;
        let at_the_mean = |value: fn(&StepView) -> Option<f64>| {
            let known: Vec<_> = steps
                .iter()
                .filter(|it| it.agent && it.status == "done")
                .filter_map(value)
                .collect();
            (!known.is_empty()).then(|| known.iter().sum::<f64>() / known.len() as f64 * left)
        };
        Ok(Overview {
            project: foreman
                .assignment()
                .settings
                .name
                .clone()
                .unwrap_or_default(),
            driving,
            branch: drive.branch.as_ref().map(|it| it.name.clone()),
            next,
            worked_seconds: steps.iter().filter_map(|it| it.worked_seconds).sum(),
            cost_usd: steps
                .iter()
                .filter_map(|it| it.cost_usd)
                .reduce(|sum, cost| sum + cost),
            minutes_left: at_the_mean(|it| it.worked_seconds.map(|seconds| seconds.max(1) as f64))
                .map(|seconds| (seconds / 60.0).ceil() as u64),
            cost_left_usd: at_the_mean(|it| it.cost_usd),
            report: Some(summary.report.clone()).filter(|path| path.exists()),
            steps,
        })
    }
}
