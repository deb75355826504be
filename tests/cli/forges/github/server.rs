//! Stands in for GitHub's GraphQL API, over the bare repository `~/origin.git`. It knows only
//! waypost's operations, and takes their caller for an administrator, whom no protection stops.

use std::collections::{HashMap, HashSet, VecDeque};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use camino::Utf8PathBuf;
use serde_json::{Value, json};

use super::HOST;
use crate::forges::issues::Issue;
use crate::forges::world::hold;
use crate::sandbox::Sandbox;

/// The commit on which the queue's checks run.
pub(super) const QUEUE_COMMIT: &str = "0123456789012345678901234567890123456789";

pub(in crate::forges) struct Server {
    home: Utf8PathBuf,
    state: Mutex<State>,
}

pub(super) struct State {
    /// Only its environment and its folder are used.
    git: Command,
    pub(super) pulls: Vec<Pull>,
    /// The open ones, with their numbers.
    pub(super) issues: Vec<(Issue, u64)>,
    /// The rollup of each commit.
    pub(super) checks: HashMap<String, Vec<Value>>,
    pub(super) needs_approval: bool,
    pub(super) forbids_squash: bool,
    /// What becomes of each entry of the merge queue. After the last of these, all are merged.
    pub(super) queue: Option<VecDeque<Turn>>,
    /// The next request is refused with this `Retry-After`.
    pub(super) retry_after: Option<u64>,
    /// Requests that were not meant for this server.
    pub(super) strays: Vec<String>,
}

