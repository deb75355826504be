//! `waypost-project` as released.

use std::fmt::Debug;
use std::fmt::Display;
use std::hash::Hash;
use std::str::FromStr;

use camino::Utf8Path;
use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_project::{
    Backfill, CheckFinding, Closable, Finding, Folder, Host, LintOptions, Listing, Matches, Move,
    NestPlan, NewContext, NewPerson, NewPlan, NewProject, PROJECT, Person, Policy, Progress,
    Project, ProjectKind, ProjectPlan, ProjectSummary, QueryRow, RecordKind, Recorded, Role, STATE,
    Scaffolded, Skip, Snoozed, Unlisted, Unreadable, Workspace, kind_of, resumability, slugify,
};

implements! {
    Backfill: Clone, Debug, Default, Send, Serialize, Sync;
    CheckFinding: Clone, Debug, Send, Serialize, Sync;
    Closable: Clone, Debug, Send, Serialize, Sync;
    Finding: Clone, Debug, Send, Serialize, Sync;
    Folder: Clone, Debug, Default, Eq, PartialEq, Send, Sync;
    dyn Host: Host, Policy, Send, Sync;
    (): Host;
    LintOptions: Clone, Copy, Debug, Default, Send, Sync;
    Listing: Clone, Debug, Default, Send, Serialize, Sync;
    Matches: Clone, Debug, Default, Send, Serialize, Sync;
    Move: Clone, Debug, Send, Serialize, Sync;
    NestPlan: Clone, Debug, Default, Send, Serialize, Sync;
    NewContext: Clone, Debug, Default, Eq, PartialEq, Send, Sync;
    NewPerson: Clone, Debug, Eq, PartialEq, Send, Sync;
    NewPlan: Clone, Debug, Default, Eq, PartialEq, Send, Sync;
    NewProject: Clone, Debug, Eq, PartialEq, Send, Sync;
    Person: Clone, Debug, Default, Eq, PartialEq, Send, Serialize, Sync;
    Progress: Clone, Debug, Default, Eq, PartialEq, Send, Sync;
    Project: Clone, Debug, Send, Serialize, Sync;
    ProjectKind: Clone, Copy, Debug, Default, Display, Eq, PartialEq, Send, Serialize, Sync;
    ProjectPlan: Clone, Debug, Send, Sync;
    ProjectSummary: Clone, Debug, Default, Send, Serialize, Sync;
    QueryRow: Clone, Debug, Send, Serialize, Sync;
    RecordKind: Clone, Copy, Debug, Default, Eq, PartialEq, Send, Sync;
    Recorded: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    Role: Clone, Copy, Debug, Display, Eq, FromStr<Err = waypost_core::Problem>, Hash, Ord,
        PartialEq, PartialOrd, Send, Serialize, Sync;
    Scaffolded: Clone, Debug, Send, Serialize, Sync;
    Skip: Clone, Debug, Send, Serialize, Sync;
    Snoozed: Clone, Debug, Send, Serialize, Sync;
    Unlisted: Clone, Debug, Send, Serialize, Sync;
    Unreadable: Clone, Debug, Send, Serialize, Sync;
    Workspace: Clone, Debug, Send, Sync;
}

