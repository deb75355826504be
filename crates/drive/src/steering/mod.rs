//! What a person does with a plan that is being driven, or will be again. Start from [`Steering`].
//!
//! Nothing here needs the drive's lock. A command edits the plan or posts to the foreman's inbox,
//! and a drive that runs picks up either.

mod approve;
mod board;
mod commands;
mod files;
mod overview;
mod patch;
mod seen;
mod shown;
mod split;
mod undo;

use camino::Utf8Path;
use serde::Serialize;
use waypost_core::text::{nearest, sha256};
use waypost_core::{Clock, Problem};
use waypost_foreman::steering::{History, Insight};
use waypost_foreman::{Error, Foreman, Result, Standing};
use waypost_plan::{Step, StepKind, StepStatus};
use waypost_process::Launcher;

use crate::branch::LastDrive;
pub use crate::claims::Holder;
use crate::{Drive, report, steps};
pub use board::{Board, Card, Need, NeedKind, Verb};
pub use commands::Steered;
#[doc(hidden)]
pub use files::{ProjectFiles, Stamp};
pub use overview::{Overview, StepView};
#[doc(hidden)]
pub use patch::{file_after, unquoted};
pub use seen::Change;
pub use split::{Part, Proposal};

/// One project, as it stood when this was opened.
#[derive(Debug)]
pub struct Steering {
    drive: Drive,
}

/// A step's change.
#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    /// The step's id.
    pub step: String,
    /// `open` for work that has not landed, `landed`, or `none`.
    pub state: &'static str,
    /// Each file, with its added and removed lines.
    pub files: Vec<FileStat>,
    /// As git writes it. Each landed commit has a line of its own first.
    pub diff: String,
}

/// How much of one file a diff changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FileStat {
    /// Its path, after the change.
    pub path: String,
    /// Lines added.
    pub added: usize,
    /// Lines removed.
    pub removed: usize,
}

impl Steering {
    /// Reads the project in `dir`, even if its plan has errors.
    pub fn open(root: &Utf8Path, dir: &Utf8Path, clock: Clock, launcher: Launcher) -> Result<Self> {
        let mut drive = Drive::read(root, dir, None, clock, launcher)?;
        let last = LastDrive::read(&drive.location)?;
        if let Some(command) = &last.command {
            let mut assignment = drive.foreman.assignment().clone();
            // `undo` and `approve` run the agents' code too.
            if last.had("--sandbox") {
                assignment.use_sandbox();
            }
            let merged = drive
                .branch
                .is_none()
                .then(|| command.rsplit_once(" --branch "))
                .flatten();
            assignment.run_command = merged.map_or(command.as_str(), |(rest, _)| rest).to_owned();
            drive.foreman = Foreman::new(assignment, clock, drive.launcher.clone());
            if last.had("--tests-first") && drive.repo.is_some() {
                return Ok(Self { drive }.with_tester());
            }
        }
        Ok(Self { drive })
    }

    /// Has all answers be of this one moment, which is also much faster for a large plan. Give no command after it.
    pub fn frozen(mut self) -> Result<Self> {
        self.drive.foreman = self.drive.foreman.frozen()?;
        Ok(self)
    }

    fn reopened(&self) -> Result<Self> {
        let Drive {
            location,
            clock,
            launcher,
            ..
        } = &self.drive;
        Self::open(
            &location.root,
            location.folder.dir(),
            *clock,
            launcher.clone(),
        )
    }

    /// The foreman of the steps that can run, or were started here.
    pub fn foreman(&self) -> &Foreman {
        &self.drive.foreman
    }

    /// `waypost` with `words`, for this project.
    pub fn command(&self, words: impl std::fmt::Display) -> String {
        self.drive.command(words)
    }

    /// The step that `id` names, in any letter case.
    pub fn step(&self, id: &str) -> Result<&Step> {
        let steps = self.drive.plan.plan.steps();
        let found = self
            .drive
            .plan
            .plan
            .step(id)
            .or_else(|| steps.iter().find(|step| step.id.eq_ignore_ascii_case(id)));
        found.ok_or_else(|| {
            // The step may be in a part that could not be read.
            if let Some(error) = &self.drive.error {
                return Error::Unusable(vec![error.clone()]);
            }
            let advice = nearest(id, steps.iter().map(|step| step.id.as_str())).map_or_else(
                || format!("`{}` lists the steps", self.drive.command("status")),
                |meant| format!("did you mean `{meant}`?"),
            );
            refused(format!("the plan has no step `{id}`"), advice)
        })
    }

