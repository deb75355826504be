//! `waypost-kernel` as released.

mod phases {
    use std::fmt::Debug;
    use std::fmt::Display;

    use camino::Utf8Path;
    use camino::Utf8PathBuf;
    use serde::Serialize;
    use serde::de::DeserializeOwned;
    use waypost_kernel::phases::{
        Audit, Compiled, Executed, Gate, Handoff, InitOptions, Initialized, ListedRun, LogState,
        NextPhase, Preflight, Recon, Recovery, Resume, Run, RunStatus, Scope, Validation, claim,
    };

    implements! {
        Audit: Clone, Debug, Default, Display, Send, Serialize, Sync;
        Compiled: Clone, Debug, Display, Send, Serialize, Sync;
        Executed: Clone, Debug, Display, Send, Serialize, Sync;
        Gate: Clone, Debug, Default, Display, Send, Serialize, Sync;
        Handoff: Clone, Debug, Display, Send, Serialize, Sync;
        InitOptions: Clone, Debug, Default, Send, Sync;
        Initialized: Clone, Debug, Display, Send, Serialize, Sync;
        ListedRun: Clone, Debug, Display, Send, Serialize, Sync;
        LogState: Clone, Debug, Send, Serialize, Sync;
        NextPhase: Clone, Debug, Send, Serialize, Sync;
        Preflight: Clone, Debug, Display, Send, Serialize, Sync;
        Recon: Clone, Debug, Send, Serialize, Sync;
        Recovery: Clone, Copy, Debug, Display, Eq, PartialEq, Send, Serialize, Sync;
        Resume: Clone, Debug, Display, Send, Serialize, Sync;
        Run: Clone, Debug, Send, Sync;
        RunStatus: Clone, Copy, Debug, Default, DeserializeOwned, Display, Eq, PartialEq, Send,
            Serialize, Sync;
        Scope: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
        Validation: Clone, Debug, Default, Display, Send, Serialize, Sync;
    }

    fields! {
        Audit { passed: bool, phases: usize, trust_debt: waypost_kernel::proof::report::TrustDebt,
            contract_changed: Vec<String>, evidence: Vec<LogState>, gaps: Vec<String>,
            round: usize, handoff: bool };
        Compiled { manifest: Utf8PathBuf, phases: usize, commands: usize, warnings: Vec<String> };
        Executed { id: String, command: String, log: Utf8PathBuf,
            receipt: waypost_kernel::proof::Receipt, excerpt: Option<String> };
        Gate { passed: bool, phase: i64, contract_changed: Vec<String>, evidence: Vec<LogState>,
            scope: Option<Scope>, trust_debt: Option<waypost_kernel::proof::report::TrustDebt>,
            evidence_root: Utf8PathBuf, errors: Vec<String>, next: Option<Recovery> };
        Handoff { validation: Validation, goal: Option<String> };
        InitOptions { id: Option<String>, title: Option<String>, task: Option<String>,
            baseline: Option<String>, host: Option<String>, force: bool };
        Initialized { manifest: Utf8PathBuf, created: bool };
        ListedRun { path: Utf8PathBuf, status: Option<String>, next: Option<NextPhase> };
        LogState { phase: i64, id: String, command: String,
            inspection: waypost_kernel::proof::Inspection };
        NextPhase { id: i64, name: String, spec: Utf8PathBuf };
        Preflight { passed: bool, commands: Vec<Executed> };
        Recon { toolchains: Vec<waypost_kernel::toolchain::Toolchain>, risks: Vec<String>,
            context: String, repo_map: String };
        Validation { passed: bool, legacy: bool, run: String, phases: usize,
            trust_debt: waypost_kernel::proof::report::TrustDebt, errors: Vec<String> };
    }

    variants! {
        Recovery { Probe, Escalate, Handoff };
        Resume {  };
        RunStatus { Planning, ReadyToDispatch, InProgress, AuditPending, Complete, Blocked };
        Scope { Skipped };
    }

    open_variants! {
        Resume => Resume::Run { id: String, status: RunStatus, next: Option<NextPhase>,
            failures: Vec<waypost_kernel::proof::Event> };
        Resume => Resume::Legacy { status: String, phase: String };
        Resume => Resume::Folder { runs: Vec<ListedRun> };
        Scope => Scope::BaselineNotFound { baseline: String };
        Scope => Scope::Measured { changed: Vec<String>, outside: Vec<String> };
    }

