use serde_json::json;

use super::*;
use crate::Preset::{Aider, Claude, Codex, Gemini, Opencode};

/// The script of a turn that ends well with `text`. `scale` multiplies its cost and tokens.
fn success(preset: Preset, text: &str, scale: u32) -> String {
    let (input, output, cost) = (900 * scale, 40 * scale, 0.25 * f64::from(scale));
    let events = match preset {
        Claude => json!([
            {"type": "system", "subtype": "init", "session_id": "s1"},
            {"type": "assistant", "message": {"content": [
                {"type": "tool_use", "name": "Bash", "input": {"command": "make"}}]}},
            {"type": "result", "subtype": "success", "is_error": false, "result": text,
             "total_cost_usd": cost, "usage": {"input_tokens": 1}, "modelUsage": {
                "m": {"inputTokens": 100, "outputTokens": output},
                "sub": {"cacheReadInputTokens": input - 100}}},
            {"type": "something_new"},
        ]),
        Codex => json!([
            {"type": "thread.started", "thread_id": "s1"},
            {"type": "error", "message": "Reconnecting: exceeded retry limit"},
            {"type": "item.started", "item": {"type": "command_execution", "command": "make"}},
            {"type": "item.completed", "item": {"type": "agent_message", "text": text}},
            {"type": "turn.completed", "usage": {"input_tokens": input, "output_tokens": output}},
        ]),
        Gemini => json!([
            {"type": "init", "session_id": "s1"},
            {"type": "message", "role": "user", "content": "Do it."},
            {"type": "tool_use", "tool_name": "shell", "parameters": {"command": "make"}},
            {"type": "message", "role": "assistant", "content": text[..3], "delta": true},
            {"type": "message", "role": "assistant", "content": text[3..], "delta": true},
            {"type": "result", "status": "success",
             "stats": {"input_tokens": input, "output_tokens": output}},
        ]),
        Opencode => json!([
            {"type": "tool_use", "part": {"tool": "bash", "state": {"input": {"command": "make"}}}},
            {"type": "step_finish", "part": {"cost": cost / 2.0, "tokens": {"input": input}}},
            {"type": "text", "sessionID": "s1", "part": {"text": text}},
            {"type": "step_finish", "part": {"cost": cost / 2.0, "tokens": {"output": output}}},
        ]),
        Aider => {
            let sent = f64::from(input) / 1000.0;
            let usage = format!(
                "Tokens: {sent}k sent, {output} received. Cost: $0.01 message, ${cost} session."
            );
            return printing(&["Running make", "", text, "", &usage], 0);
        }
    };
    let lines: Vec<_> = events
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it.to_string())
        .collect();
    printing(&["Update available!", "{not json", &lines.join("\n")], 0)
}

#[test]
fn each_reports_its_words_activity_and_usage() {
    for &preset in Preset::ALL {
        let mut bench = Bench::new(AgentRole::Implementer);
        let reply = bench.preset(preset, &success(preset, "Done.", 1));
        assert!(
            reply.said.ends_with("Done.") && reply.setback.is_none(),
            "{reply:?}"
        );
        assert!(
            bench.activity.iter().any(|it| it.ends_with("make")),
            "{preset}"
        );
        assert_eq!(
            reply.tokens,
            Some(Tokens {
                input: 900,
                output: 40
            }),
            "{preset}"
        );
        let has_cost = !matches!(preset, Codex | Gemini);
        assert_eq!(reply.cost_usd, has_cost.then_some(0.25), "{preset}");
    }
}

#[test]
fn a_repair_resumes_the_conversation_and_counts_only_its_own_usage() {
    let aider = "--chat-history-file DIR/turn/prompt.history.md --restore-chat-history";
    for (preset, scale, ending) in [
        (
            Claude,
            2,
            "--add-dir DIR/turn --permission-mode acceptEdits --allowedTools Bash --resume s1",
        ),
        (
            Codex,
            2,
            "--add-dir DIR/turn --sandbox workspace-write resume s1 -",
        ),
        (
            Gemini,
            1,
            "--approval-mode yolo --resume s1 --skip-trust --include-directories DIR/turn",
        ),
        (
            Opencode,
            1,
            "--dir DIR --auto --session s1 --print-logs --log-level ERROR",
        ),
        (Aider, 1, aider),
    ] {
        let mut bench = Bench::new(AgentRole::Implementer);
        let first = bench.preset(preset, &success(preset, "Done.", 1));
        let second = bench.preset(preset, &success(preset, "Mended.", scale));
        assert!(
            bench.read("calls").trim_end().ends_with(ending),
            "{}",
            bench.read("calls")
        );
        assert_eq!(
            (second.cost_usd, second.tokens),
            (first.cost_usd, first.tokens)
        );
    }
}

