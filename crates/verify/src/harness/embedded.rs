//! Tests that stand in a file of code, where no path can tell them from the work: a Rust test
//! module, a doctest, vitest's in-source block, a `TestCase` beside the code that it tests.

use std::ops::Range;

use crate::syntax::{Edit, Kind, Language, Node, Source, TestCase, words};

#[derive(Clone, Debug)]
pub(crate) struct Embedded<'s> {
    /// The tests or, for a doctest, what it documents.
    pub(crate) node: Node<'s>,
    pub(crate) range: Range<usize>,
    pub(crate) is_doc: bool,
    /// The names of what it is in, by which its place is found in another version of the file.
    pub(super) anchor: String,
}

impl<'s> Embedded<'s> {
    pub(crate) fn all_in(source: &'s Source) -> Vec<Self> {
        let has_signs = ["test", "Test", ">>>", "```", "describe"]
            .iter()
            .any(|it| source.text.contains(it));
        let parts = if has_signs {
            parts_of(source.root(), "")
        } else {
            Vec::new()
        };
        parts
            .into_iter()
            .filter(|part| !part.is_doc || has_example(part.text()))
            .collect()
    }

    pub(crate) fn text(&self) -> &'s str {
        &self.node.source.text[self.range.clone()]
    }

    /// The text of `code`, with the tests of `harness` in the place of its own.
    pub(super) fn combine(code: &Source, harness: Option<&Source>) -> String {
        let own = parts_of(code.root(), "");
        let mut theirs = harness
            .map(|it| parts_of(it.root(), ""))
            .unwrap_or_default();
        let mut edits = Vec::new();
        for part in own.iter().rev() {
            let same = Vec::from_iter(theirs.extract_if(.., |it| {
                (it.is_doc, &it.anchor) == (part.is_doc, &part.anchor)
            }));
            let has_examples =
                has_example(part.text()) || same.iter().any(|it| has_example(it.text()));
            let text = match (part.is_doc, same.last()) {
                (false, _) => joined(&same),
                (true, _) if !has_examples => continue,
                (true, Some(doc)) if !doc.range.is_empty() => {
                    doc.text().to_owned() + part.separator()
                }
                (true, _) => part.text().replace(">>>", ">> ").replace("```", "   "),
            };
            edits.push(Edit::replace(part.range.clone(), text));
        }
        theirs.retain(|part| !part.is_doc);
        for group in theirs.chunk_by(|one, other| one.anchor == other.anchor) {
            let holder = own
                .iter()
                .find(|it| it.is_doc && it.anchor == group[0].anchor && !it.anchor.is_empty());
            let end = match holder.and_then(|it| it.node.field(&["body"])) {
                Some(body) if code.language == Language::Rust => body.range().end - 1,
                _ if group[0].anchor.is_empty() => code.text.len(),
                _ => continue,
            };
            edits.push(Edit::insert(end, format!("\n{}\n", joined(group))));
        }
        Edit::apply_all(&code.text, edits)
    }

    /// What must follow a doc that is put where there was none.
    fn separator(&self) -> &'s str {
        let source = self.node.source;
        let line = source.line_start(self.range.start);
        match source.language == Language::Python && self.range.is_empty() {
            true if source.text[line..self.range.start].trim().is_empty() => {
                &source.text[line.saturating_sub(1)..self.range.start]
            }
            true => "; ",
            false => "",
        }
    }
}

fn joined(parts: &[Embedded<'_>]) -> String {
    Vec::from_iter(parts.iter().map(Embedded::text)).join("\n\n")
}

fn has_example(doc: &str) -> bool {
    doc.contains(">>>") || doc.contains("```") && doc.trim_start().starts_with("//")
}

/// The tests in `holder`, and the doc of it and of each of its items, even where that is empty.
fn parts_of<'s>(holder: Node<'s>, anchor: &str) -> Vec<Embedded<'s>> {
    let body = holder
        .field(&["body"])
        .or(anchor.is_empty().then_some(holder));
    let part = |node, range, is_doc| Embedded {
        node,
        range,
        is_doc,
        anchor: anchor.to_owned(),
    };
    let mut parts = Vec::from_iter(doc_of(holder, body).map(|range| part(holder, range, true)));
    for item in body
        .filter(|_| holder.kind() != Kind::Function)
        .map(Node::statements)
        .unwrap_or_default()
    {
        let inner = item.field(&["definition"]).unwrap_or(item);
        if is_for_tests(inner, anchor.is_empty()) {
            parts.push(part(
                inner,
                inner.whole_range().start..item.range().end,
                false,
            ));
        } else if let Some(name) = inner
            .name()
            .filter(|_| inner.language() != Language::JavaScript)
        {
            let kind = if inner.is("impl_item") {
                inner.field(&["trait"]).map_or("impl", Node::text)
            } else {
                ""
            };
            parts.extend(parts_of(inner, &format!("{anchor}/{name} {kind}")));
        }
    }
    parts
}

fn doc_of(item: Node<'_>, body: Option<Node<'_>>) -> Option<Range<usize>> {
    match item.language() {
        Language::Python => {
            let first = *body?.statements().first()?;
            Some(if first.bare().kind() == Kind::Text {
                first.range()
            } else {
                first.range().start..first.range().start
            })
        }
        Language::Rust => {
            let mut comments = match item.parent() {
                Some(_) => Vec::from_iter(item.preamble().filter(|it| it.kind() == Kind::Comment)),
                None => Vec::from_iter(
                    item.all_children()
                        .into_iter()
                        .filter(|it| it.text().starts_with("//!")),
                ),
            };
            comments.sort_by_key(|it| it.range().start);
            let start = comments
                .first()
                .map_or(item.whole_range().start, |it| it.range().start);
            Some(start..comments.last().map_or(start, |it| it.range().end))
        }
        _ => None,
    }
}

fn is_for_tests(item: Node<'_>, is_at_top: bool) -> bool {
    match item.language() {
        Language::Rust if item.kind() == Kind::Attribute => false,
        Language::Rust => {
            let is_cfg_test = |text: &str| {
                text.starts_with("#[cfg(")
                    && words(text).any(|it| it == "test")
                    && !words(text).any(|it| it == "not" || it == "any")
            };
            TestCase::at(item).is_some() || item.preamble().any(|it| is_cfg_test(it.text()))
        }
        Language::Python if item.kind() == Kind::Container => {
            item.field(&["superclasses"])
                .is_some_and(|it| it.text().contains("TestCase"))
                && item
                    .find(Kind::Function)
                    .any(|it| TestCase::at(it).is_some())
        }
        Language::Python => {
            let takes_nothing = item
                .field(&["parameters"])
                .is_some_and(|it| it.children().is_empty());
            is_at_top
                && TestCase::at(item).is_some_and(|it| it.name.starts_with("test_"))
                && item.descendants().any(|it| it.is("assert_statement"))
                && takes_nothing
        }
        Language::JavaScript => {
            let call = item.bare();
            let is_in_source = item.kind() == Kind::If
                && item
                    .field(&["condition"])
                    .is_some_and(|it| it.text().contains("import.meta.vitest"));
            is_in_source
                || TestCase::at(call).is_some()
                || TestCase::is_suite(call)
                    && call.descendants().any(|it| TestCase::at(it).is_some())
        }
        Language::Go => false,
    }
}
