//! The chart as an image with no script, link or outside resource.

use std::fmt::{Formatter, Result};

use waypost_core::Date;
use waypost_core::text::one_line;

use super::{Chart, actors, begin, float, float_end, open_target};
use crate::ScheduleRow;

const WIDTH: usize = 1280;
const ROW: usize = 22;
/// Where the first row begins.
const TOP: usize = 120;
/// A long chart repeats its dates after this many rows.
const ROWS_PER_AXIS: usize = 40;
/// Where the columns begin.
const STEP: usize = 28;
const ACTOR: usize = 330;
const STATUS: usize = 460;
const FLOAT_END: usize = 560;
const AXIS: [f64; 2] = [590.0, 1235.0];

const STYLE: &str = "text{font:12px system-ui,sans-serif;fill:#1f2933}\
.head{font-size:14px;font-weight:700}.dim,.closed text{fill:#66727f}\
.mid{text-anchor:middle}.end{text-anchor:end}.stripe{fill:#f3f5f7}.grid{stroke:#dde2e7}\
.bar{fill:#cfe0f3;stroke:#3d6ea5}.critical .bar{fill:#8f1d21;stroke:#3b0a0c}\
.critical text{font-weight:700}.closed .bar{fill:#fff;stroke:#8793a0}\
.float{stroke:#3d6ea5;stroke-width:2;stroke-dasharray:2 3}.held{stroke:#1f2933}\
.target{fill:#fff;stroke:#1f2933}.missed{fill:#1f2933}\
.today{stroke:#1f2933;stroke-width:1.5}.due{stroke:#8f1d21;stroke-width:1.5;stroke-dasharray:6 4}";

pub(super) fn draw(chart: &Chart<'_>, f: &mut Formatter<'_>) -> Result {
    let bottom = top_of(chart.rows.len().saturating_sub(1)) + ROW;
    let (height, headline) = (bottom + 14, escaped(&chart.headline));
    writeln!(
        f,
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img">
<title>{headline}</title>
<style>{STYLE}</style>
<rect width="100%" height="100%" fill="#fff"/>
<text class="head" x="12" y="24">{headline}</text>"##
    )?;
    legend(f)?;
    for y in (0..chart.rows.len()).step_by(2).map(top_of) {
        writeln!(
            f,
            r#"<rect class="stripe" y="{y}" width="{WIDTH}" height="{ROW}"/>"#
        )?;
    }
    for first in (0..chart.rows.len().max(1)).step_by(ROWS_PER_AXIS) {
        let end = top_of(first + ROWS_PER_AXIS - 1) + ROW;
        axis(chart, top_of(first), end.min(bottom), f)?;
    }
    let today = format!("today {}", chart.today);
    flag(&today, "today", x_of(chart, chart.today), TOP - 52, f)?;
    if let Some((name, day)) = chart.due() {
        flag(
            &format!("{name} {day}"),
            "due",
            x_of(chart, day),
            TOP - 36,
            f,
        )?;
    }
    for (at, row) in chart.rows.iter().enumerate() {
        step(chart, row, top_of(at) + ROW / 2, f)?;
    }
    writeln!(f, "</svg>")
}

fn top_of(row: usize) -> usize {
    TOP + (row + row / ROWS_PER_AXIS) * ROW
}

fn x_of(chart: &Chart<'_>, day: Date) -> f64 {
    (AXIS[0] + chart.along(day) * (AXIS[1] - AXIS[0])).round()
}

fn legend(f: &mut Formatter<'_>) -> Result {
    writeln!(
        f,
        r#"<g transform="translate(12 46)">
<g class="critical"><rect class="bar" y="-7" width="22" height="14"/></g><text x="28" y="4">▶ critical path</text>
<rect class="bar" x="135" y="-4" width="22" height="8"/><text x="163" y="4">other work</text>
<path class="float" d="M250 0h22"/><text x="278" y="4">float</text>
<path class="held" d="M330 0h22"/><text x="358" y="4">held until its target</text>
<path class="target" d="M500 4l-5 -9h10z"/><text x="511" y="4">target</text>
<path class="missed" d="M575 4l-5 -9h10z"/><text x="586" y="4">missed target</text>
<path class="bar" d="M698 -7l7 7l-7 7l-7 -7z"/><text x="711" y="4">gate or milestone</text>
<g class="closed"><rect class="bar" x="840" y="-4" width="8" height="8"/></g><text x="854" y="4">done or skipped</text>
</g>"#
    )
}

