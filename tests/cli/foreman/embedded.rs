//! The foreman as a library, with an embedder's own agents and forge.

use std::io;
use std::sync::{Arc, Mutex};

use camino::Utf8Path;
use serde_json::json;
use waypost_core::{Clock, Problem};
use waypost_foreman::agent::{Agent, AgentRole, Reply, ReviewVerdict, Turn};
use waypost_foreman::forge::{Forge, ForgeError, Landing, Merged, Proposal, PullRequest};
use waypost_foreman::{Assignment, Foreman, RunEnding, RunOptions};
use waypost_git::{Oid, Repo};
use waypost_process::Launcher;

use super::yard::Yard;

/// Does the goal in this process, and approves whatever it is shown.
struct InProcess;

impl Agent for InProcess {
    fn check(&self, _: &Utf8Path, _: &Launcher) -> Result<(), Problem> {
        Ok(())
    }

    fn take_turn(&self, turn: &Turn<'_>, _: &mut dyn FnMut(&str)) -> io::Result<Reply> {
        let mut reply = Reply::default();
        match turn.role {
            AgentRole::Reviewer => reply.verdict = Some((ReviewVerdict::Approve, "Fine".into())),
            _ => std::fs::write(turn.folder.join("src/G1.txt"), turn.goal)?,
        }
        Ok(reply)
    }
}

/// Merges by pushing the verified commit, and notes what it is asked.
struct Pushing {
    repo: Repo,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Pushing {
    fn note(&self, what: String) {
        self.asked.lock().unwrap().push(what);
    }
}

impl Forge for Pushing {
    fn check(&self) -> Result<(), ForgeError> {
        Ok(())
    }

    fn propose(&self, proposal: &Proposal<'_>) -> Result<PullRequest, ForgeError> {
        self.note(format!("propose into {}", proposal.base));
        Ok(PullRequest::new(7, "https://forge.test/7"))
    }

    fn review(
        &self,
        _: &PullRequest,
        _: &Oid,
        verdict: ReviewVerdict,
        _: &str,
    ) -> Result<(), ForgeError> {
        self.note(format!("{verdict:?}"));
        Ok(())
    }

    fn failed_checks(&self, _: &PullRequest, _: &Oid) -> Result<Vec<String>, ForgeError> {
        Ok(Vec::new())
    }

    fn merged_as(&self, _: &PullRequest) -> Result<Option<Oid>, ForgeError> {
        Ok(None)
    }

    fn merge(&self, pr: &PullRequest, landing: &Landing<'_>) -> Result<Merged, ForgeError> {
        self.note(format!("merge {}", pr.number));
        match self.repo.push("origin", "main", landing.commit, None) {
            Ok(None) => Ok(Merged::As(landing.commit.clone())),
            Ok(Some(_)) => Ok(Merged::BaseMoved),
            Err(error) => Err(ForgeError::new(error)),
        }
    }
}

#[test]
fn an_embedders_agents_and_forge_take_a_goal_to_the_base() {
    let settings = json!({ "versionControl": { "remote": "origin" } });
    let yard = Yard::one("exit 1", settings).with_remote();
    let sandboxed = yard.command("git");
    let variables = sandboxed
        .get_envs()
        .filter_map(|(name, value)| Some((name.into(), value?.into())));
    let launcher = Launcher::new(variables, Default::default());
    let asked = Arc::default();
    let forge = Pushing {
        repo: Repo::discover(&yard.root, &launcher).unwrap().unwrap(),
        asked: Arc::clone(&asked),
    };
    let foreman = Foreman::new(
        Assignment::read(&yard.root).unwrap(),
        Clock::system(),
        launcher,
    )
    .with_implementer(InProcess)
    .with_reviewer(InProcess)
    .with_forge(forge);

    let mut shift = foreman.begin().unwrap();
    let summary = shift.run(&RunOptions::default(), &mut |_| {}).unwrap();

    assert_eq!(summary.ending, RunEnding::Complete, "{summary:?}");
    assert_eq!(
        *asked.lock().unwrap(),
        ["propose into main", "Approve", "merge 7"]
    );
    assert_eq!(
        (yard.landed_on("origin/main"), yard.turns()),
        ("G1".into(), String::new())
    );
}
