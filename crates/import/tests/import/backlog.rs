use waypost_import::Format::Backlog;

use crate::import;

fn task(header: &str) -> String {
    format!("---\n{}\n---\n", header.replace("; ", "\n"))
}

#[test]
fn a_task_keeps_its_text_criteria_and_other_fields() {
    let header = "id: TASK-7; title: 'Export: CSV'; status: in progress; labels: []; priority: high; \
        onStatusChange: touch pwned";
    let body = "## Description\n<!-- SECTION:DESCRIPTION:BEGIN -->\nWrite rows.\n\
        <!-- SECTION:DESCRIPTION:END -->\n## Acceptance Criteria\n<!-- AC:BEGIN -->\n\
        - [x] #1 Header first\n<!-- AC:END -->\n<!-- AC:BEGIN -->\n- [ ] #2 Commas quoted\n\
        ## Definition of Done\n<!-- DOD:BEGIN -->\n- [ ] #1 Reviewed\n";
    let old = task("id: task-8; title: Old")
        + "## Acceptance Criteria (Optional)\n\n- [ ] Works\n\n## Notes\nx";
    let files = [
        ("backlog/tasks/task-7 - Export.md", task(header) + body),
        ("backlog/tasks/task-8 - Old.md", old),
        ("backlog/tasks/readme.md", "Tasks live here".into()),
    ];
    let imported = import(&Backlog, &files);
    assert_eq!(
        imported.outline(),
        ["Export: CSV doing <", "Old todo <", "m1 todo <s1 s2"]
    );
    let step = imported.step("s1");
    assert_eq!(
        step.done_when.as_deref(),
        Some("Header first; Commas quoted")
    );
    for text in [
        "> Write rows.",
        "> - [ ] #1 Reviewed",
        "> priority: high",
        "> onStatusChange: touch",
    ] {
        assert!(step.description.contains(text), "{text}");
    }
    assert!(imported.import.plan.contains("- source-id: TASK-7\n"));
    assert_eq!(imported.step("s2").done_when.as_deref(), Some("Works"));
    imported.warns(&[("tasks/task-7", "never run")]);
}

#[test]
fn valid_yaml_is_decoded_and_invalid_yaml_is_rescued() {
    let files = [
        "id: t-1; title: >-;   Folded;   title; assignee: @kim",
        r#"id: t-2; title: "Go \U0001F680"; assignee: [@kim]; dependencies: ["t-1"]"#,
        "id: t-3; title: Fix: login; dependencies: [t-1, @t, t-2]",
        "id: t-4; title: Close bug #12; dependencies:; - t-3 # why",
    ];
    let names = ["1", "2", "3", "4"].map(|it| format!(".backlog/tasks/{it}.md"));
    let files: Vec<_> = names
        .iter()
        .map(String::as_str)
        .zip(files.map(task))
        .collect();
    let imported = import(&Backlog, &files);
    let expected = [
        "Folded title todo <",
        "Go 🚀 todo <s1",
        "Fix: login todo <s1 s2",
        "Close bug #12 todo <s3",
    ];
    assert_eq!(imported.outline()[..4], expected);
    assert!(imported.step("s2").description.contains("assignee: [@kim]"));
}

