//! Where a run stands, for whoever picks it up.

use std::cmp::Reverse;
use std::fmt;

use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_core::text::one_line;
use waypost_core::{Problem, file};
use waypost_report::Event;

use super::history::stop_if;
use super::lines::Lines;
use super::manifest::{Manifest, RunStatus};
use super::mirrors::labelled;
use super::run::{MANIFEST, ROADMAP, Result, Run, STATE};
use super::validate::LEGACY;

/// How many failures, or runs of a folder, are listed.
const LISTED: usize = 5;

/// What [`Run::resume`] found.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Resume {
    /// A run with a manifest.
    #[non_exhaustive]
    Run {
        /// Its id.
        id: String,
        /// How it stands.
        status: RunStatus,
        /// The phase to work on. With none, the audit and the report are next.
        next: Option<NextPhase>,
        /// The last five events that tell of a failure or a block, oldest first.
        failures: Vec<Event>,
    },
    /// A run that is Markdown only.
    #[non_exhaustive]
    Legacy {
        /// The `Status:` of its STATE.md.
        status: String,
        /// The `Current phase:` of its STATE.md.
        phase: String,
    },
    /// A folder of runs.
    #[non_exhaustive]
    Folder {
        /// The five newest, newest first.
        runs: Vec<ListedRun>,
    },
}

/// The phase to work on.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NextPhase {
    /// Its id.
    pub id: i64,
    /// Its name.
    pub name: String,
    /// The file that describes it.
    pub spec: Utf8PathBuf,
}

/// One run of a folder. It displays as one line.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ListedRun {
    /// Its folder.
    pub path: Utf8PathBuf,
    /// How it stands. `None` if it cannot be read.
    pub status: Option<String>,
    /// The phase to work on.
    pub next: Option<NextPhase>,
}

impl Run {
    /// Says what comes next in this run or, given a folder of runs, in each. It only reads.
    pub fn resume(&self) -> Result<Resume> {
        if self.is_legacy() {
            let (status, phase) = self.legacy_state()?;
            return Ok(Resume::Legacy { status, phase });
        }
        if !self.root.join(MANIFEST).exists() {
            let runs: Vec<_> = self.runs_within().take(LISTED).collect();
            if runs.is_empty() {
                let problem = Problem::new("no run was found here").in_file(&self.root);
                return Err(problem.with_advice(match self.root.join(ROADMAP).exists() {
                    true => self.compile_first(),
                    false => "name a run's folder, or the folder that holds runs".to_owned(),
                }));
            }
            return Ok(Resume::Folder { runs });
        }
        let manifest = self.manifest()?;
        let mut failures = Vec::new();
        self.events.search(&["fail", "blocked"], |event| {
            let blocked = event
                .status
                .as_ref()
                .is_some_and(|it| it.contains("blocked"));
            if blocked || event.kind.contains("fail") {
                failures.insert(0, event);
            }
            stop_if(failures.len() == LISTED)
        })?;
        Ok(Resume::Run {
            id: manifest.id().to_owned(),
            status: manifest.status,
            next: self.next_phase(&manifest),
            failures,
        })
    }

    /// What the newest run in this folder that is under way has yet to pass, for its agent to read. It
    /// judges nothing, since a failed check counts towards blocking the run.
    #[doc(hidden)]
    pub fn unfinished(&self) -> Option<String> {
        const BEGINNINGS: [&str; 2] = ["phase.start", "command.exec"];
        self.runs_within().take(LISTED).find_map(|listed| {
            let run = Self::at(listed.path, &self.cwd, self.launcher.clone(), self.clock);
            let status = run.manifest().ok()?.status;
            let mut has_begun = matches!(status, RunStatus::InProgress | RunStatus::AuditPending);
            if status == RunStatus::ReadyToDispatch {
                run.events
                    .search(&BEGINNINGS, |event| {
                        has_begun = BEGINNINGS.contains(&&*event.kind);
                        stop_if(has_begun)
                    })
                    .ok()?;
            }
            let what = listed.next.map_or("its audit".to_owned(), |it| {
                format!("the check of phase {}", it.id)
            });
            has_begun.then(|| {
                format!(
                    "The run in {0} has not passed {what}. Go on as {0}/PROTOCOL.md says.",
                    run.root
                )
            })
        })
    }

