use waypost_import::Format::SpecKit;

use crate::{import, read};

const TASKS: &str = "---
description: Task list
---
# Tasks: Export
## Phase 1: Setup
- [X] T001 Folder
## Phase 2: Foundational
- [ ] T002 [P] [Foundational] Schema
- [ ] T003 [P] Logging
## Phase 3: User Story 1 - CSV (Priority: P1) 🎯
**Goal**: Clerks get CSV
**Independent Test**: Export two rows
### Tests
- [ ] T004 [P] [US1] Test
### Implementation
- [ ] T005 [P] [US1] Header
  - keep the order
## Étape 4 : Récit 2
- [ ] T006 [US2] Import (depends on T004)
## Phase 5: Polish
- [ ] T007 Docs
## Dependencies
Setup comes first.
";

#[test]
fn phases_run_in_turn_and_stories_side_by_side() {
    let spec = "### User Story 1 - CSV\n1. **Given** rows, **When** exported, **Then** CSV\n### Edge Cases\nGiven none";
    let files = [
        ("specs/001-export/tasks.md", TASKS),
        ("specs/001-export/spec.md", spec),
    ];
    let imported = import(&SpecKit, &files);
    let expected = [
        "Folder done <",
        "Schema todo <s1",
        "Logging todo <s1",
        "Test todo <s2 s3",
        "Header todo <s4",
        "Import (depends on T004) todo <s4 s2 s3",
        "Docs todo <s5 s6",
        "m1 todo <s7",
    ];
    assert_eq!(imported.outline(), expected);
    let step = imported.step("s5");
    let criteria = "Export two rows; Given rows, When exported, Then CSV";
    assert_eq!(step.done_when.as_deref(), Some(criteria));
    assert!(
        step.description.contains("> - keep the order")
            && step.description.contains("goal: Clerks get CSV")
    );
    assert_eq!(imported.import.name, "Export");
    assert!(
        imported
            .import
            .plan
            .contains("> ## Dependencies\n> Setup comes first.\n")
    );
    imported.warns(&[("tasks.md:8", "inferred")]);
}

#[test]
fn odd_ids_are_tasks_and_examples_are_not() {
    let long = "word ".repeat(60);
    let tasks = format!(
        "```\n- [ ] T900 Example\n```\n<!--\n- [ ] T901 Sample\n-->\n* [x] **T012a**: A <!-- why -->\n\
         - [ ] ✅ T003b-fix [P] B (Depends on t012A)\n- [~] TXXX [P] C\n- [ ] TXXX [P] {long}\n- [ ] No id\n\
         ## Phase 9: Convergence\n- [ ] T020 [P] D\n- [ ] T021 [P] E\n- [ ] T022 [P] F (depends on T020-T021)\n"
    );
    let imported = import(&SpecKit, &[("tasks.md", tasks)]);
    assert_eq!(
        imported.outline()[..3],
        ["A done <", "B (Depends on t012A) todo <s1", "C todo <s1"]
    );
    assert!(imported.step("s4").description.contains(long.trim()));
    assert_eq!(imported.step("s7").after, ["s5", "s6", "s2", "s3", "s4"]);
    let at = "tasks.md";
    imported.warns(&[
        (at, "`[~]`"),
        ("tasks.md:11", "no id"),
        (at, "duplicate id `TXXX`"),
        (at, "inferred"),
    ]);
}

#[test]
fn one_of_several_features_must_be_named() {
    let refusal = read(
        &SpecKit,
        &[("specs/1/tasks.md", TASKS), ("specs/2/tasks.md", TASKS)],
    )
    .unwrap_err();
    assert!(refusal.advice().unwrap().ends_with("specs/2/tasks.md"));
}

#[test]
fn a_list_that_implies_too_many_links_is_refused() {
    let group: String = (0..1001)
        .map(|at| format!("- [ ] T{at} [P] Task\n"))
        .collect();
    let refusal = read(
        &SpecKit,
        &[("tasks.md", format!("## A\n{group}## B\n{group}"))],
    )
    .unwrap_err();
    assert!(refusal.message().contains("limit of 1000000 links"));
}

#[test]
fn no_break_spaces_count_as_spaces() {
    let plan = |tasks: &str| read(&SpecKit, &[("tasks.md", tasks)]).unwrap().plan;
    assert_eq!(plan(&TASKS.replace(' ', "\u{a0}")), plan(TASKS));
}

#[test]
fn open_work_under_a_done_task_is_not_hidden() {
    let tasks = "- [x] T001 A\n  - [ ] Tidy\n  ```\n  - [ ] T900 Example\n  ```\n  - [ ] T002 B\n\t- [ ] T003 C\n";
    let imported = import(&SpecKit, &[("tasks.md", tasks)]);
    assert_eq!(
        imported.outline(),
        ["A done <s2", "B skipped <s3", "C skipped <", "m1 todo <s1"]
    );
    imported.warns(&[
        ("tasks.md:2", "`Tidy` is open"),
        ("tasks.md:1", "subtasks are skipped: `T002`"),
        ("tasks.md:6", "subtasks are skipped: `T003`"),
        ("tasks.md", "inferred"),
    ]);
}

