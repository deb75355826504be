//! `waypost-share` as released.

use std::fmt::Debug;
use std::fmt::Display;
use std::hash::Hash;
use std::str::FromStr;

use camino::Utf8PathBuf;
use serde::Serialize;
use waypost_share::{Bundle, Destination, Export, Record, Refusal, Rule};

implements! {
    Bundle: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    Destination: Clone, Copy, Debug, Eq, FromStr<Err = waypost_core::Problem>, PartialEq, Send,
        Sync;
    Export: Clone, Copy, Debug, Send, Sync;
    Record: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    waypost_core::Problem: From<Refusal>;
    Refusal: Clone, Debug, Display, Eq, PartialEq, Send, Serialize, Sync, std::error::Error;
    Rule: Clone, Copy, Debug, Display, Eq, Hash, PartialEq, Send, Serialize, Sync;
}

fields! {
    Bundle { records: Vec<Record> };
    Record { path: Utf8PathBuf, text: String };
    Refusal { rule: Rule, file: Utf8PathBuf, line: Option<usize>, why: String };
}

variants! {
    Destination { Home, Share };
    Rule { Unreadable, Permission, InvalidContext, Graph, RawHtml, DestinationSyntax, Protocol,
        External, OutsideBundle, Limit };
}

typed! {
    Export::to: fn(Destination) -> Export;
    Export::allowing_external: fn(Export, bool) -> Export;
    Export::check: fn(&Export, Vec<Record>) -> Result<Bundle, Vec<Refusal>>;
    Export::check_files: fn(&Export, &[Utf8PathBuf]) -> Result<Bundle, Vec<Refusal>>;
}

fn _record_new(a: impl Into<Utf8PathBuf>, b: impl Into<String>) -> Record {
    Record::new(a, b)
}
