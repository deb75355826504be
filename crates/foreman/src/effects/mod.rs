//! The effect of each stage. Any of them can be cut short and performed again: each asks git and
//! the forge what is really there, which is all that resuming needs.

mod audit;
mod baseline;
mod branch;
mod catch_up;
mod implement;
mod merge;
mod post_merge;
mod prepare;
mod publish;
mod review;
mod room;
mod turn;
mod verify;

use camino::Utf8PathBuf;
use waypost_git::{Oid, Repo};

use crate::config::{Goal, GoalId};
use crate::desk::{self, Desk, PlainFiles, Pool};
use crate::engine::{Engine, Git, Voice, Workplace};
use crate::forge::{ForgeError, PullRequest};
use crate::gate::{Results, Rules};
use crate::machine::{Checkpoint, Fault, Hold, Outcome, Progress, Reason, Rejection, Stage};
use crate::store::{Branch, Dossier};
use crate::{Error, Result};

pub(crate) use audit::check_base;
pub(crate) use baseline::{is_surveyed, survey};

/// Why an effect has no outcome of its own.
#[derive(Debug)]
pub(crate) enum Halt {
    Hold(Hold),
    Interrupted,
}

impl From<Hold> for Halt {
    fn from(hold: Hold) -> Self {
        Self::Hold(hold)
    }
}

impl From<ForgeError> for Halt {
    fn from(error: ForgeError) -> Self {
        Reason::Unavailable.because(error).into()
    }
}

/// One goal's trouble with git or the disk does not end the night for the others.
impl<E: Into<Error>> From<E> for Halt {
    fn from(error: E) -> Self {
        match error.into() {
            Error::Interrupted => Self::Interrupted,
            error => Reason::Unavailable.because(error).into(),
        }
    }
}

type Effect = std::result::Result<Outcome, Halt>;

/// One goal, at one stage.
pub(crate) struct Task<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) voice: &'a Voice<'a>,
    pub(crate) goal: &'a Goal,
    pub(crate) progress: &'a Progress,
    pub(crate) dossier: &'a mut Dossier,
}

impl<'a> Task<'a> {
    /// Performs the stage's effect. `None` means that it was interrupted.
    pub(crate) fn perform(&mut self) -> Option<Outcome> {
        let started = self.engine.clock.now();
        let effect = self.effect();
        let span = [started, self.engine.clock.now()];
        self.dossier
            .spend(self.progress.stage.activity(), span, self.voice.waited());
        match effect {
            Ok(outcome) => Some(outcome),
            // Whatever failed was most likely cut short.
            Err(Halt::Hold(hold)) if !self.engine.launcher.cancel().is_requested() => {
                Some(Outcome::Held(hold))
            }
            Err(_) => None,
        }
    }

    fn effect(&mut self) -> Effect {
        match &self.progress.stage {
            Stage::Pending | Stage::Preparing => self.prepare(),
            Stage::Implementing => self.implement(),
            Stage::Verifying => self.verify(),
            Stage::Committing { tree } => self.commit(tree),
            Stage::Pushing { head } => self.push(head),
            Stage::Proposing { head } => self.propose(head),
            Stage::Reviewing { head } => self.review(head),
            Stage::AwaitingForge { head } => self.await_forge(head),
            Stage::Merging { head } => self.integrate(head),
            Stage::Landing { head, onto, commit } => self.land(head, onto, commit),
            Stage::PostMerge { commit } => self.prove(commit),
            Stage::CleaningUp { .. } => self.clean_up(),
            Stage::Accepting { head } => self.accept(head),
            Stage::AwaitingApproval { .. } | Stage::Passed { .. } | Stage::Failed { .. } => {
                Err(Halt::Interrupted)
            }
        }
    }

