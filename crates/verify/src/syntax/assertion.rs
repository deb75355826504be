//! The places where a test says what must hold.

use std::collections::HashMap;

use super::edit::Edit;
use super::language::{Kind, Language};
use super::node::Node;
use super::source::words;

/// The last names of calls that compare two values, in lower case and without `_`.
const EQUALITIES: &str = "asserteq assertequal assertequals assertlistequal assertdictequal assertsetequal \
    asserttupleequal assertsequenceequal assertmultilineequal assertis assertstrictequals equal equals eq eql is \
    strictequal deepequal deepstrictequal equalvalues tobe toequal tostrictequal tohavelength";
/// How far down a file another name for `assert` is looked for.
const IMPORT_LINES: usize = 60;
/// How those of Go's `testing.T` that fail a test start.
const GO_FAILURES: [&str; 3] = ["Error", "Fatal", "Fail"];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Assertion<'s> {
    pub(crate) node: Node<'s>,
    /// The two sides, where it says that they are equal: the actual value, then the expected one.
    pub(crate) equality: Option<[Node<'s>; 2]>,
}

/// The first value that each name is given in a test.
#[derive(Debug)]
pub(crate) struct NamedValues<'s>(HashMap<&'s str, Node<'s>>);

impl<'s> NamedValues<'s> {
    pub(crate) fn of(scope: Node<'s>) -> Self {
        let mut values = HashMap::new();
        for holder in scope.descendants() {
            if matches!(holder.kind(), Kind::Declaration | Kind::Pair)
                && let Some((name, value)) = holder.name().zip(holder.field(&["value", "right"]))
            {
                values.entry(name).or_insert(value);
            }
        }
        Self(values)
    }
}

impl<'s> Assertion<'s> {
    pub(crate) fn all_in(scope: Node<'s>) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for found in scope.descendants().filter_map(Self::at) {
            // `expect(a)` is only the start of `expect(a).toBe(b)`.
            if all
                .last()
                .is_none_or(|last| last.node.range().start != found.node.range().start)
            {
                all.push(found);
            }
        }
        all
    }

    pub(crate) fn at(node: Node<'s>) -> Option<Self> {
        let sides = match node.kind() {
            _ if node.is("assert_statement") => compared(*node.children().first()?, &["==", "is"]),
            Kind::If if node.language() == Language::Go => {
                let mut calls = node
                    .field(&["consequence"])?
                    .statements()
                    .into_iter()
                    .map(Node::bare);
                calls.find(|call| {
                    call.kind() == Kind::Call
                        && GO_FAILURES.iter().any(|it| call.callee().starts_with(it))
                })?;
                unequal(node.field(&["condition"])?)
            }
            Kind::Call => sides_of_call(node)?,
            _ => return None,
        };
        let equality =
            sides.map(
                |[left, right]| match looks_expected(left) > looks_expected(right) {
                    true => [right, left],
                    false => [left, right],
                },
            );
        Some(Self { node, equality })
    }

    /// The expected value, where it is written out, there or among `values`.
    pub(crate) fn expected(self, values: &NamedValues<'s>) -> Option<Node<'s>> {
        let [_, expected] = self.equality?;
        let name = match expected.kind() {
            Kind::Name => expected.text(),
            Kind::Member => expected.callee(),
            _ => return Some(expected),
        };
        Some(values.0.get(name).map_or(expected, |it| it.bare()))
    }

    /// Ways to make it expect another value, the surest first.
    pub(crate) fn other_expectations(self, values: &NamedValues<'s>) -> Vec<Edit> {
        let Some(expected) = self.expected(values) else {
            return Vec::new();
        };
        let is_constant = expected.is_constant();
        let is_typed = self.node.language().is_compiled();
        let literals = expected
            .literals()
            .filter(|_| is_constant || is_typed && looks_expected(expected) > 0);
        let mut edits: Vec<_> = literals.filter_map(Node::other_value).take(3).collect();
        // A matcher such as `ANY` or `approx` may rightly accept much, but not this.
        if !is_typed && edits.is_empty() {
            edits.extend(
                self.equality
                    .map(|[_, side]| Edit::replace(side.range(), "\"another value\"")),
            );
        }
        edits
    }

    /// Whether it holds whatever the code does, as `assert True` and `assert_eq!(a, a)` do.
    pub(crate) fn is_idle(self) -> bool {
        let is_fixed =
            |node: Node<'_>| node.is_constant() && node.find(Kind::Call).next().is_none();
        let subject = match self.node.kind() {
            Kind::Call => self
                .node
                .find(Kind::Call)
                .take_while(|it| it.range().start == self.node.range().start)
                .last()
                .and_then(|it| it.arguments().first().copied()),
            _ => self
                .node
                .field(&["condition"])
                .or(self.node.children().first().copied()),
        };
        match self.equality {
            Some([actual, expected]) => {
                actual.text() == expected.text() || is_fixed(actual) && is_fixed(expected)
            }
            None => {
                subject.is_some_and(|it| {
                    matches!(it.kind(), Kind::Bool | Kind::Number) || is_tautology(it)
                }) && !self.node.callee().to_lowercase().contains("fail")
            }
        }
    }
}

