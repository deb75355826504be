//! `waypost-ops` as released.

use std::fmt::Debug;

use camino::Utf8Path;
use camino::Utf8PathBuf;
use serde::Serialize;
use serde::de::DeserializeOwned;
use waypost_ops::{
    Board, Brief, Decision, Drafted, Drafter, Drift, FolderMove, GitHost, Moved, PlanBrief,
    ReadyStep, choose_project, close, edit_plan, nest,
};

implements! {
    Board: Clone, Debug, Send, Sync;
    Brief: Clone, Debug, Send, Serialize, Sync;
    Decision: Clone, Debug, Send, Serialize, Sync;
    Drafted: Clone, Debug, Send, Sync;
    Drafter<'static>: Debug, Send, Sync;
    Drift: Clone, Debug, Send, Serialize, Sync;
    FolderMove: Clone, Debug, DeserializeOwned, Eq, PartialEq, Send, Serialize, Sync;
    GitHost: Debug, Send, Sync, waypost_codec::Policy, waypost_project::Host;
    Moved: Clone, Debug, Default, Send, Serialize, Sync;
    PlanBrief: Clone, Debug, Send, Serialize, Sync;
    ReadyStep: Clone, Debug, Send, Serialize, Sync;
}

fields! {
    Brief { project: waypost_project::ProjectSummary, next_actor: Option<String>,
        dependency: Option<String>, plan: Option<PlanBrief>, decisions: Vec<Decision>,
        drifted: Vec<Drift>, problems: Vec<String> };
    Decision { r#type: String, date: Option<waypost_core::Date>, by: Option<String>,
        source: Option<String>, summary: Option<String> };
    Drafted { project: waypost_project::Scaffolded, plan: waypost_plan::Plan,
        warnings: Vec<String>, turns: u32, cost_usd: Option<f64> };
    Drift { file: Utf8PathBuf, source: String, missing: bool };
    FolderMove { from: Utf8PathBuf, to: Utf8PathBuf };
    Moved { dry_run: bool, resumed: bool, moves: Vec<FolderMove>, rewritten: Vec<Utf8PathBuf>,
        unchecked: Vec<String>, skipped: Vec<waypost_project::Skip> };
    PlanBrief { verdict: waypost_plan::PlanVerdict, line: String, finished: usize,
        steps: usize, ready: Vec<ReadyStep> };
    ReadyStep { id: String, title: String, actor: String, blocked: Option<String> };
}

typed! {
    Board::of: fn(&waypost_project::Workspace) -> Board;
    Board::projects: fn(&Board) -> usize;
    Board::problems: fn(&Board) -> &[waypost_core::Problem];
    Board::html: fn(&Board) -> String;
    Board::save: fn(&Board, &Utf8Path) -> Result<(), waypost_core::Problem>;
    Brief::of: fn(&waypost_project::Workspace, &waypost_project::Folder)
        -> Result<Brief, waypost_core::Problem>;
    Drafter::new: fn(&'static dyn waypost_foreman::agent::Agent, &'static Utf8Path,
        &'static Utf8Path, &'static waypost_process::Launcher) -> Drafter<'static>;
    Drafter::draft: fn(&Drafter<'static>, &waypost_project::Workspace, &str, &str,
        &mut dyn FnMut(&str)) -> Result<Drafted, Vec<waypost_core::Problem>>;
    GitHost::new: fn(waypost_process::Launcher) -> GitHost;
    GitHost::user_slug: fn(&GitHost, &Utf8Path) -> Option<String>;
    choose_project: fn(&waypost_project::Workspace, &Utf8Path, Option<&str>)
        -> Result<waypost_project::Folder, waypost_core::Problem>;
    close: fn(&waypost_project::Workspace, &str, bool)
        -> Result<Moved, Vec<waypost_core::Problem>>;
    nest: fn(&waypost_project::Workspace, bool) -> Result<Moved, Vec<waypost_core::Problem>>;
}

fn _edit_plan(
    a: &waypost_project::Folder,
    b: waypost_core::Date,
    c: Option<&str>,
    d: impl FnOnce(
        waypost_plan::edit::Editor<'_>,
        &str,
    ) -> Result<waypost_plan::edit::Edited, waypost_core::Problem>,
) -> Result<waypost_plan::edit::Edited, waypost_core::Problem> {
    edit_plan(a, b, c, d)
}

mod second_release {
    use waypost_ops::Drafter;

    typed! {
        Drafter::with_tester: fn(Drafter<'static>, bool) -> Drafter<'static>;
    }
}
