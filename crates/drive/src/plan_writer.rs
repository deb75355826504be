//! Writes a drive's results into `PLAN.md`, `STATE.md` and `evidence/` in the user's checkout.
//! Start from [`PlanWriter`]. Each edit replaces only the bytes that it is about.
//!
//! A passed step is marked done after its evidence is written. If the drive is killed in between,
//! the step is still open, and the next drive writes it again.

use std::collections::{HashMap, HashSet};

use waypost_core::text::one_line;
use waypost_core::{Minutes, Problem, file};
use waypost_foreman::config::Goal;
use waypost_foreman::{GoalStatus, Proof, Result, Standing};
use waypost_plan::edit::{self, StepEdits};
use waypost_plan::{Plan, Step, StepStatus};
use waypost_project::context::Evidence;

use crate::backlog::Backlog;
use crate::evidence::{self, EvidenceIndex};
use crate::watch::PlanWatch;
use crate::written::WrittenStatuses;
use crate::{Drive, NextAction, approvals, next, steps};

/// An error means that the records do not match the foreman's state yet.
pub(crate) type Written<T = ()> = std::result::Result<T, Problem>;

pub(crate) struct PlanWriter {
    pub(crate) drive: Drive,
    pub(crate) watch: PlanWatch,
    /// The next actions that were written last.
    pub(crate) actions: Vec<NextAction>,
    pub(crate) base: Option<String>,
    pub(crate) written: WrittenStatuses,
    /// The latest known state of each goal, from which the next action is written.
    goals: HashMap<String, Standing>,
    pub(crate) backlog: Backlog,
}

impl PlanWriter {
    pub(crate) fn new(drive: Drive, base: Option<&str>) -> Self {
        Self {
            watch: PlanWatch::new(&drive),
            drive,
            actions: Vec::new(),
            base: base.map(str::to_owned),
            written: WrittenStatuses::default(),
            goals: HashMap::new(),
            backlog: Backlog::default(),
        }
    }

    /// Goes on with the plan as someone has edited it. Returns the steps that they set back to `todo`.
    pub(crate) fn follow(&mut self, drive: Drive) -> Vec<String> {
        let earlier = std::mem::replace(&mut self.drive, drive);
        let is_shared = self.drive.shared_remote().is_some();
        (self.written).follow(&earlier.plan.plan, &self.drive.plan.plan, is_shared)
    }

    /// Takes `goals` for the next action, and writes nothing of them.
    pub(crate) fn know(&mut self, goals: Vec<Standing>) {
        self.goals = goals
            .into_iter()
            .map(|goal| (goal.id.to_string(), goal))
            .collect();
    }

    /// The goals that have not passed, as they were last heard of.
    pub(crate) fn open_goals(&self) -> impl Iterator<Item = &Standing> {
        self.goals.values()
    }

    /// On another branch, the records on disk are not the base's, unless the plan has a branch of its own.
    pub(crate) fn refuse_other_branch(&self) -> Written {
        let (Some(repo), Some(base)) = (&self.drive.repo, &self.base) else {
            return Ok(());
        };
        let run = &self.drive.foreman.assignment().run_command;
        match self.drive.branch {
            Some(_) if self.watch.is_away() => Err(Problem::new(
                "another branch's plan is checked out, so the records cannot be written",
            )
            .with_advice(format!("switch back, then run `{run}`"))),
            None if repo.current_branch().map_err(Problem::new)?.as_ref() != Some(base) => {
                Err(Problem::new(format!(
                    "the base branch `{base}` is not checked out, so the records cannot be written"
                ))
                .with_advice(format!("run `git switch {base}`, then `{run}`")))
            }
            _ => Ok(()),
        }
    }

