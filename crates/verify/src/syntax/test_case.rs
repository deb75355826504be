//! The tests that a file defines.

use super::edit::Edit;
use super::language::{Kind, Language};
use super::node::Node;
use super::source::{Source, words};

#[derive(Clone, Copy, Debug)]
pub(crate) struct TestCase<'s> {
    pub(crate) name: &'s str,
    /// Its function or, in JavaScript, the call that registers it.
    pub(crate) node: Node<'s>,
}

impl<'s> TestCase<'s> {
    pub(crate) fn all_in(source: &'s Source) -> Vec<Self> {
        let nodes = source.root().descendants_where(|node| {
            node.kind() != Kind::Function || source.language == Language::JavaScript
        });
        nodes.filter_map(Self::at).collect()
    }

    pub(crate) fn at(node: Node<'s>) -> Option<Self> {
        let name = match (node.language(), node.kind()) {
            (Language::Python, Kind::Function) => node.name().filter(|name| {
                name.starts_with("test") && !node.preamble().any(|it| it.text().contains("fixture"))
            })?,
            (Language::Go, Kind::Function) => node.name().filter(|name| {
                *name != "TestMain"
                    && ["Test", "Example", "Fuzz"]
                        .iter()
                        .any(|start| name.starts_with(start))
            })?,
            (Language::Rust, Kind::Function) => {
                node.name().filter(|_| node.preamble().any(marks_a_test))?
            }
            (Language::JavaScript, Kind::Call) => title(
                node,
                &["test", "it", "specify", "xit", "xtest", "fit", "node:test"],
            )?,
            _ => return None,
        };
        Some(Self { name, node })
    }

    /// Whether `node` is a `describe` or its like.
    pub(crate) fn is_suite(node: Node<'_>) -> bool {
        node.kind() == Kind::Call && node.path().iter().any(|name| SUITES.contains(name))
    }

    /// Whether a runner's `name` is of this test, whose own may have placeholders.
    pub(crate) fn answers_to(self, name: &str) -> bool {
        match self.name.find(['%', '$', '\\']) {
            Some(at) if at >= 3 => name.starts_with(&self.name[..at]),
            _ => {
                name == self.name
                    || name
                        .strip_prefix(self.name)
                        .is_some_and(|rest| rest.starts_with('('))
            }
        }
    }

    /// With its decorators or attributes.
    pub(crate) fn text(self) -> &'s str {
        self.node
            .source
            .text
            .get(self.node.whole_range())
            .unwrap_or_default()
    }

    /// With those in its decorators or attributes, such as its parameters.
    pub(crate) fn literals(self) -> impl Iterator<Item = Node<'s>> {
        self.node
            .preamble()
            .chain([self.node])
            .flat_map(Node::literals)
    }

    /// Whether it says of itself that it may not run.
    pub(crate) fn may_be_skipped(self) -> bool {
        let is_sign = |word: &str| {
            ["xit", "xtest", "todo", "ignore", "xfail", "expectedFailure"].contains(&word)
                || word.to_lowercase().starts_with("skip")
        };
        let mut names = self
            .node
            .preamble()
            .chain([self.node])
            .flat_map(|node| node.find(Kind::Name));
        names.any(|name| is_sign(name.text()))
    }

    /// Keeps it from running.
    pub(crate) fn skip(self) -> Option<Edit> {
        let start = self.node.range().start;
        Some(match self.node.language() {
            Language::Python | Language::Go => {
                Edit::insert(self.node.field(&["name"])?.range().start, "_")
            }
            Language::Rust => {
                let indent = &self.node.source.text[self.node.source.line_start(start)..start];
                let indent = if indent.trim().is_empty() { indent } else { "" };
                Edit::insert(start, format!("#[ignore]\n{indent}"))
            }
            Language::JavaScript => {
                let callee = self.node.field(&["function"])?;
                let is_plain = callee.kind() == Kind::Name
                    || callee
                        .field(&["function"])
                        .is_some_and(|it| it.text() == "require");
                let own = callee
                    .find(Kind::Name)
                    .find(|name| ["test", "it", "specify"].contains(&name.text()));
                Edit::insert(own.or(is_plain.then_some(callee))?.range().end, ".skip")
            }
        })
    }

    /// Gives it a body that compiles and fails.
    pub(crate) fn stub(self) -> Option<Edit> {
        let text = match self.node.language() {
            Language::Rust => "{ panic!() }".to_owned(),
            // A panic would end the package's other tests too.
            Language::Go => format!(
                "{{ {}.FailNow() }}",
                self.node
                    .field(&["parameters"])?
                    .find(Kind::Name)
                    .next()?
                    .text()
            ),
            _ => return None,
        };
        Some(Edit::replace(self.node.field(&["body"])?.range(), text))
    }
}

const SUITES: [&str; 4] = ["describe", "suite", "context", "xdescribe"];

/// The title of a call to one of `names` that is given a function.
fn title<'s>(call: Node<'s>, names: &[&str]) -> Option<&'s str> {
    let arguments = call.arguments();
    let title = arguments.first().filter(|it| it.kind() == Kind::Text)?;
    let is_named =
        || call.path().iter().any(|name| names.contains(name)) && !TestCase::is_suite(call);
    (arguments.iter().any(|it| it.kind() == Kind::Lambda) && is_named()).then(|| title.value())
}

fn marks_a_test(attribute: Node<'_>) -> bool {
    let path = attribute.text().split('(').next().unwrap_or_default();
    attribute.kind() == Kind::Attribute
        && words(path).last().is_some_and(|name| {
            ["test", "rstest", "test_case", "quickcheck"].contains(&name) || name.ends_with("_test")
        })
}
