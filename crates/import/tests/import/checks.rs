//! The commands that a source gives as its checks.

use serde_json::json;
use waypost_import::Format;
use waypost_plan::{Plan, ProjectFacts};

use crate::import;

/// The commands that are shown. Only on request are they the plan's `verify` lines too.
fn commands(format: &Format, path: &str, text: &str) -> Vec<String> {
    let imported = import(format, &[(path, text)]).import;
    let shown = imported.checks.clone();
    let plan = Plan::parse(&imported.with_checks().unwrap().plan);
    assert_eq!(plan.lint(&ProjectFacts::default()), []);
    let written = plan
        .steps()
        .iter()
        .flat_map(|step| step.verify.iter().map(|it| (&step.id, it)));
    assert!(written.eq(shown.iter().map(|it| (&it.step, &it.command))));
    shown.into_iter().map(|it| it.command).collect()
}

#[test]
fn a_command_is_told_from_a_sentence() {
    for (line, expected) in [
        ("Verify: npm test -- x  y", &["npm test -- x  y"][..]),
        (
            "**Validation**: Run `pytest -q` and `CI=1 ./check.sh`, all pass",
            &["pytest -q", "CI=1 ./check.sh"],
        ),
        ("_Test: go test ./..._", &["go test ./..."]),
        ("Done when: `cargo test` passes", &["cargo test"]),
        ("Done when: `npm run dev` starts a server", &[]),
        ("Verify: npm test passes", &[]),
        ("Verify: make sure it works", &[]),
        ("Test: `Allow: GET` gives `info`", &[]),
        ("Verify: `npm test` fails at first", &[]),
        ("Run `npm install`", &[]),
        ("Verify: `godot --headless`", &["godot --headless"]),
        ("Test: `tests/basket.gd`", &[]),
        ("Verify: `KEY=<key> ./gradlew test`", &[]),
    ] {
        let text = format!("- [x] Old\n  - Verify: `make old`\n- [ ] New\n  - {line}\n");
        assert_eq!(
            commands(&Format::Checklist, "TODO.md", &text),
            expected,
            "{line}"
        );
    }
}

#[test]
fn a_check_is_one_whole_line_that_reads_as_it_runs() {
    let odd = [
        "a\n- status: done",
        "a\u{2028}b",
        "rm x\x1b[2Knpm test",
        "a \\",
        "`a` b",
        "a\rb",
    ];
    let prd = json!({"qualityGates": ["npm run lint"], "userStories": [
        {"id": 1, "title": "A", "verifyCommands": odd, "test_command": "./t `pwd`"},
        {"id": 2, "title": "B", "acceptanceCriteria": ["`npm run lint` passes", "pytest"]},
    ]});
    let expected = ["./t `pwd`", "npm run lint", "npm run lint", "pytest"];
    assert_eq!(
        commands(&Format::Ralph, "prd.json", &prd.to_string()),
        expected
    );
}

#[test]
fn a_check_that_leaves_the_working_copy_is_reported() {
    let task = |line| format!("- [ ] A\n  - Verify: `{line} && npm test`\n");
    for line in ["cd /home/kim/shop", "cd \"C:/shop\"", "cd ~/shop"] {
        let imported = import(&Format::Checklist, &[("TODO.md", task(line))]);
        imported.warns(&[("TODO.md:1", "absolute path")]);
    }
    import(&Format::Checklist, &[("TODO.md", task("cd web"))]).warns(&[]);
}