    /// Marks a step that was reverted as blocked, as a person would: no drive takes it up again.
    pub(crate) fn write_undone(&mut self, id: &str, why: &str) -> Written {
        self.goals.remove(id);
        self.refuse_other_branch()?;
        self.edit_steps(&[id], |writer, edits, plan| {
            match plan.step(id).filter(|it| it.status != StepStatus::Skipped) {
                Some(step) => writer
                    .written
                    .set(edits, step, StepStatus::Blocked(why.to_owned())),
                None => Ok(()),
            }
        })?;
        let Drive {
            location,
            plan,
            clock,
            ..
        } = &self.drive;
        // By the plan as it was before this edit.
        if let Some(round) = plan
            .plan
            .step(id)
            .map(|it| self.drive.evidence.round_of(it))
        {
            let item =
                EvidenceIndex::read(location)?.write_undone(location, id, round, clock.today())?;
            self.write_items(Vec::from_iter(item))?;
        }
        self.withdraw(id, evidence::UNDONE)
    }

    fn withdraw(&mut self, id: &str, why: &str) -> Written {
        let location = &self.drive.location;
        if let Some(item) = EvidenceIndex::read(location)?.withdraw(location, id, why)? {
            self.write_items(vec![item])?;
        }
        self.update_milestones()
    }

    /// Writes the status of a goal that has not passed. A plain start goes to the backlog.
    pub(crate) fn write_unfinished(&mut self, goal: &Standing) -> Written {
        self.goals.insert(goal.id.to_string(), goal.clone());
        self.written.overruled.remove(goal.id.as_str());
        if self.drive.held_by_another(goal.id.as_str()).is_some() {
            return Ok(());
        }
        self.write_testers_checks(goal)?;
        let status = match (goal.status, &goal.detail) {
            (GoalStatus::Blocked | GoalStatus::Failed, Some(why)) => steps::blocked(why),
            // It was held back before it began.
            (GoalStatus::Pending, Some(_)) => return Ok(()),
            _ => StepStatus::Doing,
        };
        let id = goal.id.as_str();
        if status != StepStatus::Doing || goal.reopened {
            return self.write_open_status(&[id], &status, goal.reopened);
        } else if self.written.of(id) != Some(&status) {
            self.backlog.add_start(id);
        }
        Ok(())
    }

    /// As a command would, so that the drive reads it back and does not take it for an agent's edit.
    pub(crate) fn write_testers_checks(&self, goal: &Standing) -> Written {
        let (
            id,
            Drive {
                location, clock, ..
            },
        ) = (goal.id.as_str(), &self.drive);
        let lacks = |plan: &Plan, lines: &[String]| {
            plan.step(id).is_some_and(|it| {
                it.verify != lines && (it.verify.is_empty() || it.has_testers_checks())
            })
        };
        let Some(lines) = goal
            .checks_by_tester
            .as_ref()
            .filter(|it| lacks(&self.drive.plan.plan, it))
        else {
            return Ok(());
        };
        self.refuse_other_branch()?;
        if lacks(&self.drive.plan_on_disk()?.plan, lines) {
            waypost_ops::edit_plan(&location.folder, clock.today(), None, |editor, text| {
                editor.testers_checks(text, id, lines)
            })?;
        }
        Ok(())
    }

    fn write_open_status(
        &mut self,
        ids: &[&str],
        status: &StepStatus,
        is_reopened: bool,
    ) -> Written {
        let mut ids = ids.to_vec();
        ids.retain(|id| self.written.of(id) != Some(status));
        if ids.is_empty() {
            return Ok(());
        }
        self.refuse_other_branch()?;
        self.supersede_evidence(&ids)?;
        self.edit_steps(&ids, |writer, edits, plan| {
            for step in writer.unchanged_steps(plan, &ids) {
                let is_done = matches!(step.status, StepStatus::Done(_));
                if steps::drive_may_change(step) || is_reopened && is_done {
                    writer.written.set(edits, step, status.clone())?;
                }
            }
            Ok(())
        })?;
        let why = "The audit has since found this step failing on the base.";
        let mut reopened = ids.iter().filter(|_| is_reopened);
        reopened.try_for_each(|id| self.withdraw(id, why))
    }

