//! The chart as a Mermaid diagram.

use std::fmt::{Formatter, Result};

use waypost_core::text::one_line;

use super::{Chart, actors, begin, float, open_target};
use crate::{ScheduleRow, StepStatus};

pub(super) fn draw(chart: &Chart<'_>, f: &mut Formatter<'_>) -> Result {
    // Mermaid's own marker would show the reader's day, not the one that was scheduled from.
    f.write_str("gantt\n    dateFormat YYYY-MM-DD\n    todayMarker off\n    section Dates\n")?;
    for (name, date) in [("today", chart.today)].into_iter().chain(chart.due()) {
        writeln!(f, "    · {name} {date} :milestone, {date}, 0d")?;
    }
    writeln!(f, "    section Steps")?;
    for row in &chart.rows {
        let tags = [
            (row.critical, "crit, "),
            (!row.step.is_open(), "done, "),
            (row.step.status == StepStatus::Doing, "active, "),
            (row.step.is_moment(), "milestone, "),
        ];
        let tags: String = tags.iter().filter(|it| it.0).map(|it| it.1).collect();
        let length = match row.earliest.days_since(begin(row)) {
            0 if !row.step.is_moment() => "6h".to_owned(),
            days => format!("{days}d"),
        };
        writeln!(f, "    {} :{tags}{}, {length}", label(row), begin(row))?;
    }
    Ok(())
}

/// It opens with a mark, so that no id can be taken for one of Mermaid's keywords.
fn label(row: &ScheduleRow<'_>) -> String {
    let mark = if row.critical { '▶' } else { '·' };
    let (id, title) = (one_line(&row.step.id, 30), one_line(&row.step.title, 60));
    let (actors, status, float) = (actors(row, 30), row.step.status.word(), float(row));
    let target = open_target(row).map_or(String::new(), |day| format!(", target {day}"));
    let label = format!("{mark} {id} {title} ({actors}, {status}, float {float}{target})");
    label.chars().map(inert).collect()
}

/// Mermaid has no escape that holds everywhere, so its punctuation gives way to look-alikes.
fn inert(c: char) -> char {
    match c {
        ':' => '∶',
        ';' => ',',
        '#' => '♯',
        '%' => '％',
        '<' => '‹',
        '>' => '›',
        '`' => '’',
        c => c,
    }
}
