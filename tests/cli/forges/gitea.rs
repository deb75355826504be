//! A real Gitea. waypost reaches it through a relay, which can cut it off or hold an answer back.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::{Value, json};

use super::issues::Issue;
use super::world::hold;
use super::{Hosted, PullRequest, Site};
use crate::sandbox::Sandbox;

pub(super) struct Gitea {
    /// The relay's address.
    url: String,
    repo: String,
}

fn given(name: &str) -> String {
    env::var(format!("WAYPOST_TEST_GITEA_{name}")).expect("run `cargo xtask forge-test`")
}

fn server() -> String {
    format!("127.0.0.1:{}", given("PORT"))
}

/// Asks the server itself, as the repository's owner. HTTP/1.0 keeps the answer in one piece.
#[track_caller]
fn api(request: &str, body: Value) -> Value {
    let (method, path) = request.split_once(' ').unwrap();
    let token = given("AUTHOR");
    // A body that the server leaves unread makes it reset the connection.
    let body = if method == "GET" {
        String::new()
    } else {
        body.to_string()
    };
    let mut stream = TcpStream::connect(server()).unwrap();
    let head = format!(
        "{method} /api/v1{path} HTTP/1.0\r\nAuthorization: token {token}\r\n\
         Content-Type: application/json\r\nContent-Length: {}",
        body.len()
    );
    write!(stream, "{head}\r\n\r\n{body}").unwrap();
    let answer = io::read_to_string(stream).unwrap();
    assert!(answer.starts_with("HTTP/1.0 2"), "{request}: {answer}");
    serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap_or_default()
}

impl Gitea {
    #[track_caller]
    fn ask(&self, method: &str, path: &str, body: Value) -> Value {
        api(&format!("{method} /repos/{}{path}", self.repo), body)
    }
}

impl Site for Gitea {
    fn open(sandbox: &Sandbox) -> Self {
        let name = format!("app{}", sandbox.top.file_name().unwrap());
        api(
            "POST /user/repos",
            json!({"name": name, "private": true, "default_branch": "main"}),
        );
        let gitea = Self {
            url: start_relay(sandbox.path("../home")),
            repo: format!("author/{name}"),
        };
        gitea.ask(
            "PUT",
            "/collaborators/reviewer",
            json!({"permission": "write"}),
        );
        sandbox.git(&format!(
            "remote add origin {}/{}.git",
            gitea.url, gitea.repo
        ));
        gitea
    }

    fn settings(&self) -> Value {
        json!({
            "kind": "gitea", "url": self.url, "repo": self.repo,
            "tokenEnv": "FORGE_TOKEN", "reviewerTokenEnv": "REVIEW_TOKEN",
        })
    }

    fn tokens(&self) -> Vec<(&'static str, String)> {
        vec![
            ("FORGE_TOKEN", given("AUTHOR")),
            ("REVIEW_TOKEN", given("REVIEWER")),
        ]
    }

    fn address(&self, _: &Sandbox) -> String {
        format!(
            "http://author:{}@{}/{}.git",
            given("AUTHOR"),
            server(),
            self.repo
        )
    }

    fn pull_requests(&self, _: &Sandbox) -> Vec<PullRequest> {
        let read = |pr: &Value| PullRequest {
            merged: pr["merged"] == true,
            body: pr["body"].to_string(),
            reviews: self
                .ask(
                    "GET",
                    &format!("/pulls/{}/reviews", pr["number"]),
                    json!({}),
                )
                .to_string(),
        };
        let listed = self.ask("GET", "/pulls?state=all", json!({}));
        listed.as_array().unwrap().iter().map(read).collect()
    }

    fn protect_base(&self, _: &Sandbox) {
        let rule = json!({"rule_name": "main", "required_approvals": 2});
        self.ask("POST", "/branch_protections", rule);
    }

    /// The one approval that is left to find is waypost's own, so this shows that it counts.
    fn allow_merge(&self, _: &Sandbox) {
        self.ask(
            "PATCH",
            "/branch_protections/main",
            json!({"required_approvals": 1}),
        );
    }
}

