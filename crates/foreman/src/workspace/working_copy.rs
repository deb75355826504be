//! The folder in which a goal is worked on: a private repository or, without git, the root itself.

use std::collections::{BTreeSet, HashSet};
use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use camino_tempfile::Utf8TempDir;
use waypost_core::text::counted;
use waypost_git::{CommitId, Difference, TreeId};
use waypost_process::{Launcher, Tag};
use waypost_verify::change::{Rules, cache_of, environment_on_disk, is_lockfile};
use waypost_verify::check::{CheckJob, CheckResults, CheckRunner, Origin};
use waypost_verify::finding::Finding;
use waypost_verify::trees::Trees;

use super::environment::Environment;
use super::notes::Notes;
use super::setup_marker::{SET_UP, SetupMarker};
use crate::config::GoalId;
use crate::error::{Result, for_verifier};
use crate::sink::ProgressSink;
use crate::store::files;

/// A folder whose states can be named and brought back.
pub(super) trait Files {
    fn top(&self) -> &Utf8Path;
    fn trees(&self) -> &dyn Trees;
    /// What stands in the folder beside the work, such as installed packages.
    fn extras(&self) -> Result<Vec<Utf8PathBuf>> {
        Ok(self
            .top()
            .read_dir_utf8()?
            .flatten()
            .map(|entry| entry.into_path())
            .filter(|path| path.is_dir())
            .collect())
    }
    /// An empty folder for one turn of an agent, with no project's settings above it.
    fn turn_folder(&self) -> io::Result<Utf8TempDir> {
        camino_tempfile::Builder::new()
            .prefix("waypost-turn-")
            .tempdir()
    }
    /// Names the present state, which derives from `origin`: the tracked files, and the others
    /// that `is_wanted` accepts. All of them are tracked from then on.
    fn capture(&self, origin: &TreeId, is_wanted: &mut dyn FnMut(&str) -> bool) -> Result<TreeId>;
    /// Tracks the files of `tree` and no others. No file changes.
    fn track(&self, tree: &TreeId) -> Result<()>;
    /// Turns the tracked files, which are `from`, into `to`.
    fn switch(&self, from: &TreeId, to: &TreeId) -> Result<()>;
    /// Keeps what `to` has and `from` has not under a new name like `stem`, and says where.
    fn keep_copy(&self, from: &TreeId, to: &TreeId, stem: &Utf8Path) -> Result<Utf8PathBuf>;
}

/// The goal that something is done for.
#[derive(Clone, Copy)]
pub(crate) struct Owner<'a> {
    pub(crate) goal: &'a GoalId,
    pub(crate) rules: &'a Rules,
    pub(crate) sink: &'a ProgressSink<'a>,
}

/// A goal's work, and what was wrong with it before any check ran.
#[derive(Debug)]
pub(crate) struct Work {
    pub(crate) tree: TreeId,
    pub(crate) findings: Vec<Finding>,
}

/// The files at one moment.
pub(super) struct Capture {
    pub(super) tree: TreeId,
    /// The repositories inside, which cannot be part of a tree.
    pub(super) nested: Vec<String>,
    /// The folders of packages, and the lockfiles, that were left out.
    pub(super) of_tools: BTreeSet<String>,
    /// All that was left out.
    pub(super) untracked: HashSet<String>,
}

pub(crate) struct WorkingCopy<'a> {
    pub(super) files: Box<dyn Files + 'a>,
    pub(super) owner: Owner<'a>,
    /// The tree that the work is measured from.
    pub(crate) fork: TreeId,
    /// The goal's branch and the commit of `fork`, if this is a goal's own repository.
    pub(super) branch: Option<(String, CommitId)>,
    /// Starts checks here.
    pub(crate) launcher: Launcher,
    pub(crate) notes: Notes,
    notes_path: Utf8PathBuf,
    pub(crate) environment: &'a Environment,
    /// What the last job here created.
    left_by_checks: Vec<String>,
}

impl<'a> WorkingCopy<'a> {
    /// Opens it, and undoes what checks or a reviewer were doing there when they were killed.
    pub(super) fn open(
        environment: &'a Environment,
        owner: Owner<'a>,
        files: Box<dyn Files + 'a>,
        fork: TreeId,
        launcher: Launcher,
        notes_path: Utf8PathBuf,
    ) -> Result<Self> {
        let notes = files::read_json::<Notes>(&notes_path)?
            .filter(|it| it.goal.as_ref() == Some(owner.goal));
        let notes = notes.unwrap_or_else(|| Notes::for_goal(owner.goal));
        let mut copy = Self {
            files,
            owner,
            fork,
            branch: None,
            launcher,
            notes,
            notes_path,
            environment,
            left_by_checks: Vec::new(),
        };
        if let Some(checkpoint) = copy.notes.checkpoint.clone() {
            copy.recover(&checkpoint)?;
        }
        Ok(copy)
    }

