//! Telling when someone else has edited the plan. The drive's own writes, a file that is half
//! saved and a switch of branches are no edits.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use waypost_core::file;
use waypost_git::Repo;

use crate::Drive;

/// An editor may empty the file first, and git moves `HEAD` only after the files.
const SETTLING: Duration = Duration::from_millis(100);
/// How often git is asked whether the user is back on their first branch.
const AWAY_ROUND: Duration = Duration::from_secs(1);
/// Two edits can get the same time if they are this close, or this close where times are whole seconds.
const TICK: Duration = Duration::from_millis(50);
const COARSE_TICK: Duration = Duration::from_secs(3);

pub(crate) struct PlanWatch {
    path: Utf8PathBuf,
    /// What the drive last read or wrote; none for a file that could not be read.
    known: Option<String>,
    /// The repository, the plan's path in it, and the branch whose plan is followed.
    home: Option<(Repo, String, Option<String>)>,
    /// When another branch's plan was last found in its place.
    away: Option<Instant>,
    unchanged: Option<Unchanged>,
}

/// The file has held the known text while it had this stamp.
struct Unchanged {
    stamp: Stamp,
    since: Instant,
    /// It did so for longer than a tick of the file system's clock, so an edit would change the stamp.
    is_sure: bool,
}

/// A file's number, its length, and the second and nanosecond of its last change.
type Stamp = (u64, u64, i64, i64);

impl PlanWatch {
    pub(crate) fn new(
        Drive {
            plan,
            repo,
            location,
            ..
        }: &Drive,
    ) -> Self {
        let home = |repo: Repo| {
            let branch = repo.current_branch().ok().flatten();
            (repo, location.relative(&plan.path), branch)
        };
        Self {
            path: plan.path.clone(),
            known: Some(plan.text.clone()),
            home: repo.clone().map(home),
            away: None,
            unchanged: None,
        }
    }

    pub(crate) fn known(&self) -> Option<&str> {
        self.known.as_deref()
    }

    pub(crate) fn is_away(&self) -> bool {
        self.away.is_some()
    }

    /// The drive has turned `before` into `after`.
    pub(crate) fn has_written(&mut self, before: &str, after: String) {
        if self.known() == Some(before) {
            (self.known, self.unchanged) = (Some(after), None);
        }
    }

    /// Whether the file holds an edit that `counts`, which is the known text from then on.
    pub(crate) fn take_edit(&mut self, counts: impl Fn(&str) -> bool) -> bool {
        // The loop asks after every stage, and a long plan is slow to read.
        let (stamp, now) = (self.stamp(), Instant::now());
        let same = self.unchanged.take().filter(|it| Some(it.stamp) == stamp);
        if same.as_ref().is_some_and(|it| it.is_sure) {
            self.unchanged = same;
            return false;
        }
        let read = || file::read(&self.path).ok();
        let mut text = read();
        if text == self.known {
            let since = same.map_or_else(Instant::now, |it| it.since);
            self.unchanged = stamp.map(|stamp| Unchanged {
                is_sure: now.duration_since(since) > if stamp.3 == 0 { COARSE_TICK } else { TICK },
                stamp,
                since,
            });
            self.away = None;
            return false;
        }
        if self.away.is_some_and(|at| at.elapsed() < AWAY_ROUND) && !self.is_home()
            || !counts(text.as_deref().unwrap_or_default())
        {
            return false;
        }
        for _ in 0..5 {
            std::thread::sleep(SETTLING);
            if std::mem::replace(&mut text, read()) == text {
                break;
            }
        }
        self.away = self.is_another_branchs(text.is_none()).then(Instant::now);
        if self.is_away() || text == self.known || !counts(text.as_deref().unwrap_or_default()) {
            return false;
        }
        self.known = text;
        true
    }

    /// It is opened, since a network file system may answer a mere question from its cache.
    fn stamp(&self) -> Option<Stamp> {
        let facts = File::open(&self.path).ok()?.metadata().ok()?;
        Some((facts.ino(), facts.len(), facts.ctime(), facts.ctime_nsec()))
    }

    /// Without starting git, so it may wrongly say no.
    fn is_home(&self) -> bool {
        self.home.as_ref().is_some_and(|(repo, _, branch)| {
            let head = file::read(&repo.top().join(".git/HEAD")).unwrap_or_default();
            head.trim_end().strip_prefix("ref: refs/heads/") == branch.as_deref()
        })
    }

    /// git carries uncommitted records along to another branch, where they stay this drive's.
    fn is_another_branchs(&self, is_missing: bool) -> bool {
        self.home.as_ref().is_some_and(|(repo, path, branch)| {
            let is_committed = || {
                repo.uncommitted_among(&[path])
                    .is_ok_and(|it| it.is_empty())
                    && repo.ignores(path).is_ok_and(|it| !it)
            };
            repo.current_branch().is_ok_and(|now| now != *branch)
                && (self.is_away() || is_missing || is_committed())
        })
    }
}
