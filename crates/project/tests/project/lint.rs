use camino::Utf8Path;
use serde_json::json;
use waypost_codec::Policy;
use waypost_core::{Clock, Level};
use waypost_project::{Finding, Host, LintOptions, ProjectKind, Workspace, resumability};

use crate::{CONTEXT, Root, day};

struct Office;

impl Policy for Office {
    fn is_person(&self, slug: &str) -> bool {
        slug != "ghost"
    }
}

impl Host for Office {
    fn identity(&self, _: &Utf8Path) -> Option<String> {
        Some("git@github.com:org/repo.git".into())
    }

    fn is_declared_operator(&self, name: &str) -> bool {
        name == "Ada"
    }

    fn advice(&self, check: &str, _: &Utf8Path) -> Option<String> {
        (check == "projects:plan:missing").then(|| "ask the office".into())
    }
}

/// The first pass's warnings and errors for `slug` whose names hold `topic`.
fn checks(workspace: Workspace, slug: &str, topic: &str) -> String {
    let findings = workspace
        .with_host(Office)
        .lint(LintOptions::default())
        .into_iter();
    let checks = findings.filter_map(|finding| match finding {
        Finding::Check(check)
            if check.slug == slug && check.level != Level::Ok && check.check.contains(topic) =>
        {
            Some(format!(
                "{} {}",
                check.level,
                check.check.trim_start_matches("projects:header:")
            ))
        }
        _ => None,
    });
    checks.collect::<Vec<_>>().join(", ")
}

#[test]
fn each_header_check_fires_in_order() {
    for (header, body, expected) in [
        ("owner: ada", "## People\n- ada — owner", ""),
        ("bad", "", "error frontmatter"),
        ("", "", "warn owner, warn people"),
        (
            "owner: ghost",
            "",
            "error owner-link, warn people, warn role-not-in-people",
        ),
        (
            "",
            "**Owner:** Bo Reyes\n## People\n- Ada — owner",
            "warn owner-link, error owner-not-in-people",
        ),
        (
            "owner: bo",
            "## People\n- [Bo](bo.md) — owner\n- Ada — owner",
            "error owner-link, error two-owners, error person-link",
        ),
        (
            "owner: ada",
            "## People\n- ada — owner\n- Cy",
            "warn role, warn person-link",
        ),
        (
            "owner: ada",
            "**Operators:** Cy\n## People\n- ada — owner",
            "error operators-mismatch",
        ),
        (
            "owner: ada\nvisible: [cy]",
            "## People\n- ada — operator",
            "error role-mismatch, warn role-not-in-people",
        ),
    ] {
        let root = Root::new();
        root.write(
            "a/PROJECT.md",
            format!("---\nsource_of_truth: https://github.com/org/repo\n{header}\n---\n{body}"),
        );
        assert_eq!(
            checks(root.workspace(), "a", "header"),
            expected,
            "{header} {body}"
        );
    }
    let root = Root::with(&[("a", ""), ("b", "source_of_truth: org/fork")]);
    assert_eq!(
        checks(root.workspace(), "a", "truth"),
        "warn source-of-truth"
    );
    assert_eq!(
        checks(root.workspace(), "b", "truth"),
        "error source-of-truth-mismatch"
    );
}

#[test]
fn parents_are_checked_against_the_outermost_root() {
    let root = Root::with(&[
        ("a", "parent: b"),
        ("b", "parent: a"),
        ("b/projects/inside", "parent: tail"),
        ("lost", "parent: nobody"),
        ("own", "parent: own"),
        ("tail", "parent: a"),
    ]);
    for (slug, expected) in [
        ("a", "warn parent-not-nested, error parent-cycle"),
        ("inside", "error parent-location"),
        ("lost", "warn parent-missing"),
        ("own", "error parent-self"),
        ("tail", "warn parent-not-nested"),
    ] {
        assert_eq!(checks(root.workspace(), slug, "parent"), expected);
    }
    let nested = Workspace::new(root.path("b/projects"), Clock::system());
    assert_eq!(checks(nested, "inside", "parent"), "error parent-location");
}