    fn git(&self) -> Result<&'a Git> {
        self.engine
            .git()
            .ok_or_else(|| lost("git was turned off in the middle of this goal"))
    }

    fn branch(&self) -> Result<&Branch> {
        self.dossier
            .branch
            .as_ref()
            .ok_or_else(|| lost("the state names no branch for this goal"))
    }

    fn branch_mut(&mut self) -> Result<&mut Branch> {
        self.dossier
            .branch
            .as_mut()
            .ok_or_else(|| lost("the state names no branch for this goal"))
    }

    fn pull_request(&self) -> Result<&PullRequest> {
        self.branch()?
            .pr
            .as_ref()
            .ok_or_else(|| lost("the state names no pull request for this goal"))
    }

    /// A folder of this goal's under `run/evidence/`.
    fn evidence(&self, name: &str) -> String {
        format!("{}/{name}", self.goal.id)
    }

    fn evidence_path(&self, name: &str) -> Utf8PathBuf {
        self.engine.layout.evidence(&self.evidence(name))
    }

    fn rules(&self) -> Result<Rules> {
        // What broke it after its merge may be anywhere in what was merged since.
        let since = match (
            &self.progress.mending,
            self.engine.git(),
            &self.dossier.branch,
        ) {
            (Some(landed), Some(git), Some(branch)) => git.repo.changes(landed, &branch.fork)?,
            _ => Vec::new(),
        };
        let since: Vec<_> = since.into_iter().map(|change| change.path).collect();
        Ok(Rules::new(&self.engine.settings, self.goal, &since))
    }

    /// The goal's desk, and the worktree that it is.
    fn desk(&mut self) -> Result<(Desk, Option<Repo>)> {
        let git = match &self.engine.workplace {
            Workplace::Git(git) => git,
            Workplace::Plain(files) => {
                let files = files.tracking(self.dossier.branch.as_ref().map(|branch| &branch.fork));
                return Ok((plain_desk(self.engine, files, &self.goal.id)?, None));
            }
        };
        let Branch {
            name,
            fork,
            worktree: last,
            ..
        } = self.branch()?;
        let worktree = match git.pool.find(&self.goal.id)? {
            Some(worktree) => worktree,
            None => {
                // After the repository has moved, its old worktree would still hold the branch.
                git.repo.forget_worktree(last)?;
                self.assign_worktree(name, git.repo.tip(name)?.as_ref().unwrap_or(fork))?
            }
        };
        worktree.remove_own_locks(Some(name))?;
        worktree.top().clone_into(&mut self.branch_mut()?.worktree);
        Ok((self.desk_at(&worktree)?, Some(worktree)))
    }

    fn desk_at(&self, worktree: &Repo) -> Result<Desk> {
        let Engine {
            launcher,
            settings,
            tags,
            ..
        } = self.engine;
        // So that what checks did is undone after Ctrl-C too, before the user looks in.
        let files = worktree.launched_by(&tags.git.put_on(launcher.clone().uncancellable()));
        let launcher = tags
            .work
            .part(self.goal.id.as_str())
            .put_on(launcher.clone());
        let launcher = desk::launcher_for(worktree.top(), &launcher, settings)?;
        let notes = Pool::notes_path(worktree.top());
        Desk::open(self.engine, &self.goal.id, Box::new(files), launcher, notes)
    }

    fn assign_worktree(&self, branch: &str, commit: &Oid) -> Result<Repo> {
        let worktree = self.git()?.pool.assign(&self.goal.id, branch, commit)?;
        desk::copy_into(
            worktree.top(),
            &self.engine.layout.root,
            &self.engine.settings.copy,
        )?;
        Ok(worktree)
    }

    /// Files the runs of `results` in place of earlier ones of the same lines.
    fn note(&mut self, results: &mut Results) {
        self.dossier
            .note(std::mem::take(&mut results.runs), &results.flaky);
    }
}

fn plain_desk(engine: &Engine, files: PlainFiles, goal: &GoalId) -> Result<Desk> {
    let launcher = engine
        .tags
        .work
        .part(goal.as_str())
        .put_on(engine.launcher.clone());
    let notes = files.store().join(format!("{goal}.notes.json"));
    Desk::open(engine, goal, Box::new(files), launcher, notes)
}

fn rejected(at: Checkpoint, tree: &Oid, faults: Vec<Fault>) -> Outcome {
    Outcome::Rejected(Rejection {
        at,
        tree: tree.clone(),
        faults,
    })
}

fn lost(what: &str) -> Error {
    Error::refused(what, "`waypost foreman retry` starts it again")
}
