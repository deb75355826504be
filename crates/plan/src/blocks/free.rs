//! When a person is free.

use std::ops::Range;

use serde_json::Value;
use waypost_core::{Clock, Date, Problem, Timestamp};
use winnow::ascii::{digit1, space0};
use winnow::combinator::{alt, opt, preceded};
use winnow::prelude::*;
use winnow::token::{one_of, take, take_while};

pub(super) const MINUTE: i64 = 60_000;
pub(super) const DAY: i64 = 24 * 60 * MINUTE;

/// Slots of free time.
#[derive(Clone, Debug)]
pub struct FreeTime {
    /// Milliseconds since 1970. In order; they may touch, but do not overlap.
    slots: Vec<Range<i64>>,
    /// The length of the longest slot from each on, so that a hopeless search ends at once.
    longest_from: Vec<i64>,
    dropped: Vec<usize>,
}

impl FreeTime {
    /// Reads a JSON array of `{"start", "end"}` ISO times. A time with no offset is in `zone`'s
    /// local time, and a bare date is 00:00 UTC. Slots that overlap are merged.
    ///
    /// # Errors
    /// The text is not a JSON array.
    pub fn parse(json: &str, zone: &Clock) -> Result<Self, Problem> {
        let json = json.trim_start_matches('\u{feff}');
        let entries: Vec<Value> = serde_json::from_str(json).map_err(|error| {
            Problem::new(format!("this is not a JSON array of free slots: {error}"))
                .at_line(json, error.line())
                .with_advice(r#"write [{"start": "2027-03-02T09:00", "end": "2027-03-02T12:00"}]"#)
        })?;
        let (mut slots, mut dropped) = (Vec::new(), Vec::new());
        for (entry, number) in entries.iter().zip(1..) {
            let time = |key: &str| instant(entry[key].as_str()?, zone);
            match time("start").zip(time("end")) {
                Some((start, end)) if start < end => slots.push(start..end),
                _ => dropped.push(number),
            }
        }
        slots.sort_by_key(|slot| slot.start);
        slots.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        Ok(Self {
            longest_from: longest_from(&slots),
            slots,
            dropped,
        })
    }

    /// The entries, counted from 1, that do not parse or do not end after they start.
    pub fn dropped(&self) -> &[usize] {
        &self.dropped
    }

    pub(super) fn horizon(&self) -> Option<i64> {
        self.slots.last().map(|slot| slot.end)
    }

    /// Takes the first unbroken `length` from `floor` on, and returns its start.
    pub(super) fn take(&mut self, floor: i64, length: i64) -> Option<i64> {
        let first = self.slots.partition_point(|slot| slot.end <= floor);
        let fits = |at: &usize| self.slots[*at].start.max(floor) + length <= self.slots[*at].end;
        let has_hope = |at: &usize| self.longest_from[*at] >= length;
        // The first slot may be long enough, yet begin before the floor.
        let at = (first..self.slots.len()).take_while(has_hope).find(fits)?;
        let slot = self.slots[at].clone();
        let start = slot.start.max(floor);
        let left = [slot.start..start, start + length..slot.end].into_iter();
        self.slots.splice(at..=at, left.filter(|it| !it.is_empty()));
        self.longest_from = longest_from(&self.slots);
        Some(start)
    }
}

fn longest_from(slots: &[Range<i64>]) -> Vec<i64> {
    let mut lengths: Vec<_> = slots.iter().map(|slot| slot.end - slot.start).collect();
    for at in (1..lengths.len()).rev() {
        lengths[at - 1] = lengths[at - 1].max(lengths[at]);
    }
    lengths
}

fn instant(text: &str, zone: &Clock) -> Option<i64> {
    let day = take(10_usize).verify_map(Date::leading);
    let time = preceded(one_of(['T', 't', ' ']), (time_of_day, opt(offset)));
    let (day, time) = (day, opt(time)).parse(text.trim()).ok()?;
    let (time, offset) = time.unwrap_or((0, Some(0)));
    let wall = day.epoch_day() * DAY + time;
    let local = || {
        zone.at_local(Timestamp::from_unix_millis(wall))
            .unix_millis()
    };
    Some(offset.map_or_else(local, |offset| wall - offset))
}

fn time_of_day(input: &mut &str) -> winnow::Result<i64> {
    let fraction = preceded('.', digit1).verify_map(|it| format!("{it:0<3.3}").parse::<i64>().ok());
    let seconds = preceded(':', (two_digits(59), opt(fraction)))
        .map(|(seconds, millis)| seconds * 1000 + millis.unwrap_or(0));
    (two_digits(24), ':', two_digits(59), opt(seconds))
        .map(|(hours, _, minutes, rest)| (hours * 60 + minutes) * MINUTE + rest.unwrap_or(0))
        .verify(|&time| time <= DAY)
        .parse_next(input)
}

fn offset(input: &mut &str) -> winnow::Result<i64> {
    let sign = alt(('+'.value(1), '-'.value(-1)));
    let minutes = opt(preceded(opt(':'), two_digits(59))).map(Option::unwrap_or_default);
    let numeric = (sign, two_digits(23), minutes)
        .map(|(sign, hours, minutes)| sign * (hours * 60 + minutes) * MINUTE);
    preceded(space0, alt((one_of(['Z', 'z']).value(0), numeric))).parse_next(input)
}

fn two_digits<'a>(most: i64) -> impl Parser<&'a str, i64, winnow::error::ContextError> {
    let number = take_while(2, '0'..='9').parse_to();
    number.verify(move |&number: &i64| number <= most)
}
