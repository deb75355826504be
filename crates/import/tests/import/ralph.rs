use serde_json::json;
use waypost_import::Format::Ralph;

use crate::import;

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
