//! Gitea and Forgejo, over their HTTP API.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use waypost_agent::ReviewVerdict;
use waypost_core::Problem;
use waypost_git::Oid;
use waypost_process::Launcher;

use super::address::{repo_parts, server_address};
use super::api::{
    Api, Asked, Check, CheckState, Fault, Listed, Queue, State, View, Wanted, allowed_methods,
    commit, pull_request, subject_and_rest, text,
};
use super::http::{Client, Response, Token};
use super::{Landing, Merged, Proposal, PullRequest};
use crate::config::MergeMethod;

/// How far a listing is followed.
const PAGES: usize = 200;

pub(super) struct Gitea {
    client: Client,
    /// `OWNER/REPO`.
    repo: String,
    author: Token,
    reviewer: Option<Token>,
}

impl Gitea {
    pub(super) fn new(
        url: &str,
        repo: &str,
        token_env: &str,
        reviewer_token_env: Option<&str>,
        launcher: &Launcher,
    ) -> Result<Self, Problem> {
        let repo = repo_parts(repo).filter(|parts| parts.len() == 2);
        let repo = repo.ok_or_else(|| Problem::new("the forge's `repo` is not OWNER/REPO"))?;
        let reviewer = reviewer_token_env.map(|it| Token::read("reviewerTokenEnv", it, launcher));
        Ok(Self {
            client: Client::new(server_address(url), launcher)?,
            repo: repo.join("/"),
            author: Token::read("tokenEnv", token_env, launcher)?,
            reviewer: reviewer.transpose()?,
        })
    }

    fn send(
        &self,
        token: &Token,
        method: &str,
        path: &str,
        body: &Value,
    ) -> Result<Response, Fault> {
        let path = format!("/api/v1/repos/{}{path}", self.repo);
        self.client.send(method, &path, token, body)
    }

    /// The body of a success. Anything else is a fault, in words that say what to do.
    fn accepted(&self, token: &Token, response: Response) -> Result<Value, Fault> {
        let (server, repo, variable) = (&self.client.server, &self.repo, &token.variable);
        let Response { status, json } = response;
        let answer = format!("{server} answered {status} {}", text(&json["message"]));
        let answer = answer.trim_end();
        Err(match status {
            200..=299 => return Ok(json),
            300..=399 => Fault::Lasting(format!(
                "{answer}, a redirect; set the forge's `url` and `repo` to where it now is"
            )),
            401 => Fault::Lasting(format!("{server} does not accept the token in {variable}")),
            404 => Fault::Lasting(format!(
                "{answer}; see that {repo} is there, and that the token in {variable} may read it"
            )),
            // After a 409 for a new pull request, the next look finds the one that is there.
            408 | 409 | 429 | 500.. => Fault::Passing(answer.to_owned()),
            _ => Fault::Lasting(answer.to_owned()),
        })
    }

    fn request(&self, method: &str, path: &str, body: &Value) -> Result<Value, Fault> {
        self.accepted(&self.author, self.send(&self.author, method, path, body)?)
    }

    fn get(&self, path: &str) -> Result<Value, Fault> {
        self.request("GET", path, &Value::Null)
    }

    /// Every row of a listing, found in each page at the JSON pointer `rows`. The server caps a
    /// page silently, so only an empty one is the end.
    fn all(&self, query: &str, rows: &str) -> Result<Vec<Value>, Fault> {
        let mut all = Vec::new();
        for page in 1..=PAGES {
            let mut json = self.get(&format!("{query}limit=50&page={page}"))?;
            match json.pointer_mut(rows).map(Value::take) {
                Some(Value::Array(more)) if !all.ends_with(&more) => all.extend(more),
                // A login page in the API's place must not read as "no checks".
                _ if json.is_null() && !rows.is_empty() => return Err(self.not_gitea()),
                _ => return Ok(all),
            }
        }
        Err(Fault::Lasting(format!(
            "{query} has more than {PAGES} pages"
        )))
    }

    /// `None` for an empty repository, which has no listing. It counts as empty until a moment
    /// after its first push, so that may change between two requests.
    fn open(&self) -> Result<Option<Vec<Value>>, Fault> {
        let listing = || self.all("/pulls?state=open&", "").map(Some);
        match listing() {
            Err(Fault::Lasting(_)) if self.get("")?["empty"] == true => Ok(None),
            Err(Fault::Lasting(_)) => listing(),
            other => other,
        }
    }

