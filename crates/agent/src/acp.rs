//! The client's side of the Agent Client Protocol, version 1: JSON-RPC, one message a line. One start
//! of the agent serves one prompt. It is offered no files and no terminal, so it uses its own.

#[cfg(fuzzing)]
pub(super) mod fuzzing;

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};
use waypost_core::limits::AGENT_LOG_BYTES;
use waypost_process::{Ending, Stream};

use crate::Activity;
use crate::ask::{Ask, Listened};
use crate::heard::{Heard, text};
use crate::obstacle::Obstacle;
use crate::output::Lines;
use crate::preset::dialect;

const VERSION: u64 = 1;
const LOGIN_NEEDED: i64 = -32000;
const NO_SUCH_METHOD: i64 = -32601;
/// The kinds of tool that change nothing.
const READING: [&str; 3] = ["read", "search", "think"];
/// How long it has to save the conversation and exit, once its input is closed.
const FAREWELL: Duration = Duration::from_secs(3);

pub(crate) fn listen(
    argv: &[String],
    ask: &Ask<'_>,
    tell: &mut dyn FnMut(Activity<'_>),
) -> Listened {
    let (mut call, mut client) = (ask.call(argv), Client::new(ask));
    let known = ask.settings.program.maker().map(dialect);
    known.map(|it| (it.prepare)(ask, &mut call)).transpose()?;
    (call.input, call.is_dialogue) = (std::mem::take(&mut client.outbox), true);
    // A request that is too long to be read is never answered, and it may hold a whole file twice.
    let (mut lines, mut complaints) = (Lines::up_to(AGENT_LOG_BYTES), Lines::default());
    let ran = call.run(ask.settings, ask.turn, |stream, bytes, _, control| {
        match (stream, known) {
            (Stream::Out, _) => lines.push(bytes, |line| {
                client.receive(line.unwrap_or_default());
                client.heard.pass_on(tell);
            }),
            (Stream::Err, Some(known)) if client.awaited.is_some() => {
                complaints.push(bytes, |line| {
                    (known.overhear)(line.unwrap_or_default(), &mut client.heard);
                    client.heard.pass_on(tell);
                })
            }
            (Stream::Err, _) => {}
        }
        control.send(std::mem::take(&mut client.outbox).as_bytes());
        let then = client.heard.steer(control);
        if client.awaited.is_none() {
            control.close_input();
            control.patience = Some(FAREWELL);
        }
        then
    })?;
    Ok(ran.map(|mut ran| {
        match (client.awaited, ran.ending) {
            // The protocol says how the turn ended, and not the process.
            (None, Ending::Exited(_) | Ending::Silent) => {
                ran.ending = Ending::Exited(i32::from(!client.heard.finished))
            }
            (Some(Request::Initialize), Ending::Exited(_)) => {
                client.heard.obstacle = Some(Obstacle::CannotStart)
            }
            (Some(Request::Initialize), Ending::Silent | Ending::TimedOut) => {
                client.heard.error = "it does not answer in the Agent Client Protocol".to_owned()
            }
            _ => {}
        }
        (ran, client.heard)
    }))
}

/// What waypost asks, in this order. Its number is the request's id.
#[derive(Clone, Copy, PartialEq)]
enum Request {
    Initialize = 1,
    OpenSession,
    Prompt,
}

struct Client<'a> {
    ask: &'a Ask<'a>,
    /// The request that is yet to be answered. With none, the turn is over.
    awaited: Option<Request>,
    outbox: String,
    /// The kind of each tool call under way, which a request for permission need not repeat.
    kinds: HashMap<String, String>,
    message: Value,
    heard: Heard,
}

impl<'a> Client<'a> {
    fn new(ask: &'a Ask<'a>) -> Self {
        let mut client = Self {
            ask,
            awaited: None,
            outbox: String::new(),
            kinds: HashMap::new(),
            message: Value::Null,
            heard: Heard::default(),
        };
        let us = json!({"name": "waypost", "version": env!("CARGO_PKG_VERSION")});
        let params =
            json!({"protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": us});
        client.request(Request::Initialize, "initialize", params);
        client
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.outbox += &format!("{message}\n");
    }

    fn request(&mut self, request: Request, method: &str, params: Value) {
        self.awaited = Some(request);
        self.send(json!({"id": request as u8, "method": method, "params": params}));
    }

    /// Lines that are no message, such as a banner, are skipped.
    fn receive(&mut self, line: &str) {
        let message: Value = serde_json::from_str(line).unwrap_or_default();
        let params = &message["params"];
        match (message["method"].as_str(), message.get("id"), self.awaited) {
            // Before the prompt, these only replay the conversation.
            (Some("session/update"), None, Some(Request::Prompt)) => self.update(&params["update"]),
            (Some("session/request_permission"), Some(id), _) => {
                self.send(json!({"id": id, "result": {"outcome": self.permission(params)}}));
            }
            (Some(_), Some(id), _) => {
                self.send(json!({"id": id, "error": {"code": NO_SUCH_METHOD, "message": "Method not found"}}));
            }
            (None, Some(id), Some(request)) if *id == request as u8 => {
                (self.awaited, self.heard.started) = (None, true);
                match &message["error"] {
                    Value::Null => self.go_on(request, &message["result"]),
                    error => self.fail(error),
                }
            }
            _ => {}
        }
    }

