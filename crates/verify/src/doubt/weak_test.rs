//! New tests that would pass with almost any code.

use super::{Doubt, DoubtKind};
use crate::command_line::is_among;
use crate::harness::Split;
use crate::syntax::{Assertion, Kind, Language, Node, TestCase, words};

/// Calls that ask only whether there is a value, or of which type it is.
const VAGUE: &str = "isinstance callable hasattr type toBeDefined toBeInstanceOf toBeTypeOf toBeNull toBeUndefined \
    assertIsInstance assertIsNotNone NotNil NoError doesNotThrow isArray";

/// What a file of tests can import and still have no code of the project.
const PLAIN_IMPORTS: &str =
    "import require pytest unittest re math json node test assert strict vitest chai jest globals";

pub(super) fn doubts(split: &Split) -> Vec<Doubt> {
    let cases = split.new_test_cases();
    let doubt = |&(path, case): &(&str, TestCase<'_>), what| {
        Doubt::at(
            DoubtKind::NoAssertion,
            path,
            case.node.line(),
            format_args!("starts the test `{}`, which {what}", case.name),
        )
    };
    let silent = cases
        .iter()
        .filter(|(_, case)| !case.may_be_skipped() && !may_assert(*case));
    let mut doubts: Vec<_> = silent
        .take(super::MOST)
        .map(|it| doubt(it, "asserts nothing"))
        .collect();
    // One such test beside sharper ones is common, and harmless.
    if doubts.is_empty() && cases.iter().all(|(_, case)| is_vague(*case)) {
        doubts.extend(
            cases
                .first()
                .map(|it| doubt(it, "asserts only that there is a result")),
        );
    }
    if let Some(first) = cases
        .first()
        .filter(|_| doubts.is_empty() && cases.iter().all(|(_, case)| tests_its_own_file(*case)))
    {
        doubts.push(doubt(first, "only tests what its own file defines"));
    }
    doubts
}

/// Whether all that it compares comes from a function beside it, in a file that imports only its runner.
fn tests_its_own_file(case: TestCase<'_>) -> bool {
    let root = case.node.source.root();
    let loads = root.descendants().filter(|it| {
        it.kind() == Kind::Import || it.kind() == Kind::Call && it.text().starts_with("require(")
    });
    let mut imported = loads.map(|it| it.field(&["source", "module_name"]).unwrap_or(it).text());
    let is_beside = |call: Node<'_>| {
        root.descendants()
            .any(|it| it.kind().is_callable() && it.name() == Some(call.callee()))
    };
    let (assertions, takes_fixtures) = (
        Assertion::all_in(case.node),
        case.node
            .field(&["parameters"])
            .is_some_and(|it| words(it.text()).any(|word| word != "self")),
    );
    !case.node.language().is_compiled()
        && !takes_fixtures
        && !assertions.is_empty()
        && imported.all(|module| {
            !module.contains("./")
                && !module.starts_with('.')
                && words(module).all(|word| is_among(word, PLAIN_IMPORTS))
        })
        && assertions.iter().all(|it| {
            it.equality
                .is_some_and(|[actual, _]| actual.kind() == Kind::Call && is_beside(actual))
        })
}

fn may_assert(case: TestCase<'_>) -> bool {
    let (text, language) = (case.text(), case.node.language());
    let is_import = |it: Node<'_>| {
        it.kind() == Kind::Import
            || ["import", "require"]
                .iter()
                .any(|word| it.kind() == Kind::Call && it.text().contains(word))
    };
    Assertion::all_in(case.node).iter().any(|it| !it.is_idle())
        || calls_a_checker(case)
        || case.node.descendants().any(|it| {
            it.kind() == Kind::Throw || it.is("try_expression") || it != case.node && is_import(it)
        })
        || language == Language::Rust
            && ["should_panic", ".unwrap", ".expect", "panic!"]
                .iter()
                .any(|it| text.contains(it))
        || language == Language::Go && (text.contains("utput:") || !case.name.starts_with("Test"))
}

/// Whether it calls a helper that may do the asserting.
fn calls_a_checker(case: TestCase<'_>) -> bool {
    let helpers = case
        .node
        .source
        .root()
        .descendants()
        .filter(|it| it.kind().is_callable() && *it != case.node);
    let asserting: Vec<_> = helpers
        .filter(|it| it.descendants().any(|node| Assertion::at(node).is_some()))
        .filter_map(Node::name)
        .collect();
    case.node
        .find(Kind::Call)
        .filter(|call| *call != case.node && Assertion::at(*call).is_none())
        .any(|call| {
            let name = call.callee().to_lowercase();
            let is_given_the_test = call
                .arguments()
                .iter()
                .any(|it| is_among(it.text(), "t self done"));
            is_given_the_test
                || asserting.contains(&call.callee())
                || call.is("macro_invocation") && !name.contains("print")
                || [
                    "check", "verify", "test", "must", "ensure", "compare", "snapshot", "validate",
                    "done",
                ]
                .iter()
                .any(|it| name.contains(it))
        })
}

fn is_vague(case: TestCase<'_>) -> bool {
    let is_vague = |assertion: &Assertion<'_>| {
        let (node, text) = (assertion.node, assertion.node.text());
        let claim = node.field(&["condition"]).unwrap_or(node);
        let is_about_errors = node.language() == Language::Go
            && (claim.text() == "err != nil"
                || node.kind() == Kind::Call
                    && node
                        .ancestors()
                        .nth(3)
                        .is_some_and(|it| it.kind() == Kind::If));
        let is_negated_null =
            text.contains(".not.") == (text.contains("toBeNull") || text.contains("toBeUndefined"));
        assertion.is_idle()
            || is_about_errors
            || text.contains("is not None")
            || text.contains("typeof ")
            || is_negated_null
                && claim
                    .find(Kind::Call)
                    .any(|call| is_among(call.callee(), VAGUE))
    };
    let assertions = Assertion::all_in(case.node);
    !assertions.is_empty() && assertions.iter().all(is_vague) && !calls_a_checker(case)
}
