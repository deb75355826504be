//! Runs a drive: takes the lock, lets the foreman work on the goals, and passes each result to
//! the [`LivePlan`]. Start from [`Drive::run`].

use std::cell::RefCell;
use std::collections::HashSet;
use std::num::NonZeroUsize;

use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_core::text::one_line;
use waypost_core::{Problem, file};
use waypost_foreman::{
    Error, FailingWork, GoalStatus, News, Result, RunEnding, RunSummary, Shift, Standing,
};
use waypost_git::Oid;
use waypost_ops::HeldEdit;
use waypost_plan::StepStatus;

use crate::branch::LastDrive;
use crate::claims::Claims;
use crate::evidence::EvidenceIndex;
use crate::live::LivePlan;
use crate::next::{self, NextAction};
use crate::{Drive, preflight, pull_request, report, rounds};

/// What a drive is asked beyond its settings.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DriveOptions {
    /// Steps side by side, in place of `limits.jobs`.
    pub jobs: Option<NonZeroUsize>,
    /// Commit the records when the drive stops.
    pub commit_records: bool,
    /// When only people, dates or failures are left, wait for them instead of stopping.
    pub wait: bool,
    /// Open or update one pull request for the branch that [`Drive::on_branch`] names.
    pub pull_request: bool,
}

/// How a drive ended.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Driven {
    /// In a word. It is complete only when every step is done or skipped.
    pub ending: RunEnding,
    /// Why it stopped with work left, or left the records unwritten or uncommitted.
    pub stopped: Option<String>,
    /// Every step, as the plan now has it.
    pub steps: Vec<StepResult>,
    /// The steps that were the foreman's.
    pub goals: Vec<Standing>,
    /// The done steps whose checks fail on the base, and that are for a person to mend.
    pub failing: Vec<FailingWork>,
    /// The plan's status, if it can be scheduled.
    pub plan: Option<waypost_plan::PlanStatus>,
    /// Who must do what next.
    pub next: Vec<NextAction>,
    /// The commit that `commit_records` made.
    pub records_commit: Option<Oid>,
    /// The address, or the file, of the pull request for the whole plan.
    pub pull_request: Option<String>,
    /// What agents have cost for these steps, in all drives.
    pub cost_usd: Option<f64>,
    /// Where `report.html` is.
    pub report: Utf8PathBuf,
}

/// A step, as the plan has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StepResult {
    /// Its id.
    pub id: String,
    /// Its title.
    pub title: String,
    /// `todo`, `doing`, `blocked`, `done` or `skipped`.
    pub status: &'static str,
}

impl Driven {
    /// "3 of 4 steps done.", and why it stopped.
    pub fn sentence(&self) -> String {
        let closed = self
            .steps
            .iter()
            .filter(|step| matches!(step.status, "done" | "skipped"))
            .count();
        let counts = format!(
            "{closed} of {} done",
            waypost_core::text::counted(self.steps.len(), "step")
        );
        let failed = self
            .goals
            .iter()
            .filter(|goal| goal.status == GoalStatus::Failed)
            .count();
        let counts = if failed > 0 {
            format!("{counts}; {failed} failed")
        } else {
            counts
        };
        match &self.stopped {
            _ if self.ending == RunEnding::Interrupted => format!("Interrupted: {counts}."),
            Some(why) => format!("{counts}. Stopped: {why}."),
            None => format!("{counts}."),
        }
    }
}

