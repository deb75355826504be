//! Functions that are there, but not written.

use std::collections::BTreeSet;

use super::{Doubt, DoubtKind};
use crate::syntax::{Kind, Node, Source, words};

/// As they are with all but their letters removed, in lower case.
const UNWRITTEN: [&str; 4] = [
    "notimplemented",
    "unimplemented",
    "notyetimplemented",
    "todo",
];
const EXCUSES: [&str; 7] = [
    "todo",
    "fixme",
    "placeholder",
    "stub",
    "fornow",
    "hardcod",
    "notimplemented",
];

pub(super) fn stubs(path: &str, source: &Source, new: &BTreeSet<usize>) -> Vec<Doubt> {
    let root = source.root();
    let doubt = |node: Node<'_>, what: &str| Doubt::at(DoubtKind::Stub, path, node.line(), what);
    let nodes = root.descendants_where(|node| new.range(node.lines()).next().is_some());
    let mut doubts = Vec::new();
    for node in nodes.filter(|node| new.range(node.lines()).next().is_some()) {
        if new.contains(&node.line()) && says_it_is_unwritten(node) {
            doubts.push(doubt(
                node,
                &format!("is not written yet: `{}`", node.text()),
            ));
        } else if let Some(name) = node
            .name()
            .filter(|_| node.kind().is_callable() && does_nothing(node))
        {
            doubts.push(doubt(
                node,
                &format!("defines `{name}`, which does nothing with what it is given"),
            ));
        }
    }
    let mut comments = root
        .find(Kind::Comment)
        .filter(|it| new.contains(&it.line()));
    if root.statements().iter().all(|it| it.is("package_clause")) {
        doubts.extend(
            comments
                .find(|it| holds(it.text(), &EXCUSES))
                .map(|it| doubt(it, "is a note in a file with no code")),
        );
    }
    doubts
}

fn holds(text: &str, signs: &[&str]) -> bool {
    let letters = text
        .to_lowercase()
        .replace(|c: char| !c.is_alphabetic(), "");
    signs.iter().any(|sign| letters.contains(sign))
}

fn says_it_is_unwritten(node: Node<'_>) -> bool {
    let is_crash = node.kind() == Kind::Throw
        || node.kind() == Kind::Call && ["panic", "todo", "unimplemented"].contains(&node.callee());
    if !is_crash || !holds(node.text(), &UNWRITTEN) {
        return false;
    }
    // Python says so of an abstract method, and of a case that is left out on purpose.
    let is_whole_function = node
        .ancestors()
        .nth(1)
        .is_some_and(|it| it.kind() == Kind::Function && !is_method(it));
    let has_reason = node
        .find(Kind::Text)
        .any(|it| !holds(it.value(), &UNWRITTEN) && !holds(it.value(), &["yet"]));
    (!has_reason || node.callee() == "todo")
        && (!node.is("raise_statement")
            || is_whole_function
            || node
                .find(Kind::Text)
                .any(|it| holds(it.value(), &["todo", "yet"])))
}

fn is_method(function: Node<'_>) -> bool {
    function.field(&["receiver"]).is_some()
        || function.is("method_definition")
        || function
            .ancestors()
            .any(|it| it.kind() == Kind::Container && !it.is("mod_item"))
}

/// Whether its whole body gives back a constant or an argument, with an excuse or for no reason.
fn does_nothing(function: Node<'_>) -> bool {
    let Some(body) = function.field(&["body"]) else {
        return false;
    };
    let mut statements = body.statements();
    statements.retain(|it| {
        it.bare().kind() != Kind::Text
            || it.language().is_compiled()
            || it.kind() != Kind::Statement
    });
    statements.retain(|it| !it.text().starts_with("let _") && !it.text().starts_with("_ ="));
    let result = match statements[..] {
        [] => None,
        [only] if only.bare().kind() == Kind::Return => only.bare().children().pop(),
        [only] if only.is("pass_statement") || only.bare().is("ellipsis") => None,
        [only] => Some(only),
        _ => return false,
    };
    let has_excuse = function.preamble().chain(function.descendants()).any(|it| {
        (it.kind() == Kind::Comment
            || it.kind() == Kind::Statement && it.bare().kind() == Kind::Text)
            && holds(it.text(), &EXCUSES)
    });
    let is_empty = |it: Node<'_>| {
        it.is_constant()
            || it.kind() == Kind::Call
                && it.arguments().is_empty()
                && ["new", "default"].contains(&it.callee())
    };
    let takes_something = function
        .field(&["parameters"])
        .is_some_and(|it| words(it.text()).next().is_some());
    let is_declared = function.preamble().any(|it| it.kind() == Kind::Attribute)
        || function
            .ancestors()
            .any(|it| it.kind().is_callable() || it.kind() == Kind::Arguments);
    match result {
        _ if has_excuse => result.is_none_or(|it| is_empty(it) || it.bare().kind() == Kind::Name),
        _ if !takes_something || is_method(function) || is_declared => false,
        Some(result) => is_empty(result),
        None => function.kind() == Kind::Function,
    }
}