    /// Closed pull requests, with those from `branch` among them. All are read only if that branch
    /// has had one. A server that cannot tell says no, so the latest are read in any case.
    fn closed(&self, branch: &str, base: &str) -> Result<Vec<Value>, Fault> {
        let any = format!("/pulls/{}/{}", escaped(base), escaped(branch));
        if self.send(&self.author, "GET", &any, &Value::Null)?.status != 404 {
            return self.all("/pulls?state=closed&", "");
        }
        let latest = self.get("/pulls?state=closed&sort=recentupdate&limit=20")?;
        Ok(serde_json::from_value(latest).unwrap_or_default())
    }

    fn not_gitea(&self) -> Fault {
        let server = &self.client.server;
        Fault::Lasting(format!("{server} does not answer as Gitea or Forgejo does"))
    }
}

impl Api for Gitea {
    fn reach(&self, _: &str) -> Result<Vec<MergeMethod>, Fault> {
        if let Some(reviewer) = &self.reviewer {
            self.accepted(reviewer, self.send(reviewer, "GET", "", &Value::Null)?)?;
        }
        let (found, repo, variable) = (self.get("")?, &self.repo, &self.author.variable);
        if !found.is_object() {
            Err(self.not_gitea())
        } else if found["permissions"]["push"] == false {
            Err(Fault::Lasting(format!(
                "the token in {variable} may not push to {repo}"
            )))
        } else if found["has_pull_requests"] == false {
            Err(Fault::Lasting(format!(
                "pull requests are turned off in the settings of {repo}"
            )))
        } else {
            let switches = ["allow_squash_merge", "allow_merge_commits", "allow_rebase"];
            Ok(allowed_methods(switches.map(|it| found[it] != false)))
        }
    }

    /// A listing ignores `head=`, so it holds every branch's.
    fn list(&self, branch: &str, base: &str) -> Result<Vec<Listed>, Fault> {
        let is_ours = |pr: &Value| {
            // `ref` changes when the branch is deleted, and `label` does not.
            (pr["head"]["label"] == branch || pr["head"]["ref"] == branch)
                && pr["head"]["repo_id"] == pr["base"]["repo_id"]
                && pr["base"]["ref"] == base
        };
        let Some(mut listed) = self.open()? else {
            return Ok(Vec::new());
        };
        if !listed.iter().any(is_ours) {
            listed = self.closed(branch, base)?;
        }
        let read = |pr: Value| {
            Ok(Listed {
                pr: pull_request(&pr["number"], &pr["html_url"])?,
                state: state(&pr)?,
                head: commit(&pr["head"]["sha"]).ok(),
                body: text(&pr["body"]).to_owned(),
            })
        };
        listed.into_iter().filter(is_ours).map(read).collect()
    }

    fn create(&self, proposal: &Proposal<'_>) -> Result<PullRequest, Fault> {
        let Proposal {
            branch,
            base,
            title,
            body,
            ..
        } = proposal;
        let new = json!({"head": branch, "base": base, "title": title, "body": body});
        let response = self.send(&self.author, "POST", "/pulls", &new)?;
        if response.status == 404 {
            // The server takes a moment to notice a new branch.
            let unknown = format!(
                "{} has no branch {branch} or {base}; is the remote that repository?",
                self.repo
            );
            return Err(Fault::Passing(unknown));
        }
        let pr = self.accepted(&self.author, response)?;
        pull_request(&pr["number"], &pr["html_url"])
    }

    fn update(&self, pr: &PullRequest, proposal: &Proposal<'_>) -> Result<(), Fault> {
        // The title stays: a `WIP:` that a person put before it is how they hold the merge.
        let path = format!("/pulls/{}", pr.number);
        self.request("PATCH", &path, &json!({"body": proposal.body}))
            .map(drop)
    }

    fn view(&self, pr: &PullRequest) -> Result<View, Fault> {
        let pr = self.get(&format!("/pulls/{}", pr.number))?;
        Ok(View {
            state: state(&pr)?,
            head: commit(&pr["head"]["sha"])?,
            base: commit(&pr["base"]["sha"]).ok(),
            queue: Queue::Out,
        })
    }

