//! Headings that were meant as steps, and stand where none is read.

use waypost_codec::Line;
use waypost_core::Level;
use waypost_core::text::quoted;

use super::field::{Field, Key};
use super::step::id_and_title;
use crate::{PlanFinding, value};

/// Watches the lines that open no step for a heading with an id, and a field below it.
#[derive(Default)]
pub(super) struct Strays<'a> {
    above: Option<Stray<'a>>,
    found: Vec<Stray<'a>>,
}

struct Stray<'a> {
    id: &'a str,
    line: usize,
    is_among_steps: bool,
}

impl<'a> Strays<'a> {
    pub(super) fn check(&mut self, line: &Line<'a>, is_among_steps: bool) {
        if let Some(heading) = line.heading() {
            let (id, _) = id_and_title(heading.text);
            let is_stray = value::is_id(id) && !(is_among_steps && heading.level == 3);
            self.above = is_stray.then_some(Stray {
                id,
                line: line.number,
                is_among_steps,
            });
        } else if self.above.is_some() && !line.text.trim().is_empty() {
            let is_field = Field::of(line.text).is_some_and(|it| Key::named(it.key).is_some());
            self.found.extend(self.above.take().filter(|_| is_field));
        }
    }

    /// Steps may be parked in another section on purpose, but hardly all of them.
    pub(super) fn findings(self, has_steps: bool) -> impl Iterator<Item = PlanFinding> {
        self.found.into_iter().map(move |stray| {
            let is_parked = has_steps && !stray.is_among_steps;
            let level = if is_parked { Level::Warn } else { Level::Error };
            let message = format!(
                "{} is not read: a step is a `###` heading under `## Steps`",
                quoted(stray.id)
            );
            PlanFinding::new(level, "plan:step:stray", message).at(stray.line)
        })
    }
}
