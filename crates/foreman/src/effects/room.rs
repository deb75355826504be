//! Checking a state of the project where no implementer has worked.

use std::collections::BTreeSet;
use std::sync::{MutexGuard, PoisonError};

use camino::Utf8Path;
use waypost_git::{Oid, Repo};
use waypost_process::Launcher;

use super::plain_desk;
use crate::Result;
use crate::desk::{self, PlainFiles, by_product_name};
use crate::engine::{Engine, Git, Voice};
use crate::gate::{Bench, Lines, Results};

/// Keeps its ignored files from one merge to the next, so that builds stay warm.
pub(super) const INTEGRATION: &str = "integration";

/// A worktree made exactly one commit, for one user at a time.
pub(super) struct Room<'a> {
    engine: &'a Engine,
    voice: &'a Voice<'a>,
    pub(super) worktree: Repo,
    launcher: Launcher,
    _turn: MutexGuard<'a, ()>,
}

impl<'a> Room<'a> {
    pub(super) fn enter(
        engine: &'a Engine,
        git: &'a Git,
        voice: &'a Voice<'a>,
        name: &str,
        commit: &Oid,
    ) -> Result<Self> {
        let _turn = voice.waiting(|| git.room.lock().unwrap_or_else(PoisonError::into_inner));
        let worktree = git.pool.room(name, commit)?;
        desk::copy_into(worktree.top(), &engine.layout.root, &engine.settings.copy)?;
        let launcher = engine
            .tags
            .work
            .part("_room")
            .put_on(engine.launcher.clone());
        let launcher = desk::launcher_for(worktree.top(), &launcher, &engine.settings)?;
        Ok(Self {
            engine,
            voice,
            worktree,
            launcher,
            _turn,
        })
    }

    pub(super) fn top(&self) -> &Utf8Path {
        self.worktree.top()
    }

    pub(super) fn run(&self, lines: &Lines<'_>, tree: &Oid, evidence: &str) -> Result<Results> {
        let bench = Bench {
            top: self.top(),
            launcher: &self.launcher,
            tree,
            evidence,
            is_clean_room: true,
        };
        bench.run(lines, self.engine, self.voice)
    }

    /// What the lines that ran here changed or created.
    pub(super) fn by_products(&self) -> Result<BTreeSet<String>> {
        let dirt = self.worktree.dirt()?;
        let paths = dirt.changed.iter().chain(&dirt.untracked);
        Ok(paths.map(|path| by_product_name(path)).collect())
    }
}

/// Without git there is only the root: runs `lines` there and undoes what they change. Returns
/// the state that they ran on, their results and their by-products.
pub(super) fn run_in_root(
    engine: &Engine,
    files: &PlainFiles,
    voice: &Voice<'_>,
    lines: &Lines<'_>,
    evidence: &str,
) -> Result<(Oid, Results, BTreeSet<String>)> {
    let mut desk = plain_desk(
        engine,
        files.tracking(None),
        &crate::config::GoalId::nobody(),
    )?;
    let tree = desk.files.capture(&mut |_| true)?;
    let results = desk.try_out(lines, &tree, evidence, engine, voice)?;
    Ok((tree, results, desk.notes.by_products))
}
