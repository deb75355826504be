//! The last word: the base itself, with the work on it.

use waypost_git::Oid;
use waypost_verify::EvidenceFolder;

use super::room::{INTEGRATION, Room};
use super::{Effect, Task, rejected};
use crate::gate::{Lines, Origin, undelivered};
use crate::machine::{Checkpoint, Fault, Outcome};
use crate::{Result, trailer};

impl Task<'_> {
    pub(super) fn prove(&mut self, commit: &Oid) -> Effect {
        let (git, settings) = (self.git()?, &self.engine.settings);
        let tip = git.base.sync()?;
        let integrated = self
            .dossier
            .branch
            .as_ref()
            .and_then(|branch| branch.integrated.clone());
        let tree = match &integrated {
            Some((verified, tree)) if *verified == tip => tree.clone(),
            _ => git.repo.tree_of(&tip)?,
        };
        if !self.is_on(&tip, commit)? {
            return Ok(rejected(
                Checkpoint::PostMerge,
                &tree,
                vec![Fault::NotOnBase],
            ));
        }
        let lines = Lines::of(self.goal, settings).without(|line| self.has_receipt(line, &tree));
        let lines = lines.and(Origin::PostMerge, &settings.post_merge);
        if !lines.has_checks() && integrated.is_some_and(|(_, verified)| verified == tree) {
            return Ok(Outcome::Proven);
        }
        let room = Room::enter(self.engine, git, self.voice, INTEGRATION, &tip)?;
        let mut results = room.run(
            &lines,
            &tree,
            &self.evidence(&format!("post-merge-{}", self.progress.round + 1)),
        )?;
        results.faults.extend(undelivered(room.top(), self.goal));
        self.note(&mut results);
        Ok(if results.faults.is_empty() {
            Outcome::Proven
        } else {
            rejected(Checkpoint::PostMerge, &tree, results.faults)
        })
    }

    pub(super) fn clean_up(&mut self) -> Effect {
        self.retire_branch()?;
        Ok(Outcome::CleanedUp)
    }

    /// Without git: passes the work, if it is still what was verified and approved.
    pub(super) fn accept(&mut self, tree: &Oid) -> Effect {
        let (mut desk, _) = self.desk()?;
        if desk.capture(&self.rules()?)? != *tree {
            return Ok(Outcome::Changed);
        }
        let lines = Lines::default().and(Origin::PostMerge, &self.engine.settings.post_merge);
        if lines.is_empty() {
            return Ok(Outcome::Proven);
        }
        let evidence = self.evidence("post-merge");
        let mut results = desk.try_out(&lines, tree, &evidence, self.engine, self.voice)?;
        self.note(&mut results);
        Ok(if results.faults.is_empty() {
            Outcome::Proven
        } else {
            rejected(Checkpoint::Gate, tree, results.faults)
        })
    }

    /// The user may have rebased the base, which keeps the trailer but not the commit.
    fn is_on(&self, tip: &Oid, commit: &Oid) -> Result<bool> {
        let repo = &self.git()?.repo;
        Ok(repo.contains(tip, commit)?
            || trailer::landed(repo, tip)?
                .iter()
                .any(|(mark, _)| mark == self.goal.mark()))
    }

    /// Whether `line` passed in the clean room on this very tree, and its receipt is intact.
    fn has_receipt(&self, line: &str, tree: &Oid) -> bool {
        self.dossier.checks.iter().any(|run| {
            let evidence = || EvidenceFolder::in_folder(self.engine.layout.evidence(&run.folder));
            run.command == line
                && run.clean_room
                && run.failure.is_none()
                && evidence().inspect(&run.id, line, tree.as_str()).is_proof()
        })
    }
}
