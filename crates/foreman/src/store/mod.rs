//! The state of a project's goals: `state.json`, and the journal of changes since it was written.
//!
//! A change is one appended line, so its cost does not grow with the number of goals, and a kill
//! can tear only the last line.

mod inbox;
mod lock;
mod record;

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::LazyLock;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use waypost_core::file;

use crate::Result;
use crate::config::{GoalId, Version};
use crate::layout::{self, Layout};

pub(crate) use inbox::{Inbox, Message};
pub(crate) use lock::RootLock;
pub(crate) use record::{Attempt, Baseline, Branch, CheckRun, Dossier, Head, Record, Review};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct State {
    schema_version: Version,
    /// The number of the last change that is in here.
    changes: u64,
    pub(crate) run: RunState,
    goals: BTreeMap<GoalId, Record>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub(crate) struct RunState {
    pub(crate) base_branch: Option<String>,
    /// What the run has used. It starts from nothing unless the last one was cut short.
    pub(crate) cost_usd: f64,
    pub(crate) elapsed_ms: u64,
    /// Stands for the base and the goals of the last audit that passed.
    pub(crate) audited: Option<String>,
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
    pub(crate) fn read(layout: &Layout) -> Result<Self> {
        let journal = std::fs::read(journal_path(layout)).unwrap_or_default();
        let mut state: Self = layout::read_json(&state_path(layout))?.unwrap_or_default();
        for line in journal.split(|&byte| byte == b'\n') {
            let Ok(change) = serde_json::from_slice::<Change<RunState, (GoalId, Record)>>(line)
            else {
                break;
            };
            if change.number > state.changes {
                (state.changes, state.run) = (change.number, change.run);
                state.goals.extend(change.goal);
            }
        }
        Ok(state)
    }

    pub(crate) fn record(&self, id: &GoalId) -> &Record {
        static UNTOUCHED: LazyLock<Record> = LazyLock::new(Record::default);
        self.goals.get(id).unwrap_or(&UNTOUCHED)
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = (&GoalId, &Record)> {
        self.goals.iter()
    }

    /// Changes it in memory only.
    pub(crate) fn set(&mut self, id: &GoalId, record: Record) {
        self.goals.insert(id.clone(), record);
    }
}

/// The state, for the one process that holds the [`RootLock`].
#[derive(Debug)]
pub(crate) struct Store {
    pub(crate) state: State,
    path: Utf8PathBuf,
    journal: fs_err::File,
}

impl Store {
    pub(crate) fn open(layout: &Layout, _: &RootLock) -> Result<Self> {
        let state = State::read(layout)?;
        let journal = fs_err::OpenOptions::new()
            .append(true)
            .create(true)
            .open(journal_path(layout))?;
        let mut store = Self {
            state,
            path: state_path(layout),
            journal,
        };
        // Also so that the version is on disk before the first line of a journal.
        if store.journal.metadata()?.len() > 0 || !store.path.exists() {
            store.compact()?;
        }
        Ok(store)
    }

    pub(crate) fn save(&mut self, id: &GoalId, record: Record) -> Result<()> {
        self.append(Some((id, &record)))?;
        self.state.set(id, record);
        Ok(())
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
        Ok(self.journal.write_all(line.as_bytes())?)
    }

    /// Folds the journal into `state.json`.
    pub(crate) fn compact(&mut self) -> Result<()> {
        let text = serde_json::to_string_pretty(&self.state).map_err(std::io::Error::from)?;
        file::replace(&self.path, text + "\n")?;
        Ok(self.journal.set_len(0)?)
    }
}

fn state_path(layout: &Layout) -> Utf8PathBuf {
    layout.state.join("state.json")
}

fn journal_path(layout: &Layout) -> Utf8PathBuf {
    layout.state.join("state.journal")
}
