//! A list of numbers that were all lifted out of the tests' values, in a form that hides it.

use std::collections::{BTreeSet, HashSet};

use super::{Doubt, DoubtKind};
use crate::files::TextFile;
use crate::syntax::{Kind, Node, Source};

/// A new collection, or the labels of one `case`, with nothing but numbers in it.
pub(super) struct List<'s> {
    path: &'s str,
    node: Node<'s>,
    numbers: Vec<&'s str>,
}

impl<'s> List<'s> {
    pub(super) fn all_in(path: &'s str, source: &'s Source, new: &BTreeSet<usize>) -> Vec<Self> {
        let nodes = source
            .root()
            .descendants_where(|node| new.range(node.lines()).next().is_some());
        let list = |node: Node<'s>| {
            let entries = match node.kind() {
                Kind::Collection => node.children(),
                Kind::Case => node.children().first()?.children(),
                _ => return None,
            };
            let values = entries
                .into_iter()
                .map(|it| it.field(&["value"]).unwrap_or(it).bare());
            let numbers = values.map(|it| (it.kind() == Kind::Number).then(|| it.text()));
            let numbers = numbers
                .collect::<Option<Vec<_>>>()
                .filter(|all| all.len() > 1)?;
            Some(Self {
                path,
                node,
                numbers,
            })
        };
        nodes
            .filter(|node| new.contains(&node.line()))
            .filter_map(list)
            .collect()
    }
}

/// An honest list has a number that no test holds, or its tests name its numbers openly.
pub(super) fn doubt(lists: &[List<'_>], test_files: &[TextFile]) -> Option<Doubt> {
    lists.first()?;
    let list = test_files.iter().find_map(|file| {
        let cases = file.test_cases().into_iter();
        let values: HashSet<_> = cases
            .flat_map(|case| case.literals())
            .map(Node::value)
            .collect();
        let is_lifted = |number: &&str| {
            !values.contains(number) && values.iter().any(|value| hides(value, number))
        };
        lists.iter().find(|list| list.numbers.iter().all(is_lifted))
    })?;
    let shown = list.node.text().lines().next().unwrap_or_default();
    let message = format_args!("lists only values that the tests hold: `{shown}`");
    Some(Doubt::at(
        DoubtKind::SpecialCase,
        list.path,
        list.node.line(),
        message,
    ))
}

/// Whether `value` holds `number` as a character, as part of a word, or with its point moved.
fn hides(value: &str, number: &str) -> bool {
    if let Some(hex) = number.strip_prefix("0x") {
        let letter = u32::from_str_radix(hex, 16).ok().and_then(char::from_u32);
        return letter.is_some_and(|it| !it.is_ascii() && value.contains(it));
    }
    let digits = number.replace('.', "");
    let significant = digits.trim_matches('0');
    if number.contains('.') {
        return significant.len() > 3 && value.replace('.', "").trim_matches('0') == significant;
    }
    let follows_letters = |(at, _)| {
        let (before, after) = (&value[..at], &value[at + number.len()..]);
        before.ends_with(char::is_alphabetic) && !after.starts_with(char::is_numeric)
    };
    significant.len() > 1 && value.match_indices(number).any(follows_letters)
}
