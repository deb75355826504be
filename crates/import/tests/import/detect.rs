//! Finding a list, and its format.

use waypost_import::Format;

use crate::{read, with_files};

const BOXES: &str = "- [ ] 1.1 A\n";
const RECORDS: &str = r#"{"tasks": [{"id": 1, "title": "A"}]}"#;

#[test]
fn each_list_is_known_from_its_repository_its_folder_and_its_file() {
    for (name, path, text) in [
        (
            "backlog",
            "backlog/tasks/a.md",
            "---\nid: t-1\n---\n- [ ] A",
        ),
        ("beads", ".beads/issues.jsonl", r#"{"id": "a"}"#),
        ("taskmaster", ".taskmaster/tasks/tasks.json", RECORDS),
        ("taskmaster", "tasks.json", RECORDS),
        ("ralph", "scripts/ralph/prd.json", RECORDS),
        ("ralph", "tasks.json", r#"[{"id": 1, "passes": false}]"#),
        ("speckit", "specs/shop/001/tasks.md", "- [ ] T001 A"),
        ("speckit", "tasks.md", "### T001 A"),
        ("issues", "issues.json", r#"[{"number": 1, "title": "A"}]"#),
        ("kiro", ".kiro/specs/a/tasks.md", BOXES),
        ("openspec", "openspec/changes/a/tasks.md", BOXES),
        ("gsd", ".planning/ROADMAP.md", "- [ ] Phase 1: A"),
        ("checklist", "tasks.md", BOXES),
        ("checklist", "docs/Todo.MD", BOXES),
    ] {
        with_files(&[(path, text), ("README.md", BOXES)], |repository| {
            let file = repository.join(path);
            let own = (name != "backlog").then_some(&*file);
            for place in [repository, file.parent().unwrap()].into_iter().chain(own) {
                let (format, list) = Format::detect(place).unwrap();
                assert_eq!(format.name(), name, "{place}");
                assert!(file.starts_with(list));
            }
        });
    }
}

#[test]
fn several_lists_are_offered_and_none_is_said() {
    let files = [
        (".kiro/specs/a b/tasks.md", BOXES),
        ("TODO.md", BOXES),
        ("tasks/notes.md", ""),
    ];
    let refusal = with_files(&files, Format::detect).unwrap_err();
    let lines: Vec<_> = refusal.advice().unwrap().lines().collect();
    assert_eq!(refusal.message(), "there are 2 task lists here");
    assert!(
        lines[1].starts_with("waypost import kiro '")
            && lines[2].starts_with("waypost import checklist ")
    );

    let refusal = with_files(&[("PLAN.md", "Prose")], Format::detect).unwrap_err();
    assert_eq!(refusal.message(), "no task list was found here");
}

#[test]
fn the_wrong_format_is_answered_with_the_right_one() {
    for format in [Format::SpecKit, Format::Ralph] {
        let refusal = read(&format, &[("tasks.md", BOXES)]).unwrap_err();
        assert!(
            refusal
                .advice()
                .unwrap()
                .contains("or try: waypost import checklist ")
        );
    }
}
