//! The keys of the two records.

use camino::Utf8Path;
use waypost_codec::{DocumentKind, Key, KeyType};

use crate::folder::{DONE, RECORD_NAMES, ROOT_NAMES, STATE_NAME};

pub(crate) const STATUSES: [&str; 4] = ["active", "done", "parked", "paused"];
pub(crate) const KEEPS: [&str; 3] = ["keep", "home", "share"];

/// A record's own keys, then those that both records have.
macro_rules! with_context {
    ($($own:expr,)*) => {
        &[
            $($own,)*
            Key::new("context_version", KeyType::Word(&["1"])).version_up_to(1),
            line("id"),
            line("summary"),
            line("read_when"),
            line("audience"),
            line("next_actor"),
            line("dependency"),
            Key::new("as_of", KeyType::Date),
            Key::new("keep", KeyType::Word(&KEEPS)),
            Key::new("evidence", KeyType::Json),
            Key::new("relations", KeyType::Json),
            line("standard"),
            line("cadence").labelled("Cadence"),
        ]
    };
}

const fn line(name: &'static str) -> Key {
    Key::new(name, KeyType::Line)
}

/// The kind of `PROJECT.md`.
pub const PROJECT: DocumentKind = DocumentKind::new(
    "project",
    with_context![
        Key::new("kind", KeyType::Word(&["finite", "ongoing"])).labelled("Kind"),
        Key::new("status", KeyType::Word(&STATUSES))
            .labelled("Status")
            .noted_in("status_note"),
        line("status_note"),
        line("nickname"),
        line("goal").labelled("Goal"),
        line("deliverable").labelled("Deliverable"),
        line("practice").labelled("Practice"),
        line("method").labelled("Method"),
        line("handle").labelled("Handle"),
        line("source_of_truth").labelled("Source of truth"),
        line("off_switch").labelled("Off switch"),
        Key::new("repo", KeyType::Path).labelled("Repo"),
        Key::new("shared_repo", KeyType::Path).labelled("Shared repo"),
        Key::new("paths", KeyType::List).labelled("Paths"),
        Key::new("clock", KeyType::List).labelled("Clock"),
        Key::new("deadline", KeyType::Date).labelled("Deadline"),
        Key::new("owner", KeyType::Person).labelled("Owner"),
        Key::new("co_leads", KeyType::People),
        Key::new("operators", KeyType::People),
        Key::new("contributors", KeyType::People),
        Key::new("visible", KeyType::People),
        Key::new("subjects", KeyType::People),
        Key::new("parent", KeyType::Folder),
    ],
);

/// The kind of `STATE.md`.
pub const STATE: DocumentKind = DocumentKind::new(
    "state",
    with_context![
        line("phase").labelled("Phase"),
        line("booked").labelled("Booked"),
        Key::new("last_worked", KeyType::Date)
            .labelled("Last worked")
            .machine_kept(),
        Key::new("snooze_until", KeyType::Date)
            .labelled("Snooze until")
            .machine_kept(),
        Key::new("last_run", KeyType::DateOrNever)
            .labelled("Last run")
            .machine_kept(),
    ],
);

/// The kind of the file at `path`, if it is a record of a project in a root of the usual name.
pub fn kind_of(path: &Utf8Path) -> Option<&'static DocumentKind> {
    let mut names = path.as_str().rsplit(['/', '\\']);
    let (file, _slug, above) = (names.next()?, names.next()?, names.next()?);
    let root = if above == DONE { names.next()? } else { above };
    match file {
        _ if !ROOT_NAMES.contains(&root) => None,
        STATE_NAME => Some(&STATE),
        _ => RECORD_NAMES.contains(&file).then_some(&PROJECT),
    }
}
