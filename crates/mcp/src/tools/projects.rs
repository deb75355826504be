//! Reading projects and their plans.

use camino::Utf8Path;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use waypost_core::file;
use waypost_core::text::one_line;
use waypost_ops::Brief;
use waypost_project::{Folder, ProjectPlan, ProjectSummary};

use super::Tool;
use crate::{Result, Server, reply};

/// List the open projects, the freshest first, each with its next action. A project that cannot
/// be read comes last, with its `problem`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListProjects {
    /// The previous page's nextOffset.
    #[serde(default)]
    offset: usize,
}

impl Tool for ListProjects {
    const NAME: &str = "list_projects";

    fn call(self, server: &Server) -> Result<Value> {
        let listing = server.workspace().list_with_snoozed();
        let admitted = |dir: &Utf8Path| server.root.admit_project(&Folder::at(dir)).is_ok();
        let readable = listing.projects.iter().filter(|it| admitted(&it.dir));
        let broken = listing.problems.iter();
        let broken = broken
            .filter(|it| admitted(&it.root.join(&it.slug)))
            .map(|it| json!({"slug": it.slug, "problem": it.why.to_string()}));
        let rows: Vec<_> = readable.map(row).chain(broken).collect();
        let mut page = reply::page("projects", &rows, self.offset)?;
        page["outsideRoot"] = json!(listing.projects.len() + listing.problems.len() - rows.len());
        Ok(page)
    }
}

fn row(project: &ProjectSummary) -> Value {
    json!({
        "slug": project.slug,
        "dir": project.dir,
        "name": project.name,
        "status": project.status,
        "owner": project.owner,
        "lastWorked": project.last_worked,
        "snoozedUntil": project.snoozed_until,
        "nextAction": project.next_action.as_ref().map(|text| one_line(text, 200)),
    })
}

/// All that it takes to resume a project: goal, next action, the plan's verdict, ready steps,
/// open threads, latest decisions, and evidence that has drifted.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadBrief {
    /// The project's slug or folder.
    project: String,
}

impl Tool for ReadBrief {
    const NAME: &str = "brief";

    fn call(self, server: &Server) -> Result<Value> {
        let mut brief = Brief::of(&server.workspace(), &server.project(&self.project)?)?;
        let drifted = &mut brief.drifted;
        drifted.retain(|drift| server.root.admit(&drift.source).is_ok());
        Ok(json!(brief))
    }
}

/// Read a project's PROJECT.md, STATE.md or PLAN.md as it is written.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadRecord {
    /// The project's slug or folder.
    project: String,
    record: Record,
    /// The previous page's nextOffset.
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Record {
    Project,
    State,
    Plan,
}

impl Tool for ReadRecord {
    const NAME: &str = "read_record";

    fn call(self, server: &Server) -> Result<Value> {
        let project = server.project(&self.project)?;
        let path = match self.record {
            Record::Project => project.record_path(),
            Record::State => project.state_path(),
            Record::Plan => project.plan_path(),
        };
        Ok(reply::text_page(&file::read(&path)?, self.offset))
    }
}

/// Whether a project's plan meets its date: verdict, finish, slack, critical path, and the steps
/// that each actor can start.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PlanStatus {
    /// The project's slug or folder.
    project: String,
}

impl Tool for PlanStatus {
    const NAME: &str = "plan_status";

    fn call(self, server: &Server) -> Result<Value> {
        let loaded = ProjectPlan::load(server.project(&self.project)?.dir())?;
        let status = loaded.plan.status(&loaded.facts, server.clock.today());
        Ok(json!(status.map_err(|why| why.in_file(loaded.path))?))
    }
}

/// Check a project's plan, and list each error and warning with its line.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PlanLint {
    /// The project's slug or folder.
    project: String,
    /// The previous page's nextOffset.
    #[serde(default)]
    offset: usize,
}

impl Tool for PlanLint {
    const NAME: &str = "plan_lint";

    fn call(self, server: &Server) -> Result<Value> {
        let loaded = ProjectPlan::load(server.project(&self.project)?.dir())?;
        reply::page("findings", &loaded.plan.lint(&loaded.facts), self.offset)
    }
}
