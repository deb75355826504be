//! From planning to work: fix the starting point, and tell the agent when to stop.

use std::fmt;

use serde::Serialize;

use super::lines::Lines;
use super::manifest::{Manifest, NO_GIT, PhaseStatus, RunStatus};
use super::mirrors;
use super::run::{Result, Run};
use super::scope::SNAPSHOT;
use super::seal::{Contract, SEAL};
use super::validate::Validation;

/// What [`Run::handoff`] gave. It displays as the goal or, failing that, as the errors.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Handoff {
    /// Whether the plan is fit to hand over.
    #[serde(flatten)]
    pub validation: Validation,
    /// The line to paste into the agent, if it is.
    pub goal: Option<String>,
}

impl Run {
    /// Validates and seals the plan. Where work has not begun, it also pins the baseline and
    /// takes a snapshot, so that the user's own edits are no phase's drift.
    pub fn handoff(&self) -> Result<Handoff> {
        let refused = |errors| Handoff {
            validation: Validation {
                errors,
                ..Validation::default()
            },
            goal: None,
        };
        let (_lock, mut manifest) = match self.open_for_edit() {
            Ok((_, manifest)) if !manifest.flaws.is_empty() => {
                return Ok(refused(manifest.errors()));
            }
            Ok(opened) => opened,
            Err(problem) => {
                let advice = problem.advice().map(|advice| format!("; {advice}"));
                return Ok(refused(vec![format!(
                    "{problem}{}",
                    advice.unwrap_or_default()
                )]));
            }
        };
        mirrors::create_missing(&self.root, &manifest, &self.baseline(&manifest))?;
        let validation = self.validation(&manifest);
        if validation.passed {
            if !self.has_begun(&manifest)? {
                self.fix_the_start(&mut manifest)?;
            }
            self.seal_once(&manifest)?;
        }
        let root = &self.root;
        let goal = validation.passed.then(|| {
            format!(
                "/goal \"Execute {root} following {root}/PROTOCOL.md until AUDIT_COMPLETE, \
                RUN_REPORT_WRITTEN and SUPERGOAL_RUN_COMPLETE appear, with no FAILURE_HANDOFF or \
                AUDIT_HANDOFF.\""
            )
        });
        Ok(Handoff { validation, goal })
    }

    /// Statuses move only at a phase check, so events count too: a second hand-off must not make
    /// the agent's edits look like the user's.
    pub(super) fn has_begun(&self, manifest: &Manifest) -> Result<bool> {
        let moved = manifest
            .phases
            .iter()
            .any(|it| it.status != PhaseStatus::Pending);
        let work = self.last_of(&["phase.start", "command.exec", "phase.gate.start"], 1)?;
        Ok(moved || manifest.status.is_in_flight() || !work.is_empty())
    }

    fn fix_the_start(&self, manifest: &mut Manifest) -> Result<()> {
        let (work, before) = (self.work_tree()?, self.baseline(manifest));
        let revision = if before == NO_GIT { "HEAD" } else { &before };
        if let Some(commit) = work.resolve(revision)? {
            manifest.set("baseline_ref", commit.as_str());
            self.keep(SNAPSHOT, &work.tree()?.snapshot)?;
            if let Some(mut sealed) = self.kept::<Contract>(SEAL)?
                && sealed.get("baseline_ref").is_some_and(|it| *it == before)
            {
                sealed.insert("baseline_ref".into(), commit.as_str().into());
                self.keep(SEAL, &sealed)?;
            }
        }
        manifest.set_status(RunStatus::ReadyToDispatch);
        self.save(manifest)
    }
}

impl fmt::Display for Handoff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.goal {
            Some(goal) => Lines::default().line(goal).fmt(f),
            None => self.validation.fmt(f),
        }
    }
}
