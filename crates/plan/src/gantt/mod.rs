//! A schedule as a picture: a row for each step, against the calendar.

mod mermaid;
mod svg;
mod text;

use std::fmt;

use waypost_core::Date;
use waypost_core::text::one_line;

use crate::{Against, ProjectFacts, Schedule, ScheduleRow};

/// How to draw a schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Picture {
    /// Plain text, for a terminal.
    Text,
    /// A self-contained SVG image.
    Svg,
    /// A Mermaid `gantt` diagram.
    Mermaid,
}

impl Schedule<'_> {
    /// Draws a Gantt chart. The critical path stands out by shape as well as by colour, and the
    /// plan's text stays text in every format.
    pub fn gantt(&self, facts: &ProjectFacts, picture: Picture) -> String {
        let chart = Chart::of(self, facts);
        let draw = match picture {
            Picture::Text => text::draw,
            Picture::Svg => svg::draw,
            Picture::Mermaid => mermaid::draw,
        };
        fmt::from_fn(|f| draw(&chart, f)).to_string()
    }
}

struct Chart<'p> {
    rows: Vec<ScheduleRow<'p>>,
    today: Date,
    against: Option<Against>,
    headline: String,
    first: Date,
    last: Date,
}

impl<'p> Chart<'p> {
    fn of(schedule: &Schedule<'p>, facts: &ProjectFacts) -> Self {
        let (rows, status, today) = (schedule.rows(), schedule.status(facts), schedule.today);
        let days = rows
            .iter()
            .flat_map(|row| [Some(row.finish), open_target(row)]);
        let days = days.flatten().chain(status.against.map(Against::date));
        let (first, last) = days.fold((today, today.plus_days(7)), |(first, last), day| {
            (first.min(day), last.max(day))
        });
        Self {
            rows,
            today,
            against: status.against,
            headline: one_line(&status.line, 200),
            first,
            last,
        }
    }

    fn days(&self) -> i64 {
        self.last.days_since(self.first).max(1)
    }

    /// How far along the time axis `day` lies, from 0 to 1.
    fn along(&self, day: Date) -> f64 {
        (day.days_since(self.first) as f64 / self.days() as f64).clamp(0.0, 1.0)
    }

    /// At most about `most` days to label: every day, or Mondays at even distances.
    fn ticks(&self, most: i64) -> impl Iterator<Item = Date> + '_ {
        let apart = match self.days() / most + 1 {
            days @ ..=3 => days,
            days => (days + 6) / 7 * 7,
        };
        let to_monday = (4 - self.first.epoch_day()).rem_euclid(7);
        let offsets = (to_monday % apart..=self.days()).step_by(apart as usize);
        offsets.map(|days| self.first.plus_days(days))
    }

    /// What to call the date that the plan answers to, and that date.
    fn due(&self) -> Option<(&'static str, Date)> {
        self.against.map(|against| match against {
            Against::Deadline(date) => ("deadline", date),
            Against::Provisional(date) => ("provisional", date),
        })
    }
}

/// Where a row's bar begins. A done step is only a mark on the day it was done.
fn begin(row: &ScheduleRow<'_>) -> Date {
    if row.step.is_done() {
        row.finish
    } else {
        row.start
    }
}

fn open_target(row: &ScheduleRow<'_>) -> Option<Date> {
    row.target.filter(|_| row.step.is_open())
}

/// The last day on which the step could finish without moving the end.
fn float_end(row: &ScheduleRow<'_>) -> Date {
    row.finish.plus_days(row.float_days.unwrap_or(0))
}

fn float(row: &ScheduleRow<'_>) -> String {
    row.float_days
        .map_or("-".to_owned(), |days| format!("{days}d"))
}

fn actors(row: &ScheduleRow<'_>, max_chars: usize) -> String {
    let actors: Vec<_> = row.step.actors.iter().map(ToString::to_string).collect();
    if actors.is_empty() {
        "-".to_owned()
    } else {
        one_line(&actors.join(", "), max_chars)
    }
}
