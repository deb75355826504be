//! `run.json`, the truth about a run. Changes go into the JSON as it was read, so that unknown
//! fields and the order of keys survive.

mod order;
mod read;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fmt;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use waypost_core::{Problem, file, limits};
use waypost_report::{Criterion, TrustDebt};

pub(super) const SCHEMA_VERSION: &str = "1.0";
/// The baseline of a run that has none.
pub(super) const NO_GIT: &str = "no-git";
/// The key of a phase's permission to change existing tests.
pub(super) const TESTS_MAY_CHANGE: &str = "tests_may_change";

/// How a run stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum RunStatus {
    /// The plan is being written.
    #[default]
    Planning,
    /// The plan is ready, and no phase has been checked.
    ReadyToDispatch,
    /// A phase is unfinished.
    InProgress,
    /// Every phase has passed its check.
    AuditPending,
    /// The audit has passed.
    Complete,
    /// A phase check or the audit has failed three times.
    Blocked,
}

impl RunStatus {
    pub(super) fn is_in_flight(self) -> bool {
        !matches!(self, Self::Planning | Self::ReadyToDispatch)
    }
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum PhaseStatus {
    #[default]
    Pending,
    InProgress,
    Complete,
    Blocked,
}

impl PhaseStatus {
    /// What an agent meant by a status that it typed, such as `✅ Completed` or `IN PROGRESS`.
    pub(super) fn meant_by(typed: &str) -> Option<Self> {
        let typed = typed.to_lowercase();
        let words = typed.split(|c: char| !c.is_alphanumeric());
        let words: Vec<_> = words.filter(|it| !it.is_empty()).take(2).collect();
        Some(match words[..] {
            [] if typed.contains(['✅', '✓', '✔']) => Self::Complete,
            [] | ["pending" | "todo", ..] | ["not", "started"] => Self::Pending,
            ["in", "progress"] | ["started" | "running", ..] => Self::InProgress,
            ["complete" | "completed" | "done", ..] => Self::Complete,
            ["blocked" | "failed", ..] => Self::Blocked,
            _ => return None,
        })
    }
}

impl fmt::Display for PhaseStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug)]
pub(super) struct Manifest {
    pub(super) raw: Map<String, Value>,
    pub(super) status: RunStatus,
    pub(super) strict: bool,
    /// Shell lines by id.
    pub(super) commands: HashMap<String, String>,
    /// Those that have an id.
    pub(super) phases: Vec<Phase>,
    /// Everything that makes it invalid. A flawed manifest can be shown, but passes nothing.
    pub(super) flaws: Vec<Flaw>,
}

#[derive(Debug)]
pub(super) struct Phase {
    /// Its place in the JSON list.
    pub(super) index: usize,
    pub(super) id: i64,
    pub(super) name: String,
    pub(super) status: PhaseStatus,
    pub(super) allowed_paths: Vec<String>,
    pub(super) depends_on: Vec<i64>,
    pub(super) criteria: Vec<Criterion>,
    pub(super) commands: Vec<String>,
    pub(super) deliverables: Vec<String>,
    pub(super) required_evidence: Vec<String>,
    pub(super) is_final: bool,
    pub(super) tests_may_change: bool,
}

#[derive(Debug)]
pub(super) struct Flaw {
    /// The place in the JSON list of the phase that it is in.
    pub(super) phase: Option<usize>,
    pub(super) text: String,
}

impl Manifest {
    pub(super) fn read(path: &Utf8Path) -> Result<Self, Problem> {
        let text = file::optional(file::read_decoded(path))?;
        let text = text.ok_or_else(|| Problem::new(format!("run.json is missing: {path}")))?;
        Self::parse(&text).map_err(|problem| problem.in_file(path))
    }

    fn parse(text: &str) -> Result<Self, Problem> {
        Self::of(serde_json::from_str(text).map_err(|error| Problem::of_json(&error, text))?)
    }

    pub(super) fn of(raw: Map<String, Value>) -> Result<Self, Problem> {
        let version = raw.get("schema_version").and_then(Value::as_str);
        if let Some(newer) = version.filter(|it| it.parse().is_ok_and(|number: f64| number > 1.0)) {
            return Err(Problem::new(format!(
                "schema_version {newer} is newer than this waypost reads ({SCHEMA_VERSION}); upgrade waypost"
            )));
        }
        let phases = raw.get("phases").and_then(Value::as_array);
        if phases.is_some_and(|phases| phases.len() > limits::RUN_PHASES) {
            return Err(too_many_phases());
        }
        Ok(read::manifest(raw))
    }

