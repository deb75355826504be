use serde_json::json;
use waypost_import::Format;

use crate::{import, read};

const PATH: &str = ".taskmaster/tasks/tasks.json";

fn tagged(tag: Option<&str>) -> Format {
    let tag = tag.map(str::to_owned);
    Format::TaskMaster { tag }
}

#[test]
fn subtasks_become_steps_with_their_siblings_and_absolute_links() {
    let tasks = json!([
        {"id": 1, "title": "A", "status": "completed", "subtasks": [{"id": 3, "title": "A3", "status": "cancelled"}]},
        {"id": "2", "title": "B", "status": "review", "dependencies": ["1"], "complexity": 8,
         "details": "<info added on 2027>\nStream.\n</info>", "testStrategy": "npm test", "subtasks": [
            {"id": 1, "title": "B1", "parentId": "undefined", "acceptanceCriteria": "- Header"},
            {"id": 2, "title": "B2", "dependencies": [1, "1.3", 7, 9]},
            {"id": 2, "title": "Again", "dependencies": null},
        ]},
        {"id": 7, "title": "C", "status": "deferred"},
        "junk",
    ]);
    let imported = import(
        &tagged(None),
        &[(PATH, json!({"master": {"tasks": tasks}}).to_string())],
    );
    let expected = [
        "A done <s2",
        "A3 skipped <",
        "B doing <s1 s4 s5 s6",
        "B1 todo <s1",
        "B2 todo <s4 s2 s7",
        "Again todo <s1",
        "C blocked <",
        "m1 todo <s3",
    ];
    assert_eq!(imported.outline(), expected);
    let step = imported.step("s3");
    assert_eq!(
        (step.done_when.as_deref(), step.effort),
        (Some("npm test"), None)
    );
    assert!(step.description.contains("> Stream.") && step.description.contains("complexity: 8"));
    assert!(imported.import.plan.contains("- source-id: 2.1\n"));
    imported.warns(&[
        ("tasks.json: master.tasks[3]", "not a record"),
        (
            "tasks.json: master.tasks[1].subtasks[2]",
            "duplicate id `2.2`",
        ),
        (
            "tasks.json: master.tasks[1].subtasks[1]",
            "`2.9`, which is not among",
        ),
        (
            "tasks.json: master.tasks[1].subtasks[1]",
            "`2.7` (taken to mean `7`)",
        ),
        ("tasks.json", "inferred"),
    ]);
}

#[test]
fn one_tag_is_taken_and_the_others_are_named() {
    let list = |title| json!({"tasks": [{"id": 1, "title": title}]});
    let files = [(
        PATH,
        json!({"ui": list("U"), "master": list("M")}).to_string(),
    )];
    let master = import(&tagged(None), &files);
    assert_eq!(master.outline()[0], "M todo <");
    master.warns(&[("tasks.json", "another list: `ui`")]);
    assert_eq!(import(&tagged(Some("ui")), &files).outline()[0], "U todo <");
    assert_eq!(
        read(&tagged(Some("x")), &files).unwrap_err().advice(),
        Some("its tags are: ui, master")
    );

    let old = import(
        &tagged(None),
        &[("tasks/tasks.json", list("O").to_string())],
    );
    assert_eq!(old.outline()[0], "O todo <");
}

#[test]
fn the_current_tag_is_taken_unless_another_is_named() {
    let list = |title| json!({"tasks": [{"id": 1, "title": title}]});
    let tags = json!({"master": list("M"), "ui": list("U"), "new": {"tasks": []}}).to_string();
    for (state, tag, title, warning) in [
        (r#"{"currentTag": "ui"}"#, None, "U", "`ui` is taken"),
        (
            r#"{"currentTag": "ui"}"#,
            Some("master"),
            "M",
            "`master` is taken",
        ),
        (r#"{"currentTag": "new"}"#, None, "M", "`new`, has no task"),
        ("{", None, "M", "not known"),
    ] {
        let imported = import(
            &tagged(tag),
            &[(PATH, &*tags), (".taskmaster/state.json", state)],
        );
        assert_eq!(imported.step("s1").title, title);
        assert!(imported.import.warnings[0].message.contains(warning));
    }
}

#[test]
fn subtasks_are_not_run_unless_their_parent_would_be() {
    let subtasks = json!([
        {"id": 1, "title": "Open", "subtasks": [{"id": 1, "title": "Deep", "status": "in-progress"}]},
        {"id": 2, "title": "Finished", "status": "done"},
    ]);
    for (parent, expected) in [
        ("pending", ["todo", "doing", "done"]),
        ("deferred", ["blocked", "blocked", "done"]),
        ("cancelled", ["skipped", "skipped", "done"]),
        ("done", ["skipped", "skipped", "done"]),
    ] {
        let tasks = json!([{"id": 1, "title": "Theme", "status": parent, "subTasks": subtasks}]);
        let imported = import(&tagged(None), &[(PATH, tasks.to_string())]);
        assert_eq!(
            ["s2", "s3", "s4"].map(|id| imported.step(id).status.word()),
            expected
        );
        assert_eq!(imported.parents()[0], "s1=s2 s4");
        assert!(imported.step("s2").description.contains("> part of: Theme"));
        let is_reported = imported.import.warnings[0].message.ends_with(": `1.1`");
        assert_eq!(is_reported, parent != "pending");
    }
}

#[test]
fn a_task_whose_subtasks_are_all_cancelled_still_has_its_work_to_do() {
    let tasks = json!([{"id": 1, "title": "A", "subtasks": [{"id": 1, "title": "B", "status": "cancelled"}]}]);
    assert!(
        import(&tagged(None), &[(PATH, tasks.to_string())])
            .parents()
            .is_empty()
    );
}
