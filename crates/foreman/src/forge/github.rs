//! GitHub, through `gh`, which holds the login.

use std::collections::BTreeMap;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::Value;
use waypost_agent::ReviewVerdict;
use waypost_core::Problem;
use waypost_git::Oid;
use waypost_process::{Ending, Job, Launcher};

use super::address::repo_parts;
use super::api::{
    Api, Asked, Check, Fault, State, View, commit, pull_request, subject_and_rest, text,
};
use super::{Landing, Merged, Proposal, PullRequest};
use crate::config::MergeMethod;

const TIMEOUT: Duration = Duration::from_secs(60);
const NEEDS_LOGIN: i32 = 4;
/// What `gh` says where asking again cannot help. Anything else may be the network.
const REFUSALS: &[&str] = &[
    "GraphQL: ",
    "HTTP 401",
    "HTTP 403",
    "HTTP 404",
    "HTTP 422",
    "is not mergeable",
    "your own pull request",
    "was modified",
    "unknown command",
    "unknown flag",
];
const HICCUPS: &[&str] = &["rate limit", "Something went wrong", "already exists"];

pub(super) struct Github {
    /// `[HOST/]OWNER/REPO`.
    repo: String,
    root: Utf8PathBuf,
    launcher: Launcher,
}

impl Github {
    pub(super) fn new(
        repo: Option<&str>,
        remote_url: &str,
        root: &Utf8Path,
        launcher: &Launcher,
    ) -> Result<Self, Problem> {
        // The remote's address is not quoted: it can hold a password.
        let (repo, fault) = match repo {
            Some(repo) => (
                repo_at(repo).or_else(|| named(repo)),
                "the forge's `repo` is not OWNER/REPO",
            ),
            None => (
                repo_at(remote_url),
                "the remote's address names no GitHub repository",
            ),
        };
        let help = r#"write the forge as {"kind": "github", "repo": "OWNER/REPO"}"#;
        let repo = repo.ok_or_else(|| Problem::new(fault).with_advice(help))?;
        if launcher.find("gh", root).is_none() {
            let help = "install it from https://cli.github.com, then run `gh auth login`";
            return Err(
                Problem::new("the GitHub forge needs `gh`, which is not installed")
                    .with_advice(help),
            );
        }
        let launcher = waypost_git::without_repository_vars(launcher.clone())
            .without_vars(["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"])
            .with_var("GH_PROMPT_DISABLED", "1")
            .with_var("GH_NO_UPDATE_NOTIFIER", "1");
        Ok(Self {
            repo,
            root: root.to_owned(),
            launcher,
        })
    }

    /// Runs `gh pr` with `words`, and returns what it printed.
    fn gh(&self, words: &[&str], input: &str) -> Result<String, Fault> {
        let repo = ["-R", &self.repo];
        let argv = ["gh", "pr"].iter().chain(words).chain(&repo).copied();
        let job = Job::new(argv, &self.root).input(input).timeout(TIMEOUT);
        let ran = self.launcher.capture(&job);
        let ran = ran.map_err(|error| Fault::Lasting(error.to_string()))?;
        let said = String::from_utf8_lossy(&ran.stderr);
        let says = |any: &[&str]| any.iter().any(|phrase| said.contains(phrase));
        let failure = format!("`gh pr {}` {}: {}", words[0], ran.ending, said.trim());
        match ran.ending {
            Ending::Exited(0) => Ok(String::from_utf8_lossy(&ran.stdout).into_owned()),
            Ending::Exited(NEEDS_LOGIN) => Err(Fault::Lasting(
                "`gh` is not logged in; run `gh auth login`, or set GH_TOKEN".to_owned(),
            )),
            _ if says(REFUSALS) && !says(HICCUPS) => Err(Fault::Lasting(failure)),
            _ => Err(Fault::Passing(failure)),
        }
    }

    fn json(&self, words: &[&str], fields: &str) -> Result<Value, Fault> {
        let printed = self.gh(&[words, &["--json", fields]].concat(), "")?;
        serde_json::from_str(&printed)
            .map_err(|error| Fault::Passing(format!("`gh` printed no JSON: {error}")))
    }

    fn fields(&self, pr: &PullRequest, fields: &str) -> Result<Value, Fault> {
        self.json(&["view", &pr.number.to_string()], fields)
    }