#[test]
fn subheadings_and_code_outside_a_task_are_kept() {
    let tasks = "## Phase 1\n```\ngoal: sample\n\nmake wipe\n```\n### Only on staging\n- [ ] T001 Wipe\n### Unused\n\
        ## Phase 2\n- [ ] T002 Ship\n";
    let imported = import(&SpecKit, &[("tasks.md", tasks)]);
    let kept = "> ```\n> goal: sample\n>\n> make wipe\n> ```\n";
    assert!(imported.import.plan.contains(kept));
    let [wipe, ship] = ["s1", "s2"].map(|id| &imported.step(id).description);
    assert!(wipe.contains("> section: Only on staging") && !wipe.contains("sample"));
    assert!(!ship.contains("section:"));
}

#[test]
fn a_range_costs_only_the_tasks_that_it_names() {
    let ranges = "T1-T99 ".repeat(5_000);
    let tasks =
        format!("- [ ] T1 [P] A\n- [ ] T50 [P] B\n- [ ] T200 [P] C (depends on {ranges}T2-T99)\n");
    let imported = import(&SpecKit, &[("tasks.md", tasks)]);
    assert_eq!(imported.step("s3").after, ["s1", "s2"]);
    imported.warns(&[("tasks.md:3", "`T99`"), ("tasks.md:3", "`T2`")]);
}

#[test]
fn a_story_waits_on_the_stories_that_the_file_says_it_needs() {
    let stories: String = (1..=3)
        .map(|n| format!("## Phase {}: User Story {n} - S\n- [ ] T0{n} Task\n", n + 2))
        .collect();
    for (order, expected) in [
        (
            "- **User Story 2 (P2)**: Depends on US1 (needs the basket)",
            "|s1|",
        ),
        (
            "- **US3**: Can start after Foundational (Phase 2) - Adds logging to US1/US2",
            "||s1 s2",
        ),
        (
            "- **US3**: Can start after Foundational - May integrate with US1 but is testable",
            "||",
        ),
        (
            "- US3: requires User Story 1, can run in parallel with US2",
            "||s1",
        ),
        (
            "- US2: does not depend on US1\n- US3: Independent of US1, US2",
            "||",
        ),
        ("US2 and US3 depend on Phase 3", "|s1|s1"),
        (
            "- US1: blocks US2\n- Stories 2 and 3 can run in parallel",
            "|s1|",
        ),
        ("- US1 depends on US3", "s3||"),
        (
            "- **US2**\n  - Dependencies: US1\n- Developer A: US1, US3",
            "|s1|",
        ),
        ("```\nUS1 --> US3 → US2\n```", "|s3|s1"),
        ("- **US2（P2）**：依赖US1完成", "|s1|"),
        ("| US3 | US2 |", "||s2"),
        ("- Stories 2, 3 should wait for US1", "|s1|s1"),
        ("- US1: the base for User Story 3", "||s1"),
        (
            "- US2: independent of US1 for the client, but US1 is needed for tests",
            "|s1|",
        ),
        ("- US1 depends on US2\n- US2 depends on US1", "|s1|"),
    ] {
        let tasks = format!("{stories}## Dependencies\n{order}\n");
        let imported = import(&SpecKit, &[("tasks.md", tasks)]);
        let after = ["s1", "s2", "s3"].map(|id| imported.step(id).after.join(" "));
        assert_eq!(after.join("|"), expected, "{order}");
    }
    let drawn = format!("{stories}## Dependencies\n```\nUS1\n ↓\nUS2\n```\n");
    import(&SpecKit, &[("tasks.md", drawn)]).warns(&[("tasks.md:7", "drawing is not read")]);
}

#[test]
fn a_heading_with_an_id_is_a_task() {
    let tasks = "## Phase 1\n### T001-T003 Core\n#### T001: Model [P]\nIn memory.\n- [x] Holds\n\
        #### T002: Total [P]\n- [ ] T002 Total\n#### T003 - Pay\n**Dependencies**: T002\n- [ ] T003a Card\n";
    let imported = import(&SpecKit, &[("tasks.md", tasks)]);
    let expected = [
        "Model done <",
        "Total todo <",
        "Pay todo <s2 s1 s4",
        "Card todo <s2 s1",
    ];
    assert_eq!(imported.outline()[..4], expected);
    assert!(imported.step("s1").description.contains("> In memory."));
    assert_eq!(imported.parents(), ["s3=s4"]);
}
