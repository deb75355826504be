//! What a person or a fresh agent needs to resume a project.

use std::collections::HashMap;

use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_core::{Date, Problem, file};
use waypost_plan::{PlanVerdict, StepStatus};
use waypost_project::context::{Reading, Validator};
use waypost_project::{Folder, ProjectPlan, ProjectSummary, Workspace};

/// How many decisions a brief holds.
const DECISIONS: usize = 5;

/// One project, on one screen.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Brief {
    /// Its goal, owner, next action and open threads.
    pub project: ProjectSummary,
    /// Who takes the next action.
    pub next_actor: Option<String>,
    /// What that action waits for.
    pub dependency: Option<String>,
    /// Where its plan stands, if it has one that can be scheduled.
    pub plan: Option<PlanBrief>,
    /// The latest decisions, reversals and constraints, newest first.
    pub decisions: Vec<Decision>,
    /// The evidence whose source has changed or gone.
    pub drifted: Vec<Drift>,
    /// What could not be read, and so is missing above.
    pub problems: Vec<String>,
}

/// Where a plan stands.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PlanBrief {
    /// Its verdict.
    pub verdict: PlanVerdict,
    /// The verdict with its dates.
    pub line: String,
    /// How many steps are done or skipped.
    pub finished: usize,
    /// How many there are.
    pub steps: usize,
    /// The open steps that wait on no other, by actor.
    pub ready: Vec<ReadyStep>,
}

/// A step that waits on no other.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ReadyStep {
    /// Its id.
    pub id: String,
    /// Its title.
    pub title: String,
    /// Who takes it.
    pub actor: String,
    /// Why it is marked blocked, if it is.
    pub blocked: Option<String>,
}

/// An evidence item that decides something.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Decision {
    /// `decision`, `reversal` or `constraint`.
    pub r#type: String,
    /// Its day.
    pub date: Option<Date>,
    /// Who made it.
    pub by: Option<String>,
    /// Where it is written down.
    pub source: Option<String>,
    /// Its `summary`, `text` or `note`, if it has such a field.
    pub summary: Option<String>,
}

/// Evidence that needs another look.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Drift {
    /// The record that cites it.
    pub file: Utf8PathBuf,
    /// Its source.
    pub source: String,
    /// Whether the source is gone, rather than changed.
    pub missing: bool,
}

impl Brief {
    /// Reads the project in `folder`. A broken plan or broken evidence costs only that part.
    pub fn of(workspace: &Workspace, folder: &Folder) -> Result<Self, Problem> {
        let project = workspace.summary(folder)?;
        let mut brief = Self {
            next_actor: project.next_actor.clone(),
            project,
            dependency: None,
            plan: None,
            decisions: Vec::new(),
            drifted: Vec::new(),
            problems: Vec::new(),
        };
        match PlanBrief::of(workspace, folder) {
            Ok(plan) => brief.plan = plan,
            Err(problem) => brief.problems.push(problem.to_string()),
        }
        for path in [folder.record_path(), folder.state_path()] {
            if let Err(problem) = brief.add_context(workspace, path) {
                brief.problems.push(problem.to_string());
            }
        }
        brief.decisions.sort_by_key(|decision| decision.date);
        brief.decisions.reverse();
        brief.decisions.truncate(DECISIONS);
        Ok(brief)
    }

    fn add_context(&mut self, workspace: &Workspace, path: Utf8PathBuf) -> Result<(), Problem> {
        let Some(text) = file::optional(file::read(&path))? else {
            return Ok(());
        };
        let record = Reading::parse(&path, &text)?;
        self.dependency = record.metadata.text("dependency").map(str::to_owned);
        self.decisions
            .extend(record.evidence.iter().filter_map(|item| {
                let field = |name| item.get(name).map(str::to_owned);
                Some(Decision {
                    r#type: field("type").filter(|kind| kind != "claim")?,
                    date: item.get("date").and_then(Date::leading),
                    by: field("by"),
                    source: field("source"),
                    summary: ["summary", "text", "note"].into_iter().find_map(field),
                })
            }));
        let findings = Validator::new()
            .at(&path)
            .pinned_by(workspace.host())
            .validate(&text);
        self.drifted
            .extend(findings.into_iter().filter_map(|finding| {
                let missing = finding.code == "missing-source";
                let source = finding
                    .source
                    .filter(|_| missing || finding.code == "evidence-drift")?;
                Some(Drift {
                    file: path.clone(),
                    source,
                    missing,
                })
            }));
        Ok(())
    }
}

impl PlanBrief {
    pub(crate) fn of(workspace: &Workspace, folder: &Folder) -> Result<Option<Self>, Problem> {
        if !folder.has_plan() {
            return Ok(None);
        }
        let ProjectPlan {
            path, plan, facts, ..
        } = workspace.project(folder)?.plan()?;
        let status = plan
            .status(&facts, workspace.today())
            .map_err(|problem| problem.in_file(path))?;
        let by_id: HashMap<_, _> = plan.steps().iter().map(|step| (&step.id, step)).collect();
        let ready = status.ready.iter().flat_map(|(actor, ids)| {
            ids.iter()
                .filter_map(|id| by_id.get(id))
                .map(|step| ReadyStep {
                    id: step.id.clone(),
                    title: step.title.clone(),
                    actor: actor.clone(),
                    blocked: match &step.status {
                        StepStatus::Blocked(why) => Some(why.clone()),
                        _ => None,
                    },
                })
        });
        Ok(Some(Self {
            ready: ready.collect(),
            finished: plan.steps().iter().filter(|step| !step.is_open()).count(),
            steps: plan.steps().len(),
            verdict: status.verdict,
            line: plan.line_in_minutes(status.verdict).unwrap_or(status.line),
        }))
    }
}
