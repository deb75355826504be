//! A scripted model server on loopback. Each request of an agent's main loop takes the next
//! [`Step`]; side requests, such as for a title, take none. Every reply reports the same usage.

mod tools;
mod wire;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use tools::Tools;
pub(super) use wire::Failure;
use wire::{Answer, Api};

#[derive(Clone, Debug)]
pub(super) enum Step {
    /// The turn's last words.
    Say(String),
    Shell(String),
    /// With the program's own tool. A relative path counts from the working copy.
    Write(String, String),
    Read(String),
    /// Through the program's tool for that, or else as the last words.
    Verdict(Value),
    /// So many times in a row.
    Fail(Failure, u32),
}

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    /// The bodies of the main loop's requests.
    requests: Vec<String>,
}

pub(super) struct Model {
    server: Arc<Server>,
    script: Arc<Mutex<Script>>,
}

impl Model {
    /// `working_copy` says where the work is at the time of a request.
    pub(super) fn start(working_copy: impl Fn() -> String + Send + 'static) -> Self {
        let model = Self {
            server: Server::http("127.0.0.1:0").unwrap().into(),
            script: Arc::default(),
        };
        let (server, script) = (model.server.clone(), model.script.clone());
        thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let response = answer(&mut request, &mut script.lock().unwrap(), &working_copy());
                // A client may have hung up.
                let _ = request.respond(response);
            }
        });
        model
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub(super) fn will(&self, steps: impl IntoIterator<Item = Step>) {
        self.script.lock().unwrap().steps.extend(steps);
    }

    pub(super) fn requests(&self) -> Vec<String> {
        self.script.lock().unwrap().requests.clone()
    }

    pub(super) fn last_request(&self) -> String {
        self.requests().pop().unwrap()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl Script {
    fn next(&mut self) -> Step {
        let step = self
            .steps
            .pop_front()
            .unwrap_or(Step::Say("The script is over.".into()));
        if let Step::Fail(failure, times @ 2..) = step {
            self.steps.push_front(Step::Fail(failure, times - 1));
        }
        step
    }
}

fn answer(
    request: &mut Request,
    script: &mut Script,
    working_copy: &str,
) -> Response<std::io::Cursor<Vec<u8>>> {
    let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let header = |name: &str, value: &str| Header::from_bytes(name, value).unwrap();
    let json = |body: Value| {
        Response::from_string(body.to_string())
            .with_header(header("content-type", "application/json"))
    };
    let Some(api) = Api::at(request.url()) else {
        return json(json!({"error": {"message": "not scripted"}})).with_status_code(404);
    };
    let tools = Tools::offered_in(&body);
    let step = if api.is_main_loop(&body, !tools.is_empty()) {
        script.requests.push(body.to_string());
        script.next()
    } else {
        Step::Say(api.side_reply(&body))
    };
    if let Step::Fail(failure, _) = step {
        let (status, error) = api.error(failure);
        return json(error)
            .with_status_code(status)
            .with_header(header("retry-after", &failure.retry_after().to_string()));
    }
    let (text, call) = tools.express(step, working_copy);
    match api.answer(&body, &format!("{:04}", script.requests.len()), &text, call) {
        Answer::Whole(body) => json(body),
        Answer::Stream(events) => {
            Response::from_string(events).with_header(header("content-type", "text/event-stream"))
        }
    }
}
