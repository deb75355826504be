//! GitHub, through `gh`, which holds the login.

mod checks;
mod gh;
mod operations;
mod repository;

use camino::Utf8Path;
use serde_json::{Value, json};
use waypost_agent::ReviewVerdict;
use waypost_core::Problem;
use waypost_git::Oid;
use waypost_process::Launcher;

use super::api::{
    Api, Asked, Cause, Check, Fault, Listed, Queue, Removal, State, View, Wanted, allowed_methods,
    commit, pull_request, subject_and_rest, text,
};
use super::{Landing, Merged, Proposal, PullRequest};
use crate::config::MergeMethod;
use gh::Gh;
use repository::Repository;
pub(super) use repository::is_public;

/// How far a listing is followed.
const PAGES: usize = 50;

pub(super) struct Github {
    gh: Gh,
    repo: Repository,
}

impl Github {
    pub(super) fn new(
        repo: Option<&str>,
        remote_url: &str,
        root: &Utf8Path,
        launcher: &Launcher,
    ) -> Result<Self, Problem> {
        let repo = Repository::find(repo, remote_url)?;
        let gh = Gh::new(repo.host.clone(), root, launcher)?;
        Ok(Self { gh, repo })
    }

    /// What `query` finds in the repository.
    fn query(&self, query: &str, mut variables: Value) -> Result<Value, Fault> {
        variables["owner"] = self.repo.owner.as_str().into();
        variables["name"] = self.repo.name.as_str().into();
        Ok(self.gh.send(query, variables)?["repository"].take())
    }

    fn mutate(&self, mutation: &str, input: Value) -> Result<Value, Fault> {
        self.gh.send(mutation, json!({"input": input}))
    }

    /// Every node of the listing at the JSON pointer `listing`.
    fn all(&self, query: &str, mut variables: Value, listing: &str) -> Result<Vec<Value>, Fault> {
        let mut all = Vec::new();
        for _ in 0..PAGES {
            let answer = self.query(query, variables.clone())?;
            let Some(page) = answer.pointer(listing) else {
                return Ok(all);
            };
            all.extend(page["nodes"].as_array().into_iter().flatten().cloned());
            if page["pageInfo"]["hasNextPage"] != true {
                return Ok(all);
            }
            variables["after"] = page["pageInfo"]["endCursor"].clone();
        }
        let too_long = format!("a listing of GitHub's has more than {PAGES} pages");
        Err(Fault::Lasting(too_long))
    }

    fn fields(&self, pr: &PullRequest) -> Result<Value, Fault> {
        Ok(self.query(operations::VIEW, json!({"number": pr.number}))?["pullRequest"].take())
    }

    fn id(&self, pr: &PullRequest) -> Result<Value, Fault> {
        Ok(self.fields(pr)?["id"].take())
    }
}

impl Api for Github {
    fn reach(&self, base: &str) -> Result<Vec<MergeMethod>, Fault> {
        let repo = self.query(operations::REPOSITORY, json!({"base": base}))?;
        let switches = [
            "squashMergeAllowed",
            "mergeCommitAllowed",
            "rebaseMergeAllowed",
        ];
        // A queue merges in its own way, whatever it is asked.
        let is_on = |switch| repo["mergeQueue"].is_object() || repo[switch] != false;
        Ok(allowed_methods(switches.map(is_on)))
    }

    fn list(&self, branch: &str, base: &str) -> Result<Vec<Listed>, Fault> {
        let branches = json!({"branch": branch, "base": base});
        let listed = self.all(operations::LIST, branches, "/pullRequests")?;
        let read = |pr: &Value| {
            Ok(Listed {
                pr: pull_request(&pr["number"], &pr["url"])?,
                state: state(pr)?,
                head: commit(&pr["headRefOid"]).ok(),
                body: text(&pr["body"]).to_owned(),
            })
        };
        // A stranger's fork may have a branch of that name.
        let ours = listed.iter().filter(|pr| pr["isCrossRepository"] != true);
        ours.map(read).collect()
    }

