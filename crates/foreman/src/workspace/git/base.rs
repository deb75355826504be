//! The base branch: keeping it level with the remote, and moving it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use waypost_core::file;
use waypost_git::{Advance, Oid, Repo, Signatures};

use crate::config::Version;
use crate::error::{Error, OrHalt, Result};
use crate::model::Reason;
use crate::records::Records;
use crate::store::{FileLock, Layout, files};
use crate::sync::lock;

#[derive(Debug)]
pub(crate) struct Base {
    pub(crate) branch: String,
    pub(crate) remote: Option<Remote>,
    /// The user's checkout. Its git is never cut short.
    checkout: Repo,
    /// Holds the [`Intent`] while the branch is being moved.
    intent: Utf8PathBuf,
    moving: Mutex<()>,
    /// Locked with `moving`, for the other processes in this clone.
    lock: Option<Utf8PathBuf>,
    records: Option<Arc<dyn Records>>,
    /// The commits as which verified work has landed.
    trusted: Mutex<HashSet<Oid>>,
}

#[derive(Debug)]
pub(crate) struct Remote {
    pub(crate) name: String,
    /// With access to it.
    pub(crate) repo: Repo,
    /// A forge merges there, so commits that only the local base has would end up on both sides.
    pub(crate) is_hosted: bool,
}

/// While this is held, no other thread or process moves the branch.
pub(crate) struct Alone<'b> {
    _process: Option<FileLock>,
    _thread: MutexGuard<'b, ()>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Intent {
    schema_version: Version,
    branch: String,
    from: Oid,
    to: Oid,
}

impl Base {
    pub(crate) fn new(
        branch: String,
        remote: Option<Remote>,
        checkout: Repo,
        intent: Utf8PathBuf,
    ) -> Self {
        Self {
            branch,
            remote,
            checkout,
            intent,
            moving: Mutex::default(),
            lock: None,
            records: None,
            trusted: Mutex::default(),
        }
    }

    /// For a base that other drives move too, from this clone or from others.
    pub(crate) fn shared(self, layout: &Layout, records: Option<Arc<dyn Records>>) -> Self {
        Self {
            lock: Some(layout.shared("base.lock")),
            records,
            ..self
        }
    }

    pub(crate) fn checkout(&self) -> &Repo {
        &self.checkout
    }

    pub(crate) fn tip(&self) -> Result<Oid> {
        let gone = || {
            Error::refused(
                format!("the base branch `{}` is gone", self.branch),
                "create it again",
            )
        };
        self.checkout.tip(&self.branch)?.ok_or_else(gone)
    }

    /// Lets the branch move to `commit` whatever `merge.verifySignatures` says. That setting is
    /// for other people's commits.
    pub(crate) fn trust(&self, commit: &Oid) {
        lock(&self.trusted).insert(commit.clone());
    }

    /// Held while the branch moves, here or on the remote. A push and a fetch both write the ref that
    /// tracks it, and side by side one of them fails.
    pub(crate) fn alone(&self) -> Result<Alone<'_>> {
        Ok(Alone {
            _thread: lock(&self.moving),
            _process: self.lock.as_deref().map(FileLock::wait_for).transpose()?,
        })
    }

    /// The tip, once the local branch holds all that the remote one does.
    pub(crate) fn sync(&self) -> OrHalt<Oid> {
        let Some(Remote {
            name,
            repo,
            is_hosted,
        }) = &self.remote
        else {
            return Ok(self.tip()?);
        };
        let _alone = self.alone()?;
        self.settle()?;
        let (theirs, ours) = (repo.fetch(name, &self.branch)?, self.tip()?);
        let branch = &self.branch;
        let cause = match theirs.clone() {
            Some(theirs) if theirs == ours => return Ok(ours),
            Some(theirs) if self.checkout.contains(&theirs, &ours)? => {
                match self.follow(&ours, &theirs)? {
                    Advance::Done => return Ok(theirs),
                    Advance::Moved => format!("`{branch}` moved while it was being updated"),
                    Advance::Obstructed(cause) | Advance::CutShort(cause) => cause,
                }
            }
            Some(theirs) if !self.checkout.contains(&ours, &theirs)? => {
                format!(
                    "`{branch}` and `{name}/{branch}` have diverged; commit what is changed here, a plan's \
                     records too, and then run `git pull`"
                )
            }
            _ if *is_hosted => {
                format!("`{branch}` has commits that `{name}` lacks; push them first")
            }
            // Whatever is made on this tip takes its commits along when it is pushed.
            _ if let Some(records) = &self.records
                && let Some(bar) =
                    records.bar_to_pushing(&self.checkout, theirs.as_ref(), &ours)? =>
            {
                format!("nothing is pushed while `{branch}` has a commit with {bar}")
            }
            _ => return Ok(ours),
        };
        Err(Reason::Waiting.because(cause).into())
    }

    /// Moves the local branch, and the user's files with it where it is checked out.
    pub(crate) fn advance(&self, from: &Oid, to: &Oid) -> Result<Advance> {
        let _alone = self.alone()?;
        self.settle()?;
        self.move_locally(from, to)
    }

    /// Moves the local branch to what was fetched.
    fn follow(&self, from: &Oid, to: &Oid) -> Result<Advance> {
        let advance = || {
            self.checkout.stage_foregone(&self.branch, from, to)?;
            self.move_locally(from, to)
        };
        match &self.records {
            Some(records) => records.carry(&self.checkout, &self.branch, [from, to], &advance),
            None => advance(),
        }
    }

    /// Completes a move that was killed, or that failed halfway. What is still in its way is met
    /// again by the next one.
    pub(crate) fn finish_last_move(&self) -> Result<()> {
        let _alone = self.alone()?;
        self.settle()
    }

    fn settle(&self) -> Result<()> {
        let Some(Intent {
            branch, from, to, ..
        }) = files::read_json(&self.intent)?
        else {
            return Ok(());
        };
        let started = fs_err::metadata(&self.intent)?.modified()?;
        self.checkout.settle_advance(&branch, &from, &to, started)?;
        // The remote may be further by now, and the files as `to` has them would be in the way of that.
        if self.remote.is_some()
            && branch == self.branch
            && matches!(self.move_locally(&from, &to)?, Advance::CutShort(_))
        {
            return Ok(());
        }
        Ok(file::remove(&self.intent)?)
    }

    fn move_locally(&self, from: &Oid, to: &Oid) -> Result<Advance> {
        let intent = Intent {
            schema_version: Version,
            branch: self.branch.clone(),
            from: from.clone(),
            to: to.clone(),
        };
        let signatures = match lock(&self.trusted).contains(to) {
            true => Signatures::Unchecked,
            false => Signatures::AsConfigured,
        };
        let moved = self
            .checkout
            .advance(&self.branch, from, to, signatures, || {
                files::put_json(&self.intent, &intent)
            })?;
        if !matches!(moved, Advance::CutShort(_)) {
            file::remove(&self.intent)?;
        }
        Ok(moved)
    }
}
