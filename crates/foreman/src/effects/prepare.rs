//! Giving a goal its branch and worktree, or bringing them up to the base.

use waypost_git::Oid;

use super::{Effect, Task, baseline};
use crate::Result;
use crate::desk::{self, Desk};
use crate::gate::{Lines, Origin, is_by_product};
use crate::machine::{Outcome, Reason, Stage};
use crate::store::Branch;

impl Task<'_> {
    pub(super) fn prepare(&mut self) -> Effect {
        if let Some(commit) = self
            .engine
            .found
            .get(&self.goal.id)
            .filter(|_| self.progress.stage == Stage::Pending)
        {
            return Ok(Outcome::FoundOnBase(commit.clone()));
        } else if self.goal.human_only {
            return Err(Reason::HumanOnly
                .because("only a person can do this")
                .into());
        }
        let is_new = self
            .dossier
            .branch
            .as_ref()
            .is_none_or(|branch| branch.round != self.progress.round);
        let Some(git) = self.engine.git() else {
            return self.prepare_root(is_new);
        };
        let tip = git.base.sync()?;
        if is_new {
            self.retire_branch()?;
            self.open_branch(&tip)?;
        }
        if (!is_new || self.branch()?.fork != tip)
            && let (mut desk, Some(worktree)) = self.desk()?
        {
            self.follow_rewritten_base(&mut desk, &worktree, &tip)?;
            self.take_in_base(&mut desk, &worktree, &tip)?;
            // The answer to a question may be in one of these.
            desk::copy_into(
                worktree.top(),
                &self.engine.layout.root,
                &self.engine.settings.copy,
            )?;
        }
        Ok(Outcome::Prepared)
    }

    fn open_branch(&mut self, tip: &Oid) -> Result<()> {
        let git = self.git()?;
        let round = self.progress.round;
        let suffix = if round == 0 {
            String::new()
        } else {
            format!("-fix{round}")
        };
        let name = format!(
            "{}{}{suffix}",
            self.engine.settings.version_control.branch_prefix, self.goal.id
        );
        let pushed = git
            .base
            .remote
            .as_ref()
            .map(|remote| remote.repo.fetch(&remote.name, &name))
            .transpose()?
            .flatten();
        let earlier = git.repo.tip(&name)?.or(pushed.clone());
        let fork = earlier
            .as_ref()
            .map_or(Ok(tip.clone()), |earlier| git.repo.merge_base(earlier, tip))?;
        let worktree = match git.pool.find(&self.goal.id)? {
            Some(worktree) if worktree.current_branch()?.as_ref() == Some(&name) => worktree,
            _ => {
                self.give_up_worktree()?;
                self.assign_worktree(&name, earlier.as_ref().unwrap_or(tip))?
            }
        };
        let mut desk = self.desk_at(&worktree)?;
        self.warm_up(&mut desk, &fork)?;
        self.dossier.branch = Some(Branch {
            pushed,
            ..Branch::new(round, name, fork, worktree.top().to_owned())
        });
        Ok(())
    }

    fn prepare_root(&mut self, is_new: bool) -> Effect {
        let (mut desk, _) = self.desk()?;
        let mut tree = desk
            .files
            .capture(&mut |path| is_new || !is_by_product(path, &desk.notes.by_products))?;
        if is_new {
            if baseline::known(self.engine, &tree)?.is_none() {
                let measured = baseline::measure(self.engine, self.voice, None, false)?;
                baseline::keep(self.engine, &tree, &measured)?;
            }
            self.warm_up(&mut desk, &tree)?;
            let root = self.engine.layout.root.clone();
            self.dossier.branch = Some(Branch::new(self.progress.round, String::new(), tree, root));
            tree = desk.capture(&self.rules()?)?;
        }
        desk.notes.before_turn = Some((tree, false));
        desk.save_notes()?;
        Ok(Outcome::Prepared)
    }

    /// Runs `setup`, and the goal's own lines: one that passes now will prove nothing new.
    fn warm_up(&mut self, desk: &mut Desk, fork: &Oid) -> Result<()> {
        let known = baseline::known(self.engine, fork)?.unwrap_or_default();
        desk.notes.by_products.extend(known.by_products);
        let is_first = self.progress.repair.is_none();
        let own = self.goal.verify.iter().filter(|_| is_first);
        let lines = Lines::setup(&self.engine.settings).and(Origin::Probe, own);
        if lines.is_empty() {
            return desk.save_notes();
        }
        let tree = desk.capture(&self.rules()?)?;
        let evidence = self.evidence("before");
        let results = desk.try_out(&lines, &tree, &evidence, self.engine, self.voice)?;
        if is_first {
            let counts = results
                .runs
                .iter()
                .map(|run| (run.command.clone(), run.tests_run()));
            self.dossier.tests_before = counts.collect();
            let passed = results
                .runs
                .into_iter()
                .filter(|run| run.failure.is_none() && !results.ran_none.contains(&run.command));
            self.dossier.passed_before = passed.map(|run| run.command).collect();
        }
        Ok(())
    }
}
