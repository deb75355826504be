use waypost_import::Format::Gsd;

use crate::import;

const ROADMAP: &str = "# Roadmap: Shop
- [x] **v1** - Phases 1-1
- [x] Phase 1: Start
- [ ] **Phase 2: Basket** - holds items
- [ ] **Phase 10: Pay**
## Phase Details
### Phase 2: Basket
**Depends on**: Phase 1 (v1.0 and its 3 plans)
**Success Criteria** (what must be TRUE):
  1. Items stay
**Plans**: 3 plans
- [ ] 02-02-PLAN.md -- Remove items
### Phase 2.1: Fix (INSERTED)
### Phase 10: Pay
**Depends on:** Phase 2
- [ ] 10-01: TBD
### Phase 999.1: Idea
## Progress
| Phase | Plans | Status |
|---|---|---|
| 2.1. Fix | 0/1 | Deferred |
";

fn plan(header: &str, objective: &str, task: &str) -> String {
    format!(
        "---\n{header}\n---\n<objective>\n{objective}\n</objective>\n\
        <execution_context>\n@~/gsd.md\n</execution_context>\n<tasks>\n{task}\n</tasks>\n"
    )
}

#[test]
fn plans_are_the_parts_of_their_phase() {
    let task = r#"<task type="auto"><verify><automated>make a &amp;&amp; make b</automated></verify><done>Gone</done></task>"#;
    let files = [
        (".planning/ROADMAP.md", ROADMAP.to_owned()),
        (
            ".planning/phases/02-basket/02-01-PLAN.md",
            plan("wave: 1", "Add", task),
        ),
        (
            ".planning/phases/02-basket/02-01-SUMMARY.md",
            "Did it".to_owned(),
        ),
        (
            ".planning/phases/02-basket/02-02-PLAN.md",
            plan("wave: 2\ndepends_on: [\"2-1\"]", "x", task),
        ),
        (
            ".planning/phases/02-basket/02-03-PLAN.md",
            plan(
                "wave: 3",
                "Look",
                r#"<task type="checkpoint:human-verify">"#,
            ),
        ),
        (".planning/todos/pending/tax.md", "Tax".to_owned()),
        (
            ".planning/milestones/v1-phases/01-start/01-01-PLAN.md",
            "Old".to_owned(),
        ),
    ];
    let imported = import(&Gsd, &files);
    let expected = [
        "Phase 1: Start done <",
        "Phase 2: Basket - holds items todo <s1 s3 s4 s5",
        "Add done <s1",
        "Remove items todo <s3 s1",
        "Look blocked <s4",
        "Phase 2.1: Fix (INSERTED) blocked <s2",
        "Phase 10: Pay todo <s2",
        "Phase 999.1: Idea blocked <s7",
    ];
    assert_eq!(imported.outline()[..8], expected);
    assert_eq!(imported.parents(), ["s2=s3 s4 s5"]);
    assert_eq!(
        ["s2", "s4"].map(|id| imported.step(id).done_when.as_deref()),
        [Some("Items stay"), Some("Gone")]
    );
    let checks: Vec<_> = imported
        .import
        .checks
        .iter()
        .map(|it| (&*it.step, &*it.command))
        .collect();
    assert_eq!(checks, [("s4", "make a && make b")]);
    assert_eq!(imported.import.name, "Shop");
    assert!(!imported.import.plan.contains("gsd.md"));
    imported.warns(&[
        ("todos/pending/", "1 file left out"),
        ("phases/02-basket/02-03", "stops for a person"),
        ("ROADMAP.md", "inferred"),
    ]);
}

#[test]
fn only_work_that_is_finished_is_done() {
    let files = [
        (
            ".planning/ROADMAP.md",
            "### Phase 1: A\n- [ ] 01-01-PLAN.md\n- [ ] 01-02-PLAN.md\n### Phase 2: B\n",
        ),
        (".planning/phases/01-a/01-01-PLAN.md", ""),
        (
            ".planning/phases/01-a/01-01-SUMMARY.md",
            "---\nstatus: complete\n---\n",
        ),
        (".planning/phases/02-b/02-01-PLAN.md", ""),
        (
            ".planning/phases/02-b/02-01-SUMMARY.md",
            "---\nstatus: halted\n---\n",
        ),
        (".planning/phases/03-dropped/03-01-PLAN.md", ""),
    ];
    let imported = import(&Gsd, &files);
    let statuses: Vec<_> = imported
        .plan
        .steps()
        .iter()
        .map(|it| it.status.word())
        .collect();
    assert_eq!(
        statuses[..6],
        ["todo", "done", "todo", "todo", "blocked", "blocked"]
    );
    // Phase 1 lists a plan that is not written yet.
    assert_eq!(imported.parents(), ["s3=s4", "s5=s6"]);
}

#[test]
fn a_plan_is_named_by_whatever_it_has() {
    let files = [
        (
            ".planning/ROADMAP.md",
            "### Phase 1: A\n**Status**: `Complete` (May)\n",
        ),
        (
            ".planning/phases/01-a/01-01-PLAN.md",
            "---\ntitle: \"Add\"\n---\n# No",
        ),
        (".planning/phases/01-a/PLAN.md", "# Remove\n"),
    ];
    let imported = import(&Gsd, &files);
    let expected = [
        "Phase 1: A done <s2 s3",
        "Add skipped <",
        "Remove skipped <s2",
    ];
    assert_eq!(imported.outline()[..3], expected);
    imported.warns(&[
        ("ROADMAP.md:1", "`01-01`, `1-PLAN`"),
        ("ROADMAP.md", "inferred"),
    ]);
}