    typed! {
        Recon::of: fn(&Utf8Path, &waypost_process::Launcher)
            -> Result<Recon, waypost_core::Problem>;
        Run::audit: fn(&Run, bool) -> Result<Audit, waypost_core::Problem>;
        Run::init: fn(&Run, &InitOptions) -> Result<Initialized, waypost_core::Problem>;
        Run::compile: fn(&Run, &InitOptions) -> Result<Compiled, waypost_core::Problem>;
        Run::preflight: fn(&Run) -> Result<Preflight, waypost_core::Problem>;
        Run::gate: fn(&Run, i64, bool) -> Result<Gate, waypost_core::Problem>;
        Run::handoff: fn(&Run) -> Result<Handoff, waypost_core::Problem>;
        Run::recon: fn(&Run) -> Result<[Utf8PathBuf; 2], waypost_core::Problem>;
        Run::write_report: fn(&Run) -> Result<Utf8PathBuf, waypost_core::Problem>;
        Run::resume: fn(&Run) -> Result<Resume, waypost_core::Problem>;
        Run::root: fn(&Run) -> &Utf8Path;
        Run::record: fn(&Run, &waypost_kernel::proof::Event) -> Result<(), waypost_core::Problem>;
        Run::validate: fn(&Run) -> Validation;
        claim: fn(&Utf8Path, &str, u64) -> Result<Utf8PathBuf, waypost_core::Problem>;
    }

    fn _run_exec(
        a: &Run,
        b: i64,
        c: &[String],
        d: impl FnMut(&Executed),
    ) -> Result<Vec<Executed>, waypost_core::Problem> {
        Run::exec(a, b, c, d)
    }

    fn _run_at(
        a: impl AsRef<Utf8Path>,
        b: &Utf8Path,
        c: waypost_process::Launcher,
        d: waypost_core::Clock,
    ) -> Run {
        Run::at(a, b, c, d)
    }
}

mod proof {
    use std::fmt::Debug;
    use std::fmt::Display;

    use camino::Utf8Path;
    use camino::Utf8PathBuf;
    use serde::Serialize;
    use serde::de::DeserializeOwned;
    use waypost_kernel::proof::{
        Check, CheckEnding, Event, EventLog, EvidenceFolder, EvidenceState, Inspection, Lack,
        Missing, PathSet, Receipt, excerpt, missing_deliverables, out_of_scope,
    };

    implements! {
        Check<'static>: Clone, Copy, Debug, Send, Sync;
        CheckEnding: Clone, Copy, Debug, Default, DeserializeOwned, Eq, PartialEq, Send, Serialize,
            Sync;
        Event: Clone, Debug, Default, Display, PartialEq, Send, Serialize, Sync;
        EventLog: Clone, Debug, Send, Sync;
        EvidenceFolder: Clone, Debug, Send, Sync;
        EvidenceState: Clone, Copy, Debug, Default, DeserializeOwned, Display, Eq, PartialEq, Send,
            Serialize, Sync;
        Inspection: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
        Lack: Clone, Copy, Debug, Display, Eq, PartialEq, Send, Serialize, Sync;
        Missing: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
        PathSet: Clone, Debug, Default, Send, Sync;
        Receipt: Clone, Debug, DeserializeOwned, Eq, PartialEq, Send, Serialize, Sync;
    }

    fields! {
        Event { ts: String, kind: String, phase: Option<i64>, status: Option<String>,
            message: Option<String>, data: serde_json::Map<String, serde_json::Value> };
        Inspection { state: EvidenceState, exit: Option<i32>, failure: Option<String>,
            receipt: Option<Receipt> };
        Missing { entry: String, reason: Lack };
        Receipt { argv: Vec<String>, exit: i32, ending: CheckEnding, duration_ms: u64,
            log_sha256: String, tree: String };
    }

    variants! {
        CheckEnding { Exited, TimedOut, NotStarted, Cancelled };
        EvidenceState { Verified, Stale, SelfReported, Absent };
        Lack { NotFound, Empty, StillThere, NotInTree };
    }

