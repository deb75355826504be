//! GitHub, as a stand-in server that either the real `gh` or a script talks to.

mod clients;
mod server;
pub(super) mod suite;

use std::marker::PhantomData;
use std::sync::Arc;

use serde_json::{Value, json};

use super::issues::Issue;
use super::local::bare_origin;
use super::{Hosted, PullRequest, Site};
use crate::sandbox::Sandbox;
use clients::Client;
pub(super) use clients::{Real, Script};
use server::{Pull, Server};

/// The one host to which `gh` speaks plain HTTP.
const HOST: &str = "github.localhost";

pub(super) struct Github<C> {
    server: Arc<Server>,
    client: PhantomData<C>,
}

impl<C> Drop for Github<C> {
    fn drop(&mut self) {
        let strays = &self.server.state().strays;
        assert!(strays.is_empty() || std::thread::panicking(), "{strays:?}");
    }
}

impl<C: Client> Site for Github<C> {
    fn open(sandbox: &Sandbox) -> Self {
        bare_origin(sandbox);
        let (server, client) = (Arc::new(Server::new(sandbox)), PhantomData);
        C::install(sandbox, Arc::clone(&server));
        Self { server, client }
    }

    fn settings(&self) -> Value {
        json!({"kind": "github", "repo": format!("{HOST}/team/app")})
    }

    fn tokens(&self) -> Vec<(&'static str, String)> {
        let names = ["GH_TOKEN", "GITHUB_TOKEN"];
        names.map(|name| (name, format!("secret-of-{name}"))).into()
    }

    fn address(&self, sandbox: &Sandbox) -> String {
        sandbox.path("../home/origin.git").into()
    }

    fn pull_requests(&self, _: &Sandbox) -> Vec<PullRequest> {
        let read = |pull: &Pull| PullRequest {
            merged: pull.merged_as.is_some(),
            body: pull.body.clone(),
            reviews: pull.reviews.clone(),
        };
        self.server.state().pulls.iter().map(read).collect()
    }

    fn protect_base(&self, _: &Sandbox) {
        self.server.state().needs_approval = true;
    }

    fn allow_merge(&self, _: &Sandbox) {
        self.server.state().pulls[0].is_approved = true;
    }
}

impl<C: Client> Hosted for Github<C> {
    fn report_check(&self, commit: &str, state: &str) {
        let status = json!({"context": "ci/lint", "state": state.to_uppercase()});
        (self.server.state().checks).insert(commit.to_owned(), vec![status]);
    }

    fn set_closed(&self, is_closed: bool) {
        self.server.state().pulls.last_mut().unwrap().is_closed = is_closed;
    }

    fn open_by_hand(&self, branch: &str) {
        self.server.state().pulls.push(Pull::new(branch, "main"));
    }

    fn open_issues(&self, issues: &[Issue]) {
        self.server.state().issues = issues.iter().cloned().zip(1..).collect();
    }

    fn issues_left_open(&self) -> Vec<u64> {
        self.server.state().issues.iter().map(|it| it.1).collect()
    }

    fn forbid_squash(&self) {
        self.server.state().forbids_squash = true;
    }
}
