//! The page's parts, as HTML. The script only swaps them in, so all escaping is done here, by the
//! report's escaper.

mod change;
mod labels;
mod output;
mod plan;
mod step;

use askama::Template;
use waypost_core::Problem;
use waypost_core::text::revealed;
use waypost_foreman::Error;

pub(crate) use change::change;
pub(crate) use output::output;
pub(crate) use plan::{home, plan};
pub(crate) use step::step;

#[derive(Template)]
#[template(path = "shell.html")]
struct Shell<'a> {
    person: &'a str,
}

#[derive(Template)]
#[template(path = "trouble.html")]
struct Trouble {
    why: String,
}

/// What the browser loads once.
pub(crate) fn shell(person: &str) -> String {
    Shell { person }.to_string()
}

/// Stands in for a part that could not be read.
pub(crate) fn trouble(error: &Error) -> String {
    Trouble {
        why: in_words(error),
    }
    .to_string()
}

/// A path on one line, with every character of it to be seen.
pub(crate) fn file_name(path: &str) -> String {
    revealed(&path.replace('\n', "<U+000A>").replace('\t', "<U+0009>"))
}

/// An error with its advice, a line each.
pub(crate) fn in_words(error: &Error) -> String {
    let with_advice = |problem: &Problem| {
        let advice = problem.advice().map(labels::sentence);
        [labels::sentence(&problem.to_string())]
            .into_iter()
            .chain(advice)
    };
    let problems = match error {
        Error::Refused(problem) => std::slice::from_ref(problem),
        Error::Unusable(problems) => problems,
        other => return other.to_string(),
    };
    Vec::from_iter(problems.iter().flat_map(with_advice)).join("\n")
}
