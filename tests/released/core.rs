//! `waypost-core` as released.

use std::fmt::Debug;
use std::fmt::Display;
use std::hash::Hash;
use std::str::FromStr;

use camino::Utf8Path;
use camino::Utf8PathBuf;
use miette::Diagnostic;
use serde::Serialize;
use serde::de::DeserializeOwned;
use waypost_core::{
    Cancel, Clock, Date, Level, Minutes, NotADate, NotADuration, Problem, Timestamp,
};

implements! {
    Cancel: Clone, Debug, Default, From<std::sync::Arc<std::sync::atomic::AtomicBool>>, Send,
        Sync;
    Clock: Clone, Copy, Debug, Send, Sync;
    String: From<Date>;
    time::Date: From<Date>;
    Date: Clone, Copy, Debug, DeserializeOwned, Display, Eq, From<time::Date>,
        FromStr<Err = NotADate>, Hash, Ord, PartialEq, PartialOrd, Send, Serialize, Sync,
        TryFrom<String, Error = NotADate>;
    Level: Clone, Copy, Debug, DeserializeOwned, Display, Eq, Hash, Ord, PartialEq, PartialOrd,
        Send, Serialize, Sync;
    String: From<Minutes>;
    Minutes: Clone, Copy, Debug, Default, DeserializeOwned, Display, Eq,
        FromStr<Err = NotADuration>, Hash, Ord, PartialEq, PartialOrd, Send, Serialize, Sync,
        TryFrom<String, Error = NotADuration>;
    NotADate: Clone, Debug, Display, Eq, PartialEq, Send, Sync, std::error::Error;
    NotADuration: Clone, Debug, Display, Eq, PartialEq, Send, Sync, std::error::Error;
    Problem: Clone, Debug, Diagnostic, Display, Eq, From<waypost_core::file::FileError>,
        PartialEq, Send, Sync, std::error::Error;
    Timestamp: Clone, Copy, Debug, DeserializeOwned, Display, Eq, Hash, Ord, PartialEq,
        PartialOrd, Send, Serialize, Sync;
}

variants! {
    Level { Ok, Warn, Error } and no more;
}

typed! {
    Cancel::request: fn(&Cancel);
    Cancel::is_requested: fn(&Cancel) -> bool;
    Cancel::sleep: fn(&Cancel, std::time::Duration);
    Clock::system: fn() -> Clock;
    Clock::fixed: fn(Timestamp) -> Clock;
    Clock::on: fn(Clock, Date) -> Clock;
    Clock::now: fn(&Clock) -> Timestamp;
    Clock::at_local: fn(&Clock, Timestamp) -> Timestamp;
    Clock::today: fn(&Clock) -> Date;
    Date::MIN: Date;
    Date::MAX: Date;
    Date::from_epoch_day: fn(i64) -> Date;
    Date::epoch_day: fn(Date) -> i64;
    Date::plus_days: fn(Date, i64) -> Date;
    Date::days_since: fn(Date, Date) -> i64;
    Date::is_shaped: fn(&str) -> bool;
    Date::leading: fn(&str) -> Option<Date>;
    Minutes::covering: fn(std::time::Duration) -> Minutes;
    Minutes::leading: fn(&str) -> Option<(Minutes, &str)>;
    Problem::at_line: fn(Problem, &str, usize) -> Problem;
    Problem::message: fn(&Problem) -> &str;
    Problem::advice: fn(&Problem) -> Option<&str>;
    Problem::path: fn(&Problem) -> Option<&Utf8Path>;
    Problem::line: fn(&Problem) -> Option<usize>;
    Timestamp::parse: fn(&str) -> Option<Timestamp>;
    Timestamp::since: fn(Timestamp, Timestamp) -> std::time::Duration;
}

const fn _minutes_new(a: u32) -> Minutes {
    Minutes::new(a)
}

const fn _minutes_get(a: Minutes) -> u32 {
    Minutes::get(a)
}

fn _problem_new(a: impl Display) -> Problem {
    Problem::new(a)
}

fn _problem_with_advice(a: Problem, b: impl Display) -> Problem {
    Problem::with_advice(a, b)
}

fn _problem_in_file(a: Problem, b: impl Into<Utf8PathBuf>) -> Problem {
    Problem::in_file(a, b)
}

const fn _timestamp_from_unix_millis(a: i64) -> Timestamp {
    Timestamp::from_unix_millis(a)
}

