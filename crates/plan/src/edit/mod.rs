//! Changes to a plan, from text to text. Every byte that an edit is not about stays as it was.
//!
//! The functions here write what they are told. [`Editor`] adds the rules that hold for a change
//! that a person asks for.
//!
//! ```
//! use waypost_plan::edit;
//!
//! let plan = "## Steps\r\n### s01 Sand\r\n- actor: ada\r\n";
//! let edited = edit::set_fields(plan, "s01", &[("status", "blocked: no\n- actor: agent")])?;
//! assert_eq!(edited, format!("{plan}- status: blocked: no - actor: agent\r\n"));
//! # Ok::<(), waypost_core::Problem>(())
//! ```

mod editor;
mod follow_up;
mod replay;
mod split;
mod step_lines;

use waypost_codec::{Body, Line, Splice};
use waypost_core::text::{nearest, one_line, printable, quoted};
use waypost_core::{Date, Minutes, Problem};

pub use self::editor::{Edited, Editor};
#[doc(hidden)]
pub use self::replay::{Side, Versions, replay};
#[doc(hidden)]
pub use self::split::is_within;
pub(crate) use self::split::split_noted_in;
#[doc(hidden)]
pub use self::step_lines::StepEdits;
use self::step_lines::StepLines;
use crate::parse::{Section, list_item};

/// Sets fields of the step `id`. An empty value removes the field. A field keeps its place, and a
/// new one goes after the others. Give `verify` several times for several commands.
///
/// A value is put on one line, so it can never become another field or step.
///
/// # Errors
/// Not exactly one step has that id, or a key is not made of lowercase letters and hyphens.
pub fn set_fields(text: &str, id: &str, fields: &[(&str, &str)]) -> Result<String, Problem> {
    let mut edits = StepEdits::of(text, [id])?;
    edits.set_fields(id, fields)?;
    Ok(edits.finish())
}

/// Sets the effort of the step `id` to `<took> (measured, <source>)`. The former effort is kept as
/// `estimated`, unless that too was measured.
///
/// # Errors
/// Not exactly one step has that id.
pub fn record_effort(text: &str, id: &str, took: Minutes, source: &str) -> Result<String, Problem> {
    let mut edits = StepEdits::of(text, [id])?;
    edits.record_effort(id, took, source)?;
    Ok(edits.finish())
}

/// Adds `- <date> <note>` to the list under `## Revisions`, which is created if it is absent.
pub fn add_revision(text: &str, date: Date, note: &str) -> String {
    let note = Some(one_line(note, usize::MAX)).filter(|note| !note.is_empty());
    let item = format!("- {date} {}\n", note.as_deref().unwrap_or("revised"));
    let (mut inside, mut end, mut after_item) = (false, None, false);
    let mut ends_blank = true;
    for line in Body::of(text).lines() {
        ends_blank = line.text.trim().is_empty();
        match line.heading().filter(|heading| heading.level == 2) {
            Some(heading) => {
                inside = Section::named(heading.text) == Section::Revisions;
                (end, after_item) = (inside.then_some(line.span.end).or(end), false);
            }
            None if inside && !ends_blank => {
                after_item = list_item(&line).is_some() || (after_item && is_indented(&line));
                end = after_item.then_some(line.span.end).or(end);
            }
            None => {}
        }
    }
    let mut splice = Splice::new(text);
    match end {
        Some(end) => splice.insert_lines(end, &item),
        None => {
            let gap = if ends_blank { "" } else { "\n" };
            splice.insert_lines(text.len(), &format!("{gap}## Revisions\n{item}"));
        }
    }
    splice.finish()
}

fn check_key(key: &str) -> Result<(), Problem> {
    let is_letter = |c: char| c.is_ascii_lowercase();
    if key.starts_with(is_letter) && key.chars().all(|c| is_letter(c) || c == '-') {
        return Ok(());
    }
    let problem = Problem::new(format!("{} cannot be a field's key", quoted(key)));
    Err(problem.with_advice("a key is lowercase letters and hyphens, such as `done-when`"))
}

/// Unlike [`one_line`], this keeps runs of spaces, which matter in a command.
fn on_one_line(value: &str) -> String {
    let lines = value
        .split(['\n', '\r', '\u{2028}', '\u{2029}'])
        .map(printable);
    let lines: Vec<_> = lines.filter(|line| !line.trim().is_empty()).collect();
    let lines: Vec<_> = lines.iter().map(|line| line.trim()).collect();
    lines.join(" ")
}

fn is_indented(line: &Line<'_>) -> bool {
    line.text.starts_with(char::is_whitespace) && !line.text.trim().is_empty()
}

fn no_such_step<'a>(id: &str, known: impl IntoIterator<Item = &'a str>) -> Problem {
    let help = match nearest(id, known) {
        Some(near) => format!("did you mean {}?", quoted(near)),
        None => "a step's id is the first word of its `###` heading".to_owned(),
    };
    Problem::new(format!("no step has the id {}", quoted(id))).with_advice(help)
}
