//! The checks of a project's owner and people.

use std::collections::{BTreeMap, BTreeSet};

use waypost_core::Level::{Error, Ok, Warn};

use super::checks::Checks;
use crate::context::{is_remote, resolve};
use crate::people::{ROLE_HELP, ROLES};
use crate::record::Record;
use crate::roster::Roster;
use crate::{Person, Role};

const LINK_HELP: &str = "link the person's file, as in [Ada Moss](../../people/ada-moss.md)";

pub(super) fn check(checks: &mut Checks<'_>, record: &Record<'_>, roster: &Roster<'_>) {
    match roster.owner() {
        Some(owner) => check_owner(checks, &owner, roster),
        None => checks
            .report(Warn, "projects:header:owner", "the project has no owner")
            .fix("set `owner: <slug>`")
            .at(None),
    }
    if roster.entries.is_empty() {
        checks
            .report(
                Warn,
                "projects:header:people",
                "the People section names nobody",
            )
            .fix("add a line `- <person> — owner`");
    }
    for person in &roster.entries {
        check_entry(checks, person);
    }
    check_operators_line(checks, roster);
    check_roles(checks, record, roster);
}

fn check_owner(checks: &mut Checks<'_>, owner: &Person, roster: &Roster<'_>) {
    const LINK: &str = "projects:header:owner-link";
    let (name, key, before) = (&owner.name, owner.key(), checks.found.len());
    match (&owner.link, &owner.slug) {
        (Some(link), _) if leads_somewhere(checks, link) => {}
        (Some(link), _) => checks
            .report(
                Error,
                LINK,
                format!("the owner's file {link} does not exist"),
            )
            .fix(LINK_HELP)
            .at(owner.line),
        _ if is_declared(checks, owner) => {}
        (None, None) => checks
            .report(
                Warn,
                LINK,
                format!("the owner {name} has no slug and no link"),
            )
            .fix("set `owner: <slug>`")
            .at(owner.line),
        (None, Some(slug)) if checks.workspace.host.is_person(slug) => {}
        (None, Some(slug)) => checks
            .report(
                Error,
                LINK,
                format!("the owner `{slug}` is not a known person"),
            )
            .fix(LINK_HELP)
            .at(owner.line),
    }
    let is_owner = |person: &Person| {
        person.key() == key
            && (person.link.is_none() || owner.link.is_none() || person.name == *name)
    };
    if !roster.entries.is_empty() && !roster.entries.iter().any(is_owner) {
        checks
            .report(
                Error,
                "projects:header:owner-not-in-people",
                format!("the owner {name} is not under People"),
            )
            .fix(format!("add a line `- {key} — owner`"))
            .at(owner.line);
    }
    let sound = checks.found[before..]
        .iter()
        .all(|finding| finding.level != Error);
    let mut owners = roster
        .entries
        .iter()
        .filter(|person| person.role == Some(Role::Owner));
    if let Some(second) = owners.nth(1) {
        checks
            .report(
                Error,
                "projects:header:two-owners",
                "People has more than one owner",
            )
            .fix("keep one, and make the others co-leads")
            .at(second.line);
    }
    if sound {
        checks.report(Ok, "projects:header:owner", format!("the owner is {name}"));
    }
}

fn check_entry(checks: &mut Checks<'_>, person: &Person) {
    const LINK: &str = "projects:header:person-link";
    let name = &person.name;
    if person.role.is_none() {
        checks
            .report(Warn, "projects:header:role", format!("{name} has no role"))
            .fix(format!("write `- <person> — <role>`; {ROLE_HELP}"))
            .at(person.line);
    }
    let (level, why) = match &person.link {
        Some(link) if !leads_somewhere(checks, link) => {
            (Error, format!("{name}'s file {link} does not exist"))
        }
        None if !is_declared(checks, person) => {
            (Warn, format!("{name} is not linked to a person file"))
        }
        _ => return,
    };
    checks
        .report(level, LINK, why)
        .fix(LINK_HELP)
        .at(person.line);
}

fn check_operators_line(checks: &mut Checks<'_>, roster: &Roster<'_>) {
    let names = |people: Vec<Person>| {
        people
            .into_iter()
            .map(|person| person.name)
            .collect::<BTreeSet<_>>()
    };
    if !roster.entries.is_empty()
        && roster.all_have_roles()
        && roster
            .labelled_operators()
            .is_some_and(|line| names(line) != names(roster.operators()))
    {
        checks
            .report(
                Error,
                "projects:header:operators-mismatch",
                "the **Operators:** line disagrees with the roles",
            )
            .fix("delete the line; the roles say who operates");
    }
}

fn check_roles(checks: &mut Checks<'_>, record: &Record<'_>, roster: &Roster<'_>) {
    let mut in_people = BTreeMap::new();
    in_people.extend(
        roster
            .entries
            .iter()
            .filter_map(|person| Some((person.key(), person.role?))),
    );
    let mut in_header = BTreeMap::new();
    in_header.extend(roster.in_header().map(|(role, slug)| (slug, role)));
    for (_, slug) in roster.in_header() {
        let Some(role) = in_header.remove(slug) else {
            continue;
        };
        let (level, check, there) = match in_people.get(slug) {
            Some(other) if *other == role => continue,
            Some(other) => (Error, "projects:header:role-mismatch", other.to_string()),
            None => (
                Warn,
                "projects:header:role-not-in-people",
                "no role".to_owned(),
            ),
        };
        checks
            .report(
                level,
                check,
                format!("the header has `{slug}` as {role}, and People gives them {there}"),
            )
            .fix(format!(
                "write `- {slug} — {role}` under People, or change the header"
            ))
            .at(record.line_of(ROLES[role as usize].1));
    }
}

fn is_declared(checks: &Checks<'_>, person: &Person) -> bool {
    let host = checks.workspace.host();
    host.is_declared_operator(&person.name)
        || person
            .slug
            .as_deref()
            .is_some_and(|slug| host.is_declared_operator(slug))
}

/// A web page is taken on trust, since nothing remote is ever fetched.
fn leads_somewhere(checks: &Checks<'_>, link: &str) -> bool {
    let link = link.trim_start_matches('<').trim_end_matches('>');
    is_remote(link) || resolve(&checks.folder.record_path(), link).is_some_and(|path| path.exists())
}
