//! Putting a turn's work through the gate.

use waypost_git::Oid;

use super::catch_up::shirked_conflicts;
use super::{Effect, Halt, Task, baseline, rejected};
use crate::Result;
use crate::desk::Desk;
use crate::gate::{Gate, Judgment, Rules};
use crate::machine::{Checkpoint, Fault, Outcome};

impl Task<'_> {
    pub(super) fn verify(&mut self) -> Effect {
        let (mut desk, worktree) = self.desk()?;
        let evidence = self.evidence(&format!("attempt-{}", self.dossier.turns));
        let mut faults = Vec::new();
        let rules = self.rules()?;
        let tree = match &worktree {
            Some(worktree) => {
                self.collect_work(&mut desk, worktree, &rules, &evidence, &mut faults)?
            }
            None => desk.capture(&rules)?,
        };
        let fork = self.branch()?.fork.clone();
        let since = match (&worktree, &desk.notes.before_turn) {
            (Some(_), _) => fork.clone(),
            (None, Some((before, _))) => before.clone(),
            // No turn is open, so what changed in the root is the user's.
            (None, None) => tree.clone(),
        };
        let conflicted = desk
            .notes
            .conflicts
            .clone()
            .map(|conflicts| conflicts.paths)
            .unwrap_or_default();
        let mut base = baseline::of(self.engine, self.voice, &fork)?;
        base.tests.extend(self.dossier.tests_before.clone());
        desk.notes
            .by_products
            .extend(base.by_products.iter().cloned());

        let mut gate = self.gate(&mut desk, &rules, &fork, evidence);
        let work = gate.enforce_scope(tree, &since)?;
        gate.desk.notes.before_turn = None;
        let mut judgment = gate.judge(work, &conflicted, &base)?;
        faults.retain(|fault| !judgment.faults.contains(fault));
        faults.append(&mut judgment.faults);
        if !self.goal.may_change_tests && self.engine.reviewer.is_none() {
            faults.append(&mut judgment.doubts);
        }
        let tree = self.file(judgment, &desk);
        if worktree.is_none() {
            desk.notes.before_turn = (!faults.is_empty()).then(|| (tree.clone(), false));
            desk.save_notes()?;
        }
        if let Some(landed) = self.needs_no_repair(&faults) {
            return Ok(Outcome::FoundOnBase(landed));
        }
        self.dossier.watched = faults.is_empty();
        Ok(if faults.is_empty() {
            Outcome::Verified(tree)
        } else {
            rejected(Checkpoint::Gate, &tree, faults)
        })
    }

    /// The commit of a reopened goal whose checks are green again with no change: they were flaky,
    /// or someone has mended the base. The post-merge check has the last word.
    fn needs_no_repair(&mut self, faults: &[Fault]) -> Option<Oid> {
        let (landed, repair) = (
            self.progress.mending.as_ref()?,
            self.progress.repair.as_ref()?,
        );
        if faults != [Fault::NoChange] || repair.faults.contains(&Fault::NotOnBase) {
            return None;
        }
        let failed = repair.faults.iter().filter_map(|fault| match fault {
            Fault::Check { command, .. } => Some(command.clone()),
            _ => None,
        });
        self.dossier.flaky.extend(failed);
        Some(landed.clone())
    }

    /// Without git: reverts what an unfinished turn changed out of bounds.
    pub(super) fn close_turn_in_root(&mut self, desk: &mut Desk) -> Result<()> {
        let Some((since, _)) = desk.notes.before_turn.take() else {
            return Ok(());
        };
        let (rules, fork) = (self.rules()?, self.branch()?.fork.clone());
        let tree = desk.capture(&rules)?;
        let evidence = self.evidence(&format!("unfinished-{}", tree.short()));
        self.gate(desk, &rules, &fork, evidence)
            .enforce_scope(tree, &since)?;
        desk.save_notes()
    }

    /// The tree of the work, on a branch that is in order.
    fn collect_work(
        &mut self,
        desk: &mut Desk,
        worktree: &waypost_git::Repo,
        rules: &Rules,
        evidence: &str,
        faults: &mut Vec<Fault>,
    ) -> std::result::Result<Oid, Halt> {
        let (mut head, base_tip) = self.regain_branch(worktree)?;
        self.refuse_trespass(worktree, &base_tip)?;
        if base_tip != self.branch()?.fork {
            self.follow_rewritten_base(desk, worktree, &base_tip)?;
            head = worktree.head()?.id;
        }
        self.set_fork(self.find_fork(worktree, &head, &base_tip)?)?;
        self.clean_history(worktree, &head, rules)?;
        faults.extend(self.revert_submodules(worktree, evidence)?);
        faults.extend(shirked_conflicts(desk, worktree, &head)?);
        let tree = desk.capture(rules)?;
        let copies = self.copies_in(worktree, &tree, rules)?;
        if copies.is_empty() {
            return Ok(tree);
        }
        Ok(worktree.unstage(&copies)?)
    }

    fn gate<'g>(
        &'g self,
        desk: &'g mut Desk,
        rules: &'g Rules,
        fork: &'g Oid,
        evidence: String,
    ) -> Gate<'g> {
        let Self {
            engine,
            voice,
            goal,
            ..
        } = *self;
        Gate {
            engine,
            voice,
            goal,
            rules,
            desk,
            fork,
            evidence,
        }
    }

    fn file(&mut self, mut judgment: Judgment, desk: &Desk) -> Oid {
        self.dossier.checks.clear();
        self.note(&mut judgment.results);
        self.dossier.files_changed = judgment.changed;
        self.dossier.changed_tests = judgment.changed_tests;
        self.dossier.doubts = judgment.doubts;
        let left = desk
            .notes
            .by_products
            .iter()
            .filter(|path| !self.dossier.files_changed.contains(path));
        self.dossier.by_products = left.take(200).cloned().collect();
        judgment.tree
    }
}
