//! GraphQL through `gh api`. The `gh pr` commands would hide the headers of a rate limit, the event
//! of a check, and whether a merge was queued.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};
use waypost_core::Problem;
use waypost_process::{Ending, Job, Launcher};

use crate::forge::api::{Fault, text};
use crate::forge::retry_after;

const TIMEOUT: Duration = Duration::from_secs(60);
const NEEDS_LOGIN: i32 = 4;
const LOG_IN: &str = "run `gh auth login`, or set GH_TOKEN";
/// What GitHub asks for after a rate limit that names no time.
const RATE_LIMIT_PAUSE: Duration = Duration::from_secs(60);
/// Errors that asking again can mend. After the last, the next look finds the pull request.
const HICCUPS: &[&str] = &["Something went wrong", "in time", "already exists"];

pub(super) struct Gh {
    host: Option<String>,
    root: Utf8PathBuf,
    launcher: Launcher,
}

impl Gh {
    pub(super) fn new(
        host: Option<String>,
        root: &Utf8Path,
        launcher: &Launcher,
    ) -> Result<Self, Problem> {
        if launcher.find("gh", root).is_none() {
            let problem = Problem::new("the GitHub forge needs `gh`, which is not installed");
            let help = "install it from https://cli.github.com, then run `gh auth login`";
            return Err(problem.with_advice(help));
        }
        let launcher = waypost_git::without_repository_vars(launcher.clone())
            .without_vars(["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"])
            .with_var("GH_PROMPT_DISABLED", "1")
            .with_var("GH_NO_UPDATE_NOTIFIER", "1");
        Ok(Self {
            host,
            root: root.to_owned(),
            launcher,
        })
    }

    /// The `data` of the answer.
    pub(super) fn send(&self, operation: &str, variables: Value) -> Result<Value, Fault> {
        let host = self.host.iter().flat_map(|host| ["--hostname", host]);
        let argv = ["gh", "api", "graphql", "--include", "--input", "-"];
        let request = json!({"query": operation, "variables": variables}).to_string();
        let job = Job::new(argv.into_iter().chain(host), &self.root);
        let ran = self.launcher.capture(&job.input(request).timeout(TIMEOUT));
        let ran = ran.map_err(|error| Fault::Lasting(error.to_string()))?;
        if let Some(response) = Response::parse(&String::from_utf8_lossy(&ran.stdout)) {
            return response.data();
        }
        let said = String::from_utf8_lossy(&ran.stderr);
        Err(match ran.ending {
            Ending::Exited(NEEDS_LOGIN) => {
                Fault::Lasting(format!("`gh` is not logged in; {LOG_IN}"))
            }
            ending => Fault::Passing(format!("`gh api` {ending}: {}", said.trim())),
        })
    }
}

/// As `--include` prints it: a status line, headers, an empty line and the body.
struct Response<'a> {
    status: u16,
    head: &'a str,
    json: Value,
}

impl<'a> Response<'a> {
    fn parse(printed: &'a str) -> Option<Self> {
        let (head, body) = printed.split_once("\n\r\n")?;
        let status = head.strip_prefix("HTTP/")?.split_whitespace().nth(1)?;
        Some(Self {
            status: status.parse().ok()?,
            head,
            json: serde_json::from_str(body).unwrap_or_default(),
        })
    }

    fn header(&self, wanted: &str) -> Option<&'a str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(':'));
        let (_, value) = headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
        Some(value.trim())
    }

    fn data(mut self) -> Result<Value, Fault> {
        let errors = self.json["errors"].as_array().map_or(&[][..], |it| it);
        // Data that comes with an error has holes, and a hole must not read as "no checks".
        if self.status == 200 && errors.is_empty() && self.json["data"].is_object() {
            return Ok(self.json["data"].take());
        }
        let messages = errors.iter().chain([&self.json]);
        let messages: Vec<_> = messages.filter_map(|it| it["message"].as_str()).collect();
        let said = match (self.status, messages.join("; ")) {
            (200, message) if !message.is_empty() => format!("GitHub says: {message}"),
            (status, message) => format!("GitHub answered {status} {message}"),
        };
        // With `GH_HOST` set, `gh` asks without a login. No wait refills a quota of nothing.
        if self.status == 401 || self.header("x-ratelimit-limit") == Some("0") {
            return Err(Fault::Lasting(format!("{said}; {LOG_IN}")));
        }
        let is_limited = self.status == 429
            || said.contains("rate limit")
            || (errors.iter()).any(|it| text(&it["type"]).starts_with("RATE_LIMIT"));
        let pause = retry_after::asked(|name| self.header(name));
        if let Some(pause) = pause.or(is_limited.then_some(RATE_LIMIT_PAUSE)) {
            return Err(Fault::Limited { said, pause });
        }
        Err(match self.status {
            408 | 500.. => Fault::Passing(said),
            200 if errors.is_empty() || HICCUPS.iter().any(|it| said.contains(it)) => {
                Fault::Passing(said)
            }
            _ => Fault::Lasting(said),
        })
    }
}