fields! {
    Backfill { dir: Utf8PathBuf, changes: Vec<String>, unresolved: Vec<String>, written: bool,
        text: String };
    CheckFinding { level: waypost_core::Level, check: &'static str, slug: String,
        message: String, fix: Option<String> };
    Closable { slug: String, folder: Folder };
    LintOptions { overdue_on: Option<waypost_core::Date>, stale_after: Option<u32> };
    Listing { projects: Vec<ProjectSummary>, snoozed: Vec<Snoozed>, problems: Vec<Unlisted> };
    Matches { rows: Vec<QueryRow>, problems: Vec<Unreadable> };
    Move { slug: String, parent: String, from: Utf8PathBuf, to: Utf8PathBuf };
    NestPlan { moves: Vec<Move>, skipped: Vec<Skip> };
    NewContext { summary: String, read_when: String, keep: String, audience: String,
        next_actor: Option<String>, dependency: Option<String>,
        evidence: Vec<waypost_project::context::Evidence>,
        relations: Vec<waypost_project::context::Relation> };
    NewPerson { slug: String, role: Role, how: Option<String>, linked_as: Option<String> };
    NewProject { slug: String, name: String, goal: String, date: waypost_core::Date,
        people: Vec<NewPerson>, kind: ProjectKind, status: Option<String>,
        parent: Option<String>, deliverable: Option<String>,
        deadline: Option<waypost_core::Date>, phase: Option<String>, cadence: Option<String>,
        practice: Option<String>, repo: Option<String>, paths: Vec<String>,
        shared_repo: Option<String>, source_of_truth: Option<String>, handle: Option<String>,
        nickname: Option<String>, good_looks_like: Option<String>,
        failure_clause: Option<String>, next_action: Option<String>,
        context: Option<NewContext>, state_context: Option<NewContext>, plan: NewPlan };
    Person { name: String, slug: Option<String>, link: Option<String>, role: Option<Role>,
        how: String, raw: String };
    Progress { last_worked: Option<waypost_core::Date>, phase: Option<String>,
        next_actor: Option<String>, next_action: Option<String>,
        evidence: Vec<waypost_project::context::Evidence>, supersedes: bool };
    Project { folder: Folder, name: String, kind: ProjectKind, status: String,
        goal: Option<String>, deadline: Option<waypost_core::Date>, repo: Option<String>,
        owner: Option<Person>, operators: Vec<Person>, people: Vec<Person>,
        plan_facts: waypost_plan::ProjectFacts };
    ProjectPlan { path: Utf8PathBuf, text: String, plan: waypost_plan::Plan,
        facts: waypost_plan::ProjectFacts };
    ProjectSummary { slug: String, root: Utf8PathBuf, collides_with: Option<Utf8PathBuf>,
        name: String, status: String, status_note: Option<String>, kind: ProjectKind,
        repo: String, source_of_truth: Option<String>, goal: Option<String>, dir: Utf8PathBuf,
        snoozed_until: Option<Option<waypost_core::Date>>, parent: Option<String>,
        parent_name: Option<String>, deadline: Option<String>, phase: Option<String>,
        cadence: Option<String>, cadence_days: Option<i64>, last_run: Option<String>,
        overdue_days: Option<i64>, recurrent: Option<String>, owner: Option<String>,
        operators: Vec<String>, collaborative: bool, last_worked: Option<String>,
        stale_days: Option<i64>, booked: Option<String>, booked_at: Option<String>,
        next_action: Option<String>, next_actor: Option<String>, open_threads: Option<String>,
        good_looks_like: Option<String>, failure_clause: Option<String> };
    QueryRow { file: Utf8PathBuf, rel: String, dir: Utf8PathBuf, slug: String,
        data: waypost_codec::Facts<'static>, shape: waypost_codec::Shape };
    Recorded { file: Utf8PathBuf, changed: bool };
    Scaffolded { dir: Utf8PathBuf, folder: String, source_of_truth: Option<String>, plan: bool,
        multiplayer: bool };
    Skip { slug: String, from: Utf8PathBuf, why: String };
    Snoozed { slug: String, name: String, until: waypost_core::Date };
    Unlisted { slug: String, root: Utf8PathBuf, why: waypost_core::Problem };
    Unreadable { file: Utf8PathBuf, why: waypost_core::Problem };
}

variants! {
    Finding { Check(CheckFinding), Context(Box<waypost_project::context::ContextFinding>) };
    NewPlan { ForOwner, ForAgent, Text(String), None };
    ProjectKind { Finite, Ongoing };
    RecordKind { Project, State };
    Role { Owner, CoLead, Operator, Contributor, Visible, Subject };
}

typed! {
    Finding::level: fn(&Finding) -> waypost_core::Level;
    Finding::code: fn(&Finding) -> &'static str;
    Finding::message: fn(&Finding) -> &str;
    Finding::place: fn(&Finding) -> (&Utf8Path, Option<usize>);
    Folder::dir: fn(&Folder) -> &Utf8Path;
    Folder::slug: fn(&Folder) -> &str;
    Folder::undated_slug: fn(&Folder) -> &str;
    Folder::is_filed: fn(&Folder) -> bool;
    Folder::has_record: fn(&Folder) -> bool;
    Folder::has_state: fn(&Folder) -> bool;
    Folder::has_plan: fn(&Folder) -> bool;
    Folder::record_path: fn(&Folder) -> Utf8PathBuf;
    Folder::state_path: fn(&Folder) -> Utf8PathBuf;
    Folder::plan_path: fn(&Folder) -> Utf8PathBuf;
    OwnHost::identity: fn(&OwnHost, &Utf8Path) -> Option<String>;
    OwnHost::is_declared_operator: fn(&OwnHost, &str) -> bool;
    OwnHost::person_file: fn(&OwnHost, &Utf8Path, &str) -> Utf8PathBuf;
    OwnHost::last_run: fn(&OwnHost, &str) -> Option<waypost_core::Date>;
    OwnHost::booking: fn(&OwnHost, &str) -> Option<waypost_core::Timestamp>;
    OwnHost::advice: fn(&OwnHost, &str, &Utf8Path) -> Option<String>;
    OwnHost::revision: fn(&OwnHost, &str, &str) -> Option<String>;
    OwnHost::snapshot: fn(&OwnHost, &str, &str) -> Option<String>;
    NewPerson::new: fn(&str, Role) -> NewPerson;
    NewProject::new: fn(&str, &str, &str, &str, waypost_core::Date) -> NewProject;
    NewProject::with_defaults: fn(&str, &str, &str, waypost_core::Date) -> NewProject;
    PROJECT: waypost_codec::DocumentKind;
    Person::key: fn(&Person) -> String;
    Progress::record: fn(&Progress, &Utf8Path, &dyn Policy)
        -> Result<Recorded, waypost_core::Problem>;
    Project::open: fn(&Utf8Path) -> Result<Project, waypost_core::Problem>;
    Project::plan: fn(&Project) -> Result<ProjectPlan, waypost_core::Problem>;
    Project::locate_repo: fn(&Project, Option<&Utf8Path>) -> Option<Utf8PathBuf>;
    ProjectPlan::load: fn(&Utf8Path) -> Result<ProjectPlan, waypost_core::Problem>;
    ProjectSummary::worked: fn(&ProjectSummary) -> Option<String>;
    STATE: waypost_codec::DocumentKind;
    Workspace::backfill: fn(&Workspace, &Folder, bool) -> Backfill;
    Workspace::backfill_all: fn(&Workspace, bool) -> Vec<Backfill>;
    Workspace::close_check: fn(&Workspace, &str)
        -> Result<Closable, Vec<waypost_core::Problem>>;
    Workspace::graph: fn(&Workspace) -> waypost_project::context::Graph;
    Workspace::lint: fn(&Workspace, LintOptions) -> Vec<Finding>;
    Workspace::list: fn(&Workspace) -> Listing;
    Workspace::list_with_snoozed: fn(&Workspace) -> Listing;
    Workspace::summary: fn(&Workspace, &Folder)
        -> Result<ProjectSummary, waypost_core::Problem>;
    Workspace::nest_plan: fn(&Workspace) -> NestPlan;
    Workspace::project: fn(&Workspace, &Folder) -> Result<Project, waypost_core::Problem>;
    Workspace::query: fn(&Workspace, RecordKind, &[(&str, &str)]) -> Matches;
    Workspace::scaffold: fn(&Workspace, &NewProject)
        -> Result<Scaffolded, Vec<waypost_core::Problem>>;
    Workspace::identity: fn(&Workspace) -> Option<String>;
    Workspace::nearest: fn(&Utf8Path, waypost_core::Clock) -> Workspace;
    Workspace::outermost: fn(&Workspace) -> Workspace;
    Workspace::root: fn(&Workspace) -> &Utf8Path;
    Workspace::roots: fn(&Workspace) -> &[Utf8PathBuf];
    Workspace::today: fn(&Workspace) -> waypost_core::Date;
    Workspace::host: fn(&Workspace) -> &dyn Host;
    Workspace::folders: fn(&Workspace) -> Vec<Folder>;
    Workspace::find: fn(&Workspace, &str) -> Result<Folder, waypost_core::Problem>;
    kind_of: fn(&Utf8Path) -> Option<&'static waypost_codec::DocumentKind>;
    resumability: fn(&str, ProjectKind, Option<waypost_core::Date>, Option<waypost_core::Date>)
        -> Vec<waypost_core::Problem>;
    slugify: fn(&str) -> Option<String>;
}

const _: fn(&dyn Policy) -> &dyn waypost_codec::Policy = |it| it;

#[derive(Debug)]
struct OwnHost;

impl Host for OwnHost {}

impl Policy for OwnHost {}

fn _folder_at(a: impl Into<Utf8PathBuf>) -> Folder {
    Folder::at(a)
}

fn _folder_record_paths(a: &Folder) -> impl Iterator<Item = Utf8PathBuf> {
    Folder::record_paths(a)
}

fn _workspace_new(a: impl Into<Utf8PathBuf>, b: waypost_core::Clock) -> Workspace {
    Workspace::new(a, b)
}

fn _workspace_with_root(a: Workspace, b: impl Into<Utf8PathBuf>) -> Workspace {
    Workspace::with_root(a, b)
}

fn _workspace_with_host(a: Workspace, b: impl Host + 'static) -> Workspace {
    Workspace::with_host(a, b)
}

mod context {
    use std::fmt::Debug;
    use std::fmt::Display;
    use std::str::FromStr;

    use camino::Utf8Path;
    use camino::Utf8PathBuf;
    use serde::Serialize;
    use serde::de::DeserializeOwned;
    use waypost_project::context::{
        Backlink, ContextFinding, Evidence, Graph, Node, Origin, Reading, Relation, Validator,
        Verification, Verified, decoded_path, is_remote, reference_to, relative_path, resolve,
    };

    implements! {
        Backlink: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
        ContextFinding: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
        Evidence: Clone, Debug, DeserializeOwned, Eq, PartialEq, Send, Serialize, Sync;
        Graph: Clone, Debug, Default, Send, Serialize, Sync;
        Node: Clone, Debug, Send, Serialize, Sync;
        Origin: Clone, Copy, Debug, Display, Eq, FromStr<Err = waypost_core::Problem>, PartialEq,
            Send, Sync;
        Reading: Clone, Debug, Send, Serialize, Sync;
        Relation: Clone, Debug, DeserializeOwned, Eq, PartialEq, Send, Serialize, Sync;
        Validator<'static>: Clone, Copy, Debug, Default;
        Verification: Clone, Debug, Eq, PartialEq, Send, Sync;
        Verified: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    }

    fields! {
        Backlink { from: String, r#type: Option<String> };
        ContextFinding { level: waypost_core::Level, code: &'static str, message: String,
            key: Option<&'static str>, as_of: Option<waypost_core::Date>, source: Option<String>,
            expected: Option<String>, actual: Option<String>, file: Option<Utf8PathBuf>,
            path: Option<Utf8PathBuf>, line: Option<usize> };
        Graph { nodes: Vec<Node>, backlinks: std::collections::BTreeMap<String, Vec<Backlink>>,
            findings: Vec<ContextFinding> };
        Node { path: Utf8PathBuf, text: String, metadata: waypost_codec::Facts<'static>,
            body: String, evidence: Vec<Evidence>, relations: Vec<Relation> };
        Reading { file: Utf8PathBuf, metadata: waypost_codec::Facts<'static>, body: String,
            evidence: Vec<Evidence>, relations: Vec<Relation> };
        Verified { file: Utf8PathBuf, written: bool, text: String };
    }

    variants! {
        Origin { Human, Agent, Capture };
    }

    typed! {
        Evidence::claim: fn(waypost_core::Date, &str, &str, Origin) -> Evidence;
        Evidence::get: for<'s> fn(&'s Evidence, &str) -> Option<&'s str>;
        Reading::read: fn(&Utf8Path) -> Result<Reading, waypost_core::Problem>;
        Reading::parse: fn(&Utf8Path, &str) -> Result<Reading, waypost_core::Problem>;
        Relation::get: for<'s> fn(&'s Relation, &str) -> Option<&'s str>;
        Validator::new: fn() -> Validator<'static>;
        Validator::at: fn(Validator<'static>, &'static Utf8Path) -> Validator<'static>;
        Validator::on: fn(Validator<'static>, waypost_core::Date, u32) -> Validator<'static>;
        Validator::existing: fn(Validator<'static>, &'static dyn Fn(&Utf8Path) -> bool)
            -> Validator<'static>;
        Validator::pinned_by: fn(Validator<'static>, &'static dyn waypost_project::Host)
            -> Validator<'static>;
        Validator::validate: fn(&Validator<'static>, &str) -> Vec<ContextFinding>;
        Verification::new: fn(waypost_core::Date, &str, &str, Origin) -> Verification;
        Verification::pinned: fn(Verification, Option<&str>, Option<&str>) -> Verification;
        Verification::preview: fn(&Verification, &Utf8Path)
            -> Result<Verified, waypost_core::Problem>;
        Verification::write: fn(&Verification, &Utf8Path)
            -> Result<Verified, waypost_core::Problem>;
        decoded_path: fn(&str) -> Option<String>;
        is_remote: fn(&str) -> bool;
        reference_to: fn(&Utf8Path, &Utf8Path) -> String;
        relative_path: fn(&Utf8Path, &Utf8Path) -> Utf8PathBuf;
        resolve: fn(&Utf8Path, &str) -> Option<Utf8PathBuf>;
    }

    fn _evidence_with(a: Evidence, b: &str, c: impl Display) -> Evidence {
        Evidence::with(a, b, c)
    }

    fn _graph_of<'a>(a: impl IntoIterator<Item = (&'a Utf8Path, &'a str)>) -> Graph {
        Graph::of(a)
    }
}