    /// Marks the evidence of those of `ids` that a person has set back to `todo`.
    fn supersede_evidence(&self, ids: &[&str]) -> Written {
        let Drive {
            plan,
            evidence,
            location,
            ..
        } = &self.drive;
        let set_back = among(&plan.plan, ids)
            .filter(|step| step.status == StepStatus::Todo && self.written.of(&step.id).is_none());
        let items =
            Vec::from_iter(set_back.filter_map(|it| Some((it, evidence.superseded(&it.id)?))));
        if items.is_empty() {
            return Ok(());
        }
        // A fetch may just have brought the item of a later round.
        let on_disk = EvidenceIndex::read(location)?;
        let items = items
            .into_iter()
            .filter(|(step, item)| on_disk.superseded(&step.id).as_ref() == Some(item));
        self.write_items(items.map(|(_, item)| item).collect())
    }

    /// Its evidence is written, and its step marked done, with the rest of the backlog.
    pub(crate) fn note_passed(&mut self, id: &str, proof: &Proof) {
        self.goals.remove(id);
        self.backlog.add_pass(id, proof);
    }

    /// Writes the backlog. What fails is dropped, and left to [`Self::sync_with_foreman`].
    pub(crate) fn catch_up(&mut self) -> Written {
        let (started, passed) = self.backlog.take();
        let started = Vec::from_iter(started.iter().map(String::as_str));
        self.write_open_status(&started, &StepStatus::Doing, false)?;
        if passed.is_empty() {
            return Ok(());
        }
        self.refuse_other_branch()?;
        let on_disk = EvidenceIndex::read(&self.drive.location)?;
        let mut proofs = HashMap::from_iter(passed.iter().map(|(id, it)| (id.as_str(), it)));
        let with_evidence = self.write_evidence(&mut proofs, &on_disk);
        self.mark_done(&proofs, &on_disk)?;
        self.update_milestones()?;
        self.write_next_action().and(with_evidence)
    }

    /// Takes out of `proofs` those whose evidence could not be written.
    fn write_evidence(
        &self,
        proofs: &mut HashMap<&str, &Proof>,
        on_disk: &EvidenceIndex,
    ) -> Written {
        let Drive {
            plan,
            location,
            evidence,
            clock,
            ..
        } = &self.drive;
        let (mut items, mut failure) = (Vec::new(), None);
        for step in plan.plan.steps() {
            let Some(&proof) = proofs.get(step.id.as_str()) else {
                continue;
            };
            let round = evidence.round_of(step);
            if on_disk.knows_better(&step.id, round, proof) {
                continue;
            }
            match evidence.write(location, step, round, proof, clock.today()) {
                Ok(item) => items.push(item),
                Err(problem) => {
                    proofs.remove(step.id.as_str());
                    failure.get_or_insert(problem);
                }
            }
        }
        self.write_items(items).inspect_err(|_| proofs.clear())?;
        failure.map_or(Ok(()), Err)
    }

    /// `before` is the evidence from before that of `proofs` was written.
    fn mark_done(&mut self, proofs: &HashMap<&str, &Proof>, before: &EvidenceIndex) -> Written {
        let (ids, today) = (
            Vec::from_iter(proofs.keys().copied()),
            self.drive.clock.today(),
        );
        self.edit_steps(&ids, |writer, edits, plan| {
            for step in writer.unchanged_steps(plan, &ids) {
                let id = step.id.as_str();
                // A person has heard of the pass before it was written, and wants the step done again.
                if step.status == StepStatus::Todo
                    && writer.written.of(id) == Some(&StepStatus::Doing)
                {
                    continue;
                } else if steps::drive_may_change(step) {
                    writer
                        .written
                        .set(edits, step, StepStatus::Done(Some(today)))?;
                // Another drive may have marked it done, with no way to know how long it took.
                } else if !(before.is_found(id) && matches!(step.status, StepStatus::Done(_))) {
                    continue;
                }
                if let Some(worked) = proofs[id].worked {
                    writer.written.measured.insert(id.to_owned());
                    let took = Minutes::covering(worked).max(Minutes::new(1));
                    edits.record_effort(id, took, &format!("drive {today}"))?;
                }
            }
            Ok(())
        })
    }

    /// Writes whatever the foreman's state has and the records lack.
    pub(crate) fn sync_with_foreman(&mut self) -> Result<Written> {
        // All of it is in that state.
        self.backlog.take();
        let foreman = self.drive.foreman.clone();
        let (proofs, goals) = (foreman.proofs()?, foreman.status()?);
        self.goals.clear();
        Ok(self.write_all(&proofs, &goals))
    }

