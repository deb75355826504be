//! The local forge, with a bare repository as its remote.

use serde_json::{Value, json};

use super::{PullRequest, Site};
use crate::sandbox::Sandbox;

pub(super) struct Local;

const PROTECTION: &str = "../home/origin.git/hooks/pre-receive";

/// Makes `~/origin.git` the remote.
pub(super) fn bare_origin(sandbox: &Sandbox) {
    let origin = sandbox.path("../home/origin.git");
    sandbox.git(&format!("init --quiet --bare {origin}"));
    sandbox.git(&format!("remote add origin {origin}"));
}

impl Site for Local {
    fn open(sandbox: &Sandbox) -> Self {
        bare_origin(sandbox);
        let hold = "if grep -q refs/heads/main; then hold merge; else hold create; fi";
        sandbox.script("../home/origin.git/hooks/post-receive", hold);
        for (key, service) in [
            ("uploadpack", "upload-pack"),
            ("receivepack", "receive-pack"),
        ] {
            sandbox.git(&format!(
                "config remote.origin.{key} 'test ! -e ~/down && git {service}'"
            ));
        }
        Self
    }

    fn settings(&self) -> Value {
        json!({"kind": "local"})
    }

    fn tokens(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn address(&self, sandbox: &Sandbox) -> String {
        sandbox.path("../home/origin.git").into()
    }

    fn pull_requests(&self, sandbox: &Sandbox) -> Vec<PullRequest> {
        let files = (1..).map(|number| format!(".supervisor/pull-requests/{number}.json"));
        let read = |file: String| {
            let pr: Value = serde_json::from_str(&sandbox.read(&file)).unwrap();
            PullRequest {
                merged: pr["mergedAs"].is_string(),
                body: pr["body"].to_string(),
                reviews: pr["reviews"].to_string(),
            }
        };
        files
            .take_while(|file| sandbox.path(file).exists())
            .map(read)
            .collect()
    }

    fn protect_base(&self, sandbox: &Sandbox) {
        sandbox.script(PROTECTION, "! grep -q refs/heads/main");
    }

    fn allow_merge(&self, sandbox: &Sandbox) {
        sandbox.script(PROTECTION, "true");
    }
}