    fn review(
        &self,
        pr: &PullRequest,
        head: &Oid,
        verdict: Option<ReviewVerdict>,
        body: &str,
    ) -> Result<bool, Fault> {
        let event = match verdict {
            // `APPROVE` is accepted too, but stays pending.
            Some(ReviewVerdict::Approve) => "APPROVED",
            Some(_) => "REQUEST_CHANGES",
            None => "COMMENT",
        };
        let review = json!({"event": event, "body": body, "commit_id": head});
        let token = self.reviewer.as_ref().unwrap_or(&self.author);
        let response = self.send(
            token,
            "POST",
            &format!("/pulls/{}/reviews", pr.number),
            &review,
        )?;
        if response.status == 422 && text(&response.json["message"]).contains("your own pull") {
            return Ok(false);
        }
        self.accepted(token, response).map(|_| true)
    }

    fn checks(&self, commit: &Oid) -> Result<Vec<Check>, Fault> {
        let check = |status: &Value| Check {
            name: text(&status["context"]).to_owned(),
            state: match text(&status["status"]) {
                "pending" => CheckState::Pending,
                "success" | "warning" | "skipped" => CheckState::Passed,
                _ => CheckState::Failed,
            },
        };
        let statuses = self.all(&format!("/commits/{commit}/status?"), "/statuses")?;
        Ok(statuses.iter().map(check).collect())
    }

    fn issues(&self, wanted: Wanted<'_>) -> Result<Vec<Value>, Fault> {
        let repo = self.get("")?;
        if !repo.is_object() {
            return Err(self.not_gitea());
        }
        // The server would take a name with a comma for two.
        let labels = wanted.labels.iter().filter(|it| !it.contains(','));
        let labels = Vec::from_iter(labels.map(String::as_str)).join(",");
        let milestone = wanted.milestone.filter(|it| !it.contains(','));
        let query = format!(
            "/issues?state=open&type=issues&labels={}&milestones={}&",
            escaped(&labels),
            escaped(milestone.unwrap_or_default())
        );
        let mut issues = self.all(&query, "")?;
        for issue in issues.iter_mut().filter(|it| it.is_object()) {
            let path = format!("/issues/{}", issue["number"].as_u64().unwrap_or_default());
            if issue["comments"] != 0 {
                issue["comments"] = self.get(&format!("{path}/comments"))?;
            }
            if repo["internal_tracker"]["enable_issue_dependencies"] == true {
                issue["blockedBy"] = self.all(&format!("{path}/dependencies?"), "")?.into();
            }
        }
        Ok(issues)
    }

    fn merge(&self, pr: &PullRequest, landing: &Landing<'_>) -> Result<Asked, Fault> {
        let (subject, rest) = subject_and_rest(landing.message);
        let merge = json!({
            "Do": landing.method,
            "head_commit_id": landing.head,
            "MergeTitleField": subject,
            "MergeMessageField": rest,
        });
        let path = format!("/pulls/{}/merge", pr.number);
        let response = self.send(&self.author, "POST", &path, &merge)?;
        match refusal(response.status, text(&response.json["message"])) {
            Some(refusal) => Ok(refusal),
            None => self
                .accepted(&self.author, response)
                .map(|_| Asked::Accepted),
        }
    }
}

fn state(pr: &Value) -> Result<State, Fault> {
    Ok(match text(&pr["state"]) {
        _ if pr["merged"] == true => State::Merged(commit(&pr["merge_commit_sha"])?),
        "closed" => State::Closed,
        _ => State::Open,
    })
}

/// A name as one part of a URL.
fn escaped(name: &str) -> impl std::fmt::Display {
    utf8_percent_encode(name, NON_ALPHANUMERIC)
}

fn refusal(status: u16, message: &str) -> Option<Asked> {
    let lower = message.to_lowercase();
    let says = |phrase| lower.contains(phrase);
    Some(match status {
        409 if says("head out of date") => Asked::Refused(Merged::HeadMoved),
        // A conflict that the server had not noticed comes with git's output and no message.
        409 if message.is_empty() || says("out of date") => Asked::Refused(Merged::BaseMoved),
        405 if says("already merged") => Asked::Accepted,
        405 if says("behind the base") => Asked::Refused(Merged::Behind),
        // The first is said for ever of a conflict, and for seconds after any push.
        405 if says("try again later") || says("status checks") => {
            Asked::NotYet(message.to_owned())
        }
        404 => Asked::NotYet("the pull request is not open".to_owned()),
        403 | 405 | 409 => Asked::Refused(Merged::Waiting(message.to_owned())),
        _ => return None,
    })
}