pub(super) enum Turn {
    /// It is removed for this reason.
    Removed(&'static str),
    /// It is merged, after other work that adds this file.
    Behind(&'static str),
}

#[derive(Default)]
pub(super) struct Pull {
    pub(super) branch: String,
    pub(super) base: String,
    pub(super) body: String,
    pub(super) reviews: String,
    pub(super) is_closed: bool,
    pub(super) is_approved: bool,
    pub(super) merged_as: Option<String>,
    head: String,
    is_queued: bool,
    timeline: Vec<Value>,
}

impl Pull {
    pub(super) fn new(branch: &str, base: &str) -> Self {
        Self {
            branch: branch.to_owned(),
            base: base.to_owned(),
            ..Self::default()
        }
    }

    fn is_open(&self) -> bool {
        !self.is_closed && self.merged_as.is_none()
    }

    fn leave_queue(&mut self, reason: &str) {
        self.is_queued = false;
        self.timeline.push(json!({
            "__typename": "RemovedFromMergeQueueEvent",
            "id": format!("{}-{}", self.branch, self.timeline.len()),
            "reason": reason,
            "beforeCommit": {"oid": QUEUE_COMMIT},
        }));
    }
}

impl Server {
    pub(super) fn new(sandbox: &Sandbox) -> Self {
        let (home, mut git) = (sandbox.path("../home"), sandbox.command("git"));
        git.current_dir(&home).env("GIT_COMMITTER_NAME", "GitHub");
        let state = State {
            git,
            pulls: Vec::new(),
            issues: Vec::new(),
            checks: HashMap::new(),
            needs_approval: false,
            forbids_squash: false,
            queue: None,
            retry_after: None,
            strays: Vec::new(),
        };
        let state = Mutex::new(state);
        Self { home, state }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The whole HTTP response.
    pub(super) fn answer(&self, request: &[u8]) -> String {
        if self.home.join("down").exists() {
            return response("502 Bad Gateway", &json!({"message": "Down"}));
        } else if let Some(seconds) = self.state().retry_after.take() {
            let status = format!("403 Forbidden\r\nRetry-After: {seconds}");
            return response(&status, &json!({"message": "Slow down"}));
        }
        let request: Value = serde_json::from_slice(request).unwrap();
        let words = text(&request["query"]).split(|c: char| !c.is_alphanumeric() && c != '_');
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let done = self.state().perform(words[1], &request["variables"]);
        let body = match done {
            Ok(data) => {
                if let point @ ("Create" | "Merge" | "Enqueue") = words[1] {
                    hold(&self.home, &point.to_lowercase());
                }
                json!({"data": selected(data, &words.into_iter().collect())})
            }
            Err(message) => json!({"data": null, "errors": [{"message": message}]}),
        };
        response("200 OK", &body)
    }
}

impl State {
    fn perform(&mut self, operation: &str, variables: &Value) -> Result<Value, &'static str> {
        self.follow_branches();
        if variables["input"].is_object() {
            self.mutate(operation, &variables["input"])
        } else if variables["owner"] == "team" && variables["name"] == "app" {
            Ok(json!({"repository": self.query(operation, variables)}))
        } else {
            Err("Could not resolve to a Repository")
        }
    }

    fn query(&mut self, operation: &str, variables: &Value) -> Value {
        match operation {
            "Repository" => json!({
                "id": "R", "mergeQueue": self.queue.as_ref().map(|_| json!({"id": "Q"})),
                "squashMergeAllowed": !self.forbids_squash,
                "mergeCommitAllowed": true, "rebaseMergeAllowed": true,
            }),
            "List" => {
                let is_meant = |index: &usize| {
                    let Pull { branch, base, .. } = &self.pulls[*index];
                    variables["branch"] == *branch && variables["base"] == *base
                };
                let all = (0..self.pulls.len()).filter(is_meant);
                let rows: Vec<_> = all.map(|index| self.row(index)).collect();
                json!({"pullRequests": page(&rows, variables)})
            }
            "View" => {
                let index = variables["number"].as_u64().unwrap() as usize - 1;
                let row = self.row(index);
                // The queue moves on only after it has been seen standing.
                if self.pulls[index].is_queued {
                    self.run_queue(index);
                }
                json!({"pullRequest": row})
            }
            "Checks" => {
                let checks = self.checks.get(text(&variables["commit"]));
                let rollup = checks.map(|it| json!({"contexts": page(it, variables)}));
                json!({"object": {"statusCheckRollup": rollup}})
            }
            "Milestones" => {
                let titles = self.issues.iter().filter_map(|it| it.0.milestone);
                let rows = titles.map(|title| json!({"number": 7, "title": title}));
                json!({"milestones": page(&Vec::from_iter(rows), variables)})
            }
            "Issues" => {
                let in_any = variables["filter"]["milestoneNumber"] != "7";
                let issues = self
                    .issues
                    .iter()
                    .filter(|it| in_any || it.0.milestone.is_some());
                json!({"issues": page(&Vec::from_iter(issues.map(issue_row)), variables)})
            }
            other => panic!("no query {other}"),
        }
    }

    fn mutate(&mut self, operation: &str, input: &Value) -> Result<Value, &'static str> {
        if operation == "Create" {
            return self.create(input);
        }
        let id = input.get("pullRequestId").unwrap_or(&input["id"]);
        let index: usize = text(id).parse().unwrap();
        let pull = &mut self.pulls[index];
        match operation {
            "Update" => pull.body = text(&input["body"]).to_owned(),
            "Review" if input["event"] == "COMMENT" => pull.reviews += text(&input["body"]),
            "Review" => return Err("Can not approve your own pull request"),
            "Dequeue" => pull.leave_queue("manual"),
            _ if !pull.is_open() => return Err("Pull Request is not mergeable"),
            _ if input["expectedHeadOid"] != pull.head => return Err("Head branch was modified"),
            "Enqueue" => {
                pull.is_queued = true;
                (pull.timeline).push(json!({"__typename": "AddedToMergeQueueEvent"}));
            }
            "Merge" if self.queue.is_some() => return Err("Use the merge queue"),
            "Merge" if self.forbids_squash && input["mergeMethod"] == "SQUASH" => {
                return Err("Squash merges are not allowed on this repository");
            }
            "Merge" => {
                let (subject, rest) = (text(&input["commitHeadline"]), text(&input["commitBody"]));
                let merged = self.land(index, text(&input["mergeMethod"]), subject, rest);
                merged.ok_or("Pull Request is not mergeable")?;
            }
            other => panic!("no mutation {other}"),
        }
        Ok(json!({}))
    }

    fn create(&mut self, input: &Value) -> Result<Value, &'static str> {
        assert_eq!(input["repositoryId"], "R");
        let mut pull = Pull::new(text(&input["headRefName"]), text(&input["baseRefName"]));
        if (self.pulls.iter()).any(|it| it.is_open() && it.branch == pull.branch) {
            return Err("A pull request already exists");
        }
        pull.body = text(&input["body"]).to_owned();
        self.pulls.push(pull);
        Ok(json!({"createPullRequest": {"pullRequest": self.row(self.pulls.len() - 1)}}))
    }

    fn row(&self, index: usize) -> Value {
        let (pull, number) = (&self.pulls[index], index + 1);
        let is_blocked = self.needs_approval && !pull.is_approved;
        json!({
            "id": index.to_string(),
            "number": number,
            "url": format!("http://{HOST}/team/app/pull/{number}"),
            "body": pull.body,
            "state": match pull.merged_as {
                Some(_) => "MERGED",
                None if pull.is_closed => "CLOSED",
                None => "OPEN",
            },
            "headRefOid": pull.head,
            "mergeCommit": pull.merged_as.as_ref().map(|oid| json!({"oid": oid})),
            "isCrossRepository": false,
            "isDraft": false,
            "mergeable": "MERGEABLE",
            "mergeStateStatus": if is_blocked { "BLOCKED" } else { "CLEAN" },
            "reviewDecision": is_blocked.then_some("REVIEW_REQUIRED"),
            "isMergeQueueEnabled": self.queue.is_some(),
            "isInMergeQueue": pull.is_queued,
            "timelineItems": {"nodes": pull.timeline},
        })
    }

