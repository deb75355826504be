use serde_json::{Value, json};
use waypost_import::Format::Beads;

use crate::import;

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn issue(id: &str, edges: &[(&str, &str)]) -> Value {
    let edge = |(kind, to): &(_, _)| json!({"issue_id": id, "depends_on_id": to, "type": kind});
    json!({"id": id, "title": id, "dependencies": edges.iter().map(edge).collect::<Value>()})
}

#[test]
fn an_issue_keeps_its_estimate_criteria_and_comments() {
    let record = json!({
        "id": "my-app-a3f.1", "title": "Export", "status": "hooked", "estimated_minutes": 90,
        "description": format!("{}\n\n## Acceptance Criteria\n- Quoted\n## Other\nx", "long ".repeat(12_000)),
        "acceptance_criteria": "- Header first", "design": "Stream", "labels": ["csv"],
        "comments": [{"id": 1, "author": "kim", "text": "Soon"}, {"id": "c2", "text": "Later"}],
    });
    let imported = import(&Beads, &[(".beads/beads.jsonl", lines(&[record]))]);
    let step = imported.step("s1");
    assert_eq!(imported.outline()[0], "Export doing <");
    assert_eq!(step.effort.unwrap().minutes.get(), 90);
    assert_eq!(step.done_when.as_deref(), Some("Header first; Quoted"));
    for text in [
        "> Stream",
        "Comment kim",
        "> Soon",
        "> Later",
        r#"labels: ["csv"]"#,
    ] {
        assert!(step.description.contains(text), "{text}");
    }
    assert_eq!(imported.import.name, "shop");
    imported.warns(&[]);
}

#[test]
fn only_blocks_and_hierarchy_order_the_steps() {
    let records = [
        issue("a", &[("related", "c"), ("blocks", "external:other:x")]),
        issue("epic", &[("blocks", "a")]),
        issue("c", &[("parent_child", "epic")]),
        issue("d", &[("parent-child", "epic"), ("blocks", "c")]),
        issue("e", &[("waits-for", "epic"), ("conditional-blocks", "a")]),
    ];
    let imported = import(&Beads, &[(".beads/issues.jsonl", lines(&records))]);
    let expected = [
        "a todo <",
        "epic todo <s1 s3 s4",
        "c todo <s1",
        "d todo <s3",
        "e todo <",
        "m1 todo <s2 s5",
    ];
    assert_eq!(imported.outline(), expected);
    assert!(imported.step("s1").description.contains("related: c"));
    imported.warns(&[
        ("issues.jsonl:5", "waits-for"),
        ("issues.jsonl:5", "conditional-blocks"),
        ("issues.jsonl:1", "external:other:x"),
        ("issues.jsonl:2", "inferred"),
    ]);
}

#[test]
fn what_is_no_live_issue_is_left_out_and_reported() {
    let version =
        |title, time| json!({"id": "a", "title": title, "status": "closed", "updated_at": time});
    let records = lines(&[
        json!({"_schema": "beads/1"}),
        version("New", "2027-01-02T09:00:00.123456789Z"),
        version("Old", "2027-01-02T10:00:00+02:00"),
        json!({"_type": "memory", "key": "k"}),
        json!({"id": "b", "status": "tombstone"}),
        json!({"id": "c", "wisp": true}),
        json!({"id": "d", "is_template": true}),
        json!({"id": "e", "title": "Later", "status": "deferred"}),
        json!({"id": "f", "title": "Odd", "status": "triage"}),
    ]);
    let imported = import(
        &Beads,
        &[("issues.jsonl", format!("{records}\n{{\"id\": \"cut"))],
    );
    assert_eq!(
        imported.outline()[..3],
        ["New done <", "Later blocked <", "Odd todo <"]
    );
    let at = "issues.jsonl";
    imported.warns(&[
        ("issues.jsonl:11", "not a JSON record"),
        ("issues.jsonl:3", "duplicate id"),
        (at, "`triage`"),
        (at, "not an issue: issues.jsonl:4"),
        (at, "deleted"),
        (at, "ephemeral"),
        (at, "template"),
    ]);
}

#[test]
fn a_backup_has_numbers_for_booleans_and_its_edges_beside_it() {
    let issue = |id, ephemeral| json!({"id": id, "title": id, "ephemeral": ephemeral});
    let edge = json!({"issue_id": "a", "depends_on_id": "b", "type": "blocks"});
    let files = [
        (
            "issues.jsonl",
            lines(&[issue("a", 0), issue("b", 0), issue("c", 1)]),
        ),
        ("dependencies.jsonl", lines(&[edge])),
    ];
    assert_eq!(
        import(&Beads, &files).outline(),
        ["a todo <s2", "b todo <", "m1 todo <s1"]
    );
}

#[test]
fn a_cycle_loses_a_link_and_an_inferred_one_goes_first() {
    let records = [
        issue("a", &[("blocks", "b"), ("blocks", "a")]),
        issue("b", &[("blocks", "a")]),
        issue("p", &[]),
        issue("c", &[("parent-child", "p"), ("blocks", "p")]),
    ];
    let imported = import(&Beads, &[("issues.jsonl", lines(&records))]);
    assert_eq!(
        imported.outline()[..4],
        ["a todo <s2", "b todo <", "p todo <", "c todo <s3"]
    );
    imported.warns(&[
        ("issues.jsonl:1", "cycle"),
        ("issues.jsonl:2", "cycle"),
        ("issues.jsonl:3", "cycle"),
    ]);
}

#[test]
fn an_array_and_whole_numbers_with_a_point_are_read_too() {
    let issue = |id, minutes| json!({"id": id, "title": "T", "estimated_minutes": minutes});
    let array = json!([issue("a", json!(90.0)), issue("b", json!("n/a"))]);
    let imported = import(&Beads, &[("issues.jsonl", format!("{array:#}"))]);
    assert_eq!(imported.step("s1").effort.unwrap().minutes.get(), 90);
    imported.warns(&[("issues.jsonl: [1]", "`n/a`")]);
}

#[test]
fn a_link_holds_in_any_letter_case_and_an_unknown_one_is_reported() {
    let issues = [
        issue("a", &[]),
        issue("b", &[("BLOCKS", "a")]),
        issue("c", &[("blocks.", "a")]),
    ];
    let text = lines(&issues);
    let files = [(".beads/issues.jsonl", text)];
    assert_eq!(import(&Beads, &files).step("s2").after, ["s1"]);
    let warnings = crate::read(&Beads, &files).unwrap().warnings;
    assert!(
        warnings[0].message.contains("`blocks.` link"),
        "{warnings:?}"
    );
}

#[test]
fn records_that_are_no_work_never_reach_the_agent() {
    let typed = |id, kind| json!({"id": id, "title": id, "issue_type": kind});
    let records = lines(&[
        typed("mr1", "merge-request"),
        typed("mr2", "Merge_Request"),
        json!({"id": "mail", "title": "Hi", "issue_type": "task", "labels": ["gt:message"]}),
        typed("gate", "gate"),
        typed("spike", "spike"),
        issue("ship", &[("blocks", "gate"), ("parent-child", "spike")]),
    ]);
    let imported = import(&Beads, &[("issues.jsonl", records)]);
    assert_eq!(
        imported.outline()[..3],
        ["gate blocked <", "spike todo <s3", "ship todo <s1"]
    );
    assert_eq!(imported.parents(), ["s2=s3"]);
    imported.warns(&[
        ("issues.jsonl:1", "merge-request): `mr1`, `mr2`"),
        ("issues.jsonl:3", "`mail`"),
        ("issues.jsonl", "inferred"),
    ]);
}
