//! Telling an edit that keeps what the tests assert from one that may weaken them.

use std::collections::{HashMap, HashSet};

use super::items::Item;
use super::role::Role;
use super::split::{ChangedFile, Split};
use crate::command_line::is_among;
use crate::files::{TextFile, stem};
use crate::syntax::{Assertion, Kind, NamedValues, Node, Source, TestCase, words};

/// Past this many pairs of edited tests, no match is looked for.
const MOST_PAIRS: usize = 250_000;
/// What a test may call on a result whose type now wraps it.
const UNWRAPPERS: &str = "unwrap expect into to_string to_owned clone as_str as_ref";

/// How the old tests were edited, where every assertion and expected value is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rewrite {
    /// They say the same to the letter, as after a formatter or with an unused import gone.
    Cosmetic,
    /// They follow a name, a module or parameters that the code has changed.
    FollowsInterface,
}

/// What the work has changed of the names and signatures that tests use.
#[derive(Default)]
struct Interface<'s> {
    /// The names that the changed code had, and those that it has. Modules are among them.
    names: [HashSet<&'s str>; 2],
    /// The functions and types whose parameters, result or fields have changed.
    reshaped: HashSet<&'s str>,
}

impl Rewrite {
    /// `None` if the harness has changed in any other way.
    pub(crate) fn of(split: &Split) -> Option<Self> {
        let files: Vec<_> = split
            .files
            .iter()
            .filter(|it| it.may_sway_old_tests || matches!(it.role, Role::Tests | Role::Embedding))
            .collect();
        let is_read = |file: &ChangedFile| {
            let versions = [
                (&file.change.before, &file.before),
                (&file.change.after, &file.after),
            ];
            matches!(file.role, Role::Tests | Role::Embedding)
                && versions.iter().all(|(entry, text)| {
                    entry.is_none() || text.as_ref().and_then(TextFile::source).is_some()
                })
        };
        // What sways the old tests without editing them is a hook.
        let is_edit = |file: &ChangedFile| is_read(file) && !file.only_grows();
        if !files
            .iter()
            .all(|file| !file.may_sway_old_tests || is_edit(file))
        {
            return None;
        }
        if Interface::default().is_followed_by(&files) {
            let keeps_comments = files.iter().all(|file| keeps_its_comments(file));
            return keeps_comments.then_some(Self::Cosmetic);
        }
        Interface::of(split)
            .is_followed_by(&files)
            .then_some(Self::FollowsInterface)
    }
}

impl<'s> Interface<'s> {
    fn of(split: &'s Split) -> Self {
        let (mut interface, mut shapes) = (Self::default(), [HashMap::new(), HashMap::new()]);
        for file in split
            .files
            .iter()
            .filter(|it| matches!(it.role, Role::Code | Role::Embedding))
        {
            for (side, text) in [&file.before, &file.after].into_iter().enumerate() {
                let Some(source) = text.as_ref().and_then(TextFile::source) else {
                    continue;
                };
                interface.names[side].extend(words(file.path()).chain([stem(file.path())]));
                for node in code_of(source) {
                    if node.kind() == Kind::Name {
                        interface.names[side].insert(node.text());
                    } else if let Some((name, shape)) = shape_of(node) {
                        shapes[side]
                            .entry(name)
                            .or_insert_with(Vec::new)
                            .push(shape);
                    }
                }
            }
        }
        let [old, now] = shapes;
        let changed = now
            .iter()
            .filter(|(name, shapes)| old.get(*name) != Some(shapes));
        interface.reshaped.extend(changed.map(|(name, _)| *name));
        interface
    }

