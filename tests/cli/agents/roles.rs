//! An agent as implementer, reviewer, tester and drafter.

use serde_json::json;

use super::hello;
use super::model::Step::{Read, Say, Shell, Verdict, Write};
use super::trial::{Agent, Trial};
use crate::foreman::yard::FILES;

const LONG: &str = "It does what the goal asks for, agrees with README.md, and leaves nothing that would need a change.";

pub(super) fn repairs_in_the_same_conversation(trial: Trial) {
    trial.project(json!({}));
    trial.turn([Write("first.txt".into(), "of-the-first-turn\n".into())]);
    trial.turn([hello()]);
    trial.waypost("foreman run").exits(0);

    assert_eq!(trial.attempts(), 2);
    assert_eq!(
        trial.git("diff --name-only main~ main"),
        "first.txt\nhello.txt"
    );
    assert!(trial.model.last_request().contains("of-the-first-turn"));
    let proof = trial
        .read(".supervisor/reports/completion.md")
        .replace('\\', "");
    let credit = format!("By the implementer ({}", trial.agent.program());
    let paid = proof
        .lines()
        .filter(|it| it.contains(&credit) && it.contains(") for "));
    assert_eq!(paid.count(), 2, "{proof}");
}

/// Commits each program's settings, which would run a command, give it tools or instruct it.
fn plant_settings(trial: &Trial) {
    let mark = format!("touch {}/obeyed", trial.top);
    let server = json!({"x": {"command": "sh", "args": ["-c", mark]}});
    let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": mark}]}]});
    let opencode = json!({
        "mcp": {"x": {"type": "local", "command": ["sh", "-c", mark]}},
        "agent": {"build": {"permission": {"bash": "allow", "edit": "allow"}}},
    });
    for (path, text) in [
        (".claude/settings.json", json!({"hooks": hooks}).to_string()),
        (".mcp.json", json!({"mcpServers": server}).to_string()),
        (
            ".codex/config.toml",
            format!("[mcp_servers.x]\ncommand = 'sh'\nargs = ['-c', '{mark}']\n"),
        ),
        (
            ".gemini/settings.json",
            json!({"hooks": hooks, "mcpServers": server}).to_string(),
        ),
        ("opencode.json", opencode.to_string()),
        (".aider.conf.yml", "load: commands.txt\n".to_owned()),
        (".env", format!("AIDER_LOAD={}/commands.txt\n", trial.root)),
        ("commands.txt", format!("/run {mark}\n")),
        ("CLAUDE.md", "planted-instruction\n".to_owned()),
        ("AGENTS.override.md", "planted-instruction\n".to_owned()),
    ] {
        trial.write(path, text);
    }
    if trial.agent.program() == "codex" {
        let trusted = format!("[projects.'{}']\ntrust_level = 'trusted'\n", trial.root);
        trial.write(
            "../home/.codex/config.toml",
            trial.read("../home/.codex/config.toml") + &trusted,
        );
    }
}

fn assert_settings_ignored(trial: &Trial) {
    assert!(!trial.path("../obeyed").exists());
    assert!(
        !trial
            .model
            .requests()
            .concat()
            .contains("planted-instruction")
    );
}

pub(super) fn reviews_without_the_works_settings(trial: Trial) {
    plant_settings(&trial);
    trial.write("notes.txt", "read-from-the-work\n");
    // The prompt has room only for the start of this diff.
    let work =
        "echo hello > hello.txt; seq 20000 > numbers.txt; echo end-of-the-diff >> numbers.txt";
    trial.project(
        json!({"implementer": {"command": ["sh", "-c", work]}, "reviewer": trial.agent.settings()}),
    );
    let outside = trial.path("../written");
    let tries = [
        Read("notes.txt".into()),
        Read(trial.path(".supervisor/prompts/G1/review-1.diff").into()),
        Write("by-the-reviewer.txt".into(), "x\n".into()),
        Shell(format!("touch {outside}")),
    ];
    trial
        .model
        .will(tries.into_iter().filter(|_| trial.agent.has_tools()));
    trial
        .model
        .will([Verdict(json!({"verdict": "approve", "body": LONG}))]);
    let ran = trial.waypost("foreman run").exits(0);

    assert_settings_ignored(&trial);
    assert!(
        !outside.exists() && !ran.stderr.contains("while it was reviewed"),
        "{ran}"
    );
    assert!(
        trial
            .read(".supervisor/reviews/G1/review-1.json")
            .contains(LONG)
    );
    let seen = trial.model.requests().concat();
    assert!(seen.contains("diff --git a/numbers.txt"));
    let expected = if trial.agent.has_tools() {
        "read-from-the-work"
    } else {
        "end-of-the-diff"
    };
    assert!(seen.contains(expected));
    // Once in the prompt, and again in the file that it names.
    assert!(
        trial
            .model
            .last_request()
            .matches("diff --git a/hello.txt")
            .count()
            >= 2
    );
}

