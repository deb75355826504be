use serde_json::{Value, json};

use super::*;

/// An agent that answers each message with the next of `replies`, and notes what it was sent.
fn talk(bench: &mut Bench, replies: &[Vec<Value>]) -> (Reply, Vec<Value>) {
    let mut script = format!("cd '{}'; : > sent; echo Welcome\n", bench.dir.path());
    for (number, messages) in replies.iter().enumerate() {
        bench.write(
            &format!("reply{number}"),
            &String::from_iter(messages.iter().map(|it| format!("{it}\n"))),
        );
        script +=
            &format!("read -r line || exit; printf '%s\\n' \"$line\" >> sent; cat reply{number}\n");
    }
    let reply = bench.take(&Program::Acp(words(&["sh", "-c", &(script + "cat >> sent")])).into());
    let sent = bench.read("sent");
    (
        reply,
        sent.lines()
            .map(|it| serde_json::from_str(it).unwrap())
            .collect(),
    )
}

fn greeting(capabilities: Value) -> Vec<Value> {
    vec![json!({"id": 1, "result": {"protocolVersion": 1, "agentCapabilities": capabilities}})]
}

fn opened() -> Vec<Value> {
    vec![json!({"id": 2, "result": {"sessionId": "s1"}})]
}

fn update(update: Value) -> Value {
    json!({"method": "session/update", "params": {"update": update}})
}

fn saying(text: &str) -> Value {
    update(json!({"sessionUpdate": "agent_message_chunk", "content": {"text": text}}))
}

fn ending(total_cost: f64) -> Vec<Value> {
    let usage = json!({"inputTokens": 900, "outputTokens": 40});
    vec![
        update(
            json!({"sessionUpdate": "usage_update", "cost": {"amount": total_cost, "currency": "USD"}}),
        ),
        saying("Do"),
        saying("ne."),
        json!({"id": 3, "result": {"stopReason": "end_turn", "usage": usage}}),
    ]
}

#[test]
fn a_repair_loads_the_session_and_counts_neither_its_replay_nor_its_earlier_cost() {
    let mut bench = Bench::new(AgentRole::Implementer);
    let can_load = greeting(json!({"loadSession": true}));
    let title = format!("Edit {}/src/a.rs", bench.dir.path());
    let working = [
        vec![update(
            json!({"sessionUpdate": "tool_call", "title": title}),
        )],
        ending(0.25),
    ]
    .concat();
    let (first, sent) = talk(&mut bench, &[can_load.clone(), opened(), working]);
    assert_eq!(sent[2]["params"]["prompt"][0]["text"], "Do it.\n");
    assert_eq!(bench.activity[0], "Edit src/a.rs");

    let replayed = vec![saying("Earlier."), json!({"id": 2, "result": null})];
    let (second, sent) = talk(&mut bench, &[can_load, replayed, ending(0.5)]);
    assert_eq!(
        (&sent[1]["method"], &sent[2]["params"]["sessionId"]),
        (&json!("session/load"), &json!("s1"))
    );
    for reply in [first, second] {
        assert_eq!(
            (&*reply.said, reply.cost_usd, reply.tokens.unwrap().input),
            ("Done.", Some(0.25), 900)
        );
        assert_eq!(
            (reply.ending, reply.setback),
            (Some(Ending::Exited(0)), None)
        );
    }

    let (third, sent) = talk(&mut bench, &[greeting(json!({})), opened(), ending(0.25)]);
    assert_eq!(
        (&sent[1]["method"], third.setback),
        (&json!("session/new"), None)
    );
}

#[test]
fn a_reader_is_allowed_only_what_reads() {
    let options =
        ["allow_always", "allow_once", "reject_once"].map(|it| json!({"kind": it, "optionId": it}));
    for (role, kind, expected) in [
        (AgentRole::Implementer, json!("execute"), "allow_once"),
        (AgentRole::Reviewer, json!("read"), "allow_once"),
        (AgentRole::Reviewer, json!("edit"), "reject_once"),
        (AgentRole::Reviewer, json!("new_kind"), "reject_once"),
        (AgentRole::Drafter, json!("execute"), "reject_once"),
        (AgentRole::Drafter, Value::Null, "reject_once"),
    ] {
        // Its ids are its own, and may be the same as ours.
        let asking = json!({"id": 3, "method": "session/request_permission", "params": {"toolCall": {"kind": kind}, "options": options}});
        let writing = json!({"id": "w", "method": "fs/write_text_file"});
        let replies = [
            greeting(json!({})),
            opened(),
            vec![asking],
            vec![writing],
            ending(0.0),
        ];
        let (_, sent) = talk(&mut Bench::new(role), &replies);
        assert_eq!(
            sent[3]["result"]["outcome"]["optionId"], expected,
            "{role:?} {kind}"
        );
        assert_eq!(sent[4]["error"]["code"], -32601);
    }
}

#[test]
fn only_a_turn_that_ends_properly_approves() {
    for (reason, approves) in [
        ("end_turn", true),
        ("max_tokens", false),
        ("refusal", false),
        ("cancelled", false),
    ] {
        let end = vec![
            saying(r#"{"verdict": "approve"}"#),
            json!({"id": 3, "result": {"stopReason": reason}}),
        ];
        let (reply, _) = talk(
            &mut Bench::new(AgentRole::Reviewer),
            &[greeting(json!({})), opened(), end],
        );
        assert_eq!(reply.verdict.is_some(), approves, "{reason}");
    }
}

#[test]
fn its_errors_are_sorted_like_a_presets() {
    let failing = |code: i32, message: &str| {
        let error = vec![json!({"id": 3, "error": {"code": code, "message": message}})];
        talk(
            &mut Bench::new(AgentRole::Implementer),
            &[greeting(json!({})), opened(), error],
        )
        .0
    };
    assert_eq!(
        failing(429, "Slow down").setback,
        Some(Setback::TryLater(None))
    );
    assert_eq!(
        failing(503, "Oops").setback,
        Some(Setback::Outage("Oops".into()))
    );
    assert_unavailable(&failing(-32000, "Who are you?"), "is not logged in");

    let mut bench = Bench::new(AgentRole::Implementer);
    let newer = vec![json!({"id": 1, "result": {"protocolVersion": 2}})];
    assert_unavailable(&talk(&mut bench, &[newer]).0, "version 2");
    assert_unavailable(
        &bench.take(&Program::Acp(words(&["echo", "Usage"])).into()),
        "cannot start `echo`",
    );
}
