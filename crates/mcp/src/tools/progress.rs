//! Recording progress. The caller always writes as `agent`, and no argument names anyone else.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use waypost_core::{Level, Problem, file, text};
use waypost_plan::{Actor, Plan, ProjectFacts, Step, StepKind};
use waypost_project::context::{Evidence, Origin, is_remote, reference_to};
use waypost_project::{Folder, Progress};

use super::Tool;
use crate::{Result, Server};

const AUTHOR: &str = "agent";

/// Record today's work in a project's STATE.md, so that the next reader can resume. What is left
/// out stays as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RecordProgress {
    /// The project's slug or folder.
    project: String,
    /// Replaces the next action. Make it concrete, with dates as YYYY-MM-DD.
    next_action: Option<String>,
    /// Who takes it: agent, or a person's slug.
    next_actor: Option<String>,
    /// Where the project stands, in a few words.
    phase: Option<String>,
    /// A finding to add to the evidence, as an agent's claim.
    claim: Option<Claim>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Claim {
    /// What you found, in a sentence.
    summary: String,
    /// What shows it: a URL, or a text file's path from the project's folder.
    source: String,
}

impl Tool for RecordProgress {
    const NAME: &str = "record_progress";
    const WRITES: bool = true;

    fn call(self, server: &Server) -> Result<Value> {
        let project = writable(server, &self.project)?;
        let mut progress = Progress::default();
        progress.last_worked = Some(server.clock.today());
        progress.next_action = self.next_action;
        progress.next_actor = self.next_actor;
        progress.phase = self.phase;
        if let Some(claim) = self.claim {
            progress.evidence.push(claim.evidence(server, &project)?);
        }
        let workspace = server.workspace();
        Ok(json!(progress.record(project.dir(), workspace.host())?))
    }
}

impl Claim {
    fn evidence(self, server: &Server, project: &Folder) -> Result<Evidence> {
        let citing = |source: &str| {
            Evidence::claim(server.clock.today(), AUTHOR, source, Origin::Agent)
                .with("summary", &self.summary)
        };
        if is_remote(&self.source) {
            return Ok(citing(&self.source));
        }
        let path = server.root.admit(project.dir().join(&self.source))?;
        if !path.is_file() {
            return Err(Problem::new("there is no such file").in_file(path));
        }
        let pin = format!("sha256:{}", text::sha256(file::read(&path)?));
        Ok(citing(&reference_to(&project.state_path(), &path)).with("snapshot", pin))
    }
}

/// Change the status of an open step whose actor is `agent`. Gates, people's steps and blocked
/// steps are a person's to change. A step with `verify` lines is done only by `waypost drive`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct UpdateStep {
    /// The project's slug or folder.
    project: String,
    /// The step's id.
    step: String,
    status: Status,
    /// Why it is blocked, in one line.
    reason: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Status {
    Todo,
    Doing,
    Blocked,
    Done,
}

impl Tool for UpdateStep {
    const NAME: &str = "update_step";
    const WRITES: bool = true;

    fn call(self, server: &Server) -> Result<Value> {
        let project = writable(server, &self.project)?;
        let edited =
            waypost_ops::edit_plan(&project, server.clock.today(), None, |editor, text| {
                let plan = Plan::parse(text);
                refuse_errors(&plan, text)?;
                if let Some(step) = plan.step(&self.step)
                    && let Some(why) = objection(step, self.status)
                {
                    return Err(
                        Problem::new(format!("`{}` {why}", step.id)).at_line(text, step.line)
                    );
                }
                let editor = editor.by(AUTHOR);
                let set = |status: &str| editor.set(text, &self.step, &[("status", status)]);
                match (self.status, self.reason.as_deref().map(str::trim)) {
                    (Status::Todo, _) => set("todo"),
                    (Status::Doing, _) => set("doing"),
                    (Status::Blocked, None | Some("")) => {
                        Err(Problem::new("`blocked` needs a reason"))
                    }
                    (Status::Blocked, Some(reason)) => set(&format!("blocked: {reason}")),
                    (Status::Done, _) => editor.done(text, &self.step, None),
                }
            })?;
        Ok(json!(edited))
    }
}

/// A line that is not read may be the block, the gate or the check that holds a step back.
fn refuse_errors(plan: &Plan, text: &str) -> Result<()> {
    let mut findings = plan.lint(&ProjectFacts::default()).into_iter();
    findings
        .find(|it| it.level == Level::Error)
        .map_or(Ok(()), |error| {
            let problem = Problem::new(format!("the plan has an error: {}", error.message));
            Err(problem
                .at_line(text, error.line.unwrap_or(1))
                .with_advice("ask a person to fix the plan first"))
        })
}

/// Why a tool may not give `step` this status. The plan's editor then has its own rules.
fn objection(step: &Step, status: Status) -> Option<&'static str> {
    if step.kind != StepKind::Work || step.actors != [Actor::Agent] {
        Some(
            "is not an agent's work; ask a person to change it with `waypost plan done` or `plan set`",
        )
    } else if !step.is_open() {
        Some("is finished; ask a person to reopen it with `waypost plan set`")
    } else if matches!(step.status, waypost_plan::StepStatus::Blocked(_)) {
        Some("is blocked; ask a person to unblock it with `waypost plan set`")
    } else if status == Status::Done && !step.verify.is_empty() {
        Some("has `verify` lines, so it is done when `waypost drive` has proven it")
    } else {
        None
    }
}

/// An agent that waypost started may not change the records that judge it.
fn writable(server: &Server, project: &str) -> Result<Folder> {
    match server.launcher.var("WAYPOST_ROLE") {
        Some(_) => Err(Problem::new(
            "an agent that waypost started (WAYPOST_ROLE) may not change a project's records",
        )),
        None => server.project(project),
    }
}
