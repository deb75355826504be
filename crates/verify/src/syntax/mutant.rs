//! Small faults to put into code, to see whether its checks notice.

use std::collections::{BTreeMap, BTreeSet};

use super::edit::Edit;
use super::language::{Kind, Language};
use super::node::Node;
use super::source::Source;

/// Each sign with the one that takes its place. None gives the same result but at a boundary.
const SWAPS: [(&str, &str); 22] = [
    ("==", "!="),
    ("!=", "=="),
    ("===", "!=="),
    ("!==", "==="),
    ("<", ">="),
    (">=", "<"),
    (">", "<="),
    ("<=", ">"),
    ("in", "not in"),
    ("not in", "in"),
    ("is", "is not"),
    ("is not", "is"),
    ("&&", "||"),
    ("||", "&&"),
    ("and", "or"),
    ("or", "and"),
    ("+", "-"),
    ("-", "+"),
    ("*", "+"),
    ("/", "*"),
    ("//", "*"),
    ("%", "*"),
];
/// Calls whose arguments are only for people to read.
const MESSAGES: &str = "print println eprintln log logger logging console warn warnings debug info trace \
    panic expect Errorf errors Error unreachable todo unimplemented require";

#[derive(Clone, Debug)]
pub(crate) struct Mutant {
    /// The outermost function around it.
    pub(crate) function: Option<String>,
    pub(crate) edit: Edit,
}

impl Mutant {
    /// At most one for each of `lines`. Of faults that are alike, it takes one in what `old` lacks.
    pub(crate) fn all_in(source: &Source, lines: &BTreeSet<usize>, old: &str) -> Vec<Self> {
        let is_open =
            |node: Node<'_>| lines.range(node.lines()).next().is_some() && !is_inert(node);
        let mut best: BTreeMap<usize, ((u8, bool), Node<'_>, Edit)> = BTreeMap::new();
        for node in source
            .root()
            .descendants_where(is_open)
            .filter(|node| lines.contains(&node.line()) && !is_inert(*node))
        {
            if let Some((rank, edit)) = fault(node)
                && let rank = (rank, node.kind() == Kind::Text && old.contains(node.text()))
                && best.get(&node.line()).is_none_or(|(best, ..)| rank < *best)
            {
                best.insert(node.line(), (rank, node, edit));
            }
        }
        let mutant = |(_, node, edit): (_, Node<'_>, Edit)| {
            let around = node
                .ancestors()
                .filter(|it| it.kind().is_callable())
                .filter_map(Node::name)
                .last();
            Self {
                function: around.map(str::to_owned),
                edit,
            }
        };
        best.into_values().map(mutant).collect()
    }
}

/// A fault at `node`. Of a line's faults, the one with the lowest rank is the most telling.
fn fault(node: Node<'_>) -> Option<(u8, Edit)> {
    let is_python = node.language() == Language::Python;
    match node.kind() {
        Kind::Binary => {
            let [left, sign, right] = node.operands()?;
            let joins_text =
                sign.text() == "+" && [left, right].iter().any(|it| it.kind() == Kind::Text);
            let (_, other) = SWAPS
                .iter()
                .find(|(it, _)| *it == sign.text() && !joins_text)?;
            Some((1, Edit::replace(sign.range(), *other)))
        }
        Kind::If => {
            let condition = node
                .field(&["condition"])
                .filter(|it| !it.text().contains("let "))?;
            let negated = match is_python {
                true => format!("not ({})", condition.text()),
                false => format!("(!({}))", condition.text()),
            };
            Some((0, Edit::replace(condition.range(), negated)))
        }
        Kind::Bool => Some((2, node.other_value()?)),
        Kind::Return if !node.language().is_compiled() => {
            let value = node.children().pop().filter(|it| it.kind() != Kind::Null)?;
            Some((
                3,
                Edit::replace(value.range(), if is_python { "None" } else { "undefined" }),
            ))
        }
        Kind::Number => Some((4, node.other_value()?)),
        Kind::Text => Some((5, node.other_value()?)),
        _ => None,
    }
}

/// Whether nothing in `node` is behaviour that a test would be expected to hold.
fn is_inert(node: Node<'_>) -> bool {
    match node.kind() {
        Kind::Import | Kind::Attribute | Kind::Throw | Kind::Comment => true,
        Kind::Statement => node.bare().kind() == Kind::Text,
        Kind::Call => node
            .path()
            .iter()
            .any(|name| MESSAGES.split_whitespace().any(|it| it == *name)),
        _ => [
            "type",
            "type_annotation",
            "type_alias_declaration",
            "interface_declaration",
            "field_declaration",
        ]
        .iter()
        .any(|it| node.is(it)),
    }
}
