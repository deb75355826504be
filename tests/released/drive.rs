//! `waypost-drive` as released.

use std::fmt::Debug;
use std::fmt::Display;

use camino::Utf8Path;
use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_drive::{Drive, DriveOptions, Driven, NextAction, Preview, StepResult};

implements! {
    Drive: Debug, Send, Sync;
    DriveOptions: Clone, Debug, Default, Send, Sync;
    Driven: Clone, Debug, Send, Serialize, Sync;
    NextAction: Clone, Debug, Display, Eq, PartialEq, Send, Serialize, Sync;
    Preview: Clone, Debug, Send, Serialize, Sync;
    StepResult: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
}

fields! {
    DriveOptions { jobs: Option<std::num::NonZeroUsize>, commit_records: bool };
    Driven { ending: waypost_foreman::RunEnding, stopped: Option<String>,
        steps: Vec<StepResult>, goals: Vec<waypost_foreman::Standing>,
        plan: Option<waypost_plan::PlanStatus>, next: Vec<NextAction>,
        records_commit: Option<waypost_git::Oid>, cost_usd: Option<f64>, report: Utf8PathBuf };
    NextAction { step: Option<String>, actor: String, what: String, command: Option<String> };
    Preview { notices: Vec<String>, steps: Vec<waypost_foreman::Standing>,
        next: Vec<NextAction> };
    StepResult { id: String, title: String, status: &'static str };
}

typed! {
    Drive::root_for: for<'a> fn(&'a Utf8Path, &'a Utf8Path) -> &'a Utf8Path;
    Drive::open: fn(&Utf8Path, &Utf8Path, Option<waypost_foreman::config::AgentSettings>,
        waypost_core::Clock, waypost_process::Launcher) -> waypost_foreman::Result<Drive>;
    Drive::into_foreman: fn(Drive) -> waypost_foreman::Foreman;
    Drive::preview: fn(&Drive) -> waypost_foreman::Result<Preview>;
    Drive::run: fn(&Drive, &DriveOptions, &mut dyn FnMut(waypost_foreman::News<'_>))
        -> waypost_foreman::Result<Driven>;
    Driven::sentence: fn(&Driven) -> String;
}

mod second_release {
    use waypost_drive::{Drive, DriveOptions, Driven, NextAction};

    implements! {
        Drive: Clone;
    }

    fields! {
        NextAction { show_command: Option<String> };
        DriveOptions { wait: bool, pull_request: bool };
        Driven { failing: Vec<waypost_foreman::FailingWork>, pull_request: Option<String> };
    }

    typed! {
        Drive::in_sandbox: fn(Drive) -> Drive;
        Drive::tests_first: fn(Drive) -> Drive;
        Drive::replanning: fn(Drive) -> waypost_foreman::Result<Drive>;
        Drive::on_branch: fn(Drive, &str) -> waypost_foreman::Result<Drive>;
    }
}
