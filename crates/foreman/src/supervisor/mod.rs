//! Turning the state machine: for a whole run, or one step at a time.

mod books;
mod completion;
mod events;
mod files;
pub(crate) mod mail;
mod queue;
mod run;
mod steps;
mod summary;

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use waypost_git::Oid;

use crate::config::GoalId;
use crate::desk::PlainFiles;
use crate::engine::{Engine, Tags, Voice, Workplace};
use crate::gate::CheckSlots;
use crate::layout::Layout;
use crate::site::Site;
use crate::store::{RootLock, Store};
use crate::{Error, Foreman, Proof, Result, Standing, trailer};

use books::Books;
pub(crate) use queue::Queue;
pub use run::RunOptions;
pub use steps::GoalStep;
pub use summary::{RunEnding, RunSummary};

/// How long a fast-forward that outlived its foreman gets to finish.
const PATIENCE: Duration = Duration::from_secs(30);

/// What a shift tells as it goes, on the thread that called it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum News<'a> {
    /// A remark on the run as a whole.
    Notice(&'a str),
    /// A goal is about to be prepared, implemented, verified, committed, reviewed or merged.
    #[non_exhaustive]
    Started {
        /// The goal.
        goal: &'a Standing,
        /// A word for what is done, such as `implement`.
        activity: &'a str,
    },
    /// The latest line of an agent, or the check that is running.
    #[non_exhaustive]
    Activity {
        /// Whose it is.
        subject: Subject<'a>,
        /// One printable line.
        line: &'a str,
    },
    /// A goal's work was sent back.
    #[non_exhaustive]
    SentBack {
        /// The goal, with its faults.
        goal: &'a Standing,
        /// Where, in a few words.
        verdict: &'a str,
        /// The implementer's last words, where the gate found otherwise.
        said: Option<&'a str>,
        /// The telling part of the first failing command's output.
        output: Option<&'a str>,
    },
    /// A goal has failed, or waits on a person.
    Stopped(&'a Standing),
    /// A goal has passed.
    Passed(&'a Standing, &'a Proof),
}

/// What some activity is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject<'a> {
    /// The base, before any work.
    Base,
    /// One goal.
    Goal(&'a GoalId),
    /// The final audit.
    Audit,
}

type Observer<'a> = dyn FnMut(News<'_>) + 'a;

/// A foreman that holds its root's lock. Dropping it ends whatever its agents left running.
pub struct Shift<'f> {
    foreman: &'f Foreman,
    engine: Engine,
    books: Books<'f>,
    _lock: RootLock,
}

impl fmt::Debug for Shift<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shift")
            .field("foreman", &self.foreman)
            .finish_non_exhaustive()
    }
}

impl<'f> Shift<'f> {
    pub(crate) fn begin(foreman: &'f Foreman) -> Result<Self> {
        let (assignment, layout) = (&foreman.assignment, foreman.assignment.layout());
        if let Some((_, problem)) = assignment.settings.mistake() {
            return Err(Error::unusable(problem));
        }
        let launcher = foreman.launcher_for_work();
        let site = assignment
            .uses_git()
            .then(|| Site::find(assignment, &foreman.state()?, &launcher))
            .transpose()?;
        let mut lock = RootLock::take(&layout)?;
        let tags = Tags::of(&layout);
        if let Some(since) = lock.abandoned {
            tags.work.end_all();
            tags.checkout.wait_for_all(PATIENCE);
            tags.all.end_all();
            if let Some(site) = &site {
                let control = &assignment.settings.version_control;
                site.repo.remove_shared_locks(
                    &control.branch_prefix,
                    control.remote.as_deref(),
                    since,
                )?;
            }
            lock.cleared_up()?;
        }
        let mut store = Store::open(&layout, &lock)?;
        store.state.run.base_branch = site.as_ref().map(|site| site.base_branch.clone());
        store.state.run.notices.clear();
        let engine = Engine {
            workplace: workplace(foreman, site, &layout, &tags)?,
            check_slots: CheckSlots::new(assignment.settings.limits.check_jobs.get()),
            settings: assignment.settings.clone(),
            clock: foreman.clock,
            implementer: foreman.implementer.clone(),
            reviewer: foreman.reviewer.clone(),
            deadline: None,
            spent_usd: Default::default(),
            found: HashMap::new(),
            notices: Default::default(),
            layout,
            launcher,
            tags,
        };
        let mut shift = Self {
            foreman,
            books: Books::new(foreman, store),
            engine,
            _lock: lock,
        };
        shift.books.review_goals()?;
        shift
            .books
            .read_mail(&shift.engine, |_| false, &mut |_| {})?;
        Ok(shift)
    }

    /// The branch that goals are merged into; none without git.
    pub fn base_branch(&self) -> Option<&str> {
        self.engine.git().map(|git| git.base.branch.as_str())
    }

    /// Notes the goals that the base holds already, as it does in a fresh clone.
    fn find_landed(&mut self, tip: &Oid) -> Result<()> {
        let Some(git) = self.engine.git() else {
            return Ok(());
        };
        let state = self.books.state();
        // What an agent committed proves nothing, however it reached the base.
        let mut distrusted = git.pool.commits_of_agents();
        distrusted.extend(
            state
                .records()
                .flat_map(|(_, record)| record.dossier.trespass.clone()),
        );
        let landed = trailer::landed(&git.repo, tip)?;
        let newest: HashMap<_, _> = landed
            .into_iter()
            .rev()
            .filter(|(_, commit)| !distrusted.contains(commit))
            .collect();
        let found = self.foreman.assignment.goals.iter().filter_map(|goal| {
            let commit = newest.get(goal.mark())?;
            Some((goal.id.clone(), commit.clone()))
        });
        self.engine.found = found.collect();
        Ok(())
    }
}

fn workplace(
    foreman: &Foreman,
    site: Option<Site>,
    layout: &Layout,
    tags: &Tags,
) -> Result<Workplace> {
    let Some(site) = site else {
        return Ok(Workplace::Plain(PlainFiles::new(
            &layout.root,
            layout.state.join("snapshots"),
        )));
    };
    let git = site.into_git(foreman, tags)?;
    git.base.finish_killed_move()?;
    Ok(Workplace::Git(Box::new(git)))
}

/// Does `work` on this thread, passing on what it says as the activity of `subject`.
fn aloud<T>(
    subject: Subject<'_>,
    observer: &mut Observer<'_>,
    work: impl FnOnce(&Voice<'_>) -> T,
) -> T {
    let observer = std::cell::RefCell::new(observer);
    work(&Voice::new(&|line| {
        observer.borrow_mut()(News::Activity { subject, line })
    }))
}

impl Drop for Shift<'_> {
    fn drop(&mut self) {
        self.engine.tags.work.end_all();
        // The journal holds the same, so nothing is lost if this fails.
        let _ = self.books.store.compact();
    }
}
