//! What holds for every plan.

use std::collections::HashMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use waypost_core::Date;
use waypost_plan::edit::{add_revision, set_fields};
use waypost_plan::{Actor, Picture, Plan, Schedule, StepKind};

use crate::{TODAY, day, facts, plan, schedule, text};

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Steps without a cycle, in any file order.
fn steps(most: usize) -> impl Strategy<Value = Vec<String>> {
    let actor = select(&["alex", "alex", "alex, sam", "agent", "outside: Mill"][..]);
    let extra = select(
        &[
            "skill: x",
            "lead: 3d",
            "lead: 9d",
            "kind: gate",
            "kind: milestone",
            "status: skipped",
            "status: done 2026-10-01",
            "target: 2026-10-30",
        ][..],
    );
    let step = (actor, 0..20_u32, extra, vec(any::<Index>(), 0..3));
    let write = |(at, (actor, halves, extra, after)): (usize, (_, u32, _, Vec<Index>))| {
        let after = after
            .iter()
            .filter(|_| at > 0)
            .map(|it| format!("s{},", it.index(at)));
        let (after, effort) = (after.collect::<String>(), halves * 30);
        format!("s{at} actor: {actor}; effort: {effort}m; {extra}; after: {after}")
    };
    let steps = vec(step, 1..most);
    let steps =
        steps.prop_map(move |all| all.into_iter().enumerate().map(write).collect::<Vec<_>>());
    steps.prop_shuffle()
}

/// Places `order` by the documented rules, a week at a time and never past Alex's 300 minutes,
/// and checks that each step gets the days that the scheduler gave it.
fn replay(schedule: &Schedule<'_>, order: &[String]) {
    let rows: HashMap<_, _> = schedule
        .rows()
        .into_iter()
        .map(|it| (&it.step.id, it))
        .collect();
    let mut used = HashMap::<Date, u32>::new();
    let mut finished = HashMap::<&String, Date>::new();
    for row in order.iter().map(|id| rows[id]) {
        let step = row.step;
        let start = step
            .after
            .iter()
            .fold(day(TODAY), |day, id| day.max(finished[id]));
        assert_eq!(row.start, start.min(row.earliest));
        finished.insert(&step.id, row.finish);
        if step.is_open()
            && step.kind == StepKind::Work
            && step.actors[0] == Actor::Person("alex".into())
        {
            let mut monday = start.plus_days(-start.days_since(day("2026-10-05")) % 7 - 7);
            let mut left = step.effort.unwrap().minutes.get();
            while left > 0 {
                monday = monday.plus_days(7);
                let used = used.entry(monday).or_default();
                let taken = left.min(300 - *used);
                (*used, left) = (*used + taken, left - taken);
            }
            let lead = step.lead.map_or(0, |it| it.minutes.get() / 1440);
            assert_eq!(row.earliest, start.max(monday).plus_days(lead.into()));
        }
    }
    assert_eq!(finished.len(), rows.len());
}

/// The default order, by the documented recursion.
fn default_order(plan: &Plan) -> Vec<String> {
    fn place(plan: &Plan, id: &String, order: &mut Vec<String>) {
        if !order.contains(id) {
            plan.step(id)
                .unwrap()
                .after
                .iter()
                .for_each(|it| place(plan, it, order));
            order.push(id.clone());
        }
    }
    let (mut steps, mut order) = (plan.steps().to_vec(), Vec::new());
    steps.sort_by_key(|step| step.target.unwrap_or(Date::MAX));
    steps
        .iter()
        .for_each(|step| place(plan, &step.id, &mut order));
    order
}

/// Lines that the grammar cares about, with scraps on their ends.
fn untidy_text() -> impl Strategy<Value = String> {
    let start = "---|## Steps|## Steps|## Scenarios|## Revisions|### a A|### b|###|```|  ~~~|<<<<<<<|\
        capacity: a 1h/week|- |- after: |- effort: |- status: |* **verify:**|  - |- range: |- a -> |";
    let scrap = "a|b|,| |é|\r|\u{feff}|\u{a0}|9h|..|(|)|`|:|done|2027-01-31|->|outside:|**|";
    let line = (
        select(Vec::from_iter(start.split('|'))),
        vec(select(Vec::from_iter(scrap.split('|'))), 0..3),
    );
    vec(
        line.prop_map(|(start, scraps)| format!("{start}{}\n", scraps.concat())),
        0..24,
    )
    .prop_map(|it| it.concat())
}

proptest! {
    #![proptest_config(config(256))]

    #[test]
    fn steps_wait_for_dependencies_and_nobody_works_past_their_week(steps in steps(30)) {
        let plan = plan(&steps);
        replay(&schedule(&plan), &default_order(&plan));
    }

    #[test]
    fn an_edit_changes_only_its_step_and_the_revisions(
        steps in steps(8),
        which: Index,
        key in select(&["status", "effort", "skill", "after", "note"][..]),
        value: String,
    ) {
        let before = format!("\u{feff}{}\n## Revisions\n", text(&steps)).replace('\n', "\r\n");
        let id = format!("s{}", which.index(steps.len()));
        let after = set_fields(&before, &id, &[(key, &value)]).unwrap();
        let after = add_revision(&after, day(TODAY), &value);
        let others = |text: &str| {
            let blocks = text.split("\r\n\r\n").filter(|it| !it.starts_with(&format!("### {id} ")));
            blocks.collect::<Vec<_>>().join("|")
        };
        let added = others(&after).strip_prefix(&others(&before)).map(str::to_owned);
        prop_assert_eq!(added.map(|it| it.lines().count()), Some(1));
    }

    #[test]
    fn any_text_gets_an_answer(text in untidy_text()) {
        let plan = Plan::parse(&text);
        let lines = plan.lint(&facts()).into_iter().filter_map(|it| it.line);
        prop_assert!(lines.max().unwrap_or(0) <= text.lines().count());
        if let Ok(schedule) = plan.schedule(day(TODAY), None) {
            prop_assert!(schedule.gantt(&facts(), Picture::Svg).ends_with("</svg>\n"));
        }
        if let Ok(edited) = set_fields(&text, "a", &[("skill", "x"), ("after", "")]) {
            let edited = Plan::parse(&edited);
            prop_assert_eq!(edited.step("a").unwrap().skill.as_deref(), Some("x"));
        }
    }
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn the_search_is_never_worse_and_its_order_gives_its_date(steps in steps(12)) {
        let plan = plan(&steps);
        let best = schedule(&plan).optimize();
        let end = |schedule: &Schedule<'_>| schedule.status(&facts()).earliest;
        prop_assert!(end(&best) <= end(&schedule(&plan)));
        replay(&best, &best.optimized().unwrap().order);
    }

    #[test]
    fn the_same_seed_gives_the_same_output(steps in steps(8), seed: u64) {
        let plan = plan(&steps);
        let forecast = || schedule(&plan).optimize().forecast(&facts(), 50, seed).unwrap();
        prop_assert_eq!(forecast(), forecast());
    }
}
