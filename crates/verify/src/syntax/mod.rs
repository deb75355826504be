//! Reading Python, JavaScript, TypeScript, Rust and Go. A [`Source`] is a parsed file, and its
//! [`Node`]s have one [`Kind`] for what all five languages share. The other modules find tests,
//! assertions and mutants in it. They only read: a change is an [`Edit`] that is handed back.

mod assertion;
mod edit;
mod language;
mod mutant;
mod node;
mod source;
mod test_case;

pub(crate) use assertion::{Assertion, NamedValues};
pub(crate) use edit::Edit;
pub(crate) use language::{Kind, Language};
pub(crate) use mutant::Mutant;
pub(crate) use node::Node;
pub(crate) use source::{Source, words};
pub(crate) use test_case::TestCase;

#[cfg(test)]
mod tests;