#[test]
fn the_plan_is_linted_with_the_projects_team_and_kind() {
    let root = Root::with(&[
        ("a", "kind: ongoing\ncontributors: [bo]"),
        ("b", ""),
        ("c", "kind: ongoing"),
    ]);
    root.write(
        "a/ATOMIC-ACTION-MAP.md",
        "## Steps\n### s1 Go\n- actor: bo\n### s2 Wait\n- actor: cy\n- fallback: none\n",
    );
    root.write("a/PLAN.md", "");
    assert_eq!(
        checks(root.workspace(), "a", "plan:"),
        "error projects:plan:both, warn plan:outside:no-window"
    );
    assert_eq!(checks(root.workspace(), "c", "plan:"), "");
    let findings = root.json(
        root.workspace()
            .with_host(Office)
            .lint(LintOptions::default()),
    );
    let named = |check: &str| {
        findings
            .as_array()
            .unwrap()
            .iter()
            .find(|finding| finding["check"] == check)
            .unwrap()
    };
    assert!(
        named("plan:outside:no-window")["line"]
            .as_str()
            .unwrap()
            .starts_with("s2: ")
    );
    assert_eq!(named("projects:plan:missing")["fix"], "ask the office");
}

#[test]
fn context_comes_second_and_the_graph_with_its_linked_files_last() {
    let relations = r#"relations: '[{"type":"cites","target":"../../notes.md#top"}]'"#;
    let root = Root::with(&[
        ("a", &format!("{CONTEXT}id: a\n{relations}")),
        ("b", &format!("{CONTEXT}id: a")),
    ]);
    root.write("a/STATE.md", " \n");
    root.write("../notes.md", "---\nrelations: '[{\"type\":\"x\",\"target\":\"gone\"},{\"type\":\"x\",\"target\":\"projects/a/PROJECT.md\"}]'\n---\n");
    let findings = root.json(root.workspace().lint(LintOptions::default()));
    let findings = findings
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["check"].is_null());
    let findings: Vec<_> = findings
        .map(|finding| json!([finding["code"], finding["file"], finding["path"]]))
        .collect();
    assert_eq!(
        json!(findings),
        json!([
            ["legacy-context", "/a/STATE.md", null],
            ["state-integrity", "/a/STATE.md", null],
            ["unreadable-record", "/b/STATE.md", null],
            ["duplicate-id", null, "/b/PROJECT.md"],
            ["missing-target", null, root.path("../notes.md")]
        ])
    );
}

#[test]
fn a_next_action_must_be_concrete_and_timeless() {
    let problems = |action: &str| {
        let text = format!("---\nphase: p\nlast_worked: 2027-03-02\n---\n## Next action\n{action}");
        resumability(&text, ProjectKind::Finite, None, None).len()
    };
    for fine in [
        "Continuous tests: add a size check",
        "Clean up the shed",
        "Print \"Today\" and `tomorrow`",
        "Read “just now”",
        "Fix todays_list",
    ] {
        assert_eq!(problems(fine), 0, "{fine}");
    }
    for flawed in [
        "",
        "**Continue** the work",
        "> TBD",
        "Wrap it up.",
        "Zip it\nTomorrow or tonight",
        "A 2\" nail today",
    ] {
        assert_eq!(problems(flawed), 1, "{flawed}");
    }
    let changed = Some(day("2027-03-03"));
    assert_eq!(
        resumability(
            "**Last worked:** 2027-03-02",
            ProjectKind::Finite,
            None,
            changed
        )
        .len(),
        3
    );
}

#[test]
fn an_ongoing_project_needs_only_a_recent_run() {
    let problems = |last_run: &str, today: Option<&str>| {
        let text = format!("---\ncadence: weekly\n{last_run}\n---\n");
        resumability(&text, ProjectKind::Ongoing, today.map(day), None).len()
    };
    assert_eq!(problems("", None), 1);
    assert_eq!(problems("last_run: never", Some("2027-03-09")), 0);
    assert_eq!(problems("last_run: 2027-03-01", None), 0);
    assert_eq!(problems("last_run: 2027-03-01", Some("2027-03-08")), 0);
    assert_eq!(problems("last_run: 2027-03-01", Some("2027-03-09")), 1);
}
