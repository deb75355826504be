//! `waypost draft`, with a stand-in for the agent.

use serde_json::json;

use crate::sandbox::Sandbox;

const DRAFT: &str = "draft 'Greet people by name' --date 2027-03-01";
const PLAN_FILE: &str = "projects/2027-03-01-greeter/PLAN.md";
const PLAN: &str = "Here it is.
<plan>
# Greeter

## Steps

### s01 Write the greeter
- actor: agent
- effort: 10m (estimate)
- verify: touch ran && test -f greet.sh
- verify: sh greet.sh Ada | grep Ada
- tests: may change

It prints a greeting.

### m1 People are greeted
- kind: milestone
- after: s01
</plan>";

/// A repository, and a `claude` that gives `replies` in turn and keeps what it was given.
fn with_claude_saying(replies: &[&str]) -> Sandbox {
    let sandbox = Sandbox::repository(&[("Cargo.toml", "[package]\n"), ("src/lib.rs", "")]);
    for (index, reply) in replies.iter().enumerate() {
        let result = json!({"type": "result", "result": reply, "total_cost_usd": 0.25});
        sandbox.write(&format!("../home/reply{}", index + 1), result.to_string());
    }
    sandbox.stand_in(
        "claude",
        r#"echo "$*" > ~/argv; env > ~/env; cat > ~/prompt$WAYPOST_ATTEMPT; cat ~/reply$WAYPOST_ATTEMPT"#,
    );
    sandbox
}

#[test]
fn an_idea_becomes_a_project_and_its_checks_are_shown_but_not_run() {
    let sandbox = with_claude_saying(&[PLAN]);
    insta::assert_snapshot!(sandbox.waypost(DRAFT), @r"
    exit: 0
    --- stdout
    Drafted projects/2027-03-01-greeter/PLAN.md (2 steps, $0.25).

    s01 Write the greeter
        verify: touch ran && test -f greet.sh
        verify: sh greet.sh Ada | grep Ada
        may change existing tests
    m1 People are greeted

    Nothing has been run. An agent wrote those `verify:` lines, and a drive runs them with your rights.
    Read them, then: waypost drive projects/2027-03-01-greeter --agent claude
    --- stderr
    ");
    assert_eq!(sandbox.git("status --porcelain"), "?? projects/");
    let lint = sandbox.waypost("lint --date 2027-03-01").json();
    let findings = lint["findings"].as_array().unwrap();
    assert!(findings.iter().all(|it| it["level"] != "error"), "{lint}");
    let prompt = sandbox.read("../home/prompt1");
    for part in [
        "> Greet people by name",
        "cargo test",
        "src/",
        "`ada-moss`",
        "| `verify` |",
    ] {
        assert!(prompt.contains(part), "{part} in {prompt}");
    }
    assert!(
        sandbox
            .read("../home/argv")
            .contains("--tools Read,Grep,Glob")
    );
}

#[test]
fn findings_go_back_for_repair() {
    let broken = PLAN.replace("after: s01", "after: s09");
    let claimed = PLAN.replace("- tests:", "- status: done\n- tests:");
    let sandbox = with_claude_saying(&[&broken, &claimed, PLAN]);
    let drafted = sandbox.waypost(&format!("{DRAFT} --json")).exits(0).json();
    assert_eq!(
        (&drafted["turns"], &drafted["costUsd"]),
        (&json!(3), &json!(0.75))
    );
    assert_eq!(
        drafted["steps"][0]["verify"][1],
        "sh greet.sh Ada | grep Ada"
    );
    assert!(
        sandbox
            .read("../home/prompt2")
            .contains("plan:after:unknown")
    );
    assert!(
        sandbox
            .read("../home/prompt3")
            .contains("`s01` is marked done")
    );
    assert!(!sandbox.read(PLAN_FILE).contains("done"));
}

#[test]
fn repairs_are_bounded_and_a_refusal_creates_nothing() {
    let claimed = PLAN.replace("- tests:", "- status: done\n- tests:");
    let sandbox = with_claude_saying(&[&claimed, &claimed, &claimed, PLAN]);
    let ran = sandbox
        .waypost(DRAFT)
        .exits(1)
        .says("no usable plan in 3 turns");
    let kept = ran.stderr.split("[TOP]/").last().unwrap().trim();
    assert!(
        sandbox
            .read(&format!("../{kept}/PLAN.md"))
            .contains("status: done")
    );
    assert!(!sandbox.path("projects").exists());
}

#[test]
fn a_weak_plan_is_kept_with_a_warning_when_repairs_do_not_help() {
    let unchecked = PLAN.replace("- verify", "- note");
    let sandbox = with_claude_saying(&[&unchecked, "No.", "No."]);
    sandbox
        .waypost(DRAFT)
        .exits(0)
        .says("`s01` has no `verify` line");
}

#[test]
fn a_second_draft_leaves_the_first_alone_even_from_a_subfolder() {
    let sandbox = with_claude_saying(&[PLAN]);
    sandbox.waypost(DRAFT).exits(0);
    sandbox.write(PLAN_FILE, "mine");
    let mut again = sandbox.waypost_command(DRAFT);
    let ran = sandbox.run(again.current_dir(sandbox.path("src"))).exits(0);
    ran.says("[TOP]/work/projects/2027-03-01-greeter-2/PLAN.md");
    assert_eq!(sandbox.read(PLAN_FILE), "mine");
}

#[test]
fn a_command_that_edits_the_checkout_is_reported_with_the_way_back() {
    let sandbox = with_claude_saying(&[]);
    sandbox.write("src/lib.rs", "uncommitted");
    sandbox.write("../home/plan", PLAN);
    sandbox.stand_in("eager", "echo oops > src/lib.rs; cat ~/plan");
    let ran = sandbox.waypost(&format!("{DRAFT} --agent eager")).exits(0);
    let advice = ran.stderr.split('`').nth(1).unwrap();
    sandbox.git(&advice.replace("git ", "").replace("PATH", "src/lib.rs"));
    assert_eq!(sandbox.read("src/lib.rs"), "uncommitted");
}

#[test]
fn the_configured_agent_drafts_without_the_forges_token() {
    let sandbox = with_claude_saying(&[PLAN]);
    let settings = json!({
        "implementer": {"preset": "claude", "model": "m"},
        "versionControl": {"remote": "origin", "forge": {"kind": "github"}},
    });
    sandbox.write(".supervisor/project.json", settings.to_string());
    sandbox
        .run(sandbox.waypost_command(DRAFT).env("GH_TOKEN", "s3cret"))
        .exits(0);
    assert!(sandbox.read("../home/argv").contains("--model m"));
    assert!(!sandbox.read("../home/env").contains("s3cret"));
}

#[test]
fn an_agent_that_is_missing_unclear_or_limited_is_named() {
    let sandbox = Sandbox::new();
    sandbox
        .waypost(DRAFT)
        .exits(2)
        .says("no coding agent is installed");
    let typo = sandbox.waypost(&format!("{DRAFT} --agent cluade"));
    typo.exits(2).says("did you mean the preset `claude`?");
    sandbox.stand_in("gemini", "exit 173");
    sandbox.waypost(DRAFT).exits(1).says("rate limit");
    sandbox.stand_in("codex", "exit 1");
    sandbox
        .waypost(DRAFT)
        .exits(2)
        .says("`--agent codex` or `--agent gemini`");
    sandbox
        .waypost("draft ' '")
        .exits(2)
        .says("say what you want");
}