    fn create(&self, proposal: &Proposal<'_>) -> Result<PullRequest, Fault> {
        let repo = self.query(operations::REPOSITORY, json!({"base": proposal.base}))?;
        let input = json!({
            "repositoryId": repo["id"],
            "baseRefName": proposal.base,
            "headRefName": proposal.branch,
            "title": proposal.title,
            "body": proposal.body,
        });
        let pr = &self.mutate(operations::CREATE, input)?["createPullRequest"]["pullRequest"];
        pull_request(&pr["number"], &pr["url"])
    }

    fn update(&self, pr: &PullRequest, proposal: &Proposal<'_>) -> Result<(), Fault> {
        let Proposal { title, body, .. } = proposal;
        let input = json!({"pullRequestId": self.id(pr)?, "title": title, "body": body});
        self.mutate(operations::UPDATE, input).map(drop)
    }

    fn view(&self, pr: &PullRequest) -> Result<View, Fault> {
        let pr = self.fields(pr)?;
        Ok(View {
            state: state(&pr)?,
            head: commit(&pr["headRefOid"])?,
            base: None,
            queue: queue(&pr),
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
            Some(ReviewVerdict::Approve) => "APPROVE",
            Some(_) => "REQUEST_CHANGES",
            None => "COMMENT",
        };
        let mut input = json!({"pullRequestId": self.id(pr)?, "event": event, "body": body});
        // A comment may be about a commit that the pull request no longer has.
        if verdict.is_some() {
            input["commitOID"] = head.as_str().into();
        }
        match self.mutate(operations::REVIEW, input) {
            Err(Fault::Lasting(said)) if said.contains("your own pull request") => Ok(false),
            other => other.map(|_| true),
        }
    }

    fn checks(&self, commit: &Oid) -> Result<Vec<Check>, Fault> {
        let listing = "/object/statusCheckRollup/contexts";
        let rollup = self.all(operations::CHECKS, json!({"commit": commit}), listing)?;
        Ok(checks::current(&rollup))
    }

    fn issues(&self, wanted: Wanted<'_>) -> Result<Vec<Value>, Fault> {
        let mut filter = json!({"states": ["OPEN"]});
        if let Some(title) = wanted.milestone {
            let alike = self.all(
                operations::MILESTONES,
                json!({"title": title}),
                "/milestones",
            )?;
            let is_meant = |it: &&Value| text(&it["title"]).to_lowercase() == title.to_lowercase();
            let Some(milestone) = alike.iter().find(is_meant) else {
                return Ok(Vec::new());
            };
            filter["milestoneNumber"] = milestone["number"].to_string().into();
        }
        if !wanted.labels.is_empty() {
            filter["labels"] = wanted.labels.into();
        }
        let list = |query: &str| self.all(query, json!({"filter": filter}), "/issues");
        match list(operations::ISSUES) {
            // An older GitHub Enterprise Server has no links between issues.
            Err(Fault::Lasting(said)) if said.contains("doesn't exist on type") => {
                let is_link = |line: &&str| line.contains("blockedBy") || line.contains("parent");
                list(&String::from_iter(
                    operations::ISSUES.lines().filter(|it| !is_link(it)),
                ))
            }
            listed => listed,
        }
    }

    fn merge(&self, pr: &PullRequest, landing: &Landing<'_>) -> Result<Asked, Fault> {
        let now = self.fields(pr)?;
        if let Some(obstacle) = obstacle(&now) {
            return Ok(obstacle);
        }
        let mut input = json!({"pullRequestId": now["id"], "expectedHeadOid": landing.head});
        let has_queue = now["isMergeQueueEnabled"] == true;
        let answer = if has_queue {
            self.mutate(operations::ENQUEUE, input)
        } else {
            let (subject, rest) = subject_and_rest(landing.message);
            input["mergeMethod"] = landing.method.name().to_uppercase().into();
            if landing.method != MergeMethod::Rebase {
                (input["commitHeadline"], input["commitBody"]) = (subject.into(), rest.into());
            }
            self.mutate(operations::MERGE, input)
        };
        let said = match answer {
            Err(Fault::Lasting(said)) => said,
            other => return other.map(|_| Asked::Accepted),
        };
        let says = |phrase| said.contains(phrase);
        Ok(if says("Base branch was modified") {
            Asked::Refused(Merged::BaseMoved)
        } else if has_queue || says("Head branch was modified") || says("not mergeable") {
            // Also said just after our own push, or once it is queued, so the next look decides.
            Asked::NotYet(said)
        } else {
            Asked::Refused(Merged::Waiting(said))
        })
    }

    fn dequeue(&self, pr: &PullRequest) -> Result<(), Fault> {
        let input = json!({"id": self.id(pr)?});
        self.mutate(operations::DEQUEUE, input).map(drop)
    }
}

fn state(pr: &Value) -> Result<State, Fault> {
    Ok(match text(&pr["state"]) {
        "MERGED" => State::Merged(commit(&pr["mergeCommit"]["oid"])?),
        "CLOSED" => State::Closed,
        _ => State::Open,
    })
}

/// Why no merge may be asked for. GitHub would let an administrator's through a branch's protection.
fn obstacle(pr: &Value) -> Option<Asked> {
    let waiting = |what: &str| Asked::Refused(Merged::Waiting(what.to_owned()));
    let not_yet = |why: &str| Asked::NotYet(why.to_owned());
    let (status, review) = (text(&pr["mergeStateStatus"]), text(&pr["reviewDecision"]));
    let has_queue = pr["isMergeQueueEnabled"] == true;
    let needs_review = has_queue || status == "BLOCKED";
    Some(match (text(&pr["mergeable"]), status) {
        _ if pr["isDraft"] == true => waiting("it is a draft; mark it ready for review"),
        ("UNKNOWN", _) => not_yet("GitHub cannot yet say whether it merges"),
        ("CONFLICTING", _) | (_, "DIRTY") => Asked::Refused(Merged::BaseMoved),
        _ if needs_review && review == "REVIEW_REQUIRED" => {
            waiting("the base is protected, and needs a person's approval there")
        }
        _ if needs_review && review == "CHANGES_REQUESTED" => {
            waiting("a reviewer asks for changes there, so it needs their approval")
        }
        _ if has_queue => return None,
        (_, "CLEAN" | "HAS_HOOKS" | "UNSTABLE") => return None,
        (_, "BEHIND") => Asked::Refused(Merged::Behind),
        (_, "BLOCKED") => not_yet("a rule of the base branch forbids the merge"),
        _ => not_yet("GitHub cannot yet say whether it merges"),
    })
}

fn queue(pr: &Value) -> Queue {
    if pr["isInMergeQueue"] == true {
        return Queue::In;
    }
    let events = pr["timelineItems"]["nodes"].as_array();
    let newest_first = events.into_iter().flatten().rev();
    let last_move = newest_first
        .enumerate()
        .find(|(_, event)| text(&event["__typename"]).ends_with("MergeQueueEvent"));
    let Some((commits_since, event)) = last_move.filter(|_| pr["isMergeQueueEnabled"] == true)
    else {
        return Queue::Out;
    };
    let cause = match text(&event["reason"]).to_lowercase().as_str() {
        // Its state follows in a moment.
        _ if event["__typename"] == "AddedToMergeQueueEvent" => return Queue::Out,
        "merged" => return Queue::In,
        // A new commit answers the queue's objection, but not a person's.
        "manual" => Cause::Person,
        _ if commits_since > 0 => return Queue::Out,
        "failed_checks" | "checks_timed_out" => {
            Cause::Checks(commit(&event["beforeCommit"]["oid"]).ok())
        }
        "merge_conflict" => Cause::Conflict,
        other => Cause::Other(other.replace('_', " ")),
    };
    let id = text(&event["id"]).to_owned();
    Queue::Removed(Removal { id, cause })
}
