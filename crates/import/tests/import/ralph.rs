use serde_json::json;
use waypost_import::Format::Ralph;

use crate::{import, read};

#[test]
fn stories_are_chained_by_priority_then_file_order() {
    let prd = json!({"project": "Web shop", "branchName": "ralph/export", "userStories": [
        {"id": "last", "title": "D"},
        {"id": "US-2", "title": "B", "priority": "P2", "acceptanceCriteria": ["Header", "Typecheck passes"]},
        {"id": "US-3", "title": "C", "priority": 2, "passes": false, "notes": "Hard"},
        {"id": "US-1", "title": "A", "priority": 1, "passes": true},
    ]});
    let imported = import(&Ralph, &[("scripts/ralph/prd.json", prd.to_string())]);
    assert_eq!(
        imported.outline(),
        [
            "A done <",
            "B todo <s1",
            "C todo <s2",
            "D todo <s3",
            "m1 todo <s4"
        ]
    );
    assert_eq!(
        imported.step("s2").done_when.as_deref(),
        Some("Header; Typecheck passes")
    );
    assert!(
        imported
            .step("s2")
            .description
            .starts_with("Its dependency on s1 is inferred")
    );
    assert!(imported.import.plan.contains("> branchName: ralph/export"));
    imported.warns(&[("prd.json: userStories[1]", "3 links inferred")]);
}

#[test]
fn stated_dependencies_replace_the_chain() {
    let prd = json!({"name": "Web shop", "userStories": [
        {"id": "a", "title": "A"}, {"id": "b", "title": "B"}, {"id": "c", "title": "C", "dependsOn": ["a"]},
    ]});
    let imported = import(&Ralph, &[("prd.json", prd.to_string())]);
    assert_eq!(
        imported.outline(),
        ["A todo <", "B todo <", "C todo <s1", "m1 todo <s2 s3"]
    );
    assert_eq!(imported.import.project("ada").slug, "web-shop");
}

#[test]
fn an_issue_number_and_an_odd_verdict_are_kept() {
    let prd = json!({"userStories": [
        {"id": "a", "title": "A", "passes": "partly", "acceptanceCriteria": ["#1 no longer reproduces"]},
    ]});
    let imported = import(&Ralph, &[("prd.json", prd.to_string())]);
    let step = imported.step("s1");
    assert_eq!(step.status.word(), "todo");
    assert_eq!(step.done_when.as_deref(), Some("#1 no longer reproduces"));
    assert!(step.description.contains("> passes: partly"));
    imported.warns(&[("prd.json: userStories[0]", "`partly`")]);
}

#[test]
fn a_variant_with_other_keys_is_read_or_told_what_is_wanted() {
    let stories = json!([
        {"id": "a", "name": "A", "status": "completed", "acceptance_criteria": [{"description": "Holds"}]},
        {"id": "b", "description": "B", "status": "done", "passes": false},
        {"id": "c", "title": "C", "depends_on": ["a"]},
    ]);
    for prd in [
        json!({"user_stories": stories}),
        json!({"features": stories}),
        stories.clone(),
    ] {
        let imported = import(&Ralph, &[("prd.json", prd.to_string())]);
        assert_eq!(
            imported.outline()[..3],
            ["A done <", "B todo <", "C todo <s1"]
        );
        assert_eq!(imported.step("s1").done_when.as_deref(), Some("Holds"));
    }
    let refusal = read(
        &Ralph,
        &[("prd.json", json!({"sprints": stories}).to_string())],
    )
    .unwrap_err();
    let advice = refusal.advice().unwrap();
    assert!(
        advice.contains("`userStories`") && advice.contains("`sprints`"),
        "{advice}"
    );
}