impl Hosted for Gitea {
    fn report_check(&self, commit: &str, state: &str) {
        let status = json!({"context": "ci/lint", "state": state});
        self.ask("POST", &format!("/statuses/{commit}"), status);
    }

    fn set_closed(&self, is_closed: bool) {
        let state = if is_closed { "closed" } else { "open" };
        let all = self.ask("GET", "/pulls?state=all", json!({}));
        let newest = format!("/pulls/{}", all.as_array().unwrap().len());
        self.ask("PATCH", &newest, json!({"state": state}));
    }

    fn open_by_hand(&self, branch: &str) {
        let new = json!({"head": branch, "base": "main", "title": "Go on"});
        self.ask("POST", "/pulls", new);
    }

    fn open_issues(&self, issues: &[Issue]) {
        let mut ids = HashMap::new();
        let mut id = |path, name| {
            let new = json!({"name": name, "title": name, "color": "#00aabb"});
            let id = ids
                .entry(name)
                .or_insert_with(|| self.ask("POST", path, new)["id"].take());
            id.clone()
        };
        let (owner, repo) = self.repo.split_once('/').unwrap();
        for (issue, number) in issues.iter().zip(1..) {
            let new = json!({
                "title": issue.title, "body": issue.body,
                "labels": Vec::from_iter(issue.label.map(|it| id("/labels", it))),
                "milestone": issue.milestone.map(|it| id("/milestones", it)),
            });
            self.ask("POST", "/issues", new);
            let add = |what, body| self.ask("POST", &format!("/issues/{number}/{what}"), body);
            if let Some(body) = issue.comment {
                add("comments", json!({"body": body}));
            }
            if let Some(index) = issue.blocked_by {
                add(
                    "dependencies",
                    json!({"owner": owner, "repo": repo, "index": index}),
                );
            }
        }
    }

    /// The server closes an issue a moment after the merge.
    fn issues_left_open(&self) -> Vec<u64> {
        let numbers = |state| {
            let listed = self.ask(
                "GET",
                &format!("/issues?type=issues&state={state}"),
                json!({}),
            );
            let newest_first = listed.as_array().unwrap().iter();
            Vec::from_iter(newest_first.rev().filter_map(|it| it["number"].as_u64()))
        };
        for _ in (0..100).take_while(|_| numbers("closed").is_empty()) {
            thread::sleep(Duration::from_millis(200));
        }
        numbers("open")
    }

    fn forbid_squash(&self) {
        let change = json!({
            "has_pull_requests": true, "allow_squash_merge": false, "default_merge_style": "merge",
        });
        self.ask("PATCH", "", change);
    }
}

fn start_relay(home: Utf8PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let home = home.clone();
            thread::spawn(move || relay(&client, &home));
        }
    });
    url
}

fn relay(client: &TcpStream, home: &Utf8Path) -> io::Result<()> {
    let server = &TcpStream::connect(server())?;
    let (asked, points) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || {
            pipe(client, server, |bytes| {
                let text = String::from_utf8_lossy(bytes);
                match text
                    .strip_prefix("POST ")
                    .and_then(|it| it.split(' ').next())
                {
                    Some(path) if path.ends_with("/pulls") => _ = asked.send("create"),
                    Some(path) if path.ends_with("/merge") => _ = asked.send("merge"),
                    _ => {}
                }
                !home.join("down").exists()
            });
        });
        pipe(server, client, |bytes| {
            if let Ok(point) = points.try_recv()
                && bytes.starts_with(b"HTTP/1.1 2")
            {
                hold(home, point);
            }
            true
        });
    });
    Ok(())
}

/// Copies for as long as `allow` agrees, then closes both ends.
fn pipe(mut from: &TcpStream, mut to: &TcpStream, mut allow: impl FnMut(&[u8]) -> bool) {
    let mut buffer = [0; 16 * 1024];
    while let Ok(size @ 1..) = from.read(&mut buffer)
        && allow(&buffer[..size])
        && to.write_all(&buffer[..size]).is_ok()
    {}
    for stream in [from, to] {
        let _ = stream.shutdown(Shutdown::Both);
    }
}
