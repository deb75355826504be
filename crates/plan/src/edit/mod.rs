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

use waypost_codec::{Body, Line, Splice};
use waypost_core::text::{nearest, one_line, printable, quoted};
use waypost_core::{Date, Minutes, Problem};

pub use self::editor::{Edited, Editor};
#[doc(hidden)]
pub use self::replay::{Side, Versions, replay};
#[doc(hidden)]
pub use self::split::is_within;
pub(crate) use self::split::split_noted_in;
use crate::parse::field::{Field, Key, bullet};
use crate::parse::step::{id_and_title, within_limit};
use crate::parse::{Section, list_item};
use crate::{TimeSource, value};

/// Sets fields of the step `id`. An empty value removes the field. A field keeps its place, and a
/// new one goes after the others. Give `verify` several times for several commands.
///
/// A value is put on one line, so it can never become another field or step.
///
/// # Errors
/// Not exactly one step has that id, or a key is not made of lowercase letters and hyphens.
pub fn set_fields(text: &str, id: &str, fields: &[(&str, &str)]) -> Result<String, Problem> {
    let step = StepLines::find(text, id)?;
    let mut splice = Splice::new(text);
    for (at, &(key, _)) in fields.iter().enumerate() {
        check_key(key)?;
        if fields[..at].iter().any(|earlier| earlier.0 == key) {
            continue;
        }
        let given = fields.iter().filter(|field| field.0 == key);
        let mut values: Vec<_> = given.map(|field| on_one_line(field.1)).collect();
        if Key::named(key) != Some(Key::Verify) {
            values.drain(..values.len() - 1);
        }
        values.retain(|value| !value.is_empty());
        step.set(key, &values, &mut splice);
    }
    Ok(splice.finish())
}

/// Sets the effort of the step `id` to `<took> (measured, <source>)`. The former effort is kept as
/// `estimated`, unless that too was measured.
///
/// # Errors
/// Not exactly one step has that id.
pub fn record_effort(text: &str, id: &str, took: Minutes, source: &str) -> Result<String, Problem> {
    let step = StepLines::find(text, id)?;
    let former = step.value("effort");
    let is_estimate = |former: &&str| {
        value::duration(former).is_some_and(|it| it.source != Some(TimeSource::Measured))
    };
    let measured = format!("{took} (measured, {source})");
    let estimated = former
        .filter(is_estimate)
        .map(|latest| match step.value("estimated") {
            Some(earlier) if earlier != latest => format!("{latest}; before that {earlier}"),
            _ => latest.to_owned(),
        });
    let mut fields = vec![("effort", measured.as_str())];
    fields.extend(estimated.as_deref().map(|it| ("estimated", it)));
    set_fields(text, id, &fields)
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

/// One step's heading, and the lines below it.
struct StepLines<'a> {
    heading: Line<'a>,
    below: Vec<Line<'a>>,
}

impl<'a> StepLines<'a> {
    fn find(text: &'a str, wanted: &str) -> Result<Self, Problem> {
        let (mut section, mut inside) = (Section::Other, false);
        let (mut found, mut others) = (None::<Self>, Vec::new());
        for line in Body::of(text).lines() {
            match line.heading() {
                Some(heading) if heading.level == 2 => {
                    (section, inside) = (Section::named(heading.text), false);
                }
                Some(heading) if heading.level == 3 && section == Section::Steps => {
                    let id = within_limit(id_and_title(heading.text).0);
                    inside = id == wanted;
                    if !inside {
                        others.push(id);
                    } else if found.is_some() {
                        let message = format!("two steps have the id {}", quoted(id));
                        return Err(Problem::new(message).at_line(text, line.number));
                    } else {
                        let (heading, below) = (line, Vec::new());
                        found = Some(Self { heading, below });
                    }
                }
                _ => match &mut found {
                    Some(step) if inside => step.below.push(line),
                    _ => {}
                },
            }
        }
        found.ok_or_else(|| no_such_step(wanted, others))
    }

    fn fields(&self, key: &str) -> impl Iterator<Item = (&Line<'a>, Field<'a>)> {
        let lines = self.below.iter().filter(|line| !line.fenced);
        let fields = lines.filter_map(|line| Some((line, Field::of(line.text)?)));
        fields.filter(move |(_, field)| field.key.eq_ignore_ascii_case(key))
    }

    fn value(&self, key: &str) -> Option<&'a str> {
        let last = self.fields(key).last().map(|(_, it)| it.rest.trim());
        last.filter(|value| !value.is_empty())
    }

    /// The number of a line that carries on a value of `key`, and would be left behind by a new one.
    fn continuation_of(&self, key: &str) -> Option<usize> {
        self.fields(key).find_map(|(line, _)| {
            let next = self.below.get(line.number - self.heading.number)?;
            let is_text = is_indented(next) && bullet(next.text.trim_start()).is_none();
            is_text.then_some(next.number)
        })
    }

    /// Puts `values` on the last lines that have `key`, and removes its other lines.
    fn set(&self, key: &str, values: &[String], splice: &mut Splice<'_>) {
        let existing: Vec<_> = self.fields(key).collect();
        let (spare, reused) = existing.split_at(existing.len().saturating_sub(values.len()));
        for (line, _) in spare {
            splice.replace(line.span.clone(), "");
        }
        for ((line, field), value) in reused.iter().zip(values) {
            let end = line.text_span().end;
            splice.replace(end - field.rest.len()..end, &format!(" {value}"));
        }
        let (end, bullet) = self.end_of_fields();
        for value in &values[reused.len()..] {
            splice.insert_lines(end, &format!("{bullet} {key}: {value}\n"));
        }
    }

    /// Where a new field goes, and the bullet that the step uses.
    fn end_of_fields(&self) -> (usize, &str) {
        let is_field = |line: &Line<'_>| {
            !line.fenced && Field::of(line.text).is_some_and(|it| Key::named(it.key).is_some())
        };
        let Some(last) = self.below.iter().rposition(is_field) else {
            return (self.heading.span.end, "-");
        };
        let (field, rest) = (&self.below[last], &self.below[last + 1..]);
        let nested = rest.iter().take_while(|it| is_indented(it) && !it.fenced);
        (nested.last().unwrap_or(field).span.end, &field.text[..1])
    }
}