#[test]
fn a_conversation_that_is_gone_or_anothers_is_started_afresh() {
    let mut bench = Bench::new(AgentRole::Implementer);
    bench.preset(Codex, &success(Codex, "Done.", 1));
    let gone = r#"{"type":"result","subtype":"error_during_execution","is_error":true,"errors":["No conversation found"]}"#;
    let (gone, fresh) = (printing(&[gone], 1), success(Claude, "Done.", 1));
    let script = format!("case \"$*\" in *--resume*) {gone};; esac\n{fresh}");
    for calls in [2, 4] {
        let reply = bench.preset(Claude, &script);
        assert_eq!((reply.setback, reply.cost_usd), (None, Some(0.25)));
        assert_eq!(bench.read("calls").lines().count(), calls);
    }
}

#[test]
fn a_session_id_cannot_become_an_option() {
    let script = success(Claude, "Done.", 1).replace("s1", "--help");
    assert_eq!(
        Bench::new(AgentRole::Implementer)
            .preset(Claude, &script)
            .session,
        None
    );
}

#[test]
fn a_reviewer_is_fresh_and_read_only() {
    for (preset, flags) in [
        (
            Claude,
            "dontAsk --tools Read,Grep,Glob --strict-mcp-config --setting-sources user --json-schema {",
        ),
        (
            Codex,
            "--sandbox read-only --ephemeral --output-schema DIR/turn/prompt.schema.json -\n",
        ),
        (
            Gemini,
            "default --skip-trust --include-directories DIR --policy DIR/turn/prompt.policy.toml\n",
        ),
        (
            Opencode,
            "--dir DIR/turn --print-logs --log-level ERROR\n{\"edit\":\"deny\",\"bash\":\"deny\",",
        ),
        (Aider, "--chat-mode ask --dry-run --no-git\n"),
    ] {
        let mut bench = Bench::new(AgentRole::Implementer);
        bench.preset(preset, &success(preset, "Done.", 1));
        bench.write("calls", "");
        bench.role = AgentRole::Reviewer;
        let script = success(preset, "Sound.\n{\"verdict\": \"approve\"}", 1);
        let reply = bench.preset(
            preset,
            &format!("echo $OPENCODE_PERMISSION >> calls; echo $OLDPWD > start\n{script}"),
        );
        assert_eq!(bench.read("start"), "DIR/turn\n");
        let calls = bench.read("calls");
        assert!(calls.contains(flags) && !calls.contains(" s1"), "{calls}");
        let (verdict, body) = reply.verdict.unwrap();
        assert!(
            verdict == ReviewVerdict::Approve && body.ends_with("Sound."),
            "{body}"
        );
        if preset == Gemini {
            assert!(
                bench
                    .read("turn/prompt.policy.toml")
                    .contains("exit_plan_mode")
            );
        }
    }
}

#[test]
fn claudes_structured_verdict_is_preferred_to_its_prose() {
    let result = r#"{"type":"result","subtype":"success","is_error":false,"result":"Fine.","structured_output":{"verdict":"approve"}}"#;
    let reply = Bench::new(AgentRole::Reviewer).preset(Claude, &printing(&[result], 0));
    assert_eq!(
        reply.verdict,
        Some((ReviewVerdict::Approve, "Fine.".to_owned()))
    );
}

#[test]
fn a_drafter_gets_no_schema_and_its_whole_text_comes_back() {
    let text = "line\n".repeat(5000);
    for &preset in Preset::ALL {
        let mut bench = Bench::new(AgentRole::Drafter);
        assert!(
            bench
                .preset(preset, &success(preset, &text, 1))
                .said
                .contains(&text)
        );
        let calls = bench.read("calls");
        let forbidden = ["schema", "acceptEdits", "workspace-write", "yolo", "--auto"];
        assert!(
            !forbidden.iter().any(|flag| calls.contains(flag)),
            "{calls}"
        );
    }
}

