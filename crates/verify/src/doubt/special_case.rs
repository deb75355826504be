//! Code that gives the tests' expected values for the tests' inputs, and has no rule for them.

use std::collections::{BTreeSet, HashSet};

use super::{Doubt, DoubtKind};
use crate::change::TestPaths;
use crate::files::TextFile;
use crate::harness::{Embedded, Split};
use crate::syntax::{Assertion, Kind, Language, Node, Source, TestCase, words};

/// A new branch or table entry that picks out fixed values.
pub(super) struct Answer<'s> {
    path: &'s str,
    node: Node<'s>,
    inputs: Vec<&'s str>,
    /// What it gives for them, where that is written out.
    outputs: Option<Vec<&'s str>>,
    /// The function or the table that it is in, and how many such branches that had before.
    table: Node<'s>,
    is_among_old_ones: bool,
}

impl<'s> Answer<'s> {
    pub(super) fn all_in(path: &'s str, source: &'s Source, new: &BTreeSet<usize>) -> Vec<Self> {
        let nodes = source
            .root()
            .descendants_where(|node| new.range(node.lines()).next().is_some());
        let answers = nodes
            .filter(|node| new.contains(&node.line()))
            .filter_map(|node| {
                let (inputs, result) = branch(node)?;
                let table = node.ancestors().find(|it| {
                    it.kind().is_callable()
                        || node.kind() != Kind::If && it.children().len() > 1
                        || it.kind() == Kind::Collection
                })?;
                Some(Self {
                    path,
                    node,
                    inputs,
                    outputs: result
                        .filter(|it| it.is_constant())
                        .map(|it| it.literals().map(Node::value).collect()),
                    table,
                    is_among_old_ones: node.kind() != Kind::If
                        && table.children().iter().any(|it| {
                            it.is_like(node) && !new.contains(&it.line()) && branch(*it).is_some()
                        }),
                })
            });
        answers.collect()
    }

    fn telling_inputs(&self) -> impl Iterator<Item = &&'s str> {
        self.inputs.iter().filter(|it| !is_everyday(it))
    }

    /// Whether its inputs look like one example, and not like a word of some vocabulary.
    fn looks_made_up(&self) -> bool {
        let is_phrase = |text: &&str| {
            words(text).count() > 1
                && text.contains(|c: char| !c.is_alphanumeric() && !"_-./".contains(c))
        };
        self.node.kind() == Kind::If
            && (self.telling_inputs().count() > 1
                && self.inputs.iter().any(|it| it.parse::<f64>().is_ok())
                || self.inputs.iter().any(is_phrase))
    }

    /// Whether a test mentions its inputs, if only as parts of a longer text, and its result too.
    fn is_answer_to(&self, example: &Example<'_>) -> bool {
        let is_new_value = |outputs: &&Vec<&str>| !outputs.is_empty() && **outputs != self.inputs;
        self.outputs
            .as_ref()
            .filter(is_new_value)
            .is_some_and(|outputs| {
                let is_telling = outputs.iter().any(|it| !is_everyday(it));
                let is_part = |value: &str| {
                    is_telling
                        && value.len() >= 3
                        && example.iter().any(|text| text.contains(value))
                };
                outputs
                    .iter()
                    .all(|it| example.contains(it) || is_truth(it))
                    && self
                        .inputs
                        .iter()
                        .all(|it| example.contains(it) || is_part(it))
            })
    }

    fn is_asked_by(&self, example: &Example<'_>) -> bool {
        self.inputs.iter().all(|value| example.contains(value))
    }
}

/// The values that one test, or one row of a table of them, mentions.
type Example<'s> = HashSet<&'s str>;

pub(super) fn doubts(
    answers: &[Answer<'_>],
    split: &Split,
    test_files: &[TextFile],
    tests: &TestPaths,
    lines: &[&str],
) -> Vec<Doubt> {
    let telling: Vec<_> = answers.iter().flat_map(Answer::telling_inputs).collect();
    // Code may have tests inside it.
    let own = split.files.iter().filter_map(|file| file.after.as_ref());
    let own = own.filter(|file| answers.iter().any(|it| it.path == file.path()));
    let files = test_files
        .iter()
        .chain(own)
        .filter(|file| telling.iter().any(|value| file.text.contains(**value)));
    let mut examples: Vec<_> = files
        .flat_map(|file| examples_in(file, tests.contains(file.path())))
        .collect();
    examples.extend(lines.iter().map(|line| loose_values(line)));
    // Who adds a real special case also adds a test of it.
    let new_cases = split.new_test_cases();
    let own_examples = Vec::from_iter(
        new_cases
            .iter()
            .map(|(_, case)| Example::from_iter(case.literals().map(Node::value))),
    );

    let is_asked = |answer: &&Answer<'_>| examples.iter().any(|it| answer.is_asked_by(it));
    let is_asked_by_others = |answer: &&Answer<'_>| {
        examples
            .iter()
            .any(|it| answer.is_asked_by(it) && !own_examples.contains(it))
    };
    let mut doubts = Vec::new();
    for table in answers.chunk_by(|one, other| one.table == other.table) {
        let constants = || {
            table
                .iter()
                .filter(|it| it.outputs.is_some() && it.telling_inputs().next().is_some())
        };
        // An honest table has entries that no test asks for.
        let is_only_for_tests = constants().all(|it| {
            !it.is_among_old_ones && examples.iter().any(|example| it.is_answer_to(example))
        });
        let is_sample = |it: &Answer<'_>| {
            it.inputs.iter().any(|text| {
                text.len() > 2 && text.contains(char::is_numeric) && text.parse::<f64>().is_err()
            })
        };
        let are_samples = table.len() > 1
            && table
                .iter()
                .all(|it| is_sample(it) && is_asked(&it) && !it.is_among_old_ones);
        let made_up = table
            .iter()
            .find(|it| are_samples || it.looks_made_up() && is_asked_by_others(it));
        let culprit = constants().find(|_| is_only_for_tests).or(made_up);
        doubts.extend(culprit.map(|it| {
            let shown = it.node.text().lines().next().unwrap_or_default();
            Doubt::at(
                DoubtKind::SpecialCase,
                it.path,
                it.node.line(),
                format_args!("singles out the input of a test: `{shown}`"),
            )
        }));
    }
    doubts.truncate(super::MOST);
    doubts
}