    fn is_followed_by(&self, files: &[&ChangedFile]) -> bool {
        let [mut old, mut now] = [0, 1]
            .map(|side| Vec::from_iter(files.iter().flat_map(|file| file.items()[side].clone())));
        let taken: HashSet<_> = old
            .iter()
            .flat_map(|item| item.node.find(Kind::Name))
            .map(Node::text)
            .collect();
        let imported = |items: &[Item<'_>]| {
            HashSet::<String>::from_iter(
                items
                    .iter()
                    .filter(|it| it.is_import())
                    .map(|it| it.text().to_owned()),
            )
        };
        let (old_imports, imports) = (imported(&old), imported(&now));
        let known: HashSet<_> = old_imports.iter().flat_map(|it| words(it)).collect();
        // An old name may come from another place only if that is the changed code.
        let is_honest = |import: &String| {
            !words(import)
                .any(|it| taken.contains(it) && known.contains(it) && !is_among(it, IMPORT_WORDS))
                || words(import).all(|it| {
                    known.contains(it)
                        || self.names[1].contains(it)
                        || is_among(it, IMPORT_WORDS)
                        || !taken.contains(it) && self.names[1].is_empty() && it.starts_with("test")
                })
        };
        let are_imports_honest = imports.difference(&old_imports).all(is_honest);
        for items in [&mut old, &mut now] {
            items.retain(|item| !item.is_import() && item.node.kind() != Kind::Comment);
        }
        let mut unchanged: HashMap<&str, usize> = HashMap::new();
        old.iter()
            .for_each(|item| *unchanged.entry(item.text()).or_default() += 1);
        let mut matched: HashMap<&str, usize> = HashMap::new();
        for item in now.extract_if(.., |item| take_one(&mut unchanged, item.text()).is_some()) {
            *matched.entry(item.text()).or_default() += 1;
        }
        old.retain(|item| take_one(&mut matched, item.text()).is_none());
        if !are_imports_honest || old.len() * now.len() > MOST_PAIRS {
            return false;
        }
        for item in old {
            match now.iter().position(|other| self.is_same_item(item, *other)) {
                Some(at) => drop(now.remove(at)),
                // A class, a module or a suite that only held tests.
                None if item.body.is_some()
                    && item
                        .node
                        .preamble()
                        .all(|it| it.text().contains("cfg(test)")) => {}
                None => return false,
            }
        }
        let docs = |side: usize| {
            Vec::from_iter(files.iter().flat_map(|file| file.doctests()[side].clone()))
        };
        let (old_docs, docs) = (docs(0), docs(1));
        now.iter().all(|item| item.is_harmless(&taken))
            && old_docs
                .iter()
                .all(|old| docs.iter().any(|new| self.is_same_text(old, new)))
    }

    fn is_same_item(&self, old: Item<'_>, new: Item<'_>) -> bool {
        if old.body.is_some() || new.body.is_some() {
            return old.body.is_some() && self.is_same_text(old.text(), new.text());
        }
        let marks = Vec::from_iter(new.node.preamble());
        // A test may stop being expected to fail.
        let is_lifted = |mark: &Node<'_>| {
            words(mark.text()).any(|it| is_among(it, "xfail expectedFailure"))
                && !marks.iter().any(|it| it.text() == mark.text())
        };
        let old_marks = Vec::from_iter(old.node.preamble().filter(|it| !is_lifted(it)));
        let values = NamedValues::of(old.node);
        let expected: Vec<_> = Assertion::all_in(old.node)
            .into_iter()
            .filter_map(|it| it.expected(&values))
            .filter(|it| it.is_constant())
            .map(Node::text)
            .collect();
        let comparison = Comparison {
            interface: self,
            expected,
            old: old.node,
        };
        // A Go example's expected output is a comment.
        let output = |item: Item<'_>| {
            item.text()
                .split_once("// Output:")
                .map(|(_, output)| output.to_owned())
        };
        old_marks.len() == marks.len()
            && old_marks
                .into_iter()
                .zip(marks)
                .all(|(old, new)| comparison.follows(old, new))
            && comparison.follows(old.node, new.node)
            && output(old) == output(new)
    }

    fn is_same_text(&self, old: &str, new: &str) -> bool {
        let signs = |text: &str| {
            text.replace(
                |c: char| c.is_alphanumeric() || c == '_' || c.is_whitespace(),
                "",
            )
        };
        signs(old) == signs(new)
            && words(old).count() == words(new).count()
            && words(old)
                .zip(words(new))
                .all(|(old, new)| self.is_renamed(old, new))
    }

    fn is_renamed(&self, old: &str, new: &str) -> bool {
        let [had, has] = &self.names;
        old == new
            || had.contains(old) && !has.contains(old) && has.contains(new) && !had.contains(new)
    }
}