    fn ask_to_merge(&self, pr: &PullRequest, landing: &Landing<'_>) -> Result<String, Fault> {
        let (number, head) = (pr.number.to_string(), landing.head.as_str());
        let (subject, rest) = subject_and_rest(landing.message);
        let method: &[&str] = match landing.method {
            MergeMethod::Squash => &["--squash", "--subject", subject, "--body-file", "-"],
            MergeMethod::Merge => &["--merge", "--subject", subject, "--body-file", "-"],
            MergeMethod::Rebase => &["--rebase"],
        };
        // Never `--delete-branch`: it deletes the local one too, and a merge queue refuses it.
        let pinned = ["merge", &number, "--match-head-commit", head];
        self.gh(&[&pinned, method].concat(), rest)
    }
}

impl Api for Github {
    fn reach(&self) -> Result<(), Fault> {
        self.json(&["list", "--limit", "1"], "number").map(drop)
    }

    fn find(&self, proposal: &Proposal<'_>) -> Result<Option<PullRequest>, Fault> {
        let list = [
            "list",
            "--head",
            proposal.branch,
            "--state",
            "all",
            "--limit",
            "1000",
        ];
        let fields = "number,url,state,headRefOid,baseRefName,isCrossRepository";
        let is_ours = |pr: &&Value| {
            let is_this_work =
                pr["state"] == "MERGED" && pr["headRefOid"] == proposal.head.as_str();
            // `--head` also matches a stranger's fork with a branch of that name.
            pr["isCrossRepository"] != true
                && pr["baseRefName"] == proposal.base
                && (pr["state"] == "OPEN" || is_this_work)
        };
        let listed = self.json(&list, fields)?;
        let found = listed.as_array().into_iter().flatten().find(is_ours);
        found
            .map(|pr| pull_request(&pr["number"], &pr["url"]))
            .transpose()
    }

    fn create(&self, proposal: &Proposal<'_>) -> Result<PullRequest, Fault> {
        let branches = ["create", "--base", proposal.base, "--head", proposal.branch];
        let words = ["--title", proposal.title, "--body-file", "-"];
        let printed = match self.gh(&[&branches[..], &words].concat(), proposal.body) {
            // The listing lags, and this names the one that it left out.
            Err(Fault::Passing(said)) if said.contains("already exists:") => said,
            other => other?,
        };
        let url = printed.split_whitespace().next_back().unwrap_or_default();
        let number = url
            .rsplit_once("/pull/")
            .and_then(|it| it.1.parse::<u64>().ok());
        pull_request(&number.into(), &url.into())
    }

    fn update(&self, pr: &PullRequest, proposal: &Proposal<'_>) -> Result<(), Fault> {
        let number = pr.number.to_string();
        let words = [
            "edit",
            &number,
            "--title",
            proposal.title,
            "--body-file",
            "-",
        ];
        self.gh(&words, proposal.body).map(drop)
    }

    fn view(&self, pr: &PullRequest) -> Result<View, Fault> {
        let pr = self.fields(pr, "state,headRefOid,mergeCommit")?;
        Ok(View {
            state: match text(&pr["state"]) {
                "MERGED" => State::Merged(commit(&pr["mergeCommit"]["oid"])?),
                "CLOSED" => State::Closed,
                _ => State::Open,
            },
            head: commit(&pr["headRefOid"])?,
            base: None,
        })
    }

    fn review(
        &self,
        pr: &PullRequest,
        _: &Oid,
        verdict: Option<ReviewVerdict>,
        body: &str,
    ) -> Result<bool, Fault> {
        let kind = match verdict {
            Some(ReviewVerdict::Approve) => "--approve",
            Some(_) => "--request-changes",
            None => "--comment",
        };
        match self.gh(
            &["review", &pr.number.to_string(), kind, "--body-file", "-"],
            body,
        ) {
            Err(Fault::Lasting(said)) if said.contains("your own pull request") => Ok(false),
            other => other.map(|_| true),
        }
    }

