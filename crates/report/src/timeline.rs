//! Lays the items' spans out on one axis, so that parallel work shows as overlap.

use std::time::Duration;

use waypost_core::Timestamp;
use waypost_core::text::one_line;

use crate::model::{Item, Span};
use crate::page::lasting;

/// The style sheet has this many looks for activities.
const LOOKS: usize = 8;
/// A lane draws its last so many spans.
const BARS: usize = 200;

pub(super) struct Timeline<'a> {
    pub(super) start: Timestamp,
    pub(super) end: Timestamp,
    pub(super) lanes: Vec<Lane<'a>>,
    /// Each activity with the number of its look.
    pub(super) legend: Vec<(&'a str, usize)>,
    /// Where idle time was left out, in percent.
    pub(super) cuts: Vec<f64>,
}

pub(super) struct Lane<'a> {
    pub(super) id: &'a str,
    pub(super) busy: Duration,
    pub(super) description: String,
    pub(super) bars: Vec<Bar>,
}

pub(super) struct Bar {
    pub(super) look: usize,
    pub(super) left: f64,
    pub(super) width: f64,
    pub(super) title: String,
}

impl<'a> Timeline<'a> {
    pub(super) fn of(items: &'a [Item]) -> Option<Self> {
        let mut spans: Vec<_> = items.iter().flat_map(drawn).collect();
        spans.sort_by_key(|span| span.start);
        let axis = Axis::of(&spans)?;
        let mut legend = Vec::<(&str, usize)>::new();
        for span in spans {
            if legend.len() < 4 * LOOKS && legend.iter().all(|&(name, _)| name != span.activity) {
                legend.push((&span.activity, legend.len() % LOOKS));
            }
        }
        let busy = items.iter().filter(|item| !item.spans.is_empty());
        Some(Self {
            start: axis.start,
            end: axis.end,
            lanes: busy.map(|item| Lane::of(item, &axis, &legend)).collect(),
            cuts: axis.gaps.iter().map(|gap| axis.percent(gap.end)).collect(),
            legend,
        })
    }
}

fn drawn(item: &Item) -> &[Span] {
    &item.spans[item.spans.len().saturating_sub(BARS)..]
}

impl<'a> Lane<'a> {
    fn of(item: &'a Item, axis: &Axis, legend: &[(&str, usize)]) -> Self {
        let bar = |span: &Span| {
            let look = legend.iter().find(|&&(name, _)| name == span.activity);
            let left = axis.percent(span.start);
            Bar {
                look: look.map_or(LOOKS - 1, |&(_, look)| look),
                left,
                width: (axis.percent(span.end) - left).max(0.0),
                title: format!("{} {}", span.activity, lasting(&span.end.since(span.start))),
            }
        };
        let bars: Vec<_> = drawn(item).iter().map(bar).collect();
        let titles: Vec<_> = bars.iter().map(|bar| bar.title.as_str()).collect();
        Self {
            id: &item.id,
            busy: item.spans.iter().map(|it| it.end.since(it.start)).sum(),
            description: one_line(&titles.join(", "), 400),
            bars,
        }
    }
}

/// Time without its long idle gaps: a night between two sittings would squeeze both to nothing.
struct Axis {
    start: Timestamp,
    end: Timestamp,
    gaps: Vec<Gap>,
}

struct Gap {
    end: Timestamp,
    length: Duration,
}

impl Axis {
    /// `spans` are in order of their start.
    fn of(spans: &[&Span]) -> Option<Self> {
        let start = spans.first()?.start;
        let (mut end, mut gaps) = (start, Vec::new());
        for span in spans {
            let length = span.start.since(end);
            gaps.push(Gap {
                end: span.start,
                length,
            });
            end = end.max(span.start).max(span.end);
        }
        let idle = gaps.iter().map(|gap| gap.length).sum();
        let busy = end.since(start).saturating_sub(idle);
        gaps.retain(|gap| gap.length > (busy / 4).max(Duration::from_secs(60)));
        Some(Self { start, end, gaps })
    }

    fn percent(&self, time: Timestamp) -> f64 {
        let shown = |time: Timestamp| {
            let before = self.gaps.iter().filter(|gap| gap.end <= time);
            let idle = before.map(|gap| gap.length).sum();
            time.since(self.start).saturating_sub(idle).as_secs_f64()
        };
        100.0 * shown(time) / shown(self.end).max(0.001)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parallel_work_overlaps_and_a_night_is_left_out() {
        let at = |minute: i64| Timestamp::from_unix_millis(minute * 60_000);
        let item = |start, end| Item {
            spans: vec![Span::new("work", at(start), at(end))],
            ..Item::default()
        };
        let items = [item(0, 10), item(5, 10), item(600, 610)];
        let timeline = Timeline::of(&items).unwrap();
        let bars = timeline.lanes.iter().map(|lane| &lane.bars[0]);
        let bars: Vec<_> = bars.map(|bar| (bar.left, bar.width)).collect();
        assert_eq!(bars, [(0.0, 50.0), (25.0, 25.0), (50.0, 50.0)]);
        assert_eq!(timeline.cuts, [50.0]);
    }
}
