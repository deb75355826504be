//! Functions that are there, but not written.

use std::collections::BTreeSet;

use super::{Doubt, DoubtKind};
use crate::command_line::is_among;
use crate::files::TextFile;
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
        } else if let Some(parameter) =
            discarded_parameter(node).filter(|_| new.contains(&node.line()))
        {
            doubts.push(doubt(
                node,
                &format!("throws its parameter `{parameter}` away"),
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

/// `_ = ctx` and `let _ = ctx;` only keep a linter from saying that `ctx` is not used.
fn discarded_parameter<'s>(statement: Node<'s>) -> Option<&'s str> {
    let is_plain = matches!(statement.kind(), Kind::Assignment | Kind::Declaration);
    let name = statement
        .field(&["right", "value"])
        .filter(|_| is_plain)?
        .text();
    statement
        .field(&["left", "pattern"])
        .filter(|it| it.text() == "_")?;
    let function = statement.ancestors().find(|it| it.kind().is_callable())?;
    let is_parameter = words(function.field(&["parameters"])?.text()).any(|it| it == name);
    let uses = words(function.field(&["body"])?.text()).filter(|it| *it == name);
    (is_parameter && !is_method(function) && uses.count() == 1).then_some(name)
}

/// Options that tests hand to a new function which takes them apart by name, and has no such name.
pub(super) fn unread_options(
    path: &str,
    source: &Source,
    new: &BTreeSet<usize>,
    tests: &[TextFile],
) -> Option<Doubt> {
    let functions = source
        .root()
        .descendants()
        .filter(|it| it.kind().is_callable() && new.contains(&it.line()));
    functions.into_iter().find_map(|function| {
        let (name, parameters) = (
            function.name()?,
            function.field(&["parameters"])?.children(),
        );
        let at = parameters
            .iter()
            .position(|it| it.text().starts_with('{') && !it.text().contains("..."))?;
        let users = tests
            .iter()
            .filter(|it| it.text.contains(name))
            .filter_map(TextFile::source);
        let calls = users
            .flat_map(|it| it.root().find(Kind::Call))
            .filter(|call| call.callee() == name);
        let given = calls
            .filter_map(|call| call.arguments().get(at).copied())
            .flat_map(Node::children);
        let mut options = given
            .filter(|it| it.kind() == Kind::Pair)
            .filter_map(Node::name);
        let unread = options.find(|option| !words(&source.text).any(|word| word == *option))?;
        let message = format_args!(
            "defines `{name}`, which never reads the `{unread}` that its tests give it"
        );
        Some(Doubt::at(DoubtKind::Stub, path, function.line(), message))
    })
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
    let is_its_only_parameter = |result: Node<'_>| {
        let parameters = function
            .field(&["parameters"])
            .map(Node::children)
            .unwrap_or_default();
        matches!(parameters[..], [only] if words(only.text()).next() == Some(result.text()))
            && function
                .name()
                .is_some_and(|it| !is_among(&it.to_lowercase(), "id identity noop"))
    };
    let is_declared = function.preamble().any(|it| it.kind() == Kind::Attribute)
        || function
            .ancestors()
            .any(|it| it.kind().is_callable() || it.kind() == Kind::Arguments);
    match result {
        _ if has_excuse => result.is_none_or(|it| is_empty(it) || it.bare().kind() == Kind::Name),
        _ if !takes_something || is_method(function) || is_declared => false,
        Some(result) => is_empty(result) || is_its_only_parameter(result),
        None => function.kind() == Kind::Function,
    }
}