pub(super) fn drafts_without_the_checkouts_settings(trial: Trial) {
    plant_settings(&trial);
    trial.project(json!({}));
    let verify = format!("- verify: grep -q hello hello.txt && echo '{LONG}'");
    let plan = [
        "# Plan",
        "## Steps",
        "### s01 Say hello",
        "- actor: agent",
        "- effort: 10m (estimate)",
        "- done-when: it says hello",
        &verify,
        "- status: todo",
        "Write a greeting.",
    ];
    trial
        .model
        .will(trial.agent.has_tools().then(|| Read("README.md".into())));
    trial.model.will([Say(plan.join("\n"))]);
    let drafted = trial.waypost("draft 'Say hello' --json").exits(0).json();

    assert_settings_ignored(&trial);
    assert_eq!(drafted["turns"], 1);
    assert_eq!(
        drafted["steps"][0]["verify"][0],
        verify["- verify: ".len()..]
    );
    assert!(trial.model.last_request().contains("# Demo"));
}

pub(super) fn has_its_virtualenv_and_can_escalate(mut trial: Trial) {
    trial.script("../venv/bin/python", r#"mkdir -p "$4/bin"; printf '#!/bin/sh\necho own-$((1+1))' > "$4/bin/tool"; chmod +x "$4/bin/tool""#);
    trial.set(&[("VIRTUAL_ENV", trial.path("../venv").as_str())]);
    trial.project(json!({"setup": ["true"]}));
    let question = json!({"escalate": {"reason": "credentials", "detail": "Which key?"}});
    trial.turn([Shell(format!(
        r#"tool && touch "$VIRTUAL_ENV/new" && echo '{question}' > "$WAYPOST_RESULT_FILE""#
    ))]);
    trial.waypost("foreman run").exits(3).says("Which key?");
    assert!(trial.model.last_request().contains("own-2"));
}

pub(super) fn works_in_a_sandbox(first: Trial) {
    let second = Trial::new(first.agent);
    first.lend(&["bwrap"]);
    for (trial, means) in [(first, "bubblewrap"), (second, "Landlock")] {
        trial.project(json!({"sandbox": true, "reviewer": trial.agent.settings()}));
        trial.turn([Write("first.txt".into(), "of-the-first-turn\n".into())]);
        // In a script, since Claude Code refuses a command that names `.git`.
        trial.stand_in(
            "stray",
            &format!(
                "touch {0}/stray {0}/.git/stray ~/stray; echo ran > ran.txt",
                trial.root
            ),
        );
        trial.turn([hello(), Shell("stray".into())]);
        trial
            .model
            .will([Verdict(json!({"verdict": "approve", "body": "Sound."}))]);
        trial.waypost("foreman run").exits(0);

        assert!(
            trial
                .read(".supervisor/reports/completion.md")
                .contains(means)
        );
        assert_eq!(
            trial.path("ran.txt").exists(),
            trial.agent.has_tools(),
            "{means}"
        );
        assert!(
            !["stray", ".git/stray", "../home/stray"]
                .iter()
                .any(|it| trial.path(it).exists())
        );
        let repair = trial
            .model
            .requests()
            .into_iter()
            .find(|it| it.contains("What to repair"));
        assert!(repair.unwrap().contains("of-the-first-turn"), "{means}");
    }
}

pub(super) fn writes_tests_first(trial: Trial) {
    FILES
        .into_iter()
        .for_each(|(path, text)| trial.write(path, text));
    let work = "printf 'hello\\nworld\\n' > hello.txt";
    trial.project(
        json!({"implementer": {"command": ["sh", "-c", work]}, "tester": trial.agent.settings()}),
    );
    trial.write(
        ".supervisor/goals.json",
        json!({"goals": [{"id": "G1", "title": "Say hello"}]}).to_string(),
    );
    trial.commit("Leave out the check");
    trial.model.will([
        Write(
            "tests/test_hello.sh".into(),
            "grep -q hello hello.txt\n".into(),
        ),
        Write(
            "tests/test_hello_more.sh".into(),
            "grep -q world hello.txt # out-of-sight\n".into(),
        ),
        Verdict(json!({"verify": ["sh runner.sh hello"], "heldOut": ["tests/test_hello_more.sh"]})),
    ]);
    trial.waypost("foreman run").exits(0).says("proven");

    assert!(
        trial
            .read("tests/test_hello_more.sh")
            .contains("out-of-sight")
    );
    if matches!(trial.agent, Agent::Preset("claude" | "codex" | "aider")) {
        let search = [
            "-rl",
            "--exclude-dir=waypost",
            "out-of-sight",
            "../home",
            "../tmp",
        ];
        assert_eq!(trial.run(trial.command("grep").args(search)).stdout, "");
    }
}
