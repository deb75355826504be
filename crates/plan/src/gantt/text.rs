//! The chart in characters. Users' text comes last on a line, so no script can bend a column.

use std::fmt::{Formatter, Result};

use waypost_core::Date;
use waypost_core::text::one_line;

use super::{Chart, actors, begin, float, float_end, open_target};
use crate::ScheduleRow;

const COLUMNS: usize = 44;

pub(super) fn draw(chart: &Chart<'_>, f: &mut Formatter<'_>) -> Result {
    let id = |row: &ScheduleRow<'_>| one_line(&row.step.id, 16);
    let ids = chart.rows.iter().map(|row| id(row).chars().count());
    let width = ids.fold(4, usize::max);
    let (first, last) = (chart.first, chart.last.to_string());
    let gap = COLUMNS - last.len();
    writeln!(f, "{}\n", chart.headline)?;
    writeln!(f, "  {:width$} status  float  {first}{last:>gap$}", "step")?;
    for row in &chart.rows {
        let mark = if row.critical { '*' } else { ' ' };
        let (id, status, float) = (id(row), row.step.status.word(), float(row));
        let (bar, title) = (bar(chart, row), one_line(&row.step.title, 40));
        write!(
            f,
            "{mark} {id:width$} {status:7} {float:>5}  {bar}  {title}"
        )?;
        if !row.step.actors.is_empty() {
            write!(f, " ({})", actors(row, 30))?;
        }
        writeln!(f)?;
    }
    writeln!(
        f,
        "\n* █ critical   ▒ other   ◆ gate or milestone   ✓ done   · float"
    )?;
    write!(
        f,
        "─ held until its target ▽   ! missed target   │ today {}",
        chart.today
    )?;
    if let Some((name, date)) = chart.due() {
        write!(f, "   ║ {name} {date}")?;
    }
    writeln!(f)
}

/// Later marks cover earlier ones.
fn bar(chart: &Chart<'_>, row: &ScheduleRow<'_>) -> String {
    let column = |day| (chart.along(day) * (COLUMNS - 1) as f64).round() as usize;
    let mut cells = [' '; COLUMNS];
    let mut fill = |from: Date, to: Date, mark| cells[column(from)..=column(to)].fill(mark);
    fill(row.finish, float_end(row), '·');
    fill(row.earliest, row.finish, '─');
    fill(chart.today, chart.today, '│');
    if let Some((_, due)) = chart.due() {
        fill(due, due, '║');
    }
    if let Some(target) = open_target(row) {
        fill(target, target, '▽');
    }
    let mark = match row.step {
        step if step.is_done() => '✓',
        step if step.is_moment() => '◆',
        _ if row.critical => '█',
        _ => '▒',
    };
    fill(begin(row), row.earliest, mark);
    if let Some(target) = row.target.filter(|_| row.late) {
        fill(target, target, '!');
    }
    cells.iter().collect()
}
