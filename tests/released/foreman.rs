//! `waypost-foreman` as released.

use std::fmt::Debug;
use std::fmt::Display;

use camino::Utf8Path;
use camino::Utf8PathBuf;
use miette::Diagnostic;
use serde::Serialize;
use waypost_foreman::{
    Assignment, Bootstrapped, Diagnosis, Error, Foreman, GoalStatus, GoalStep, Initialized, News,
    Proof, Result, RunEnding, RunOptions, RunSummary, Shift, Standing, Subject, bootstrap, init,
};

implements! {
    Assignment: Clone, Debug, Send, Sync;
    Bootstrapped: Clone, Debug, Send, Serialize, Sync;
    Diagnosis: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    waypost_foreman::forge::ForgeError: From<Error>;
    Error: Debug, Diagnostic, Display, From<std::io::Error>,
        From<waypost_core::file::FileError>, From<waypost_git::Error>, Send, Sync,
        std::error::Error;
    Foreman: Debug, Send, Sync;
    GoalStatus: Clone, Copy, Debug, Display, Eq, PartialEq, Send, Serialize, Sync;
    GoalStep: Clone, Copy, Debug, Display, Eq, Ord, PartialEq, PartialOrd, Send, Sync;
    Initialized: Clone, Debug, Send, Serialize, Sync;
    News<'static>: Clone, Copy, Debug, Send, Sync;
    Proof: Clone, Debug, PartialEq, Send, Sync;
    RunEnding: Clone, Copy, Debug, Eq, PartialEq, Send, Serialize, Sync;
    RunOptions: Clone, Debug, Default, Send, Sync;
    RunSummary: Clone, Debug, PartialEq, Send, Serialize, Sync;
    Shift<'static>: Debug, Send, Sync;
    Standing: Clone, Debug, PartialEq, Send, Serialize, Sync;
    Subject<'static>: Clone, Copy, Debug, Eq, PartialEq, Send, Sync;
}

fields! {
    Assignment { root: Utf8PathBuf, settings: waypost_foreman::config::Settings,
        goals: waypost_foreman::config::Goals, name: Option<String>, run_command: String,
        foreman_flags: Vec<String> };
    Bootstrapped { base_branch: String, made_repository: bool, made_branch: bool,
        committed: Option<Vec<String>> };
    Diagnosis { level: waypost_core::Level, check: &'static str, message: String,
        fix: Option<String> };
    Initialized { written: Vec<Utf8PathBuf>, kept: Vec<Utf8PathBuf>,
        installed: Vec<waypost_foreman::config::Preset>, setup: Vec<String>,
        verify: Vec<String> };
    Proof { commit: Option<waypost_git::Oid>, worked: Option<std::time::Duration>,
        markdown: String };
    RunOptions { jobs: Option<std::num::NonZeroUsize>, goal: Option<String> };
    RunSummary { ending: RunEnding, stopped: Option<String>, goals: Vec<Standing>,
        cost_usd: Option<f64>, report: Utf8PathBuf };
    Standing { id: waypost_foreman::config::GoalId, title: String, status: GoalStatus,
        attempts: u32, branch: Option<String>, worktree: Option<Utf8PathBuf>, pr: Option<u64>,
        pr_url: Option<String>, merge_commit: Option<waypost_git::Oid>, reason: Option<String>,
        detail: Option<String>, waiting: bool, reopened: bool, faults: Vec<String>,
        next: Option<String>, cost_usd: Option<f64> };
}

variants! {
    Error { Unusable(Vec<waypost_core::Problem>), Refused(waypost_core::Problem), Interrupted,
        Git(waypost_git::Error), File(waypost_core::file::FileError), Io(std::io::Error) };
    GoalStatus { Pending, Implementing, Verifying, InReview, Merging, PostMerge, Passed,
        Blocked, Failed };
    GoalStep { Prepare, Invoke, Verify, Commit, Push, OpenPr, Review, Merge, PostMerge, Pass };
    News<'static> { Notice(&'static str), Stopped(&'static Standing),
        Passed(&'static Standing, &'static Proof) };
    RunEnding { Complete, Failed, Waiting, Interrupted };
    Subject<'static> { Base, Goal(&'static waypost_foreman::config::GoalId), Audit };
}

