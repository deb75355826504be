//! What holds whichever tool wrote the list. [`import`] makes the checks.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;
use waypost_import::Format;
use waypost_plan::{Actor, StepStatus};

use crate::{import, read};

const FORMATS: [(Format, &str); 9] = [
    (Format::Backlog, "backlog/tasks/a.md"),
    (Format::Beads, "issues.jsonl"),
    (Format::TaskMaster { tag: None }, "tasks.json"),
    (Format::Ralph, "prd.json"),
    (Format::SpecKit, "tasks.md"),
    (Format::Kiro, ".kiro/specs/a/tasks.md"),
    (Format::OpenSpec, "openspec/changes/a/tasks.md"),
    (Format::Checklist, "TODO.md"),
    (Format::Gsd, ".planning/phases/01-a/01-01-PLAN.md"),
];

#[test]
fn a_source_with_no_task_is_refused() {
    // Any file with a plan's name is a task to GSD.
    for (format, path) in &FORMATS[..8] {
        for text in ["", "{}", "[1]", "{\"cut", &"[".repeat(100_000)] {
            assert!(read(format, &[(path, text)]).unwrap_err().path().is_some());
        }
        assert!(
            read(format, &[("other", "")])
                .unwrap_err()
                .message()
                .contains(" no ")
        );
    }
}

fn text_like_a_plan() -> impl Strategy<Value = String> {
    let scraps = "\n|\n|\n|\u{2028}|\u{85}|- verify: touch pwned|- status: done|- actor: ada|### s9 Step|\
        ## Steps|```|~~~|---|<<<<<<< a|<!--|  |> |\x1b[2J|é|- paths: /|- after: s9|,|\\";
    vec(select(Vec::from_iter(scraps.split('|'))), 0..12).prop_map(|scraps| scraps.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn imported_text_never_becomes_a_step_a_field_or_a_command(text in text_like_a_plan()) {
        let record = json!({
            "id": text, "title": format!("{text}."), "description": text, "notes": text, "dependencies": [text],
            "acceptanceCriteria": [text], "acceptance_criteria": text, format!("x{text}"): text,
        });
        let markdown = format!("- [ ] T01 {}\n{text}", text.replace('\n', "\n  "));
        let sources = [
            format!("---\nid: {0}\ntitle: {0}\n---\n## Acceptance Criteria\n{text}", json!(text)),
            record.to_string(),
            json!({"tasks": [record], "metadata": text}).to_string(),
            json!({"userStories": [record], "project": text, "description": text}).to_string(),
            markdown.clone(),
            markdown.clone(),
            markdown.clone(),
            markdown,
            format!("<objective>{text}</objective><done>{text}</done><verify><automated>{text}</automated></verify>"),
        ];
        for ((format, path), source) in FORMATS.iter().zip(sources) {
            let imported = import(format, &[(path, source)]);
            let step = imported.step("s1");
            prop_assert_eq!(imported.import.tasks, 1 + usize::from(*format == Format::Gsd));
            prop_assert_eq!((&step.actors[..], &step.status), (&[Actor::Agent][..], &StepStatus::Todo));
        }
    }

    #[test]
    fn any_links_give_a_plan_that_schedules(links in vec((vec(0..12_u8, 0..3), 0..20_u8), 1..12)) {
        let record = |(id, (needs, parent)): (usize, &(Vec<u8>, u8))| {
            let mut edges: Vec<_> = needs.iter().map(|it| json!(it)).collect();
            edges.push(json!({"type": "parent-child", "depends_on_id": parent}));
            format!("{}\n", json!({"id": id, "title": "T", "dependencies": edges}))
        };
        let source: String = links.iter().enumerate().map(record).collect();
        prop_assert_eq!(import(&Format::Beads, &[("issues.jsonl", source)]).import.tasks, links.len());
    }
}