    fn go_on(&mut self, answered: Request, result: &Value) {
        match answered {
            Request::Initialize if result["protocolVersion"] != VERSION => {
                self.heard.error = format!(
                    "it speaks version {} of the protocol, and not {VERSION}",
                    result["protocolVersion"]
                );
            }
            Request::Initialize => self.open_session(&result["agentCapabilities"]),
            Request::OpenSession => {
                self.heard.in_session(&result["sessionId"]);
                let id = result["sessionId"]
                    .as_str()
                    .or(self.ask.resumed.map(|it| it.id.as_str()));
                let prompt = json!([{"type": "text", "text": self.ask.prompt()}]);
                self.request(
                    Request::Prompt,
                    "session/prompt",
                    json!({"sessionId": id, "prompt": prompt}),
                );
            }
            Request::Prompt => self.finish(result),
        }
    }

    fn open_session(&mut self, can: &Value) {
        let mut params = json!({"cwd": self.ask.start_folder(), "mcpServers": []});
        let has = |name| can["sessionCapabilities"][name].is_object();
        if has("additionalDirectories") {
            params["additionalDirectories"] = json!(self.ask.other_folders());
        }
        let method = match self.ask.resumed {
            None => "session/new",
            Some(session) => {
                params["sessionId"] = session.id.as_str().into();
                match (has("resume"), can["loadSession"] == true) {
                    (true, _) => "session/resume",
                    (_, true) => "session/load",
                    // It is started once more, for a new conversation.
                    _ => return,
                }
            }
        };
        self.request(Request::OpenSession, method, params);
    }

    fn update(&mut self, update: &Value) {
        let (heard, words) = (&mut self.heard, text(&update["content"]["text"]));
        let call = text(&update["toolCallId"]);
        match text(&update["sessionUpdate"]) {
            "agent_message_chunk" => {
                if std::mem::replace(&mut self.message, update["messageId"].clone()) != self.message
                {
                    heard.said.push("\n\n");
                }
                heard.said.push(words);
                heard.doing(heard.said.last_line().into_owned());
            }
            "agent_thought_chunk" => heard.doing(words),
            "tool_call" => {
                heard.said.push("\n\n");
                heard.doing(text(&update["title"]));
                self.kinds
                    .insert(call.to_owned(), text(&update["kind"]).to_owned());
            }
            "tool_call_update" if matches!(text(&update["status"]), "completed" | "failed") => {
                self.kinds.remove(call);
            }
            "usage_update" if update["cost"]["currency"] == "USD" => {
                heard.cost_usd = update["cost"]["amount"].as_f64()
            }
            _ => {}
        }
    }

    /// A reader is never given a lasting permission, which would cover tools that it was not asked about.
    fn permission(&self, request: &Value) -> Value {
        let call = &request["toolCall"];
        let announced = || {
            self.kinds
                .get(text(&call["toolCallId"]))
                .map(String::as_str)
        };
        let only_reads = call["kind"]
            .as_str()
            .or_else(announced)
            .is_some_and(|kind| READING.contains(&kind));
        let wanted: &[_] = match (self.ask.edits(), only_reads) {
            (true, _) => &["allow_once", "allow_always"],
            (false, true) => &["allow_once", "reject_once"],
            (false, false) => &["reject_once"],
        };
        let options = request["options"].as_array().map_or(&[][..], Vec::as_slice);
        match wanted
            .iter()
            .find_map(|kind| options.iter().find(|it| it["kind"] == *kind))
        {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        }
    }

    fn finish(&mut self, result: &Value) {
        let (heard, usage) = (&mut self.heard, &result["usage"]);
        if usage.is_object() {
            let input = ["inputTokens", "cachedReadTokens", "cachedWriteTokens"];
            heard.used(
                &input.map(|key| &usage[key]),
                &[&usage["outputTokens"], &usage["thoughtTokens"]],
            );
        }
        match text(&result["stopReason"]) {
            "end_turn" => heard.finished = true,
            reason => {
                heard.error = format!("it stopped with `{reason}`");
                heard.obstacle = (reason == "max_tokens").then_some(Obstacle::Overflow);
            }
        }
    }

    /// Some agents give their provider's HTTP status as the code.
    fn fail(&mut self, error: &Value) {
        let (code, details) = (&error["code"], error["data"]["details"].as_str());
        let message =
            Vec::from_iter([text(&error["message"])].into_iter().chain(details)).join(": ");
        self.heard
            .failed(code.as_u64().filter(|it| (400..600).contains(it)), &message);
        if *code == LOGIN_NEEDED {
            self.heard.obstacle.get_or_insert(Obstacle::NoLogin);
        }
    }
}
