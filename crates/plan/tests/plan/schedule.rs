//! Dates, float, verdicts and notes.

use serde_json::json;
use waypost_plan::{Plan, PlanVerdict};

use crate::{TODAY, day, facts, plan, schedule, status, text};

fn finishes(plan: &Plan) -> Vec<String> {
    let rows = schedule(plan).rows();
    rows.iter().map(|row| row.finish.to_string()).collect()
}

#[test]
fn weekly_hours_spill_over_to_a_monday() {
    let step = |id, hours| format!("{id} actor: alex; effort: {hours}h");
    let plan = plan(&[step("a", 3), step("b", 3), step("c", 9)]);
    assert_eq!(finishes(&plan), ["2026-10-07", "2026-10-12", "2026-10-19"]);
}

#[test]
fn a_target_holds_back_the_finish_unless_the_step_is_skipped() {
    let plan = plan(&[
        "a target: 2026-11-01",
        "b after: a; lead: 1d",
        "c target: 2026-11-01; status: skipped",
    ]);
    assert_eq!(finishes(&plan), ["2026-11-01", "2026-11-02", TODAY]);
}

#[test]
fn a_plan_is_behind_when_it_ends_late_or_a_critical_step_is_overdue() {
    let verdict = |first: &str| status(&plan(&[first, "m after: a; target: 2026-10-17"])).verdict;
    assert_eq!(verdict("a lead: 7d"), PlanVerdict::OnTrack);
    assert_eq!(verdict("a lead: 10d"), PlanVerdict::AtRisk);
    assert_eq!(verdict("a lead: 11d"), PlanVerdict::Behind);
    assert_eq!(verdict("a target: 2026-10-06"), PlanVerdict::Behind);
}

#[test]
fn the_status_line_says_why_there_is_no_verdict() {
    let undated = status(&plan(&["a actor: agent"])).line;
    assert_eq!(
        undated,
        format!("no deadline is set; earliest finish {TODAY}")
    );

    let mut facts = facts();
    facts.deadline = Some(day("2027-01-01"));
    let empty = Plan::parse("## Steps\n").status(&facts, day(TODAY));
    assert_eq!(empty.unwrap().line, "the plan has no steps");
}

#[test]
fn the_status_has_its_documented_shape() {
    let text = text(&[
        "a actor: alex, outside: Bank, No One; lead: 2d (estimate)",
        "m kind: milestone; after: a; target: 2026-12-01",
    ]);
    let text = text.replacen("---\n", "---\nbaseline_finish: 2026-11-29\n", 1);
    let mut status = json!(status(&Plan::parse(&text)));
    let conditions = status["defensible"].take()["conditions"].take();
    let failing = conditions.as_array().unwrap().iter().map(|it| &it["steps"]);
    assert_eq!(
        json!(failing.collect::<Vec<_>>()),
        json!([[], [], ["a"], [], [], [], []])
    );
    let expected = json!({
        "verdict": "on-track",
        "line": "on track: earliest finish 2026-10-09 against a provisional 2026-12-01, \
                 53 days of slack, 6 needed; driver a",
        "finish": "2026-12-01", "earliest": "2026-10-09",
        "against": {"date": "2026-12-01", "kind": "provisional"},
        "slackDays": 53, "bufferDays": 6, "driver": "a", "slipDays": 2,
        "criticalPath": ["a", "m"],
        "ready": {"alex": ["a"], "outside: Bank": ["a"], "invalid": ["a"]},
        "defensible": null, "scenario": null, "notes": [],
    });
    assert_eq!(status, expected);
}

#[test]
fn each_condition_of_the_defensible_test_names_its_steps() {
    let plan = plan(&[
        "a lead: 1d",
        "b actor: agent; kind: gate",
        "c actor: sam; effort: 1h (estimate)",
    ]);
    let mut facts = facts();
    facts.owner = Some("sam".into());
    let conditions = schedule(&plan).status(&facts).defensible.conditions;
    let failing: Vec<_> = conditions.iter().map(|it| it.steps.concat()).collect();
    assert_eq!(failing, ["a", "a", "", "b", "b", "c", "a"]);
}

#[test]
fn float_is_how_far_a_step_can_slip_unnoticed() {
    let plan = plan(&[
        "long lead: 10d",
        "short lead: 2d",
        "next lead: 3d; after: short",
        "aside lead: 1d",
        "past status: done",
        "m kind: milestone; after: long, next, past; target: 2027-01-01",
    ]);
    let float: Vec<_> = schedule(&plan)
        .rows()
        .iter()
        .map(|it| it.float_days)
        .collect();
    assert_eq!(float, [Some(0), Some(5), Some(5), None, None, Some(0)]);
}

#[test]
fn notes_say_where_the_rules_flatter_the_plan() {
    let plan = plan(&[
        "a actor: sam; effort: 1h",
        "b lead: 9d; status: blocked: rain",
        "c window: 2026-09-01..2026-09-02",
        "d actor: agent",
        "e lead: 1d",
        "m kind: milestone; after: a, b, c, d",
    ]);
    let notes = status(&plan).notes;
    let notes = notes
        .iter()
        .map(|it| format!("{} {}", it.code, it.steps.concat()));
    let expected = "no-capacity a, blocked b, window-passed c, no-duration d, not-awaited e";
    assert_eq!(
        notes
            .collect::<Vec<_>>()
            .join(", ")
            .replace("plan:note:", ""),
        expected
    );
}

#[test]
fn a_plan_that_has_no_one_answer_is_refused() {
    let refusal = |text: &str, scenario| {
        let plan = Plan::parse(text);
        plan.schedule(day(TODAY), scenario).unwrap_err().to_string()
    };
    let cycle = text(&["x after: a", "a after: b", "b after: a"]);
    assert!(refusal(&cycle, None).ends_with("a after b after a"));
    assert!(refusal(&text(&["a after: a"]), None).ends_with("a after a"));
    assert!(refusal(&text(&["a lead: 1d", "a lead: 2d"]), None).contains("repeats the id `a`"));
    assert!(refusal("---\ncapacity: sam 0h/week\n---\n", None).contains("zero minutes"));
    assert!(refusal("## Steps\r### a A\r", None).contains("bare CR"));
    assert!(refusal("", Some("slow")).contains("no scenario is named `slow`"));
}

#[test]
fn a_chain_of_any_depth_is_scheduled_or_found_to_be_a_cycle() {
    let link = |at: i32| format!("s{at} actor: alex; effort: 1h; after: s{}", at + 1);
    let mut steps: Vec<_> = (0..50_000).map(link).collect();
    let status = status(&plan(&steps));
    assert_eq!(
        status.earliest,
        Some(day("2026-10-05").plus_days(9_999 * 7))
    );
    steps.push("s50000 after: s0".into());
    assert_eq!(plan(&steps).cycle().unwrap().len(), 50_001);
}

#[test]
fn absurd_durations_stop_at_the_end_of_the_calendar() {
    let plan = plan(&[
        "a actor: alex; effort: 400000w",
        "b actor: alex; effort: 400000w; after: a",
    ]);
    let forecast = schedule(&plan)
        .optimize()
        .forecast(&facts(), 10, 0)
        .unwrap();
    assert_eq!(forecast.p50, Some(day("9999-12-31")));
}
