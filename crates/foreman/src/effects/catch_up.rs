//! Bringing a goal's worktree up to a base that has moved.

use waypost_core::file;
use waypost_git::{ChangeKind, Oid, Repo};

use super::Task;
use crate::Result;
use crate::desk::{self, Conflicts, Desk};
use crate::machine::Fault;
use crate::store::Branch;

impl Task<'_> {
    /// Merges `tip` into the worktree and leaves the merge open, for the implementer to finish.
    pub(super) fn take_in_base(
        &mut self,
        desk: &mut Desk,
        worktree: &Repo,
        tip: &Oid,
    ) -> Result<()> {
        let Branch { name, fork, .. } = self.branch()?.clone();
        let mut head = worktree.head()?;
        if desk.notes.is_taking_in_base {
            worktree.forget_unfinished()?;
            worktree.check_out(&head.id, Some(&name))?;
        } else if worktree.merge_in_progress().is_some() || worktree.contains(&head.id, tip)? {
            return Ok(());
        }
        let tree = desk.capture(&self.rules()?)?;
        if tree != head.tree {
            let saved = worktree.write_commit(
                &tree,
                &[&head.id],
                "Work in progress",
                None,
                self.git()?.signs_commits()?,
            )?;
            worktree.move_head(&saved)?;
            head.id = saved;
        }
        desk.notes.is_taking_in_base = true;
        desk.save_notes()?;

        for change in worktree.changes(&fork, tip)? {
            if change.kind == ChangeKind::Added
                && desk.notes.by_products.remove(&change.path)
                && worktree.file_at(&head.id, &change.path)?.is_none()
            {
                file::remove(&worktree.top().join(change.path))?;
            }
        }
        worktree.start_merge(tip)?;
        worktree.update_submodules()?;
        desk.notes.is_taking_in_base = false;
        note_conflicts(desk, worktree, head.id)
    }

    /// Where the base no longer holds what the work started from, moves the work alone onto
    /// `tip`. A merge would bring back what the user has taken out, past the gate.
    pub(super) fn follow_rewritten_base(
        &mut self,
        desk: &mut Desk,
        worktree: &Repo,
        tip: &Oid,
    ) -> Result<()> {
        let Branch { name, fork, .. } = self.branch()?.clone();
        let start = worktree.merge_in_progress().unwrap_or(fork);
        let work = match desk.notes.transplant.clone() {
            Some(work) => work,
            None if worktree.contains(tip, &start)? => return Ok(()),
            None => worktree.write_commit(
                &desk.capture(&self.rules()?)?,
                &[&start],
                "Work",
                None,
                false,
            )?,
        };
        desk.notes.transplant = Some(work.clone());
        desk.save_notes()?;
        worktree.forget_unfinished()?;
        worktree.check_out(tip, Some(&name))?;
        worktree.apply(&work)?;
        desk::copy_into(
            worktree.top(),
            &self.engine.layout.root,
            &self.engine.settings.copy,
        )?;
        self.set_fork(tip.clone())?;
        desk.notes.transplant = None;
        note_conflicts(desk, worktree, tip.clone())
    }

    pub(super) fn set_fork(&mut self, fork: Oid) -> Result<()> {
        if std::mem::replace(&mut self.branch_mut()?.fork, fork.clone()) != fork {
            // They were counted on another base.
            self.dossier.tests_before.clear();
        }
        Ok(())
    }
}

/// A binary file or a deletion in conflict has no markers to show that nobody looked.
pub(super) fn shirked_conflicts(
    desk: &mut Desk,
    worktree: &Repo,
    head: &Oid,
) -> Result<Option<Fault>> {
    let Some(conflicts) = desk
        .notes
        .conflicts
        .as_mut()
        .filter(|conflicts| conflicts.head == *head)
    else {
        return Ok(None);
    };
    let is_open = conflicts.were_shirked
        || worktree
            .dirt()?
            .changed
            .iter()
            .any(|path| conflicts.paths.contains(path));
    if !is_open || worktree.snapshot(&[])? != conflicts.files {
        return Ok(None);
    }
    conflicts.were_shirked = true;
    let paths = conflicts.paths.clone();
    desk.save_notes()?;
    Ok(Some(Fault::ConflictMarkers { paths }))
}

fn note_conflicts(desk: &mut Desk, worktree: &Repo, head: Oid) -> Result<()> {
    let paths = worktree.dirt()?.changed;
    desk.notes.conflicts = match paths.is_empty() {
        true => None,
        false => Some(Conflicts {
            paths,
            files: worktree.snapshot(&[])?,
            head,
            were_shirked: false,
        }),
    };
    desk.save_notes()
}