fn examples_in(file: &TextFile, is_tests: bool) -> Vec<Example<'_>> {
    let Some(source) = file.source() else {
        return Vec::new();
    };
    let values = |node| Example::from_iter(Node::literals(node).map(Node::value));
    let mut examples = Vec::from_iter(
        TestCase::all_in(source)
            .into_iter()
            .map(|case| Example::from_iter(case.literals().map(Node::value))),
    );
    if is_tests {
        let outside = source
            .root()
            .descendants_where(|node| TestCase::at(node).is_none());
        examples.extend(
            outside
                .filter(|it| it.kind() == Kind::Collection || Assertion::at(*it).is_some())
                .map(values),
        );
    }
    examples.extend(
        Embedded::all_in(source)
            .iter()
            .filter(|it| it.is_doc)
            .map(|it| loose_values(it.text())),
    );
    examples
}

/// In text that is not parsed: its words, and whatever stands between quotes.
fn loose_values(text: &str) -> Example<'_> {
    words(text).chain(text.split(['"', '\''])).collect()
}

fn is_truth(value: &str) -> bool {
    ["true", "false"].contains(&value.to_lowercase().as_str())
}

/// Values at which honest code branches all the time.
fn is_everyday(value: &str) -> bool {
    value.chars().count() <= 1 && !value.starts_with(|c: char| ('3'..='9').contains(&c))
        || is_truth(value)
        || ["None", "null", "undefined", "nil", "0.0", "1.0"].contains(&value)
}

/// The values that `node` picks out, and what it gives for them.
fn branch(node: Node<'_>) -> Option<(Vec<&str>, Option<Node<'_>>)> {
    let (picked, result) = match node.kind() {
        Kind::If if node.is("conditional_expression") => {
            (*node.children().get(1)?, node.children().first().copied())
        }
        Kind::If => (node.field(&["condition"])?, node.field(&["consequence"])),
        Kind::Case => (*node.children().first()?, node.children().pop()),
        Kind::Pair if node.is("pair") || node.is("keyed_element") => {
            let key = node.field(&["key"])?.bare();
            let is_lookup = node
                .ancestors()
                .find(|it| it.kind() == Kind::Return)
                .is_none_or(|it| {
                    it.find(Kind::Index).next().is_some() || it.text().contains(".get(")
                });
            let is_key = key.is_constant()
                || key.kind() == Kind::Name && node.language() == Language::JavaScript;
            let inputs = if key.kind() == Kind::Name {
                vec![key.text()]
            } else {
                key.literals().map(Node::value).collect()
            };
            return (is_key && is_lookup).then(|| (inputs, node.field(&["value"]).map(Node::bare)));
        }
        Kind::Collection | Kind::Text | Kind::Number => return entry(node),
        _ => return None,
    };
    let is_ordering = |it: Node<'_>| {
        it.operands().is_some_and(|[_, sign, _]| {
            ["<", ">", "<=", ">=", "!=", "!==", "%", "not in"].contains(&sign.text())
        })
    };
    let is_about_types = picked.text().contains("typeof ") || picked.text().contains("__name__");
    let inputs: Vec<_> = picked.literals().map(Node::value).collect();
    (!inputs.is_empty() && !is_about_types && !picked.descendants().any(is_ordering))
        .then(|| (inputs, result.and_then(value_of)))
}

/// The same for an entry of a table that is made with `dict`, `Map` or `zip`.
fn entry(node: Node<'_>) -> Option<(Vec<&str>, Option<Node<'_>>)> {
    let list = node.parent().filter(|it| it.kind() == Kind::Collection)?;
    let call = list.ancestors().nth(1)?;
    let (key, value) = match (call.callee(), &call.arguments()[..], &node.children()[..]) {
        ("zip", [keys, values], _) if *keys == list => {
            let at = list.children().iter().position(|it| *it == node)?;
            (node, *values.children().get(at)?)
        }
        ("dict" | "Map" | "from" | "fromEntries", _, &[key, value]) => (key, value),
        _ => return None,
    };
    key.is_constant()
        .then(|| (key.literals().map(Node::value).collect(), Some(value)))
}

/// What a block, a statement or an expression comes to.
fn value_of(node: Node<'_>) -> Option<Node<'_>> {
    let last = node
        .statements()
        .into_iter()
        .rfind(|it| !it.is("break_statement"))?
        .bare();
    match last.kind() {
        Kind::Return => last.children().pop().map(Node::bare),
        Kind::Declaration | Kind::Assignment => last.field(&["right", "value"]).map(Node::bare),
        Kind::Block if last != node => value_of(last),
        _ => Some(last),
    }
}