    /// The steps that the plan has as done, though the base has a revert of them, each with why it is blocked.
    fn reverted(&self) -> Result<Vec<(String, String)>> {
        let Ok(history) = self.foreman().history() else {
            return Ok(Vec::new());
        };
        let insights = self.foreman().insights()?;
        // A person may have done an undone step themselves, and have said so.
        let is_by_hand = |step: &&Step| {
            insights.get(&step.id).is_some_and(|it| it.is_undone)
                && report::passed_by_hand(&self.drive.plan.text).contains_key(step.id.as_str())
        };
        let done = self
            .drive
            .plan
            .plan
            .steps()
            .iter()
            .filter(|it| matches!(it.status, StepStatus::Done(_)))
            .filter(|it| !is_by_hand(it));
        Ok(done
            .filter_map(|step| {
                Some((
                    step.id.clone(),
                    format!(
                        "{}: it was reverted in {}",
                        steps::UNDONE,
                        history.revert_of(&step.id)?.short()
                    ),
                ))
            })
            .collect())
    }

    fn standing(&self, step: &Step) -> Option<Standing> {
        self.drive.foreman.standing(&step.id).ok()
    }

    /// More of the step's record; empty if it has none.
    pub fn insight(&self, step: &Step) -> Result<Insight> {
        Ok(self
            .drive
            .foreman
            .insights()?
            .remove(&step.id)
            .unwrap_or_default())
    }

    /// Whether a drive would go on with the step, as things are now.
    pub fn may_move(&self, id: &str) -> Result<bool> {
        let now = self.reopened()?;
        Ok(now
            .standing(now.step(id)?)
            .is_some_and(|goal| goal.next.is_some() && goal.detail.is_none()))
    }

    fn landed_for(&self, gate: &Step, history: &History) -> Result<String> {
        let earlier = self.drive.plan.plan.since_last_gate(gate);
        history.landed_diff(&Vec::from_iter(earlier.iter().map(|it| it.id.as_str())))
    }

    /// The step's change or, for a gate or a milestone, all that has landed for it since the gate
    /// before. What waits for an approval is noted as shown, if a person is looking.
    pub fn diff(&self, id: &str) -> Result<Diff> {
        let (step, foreman) = (self.step(id)?, self.foreman());
        let (history, shown) = (foreman.history()?, self.insight(step)?.up_for_approval);
        let diff = self.diff_in(step, &history)?;
        // A gate that is not due yet will have more to show anyway.
        let is_due = step.kind == StepKind::Gate
            && step.is_open()
            && !self
                .drive
                .plan
                .plan
                .since_last_gate(step)
                .iter()
                .any(|it| it.is_open());
        let shown = shown.or(sha256(&diff.diff).parse().ok().filter(|_| is_due));
        if foreman.refuse_agents().is_ok() {
            shown::note(&self.drive.location, &step.id, shown.as_ref())?;
        }
        Ok(diff)
    }

    fn diff_in(&self, step: &Step, history: &History) -> Result<Diff> {
        let open = history
            .open_diff(&step.id, &self.drive.launcher)?
            .filter(|_| step.is_open() || !history.has_landed(&step.id));
        let (state, diff) = match open {
            Some(diff) => ("open", diff),
            None if step.kind == StepKind::Work && steps::is_agent_step(step) => {
                ("landed", history.landed_diff(&[&step.id])?)
            }
            None => ("landed", self.landed_for(step, history)?),
        };
        Ok(Diff {
            step: step.id.clone(),
            state: if diff.is_empty() { "none" } else { state },
            files: stat(&diff),
            diff,
        })
    }
}

fn refused(message: impl std::fmt::Display, advice: impl std::fmt::Display) -> Error {
    Error::Refused(Problem::new(message).with_advice(advice))
}

fn stat(diff: &str) -> Vec<FileStat> {
    let (mut files, mut at, mut is_in_hunk) = (Vec::<FileStat>::new(), 0, false);
    let mut places = std::collections::HashMap::new();
    for line in diff.split('\n') {
        if let Some(path) = file_after(line) {
            at = *places.entry(path).or_insert_with_key(|path: &String| {
                files.push(FileStat {
                    path: path.clone(),
                    added: 0,
                    removed: 0,
                });
                files.len() - 1
            });
            is_in_hunk = false;
        } else if let Some(file) = files.get_mut(at).filter(|_| is_in_hunk) {
            file.added += usize::from(line.starts_with('+'));
            file.removed += usize::from(line.starts_with('-'));
        }
        is_in_hunk |= line.starts_with("@@ ");
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stat_adds_up_commits_and_takes_no_header_for_a_line() {
        let one = "commit 1 x\ndiff --git a/a b/c.txt b/a b/c.txt\n--- a/a b/c.txt\n+++ b/a b/c.txt\n@@ -1 +1,2 @@\n--- old\n+++ new\n+more\n";
        let renamed =
            "diff --git a/old.rs b/longer/new.rs\nrename from old.rs\nrename to longer/new.rs\n";
        let files = stat(&[one, renamed, one].concat());
        let files: Vec<_> = files
            .iter()
            .map(|it| (it.path.as_str(), it.added, it.removed))
            .collect();
        assert_eq!(files, [("a b/c.txt", 4, 2), ("longer/new.rs", 0, 0)]);
    }
}