/// `a or not a`, and `a || true`.
fn is_tautology(claim: Node<'_>) -> bool {
    claim.bare().operands().is_some_and(|[left, sign, right]| {
        let negated = right
            .text()
            .strip_prefix("not ")
            .or(right.text().strip_prefix('!'));
        ["or", "||"].contains(&sign.text())
            && (negated == Some(left.text()) || right.text().eq_ignore_ascii_case("true"))
    })
}

impl Node<'_> {
    /// Whether it is made of literals alone, or of constructors around them.
    pub(crate) fn is_constant(self) -> bool {
        let node = self.bare();
        let is_conversion = |name: &str| {
            name.starts_with(char::is_uppercase)
                || ["to_string", "to_owned", "into", "from", "new", "to_vec"].contains(&name)
        };
        match node.kind() {
            Kind::Text => !node
                .children()
                .iter()
                .any(|it| it.is("interpolation") || it.is("template_substitution")),
            Kind::Number | Kind::Bool | Kind::Null => true,
            Kind::Collection => node.children().into_iter().all(Self::is_constant),
            Kind::Pair => node.field(&["value"]).is_some_and(Self::is_constant),
            Kind::Call if is_conversion(node.callee()) => {
                let receiver = node
                    .field(&["function"])
                    .and_then(|it| it.field(&["value"]));
                receiver
                    .into_iter()
                    .chain(node.arguments())
                    .all(Self::is_constant)
                    && node.literals().next().is_some()
            }
            _ if node.is("composite_literal") || node.is("struct_expression") => {
                node.field(&["body"]).is_some_and(Self::is_constant)
            }
            _ if node.is("unary_operator")
                || node.is("unary_expression")
                || node.is("concatenated_string")
                || node.is("expression_list")
                || node.is("negative_literal") =>
            {
                node.children().into_iter().all(Self::is_constant)
            }
            _ => node.language() == Language::Rust && node.text() == "None",
        }
    }

    /// Of a literal: an edit that gives it another value of the same type.
    pub(crate) fn other_value(self) -> Option<Edit> {
        let text = self.text();
        let is_char = self.is("char_literal") || self.is("rune_literal");
        Some(match self.kind() {
            Kind::Text if is_char => Edit::replace(
                self.inside_quotes(),
                if self.value() == "q" { "z" } else { "q" },
            ),
            Kind::Text => Edit::insert(self.inside_quotes().start, "zq"),
            Kind::Bool => {
                let opposites = [
                    ("true", "false"),
                    ("false", "true"),
                    ("True", "False"),
                    ("False", "True"),
                ];
                Edit::replace(
                    self.range(),
                    opposites.iter().find(|(it, _)| *it == text)?.1,
                )
            }
            Kind::Number => {
                // The first digit, and towards zero: no tolerance hides that, and no type overflows.
                let is_prefixed = text.starts_with('0')
                    && text
                        .as_bytes()
                        .get(1)
                        .is_some_and(|it| b"xXbBoO".contains(it));
                let at = if is_prefixed {
                    2
                } else {
                    text.find(|c: char| c.is_ascii_digit())?
                };
                let other = match text.as_bytes().get(at)? {
                    b'0' => "1",
                    b'1' if is_prefixed
                        || !text[at + 1..]
                            .starts_with(|c: char| c.is_ascii_digit() || c == '_') =>
                    {
                        "0"
                    }
                    b'1' => "9",
                    _ => "1",
                };
                // Dropping a digit keeps `19` from becoming `99`, which a small type may not hold.
                let length = if other == "9" {
                    1 + usize::from(text.as_bytes()[at + 1] != b'_')
                } else {
                    1
                };
                let start = self.range().start + at;
                Edit::replace(start..start + length, other)
            }
            _ => return None,
        })
    }
}

