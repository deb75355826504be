//! The foreman's goals, and phased runs.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use waypost_core::Problem;
use waypost_drive::Drive;
use waypost_foreman::{Assignment, Error, Foreman};
use waypost_git::Repo;
use waypost_kernel::phases::Run;

use super::Tool;
use crate::{Result, Server, reply};

/// Where each of the foreman's goals stands: status, attempts, pull request, why it is blocked,
/// and the command that continues it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ForemanStatus {
    /// A project's slug or folder, for the steps of its plan. Without it: .supervisor/goals.json.
    project: Option<String>,
    /// The previous page's nextOffset.
    #[serde(default)]
    offset: usize,
}

impl Tool for ForemanStatus {
    const NAME: &str = "foreman_status";

    fn call(self, server: &Server) -> Result<Value> {
        let project = self.project.map(|it| server.project(&it)).transpose()?;
        let root = server.root.path();
        let top = (project.as_ref()).map_or(root, |it| Drive::root_for(it.dir(), root));
        server.root.admit_tree(top.join(".supervisor"))?;
        let (clock, launcher) = (server.clock, server.launcher.clone());
        let foreman = match &project {
            Some(it) => Drive::open(top, it.dir(), None, clock, launcher).map(Drive::into_foreman),
            None => Assignment::read(top).map(|goals| Foreman::new(goals, clock, launcher)),
        };
        let goals = foreman.and_then(|it| it.status()).map_err(first_problem)?;
        reply::page("goals", &goals, self.offset)
    }
}

fn first_problem(error: Error) -> Problem {
    match error {
        Error::Unusable(mut problems) if !problems.is_empty() => problems.swap_remove(0),
        other => Problem::new(other),
    }
}

/// What comes next in a phased run, with its latest failed checks; or, for a folder of runs, in
/// each of the five newest.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RunStatus {
    /// A run's folder, or a folder of runs. Default: .supergoal
    run: Option<String>,
}

impl Tool for RunStatus {
    const NAME: &str = "run_status";

    fn call(self, server: &Server) -> Result<Value> {
        let run = open(server, self.run.as_deref().unwrap_or(".supergoal"))?;
        Ok(json!(run.resume()?))
    }
}

/// Check a phase's receipts, evidence and scope, and record the verdict. It runs no command: do
/// `waypost run exec RUN PHASE` first. If the phase changed existing tests without permission, use
/// `waypost run gate-phase` instead. A third failure in a row blocks the run.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CheckPhase {
    /// The run's folder.
    run: String,
    /// The phase's number.
    phase: i64,
}

impl Tool for CheckPhase {
    const NAME: &str = "run_gate";
    const WRITES: bool = true;

    fn call(self, server: &Server) -> Result<Value> {
        // The check measures, and names the files of, the whole git work tree.
        let repo = Repo::discover(server.root.path(), &server.launcher).map_err(Problem::new)?;
        if let Some(repo) = repo {
            server.root.admit(repo.top())?;
        }
        // Strict, so that a log which the caller wrote itself passes nothing.
        Ok(json!(
            open(server, &self.run)?.check_phase(self.phase, true)?
        ))
    }
}

fn open(server: &Server, folder: &str) -> Result<Run> {
    let (folder, launcher) = (server.root.admit_tree(folder)?, server.launcher.clone());
    Ok(Run::at(folder, server.root.path(), launcher, server.clock).without_running_tests())
}
