//! What is kept on disk: the schemas, and a `.supervisor/` that was saved in the middle of a run.

use camino::Utf8Path;
use serde_json::json;
use waypost_foreman::config::{Goals, Settings};

use super::yard::{HONEST, Yard};

fn repository() -> &'static Utf8Path {
    Utf8Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn the_schemas_are_those_of_the_types() {
    for (name, schema) in [("project", Settings::schema()), ("goals", Goals::schema())] {
        let written =
            std::fs::read_to_string(repository().join(format!("docs/{name}.schema.json")))
                .unwrap_or_default();
        assert!(
            written == format!("{schema:#}\n"),
            "docs/{name}.schema.json is stale: run `cargo xtask schemas`"
        );
    }
}

/// The sample's run was killed while `working` was with its agent. Its worktrees are gone.
fn from_sample() -> Yard {
    let sample = repository().join("tests/formats/supervisor-1");
    let yard = Yard(crate::sandbox::Sandbox::new());
    yard.git("init --quiet");
    yard.run(
        yard.command("git")
            .args(["fast-import", "--quiet"])
            .stdin(std::fs::File::open(sample.join("history")).unwrap()),
    )
    .exits(0);
    yard.git("reset --quiet --hard");
    yard.run(
        yard.command("cp")
            .args(["-R", &format!("{sample}/supervisor/."), ".supervisor"]),
    )
    .exits(0);
    yard.agent("agent", HONEST);
    yard
}

#[test]
fn a_state_of_format_1_opens_whole_and_goes_on() {
    let yard = from_sample();
    let status = yard.foreman("status --json").exits(0).json();
    let goals = status["goals"].as_array().unwrap().iter();
    let seen: Vec<_> = goals
        .map(|goal| json!([goal["id"], goal["status"], goal["attempts"], goal["pr"]]))
        .collect();
    let expected = json!([
        ["passed", "passed", 1, 1],
        ["failed", "failed", 2, null],
        ["asking", "blocked", 1, null],
        ["unchecked", "merging", 1, 2],
        ["working", "implementing", 0, null],
        ["waiting", "pending", 0, null]
    ]);
    assert_eq!(json!(seen), expected);

    yard.foreman("retry failed").exits(0);
    yard.foreman("answer asking --text yes").exits(0);
    yard.foreman("run").exits(0).says("6 of 6 goals passed");
    assert!(
        !yard.turns().contains("passed") && !yard.turns().contains("unchecked"),
        "{}",
        yard.turns()
    );
}

#[test]
fn a_state_of_format_1_without_git_opens_whole_and_goes_on() {
    let sample = repository().join("tests/formats/supervisor-without-git-1");
    let yard = Yard(crate::sandbox::Sandbox::new());
    for (from, to) in [("supervisor", ".supervisor"), ("src", "src")] {
        yard.run(
            yard.command("cp")
                .args(["-R", sample.join(from).as_str(), to]),
        )
        .exits(0);
    }
    yard.agent("agent", HONEST);
    assert_eq!(yard.goal("working")["status"], "implementing");

    yard.foreman("run").exits(0).says("2 of 2 goals passed");
    assert_eq!(yard.turns(), "working");
}

#[test]
fn a_state_of_a_newer_format_is_refused_and_left_alone() {
    let yard = from_sample();
    let newer = yard
        .read(".supervisor/state.json")
        .replace(r#""schemaVersion": 1"#, r#""schemaVersion": 2"#);
    yard.write(".supervisor/state.json", &newer);
    yard.foreman("run").exits(2).says("from a newer waypost");
    assert_eq!(yard.read(".supervisor/state.json"), newer);
}