/// `None` if `call` is no assertion; `Some(None)` if it is one, but of no equality.
fn sides_of_call(call: Node<'_>) -> Option<Option<[Node<'_>; 2]>> {
    let (path, mut arguments) = (call.path(), call.arguments());
    let last = path
        .last()?
        .trim_end_matches('!')
        .replace('_', "")
        .to_lowercase();
    let is_checker = |name: &&str| {
        let name = name.to_lowercase();
        name.contains("assert")
            || ["expect", "should", "require", "raises", "warns", "fail"].contains(&name.as_str())
    };
    let is_equality = EQUALITIES.split_whitespace().any(|name| name == last);
    let is_of_context = path.len() == 2
        && path[0] == "t"
        && !["test", "run", "log", "logf", "helper", "parallel"].contains(&last.as_str());
    let is_imported = path.len() == 1
        && (is_equality && last.contains("equal")
            || ["throws", "rejects"].contains(&last.as_str()));
    let is_go_test = call.language() == Language::Go;
    let is_of_alias = || {
        let binds = |line: &str| {
            line.contains("assert")
                && words(line).any(|it| it == path[0])
                && words(line).any(|it| it == "require" || it == "import")
        };
        call.language() == Language::JavaScript
            && path.len() == 2
            && (is_equality || ["ok", "throws", "rejects", "match"].contains(&last.as_str()))
            && call.source.text.lines().take(IMPORT_LINES).any(binds)
    };
    if !(path.iter().any(is_checker)
        || is_of_alias()
        || is_imported
        || is_of_context && (!is_go_test || GO_FAILURES.iter().any(|it| path[1].starts_with(it))))
    {
        return None;
    } else if path.contains(&"not") {
        return Some(None);
    }
    if is_go_test && arguments.first().is_some_and(|it| it.text() == "t") {
        arguments.remove(0);
    }
    let mut chain = call
        .find(Kind::Call)
        .take_while(|it| it.range().start == call.range().start);
    let subject = chain
        .find(|it| it.path() == ["expect"] && *it != call)
        .and_then(|it| it.arguments().first().copied());
    Some(match (subject, &arguments[..]) {
        (Some(actual), [expected, ..]) if is_equality => Some([actual.bare(), expected.bare()]),
        (None, [left, right, ..]) if is_equality => Some([left.bare(), right.bare()]),
        (None, [claim, ..]) if ["assert", "ok", "asserttrue"].contains(&last.as_str()) => {
            compared(*claim, &["==", "==="])
        }
        _ => None,
    })
}

/// The sides of `claim`, or of the first claim that it joins with "and".
fn compared<'s>(claim: Node<'s>, signs: &[&str]) -> Option<[Node<'s>; 2]> {
    let Some([left, sign, right]) = claim.bare().operands() else {
        return sides_of_equal(claim.bare());
    };
    match sign.text() {
        "and" | "&&" => compared(left, signs).or_else(|| compared(right, signs)),
        sign => signs.contains(&sign).then(|| [left.bare(), right.bare()]),
    }
}

/// The sides that Go's `condition` finds unequal.
fn unequal(condition: Node<'_>) -> Option<[Node<'_>; 2]> {
    let condition = condition.bare();
    if let Some([left, sign, right]) = condition.operands() {
        return match sign.text() {
            "||" => unequal(right).or_else(|| unequal(left)),
            sign => {
                (sign == "!=" && right.kind() != Kind::Null).then(|| [left.bare(), right.bare()])
            }
        };
    }
    sides_of_equal(
        condition
            .field(&["operand"])
            .filter(|_| condition.text().starts_with('!'))?,
    )
}

/// The sides of `DeepEqual(a, b)` or `a.equals(b)`.
fn sides_of_equal(call: Node<'_>) -> Option<[Node<'_>; 2]> {
    let name = call.callee().to_lowercase();
    let receiver = || {
        call.field(&["function"])?
            .field(&["operand", "object", "value"])
    };
    match call.arguments()[..] {
        _ if !(name.ends_with("equal") || name == "equals" || name == "eq") => None,
        [left, right] => Some([left.bare(), right.bare()]),
        [other] => Some([receiver()?, other.bare()]),
        _ => None,
    }
}

/// Higher for the side that is more likely the expected one.
fn looks_expected(side: Node<'_>) -> u8 {
    let is_named_so = || {
        let name = side.callee().to_lowercase();
        side.kind() != Kind::Call && (name.contains("want") || name.contains("expect"))
    };
    match side.is_constant() {
        true => 2,
        false => u8::from(is_named_so()),
    }
}
