use waypost_import::Format::{self, Checklist, OpenSpec};
use waypost_import::Import;
use waypost_plan::Plan;

use crate::{Imported, import, read, with_files};

fn checklist(text: &str) -> Imported {
    import(&Checklist, &[("TODO.md", text)])
}

#[test]
fn checkboxes_run_from_top_to_bottom_however_they_are_typed() {
    let text = "# Shop\nBy Friday.\n## Now\n**Basket**\n- [ ] A\n  Keep it small.\n* [X] B\n1. [ ] 2 more tests\n\
        2) [✔️] D\n+ [] E\n-[/] F\n- [ ] ~~G~~ (no need)\n- [x](http://a) link\n- [1] note\n```\n- [ ] Code\n```\n\
        <!--\n- [ ] Hidden\n-->\n### [ ] Экспорт\n";
    let imported = checklist(text);
    let expected = [
        "A todo <",
        "B done <s1",
        "2 more tests todo <s2 s1",
        "D done <s3",
        "E todo <s4 s3",
        "F doing <s5",
        "~~G~~ (no need) skipped <s6",
        "Экспорт todo <s7 s6",
        "m1 todo <s8",
    ];
    assert_eq!(imported.outline(), expected);
    assert_eq!(imported.import.name, "Shop");
    assert_eq!(
        imported.step("s1").description,
        "> Keep it small.\n\n> under: Basket\n> section: Now"
    );
    assert!(imported.import.plan.contains("> By Friday."));
    imported.warns(&[("TODO.md:7", "inferred")]);
}

#[test]
fn a_parent_is_marked_only_if_it_has_nothing_of_its_own_to_do() {
    let text = "- [ ] Basket\n\t- [ ] Add\n\t- [ ] Remove\n- [ ] 2. Pay\n  - Sign the contract\n- [ ] 2.1 Card\n";
    let imported = checklist(text);
    let expected = [
        "Basket todo <s2 s3",
        "Add todo <",
        "Remove todo <s2",
        "Pay todo <s1 s5",
        "Card todo <s1",
    ];
    assert_eq!(imported.outline()[..5], expected);
    assert_eq!(imported.parents(), ["s1=s2 s3"]);
}

#[test]
fn the_milestone_waits_on_open_work_above_a_ticked_task() {
    assert_eq!(
        checklist("- [ ] A\n- [x] B\n").step("m1").after,
        ["s1", "s2"]
    );
}

#[test]
fn what_is_set_aside_is_not_run_and_holds_nothing_back() {
    let text =
        "- [ ] A\n- [-] B\n## Deferred\n### UI\n- [ ] C\n## Won't do\n- [ ] D\n## Next\n- [ ] E\n";
    let imported = checklist(text);
    let expected = [
        "A todo <",
        "B blocked <s1",
        "C blocked <s1",
        "D skipped <s1",
        "E todo <s4 s1",
    ];
    assert_eq!(imported.outline()[..5], expected);
    imported.warns(&[("TODO.md:2", "`[-]`"), ("TODO.md", "inferred")]);
}

#[test]
fn headings_may_be_tasks_and_criteria_are_not() {
    let text = "## 1. Setup\n### Task 1: Model ✅\n### Task 2: Total (depends on task 3)\n**Acceptance criteria:**\n\
        - [ ] Sums\n### Task 3: Tax\nStatus: in progress\n## Definition of Done\n- [ ] Reviewed\n- [ ] Shipped\n";
    let imported = checklist(text);
    let expected = [
        "Model ✅ done <",
        "Total (depends on task 3) todo <s3 s1",
        "Tax doing <",
    ];
    assert_eq!(imported.outline()[..3], expected);
    assert_eq!(imported.step("s2").done_when.as_deref(), Some("Sums"));
    imported.warns(&[
        ("TODO.md:9", "2 items"),
        ("TODO.md:6", "cycle"),
        ("TODO.md", "inferred"),
    ]);
}

#[test]
fn no_task_is_lost_without_a_word() {
    assert_eq!(checklist("---\n- [ ] A\n---\n- [ ] B\n").import.tasks, 2);
    checklist("- [ ] A\n```\n- [ ] B\n").warns(&[("TODO.md:2", "fence never closes")]);
    checklist("- [ ] A\n<!--\n- [ ] B\n").warns(&[("TODO.md:2", "comment never closes")]);
    checklist("- [ ] A\n\nWrite `[ ]`.\n> - [ ] B\n\n| [ ] | C |\n")
        .warns(&[("TODO.md:4", "2 lines")]);
    let refusal = read(&Checklist, &[("TODO.md", "- A\n- B\n")]).unwrap_err();
    assert!(refusal.message().contains("`- [ ] Title`"));
}

#[test]
fn a_list_with_no_checkbox_is_read_only_on_request() {
    let text = "# Todo\n* A  \n  * small\n * Б\n```\n- code\n```\n* * *\n1. C\n";
    let (refusal, import) = with_files(&[("TODO.md", text)], |repository| {
        let (file, date) = (repository.join("TODO.md"), "2027-03-02".parse().unwrap());
        let import = Import::read(&Checklist, &file, date).unwrap();
        (Format::detect(&file).unwrap_err(), import)
    });
    assert!(refusal.advice().unwrap().contains("import checklist "));
    let plan = Plan::parse(&import.plan);
    let imported = Imported { import, plan };
    assert_eq!(
        imported.outline(),
        ["A todo <", "Б todo <s1", "C todo <s2", "m1 todo <s3"]
    );
    assert_eq!(imported.step("s1").description, "> * small");
    imported.warns(&[("TODO.md:2", "no checkbox"), ("TODO.md:4", "inferred")]);
}

#[test]
fn a_checkbox_needs_no_bullet() {
    let imported = checklist("[x] A\n[ ] B\n[x]: https://example.test\n");
    assert_eq!(
        imported.outline(),
        ["A done <", "B todo <s1", "m1 todo <s2"]
    );
}

#[test]
fn criteria_and_checks_are_no_work_of_a_parent() {
    let text =
        "### Task 1: A\n- [ ] B\n- Verify: `make a`\n\n**Acceptance criteria**:\n- Sums\n\n---\n";
    let imported = checklist(text);
    assert_eq!(imported.parents(), ["s1=s2"]);
    assert_eq!(imported.step("s1").done_when.as_deref(), Some("Sums"));
}

#[test]
fn an_openspec_change_has_its_proposal_and_the_archive_is_passed_over() {
    let files = [
        (
            "openspec/changes/add-tax/tasks.md",
            "## 1. Core\n- [x] 1.1 Rates\n- [ ] **1.2** Round\n## 2. Docs\n- [ ] 2.1 Guide\n",
        ),
        ("openspec/changes/add-tax/proposal.md", "## Why\nThe law."),
        ("openspec/changes/add-tax/tasks/later.md", "- [ ] More"),
        (
            "openspec/changes/archive/2027-old/tasks.md",
            "- [x] 1.1 Old",
        ),
    ];
    let imported = import(&OpenSpec, &files);
    assert_eq!(
        imported.outline()[..3],
        ["Rates done <", "Round todo <s1", "Guide todo <s2"]
    );
    assert_eq!(imported.import.name, "add-tax");
    assert!(
        imported.import.plan.contains("> The law.")
            && imported.import.plan.contains("- source-id: 1.2\n")
    );
    assert!(
        imported
            .step("s2")
            .description
            .ends_with("> see: openspec/changes/add-tax/")
    );
    imported.warns(&[
        ("tasks/later.md", "separate list"),
        ("tasks.md", "inferred"),
    ]);
}
