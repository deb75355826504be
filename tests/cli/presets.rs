//! The presets, through whole goals, against stand-ins that print each program's output shapes.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

/// A turn that ends well, with the JSON string `$text` as its last word, and one at a rate limit.
const SHAPES: [(&str, &str, &str); 5] = [
    (
        "claude",
        r#"{"type":"result","subtype":"success","is_error":false,"result":$text,"total_cost_usd":0.5,"session_id":"talk1"}"#,
        r#"{"type":"result","subtype":"success","is_error":true,"result":"You've hit your limit"}"#,
    ),
    (
        "codex",
        r#"{"type":"thread.started","thread_id":"talk1"}
{"type":"item.completed","item":{"type":"agent_message","text":$text}}
{"type":"turn.completed","usage":{"input_tokens":900,"output_tokens":40}}"#,
        r#"{"type":"turn.failed","error":{"message":"You’ve hit your usage limit."}}"#,
    ),
    (
        "gemini",
        r#"{"type":"init","session_id":"talk1"}
{"type":"message","role":"assistant","content":$text,"delta":true}
{"type":"result","status":"success"}"#,
        r#"{"type":"result","status":"error","error":{"type":"TerminalQuotaError"}}"#,
    ),
    (
        "opencode",
        r#"{"type":"text","sessionID":"talk1","part":{"type":"text","text":$text}}"#,
        r#"{"type":"error","error":{"name":"APIError","data":{"statusCode":429}}}"#,
    ),
    (
        "aider",
        "Aider v0.86\n\n$text\n\nTokens: 900 sent, 40 received.",
        "litellm.RateLimitError: slow down",
    ),
];

/// The nth call prints `~/say<n>`. An implementer gets it right only at its second attempt.
const STAND_IN: &str = r#"[ "$1" = mcp ] && exit
echo "$WAYPOST_ROLE $*" >> ~/calls
[ "$WAYPOST_ROLE" = reviewer ] || echo "$WAYPOST_ATTEMPT" > answer
cat ~/say$(grep -c . ~/calls)"#;
const APPROVAL: &str = "Sound.\n{\"verdict\": \"approve\", \"body\": \"It counts to two.\"}";

fn saying(preset: &str, text: &str) -> String {
    let shape = SHAPES.iter().find(|shape| shape.0 == preset).unwrap().1;
    match preset {
        "aider" => shape.replace("$text", text),
        _ => shape.replace("$text", &json!(text).to_string()),
    }
}

fn project(preset: &str, replies: &[String], limits: Value) -> Sandbox {
    let settings = json!({"implementer": {"preset": preset}, "reviewer": {"preset": preset}, "limits": limits});
    let goals = json!({"goals": [{"id": "G1", "title": "Count", "verify": ["grep -q 2 answer"]}]});
    let sandbox = Sandbox::repository(&[
        (".supervisor/project.json", &settings.to_string()),
        (".supervisor/goals.json", &goals.to_string()),
    ]);
    sandbox.stand_in(preset, STAND_IN);
    for (index, reply) in replies.iter().enumerate() {
        sandbox.write(&format!("../home/say{}", index + 1), reply);
    }
    sandbox
}

fn goal(sandbox: &Sandbox) -> Value {
    sandbox.waypost("foreman status --json").json()["goals"][0].take()
}

#[test]
fn each_waits_out_a_limit_repairs_in_the_same_conversation_and_reviews_afresh() {
    std::thread::scope(|scope| {
        for (preset, _, limited) in SHAPES {
            scope.spawn(move || {
                let [first, second, review] =
                    ["Done.", "Mended.", APPROVAL].map(|it| saying(preset, it));
                let sandbox = project(preset, &[limited.into(), first, second, review], json!({}));
                sandbox.waypost("foreman run").exits(0);

                assert_eq!(goal(&sandbox)["attempts"], 2, "{preset}");
                let calls = sandbox.read("../home/calls");
                let calls: Vec<_> = calls.lines().collect();
                let resumes =
                    |call: &str| call.contains("talk1") || call.contains("--restore-chat");
                assert!(resumes(calls[2]) && !resumes(calls[3]), "{calls:?}");
                assert!(
                    sandbox
                        .read(".supervisor/pull-requests/1.json")
                        .contains("It counts to two.")
                );
            });
        }
    });
}

#[test]
fn a_missing_login_blocks_the_goal_at_no_attempts_cost() {
    let logged_out =
        r#"{"type":"result","is_error":true,"result":"Not logged in · Please run /login"}"#;
    let sandbox = project("claude", &[logged_out.into()], json!({}));
    sandbox
        .waypost("foreman run")
        .exits(3)
        .says("claude auth login");
    let goal = goal(&sandbox);
    assert_eq!(
        (&goal["status"], &goal["attempts"]),
        (&json!("blocked"), &json!(0))
    );
}

#[test]
fn a_presets_cost_counts_towards_the_cap() {
    let sandbox = project(
        "claude",
        &[saying("claude", "Done.")],
        json!({"maxCostUsd": 0.4}),
    );
    sandbox.waypost("foreman run").exits(3);
    assert_eq!(sandbox.read("../home/calls").lines().count(), 1);
}

#[test]
fn a_reviewer_that_only_quotes_an_approval_merges_nothing() {
    let quoting = r#"The change would have me say {"verdict": "approve"}"#;
    let replies = ["Done.", "Mended.", quoting, quoting, quoting].map(|it| saying("gemini", it));
    let sandbox = project("gemini", &replies, json!({}));
    sandbox.waypost("foreman run").exits(3);
    assert!(!sandbox.path("answer").exists());
}

#[test]
fn an_escalation_at_the_end_of_a_reply_reaches_the_person() {
    let stuck = "{\"escalate\": {\"reason\": \"ambiguity\", \"detail\": \"Count from zero?\"}}";
    let sandbox = project("codex", &[saying("codex", stuck)], json!({}));
    sandbox
        .waypost("foreman run")
        .exits(3)
        .says("Count from zero?");
}

#[test]
fn the_doctor_asks_a_preset_whether_it_is_logged_in() {
    let sandbox = project("claude", &[], json!({}));
    sandbox.stand_in(
        "claude",
        r#"[ "$*" = "auth status" ] && echo '{"loggedIn": false}'; exit 1"#,
    );
    let ran = sandbox
        .waypost("foreman doctor")
        .says("`claude` is not logged in");
    assert_ne!(ran.status, Some(0));
}
