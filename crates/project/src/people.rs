//! People as records write them.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;
use waypost_codec::{Line, is_slug};
use waypost_core::Problem;
use waypost_core::text::name_key;

/// A person's part in a project, from most to least say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Role {
    /// Answers for it. There is exactly one.
    Owner,
    /// Leads it with the owner.
    CoLead,
    /// Works on it.
    Operator,
    /// Supplies something to it.
    Contributor,
    /// Is kept informed.
    Visible,
    /// Is who it is about.
    Subject,
}

/// Each role with its header key and its spellings, the usual one first.
pub(crate) const ROLES: [(Role, &str, &[&str]); 6] = [
    (Role::Owner, "owner", &["owner", "owns"]),
    (
        Role::CoLead,
        "co_leads",
        &["co-lead", "colead", "coleads", "co-leads", "co lead"],
    ),
    (Role::Operator, "operators", &["operator", "operators"]),
    (
        Role::Contributor,
        "contributors",
        &["contributor", "contributes"],
    ),
    (
        Role::Visible,
        "visible",
        &["visible", "informed", "sponsor"],
    ),
    (Role::Subject, "subjects", &["subject"]),
];

impl Role {
    /// The role that `text` starts with, and the rest.
    fn leading(text: &str) -> Option<(Self, &str)> {
        let mut spellings = ROLES
            .iter()
            .flat_map(|(role, _, words)| words.iter().map(|word| (*role, word)));
        spellings.find_map(|(role, word)| {
            let (start, rest) = text.split_at_checked(word.len())?;
            let after = rest.trim_start_matches(|c: char| c.is_whitespace() || ":,.;".contains(c));
            let ended = rest.is_empty() || after.len() < rest.len();
            (ended && start.eq_ignore_ascii_case(word)).then_some((role, after))
        })
    }
}

impl FromStr for Role {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        match Self::leading(text.trim()) {
            Some((role, "")) => Ok(role),
            _ => Err(Problem::new(format!("`{text}` is not a role")).with_advice(ROLE_HELP)),
        }
    }
}

pub(crate) const ROLE_HELP: &str =
    "the roles are owner, co-lead, operator, contributor, visible and subject";

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(ROLES[*self as usize].2[0])
    }
}

/// Someone whom a record names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Person {
    /// What to call them.
    pub name: String,
    /// Their slug, where it was written or a link shows it.
    pub slug: Option<String>,
    /// The link to their file, as written.
    pub link: Option<String>,
    /// Their role, where a known one is given.
    pub role: Option<Role>,
    /// What the entry says besides.
    pub how: String,
    /// The entry as written.
    pub raw: String,
    #[serde(skip)]
    pub(crate) line: Option<usize>,
}

impl Person {
    /// What tells this person from others: the slug, or one made from the name.
    pub fn key(&self) -> String {
        self.slug.clone().unwrap_or_else(|| name_key(&self.name))
    }

    /// A link, a slug or a name.
    pub(crate) fn read(raw: &str) -> Self {
        let text = raw.trim().trim_matches('`').trim();
        let (name, slug, link) = match leading_link(text) {
            Some((name, target, _)) => (name.to_owned(), slug_of(target), Some(target)),
            None if is_slug(text) => (capitalised(text), Some(text), None),
            None => (plain_name(text).to_owned(), None, None),
        };
        let (slug, link) = (slug.map(str::to_owned), link.map(str::to_owned));
        Self {
            name,
            slug,
            link,
            raw: raw.trim().to_owned(),
            ..Self::default()
        }
    }
}

/// The entries that a line of the People section gives.
pub(crate) fn entries_of(line: &Line<'_>) -> Vec<Person> {
    let bullet = line
        .text
        .trim()
        .strip_prefix(['-', '*'])
        .filter(|_| !line.fenced);
    let Some(text) = bullet.and_then(|rest| rest.strip_prefix(char::is_whitespace)) else {
        return Vec::new();
    };
    let mut people = match split_at_dash(text) {
        Some((person, rest)) => vec![with_role(
            Person {
                raw: text.trim().to_owned(),
                ..Person::read(person)
            },
            rest,
        )],
        None => listed(text),
    };
    people
        .iter_mut()
        .for_each(|person| person.line = Some(line.number));
    people
}

/// `Ada Moss (owner), Bo Reyes`.
pub(crate) fn listed(text: &str) -> Vec<Person> {
    let starts_a_name = |at: &usize| {
        text[at + 1..]
            .trim_start()
            .starts_with(|c: char| c.is_uppercase() || c == '[')
    };
    let commas = text
        .match_indices(',')
        .map(|(at, _)| at)
        .filter(starts_a_name);
    let mut start = 0;
    let pieces = commas
        .chain([text.len()])
        .map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim());
    let person = |piece: &str| {
        let after_link = leading_link(piece).map_or(piece, |(_, _, rest)| rest);
        let Some((_, inside)) = after_link.split_once('(') else {
            return Person::read(piece);
        };
        let person = Person {
            raw: piece.to_owned(),
            ..Person::read(&piece[..piece.len() - inside.len() - 1])
        };
        with_role(person, inside.split(')').next().unwrap_or(inside))
    };
    pieces
        .filter(|piece| !piece.is_empty())
        .map(person)
        .collect()
}

fn with_role(person: Person, text: &str) -> Person {
    let (role, how) = Role::leading(text.trim()).unzip();
    let how = how.unwrap_or(text).trim().to_owned();
    Person {
        role,
        how,
        ..person
    }
}

/// The text on each side of the first dash that has whitespace on both.
pub(crate) fn split_at_dash(text: &str) -> Option<(&str, &str)> {
    text.match_indices(char::is_whitespace)
        .find_map(|(at, space)| {
            let rest = &text[at + space.len()..];
            let rest = ["—", "–", "--"]
                .iter()
                .find_map(|dash| rest.strip_prefix(dash))?;
            Some((&text[..at], rest.strip_prefix(char::is_whitespace)?))
        })
}

/// `[text](target)` at the start of `text`, and the rest.
pub(crate) fn leading_link(text: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = text.strip_prefix('[')?.split_once(']')?;
    let (target, rest) = rest.strip_prefix('(')?.split_once(')')?;
    Some((name.trim(), target.trim(), rest))
}

pub(crate) fn slug_of(target: &str) -> Option<&str> {
    let mut names = target.strip_suffix(".md")?.rsplit('/');
    match (names.next()?, names.next()) {
        ("self", Some("self")) | ("USER", Some("user")) => None,
        ("friend", Some(folder)) if !["people", ".", ".."].contains(&folder) => Some(folder),
        (stem, _) => Some(stem),
    }
}

pub(crate) fn capitalised(slug: &str) -> String {
    let mut name = String::with_capacity(slug.len());
    for word in slug.split('-').filter(|word| !word.is_empty()) {
        name.extend((!name.is_empty()).then_some(' '));
        let mut letters = word.chars();
        name.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        name.push_str(letters.as_str());
    }
    name
}

fn plain_name(text: &str) -> &str {
    let ends = |&(at, c): &(usize, char)| match c {
        '.' => text[at + 1..]
            .chars()
            .next()
            .is_none_or(char::is_whitespace),
        _ => "(,;:—–".contains(c),
    };
    text[..text
        .char_indices()
        .find(ends)
        .map_or(text.len(), |(at, _)| at)]
        .trim()
}
