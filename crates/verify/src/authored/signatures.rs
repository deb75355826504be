//! Telling the empty signatures that tests need from code that does something.

use crate::harness::Embedded;
use crate::syntax::{Kind, Node, Source, words};

/// A file's code, without its tests and comments.
#[derive(Default)]
struct Outline<'s> {
    /// All that is outside the bodies of functions.
    tokens: Vec<&'s str>,
    /// How often it branches or calls there.
    actions: usize,
    /// Each function, with its body.
    functions: Vec<(Node<'s>, Node<'s>)>,
}

/// Whether `after` has all the code of `before`, and beyond that only declares things.
pub(super) fn only_gains_signatures(before: Option<&Source>, after: &Source) -> bool {
    let (old, mut new) = (
        before.map(Outline::of).unwrap_or_default(),
        Outline::of(after),
    );
    let keeps_bodies = old.functions.iter().all(|(_, old)| {
        let is_same = |(_, body): &(Node<'_>, Node<'_>)| {
            body.tokens()
                .map(Node::text)
                .eq(old.tokens().map(Node::text))
        };
        let at = new.functions.iter().position(is_same);
        at.map(|at| new.functions.remove(at)).is_some()
    });
    let mut tokens = new.tokens.iter();
    keeps_bodies
        && old.tokens.iter().all(|old| tokens.any(|it| it == old))
        && new.actions <= old.actions
        && new
            .functions
            .iter()
            .all(|&(function, body)| is_empty(function, body))
}

impl<'s> Outline<'s> {
    fn of(source: &'s Source) -> Self {
        let (mut outline, tests) = (Self::default(), Embedded::all_in(source));
        let is_test = |node: Node<'_>| {
            tests.iter().any(|it| {
                !it.is_doc
                    && it.range.contains(&node.range().start)
                    && node.range().end <= it.range.end
            })
        };
        let is_body = |node: Node<'_>| {
            node.parent()
                .is_some_and(|it| it.kind().is_callable() && it.field(&["body"]) == Some(node))
        };
        // Imports are sorted, grouped and split in too many ways.
        let is_closed = |node: Node<'_>| {
            is_test(node)
                || is_body(node)
                || matches!(node.kind(), Kind::Import | Kind::Attribute | Kind::Comment)
        };
        for node in source.root().descendants_where(|node| !is_closed(node)) {
            match node.kind() {
                _ if is_body(node) => outline.functions.extend(node.parent().map(|it| (it, node))),
                _ if is_closed(node) => {}
                Kind::Call if node.callee() == "require" => {}
                Kind::Call | Kind::If | Kind::Case => outline.actions += 1,
                _ if node.all_children().is_empty() => outline.tokens.extend(words(node.text())),
                _ => {}
            }
        }
        outline
    }
}

/// Whether `body` only fails, or gives one answer whatever it is given.
fn is_empty(function: Node<'_>, body: Node<'_>) -> bool {
    let mut statements = body.statements();
    statements.retain(|it| {
        it.bare().kind() != Kind::Text
            && !["let _", "_ ="]
                .iter()
                .any(|start| it.text().starts_with(start))
    });
    let only = match statements[..] {
        [] => return true,
        [only] => only.bare(),
        _ => return false,
    };
    let parameters = ["parameters", "parameter", "receiver"]
        .into_iter()
        .filter_map(|name| function.field(&[name]));
    let given = parameters
        .flat_map(Node::descendants)
        .filter(|it| it.is("identifier") || it.is("shorthand_property_identifier_pattern"));
    let given = Vec::from_iter(given.map(Node::text).chain(["self", "this", "arguments"]));
    only.kind() == Kind::Throw
        || only.kind() == Kind::Call && ["panic", "todo", "unimplemented"].contains(&only.callee())
        || !only.tokens().any(|it| given.contains(&it.text()))
            && !only
                .descendants()
                .any(|it| matches!(it.kind(), Kind::If | Kind::Case | Kind::Block))
}
