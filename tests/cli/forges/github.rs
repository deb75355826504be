//! GitHub, as a stand-in `gh` over a bare repository.

use serde_json::{Value, json};

use super::local::bare_origin;
use super::world::World;
use super::{Hosted, PullRequest, Site};
use crate::sandbox::Sandbox;

pub(super) struct Github;

fn file(name: &str) -> String {
    format!("../home/github/{name}")
}

impl Site for Github {
    fn open(sandbox: &Sandbox) -> Self {
        bare_origin(sandbox);
        sandbox.stand_in("gh", include_str!("gh.sh"));
        fs_err::create_dir(sandbox.path(&file(""))).unwrap();
        Self
    }

    fn settings(&self) -> Value {
        json!({"kind": "github", "repo": "team/app"})
    }

    fn tokens(&self) -> Vec<(&'static str, String)> {
        let names = ["GH_TOKEN", "GITHUB_TOKEN"];
        names.map(|name| (name, format!("secret-of-{name}"))).into()
    }

    fn address(&self, sandbox: &Sandbox) -> String {
        sandbox.path("../home/origin.git").into()
    }

    fn pull_requests(&self, sandbox: &Sandbox) -> Vec<PullRequest> {
        let folders = (1..).map(|number: u32| sandbox.path(&file(&number.to_string())));
        let read = |folder: camino::Utf8PathBuf| {
            let text = |name| fs_err::read_to_string(folder.join(name)).unwrap_or_default();
            PullRequest {
                merged: !text("merged").is_empty(),
                body: text("body"),
                reviews: text("reviews"),
            }
        };
        folders
            .take_while(|folder| folder.exists())
            .map(read)
            .collect()
    }

    fn protect_base(&self, sandbox: &Sandbox) {
        sandbox.write(&file("protected"), "");
    }

    fn allow_merge(&self, sandbox: &Sandbox) {
        sandbox.write(&file("1/approved"), "");
    }
}

impl Hosted for Github {
    fn report_check(&self, sandbox: &Sandbox, commit: &str, state: &str) {
        let check = json!([{"__typename": "StatusContext", "context": "ci/lint", "state": state.to_uppercase()}]);
        let path = sandbox.path(&file(&format!("checks-{commit}")));
        waypost_core::file::replace(&path, check.to_string()).unwrap();
    }
}

#[test]
fn a_queued_merge_is_waited_for() {
    let world = World::<Github>::new();
    world.sandbox.write(&file("queue"), "");
    world.foreman("run").exits(0);
    assert_eq!(
        world.first_goal()["mergeCommit"],
        world.colleague("rev-parse origin/main")
    );
    assert_eq!(world.files_on_base(), "G1.txt README.md");
}