open_variants! {
    News<'static> => News::Started { goal: &'static Standing, activity: &'static str };
    News<'static> => News::Activity { subject: Subject<'static>, line: &'static str };
    News<'static> => News::SentBack { goal: &'static Standing, verdict: &'static str,
        said: Option<&'static str>, output: Option<&'static str> };
}

typed! {
    Assignment::new: fn(&Utf8Path, waypost_foreman::config::Settings,
        waypost_foreman::config::Goals) -> Assignment;
    Assignment::read: fn(&Utf8Path) -> Result<Assignment>;
    Assignment::find_root: fn(&Utf8Path) -> &Utf8Path;
    Assignment::uses_git: fn(&Assignment) -> bool;
    Assignment::report_path: fn(&Assignment) -> Utf8PathBuf;
    Foreman::doctor: fn(&Foreman) -> Result<Vec<Diagnosis>>;
    Foreman::new: fn(Assignment, waypost_core::Clock, waypost_process::Launcher) -> Foreman;
    Foreman::assignment: fn(&Foreman) -> &Assignment;
    Foreman::begin: fn(&Foreman) -> Result<Shift<'_>>;
    Foreman::status: fn(&Foreman) -> Result<Vec<Standing>>;
    Foreman::standing: fn(&Foreman, &str) -> Result<Standing>;
    Foreman::proofs: fn(&Foreman) -> Result<Vec<(&waypost_foreman::config::Goal, Proof)>>;
    Foreman::order: fn(&Foreman, &RunOptions) -> Result<Vec<Standing>>;
    Foreman::summary: fn(&Foreman) -> Result<RunSummary>;
    Foreman::report: fn(&Foreman, &RunSummary) -> Result<waypost_kernel::proof::report::Report>;
    Foreman::logs: fn(&Foreman, &str) -> Result<Vec<Utf8PathBuf>>;
    Foreman::answer: fn(&Foreman, &str, &str) -> Result<Standing>;
    Foreman::retry: fn(&Foreman, &str) -> Result<Standing>;
    Foreman::review: fn(&Foreman, &str, waypost_foreman::agent::ReviewVerdict, &str)
        -> Result<Standing>;
    RunSummary::sentence: fn(&RunSummary) -> String;
    Shift::complete: fn(&mut Shift<'static>, &mut dyn FnMut(News<'_>)) -> Result<RunSummary>;
    Shift::commit_files: fn(&mut Shift<'static>, &[String], &str)
        -> Result<Option<waypost_git::Oid>>;
    Shift::run: fn(&mut Shift<'static>, &RunOptions, &mut dyn FnMut(News<'_>))
        -> Result<RunSummary>;
    Shift::step: fn(&mut Shift<'static>, &str, GoalStep, &mut dyn FnMut(News<'_>))
        -> Result<Standing>;
    Shift::render: fn(&mut Shift<'static>, &str) -> Result<(Utf8PathBuf, String)>;
    Shift::base_branch: for<'s> fn(&'s Shift<'static>) -> Option<&'s str>;
    bootstrap: fn(&Utf8Path, &waypost_process::Launcher) -> Result<Bootstrapped>;
    init: fn(&Utf8Path, Option<waypost_foreman::config::AgentSettings>,
        &waypost_process::Launcher) -> Result<Initialized>;
}

const _: fn(Result<String>) -> std::result::Result<String, Error> = |it| it;

fn _assignment_command(a: &Assignment, b: impl Display) -> String {
    Assignment::command(a, b)
}

fn _foreman_with_implementer(
    a: Foreman,
    b: impl waypost_foreman::agent::Agent + 'static,
) -> Foreman {
    Foreman::with_implementer(a, b)
}

fn _foreman_with_reviewer(a: Foreman, b: impl waypost_foreman::agent::Agent + 'static) -> Foreman {
    Foreman::with_reviewer(a, b)
}

