//! What is refused before any work starts, and what is read though it is untidy.

use serde_json::json;

use super::yard::{HONEST, Yard, goal, goals};
use crate::sandbox::Sandbox;

#[test]
fn a_misspelt_setting_is_shown_on_its_line() {
    let yard = Yard::one(HONEST, json!({ "protectedPath": ["tests/"] }));
    insta::assert_snapshot!(yard.foreman("run"));
}

#[test]
fn settings_that_cannot_work_say_why() {
    let yard = Yard::one(HONEST, json!({}));
    for (settings, why) in [
        (
            json!({ "limits": { "maxAttemps": 2 } }),
            "did you mean `maxAttempts`?",
        ),
        (
            json!({ "implementer": { "preset": "cluade" } }),
            "did you mean `claude`?",
        ),
        (json!({ "implementer": { "preset": "claude" } }), "claude"),
        (
            json!({ "implementer": {} }),
            "just one of `command`, `preset` and `acp`",
        ),
        (
            json!({ "schemaVersion": 2, "future": true }),
            "from a newer waypost",
        ),
        (json!({ "verify": [" "] }), "an empty line always passes"),
        (json!({ "copy": ["../secret"] }), "not inside the root"),
        (json!({ "copy": ["README.md"] }), "which is committed"),
        (
            json!({ "versionControl": { "worktreeRoot": "trees" } }),
            "inside the checkout",
        ),
        (
            json!({ "versionControl": { "baseBranch": "develop" } }),
            "no base branch `develop`",
        ),
        (
            json!({ "versionControl": { "remote": "origin" } }),
            "no git remote `origin`",
        ),
        (
            json!({ "versionControl": { "forge": { "kind": "local", "url": "x" } } }),
            "unknown key `url`",
        ),
    ] {
        yard.settings(settings);
        yard.foreman("run").exits(2).says(why);
    }
    assert_eq!(yard.git("branch --format=%(refname:short)"), "main");
}

#[test]
fn goals_that_cannot_work_are_refused_with_their_line() {
    let yard = Yard::one(HONEST, json!({}));
    let after = |id: &str, other: &str| goal(id, json!({ "dependsOn": [other] }));
    for (listed, why) in [
        (
            vec![after("A", "B"), after("B", "A")],
            "goals.json:4: these goals wait on each other in a cycle: A, B",
        ),
        (vec![after("A", "A")], "in a cycle: A"),
        (
            vec![goal("export", json!({})), after("B", "exprot")],
            "goals.json:17: there is no goal `exprot`",
        ),
        (
            goals(&["a", "A"]),
            "goals.json:11: two goals have the id `A`",
        ),
        (goals(&["--force"]), "is no goal id"),
        (goals(&["a..b"]), "is no goal id"),
    ] {
        yard.write(
            ".supervisor/goals.json",
            format!("{:#}", json!({ "goals": listed })),
        );
        yard.foreman("run").exits(2).says(why);
    }
}

#[test]
fn a_repository_with_no_commit_is_refused_and_doctor_names_the_fix() {
    let yard = Yard::without_git(Sandbox::new(), HONEST, json!({}), goals(&["G1"]));
    yard.git("init --quiet");
    yard.foreman("run").exits(2).says("has no commit");
    yard.foreman("doctor")
        .exits(1)
        .says("fix: commit your files first");
}

#[test]
fn files_as_windows_saves_them_read_the_same() {
    let yard = Yard::one(HONEST, json!({}));
    let windows = |path| format!("\u{feff}{}", yard.read(path).replace('\n', "\r\n"));
    yard.write(
        ".supervisor/project.json",
        windows(".supervisor/project.json"),
    );
    let utf16: Vec<_> = windows(".supervisor/goals.json")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    yard.write(".supervisor/goals.json", utf16);
    yard.foreman("run --dry-run").exits(0).says("G1 Write G1");
}
