//! Plans whose answers are known from elsewhere.

use serde_json::{Value, json};
use waypost_plan::Plan;

use crate::{day, facts};

fn cases(json: &str) -> Vec<Value> {
    serde_json::from_str(json).unwrap()
}

fn answer(case: &Value, text: &str) -> Value {
    let plan = Plan::parse(text);
    let mut facts = facts();
    facts.deadline = case["deadline"].as_str().map(day);
    let today = day(case["date"].as_str().unwrap());
    let schedule = plan.schedule(today, case["scenario"].as_str()).unwrap();
    let status = schedule.status(&facts);
    let rows = schedule.rows().into_iter();
    let steps = rows.map(|it| (&it.step.id, json!({"start": it.start, "finish": it.finish})));
    let mut codes: Vec<_> = plan.lint(&facts).iter().map(|it| it.code).collect();
    codes.sort_unstable();
    json!({
        "verdict": status.verdict,
        "finish": status.finish,
        "driver": status.driver,
        "critical_path": status.critical_path,
        "steps": steps.collect::<Value>(),
        "lint_codes": codes,
    })
}

#[test]
fn every_reference_plan_gets_its_answer_however_it_was_saved() {
    let cases = cases(include_str!("../vectors/plan-schedule.json"));
    assert_eq!(cases.len(), 40);
    for case in &cases {
        let clean = case["plan"].as_str().unwrap();
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let typed = clean
            .replace("\n- actor:", "\n* Actor:")
            .replace("\n- after:", "\n\n+ **after**:")
            .replace("\n- kind: gate", "\n- **Kind:** GATE")
            .replace("- effort: 3h ", "- effort: 3 Hours ")
            .replace("- effort: 90m ", "- effort: 1h30m ");
        for text in [clean, &windows, &typed] {
            assert_eq!(answer(case, text), case["expect"], "{}", case["name"]);
        }
    }
}

#[test]
fn the_search_comes_within_half_a_percent_of_proven_optima() {
    let cases = cases(include_str!("../vectors/plan-optimal.json"));
    // The smaller plans, which an unoptimized build searches quickly.
    let is_small = |case: &&Value| case["plan"].as_str().unwrap().matches("###").count() <= 25;
    let excess = |case: &Value| {
        let date = |key: &str| day(case[key].as_str().unwrap());
        let plan = Plan::parse(case["plan"].as_str().unwrap());
        let schedule = plan.schedule(date("date"), None).unwrap();
        let default = schedule.status(&facts()).earliest.unwrap();
        assert_eq!(default, date("default_earliest"));
        let status = schedule.optimize().status(&facts());
        let (found, best) = (status.earliest.unwrap(), date("optimal_earliest"));
        assert_eq!(
            status.optimized.unwrap().saved_days,
            default.days_since(found)
        );
        assert!(found >= best);
        found.days_since(best) as f64 / best.days_since(date("date")) as f64
    };
    let excesses: Vec<_> = cases
        .iter()
        .filter(is_small)
        .step_by(2)
        .map(excess)
        .collect();
    assert_eq!(excesses.len(), 5);
    assert!(excesses.iter().sum::<f64>() / 5.0 <= 0.005, "{excesses:?}");
}