fn _foreman_with_forge(a: Foreman, b: impl waypost_foreman::forge::Forge + 'static) -> Foreman {
    Foreman::with_forge(a, b)
}

mod agent {
    use std::fmt::Debug;

    use camino::Utf8Path;
    use serde::Serialize;
    use serde::de::DeserializeOwned;
    use waypost_foreman::agent::{
        Agent, AgentRole, Reply, ReviewVerdict, Session, Setback, Tokens, Turn, TurnFiles,
        installed_presets,
    };

    use crate::any;

    implements! {
        dyn Agent: Agent, Send, Sync;
        AgentRole: Clone, Copy, Debug, Eq, PartialEq, Send, Sync;
        Reply: Clone, Debug, Default, PartialEq, Send, Sync;
        ReviewVerdict: Clone, Copy, Debug, DeserializeOwned, Eq, PartialEq, Send, Serialize, Sync;
        Session: Clone, Debug, Default, DeserializeOwned, PartialEq, Send, Serialize, Sync;
        Setback: Clone, Debug, Eq, PartialEq, Send, Sync;
        Tokens: Clone, Copy, Debug, Default, DeserializeOwned, Eq, PartialEq, Send, Serialize,
            Sync, std::ops::AddAssign;
        Turn<'static>: Clone, Copy, Debug, Send, Sync;
        TurnFiles: Clone, Debug, Send, Sync;
    }

    fields! {
        Reply { ending: Option<waypost_process::Ending>, setback: Option<Setback>,
            verdict: Option<(ReviewVerdict, String)>, said: String, cost_usd: Option<f64>,
            tokens: Option<Tokens>, session: Option<Session> };
        Session { agent: String, id: String, cost_usd: f64, tokens: Tokens };
        Tokens { input: u64, output: u64 };
        Turn<'static> { role: AgentRole, goal: &'static str, attempt: u32,
            folder: &'static Utf8Path, prompt: &'static str, prompt_file: &'static Utf8Path,
            result_file: &'static Utf8Path, log_file: &'static Utf8Path,
            session: Option<&'static Session>, launcher: &'static waypost_process::Launcher };
    }

    variants! {
        AgentRole { Implementer, Reviewer, Drafter };
        ReviewVerdict { Approve, ChangesRequested };
        Setback { TryLater(Option<waypost_core::Timestamp>), Unavailable(String),
            Escalation { reason: String, detail: String } };
    }

    typed! {
        AgentRole::name: fn(AgentRole) -> &'static str;
        Turn::new: fn(AgentRole, &'static Utf8Path, &'static str, &'static TurnFiles,
            &'static waypost_process::Launcher) -> Turn<'static>;
        TurnFiles::create: fn(&Utf8Path, &str) -> std::io::Result<TurnFiles>;
        installed_presets: fn(&waypost_process::Launcher) -> Vec<waypost_foreman::config::Preset>;
    }

    #[derive(Debug)]
    struct OwnAgent;

    impl Agent for OwnAgent {
        fn check(
            &self,
            _: &Utf8Path,
            _: &waypost_process::Launcher,
        ) -> Result<(), waypost_core::Problem> {
            any()
        }
        fn take_turn(&self, _: &Turn<'_>, _: &mut dyn FnMut(&str)) -> std::io::Result<Reply> {
            any()
        }
    }
}

mod config {
    use std::fmt::Debug;
    use std::fmt::Display;
    use std::hash::Hash;
    use std::str::FromStr;

    use camino::Utf8Path;
    use camino::Utf8PathBuf;
    use schemars::JsonSchema;
    use serde::Serialize;
    use serde::de::DeserializeOwned;
    use waypost_foreman::config::{
        AgentSettings, ForgeSettings, Goal, GoalId, Goals, Limits, MergeMethod, Permissions,
        Preset, Priority, Program, Settings, VersionControl,
    };

