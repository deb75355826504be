//! From the model to the page.

use std::fmt;
use std::time::Duration;

use askama::Template;
use askama::filters::{Escaper, Html};
use waypost_core::Timestamp;
use waypost_core::text::{one_line, printable};

use crate::Event;
use crate::model::{Item, Report, Tone};
use crate::tiles::{Tile, tiles};
use crate::timeline::Timeline;

/// A list of paths, attempts or details shows this many entries.
const LISTED: usize = 50;
/// No value shows more characters than this.
const VALUE_CHARS: usize = 12_000;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
    tiles: [Tile; 4],
    timeline: Option<Timeline<'a>>,
    events: &'a [Event],
}

/// All of an item's card below its heading.
#[derive(Debug, Template)]
#[template(path = "item.html")]
pub struct Sections<'a> {
    item: &'a Item,
}

impl<'a> Sections<'a> {
    /// It displays as HTML.
    pub fn of(item: &'a Item) -> Self {
        Self { item }
    }
}

impl Report {
    /// The report as one HTML file that needs no network and no script.
    pub fn to_html(&self) -> String {
        let page = Page {
            report: self,
            tiles: tiles(self),
            timeline: Timeline::of(&self.items),
            events: &self.events[self.events.len().saturating_sub(Self::EVENTS_SHOWN)..],
        };
        page.to_string()
    }
}

/// Writes a value without terminal escapes, cut to length and escaped for HTML.
#[derive(Clone, Copy, Debug)]
pub struct AsText;

impl Escaper for AsText {
    fn write_escaped_str<W: fmt::Write>(&self, page: W, value: &str) -> fmt::Result {
        let value = printable(value);
        match value.char_indices().nth(VALUE_CHARS) {
            Some((cut, _)) => Html.write_escaped_str(page, &format!("{}…", &value[..cut])),
            None => Html.write_escaped_str(page, &value),
        }
    }
}

/// A duration in one or two units.
pub fn lasting(duration: &Duration) -> String {
    match duration.as_secs() {
        0 => format!("{} ms", duration.as_millis()),
        1..60 => format!("{:.1} s", duration.as_secs_f64()),
        seconds @ 60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

fn moment(time: &Timestamp) -> String {
    shorn(&time.to_string())
}

/// A time in UTC without what only a machine needs.
pub fn shorn(time: &str) -> String {
    one_line(&time.trim_end_matches("+00:00").replacen('T', " ", 1), 40)
}

/// Text and code by turns, where `text` has a few pairs of backticks.
pub fn pieces(text: &str) -> Vec<&str> {
    let pieces: Vec<_> = text.split('`').take(LISTED).collect();
    match pieces.len() % 2 {
        1 if text.len() <= VALUE_CHARS => pieces,
        _ => vec![text],
    }
}

fn is_web_address(text: &str) -> bool {
    text.starts_with("https://") || text.starts_with("http://")
}

fn about(event: &Event) -> String {
    let mut event = event.clone();
    let goal = event.data.shift_remove("goal");
    let parts = [
        goal.and_then(|goal| goal.as_str().map(str::to_owned)),
        event.phase.map(|phase| format!("phase {phase}")),
        event.status.clone(),
        Some(event.summary()).filter(|summary| !summary.is_empty()),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    one_line(&parts.join(" · "), 300)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::*;

    /// A report with `text` in every place that takes text.
    fn full_of(text: &str) -> Report {
        let (some, list) = (|| Some(text.to_owned()), || vec![text.to_owned(); 60]);
        let at = Timestamp::from_unix_millis;
        let item = Item {
            reason: some(),
            person: some(),
            criteria: vec![Criterion::new(text, CriterionClass::Human)],
            checks: vec![CheckResult {
                command: text.into(),
                failure: some(),
                excerpt: text.into(),
                ..CheckResult::default()
            }],
            attempts: vec![Attempt {
                caught: list(),
                ..Attempt::new(false, text)
            }],
            files_changed: list(),
            changed_tests: list(),
            by_products: list(),
            review: Some(Review::new(ReviewKind::Agent, true, text)),
            pull_request: Some(format!("https://{text}")),
            merge_commit: some(),
            spans: vec![Span::new(text, at(0), at(9))],
            facts: vec![(text.into(), text.into())],
            ..Item::new(text, text, ItemStatus::Blocked)
        };
        Report {
            task: some(),
            summary: some(),
            next: vec![Action::new(text, text).with_command(text)],
            notes: vec![Note {
                details: list(),
                ..Note::new(Tone::Bad, text)
            }],
            items: vec![item; 2],
            events: vec![Event::new(at(0), text).with_message(text); 100],
            ..Report::new(text, text, RunVerdict::Failed)
        }
    }

    #[test]
    fn every_value_stays_text() {
        let page = full_of("`<script>`\"><script>\x1b[31mx\x07\u{202e}").to_html();
        assert!(!page.contains("<script") && !page.contains(['\x1b', '\x07', '\u{202e}']));
        assert!(page.contains("&#34;&#62;&#60;script&#62;x"));
        assert!(page.contains("and 10 more") && page.contains("The last 80 of"));
    }

    #[test]
    fn only_a_web_address_becomes_a_link() {
        let mut report = full_of("x");
        assert!(report.to_html().contains("href=\"https://x\""));
        report.items[0].pull_request = Some("javascript:alert(1)".into());
        assert!(!report.to_html().contains("href=\"javascript"));
    }

    #[test]
    fn the_page_does_not_grow_with_a_log() {
        let size = |lines| {
            let mut report = full_of("x");
            report.items[0].checks[0].excerpt = "output\n".repeat(lines);
            report.to_html().len()
        };
        assert_eq!(size(10_000), size(100_000));
    }
}
