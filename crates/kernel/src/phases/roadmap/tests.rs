use super::*;

const CLEAN: &str = "\
# Roadmap: Export
**Task:** Export invoices

## Phase 4 - Write CSV
**Acceptance criteria:**
- [mechanical] Amounts keep two decimals
- `Reads well`
**Deliverables:**
- `src/csv.rs`
**Mandatory commands:**
- `cargo test`
- `[ -f x ]`
**Evidence:**
- diffs/summary.md
**Allowed paths:** `src/`, `tests/`
**Dependencies:** 1..3
**Notes:**
- not a dependency: 9

## Appendix
**Commands:** not part of any phase
";

fn parsed(text: &str) -> String {
    let mut roadmap = Roadmap::parse(text).unwrap();
    roadmap.phases.iter_mut().for_each(|phase| phase.line = 0);
    format!("{roadmap:?}")
}

#[test]
fn a_roadmap_gives_its_phases() {
    let roadmap = Roadmap::parse(CLEAN).unwrap();
    assert_eq!(roadmap.title.unwrap(), "Export");
    assert_eq!(roadmap.task.unwrap(), "Export invoices");
    let phase = &roadmap.phases[0];
    assert_eq!((phase.line, phase.id, &*phase.name), (4, 4, "Write CSV"));
    let criteria: Vec<_> = phase
        .criteria
        .iter()
        .map(|it| (it.class.name(), &*it.text))
        .collect();
    assert_eq!(
        criteria,
        [
            ("mechanical", "Amounts keep two decimals"),
            ("trust-prior", "Reads well")
        ]
    );
    assert_eq!(phase.deliverables, ["src/csv.rs"]);
    assert_eq!(phase.commands, ["cargo test", "[ -f x ]"]);
    assert_eq!(phase.evidence, ["diffs/summary.md"]);
    assert_eq!(phase.allowed_paths, ["src/", "tests/"]);
    assert_eq!(phase.depends_on, [1, 2, 3]);
}

#[test]
fn other_ways_to_type_it_give_the_same_plan() {
    for (clean, typed) in [
        ("\n", "  \r\n\r\n"),
        ("\n- ", "\n* [x] "),
        ("\n- ", "\n  12) "),
        (":**", "**:"),
        ("## Phase 4 - ", "##  PHASE 4: "),
        ("## Phase 4 - ", "## Phase\u{a0}4 — "),
        ("## Phase 4 - ", "## ✅ Phase 4 - "),
        ("commands:**", "commands** (all must pass):"),
        (
            "`src/`, `tests/`",
            "`src/` (changed), `tests/` (like `src/`)",
        ),
        ("**Deliverables:**", "### Deliverables"),
        ("**Deliverables:**\n- ", "**deliverables (files):** "),
        ("**Allowed paths:**", "- **Allowed-Paths:**"),
        ("**Allowed paths:**", "Allowed paths:"),
        ("`src/`, `tests/`", "src/, tests/"),
        ("`src/`, `tests/`", "`src/, tests/`"),
        ("`src/`, `tests/`", "`src/`, tests/"),
        (
            "`src/`, `tests/`",
            "\n- `src/` (the code, mostly)\n- tests/ <!-- new -->",
        ),
        (
            "[mechanical] Amounts keep ",
            "`[Mechanical]` Amounts keep\n  ",
        ),
        ("- `cargo test`\n- `[ -f x ]`", "`cargo test`, `[ -f x ]`"),
        ("`cargo test`", "`cargo test` (all green)\n- none"),
        ("`[ -f x ]`", "[ -f x ]"),
        ("1..3", "phases 1, 2 and 3"),
        ("1..3", "\n- 1–2\n- 3"),
        (
            "## Appendix",
            "<!--\n## Phase 5 - No\n-->\n````\n```\n## Phase 6 - No\n````\n## Appendix",
        ),
    ] {
        assert!(CLEAN.contains(clean), "{clean}");
        assert_eq!(
            parsed(&CLEAN.replace(clean, typed)),
            parsed(CLEAN),
            "{typed}"
        );
    }
}

#[test]
fn what_cannot_be_read_is_refused_with_its_line() {
    for (clean, typed, line, cause) in [
        ("## Phase", "\x1b[1m## Phase", 4, "control character"),
        ("Phase 4 -", "Phase 4.5 -", 4, "whole number"),
        ("## Appendix", "### Phase 5 - Lost", 20, "must read"),
        (
            "commands:**\n- `cargo",
            "command ids:**\n- `cargo",
            10,
            "rendered mirror",
        ),
        ("- `cargo test`", "```sh\ncargo test\n```", 11, "code block"),
        ("`cargo test`", "`cargo test` && `make`", 11, "which part"),
        ("`cargo test`", "Run `cargo test`", 11, "which part"),
        ("- `cargo test`", "    cargo test", 11, "would not be run"),
        (
            "- `cargo test`",
            "`cargo test` (must pass)",
            11,
            "would not be run",
        ),
        (
            "`src/`, `tests/`",
            "`src/` is new, `tests/` too",
            15,
            "which parts",
        ),
        ("## Appendix", "<!-- later", 20, "never closes"),
        ("## Appendix", "```", 20, "never closes"),
        ("1..3", "1..9000000000000", 16, "limit of 1000"),
    ] {
        let problem = Roadmap::parse(&CLEAN.replace(clean, typed)).unwrap_err();
        assert_eq!(problem.line(), Some(line), "{problem}");
        assert!(problem.message().contains(cause), "{problem}");
    }
}

#[test]
fn only_the_words_may_change_let_tests_change() {
    for (typed, may_change, criteria) in [
        ("**Tests:** may change", true, 2),
        ("**TESTS**: May\u{a0}Change.\r", true, 2),
        ("- **Tests:** `may change`", true, 2),
        ("tests: may change", true, 2),
        ("**Tests:** may not change", false, 2),
        ("**Tests:** `npm test`", false, 2),
        ("**Tests to add:** may change", false, 2),
        ("Tests: see the wiki", false, 2),
        ("- **Tests:** all pass", false, 3),
    ] {
        let text = CLEAN.replace("**Deliverables", &format!("{typed}\n**Deliverables"));
        let phase = &Roadmap::parse(&text).unwrap().phases[0];
        let read = (phase.tests_may_change, phase.criteria.len());
        assert_eq!(read, (may_change, criteria), "{typed}");
    }
}

#[test]
fn a_command_that_would_never_run_draws_a_warning() {
    let warnings = |text: &str| Vec::from_iter(Roadmap::parse(text).unwrap().phases[0].warnings());
    assert!(warnings(CLEAN).is_empty());
    let split = warnings(&CLEAN.replace("- `[ -f", "**Backend:**\n- `[ -f"));
    assert!(split[0].starts_with("phase 4: `[ -f x ]` is under a label"));
    let none = warnings(&CLEAN.replace("Mandatory commands", "Checks"));
    assert_eq!(
        none,
        ["phase 4: no commands, so nothing is run to check it"]
    );
}

#[test]
fn a_mangled_roadmap_gives_a_plan_or_a_place() {
    let marks = ["`", "**", "é", "\n", "[", ":", "<!--", "#", "\n```", ".."];
    for (at, _) in CLEAN.char_indices() {
        for mark in marks {
            let text = [&CLEAN[..at], mark, &CLEAN[at..]].concat();
            if let Err(problem) = Roadmap::parse(&text) {
                assert!(problem.line().is_some() || problem.message().starts_with("no phases"));
            }
        }
    }
}