    implements! {
        AgentSettings: Clone, Debug, DeserializeOwned, Eq, From<Preset>, From<Program>,
            FromStr<Err = String>, JsonSchema, PartialEq, Send, Sync,
            waypost_foreman::agent::Agent;
        ForgeSettings: Clone, Debug, DeserializeOwned, Eq, JsonSchema, PartialEq, Send, Sync;
        Goal: Clone, Debug, DeserializeOwned, Eq, JsonSchema, PartialEq, Send, Serialize, Sync;
        GoalId: Clone, Debug, DeserializeOwned, Display, Eq, FromStr<Err = String>, Hash,
            JsonSchema, Ord, PartialEq, PartialOrd, Send, Serialize, Sync,
            TryFrom<String, Error = String>;
        Goals: Clone, Debug, Default, Send, Sync;
        Limits: Clone, Debug, Default, DeserializeOwned, JsonSchema, PartialEq, Send, Sync;
        MergeMethod: Clone, Copy, Debug, DeserializeOwned, Eq, JsonSchema, PartialEq, Send,
            Serialize, Sync;
        Permissions: Clone, Copy, Debug, Default, DeserializeOwned, Eq, JsonSchema, PartialEq,
            Send, Sync;
        AgentSettings: From<Preset>;
        Preset: Clone, Copy, Debug, DeserializeOwned, Display, Eq, JsonSchema, PartialEq, Send,
            Serialize, Sync;
        String: From<Priority>;
        Priority: Clone, Copy, Debug, Default, DeserializeOwned, Eq, JsonSchema, Ord, PartialEq,
            PartialOrd, Send, Serialize, Sync, TryFrom<String, Error = String>;
        AgentSettings: From<Program>;
        Program: Clone, Debug, Eq, PartialEq, Send, Sync;
        Settings: Clone, Debug, DeserializeOwned, JsonSchema, PartialEq, Send, Sync;
        VersionControl: Clone, Debug, Default, DeserializeOwned, Eq, JsonSchema, PartialEq, Send,
            Sync;
    }

    fields! {
        AgentSettings { program: Program, wrapper: Vec<String>, timeout: std::time::Duration,
            idle: Option<std::time::Duration> };
        Goal { id: GoalId, title: String, description: String, priority: Priority,
            depends_on: Vec<GoalId>, sources: Vec<String>, acceptance: Vec<String>,
            verify: Vec<String>, allowed_paths: Vec<String>, deliverables: Vec<String>,
            estimate: Option<waypost_core::Minutes>, may_change_tests: bool, human_only: bool,
            mark: Option<String> };
        Limits { max_attempts: std::num::NonZeroU32, jobs: std::num::NonZeroUsize,
            check_jobs: std::num::NonZeroUsize, reruns: u32, max_cost_usd: Option<f64>,
            max_minutes: Option<f64> };
        Settings { name: Option<String>, sources: Vec<String>, frozen_decisions: Vec<String>,
            implementer: AgentSettings, reviewer: Option<AgentSettings>, copy: Vec<String>,
            setup: Vec<String>, verify: Vec<String>, post_merge: Vec<String>,
            verify_timeout_seconds: std::num::NonZeroU64, check_isolation: bool,
            test_paths: Option<Vec<String>>, protected_paths: Vec<String>,
            permissions: Permissions, stop_priority: Option<Priority>, limits: Limits,
            version_control: VersionControl };
        VersionControl { enabled: Option<bool>, base_branch: Option<String>, branch_prefix: String,
            commit_message: String, merge_method: MergeMethod, remote: Option<String>,
            forge: ForgeSettings, allow_force_push: bool, delete_branch: bool,
            worktree_root: Option<Utf8PathBuf> };
    }

    variants! {
        ForgeSettings {  };
        MergeMethod { Squash, Merge, Rebase };
        Permissions { FullAuto, Ask };
        Preset { Claude, Codex, Gemini, Opencode, Aider };
        Program { Command(Vec<String>) };
    }

    open_variants! {
        ForgeSettings => ForgeSettings::Local {  };
        ForgeSettings => ForgeSettings::Github { repo: Option<String> };
        ForgeSettings => ForgeSettings::Gitea { url: String, repo: String, token_env: String,
            reviewer_token_env: Option<String> };
        Program => Program::Preset { preset: Preset, model: Option<String>, args: Vec<String> };
    }

