use waypost_import::Format::Kiro;

use crate::{Imported, import};

const TASKS: &str = "# Implementation Plan
- [x] 1. Folders
  - _Requirements: 1.1_
- [-] 2. Basket
  - [-] 2.1 Add
    - Check the requirements: 9 at most
    - _Requirements: 1.1-1.2, 7.7_
  - [ ]* 2.2 Property test
    - **Property 1: Order**
    - **Validates: Requirements 1.2**
  - [~] 2.3 Remove
    - _Requirements: 2_
- [ ] 3. Checkpoint
";

const REQUIREMENTS: &str = "# Requirements
### Requirement 1
**User Story:** As a buyer
#### Acceptance Criteria
1. WHEN added THEN it is held
2. WHEN full
   THEN it refuses
### Requirement 2: Removing
#### Acceptance Criteria
1. WHEN removed THEN it is gone
## Notes
1. Not a criterion
";

fn spec(tasks: &str, requirements: &str) -> Imported {
    let files = [
        (".kiro/specs/basket/tasks.md", tasks),
        (".kiro/specs/basket/requirements.md", requirements),
    ];
    import(&Kiro, &files)
}

#[test]
fn subtasks_run_in_turn_and_optional_ones_are_skipped() {
    let imported = spec(TASKS, REQUIREMENTS);
    let expected = [
        "Folders done <",
        "Basket doing <s1 s3 s4 s5",
        "Add doing <s1",
        "Property test skipped <s3",
        "Remove todo <s4 s3",
        "Checkpoint todo <s2",
    ];
    assert_eq!(imported.outline()[..6], expected);
    assert_eq!(imported.parents(), ["s2=s3 s4 s5", "s6=s2"]);
    assert_eq!(imported.import.name, "basket");
    imported.warns(&[
        ("tasks.md:8", "optional"),
        ("tasks.md:5", "cites `7.7`,"),
        ("tasks.md", "inferred"),
    ]);
}

#[test]
fn each_task_quotes_what_it_cites_and_the_last_must_meet_it() {
    let translated = |text: &str| {
        text.replace("Requirements: ", "需求：")
            .replace("Requirements", "需求")
            .replace("Requirement", "需求")
    };
    for imported in [
        spec(TASKS, REQUIREMENTS),
        spec(&translated(TASKS), &translated(REQUIREMENTS)),
    ] {
        assert!(
            imported
                .step("s1")
                .description
                .contains("> - 1.1 WHEN added THEN it is held")
        );
        assert!(
            imported
                .step("s4")
                .description
                .contains("> - 1.2 WHEN full THEN it refuses")
        );
        let expected = [
            None,
            Some("1.1 WHEN added THEN it is held; 1.2 WHEN full THEN it refuses"),
            None,
            Some("2.1 WHEN removed THEN it is gone"),
        ];
        assert_eq!(
            ["s1", "s3", "s4", "s5"].map(|id| imported.step(id).done_when.as_deref()),
            expected
        );
    }
    let alone = import(&Kiro, &[("tasks.md", TASKS)]);
    alone.warns(&[
        ("tasks.md:8", "optional"),
        ("tasks.md:2", "is missing"),
        ("tasks.md", "inferred"),
    ]);
}

#[test]
fn waves_replace_the_order_of_the_file() {
    let tasks = "- [ ] 1. A\n  - [ ] 1.1 B\n  - [ ] 1.2 C\n- [ ] 2. D\n- [ ] 3. Checkpoint\n## Graph\n```json\n";
    let waves = r#"{"waves": [{"tasks": ["1.1", "2"]}, {"tasks": ["1.2", "9"]}]}"#;
    let imported = spec(&format!("{tasks}{waves}\n```\n"), "");
    let expected = [
        "A todo <s2 s3",
        "B todo <",
        "C todo <s2 s4",
        "D todo <",
        "Checkpoint todo <s1 s4",
    ];
    assert_eq!(imported.outline()[..5], expected);
    imported.warns(&[("tasks.md:6", "`9`"), ("tasks.md", "inferred")]);

    let cut = spec(&format!("{tasks}{}\n```\n", &waves[..20]), "");
    assert_eq!(cut.step("s4").after, ["s1"]);
    cut.warns(&[("tasks.md:6", "cannot be read"), ("tasks.md", "inferred")]);
}

#[test]
fn a_task_with_only_optional_subtasks_is_work_and_a_checkpoint_is_none() {
    let tasks = "- [ ] 1. A\n  - [ ]* 1.1 B\n- [ ] 2. C\n  - [ ] 2.1 D\n  - [ ]* 2.2 E\n\
        - [ ] 3. Checkpoint - Ensure all tests pass\n  - Ensure all tests pass, ask the user if questions arise.\n\
        - [ ] 4. Add a checkpoint file\n";
    let imported = import(&Kiro, &[(".kiro/specs/a/tasks.md", tasks)]);
    imported.warns(&[("tasks.md:2", "`1.1`, `2.2`"), ("tasks.md", "inferred")]);
    assert_eq!(imported.step("s1").status.word(), "todo");
    assert_eq!(imported.parents(), ["s3=s4 s5", "s6=s3"]);
}
