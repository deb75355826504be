//! Each forge's odd answers, played back. The command line's tests drive whole goals.

#[cfg(feature = "gitea")]
mod gitea;
mod github;

use std::cell::Cell;
use std::time::Duration;

use waypost_core::Cancel;
use waypost_process::Launcher;

use super::api::Api;
use super::server::{Server, Usage};
use super::*;
use crate::config::ForgeSettings;

const HEAD: &str = "1111111111111111111111111111111111111111";
const BASE: &str = "2222222222222222222222222222222222222222";
const OTHER: &str = "3333333333333333333333333333333333333333";
const MARK: &str = "G1 a";
const TOKEN: &str = "s3cret-token";

fn oid(hex: &str) -> Oid {
    hex.parse().unwrap()
}

fn launcher(variables: &[(&str, &str)]) -> Launcher {
    let variables = variables
        .iter()
        .map(|&(name, value)| (name.into(), value.into()));
    Launcher::new(variables, Cancel::default())
}

thread_local! {
    /// What was last said of a wait.
    static TOLD: Cell<String> = const { Cell::new(String::new()) };
    static PAUSED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// A forge whose pauses take no time, and are only added up.
fn hurried(api: impl Api + 'static, launcher: &Launcher) -> Server {
    let usage = Usage {
        base: "main".to_owned(),
        method: MergeMethod::Squash,
        tokens: vec![TOKEN.to_owned()],
        has_ci: false,
    };
    let launcher = (launcher.clone()).telling_of_waits(|it| TOLD.set(it.to_owned()));
    let mut server = Server::new(Box::new(api), usage, &launcher);
    server.pacer.sleep = |_, pause| PAUSED.set(PAUSED.get() + pause);
    server
}

/// Since this was last asked, rounded up.
fn minutes_paused() -> u64 {
    PAUSED.take().as_secs().div_ceil(60)
}

fn pr() -> PullRequest {
    PullRequest::new(7, "https://forge.test/o/r/pull/7")
}

fn propose(forge: &Server) -> Result<u64, ForgeError> {
    propose_with(forge, &format!("Proof, and {TOKEN}\nWaypost-Goal: {MARK}"))
}

fn propose_with(forge: &Server, body: &str) -> Result<u64, ForgeError> {
    let proposal = Proposal {
        branch: "goal/G1",
        base: "main",
        head: &oid(HEAD),
        title: "G1: Do it",
        body,
    };
    forge.propose(&proposal).map(|pr| pr.number)
}

fn failed_checks(forge: &Server) -> Vec<String> {
    forge.failed_checks(&pr(), &oid(HEAD)).unwrap()
}

fn merge(forge: &Server) -> Merged {
    let landing = Landing {
        head: &oid(HEAD),
        onto: &oid(BASE),
        commit: &oid(OTHER),
        method: MergeMethod::Squash,
        message: "G1: Do it\n\nWaypost-Goal: G1\n",
    };
    forge.merge(&pr(), &landing).unwrap()
}

#[track_caller]
fn assert_waits(merged: Merged, words: &str) {
    let said = matches!(&merged, Merged::Waiting(why) if why.contains(words));
    assert!(said, "expected `{words}` in {merged:?}");
}

fn gitea_settings(url: &str, repo: &str, token_env: &str) -> ForgeSettings {
    ForgeSettings::Gitea {
        url: url.to_owned(),
        repo: repo.to_owned(),
        token_env: token_env.to_owned(),
        reviewer_token_env: None,
    }
}

#[test]
fn git_sends_the_token_to_its_forge_alone_and_keeps_the_users_settings() {
    let launcher = Launcher::new(std::env::vars_os(), Cancel::default())
        .with_var("GIT_CONFIG_GLOBAL", "/dev/null")
        .with_var("T", TOKEN)
        .with_var("GIT_CONFIG_COUNT", "1")
        .with_var("GIT_CONFIG_KEY_0", "user.name")
        .with_var("GIT_CONFIG_VALUE_0", "Ada");
    let launcher = git_access(
        &gitea_settings("https://forge.test/git/", "o/r", "T"),
        launcher,
    );
    let config = |words: &str| {
        let job = waypost_process::Job::shell(&format!("git config {words}"), "/");
        String::from_utf8(launcher.capture(&job).unwrap().stdout).unwrap()
    };
    let header = |url| config(&format!("--get-urlmatch http.extraHeader {url}"));
    assert_eq!(
        header("https://forge.test/git/o/r.git"),
        format!("Authorization: token {TOKEN}\n")
    );
    for elsewhere in [
        "https://other.test/git/o/r",
        "http://forge.test/git/o/r",
        "https://forge.test/x",
    ] {
        assert_eq!(header(elsewhere), "");
    }
    assert_eq!(config("user.name"), "Ada\n");
    assert_eq!(launcher.var("T"), None);
}
