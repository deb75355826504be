//! The pieces that tests are made of, and whether a new one can affect the others.

use std::collections::HashSet;

use super::embedded::Embedded;
use crate::command_line::is_among;
use crate::syntax::{Kind, Language, Node, Source, TestCase, words};

/// How the names start of functions that a runner calls by itself.
const HOOKS: [&str; 7] = [
    "pytest_",
    "setUp",
    "tearDown",
    "setup_",
    "teardown_",
    "load_tests",
    "TestMain",
];
/// Words with which a test changes what other tests will find.
const PATCHES: &str = "setattr modules builtins __builtins__ cache start mock spyOn autouse set_var Setenv prototype \
    defineProperty exit _exit Exit";

/// An import, a test, a helper, a statement, or the head of a class, a module or a suite.
#[derive(Clone, Copy, Debug)]
pub(super) struct Item<'s> {
    pub(super) node: Node<'s>,
    /// Its items follow it.
    pub(super) body: Option<Node<'s>>,
}

impl<'s> Item<'s> {
    /// Those of a file of tests or, if it `is_embedding`, of the tests in a file of code.
    pub(super) fn all_in(source: &'s Source, is_embedding: bool) -> Vec<Self> {
        let mut open = match is_embedding {
            true => Embedded::all_in(source)
                .into_iter()
                .filter(|it| !it.is_doc)
                .map(|it| it.node)
                .collect(),
            false => source.root().all_children(),
        };
        open.reverse();
        let mut items = Vec::new();
        while let Some(node) = open.pop() {
            let node = node
                .field(&["definition", "declaration"])
                .unwrap_or(node)
                .bare();
            let body = match node.kind() {
                Kind::Attribute if !node.is("inner_attribute_item") => continue,
                Kind::Container => node.field(&["body"]),
                Kind::If if node.text().contains("import.meta.vitest") => {
                    node.field(&["consequence"])
                }
                _ if TestCase::is_suite(node) => {
                    node.arguments().last().and_then(|it| it.field(&["body"]))
                }
                _ => None,
            };
            let inside = body.into_iter().flat_map(|body| {
                let comments = body
                    .all_children()
                    .into_iter()
                    .filter(|it| it.kind() == Kind::Comment);
                body.statements().into_iter().rev().chain(comments)
            });
            open.extend(inside);
            items.extend(
                (!node.text().trim_matches([';', '\n']).is_empty()).then_some(Self { node, body }),
            );
        }
        items
    }

    /// With its decorators or attributes, and without its body.
    pub(super) fn text(self) -> &'s str {
        let range = self.node.whole_range();
        &self.node.source.text[range.start..self.body.map_or(range.end, |body| body.range().start)]
    }

    pub(super) fn is_import(self) -> bool {
        let loads = |call: Node<'_>| {
            call.field(&["function"])
                .is_some_and(|it| is_among(it.text(), "require import"))
        };
        let is_declaration =
            self.node.is("lexical_declaration") || self.node.is("variable_declaration");
        self.node.kind() == Kind::Import
            || self.node.is("package_clause")
            || self.node.is("mod_item") && self.body.is_none()
            || is_declaration
                && self.node.find(Kind::Call).any(loads)
                && self.node.find(Kind::Lambda).next().is_none()
    }

    /// The name that it defines.
    pub(super) fn name(self) -> Option<&'s str> {
        self.node
            .name()
            .or_else(|| self.node.children().first()?.name())
    }

    /// Whether adding it leaves other tests as they are. `taken` are the names that those use.
    pub(super) fn is_harmless(self, taken: &HashSet<&str>) -> bool {
        let node = self.node;
        match node.kind() {
            // Such as `//go:build ignore` or `@ts-nocheck`.
            Kind::Comment => taken.is_empty() || !node.text().contains([':', '@', '+']),
            Kind::Text => true,
            _ if self.is_import() || self.body.is_some() => true,
            _ if self.patches() => false,
            _ if TestCase::at(node).is_some() => true,
            Kind::If => node.text().contains("__main__"),
            Kind::Call | Kind::Assignment => false,
            _ => match self.name() {
                Some(name) => {
                    !taken.contains(name)
                        && name != "init"
                        && !HOOKS.iter().any(|it| name.starts_with(it))
                }
                None => {
                    taken.is_empty() && node.language().is_compiled() || node.is("pass_statement")
                }
            },
        }
    }

    fn patches(self) -> bool {
        let declared = self
            .node
            .descendants()
            .filter(|it| it.kind() == Kind::Declaration || it.is("range_clause"));
        let own: HashSet<_> = declared
            .filter_map(|it| it.field(&["name", "left", "pattern"]))
            .filter(|it| it.kind() != Kind::Member && it.kind() != Kind::Index)
            .flat_map(|it| words(it.text()))
            .collect();
        let is_shared = |target: Node<'_>| {
            let is_inside = matches!(target.kind(), Kind::Member | Kind::Index)
                || target.language() == Language::Go;
            is_inside
                && words(target.text())
                    .next()
                    .is_some_and(|root| !own.contains(root) && !is_among(root, "self this cls _"))
        };
        let assignments = self
            .node
            .descendants()
            .filter(|it| matches!(it.kind(), Kind::Declaration | Kind::Assignment));
        assignments
            .filter_map(|it| it.field(&["left"]))
            .any(|target| is_shared(target.bare()))
            && self.node.language() != Language::Rust
            || self
                .node
                .preamble()
                .chain([self.node])
                .flat_map(|it| it.find(Kind::Name))
                .any(|name| is_among(name.text(), PATCHES))
    }
}

/// Whether `after` is `before` with harmless items added.
pub(super) fn only_adds(before: &[Item<'_>], after: &[Item<'_>]) -> bool {
    let taken: HashSet<_> = before
        .iter()
        .flat_map(|item| item.node.find(Kind::Name))
        .map(Node::text)
        .collect();
    let ((old_imports, old), (imports, now)) = (imports_apart(before), imports_apart(after));
    let mut old = old.into_iter().peekable();
    let are_harmless = now.into_iter().all(|item| {
        old.next_if(|it| it.text() == item.text()).is_some() || item.is_harmless(&taken)
    });
    let [old_words, words] = [old_imports, imports]
        .map(|imports| Vec::from_iter(imports.iter().flat_map(|it| words(it.text()))));
    // A name that is imported once more may now stand for something else.
    let mut kept = old_words.into_iter().peekable();
    let is_fresh = |word: &str| !taken.contains(word) || is_among(word, "require crate super");
    let bind_new_names = words
        .into_iter()
        .all(|word| kept.next_if_eq(&word).is_some() || is_fresh(word));
    are_harmless && old.next().is_none() && bind_new_names && kept.next().is_none()
}

fn imports_apart<'s>(items: &[Item<'s>]) -> (Vec<Item<'s>>, Vec<Item<'s>>) {
    items.iter().partition(|item| item.is_import())
}