    fn follow_branches(&mut self) {
        for pull in self.pulls.iter_mut().filter(|it| it.is_open()) {
            let tip = git(
                &self.git,
                &format!("-C origin.git rev-parse {}", pull.branch),
            );
            if let Some(tip) = tip.filter(|tip| *tip != pull.head) {
                pull.head = tip;
                (pull.timeline).push(json!({"__typename": "PullRequestCommit"}));
            }
        }
    }

    /// Puts it into the queue as a person would.
    pub(super) fn requeue(&mut self, index: usize) {
        let input = json!({"id": index.to_string(), "expectedHeadOid": self.pulls[index].head});
        self.mutate("Enqueue", &input).unwrap();
    }

    fn run_queue(&mut self, index: usize) {
        match self.queue.as_mut().and_then(VecDeque::pop_front) {
            Some(Turn::Removed(reason)) => return self.pulls[index].leave_queue(reason),
            Some(Turn::Behind(file)) => {
                let lines = ["add --all", "commit -m Theirs", "push"];
                fs_err::write(self.fresh_clone().join(file), "theirs\n").unwrap();
                lines.iter().for_each(|it| drop(self.in_clone(it).unwrap()));
            }
            None => {}
        }
        let subject = format!("Merged by the queue (#{})", index + 1);
        let merged = self.land(index, "SQUASH", &subject, "");
        self.pulls[index].leave_queue(merged.map_or("merge_conflict", |()| "merged"));
    }

    /// Makes commits of its own, and drops empty ones from a rebase, as GitHub does.
    fn land(&mut self, index: usize, method: &str, subject: &str, rest: &str) -> Option<()> {
        let message = format!("{subject}\n\n{rest}");
        fs_err::write(self.fresh_clone().join(".git/message"), message).unwrap();
        let head = &self.pulls[index].head;
        match method {
            "SQUASH" => self
                .in_clone(&format!("merge --squash {head}"))
                .and_then(|_| self.in_clone("commit -F .git/message")),
            "MERGE" => self.in_clone(&format!("merge --no-ff -F .git/message {head}")),
            "REBASE" => self
                .in_clone(&format!("reset --hard {head}"))
                .and_then(|_| self.in_clone("rebase --force-rebase --no-keep-empty origin/main")),
            other => panic!("no merge method {other}"),
        }?;
        self.in_clone("push")?;
        let landed = self.in_clone("log -1 --format=%B")?;
        let closes = |number| {
            landed
                .lines()
                .any(|it| it == format!("Closes team/app#{number}"))
        };
        self.issues.retain(|it| !closes(it.1));
        self.pulls[index].merged_as = self.in_clone("rev-parse HEAD");
        Some(())
    }

    fn fresh_clone(&self) -> std::path::PathBuf {
        let clone = self.git.get_current_dir().unwrap().join("clone");
        let _ = std::fs::remove_dir_all(&clone);
        git(&self.git, "clone origin.git clone").unwrap();
        clone
    }

    fn in_clone(&self, line: &str) -> Option<String> {
        git(&self.git, &format!("-C clone {line}"))
    }
}

fn issue_row((issue, number): &(Issue, u64)) -> Value {
    let url = |number: u64| format!("http://{HOST}/team/app/issues/{number}");
    let nodes = |node: Option<Value>| json!({"nodes": Vec::from_iter(node)});
    let blocker = |it| json!({"number": it, "url": url(it), "state": "OPEN"});
    json!({
        "number": number, "url": url(*number), "title": issue.title, "body": issue.body,
        "milestone": issue.milestone.map(|it| json!({"title": it})),
        "labels": nodes(issue.label.map(|it| json!({"name": it}))),
        "comments": nodes(issue.comment.map(|it| json!({"body": it, "author": null}))),
        "blockedBy": nodes(issue.blocked_by.map(blocker)),
    })
}

/// What git printed, if it succeeded.
fn git(like: &Command, line: &str) -> Option<String> {
    let variables = like.get_envs().filter_map(|(name, it)| Some((name, it?)));
    let mut git = Command::new("git");
    git.env_clear().envs(variables).args(line.split(' '));
    let output = git.current_dir(like.get_current_dir()?).output().ok()?;
    let printed = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    output.status.success().then_some(printed)
}

/// One node to a page, so that a caller must follow them.
fn page(nodes: &[Value], variables: &Value) -> Value {
    let at = text(&variables["after"]).parse().unwrap_or(0);
    json!({
        "nodes": Vec::from_iter(nodes.get(at)),
        "pageInfo": {"hasNextPage": at + 1 < nodes.len(), "endCursor": (at + 1).to_string()},
    })
}

/// `value` without the fields that the request does not name.
fn selected(value: Value, words: &HashSet<&str>) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(|it| selected(it, words)).collect(),
        Value::Object(fields) => (fields.into_iter())
            .filter(|(name, _)| words.contains(name.as_str()))
            .map(|(name, it)| (name, selected(it, words)))
            .collect(),
        other => other,
    }
}

fn response(status: &str, body: &Value) -> String {
    format!(
        "HTTP/1.1 {status}\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n{body}"
    )
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