    typed! {
        Check::new: fn(&'static str, &'static str, &'static Utf8Path, &'static str)
            -> Check<'static>;
        Event::MALFORMED: &'static str;
        Event::summary: fn(&Event) -> String;
        EventLog::in_folder: fn(&Utf8Path) -> EventLog;
        EventLog::append: fn(&EventLog, &Event) -> Result<(), waypost_core::file::FileError>;
        EventLog::last: fn(&EventLog, usize) -> Result<Vec<Event>, waypost_core::file::FileError>;
        EventLog::count: fn(&EventLog) -> Result<usize, waypost_core::file::FileError>;
        EvidenceFolder::log_path: fn(&EvidenceFolder, &str) -> Utf8PathBuf;
        EvidenceFolder::run: fn(&EvidenceFolder, &waypost_process::Launcher, Check<'_>)
            -> Result<Receipt, waypost_core::file::FileError>;
        EvidenceFolder::inspect: fn(&EvidenceFolder, &str, &str, &str) -> Inspection;
        EvidenceFolder::excerpt: fn(&EvidenceFolder, &str) -> String;
        Inspection::is_proof: fn(&Inspection) -> bool;
        PathSet::contains: fn(&PathSet, &str) -> bool;
        Receipt::passed: fn(&Receipt) -> bool;
        Receipt::duration: fn(&Receipt) -> std::time::Duration;
        Receipt::outcome: fn(&Receipt) -> String;
        excerpt: fn(&str) -> String;
    }

    fn _check_timeout(
        a: Check<'static>,
        b: impl Into<Option<std::time::Duration>>,
    ) -> Check<'static> {
        Check::timeout(a, b)
    }

    fn _event_new(a: waypost_core::Timestamp, b: impl Into<String>) -> Event {
        Event::new(a, b)
    }

    fn _event_with_status(a: Event, b: impl Into<String>) -> Event {
        Event::with_status(a, b)
    }

    fn _event_with_message(a: Event, b: impl Into<String>) -> Event {
        Event::with_message(a, b)
    }

    fn _event_with(a: Event, b: &str, c: impl Into<serde_json::Value>) -> Event {
        Event::with(a, b, c)
    }

    fn _evidence_folder_in_folder(a: impl Into<Utf8PathBuf>) -> EvidenceFolder {
        EvidenceFolder::in_folder(a)
    }

    fn _evidence_folder_run_watched(
        a: &EvidenceFolder,
        b: &waypost_process::Launcher,
        c: Check<'_>,
        d: impl FnMut(&[u8]),
    ) -> Result<Receipt, waypost_core::file::FileError> {
        EvidenceFolder::run_watched(a, b, c, d)
    }

    fn _path_set_new(a: impl IntoIterator<Item = impl AsRef<str>>) -> PathSet {
        PathSet::new(a)
    }

    fn _missing_deliverables(a: &Utf8Path, b: &[impl AsRef<str>]) -> Vec<Missing> {
        missing_deliverables(a, b)
    }

    fn _out_of_scope(
        a: impl IntoIterator<Item = impl AsRef<str>>,
        b: &[impl AsRef<str>],
    ) -> Vec<String> {
        out_of_scope(a, b)
    }
}

mod proof_report {
    use std::fmt::Debug;
    use std::fmt::Display;

    use serde::Serialize;
    use waypost_kernel::proof::report::{
        Action, Attempt, CheckResult, Criterion, CriterionClass, Item, ItemStatus, Note, Report,
        Review, ReviewKind, RunVerdict, Span, Tone, TrustDebt,
    };

    implements! {
        Action: Clone, Debug, Default, Send, Sync;
        Attempt: Clone, Debug, Default, Send, Sync;
        CheckResult: Clone, Debug, Default, Send, Sync;
        Criterion: Clone, Debug, Default, Send, Sync;
        CriterionClass: Clone, Copy, Debug, Default, Eq, PartialEq, Send, Sync;
        Item: Clone, Debug, Default, Send, Sync;
        ItemStatus: Clone, Copy, Debug, Default, Eq, PartialEq, Send, Sync;
        Note: Clone, Debug, Default, Send, Sync;
        Report: Clone, Debug, Default, Send, Sync;
        Review: Clone, Debug, Default, Send, Sync;
        ReviewKind: Clone, Copy, Debug, Default, Eq, PartialEq, Send, Sync;
        RunVerdict: Clone, Copy, Debug, Default, Eq, PartialEq, Send, Sync;
        Span: Clone, Debug, Send, Sync;
        Tone: Clone, Copy, Debug, Default, Eq, PartialEq, Send, Sync;
        TrustDebt: Clone, Copy, Debug, Default, Display, Eq, PartialEq, Send, Serialize, Sync;
    }