    fn write_all(&mut self, proofs: &[(&Goal, Proof)], goals: &[Standing]) -> Written {
        self.refuse_other_branch()?;
        goals
            .iter()
            .try_for_each(|goal| self.write_testers_checks(goal))?;
        let steps = self.drive.plan.plan.steps().iter();
        let closed =
            HashSet::<_>::from_iter(steps.filter(|it| !it.is_open()).map(|it| it.id.as_str()));
        for (goal, proof) in proofs {
            let (id, evidence) = (goal.id.as_str(), &self.drive.evidence);
            let is_written = match self.written.of(id) {
                Some(now) => matches!(now, StepStatus::Done(_)),
                None => {
                    closed.contains(id)
                        && evidence.has_item(id)
                        && (proof.is_found || !evidence.is_found(id))
                }
            };
            if !is_written {
                self.backlog.add_pass(id, proof);
            }
        }
        self.catch_up()?;
        for goal in goals
            .iter()
            .filter(|goal| !matches!(goal.status, GoalStatus::Pending | GoalStatus::Passed))
        {
            match self.written.overruled.contains(goal.id.as_str()) {
                true => drop(self.goals.insert(goal.id.to_string(), goal.clone())),
                false => self.write_unfinished(goal)?,
            }
        }
        self.catch_up()?;
        self.update_milestones()
    }

    /// Adds this drive's line under `## Revisions`, and the next action, if anything changed.
    pub(crate) fn write_revision(&mut self) -> Written {
        let changed = self.written.untold();
        if changed.is_empty() {
            return Ok(());
        }
        self.write_note(&format!("drive: {}", one_line(&changed.join(", "), 400)))?;
        self.written.mark_as_told();
        self.write_next_action()
    }

    /// Opens the passed gates whose approval did not cover the work before them. Says whether there were any.
    pub(crate) fn reopen_gates(&mut self) -> Written<bool> {
        let Drive {
            plan,
            evidence,
            clock,
            error,
            ..
        } = &self.drive;
        let outdated = approvals::before_new_work(&plan.plan, evidence);
        if outdated.is_empty() || error.is_some() {
            return Ok(false);
        }
        let (text, reopened) = (
            plan.text.clone(),
            approvals::reopen(&plan.text, &outdated, clock.today())?,
        );
        self.replace_text(&text, reopened).map(|()| true)
    }

    /// Does nothing if the plan is no longer `old`.
    pub(crate) fn replace_text(&mut self, old: &str, new: String) -> Written {
        self.edit_plan(|_, text, _| Ok(if text == old { new } else { text }))
    }

    pub(crate) fn write_note(&mut self, note: &str) -> Written {
        let today = self.drive.clock.today();
        self.edit_plan(|_, text, _| Ok(edit::add_revision(&text, today, note)))
    }

