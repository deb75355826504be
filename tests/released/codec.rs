//! `waypost-codec` as released.

use std::fmt::Debug;
use std::fmt::Display;

use camino::Utf8Path;
use serde::Serialize;
use waypost_codec::{
    BadValue, Body, DocumentKind, Entry, Facts, Header, Heading, Key, KeyType, Line, Patch, Policy,
    Section, Shape, Splice, Update, Value, is_slug,
};

implements! {
    BadValue: Clone, Debug, Display, Eq, PartialEq, Send, Serialize, Sync, std::error::Error;
    Body<'static>: Clone, Debug, Send, Sync;
    DocumentKind: Clone, Copy, Debug, Send, Sync;
    Entry<'static>: Clone, Debug, Eq, PartialEq, Send, Sync;
    Facts<'static>: Clone, Debug, Eq, PartialEq, Send, Serialize, Sync;
    Header<'static>: Clone, Debug, Send, Serialize, Sync;
    Heading<'static>: Clone, Debug, Eq, PartialEq, Send, Sync;
    Key: Clone, Copy, Debug, Send, Sync;
    KeyType: Clone, Copy, Debug, Eq, PartialEq, Send, Sync;
    Line<'static>: Clone, Debug, Eq, PartialEq, Send, Sync;
    Patch<'static>: Clone, Debug, Default, Eq, PartialEq, Send, Sync;
    dyn Policy: Policy;
    (): Policy;
    Section<'static>: Clone, Debug, Send, Sync;
    Shape: Clone, Copy, Debug, Eq, PartialEq, Send, Serialize, Sync;
    Splice<'static>: Clone, Debug, Send, Sync;
    Update<'static>: Clone, Copy, Debug;
    Value<'static>: Clone, Debug, Eq, From<&'static str>, From<String>,
        From<waypost_core::Date>, PartialEq, Send, Serialize, Sync;
}

fields! {
    BadValue { key: String, value: Value<'static>, why: String };
    Entry<'static> { key: &'static str, value: Value<'static>, line: usize,
        span: std::ops::Range<usize> };
    Heading<'static> { level: usize, text: &'static str, line: usize,
        span: std::ops::Range<usize> };
    Line<'static> { text: &'static str, number: usize, span: std::ops::Range<usize>,
        fenced: bool };
    Section<'static> { heading: Heading<'static>, span: std::ops::Range<usize> };
}

variants! {
    KeyType { Line, Word(&'static [&'static str]), Date, DateOrNever, Path, Folder, Person,
        People, List, Json, Map };
    Shape { Frontmatter, Labels, None };
    Value<'static> { Text(std::borrow::Cow<'static, str>),
        List(Vec<std::borrow::Cow<'static, str>>),
        Map(Vec<(std::borrow::Cow<'static, str>, Value<'static>)>) } and no more;
}