/// The column names, the dates and their lines, for the rows from `top` to `bottom`.
fn axis(chart: &Chart<'_>, top: usize, bottom: usize, f: &mut Formatter<'_>) -> Result {
    let y = top - 7;
    for (x, name) in [(STEP, "step"), (ACTOR, "actor"), (STATUS, "status")] {
        write!(f, r#"<text class="dim" x="{x}" y="{y}">{name}</text>"#)?;
    }
    writeln!(
        f,
        r#"<text class="dim end" x="{FLOAT_END}" y="{y}">float</text>"#
    )?;
    for day in chart.ticks(7) {
        let x = x_of(chart, day);
        writeln!(f, r#"<path class="grid" d="M{x} {top}V{bottom}"/>"#)?;
        if x > AXIS[0] + 10.0 {
            writeln!(f, r#"<text class="dim mid" x="{x}" y="{y}">{day}</text>"#)?;
        }
    }
    let due = chart.due().map(|(_, day)| ("due", day));
    for (class, day) in [("today", chart.today)].into_iter().chain(due) {
        let x = x_of(chart, day);
        writeln!(f, r#"<path class="{class}" d="M{x} {top}V{bottom}"/>"#)?;
    }
    Ok(())
}

/// Names one of the upright lines, on whichever side has room.
fn flag(label: &str, class: &str, x: f64, y: usize, f: &mut Formatter<'_>) -> Result {
    let is_left = x < AXIS[0].midpoint(AXIS[1]);
    let (side, text_x) = if is_left {
        ("start", x + 5.0)
    } else {
        ("end", x - 5.0)
    };
    writeln!(
        f,
        r#"<path class="{class}" d="M{x} {y}v14"/><text class="{side}" x="{text_x}" y="{y}" dy="9">{label}</text>"#
    )
}

fn step(chart: &Chart<'_>, row: &ScheduleRow<'_>, y: usize, f: &mut Formatter<'_>) -> Result {
    let class = match (row.step.is_open(), row.critical) {
        (false, _) => "closed",
        (true, true) => "critical",
        (true, false) => "open",
    };
    let name = format!("{} {}", row.step.id, row.step.title);
    let tip = escaped(&format!(
        "{}: {} to {}",
        one_line(&name, 300),
        begin(row),
        row.finish
    ));
    write!(
        f,
        r#"<g class="{class}" transform="translate(0 {y})"><title>{tip}</title>"#
    )?;
    if row.critical {
        f.write_str(r#"<text x="12" y="4">▶</text>"#)?;
    }
    let cells = [
        (STEP, ACTOR, one_line(&name, 40)),
        (ACTOR, STATUS, actors(row, 17)),
        (STATUS, FLOAT_END, row.step.status.word().to_owned()),
    ];
    for (x, next, text) in cells {
        // A nested viewport clips text that is wider than its count of characters suggests.
        let (width, text) = (next - x - 6, escaped(&text));
        write!(
            f,
            r#"<svg x="{x}" y="-11" width="{width}" height="{ROW}"><text y="15">{text}</text></svg>"#
        )?;
    }
    write!(
        f,
        r#"<text class="end" x="{FLOAT_END}" y="4">{}</text>"#,
        float(row)
    )?;
    marks(chart, row, f)?;
    writeln!(f, "</g>")
}

fn marks(chart: &Chart<'_>, row: &ScheduleRow<'_>, f: &mut Formatter<'_>) -> Result {
    let days = [begin(row), row.earliest, row.finish, float_end(row)];
    let [start, earliest, finish, latest] = days.map(|day| x_of(chart, day));
    for (class, from, to) in [("held", earliest, finish), ("float", finish, latest)] {
        if from < to {
            write!(f, r#"<path class="{class}" d="M{from} 0H{to}"/>"#)?;
        }
    }
    if row.step.is_moment() {
        write!(
            f,
            r#"<path class="bar" d="M{earliest} -7l7 7l-7 7l-7 -7z"/>"#
        )?;
    } else {
        let half = if row.critical && row.step.is_open() {
            7
        } else {
            4
        };
        let (x, width, height) = (start - 3.0, earliest - start + 6.0, 2 * half);
        write!(
            f,
            r#"<rect class="bar" x="{x}" y="-{half}" width="{width}" height="{height}"/>"#
        )?;
    }
    if let Some(x) = open_target(row).map(|day| x_of(chart, day)) {
        let class = if row.late { "missed" } else { "target" };
        write!(f, r#"<path class="{class}" d="M{x} 0l-5 -9h10z"/>"#)?;
    }
    Ok(())
}

/// For an element's content. XML has no way to write the last two characters.
fn escaped(text: &str) -> String {
    let text = text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
