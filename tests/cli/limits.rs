//! Input past a limit is refused by a message that names the limit, within a cap on memory and time.

use waypost_core::limits;

use crate::sandbox::{Ran, Sandbox};

const PROJECT: &str = "projects/shed/PROJECT.md";
const PLAN: &str = "projects/shed/PLAN.md";

/// Runs `waypost <line>` with 400 MB of data and 60 s of CPU time. Only Linux enforces the first.
fn capped(sandbox: &Sandbox, line: &str) -> Ran {
    let script = format!("ulimit -d 400000; ulimit -t 60; exec \"$0\" {line}");
    let args = ["-c", &script, env!("CARGO_BIN_EXE_waypost")];
    sandbox.run(sandbox.command("sh").args(args))
}

fn shed_with(path: &str, text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(PROJECT, "---\nowner: ada\n---\n# Shed\n");
    sandbox.write(path, text);
    sandbox
}

#[track_caller]
fn assert_refused(path: &str, text: &str, line: &str, limit: &str) {
    let ran = capped(&shed_with(path, text), line).says(limit);
    assert!(matches!(ran.status, Some(1 | 2)), "{ran}");
}

/// One more than `limit` of what `piece` writes.
fn past(limit: usize, piece: impl Fn(usize) -> String) -> String {
    (0..=limit).map(piece).collect()
}

#[test]
fn a_file_that_is_too_large() {
    let huge = "x".repeat(limits::FILE_BYTES as usize + 1);
    for (path, line) in [
        (PROJECT, "brief shed"),
        (PLAN, "plan status"),
        ("run/ROADMAP.md", "run compile run"),
        ("run/run.json", "run validate-run run"),
        ("prd.json", "import ralph prd.json --owner ada"),
    ] {
        assert_refused(path, &huge, line, "limit of 16 MiB");
    }
    let long = &huge[..=limits::PARSED_BYTES];
    assert_refused("a.md", long, "export --to home --file a.md", "2 MiB");
}

#[test]
fn a_header_with_too_many_keys() {
    let keys = past(limits::HEADER_KEYS, |at| format!("k{at}: v\n"));
    let record = format!("---\n{keys}---\n");
    assert_refused(PROJECT, &record, "brief shed", "at most 1000 keys");
}

#[test]
fn json_that_is_too_deep() {
    let deep = format!("{{\"phases\": {}", "[".repeat(100_000));
    for (path, line) in [
        ("run/run.json", "run validate-run run"),
        ("prd.json", "import ralph prd.json --owner ada"),
    ] {
        assert_refused(path, &deep, line, "limit of 128 levels");
    }
}

#[test]
fn a_goal_id_that_is_too_long() {
    let id = "g".repeat(limits::GOAL_ID_BYTES + 1);
    let sandbox = shed_with(
        ".supervisor/project.json",
        r#"{"implementer": {"command": ["true"]}}"#,
    );
    sandbox.write(
        ".supervisor/goals.json",
        format!(r#"{{"goals": [{{"id": "{id}", "title": "A"}}]}}"#),
    );
    capped(&sandbox, "foreman status").exits(2).says("100");
}

#[test]
fn an_event_that_is_too_large() {
    // One argument may have 128 KiB, but JSON spends six bytes on each of these.
    let text = "\u{1}".repeat(limits::EVENT_BYTES / 10);
    let sandbox = shed_with("text", &text);
    sandbox.waypost("run init-run run").exits(0);
    let line = r#"run record-event run --type note --status "$(cat text)" --message "$(cat text)""#;
    capped(&sandbox, line).exits(1).says("1 MiB");
}

#[test]
fn subprojects_that_are_too_deep() {
    let folder = past(limits::PROJECT_DEPTH, |at| format!("projects/p{at}/"));
    let sandbox = Sandbox::new();
    for (end, _) in folder
        .match_indices("/projects/")
        .chain([(folder.len(), "")])
    {
        let record = "---\nowner: ada\n---\n# Shed\n";
        sandbox.write(&format!("{}/PROJECT.md", &folder[..end]), record);
    }
    let ran = capped(&sandbox, "scaffold Roof --goal Dry --owner ada --parent p8");
    ran.exits(1).says("at most 8 levels");
}

#[test]
fn a_plan_with_too_much_in_it() {
    let steps = past(limits::PLAN_STEPS, |at| format!("### s{at} A\n"));
    let commas = ",".repeat(limits::PLAN_PIECES);
    let id = format!("### {} A\n", "s".repeat(limits::STEP_ID_BYTES + 1));
    let scenarios = past(limits::PLAN_SCENARIOS, |at| format!("- c{at}: a case\n"));
    let scenarios = format!("### s1 A\n## Scenarios\n{scenarios}");
    for (body, line, limit) in [
        (&*steps, "plan status", "limit of 250000 steps"),
        (&commas, "plan status", "limit of 2000000 lines and commas"),
        (
            &commas,
            "plan done s1 --by ada",
            "limit of 2000000 lines and commas",
        ),
        (&id, "plan lint", "limit of 200 bytes"),
        (&scenarios, "plan status --all-scenarios", "200"),
        ("### s1 A\n", "plan forecast --runs 1000001", "1..=1000000"),
    ] {
        assert_refused(PLAN, &format!("## Steps\n{body}"), line, limit);
    }
}

#[test]
fn an_import_that_implies_too_many_links() {
    let phase = |number: usize| {
        let task = |at| format!("- [ ] T{} [P] Work\n", number * 10_000 + at);
        format!("## Phase {number}: Setup\n{}", past(1000, task))
    };
    let (tasks, line) = (phase(1) + &phase(2), "import speckit tasks.md --owner ada");
    assert_refused("tasks.md", &tasks, line, "limit of 1000000 links");
}

#[test]
fn a_run_with_too_many_phases() {
    let roadmap = past(limits::RUN_PHASES, |at| {
        format!("## Phase {} - A\n", at + 1)
    });
    assert_refused("run/ROADMAP.md", &roadmap, "run compile run", "1000");
    let manifest = format!("{{\"phases\": [{}{{}}]}}", "{},".repeat(limits::RUN_PHASES));
    assert_refused("run/run.json", &manifest, "run validate-run run", "1000");
}

#[test]
fn a_huge_line_of_quotes_before_a_fence_fits_in_memory() {
    let quotes = "> ".repeat(7_500_000);
    let plan = format!("## Steps\n### s1 Sand\n{quotes}\n```\ncode\n```\n");
    let ran = capped(&shed_with(PLAN, &plan), "plan schedule --json");
    assert_eq!(ran.exits(0).json()["final"], "s1");
}
