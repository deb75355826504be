//! The four APIs that the programs speak.

use serde_json::{Value, json};

use super::tools::ToolCall;

const INPUT: u32 = 1000;
const OUTPUT: u32 = 100;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Failure {
    Outage,
    /// With this `retry-after`.
    Limit(u32),
    NoCredit,
    Overflow,
}

impl Failure {
    pub(super) fn retry_after(self) -> u32 {
        if let Self::Limit(seconds) = self {
            seconds
        } else {
            1
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Api {
    Messages,
    Responses,
    Chat,
    Gemini { streams: bool },
}

pub(super) enum Answer {
    Whole(Value),
    /// Server-sent events.
    Stream(String),
}

impl Api {
    pub(super) fn at(url: &str) -> Option<Self> {
        Some(match url.split('?').next()?.rsplit(['/', ':']).next()? {
            "messages" => Self::Messages,
            "responses" => Self::Responses,
            "completions" => Self::Chat,
            "generateContent" => Self::Gemini { streams: false },
            "streamGenerateContent" => Self::Gemini { streams: true },
            _ => return None,
        })
    }

    /// Aider's offers no tools, and it alone does not stream.
    pub(super) fn is_main_loop(self, body: &Value, has_tools: bool) -> bool {
        has_tools || self == Self::Chat && body["stream"] != true
    }

    /// Gemini's router and checkers want JSON.
    pub(super) fn side_reply(self, body: &Value) -> String {
        if body["generationConfig"]["responseMimeType"] != "application/json" {
            return "A summary.".to_owned();
        }
        let choices = json!({"reasoning": "x", "model_choice": "flash", "next_speaker": "user", "complexity_reasoning": "x", "complexity_score": 10});
        choices.to_string()
    }

    pub(super) fn error(self, failure: Failure) -> (u16, Value) {
        use Failure::*;

        let (status, kind, message) = match (self, failure) {
            (Self::Messages, Outage) => (500, "api_error", "Internal server error".into()),
            (Self::Messages, Limit(_)) => (
                429,
                "rate_limit_error",
                "This would exceed your rate limit.".into(),
            ),
            (Self::Messages, NoCredit) => (
                400,
                "invalid_request_error",
                "Your credit balance is too low.".into(),
            ),
            (Self::Messages, Overflow) => (
                400,
                "invalid_request_error",
                "prompt is too long: 1250000 tokens > 1000000 maximum".into(),
            ),
            (Self::Gemini { .. }, Outage) => {
                (500, "INTERNAL", "An internal error has occurred.".into())
            }
            (Self::Gemini { .. }, Limit(seconds)) => (
                429,
                "RESOURCE_EXHAUSTED",
                format!("Resource has been exhausted. Please retry in {seconds}s."),
            ),
            (Self::Gemini { .. }, NoCredit) => {
                (402, "FAILED_PRECONDITION", "Payment required.".into())
            }
            (Self::Gemini { .. }, Overflow) => (
                400,
                "INVALID_ARGUMENT",
                "The input exceeds the maximum number of tokens allowed.".into(),
            ),
            (_, Outage) => (
                500,
                "server_error",
                "The server had an error while processing your request.".into(),
            ),
            (_, Limit(_)) => (
                429,
                "rate_limit_exceeded",
                "Rate limit reached for requests.".into(),
            ),
            (_, NoCredit) => (
                429,
                "insufficient_quota",
                "You exceeded your current quota, please check your plan and billing details."
                    .into(),
            ),
            (_, Overflow) => (
                400,
                "context_length_exceeded",
                "This model's maximum context length is 128000 tokens.".into(),
            ),
        };
        let body = match self {
            Self::Messages => json!({"type": "error", "error": {"type": kind, "message": message}}),
            Self::Gemini { .. } => {
                json!({"error": {"code": status, "message": message, "status": kind}})
            }
            _ => json!({"error": {"message": message, "type": kind, "code": kind}}),
        };
        (status, body)
    }

    /// The model says `text`, or makes `call`.
    pub(super) fn answer(
        self,
        request: &Value,
        id: &str,
        text: &str,
        call: Option<ToolCall>,
    ) -> Answer {
        match self {
            Self::Messages => messages(request, id, text, call),
            Self::Responses => responses(id, text, call),
            Self::Chat => chat(request, id, text, call),
            Self::Gemini { streams } => gemini(streams, text, call),
        }
    }
}

fn stream(events: impl IntoIterator<Item = Value>) -> String {
    let frame = |event: Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    events.into_iter().map(frame).collect()
}

fn messages(request: &Value, id: &str, text: &str, call: Option<ToolCall>) -> Answer {
    let (stop, block, delta) = match call {
        Some((name, input)) => (
            "tool_use",
            json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
        ),
        None => (
            "end_turn",
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
        ),
    };
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": request["model"],
        "content": [], "usage": {"input_tokens": INPUT, "output_tokens": 1},
    });
    Answer::Stream(stream([
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT}}),
        json!({"type": "message_stop"}),
    ]))
}

fn responses(id: &str, text: &str, call: Option<ToolCall>) -> Answer {
    let call_id = format!("call_{id}");
    let item = match call {
        Some((name, Value::String(input))) => {
            json!({"type": "custom_tool_call", "call_id": call_id, "name": name, "input": input})
        }
        Some((name, input)) => {
            json!({"type": "function_call", "call_id": call_id, "name": name, "arguments": input.to_string()})
        }
        None => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
        }
    };
    let usage =
        json!({"input_tokens": INPUT, "output_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT});
    Answer::Stream(stream([
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]))
}

fn chat(request: &Value, id: &str, text: &str, call: Option<ToolCall>) -> Answer {
    let (stop, message) = match call {
        Some((name, input)) => {
            let function = json!({"name": name, "arguments": input.to_string()});
            let call = json!({"index": 0, "id": format!("call_{id}"), "type": "function", "function": function});
            (
                "tool_calls",
                json!({"role": "assistant", "tool_calls": [call]}),
            )
        }
        None => ("stop", json!({"role": "assistant", "content": text})),
    };
    let usage = json!({"prompt_tokens": INPUT, "completion_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT});
    let reply = |key: &str| {
        let choice = json!({"index": 0, key: message, "finish_reason": stop});
        json!({"id": id, "created": 1, "model": request["model"], "choices": [choice], "usage": usage})
    };
    match request["stream"] == true {
        true => Answer::Stream(stream([reply("delta")]) + "data: [DONE]\n\n"),
        false => Answer::Whole(reply("message")),
    }
}

fn gemini(streams: bool, text: &str, call: Option<ToolCall>) -> Answer {
    let part = call.map_or(
        json!({"text": text}),
        |(name, args)| json!({"functionCall": {"name": name, "args": args}}),
    );
    let reply = json!({
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {"promptTokenCount": INPUT, "candidatesTokenCount": OUTPUT, "totalTokenCount": INPUT + OUTPUT},
    });
    if streams {
        Answer::Stream(stream([reply]))
    } else {
        Answer::Whole(reply)
    }
}
