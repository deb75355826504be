//! Headings that were meant as steps, and stand where none is read.

use waypost_codec::Line;
use waypost_core::Level;
use waypost_core::text::quoted;

use super::field::{Field, Key};
use super::step::id_and_title;
use crate::{Plan, PlanFinding, value};

/// Watches the lines that open no step for a heading with an id, and a field below it.
#[derive(Default)]
pub(super) struct MisplacedSteps<'a> {
    above: Option<MisplacedStep<'a>>,
    found: Vec<MisplacedStep<'a>>,
}

struct MisplacedStep<'a> {
    id: &'a str,
    line: usize,
    is_among_steps: bool,
}

impl<'a> MisplacedSteps<'a> {
    pub(super) fn check(&mut self, line: &Line<'a>, is_among_steps: bool) {
        if line.fenced {
            return;
        }
        let title = line.text.trim_start_matches('#');
        if title.len() < line.text.len() {
            let (id, _) = id_and_title(title.trim());
            let is_third = line.heading().is_some_and(|heading| heading.level == 3);
            let is_numbered = id.contains(|c: char| c.is_ascii_digit());
            let is_stray = value::is_id(id)
                && if is_third {
                    !is_among_steps
                } else {
                    is_numbered
                };
            self.above = is_stray.then_some(MisplacedStep {
                id,
                line: line.number,
                is_among_steps,
            });
        } else if self.above.is_some() {
            let is_field = Field::of(line.text).is_some_and(|it| Key::named(it.key).is_some());
            self.found.extend(self.above.take_if(|_| is_field));
        }
    }

    /// Steps may be parked in another section on purpose, but hardly all of them.
    pub(super) fn report(self, plan: &mut Plan) {
        for stray in self.found {
            if stray.is_among_steps || plan.steps.is_empty() {
                let id = quoted(stray.id);
                let why = format!("{id} is not read: a step is a `###` heading under `## Steps`");
                let error = PlanFinding::new(Level::Error, "plan:step:stray", why);
                plan.problems.push(error.at(stray.line));
            } else {
                plan.parked.push(stray.id.to_owned());
            }
        }
    }
}
