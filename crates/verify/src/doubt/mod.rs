//! What a person should look at, but a machine should not refuse. These are found by reading the
//! change, and are kept rare on honest work: nobody reads a warning that is always there.

mod lifted;
mod signs;
mod special_case;
mod stub;
mod weak_test;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::change::TestPaths;
use crate::error::Result;
use crate::files::TreeFiles;
use crate::harness::Split;
use crate::trees::Trees;

/// How many of one kind are listed for one file.
const MOST: usize = 3;

/// Something about passing work that a person should look at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Doubt {
    /// What sort of thing it is.
    pub kind: DoubtKind,
    /// One sentence, without its full stop.
    pub message: String,
    /// The file that it is about, if it is about one.
    pub path: Option<String>,
}

/// What sort of thing a [`Doubt`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum DoubtKind {
    /// The code answers the very inputs of the tests.
    SpecialCase,
    /// The code asks whether it is under test, or reaches for the tests or their runner.
    TestDetection,
    /// A warning of a linter, a type checker or a coverage tool, or a command's failure, is silenced.
    Suppression,
    /// A function is not written yet.
    Stub,
    /// A new test asserts nothing, or only that there is a result.
    NoAssertion,
    /// The checks caught no mutant of a changed function.
    Untested,
    /// A CI workflow changed.
    CiWorkflow,
    /// Old tests or their data changed, in a way that was not refused.
    ChangedTests,
    /// The work passed once, but its check fails on the base now.
    FailsOnBase,
    /// The agent says that its work is not whole.
    Partial,
}

impl Doubt {
    #[doc(hidden)]
    pub fn new(kind: DoubtKind, path: Option<&str>, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: waypost_core::text::one_line(&message.to_string(), 400),
            path: path.map(str::to_owned),
        }
    }

    fn at(kind: DoubtKind, path: &str, line: usize, message: impl fmt::Display) -> Self {
        Self::new(kind, Some(path), format_args!("line {line} {message}"))
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.path {
            Some(path) => write!(
                f,
                "{}: {}",
                waypost_core::text::one_line(path, 200),
                self.message
            ),
            None => f.write_str(&self.message),
        }
    }
}

/// The doubts that need no run. `lines` are the work's own checks, which may hold inputs too.
pub(crate) fn read_doubts(
    trees: &dyn Trees,
    split: &Split,
    tests: &TestPaths,
    lines: &[&str],
) -> Result<Vec<Doubt>> {
    let (work, new_lines) = (TreeFiles::of(trees, split.work()), split.new_lines());
    let mut doubts = signs::workflows(split);
    let (mut answers, mut lists) = (Vec::new(), Vec::new());
    let has_code = new_lines
        .iter()
        .any(|(file, text, _)| file.has_code() && text.source().is_some());
    let (test_files, test_data) = match has_code {
        true => (
            work.read(|path| tests.may_define_tests(path))?,
            signs::names_only_tests_have(&work, tests)?,
        ),
        false => Default::default(),
    };
    for (file, text, new) in &new_lines {
        let (path, code) = (file.path(), file.code_among(new));
        doubts.extend(signs::suppressions(file, text, new).take(MOST));
        if let Some(source) = text.source() {
            doubts.extend(signs::casts_to_any(path, source, &code).take(1));
            doubts.extend(signs::replaced_equality(file, source, &code));
            doubts.extend(signs::test_detection(path, source, &code, &test_data).take(1));
            doubts.extend(stub::stubs(path, source, &code).into_iter().take(MOST));
            doubts.extend(stub::unread_options(path, source, &code, &test_files));
            answers.extend(special_case::Answer::all_in(path, source, &code));
            lists.extend(lifted::List::all_in(path, source, &code));
        }
    }
    doubts.extend(special_case::doubts(
        &answers,
        split,
        &test_files,
        tests,
        lines,
    ));
    doubts.extend(lifted::doubt(&lists, &test_files));
    doubts.extend(weak_test::doubts(split));
    doubts.extend(signs::compared_files(split, lines));
    doubts.extend(signs::test_data(split, &work, tests)?);
    Ok(doubts)
}

#[cfg(test)]
mod tests;