    typed! {
        AgentSettings::found_from: fn(AgentSettings, &Utf8Path) -> AgentSettings;
        AgentSettings::replace_program: fn(&mut AgentSettings, AgentSettings);
        ForgeSettings::token_variables: fn(&ForgeSettings) -> Vec<&str>;
        GoalId::as_str: fn(&GoalId) -> &str;
        Goals::new: fn(Vec<Goal>) -> Result<Goals, waypost_core::Problem>;
        Goals::read: fn(&Utf8Path) -> Result<Goals, waypost_core::Problem>;
        Goals::schema: fn() -> serde_json::Value;
        Goals::get: for<'s> fn(&'s Goals, &str) -> Result<&'s Goal, waypost_core::Problem>;
        Preset::ALL: &'static [Preset];
        Preset::name: fn(Preset) -> &'static str;
        Priority::nearest: fn(i64) -> Priority;
        Program::name: fn(&Program) -> String;
        Settings::new: fn(AgentSettings) -> Settings;
        Settings::read: fn(&Utf8Path) -> Result<Option<Settings>, waypost_core::Problem>;
        Settings::schema: fn() -> serde_json::Value;
        Settings::detect: fn(&Utf8Path, AgentSettings) -> Settings;
    }

    fn _goal_new(a: GoalId, b: impl Into<String>) -> Goal {
        Goal::new(a, b)
    }

    fn _goals_iter(a: &Goals) -> impl Iterator<Item = &Goal> {
        Goals::iter(a)
    }
}

mod forge {
    use std::fmt::Debug;
    use std::fmt::Display;

    use serde::Serialize;
    use serde::de::DeserializeOwned;
    use waypost_foreman::forge::{Forge, ForgeError, Landing, Merged, Proposal, PullRequest};

    use crate::any;

    implements! {
        dyn Forge: Forge, Send, Sync;
        ForgeError: Clone, Debug, Display, Eq, From<waypost_foreman::Error>, PartialEq, Send, Sync,
            std::error::Error;
        Landing<'static>: Clone, Copy, Debug, Send, Sync;
        Merged: Clone, Debug, Eq, PartialEq, Send, Sync;
        Proposal<'static>: Clone, Copy, Debug, Send, Sync;
        PullRequest: Clone, Debug, DeserializeOwned, Eq, PartialEq, Send, Serialize, Sync;
    }

    fields! {
        Landing<'static> { head: &'static waypost_git::Oid, onto: &'static waypost_git::Oid,
            commit: &'static waypost_git::Oid, method: waypost_foreman::config::MergeMethod,
            message: &'static str };
        Proposal<'static> { branch: &'static str, base: &'static str,
            head: &'static waypost_git::Oid, title: &'static str, body: &'static str };
        PullRequest { number: u64, url: String };
    }

    variants! {
        Merged { As(waypost_git::Oid), BaseMoved, HeadMoved, Behind, Waiting(String) };
    }

    #[derive(Debug)]
    struct OwnForge;

    impl Forge for OwnForge {
        fn check(&self) -> Result<(), ForgeError> {
            any()
        }
        fn propose(&self, _: &Proposal<'_>) -> Result<PullRequest, ForgeError> {
            any()
        }
        fn review(
            &self,
            _: &PullRequest,
            _: &waypost_git::Oid,
            _: waypost_foreman::agent::ReviewVerdict,
            _: &str,
        ) -> Result<(), ForgeError> {
            any()
        }
        fn failed_checks(
            &self,
            _: &PullRequest,
            _: &waypost_git::Oid,
        ) -> Result<Vec<String>, ForgeError> {
            any()
        }
        fn merged_as(&self, _: &PullRequest) -> Result<Option<waypost_git::Oid>, ForgeError> {
            any()
        }
        fn merge(&self, _: &PullRequest, _: &Landing<'_>) -> Result<Merged, ForgeError> {
            any()
        }
    }

    fn _forge_error_new(a: impl Display) -> ForgeError {
        ForgeError::new(a)
    }

