//! A turn's log, in the words that a drive shows while the turn runs.

use serde_json::Value;

use crate::heard::text;
use crate::preset::doing_in;

/// What the agent did, a line for each event of a preset or of the Agent Client Protocol. Any other
/// line stays as it is, and so does a log with no such event.
pub fn retell(log: &str) -> String {
    let (mut told, mut has_events, mut is_mid_message) = (String::new(), false, false);
    for line in log.lines() {
        let event = serde_json::from_str::<Value>(line).ok();
        let event = event.filter(|it| it["type"].is_string() || it["jsonrpc"].is_string());
        let piece = event.as_ref().and_then(piece_of_message);
        let words = match (&event, piece) {
            (None, _) => line.to_owned(),
            (_, Some(piece)) => piece.to_owned(),
            (Some(event), None) => match tool_call(event).or_else(|| doing_in(event)) {
                Some(words) => words,
                None => continue,
            },
        };
        if !(told.is_empty() || is_mid_message && piece.is_some()) {
            told.push('\n');
        }
        told += &words;
        (has_events, is_mid_message) = (has_events || event.is_some(), piece.is_some());
    }
    if has_events { told } else { log.to_owned() }
}

/// Gemini and the protocol send a message a few words at a time.
fn piece_of_message(event: &Value) -> Option<&str> {
    let update = &event["params"]["update"];
    match text(&update["sessionUpdate"]) {
        "agent_message_chunk" | "agent_thought_chunk" => update["content"]["text"].as_str(),
        _ if event["type"] == "message" && event["role"] == "assistant" => {
            event["content"].as_str()
        }
        _ => None,
    }
}

fn tool_call(event: &Value) -> Option<String> {
    let update = &event["params"]["update"];
    (update["sessionUpdate"] == "tool_call").then(|| text(&update["title"]).to_owned())
}

#[cfg(test)]
mod tests {
    use super::retell;

    #[test]
    fn each_dialect_is_told_as_what_the_agent_did() {
        let claude = r#"{"type":"system","subtype":"init"}
{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Edit","input":{"file_path":"a.rs"}}]}}
a warning"#;
        assert_eq!(retell(claude), "Edit a.rs\na warning");
        let gemini = r#"{"type":"message","role":"assistant","content":"I will "}
{"type":"message","role":"assistant","content":"look."}
{"type":"tool_use","tool_name":"shell","parameters":{"command":"ls"}}"#;
        assert_eq!(retell(gemini), "I will look.\nshell ls");
        let opencode =
            r#"{"type":"tool_use","part":{"tool":"bash","state":{"input":{"command":"ls"}}}}"#;
        assert_eq!(retell(opencode), "bash ls");
        let protocol = r#"{"jsonrpc":"2.0","params":{"update":{"sessionUpdate":"tool_call","title":"Read a.rs"}}}"#;
        assert_eq!(retell(protocol), "Read a.rs");
    }

    #[test]
    fn a_log_with_no_known_event_stays_as_it_is() {
        let log = "working\n{\"type\":\"mine\"}\n";
        assert_eq!(retell(log), log);
    }
}