typed! {
    Body::of: fn(&'static str) -> Body<'static>;
    Body::span: fn(&Body<'static>) -> std::ops::Range<usize>;
    Body::source: fn(&Body<'static>) -> &'static str;
    Body::text: fn(&Body<'static>) -> std::borrow::Cow<'static, str>;
    Body::title: fn(&Body<'static>) -> Option<&'static str>;
    Body::section: fn(&Body<'static>, &str) -> Option<Section<'static>>;
    DocumentKind::name: fn(&DocumentKind) -> &'static str;
    DocumentKind::refusals: fn(&DocumentKind, &Header<'_>, &Patch<'_>, &dyn Fn(&str) -> bool)
        -> Vec<BadValue>;
    Facts::of: fn(&Header<'static>, &Body<'static>, &DocumentKind) -> Facts<'static>;
    Facts::get: for<'s> fn(&'s Facts<'static>, &str) -> Option<&'s Value<'static>>;
    Facts::text: for<'s> fn(&'s Facts<'static>, &str) -> Option<&'s str>;
    Facts::into_owned: fn(Facts<'static>) -> Facts<'static>;
    Facts::shape: fn(&Facts<'static>) -> Shape;
    Header::parse: fn(&'static str) -> Result<Header<'static>, waypost_core::Problem>;
    Header::parse_nested: fn(&'static str, &[&str])
        -> Result<Header<'static>, waypost_core::Problem>;
    Header::is_present: fn(&Header<'static>) -> bool;
    Header::entries: for<'s> fn(&'s Header<'static>) -> &'s [Entry<'static>];
    Header::into_entries: fn(Header<'static>) -> Vec<Entry<'static>>;
    Header::entry: for<'s> fn(&'s Header<'static>, &str) -> Option<&'s Entry<'static>>;
    Header::get: for<'s> fn(&'s Header<'static>, &str) -> Option<&'s Value<'static>>;
    Header::text: for<'s> fn(&'s Header<'static>, &str) -> Option<&'s str>;
    Header::body: fn(&Header<'static>) -> Body<'static>;
    Line::heading: fn(&Line<'static>) -> Option<Heading<'static>>;
    Line::label: fn(&Line<'static>) -> Option<(&'static str, &'static str)>;
    Line::text_span: fn(&Line<'static>) -> std::ops::Range<usize>;
    Patch::new: fn() -> Patch<'static>;
    Patch::remove: fn(Patch<'static>, &'static str) -> Patch<'static>;
    Patch::apply: fn(&Patch<'static>, &str) -> Result<String, waypost_core::Problem>;
    Patch::apply_nested: fn(&Patch<'static>, &str, &[&str])
        -> Result<String, waypost_core::Problem>;
    OwnPolicy::kind_of: for<'s> fn(&'s OwnPolicy, &Utf8Path) -> Option<&'s DocumentKind>;
    OwnPolicy::is_person: fn(&OwnPolicy, &str) -> bool;
    OwnPolicy::nesting: for<'s> fn(&'s OwnPolicy, Option<&DocumentKind>) -> Vec<&'s str>;
    OwnPolicy::validate: fn(&OwnPolicy, &DocumentKind, &Header<'_>, &Patch<'_>)
        -> Vec<BadValue>;
    OwnPolicy::before_write: fn(&OwnPolicy, &Utf8Path, &Header<'_>, Option<&DocumentKind>)
        -> Result<(), waypost_core::Problem>;
    Section::is_named: fn(&Section<'static>, &str) -> bool;
    Section::text: fn(&Section<'static>) -> std::borrow::Cow<'static, str>;
    Splice::new: fn(&'static str) -> Splice<'static>;
    Splice::replace: fn(&mut Splice<'static>, std::ops::Range<usize>, &str);
    Splice::insert: fn(&mut Splice<'static>, usize, &str);
    Splice::insert_lines: fn(&mut Splice<'static>, usize, &str);
    Splice::finish: fn(Splice<'static>) -> String;
    Update::new: fn(&'static Utf8Path, &'static dyn Policy) -> Update<'static>;
    Update::of_kind: fn(Update<'static>, &'static DocumentKind) -> Update<'static>;
    Update::checking_only_changes: fn(Update<'static>) -> Update<'static>;
    Update::write: fn(&Update<'static>, &Patch<'_>) -> Result<String, waypost_core::Problem>;
    Update::apply: fn(&Update<'static>, &str, &Patch<'_>)
        -> Result<String, waypost_core::Problem>;
    Value::as_text: for<'s> fn(&'s Value<'static>) -> Option<&'s str>;
    Value::items: for<'s> fn(&'s Value<'static>) -> &'s [std::borrow::Cow<'static, str>];
    Value::into_owned: fn(Value<'static>) -> Value<'static>;
    is_slug: fn(&str) -> bool;
}

#[derive(Debug)]
struct OwnPolicy;

impl Policy for OwnPolicy {}

fn _bad_value_new(a: &str, b: &Value<'_>, c: impl Into<String>) -> BadValue {
    BadValue::new(a, b, c)
}

fn _body_lines(a: &Body<'static>) -> impl Iterator<Item = Line<'static>> {
    Body::lines(a)
}

fn _body_preamble(a: &Body<'static>) -> impl Iterator<Item = Line<'static>> {
    Body::preamble(a)
}

fn _body_headings(a: &Body<'static>) -> impl Iterator<Item = Heading<'static>> {
    Body::headings(a)
}

fn _body_sections(a: &Body<'static>) -> impl Iterator<Item = Section<'static>> {
    Body::sections(a)
}

const fn _document_kind_new(a: &'static str, b: &'static [Key]) -> DocumentKind {
    DocumentKind::new(a, b)
}

const fn _document_kind_open(a: DocumentKind) -> DocumentKind {
    DocumentKind::open(a)
}

fn _facts_iter<'s>(a: &'s Facts<'static>) -> impl Iterator<Item = (&'s str, &'s Value<'static>)> {
    Facts::iter(a)
}

fn _header_comments(a: &Header<'static>) -> impl Iterator<Item = (usize, &'static str)> + use<> {
    Header::comments(a)
}

const fn _key_new(a: &'static str, b: KeyType) -> Key {
    Key::new(a, b)
}

const fn _key_labelled(a: Key, b: &'static str) -> Key {
    Key::labelled(a, b)
}

const fn _key_noted_in(a: Key, b: &'static str) -> Key {
    Key::noted_in(a, b)
}

const fn _key_machine_kept(a: Key) -> Key {
    Key::machine_kept(a)
}

const fn _key_version_up_to(a: Key, b: u32) -> Key {
    Key::version_up_to(a, b)
}

fn _patch_set(a: Patch<'static>, b: &'static str, c: impl Into<Value<'static>>) -> Patch<'static> {
    Patch::set(a, b, c)
}

fn _patch_set_some(
    a: Patch<'static>,
    b: &'static str,
    c: Option<impl Into<Value<'static>>>,
) -> Patch<'static> {
    Patch::set_some(a, b, c)
}

fn _patch_sets<'s>(
    a: &'s Patch<'static>,
) -> impl Iterator<Item = (&'static str, &'s Value<'static>)> {
    Patch::sets(a)
}

fn _value_list(
    a: impl IntoIterator<Item = impl Into<std::borrow::Cow<'static, str>>>,
) -> Value<'static> {
    Value::list(a)
}