    pub(crate) fn top(&self) -> &Utf8Path {
        self.files.top()
    }

    pub(crate) fn turn_folder(&self) -> io::Result<Utf8TempDir> {
        self.files.turn_folder()
    }

    /// The virtualenv that was made for it, if one was.
    pub(crate) fn virtualenv(&self) -> Option<Utf8PathBuf> {
        let [own, users] =
            [&self.launcher, &self.environment.launcher].map(|it| it.var("VIRTUAL_ENV"));
        own.filter(|_| own != users).map(Into::into)
    }

    /// A place in the goal's folder of evidence.
    pub(super) fn evidence(&self, name: &str) -> Utf8PathBuf {
        self.environment
            .layout
            .evidence(self.owner.goal.as_str())
            .join(name)
    }

    pub(crate) fn save_notes(&self) -> Result<()> {
        Ok(files::put_json(&self.notes_path, &self.notes)?)
    }

    /// Ends what an agent left running. Agents start their tools in groups of their own.
    pub(crate) fn end_children(&self) {
        Tag::of(&self.launcher).iter().for_each(Tag::end_all);
    }

    /// Names the work as it is now, without what tools have left.
    pub(crate) fn tree(&mut self) -> Result<TreeId> {
        Ok(self.capture()?.tree)
    }

    pub(super) fn capture(&mut self) -> Result<Capture> {
        self.capture_from(&self.fork.clone())
    }

    fn capture_from(&mut self, origin: &TreeId) -> Result<Capture> {
        let (top, rules, by_products) = (
            self.files.top(),
            self.owner.rules,
            &mut self.notes.by_products,
        );
        // cargo is told to build here even where the project ignores another folder.
        by_products.add(top.join("target/CACHEDIR.TAG").exists().then_some("target"));
        let (mut nested, mut of_tools, mut untracked) =
            (Vec::new(), BTreeSet::new(), HashSet::new());
        let tree = self.files.capture(origin, &mut |path| {
            let packages =
                environment_on_disk(top, path, rules).filter(|_| !rules.copied.contains(path));
            by_products.add(cache_of(path).or(packages));
            let counts = packages.is_none() && rules.counts(path, by_products);
            if !counts {
                of_tools.extend(
                    packages
                        .or(is_lockfile(path)
                            .then_some(path)
                            .filter(|_| cache_of(path).is_none()))
                        .map(str::to_owned),
                );
                untracked.insert(path.to_owned());
            } else if path.ends_with('/') {
                nested.push(path.to_owned());
                untracked.insert(path.to_owned());
            }
            counts
        })?;
        Ok(Capture {
            tree,
            nested,
            of_tools,
            untracked,
        })
    }

    /// Reverts every change from `since` to `tree` that is out of bounds, after keeping a copy.
    pub(super) fn enforce_scope(
        &mut self,
        tree: &TreeId,
        since: &TreeId,
        evidence: &Utf8Path,
    ) -> Result<Work> {
        let changes = self.files.trees().changes(since, tree)?;
        let out = self
            .owner
            .rules
            .out_of_bounds(&changes, &self.notes.by_products);
        let within = self.files.trees().without(tree, out.changes)?;
        self.revert(tree, &within, &evidence.join("reverted"))?;
        Ok(Work {
            tree: within,
            findings: out.findings,
        })
    }

    /// Gives the files what checks or hooks made of the work `from`. Says no, and does nothing, if
    /// someone has changed them meanwhile.
    pub(crate) fn adopt(&mut self, from: &TreeId, to: &TreeId) -> Result<bool> {
        let now = self.tree()?;
        let trees = self.files.trees();
        let expected = trees.changes(from, to)?;
        if !trees
            .changes(from, &now)?
            .iter()
            .all(|change| expected.contains(change))
        {
            return Ok(false);
        }
        self.files.switch(&now, to).map(|()| true)
    }

    /// Says that from here on, whatever changes the files is not the implementer.
    pub(crate) fn guard(&mut self, tree: &TreeId) -> Result<()> {
        self.notes.checkpoint = Some(tree.clone());
        self.save_notes()
    }

    /// Makes the files `tree` again, and says where a copy is kept if they had changed.
    pub(crate) fn discard(&mut self, tree: &TreeId, name: &str) -> Result<Option<Utf8PathBuf>> {
        let now = self.tree()?;
        let kept = self.revert(&now, tree, &self.evidence(name))?;
        self.notes.checkpoint = None;
        self.save_notes().map(|()| kept)
    }

    fn revert(&self, now: &TreeId, to: &TreeId, stem: &Utf8Path) -> Result<Option<Utf8PathBuf>> {
        if now == to {
            return Ok(None);
        }
        let kept = self.files.keep_copy(to, now, stem)?;
        self.files.switch(now, to).map(|()| Some(kept))
    }