    fn _pull_request_new(a: u64, b: impl Into<String>) -> PullRequest {
        PullRequest::new(a, b)
    }
}

mod second_release {
    use std::fmt::Debug;

    use camino::Utf8Path;
    use serde::Serialize;
    use serde::de::DeserializeOwned;
    use waypost_foreman::config::{
        Goal, GoalId, Limits, OnDoubt, ProofSettings, SandboxSettings, Settings, VersionControl,
        WorkerSettings,
    };
    use waypost_foreman::forge::Merged;
    use waypost_foreman::{
        Assignment, Doubt, DoubtKind, FailingWork, Foreman, GoalStatus, Grade, ProveFinding,
        ProveOptions, Proved, ProvedCheck, Result, RunSummary, Standing, Strength, prove,
    };

    implements! {
        OnDoubt: Clone, Copy, Debug, Default, DeserializeOwned, Eq, schemars::JsonSchema,
            PartialEq, Send, Sync;
        ProofSettings: Clone, Debug, Default, DeserializeOwned, schemars::JsonSchema, PartialEq,
            Send, Sync;
        SandboxSettings: Clone, Debug, Default, DeserializeOwned, Eq, schemars::JsonSchema,
            PartialEq, Send, Serialize, Sync;
        Foreman: Clone;
        FailingWork: Clone, Debug, DeserializeOwned, Eq, PartialEq, Send, Serialize, Sync;
        ProveFinding: Clone, Debug, Send, Serialize, Sync;
        ProveOptions: Clone, Debug, Default, Send, Sync;
        Proved: Clone, Debug, Send, Serialize, Sync;
        ProvedCheck: Clone, Debug, Send, Serialize, Sync;
    }

    fields! {
        Goal { replaces: Vec<GoalId>, closes: Vec<String> };
        ProofSettings { probes: bool, require: waypost_verify::Grade, on_doubt: OnDoubt,
            mutation_seconds: Option<u64> };
        SandboxSettings { write: Vec<String>, read: Vec<String>, hide: Vec<String>,
            variables: Vec<String>, network: bool };
        Limits { merge_batch: std::num::NonZeroUsize, max_new_file_mib: u64 };
        Settings { fallback: Vec<waypost_agent::AgentSettings>,
            stronger: Option<waypost_agent::AgentSettings>,
            tester: Option<waypost_agent::AgentSettings>, held_out: Option<String>,
            sandbox: Option<SandboxSettings>, workers: Option<waypost_worker::WorkerSettings>,
            setup_inputs: Option<Vec<String>>, junit: Vec<String>, proof: ProofSettings,
            notify: Vec<String> };
        VersionControl { claim_seconds: std::num::NonZeroU16 };
        Assignment { purpose: Option<String> };
        FailingWork { id: String, detail: String };
        ProveFinding { kind: String, message: String, output: Option<String> };
        ProveOptions { revision: Option<String>, base: Option<String>, verify: Vec<String>,
            may_change_tests: bool, sandbox: bool };
        Proved { passed: bool, grade: waypost_verify::Grade, findings: Vec<ProveFinding>,
            doubts: Vec<waypost_verify::Doubt>, strength: Option<waypost_verify::Strength>,
            not_asked: Vec<String>, base: waypost_git::Oid, files_changed: Vec<String>,
            checks: Vec<ProvedCheck> };
        ProvedCheck { command: String, passed: bool, passed_before: bool, tests: u64,
            still_failing: Vec<String> };
        RunSummary { failing: Vec<FailingWork> };
        Standing { grade: Option<waypost_verify::Grade>, doubts: Vec<waypost_verify::Doubt>,
            advice: Option<String>, checks_by_tester: Option<Vec<String>> };
    }

    variants! {
        OnDoubt { Merge, Ask };
        Merged { RemovedFromQueue(Vec<String>) };
        GoalStatus { WritingTests };
    }

    typed! {
        Settings::has_implementer: fn(&Settings) -> bool;
        prove: fn(&Utf8Path, &ProveOptions, &waypost_process::Launcher, &dyn Fn(&str))
            -> Result<Proved>;
    }
}