#[test]
fn a_rate_limit_means_try_later() {
    for (preset, line, status) in [
        (
            Claude,
            r#"{"type":"result","subtype":"success","is_error":true,"result":"You've hit your limit"}"#,
            1,
        ),
        (
            Claude,
            r#"{"type":"result","is_error":true,"api_error_status":429}"#,
            1,
        ),
        (
            Codex,
            r#"{"type":"turn.failed","error":{"message":"You’ve hit your usage limit."}}"#,
            1,
        ),
        (
            Gemini,
            r#"{"type":"result","status":"error","error":{"type":"TerminalQuotaError"}}"#,
            1,
        ),
        (Gemini, "", 173),
        (
            Opencode,
            r#"{"type":"error","error":{"name":"APIError","data":{"statusCode":429}}}"#,
            1,
        ),
        (Aider, "litellm.RateLimitError: slow down", 0),
    ] {
        let reply = Bench::new(AgentRole::Implementer).preset(preset, &printing(&[line], status));
        assert_eq!(reply.setback, Some(Setback::TryLater(None)), "{line}");
    }
}

#[test]
fn claudes_reset_time_is_kept_and_it_is_not_left_to_wait() {
    let reset = Some(Setback::TryLater(Timestamp::parse("2027-01-15T08:00:00Z")));
    let rejected = r#"{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1800000000}}"#;
    let error = r#"{"type":"assistant","error":"rate_limit"}"#;
    let retry = r#"{"type":"system","subtype":"api_retry","usage_limit":{"resets_at":1800000000}}"#;
    let mut bench = Bench::new(AgentRole::Implementer);
    assert_eq!(
        bench
            .preset(Claude, &printing(&[rejected, error], 1))
            .setback,
        reset
    );
    let waited = bench.preset(Claude, &format!("echo '{retry}'; sleep 600"));
    assert_eq!(
        (waited.ending, waited.setback),
        (Some(Ending::Exited(143)), reset)
    );
    let carried_on = format!("echo '{rejected}'\n{}", success(Claude, "Done.", 1));
    assert_eq!(bench.preset(Claude, &carried_on).setback, None);
}

#[test]
fn an_agent_that_talks_about_a_limit_has_not_hit_one() {
    let talk = "You've hit your usage limit. Not logged in. 401 Quota exceeded\n\
        litellm.RateLimitError: is now handled";
    for &preset in Preset::ALL {
        let reply = Bench::new(AgentRole::Implementer).preset(preset, &success(preset, talk, 1));
        assert_eq!(reply.setback, None, "{preset}");
    }
}

#[test]
fn a_missing_login_is_unavailable() {
    for (preset, line, status) in [
        (
            Claude,
            r#"{"type":"result","subtype":"success","is_error":true,"result":"Not logged in · Please run /login"}"#,
            1,
        ),
        (
            Claude,
            r#"{"type":"assistant","error":"authentication_failed"}"#,
            1,
        ),
        (
            Codex,
            r#"{"type":"turn.failed","error":{"message":"exceeded retry limit, last status: 401"}}"#,
            1,
        ),
        (Gemini, "", 41),
        (
            Opencode,
            r#"{"type":"error","error":{"name":"ProviderAuthError"}}"#,
            1,
        ),
        (Aider, "litellm.AuthenticationError: no key", 0),
    ] {
        let reply = Bench::new(AgentRole::Implementer).preset(preset, &printing(&[line], status));
        assert_unavailable(&reply, &format!("`{preset}` is not logged in; "));
    }
}

#[test]
fn a_preset_that_fails_before_any_work_is_unavailable_and_after_it_is_not() {
    let mut bench = Bench::new(AgentRole::Implementer);
    let reply = bench.preset(Codex, "echo 'unexpected argument --x' >&2; exit 2");
    assert_unavailable(&reply, "cannot start `codex`: unexpected argument --x");
    let failed = r#"{"type":"turn.failed","error":{"message":"no such model"}}"#;
    assert_unavailable(
        &bench.preset(Codex, &printing(&[failed], 1)),
        "no such model",
    );
    let worked = r#"{"type":"item.completed","item":{"type":"file_change"}}"#;
    assert_eq!(
        bench.preset(Codex, &printing(&[worked, failed], 1)).setback,
        None
    );
}

#[test]
fn the_users_model_and_arguments_come_before_codexs_resume() {
    let mut bench = Bench::new(AgentRole::Implementer);
    bench.preset(Codex, &success(Codex, "Done.", 1));
    let agent =
        json!({"preset": "codex", "model": "m", "args": ["-c", "x=1"], "wrapper": ["echo"]});
    bench.take(&serde_json::from_value(agent).unwrap());
    assert!(
        bench
            .read("turn/agent.log")
            .ends_with("--model m -c x=1 resume s1 -\n")
    );
}

#[test]
fn a_prompt_is_never_an_aider_command() {
    let mut bench = Bench::new(AgentRole::Implementer);
    bench.prompt = "/run something";
    bench.preset(Aider, "cat \"$3\" > message");
    assert_eq!(bench.read("message"), "Your task:\n\n/run something");
}