impl Drive {
    /// Runs every step that is the agent's and that nothing holds back, and writes each result
    /// into the records as it comes.
    pub fn run(
        &self,
        options: &DriveOptions,
        observer: &mut dyn FnMut(News<'_>),
    ) -> Result<Driven> {
        self.check_can_start(options)?;
        self.foreman.refuse_agents()?;
        let mut drive = self.clone();
        if let Some((branch, repo)) = drive
            .branch
            .as_mut()
            .filter(|it| !it.exists)
            .zip(self.repo.as_ref())
        {
            branch.create(repo)?;
            drive.assign()?;
        }
        let foreman = drive.foreman.clone();
        let mut shift = foreman.begin()?;
        self.remove_unfinished_records()?;
        // Some of them are about the last drive.
        drive.notices = drive.all_notices().collect();
        let claims = Claims::start(&mut drive, shift.base_branch())?;
        LastDrive::new(
            &foreman.assignment().run_command,
            drive.branch.as_ref(),
            drive.clone.clone(),
        )
        .save(&self.location)?;
        let live = RefCell::new(LivePlan::new(
            drive,
            claims,
            shift.base_branch(),
            options.wait,
            observer,
        ));
        let driven = rounds::work(&mut shift, &live, options);
        // Failing that, the next drive only asks for more approvals.
        let _ = live.borrow_mut().end(shift.started());
        live.borrow_mut().claims = Claims::default();
        drop(shift);
        if let Some(failure) = live.into_inner().notifier.ended(driven.as_ref()) {
            observer(News::Notice(&failure));
        }
        driven
    }

    fn check_can_start(&self, options: &DriveOptions) -> Result<()> {
        let problem = if options.commit_records && self.repo.is_none() {
            Problem::new("--commit-records needs a git repository")
                .with_advice("leave it out, or run `waypost foreman git bootstrap`")
        } else if options.pull_request && self.branch.as_ref().is_none_or(|it| it.from.is_none()) {
            Problem::new("--pr needs a branch for the plan, and another to merge that into")
                .with_advice("check out the branch to merge into, and add --branch NAME")
        } else if options.commit_records && self.has_private_records()? {
            Problem::new(
                "git ignores this project's plan or state, so waypost treats its records as private",
            )
            .with_advice("leave --commit-records out, or stop ignoring them")
        } else {
            return preflight::refuse_waste(self);
        };
        Err(Error::Unusable(vec![problem]))
    }

    /// A drive that was killed as it wrote a record has left a copy, which must not get committed.
    fn remove_unfinished_records(&self) -> Result<()> {
        let (_lock, dir) = (
            file::lock_for_edit(&self.plan.path)?,
            self.location.folder.dir(),
        );
        file::remove_unfinished(dir)?;
        Ok(file::remove_unfinished(&dir.join("evidence"))?)
    }

    fn has_private_records(&self) -> Result<bool> {
        let Some(repo) = &self.repo else {
            return Ok(false);
        };
        let ignores = |path: &camino::Utf8Path| repo.ignores(&self.location.relative(path));
        Ok(ignores(&self.plan.path)? || ignores(&self.location.folder.state_path())?)
    }

    /// A step that the user has set back to `todo` gets fresh attempts.
    pub(crate) fn retry_reset_steps(&self) -> Result<()> {
        let todo: HashSet<_> = self
            .plan
            .plan
            .steps()
            .iter()
            .filter(|step| step.status == StepStatus::Todo)
            .map(|step| step.id.as_str())
            .collect();
        let stuck = self
            .foreman
            .status()?
            .into_iter()
            .filter(|goal| matches!(goal.status, GoalStatus::Failed | GoalStatus::Blocked));
        stuck
            .filter(|goal| todo.contains(goal.id.as_str()))
            .for_each(|goal| self.retry_if_stuck(goal.id.as_str()));
        Ok(())
    }

    /// Nothing is proposed until a step has landed.
    pub(crate) fn propose(&self, shift: &Shift<'_>) -> Result<Option<String>> {
        let (Some(from), proofs) = (
            self.branch.as_ref().and_then(|it| it.from.as_ref()),
            self.foreman.proofs()?,
        ) else {
            return Ok(None);
        };
        if proofs.is_empty() {
            return Ok(None);
        }
        if (self.foreman.assignment().settings.version_control.remote).is_some() {
            self.refuse_held_edit("the plan's branch is not pushed")?;
        }
        let title = self
            .foreman
            .assignment()
            .settings
            .name
            .as_deref()
            .unwrap_or(&self.location.name);
        let body = pull_request::body(&self.plan_on_disk().map_err(Error::Refused)?.plan, &proofs);
        Ok(Some(
            shift.propose_base(from, &one_line(title, 200), &body)?.url,
        ))
    }

    fn refuse_held_edit(&self, refusal: &str) -> Result<()> {
        let Some(HeldEdit { step, what, .. }) = self.held.first() else {
            return Ok(());
        };
        let problem = Problem::new(format!(
            "{refusal} while the edit to {step} waits for approval: it {what}"
        ));
        let command = self.command(format_args!("approve {step}"));
        Err(Error::Refused(problem.with_advice(format!(
            "take that edit back, or run `{command}`"
        ))))
    }

    /// A drive that `will_go_on` commits no new next action alone: two of them would answer each
    /// other's for ever.
    pub(crate) fn commit_records(
        &self,
        shift: &mut Shift<'_>,
        will_go_on: bool,
    ) -> Result<Option<Oid>> {
        let (Some(repo), folder) = (&self.repo, &self.location.folder) else {
            return Ok(None);
        };
        // Other drives follow what the remote has, with no approval.
        if self.shared_remote().is_some() {
            self.refuse_held_edit("the records are not pushed")?;
        }
        let mut files = EvidenceIndex::read(&self.location)
            .map_err(Error::Refused)?
            .files(&self.location);
        files.extend([self.plan.path.clone(), folder.state_path()]);
        // The drive never edits this one, but a clone cannot resume without it.
        if repo
            .file_at(
                &repo.head()?.id,
                &self.location.relative(&folder.record_path()),
            )?
            .is_none()
        {
            files.push(folder.record_path());
        }
        let files: Vec<_> = files
            .iter()
            .map(|path| self.location.relative(path))
            .collect();
        // This leaves out what git ignores: such records are private.
        let changed = repo.uncommitted_among(&files)?;
        let state = self.location.relative(&folder.state_path());
        if will_go_on && self.shared_remote().is_some() && changed == [state] {
            return Ok(None);
        }
        let message = format!("Record the drive of {}", self.location.name);
        shift.commit_files(&changed, &message)
    }

    /// `records_problem` is what kept the records from being written or committed.
    pub(crate) fn finish(
        &self,
        summary: RunSummary,
        records_problem: Option<Problem>,
        records_commit: Option<Oid>,
        pull_request: Option<String>,
    ) -> Result<Driven> {
        let fresh = self.plan_on_disk().ok().filter(|_| self.error.is_none());
        let plan = fresh.as_ref().unwrap_or(&self.plan);
        let steps = plan.plan.steps();
        let mut next = next::actions(self, plan, &summary.goals, &HashSet::new());
        if !summary.failing.is_empty() {
            next.retain(|action| action.step.is_some());
            next.splice(
                ..0,
                summary
                    .failing
                    .iter()
                    .map(|it| next::for_failing(self, plan, it)),
            );
        }
        if let Some(records_problem) = &records_problem {
            let what = records_problem.advice().map_or_else(
                || format!("fix this, then drive again: {records_problem}"),
                str::to_owned,
            );
            next = vec![NextAction {
                step: None,
                actor: plan.facts.owner.clone().unwrap_or("owner".to_owned()),
                what,
                show_command: None,
                command: None,
            }];
        }
        let driven = Driven {
            ending: match summary.ending {
                RunEnding::Complete
                    if records_problem.is_some()
                        || self.error.is_some()
                        || !self.held.is_empty()
                        || steps.iter().any(|step| step.is_open()) =>
                {
                    RunEnding::Waiting
                }
                other => other,
            },
            stopped: records_problem
                .map(|records_problem| records_problem.to_string())
                .or(summary.stopped.clone())
                .or(self.error.as_ref().map(next::no_landing)),
            steps: steps
                .iter()
                .map(|step| StepResult {
                    id: step.id.clone(),
                    title: step.title.clone(),
                    status: step.status.word(),
                })
                .collect(),
            goals: summary.goals.clone(),
            failing: summary.failing.clone(),
            plan: plan
                .plan
                .status(&plan.facts, self.clock.today())
                .ok()
                .map(|mut status| {
                    status.line = plan
                        .plan
                        .line_in_minutes(status.verdict)
                        .unwrap_or(status.line);
                    status
                }),
            next,
            records_commit,
            pull_request,
            cost_usd: summary.cost_usd,
            report: summary.report.clone(),
        };
        let report = report::of_plan(self.foreman.report(&summary)?, self, plan, &driven);
        file::replace(&driven.report, report.to_html())?;
        Ok(driven)
    }
}
