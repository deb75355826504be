//! What every effect of one shift shares.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use waypost_core::Clock;
use waypost_git::{Oid, Repo};
use waypost_process::{Launcher, Tag};

use crate::Result;
use crate::agent::Agent;
use crate::base::Base;
use crate::config::{GoalId, Settings};
use crate::desk::{PlainFiles, Pool};
use crate::forge::Forge;
use crate::gate::CheckSlots;
use crate::layout::Layout;

pub(crate) struct Engine {
    pub(crate) layout: Layout,
    pub(crate) settings: Settings,
    pub(crate) clock: Clock,
    /// For agents and checks: it holds no forge token.
    pub(crate) launcher: Launcher,
    pub(crate) tags: Tags,
    pub(crate) implementer: Arc<dyn Agent>,
    pub(crate) reviewer: Option<Arc<dyn Agent>>,
    pub(crate) workplace: Workplace,
    pub(crate) check_slots: CheckSlots,
    /// When the run's time cap is reached.
    pub(crate) deadline: Option<Instant>,
    /// What the run has cost, turns under way included.
    pub(crate) spent_usd: Mutex<f64>,
    /// The goals that the base already held when the run began.
    pub(crate) found: HashMap<GoalId, Oid>,
    /// What effects have to tell the user, until the books take it.
    pub(crate) notices: Mutex<Vec<String>>,
}

pub(crate) enum Workplace {
    Git(Box<Git>),
    Plain(PlainFiles),
}

pub(crate) struct Git {
    pub(crate) repo: Repo,
    pub(crate) base: Arc<Base>,
    pub(crate) forge: Arc<dyn Forge>,
    pub(crate) pool: Pool,
    /// Held while a clean room is in use.
    pub(crate) room: Mutex<()>,
    pub(crate) signs: OnceLock<bool>,
}

impl Git {
    pub(crate) fn signs_commits(&self) -> Result<bool> {
        match self.signs.get() {
            Some(&signs) => Ok(signs),
            None => Ok(self
                .repo
                .signs_commits()
                .map(|signs| *self.signs.get_or_init(|| signs))?),
        }
    }
}

impl Engine {
    pub(crate) fn spent(&self) -> MutexGuard<'_, f64> {
        self.spent_usd
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn notices(&self) -> MutexGuard<'_, Vec<String>> {
        self.notices.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn git(&self) -> Option<&Git> {
        match &self.workplace {
            Workplace::Git(git) => Some(git),
            Workplace::Plain(_) => None,
        }
    }
}

/// The labels by which a root's children are found again, also by the next process.
#[derive(Clone, Debug)]
pub(crate) struct Tags {
    pub(crate) all: Tag,
    /// Agents and checks.
    pub(crate) work: Tag,
    pub(crate) git: Tag,
    /// The git that moves the user's checkout, which is given time to finish.
    pub(crate) checkout: Tag,
}

impl Tags {
    pub(crate) fn of(layout: &Layout) -> Self {
        let all = Tag::new(&layout.root_hash());
        Self {
            work: all.part("work"),
            git: all.part("git"),
            checkout: all.part("checkout"),
            all,
        }
    }
}

/// How an effect says what it is doing, and how much of its time was only waiting.
pub(crate) struct Voice<'a> {
    tell: &'a dyn Fn(&str),
    waited: Cell<Duration>,
}

impl<'a> Voice<'a> {
    pub(crate) fn new(tell: &'a dyn Fn(&str)) -> Self {
        Self {
            tell,
            waited: Cell::default(),
        }
    }

    pub(crate) fn activity(&self, line: &str) {
        (self.tell)(line);
    }

    pub(crate) fn waiting<T>(&self, wait: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let value = wait();
        self.waited.set(self.waited.get() + started.elapsed());
        value
    }

    pub(crate) fn waited(&self) -> Duration {
        self.waited.get()
    }
}