#[test]
fn the_settings_and_the_folder_say_what_is_finished() {
    let config =
        "project_name: \"Web shop\"\nbacklog_directory: work\nstatuses: [Idea, Done, Shipped]";
    let files = [
        ("backlog.config.yml", config.to_owned()),
        (
            "work/tasks/a.md",
            task("id: t-10; title: A; status: SHIPPED"),
        ),
        ("work/tasks/b.md", task("id: t-2; title: B; status: Idea")),
        (
            "work/tasks/c.md",
            task("id: t-3; title: C; status: Won't Do"),
        ),
        (
            "work/tasks/d.md",
            task("id: t-4; title: D; status: Someday"),
        ),
        ("work/tasks/e.md", "No header".into()),
        (
            "work/completed/f.md",
            task("id: t-1; title: F; status: Idea"),
        ),
        ("work/drafts/g.md", task("id: draft-1; title: G")),
        ("work/archive/tasks/h.md", task("id: t-11; title: H")),
    ];
    let imported = import(&Backlog, &files);
    let expected = "F done <B todo <C skipped <D todo <A done <G blocked <H skipped <";
    assert_eq!(imported.outline()[..7].concat(), expected);
    assert_eq!(imported.import.name, "Web shop");
    imported.warns(&[
        ("tasks/a", "taken as done"),
        ("tasks/c", "skipped"),
        ("tasks/d", "todo"),
        ("tasks/e", "no header"),
    ]);
}

#[test]
fn ids_match_across_case_padding_and_prefix_and_prefer_the_live_task() {
    let files = [
        ("backlog/archive/tasks/a.md", task("id: BACK-3; title: Old")),
        ("backlog/tasks/a.md", task("id: BACK-003; title: Live")),
        (
            "backlog/tasks/b.md",
            task("id: BACK-4; title: Parent; dependencies: [back-3]"),
        ),
        (
            "backlog/tasks/c.md",
            task("id: BACK-4.01; title: Child; parent_task_id: BACK-4"),
        ),
        (
            "backlog/tasks/d.md",
            task("id: BACK-5; title: Next; dependencies: [task-4.1, task-9]"),
        ),
    ];
    let imported = import(&Backlog, &files);
    let expected = [
        "Live todo <",
        "Parent todo <s1 s3",
        "Child todo <s1",
        "Next todo <s3",
    ];
    assert_eq!(imported.outline()[..4], expected);
    imported.warns(&[
        ("archive/tasks/a", "duplicate id"),
        ("tasks/d", "`task-9`, which is not among"),
        ("tasks/d", "taken to mean `BACK-4.01`"),
        ("tasks/b", "2 links inferred"),
    ]);
}

#[test]
fn a_known_status_keeps_its_meaning_though_it_comes_last() {
    for (last, status) in [
        ("Blocked", "blocked"),
        ("Won't Do", "skipped"),
        ("Review", "doing"),
        ("Done", "done"),
    ] {
        let files = [
            (
                "backlog/config.yml",
                format!("statuses: [\"To Do\", \"{last}\"]"),
            ),
            (
                "backlog/tasks/a.md",
                task(&format!("id: t-1; title: A; status: {last}")),
            ),
        ];
        let imported = import(&Backlog, &files);
        assert_eq!(imported.step("s1").status.word(), status);
        imported.warns(&[]);
    }
}

#[test]
fn only_the_number_that_counts_a_criterion_is_dropped() {
    let text = task("id: t-1; title: A")
        + "## Acceptance Criteria\n- [ ] #1 #7 is fixed\n- [ ] #412 is too\n- [ ] #2 Fast";
    let imported = import(&Backlog, &[("backlog/tasks/a.md", text)]);
    assert_eq!(
        imported.step("s1").done_when.as_deref(),
        Some("#7 is fixed; #412 is too; Fast")
    );
}

#[test]
fn tasks_in_a_subfolder_are_reported() {
    let files = [
        ("backlog/tasks/a.md", task("id: t-1; title: A")),
        (
            "backlog/tasks/b.md",
            task("id: t-2; title: B; parent_task_id: t-1"),
        ),
        ("backlog/tasks/epics/c.md", task("id: t-3; title: C")),
        ("backlog/tasks/epics/d.md", task("id: t-4; title: D")),
        ("backlog/archive/e.md", task("id: t-5; title: E")),
    ];
    let imported = import(&Backlog, &files);
    assert_eq!(imported.parents(), ["s1=s2"]);
    imported.warns(&[
        ("archive/", "1 file left out"),
        ("tasks/epics/", "2 files left out"),
        ("tasks/a.md", "inferred"),
    ]);
}
