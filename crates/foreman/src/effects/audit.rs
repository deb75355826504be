//! Checking goals against the base as it is now, in a worktree with no leftover build output.

use waypost_git::Oid;

use super::baseline::refuse_broken_environment;
use super::room::{Room, run_in_root};
use crate::Result;
use crate::config::Goal;
use crate::engine::{Engine, Voice, Workplace};
use crate::gate::{Lines, Origin, Results, undelivered};
use crate::machine::Fault;
use crate::store::CheckRun;

const ROOM: &str = "audit";

pub(crate) struct Audit {
    /// The tip of the base, with git.
    pub(crate) tip: Option<Oid>,
    pub(crate) tree: Oid,
    pub(crate) results: Results,
    /// For each goal, in the order given: what is wrong with its own lines and deliverables.
    pub(crate) own_faults: Vec<Vec<Fault>>,
}

impl Audit {
    pub(crate) fn faults_of(&self, lines: &[String]) -> Vec<Fault> {
        faults_of(&self.results, lines)
    }

    pub(crate) fn runs_of<'a>(&self, lines: impl Iterator<Item = &'a String>) -> Vec<CheckRun> {
        let runs =
            lines.filter_map(|line| self.results.runs.iter().find(|run| run.command == *line));
        runs.cloned().collect()
    }
}

/// Runs each distinct line of `goals` and of the project once, and `extra` after them.
pub(crate) fn check_base(
    engine: &Engine,
    voice: &Voice<'_>,
    goals: &[&Goal],
    extra: &[String],
    evidence: &str,
) -> Result<Audit> {
    let settings = &engine.settings;
    let lines =
        Lines::setup(settings).and(Origin::Goal, goals.iter().flat_map(|goal| &goal.verify));
    let lines = lines
        .and(Origin::Project, &settings.verify)
        .and(Origin::PostMerge, extra);
    let judge = |results: &Results, top: &camino::Utf8Path| {
        let own = |goal: &&Goal| {
            faults_of(results, &goal.verify)
                .into_iter()
                .chain(undelivered(top, goal))
                .collect()
        };
        goals.iter().map(own).collect()
    };
    let audit = match &engine.workplace {
        Workplace::Plain(files) => {
            let (tree, results, _) = run_in_root(engine, files, voice, &lines, evidence)?;
            Audit {
                tip: None,
                tree,
                own_faults: judge(&results, &engine.layout.root),
                results,
            }
        }
        Workplace::Git(git) => {
            let tip = git.base.tip()?;
            let tree = git.repo.tree_of(&tip)?;
            git.pool.remove_room(ROOM)?;
            let room = Room::enter(engine, git, voice, ROOM, &tip)?;
            let results = room.run(&lines, &tree, evidence)?;
            let own_faults = judge(&results, room.top());
            git.pool.remove_room(ROOM)?;
            Audit {
                tip: Some(tip),
                tree,
                own_faults,
                results,
            }
        }
    };
    if audit.results.setup_failed {
        refuse_broken_environment(engine, &audit.results)?;
    }
    Ok(audit)
}

fn faults_of(results: &Results, lines: &[String]) -> Vec<Fault> {
    let is_about = |fault: &&Fault| matches!(fault, Fault::Check { command, .. } | Fault::NoTestRan { command } if lines.contains(command));
    results.faults.iter().filter(is_about).cloned().collect()
}
