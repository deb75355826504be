use std::borrow::Cow;

use tree_sitter::{Parser, Tree};
use waypost_core::limits;

use super::language::Language;

/// How many pieces one syntax error may span.
const UNPLACED_PIECES: u32 = 10_000;

/// A parsed file. Where it has a syntax error, the rest is still read.
#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) language: Language,
    pub(crate) text: String,
    pub(super) tree: Tree,
}

impl Source {
    /// `None` for another language, and for a file that is too large, nests too deep or is too broken.
    pub(crate) fn parse(path: &str, text: &str) -> Option<Self> {
        let language = Language::of(path).filter(|_| text.len() <= limits::PARSED_BYTES)?;
        let mut parser = Parser::new();
        parser.set_language(&language.grammar(path)?).ok()?;
        let parsed = match language {
            Language::Rust => with_macros_as_calls(text),
            _ => Cow::Borrowed(text.as_bytes()),
        };
        let tree = parser.parse(parsed, None).filter(is_within_limits)?;
        Some(Self {
            language,
            text: text.to_owned(),
            tree,
        })
    }

    pub(crate) fn has_error(&self) -> bool {
        self.tree.root_node().has_error()
    }

    /// Where the line that holds the byte `at` starts.
    pub(crate) fn line_start(&self, at: usize) -> usize {
        self.text.as_bytes()[..at]
            .iter()
            .rposition(|&byte| byte == b'\n')
            .map_or(0, |end| end + 1)
    }
}

/// The names and numbers in `text`.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

/// The grammar does not parse a macro's arguments. Those of the usual macros are expressions, so it
/// is shown `assert_eq_(a, b)` and `    [a, b]`, at the same bytes.
fn with_macros_as_calls(text: &str) -> Cow<'_, [u8]> {
    let mut bytes = Cow::Borrowed(text.as_bytes());
    for (at, _) in text.match_indices('!') {
        let name = text[..at]
            .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
            .unwrap_or_default();
        let is_plain = [
            "assert",
            "assert_eq",
            "assert_ne",
            "format",
            "panic",
            "todo",
            "unimplemented",
        ]
        .contains(&name);
        match text.as_bytes().get(at + 1) {
            Some(b'(') if is_plain => bytes.to_mut()[at] = b'_',
            Some(b'[') if name == "vec" => bytes.to_mut()[at - name.len()..=at].fill(b' '),
            _ => {}
        }
    }
    bytes
}

/// What the grammar cannot place, such as brackets that never close, is one flat list. To find the
/// parent of anything in it takes a walk along that list.
fn is_within_limits(tree: &Tree) -> bool {
    let (mut cursor, mut depth) = (tree.walk(), 0);
    loop {
        let node = cursor.node();
        if depth > limits::SYNTAX_DEPTH || node.is_error() && node.child_count() > UNPLACED_PIECES {
            return false;
        } else if cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return true;
            }
            depth -= 1;
        }
    }
}
