//! The keys of the two records.

use camino::Utf8Path;
use waypost_codec::{Key, Kind, Type};

use crate::folder::{DONE, RECORD_NAMES, ROOT_NAMES, STATE_NAME};

pub(crate) const STATUSES: [&str; 4] = ["active", "done", "parked", "paused"];
pub(crate) const KEEPS: [&str; 3] = ["keep", "home", "share"];

/// A record's own keys, then those that both records have.
macro_rules! with_context {
    ($($own:expr,)*) => {
        &[
            $($own,)*
            Key::new("context_version", Type::Word(&["1"])).version_up_to(1),
            line("id"),
            line("summary"),
            line("read_when"),
            line("audience"),
            line("next_actor"),
            line("dependency"),
            Key::new("as_of", Type::Date),
            Key::new("keep", Type::Word(&KEEPS)),
            Key::new("evidence", Type::Json),
            Key::new("relations", Type::Json),
            line("standard"),
            line("cadence").labelled("Cadence"),
        ]
    };
}

const fn line(name: &'static str) -> Key {
    Key::new(name, Type::Line)
}

/// The kind of `PROJECT.md`.
pub const PROJECT: Kind = Kind::new(
    "project",
    with_context![
        Key::new("kind", Type::Word(&["finite", "ongoing"])).labelled("Kind"),
        Key::new("status", Type::Word(&STATUSES))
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
        Key::new("repo", Type::Path).labelled("Repo"),
        Key::new("shared_repo", Type::Path).labelled("Shared repo"),
        Key::new("paths", Type::List).labelled("Paths"),
        Key::new("clock", Type::List).labelled("Clock"),
        Key::new("deadline", Type::Date).labelled("Deadline"),
        Key::new("owner", Type::Person).labelled("Owner"),
        Key::new("co_leads", Type::People),
        Key::new("operators", Type::People),
        Key::new("contributors", Type::People),
        Key::new("visible", Type::People),
        Key::new("subjects", Type::People),
        Key::new("parent", Type::Folder),
    ],
);

/// The kind of `STATE.md`.
pub const STATE: Kind = Kind::new(
    "state",
    with_context![
        line("phase").labelled("Phase"),
        line("booked").labelled("Booked"),
        Key::new("last_worked", Type::Date)
            .labelled("Last worked")
            .machine_kept(),
        Key::new("snooze_until", Type::Date)
            .labelled("Snooze until")
            .machine_kept(),
        Key::new("last_run", Type::DateOrNever)
            .labelled("Last run")
            .machine_kept(),
    ],
);

/// The kind of the file at `path`, if it is a record of a project in a root of the usual name.
pub fn kind_of(path: &Utf8Path) -> Option<&'static Kind> {
    let mut names = path.as_str().rsplit(['/', '\\']);
    let (file, _slug, above) = (names.next()?, names.next()?, names.next()?);
    let root = if above == DONE { names.next()? } else { above };
    match file {
        _ if !ROOT_NAMES.contains(&root) => None,
        STATE_NAME => Some(&STATE),
        _ => RECORD_NAMES.contains(&file).then_some(&PROJECT),
    }
}
