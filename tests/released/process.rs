//! `waypost-process` as released.

use std::fmt::Debug;
use std::fmt::Display;

use camino::Utf8Path;
use camino::Utf8PathBuf;
use waypost_process::{Captured, Ending, Job, Launcher, RunError, Stream, Tag, is_running_in};

implements! {
    Captured: Clone, Debug, Send, Sync;
    Ending: Clone, Copy, Debug, Display, Eq, PartialEq, Send, Sync;
    Job: Clone, Debug, Send, Sync;
    Launcher: Clone, Debug, Send, Sync;
    RunError: Debug, Display, Send, Sync, std::error::Error;
    Stream: Clone, Copy, Debug, Eq, PartialEq, Send, Sync;
    Tag: Clone, Debug, Eq, PartialEq, Send, Sync;
}

fields! {
    Captured { ending: Ending, stdout: Vec<u8>, stderr: Vec<u8> };
}

variants! {
    Ending { Exited(i32), TimedOut, Silent, Cancelled };
    RunError { Start { program: String, source: std::io::Error }, Output { program: String,
        source: std::io::Error } };
    Stream { Out, Err } and no more;
}

typed! {
    Ending::is_success: fn(Ending) -> bool;
    Job::merge_output: fn(Job) -> Job;
    Job::argv: fn(&Job) -> &[String];
    Launcher::uncancellable: fn(Launcher) -> Launcher;
    Launcher::var: for<'s> fn(&'s Launcher, &str) -> Option<&'s str>;
    Launcher::cancel: fn(&Launcher) -> &waypost_core::Cancel;
    Launcher::find: fn(&Launcher, &str, &Utf8Path) -> Option<std::path::PathBuf>;
    Launcher::capture: fn(&Launcher, &Job) -> Result<Captured, RunError>;
    Tag::new: fn(&str) -> Tag;
    Tag::part: fn(&Tag, &str) -> Tag;
    Tag::put_on: fn(&Tag, Launcher) -> Launcher;
    Tag::of: fn(&Launcher) -> Option<Tag>;
    Tag::is_on: fn(&Tag, &Launcher) -> bool;
    Tag::wait_for_all: fn(&Tag, std::time::Duration) -> bool;
    Tag::end_all: fn(&Tag);
    is_running_in: fn(&str, &Utf8Path) -> bool;
}

fn _job_new(a: impl IntoIterator<Item = impl Into<String>>, b: impl Into<Utf8PathBuf>) -> Job {
    Job::new(a, b)
}

fn _job_shell(a: &str, b: impl Into<Utf8PathBuf>) -> Job {
    Job::shell(a, b)
}

fn _job_input(a: Job, b: impl Into<Vec<u8>>) -> Job {
    Job::input(a, b)
}

fn _job_timeout(a: Job, b: impl Into<Option<std::time::Duration>>) -> Job {
    Job::timeout(a, b)
}

fn _job_idle_timeout(a: Job, b: impl Into<Option<std::time::Duration>>) -> Job {
    Job::idle_timeout(a, b)
}

fn _launcher_new(
    a: impl IntoIterator<Item = (std::ffi::OsString, std::ffi::OsString)>,
    b: waypost_core::Cancel,
) -> Launcher {
    Launcher::new(a, b)
}

fn _launcher_with_var(a: Launcher, b: &str, c: impl AsRef<std::ffi::OsStr>) -> Launcher {
    Launcher::with_var(a, b, c)
}

fn _launcher_without_vars(
    a: Launcher,
    b: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>,
) -> Launcher {
    Launcher::without_vars(a, b)
}

fn _launcher_run(
    a: &Launcher,
    b: &Job,
    c: impl FnMut(Stream, &[u8]) -> std::io::Result<()>,
) -> Result<Ending, RunError> {
    Launcher::run(a, b, c)
}
