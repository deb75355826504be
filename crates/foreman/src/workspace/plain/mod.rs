//! A project without git: goals are done and checked in the root itself, one at a time. The user
//! may edit it between two turns, so the notes say which changes are a turn's.

mod snapshots;

use std::sync::Arc;

use camino::{Utf8DirEntry, Utf8Path};
use waypost_core::file;
use waypost_git::{CommitId, Oid, TreeId};
use waypost_verify::PathSet;
use waypost_verify::change::Rules;
use waypost_verify::check::CheckRunner;
use waypost_verify::trees::Trees;

use super::contract::{Purpose, Workspace};
use super::environment::Environment;
use super::notes::Notes;
use super::working_copy::{Files, Owner, Work, WorkingCopy};
use crate::error::{OrHalt, Result};
use crate::model::Branch;
use crate::sink::ProgressSink;
use crate::store::files;
use snapshots::Snapshots;

/// Ends the name of a goal's notes.
const NOTES: &str = ".notes.json";

#[derive(Debug)]
pub(crate) struct PlainWorkspace {
    environment: Arc<Environment>,
    snapshots: Snapshots,
    /// A drive writes these in the root all the time, and no turn may.
    records: PathSet,
}

impl PlainWorkspace {
    /// Also takes the root back from checks that were killed, whichever goal they were for.
    pub(crate) fn new(
        environment: Arc<Environment>,
        records: &[String],
        sink: &ProgressSink<'_>,
    ) -> Result<Self> {
        let layout = &environment.layout;
        let workspace = Self {
            snapshots: Snapshots::new(&layout.root, layout.state.join("snapshots")),
            environment,
            records: PathSet::new(records),
        };
        let stored = workspace
            .snapshots
            .store
            .read_dir_utf8()
            .into_iter()
            .flatten()
            .flatten();
        for path in stored
            .map(Utf8DirEntry::into_path)
            .filter(|it| it.as_str().ends_with(NOTES))
        {
            if let Some(Notes {
                goal: Some(goal),
                checkpoint: Some(tree),
                ..
            }) = files::read_json(&path)?
            {
                let (goal, rules) = (&goal, &Rules::default());
                workspace.root_for(Owner { goal, rules, sink }, tree.oid())?;
            }
        }
        Ok(workspace)
    }

    /// `since`, with what a person's command has written on the way to `now`. Commands note the hash of
    /// the plan that they write.
    fn with_commands(&self, since: &TreeId, now: &TreeId) -> Result<TreeId> {
        let vouched = file::optional(file::read(&self.environment.layout.shared("vouched")))?
            .unwrap_or_default();
        let mut changes = self.snapshots.changes(since, now)?;
        changes.retain(|it| {
            it.after
                .as_ref()
                .is_some_and(|entry| vouched.trim_end().ends_with(entry.id.as_str()))
        });
        Ok(self.snapshots.apply(since, &changes)?)
    }

    fn root_for<'a>(&'a self, owner: Owner<'a>, fork: &Oid) -> Result<WorkingCopy<'a>> {
        let launcher = self.environment.launcher_in_root(owner.goal.as_str())?;
        let notes = self.snapshots.store.join(format!("{}{NOTES}", owner.goal));
        WorkingCopy::open(
            &self.environment,
            owner,
            Box::new(&self.snapshots),
            self.tree_of(fork)?,
            launcher,
            notes,
        )
    }
}

impl Workspace for PlainWorkspace {
    fn trees(&self) -> &dyn Trees {
        &self.snapshots
    }

    fn local_base(&self) -> Result<Oid> {
        Ok(self.snapshots.snapshot(|_| true)?.oid().clone())
    }

    fn tree_of(&self, base: &Oid) -> Result<TreeId> {
        Ok(TreeId::new(base.clone()))
    }

    fn is_same_work(&self, judged: &TreeId, now: &TreeId) -> Result<bool> {
        let changes = self.snapshots.changes(judged, now)?;
        Ok(changes.iter().all(|it| self.records.contains(&it.path)))
    }

    fn start(&self, _: Owner<'_>, round: u32, base: &Oid) -> Result<Branch> {
        Ok(Branch::new(
            round,
            String::new(),
            base.clone(),
            self.environment.layout.root.clone(),
        ))
    }

    fn open<'a>(&'a self, owner: Owner<'a>, branch: &mut Branch) -> Result<WorkingCopy<'a>> {
        self.root_for(owner, &branch.fork)
    }

    fn catch_up(&self, copy: &mut WorkingCopy<'_>, _: &mut Branch, _: &Oid) -> OrHalt<()> {
        copy.notes.before_turn = Some((copy.tree()?, false));
        Ok(copy.save_notes()?)
    }

    fn begin_turn(&self, copy: &mut WorkingCopy<'_>) -> Result<()> {
        if let Some((_, true)) = copy.notes.before_turn {
            return Ok(());
        }
        copy.notes.before_turn = Some((copy.tree()?, true));
        copy.save_notes()
    }

    fn abandon_turn(&self, copy: &mut WorkingCopy<'_>) -> Result<()> {
        if let Some((since, _)) = copy.notes.before_turn.take() {
            let tree = copy.tree()?;
            copy.enforce_scope(
                &tree,
                &self.with_commands(&since, &tree)?,
                &copy.evidence("unfinished"),
            )?;
        }
        copy.save_notes()
    }

    fn collect(
        &self,
        copy: &mut WorkingCopy<'_>,
        _: &mut Branch,
        _: &mut Vec<CommitId>,
        evidence: &Utf8Path,
    ) -> OrHalt<Work> {
        let tree = copy.tree()?;
        // With no turn open, what changed in the root is the user's.
        let since = copy
            .notes
            .before_turn
            .take()
            .map_or(tree.clone(), |(before, _)| before);
        Ok(copy.enforce_scope(&tree, &self.with_commands(&since, &tree)?, evidence)?)
    }

    fn expect_turn(&self, copy: &mut WorkingCopy<'_>, tree: &TreeId) {
        copy.notes.before_turn = Some((tree.clone(), false));
    }

    /// There is no diff program, so the reviewer gets the files as they were.
    fn write_diff(&self, from: &TreeId, to: &TreeId, file: &Utf8Path) -> Result<()> {
        let before = (&self.snapshots).keep_copy(to, from, &file.with_extension("before"))?;
        let changes = self.snapshots.changes(from, to)?.into_iter();
        let lines: String = changes
            .map(|it| format!("{:?}: {}\n", it.kind(), it.path))
            .collect();
        Ok(files::put(
            file,
            format!("{lines}\nThe earlier versions are under {before}"),
        )?)
    }

    fn runner<'a>(
        &'a self,
        owner: Owner<'a>,
        _: Purpose,
        base: &Oid,
    ) -> Result<Box<dyn CheckRunner + 'a>> {
        Ok(Box::new(self.root_for(owner, base)?))
    }

    fn remove_idle(&self, has_open_work: bool) -> Result<()> {
        if !has_open_work {
            file::remove(&self.snapshots.store)?;
        }
        Ok(())
    }
}
