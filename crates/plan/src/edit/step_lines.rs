//! Finding steps in a plan's text, and changing their fields there.

use std::collections::{HashMap, HashSet};

use waypost_codec::{Body, Line, Splice};
use waypost_core::text::quoted;
use waypost_core::{Minutes, Problem};

use super::{check_key, is_indented, no_such_step, on_one_line};
use crate::parse::Section;
use crate::parse::field::{Field, Key, bullet};
use crate::parse::step::{id_and_title, within_limit};
use crate::{TimeSource, value};

/// Edits to any number of steps, for which the text is read once. Each key of a step may be set once.
#[derive(Debug)]
pub struct StepEdits<'a> {
    found: HashMap<&'a str, StepLines<'a>>,
    /// The ids of the rest.
    others: Vec<&'a str>,
    splice: Splice<'a>,
}

impl<'a> StepEdits<'a> {
    /// Only the steps `ids` can be edited. It is an error if two steps have one of them.
    pub fn of<'i>(text: &'a str, ids: impl IntoIterator<Item = &'i str>) -> Result<Self, Problem> {
        let wanted = HashSet::<_>::from_iter(ids);
        let (mut found, mut others) = (HashMap::new(), Vec::new());
        let (mut section, mut inside) = (Section::Other, None::<&mut StepLines<'a>>);
        for line in Body::of(text).lines() {
            match line.heading() {
                Some(heading) if heading.level == 2 => {
                    (section, inside) = (Section::named(heading.text), None);
                }
                Some(heading) if heading.level == 3 && section == Section::Steps => {
                    let id = within_limit(id_and_title(heading.text).0);
                    if !wanted.contains(id) {
                        others.push(id);
                        inside = None;
                    } else if found.contains_key(id) {
                        let message = format!("two steps have the id {}", quoted(id));
                        return Err(Problem::new(message).at_line(text, line.number));
                    } else {
                        let (heading, below) = (line, Vec::new());
                        inside = Some(found.entry(id).or_insert(StepLines { heading, below }));
                    }
                }
                _ if let Some(step) = &mut inside => step.below.push(line),
                _ => {}
            }
        }
        let splice = Splice::new(text);
        Ok(Self {
            found,
            others,
            splice,
        })
    }

    /// As [`set_fields`](super::set_fields) does.
    pub fn set_fields(&mut self, id: &str, fields: &[(&str, &str)]) -> Result<(), Problem> {
        let unknown = || no_such_step(id, self.others.iter().copied());
        let step = self.found.get(id).ok_or_else(unknown)?;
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
            step.set(key, &values, &mut self.splice);
        }
        Ok(())
    }

    /// As [`record_effort`](super::record_effort) does.
    pub fn record_effort(&mut self, id: &str, took: Minutes, source: &str) -> Result<(), Problem> {
        let value = |key| self.found.get(id)?.value(key);
        let is_estimate = |former: &&str| {
            value::duration(former).is_some_and(|it| it.source != Some(TimeSource::Measured))
        };
        let measured = format!("{took} (measured, {source})");
        let estimated =
            value("effort")
                .filter(is_estimate)
                .map(|latest| match value("estimated") {
                    Some(earlier) if earlier != latest => {
                        format!("{latest}; before that {earlier}")
                    }
                    _ => latest.to_owned(),
                });
        let mut fields = vec![("effort", measured.as_str())];
        fields.extend(estimated.as_deref().map(|it| ("estimated", it)));
        self.set_fields(id, &fields)
    }

    /// The edited text.
    pub fn finish(self) -> String {
        self.splice.finish()
    }
}

/// One step's heading, and the lines below it.
#[derive(Debug)]
pub(super) struct StepLines<'a> {
    pub(super) heading: Line<'a>,
    pub(super) below: Vec<Line<'a>>,
}

impl<'a> StepLines<'a> {
    pub(super) fn find(text: &'a str, id: &str) -> Result<Self, Problem> {
        let mut edits = StepEdits::of(text, [id])?;
        edits
            .found
            .remove(id)
            .ok_or_else(|| no_such_step(id, edits.others))
    }

    pub(super) fn fields(&self, key: &str) -> impl Iterator<Item = (&Line<'a>, Field<'a>)> {
        let lines = self.below.iter().filter(|line| !line.fenced);
        let fields = lines.filter_map(|line| Some((line, Field::of(line.text)?)));
        fields.filter(move |(_, field)| field.key.eq_ignore_ascii_case(key))
    }

    pub(super) fn value(&self, key: &str) -> Option<&'a str> {
        let last = self.fields(key).last().map(|(_, it)| it.rest.trim());
        last.filter(|value| !value.is_empty())
    }

    /// The number of a line that carries on a value of `key`, and would be left behind by a new one.
    pub(super) fn continuation_of(&self, key: &str) -> Option<usize> {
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
    pub(super) fn end_of_fields(&self) -> (usize, &str) {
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