    /// Fails rather than give a file that could not be read again.
    pub(super) fn to_json(&self) -> Result<String, Problem> {
        let json = serde_json::to_string_pretty(&self.raw).map_err(Problem::new)? + "\n";
        if json.len() as u64 > limits::FILE_BYTES {
            let limit = limits::FILE_BYTES >> 20;
            return Err(Problem::new(format!(
                "run.json would be larger than the limit of {limit} MiB"
            )));
        }
        Ok(json)
    }

    /// A field of `run`, if it is text and not blank.
    pub(super) fn text(&self, key: &str) -> Option<&str> {
        filled(self.raw.get("run")?.get(key))
    }

    pub(super) fn id(&self) -> &str {
        self.text("id").unwrap_or_default()
    }

    pub(super) fn title(&self) -> &str {
        self.text("title").unwrap_or(self.id())
    }

    pub(super) fn baseline(&self) -> Option<&str> {
        let at_top = filled(self.raw.get("baseline_ref"));
        self.text("baseline_ref").or(at_top)
    }

    pub(super) fn phase(&self, id: i64) -> Option<&Phase> {
        self.phases.iter().find(|phase| phase.id == id)
    }

    /// The ids of the commands of `phase`, each with its shell line.
    pub(super) fn commands_of<'a>(
        &'a self,
        phase: &'a Phase,
    ) -> impl Iterator<Item = (&'a str, &'a str)> {
        let ids = phase.commands.iter();
        ids.filter_map(|id| Some((id.as_str(), self.commands.get(id)?.as_str())))
    }

    /// The phases that `phase` depends on and that are not complete.
    pub(super) fn unmet(&self, phase: &Phase) -> Vec<i64> {
        let complete = self.phases.iter().filter(|it| it.is_complete());
        let complete: std::collections::HashSet<_> = complete.map(|it| it.id).collect();
        let needed = phase.depends_on.iter().copied();
        needed.filter(|id| !complete.contains(id)).collect()
    }

    /// The first blocked phase, else the first in progress, else the first that can start.
    pub(super) fn next_phase(&self) -> Option<&Phase> {
        let with = |status| self.phases.iter().filter(move |it| it.status == status);
        let ready = with(PhaseStatus::Pending).filter(|phase| self.unmet(phase).is_empty());
        let started = with(PhaseStatus::Blocked).chain(with(PhaseStatus::InProgress));
        started
            .chain(ready)
            .chain(with(PhaseStatus::Pending))
            .next()
    }

    /// The first unfinished phase or, when all are complete, the last.
    pub(super) fn current_phase(&self) -> i64 {
        let unfinished = self.phases.iter().find(|phase| !phase.is_complete());
        unfinished.or(self.phases.last()).map_or(1, |it| it.id)
    }

    pub(super) fn trust_debt(&self) -> TrustDebt {
        let criteria = self.phases.iter().flat_map(|phase| &phase.criteria);
        TrustDebt::of(criteria.map(|criterion| criterion.class))
    }

    pub(super) fn errors(&self) -> Vec<String> {
        self.flaws.iter().map(|flaw| flaw.text.clone()).collect()
    }

    /// Sets a field of `run`.
    pub(super) fn set(&mut self, key: &str, value: impl Into<Value>) {
        if let Some(Value::Object(run)) = self.raw.get_mut("run") {
            run.insert(key.to_owned(), value.into());
        }
    }

    pub(super) fn set_status(&mut self, status: RunStatus) {
        self.status = status;
        self.set("status", status.to_string());
    }

    /// Gives the phase `id` its check's verdict, and the run the status that follows from it.
    pub(super) fn settle(&mut self, id: i64, status: PhaseStatus) {
        if let Some(phase) = self.phases.iter_mut().find(|phase| phase.id == id) {
            phase.status = status;
            self.raw["phases"][phase.index]["status"] = status.to_string().into();
        }
        let is_blocked = |phase: &Phase| phase.status == PhaseStatus::Blocked;
        self.set_status(if self.phases.iter().any(is_blocked) {
            RunStatus::Blocked
        } else if self.phases.iter().all(Phase::is_complete) {
            RunStatus::AuditPending
        } else {
            RunStatus::InProgress
        });
        self.set("current_phase", self.current_phase());
    }
}

impl Phase {
    pub(super) fn is_complete(&self) -> bool {
        self.status == PhaseStatus::Complete
    }

    pub(super) fn trust_debt(&self) -> TrustDebt {
        TrustDebt::of(self.criteria.iter().map(|criterion| criterion.class))
    }
}

pub(super) fn too_many_phases() -> Problem {
    let limit = limits::RUN_PHASES;
    Problem::new(format!("there are more phases than the limit of {limit}"))
}

fn filled(value: Option<&Value>) -> Option<&str> {
    let text = value?.as_str()?.trim();
    (!text.is_empty()).then_some(text)
}
