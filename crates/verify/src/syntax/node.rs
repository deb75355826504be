use std::ops::{Range, RangeInclusive};

use super::language::{Kind, Language};
use super::source::Source;

/// A piece of a [`Source`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node<'s> {
    inner: tree_sitter::Node<'s>,
    pub(crate) source: &'s Source,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.inner == other.inner
    }
}

impl Source {
    pub(crate) fn root(&self) -> Node<'_> {
        Node {
            inner: self.tree.root_node(),
            source: self,
        }
    }
}

impl<'s> Node<'s> {
    pub(crate) fn kind(self) -> Kind {
        match self.inner.is_named() {
            true => Kind::of(self.inner.kind()),
            false => Kind::Other,
        }
    }

    /// Whether its own grammar calls it `name`.
    pub(crate) fn is(self, name: &str) -> bool {
        self.inner.kind() == name
    }

    pub(crate) fn is_like(self, other: Self) -> bool {
        self.inner.kind_id() == other.inner.kind_id()
    }

    pub(crate) fn language(self) -> Language {
        self.source.language
    }

    pub(crate) fn text(self) -> &'s str {
        self.source.text.get(self.range()).unwrap_or_default()
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.inner.byte_range()
    }

    /// The lines that it is on, from 1.
    pub(crate) fn lines(self) -> RangeInclusive<usize> {
        self.line()..=self.inner.end_position().row + 1
    }

    pub(crate) fn line(self) -> usize {
        self.inner.start_position().row + 1
    }

    fn with(self, inner: tree_sitter::Node<'s>) -> Self {
        Self { inner, ..self }
    }

    /// The first of these fields that it has.
    pub(crate) fn field(self, names: &[&str]) -> Option<Self> {
        let found = names
            .iter()
            .find_map(|name| self.inner.child_by_field_name(name));
        found.map(|inner| self.with(inner))
    }

    /// With punctuation, keywords and comments.
    pub(crate) fn all_children(self) -> Vec<Self> {
        let mut cursor = self.inner.walk();
        self.inner
            .children(&mut cursor)
            .map(|inner| self.with(inner))
            .collect()
    }

    pub(crate) fn children(self) -> Vec<Self> {
        let mut children = self.all_children();
        children.retain(|child| child.inner.is_named() && child.kind() != Kind::Comment);
        children
    }

    /// Itself and all inside it, in the order of the text.
    pub(crate) fn descendants(self) -> impl Iterator<Item = Self> {
        self.descendants_where(|_| true)
    }

    /// The same, but without what is inside a node that `is_open` refuses.
    pub(crate) fn descendants_where(
        self,
        is_open: impl Fn(Self) -> bool,
    ) -> impl Iterator<Item = Self> {
        let mut cursor = Some(self.inner.walk());
        std::iter::from_fn(move || {
            let walk = cursor.as_mut()?;
            let node = self.with(walk.node());
            if !(is_open(node) && walk.goto_first_child()) {
                while !walk.goto_next_sibling() {
                    if !walk.goto_parent() {
                        cursor = None;
                        break;
                    }
                }
            }
            Some(node)
        })
    }

    pub(crate) fn find(self, kind: Kind) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.kind() == kind)
    }

    pub(crate) fn parent(self) -> Option<Self> {
        self.inner.parent().map(|inner| self.with(inner))
    }

    pub(crate) fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    /// Its words and signs, without comments. A string is one.
    pub(crate) fn tokens(self) -> impl Iterator<Item = Self> {
        let is_whole = |node: Self| matches!(node.kind(), Kind::Text | Kind::Comment);
        let nodes = self.descendants_where(move |node| !is_whole(node));
        nodes.filter(move |node| {
            (is_whole(*node) || node.inner.child_count() == 0) && node.kind() != Kind::Comment
        })
    }

    pub(crate) fn literals(self) -> impl Iterator<Item = Self> {
        let nodes = self.descendants_where(|node| !node.kind().is_literal());
        nodes.filter(|node| node.kind().is_literal())
    }

    /// Of a literal: its text without quotes.
    pub(crate) fn value(self) -> &'s str {
        self.source
            .text
            .get(self.inside_quotes())
            .unwrap_or_default()
    }

    pub(crate) fn inside_quotes(self) -> Range<usize> {
        let (text, Range { start, end }) = (self.text(), self.range());
        let opening = text
            .find(['"', '\'', '`'])
            .filter(|_| self.kind() == Kind::Text);
        let Some(opening) = opening else {
            return start..end;
        };
        let quote = &text[opening..=opening];
        let quotes = if text.len() >= opening + 6 && text[opening..].starts_with(&quote.repeat(3)) {
            3
        } else {
            1
        };
        let hashes = text[..opening].matches('#').count();
        let inside = start + opening + quotes;
        inside..end.saturating_sub(quotes + hashes).max(inside)
    }

    /// What it stands for, without brackets, `await`, `&` and the like around it.
    pub(crate) fn bare(self) -> Self {
        const WRAPPERS: [&str; 11] = [
            "parenthesized_expression",
            "await",
            "await_expression",
            "reference_expression",
            "expression_list",
            "literal_element",
            "expression_statement",
            "try_expression",
            "non_null_expression",
            "case_pattern",
            "match_pattern",
        ];
        match self.children()[..] {
            [only] if WRAPPERS.contains(&self.inner.kind()) => only.bare(),
            _ => self,
        }
    }

    /// The statements of a block or a file, or else itself alone.
    pub(crate) fn statements(self) -> Vec<Self> {
        match self.children()[..] {
            [only] if only.is("statement_list") => only.children(),
            _ if self.kind() == Kind::Block || self == self.source.root() => self.children(),
            _ => vec![self],
        }
    }

    /// The name that a function, a class or a declaration gives. A lambda has that of its variable
    /// or key.
    pub(crate) fn name(self) -> Option<&'s str> {
        let holder = match self.kind() {
            Kind::Lambda if self.field(&["name"]).is_none() => self.parent()?,
            _ => self,
        };
        let name = holder.field(&["name", "left", "pattern", "key", "type"])?;
        Some(
            name.field(&["property", "attribute"])
                .unwrap_or(name)
                .text(),
        )
    }

    /// Of a call or a member: the names that lead to it, as `expect`, `not` and `toBe` do in
    /// `expect(a).not.toBe(b)`. A module that `require` loads stands for that call.
    pub(crate) fn path(self) -> Vec<&'s str> {
        let (mut node, mut names) = (Some(self), Vec::new());
        while let Some(now) = node.map(Self::bare) {
            let inner = now.field(&[
                "function",
                "constructor",
                "macro",
                "object",
                "operand",
                "value",
                "path",
            ]);
            let last = now.field(&["property", "attribute", "field", "name"]);
            node = inner.filter(|inner| inner.text() != "require");
            match now.kind() {
                Kind::Call if node.is_none() => {
                    names.extend(now.arguments().first().map(|it| it.value()))
                }
                Kind::Call | Kind::Index => {}
                Kind::Member => names.extend(last.map(Self::text)),
                _ if now.is("generic_function") => {}
                _ => {
                    names.push(now.text().trim_end_matches('!'));
                    break;
                }
            }
        }
        names.reverse();
        names
    }

    /// The last name of [`Self::path`].
    pub(crate) fn callee(self) -> &'s str {
        self.path().pop().unwrap_or_default().trim_end_matches('!')
    }

    pub(crate) fn arguments(self) -> Vec<Self> {
        self.field(&["arguments"])
            .map(Self::children)
            .unwrap_or_default()
    }

    /// The two sides of a binary expression, and the sign between them.
    pub(crate) fn operands(self) -> Option<[Self; 3]> {
        let mut parts = self.all_children();
        parts.retain(|part| part.kind() != Kind::Comment);
        parts
            .try_into()
            .ok()
            .filter(|_| self.kind() == Kind::Binary)
    }

    /// The decorators, attributes and doc comments before it, nearest first.
    pub(crate) fn preamble(self) -> impl Iterator<Item = Self> {
        let before =
            std::iter::successors(self.inner.prev_sibling(), tree_sitter::Node::prev_sibling);
        before
            .map(move |inner| self.with(inner))
            .take_while(|node| {
                node.kind() == Kind::Attribute && !node.is("inner_attribute_item")
                    || node.kind() == Kind::Comment && node.text().starts_with("///")
            })
    }

    /// Its range, with its preamble.
    pub(crate) fn whole_range(self) -> Range<usize> {
        self.preamble().last().unwrap_or(self).range().start..self.range().end
    }
}
