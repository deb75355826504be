//! The hook that sends a host's agent back.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const SETTINGS: &str = ".claude/settings.json";

fn project() -> Sandbox {
    let settings = json!({"verify": ["echo >> ~/runs; ! grep broken a.txt"]}).to_string();
    Sandbox::repository(&[("a.txt", "fine\n"), (".supervisor/project.json", &settings)])
}

/// What the host is told, when the agent stops by itself or after it was sent back.
pub(crate) fn stop(sandbox: &Sandbox, was_sent_back: bool) -> Value {
    hook(
        sandbox,
        &json!({"session_id": "../s", "stop_hook_active": was_sent_back}),
    )
}

fn begin(sandbox: &Sandbox) {
    assert_eq!(
        hook(
            sandbox,
            &json!({"session_id": "../s", "hook_event_name": "UserPromptSubmit"})
        ),
        Value::Null
    );
}

fn hook(sandbox: &Sandbox, message: &Value) -> Value {
    sandbox.write("../message", message.to_string());
    let input = std::fs::File::open(sandbox.path("../message")).unwrap();
    let ran = sandbox
        .run(sandbox.waypost_command("skill stop-hook").stdin(input))
        .exits(0);
    if ran.stdout.is_empty() {
        Value::Null
    } else {
        ran.json()
    }
}

#[test]
fn it_is_added_once_beside_what_the_user_has() {
    let own = json!({"z": 1, "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say «done»"}]}]}, "a": 2});
    for saved in [
        own.to_string(),
        format!("\u{feff}{own:#}\n\n").replace('\n', "\r\n"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, saved);
        sandbox.waypost("skill install --hook").exits(0);
        let first = sandbox.read(SETTINGS);
        sandbox.waypost("skill install --hook").exits(0);

        assert_eq!(sandbox.read(SETTINGS), first);
        let mut now: Value = serde_json::from_str(&first).unwrap();
        now["hooks"]
            .as_object_mut()
            .unwrap()
            .remove("UserPromptSubmit")
            .unwrap();
        let added = now["hooks"]["Stop"].as_array_mut().unwrap().pop().unwrap();
        assert_eq!(now.to_string(), own.to_string());
        assert!(added.to_string().contains("waypost skill stop-hook"));
        assert!(sandbox.read(".gemini/settings.json").contains("AfterAgent"));
    }
}

#[test]
fn the_users_values_keep_their_spelling() {
    let sandbox = Sandbox::new();
    let own = "{\n\t\"id\": 123456789012345678901234567890, \"far\": 1e999, \"rate\": 1.10, \"a\": \"\\u00e9\"";
    sandbox.write(SETTINGS, format!("{own}\n}}\n"));
    sandbox.waypost("skill install --hook").exits(0);
    let now = sandbox.read(SETTINGS);
    let added: Value = serde_json::from_str(&now.replace(&format!("{own},"), "{")).unwrap();
    assert_eq!(
        format!("{added:#}\n"),
        sandbox.read(SETTINGS).replace(&format!("{own},"), "{")
    );
    assert_eq!(added["hooks"].as_object().unwrap().len(), 2);
}

#[test]
fn settings_that_cannot_be_read_are_left_alone() {
    for (saved, cause) in [
        ("{\n// mine\n}", "not plain JSON"),
        (r#"{"hooks": []}"#, "cannot be a list"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, saved);
        sandbox
            .waypost("skill install --hook --force")
            .exits(2)
            .says(cause);
        assert_eq!(sandbox.read(SETTINGS), saved);
        assert!(!sandbox.path(".claude/skills").exists());
    }
}

#[test]
fn failing_work_is_sent_back_three_times_and_then_the_person_is_told() {
    let sandbox = project();
    assert_eq!(stop(&sandbox, false), Value::Null);
    assert!(!sandbox.path("../home/runs").exists());

    sandbox.write("a.txt", "broken\n");
    for was_sent_back in [false, true, true] {
        let answer = stop(&sandbox, was_sent_back);
        assert_eq!(answer["decision"], "block");
        assert!(
            answer["reason"].as_str().unwrap().contains("    broken"),
            "{answer}"
        );
    }
    assert!(
        stop(&sandbox, true)["systemMessage"]
            .as_str()
            .unwrap()
            .contains("unproven")
    );

    // A turn that only answers a question costs no run of the checks.
    let runs = sandbox.read("../home/runs");
    assert_eq!(
        (stop(&sandbox, false), sandbox.read("../home/runs")),
        (Value::Null, runs)
    );
    sandbox.write("a.txt", "still broken\n");
    assert_eq!(stop(&sandbox, false)["decision"], "block");
    sandbox.write("a.txt", "mended\n");
    assert_eq!(stop(&sandbox, true), Value::Null);
}

#[test]
fn work_that_the_agent_has_committed_is_judged_too() {
    for branch in ["main", "feature"] {
        let sandbox = project();
        sandbox.git(&format!("switch --quiet --force-create {branch}"));
        begin(&sandbox);
        sandbox.write("a.txt", "broken\n");
        sandbox.commit("Break it");
        assert_eq!(stop(&sandbox, false)["decision"], "block");
        begin(&sandbox);
        assert_eq!(stop(&sandbox, true)["decision"], "block");
    }
}

#[test]
fn what_the_user_did_between_two_turns_is_not_the_agents() {
    let sandbox = project();
    assert_eq!(stop(&sandbox, false), Value::Null);
    sandbox.write("a.txt", "broken\n");
    sandbox.commit("Break it");
    sandbox.write(".env", "KEY=1\n");
    begin(&sandbox);
    assert_eq!(stop(&sandbox, false), Value::Null);
}

#[test]
fn a_memory_of_format_1_keeps_its_count() {
    let sandbox = project();
    sandbox.write("a.txt", "broken\n");
    let name = waypost_core::text::sha256(format!("{}../s", sandbox.root));
    let path = format!("../waypost-stop-{}.json", &name[..24]);
    let sample = include_str!("../../formats/stop-hook-1/memory.json");
    let read = |text: &str| text.parse::<Value>().unwrap();
    let head = read(sample)["head"].as_str().unwrap().to_owned();
    sandbox.write(&path, sample.replace(&head, &sandbox.git("rev-parse HEAD")));

    assert_eq!(stop(&sandbox, true)["decision"], "block");
    assert_eq!(read(&sandbox.read(&path))["sentBack"], 2);
}
