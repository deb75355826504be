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