const fn _timestamp_unix_millis(a: Timestamp) -> i64 {
    Timestamp::unix_millis(a)
}

mod file {
    use std::fmt::Debug;
    use std::fmt::Display;

    use camino::Utf8Path;
    use camino::Utf8PathBuf;
    use miette::Diagnostic;
    use waypost_core::file::{
        EditLock, FileError, absolute, lock_for_edit, optional, read, read_decoded, remove, replace,
    };

    implements! {
        EditLock: Debug, Send, Sync;
        std::io::Error: From<FileError>;
        waypost_core::Problem: From<FileError>;
        FileError: Debug, Diagnostic, Display, Send, Sync, std::error::Error;
    }

    typed! {
        FileError::path: fn(&FileError) -> &Utf8Path;
        lock_for_edit: fn(&Utf8Path) -> Result<EditLock, FileError>;
        read: fn(&Utf8Path) -> Result<String, FileError>;
        read_decoded: fn(&Utf8Path) -> Result<String, FileError>;
        remove: fn(&Utf8Path) -> Result<(), FileError>;
    }

    fn _file_error_io(a: impl Into<Utf8PathBuf>, b: std::io::Error) -> FileError {
        FileError::io(a, b)
    }

    fn _absolute(a: &Utf8Path, b: impl AsRef<Utf8Path>) -> Utf8PathBuf {
        absolute(a, b)
    }

    fn _optional<T>(a: Result<T, FileError>) -> Result<Option<T>, FileError> {
        optional(a)
    }

    fn _replace(a: &Utf8Path, b: impl AsRef<[u8]>) -> Result<(), FileError> {
        replace(a, b)
    }
}

mod limits {

    use waypost_core::limits::{
        AGENT_EVENT_BYTES, AGENT_LOG_BYTES, AGENT_TEXT_BYTES, EVENT_BYTES, EXPORT_REFUSALS,
        FILE_BYTES, FORECAST_RUNS, FORGE_REPLY_BYTES, GOAL_ID_BYTES, HEADER_DEPTH, HEADER_KEYS,
        IMPORT_LINKS, LOG_BYTES, PARSED_BYTES, PLAN_PIECES, PLAN_SCENARIOS, PLAN_STEPS,
        PROJECT_DEPTH, RUN_PHASES, STEP_ID_BYTES, TOOL_REPLY_BYTES,
    };

    typed! {
        AGENT_EVENT_BYTES: usize;
        AGENT_LOG_BYTES: usize;
        AGENT_TEXT_BYTES: usize;
        EVENT_BYTES: usize;
        EXPORT_REFUSALS: usize;
        FILE_BYTES: u64;
        FORECAST_RUNS: u32;
        FORGE_REPLY_BYTES: u64;
        GOAL_ID_BYTES: usize;
        HEADER_DEPTH: usize;
        HEADER_KEYS: usize;
        IMPORT_LINKS: usize;
        LOG_BYTES: usize;
        PARSED_BYTES: usize;
        PLAN_PIECES: usize;
        PLAN_SCENARIOS: usize;
        PLAN_STEPS: usize;
        PROJECT_DEPTH: usize;
        RUN_PHASES: usize;
        STEP_ID_BYTES: usize;
        TOOL_REPLY_BYTES: usize;
    }
}

mod text {

    use waypost_core::text::{
        counted, name_key, nearest, one_line, printable, quoted, sha256, sha256_of, slug,
    };

    typed! {
        counted: fn(usize, &str) -> String;
        name_key: fn(&str) -> String;
        one_line: fn(&str, usize) -> String;
        printable: fn(&str) -> std::borrow::Cow<'_, str>;
        quoted: fn(&str) -> String;
        slug: fn(&str) -> String;
    }

    fn _nearest<'a>(a: &str, b: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        nearest(a, b)
    }

    fn _sha256(a: impl AsRef<[u8]>) -> String {
        sha256(a)
    }

    fn _sha256_of(a: impl std::io::Read) -> std::io::Result<String> {
        sha256_of(a)
    }
}

mod second_release {
    use waypost_core::limits::{
        NAMED_TESTS, SYNTAX_DEPTH, WORKER_MESSAGE_BYTES, WORKER_PACK_BYTES,
    };

    typed! {
        NAMED_TESTS: usize;
        SYNTAX_DEPTH: usize;
        WORKER_MESSAGE_BYTES: u64;
        WORKER_PACK_BYTES: u64;
    }
}