    fn recover(&mut self, checkpoint: &TreeId) -> Result<()> {
        let now = self.capture_from(checkpoint)?.tree;
        let mut changes = self.files.trees().changes(checkpoint, &now)?;
        if let Some(first) = changes.first() {
            let kept = self
                .files
                .keep_copy(checkpoint, &now, &self.evidence("after-kill"))?;
            // Nothing tells a check's change from one that the user has made since.
            self.owner.sink.notice(format!(
                "Checks were cut short in {}, and {} had changed since they began, such as {}. \
                 That is undone. If an edit of yours was among them, it is kept in {kept}.",
                self.top(),
                counted(changes.len(), "file"),
                first.path,
            ));
        }
        if let Some(checked) = &self.notes.checked {
            // What was only brought in to be checked, such as a deleted test, must not stay.
            let brought = self.files.trees().changes(checkpoint, checked)?;
            let brought: HashSet<_> = brought.iter().map(|it| &it.path).collect();
            changes.retain(|change| !brought.contains(&change.path));
        }
        self.undo_checks(&now, &changes, checkpoint)
    }

    /// Takes the files from `now`, where checks have made `changes`, back to `work`. New files
    /// stay, as by-products.
    fn undo_checks(&mut self, now: &TreeId, changes: &[Difference], work: &TreeId) -> Result<()> {
        let tracked = self
            .files
            .trees()
            .without(now, changes.iter().filter(|it| it.is_addition()))?;
        if tracked != *now {
            self.files.track(&tracked)?;
        }
        if tracked != *work {
            self.files.switch(&tracked, work)?;
        }
        self.notes
            .by_products
            .add(changes.iter().map(|change| &change.path));
        (self.notes.checkpoint, self.notes.checked) = (None, None);
        self.save_notes()
    }

    /// Whether `setup` would do nothing new here.
    pub(crate) fn is_set_up(&self) -> Result<bool> {
        self.setup_marker(&self.fork)?
            .map_or(Ok(false), |it| it.holds())
    }

    fn setup_marker(&self, tree: &TreeId) -> Result<Option<SetupMarker>> {
        SetupMarker::new(
            self.environment,
            self.files.trees(),
            tree,
            self.notes_path.with_extension(SET_UP),
        )
    }

    /// Runs `job` in this very folder, and leaves the work as it was.
    pub(crate) fn run_here(&mut self, job: &CheckJob<'_>) -> Result<CheckResults> {
        let evidence = self.environment.layout.evidence(job.evidence);
        for path in std::mem::take(&mut self.left_by_checks)
            .iter()
            .filter(|_| job.is_rerun)
        {
            files::move_file(
                &self.top().join(path),
                &evidence.join("first-run").join(path),
            )?;
        }
        let before = self.capture_from(job.tree)?;
        self.notes.checked = Some(job.tree.clone());
        self.guard(&before.tree)?;
        if before.tree != *job.tree {
            self.files.switch(&before.tree, job.tree)?;
        }
        let marker = self.setup_marker(job.tree)?;
        let is_set_up =
            !job.is_rerun && marker.as_ref().map(SetupMarker::holds).transpose()? == Some(true);
        let (lines, marker) = (
            &job.lines
                .clone()
                .without(if is_set_up { &[Origin::Setup] } else { &[] }),
            marker.filter(|_| !is_set_up && job.lines.iter().any(|it| it.origin == Origin::Setup)),
        );
        marker.iter().try_for_each(SetupMarker::forget)?;
        let mark = || {
            marker
                .iter()
                .try_for_each(|it| it.write(self.files.extras().map_err(io::Error::other)?))
        };
        let results = self.environment.run_in(
            self.top(),
            &self.launcher,
            &CheckJob { lines, ..*job },
            self.owner.sink,
            false,
            &mark,
        );

        let mut created = Vec::new();
        let now = self.files.capture(job.tree, &mut |path| {
            created.extend((!before.untracked.contains(path)).then(|| path.to_owned()));
            job.keeps.is_some_and(|rules| rules.produces(path))
        })?;
        let made = self.files.trees().changes(job.tree, &now)?;
        if made.iter().any(|change| !change.is_addition()) {
            self.files
                .keep_copy(job.tree, &now, &evidence.join("by-products"))?;
        }
        self.notes.by_products.add(&created);
        self.undo_checks(&now, &made, &before.tree)?;
        self.left_by_checks = created;
        Ok(CheckResults {
            by_products: self.notes.by_products.iter().cloned().collect(),
            made,
            ..results?
        })
    }
}

impl CheckRunner for WorkingCopy<'_> {
    fn run_once(&mut self, job: &CheckJob<'_>) -> waypost_verify::error::Result<CheckResults> {
        self.run_here(job).map_err(for_verifier)
    }
}