    fields! {
        Action { who: String, what: String, command: Option<String> };
        Attempt { passed: bool, outcome: String, caught: Vec<String> };
        CheckResult { command: String, state: waypost_kernel::proof::EvidenceState,
            exit: Option<i32>, failure: Option<String>, duration: Option<std::time::Duration>,
            excerpt: String, flaky: bool, passed_before_work: bool };
        Criterion { text: String, class: CriterionClass };
        Item { id: String, title: String, status: ItemStatus, reason: Option<String>,
            person: Option<String>, criteria: Vec<Criterion>, checks: Vec<CheckResult>,
            attempts: Vec<Attempt>, files_changed: Vec<String>, changed_tests: Vec<String>,
            by_products: Vec<String>, review: Option<Review>, pull_request: Option<String>,
            merge_commit: Option<String>, cost_usd: Option<f64>, spans: Vec<Span>,
            facts: Vec<(String, String)> };
        Note { tone: Tone, text: String, details: Vec<String>, verbatim: Option<String> };
        Report { title: String, task: Option<String>, verdict: RunVerdict, summary: Option<String>,
            next: Vec<Action>, notes: Vec<Note>, item_noun: String, items: Vec<Item>,
            facts: Vec<(String, String)>, events: Vec<waypost_kernel::proof::Event>,
            event_count: usize, written: Option<waypost_core::Timestamp> };
        Review { kind: ReviewKind, approved: bool, text: String };
        Span { activity: String, start: waypost_core::Timestamp, end: waypost_core::Timestamp };
        TrustDebt { trust_prior: usize, total: usize, percent: usize };
    }

    variants! {
        CriterionClass { Mechanical, Human, TrustPrior };
        ItemStatus { Pending, InProgress, Passed, Blocked, Failed };
        ReviewKind { Mechanical, Agent, Human };
        RunVerdict { Done, Unfinished, Waiting, Failed };
        Tone { Plain, Good, Warning, Bad };
    }

    typed! {
        Report::EVENTS_SHOWN: usize;
        Report::to_html: fn(&Report) -> String;
    }

    fn _action_new(a: impl Into<String>, b: impl Into<String>) -> Action {
        Action::new(a, b)
    }

    fn _action_with_command(a: Action, b: impl Into<String>) -> Action {
        Action::with_command(a, b)
    }

    fn _attempt_new(a: bool, b: impl Into<String>) -> Attempt {
        Attempt::new(a, b)
    }

    fn _check_result_new(
        a: impl Into<String>,
        b: &waypost_kernel::proof::Inspection,
        c: String,
    ) -> CheckResult {
        CheckResult::new(a, b, c)
    }

    fn _criterion_new(a: impl Into<String>, b: CriterionClass) -> Criterion {
        Criterion::new(a, b)
    }

    fn _item_new(a: impl Into<String>, b: impl Into<String>, c: ItemStatus) -> Item {
        Item::new(a, b, c)
    }

    fn _note_new(a: Tone, b: impl Into<String>) -> Note {
        Note::new(a, b)
    }

    fn _report_new(a: impl Into<String>, b: impl Into<String>, c: RunVerdict) -> Report {
        Report::new(a, b, c)
    }

    fn _review_new(a: ReviewKind, b: bool, c: impl Into<String>) -> Review {
        Review::new(a, b, c)
    }

    fn _span_new(
        a: impl Into<String>,
        b: waypost_core::Timestamp,
        c: waypost_core::Timestamp,
    ) -> Span {
        Span::new(a, b, c)
    }
}

mod toolchain {
    use std::fmt::Debug;

    use camino::Utf8Path;
    use serde::Serialize;
    use waypost_kernel::toolchain::{Toolchain, detect};

    implements! {
        Toolchain: Clone, Debug, Default, Eq, PartialEq, Send, Serialize, Sync;
    }

    fields! {
        Toolchain { name: &'static str, package_manager: &'static str, setup: Vec<String>,
            build: Option<String>, test: Option<String>, lint: Option<String> };
    }

    typed! {
        detect: fn(&Utf8Path) -> Vec<Toolchain>;
    }
}

mod second_release {
    use std::fmt::{Debug, Display};

    use camino::Utf8PathBuf;
    use serde::Serialize;
    use waypost_kernel::phases::{
        Audit, LogState, PhaseVerdict, Recovery, Run, Scope, TestChanges,
    };

    implements! {
        TestChanges: Clone, Debug, Default, Send, Serialize, Sync;
        PhaseVerdict: Clone, Debug, Default, Display, Send, Serialize, Sync;
    }

    fields! {
        Audit { warnings: Vec<String>, tests: Option<TestChanges> };
        TestChanges { changed: Vec<String>, allowed: bool, weakened: Vec<String>,
            not_compared: Vec<String> };
        PhaseVerdict { passed: bool, phase: i64, contract_changed: Vec<String>,
            evidence: Vec<LogState>, scope: Option<Scope>, tests: Option<TestChanges>,
            trust_debt: Option<waypost_report::TrustDebt>, evidence_root: Utf8PathBuf,
            errors: Vec<String>, warnings: Vec<String>, next: Option<Recovery> };
    }

    typed! {
        Run::check_phase: fn(&Run, i64, bool) -> Result<PhaseVerdict, waypost_core::Problem>;
    }
}