    fn next_phase(&self, manifest: &Manifest) -> Option<NextPhase> {
        manifest.next_phase().map(|phase| NextPhase {
            id: phase.id,
            name: phase.name.clone(),
            spec: self.spec_path(phase.id),
        })
    }

    /// The status and the current phase of a run that is Markdown only.
    pub(super) fn legacy_state(&self) -> Result<(String, String)> {
        let state = file::read_decoded(&self.root.join(STATE))?;
        let value = |label| labelled(&state, label).unwrap_or("unknown").to_owned();
        Ok((value("Status"), value("Current phase")))
    }

    /// The runs in this folder, the one written last first.
    pub(super) fn runs_within(&self) -> impl Iterator<Item = ListedRun> {
        let entries = self.root.read_dir_utf8().into_iter().flatten().flatten();
        let dated = entries.filter_map(|entry| {
            let file = |name| entry.path().join(name).metadata();
            let written = file(MANIFEST)
                .or_else(|_| file(STATE))
                .ok()?
                .modified()
                .ok()?;
            Some((Reverse(written), entry.into_path()))
        });
        let mut dated: Vec<_> = dated.collect();
        dated.sort();
        let open = |(_, path)| Self::at(path, &self.cwd, self.launcher.clone(), self.clock);
        dated.into_iter().map(open).map(|run| run.listed())
    }

    fn listed(self) -> ListedRun {
        let (status, next) = match self.manifest() {
            Ok(manifest) => (
                Some(manifest.status.to_string()),
                self.next_phase(&manifest),
            ),
            Err(_) if self.is_legacy() => {
                self.legacy_state().map_or((None, None), |(status, at)| {
                    let next = at
                        .parse()
                        .ok()
                        .filter(|_| status != RunStatus::Complete.to_string());
                    let next = next.map(|id| NextPhase {
                        id,
                        name: "markdown-only".to_owned(),
                        spec: self.spec_path(id),
                    });
                    (Some(status), next)
                })
            }
            Err(_) => (None, None),
        };
        let path = self.root;
        ListedRun { path, status, next }
    }
}

impl fmt::Display for ListedRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = &self.path;
        match (&self.status, &self.next) {
            (None, _) => write!(f, "{path}: unreadable"),
            (Some(status), None) => write!(f, "{path}: {status}; no pending phase"),
            (Some(status), Some(NextPhase { id, name, .. })) => {
                write!(f, "{path}: {status}; next phase {id} - {name}")
            }
        }
    }
}

impl fmt::Display for Resume {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = Lines::default();
        out.line("SUPERGOAL_RESUME_DOCTOR");
        match self {
            Self::Folder { runs } => out.each(runs),
            Self::Legacy { status, phase } => out
                .line(LEGACY)
                .line(format!("Status: {status}"))
                .line(format!(
                    "Next action: resume markdown-only run at phase {phase}"
                )),
            Self::Run {
                id,
                status,
                next,
                failures,
            } => {
                out.line(format!("Run: {id}"))
                    .line(format!("Status: {status}"));
                match next {
                    Some(NextPhase { id, name, spec }) => out
                        .line(format!("Next action: resume phase {id} - {name}"))
                        .line(format!("Spec: {spec}")),
                    None => out.line("Next action: run final audit/report"),
                };
                let troubled = *status == RunStatus::Blocked || !failures.is_empty();
                out.each(troubled.then_some("Blocked/failure history:"));
                out.details(failures.iter().map(failure))
            }
        }
        .fmt(f)
    }
}

fn failure(event: &Event) -> String {
    let mut event = event.clone();
    // What was within scope says nothing of a failure.
    event.data.shift_remove("changed");
    format!(
        "{} {}: {}",
        event.ts,
        event.kind,
        one_line(&event.summary(), 1000)
    )
}
