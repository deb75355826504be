//! The loop, one command at a time.

use serde_json::json;

use super::yard::{HONEST, Yard, goal, goals};
use crate::sandbox::Sandbox;

fn take(yard: &Yard, steps: &str) {
    for step in steps.split(", ") {
        yard.foreman(&format!("{step} G1")).exits(0);
    }
}

fn worktree(yard: &Yard) -> String {
    let prepared = yard.foreman("git prepare G1 --json").exits(0).json();
    assert_eq!(prepared["branch"], "goal/G1");
    prepared["worktree"]
        .as_str()
        .unwrap()
        .replace("[TOP]", yard.top.as_str())
}

#[test]
fn the_steps_in_order_are_a_run_and_each_names_the_next() {
    let yard = Yard::one(HONEST, json!({}));
    let mut taken = Vec::new();
    while let Some(next) = yard.foreman("next --json").exits(0).json()["goal"]["next"].as_str() {
        let step = next.strip_prefix("waypost foreman ").unwrap();
        if step != "post-merge G1" {
            yard.foreman("post-merge G1")
                .exits(1)
                .says(&format!("the next step is `{next}`"));
        }
        yard.foreman(step).exits(0);
        taken.push(step.trim_end_matches(" G1").to_owned());
    }
    assert_eq!(
        taken.join(", "),
        "git prepare, invoke, verify, git commit, pr create, pr review, pr merge, post-merge"
    );
    yard.foreman("completion").exits(0);
    yard.foreman("pr status G1")
        .exits(0)
        .says("pull-requests/1.json");
    assert_eq!(yard.landed(), "G1");
}

#[test]
fn a_host_may_do_the_work_itself_and_a_run_takes_over() {
    let yard = Yard::one("false", json!({}));
    let at = worktree(&yard);
    yard.foreman("render G1")
        .exits(0)
        .says("# Goal G1: Write G1");
    yard.foreman("verify G1")
        .exits(1)
        .says("no change was made");

    yard.write(&format!("{at}/src/G1.txt"), "G1\n");
    take(&yard, "verify, git commit, git push");
    yard.foreman("run").exits(0);

    assert_eq!(
        (yard.turns().as_str(), &yard.goal("G1")["attempts"]),
        ("", &json!(2))
    );
}

#[test]
fn work_after_the_gate_or_the_approval_must_be_verified_anew() {
    let yard = Yard::one(HONEST, json!({}));
    let at = worktree(&yard);
    take(&yard, "invoke, verify");
    yard.write(&format!("{at}/src/late"), "x");
    yard.foreman("git commit G1")
        .exits(1)
        .says("waypost foreman verify G1");

    take(&yard, "verify, git commit, pr create, pr review");
    yard.write(&format!("{at}/src/later"), "x");
    yard.foreman("pr merge G1")
        .exits(1)
        .says("waypost foreman verify G1");
    assert_eq!(yard.landed(), "");

    take(
        &yard,
        "verify, git commit, pr create, pr review, pr merge, post-merge",
    );
    assert_eq!(yard.read("src/later"), "x");
}

#[test]
fn a_step_waits_for_dependencies_and_a_mistyped_id_gets_a_suggestion() {
    let yard = Yard::new(
        HONEST,
        json!({}),
        vec![
            goal("export", json!({})),
            goal("G1", json!({ "dependsOn": ["export"] })),
        ],
    );
    yard.foreman("git prepare G1")
        .exits(1)
        .says("G1 depends on export");
    yard.foreman("git prepare exprot")
        .exits(1)
        .says("did you mean `export`?");
    yard.foreman("completion")
        .exits(1)
        .says("there is work left");
}

#[test]
fn init_finds_the_tests_and_the_agent_and_overwrites_nothing() {
    let sandbox = Sandbox::repository(&[
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
        ("package-lock.json", "{}"),
    ]);
    sandbox.stand_in("codex", "true");

    sandbox
        .waypost("foreman init")
        .exits(0)
        .says("Tests found: npm test");

    let written = sandbox.read(".supervisor/project.json");
    let settings: serde_json::Value = serde_json::from_str(&written).unwrap();
    assert_eq!(
        (&settings["implementer"]["preset"], &settings["setup"]),
        (&json!("codex"), &json!(["npm ci"]))
    );
    sandbox
        .waypost("foreman doctor")
        .exits(0)
        .says("installed presets: codex");
    sandbox
        .waypost("foreman init --agent claude")
        .exits(0)
        .says("Kept");
    assert_eq!(sandbox.read(".supervisor/project.json"), written);
    assert_eq!(
        sandbox.git("status --porcelain -uall"),
        "?? .supervisor/goals.json\n?? .supervisor/project.json"
    );
}

#[test]
fn bootstrap_makes_a_repository_without_committing_secrets() {
    let yard = Yard::without_git(
        Sandbox::new(),
        HONEST,
        json!({ "versionControl": { "baseBranch": "trunk" } }),
        goals(&["G1"]),
    );
    yard.write(".env.local", "SECRET=1\n");
    yard.foreman("git bootstrap")
        .exits(0)
        .says("first commit on `trunk`");
    yard.foreman("git bootstrap").exits(0).says("there already");
    yard.foreman("run").exits(0);
    assert_eq!(
        (
            yard.landed_on("trunk").as_str(),
            yard.git("status --porcelain").as_str()
        ),
        ("G1", "?? .env.local")
    );
}
