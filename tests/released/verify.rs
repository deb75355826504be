//! `waypost-verify` as released.

use std::fmt::{Debug, Display};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;
use waypost_verify::toolchain::{Toolchain, detect};
use waypost_verify::{
    Check, CheckEnding, Doubt, DoubtKind, EvidenceFolder, EvidenceState, Grade, Inspection, Lack,
    Missing, PathSet, Receipt, Strength, excerpt, missing_deliverables, out_of_scope,
};

implements! {
    Toolchain: Clone, Debug, Default, Eq, PartialEq, Send, Serialize, Sync;
    Lack: Clone, Copy, Debug, DeserializeOwned, Display, Eq, PartialEq, Send, Serialize, Sync;
    Missing: Clone, Debug, DeserializeOwned, Eq, PartialEq, Send, Serialize, Sync;
    PathSet: Clone, Debug, Default, Send, Sync;
    Check<'static>: Clone, Copy, Debug, Send, Sync;
    CheckEnding: Clone, Copy, Debug, Default, DeserializeOwned, Eq, PartialEq, Send,
        Serialize, Sync;
    EvidenceFolder: Clone, Debug, Send, Sync;
    EvidenceState: Clone, Copy, Debug, Default, DeserializeOwned, Display, Eq, PartialEq,
        Send, Serialize, Sync;
    Inspection: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    Receipt: Clone, Debug, DeserializeOwned, Eq, PartialEq, Send, Serialize, Sync;
    Doubt: Clone, Debug, DeserializeOwned, Display, Eq, PartialEq, Send, Serialize, Sync;
    DoubtKind: Clone, Copy, Debug, DeserializeOwned, Eq, PartialEq, Send, Serialize, Sync;
    Grade: Clone, Copy, Debug, Default, DeserializeOwned, Display, Eq, Ord, PartialEq,
        PartialOrd, Send, Serialize, Sync;
    Strength: Clone, Copy, Debug, Default, DeserializeOwned, Display, Eq, PartialEq, Send,
        Serialize, Sync;
}

fields! {
    Toolchain { name: &'static str, package_manager: &'static str, setup: Vec<String>,
        build: Option<String>, test: Option<String>, lint: Option<String> };
    Missing { entry: String, reason: Lack };
    Inspection { state: EvidenceState, exit: Option<i32>, failure: Option<String>,
        receipt: Option<Receipt> };
    Receipt { argv: Vec<String>, exit: i32, ending: CheckEnding, duration_ms: u64,
        log_sha256: String, tree: String, sandbox: Option<String>, machine: Option<String> };
    Doubt { kind: DoubtKind, message: String, path: Option<String> };
    Strength { caught: u32, tried: u32, untried: u32 };
}

variants! {
    Lack { NotFound, Empty, StillThere, NotInTree };
    CheckEnding { Exited, TimedOut, NotStarted, Cancelled };
    EvidenceState { Verified, Stale, SelfReported, Absent };
    DoubtKind { SpecialCase, TestDetection, Suppression, Stub, NoAssertion, Untested,
        CiWorkflow, ChangedTests, FailsOnBase, Partial };
    Grade { Unchecked, SelfTested, Proven };
}

typed! {
    detect: fn(&Utf8Path) -> Vec<Toolchain>;
    PathSet::contains: fn(&PathSet, &str) -> bool;
    Check::new: fn(&'static str, &'static str, &'static Utf8Path, &'static str)
        -> Check<'static>;
    EvidenceFolder::log_path: fn(&EvidenceFolder, &str) -> Utf8PathBuf;
    EvidenceFolder::run: fn(&EvidenceFolder, &waypost_process::Launcher, Check<'_>)
        -> Result<Receipt, waypost_core::file::FileError>;
    EvidenceFolder::inspect: fn(&EvidenceFolder, &str, &str, &str) -> Inspection;
    EvidenceFolder::excerpt: fn(&EvidenceFolder, &str) -> String;
    Inspection::is_proof: fn(&Inspection) -> bool;
    Receipt::passed: fn(&Receipt) -> bool;
    Receipt::duration: fn(&Receipt) -> std::time::Duration;
    Receipt::outcome: fn(&Receipt) -> String;
    excerpt: fn(&str) -> String;
    Grade::meaning: fn(Grade) -> &'static str;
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

fn _check_timeout(a: Check<'static>, b: impl Into<Option<std::time::Duration>>) -> Check<'static> {
    Check::timeout(a, b)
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
