use serde_json::json;

use crate::foreman::yard::{HONEST, Yard};
use crate::sandbox::Sandbox;

#[test]
fn no_command_prints_help() {
    let ran = Sandbox::new().waypost("").exits(0);
    assert!(ran.stdout.contains("Usage: waypost"), "{ran}");
}

#[test]
fn an_unknown_command_is_a_usage_error() {
    let ran = Sandbox::new().waypost("frobnicate").exits(2);
    assert_eq!(ran.stdout, "");
}

#[test]
fn a_failure_is_json_too_when_that_was_asked_for() {
    let sandbox = Sandbox::new();
    for (line, status) in [
        ("brief nope", 2),
        ("drive nope", 2),
        ("close nope", 2),
        ("run compile nope", 1),
    ] {
        assert_eq!(sandbox.waypost(line).exits(status).stdout, "");
        let ran = sandbox.waypost(&format!("{line} --json")).exits(status);
        let message = ran.json()["errors"][0]["message"].clone();
        assert!(ran.stderr.contains(message.as_str().unwrap()), "{ran}");
    }
}

#[test]
fn a_json_error_has_its_place_and_advice() {
    let yard = Yard::one(HONEST, json!({}));
    yard.write(".supervisor/goals.json", "```json\n{}\n```\n");
    let error = &yard.foreman("status --json").exits(2).json()["errors"][0];
    assert_eq!(
        error["file"],
        yard.path(".supervisor/goals.json")
            .as_str()
            .replace(yard.top.as_str(), "[TOP]")
    );
    assert_eq!(error["line"], 1);
    assert!(error["advice"].as_str().unwrap().contains("start with `{`"));
}

#[test]
fn the_commands_of_agentic_projects_fail_with_an_empty_stdout() {
    let sandbox = Sandbox::new();
    for line in [
        "export --file x --to share",
        "read --file x",
        "close-check --slug x",
        "plan status --project x",
    ] {
        assert_eq!(
            sandbox.waypost(&format!("{line} --json")).exits(1).stdout,
            ""
        );
    }
}

#[test]
fn a_usage_error_says_what_to_type() {
    let sandbox = Sandbox::new();
    for (line, words) in [
        ("init", "'scaffold', 'foreman init'"),
        ("scaffold", "waypost scaffold NAME --goal GOAL"),
        ("drive --jobs 0", "1 or more"),
        ("foreman run --jobs 0", "1 or more"),
        ("lint --stale-after 7d", "whole number of days"),
        ("board --out - --json", "prints HTML"),
        ("plan status", "× there is no open project"),
    ] {
        let ran = sandbox.waypost(line).exits(2).says(words);
        assert!(!ran.stderr.contains("--audience"), "{ran}");
    }
}

#[test]
fn a_limit_among_the_settings_is_shown_its_place() {
    let yard = Yard::one(HONEST, json!({"jobs": 2}));
    yard.foreman("status")
        .exits(2)
        .says("belongs under `limits`");
}

#[test]
fn init_says_when_it_does_not_apply_the_agent() {
    let sandbox = Sandbox::repository(&[]);
    assert_eq!(
        sandbox
            .waypost("foreman init --agent codex")
            .exits(0)
            .stderr,
        ""
    );
    sandbox
        .waypost("foreman init --agent aider")
        .exits(0)
        .says("--agent was not applied");
}

#[test]
fn a_single_step_is_told_by_its_own_name() {
    let yard = Yard::one(HONEST, json!({})).with_remote();
    for step in ["git prepare", "invoke", "verify", "git commit"] {
        yard.foreman(&format!("{step} G1")).exits(0);
    }
    yard.foreman("git push G1").exits(0).says("G1 push\n");
    yard.foreman("pr create G1")
        .exits(0)
        .says("G1 pull request\n");
}

#[test]
fn a_failed_goal_or_step_names_its_logs() {
    let yard = Yard::one("true", json!({}));
    yard.foreman("run")
        .exits(1)
        .says("waypost foreman logs G1\n");
    yard.write("projects/calc/PROJECT.md", "---\nowner: ada\n---\n# Calc\n");
    yard.write(
        "projects/calc/PLAN.md",
        "## Steps\n\n### s1 Add\n- actor: agent\n- verify: test -f sum\n",
    );
    let ran = yard.waypost("drive --project calc").exits(1);
    let logs = ran
        .stdout
        .lines()
        .find(|line| line.contains("waypost logs s1"));
    let logs = logs.unwrap_or_else(|| panic!("{ran}"));
    yard.waypost(logs.trim().trim_start_matches("waypost "))
        .exits(0);
}