    /// The steps `ids`, less those that the user has rewritten since the drive read them.
    fn unchanged_steps<'p>(&self, plan: &'p Plan, ids: &[&str]) -> Vec<&'p Step> {
        let mark = |step: &Step| steps::mark("", step, 0);
        let as_read = HashMap::<_, _>::from_iter(
            among(&self.drive.plan.plan, ids).map(|it| (&it.id, mark(it))),
        );
        let is_same = |step: &&Step| as_read.get(&step.id) == Some(&mark(step));
        Vec::from_iter(
            among(plan, ids)
                .filter(|it| steps::is_agent_step(it))
                .filter(is_same),
        )
    }

    fn update_milestones(&mut self) -> Written {
        let today = self.drive.clock.today();
        self.edit_plan(|writer, text, plan| {
            // An edit that has not been read yet may close a gate with no right to.
            if writer.watch.known() != Some(&text) {
                return Ok(text);
            }
            let due = steps::milestones_to_change(plan, today);
            let mut edits = StepEdits::of(&text, due.iter().map(|(step, _)| step.id.as_str()))?;
            for (step, status) in due {
                writer.written.set(&mut edits, step, status)?;
            }
            Ok(edits.finish())
        })
    }

    /// Lets `change` edit the steps `ids`.
    fn edit_steps(
        &mut self,
        ids: &[&str],
        change: impl FnOnce(&mut Self, &mut StepEdits<'_>, &Plan) -> Written,
    ) -> Written {
        self.edit_plan(|writer, text, plan| {
            let mut edits = StepEdits::of(&text, ids.iter().copied())?;
            change(writer, &mut edits, plan)?;
            Ok(edits.finish())
        })
    }

    /// The plan is read again each time, so that an edit which the user saved meanwhile stays.
    fn edit_plan(
        &mut self,
        change: impl FnOnce(&mut Self, String, &Plan) -> Written<String>,
    ) -> Written {
        let path = &self.drive.plan.path.clone();
        let _lock = file::lock_for_edit(path)?;
        let before = file::read(path)?;
        let mut plan = Plan::parse(&before);

        self.drive
            .held
            .iter()
            .for_each(|edit| edit.take_back(&mut plan));
        let after = plan
            .check_editable()
            .and_then(|()| change(self, before.clone(), &plan))
            .map_err(|problem| problem.in_file(path))?;
        if after != before {
            file::replace(path, &after)?;
            self.watch.has_written(&before, after);
        }
        Ok(())
    }

    fn write_items(&self, items: Vec<Evidence>) -> Written {
        if items.is_empty() {
            return Ok(());
        }
        let mut progress = waypost_project::Progress::default();
        progress.last_worked = Some(self.drive.clock.today());
        (progress.evidence, progress.supersedes) = (items, true);
        progress
            .record(self.drive.location.folder.dir(), &())
            .map(drop)
    }

    pub(crate) fn write_next_action(&mut self) -> Written {
        self.refuse_other_branch()?;
        let goals: Vec<_> = self.goals.values().cloned().collect();
        self.actions = next::actions(
            &self.drive,
            &self.drive.plan_on_disk()?,
            &goals,
            &HashSet::new(),
        );
        next::record(&self.drive, &self.actions)
    }
}

/// The steps of `plan` that have one of `ids`.
fn among<'p>(plan: &'p Plan, ids: &[&str]) -> impl Iterator<Item = &'p Step> {
    let ids = HashSet::<_>::from_iter(ids.iter().copied());
    plan.steps()
        .iter()
        .filter(move |it| ids.contains(it.id.as_str()))
}

#[cfg(test)]
mod tests {
    use waypost_core::Clock;
    use waypost_foreman::{News, RunEnding};
    use waypost_process::Launcher;

    use super::*;
    use crate::DriveOptions;

    #[test]
    fn a_step_that_is_set_back_before_its_pass_is_written_is_done_again() -> Result<()> {
        let root = camino_tempfile::tempdir()?;
        let (project, mut passes) = (root.path().join("projects/p"), 0);
        let plan = project.join("PLAN.md");
        std::fs::create_dir_all(&project)?;
        std::fs::write(project.join("PROJECT.md"), "# P\n")?;
        std::fs::write(
            &plan,
            "## Steps\n### s1 One\n- actor: agent\n- verify: test -s turns\n",
        )?;
        let agent = "sh -c 'echo turn >> turns'".parse().ok();
        let path = std::env::vars_os().filter(|(name, _)| name == "PATH");
        let launcher = Launcher::new(path, Default::default());
        let drive = Drive::open(root.path(), &project, agent, Clock::system(), launcher)?;

        let driven = drive.run(&DriveOptions::default(), &mut |news| {
            passes += usize::from(matches!(news, News::Passed(..)));
            if passes == 1 && matches!(news, News::Passed(..)) {
                let text = std::fs::read_to_string(&plan).unwrap();
                assert!(text.contains("status: doing"), "{text}");
                std::fs::write(&plan, text.replace("status: doing", "status: todo")).unwrap();
            }
        })?;

        assert_eq!(driven.ending, RunEnding::Complete);
        assert_eq!(
            std::fs::read_to_string(root.path().join("turns"))?,
            "turn\nturn\n"
        );
        Ok(())
    }
}