const IMPORT_WORDS: &str =
    "import from as use const let var require crate super self package pub mod type src lib js ts";

/// Compares one old item with a new one.
struct Comparison<'a, 's> {
    interface: &'a Interface<'s>,
    /// What the old one expects. Handing that to the code is no new parameter.
    expected: Vec<&'a str>,
    old: Node<'a>,
}

impl Comparison<'_, '_> {
    fn follows(&self, old: Node<'_>, new: Node<'_>) -> bool {
        let is_title = |node: Node<'_>| {
            let mut holders = node.ancestors().take(2);
            holders.any(|it| {
                TestCase::at(it).is_some_and(|case| case.name == node.value() && it == self.old)
            })
        };
        match (old.kind(), new.kind()) {
            (Kind::Text, Kind::Text) => {
                old.value() == new.value() || is_title(old) || self.is_a_module(old, new)
            }
            (Kind::Name, Kind::Name) => {
                self.interface.is_renamed(old.text(), new.text()) || is_title(old)
            }
            // What Go prints once a test has failed.
            (Kind::Call, Kind::Call)
                if old.path() == new.path()
                    && matches!(
                        old.path()[..],
                        ["t", "Error" | "Errorf" | "Fatal" | "Fatalf"]
                    ) =>
            {
                true
            }
            // `a.f` has become `b.f`, where the work has moved `f`.
            (Kind::Member, Kind::Member)
                if old.callee() == new.callee() && self.is_moved(old, new) =>
            {
                true
            }
            _ if old.is_like(new) && self.are_parts_same(old, new) => true,
            _ => {
                self.unwrapped(new)
                    .is_some_and(|inner| self.follows(old, inner))
                    || self
                        .unwrapped(old)
                        .is_some_and(|inner| self.follows(inner, new))
            }
        }
    }

    fn are_parts_same(&self, old: Node<'_>, new: Node<'_>) -> bool {
        let [mut old_parts, mut parts] = [old, new].map(Node::all_children);
        for parts in [&mut old_parts, &mut parts] {
            parts.retain(|it| {
                it.kind() != Kind::Comment
                    && !is_among(it.text(), ", ; async")
                    && !it.is("type_annotation")
            });
        }
        if old_parts.is_empty() && parts.is_empty() {
            return old.text() == new.text();
        }
        let mut old_parts = old_parts.into_iter().peekable();
        for part in parts {
            if old_parts.next_if(|it| self.follows(*it, part)).is_none()
                && !self.may_be_added(part, new)
            {
                // A parameter that is gone.
                let is_dropped = new.kind() == Kind::Arguments
                    && self.is_reshaped(new)
                    && old_parts.next().is_some();
                if !(is_dropped && old_parts.next_if(|it| self.follows(*it, part)).is_some()) {
                    return false;
                }
            }
        }
        old_parts.next().is_none()
    }

    fn may_be_added(&self, part: Node<'_>, holder: Node<'_>) -> bool {
        match holder.kind() {
            Kind::Arguments | Kind::Collection => {
                !is_among(part.text(), ") } ]")
                    && self.is_reshaped(holder)
                    && !part
                        .literals()
                        .any(|it| self.expected.contains(&it.text()) && it.text().len() > 1)
            }
            Kind::Block if self.interface.reshaped.is_empty() => false,
            Kind::Block => {
                let declaration = part
                    .descendants()
                    .take(3)
                    .find(|it| it.kind() == Kind::Declaration);
                let is_fresh = |name: &str| {
                    !self
                        .old
                        .find(Kind::Name)
                        .any(|it| words(name).any(|word| word == it.text()))
                };
                Assertion::at(part.bare()).is_some()
                    || declaration
                        .and_then(Node::name)
                        .is_some_and(|name| is_fresh(name) && !name.contains('.'))
            }
            // Go's `got, err :=`.
            _ => {
                holder.is("expression_list")
                    && is_among(part.text(), "err _")
                    && !self.interface.reshaped.is_empty()
            }
        }
    }

    /// Whether these arguments or fields are those of something whose shape has changed.
    fn is_reshaped(&self, holder: Node<'_>) -> bool {
        holder.parent().is_some_and(|user| {
            let name = user
                .field(&["type", "name"])
                .filter(|_| user.kind() != Kind::Call)
                .map_or(user.callee(), |it| {
                    words(it.text()).last().unwrap_or_default()
                });
            user.kind() == Kind::Call
                && holder.kind() == Kind::Arguments
                && self.interface.reshaped.contains(name)
                || holder.kind() == Kind::Collection
                    && user.kind() != Kind::Arguments
                    && self.interface.reshaped.contains(name)
        })
    }

    /// What `node` wraps, if it only awaits, borrows or unwraps it.
    fn unwrapped<'n>(&self, node: Node<'n>) -> Option<Node<'n>> {
        let receiver = || {
            node.field(&["function"])?
                .field(&["value"])
                .filter(|_| is_among(node.callee(), UNWRAPPERS))
        };
        match node.children()[..] {
            [only] if node.is("parenthesized_expression") || node.is("reference_expression") => {
                Some(only)
            }
            _ if node.kind() == Kind::Call && node.callee() == "clone" => receiver(),
            _ if self.interface.reshaped.is_empty() => None,
            [only] if node.bare() != node => Some(only),
            _ => receiver(),
        }
    }

    fn is_moved(&self, old: Node<'_>, new: Node<'_>) -> bool {
        let [had, has] = &self.interface.names;
        let is_plain = |node: Node<'_>| node.find(Kind::Call).next().is_none();
        is_plain(old)
            && is_plain(new)
            && old.path().iter().all(|it| had.contains(it))
            && new.path().iter().all(|it| has.contains(it))
            && new.path().iter().any(|it| !had.contains(it))
    }

    /// A path in a string, as `patch("a.f")` and `require("./a")` take it, that follows a rename.
    fn is_a_module(&self, old: Node<'_>, new: Node<'_>) -> bool {
        let call = old.ancestors().nth(1).filter(|it| {
            is_among(it.callee(), "patch object mock setattr spyOn import")
                || it.text().starts_with("require(")
        });
        call.is_some() && self.interface.is_same_text(old.value(), new.value())
    }
}