    /// Not `gh pr checks`: it exits 0 for a cancelled check, and does not say of which commit.
    fn checks(&self, pr: &PullRequest, head: &Oid) -> Result<Option<Vec<Check>>, Fault> {
        let pr = self.fields(pr, "headRefOid,statusCheckRollup")?;
        let rollup = pr["statusCheckRollup"].as_array();
        Ok((pr["headRefOid"] == head.as_str()).then(|| latest_checks(rollup.map_or(&[], |it| it))))
    }

    fn merge(&self, pr: &PullRequest, landing: &Landing<'_>) -> Result<Asked, Fault> {
        let now = self.fields(pr, "isDraft,mergeable,mergeStateStatus,reviewDecision")?;
        let waiting = |what: &str| Asked::Refused(Merged::Waiting(what.to_owned()));
        let status = text(&now["mergeStateStatus"]);
        if now["isDraft"] == true {
            return Ok(waiting("it is a draft; mark it ready for review"));
        } else if now["mergeable"] == "UNKNOWN" {
            return Ok(Asked::NotYet(
                "GitHub cannot yet say whether it merges".to_owned(),
            ));
        } else if now["mergeable"] == "CONFLICTING" || status == "DIRTY" {
            return Ok(Asked::Refused(Merged::BaseMoved));
        }
        // It is asked even when blocked or behind, since a merge queue takes those.
        let said = match self.ask_to_merge(pr, landing) {
            Err(Fault::Lasting(said)) => said,
            other => return other.map(|_| Asked::Accepted),
        };
        Ok(match (status, text(&now["reviewDecision"])) {
            // Also said just after our own push, so the next look decides.
            _ if said.contains("Head branch was modified") => Asked::NotYet(said),
            _ if said.contains("Base branch was modified") => Asked::Refused(Merged::BaseMoved),
            ("BEHIND", _) => Asked::Refused(Merged::Behind),
            ("BLOCKED", "REVIEW_REQUIRED" | "CHANGES_REQUESTED") => {
                waiting("the base is protected, and needs a person's approval there")
            }
            _ if said.contains("is not mergeable") => Asked::NotYet(said),
            _ => waiting(&said),
        })
    }
}

/// A check that ran again, or was cancelled for a newer run, is listed once for each run.
fn latest_checks(rollup: &[Value]) -> Vec<Check> {
    let mut runs = BTreeMap::<_, Vec<_>>::new();
    for item in rollup {
        let name = item["name"].as_str().unwrap_or(text(&item["context"]));
        runs.entry((name, text(&item["workflowName"])))
            .or_default()
            .push(item);
    }
    let mut checks = Vec::new();
    for ((name, _), runs) in runs {
        let newest = runs.iter().map(|run| text(&run["startedAt"])).max();
        // A run that is still queued has no start time.
        let counts =
            |run: &&Value| Some(text(&run["startedAt"])) == newest || passed(run).is_none();
        checks.extend(runs.into_iter().filter(counts).map(|run| Check {
            name: name.to_owned(),
            passed: passed(run),
        }));
    }
    checks
}

fn passed(check: &Value) -> Option<bool> {
    let outcome = match check["status"].as_str() {
        Some("COMPLETED") => text(&check["conclusion"]),
        Some(_) => return None,
        None => text(&check["state"]),
    };
    match outcome {
        "PENDING" | "EXPECTED" => None,
        _ => Some(matches!(outcome, "SUCCESS" | "NEUTRAL" | "SKIPPED")),
    }
}

fn named(repo: &str) -> Option<String> {
    let parts = repo_parts(repo).filter(|parts| matches!(parts.len(), 2 | 3))?;
    Some(parts.join("/"))
}

/// The repository at a git URL, or at an address such as `git@github.com:OWNER/REPO.git`.
fn repo_at(url: &str) -> Option<String> {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':')?,
    };
    let host = authority.rsplit('@').next()?.split(':').next()?;
    let host = host.to_ascii_lowercase();
    let repo = repo_parts(path).filter(|parts| parts.len() == 2 && !host.is_empty())?;
    // A name with no dot, or such as `github.com-work`, is an alias in the user's SSH settings.
    let is_alias = !host.contains('.') || host.starts_with("github.com-");
    if is_alias || host == "github.com" || host.ends_with(".github.com") {
        Some(repo.join("/"))
    } else {
        named(&format!("{host}/{}", repo.join("/")))
    }
}
