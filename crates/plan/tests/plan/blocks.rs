//! Fitting steps into free time.

use serde_json::{Value, json};
use waypost_core::{Clock, Timestamp};
use waypost_plan::FreeTime;

use crate::{plan, schedule};

fn free(slots: &Value) -> FreeTime {
    let utc = Clock::fixed(Timestamp::from_unix_millis(0));
    FreeTime::parse(&slots.to_string(), &utc).unwrap()
}

/// Each proposal as `id HH:MM`, then the unplaced ids. Slots are on the plan's first day.
fn blocks(steps: &[&str], slots: &[(&str, &str)]) -> String {
    let steps: Vec<_> = steps
        .iter()
        .map(|it| it.replace("work", "actor: sam; effort:"))
        .collect();
    let time = |time| format!("2026-10-07T{time}");
    let slots = slots
        .iter()
        .map(|it| json!({"start": time(it.0), "end": time(it.1)}));
    let blocks = schedule(&plan(&steps)).blocks("sam", free(&slots.collect()));
    let proposals = blocks.proposals.iter();
    let proposals = proposals.map(|it| format!("{} {}", it.step, &it.start.to_string()[11..16]));
    let unplaced = blocks.unplaced.iter().map(|it| it.step.clone());
    proposals.chain(unplaced).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_block_follows_those_it_waits_on_and_leaves_the_gaps_free() {
    let steps = [
        "a work 30m; after: via",
        "via after: b",
        "b work 2h",
        "c work 1h",
    ];
    let slots = [("08:00", "09:00"), ("10:00", "13:00")];
    assert_eq!(blocks(&steps, &slots), "b 10:00, a 12:00, c 08:00");
}

#[test]
fn a_step_behind_an_unplaced_one_is_unplaced() {
    let steps = [
        "a work 9h",
        "b work 1h; after: a",
        "c work 1h; after: d",
        "d after: a; status: done",
    ];
    assert_eq!(blocks(&steps, &[("08:00", "12:00")]), "c 08:00, a, b");
}

#[test]
fn slots_merge_where_they_overlap_but_not_where_they_touch() {
    let step = ["a work 2h"];
    assert_eq!(
        blocks(&step, &[("09:30", "11:00"), ("09:00", "10:00")]),
        "a 09:00"
    );
    assert_eq!(
        blocks(&step, &[("09:00", "10:00"), ("10:00", "11:00")]),
        "a"
    );
}

#[test]
fn only_five_unbooked_steps_within_the_horizon_are_proposed() {
    let mut steps = vec![
        "w lead: 3d",
        "a work 1h; after: w",
        "b work 1h; booked: Friday",
    ];
    steps.extend([
        "c work 1h; status: blocked: no",
        "d work 1h",
        "e work 1h",
        "f work 1h",
    ]);
    steps.extend(["g work 1h", "h work 1h", "i work 1h"]);
    let expected = "d 00:00, e 01:00, f 02:00, g 03:00, h 04:00";
    assert_eq!(blocks(&steps, &[("00:00", "24:00")]), expected);
    assert_eq!(blocks(&steps[..2], &[("00:00", "24:00")]), "");
}

#[test]
fn iso_times_are_read_in_their_usual_forms_and_bad_slots_are_counted() {
    let plan = plan(&["a actor: sam; effort: 1h"]);
    for start in [
        "2026-10-08",
        "2026-10-08 02:00+0200",
        "2026-10-07t19:00:00.0000-05:00",
    ] {
        let free = free(&json!([
            {"start": start, "end": "2026-10-09T00:00:00Z"},
            {"start": "2026-10-07T25:00", "end": "2026-10-09"},
            {"start": "2026-10-09", "end": "2026-10-09"},
            null,
        ]));
        assert_eq!(free.dropped(), [2, 3, 4]);
        let blocks = json!(schedule(&plan).blocks("sam", free));
        assert_eq!(blocks["proposals"][0]["start"], "2026-10-08T00:00:00.000Z");
    }
}
