//! Noticing the goals that other clones land on a shared base, so that their work is not done here
//! too. This only saves work: every merge looks for its goal once more.

use std::collections::HashMap;

use waypost_git::{CommitId, Oid};

use super::recorder::StateRecorder;
use super::survey;
use crate::config::Goal;
use crate::error::Result;
use crate::model::Outcome;
use crate::stages::GitServices;

#[derive(Debug, Default)]
pub(super) struct LandingWatch {
    /// A tip of the base whose history has been read.
    read: Option<Oid>,
    /// The newest commit of each goal there, by its mark.
    pub(super) landed: HashMap<String, CommitId>,
}

impl LandingWatch {
    /// The foreman's own landings are known without reading.
    pub(super) fn has_landed(&mut self, onto: &Oid, commit: &Oid) {
        if self.read.as_ref() == Some(onto) {
            self.read = Some(commit.clone());
        }
    }

    /// Reads the history of `tip`. Says whether that was new.
    pub(super) fn read(
        &mut self,
        git: &GitServices,
        recorder: &StateRecorder<'_>,
        tip: &Oid,
    ) -> Result<bool> {
        let is_new = self.read.replace(tip.clone()).as_ref() != Some(tip);
        if is_new {
            self.landed = survey::landed(git, recorder.state(), tip)?;
        }
        Ok(is_new)
    }

    /// Gives up the work on each of `goals` that another clone has landed. Says whether there was one.
    pub(super) fn give_up<'g>(
        &self,
        git: &GitServices,
        recorder: &mut StateRecorder<'_>,
        goals: impl IntoIterator<Item = &'g Goal>,
    ) -> Result<bool> {
        let (repository, mut has_found) = (&git.workspace.repository, false);
        for goal in goals {
            let (record, Some(commit)) = (recorder.record(goal), self.landed.get(goal.mark()))
            else {
                continue;
            };
            let (progress, branch) = (&record.progress, record.details.branch.as_ref());
            // One that has not begun is found in its turn, after those that it depends on.
            let has_begun = progress.is_in_flight() || progress.is_failed();
            if !has_begun
                || progress.may_have_landed()
                || record.details.unapproved_commits.contains(commit)
                || !repository.is_after_all(commit, &record.failed_landings())?
            {
                continue;
            }
            // A person may have merged this very work, which its own stages find out.
            match branch.and_then(|it| it.head.as_ref()) {
                Some(head) if repository.holds_work(commit, &head.commit)? => {}
                _ => has_found |= recorder.apply(goal, Outcome::LandedElsewhere(commit.clone()))?,
            }
        }
        Ok(has_found)
    }
}