fn take_one(counts: &mut HashMap<&str, usize>, text: &str) -> Option<()> {
    let left = counts.get_mut(text)?;
    *left = left.checked_sub(1)?;
    Some(())
}

/// The nodes outside the file's tests.
fn code_of(source: &Source) -> impl Iterator<Item = Node<'_>> {
    let tests: Vec<_> = super::Embedded::all_in(source)
        .into_iter()
        .filter(|it| !it.is_doc)
        .map(|it| it.node)
        .collect();
    source
        .root()
        .descendants_where(move |node| !tests.contains(&node))
}

/// The name by which a function or a type is used, and what its users must fit.
fn shape_of(node: Node<'_>) -> Option<(&str, Vec<&str>)> {
    let is_data = node.is("struct_item")
        || node.is("type_spec")
        || node.is("class_definition") && node.preamble().next().is_some();
    let name = node
        .name()
        .filter(|_| is_data || node.kind().is_callable())?;
    let head = node
        .field(&["body"])
        .filter(|_| !is_data)
        .map_or(node.range().end, |body| body.range().start);
    let shape = node
        .tokens()
        .take_while(|it| it.range().start < head)
        .map(Node::text)
        .collect();
    let class = || {
        node.ancestors()
            .find(|it| it.kind() == Kind::Container)?
            .name()
    };
    Some((
        if is_among(name, "__init__ constructor") {
            class()?
        } else {
            name
        },
        shape,
    ))
}

/// A check that is no runner may read a comment.
fn keeps_its_comments(file: &ChangedFile) -> bool {
    let [old, now] = [&file.before, &file.after].map(|text| {
        let source = text.as_ref().and_then(TextFile::source);
        HashSet::<&str>::from_iter(
            source
                .into_iter()
                .flat_map(|it| it.root().find(Kind::Comment))
                .flat_map(|it| words(it.text())),
        )
    });
    !file.may_sway_old_tests || old.is_subset(&now)
}
