//! The state of a project's goals: `state.json`, and the journal of changes since it was written.
//!
//! A change is one appended line, so its cost does not grow with the number of goals, and a kill
//! can tear only the last line.

use std::collections::{BTreeMap, HashSet};
use std::io::{BufRead, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, LazyLock};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use waypost_core::{Problem, file};
use waypost_git::{CommitId, Oid};

use super::files::{self, Stored};
use super::layout::Layout;
use super::lock::ProjectLock;
use crate::config::{GoalId, Version};
use crate::error::{Error, Result};
use crate::model::{FailingWork, Record, TimeSpent};

/// Every reader reads the whole journal. So it may grow only to this, or to the size of `state.json`.
const JOURNAL_BYTES: u64 = 8 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct State {
    schema_version: Version,
    /// The number of the last change that is in here.
    changes: u64,
    pub(crate) run: RunState,
    goals: BTreeMap<GoalId, Arc<Record>>,
    /// Those of `goals` that have not passed. In a long plan they are few, and the loop looks only at them.
    #[serde(skip)]
    open: BTreeMap<GoalId, Arc<Record>>,
    #[serde(skip)]
    changed: Vec<GoalId>,
    /// `state.json` was cut off, so this comes from its copy, if any, and the journal.
    #[serde(skip)]
    pub(crate) was_cut_off: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct RunState {
    pub(crate) base_branch: Option<String>,
    /// What the run has used. It starts from nothing unless the last one was cut short.
    pub(crate) cost_usd: f64,
    pub(crate) elapsed_ms: u64,
    /// Stands for the base, the goals and the settings of the last audit that passed.
    pub(crate) audited: Option<String>,
    /// The base of that audit, if this process made it.
    #[serde(skip)]
    pub(crate) audited_base: Option<Oid>,
    /// What that audit found failing, of the work that it may not reopen.
    pub(crate) failing: Vec<FailingWork>,
    /// Stands for the settings and the environment in which a base was last found in order.
    pub(crate) surveyed: Option<String>,
    /// On checking the base and on audits, in all runs.
    pub(crate) spent_on_base: TimeSpent,
    /// A person has undone a goal, and no audit has found the base in order since.
    pub(crate) has_unaudited_undo: bool,
    /// What the last run had to say of the whole, for the report.
    pub(crate) notices: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Change<R, G> {
    number: u64,
    run: R,
    goal: Option<G>,
}

impl State {
    /// Safe beside a running foreman: the journal is read first, so nothing falls between the two.
    /// A long run's journal has a dozen lines for each goal, of which this parses only the last.
    pub(crate) fn read(layout: &Layout) -> Result<Self> {
        Self::from_lines(layout, |lines| {
            let mut seen = HashSet::new();
            lines.reverse();
            lines.retain(|(line, _)| goal_of(line).is_none_or(|id| seen.insert(id)));
            lines.reverse();
        })
    }

    /// `choose` may drop lines of the journal. Each has its number.
    fn from_lines(layout: &Layout, choose: fn(&mut Vec<(&[u8], usize)>)) -> Result<Self> {
        let journal = match fs_err::read(journal_path(layout)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            journal => journal?,
        };
        let mut state = match files::read_stored(&state_path(layout))? {
            Stored::Whole(state) => state,
            Stored::Absent => Self::default(),
            Stored::CutOff => Self {
                was_cut_off: true,
                ..files::read_json(&copy_path(layout))?.unwrap_or_default()
            },
        };
        let (mut lines, mut rest) = (Vec::new(), journal.as_slice());
        while let start @ [_, ..] = rest {
            lines.push((&start[..rest.skip_until(b'\n')?], lines.len() + 1));
        }
        choose(&mut lines);
        for (line, number) in lines {
            let change: Change<RunState, (GoalId, Arc<Record>)> = match serde_json::from_slice(line)
            {
                Ok(change) => change,
                // Only the last line can lack its end, and nothing was done on its account.
                Err(_) if !line.ends_with(b"\n") || line.trim_ascii().is_empty() => continue,
                Err(_) => return Err(damaged(layout, &journal, number)),
            };
            if change.number > state.changes {
                (state.changes, state.run) = (change.number, change.run);
                state.goals.extend(change.goal);
            }
        }
        state.open = state.goals.clone();
        state.open.retain(|_, it| !it.progress.is_passed());
        Ok(state)
    }

    pub(crate) fn record(&self, id: &GoalId) -> &Record {
        static UNTOUCHED: LazyLock<Record> = LazyLock::new(Record::default);
        self.goals.get(id).map_or(&UNTOUCHED, |it| it)
    }

    pub(crate) fn has_record(&self, id: &GoalId) -> bool {
        self.goals.contains_key(id)
    }

    /// The records of the goals that have not passed.
    pub(crate) fn open_records(&self) -> impl Iterator<Item = (&GoalId, &Record)> {
        self.open.iter().map(|(id, record)| (id, &**record))
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = (&GoalId, &Record)> {
        self.goals.iter().map(|(id, record)| (id, &**record))
    }

    /// The commits whose trailers count for nothing, whichever goal they name.
    pub(crate) fn unapproved_commits(&self) -> impl Iterator<Item = &CommitId> {
        (self.goals.values()).flat_map(|it| &it.details.unapproved_commits)
    }

    /// The goal of each change since this was read, in order.
    pub(crate) fn changed(&self) -> &[GoalId] {
        &self.changed
    }

    /// Changes it in memory only.
    pub(crate) fn set(&mut self, id: &GoalId, record: Record) {
        self.changed.push(id.clone());
        let record = Arc::new(record);
        match record.progress.is_passed() {
            true => self.open.remove(id),
            false => self.open.insert(id.clone(), Arc::clone(&record)),
        };
        self.goals.insert(id.clone(), record);
    }
}

/// The state, for the one process that holds the [`ProjectLock`].
#[derive(Debug)]
pub(crate) struct Store {
    pub(crate) state: State,
    layout: Layout,
    journal: fs_err::File,
    /// The length at which the journal is folded into `state.json`.
    fold_at: u64,
}

impl Store {
    pub(crate) fn open(layout: &Layout, _: &ProjectLock) -> Result<Self> {
        // Every line, so that damage is found before the journal is folded away.
        let state = State::from_lines(layout, |_| {})?;
        let journal = fs_err::OpenOptions::new()
            .append(true)
            .create(true)
            .open(journal_path(layout))?;
        let mut store = Self {
            state,
            layout: layout.clone(),
            journal,
            fold_at: JOURNAL_BYTES,
        };
        // Also so that the version is on disk before the first line of a journal.
        if store.journal.metadata()?.len() > 0
            || store.state.was_cut_off
            || !state_path(layout).exists()
        {
            store.compact()?;
        }
        Ok(store)
    }

    pub(crate) fn save(&mut self, id: &GoalId, record: Record) -> Result<()> {
        self.append(Some((id, &record)))?;
        self.state.set(id, record);
        match self.journal.metadata()?.len() > self.fold_at {
            true => self.compact(),
            false => Ok(()),
        }
    }

    pub(crate) fn save_run(&mut self) -> Result<()> {
        self.append(None)
    }

    fn append(&mut self, goal: Option<(&GoalId, &Record)>) -> Result<()> {
        self.state.changes += 1;
        let change = Change {
            number: self.state.changes,
            run: &self.state.run,
            goal,
        };
        let line = serde_json::to_string(&change).map_err(std::io::Error::from)? + "\n";
        let whole = self.journal.metadata()?.len();
        // Half a line must not end up in the middle.
        let written = self.journal.write_all(line.as_bytes());
        written.or_else(|error| self.journal.set_len(whole).and(Err(error)))?;
        self.refuse_if_moved()
    }

    /// The open journal follows a root that is renamed, and every path stays behind.
    fn refuse_if_moved(&self) -> Result<()> {
        let (open, at_path) = (
            self.journal.metadata()?,
            journal_path(&self.layout).metadata(),
        );
        if open.nlink() == 0 || at_path.is_ok_and(|it| it.ino() == open.ino()) {
            return Ok(());
        }
        Err(Error::refused(
            format!("{} was moved during the run", self.layout.root),
            "run the same command in its new place; the work is kept",
        ))
    }

    /// Folds the journal into `state.json`.
    pub(crate) fn compact(&mut self) -> Result<()> {
        self.refuse_if_moved()?;
        let text = serde_json::to_string_pretty(&self.state).map_err(std::io::Error::from)?;
        let text = text + "\n";
        self.fold_at = JOURNAL_BYTES.max(text.len() as u64);
        files::put(&copy_path(&self.layout), &text)?;
        file::replace(&state_path(&self.layout), text)?;
        Ok(self.journal.set_len(0)?)
    }
}

/// The goal that a whole line of the journal is about. No string can hold the mark, as its quotes would be escaped.
fn goal_of(line: &[u8]) -> Option<&str> {
    let line = str::from_utf8(line.strip_suffix(b"]}\n")?).ok()?;
    Some(line.split_once(r#"},"goal":[""#)?.1.split_once('"')?.0)
}

fn damaged(layout: &Layout, journal: &[u8], line: usize) -> Error {
    let problem = Problem::new("this line of the journal is damaged").in_file(journal_path(layout));
    Error::unusable(problem.at_line(&String::from_utf8_lossy(journal), line).with_advice(
        "delete the line and run the same command; if it was the newest one about a goal, that \
         goal repeats a stage",
    ))
}

fn copy_path(layout: &Layout) -> Utf8PathBuf {
    layout.state.join("state.copy.json")
}

fn state_path(layout: &Layout) -> Utf8PathBuf {
    layout.state.join("state.json")
}

fn journal_path(layout: &Layout) -> Utf8PathBuf {
    layout.state.join("state.journal")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skipping_a_goals_earlier_lines_gives_the_same_state() -> Result<()> {
        let folder = camino_tempfile::tempdir()?;
        let layout = Layout::new(folder.path(), None);
        let mut store = Store::open(&layout, &ProjectLock::take(&layout, false)?)?;
        store.state.run.notices.push(r#"},"goal":["b"#.to_owned());
        for (id, attempts) in [("a", 1), ("b", 2), ("a", 3), ("a", 4)] {
            let mut record = Record::default();
            record.progress.attempts = attempts;
            store.save(&id.parse().expect("an id"), record)?;
        }
        // As a kill leaves it.
        store.journal.set_len(store.journal.metadata()?.len() - 9)?;
        let state = State::read(&layout)?;
        let attempts = state
            .records()
            .map(|(id, it)| (id.as_str(), it.progress.attempts));
        assert_eq!(Vec::from_iter(attempts), [("a", 3), ("b", 2)]);
        let journal = fs_err::read(journal_path(&layout))?;
        let goals = journal.split_inclusive(|&byte| byte == b'\n').map(goal_of);
        assert_eq!(
            Vec::from_iter(goals),
            [Some("a"), Some("b"), Some("a"), None]
        );
        Ok(())
    }

    #[test]
    fn a_journal_that_grows_long_is_folded_and_nothing_is_lost() -> Result<()> {
        let folder = camino_tempfile::tempdir()?;
        let layout = Layout::new(folder.path(), None);
        let mut store = Store::open(&layout, &ProjectLock::take(&layout, false)?)?;
        let (mut record, id) = (Record::default(), "a".parse().expect("an id"));
        record.progress.answers.push("x".repeat(1 << 20));
        for attempts in 1..=10 {
            record.progress.attempts = attempts;
            store.save(&id, record.clone())?;
        }
        assert!(store.journal.metadata()?.len() < JOURNAL_BYTES / 2);
        let state = State::read(&layout)?;
        let open = state.open_records().map(|(_, it)| it.progress.attempts);
        assert_eq!(Vec::from_iter(open), [10]);
        Ok(())
    }
}
